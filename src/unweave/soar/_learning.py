"""Learning a codebook from images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._input import Scan
from .._threads import parallel
from ..errors import InputError
from ..ordinal import lloyd
from ..ordinal.options import number, whole
from ..ordinal.ranks import at_scales
from ..ordinal.sample import gather, spread
from ..ordinal.signs import channel_pairs
from ..ordinal.token import Token
from ._codebook import Codebook, checked_settings
from ._scans import require_like, scans_of

_MAX_SIGNS = 2**28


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
    """
    scans = scans_of(images, mask, channel_axis)
    if start is not None and not isinstance(start, Codebook):
        raise InputError("start must be a Codebook: see Codebook.load and Codebook.from_codewords")
    if token is None:
        token = start.token if start else Token.square(3, scans[0].ndim)
    if n_codewords is None:
        n_codewords = start.n_codewords if start else 16
    scales = (start.scales if start else 1) if scales is None else scales
    rule = (start.rule if start else "unit") if rule is None else rule
    tolerance = (start.tolerance if start else 0.0) if tolerance is None else tolerance
    scales, tolerance = checked_settings(token, scales, rule, tolerance)
    if start and (token, rule) != (start.token, start.rule):
        raise InputError("token and rule must be those of the starting codebook: leave them out")
    require_like(
        scans[0], token.ndim, (start.n_channels if start else len(scans[0].data)), "the token"
    )
    fewest = start.n_codewords if start else 1
    n_codewords = whole(n_codewords, "n_codewords", fewest, lloyd.MAX_CODEWORDS)
    delta = number(delta, "delta")
    sample = sample_tokens(scans, token, scales, tolerance, max_tokens, seed)
    levels, history = lloyd.learn(sample, n_codewords, rule, delta, start.levels if start else ())
    return Codebook(token, tuple(levels), scales, rule, tolerance, tuple(history))


def sample_tokens(
    scans: Sequence[Scan],
    token: Token,
    scales: Sequence[int],
    tolerance: float,
    max_tokens: int,
    seed: int,
) -> lloyd.Sample:
    """At most `max_tokens` tokens, with every voxel inside a mask as likely as any other."""
    pairs = channel_pairs(token, len(scans[0].data))
    total = min(whole(max_tokens, "max_tokens", 1, 2**24), _MAX_SIGNS // len(pairs))
    rng = np.random.default_rng(whole(seed, "seed", 0, 2**63))
    sizes = [math.prod(s.shape) if s.inside is None else np.count_nonzero(s.inside) for s in scans]
    edges = np.cumsum([0, *sizes])
    chosen = [spread(edges[-1], max(total // len(scales), 1), rng) for _ in scales]

    def take(index: int) -> list[np.ndarray]:
        scan, (low, high) = scans[index], edges[index : index + 2]
        views = zip(scales, chosen, at_scales(scan.data, scan.inside, scales), strict=True)
        return [
            gather(view, scan.inside, token.offsets * scale, at[(low <= at) & (at < high)] - low)
            for scale, at, view in views
        ]

    by_scale = zip(scales, *parallel(take, range(len(scans))), strict=True)
    groups = [(each, tolerance if scale == 1 else 0.0) for scale, *row in by_scale for each in row]
    return lloyd.Sample(groups, pairs)
