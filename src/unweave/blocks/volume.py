"""An input that is read a box at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _device
from .._array import Array, is_lazy
from .._input import Given, Scan

Box = tuple[slice, ...]
"""A run of voxels along each spatial axis."""


@dataclass(frozen=True, eq=False)
class Volume:
    """An image or a volume whose shape has been checked, but whose values have not been read."""

    given: Given
    device: str
    """Where what is read from a lazy array is worked on."""

    @classmethod
    def of(
        cls,
        image: Any,
        *,
        spacing: Sequence[float] | float | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
    ) -> Volume:
        """Take the arguments of a job."""
        given = Given.of(image, spacing, mask, channel_axis)
        return cls(given, _device.setting() if is_lazy(given.data) else "cpu")

    @classmethod
    def holding(cls, scan: Scan) -> Volume:
        """A scan that is in memory."""
        masks = () if scan.inside is None else (scan.inside,)
        geometry = scan.spacing, scan.calibrated, scan.unit, scan.channel_axis
        data = scan.like_input(scan.data)
        return cls(Given(data, masks, scan.shape, scan.data.shape[0], *geometry), "cpu")

    @property
    def lazy(self) -> bool:
        """Whether the values are in a file or a Dask array, so that results should be lazy too."""
        return is_lazy(self.given.data)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.given.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def voxels(self) -> int:
        return math.prod(self.shape)

    @property
    def box(self) -> Box:
        """All of it."""
        return tuple(slice(0, n) for n in self.shape)

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The values, and then the masks."""
        return self.given.data, *self.given.masks

    def reduced(self, data: Any, steps: Sequence[int]) -> Volume:
        """The volume of `data`, which has one element for each `steps` voxels of this one."""
        shape = tuple(-(-n // step) for n, step in zip(self.shape, steps, strict=True))
        spacing = tuple(np.multiply(self.given.spacing, steps).tolist())
        given = replace(self.given, data=data, masks=(), shape=shape, spacing=spacing)
        return Volume(given, self.device)

    def channels_first(self, array: Any) -> Any:
        """A lazy array that is ordered as the input is, or has no channels, to go beside it."""
        axis = self.given.channel_axis
        return array if axis is None or array.ndim == self.ndim else np.moveaxis(array, axis, 0)

    @property
    def reading_cost(self) -> float:
        """The bytes a voxel of a window, as it is read, and of its mask."""
        copies = 2 if self.lazy else 0.25  # its pieces and their join, or only the search for NaN
        size = self.given.data.dtype.itemsize * self.given.channels
        return copies * size + 3 * bool(self.given.masks)

    def part(self, box: Box) -> Scan:
        """The scan of `box`, which may have steps."""
        data, *masks = self.arrays
        return self.scan(
            data[with_channels(box, self.given.channel_axis)], *(m[box] for m in masks)
        )

    def whole(self) -> Scan:
        """The scan of all of it, which is not empty."""
        scan = self.part(self.box)
        if scan.empty:
            raise self.given.nothing_inside()
        return scan

    def scan(self, data: Array, *masks: Array) -> Scan:
        """The scan that one box of each of the `arrays` makes. It may have no voxel inside."""
        return self.given.scan(data, masks, self.device)


def with_channels(box: Box, axis: int | None) -> Box:
    """The index of `box` in an array that has channels on `axis`."""
    return box if axis is None else (*box[:axis], slice(None), *box[axis:])
