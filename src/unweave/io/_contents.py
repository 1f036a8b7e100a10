"""What passes between `read` and a format's module."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError

DEFLATE_RATIO = 1032
"""The most that gzip and PNG can shrink anything."""

_NAMES = {**{letter: letter for letter in "tczyx"}, "time": "t", "channel": "c", "band": "c"}


@dataclass(frozen=True)
class Request:
    """The caller's choices that only a format's own module can act on."""

    series: int | str | None = None
    lazy: bool = False
    dataset: str | None = None
    shape: Sequence[int] | None = None
    dtype: Any = None
    offset: int = 0
    ignore_gaps: bool = False
    inline_byte: int | None = None
    crossline_byte: int | None = None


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
    mask: Any = None
    """Shaped as `data` is. One in memory may have length 1 along axes where it does not vary."""
    no_data: Sequence[tuple[float, float]] = ()
    """The first and last value of each range that stands for no measurement."""
    levels: Sequence[Any] = ()
    """Smaller copies of `data`, the largest first."""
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


def named_axes(names: Sequence[str | None], shape: Sequence[int]) -> str:
    """The axes of an array whose dimensions may have names."""
    letters = "".join(_NAMES.get(str(name).lower(), "?") for name in names)
    return letters if "x" in letters and "y" in letters else bare_axes(shape)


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
