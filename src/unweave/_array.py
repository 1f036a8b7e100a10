"""Array namespaces, and moves between the host and an array's own device."""

from typing import Any, TypeAlias

import array_api_compat
import numpy as np

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""


def as_array(values: Any) -> Array:
    """`values` as they are if they are an array of any library, else as a NumPy array."""
    foreign = array_api_compat.is_array_api_obj(values) and not is_numpy(values)
    return values if foreign else np.asarray(values)


def is_numpy(array: Array) -> bool:
    """Whether Numba kernels can run on `array`."""
    return isinstance(array, np.ndarray | np.generic)


def namespace(array: Array) -> Any:
    """The array API functions for `array`. NumPy's are its own, which spares an import."""
    return np if is_numpy(array) else array_api_compat.array_namespace(array)


def fits_float32(array: Array) -> bool:
    """Whether float32 holds every value of the array's dtype exactly."""
    xp = namespace(array)
    return array.dtype in (xp.bool, xp.uint8, xp.int8, xp.uint16, xp.int16, xp.float32)


def to_host(array: Array) -> np.ndarray:
    """`array` as a NumPy array."""
    if is_numpy(array):
        return np.asarray(array)
    return np.from_dlpack(array, device="cpu")


def to_device(values: Any, like: Array) -> Array:
    """Host `values` in the library, and on the device, of `like`."""
    if is_numpy(like):
        return np.asarray(values)
    return namespace(like).asarray(np.array(values), device=array_api_compat.device(like))
