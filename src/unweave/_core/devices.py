"""One setting for where the blocks of a file are worked on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

import array_api_compat
import numpy as np

from ..errors import InputError
from .arrays import Array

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
    """The name of the device that holds an array in memory."""
    place = str(getattr(array, "device", "cpu")).lower()
    if "cuda" not in place:
        return "cpu"
    return f"cuda:{array.device.id}" if array_api_compat.is_cupy_array(array) else f"torch:{place}"


def move(values: np.ndarray, name: str) -> Array:
    """Host `values` on the device `name`."""
    if name == "cpu":
        return values
    if _library(name) == "cupy":
        import cupy

        cupy.cuda.Device(_number(name)).use()  # this thread's later arrays must follow them
        return cupy.asarray(values)
    import torch

    return torch.asarray(np.array(values), device=name.removeprefix("torch:"))


def free(name: str) -> int | None:
    """The bytes that are free on the device `name`. None for the host's own memory."""
    library = None if name == "cpu" else _library(name)
    if name.endswith("cpu"):
        return None
    try:
        if library == "cupy":
            import cupy

            return int(cupy.cuda.Device(_number(name)).mem_info[0])
        import torch

        return int(torch.cuda.mem_get_info(_number(name))[0])
    except (AssertionError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:120]
        raise InputError(f"there is no GPU for {name} ({reason}): use the device cpu") from error


def _library(name: str) -> str:
    wanted = ["torch"] if name.startswith("torch:") else ["cupy", "torch"]
    for library in filter(find_spec, wanted):
        return library
    raise InputError(f"the device {name} needs {' or '.join(wanted)}: install it, or use cpu")


def _number(name: str) -> int:
    return int(name.partition("cuda:")[2] or 0)
