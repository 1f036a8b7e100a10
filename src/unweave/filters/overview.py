"""A scan at a coarser step, which holds its long waves, and the way back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._array import Array, fits_float32, namespace, to_device
from .._input import Scan
from ._grid import along, blank, halve, interpolate, over_slabs


def levelled(scan: Scan, trend: np.ndarray, positions: Sequence[np.ndarray]) -> Scan:
    """`scan` as float32 less a plane, which `trend` gives by its value at 0 and its slopes.

    `positions` are those of the scan's voxels along each axis. Outside the mask it is 0.
    """
    xp, ndim, narrow = namespace(scan.data), scan.ndim, fits_float32(scan.data)
    values = blank("empty", scan.data.shape, "float32", scan.data)
    levels = to_device(
        trend[0].astype(np.float32 if narrow else float).reshape(-1, *[1] * ndim), values
    )
    first, *rest = (
        xp.stack([along(slope * positions[axis], axis, ndim, values) for slope in slopes])
        for axis, slopes in enumerate(trend[1:])
    )
    plane = sum(rest)

    def subtract(part: slice) -> None:
        slab = xp.astype(scan.data[:, part, ...], levels.dtype) - levels
        slab = xp.astype(slab, xp.float32, copy=False) - (first[:, part, ...] + plane)
        known = slab if scan.inside is None else xp.where(scan.inside[part, ...], slab, 0.0)
        values[:, part, ...] = known

    over_slabs(subtract, values)
    return replace(scan, data=values)


def coarser(scan: Scan, steps: Sequence[int]) -> Scan:
    """The means of a `levelled` scan over cells of `steps` voxels, each a power of 2.

    They are NaN in a cell that is all outside.
    """
    xp = namespace(scan.data)
    values, inside = means(scan.data, steps), None
    if scan.inside is not None:
        weight = means(xp.astype(scan.inside, xp.float32), steps)
        inside = weight > 0
        values = xp.where(inside, values / xp.clip(weight, min=1e-9), math.nan)
    spacing = tuple(np.multiply(scan.spacing, steps).tolist())
    return replace(scan, data=values, inside=inside, spacing=spacing)


def means(array: Array, steps: Sequence[int]) -> Array:
    """Over cells of `steps` along the last axes."""
    for axis, step in enumerate(steps):
        array = halve(array, [axis - len(steps)] * round(math.log2(step)))
    return array


def finer(values: Array, steps: Sequence[int], box: Sequence[slice]) -> Array:
    """A map on the grid of `coarser`, read at the voxels `box` of the finer one."""
    at = [(np.arange(p.start, p.stop) + 0.5) / s - 0.5 for p, s in zip(box, steps, strict=True)]
    return interpolate(values, at)
