"""One setting for how much memory a job may take."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..errors import InputError, TooLittleMemory
from . import cgroups

_SHARE = 0.7  # of what is free, by default
LEAST = 10**6

_limit: ContextVar[int | None] = ContextVar("memory", default=None)


@contextmanager
def memory(size: str | float | None) -> Iterator[None]:
    """Plan the work inside the ``with`` block to fit in `size`: bytes, or text such as "4GB".

    It counts the arrays that unweave makes, not those that you hold. None changes nothing.

    Examples
    --------
    >>> with unweave.memory("1GB"):
    ...     result = unweave.segment(data.coins())
    """
    with _limit.set(_limit.get() if size is None else parse(size)):
        yield


def setting() -> int | None:
    """The bytes that `memory` was given, if it was."""
    return _limit.get()


def budget() -> int:
    """The bytes that the caller may use: the setting, or else a share of what is free."""
    return _limit.get() or default()


def require(needed: float, step: str) -> None:
    """Refuse a `step` that takes more than the caller may use. A smaller one would give less."""
    if (setting() or needed > 1e8) and needed > (room := budget()):
        raise too_little(room, needed, step)


def too_little(room: float, needed: float, step: str) -> TooLittleMemory:
    message = f"{text(room)} of memory is too little {step}: allow {text(rounded_up(needed))}"
    return TooLittleMemory(message, needed, step)


def rounded_up(size: float) -> float:
    """To two digits, with a little to spare."""
    unit = 10 ** max(math.floor(math.log10(size)) - 1, 6)
    return math.ceil(1.02 * size / unit) * unit


def default() -> int:
    return int(_SHARE * free())


def parse(size: str | float) -> int:
    """The bytes in `size`. A GB is 10⁹ of them, and a GiB 2³⁰."""
    parts = re.fullmatch(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgt])(i?))?b?\s*", str(size).lower())
    if parts:
        number, prefix, binary = parts.groups()
        total = int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
        if total >= LEAST:
            return total
    raise InputError(f"memory must be a size with its unit, such as 4GB or 500MB, not {size!r}")


def text(size: float) -> str:
    """`size` bytes as `parse` reads them."""
    return f"{size / 1e9:.3g}GB" if 1e9 <= size < 1e12 else f"{size / 1e6:.0f}MB"


def free() -> int:
    """The bytes that are free on the machine, and within each control group of the process."""
    import psutil

    return max(min([psutil.virtual_memory().available, *cgroups.free_bytes()]), LEAST)
