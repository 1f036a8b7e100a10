"""Learning a codebook from images."""

from collections.abc import Sequence
from typing import Any

from .._core.checks import number, whole
from ..errors import InputError
from ._codebook import Codebook, checked_settings
from ._passes import Passes
from ._sampling import sample_tokens
from ._scans import kind, require_like, volumes_of
from .ordinal import lloyd
from .ordinal.token import Token


def learn(
    images: Any,
    n_codewords: int | None = None,
    token: Token | None = None,
    *,
    scales: Sequence[int] | int | None = None,
    rule: str | None = None,
    tolerance: float | None = None,
    start: Codebook | None = None,
    delta: float = 1e-3,
    max_tokens: int = 2**16,
    seed: int = 0,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> Codebook:
    """Sort the tokens of one image, or of a list of them, into classes of like order.

    Lazy images are read block by block, and the same tokens are taken as in memory.

    Parameters
    ----------
    n_codewords
        The number of classes, 1 to 4096. By default 16.
    token
        By default a fully connected square or cube of width 3.
    scales
        How far apart the token's voxels are laid: one whole number or several. By default 1.
    rule
        ``"unit"``, the default, scales codewords to unit length. ``"paper"`` keeps the plain sums
        of eq. 8, under which a few large classes take nearly every token.
    tolerance
        Grey values that differ by this much or less tie, at scale 1. By default 0.
    start
        A codebook to refit and split further. It supplies the defaults for all of the above.
    delta
        A level is finished when the mean similarity changes by less than this share (eq. 11).
    max_tokens, seed
        The size of the sample, which is spread over all images and scales, and its seed.
    mask
        Nonzero where tokens are taken: one mask for all images, or a list with one for each.

    Returns
    -------
    codebook : Codebook
        The classes, with the tree of splits that made them.

    References
    ----------
    .. [1] Y. Ozturk and H. Abut, A Novel Similarity Measure for Compression and Classification.

    Examples
    --------
    >>> unweave.soar.learn(data.brick(), 8).n_codewords
    8
    """
    volumes = volumes_of(images, mask, channel_axis)
    ndim, channels = kind(volumes[0])
    if start is not None and not isinstance(start, Codebook):
        raise InputError("start must be a Codebook: see Codebook.load and Codebook.from_codewords")
    if token is None:
        token = start.token if start else Token.square(3, ndim)
    if n_codewords is None:
        n_codewords = start.n_codewords if start else 16
    scales = (start.scales if start else 1) if scales is None else scales
    rule = (start.rule if start else "unit") if rule is None else rule
    tolerance = (start.tolerance if start else 0.0) if tolerance is None else tolerance
    scales, tolerance = checked_settings(token, scales, rule, tolerance)
    if start and (token, rule) != (start.token, start.rule):
        raise InputError("token and rule must be those of the starting codebook: leave them out")
    wanted = token.ndim, start.n_channels if start else channels
    require_like((ndim, channels), wanted, "the token")
    fewest = start.n_codewords if start else 1
    n_codewords = whole(n_codewords, "n_codewords", fewest, lloyd.MAX_CODEWORDS)
    delta = number(delta, "delta")
    passes = [Passes(volume, token, scales) for volume in volumes]
    sample = sample_tokens(passes, token, tolerance, max_tokens, seed)
    levels, history = lloyd.learn(sample, n_codewords, rule, delta, start.levels if start else ())
    return Codebook(token, tuple(levels), scales, rule, tolerance, tuple(history))
