"""What a command shows: tables on standard output, progress on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from time import monotonic
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from .._core.progress import progress

_LOG_EVERY = 5.0  # seconds between lines of progress, where there is no terminal to redraw


def printable(value: object) -> str:
    """`value` as text that cannot steer a terminal or fail to encode."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(line: object) -> None:
    """Print a line of the result, as it is."""
    _clear()
    print(printable(line))


def note(line: object) -> None:
    """Print a remark on standard error, unless the run is quiet."""
    if _display.get():
        _clear()
        print(printable(line), file=sys.stderr)


def complain(problem: str) -> None:
    """Print what is wrong on standard error, in one line."""
    _clear()
    print(f"unweave: {printable(' '.join(problem.splitlines()))}", file=sys.stderr)


def note_at_end(line: str) -> None:
    """The same, once the command has ended well: a failure has its one line to itself."""
    if (display := _display.get()) and line not in display.notes:
        display.notes.append(line)


def table(
    columns: Sequence[str] | None, rows: Iterable[Sequence[object]], title: object = None
) -> None:
    """Print a table. Cells are text, never markup."""
    if title is not None:
        say(title)
    cells = [[Text(printable(cell)) for cell in row] for row in rows]
    if not cells:
        return
    grid = Table(box=None, pad_edge=False, show_header=columns is not None)
    for name in columns or [""] * len(cells[0]):
        grid.add_column(Text(name), overflow="fold")
    for row in cells:
        grid.add_row(*row)
    _clear()
    Console(width=None if sys.stdout.isatty() else 1000).print(grid)


class _Display:
    """A bar for the step in hand, or in a log an occasional line."""

    def __init__(self) -> None:
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[left]}"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task("", left="")
        self.step = ""
        self.notes: list[str] = []
        self.logged = self.started = monotonic()

    def __call__(self, step: str, done: int, total: int) -> None:
        now, fresh = monotonic(), step != self.step or not done
        if fresh:
            self.step, self.started = step, now
        left = _left(now - self.started, done, total)
        if self.bar.console.is_interactive:
            if fresh:
                self.bar.reset(self.task, description=printable(step))
            self.bar.update(self.task, completed=done, total=total, left=left)
            self.bar.start()
        elif now - self.logged > _LOG_EVERY:
            self.logged = now
            print(f"{printable(step)}: {done}/{total}{left and ', '}{left}", file=sys.stderr)


def _left(spent: float, done: int, total: int) -> str:
    """The time that a step still needs, if it goes on as it has."""
    if not (min(4, total / 4) <= done < total and spent > 1):  # the first few come all at once
        return ""
    return f"{timedelta(seconds=round(spent * (total - done) / done))} left"


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


def _clear() -> None:
    if (display := _display.get()) and display.bar.live.is_started:
        display.bar.stop()


@contextmanager
def showing_progress(quiet: bool) -> Iterator[None]:
    """Show what the library reports inside the ``with`` block."""
    display = None if quiet else _Display()
    with _display.set(display), progress(display):
        try:
            yield
            for line in display.notes if display else ():
                note(line)
        finally:
            _clear()


def option(panel: str | None, metavar: str | None, text: str, default: str | bool = True) -> Any:
    """A flag, as ``--help`` shows it."""
    return typer.Option(metavar=metavar, help=text, show_default=default, rich_help_panel=panel)
