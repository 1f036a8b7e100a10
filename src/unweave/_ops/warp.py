"""Reading an image between its voxels."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, is_numpy, namespace
from .._core.jit import inlined, kernel
from .._core.threadpool import parallel, spans
from .flat import FlatLayout


def warp(image: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``image[p + flow[p]]`` by cubic convolution, and whether that lies within the image."""
    halo = FlatLayout(image.shape, 2)
    padded = halo.flat(image, "edge")
    out, within = np.empty(image.size, np.float32), np.empty(image.size, bool)
    moves = np.ascontiguousarray(flow, np.float32).reshape(image.ndim, -1)

    def work(rows: slice) -> None:
        _warp(padded, image.shape, halo.strides, moves, rows.start, rows.stop, out, within)

    width = image.shape[-1]
    parallel(work, spans(image.size // width, 2**15 // width))
    return out.reshape(image.shape), within.reshape(image.shape)


def read_at(volume: Array, places: Sequence[Array]) -> Array:
    """A 3D float32 array by cubic convolution, at `places` that broadcast to 3D, one an axis.

    Beyond its ends it goes on as its last voxels. A NaN spreads to the places that it bears on.
    """
    if not is_numpy(volume):
        return _read_with_arrays(volume, places)
    whole = tuple(
        n == 1 or (at.size < 1 << 16 and not np.any(at % 1))
        for n, at in zip(volume.shape, places, strict=True)
    )
    values = np.pad(volume, [(0, 0) if each else (1, 2) for each in whole], "edge")
    out = np.empty(np.broadcast_shapes(*(at.shape for at in places)), np.float32)
    z, y, x = (np.broadcast_to(at, out.shape) for at in places)
    values = np.ascontiguousarray(values)
    rows = spans(math.prod(out.shape[:2]), 2**16 // out.shape[2])
    parallel(lambda run: _read(values, z, y, x, whole, run.start, run.stop, out), rows)
    return out


def _cubic(t: Any, half: Any, one: Any) -> tuple[Any, Any, Any, Any]:
    """Keys' weights of the four voxels around a place that is `t` past the second."""
    before, after = -half * t * (one - t) * (one - t), -half * t * t * (one - t)
    return before, one - t - before - before + after, t - after - after + before, after


_taps = inlined(_cubic)


def _read_with_arrays(volume: Array, places: Sequence[Array]) -> Array:
    xp, axes = namespace(volume), []
    for at, n in zip(places, volume.shape, strict=True):
        within = xp.clip(at, 0.0, n - 1.0)
        below = xp.floor(within)
        first, t = xp.astype(below, xp.int64), within - below
        taps = (
            zip(range(-1, 3), _cubic(t, 0.5, 1.0), strict=True) if xp.any(t > 0) else [(0, 1 - t)]
        )
        axes.append([(xp.clip(first + step, 0, n - 1), weight) for step, weight in taps])
    flat, (_, height, width) = xp.reshape(volume, (-1,)), volume.shape
    total = 0.0
    for (z, a), (y, b), (x, c) in itertools.product(*axes):
        index = (z * height + y) * width + x
        total = total + a * b * c * xp.reshape(xp.take(flat, xp.reshape(index, (-1,))), index.shape)
    return total


@kernel
def _read(
    volume: np.ndarray,
    z: np.ndarray,
    y: np.ndarray,
    x: np.ndarray,
    whole: tuple[bool, ...],
    first_row: int,
    end_row: int,
    out: np.ndarray,
) -> None:
    """The `volume` is padded for the taps, along each axis whose places are not `whole`."""
    width, flat = out.shape[2], volume.reshape(-1)
    strides = (volume.shape[1] * volume.shape[2], volume.shape[2], 1)
    taps, corner = np.ones((3, 4, width), np.float32), np.empty(width, np.int64)
    place, half, one = np.empty(width, np.float32), np.float32(0.5), np.float32(1)
    for row in range(first_row, end_row):
        i, j = divmod(row, out.shape[1])
        corner[:] = 0
        for axis in range(3):
            last, stride = volume.shape[axis] - (1 if whole[axis] else 4), strides[axis]
            given = (z if axis == 0 else y if axis == 1 else x)[i, j]
            for k in range(width if last else 0):
                place[k] = min(max(given[k], np.float32(0)), np.float32(last))
            for k in range(width if last else 0):
                corner[k] += np.int32(place[k]) * stride
            a, b, c, d = taps[axis, 0], taps[axis, 1], taps[axis, 2], taps[axis, 3]
            for k in range(0 if whole[axis] else width):
                a[k], b[k], c[k], d[k] = _taps(place[k] - np.float32(np.int32(place[k])), half, one)
        result, a, b, c, d = out[i, j], taps[2, 0], taps[2, 1], taps[2, 2], taps[2, 3]
        result[:] = 0
        for p in range(1 if whole[0] else 4):
            for q in range(1 if whole[1] else 4):
                line, high, low = flat[p * strides[0] + q * strides[1] :], taps[0, p], taps[1, q]
                if whole[2]:
                    for k in range(width):
                        result[k] += high[k] * low[k] * line[np.uintp(corner[k])]
                    continue
                second, third, fourth = line[1:], line[2:], line[3:]
                for k in range(width):
                    at = np.uintp(corner[k])
                    value = a[k] * line[at] + b[k] * second[at] + c[k] * third[at]
                    result[k] += high[k] * low[k] * (value + d[k] * fourth[at])


@kernel
def _warp(
    padded: np.ndarray,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    flow: np.ndarray,
    first_row: int,
    end_row: int,
    out: np.ndarray,
    within: np.ndarray,
) -> None:
    ndim, width = len(shape), shape[-1]
    taps, corner = np.empty((ndim, 4, width), np.float32), np.empty(width, np.int64)
    half, one = np.float32(0.5), np.float32(1)
    for row in range(first_row, end_row):
        start, rest = row * width, row
        result, seen = out[start : start + width], within[start : start + width]
        corner[:] = 0
        seen[:] = True
        for axis in range(ndim - 1, -1, -1):
            along, origin = axis == ndim - 1, 0
            if not along:
                rest, origin = divmod(rest, shape[axis])
            moves, last = flow[axis, start : start + width], np.float32(shape[axis] - 1)
            for x in range(width):
                wanted = np.float32(np.int32(origin + x * along)) + moves[x]
                place = min(max(wanted, np.float32(0)), last)
                seen[x] &= abs(place - wanted) <= half
                below = np.int32(place)
                t = place - np.float32(below)
                corner[x] += (below + 1) * strides[axis]
                a, b, c, d = _taps(t, half, one)
                taps[axis, 0, x], taps[axis, 1, x], taps[axis, 2, x], taps[axis, 3, x] = a, b, c, d
        for x in range(width):
            total = np.float32(0)
            for line in range(1 << (2 * ndim - 2)):
                at, weight = corner[x], one
                for axis in range(ndim - 1):
                    tap = (line >> (2 * axis)) & 3
                    at += tap * strides[axis]
                    weight *= taps[axis, tap, x]
                value = np.float32(0)
                for tap in range(4):
                    value += taps[ndim - 1, tap, x] * padded[np.uintp(at + tap)]
                total += weight * value
            result[x] = total
