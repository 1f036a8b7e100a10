"""An array with its geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ._core.arrays import as_array, to_host

Vector = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Source:
    """The file that an `Image` was read from.

    Attributes
    ----------
    path, format
        Where it is, and the name of its format.
    axes, shape
        Its axes as stored, slowest first, and their lengths.
    notes
        What the user should know about how it was read, a sentence each.
    thickness
        For one slice of a volume, the step to the next along the normal ``x × y``.
    header
        What the format's own writer carries over to a result.
    """

    path: Path
    format: str
    axes: str
    shape: tuple[int, ...]
    notes: tuple[str, ...] = ()
    thickness: float | None = None
    header: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Image:
    """An array ordered ``(z,) y, x (, channel)``. It goes wherever an array does.

    Voxel ``p`` lies at ``origin + sum(p[a] * spacing[a] * orientation[a])`` in the world. The
    world's coordinates are ``(x, y, z)``, and for a patient they grow to the left, the back and
    the head, as in DICOM and ITK.

    Attributes
    ----------
    data
        The values, in any array library.
    spacing
        The size of a voxel along each spatial axis, or None if it is unknown.
    unit
        The unit of `spacing`, one for all axes, or None if it is unknown.
    channel_axis
        The axis of `data` that holds channels, or None if every axis is spatial.
    mask
        Nonzero where a voxel belongs to the image, or None if all do.
    origin
        The world position of the first voxel's centre, in `unit`, or None if it is unknown.
    orientation
        The world direction of each spatial axis, or None if it is unknown: the axes are then
        taken to run along the world's ``(z,) y, x``.
    source
        The file that it came from, or None.

    Examples
    --------
    >>> image = unweave.Image(data.brick(), spacing=(0.5, 0.5), unit="mm")
    """

    data: Any
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    channel_axis: int | None = None
    mask: Any | None = None
    origin: Vector | None = None
    orientation: tuple[Vector, ...] | None = None
    source: Source | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `data`, channels included."""
        return tuple(self.data.shape if hasattr(self.data, "shape") else np.shape(self.data))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    @property
    def spatial_shape(self) -> tuple[int, ...]:
        """The shape without the channels."""
        channel = None if self.channel_axis is None else self.channel_axis % self.ndim
        return tuple(n for axis, n in enumerate(self.shape) if axis != channel)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(to_host(as_array(self.data)), dtype=dtype, copy=copy)
