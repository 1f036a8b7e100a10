"""The hidden folder in which a run's files gather, and from which a killed run goes on."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from .._core.atomic import locked, remove
from ..errors import InputError
from .records import as_json
from .swap import JOURNAL, undo

_PREFIX = ".unweave-partial-"
_LOCK = ".unweave-lock"
_HOW = ("output", "force", "quiet", "threads", "memory", "scheduler", "device")
"""Flags that say how the results are made, not what they are."""

current: ContextVar[Stage | None] = ContextVar("stage", default=None)


@dataclass(frozen=True)
class Stage:
    """Its name stands for the command and its inputs, so what it holds is valid for this run."""

    root: Path

    @property
    def files(self) -> Path:
        """Laid out as the output folder will be."""
        return self.root / "files"

    def kept(self, name: str) -> Path:
        """A place for a small file."""
        (self.root / "kept").mkdir(exist_ok=True)
        return self.root / "kept" / name

    def blocks(self, name: str) -> Path:
        """The folder for the blocks of the array `name`. Other runs' blocks now make room."""
        self.sweep_others()
        return self.root / "blocks" / _digest(name)

    def sweep_others(self) -> None:
        for other in self.root.parent.glob(f"{_PREFIX}*/"):
            if other != self.root:
                with suppress(OSError):  # a worker of that run may still be writing
                    remove(other)

    def leave(self, error: BaseException) -> None:
        """Delete what the same command could not go on from, after a run that ended so."""
        if (self.root / JOURNAL).exists():
            return  # it holds earlier results, which the next run puts back
        if not (self.root / "blocks").exists():
            remove(self.files)  # maps in memory are made again
        fitted = any(self.root.glob("kept/*")) and not isinstance(error, InputError)
        if not (fitted or any(self.files.glob("**/[!.]*.*")) or any(self.root.glob("blocks/*/*"))):
            remove(self.root)


@contextmanager
def staged(folder: Path, flags: Mapping[str, Any], inputs: Iterable[Path]) -> Iterator[Stage]:
    """The stage in `folder` of the run with those `flags` and `inputs`. One run has the folder."""
    settings = as_json({name: value for name, value in flags.items() if name not in _HOW})
    states = [state for path in inputs for state in _states(path)]
    stage = Stage(folder.absolute() / (_PREFIX + _digest((__version__, settings, states))))
    with _one_run(folder):
        remove(stage.root / "earlier")  # replaced by a run that was killed as it ended
        stage.files.mkdir(parents=True, exist_ok=True)
        for pattern in ("files/.*.partial", "files/*/.*.partial", "blocks/*/*.partial"):
            for leftover in stage.root.glob(pattern):
                with suppress(OSError):
                    remove(leftover)
        try:
            with current.set(stage):
                yield stage
        except BaseException as error:
            with suppress(OSError):
                stage.leave(error)
            raise
        remove(stage.root)
        stage.sweep_others()


def recover(folder: Path) -> None:
    """Put `folder` back as it was, if a run was killed while its files were moving in."""
    for journal in list(folder.absolute().glob(f"{_PREFIX}*/{JOURNAL}")):
        with _one_run(folder):
            undo(journal.parent)


def _one_run(folder: Path) -> AbstractContextManager[None]:
    busy = InputError(f"another run is writing to {folder}: wait for it, or change -o")
    return locked(folder / _LOCK, busy)


def _states(path: Path) -> Iterator[tuple[str, int, int]]:
    """The name, size and time of change of each file that the input `path` is read from."""
    from ..io._files import files_of

    for file in sorted(map(os.fspath, files_of(path))):
        with suppress(OSError):
            state = os.stat(file)  # noqa: PTH116 (a store may have a million files)
            yield file, state.st_size, state.st_mtime_ns


def _digest(value: object) -> str:
    """Short, as Windows refuses paths of over 260 characters."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:10]
