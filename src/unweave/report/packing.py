"""As much of a gallery as fits in a page, as boxes of packed codes."""

import itertools
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .._core.boxes import Box, extent, whole_box
from .cells import cell_means, cell_modes
from .coding import packed
from .crops import Crop
from .gallery import Gallery
from .layers import Raster
from .planes import Plane, is_whole, spread

type Packed = dict[str, Any]
"""A box of every raster. Its axes are z, y and x, also in 2D, where there is one z."""

_OVERHEAD = 130  # bytes of a box besides its data


def fitted(gallery: Gallery, rasters: Sequence[Raster], room: int) -> list[Packed]:
    """Boxes that take no more than `room` bytes, with the crops last.

    A small volume is one box. Otherwise slices are left out, and if that is not enough, the cells
    are made larger.
    """
    crops, planes = gallery.crop(), gallery.planes
    if is_whole(planes):
        whole = _packed([0, 1, 2], whole_box(gallery.shape), [r.stacks[0] for r in rasters])
        if _size([whole]) <= room:
            return [whole]
    for factor in itertools.count(1):
        close = [
            _packed([planes[crop.plane].axis or 0], crop.box, [r.crops[i] for r in rasters])
            for i, crop in enumerate(crops)
            if factor > 1 or planes[crop.plane].cell != (1, 1)
        ]
        if boxes := _slices(planes, rasters, crops, factor, room - _size(close)):
            return boxes + close
        if factor > max(max(plane.cells) for plane in planes):
            break
    raise ValueError("the page has no room for its pictures")


def _slices(
    planes: Sequence[Plane], rasters: Sequence[Raster], crops: list[Crop], factor: int, room: int
) -> list[Packed]:
    """Evenly spaced slices with `factor` cells joined along each side, or none if none fit."""

    @cache
    def one(number: int, index: int) -> Packed:
        plane = planes[number]
        box, cell = [slice(0, run.stop) for run in plane.grid], [1] * len(plane.grid)
        if plane.axis is not None:
            box[plane.axis] = slice(plane.slices[index], plane.slices[index] + 1)
        for axis, side in zip(plane.axes, plane.cell, strict=True):
            cell[axis] = factor * side
        frames = [_coarser(r, r.stacks[number][index], factor) for r in rasters]
        return _packed([plane.axis or 0], tuple(box), frames, cell)

    def some(number: int, count: int) -> list[Packed]:
        needed = {crop.slice for crop in crops if crop.plane == number}
        indices = needed.union(spread(len(planes[number].slices), count))
        return [one(number, index) for index in sorted(indices)]

    least = [_size(some(number, 1)) for number in range(len(planes))]
    if (spare := room - sum(least)) < 0:
        return []
    each = [_size([one(n, len(plane.slices) // 2)]) for n, plane in enumerate(planes)]
    boxes = []
    # What a small plane leaves of its share goes to the larger ones.
    order = sorted(range(len(planes)), key=lambda n: each[n] * len(planes[n].slices))
    for done, number in enumerate(order):
        share = least[number] + spare // (len(planes) - done)
        count = min(share // each[number], len(planes[number].slices))
        while (size := _size(kept := some(number, count))) > share:
            count = min(count - 1, count * share // size)
        boxes += kept
        spare -= size - least[number]
    return boxes


def _coarser(raster: Raster, codes: np.ndarray, factor: int) -> np.ndarray:
    if factor == 1 or raster.coding is None:
        return cell_modes(codes, (factor, factor))
    return raster.coding.codes(cell_means(raster.coding.values(codes), (factor, factor)))


def _packed(
    across: list[int], box: Box, codes: Sequence[np.ndarray], cell: Sequence[int] = ()
) -> Packed:
    """`across` are the axes of the planes that show it."""
    cell = in_3d(cell, 1)
    size = [math.ceil(n / side) for n, side in zip(in_3d(extent(box), 1), cell, strict=True)]
    start = in_3d([run.start for run in box], 0)
    data = list(map(packed, codes))
    return {"across": across, "start": start, "size": size, "cell": cell, "data": data}


def in_3d[T](values: Sequence[T], first: T) -> list[T]:
    """With `first` in front as often as makes three."""
    return [first] * (3 - len(values)) + list(values)


def _size(boxes: Sequence[Packed]) -> int:
    return sum(_OVERHEAD + sum(len(text) + 4 for text in box["data"]) for box in boxes)
