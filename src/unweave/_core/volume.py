"""The checks that every job makes of its input, which is then read a box at a time."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..image import Image
from . import devices, units
from .arrays import (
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
from .boxes import Box, whole_box, with_channels
from .placement import lay_on
from .scan import Scan


@dataclass(frozen=True, eq=False)
class Volume:
    """An image or a volume whose shape is checked. Its arrays are as they came, and may be lazy."""

    data: Any
    masks: tuple[Any, ...]
    shape: tuple[int, ...]
    """Without the channels."""
    channels: int
    spacing: tuple[float, ...]
    calibrated: bool
    unit: str | None
    channel_axis: int | None
    device: str
    """Where what is read from a lazy array is worked on."""
    held: Scan | None = field(default=None, kw_only=True)
    """All of it, if that has been read to be kept."""

    @staticmethod
    def of(
        image: Any,
        *,
        spacing: Sequence[float] | float | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
    ) -> Volume:
        """Take the arguments of a job. They win over an `Image`'s own, but masks intersect."""
        given = image if isinstance(image, Image) else Image(image)
        channel_axis = given.channel_axis if channel_axis is None else channel_axis
        spacing = given.spacing if spacing is None else spacing
        data = _real_array(given.data, "the image")
        channels, *shape = _channels_first(tuple(data.shape), channel_axis)
        if given is not image and channel_axis is None:
            _warn_of_colour(shape)
        laid = given.mask, lay_on(mask, replace(given, channel_axis=channel_axis))
        masks = tuple(_real_array(values, "the mask") for values in laid if values is not None)
        for values in masks:
            if tuple(values.shape) != tuple(shape):
                raise InputError(
                    f"the mask has shape {tuple(values.shape)}, but the image has {tuple(shape)}"
                )
        axis = None if channel_axis is None else channel_axis % (len(shape) + 1)
        geometry = _spacing(spacing, len(shape)), spacing is not None, given.unit, axis
        device = devices.setting() if is_lazy(data) else "cpu"
        return Volume(data, masks, tuple(shape), channels, *geometry, device)

    @staticmethod
    def holding(scan: Scan) -> Volume:
        """A scan that is in memory."""
        masks = () if scan.mask is None else (scan.mask,)
        geometry = scan.spacing, scan.calibrated, scan.unit, scan.channel_axis
        data = scan.like_input(scan.data)
        return Volume(data, masks, scan.shape, scan.data.shape[0], *geometry, "cpu", held=scan)

    @property
    def lazy(self) -> bool:
        """Whether the values are in a file or a Dask array, so that results should be lazy too."""
        return is_lazy(self.data)

    @property
    def dtype(self) -> np.dtype:
        """NumPy's type for the values, or one that holds them."""
        own = self.data.dtype
        name = str(own).rpartition(".")[2].replace("bfloat16", "float32")
        return own if isinstance(own, np.dtype) else np.dtype(name)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def voxels(self) -> int:
        return math.prod(self.shape)

    @property
    def box(self) -> Box:
        """All of it."""
        return whole_box(self.shape)

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The values, and then the masks."""
        return self.data, *self.masks

    @property
    def reading_cost(self) -> float:
        """The bytes a voxel of a window, as it is read, and of its mask."""
        copies = 2 if self.lazy else 0.25  # its pieces and their join, or only the search for NaN
        return copies * self.dtype.itemsize * self.channels + 3 * bool(self.masks)

    def part(self, box: Box) -> Scan:
        """The scan of `box`, which may have steps."""
        data, *masks = self.arrays
        return self.scan(data[with_channels(box, self.channel_axis)], *(m[box] for m in masks))

    def whole(self) -> Scan:
        """The scan of all of it, which is not empty."""
        scan = self.held or self.part(self.box)
        if scan.empty:
            raise self.nothing_inside()
        return scan

    def scan(self, values: Any, *masks: Any) -> Scan:
        """The scan that one box of each of the `arrays` makes. It may have no voxel inside."""
        values = values.compute() if is_dask(values) else values[...] if is_lazy(values) else values

        def ordered(array: Array) -> Array:
            axis = self.channel_axis
            return array[None, ...] if axis is None else namespace(array).moveaxis(array, axis, 0)

        data, each = as_array(values), [as_array(unmasked(mask)) for mask in masks]
        if is_numpy(data) and not data.dtype.isnative:
            data = data.astype(data.dtype.newbyteorder("="))
        if isinstance(values, np.ma.MaskedArray):
            each.append(~ordered(np.ma.getmaskarray(values)).any(axis=0))
        data = ordered(devices.move(data, self.device) if is_numpy(data) else data)
        geometry = self.spacing, self.calibrated, self.unit, self.channel_axis
        return Scan(data, _joint_mask(data, each), *geometry)

    def copy(self) -> Self:
        """With arrays of its own, if they are in memory."""
        return replace(self, data=copied(self.data), masks=tuple(map(copied, self.masks)))

    def hold(self) -> Self:
        """With all of it read and kept, for work that comes back to it."""
        return replace(self, held=self.whole())

    def reduced(self, data: Any, steps: Sequence[int]) -> Volume:
        """The volume of `data`, which has one element for each `steps` voxels of this one."""
        shape = tuple(-(-n // step) for n, step in zip(self.shape, steps, strict=True))
        spacing = tuple(np.multiply(self.spacing, steps).tolist())
        geometry = spacing, self.calibrated, self.unit, self.channel_axis
        return Volume(data, (), shape, self.channels, *geometry, self.device)

    def channels_first(self, array: Any) -> Any:
        """A lazy array that is ordered as the input is, or has no channels, as an extra input."""
        axis = self.channel_axis
        return array if axis is None or array.ndim == self.ndim else np.moveaxis(array, axis, 0)

    def in_terms_of(self, spacing: tuple[float, ...], calibrated: bool, unit: str | None) -> Self:
        """With its spacing in a model's unit: the model's own, unless both are known."""
        if self.calibrated and calibrated:
            spacing = tuple(step * units.factor(self.unit, unit) for step in self.spacing)
        return replace(self, spacing=spacing, unit=unit)

    def nothing_inside(self) -> InputError:
        if self.masks:
            return InputError(
                "the mask is empty, or every voxel in it is NaN: nonzero marks the voxels to use"
            )
        return InputError("every voxel is NaN or masked: there is nothing to work on")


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


def _warn_of_colour(shape: Sequence[int]) -> None:
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 16:
        warnings.warn(
            f"an array of shape {tuple(shape)} is taken as a volume: give channel_axis=-1 if it is "
            "a colour picture, or wrap it in unweave.Image if it is not",
            skip_file_prefixes=(str(Path(__file__).parents[1]),),
        )


def _joint_mask(data: Array, masks: Sequence[Array]) -> Array | None:
    xp, joint = namespace(data), None
    for mask in masks:
        if namespace(mask) is not xp or mask.device != data.device:
            mask = to_device(np.abs(to_host(mask)) > 0, data)
        if xp.isdtype(mask.dtype, "real floating"):
            mask = xp.abs(mask) > 0  # NaN is outside
        mask = xp.astype(mask, xp.bool, copy=False)
        joint = mask if joint is None else joint & mask
    if xp.isdtype(data.dtype, "real floating") and not xp.all(xp.isfinite(data)):
        known = ~xp.any(xp.isnan(data), axis=0)
        joint = known if joint is None else joint & known
        if xp.any(xp.isinf(data) & joint):
            raise InputError("the image has infinite values: mask them, or set them to NaN")
    return None if joint is None or xp.all(joint) else joint


def _spacing(spacing: Sequence[float] | float | None, ndim: int) -> tuple[float, ...]:
    problem = InputError(f"spacing must be {ndim} positive numbers, one an axis, not {spacing}")
    try:
        steps = np.broadcast_to(np.asarray(1 if spacing is None else spacing, float), ndim)
    except TypeError, ValueError:
        raise problem from None
    if not all(0 < step < math.inf for step in steps):
        raise problem
    return tuple(steps.tolist())
