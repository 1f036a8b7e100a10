"""The scribbles that name the classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import blocks
from .._core.arrays import Array, as_array, is_lazy, to_host
from .._core.boxes import Box, around
from .._core.placement import lay_on
from .._core.scan import Scan
from .._core.volume import Volume, unmasked
from ..blocks import Block
from ..blocks.operator import Stencil
from ..errors import InputError
from ..image import Image

MOST_CLASSES = 64
NAME = "the seed image"
_POINTS = 32  # of each class in each block


@dataclass(frozen=True, eq=False)
class Seeds:
    values: Any
    """As they were given, and perhaps lazy."""
    numbers: np.ndarray
    """The user's number for each class, ascending."""
    points: list[np.ndarray]
    """The coordinates of some seeds of each class that are inside the mask."""

    @classmethod
    def of(cls, seeds: Any, image: Any, volume: Volume, fewest: int = 2) -> Seeds:
        """The `seeds` on an `image`, which must name at least the `fewest` classes."""
        given = image if isinstance(image, Image) else Image(image)
        laid = lay_on(seeds, replace(given, channel_axis=volume.channel_axis), NAME)
        values = laid if is_lazy(laid) else to_host(as_array(unmasked(laid)))
        if np.dtype(values.dtype).kind not in "biuf":
            raise InputError(
                "seeds must be an array of class numbers; open a file with unweave.read"
            )
        if tuple(values.shape) != volume.shape:
            raise InputError(
                f"the seeds have shape {tuple(values.shape)}, but the image has {volume.shape}"
            )
        census = Stencil(_census, 24 + volume.reading_cost, step="Reading the seeds")
        found = blocks.reduce(census, volume, values)
        numbers = np.array(sorted(set().union(*found)))
        check_numbers(numbers, fewest)
        parts = [[block[number] for block in found if number in block] for number in numbers]
        totals = np.array([sum(count for count, _ in own) for own in parts])
        if not totals.all():
            raise InputError(
                f"every seed of class {numbers[totals.argmin()]:.0f} is masked: "
                "draw it inside the mask"
            )
        points = [np.vstack([some for _, some in own]) for own in parts]
        smallest = np.min_scalar_type(int(numbers.max(initial=0)))
        return cls(values, numbers.astype(smallest), points)

    def boxes(self, size: tuple[int, ...], shape: tuple[int, ...], most: int) -> list[Box]:
        """Up to `most` boxes of `size` that hold the seeds. Each class in turn places one."""
        left: list[np.ndarray] = list(self.points)
        boxes: list[Box] = []
        while any(map(len, left)):
            for k in range(len(left)):
                if len(boxes) == most:
                    return boxes
                if len(left[k]):
                    near = left[k][(np.abs(left[k] - left[k][0]) < np.divide(size, 2)).all(axis=1)]
                    boxes.append(around((near.min(0) + near.max(0) + 1) / 2, size, shape))
                    low, high = np.transpose([(part.start, part.stop) for part in boxes[-1]])
                    left = [own[((own < low) | (own >= high)).any(axis=1)] for own in left]
        return boxes


def classes_of(values: Array, numbers: np.ndarray, mask: Array | None) -> np.ndarray:
    """At each voxel of a part of the seeds, its class counted from 1, or 0."""
    values = to_host(as_array(unmasked(values)))
    drawn = values > 0 if mask is None else (values > 0) & to_host(mask)
    classes = np.zeros(drawn.shape, np.uint8)
    classes[drawn] = np.searchsorted(numbers, values[drawn]) + 1
    return classes


def check_numbers(numbers: np.ndarray, fewest: int) -> None:
    if ((numbers < 0) | (numbers >= 2**32) | (numbers != numbers.round())).any():
        raise InputError("seeds must be whole numbers: 1 or more for a class, and 0 elsewhere")
    if not fewest <= len(numbers) <= MOST_CLASSES:
        raise InputError(
            f"the seeds name {len(numbers)} classes: scribble on 2 to {MOST_CLASSES}, "
            "each with its own number, and leave the rest 0"
        )


def _census(scan: Scan, block: Block, values: Array) -> dict[float, tuple[int, np.ndarray]]:
    """For each number in a block, how many of its seeds are inside, and where some of them are."""
    values, found = to_host(as_array(unmasked(values))), {}
    where = np.flatnonzero((values > 0) | (values < 0))  # NaN is no seed
    drawn = values.flat[where]
    numbers = np.unique(drawn).astype(float)
    check_numbers(numbers, 0)
    mask = True if scan.mask is None else to_host(scan.mask).flat[where]
    for number in numbers.tolist():
        own = where[(drawn == number) & mask]
        some = np.unravel_index(own[:: len(own) // _POINTS + 1], values.shape)
        found[number] = len(own), np.transpose(some) + [part.start for part in block.window]
    return found
