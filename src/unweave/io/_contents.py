"""What passes between `read` and a format's module."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError

DEFLATE_RATIO = 1032
"""The most that gzip and PNG can shrink anything."""


@dataclass(frozen=True)
class Request:
    """The caller's choices that only a format's own module can act on."""

    series: int | str | None = None
    lazy: bool = False
    dataset: str | None = None
    shape: Sequence[int] | None = None
    dtype: Any = None
    offset: int = 0


@dataclass(eq=False)
class Contents:
    """An image as its file has it. Geometry is keyed by the position of an axis in `data`."""

    data: Any
    """An array, or anything with a shape and a dtype that reads from the file when sliced."""
    axes: str
    """A letter for each axis: t, c, z, y, x, or ? where the file does not say."""
    spacing: Mapping[int, tuple[Any, Any]] = field(default_factory=dict)
    """Step and unit."""
    directions: Mapping[int, Any] = field(default_factory=dict)
    origin: Any = None
    """In the unit of the x axis."""
    alpha: bool = False
    """Whether the last channel is opacity."""
    mask: np.ndarray | None = None
    """Shaped as `data` is, with length 1 along axes where it does not vary."""
    format: str | None = None
    """Where it is not the name of the module."""
    notes: list[str] = field(default_factory=list)
    header: dict[str, Any] = field(default_factory=dict)


def bare_axes(shape: Sequence[int]) -> str:
    """The axes of an array that names none: up to three are spatial, and more are unknown."""
    long = sum(n > 1 for n in shape)
    if len(shape) <= 3:
        return "zyx"[3 - len(shape) :]
    letters = iter("zyx"[3 - long :] if long <= 3 else "?" * long)
    return "".join(next(letters) if n > 1 else "?" for n in shape)


def choose(names: Sequence[str], choice: int | str | None, what: str = "images") -> int:
    """The index of the series that the caller chose, by index or name, or of the only one."""
    if choice is None and len(names) == 1:
        return 0
    if str(choice).isdecimal() and int(str(choice)) < len(names):
        return int(str(choice))
    if choice in names:
        return names.index(choice)
    listed = "; ".join(f"{i}: {name}" for i, name in enumerate(names[:8]))
    problem = f"it holds {len(names)} {what}" if choice is None else f"it has no series {choice}"
    raise InputError(f"{problem}: choose with --series ({listed}{'; ...' * (len(names) > 8)})")


def check_held(shape: Sequence[int], dtype: Any, capacity: int) -> None:
    """Refuse a header that claims more bytes than its file can hold."""
    claimed = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    if claimed > capacity or min(shape, default=0) < 0:
        raise InputError(
            f"it is cut off, or its header is wrong: shape {tuple(map(int, shape))} needs "
            f"{claimed:,} bytes, more than the file holds; copy or export it again"
        )


def check_memory(shape: Sequence[int], dtype: Any) -> None:
    """Refuse, before any of it is allocated, an array that is larger than the memory."""
    claimed = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    if claimed > 1 << 28:
        import psutil

        if claimed > (memory := psutil.virtual_memory().total):
            raise InputError(
                f"shape {tuple(map(int, shape))} needs {claimed / 1e9:,.1f} GB, more than this "
                f"computer's {memory / 1e9:.1f} GB of memory: if the header is right, open it with "
                "lazy=True and take a part"
            )
