"""What the files that a micro-CT scanner leaves beside a stack of pictures say about it."""

import re
from collections.abc import Iterator, Sequence
from configparser import ConfigParser, Error
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import formats
from ._series import Stack

_ACQUISITIONS = (".xtekct", ".pca")  # Nikon's and Phoenix's: named as their projections are
_PARTS = ("Acquisition", "File name convention")  # which name the projections, and the slices


@dataclass(frozen=True)
class Log:
    """A scanner's record of one stack."""

    path: Path
    steps: tuple[float, float] | None
    """Between slices and between pixels, in micrometres. None if the stack is of projections."""


def log_of(stack: Stack, files: Sequence[Path]) -> Log | None:
    """The record among `files` that is named as the slices are, less their number."""
    return next(_logs(stack, files), None)


def _logs(stack: Stack, files: Sequence[Path]) -> Iterator[Log]:
    name = formats.stem(stack.slices[0])
    for file in files:
        kind = file.suffix.lower()
        if kind in (".log", *_ACQUISITIONS) and re.fullmatch(re.escape(file.stem) + r"_?\d+", name):
            with suppress(Error, KeyError, ValueError):  # some other program's log
                yield Log(file, _skyscan(file, stack.step) if kind == ".log" else None)


def _skyscan(path: Path, numbering: float) -> tuple[float, float] | None:
    """The steps in a Bruker SkyScan log. A slice's number is that of its row on the detector."""
    log = ConfigParser(strict=False, interpolation=None, allow_no_value=True, delimiters="=")
    log.read(path, "latin-1")
    if "Acquisition" in log:
        own, slices = (log.get(part, "Filename Prefix", fallback="") for part in _PARTS)
        longer = slices != path.stem and slices.startswith(path.stem)
        if "Reconstruction" not in log or own == path.stem or longer:
            return None
    fields = log["Reconstruction"]
    pixel = float(fields["Pixel Size (um)"].replace(",", "."))
    return pixel * max(numbering / int(fields.get("Undersampling factor", "1")), 1), pixel
