"""The slices of an image's maps, all on the same cells and with the same mask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from .._core.arrays import Array
from .._core.boxes import Box
from .cells import cell_means, cell_modes
from .picks import picks, read_box
from .planes import Plane, is_whole

Field = Callable[[list[np.ndarray]], np.ndarray]
"""From some voxels along each axis to a map's values on their grid."""


@dataclass(frozen=True, eq=False)
class Sampled:
    """A map as it is shown, with channels last. What is masked is NaN, or in labels 0."""

    stacks: list[np.ndarray]
    """For each plane that is read, its cells, ordered ``slice, down, right, channel``."""
    read: Callable[[Box], np.ndarray]
    """Gives every voxel of a box."""
    integers: bool = False
    remark: str = ""
    """How its values differ from the map's own, other than by rounding."""

    def converted(self, function: Callable[..., np.ndarray], *others: Sampled) -> Sampled:
        """With `function` applied to each value, and those of the `others` at the same place."""
        stacks = list(map(function, self.stacks, *(other.stacks for other in others), strict=True))
        reads = [each.read for each in (self, *others)]
        return Sampled(stacks, lambda box: function(*(r(box) for r in reads)), remark=self.remark)

    def __sub__(self, other: Sampled) -> Sampled:
        difference = self.converted(np.subtract, other)
        return replace(difference, integers=self.integers and other.integers)


class Sampler:
    """Reads maps at the `planes`. Those with channels have them on `channel_axis`."""

    def __init__(
        self, planes: Sequence[Plane], masks: Sequence[Array], channel_axis: int | None
    ) -> None:
        self.planes = planes[:1] if is_whole(planes) else planes
        """Those that are read: the first holds all of a volume that is kept whole."""
        self._masks, self._axis = masks, channel_axis
        self._hidden: list[np.ndarray | None] = [None] * len(self.planes)
        for mask in masks:
            outside = map(_outside, picks(mask, None, self.planes))
            pairs = zip(self._hidden, outside, strict=True)
            self._hidden = [new if old is None else old | new for old, new in pairs]

    def values(self, array: Array) -> Sampled:
        """Means of cells. Three channels are kept, and any other number is averaged."""
        axis = self._axis if len(array.shape) > len(self.planes[0].grid) else None
        stacks, picked, masks = [], picks(array, axis, self.planes), self._masks
        channels, integers = picked[0].shape[-1], picked[0].dtype.kind in "biu"
        for plane, hidden in zip(self.planes, self._hidden, strict=True):
            frames = (
                _floating(frame, None if hidden is None else hidden[i])
                for i, frame in enumerate(picked.pop(0))
            )
            stacks.append(np.stack([cell_means(frame, plane.samples) for frame in frames]))

        def read(box: Box) -> np.ndarray:
            outside = [_outside(read_box(mask, box, None)) for mask in masks]
            hidden = reduce(np.logical_or, outside) if outside else None
            return _floating(read_box(array, box, axis), hidden)

        if channels in (1, 3):
            return Sampled(stacks, read, integers)
        return Sampled(stacks, read, remark=f"mean of {channels} channels")

    def labels(self, numbered: Callable[..., Array], *arrays: Array) -> Sampled:
        """Modes of cells, of the numbers from 0 that `numbered` makes of the `arrays`' values."""

        def codes(*values: np.ndarray) -> np.ndarray:
            return numbered(*values).astype(np.uint16)

        picked = [picks(array, None, self.planes) for array in arrays]
        stacks = [
            np.stack([cell_modes(codes(*each), plane.samples) for each in zip(*own, strict=True)])
            for plane, *own in zip(self.planes, *picked, strict=True)
        ]
        return Sampled(stacks, lambda box: codes(*(read_box(a, box, None) for a in arrays)))

    def evaluated(self, function: Field) -> Sampled:
        """A smooth map, which is worked out only at the middle of each cell."""
        stacks = []
        for plane in self.planes:
            voxels = plane.indices
            for axis, side, n in zip(plane.axes, plane.cell, plane.voxels, strict=True):
                voxels[axis] = np.minimum(np.arange(0, n, side) + side // 2, n - 1)
            values = function(voxels)[..., None]
            stacks.append(
                values[None] if plane.axis is None else np.moveaxis(values, plane.axis, 0)
            )
        return Sampled(stacks, lambda box: function([np.r_[run] for run in box])[..., None])


def _outside(mask: np.ndarray) -> np.ndarray:
    return ~((mask > 0) | (mask < 0))[..., 0]


def _floating(values: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
    """A copy with one channel or three, and NaN where it is `hidden`."""
    values = values.astype(np.result_type(values.dtype, np.float32))
    if hidden is not None:
        values[hidden] = np.nan
    return values if values.shape[-1] in (1, 3) else values.mean(-1, keepdims=True)
