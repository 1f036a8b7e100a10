"""An array with its geometry."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Image:
    """An array ordered ``(z,) y, x (, channel)``. It goes wherever an array does.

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
    """

    data: Any
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    channel_axis: int | None = None
    mask: Any | None = None
