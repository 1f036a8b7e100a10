"""Ranks: the one copy of an image that can be blurred without ceasing to be ordinal."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..._core.arrays import Array, is_numpy, namespace
from ..._core.jit import kernel
from ..._ops.smooth import masked_gaussian
from .rank_table import RankTable
from .signs import comparable

_LEVELS = 2**16


def mid_ranks(values: Array, mask: Array | None = None, table: RankTable | None = None) -> Array:
    """The share of the voxels below each one, plus half the share equal to it. 0 outside.

    They are ranked among themselves, or among the volume that `table` was made of.
    """
    xp = namespace(values)
    values = values if xp is np else comparable(values)
    if mask is not None:
        placed = xp.zeros(values.shape, dtype=xp.float32, device=values.device)
        placed[mask] = mid_ranks(values[mask], table=table)
        return placed
    flat = xp.reshape(values, (-1,))
    return xp.reshape(table.ranks(flat) if table else _among_themselves(flat), values.shape)


def at_scales(
    data: Array, mask: Array | None, scales: Sequence[int], tables: Sequence[RankTable] = ()
) -> Iterator[Array]:
    """What a token whose voxels are `scale` apart is laid on, for each of `scales`.

    At scale 1 that is the image. Beyond, it is the ranks blurred by half the scale, and rounded to
    16 bits so that flat stays flat. A part of a volume needs the `tables` of its channels.
    """
    xp = namespace(data)
    each = enumerate(tables or [None] * data.shape[0])
    ranks = [mid_ranks(data[c, ...], mask, table) for c, table in each if max(scales) > 1]
    if mask is None and any(table.masked for table in tables):  # to round as the whole does
        mask = xp.ones(data.shape[1:], dtype=xp.bool, device=data.device)
    for scale in scales:
        smooth = (masked_gaussian(channel, mask, scale / 2) for channel in ranks)
        yield data if scale == 1 else xp.stack(list(map(_rounded, smooth)))


def reach(offsets: np.ndarray, scales: Sequence[int]) -> np.ndarray:
    """How far along each axis a token with those `offsets` sees into the image, at `scales`."""
    scale = max(scales)
    return np.abs(offsets).max(axis=0) * scale + (0 if scale == 1 else math.ceil(3 * scale / 2))


def _rounded(ranks: Array) -> Array:
    """`ranks` in 16 bits. They are used up."""
    xp = namespace(ranks)
    ranks *= _LEVELS - 1
    ranks += 0.25
    return xp.astype(ranks, xp.uint16)


def _among_themselves(flat: Array) -> Array:
    if not is_numpy(flat):
        xp = namespace(flat)
        ordered = xp.sort(flat, stable=False)
        twice = sum(xp.searchsorted(ordered, flat, side=side) for side in ("left", "right"))
        return xp.astype(xp.astype(twice, xp.float64) * (0.5 / flat.shape[0]), xp.float32)
    flat, ranks = np.ascontiguousarray(comparable(flat)), np.empty(flat.size, np.float32)
    if flat.dtype.kind != "f" and flat.itemsize <= 2:
        _by_counting(flat, np.iinfo(flat.dtype).min, 256**flat.itemsize, ranks)
    else:
        _by_order(flat, np.argsort(flat), ranks)
    return ranks


@kernel
def _by_counting(values: np.ndarray, lowest: int, levels: int, ranks: np.ndarray) -> None:
    counts, table = np.zeros(levels, np.int64), np.empty(levels, np.float32)
    for value in values:
        counts[np.uintp(value - lowest)] += 1
    below, half_share = 0, 0.5 / len(values)
    for level in range(levels):
        table[level] = (2 * below + counts[level]) * half_share
        below += counts[level]
    for i in range(len(values)):
        ranks[i] = table[np.uintp(values[i] - lowest)]


@kernel
def _by_order(values: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    below, half_share = 0, 0.5 / len(values)
    for end in range(1, len(values) + 1):
        if end == len(values) or values[order[end]] != values[order[below]]:
            for i in range(below, end):
                ranks[order[i]] = (below + end) * half_share
            below = end
