"""Processes that share a list of calls with this one, and that never outlive it."""

import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Thread
from typing import Any

from .swap import uninterrupted

MOST = 61  # that Windows can wait for


@contextmanager
def shared[T](
    function: Callable[..., T], calls: Sequence[tuple[Any, ...]], workers: int
) -> Iterator[Iterator[Future[T]]]:
    """Yield the finished ``function(*call)`` of each call, in order.

    This process makes calls too while it waits, so no time is lost to the workers' start. They are
    spawned on every system, as a process with threads is not safe to fork.
    """
    others, sent = set(multiprocessing.active_children()), pickle.dumps(function)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start)
    try:
        with uninterrupted(), _ctrl_c_blocked():
            futures = [pool.submit(_call, sent, *call) for call in calls]
        yield _in_order(function, calls, futures)
    except BrokenExecutor as error:
        raise ChildProcessError(
            "a worker process was killed, perhaps for lack of memory: run again with fewer "
            "--threads"
        ) from error
    finally:
        started = set(multiprocessing.active_children()) - others
        pool.kill_workers()
        for process in started:  # none may write once the caller clears up
            process.join()


def _in_order[T](
    function: Callable[..., T], calls: Sequence[tuple[Any, ...]], futures: list[Future[T]]
) -> Iterator[Future[T]]:
    unbegun = (number for number, future in enumerate(futures) if future.cancel())
    for number in range(len(futures)):
        while not futures[number].done() and (taken := next(unbegun, None)) is not None:
            futures[taken] = Future()
            try:
                futures[taken].set_result(function(*calls[taken]))
            except Exception as error:
                futures[taken].set_exception(error)
        yield futures[number]


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Workers inherit the block, so that Ctrl-C gets no traceback from one that is starting."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)


_loaded = cache(pickle.loads)


def _call(sent: bytes, *arguments: Any) -> Any:
    return _loaded(sent)(*arguments)
