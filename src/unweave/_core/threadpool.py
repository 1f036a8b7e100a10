"""One setting for the kernels' thread pool, the FFT and BLAS."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import pairwise
from threading import Lock
from typing import Any

from ..errors import InputError
from . import cgroups

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_FEW_VOXELS = 2**20


def count() -> int:
    """The threads that the caller may use: the setting, or else every core open to the process."""
    return _limit.get() or min([os.process_cpu_count() or 1, *_quotas()])


@cache
def _quotas() -> tuple[int, ...]:
    """A container sees all the machine's cores, however few of them it may keep busy."""
    return tuple(cgroups.cores())


@contextmanager
def threads(n: int | None) -> Iterator[None]:
    """Use at most `n` threads inside the ``with`` block. None changes nothing.

    Examples
    --------
    >>> with unweave.threads(1):
    ...     result = unweave.segment(data.coins())
    """
    if n is None:
        yield
        return
    if n < 1:
        raise InputError(f"threads must be 1 or more, not {n}")
    from threadpoolctl import threadpool_limits

    with _limit.set(n), threadpool_limits(n):
        yield


@contextmanager
def in_task(n: int) -> Iterator[None]:
    """The same for one of several tasks that run at once, and so cannot each set BLAS its way."""
    with _limit.set(n), serial_blas:
        yield


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread: after each small product its own would spin against the pool."""

    def __init__(self) -> None:
        self._lock, self._depth = Lock(), 0

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._before = [library.num_threads for library in self._libraries]
                self._set([1] * len(self._before))
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._set(self._before)

    def _set(self, counts: list[int]) -> None:
        """threadpoolctl's own setter for OpenBLAS ignores all threads but the first to call it."""
        for library, n in zip(self._libraries, counts, strict=True):
            getattr(library, "_real_set_num_threads", library.set_num_threads)(n)


serial_blas = _SerialBlas()


@cache
def _pool(size: int, pid: int) -> ThreadPoolExecutor:
    """A pool for each process, as threads do not survive a fork. Its workers start no more."""
    return ThreadPoolExecutor(size, "unweave", initializer=_limit.set, initargs=(1,))


def parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """``[function(item) for item in items]``, on the pool."""
    todo = list(items)
    if count() == 1 or len(todo) < 2:
        return [function(item) for item in todo]
    futures = [_pool(count(), os.getpid()).submit(function, item) for item in todo]
    try:
        return [future.result() for future in futures]
    except BaseException:  # no task may go on using a file or an array that the caller lets go
        wait([future for future in futures if not future.cancel()])
        raise


def both[A, B](first: Callable[[], A], second: Callable[[], B], voxels: int) -> tuple[A, B]:
    """Two steps on so many `voxels`: at once if those are too few for each to use every thread.

    Only the first reports its progress.
    """
    if count() == 1 or voxels > _FEW_VOXELS:
        return first(), second()
    half = count() // 2
    with ThreadPoolExecutor(1, "unweave", initializer=_limit.set, initargs=(half,)) as side:
        later = side.submit(second)
        with _limit.set(count() - half):
            return first(), later.result()


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into nearly equal runs of at most `size`.

    The cuts do not depend on the number of threads, so neither do sums taken over them.
    """
    parts = max(1, -(-length // max(1, size)))
    return [slice(a, b) for a, b in pairwise(length * i // parts for i in range(parts + 1))]
