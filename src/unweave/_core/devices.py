"""One setting for where the blocks of a file are worked on."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from importlib.util import find_spec

import array_api_compat
import numpy as np

from ..errors import InputError
from .arrays import Array, is_dask

_name: ContextVar[str] = ContextVar("device", default="cpu")


@contextmanager
def device(name: str | None) -> Iterator[None]:
    """Work on the blocks of lazy arrays on that device, inside the ``with`` block.

    ``"cuda"`` or ``"cuda:1"`` is a GPU, through CuPy or else PyTorch. ``"torch:cuda"`` and
    ``"torch:cpu"`` name PyTorch, and ``"cpu"`` is NumPy. None changes nothing.

    Examples
    --------
    >>> with unweave.device("cpu"):
    ...     result = unweave.segment(data.coins())
    """
    if name is not None and not re.fullmatch(r"(torch:)?(cpu|cuda(:\d+)?)", name):
        raise InputError(f"device must be cpu, cuda, cuda:N, torch:cuda or torch:cpu, not {name!r}")
    with _name.set(name or _name.get()):
        yield


def setting() -> str:
    return _name.get()


def holding(array: Array) -> str:
    """The name of the device that holds an array in memory, or the chunks of a Dask array."""
    array = array._meta if is_dask(array) else array
    if array_api_compat.is_cupy_array(array):
        return f"cuda:{array.device.id}"
    on_gpu = array_api_compat.is_torch_array(array) and array.device.type == "cuda"
    return f"torch:{array.device}" if on_gpu else "cpu"


def is_gpu(name: str) -> bool:
    return "cuda" in name


def entered(name: str) -> AbstractContextManager[object]:
    """Make a GPU of CuPy's the thread's current one, and the earlier one again afterwards."""
    if name == "cpu" or _library(name) != "cupy":
        return nullcontext()
    import cupy

    return cupy.cuda.Device(_number(name))


def move(values: np.ndarray, name: str) -> Array:
    """Host `values` on the device `name`."""
    if name == "cpu":
        return values
    if _library(name) == "cupy":
        import cupy

        with entered(name):
            return cupy.asarray(values)
    import torch

    place = f"cuda:{_number(name)}" if is_gpu(name) else "cpu"
    return torch.asarray(np.array(values), device=place)


def free(name: str) -> int | None:
    """The bytes that are free on the device `name`. None for the host's own memory.

    What the library has kept of earlier arrays for new ones counts as free.
    """
    library = None if name == "cpu" else _library(name)
    if not is_gpu(name):
        return None
    try:
        return (_free_to_cupy if library == "cupy" else _free_to_torch)(_number(name))
    except (AssertionError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:120]
        raise InputError(f"there is no GPU for {name} ({reason}): use the device cpu") from error


def _free_to_cupy(number: int) -> int:
    import cupy

    with cupy.cuda.Device(number) as gpu:
        pool = cupy.get_default_memory_pool()
        room, limit = gpu.mem_info[0] + pool.free_bytes(), pool.get_limit()
        return min(room, limit - pool.used_bytes()) if limit else room


def _free_to_torch(number: int) -> int:
    from torch import cuda

    unused = cuda.mem_get_info(number)[0]
    return unused + cuda.memory_reserved(number) - cuda.memory_allocated(number)


def _library(name: str) -> str:
    wanted = ["torch"] if name.startswith("torch:") else ["cupy", "torch"]
    for library in filter(find_spec, wanted):
        return library
    raise InputError(f"the device {name} needs {' or '.join(wanted)}: install it, or use cpu")


def _number(name: str) -> int:
    return int(name.partition("cuda:")[2] or 0)
