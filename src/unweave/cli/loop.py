"""The loop over a run's inputs. Small ones go several at once, as threads do little for them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median_low
from time import monotonic
from typing import TYPE_CHECKING

from .._core import memory, threadpool
from .._core.progress import progress, report
from . import stage, terminal
from .resources import OWN
from .results import Folder, Results, Written, command_line

if TYPE_CHECKING:
    from ..report.page import Table

type Work[T] = Callable[[Path, Folder], T]
"""Writes the files of one input in its folder. It and what it gives must pickle."""

_START = 1.5  # seconds that a worker takes to import the libraries and load the kernels
_BYTES, _BYTES_A_VALUE = 100_000_000, 300  # more than any job takes for a small input


def each[T](
    results: Results,
    work: Work[T],
    own: dict[Path, Work[T]] | None = None,
    inputs: Iterable[tuple[Path, Folder]] | None = None,
) -> list[tuple[Path, T]]:
    """Do the `work` for each good input, or each of those `inputs`, and give what it gave.

    An input that this process holds already has its `own` work, which is let go once it is done.
    """
    batch, own = results.batch, own or {}
    done: list[tuple[Path, T]] = []
    for small, run in groupby(inputs or batch, lambda pair: batch.is_small(pair[0])):
        left, times = deque(run), deque[float](maxlen=5)
        largest = max(batch.sizes[path] for path, _ in left) if small else 0
        while left:
            # The first input pays for loading, so it takes two to tell the pace.
            seconds = median_low(times) * len(left) if small and len(times) > 1 else 0
            if (processes := min(_processes(seconds, largest), len(left))) > 1:
                done += _at_once(results, work, own, list(left), processes)
                break
            (path, folder), began = left.popleft(), monotonic()
            if path not in batch.failed:
                with batch.attempt(path):
                    done.append((path, own.pop(path, work)(path, folder)))
                    times.append(monotonic() - began)
    return done


def conclude(results: Results, tables: Iterable[tuple[Path, Table]], *lines: str) -> None:
    """Once the files are in place: print the tables and `lines`, and fail if an input was bad."""
    for path, table in tables:
        terminal.table(table.columns, table.rows, f"{path.name}: {table.title}")
    for line in lines:
        terminal.say(line)
    results.batch.finish()


def _processes(seconds: float, values: int) -> int:
    """How many, with this one, should share so many `seconds` of inputs of up to `values`."""
    if seconds < 2 * _START or threadpool.count() == 1:
        return 1
    from .._core import devices
    from ..blocks.resources import client
    from .workers import MOST

    if client() or devices.setting() != "cpu":
        return 1
    job = _BYTES + _BYTES_A_VALUE * values
    room = 1 + (memory.budget() - job) // (OWN + job)
    return min(threadpool.count(), room, int(2 * seconds / _START), MOST)


def _at_once[T](
    results: Results,
    work: Work[T],
    own: dict[Path, Work[T]],
    inputs: Sequence[tuple[Path, Folder]],
    processes: int,
) -> Iterator[tuple[Path, T]]:
    """The outcomes are taken in the inputs' order, so the run shows no sign of who did which."""
    from .workers import shared

    batch, threads = results.batch, threadpool.count() // processes
    task = _InputTask(work, results.apart(), command_line.get(), memory.setting(), threads)
    calls = [(path, folder.name) for path, folder in inputs if path not in own]
    held = set(own)
    with shared(task, calls, processes - 1) as outcomes:
        for number, (path, folder) in enumerate(inputs):
            report("Working on the remaining inputs", number, len(inputs))
            with batch.attempt(path):
                if path in held:
                    with threadpool.threads(threads), progress(None):
                        value = own.pop(path, work)(path, folder)
                else:
                    value, written = next(outcomes).result()
                    results.adopt(written)
                yield path, value


@dataclass(frozen=True)
class _InputTask[T]:
    """The work, with those settings of the run that another process lacks."""

    work: Work[T]
    results: Results
    arguments: Sequence[str]
    memory: int | None
    threads: int

    def __call__(self, path: Path, name: str) -> tuple[T, Written]:
        results = self.results.apart()
        with (
            command_line.set(self.arguments),
            stage.current.set(results.stage),
            memory.memory(self.memory),
            threadpool.threads(self.threads),
            progress(None),
        ):
            return self.work(path, Folder(results, name)), results.written
