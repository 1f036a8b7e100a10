"""What there is to work with: this machine, its GPU, or the caller's Dask cluster."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from .._core import devices, memory, threadpool
from .._core.arrays import is_lazy, is_numpy
from .._core.volume import Volume
from ..errors import InputError

_WORKER = 0.55  # of a worker's memory: from 0.6 on, Dask spills to disk and then pauses it
_ON_DEVICE = 0.3  # of a GPU's memory: array code holds more temporaries than the kernels do


class ClusterLost(ConnectionError):
    """No input is at fault, and what is finished is worth keeping."""


@dataclass(frozen=True)
class Resources:
    """The bytes and the threads of each of that many processes."""

    memory: int
    threads: int
    processes: int = 1


def resources(volume: Volume) -> Resources:
    """What the blocks of `volume` will be worked on with."""
    on_host = volume.device == "cpu"
    if volume.lazy and (cluster := client()):
        workers = cluster.scheduler_info(n_workers=-1)["workers"].values()
        threads = min((worker["nthreads"] for worker in workers), default=1) if on_host else 1
        limit = min((worker["memory_limit"] or 4e9 for worker in workers), default=4e9)
        return Resources(memory.setting() or int(_WORKER * limit), threads, max(len(workers), 1))
    data = volume.data
    name = volume.device if is_lazy(data) or is_numpy(data) else devices.holding(data)
    if free := devices.free(name):
        return Resources(min(int(_ON_DEVICE * free), memory.budget()), 1)
    return Resources(memory.budget(), threadpool.count())


def client() -> Any:
    """The caller's Dask `Client`, or None."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.Client.current()
    return None


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send blocks to the Dask scheduler at `address`, inside the ``with`` block."""
    if address is None:
        yield
        return
    from distributed import Client
    from distributed.utils import silence_logging_cmgr

    try:
        cluster = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}: give the one that `dask scheduler` printed"
        ) from error
    # Dask logs each lost connection with its traceback, and `reachable` says it in a line.
    with (
        silence_logging_cmgr(logging.CRITICAL + 1),
        cluster,
        cluster.as_current(),
        reachable(cluster),
    ):
        yield


@contextmanager
def reachable(cluster: Any) -> Iterator[None]:
    """Say so in one line if the work inside the ``with`` block loses its scheduler or workers."""
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise ClusterLost(
            "one block has killed several workers in turn: give them more memory, or plan for less"
        ) from error
    except ClusterLost:
        raise
    except Exception as error:
        if cluster.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterLost(
            "the Dask scheduler has stopped answering: start it, and run the same again"
        ) from error
