"""Operations on regular grids, for arrays of any library."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import threadpool
from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.jit import leaf

PERIOD = 8
"""A coarse grid has from 1 to this many points in every run of this many voxels."""
_SLAB = 1 << 17  # elements: a slab and its temporaries stay in a core's cache


def blank(name: str, shape: Sequence[int], dtype: str, like: Array) -> Array:
    """``zeros``, ``ones`` or ``empty``, in the library and on the device of `like`."""
    xp = namespace(like)
    return getattr(xp, name)(tuple(shape), dtype=getattr(xp, dtype), device=like.device)


def by_slabs[R](work: Callable[[slice], R], length: int, row: int, like: Array) -> list[R]:
    """Run `work` over `length` rows of `row` elements: in parallel slabs, or whole on a device."""
    rows = _SLAB // max(row, 1) if is_numpy(like) else length
    return threadpool.parallel(work, threadpool.spans(length, rows))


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


def as_rows(*stacks: Array) -> Array:
    """A row for each place, of the values that the float32 maps of all `stacks` have there."""
    xp = namespace(stacks[0])
    flat = [xp.reshape(maps, (maps.shape[0], math.prod(maps.shape[1:]))) for maps in stacks]
    if xp is not np:
        return xp.concat(flat).T
    ends = np.cumsum([0, *map(len, flat)]).tolist()
    out = np.empty((flat[0].shape[1], ends[-1]), np.float32)
    flat = [np.ascontiguousarray(maps, np.float32) for maps in flat]

    def fill(run: slice) -> None:
        for maps, column in zip(flat, ends, strict=False):
            _transpose(maps, run.start, out[run], column)

    by_slabs(fill, len(out), out.shape[1] // 4, out)
    return out


@leaf
def _transpose(maps: np.ndarray, start: int, out: np.ndarray, column: int) -> None:
    """In tiles, as maps whose size is a power of two would evict each other from the cache."""
    for top in range(0, len(out), 64):
        for k in range(len(maps)):
            for i in range(top, min(top + 64, len(out))):
                out[np.uintp(i), np.uintp(column + k)] = maps[k, np.uintp(start + i)]


def mirror(index: np.ndarray, length: int) -> np.ndarray:
    """Fold `index` into ``range(length)``, about the first and last voxels."""
    period = max(2 * length - 2, 1)
    folded = index % period
    return np.minimum(folded, period - folded)


def mirrored(data: Array, rows: slice, reach: list[int]) -> Array:
    """Those `rows` of each channel with `reach` voxels around them, mirrored at the borders."""
    parts = [rows, *(slice(0, n) for n in data.shape[2:])]
    for axis, (part, r) in enumerate(zip(parts, reach, strict=True), 1):
        index = mirror(np.arange(part.start - r, part.stop + r), data.shape[axis])
        if is_numpy(data):  # padding is quicker than taking along the later axes
            widths = [(0, 0), (0, 0), *((r, r) for r in reach[1:])]
            return np.pad(data[:, index], widths, mode="reflect")
        data = namespace(data).take(data, to_device(index, data), axis=axis)
    return data


def as_volume(image: Array) -> Array:
    """An image as a volume that is one voxel thick along its middle axis, for the kernels."""
    return namespace(image).reshape(image, (image.shape[0], -1, image.shape[-1]))
