"""HDF5. It has no geometry of its own: that of Fiji's HDF5 plugin and of ilastik is followed."""

import json
from io import FileIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .._core import units
from .._core.progress import track
from .._core.proxy import part, tiles
from ..image import Image
from . import _frame, _hdf5_values, _imaris, _netcdf
from ._contents import Contents, Request, named_axes
from ._hdf5_choice import chosen
from ._hdf5_links import companions as companions


def read(path: Path, request: Request) -> Contents:
    with h5py.File(path, "r") as file:
        if request.dataset is None and _imaris.is_imaris(file):
            return _imaris.read(file, request)
        array = file[chosen(file, request.dataset)]
        attributes = array.attrs
        labels = [dimension.label for dimension in array.dims]
        if "axistags" in attributes:
            labels = [axis["key"] for axis in json.loads(attributes["axistags"])["axes"]]
        axes = named_axes(labels, array.shape)
        contents = Contents(_hdf5_values.lazy(array), axes)
        _netcdf.unpack(array, contents)
        if "unweave" in attributes:
            vars(contents).update(_frame.annotated(json.loads(attributes["unweave"]), axes))
        elif "element_size_um" in attributes:
            spatial = [axes.index(a) for a in "xyz" if a in axes] or range(len(axes))[::-1]
            sizes = np.ravel(attributes["element_size_um"])[::-1]
            contents.spacing = {a: (size, "um") for a, size in zip(spatial, sizes, strict=False)}
    return contents


class _Patient(FileIO):
    """A file that keeps a failure to write until it is asked: HDF5 does not survive a full disk."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error.with_traceback(None)  # whose frame would hold HDF5's buffer
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return size or 0

    def check(self) -> None:
        if self.failure:
            raise self.failure


def write(path: Path, image: Image, suffix: str) -> None:
    letters = "zyx"[-len(image.spatial_shape) :] + "c"
    order = _frame.stored_order(image, "hdf5")
    with _Patient(path, "w+") as stream, h5py.File(stream, "w") as file:
        values = image.data.transpose(order)
        array = file.create_dataset("data", values.shape, values.dtype)
        for box in track(tiles(values, [1] * values.ndim), "Writing"):
            array[box] = part(values, box)
            stream.check()
        for dimension, axis in zip(array.dims, order, strict=True):
            dimension.label = letters[axis]
        array.attrs["unweave"] = json.dumps(_frame.annotation(image))
        if image.spacing is not None and units.is_length(image.unit):
            sizes = np.multiply(image.spacing, units.factor(image.unit, "um"))
            array.attrs["element_size_um"] = np.append(1.0, sizes)[-3:]
    stream.check()
