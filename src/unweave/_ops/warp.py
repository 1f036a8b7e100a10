"""Reading an image between its voxels."""

import numpy as np

from .._core.jit import kernel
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
                before, after = -half * t * (one - t) * (one - t), -half * t * t * (one - t)
                taps[axis, 0, x], taps[axis, 3, x] = before, after
                taps[axis, 1, x] = one - t - before - before + after
                taps[axis, 2, x] = t - after - after + before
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
