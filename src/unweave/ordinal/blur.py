"""A separable Gaussian blur whose inner loops vectorise along every axis."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._array import Array, is_numpy, namespace, to_device
from .._jit import kernel
from .._threads import parallel, spans


def blur(image: Array, sigma: ArrayLike, step: ArrayLike = 1) -> Array:
    """`image` in float32, blurred with mirrored borders, and then kept at every `step`-th voxel."""
    xp = namespace(image)
    out = np.ascontiguousarray(image, np.float32) if xp is np else xp.astype(image, xp.float32)
    each = zip(np.broadcast_to(sigma, out.ndim), np.broadcast_to(step, out.ndim), strict=True)
    for axis, (width, stride) in enumerate(each):
        if out.shape[axis] > 1 and (width > 0 or stride > 1):
            out = _along(out, axis, float(width), int(stride))
    return out


def mirror(index: np.ndarray, length: int) -> np.ndarray:
    """Fold `index` into ``range(length)``, about the first and last voxels."""
    period = max(2 * length - 2, 1)
    folded = index % period
    return np.minimum(folded, period - folded)


def _along(image: Array, axis: int, sigma: float, step: int) -> Array:
    reach, length = math.ceil(3 * sigma), image.shape[axis]
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-3)) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    source = mirror(np.arange(-reach, length + reach), length)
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
