"""Flat dilation and erosion by shifts, for arrays of any library."""

from collections.abc import Callable, Sequence

from .._core.arrays import Array, namespace
from .grid import cut

Combine = Callable[[Array, Array], Array]
"""Such as a library's ``maximum``, for a dilation, or its ``minimum``, for an erosion."""


def behind(values: Array, combine: Combine, axis: int, reach: int) -> Array:
    """Each voxel combined with the `reach` before it on `axis`, or after it if that is negative."""
    out, done = namespace(values).asarray(values, copy=True), 0
    while done < abs(reach):
        step = min(done + 1, abs(reach) - done)
        own, other = (slice(step, None), slice(0, -step))[:: 1 if reach > 0 else -1]
        cut(out, axis, own)[...] = combine(cut(out, axis, own), cut(out, axis, other))
        done += step
    return out


def over_box(values: Array, combine: Combine, reaches: Sequence[int]) -> Array:
    """Each voxel combined with all that are within each axis's reach of it."""
    for axis, reach in enumerate(reaches):
        values = behind(behind(values, combine, axis, reach), combine, axis, -reach)
    return values


def over_cross(values: Array, combine: Combine) -> Array:
    """Each voxel combined with those that share a face with it."""
    out, ends = namespace(values).asarray(values, copy=True), (slice(1, None), slice(0, -1))
    for axis in range(values.ndim):
        for own, other in (ends, ends[::-1]):
            cut(out, axis, own)[...] = combine(cut(out, axis, own), cut(values, axis, other))
    return out
