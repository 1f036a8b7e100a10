"""Array namespaces, and moves between the host and an array's own device."""

from typing import Any

import array_api_compat
import numpy as np

type Array = Any
"""An array of any library that follows the array API standard."""


def as_array(values: Any) -> Array:
    """`values` as they are if they are any library's array in memory, else as a NumPy array."""
    if is_dask(values):
        values = values.compute()
    if array_api_compat.is_torch_array(values):
        return values.detach()
    foreign = array_api_compat.is_array_api_obj(values) and not is_numpy(values)
    return values if foreign else np.asarray(values)


def is_numpy(array: Array) -> bool:
    """Whether Numba kernels can run on `array`."""
    return isinstance(array, np.ndarray | np.generic)


def is_dask(values: Any) -> bool:
    return array_api_compat.is_dask_array(values)


def is_lazy(values: Any) -> bool:
    """Whether `values` are read or computed only when asked for: Dask's, Zarr's, or a file's."""
    if is_dask(values):
        return True
    sliceable = all(hasattr(values, name) for name in ("shape", "dtype", "__getitem__"))
    wrapper = hasattr(values, "values")  # pandas and xarray
    return sliceable and not wrapper and not array_api_compat.is_array_api_obj(values)


def namespace(array: Array) -> Any:
    """The array API functions for `array`. NumPy's are its own, which spares an import."""
    return np if is_numpy(array) else array_api_compat.array_namespace(array)


def fits_float32(array: Array) -> bool:
    """Whether float32 holds every value of the array's dtype exactly."""
    xp = np if isinstance(array.dtype, np.dtype) else namespace(array)
    return array.dtype in (xp.bool, xp.uint8, xp.int8, xp.uint16, xp.int16, xp.float32)


def copied(array: Array) -> Array:
    """A copy of an array in memory, with its mask if it has one. A lazy array stays itself."""
    if is_lazy(array):
        return array
    return array.copy() if is_numpy(array) else namespace(array).asarray(array, copy=True)


def to_host(array: Array) -> np.ndarray:
    """`array` as a NumPy array."""
    if is_numpy(array):
        return np.asarray(array)
    if array_api_compat.is_torch_array(array):
        return array.detach().cpu().numpy()
    if array_api_compat.is_cupy_array(array):
        return array.get()
    return np.from_dlpack(array, device="cpu")


def to_device(values: Any, like: Array) -> Array:
    """`values` in the library, and on the device, of `like`."""
    if is_numpy(like):
        return to_host(as_array(values))
    if type(values) is type(like) and values.device == like.device:
        return values
    host = np.array(to_host(as_array(values)))
    return namespace(like).asarray(host, device=array_api_compat.device(like))
