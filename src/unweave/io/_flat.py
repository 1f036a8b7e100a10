"""Values that lie one after another in a file, as they are or under gzip."""

import gzip
import math
import mmap
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np

from .._core.boxes import Box, extent, overlap
from .._core.progress import track
from .._core.proxy import ArrayProxy, part, tiles

_MAPPED = 1 << 25  # bytes at a time: the pages that are touched count as the process's own


@dataclass(frozen=True)
class Mapped(ArrayProxy):
    """Values stored as they are, in C order. It goes to another process as a path."""

    file: Path | IO[bytes]
    dtype: np.dtype
    offset: int
    shape: tuple[int, ...]

    def read(self, box: Box) -> np.ndarray:
        values = np.empty(extent(box), self.dtype)
        self.fill(values, box)
        return values

    def fill(self, values: np.ndarray, box: Box) -> None:
        """Copy `box` into `values`."""
        itemsize = self.dtype.itemsize
        strides = [itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim)]
        start = self.offset + sum(run.start * n for run, n in zip(box, strides, strict=True))
        steps = [run.step * n for run, n in zip(box, strides, strict=True)]
        with (
            self.file.open("rb") if isinstance(self.file, Path) else nullcontext(self.file) as file
        ):
            self._copy(file.fileno(), values, start, steps)

    def _copy(self, file: int, values: np.ndarray, start: int, steps: list[int]) -> None:
        last = sum((n - 1) * step for n, step in zip(values.shape, steps, strict=True))
        if last > _MAPPED:
            half = len(values) // 2
            if not half:
                return self._copy(file, values[0], start, steps[1:])
            self._copy(file, values[:half], start, steps)
            return self._copy(file, values[half:], start + half * steps[0], steps)
        lead = start % mmap.ALLOCATIONGRANULARITY
        length = lead + last + self.dtype.itemsize
        pages = mmap.mmap(file, length, access=mmap.ACCESS_READ, offset=start - lead)
        values[...] = np.ndarray(values.shape, self.dtype, pages, lead, steps)
        return None


@dataclass(frozen=True)
class Gzipped(ArrayProxy):
    """Values under gzip. A read goes on from where the last one ended, or else from the start."""

    path: Path
    dtype: np.dtype
    offset: int
    """In the unpacked bytes."""
    shape: tuple[int, ...]
    packed_from: int = 0
    _open: list[Any] = field(default_factory=list, repr=False, compare=False)
    _lock: Lock = field(default_factory=Lock, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Gzipped, (self.path, self.dtype, self.offset, self.shape, self.packed_from)

    @property
    def chunks(self) -> tuple[int, ...]:
        return self.shape

    @property
    def streamed(self) -> bool:
        return True

    def read(self, box: Box) -> np.ndarray:
        values = np.empty(extent(box), self.dtype)
        outer = max(0, self.ndim - 2)
        rows = max(1, _MAPPED // (self.dtype.itemsize * self.shape[-1]))
        with self._lock:
            for place in np.ndindex(values.shape[:outer]):
                index = [run.start + i * run.step for run, i in zip(box, place, strict=False)]
                for top in range(box[-2].start, box[-2].stop, rows):
                    held = slice(top, min(top + rows, box[-2].stop)), slice(0, self.shape[-1])
                    if shared := overlap(box[-2:], held):
                        first = int(np.ravel_multi_index((*index, top, 0), self.shape))
                        values[place][shared[0]] = self._unpack(first, extent(held))[shared[1]]
        return values

    def _unpack(self, first: int, shape: tuple[int, ...]) -> np.ndarray:
        start = self.offset + first * self.dtype.itemsize
        if not self._open or self._open[0].tell() > start:
            packed: Any = _Reopened(self.path, self.packed_from)
            self._open[:] = [gzip.GzipFile(fileobj=packed, mode="rb")]
        stream = self._open[0]
        stream.seek(start)
        values = np.frombuffer(stream.read(math.prod(shape) * self.dtype.itemsize), self.dtype)
        if first + values.size == self.size:
            stream.read(1)  # at the end, gzip compares its checksum
            self._open.clear()
        return values.reshape(shape)


@dataclass
class _Reopened:
    """A file that is open only while it is read, as Windows cannot replace one that is open."""

    path: Path
    position: int

    def read(self, size: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.position)
            found = file.read(size)
        self.position += len(found)
        return found


def slabs(values: Any, step: str | None = None) -> Iterator[np.ndarray]:
    """The values in C order, in contiguous parts of bounded size. A `step` shows progress."""
    boxes = tiles(values, [1] * values.ndim)
    for box in track(boxes, step) if step and len(boxes) > 1 else boxes:
        yield np.ascontiguousarray(part(values, box))


def stream(values: Any, file: Any) -> None:
    """Write the values to `file` in C order."""
    for slab in slabs(values, "Writing"):
        file.write(slab.data.cast("B"))
