"""An image at halved sizes, for viewers: which levels there are, and filling them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core import placement
from .._core.arrays import is_lazy
from .._core.boxes import Box
from .._core.progress import track
from .._core.proxy import part, part_bytes
from ..image import Image

_CHUNK = {2: 1024, 3: 128}
_TOP = {2: 1024, 3: 256}  # no side of the last level is longer
_EVEN = 1.5  # an axis is halved while its step is within this factor of the finest


@dataclass(frozen=True)
class Resolution:
    """Ordered ``(channel,) (z,) y, x``."""

    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    scale: list[float]
    translation: list[float]


def method(dtype: np.dtype) -> str:
    """How a level is made from the last. Integers may be labels, which have no mean."""
    return "mean" if dtype.kind == "f" else "nearest"


def levels(image: Image) -> list[Resolution]:
    """The image itself, and then ever smaller and more isotropic copies of it."""
    shape, ndim = np.array(image.spatial_shape), len(image.spatial_shape)
    scale = np.array(image.spacing or [1.0] * ndim)
    shift = placement.origin(image)[:ndim][::-1]
    side = _CHUNK[ndim]
    while side > 32 and (2 * side) ** ndim * image.dtype.itemsize > 4 * part_bytes():
        side //= 2
    channels, found = image.shape[ndim:], []
    while True:
        found.append(
            Resolution(
                (*channels, *shape.tolist()),
                (*[1] * len(channels), *np.minimum(shape, side).tolist()),
                [1.0] * len(channels) + scale.tolist(),
                [0.0] * len(channels) + shift.tolist(),
            )
        )
        if shape.max() <= _TOP[ndim]:
            return found
        halved = (shape > 16) & (scale <= _EVEN * scale[shape > 16].min())
        shift = shift + halved * scale / 2 * (method(image.dtype) == "mean")
        shape, scale = -(-shape // (1 + halved)), scale * (1 + halved)


def fill(values: Any, arrays: Sequence[Any], folder: Path) -> None:
    """Write `values` to the first of the `arrays`, and each of the others from the one before.

    A task has whole chunks of both arrays that it writes, so no chunk is written by two.
    """
    for number, array in enumerate(arrays[:-1] or arrays):
        smaller = arrays[number + 1] if arrays[1:] else None
        task = partial(_step, array if number else values, None if number else array, smaller)
        sides = [2 * side for side in array.chunks]
        runs = (
            [slice(a, min(a + side, n)) for a in range(0, n, side)]
            for n, side in zip(array.shape, sides, strict=True)
        )
        boxes = list(itertools.product(*runs))
        step = "Writing the smaller levels of" if number else "Writing"
        if is_lazy(values):
            from ..blocks.storing import each

            each(task, boxes, step, 3 * math.prod(sides) * array.dtype.itemsize, folder)
        else:  # Zarr has threads of its own
            for box in track(boxes, step):
                task(box)


def _step(source: Any, copy: Any, smaller: Any, box: Box) -> None:
    values = part(source, box)
    if copy is not None:
        copy[box] = values
    if smaller is not None:
        place = list(box)
        for axis in np.flatnonzero(np.less(smaller.shape, source.shape)):
            values = _halved(values, int(axis))
            place[axis] = slice(box[axis].start // 2, -(-box[axis].stop // 2))
        smaller[tuple(place)] = values


def _halved(values: np.ndarray, axis: int) -> np.ndarray:
    even, odd = (values[(*[slice(None)] * axis, slice(i, None, 2))] for i in (0, 1))
    if method(values.dtype) == "nearest":
        return even
    mean = even.copy()
    paired = mean[tuple(map(slice, odd.shape))]
    with np.errstate(invalid="ignore"):
        paired *= 0.5
        paired += 0.5 * odd
    return mean
