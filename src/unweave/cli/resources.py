"""The flags that say where a job runs, and in how much memory."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from .. import _memory
from ..errors import InputError

_OWN = 450_000_000  # bytes: the interpreter, the libraries, and Numba while it compiles
_LEAST = 40_000_000  # for the work itself
_LOOSE = 0.08  # of the rest: what the allocator holds on to, and blocks on their way to a file
_M_ARENA_MAX = -8


def _flag(metavar: str, text: str, default: str) -> Any:
    return typer.Option(
        metavar=metavar, help=text, show_default=default, rich_help_panel="Large data"
    )


@dataclass(frozen=True)
class Resources:
    """What a job that can go block by block is run with."""

    memory: Annotated[
        str | None,
        _flag(
            "SIZE",
            "Most memory to take, such as 4GB; with --scheduler, a worker's.",
            "70% of what is free",
        ),
    ] = None
    scheduler: Annotated[
        str | None, _flag("ADDRESS", "A Dask scheduler, whose workers share your files.", "none")
    ] = None
    device: Annotated[
        str | None, _flag("NAME", "cpu, cuda, cuda:N, torch:cuda or torch:cpu.", "cpu")
    ] = None

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Check the flags, and apply them inside the ``with`` block."""
        if self == Resources():
            yield
            return
        from .. import _device
        from ..blocks.resources import connected

        with _device.device(self.device):
            before = _resident()
            if self.scheduler is None:  # a cluster's GPUs are not this machine's
                _device.free(_device.setting())
            room = self._room(_OWN + _resident() - before)
            with _memory.memory(room), connected(self.scheduler):
                yield

    def _room(self, own: int) -> int | None:
        """The bytes that are left for a job's arrays, in a process that takes its `own` anyway."""
        if self.memory is None:
            return None
        total = _memory.parse(self.memory)
        if total < own + _LEAST:
            raise InputError(
                f"--memory {self.memory} is too little, as unweave and its libraries take "
                f"{_memory.text(own)} themselves: allow {_memory.text(own + 3 * _LEAST)} or more"
            )
        if self.scheduler:  # Dask pauses a worker well before its limit
            return min(total - own, total // 2)
        _share_heaps()
        return int((total - own) * (1 - _LOOSE))


def _resident() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def _share_heaps() -> None:
    """Left alone, glibc keeps freed arrays of up to 32 MB in a heap for each thread: allow two."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
