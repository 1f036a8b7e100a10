"""Array namespaces, and moves between the host and an array's own device."""

from typing import Any

import array_api_compat
import numpy as np

type Array = Any
"""An array of any library that follows the array API standard."""


def as_array(values: Any) -> Array:
    """`values` as they are if they are any library's array in memory, else as a NumPy array.

    Those on a device without float64, such as Apple's GPU, come to the host too: sums over a scan
    need it.
    """
    if is_dask(values):
        values = values.compute()
    if array_api_compat.is_torch_array(values):
        values = values.detach()
    if is_numpy(values) or not array_api_compat.is_array_api_obj(values):
        return np.asarray(values)
    library, device = namespace(values).__array_namespace_info__(), array_api_compat.device(values)
    floats = library.dtypes(device=device, kind="real floating")
    return values if "float64" in floats else to_host(values)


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
    """The array API functions for `array`. NumPy's are its own, which spares an import.

    CuPy's work on the thread's current GPU, whatever they are told. So that becomes the array's.
    """
    if is_numpy(array):
        return np
    if array_api_compat.is_cupy_array(array):
        array.device.use()
    return array_api_compat.array_namespace(array)


def fits_float32(array: Array) -> bool:
    """Whether float32 holds every value of the array's dtype exactly."""
    xp = np if isinstance(array.dtype, np.dtype) else namespace(array)
    return array.dtype in (xp.bool, xp.uint8, xp.int8, xp.uint16, xp.int16, xp.float32)


def exact_float(array: Array) -> Any:
    """Float32 if that holds every value of the array's dtype, and else float64."""
    xp = namespace(array)
    return xp.float32 if fits_float32(array) else xp.float64


def indexable(array: Array) -> Array:
    """`array`, or as floats if it is a tensor of an unsigned type that is wider than a byte.

    PyTorch can convert those, but cannot index, order or add them.
    """
    xp = namespace(array)
    if array_api_compat.is_torch_array(array) and array.dtype in (xp.uint16, xp.uint32, xp.uint64):
        return xp.astype(array, exact_float(array))
    return array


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
