"""Values that a NRRD or MetaImage header keeps in other files: one, a list, or a numbered run."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ._lazy import stacked

_FIELD = re.compile(r"\s*(?:data ?file *:(?!=)|ElementDataFile\s*=)\s*(.*)", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*%\d*d\S*)((?:\s+-?\d+)*)")


def data_files(header: Path) -> Iterator[Path]:
    """The files that `header` names, in order. There are none if it holds its values itself."""
    with header.open("rb") as file:
        lines: Iterator[str] = (os.fsdecode(line).strip() for line in file)
        if file.peek(4).startswith(b"NRRD"):  # whose header ends at an empty line
            lines = itertools.takewhile(bool, lines)
        value = next((field[1] for field in map(_FIELD.match, lines) if field), "LOCAL")
        if re.fullmatch(r"LIST(\s+\d+D?)?", value):
            yield from (header.parent / name for name in lines if name)
        elif numbered := _NUMBERED.fullmatch(value):
            yield from _numbered(header.parent, numbered[1], [*map(int, numbered[2].split())])
        elif value.upper() != "LOCAL":
            yield header.parent / value


def joined(
    files: Sequence[Path], shape: tuple[int, ...], values: Callable[[Path, tuple[int, ...]], Any]
) -> Any:
    """An array of `shape` from the `values` of each file, which has a slice, a volume or all."""
    if len(files) == 1:
        return values(files[0], shape)
    for outer in range(1, len(shape)):
        if math.prod(shape[:outer]) == len(files):
            return stacked(shape[:outer], [values(file, shape[outer:]) for file in files])
    raise InputError(
        f"its {len(files)} data files are not one for each slice of shape {shape}: restore those "
        "that are missing"
    )


def _numbered(folder: Path, pattern: str, limits: list[int]) -> Iterator[Path]:
    """The files of a printf pattern with its first number, last and step, while there are any."""
    numbers: Iterable[int] = itertools.count(*limits[:1] or [1])
    if len(limits) > 1:
        first, last, step = (*limits, 1)[:3]
        numbers = range(first, last + (1 if step > 0 else -1), step)
    return itertools.takewhile(Path.exists, (folder / (pattern % n) for n in numbers))
