"""Checked inputs on the host, where the kernels run."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._array import Array, as_array, to_device, to_host
from .._input import Scan, check
from ..errors import InputError
from ..image import Image


def scan_of(image: Any, mask: Any | None = None, channel_axis: int | None = None) -> Scan:
    """One checked image, as NumPy arrays."""
    scan = check(image, mask=mask, channel_axis=channel_axis)
    inside = None if scan.inside is None else to_host(scan.inside)
    return replace(scan, data=to_host(scan.data), inside=inside)


def scans_of(images: Any, mask: Any | None = None, channel_axis: int | None = None) -> list[Scan]:
    """One image or a list of them, with one mask for all or a list of as many."""
    images = list(images) if _is_list(images) else [images]
    masks = list(mask or ()) if _is_list(mask) else [mask] * len(images)
    if not images:
        raise InputError("there are no images: give at least one")
    if len(masks) != len(images):
        raise InputError(f"there are {len(masks)} masks for {len(images)} images: give one each")
    scans = [scan_of(*pair, channel_axis) for pair in zip(images, masks, strict=True)]
    for number, scan in enumerate(scans, 1):
        require_like(scan, scans[0].ndim, len(scans[0].data), "the first", f"image {number}")
    return scans


def as_images(images: Any) -> list[Image]:
    """Each item of a list, or of a stack along its first axis, as one image."""
    stack = getattr(images, "ndim", 1) != 2 and not isinstance(images, str | Image)
    if not stack or not isinstance(images, Iterable):
        raise InputError("give a list of images: a single one goes in as [image]")
    return [each if isinstance(each, Image) else Image(each) for each in images]


def require_like(
    scan: Scan, ndim: int, n_channels: int, other: str, name: str = "the image"
) -> None:
    """Refuse an image with other dimensions or channels than `other` has."""
    if (scan.ndim, len(scan.data)) != (ndim, n_channels):
        raise InputError(
            f"{name} is {scan.ndim}D with {len(scan.data)} channel(s), but {other} is {ndim}D "
            f"with {n_channels}: give images of one kind, with channel_axis for colour"
        )


def returned(result: np.ndarray, image: Any) -> Array:
    """`result` in the array library of the caller's `image`."""
    return to_device(result, as_array(image.data if isinstance(image, Image) else image))


def _is_list(value: Any) -> bool:
    """Whether `value` lists images, rather than the rows of one."""
    return isinstance(value, list | tuple) and all(
        each is None or isinstance(each, Image) or getattr(each, "ndim", 0) >= 2 for each in value
    )
