"""The checks that every job makes of its input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _device, _units
from ._array import (
    Array,
    as_array,
    copied,
    is_dask,
    is_lazy,
    is_numpy,
    namespace,
    to_device,
    to_host,
)
from ._placement import lay_on
from .errors import InputError
from .image import Image


@dataclass(frozen=True, eq=False)
class Scan:
    """A checked input. Its values may be the caller's own, and are never changed."""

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
    original: Array | None = None
    """The caller's values, if `data` is not those."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def empty(self) -> bool:
        """Whether no voxel is inside, which only a block can be."""
        return self.inside is not None and not namespace(self.inside).any(self.inside)

    def copy(self) -> Scan:
        """A scan for work that is done later, by when the caller may have written over its own."""
        inside = None if self.inside is None else copied(self.inside)
        if self.original is not None:
            return replace(self, original=copied(self.original), inside=inside)
        return replace(self, data=copied(self.data), inside=inside)

    def part(self, box: tuple[slice, ...]) -> Scan:
        inside = None if self.inside is None else self.inside[box]
        return replace(self, data=self.data[(..., *box)], inside=inside, original=None)

    def on_host(self) -> Scan:
        """The same scan as NumPy arrays."""
        inside = None if self.inside is None else to_host(self.inside)
        return replace(self, data=to_host(self.data), inside=inside, original=None)

    @property
    def given(self) -> Array:
        """The caller's values, of a scan that is no part of another."""
        return self.data if self.original is None else self.original

    def like_input(self, channels: Array) -> Array:
        """An array ordered as `data` is, put in the order of the caller's."""
        if self.channel_axis is None:
            return channels[0, ...]
        return namespace(channels).moveaxis(channels, 0, self.channel_axis)


@dataclass(frozen=True, eq=False)
class Given:
    """An input with its shape checked. Its arrays are as they came, and may be lazy."""

    data: Any
    masks: tuple[Any, ...]
    shape: tuple[int, ...]
    """Without the channels."""
    channels: int
    spacing: tuple[float, ...]
    calibrated: bool
    unit: str | None
    channel_axis: int | None

    @classmethod
    def of(
        cls,
        image: Any,
        spacing: Sequence[float] | float | None,
        mask: Any | None,
        channel_axis: int | None,
    ) -> Given:
        """Arguments win over an `Image`'s own, but masks intersect."""
        given = image if isinstance(image, Image) else Image(image)
        channel_axis = given.channel_axis if channel_axis is None else channel_axis
        spacing = given.spacing if spacing is None else spacing
        data = _real_array(given.data, "the image")
        channels, *shape = _channels_first(tuple(data.shape), channel_axis)
        laid = given.mask, lay_on(mask, replace(given, channel_axis=channel_axis))
        masks = tuple(_real_array(values, "the mask") for values in laid if values is not None)
        for values in masks:
            if tuple(values.shape) != tuple(shape):
                raise InputError(
                    f"the mask has shape {tuple(values.shape)}, but the image has {tuple(shape)}"
                )
        axis = None if channel_axis is None else channel_axis % (len(shape) + 1)
        steps = _spacing(spacing, len(shape))
        return cls(
            data, masks, tuple(shape), channels, steps, spacing is not None, given.unit, axis
        )

    def scan(self, values: Any, masks: Sequence[Any], device: str = "cpu") -> Scan:
        """The scan of all or part of `data`, and the same part of the `masks`. It may be empty.

        Values that are on the host go to `device`.
        """
        values = values.compute() if is_dask(values) else values[...] if is_lazy(values) else values

        def ordered(array: Array) -> Array:
            axis = self.channel_axis
            return array[None, ...] if axis is None else namespace(array).moveaxis(array, axis, 0)

        data, masks = as_array(values), [as_array(unmasked(mask)) for mask in masks]
        if is_numpy(data) and not data.dtype.isnative:
            data = data.astype(data.dtype.newbyteorder("="))
        if isinstance(values, np.ma.MaskedArray):
            masks.append(~ordered(np.ma.getmaskarray(values)).any(axis=0))
        data = ordered(_device.move(data, device) if is_numpy(data) else data)
        inside = _inside(data, masks)
        return Scan(data, inside, self.spacing, self.calibrated, self.unit, self.channel_axis)

    def whole(self) -> Scan:
        """All of it, read into memory."""
        scan = self.scan(self.data, self.masks)
        if scan.empty:
            raise self.nothing_inside()
        return scan

    def copy(self) -> Given:
        """With arrays of its own, if they are in memory."""
        return replace(self, data=copied(self.data), masks=tuple(map(copied, self.masks)))

    def in_terms_of(self, spacing: tuple[float, ...], calibrated: bool, unit: str | None) -> Given:
        """With its spacing in a model's unit: the model's own, unless both are known."""
        if self.calibrated and calibrated:
            spacing = tuple(step * _units.factor(self.unit, unit) for step in self.spacing)
        return replace(self, spacing=spacing, unit=unit)

    def nothing_inside(self) -> InputError:
        if self.masks:
            return InputError(
                "the mask is empty, or every voxel in it is NaN: nonzero marks the voxels to use"
            )
        return InputError("every voxel is NaN or masked: there is nothing to work on")


def check(
    image: Any,
    *,
    spacing: Sequence[float] | float | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> Scan:
    """Check an array or an `Image`, and read it if it is lazy."""
    return Given.of(image, spacing, mask, channel_axis).whole()


def unmasked(values: Any) -> Any:
    """A mask or seeds, read if they are Dask's, with 0 for what a masked array hides."""
    values = values.compute() if is_dask(values) else values
    return values.filled(0) if np.ma.isMaskedArray(values) else values


def _real_array(values: Any, name: str) -> Any:
    try:
        array = values if is_lazy(values) or np.ma.isMaskedArray(values) else as_array(values)
    except ValueError as error:
        raise InputError(f"{name} is not an array: its rows differ in length") from error
    if isinstance(array.dtype, np.dtype) and array.dtype.kind not in "biufc":
        raise InputError(f"{name} must be an array of numbers; open a file with unweave.read")
    if "complex" in str(array.dtype) or getattr(array.dtype, "kind", "") == "c":
        raise InputError(f"{name} is complex: pass its magnitude, or its real or imaginary part")
    if any(math.isnan(n) for n in array.shape):
        raise InputError(f"{name} has no known shape: call its compute_chunk_sizes() first")
    return array


def _channels_first(shape: tuple[int, ...], channel_axis: int | None) -> list[int]:
    if 0 in shape:
        raise InputError(f"the image is empty: its shape is {shape}")
    if channel_axis is not None and not -len(shape) <= channel_axis < len(shape):
        raise InputError(f"channel_axis={channel_axis} is not an axis of shape {shape}")
    spatial = list(map(int, shape))
    channels = 1 if channel_axis is None else spatial.pop(channel_axis)
    if len(spatial) > 3:
        raise InputError(
            f"shape {shape} has more than 3 spatial axes: give channel_axis, or pick one time point"
        )
    if sum(n > 1 for n in spatial) < 2:
        raise InputError(f"shape {shape} has fewer than 2 spatial axes: pass an image or a volume")
    return [channels, *spatial]


def _inside(data: Array, masks: Sequence[Array]) -> Array | None:
    xp, inside = namespace(data), None
    for mask in masks:
        if namespace(mask) is not xp or mask.device != data.device:
            mask = to_device(np.abs(to_host(mask)) > 0, data)
        if xp.isdtype(mask.dtype, "real floating"):
            mask = xp.abs(mask) > 0  # NaN is outside
        mask = xp.astype(mask, xp.bool, copy=False)
        inside = mask if inside is None else inside & mask
    if xp.isdtype(data.dtype, "real floating") and not xp.all(xp.isfinite(data)):
        known = ~xp.any(xp.isnan(data), axis=0)
        inside = known if inside is None else inside & known
        if xp.any(xp.isinf(data) & inside):
            raise InputError("the image has infinite values: mask them, or set them to NaN")
    return None if inside is None or xp.all(inside) else inside


def _spacing(spacing: Sequence[float] | float | None, ndim: int) -> tuple[float, ...]:
    problem = InputError(f"spacing must be {ndim} positive numbers, one an axis, not {spacing}")
    try:
        steps = np.broadcast_to(np.asarray(1 if spacing is None else spacing, float), ndim)
    except TypeError, ValueError:
        raise problem from None
    if not all(0 < step < math.inf for step in steps):
        raise problem
    return tuple(steps.tolist())
