"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Everything that lets a loop vectorise, short of assuming that there is no NaN or infinity.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}


def kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile a serial loop that releases the GIL, and cache it on disk.

    Kernels run from `_threads.parallel`: Numba's own threads do not survive a fork or Dask's.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # neither the install folder nor the home folder can hold a cache
        return numba.njit(**_OPTIONS, **options)(function)


def leaf[F: Callable[..., Any]](function: F) -> F:
    """A kernel that makes no array, and so need not count references to those it is lent."""
    return kernel(function, _nrt=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a piece of a kernel, to be written out wherever it is called."""
    return numba.njit(inline="always", **_OPTIONS)(function)
