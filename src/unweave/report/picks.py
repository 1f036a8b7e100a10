"""The voxels that a gallery shows, taken from an array. A lazy one is gone through once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import is_lazy
from .._core.proxy import part, tiles
from .planes import Plane


def picks(array: Any, channel_axis: int | None, planes: Sequence[Plane]) -> list[np.ndarray]:
    """For each plane, its voxels, ordered ``slice, down, right, channel``."""
    if is_lazy(array):
        stacks = _gathered(array, channel_axis, planes)
    else:
        stacks = [
            np.concatenate([read_box(array, box, channel_axis) for box in p.boxes], p.axis or 0)
            for p in planes
        ]
    pairs = zip(planes, stacks, strict=True)
    return [s[None] if p.axis is None else np.moveaxis(s, p.axis, 0) for p, s in pairs]


def read_box(array: Any, box: Sequence[slice], channel_axis: int | None) -> np.ndarray:
    """That part of an array, with channels last."""
    if channel_axis is None:
        return part(array, tuple(box))[..., None]
    index = (*box[:channel_axis], slice(None), *box[channel_axis:])
    return np.moveaxis(part(array, index), channel_axis, -1)


def _gathered(array: Any, channel_axis: int | None, planes: Sequence[Plane]) -> list[np.ndarray]:
    """Read each tile that has a wanted voxel, from the smallest level that is fine enough."""
    axes = [axis for axis in range(len(array.shape)) if axis != channel_axis]
    runs = planes[0].grid
    shape = [array.shape[axis] for axis in axes]
    for level in getattr(array, "levels", ()):
        if all(level.shape[a] >= len(run) for a, run in zip(axes, runs, strict=True)):
            array = level
    wanted = [
        [at * array.shape[a] // n for at, a, n in zip(plane.indices, axes, shape, strict=True)]
        for plane in planes
    ]
    channels = 1 if channel_axis is None else array.shape[channel_axis]
    stacks = [np.empty((*map(len, indices), channels), array.dtype) for indices in wanted]
    for tile in tiles(array):
        if channel_axis is not None and tile[channel_axis].start:
            continue  # the first tile of a place reads all its channels
        hits = []
        for stack, indices in zip(stacks, wanted, strict=True):
            within = [
                slice(*np.searchsorted(at, (tile[a].start, tile[a].stop)))
                for at, a in zip(indices, axes, strict=True)
            ]
            found = [at[run] for at, run in zip(indices, within, strict=True)]
            if all(map(len, found)):
                hits.append((stack[tuple(within)], found))
        if hits:
            box = [_holding(np.concatenate(at)) for at in zip(*(f for _, f in hits), strict=True)]
            values = read_box(array, box, channel_axis)
            for target, found in hits:
                local = [(at - run.start) // run.step for at, run in zip(found, box, strict=True)]
                target[...] = values[np.ix_(*local)]
    return stacks


def _holding(indices: np.ndarray) -> slice:
    """The shortest slice that has all of `indices`."""
    first = int(indices.min())
    return slice(first, int(indices.max()) + 1, int(np.gcd.reduce(indices - first)) or 1)
