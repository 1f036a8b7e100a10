"""Arrays that stay in their file until they are sliced."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .._threads import parallel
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
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"cannot read {path}: it is cut off or damaged ({detail}); copy or export it again"
        ) from error


@dataclass(frozen=True, eq=False)
class LazyArray:
    """A file's array with some axes fixed and the others reordered. Slicing it reads that part."""

    source: Any
    """Takes a tuple of ascending slices, one for each of its axes."""
    fixed: tuple[int, ...]
    """For each axis of `source`, the index to take if it is not in `order`."""
    order: tuple[int, ...]
    path: Path

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(self.source.shape[axis]) for axis in self.order)

    @property
    def ndim(self) -> int:
        return len(self.order)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.source.dtype).newbyteorder("=")

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = [slice(i, i + 1, 1) for i in self.fixed]
        after: list[Any] = []
        for axis, n, index in zip(self.order, self.shape, self._spelled_out(key), strict=True):
            if isinstance(index, slice):
                run = range(n)[index]
                after.append(slice(None, None, 1 if run.step > 0 else -1))
                run = run if run.step > 0 else run[::-1]
            else:
                first = range(n)[operator.index(index)]
                run = range(first, first + 1)
                after.append(0)
            parts[axis] = slice(run[0], run[-1] + 1, run.step) if run else slice(0, 0, 1)
        shape = [len(range(part.start, part.stop, part.step)) for part in parts]
        with blaming(self.path):
            check_memory(shape, self.dtype)
            block = np.empty(shape, self.dtype) if 0 in shape else self.source[tuple(parts)]
        block = np.moveaxis(np.asarray(block, self.dtype), self.order, range(self.ndim))
        return block[(*after, *[0] * (block.ndim - self.ndim))]

    def _spelled_out(self, key: Any) -> list[Any]:
        key = list(key) if isinstance(key, tuple) else [key]
        gap = next((i for i, index in enumerate(key) if index is ...), len(key))
        before, rest = key[:gap], key[gap + 1 :]
        if len(before) + len(rest) > self.ndim:
            raise IndexError(f"too many indices for shape {self.shape}")
        return [*before, *[slice(None)] * (self.ndim - len(before) - len(rest)), *rest]


@dataclass(frozen=True)
class Mapped:
    """Values stored as they are. It goes to another process as a path, which a memmap does not."""

    path: Path
    dtype: np.dtype
    offset: int
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        return np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)[key]


@dataclass(frozen=True, eq=False)
class Planes:
    """An array whose first axes count planes that are read one by one: pages, or files."""

    counts: Sequence[int]
    plane_shape: Sequence[int]
    dtype: np.dtype
    read: Callable[[int], np.ndarray]
    """Gives a plane by its number in C order."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.counts, *self.plane_shape)

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        outer, inner = key[: len(self.counts)], key[len(self.counts) :]
        numbers = np.arange(np.prod(self.counts, dtype=int)).reshape(self.counts)[outer]
        part = [len(range(n)[index]) for n, index in zip(self.plane_shape, inner, strict=True)]
        block = np.empty((numbers.size, *part), self.dtype)

        def fill(i: int) -> None:
            block[i] = self.read(int(numbers.flat[i])).reshape(self.plane_shape)[inner]

        # Threads would spend longer on taking turns in a small plane's header than they save.
        large = block[:1].nbytes >= 1 << 19
        list((parallel if large else map)(fill, range(numbers.size)))
        return block.reshape(*numbers.shape, *part)
