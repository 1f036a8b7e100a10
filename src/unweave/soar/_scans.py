"""Checked inputs: volumes that are read as they are needed, and whole scans on the host."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.arrays import Array, as_array, is_lazy, to_device
from .._core.scan import Scan
from .._core.volume import Volume
from ..errors import InputError
from ..image import Image


def scan_of(image: Any, mask: Any | None = None, channel_axis: int | None = None) -> Scan:
    """One checked image, as NumPy arrays."""
    return Volume.of(image, mask=mask, channel_axis=channel_axis).whole().on_host()


def volumes_of(images: Any, mask: Any | None, channel_axis: int | None) -> list[Volume]:
    """One image or a list of them, with one mask for all or a list of as many."""
    images = list(images) if _is_list(images) else [images]
    masks = list(mask or ()) if _is_list(mask) else [mask] * len(images)
    if not images:
        raise InputError("there are no images: give at least one")
    if len(masks) != len(images):
        raise InputError(f"there are {len(masks)} masks for {len(images)} images: give one each")
    volumes = [
        Volume.of(image, mask=own, channel_axis=channel_axis)
        for image, own in zip(images, masks, strict=True)
    ]
    for number, volume in enumerate(volumes, 1):
        require_like(kind(volume), kind(volumes[0]), "the first", f"image {number}")
    return volumes


def as_images(images: Any) -> list[Image]:
    """Each item of a list, or of a stack along its first axis, as one image."""
    stack = getattr(images, "ndim", 1) != 2 and not isinstance(images, str | Image)
    if not stack or not isinstance(images, Iterable):
        raise InputError("give a list of images: a single one goes in as [image]")
    return [each if isinstance(each, Image) else Image(each) for each in images]


def kind(image: Volume | Scan) -> tuple[int, int]:
    """Its number of spatial axes, and of channels."""
    return image.ndim, image.channels if isinstance(image, Volume) else image.data.shape[0]


def require_like(
    given: tuple[int, int], wanted: tuple[int, int], other: str, name: str = "the image"
) -> None:
    """Refuse an image of another `kind` than `other` is."""
    if given != wanted:
        raise InputError(
            f"{name} is {given[0]}D with {given[1]} channel(s), but {other} is {wanted[0]}D "
            f"with {wanted[1]}: give images of one kind, with channel_axis for colour"
        )


def returned(result: np.ndarray, image: Any) -> Array:
    """`result` in the array library of the caller's `image`, or NumPy's if that is lazy."""
    data = image.data if isinstance(image, Image) else image
    return result if is_lazy(data) else to_device(result, as_array(data))


def _is_list(value: Any) -> bool:
    """Whether `value` lists images, rather than the rows of one."""
    return isinstance(value, list | tuple) and all(
        each is None or isinstance(each, Image) or getattr(each, "ndim", 0) >= 2 for each in value
    )
