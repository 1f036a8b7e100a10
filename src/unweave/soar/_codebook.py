"""A codebook, and what can be read from an image with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from .._core import store
from .._core.arrays import Array, as_array, is_lazy, namespace
from .._core.checks import number, whole
from .._core.progress import track
from .._core.scan import Scan
from .._core.storable import Storable
from .._core.volume import Volume
from .._ops.labels import label_shares, label_sums, looked_up
from ..blocks import Block, Output
from ..errors import InputError
from ..image import Image
from ._painting import painted
from ._passes import Passes
from ._scans import kind, require_like, returned
from .ordinal.lloyd import MAX_CODEWORDS, RULES, Level, Step, as_weights, unit_length
from .ordinal.nearest import class_map
from .ordinal.rank_table import RankTable
from .ordinal.ranks import at_scales
from .ordinal.token import Token


@dataclass(frozen=True, eq=False, repr=False)
class Codebook(Storable):
    """Classes of tokens, as `learn` returns them. One set of codewords serves every scale.

    Attributes
    ----------
    token, scales, rule, tolerance
        As given to `learn`.
    levels
        The tree of splits: the codebook after each round, and each class's parent. Level ``n``
        has ``2 ** n`` classes, but for the last, which has `n_codewords`.
    history
        The learning curve: ``(n_codewords, similarity)`` at each iteration.

    Examples
    --------
    >>> classes = unweave.soar.learn(data.brick()).assign(data.grass())
    """

    KIND: ClassVar[str] = "soar-codebook"
    VERSION: ClassVar[int] = 1

    token: Token
    levels: tuple[Level, ...]
    scales: tuple[int, ...] = (1,)
    rule: str = "unit"
    tolerance: float = 0.0
    history: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        scales, tolerance = checked_settings(self.token, self.scales, self.rule, self.tolerance)
        object.__setattr__(self, "scales", scales)
        object.__setattr__(self, "tolerance", tolerance)
        _check_tree(self.levels, len(self.token.pairs))

    @classmethod
    def from_codewords(
        cls,
        codewords: Any,
        token: Token,
        *,
        scales: Sequence[int] | int = 1,
        rule: str = "unit",
        tolerance: float = 0.0,
    ) -> Self:
        """A codebook of your own.

        Each codeword is a matrix from `association`, or a row with a weight for each of
        ``token.pairs`` (for each channel in turn).
        """
        scales, tolerance = checked_settings(token, scales, rule, tolerance)
        problem = InputError(
            f"codewords must be finite numbers, of shape (n, {len(token.pairs)}) or "
            f"(n, {token.size}, {token.size}) for this token"
        )
        try:
            rows = np.array(codewords, np.float64)
        except TypeError, ValueError:
            raise problem from None
        if rows.shape[1:] == (token.size, token.size):
            rows = rows[:, *token.pairs.T]
        if rows.ndim != 2 or not rows.size or not (np.abs(rows) < 2**31).all():
            raise problem
        if rule == "paper" and (rows % 1).any():
            raise InputError("under rule='paper' codewords are sums of signs: give whole numbers")
        level = Level(as_weights(rows, rule), np.zeros(len(rows), np.int64))
        return cls(token, (level,), scales, rule, tolerance)

    @property
    def n_codewords(self) -> int:
        return len(self.levels[-1].weights)

    @property
    def n_channels(self) -> int:
        return self.levels[-1].weights.shape[1] // len(self.token.pairs)

    @property
    def codewords(self) -> np.ndarray:
        """A row for each class, with a weight for each of ``token.pairs`` in each channel."""
        weights = self.levels[-1].weights
        return weights.copy() if self.rule == "paper" else weights / unit_length(weights.shape[1])

    def at(self, level: int) -> Self:
        """The codebook as it stood at `level`, before any further split."""
        levels = self.levels[: self._depth(level) + 1]
        history = tuple(s for s in self.history if s.n_codewords <= len(levels[-1].weights))
        return replace(self, levels=levels, history=history)

    def ancestors(self, level: int | None) -> np.ndarray:
        """``ancestors(level)[label]`` is the class at `level` from which `label` was split."""
        rows = np.arange(self.n_codewords)
        for later in self.levels[: self._depth(level) : -1]:
            rows = later.parents[rows]
        return np.append(0, rows + 1).astype(np.min_scalar_type(self.n_codewords))

    def assign(
        self,
        image: Any,
        *,
        level: int | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
    ) -> Array:
        """The class of the token at each voxel: 1 to `n_codewords`, and 0 outside the mask.

        With several scales there is a map for each, along a new first axis. With `level`, each
        class is replaced by its ancestor at that level of the tree. A lazy image gives a Dask
        array; for scales above 1 it is first read through, to rank its values.
        """
        maps = self._maps(self._passes(image, mask, channel_axis), level)
        return maps[0] if len(maps) == 1 else namespace(maps[0]).stack(maps)

    def histogram(
        self,
        image: Any,
        *,
        level: int | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
    ) -> Array:
        """The share of the voxels in each class, with a row for each scale if there are several."""
        passes = self._passes(image, mask, channel_axis)
        count = partial(self._tallies, level, passes.rank_tables())
        counts = np.sum(passes.reduce(count, "Counting classes", halo=True), axis=0)
        if not counts[0, 1:].any():
            raise passes.volume.nothing_inside()
        rows = np.array(list(map(label_shares, counts)))
        return returned(rows[0] if len(rows) == 1 else rows, image)

    def shares(self, labels: Array, *, level: int | None = None) -> np.ndarray:
        """The histogram of one map from `assign`, or of a part of one."""
        if not is_lazy(labels) or sum(n > 1 for n in labels.shape) < 2:
            return label_shares(label_sums(as_array(labels), self._size(level) + 1))
        passes = Passes(Volume.of(Image(labels)))
        counts = passes.reduce(partial(_tally, self._size(level)), "Counting classes")
        return label_shares(np.sum(counts, axis=0))

    def synthesize(
        self,
        image: Any,
        *,
        level: int | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
        classes: Sequence[Array] | None = None,
    ) -> Array:
        """The image with each voxel painted in the mean value of its class, and 0 outside.

        With several scales, each in turn paints what those before it left unexplained. If you have
        the maps of `assign`, a list of them as `classes` spares making them again.
        """
        passes = self._passes(image, mask, channel_axis)
        if classes is None:
            return painted(passes, self._maps(passes, level), self._size(level))
        shape = passes.volume.shape
        if [tuple(np.shape(each)) for each in classes] != [shape] * len(self.scales):
            raise InputError(f"classes must list a map of shape {shape} for each scale")
        maps = list(classes if passes.volume.lazy else map(as_array, classes))
        return painted(passes, maps, self._size(level))

    def to_stored(self) -> store.Stored:
        fields = {"scales": self.scales, "rule": self.rule, "tolerance": self.tolerance}
        arrays: dict[str, np.ndarray] = {
            "token_mask": self.token.mask.astype(np.uint8),
            "token_pairs": self.token.pairs.astype(np.int32),
            "level_sizes": np.array([len(level.weights) for level in self.levels], np.int32),
            "weights": np.concatenate([level.weights for level in self.levels]).astype(np.int32),
            "parents": np.concatenate([level.parents for level in self.levels]).astype(np.int32),
            "history": np.array(self.history, np.float64).reshape(-1, 2),
        }
        return store.Stored(self.KIND, self.VERSION, fields, arrays)

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        weights, parents, sizes = (
            arrays[name].astype(np.int32, casting="safe").astype(np.int64)
            for name in ("weights", "parents", "level_sizes")
        )
        edges = [0, *np.cumsum(sizes[:64]).tolist()]
        if sizes.ndim != 1 or not edges[-1] == len(weights) == len(parents):
            raise ValueError("the levels do not add up")
        return cls(
            Token(arrays["token_mask"], arrays["token_pairs"]),
            tuple(Level(weights[a:b], parents[a:b]) for a, b in pairwise(edges)),
            fields["scales"],
            fields["rule"],
            fields["tolerance"],
            tuple(Step(int(size), float(value)) for size, value in arrays["history"]),
        )

    def __repr__(self) -> str:
        return f"Codebook({self.n_codewords} codewords, {self.token}, scales={self.scales})"

    def _depth(self, level: int | None) -> int:
        last = len(self.levels) - 1
        return last if level is None else whole(level, "level", 0, last)

    def _size(self, level: int | None) -> int:
        return len(self.levels[self._depth(level)].weights)

    def _passes(self, image: Any, mask: Any | None, channel_axis: int | None) -> Passes:
        volume = Volume.of(image, mask=mask, channel_axis=channel_axis)
        require_like(kind(volume), (self.token.ndim, self.n_channels), "the codebook")
        return Passes(volume, self.token, self.scales)

    def _maps(self, passes: Passes, level: int | None) -> list[Array]:
        outputs = [Output(self.ancestors(level).dtype)] * len(self.scales)
        return passes.apply(partial(self._classes, level, passes.rank_tables()), outputs, halo=True)

    def _classes(
        self, level: int | None, tables: Sequence[RankTable], scan: Scan, _: Block
    ) -> Iterator[Array]:
        """The map of one block, at each scale."""
        ancestors, weights = self.ancestors(level), self.levels[-1].weights
        views = at_scales(scan.data, scan.mask, self.scales, tables)
        for scale, view in zip(track(self.scales, "Assigning classes"), views, strict=True):
            tolerance = self.tolerance if scale == 1 else 0.0
            labels = class_map(view, scan.mask, self.token, weights, scale, tolerance)
            yield labels if level is None else looked_up(ancestors, labels)

    def _tallies(
        self, level: int | None, tables: Sequence[RankTable], scan: Scan, block: Block
    ) -> np.ndarray:
        maps = self._classes(level, tables, scan, block)
        return np.array([label_sums(labels[block.inner], self._size(level) + 1) for labels in maps])


def checked_settings(
    token: Token, scales: Any, rule: str, tolerance: float
) -> tuple[tuple[int, ...], float]:
    """Check a codebook's settings, and return `scales` and `tolerance` as plain numbers."""
    if not isinstance(token, Token):
        raise InputError("token must be a soar.Token, such as Token.square(3) or Token(mask)")
    if not isinstance(rule, str) or rule not in RULES:
        raise InputError(f"rule must be 'unit' or 'paper', not {rule!r:.40}")
    widest = 256 // max(token.mask.shape) + 1  # keeps the halo within about 128 voxels
    given = np.array(scales, object).ravel()
    checked = tuple(whole(scale, "each scale", 1, widest) for scale in given)
    if not checked or len(set(checked)) < len(checked):
        raise InputError("scales must list one scale or more, each once")
    return checked, number(tolerance, "tolerance")


def _tally(n_classes: int, labels: Scan, _: Block) -> np.ndarray:
    return label_sums(labels.data, n_classes + 1)


def _check_tree(levels: Sequence[Level], n_pairs: int) -> None:
    sound, before = len(levels) > 0, 1
    for level in levels:
        size, width = level.weights.shape
        sound &= 0 < size <= MAX_CODEWORDS and level.parents.shape == (size,)
        sound &= width == levels[0].weights.shape[1] and width > 0 and width % n_pairs == 0
        sound &= np.array_equal(np.unique(level.parents), np.arange(before))
        before = size
    if not sound:
        raise InputError(
            f"a codebook needs a tree of 1 to {MAX_CODEWORDS} codewords, each with a weight for "
            f"each of the token's {n_pairs} pairs"
        )
