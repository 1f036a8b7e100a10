"""What there is to work with: this machine, its GPU, or the caller's Dask cluster."""

import logging
import os
import platform
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from .._core import devices, memory, threadpool
from .._core.volume import Volume
from ..errors import DeviceFull, InputError

_WORKER = 0.55  # of a worker's memory: from 0.6 on, Dask spills to disk and then pauses it
_ON_DEVICE = 0.25  # of a GPU's memory: array code holds more temporaries than the kernels do
_SET_ASIDE = 500e6  # bytes of it, for the work areas and slabs that do not grow with a block


class ClusterLost(ConnectionError):
    """No input is at fault, and what is finished is worth keeping."""


@dataclass(frozen=True)
class Resources:
    """The bytes and the threads of each of that many processes."""

    memory: int
    threads: int
    processes: int = 1
    by_gpu: bool = False
    """Whether it is a GPU that limits the bytes, so that allowing more would not help."""

    def refusal(self, needed: float, step: str) -> Exception:
        """The error for a `step` that takes `needed` bytes."""
        if not self.by_gpu:
            return memory.too_little(self.memory, needed, step)
        return DeviceFull(
            f"the GPU has too little free memory {step}: free some of it, or use the device cpu"
        )


def resources(volume: Volume) -> Resources:
    """What the blocks of `volume` will be worked on with."""
    device = device_of(volume)
    if volume.lazy and (cluster := client()):
        workers = cluster.scheduler_info(n_workers=-1)["workers"].values()
        limit = min((worker["memory_limit"] or 4e9 for worker in workers), default=4e9)
        host = memory.setting() or int(_WORKER * limit)
        room = min([host, *_on_workers(cluster, device)])
        threads = min((worker["nthreads"] for worker in workers), default=1)
        return Resources(room, threads if device == "cpu" else 1, len(workers) or 1, room < host)
    host, free = memory.budget(), devices.free(device)
    if free is None:
        return Resources(host, threadpool.count())
    return Resources(min(host, _planned(free)), 1, by_gpu=_planned(free) < host)


def device_of(volume: Volume) -> str:
    """Where its blocks are worked on: where its values or their chunks are, or else are sent."""
    own = devices.holding(volume.data)
    return volume.device if own == "cpu" else own


def _planned(free: float) -> int:
    """The bytes to plan for, as the host would count them, on a GPU that has `free` bytes."""
    return int(_ON_DEVICE * max(free - _SET_ASIDE, free / 4))


def _on_workers(cluster: Any, device: str) -> list[int]:
    """The same for each worker of a cluster. Those that see the same GPU share it."""
    found = cluster.run(_own_gpu, device).values() if devices.is_gpu(device) else ()
    sharing = Counter(gpu for gpu, _ in found)
    return [_planned(free / sharing[gpu]) for gpu, free in found]


def _own_gpu(device: str) -> tuple[tuple[str, str | None], int | None]:
    return (platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES")), devices.free(device)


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
