"""Joint histograms of many pairs of maps."""

from collections.abc import Sequence

import numpy as np

from .._core.jit import kernel
from .._core.threadpool import parallel

BINS = 16
_GROUP = 4  # maps counted against another in one pass: two bytes, each of two bin numbers


def joint_histograms(values: np.ndarray, rows: Sequence[int] | None) -> np.ndarray:
    """``P[i, j, x, y]`` for each of `rows` and every map, in equal bins over each map's range.

    With None for `rows`, every map is counted against the later ones only.
    """
    count, size = values.shape
    bins = np.zeros((-(-count // _GROUP) * _GROUP, size), np.uint8)
    parallel(lambda i: _bin(values[i], values[i].min(), values[i].max(), bins[i]), range(count))
    packed = bins[0::2] * np.uint8(BINS) + bins[1::2]
    chosen = range(count) if rows is None else rows
    joint = np.zeros((len(chosen), len(bins), BINS, BINS))

    def against(i: int) -> None:
        _count(bins[chosen[i]], packed, (i + 1) // _GROUP if rows is None else 0, joint[i])

    parallel(against, range(len(chosen)))
    return joint[:, :count] / size


@kernel
def _bin(values: np.ndarray, low: float, high: float, bins: np.ndarray) -> None:
    if high > low:
        scale = BINS / (np.float64(high) - np.float64(low))
        for i in range(len(values)):
            bins[i] = np.int32(min((np.float64(values[i]) - low) * scale, BINS - 1))


@kernel
def _count(own: np.ndarray, packed: np.ndarray, first_group: int, joint: np.ndarray) -> None:
    """One count of three bin numbers serves two pairs of maps."""
    tables = np.empty((2, BINS**3), np.uint32)
    one, two = tables[0], tables[1]
    half = len(own) // 2
    for group in range(first_group, len(packed) // 2):
        tables[:] = 0
        a, b = packed[2 * group], packed[2 * group + 1]
        # Neighbours often share a bin, and would wait on each other: take turns from two places.
        for step in range(half):
            for i in (np.uint64(step), np.uint64(step + half)):
                row = np.uint32(own[i]) * np.uint32(BINS**2)
                one[row + a[i]] += np.uint32(1)
                two[row + b[i]] += np.uint32(1)
        if len(own) % 2:
            one[own[-1] * BINS**2 + a[-1]] += 1
            two[own[-1] * BINS**2 + b[-1]] += 1
        for t in range(2):
            for x in range(BINS):
                for y in range(BINS):
                    for z in range(BINS):
                        n = tables[t, (x * BINS + y) * BINS + z]
                        joint[_GROUP * group + 2 * t, x, y] += n
                        joint[_GROUP * group + 2 * t + 1, x, z] += n
