"""The checks that every job makes of its input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._array import Array, as_array, is_numpy, namespace, to_device, to_host
from ._placement import lay_on
from .errors import InputError
from .image import Image


@dataclass(frozen=True, eq=False)
class Scan:
    """A checked input. Its values are the caller's own, in their dtype, and are never changed."""

    data: Array
    """Ordered ``channel, (z,) y, x``: a grey image has one channel."""
    inside: Array | None
    """True in the mask and where no channel is NaN. None if that is everywhere."""
    spacing: tuple[float, ...]
    """Ones where none was given."""
    calibrated: bool
    """Whether a spacing was given."""
    unit: str | None
    channel_axis: int | None
    """Where the caller's array has its channels."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def copy(self) -> "Scan":
        """A scan for work that is done later, by when the caller may have written over its own."""
        xp = namespace(self.data)
        inside = None if self.inside is None else xp.asarray(self.inside, copy=True)
        return replace(self, data=xp.asarray(self.data, copy=True), inside=inside)

    def on_host(self) -> "Scan":
        """The same scan as NumPy arrays."""
        inside = None if self.inside is None else to_host(self.inside)
        return replace(self, data=to_host(self.data), inside=inside)

    def like_input(self, channels: Array) -> Array:
        """An array ordered as `data` is, put in the order of the caller's."""
        if self.channel_axis is None:
            return channels[0, ...]
        return namespace(channels).moveaxis(channels, 0, self.channel_axis)


def check(
    image: Any,
    *,
    spacing: Sequence[float] | float | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> Scan:
    """Check an array or an `Image`. Arguments win over an `Image`'s own, but masks intersect."""
    given = image if isinstance(image, Image) else Image(image)
    channel_axis = given.channel_axis if channel_axis is None else channel_axis
    if spacing is None:
        spacing = given.spacing
    data = _channels_first(_real_array(given.data, "the image"), channel_axis)
    masks = [given.mask, lay_on(mask, replace(given, channel_axis=channel_axis))]
    if isinstance(given.data, np.ma.MaskedArray):
        hidden = _channels_first(np.ma.getmaskarray(given.data), channel_axis)
        masks.append(~hidden.any(axis=0))
    return Scan(
        data=data,
        inside=_inside(data, [m for m in masks if m is not None]),
        spacing=_spacing(spacing, data.ndim - 1),
        calibrated=spacing is not None,
        unit=given.unit,
        channel_axis=channel_axis,
    )


def _real_array(values: Any, name: str) -> Array:
    try:
        array = as_array(values)
    except ValueError as error:
        raise InputError(f"{name} is not an array: its rows differ in length") from error
    xp = namespace(array)
    if is_numpy(array) and array.dtype.kind not in "biufc":
        raise InputError(f"{name} must be an array of numbers; open a file with unweave.read")
    if xp.isdtype(array.dtype, "complex floating"):
        raise InputError(f"{name} is complex: pass its magnitude, or its real or imaginary part")
    if is_numpy(array) and not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    return array


def _channels_first(array: Array, channel_axis: int | None) -> Array:
    shape = tuple(array.shape)
    if 0 in shape:
        raise InputError(f"the image is empty: its shape is {shape}")
    if channel_axis is not None and not -len(shape) <= channel_axis < len(shape):
        raise InputError(f"channel_axis={channel_axis} is not an axis of shape {shape}")
    xp = namespace(array)
    data = array[None, ...] if channel_axis is None else xp.moveaxis(array, channel_axis, 0)
    if data.ndim > 4:
        raise InputError(
            f"shape {shape} has more than 3 spatial axes: give channel_axis, or pick one time point"
        )
    if sum(n > 1 for n in data.shape[1:]) < 2:
        raise InputError(f"shape {shape} has fewer than 2 spatial axes: pass an image or a volume")
    return data


def _inside(data: Array, masks: list[Any]) -> Array | None:
    xp, shape = namespace(data), tuple(data.shape[1:])
    inside = None
    for values in masks:
        mask = _real_array(values, "the mask")
        if tuple(mask.shape) != shape:
            raise InputError(f"the mask has shape {tuple(mask.shape)}, but the image has {shape}")
        if namespace(mask) is not xp:
            mask = to_device(to_host(mask), data)
        if xp.isdtype(mask.dtype, "real floating"):
            mask = xp.abs(mask) > 0  # NaN is outside
        mask = xp.astype(mask, xp.bool, copy=False)
        inside = mask if inside is None else inside & mask
    if inside is not None and not xp.any(inside):
        raise InputError("the mask is empty: nonzero marks the voxels to use")
    if xp.isdtype(data.dtype, "real floating") and not xp.all(xp.isfinite(data)):
        known = ~xp.any(xp.isnan(data), axis=0)
        inside = known if inside is None else inside & known
        if not xp.any(inside):
            raise InputError("every voxel is NaN or masked: there is nothing to work on")
        if xp.any(xp.isinf(data) & inside):
            raise InputError("the image has infinite values: mask them, or set them to NaN")
    return None if inside is None or xp.all(inside) else inside


def _spacing(spacing: Sequence[float] | float | None, ndim: int) -> tuple[float, ...]:
    problem = InputError(f"spacing must be {ndim} positive numbers, one an axis, not {spacing}")
    try:
        steps = np.broadcast_to(np.asarray(1 if spacing is None else spacing, float), ndim)
    except (TypeError, ValueError):
        raise problem from None
    if not all(0 < step < math.inf for step in steps):
        raise problem
    return tuple(steps.tolist())
