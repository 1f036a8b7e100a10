"""Arrays that stay in their file until they are sliced."""

import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from .._sliced import Box, Sliced, extent
from .._threads import parallel
from ..errors import InputError
from ._contents import check_memory
from ._flat import Mapped, slabs

_WASTED = 2  # times an array's size may be decoded in vain, before it is unpacked for good
_WORTH = 1 << 20  # values: fewer are as quickly decoded again


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into one line that names it."""
    try:
        yield
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"cannot read {path}: {error}") from error
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"cannot read {error.filename or path}: {error.strerror or error}"
        ) from error
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"cannot read {path}: it is cut off or damaged ({detail}); copy or export it again"
        ) from error


def moved(items: Sequence[Any], own: Sequence[int], other: Sequence[int], filler: Any) -> Any:
    """An item for each axis of shape `other`, which differs from `own` by axes of length 1."""
    long = (item for item, n in zip(items, own, strict=True) if n > 1)
    return tuple(next(long) if n > 1 else filler for n in other)


@dataclass(frozen=True, eq=False)
class LazyArray(Sliced):
    """A file's array with some axes fixed and the others reordered. Slicing it reads that part."""

    source: Any
    """Takes a tuple of ascending slices, one for each of its axes."""
    fixed: tuple[int, ...]
    """For each axis of `source`, the index to take if it is not in `order`."""
    order: tuple[int, ...]
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    levels: tuple["LazyArray", ...]
    """Smaller copies that the file has, the largest first."""

    @classmethod
    def of(
        cls,
        source: Any,
        fixed: tuple[int, ...],
        order: tuple[int, ...],
        path: Path,
        levels: Sequence[Any] = (),
    ) -> "LazyArray":
        shape = tuple(int(source.shape[axis]) for axis in order)
        smaller = tuple(cls.of(level, fixed, order, path) for level in levels)
        return cls(source, fixed, order, path, shape, source.dtype.newbyteorder("="), smaller)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        own = self.source.shape if self.streamed else getattr(self.source, "chunks", None)
        return own and tuple(
            min(own[axis], n) for axis, n in zip(self.order, self.shape, strict=True)
        )

    @property
    def streamed(self) -> bool:
        return getattr(self.source, "streamed", isinstance(self.source, np.ndarray))

    def read(self, box: Box) -> np.ndarray:
        parts = [slice(i, i + 1, 1) for i in self.fixed]
        for axis, run in zip(self.order, box, strict=True):
            parts[axis] = run
        with blaming(self.path):
            check_memory(extent(box), self.dtype)
            block = np.asarray(self.source[tuple(parts)])
        block = np.moveaxis(block, self.order, range(self.ndim))
        return block.reshape(block.shape[: self.ndim])


@dataclass(frozen=True, eq=False)
class Planes(Sliced):
    """An array whose first axes count planes that are read one by one: pages, or files."""

    counts: Sequence[int]
    plane_shape: Sequence[int]
    dtype: np.dtype
    plane: Callable[[int, Box], np.ndarray]
    """Gives that part of a plane, by its number in C order."""
    plane_chunks: Sequence[int] | None

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return (*self.counts, *self.plane_shape)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return (*[1] * len(self.counts), *self.plane_chunks) if self.plane_chunks else None

    def read(self, box: Box) -> np.ndarray:
        outer, inner = box[: len(self.counts)], box[len(self.counts) :]
        numbers = np.arange(math.prod(self.counts)).reshape(self.counts)[outer]
        if numbers.size == 1:
            return np.reshape(self.plane(int(numbers.flat[0]), inner), extent(box))
        block = np.empty((numbers.size, *extent(inner)), self.dtype)

        def fill(i: int) -> None:
            block[i] = self.plane(int(numbers.flat[i]), inner)

        # Threads would spend longer on taking turns in a small plane's header than they save.
        large = block[:1].nbytes >= 1 << 19
        list((parallel if large else map)(fill, range(numbers.size)))
        return block.reshape(extent(box))


def scratch() -> str:
    """The folder for large temporary files. ``/tmp`` is often in memory."""
    lasting = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return "/var/tmp" if lasting else tempfile.gettempdir()


class Unpacking(Sliced):
    """An array that is decoded by whole rows or planes, however little of them is wanted.

    Once that has cost more than a copy would, it is unpacked to a temporary file without a name,
    if there is ample room. Another process starts without the copy.
    """

    def __init__(self, source: Sliced) -> None:
        self.source, self.shape, self.dtype = source, source.shape, source.dtype
        self._current, self._wasted, self._lock = source, 0.0, Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Unpacking, (self.source,)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return self._current.chunks

    @property
    def streamed(self) -> bool:
        return self._current.streamed

    @classmethod
    def where_useful(cls, source: Any) -> Any:
        chunks = getattr(source, "chunks", None)
        by_rows = isinstance(source, Sliced) and chunks and chunks[-1] >= source.shape[-1]
        return cls(source) if by_rows and source.size > _WORTH else source

    def read(self, box: Box) -> np.ndarray:
        with self._lock:
            if self._wasted > _WASTED * self.size:
                self._wasted = -math.inf
                self._unpack()
            if self.streamed:  # only whole rows are likely to be read in turn
                self._wasted += self.size / 4 * (extent(box)[-1] < self.shape[-1])
            elif chunks := self.chunks:
                spans = zip(box, chunks, self.shape, strict=True)
                decoded = (min(-(-r.stop // c) * c, n) - r.start // c * c for r, c, n in spans)
                self._wasted += math.prod(decoded) - math.prod(r.stop - r.start for r in box)
        return self._current.read(box)

    def _unpack(self) -> None:
        folder = scratch()
        if shutil.disk_usage(folder).free > 2 * self.nbytes:
            file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, file.close)
            with suppress(OSError):
                file.writelines(slab.data.cast("B") for slab in slabs(self.source))
                file.flush()
                self._current = Mapped(file, self.dtype, 0, self.shape)
