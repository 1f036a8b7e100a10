"""A volume less its padding: what lies outside a reconstruction's circle, or in a frame."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._core.boxes import Box
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.grid import cut
from . import circles, frames

_VOXELS = 2**22  # that padding is looked for in, and the most in one slice
_SLICES = 8  # at least

_Finder = Callable[[np.ndarray, np.ndarray], np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Marks:
    """What is outside some cylinders or prisms. A box of it broadcasts to the box of the volume."""

    planes: tuple[tuple[np.ndarray, int], ...]
    """Marks, and the voxels from one to the next. Along a cylinder's axis, there is one mark."""

    @property
    def ndim(self) -> int:
        return self.planes[0][0].ndim

    def __getitem__(self, box: Box) -> np.ndarray:
        def part(marks: np.ndarray, stride: int) -> np.ndarray:
            along = zip(box, marks.shape, strict=True)
            runs = (
                np.arange(p.start, p.stop, p.step) // stride if n > 1 else [0] for p, n in along
            )
            return marks[np.ix_(*runs)]

        return reduce(np.logical_or, (part(*plane) for plane in self.planes))


@dataclass(frozen=True, eq=False)
class Padding:
    """The voxels that are `marked` and have the one `value`."""

    marked: Marks
    value: tuple[float, ...]
    share: float

    def masked(self, scan: Scan, marks: np.ndarray) -> Scan:
        """A `scan` of the box that those `marks` are for, with its padding masked."""
        if not marks.any():
            return scan
        outside = to_device(marks, scan.data)
        for channel, value in enumerate(self.value):
            outside = outside & (scan.data[channel, ...] == value)
        outside = outside | (_enclosed(outside) & to_device(marks, scan.data))
        mask = ~outside if scan.mask is None else scan.mask & ~outside
        return replace(scan, mask=None if namespace(mask).all(mask) else mask)


def _enclosed(outside: Array) -> Array:
    """The voxels that have padding close on both sides along two axes: hot ones in it."""
    xp = namespace(outside)
    once, twice = xp.zeros_like(outside), xp.zeros_like(outside)
    for axis in (axis for axis, n in enumerate(outside.shape) if n > 4):
        both, ends = xp.ones_like(outside), (slice(0, -2), slice(1, -1), slice(2, None))
        low, middle, high = (cut(outside, axis, end) for end in ends)
        cut(both, axis, ends[2])[...] &= low | middle
        cut(both, axis, ends[0])[...] &= middle | high
        twice |= once & both
        once |= both
    return twice


def find(volume: Volume) -> Padding | None:
    """The padding of `volume`, if it has any. In 3D, it may lie around any axis."""
    corners = volume.part(tuple(slice(0, n, max(n - 1, 1)) for n in volume.shape)).on_host()
    if corners.empty:
        return None  # the mask has seen to the corners, and what it hides must have no say
    views = [_Stack(volume, axis) for axis in ([None] if volume.ndim == 2 else range(3))]
    views = [view for view in views if min(view.sides) >= 16]
    for view in views:
        value = circles.corner_value(view.of(corners.data)[:, 0])
        if value is not None:
            circle = partial(circles.find, steps=view.steps)
            if found := _padding([view], value, circle):
                return found
    for value in _repeated(corners):
        if found := _padding(views, value, frames.find):
            return found
    return None


def _repeated(corners: Scan) -> Iterator[np.ndarray]:
    """The values that several corners share."""
    rows = corners.data.reshape(len(corners.data), -1).T
    rows = rows if corners.mask is None else rows[corners.mask.ravel()]
    values, counts = np.unique(rows, axis=0, return_counts=True)
    return iter(values[counts > 1])


@dataclass(frozen=True, eq=False)
class _Stack:
    """A bounded number of the slices across `axis`. An image is its own one slice."""

    volume: Volume
    axis: int | None

    @property
    def sides(self) -> list[int]:
        return [n for a, n in enumerate(self.volume.shape) if a != self.axis]

    @property
    def steps(self) -> np.ndarray:
        return np.array([d for a, d in enumerate(self.volume.spacing) if a != self.axis])

    @property
    def stride(self) -> int:
        return math.ceil(math.sqrt(math.prod(self.sides) / _VOXELS))

    @property
    def box(self) -> Box:
        shape, box = self.volume.shape, [slice(0, n, self.stride) for n in self.volume.shape]
        if self.axis is not None:
            apart = math.ceil(shape[self.axis] / max(_VOXELS // math.prod(self.sides), _SLICES))
            box[self.axis] = slice(apart // 2, shape[self.axis], apart)
        return tuple(box)

    def of(self, data: np.ndarray) -> np.ndarray:
        """Ordered ``channel, slice, y, x``."""
        return data[:, None] if self.axis is None else np.moveaxis(data, self.axis + 1, 1)


def _padding(views: list[_Stack], value: np.ndarray, finder: _Finder) -> Padding | None:
    """What `finder` marks in any of the `views`."""
    from scipy.ndimage import binary_dilation

    planes, seen = [], None
    for view in views:
        scan = view.volume.part(view.box).on_host()
        marks = finder(view.of(scan.data), value)
        if marks is not None:
            marks = binary_dilation(marks, np.ones((3, 3))) if view.stride > 1 else marks
            marks = marks if view.axis is None else np.expand_dims(marks, view.axis)
            planes.append((marks, view.stride))
            seen = scan, view.box
    if seen is None:
        return None
    (scan, box), found = seen, Padding(Marks(tuple(planes)), tuple(value.tolist()), 0.0)
    before, after = _share_inside(scan), _share_inside(found.masked(scan, found.marked[box]))
    return replace(found, share=before - after) if before > after > 0 else None


def _share_inside(scan: Scan) -> float:
    return 1.0 if scan.mask is None else float(scan.mask.mean())
