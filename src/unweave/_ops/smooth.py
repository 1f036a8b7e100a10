"""A separable Gaussian blur whose inner loops vectorise along every axis."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.jit import kernel
from .._core.threadpool import parallel, spans


def gaussian(image: Array, sigma: ArrayLike, step: ArrayLike = 1, *, tight: bool = False) -> Array:
    """`image` in float32, blurred with mirrored borders, and then kept at every `step`-th voxel.

    The kernel is cut at 3 `sigma`, and the mirror is at the last voxel's centre. A `tight` one is
    cut at 2, and has the mirror at that voxel's outer face, as a cosine transform has.
    """
    xp = namespace(image)
    out = np.ascontiguousarray(image, np.float32) if xp is np else xp.astype(image, xp.float32)
    each = zip(np.broadcast_to(sigma, out.ndim), np.broadcast_to(step, out.ndim), strict=True)
    for axis, (width, stride) in enumerate(each):
        if out.shape[axis] > 1 and (width > 0 or stride > 1):
            out = _along(out, axis, float(width), int(stride), tight)
    return out


def masked_gaussian(
    image: Array, mask: Array | None, sigma: ArrayLike, step: ArrayLike = 1
) -> Array:
    """The Gaussian-weighted mean of the voxels that are inside. 0 far from any."""
    if mask is None or not np.any(sigma):
        return gaussian(image, sigma, step)
    xp = namespace(image)
    total = gaussian(xp.where(mask, image, 0), sigma, step)
    total /= xp.clip(gaussian(mask, sigma, step), 1e-12, None)
    return total


def _along(image: Array, axis: int, sigma: float, step: int, tight: bool) -> Array:
    reach, length = math.ceil((2 if tight else 3) * sigma), image.shape[axis]
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-3)) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    source = np.pad(np.arange(length), reach, "symmetric" if tight else "reflect")
    if not is_numpy(image):
        padded = namespace(image).take(image, to_device(source, image), axis=axis)
        shifts = (
            (*[slice(None)] * axis, slice(t, t + length, step), ...) for t in range(len(taps))
        )
        return sum(float(tap) * padded[shift] for tap, shift in zip(taps, shifts, strict=True))
    before, after, kept = image.shape[:axis], image.shape[axis + 1 :], -(-length // step)
    out = np.empty((*before, kept, *after), np.float32)
    last = axis == image.ndim - 1
    width = kept if last else math.prod(after)
    rows, out_rows = image.reshape(-1, length if last else width), out.reshape(-1, width)
    work = partial(_within_rows if last else _across_rows, rows, source, taps, step, out_rows)
    parallel(lambda run: work(run.start, run.stop), spans(len(out_rows), 2**17 // width))
    return out


@kernel
def _within_rows(
    rows: np.ndarray,
    source: np.ndarray,
    taps: np.ndarray,
    step: int,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    length, reach = rows.shape[1], len(taps) // 2
    padded, total = np.empty(len(source), np.float32), np.empty(length, np.float32)
    middle = padded[reach:]
    for r in range(start, stop):
        row, result = rows[r], out[r]
        for x in range(length):
            middle[x] = row[x]
            total[x] = 0
        for x in range(reach):
            padded[x], padded[-1 - x] = row[source[x]], row[source[-1 - x]]
        for t in range(len(taps)):
            _add(total, taps[t], padded[t:])
        for x in range(len(result)):
            result[x] = total[np.uintp(x * step)]


@kernel
def _across_rows(
    rows: np.ndarray,
    source: np.ndarray,
    taps: np.ndarray,
    step: int,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    length = len(source) - len(taps) + 1
    kept = -(-length // step)
    for r in range(start, stop):
        total = out[r]
        total[:] = 0
        for t in range(len(taps)):
            _add(total, taps[t], rows[r // kept * length + source[r % kept * step + t]])


@kernel
def _add(total: np.ndarray, weight: float, values: np.ndarray) -> None:
    for x in range(len(total)):
        total[x] += weight * values[x]
