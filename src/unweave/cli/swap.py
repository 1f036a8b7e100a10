"""Many renames as one: all are made, or all are undone."""

import json
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .._core.atomic import atomic

JOURNAL = "renames.json"
_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def rename_all(renames: Sequence[tuple[Path, Path]], stage: Path) -> None:
    """Rename each file or folder to a free name, all within the folder that holds `stage`.

    If one fails, those before it are undone. If the process is killed, `undo` does that later.
    """
    names = [[path.relative_to(stage.parent).as_posix() for path in pair] for pair in renames]
    for _, target in renames:
        if target.is_relative_to(stage):
            target.parent.mkdir(parents=True, exist_ok=True)
    with uninterrupted():
        with atomic(stage / JOURNAL) as journal:
            journal.write_text(json.dumps(names))
        try:
            for source, target in renames:
                source.rename(target)
        except BaseException:
            undo(stage)
            raise
        (stage / JOURNAL).unlink()


def undo(stage: Path) -> None:
    """Take back the renames that were begun in `stage`. It may itself be killed and run again."""
    root = stage.parent.resolve()
    for names in reversed(json.loads((stage / JOURNAL).read_bytes())):
        source, target = (root / name for name in names)
        within = all(path.parent.resolve().is_relative_to(root) for path in (source, target))
        if within and os.path.lexists(target) and not os.path.lexists(source):
            target.rename(source)
    (stage / JOURNAL).unlink()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the signals that ask a process to stop."""
    caught: list[int] = []
    stops = _STOPS if threading.current_thread() is threading.main_thread() else []
    handlers = {
        stop: signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops
    }
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in caught[:1]:
            signal.raise_signal(number)
