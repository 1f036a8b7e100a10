"""Long steps report how far they are to whoever listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Call ``listener(step, done, total)`` as the work inside the ``with`` block goes on.

    Examples
    --------
    >>> with unweave.progress(print):
    ...     result = unweave.segment(data.coins())
    Looking around 0 1...
    """
    with _listener.set(listener):
        yield


def report(step: str, done: int = 0, total: int = 1) -> None:
    """Say that `done` of the `total` parts of `step` are finished."""
    if listener := _listener.get():
        listener(step, done, total)


def track[T](items: Sequence[T], step: str) -> Iterator[T]:
    """Yield `items`, reporting each as a part of `step`."""
    for done, item in enumerate(items):
        report(step, done, len(items))
        yield item
    report(step, len(items), len(items))
