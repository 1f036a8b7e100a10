"""Arrays that stay in their file until they are sliced."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core.boxes import Box, extent
from .._core.proxy import ArrayProxy
from .._core.threadpool import parallel
from ..errors import InputError
from ._contents import check_memory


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
    except MemoryError, ImportError:
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"cannot read {path}: it is cut off or damaged ({detail}); copy or export it again"
        ) from error


@contextmanager
def header_only() -> Iterator[None]:
    """For a library that believes a header's lengths: if it runs out of memory, one is false."""
    try:
        yield
    except MemoryError as error:
        raise ValueError("a length in its header is too large") from error


def moved(items: Sequence[Any], own: Sequence[int], other: Sequence[int], filler: Any) -> Any:
    """An item for each axis of shape `other`, which differs from `own` by axes of length 1."""
    long = (item for item, n in zip(items, own, strict=True) if n > 1)
    return tuple(next(long) if n > 1 else filler for n in other)


@dataclass(frozen=True, eq=False)
class LazyArray(ArrayProxy):
    """A file's array with some axes fixed and the others reordered. Slicing it reads that part."""

    source: Any
    """Takes a tuple of ascending slices, one for each of its axes."""
    fixed: tuple[int, ...]
    """For each axis of `source`, the index to take if it is not in `order`."""
    order: tuple[int, ...]
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    levels: tuple[LazyArray, ...]
    """Smaller copies that the file has, the largest first."""

    @classmethod
    def of(
        cls,
        source: Any,
        fixed: tuple[int, ...],
        order: tuple[int, ...],
        path: Path,
        levels: Sequence[Any] = (),
    ) -> LazyArray:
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
class Planes(ArrayProxy):
    """An array whose first axes count planes that are read one by one: pages, or files."""

    counts: Sequence[int]
    plane_shape: Sequence[int]
    dtype: np.dtype
    plane: Callable[..., np.ndarray]
    """Takes a plane's number in C order and a box, and gives that part of it."""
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


@dataclass(frozen=True, eq=False)
class PlanesOfFile(Planes):
    """Planes that a library reads. Each read opens their file, and hands it to `plane` first."""

    opened: Callable[[], AbstractContextManager[Any]]

    def read(self, box: Box) -> np.ndarray:
        with self.opened() as file:
            plane = partial(self.plane, file)
            block = Planes(self.counts, self.plane_shape, self.dtype, plane, None).read(box)
            return np.require(block, requirements="W")  # not a view of the file's own pages


def stacked(counts: Sequence[int], arrays: Sequence[Any]) -> Planes:
    """`arrays` of one shape and type as one array, whose first axes have those `counts`."""
    first = arrays[0]
    chunks = getattr(first, "chunks", None)
    return Planes(counts, first.shape, first.dtype, partial(_part_of, arrays), chunks)


def _part_of(arrays: Sequence[Any], number: int, box: Box) -> np.ndarray:
    return arrays[number][box]
