"""From an array and the image that it was made from to a file."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core import units
from .._core.arrays import as_array, is_dask, is_lazy, to_host
from .._core.atomic import atomic, remove
from .._core.progress import progress, report
from .._core.proxy import ArrayProxy, derived
from ..errors import InputError
from ..image import Image
from . import formats
from ._pieces import spool


def write(
    path: str | os.PathLike[str], array: Any, like: Image | None = None, *, labels: bool = False
) -> None:
    """Write `array` in the format that the suffix of `path` names, so that it lies on `like`.

    The values are written exactly or refused: nothing is taken from the dtype or scaling of
    `like`. An earlier file at `path` stays whole until the new one is. A Dask array, or another
    lazy one, is written in parts, and never held whole.

    Parameters
    ----------
    array
        Has the spatial shape of `like`, with or without channels. These are last, or where `like`
        has its own. An `Image` brings its own geometry, unless `like` is given.
    like
        Gives the spacing, unit, origin and orientation. Without it, a 3D array is a volume,
        except in a PNG.
    labels
        Whether the values number classes or objects. An OME-Zarr then says so to viewers.

    Examples
    --------
    >>> unweave.write("brick.tif", unweave.Image(data.brick(), (0.5, 0.5), "mm"))
    """
    target = Path(path).expanduser()
    suffix = formats.suffix(target)
    if suffix not in formats.WRITTEN:
        raise InputError(
            f"cannot write {target}: end its name in .tif, .ome.tif, .png, .nii, .nii.gz, .nrrd, "
            ".mrc, .npy, .h5, .ome.zarr or .sgy"
        )
    if target.is_dir() and not formats.is_zarr(target) and any(target.iterdir()):
        raise InputError(f"cannot write {target}: it is a folder of other files; change the name")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    image = placed(array, like, suffix)
    if labels and image.dtype.kind == "f":
        raise InputError(f"cannot write {target}: labels are integers, not {image.dtype}")
    name = formats.WRITTEN[suffix]
    options = {"labels": labels} if name == "zarr" else {}
    with atomic(target) as partial, _at_hand(image.data, partial) as values, _naming(target):
        formats.module(name).write(partial, replace(image, data=values), suffix, **options)


def _naming(target: Path) -> AbstractContextManager[None]:
    """The writers know their files only by a temporary name: add the true one to their steps."""
    outer = copy_context()
    return progress(lambda step, *counts: outer.run(report, f"{step} {target.name}", *counts))


@contextmanager
def _at_hand(values: Any, partial: Path) -> Iterator[Any]:
    """`values` in a form that can be read in any order, at no more cost than that of a copy."""
    if not is_lazy(values) or not values.chunks:
        yield values
        return
    folder = partial.with_suffix(".blocks.partial")
    try:
        yield spool([values], [folder], "Working out the blocks", spare=values.nbytes)[0]
    finally:
        remove(folder)


def placed(array: Any, like: Image | None, suffix: str) -> Image:
    """`array` as a format's writer takes it. What the format cannot hold is refused here."""
    image = _on(array, like, picture=suffix == ".png")
    getattr(formats.module(formats.WRITTEN[suffix]), "check", id)(image)
    return image


def _on(array: Any, like: Image | None, picture: bool) -> Image:
    """An array in native byte order, its channels last, with the geometry of `like`."""
    values = array.data if isinstance(array, Image) else array
    values = values if is_lazy(values) else to_host(as_array(values))
    if np.dtype(values.dtype).kind not in "biuf":
        raise InputError(f"cannot write values of type {values.dtype}: give real numbers")
    if np.isnan(values.shape).any():
        raise InputError("the array has no known shape: call its compute_chunk_sizes() first")
    if is_lazy(values) and not (is_dask(values) or isinstance(values, ArrayProxy)):
        values = derived(np.asarray, [values], len(values.shape), values.dtype)
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if like is None and isinstance(array, Image):
        like = array
    elif like is None:
        colour = values.ndim == 4 or (picture and values.ndim == 3)
        like = Image(values, channel_axis=-1 if colour else None)
    elif not isinstance(like, Image):
        like = Image(like)
    shape = like.spatial_shape
    if len(shape) not in (2, 3) or 0 in values.shape:
        raise InputError(f"cannot write shape {values.shape}: give an image or a volume")
    if values.ndim == len(shape) + 1:
        own = array.channel_axis if isinstance(array, Image) else None
        places = [axis for axis in (own, like.channel_axis, -1) if axis is not None]
        moved = (np.moveaxis(values, axis, -1) for axis in places)
        values = next((v for v in moved if v.shape[:-1] == shape), values)
    if values.shape[: len(shape)] != shape or values.ndim > len(shape) + 1:
        raise InputError(f"an array of shape {values.shape} does not lie on an image of {shape}")
    if values.shape[len(shape) :] == (1,):
        values = derived(_first_channel, [values], len(shape), values.dtype)
    spacing = None if like.spacing is None else np.broadcast_to(like.spacing, len(shape))
    return replace(
        like,
        data=values,
        spacing=None if spacing is None else tuple(map(float, spacing)),
        unit=units.canonical(like.unit),
        channel_axis=len(shape) if values.ndim > len(shape) else None,
        mask=None,
    )


def _first_channel(values: Any) -> Any:
    return values[..., 0]
