"""Quintic B-spline interpolation (Unser), for when a thousandth of a voxel matters."""

import itertools

import numpy as np
from scipy import ndimage

from .._core.jit import inlined, kernel
from .._core.threadpool import parallel, spans

SUPPORT = 12
"""The voxels to either side of a place that bear on its value, to 1 part in 20,000."""
_TAPS, _BEFORE = 6, 2


def coefficients(image: np.ndarray) -> np.ndarray:
    """Those of the spline through `image`, which is mirrored about its outer voxels."""
    inner = ndimage.spline_filter(image, 5, np.float32, "mirror")
    return np.pad(inner, (_BEFORE, _TAPS - 1 - _BEFORE), "reflect")


def evaluate(spline: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The spline with those `coefficients` at `places`, which have the axis first.

    A place beyond the image is read at the nearest one within it.
    """
    ndim, width = len(places), places.shape[-1]
    out = np.empty(places.shape[1:], np.float32)
    rows = out.reshape(-1, width)
    at = np.ascontiguousarray(places, np.float32).reshape(ndim, -1, width)
    strides = np.array(spline.strides) // spline.itemsize
    lines = np.array(list(itertools.product(range(_TAPS), repeat=ndim - 1)))
    fixed = spline.ravel(), np.subtract(spline.shape, _TAPS), strides, lines, at
    parallel(lambda r: _evaluate(*fixed, r.start, r.stop, rows), spans(len(rows), 2**15 // width))
    return out


@inlined
def _weights(t: float) -> tuple[float, float, float]:
    """Of the three voxels up to a place, which is `t` past the last of them."""
    f = np.float32
    s = f(1) - t
    far = s * s * s * s * s
    middle = f(1) + s * (f(5) + s * (f(10) + s * (f(10) + s * (f(5) - f(5) * s))))
    near = f(66) + t * t * (f(-60) + t * t * (f(30) - f(10) * t))
    return far * f(1 / 120), middle * f(1 / 120), near * f(1 / 120)  # type: ignore[return-value]


@kernel
def _evaluate(
    spline: np.ndarray,
    last: np.ndarray,
    strides: np.ndarray,
    lines: np.ndarray,
    places: np.ndarray,
    first_row: int,
    end_row: int,
    out: np.ndarray,
) -> None:
    """Neighbours in a row mostly read neighbouring voxels, and each such run is a vector loop."""
    ndim, width = len(places), out.shape[1]
    taps, corner = np.empty((ndim, _TAPS, width), np.float32), np.empty(width, np.int64)
    across, ends = np.empty(width, np.float32), np.empty(width, np.int64)
    a, b, c, d, e, f = taps[-1, 0], taps[-1, 1], taps[-1, 2], taps[-1, 3], taps[-1, 4], taps[-1, 5]
    for row in range(first_row, end_row):
        corner[:] = 0
        for axis in range(ndim):
            w, given, top = taps[axis], places[axis, row], np.float32(last[axis])
            for x in range(width):
                place = min(max(given[x], np.float32(0)), top)
                corner[x] += np.int32(place) * strides[axis] - x * (axis == 0)
                across[x] = place - np.float32(np.int32(place))
            for x in range(width):
                w[0, x], w[1, x], w[2, x] = _weights(across[x])
            for x in range(width):
                w[5, x], w[4, x], w[3, x] = _weights(np.float32(1) - across[x])
        runs = 0
        for x in range(1, width + 1):
            if x == width or corner[x] != corner[x - 1]:
                ends[runs] = x
                runs += 1
        result = out[row]
        result[:] = 0
        for line in lines:
            across[:], offset, start = 1, 0, 0
            for axis in range(ndim - 1):
                offset += line[axis] * strides[axis]
                weight = taps[axis, line[axis]]
                for x in range(width):
                    across[x] *= weight[x]
            for run in range(runs):
                base, one = np.uintp(corner[start] + start + offset), np.uintp(1)
                for k in range(np.uintp(ends[run] - start)):
                    at, i = np.uintp(start) + k, base + k
                    j = i + one + one + one
                    value = a[at] * spline[i] + b[at] * spline[i + one] + c[at] * spline[j - one]
                    value += d[at] * spline[j] + e[at] * spline[j + one]
                    result[at] += across[at] * (value + f[at] * spline[j + one + one])
                start = ends[run]
