"""The flags that say where a job runs, and in how much memory."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from .._core import memory
from ..errors import InputError, TooLittleMemory
from .terminal import option

OWN = 450_000_000  # bytes: the interpreter, the libraries, and Numba while it compiles
_LEAST = 40_000_000  # for the work itself
_LOOSE = 0.08  # of the rest: what the allocator holds on to, and blocks on their way to a file
_M_ARENA_MAX = -8
_flag = partial(option, "Large data")


@dataclass(frozen=True)
class Limits:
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
        if self == Limits():
            yield
            return
        from .._core import devices
        from ..blocks.resources import connected

        with devices.device(self.device):
            before = _resident()
            if self.scheduler is None:  # a cluster's GPUs are not this machine's
                devices.free(devices.setting())
            limit = self.memory and _Limit(self, OWN + _resident() - before)
            room = limit.room() if limit else None
            with _limit.set(limit or None), memory.memory(room), connected(self.scheduler):
                try:
                    yield
                except TooLittleMemory as error:
                    raise InputError(in_users_terms(error)) from error


@dataclass(frozen=True)
class _Limit:
    """``--memory``, in a process that takes its `own` bytes anyway."""

    flags: Limits
    own: int

    def room(self) -> int:
        """The bytes that are left for a job's arrays."""
        total = memory.parse(self.flags.memory or 0)
        if total < self.own + _LEAST:
            raise InputError(
                f"--memory {self.flags.memory} is too little, as unweave and its libraries take "
                f"{memory.text(self.own)} themselves: allow {memory.text(self.own + 3 * _LEAST)} "
                "for a small image, and 2GB for a large scan"
            )
        if self.flags.scheduler:  # Dask pauses a worker well before its limit
            return min(total - self.own, total // 2)
        _share_heaps()
        return int((total - self.own) * (1 - _LOOSE))

    def total(self, room: float) -> float:
        """What the flag must be to leave that much."""
        if self.flags.scheduler:
            return max(room + self.own, 2 * room)
        return self.own + room / (1 - _LOOSE)


_limit: ContextVar[_Limit | None] = ContextVar("limit", default=None)


def in_users_terms(error: TooLittleMemory) -> str:
    """Its message with the figure that ``--memory`` was given, and one that would do."""
    if (limit := _limit.get()) is None:
        return str(error)
    enough = memory.text(memory.rounded_up(limit.total(error.needed)))
    return f"--memory {limit.flags.memory} is too little {error.step}: allow {enough}"


def _resident() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def _share_heaps() -> None:
    """Left alone, glibc keeps freed arrays of up to 32 MB in a heap for each thread: allow two."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
