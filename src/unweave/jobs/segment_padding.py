"""A volume less the padding of its CT reconstruction."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import binary_dilation

from .._array import Array, namespace, to_device
from .._input import Scan
from ..blocks import Box, Volume
from ..regions import padding

_VOXELS = 2**22  # that the circle is looked for in, and the most in one slice
_SLICES = 8  # at least


@dataclass(frozen=True, eq=False)
class _Beyond:
    """What is outside a circle or a cylinder. A box of it broadcasts to the box of the volume."""

    marks: np.ndarray
    stride: int
    """The voxels from one mark to the next. Along a cylinder's axis, there is one mark."""

    @property
    def ndim(self) -> int:
        return self.marks.ndim

    def __getitem__(self, box: Box) -> np.ndarray:
        along = zip(box, self.marks.shape, strict=True)
        index = (
            np.arange(p.start, p.stop, p.step) // self.stride if n > 1 else [0] for p, n in along
        )
        return self.marks[np.ix_(*index)]


@dataclass(frozen=True, eq=False)
class Unpadded(Volume):
    """A volume in which the voxels `beyond` the circle are masked, if they have the one `value`."""

    beyond: _Beyond
    value: tuple[float, ...]
    share: float

    @property
    def arrays(self) -> tuple[Any, ...]:
        return *super().arrays, self.beyond

    def scan(self, data: Array, *masks: Array) -> Scan:
        scan = super().scan(data, *masks[:-1])
        if not masks[-1].any():
            return scan
        outside = to_device(masks[-1], scan.data)
        for channel, value in enumerate(self.value):
            outside = outside & (scan.data[channel, ...] == value)
        inside = ~outside if scan.inside is None else scan.inside & ~outside
        return replace(scan, inside=None if namespace(inside).all(inside) else inside)


def unpadded(volume: Volume) -> Volume:
    """`volume` with its padding masked, if it has any: in 3D, around a cylinder along any axis."""
    corners = volume.part(tuple(slice(0, n, max(n - 1, 1)) for n in volume.shape)).on_host()
    if corners.empty:
        return volume  # the mask has seen to the corners, and what it hides must have no say
    for axis in [None] if volume.ndim == 2 else range(3):
        value = padding.corner_value(_as_slices(corners.data, axis)[:, 0])
        if value is not None and (found := _around(volume, axis, value)):
            return found
    return volume


def _around(volume: Volume, axis: int | None, value: np.ndarray) -> Unpadded | None:
    """Look for the circle in some of the slices across `axis`."""
    sides = [n for a, n in enumerate(volume.shape) if a != axis]
    if min(sides) < 16:
        return None
    stride = math.ceil(math.sqrt(math.prod(sides) / _VOXELS))
    box = [slice(0, n, stride) for n in volume.shape]
    if axis is not None:
        apart = math.ceil(volume.shape[axis] / max(_VOXELS // math.prod(sides), _SLICES))
        box[axis] = slice(apart // 2, volume.shape[axis], apart)
    scan = volume.part(tuple(box)).on_host()
    spacing = np.array([step for a, step in enumerate(scan.spacing) if a != axis])
    marks = padding.find(_as_slices(scan.data, axis), value, spacing)
    if marks is None:
        return None
    if stride > 1:
        marks = binary_dilation(marks, np.ones((3, 3)))
    marks = marks if axis is None else np.expand_dims(marks, axis)
    outside = marks & (np.moveaxis(scan.data, 0, -1) == value).all(axis=-1)
    inside = np.True_ if scan.inside is None else scan.inside
    if not (inside & ~outside).any():
        return None
    beyond, share = _Beyond(marks, stride), float(np.mean(inside & outside))
    return Unpadded(volume.given, volume.device, beyond, tuple(value.tolist()), share)


def _as_slices(data: np.ndarray, axis: int | None) -> np.ndarray:
    return data[:, None] if axis is None else np.moveaxis(data, axis + 1, 1)
