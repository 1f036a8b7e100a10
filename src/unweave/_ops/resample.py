"""From a grid to a coarser one, and back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._core.scan import Scan
from .grid import along, cut


def downsampled(scan: Scan, steps: Sequence[int]) -> Scan:
    """The means of a `detrended` scan over cells of `steps` voxels, each a power of 2.

    They are NaN in a cell that is all outside.
    """
    xp = namespace(scan.data)
    values, mask = block_mean(scan.data, steps), None
    if scan.mask is not None:
        weight = block_mean(xp.astype(scan.mask, xp.float32), steps)
        mask = weight > 0
        values = xp.where(mask, values / xp.clip(weight, min=1e-9), math.nan)
    spacing = tuple(np.multiply(scan.spacing, steps).tolist())
    return replace(scan, data=values, mask=mask, spacing=spacing)


def block_mean(array: Array, steps: Sequence[int]) -> Array:
    """Over cells of `steps` along the last axes."""
    for axis, step in enumerate(steps):
        array = halve(array, [axis - len(steps)] * round(math.log2(step)))
    return array


def upsample(values: Array, steps: Sequence[int], box: Sequence[slice]) -> Array:
    """A map on the grid of `downsampled`, read at the voxels `box` of the finer one."""
    at = [(np.arange(p.start, p.stop) + 0.5) / s - 0.5 for p, s in zip(box, steps, strict=True)]
    return interpolate(values, at)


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


def enlarge(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo taking every second voxel, linearly, along the last axes that differ from `shape`."""
    pairs = zip(coarse.shape[-len(shape) :], shape, strict=True)
    return interpolate(coarse, [np.arange(fine) / (1 + (n < fine)) for n, fine in pairs])
