"""Which texture is this image? A scikit-learn estimator."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from .._core import store, threadpool
from .._core.checks import number, whole
from .._core.progress import track
from .._core.scan import Scan
from .._core.storable import Storable
from ..errors import InputError
from ..image import Image
from ._codebook import Codebook
from ._learning import learn
from ._scans import as_images, kind, require_like, volumes_of
from ._steered_learning import learn_steered
from .flow.pyramid import ranked
from .ordinal import ridge, signature, steered_signature
from .ordinal.token import Token


class Classifier(ClassifierMixin, BaseEstimator, Storable):
    """Name the texture of whole images, of any sizes, from the order of their grey values.

    Each image becomes square-root histograms of its classes at a few scales, as it is and as if
    seen from further away. Kernel ridge regression scores each view, and the scores are averaged.

    Parameters
    ----------
    n_codewords
        The size of the codebook, which `fit` learns from the training images.
    token
        By default a square of width 3 in 2D, and a cross of width 3 in 3D.
    scales
        How far apart the token's voxels are laid.
    rotation
        With ``"fixed"``, direction counts. With ``"any"``, each token is laid along the gradients
        at its place, so that a texture is known at any angle, and in a mirror.
    alpha
        The ridge penalty. Raise it if some labels are wrong.
    channel_axis
        The axis of each image that holds channels. An `Image` brings its own.
    random_state
        The seed of the sample of tokens, or a NumPy `RandomState` or `Generator` to draw it from.

    Attributes
    ----------
    classes_
        The labels, sorted.
    codebook_
        The `Codebook`. With ``rotation="any"`` its codewords are of steered tokens.
    rotation_, seed_
        The rotation and the seed of the fit.

    Examples
    --------
    >>> known = unweave.soar.Classifier(16).fit([data.brick(), data.grass()], ["brick", "grass"])
    >>> print(*known.predict([data.grass()[:99]]))
    grass
    """

    KIND: ClassVar[str] = "soar-classifier"
    VERSION: ClassVar[int] = 2

    def __init__(
        self,
        n_codewords: int = 256,
        token: Token | None = None,
        *,
        scales: Sequence[int] = (1, 2, 4),
        rotation: str = "fixed",
        alpha: float = 1e-4,
        channel_axis: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.n_codewords = n_codewords
        self.token = token
        self.scales = scales
        self.rotation = rotation
        self.alpha = alpha
        self.channel_axis = channel_axis
        self.random_state = random_state

    def fit(self, X: Any, y: Any, mask: Any | None = None) -> Self:
        """Learn from the images `X` (a list, or a stack along the first axis) and their labels.

        `mask` is one mask for all the images, or a list with one for each.
        """
        scans, alpha = self._scans(X, mask), number(self.alpha, "alpha")
        names, classes = _encoded(y, len(scans))
        token, ndim = self.token, scans[0].ndim
        if token is None:
            token = Token.square(3) if ndim == 2 else Token.cross(3, ndim)
        rotation, seed = _checked_rotation(self.rotation), _seed(self.random_state)
        if rotation == "any":
            book = learn_steered(scans, self.n_codewords, token, self.scales, seed)
        else:
            images = [Image(scan.data, channel_axis=0, mask=scan.mask) for scan in scans]
            book = learn(images, self.n_codewords, token, scales=self.scales, seed=seed)
        self.ridge_ = ridge.fit(_views(book, rotation, scans), classes, alpha)
        self.codebook_, self.classes_, self.rotation_, self.seed_ = book, names, rotation, seed
        return self

    def class_scores(self, X: Any, mask: Any | None = None) -> np.ndarray:
        """A row for each image and a column for each of `classes_`: near 1 for yes, 0 for no."""
        check_is_fitted(self)
        scans, book = self._scans(X, mask), self.codebook_
        require_like(kind(scans[0]), (book.token.ndim, book.n_channels), "the classifier")
        return self.ridge_.scores(_views(book, self.rotation_, scans))

    def decision_function(self, X: Any, mask: Any | None = None) -> np.ndarray:
        """`class_scores`; but for two classes, the second's score less the first's."""
        scores = self.class_scores(X, mask)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any, mask: Any | None = None) -> np.ndarray:
        """The label of each image."""
        best = self.class_scores(X, mask).argmax(axis=1)
        return self.classes_[best]

    def to_stored(self) -> store.Stored:
        check_is_fitted(self)
        book = self.codebook_.to_stored()
        fields = {
            "codebook": book.fields,
            "classes": self.classes_.tolist(),
            "width": self.ridge_.width,
            "alpha": float(self.alpha),
            "channel_axis": None if self.channel_axis is None else int(self.channel_axis),
            "random_state": self.seed_,
        }
        arrays = {"centres": self.ridge_.centres, "coefficients": self.ridge_.coefficients}
        if self.rotation_ == "fixed":  # as in format 1, so that every release opens it
            return store.Stored(self.KIND, 1, fields, book.arrays | arrays)
        fields["rotation"] = self.rotation_
        return store.Stored(self.KIND, self.VERSION, fields, book.arrays | arrays)

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        book = Codebook.from_stored(store.Stored(Codebook.KIND, 1, fields["codebook"], arrays))
        axis = fields["channel_axis"]
        model = cls(
            book.n_codewords,
            book.token,
            scales=book.scales,
            rotation=_checked_rotation(fields.get("rotation", "fixed")),
            alpha=float(fields["alpha"]),
            channel_axis=None if axis is None else int(axis),
            random_state=int(fields["random_state"]),
        )
        centres, coefficients = (
            arrays[name].astype(dtype, casting="safe")
            for name, dtype in (("centres", np.float16), ("coefficients", np.float64))
        )
        model.codebook_, model.classes_ = book, np.array(fields["classes"])
        model.rotation_, model.seed_ = model.rotation, _seed(model.random_state)
        model.ridge_ = ridge.Ridge(centres, number(fields["width"], "width", 1e-12), coefficients)
        size = len(book.scales) * _n_features(book, model.rotation)
        if (
            centres.shape[1:] != (size,)
            or coefficients.shape != (len(centres), *model.classes_.shape)
            or model.classes_.ndim != 1
            or not coefficients.size
            or not (np.isfinite(centres).all() and np.isfinite(coefficients).all())
        ):
            raise ValueError("the parts do not fit")
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
        return tags

    def _scans(self, X: Any, mask: Any | None) -> list[Scan]:
        return [v.whole().on_host() for v in volumes_of(as_images(X), mask, self.channel_axis)]


def _checked_rotation(rotation: Any) -> str:
    if not isinstance(rotation, str) or rotation not in ("fixed", "any"):
        raise InputError(f"rotation must be 'fixed' or 'any', not {rotation!r:.40}")
    return rotation


def _seed(state: Any) -> int:
    """The seed that `state` is, or the next that it draws. None is 0."""
    if isinstance(state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(state.bytes(4))
    return whole(0 if state is None else state, "random_state", 0, 2**63)


def _weights(book: Codebook) -> tuple[np.ndarray, np.ndarray]:
    """The codewords, and those of two splits before."""
    return book.levels[-1].weights, book.levels[max(len(book.levels) - 3, 0)].weights


def _n_features(book: Codebook, rotation: str) -> int:
    fine, coarse = map(len, _weights(book))
    if rotation == "any":
        return steered_signature.n_features(fine, coarse, book.token.ndim)
    return signature.n_features(fine, coarse)


def _views(book: Codebook, rotation: str, scans: list[Scan]) -> np.ndarray:
    describe = partial(signature.histograms, book.token, *_weights(book))

    def views(scan: Scan) -> np.ndarray:
        frame = ranked(scan.data, scan.mask)
        if rotation == "any":
            return steered_signature.views(frame, book.scales, book.token, *_weights(book))
        return signature.views(frame, book.scales, describe)

    batches = track(threadpool.spans(len(scans), 8 * threadpool.count()), "Describing images")
    return np.array([each for run in batches for each in threadpool.parallel(views, scans[run])])


def _encoded(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each image's number among them."""
    try:
        labels = np.asarray(y)
        named = labels.shape == (count,) and type_of_target(labels) in ("binary", "multiclass")
    except TypeError, ValueError:
        named = False
    if not named:
        raise InputError(
            f"give one label, a name or a whole number, for each of the {count} images"
        )
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        raise InputError("all the images have one label: give examples of two classes or more")
    return names, classes
