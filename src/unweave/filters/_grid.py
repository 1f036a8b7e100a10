"""Operations on regular grids, for arrays of any library."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.fft

from .. import _threads
from .._array import Array, is_numpy, namespace, to_device

PERIOD = 8
"""A coarse grid has from 1 to this many points in every run of this many voxels."""
_SLAB = 1 << 17  # elements: a slab and its temporaries stay in a core's cache


def fft(name: str, array: Array, *, spare: bool = False, **options: Any) -> Array:
    """The transform called `name`, by the array's library. A `spare` array may be destroyed."""
    if is_numpy(array):
        transform = getattr(scipy.fft, name)
        return transform(array, overwrite_x=spare, workers=_threads.count(), **options)
    return getattr(namespace(array).fft, name)(array, **options)


def fast_length(n: int) -> int:
    """The first length from `n` on that has no prime factor above 5."""
    return int(scipy.fft.next_fast_len(n, real=True))


def blank(name: str, shape: Sequence[int], dtype: str, like: Array) -> Array:
    """``zeros``, ``ones`` or ``empty``, in the library and on the device of `like`."""
    xp = namespace(like)
    return getattr(xp, name)(tuple(shape), dtype=getattr(xp, dtype), device=like.device)


def by_slabs[R](work: Callable[[slice], R], length: int, row: int, like: Array) -> list[R]:
    """Run `work` over `length` rows of `row` elements: in parallel slabs, or whole on a device."""
    rows = _SLAB // max(row, 1) if is_numpy(like) else length
    return _threads.parallel(work, _threads.spans(length, rows))


def over_slabs[R](work: Callable[[slice], R], channels: Array) -> list[R]:
    """Run `work` over slabs of the first spatial axis of an array with channels first."""
    length = channels.shape[1]
    return by_slabs(work, length, math.prod(channels.shape) // length, channels)


def along(values: Any, axis: int, ndim: int, like: Array) -> Array:
    """A host vector as float32 beside `like`, shaped to broadcast along `axis` of `ndim`."""
    shape = [1] * ndim
    shape[axis] = -1
    return to_device(np.asarray(values, np.float32).reshape(shape), like)


def cut(array: Array, axis: int, part: slice) -> Array:
    """``array[..., part, ...]`` with `part` on `axis`."""
    return array[(*[slice(None)] * (axis % array.ndim), part, ...)]


def corner(shape: Sequence[int]) -> tuple[Any, ...]:
    """The index of the first `shape` elements of the last axes."""
    return (..., *(slice(0, n) for n in shape))


def contract(array: Array, matrices: Sequence[np.ndarray]) -> Array:
    """Multiply each of the last axes of `array` by its (new length, old length) matrix."""
    xp = namespace(array)
    first = array.ndim - len(matrices)
    order = sorted(range(len(matrices)), key=lambda i: matrices[i].shape[0] / matrices[i].shape[1])
    for i in order:  # what shrinks the array most goes first
        matrix, axis, shape = (
            to_device(matrices[i].astype(np.float32), array),
            first + i,
            array.shape,
        )
        if axis == array.ndim - 1:
            array = xp.reshape(array, (-1, shape[axis])) @ xp.matrix_transpose(matrix)
        else:
            array = matrix @ xp.reshape(array, (math.prod(shape[:axis]), shape[axis], -1))
        array = xp.reshape(array, (*shape[:axis], matrix.shape[0], *shape[axis + 1 :]))
    return array


def blur(array: Array, sigma: float, axes: Sequence[int]) -> Array:
    """A Gaussian filter along `axes`, cut at two `sigma`, with the borders mirrored."""
    if is_numpy(array):
        from scipy import ndimage

        return ndimage.gaussian_filter(array, sigma, truncate=2, axes=list(axes))
    xp, reach = namespace(array), int(2 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    for axis in axes:
        n = array.shape[axis]
        wide = xp.take(array, to_device(np.pad(np.arange(n), reach, "symmetric"), array), axis=axis)
        parts = enumerate((taps / taps.sum()).tolist())
        array = sum(tap * cut(wide, axis, slice(i, i + n)) for i, tap in parts)
    return array


def halve(array: Array, axes: Sequence[int]) -> Array:
    """Means of pairs along `axes`. An odd last element is its own pair."""
    xp = namespace(array)
    for axis in axes:
        if array.shape[axis] % 2:
            array = xp.concat([array, cut(array, axis, slice(-1, None))], axis=axis)
        array = cut(array, axis, slice(0, None, 2)) + cut(array, axis, slice(1, None, 2))
    return array * 0.5 ** len(axes)


def interpolate(array: Array, positions: Sequence[np.ndarray]) -> Array:
    """Read the last axes of `array` linearly at fractional `positions`, one vector an axis."""
    xp = namespace(array)
    for axis in range(-1, -len(positions) - 1, -1):
        at = np.clip(positions[axis], 0, array.shape[axis] - 1)
        low, high = (
            xp.take(array, to_device(index.astype(np.int64), array), axis=array.ndim + axis)
            for index in (np.floor(at), np.ceil(at))
        )
        high -= low
        high *= along(at % 1, axis, array.ndim, array)
        high += low
        array = high
    return array
