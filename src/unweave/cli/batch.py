"""The inputs of a run. One of several that is bad is named and left out, and the rest go on."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from .._core.progress import progress, track
from ..errors import InputError, TooLittleMemory
from . import terminal
from .resources import in_users_terms

if TYPE_CHECKING:
    from .inputs import Reading

_SMALL = 2**22  # values: up to here, much of a job is spent in Python, where threads take turns


class Discardable(Protocol):
    def discard(self) -> None: ...


class Batch[F: Discardable]:
    """The `inputs`, with a folder each unless their results share one."""

    def __init__(self, inputs: Sequence[Path], folders: Sequence[F] = ()) -> None:
        self._inputs, self._folders = inputs, list(zip(inputs, folders, strict=False))
        self.failed: dict[Path, str] = {}
        self.sizes: dict[Path, int] = {}
        """The number of values in each that has been opened."""

    def __iter__(self) -> Iterator[tuple[Path, F]]:
        """Those that have not failed so far."""
        return (pair for pair in self._folders if pair[0] not in self.failed)

    @property
    def paths(self) -> list[Path]:
        return [path for path in self._inputs if path not in self.failed]

    def check(self, reading: Reading) -> None:
        """Open each as far as its header, so that most bad ones are named before any work."""
        for path in track(self.paths, "Checking the inputs") if len(self._inputs) > 1 else ():
            with self.attempt(path), progress(None):
                self.sizes[path] = math.prod(reading.open(path, lazy=True).shape)

    def is_small(self, path: Path) -> bool:
        return self.sizes.get(path, math.inf) <= _SMALL

    @contextmanager
    def attempt(self, path: Path) -> Iterator[None]:
        """Work on one input. If it proves bad, what it has written is dropped."""
        try:
            yield
        except InputError as error:
            if len(self._inputs) == 1:
                raise
            problem = in_users_terms(error) if isinstance(error, TooLittleMemory) else str(error)
            if problem not in self.failed.values():  # a wrong flag is wrong for all
                terminal.complain(problem if path.name in problem else f"{path}: {problem}")
            self.failed[path] = problem
            for own, folder in self._folders:
                if own == path:
                    folder.discard()
            if not self.paths:
                raise InputError from error

    def finish(self) -> None:
        """Fail, once the good inputs' results are in place, if any was bad."""
        if self.failed:
            names = ", ".join(path.name for path in list(self.failed)[:5])
            raise InputError(
                f"{len(self.paths)} of {len(self._inputs)} inputs are done. Left out: {names}"
                + ", and more that summary.json lists" * (len(self.failed) > 5)
            )
