"""HDF5. It has no geometry of its own: that of Fiji's HDF5 plugin and of ilastik is followed."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .. import _units
from .._progress import track
from .._sliced import Box, Sliced, part, tiles
from ..image import Image
from . import _frame
from ._contents import Contents, Request, named_axes
from ._flat import Mapped
from ._hdf5_links import companions as companions
from ._series import choose_dataset


@dataclass(frozen=True)
class _Dataset(Sliced):
    """Opens its file for each read, so that it holds no lock and can go to another process."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    stored_in: tuple[int, ...] | None

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return self.stored_in

    def read(self, box: Box) -> np.ndarray:
        with h5py.File(self.path, "r") as file:
            return file[self.name][box]


def _lazy(path: Path, name: str, array: h5py.Dataset) -> Sliced:
    """Values that lie in one run are read past the library, which lets in a thread at a time."""
    plain = array.dtype.kind in "iuf" and array.id.get_type() == h5py.h5t.py_create(array.dtype)
    if plain and array.id.get_storage_size() and (offset := array.id.get_offset()):
        return Mapped(Path(array.file.filename).absolute(), array.dtype, offset, array.shape)
    return _Dataset(path, name, array.shape, array.dtype, array.chunks)


def read(path: Path, request: Request) -> Contents:
    with h5py.File(path, "r") as file:
        name = request.dataset
        if name is None or not isinstance(file.get(name), h5py.Dataset):
            name = choose_dataset(_arrays(file), name)
        array = file[name]
        attributes = array.attrs
        labels = [dimension.label for dimension in array.dims]
        if "axistags" in attributes:
            labels = [axis["key"] for axis in json.loads(attributes["axistags"])["axes"]]
        axes = named_axes(labels, array.shape)
        contents = Contents(_lazy(path, name, array), axes)
        if "unweave" in attributes:
            vars(contents).update(_frame.annotated(json.loads(attributes["unweave"]), axes))
        elif "element_size_um" in attributes:
            spatial = [axes.index(a) for a in "xyz" if a in axes] or range(len(axes))[::-1]
            sizes = np.ravel(attributes["element_size_um"])[::-1]
            contents.spacing = {a: (size, "um") for a, size in zip(spatial, sizes, strict=False)}
    return contents


def _arrays(file: h5py.File) -> dict[str, tuple[int, ...]]:
    found = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "biufc":
            found[name] = item.shape or ()

    file.visititems(visit)
    return found


def write(path: Path, image: Image, suffix: str) -> None:
    letters = "zyx"[-len(image.spatial_shape) :] + "c"
    order = _frame.stored_order(image, "hdf5")
    # Through a Python file, so that a full disk is an OSError, which HDF5 itself does not survive.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        values = image.data.transpose(order)
        array = file.create_dataset("data", values.shape, values.dtype)
        for box in track(tiles(values, [1] * values.ndim), "Writing"):
            array[box] = part(values, box)
        for dimension, axis in zip(array.dims, order, strict=True):
            dimension.label = letters[axis]
        array.attrs["unweave"] = json.dumps(_frame.annotation(image))
        if image.spacing is not None and _units.is_length(image.unit):
            sizes = np.multiply(image.spacing, _units.factor(image.unit, "um"))
            array.attrs["element_size_um"] = np.append(1.0, sizes)[-3:]
