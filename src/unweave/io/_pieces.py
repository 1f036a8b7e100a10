"""An array kept as a folder with a file for each box of it, so that any process can add one.

A file is named by its box and appears whole. So two writers never share one, writing a box twice
does no harm, and the folder itself records how far a killed run had come.
"""

import math
import os
import re
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core import memory
from .._core.arrays import as_array, is_dask, to_host
from .._core.boxes import Box, extent, overlap
from .._core.progress import track
from .._core.proxy import ArrayProxy, tiles
from ..errors import InputError
from ._flat import Mapped, slabs

_NAME = re.compile(r"\d+-\d+(_\d+-\d+)*")


@dataclass(frozen=True, eq=False)
class Checkpoint(ArrayProxy):
    """The boxes that `folder` has when it is first looked at. They may overlap."""

    folder: Path
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def like(cls, array: Any, folder: Path) -> Checkpoint:
        return cls(folder.absolute(), tuple(array.shape), np.dtype(array.dtype).newbyteorder("="))

    @cached_property
    def _corners(self) -> np.ndarray:
        """Ordered piece, axis, start and stop. What a power cut left short is not counted."""
        found = []
        for entry in os.scandir(self.folder) if self.folder.is_dir() else ():
            if _NAME.fullmatch(entry.name):
                ends = [[*map(int, run.split("-"))] for run in entry.name.split("_")]
                if entry.stat().st_size == math.prod(b - a for a, b in ends) * self.dtype.itemsize:
                    found.append(ends)
        return np.array(sorted(found), int).reshape(-1, self.ndim, 2)

    @property
    def missing(self) -> int:
        """About how many bytes are still to come."""
        held = int(np.diff(self._corners).prod(axis=1).sum())
        return max(self.size - held, 0) * self.dtype.itemsize

    def holds(self, box: Box) -> bool:
        """Whether the pieces cover `box`, however they were cut."""
        low, high = np.array([[run.start] for run in box]), np.array([[run.stop] for run in box])
        near = self._near(box).clip(low, high)
        marks = [np.union1d(near[:, axis], [low[axis], high[axis]]) for axis in range(self.ndim)]
        covered = np.zeros([len(along) - 1 for along in marks], bool)
        for corners in near:
            ends = (along.searchsorted(pair) for along, pair in zip(marks, corners, strict=True))
            covered[tuple(slice(a, b) for a, b in ends)] = True
        return bool(covered.all())

    def put(self, box: Box, values: Any) -> None:
        """Add the `values` of `box`."""
        if tuple(values.shape) != extent(box):
            raise InputError(f"a chunk has shape {values.shape}, but its array says {extent(box)}")
        partial = self.folder / f"{secrets.token_hex(8)}.partial"
        with partial.open("wb") as file:
            for slab in slabs(np.asarray(to_host(as_array(values)), self.dtype)):
                file.write(slab.data.cast("B"))
        partial.replace(self._path(box))

    def read(self, box: Box) -> np.ndarray:
        values = np.empty(extent(box), self.dtype)
        for corners in self._near(box).tolist():
            held = tuple(slice(*ends) for ends in corners)
            if shared := overlap(box, held):
                piece = Mapped(self._path(held), self.dtype, 0, extent(held))
                piece.fill(values[shared[0]], shared[1])
        return values

    def _near(self, box: Box) -> np.ndarray:
        starts, stops = np.array([(run.start, run.stop) for run in box]).T
        corners = self._corners
        return corners[((corners[..., 0] < stops) & (corners[..., 1] > starts)).all(axis=1)]

    def _path(self, box: Box) -> Path:
        return self.folder / "_".join(f"{run.start}-{run.stop}" for run in box)


def spool(
    arrays: Sequence[Any], folders: Sequence[Path], step: str, spare: int = 0
) -> list[Checkpoint]:
    """Work out or decode each array once, into its folder. What is there already is kept.

    It refuses unless the disk has room for them, and `spare` bytes more.
    """
    from ..blocks import storing

    pairs = [(a, Checkpoint.like(a, folder)) for a, folder in zip(arrays, folders, strict=True)]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        check_room(folder, sum(pieces.missing for _, pieces in pairs) + spare)
    direct = storing.shared(folders[0].absolute())
    storing.store([pair for pair in pairs if direct and is_dask(pair[0])], step)
    for array, pieces in (pair for pair in pairs if not (direct and is_dask(pair[0]))):
        boxes = [box for box in tiles(array) if not pieces.holds(box)]
        if not isinstance(array, ArrayProxy) or array.streamed:
            for box in track(boxes, step):
                _copy(array, pieces, box)
        elif boxes:
            held = 3 * math.prod(extent(boxes[0])) * pieces.dtype.itemsize
            storing.each(partial(_copy, array, pieces), boxes, step, held, pieces.folder)
    found = list(map(Checkpoint.like, arrays, folders, strict=True))
    if not all(pieces.missing == 0 for pieces in found):
        raise InputError(
            f"blocks that were written to {folders[0].parent} are not there: the workers and this "
            "process must see the same files under the same paths"
        )
    return found


def check_room(folder: Path, needed: int) -> None:
    """Refuse work whose files will not fit in `folder`."""
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the results need {memory.text(needed)} of disk while they are written, but "
            f"{memory.text(free)} is free: make room, or write to another disk"
        )


def _copy(array: Any, pieces: Checkpoint, box: Box) -> None:
    pieces.put(box, array[box])
