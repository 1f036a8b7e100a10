"""The values of an HDF5 dataset, unread, once it is sure that they are all there."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from .._core.boxes import Box
from .._core.proxy import ArrayProxy
from ..errors import InputError
from ._contents import check_held
from ._flat import Mapped
from ._hdf5_links import located, sources

with suppress(ImportError):
    import hdf5plugin  # noqa: F401 (importing it registers its filters)

_DEEPEST = 8  # virtual datasets made of virtual datasets


@dataclass(frozen=True)
class _Dataset(ArrayProxy):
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


def lazy(array: h5py.Dataset, shape: tuple[int, ...] | None = None) -> ArrayProxy:
    """The dataset, or its first corner of that `shape`.

    Values that lie in one run are read past the library, which lets in a thread at a time.
    """
    _check_whole(array)
    path, shape = Path(array.file.filename).absolute(), shape or array.shape
    plain = array.dtype.kind in "iuf" and array.id.get_type() == h5py.h5t.py_create(array.dtype)
    if plain and shape == array.shape:
        if len(array.external or ()) == 1:
            name, offset, _ = array.external[0]
            return Mapped(located(name, array).absolute(), array.dtype, offset, shape)
        if not array.external and array.id.get_storage_size() and (offset := array.id.get_offset()):
            check_held(shape, array.dtype, path.stat().st_size - offset)
            return Mapped(path, array.dtype, offset, shape)
    return _Dataset(path, array.name, shape, array.dtype, array.chunks)


def _check_whole(array: h5py.Dataset, depth: int = 0) -> None:
    """Refuse what HDF5 would fill with zeros, and name a filter that it lacks."""
    layout = array.id.get_create_plist()
    for number, *_ in map(layout.get_filter, range(layout.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            raise InputError(
                f"it is compressed by HDF5's filter {number}, which is not installed: hdf5plugin "
                "has the usual ones, pip install 'unweave[hdf5]'"
            )
    if parts := array.external:
        held = (min(size, located(name, array).stat().st_size - at) for name, at, size in parts)
        check_held(array.shape, array.dtype, sum(held))
    for path, name in sources(array):
        try:
            with h5py.File(path, "r") as file:
                if "%b" not in name and depth < _DEEPEST:
                    _check_whole(file[name], depth + 1)
        except (OSError, KeyError) as error:
            raise InputError(
                f"it is put together from {name} in {path.name}, which is missing or damaged: "
                "restore that file"
            ) from error
