"""Arrays whose values are read or worked out only when sliced, and ways through them in parts."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import memory
from .arrays import as_array, is_dask, is_lazy, to_host
from .boxes import Box

_PART = 1 << 25  # bytes: in larger parts nothing is read or written faster


class ArrayProxy:
    """A lazy array that takes integers, slices and ``...``. A subclass reads boxes."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def read(self, box: Box) -> np.ndarray:
        """The values in a box that is not empty. Its slices ascend, and have all three numbers."""
        raise NotImplementedError

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The shape of what has to be decoded at once. None if single values can be read."""
        return None

    @property
    def streamed(self) -> bool:
        """Whether it is one chunk that can be read a little at a time, from first to last."""
        return False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def transpose(self, order: Sequence[int]) -> ArrayProxy:
        return turned(self, order)

    def astype(self, dtype: Any) -> ArrayProxy:
        same = np.dtype(dtype) == self.dtype
        return self if same else _Derived(np.asarray, (self,), self.shape, np.dtype(dtype))

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        runs: list[range] = []
        after: list[Any] = []
        for n, index in zip(self.shape, self._spelled_out(key), strict=True):
            if isinstance(index, slice):
                runs.append(range(n)[index])
                after.append(slice(None, None, 1 if runs[-1].step > 0 else -1))
            else:
                first = range(n)[operator.index(index)]
                runs.append(range(first, first + 1))
                after.append(0)
        if not all(runs):
            return np.empty(list(map(len, runs)), self.dtype)[tuple(after)]
        return np.asarray(self.read(tuple(map(_ascending, runs))), self.dtype)[tuple(after)]

    def _spelled_out(self, key: Any) -> list[Any]:
        key = list(key) if isinstance(key, tuple) else [key]
        gap = next((i for i, index in enumerate(key) if index is ...), len(key))
        before, rest = key[:gap], key[gap + 1 :]
        if len(before) + len(rest) > self.ndim:
            raise IndexError(f"too many indices for shape {self.shape}")
        return [*before, *[slice(None)] * (self.ndim - len(before) - len(rest)), *rest]


def part(array: Any, box: Box) -> np.ndarray:
    """That part of any kind of array, on the host."""
    return to_host(as_array(array[box]))


def turned(array: Any, order: Sequence[int], flipped: Sequence[int] = ()) -> Any:
    """`array` with its axes in that `order`, and then those `flipped` reversed. Nothing is read."""
    if list(order) == sorted(order) and not flipped:
        return array
    if is_lazy(array) and not is_dask(array):
        shape = tuple(array.shape[axis] for axis in order)
        return _Turned(array, tuple(order), tuple(flipped), shape, np.dtype(array.dtype))
    return np.flip(array.transpose(order), tuple(flipped))


def derived(function: Callable[..., Any], arrays: Sequence[Any], ndim: int, dtype: Any) -> Any:
    """``function(*arrays)``, lazy if they are. It works voxel by voxel along `ndim` first axes."""
    if any(is_lazy(array) and not is_dask(array) for array in arrays):
        return _Derived(function, tuple(arrays), tuple(arrays[0].shape[:ndim]), np.dtype(dtype))
    return function(*arrays)


def part_bytes() -> int:
    """How much of an array to handle at a time."""
    return min(_PART, (memory.setting() or 16 * _PART) // 16)


def tiles(array: Any, chunks: Sequence[Any] | None = None) -> list[Box]:
    """Boxes of bounded size that cover `array` in C order, each of whole `chunks`: else its own."""
    own = None if getattr(array, "streamed", False) else getattr(array, "chunks", None)
    chunks = chunks or own or [1] * len(array.shape)
    edges = [
        np.append(np.arange(0, n, c), n) if isinstance(c, int | np.integer) else np.cumsum([0, *c])
        for n, c in zip(array.shape, chunks, strict=True)
    ]
    sides = [int(np.diff(marks).max()) for marks in edges]
    room = part_bytes() // np.dtype(array.dtype).itemsize
    for axis in reversed(range(len(edges))):
        joined = max(1, room // math.prod(sides))
        edges[axis] = np.append(edges[axis][:-1:joined], edges[axis][-1])
        sides[axis] = int(np.diff(edges[axis]).max())
        room *= len(edges[axis]) == 2  # so that tiles of single values are runs of them
    runs = [[slice(a, b, 1) for a, b in itertools.pairwise(marks.tolist())] for marks in edges]
    return list(itertools.product(*runs))


def _ascending(run: range) -> slice:
    return slice(min(run[0], run[-1]), max(run[0], run[-1]) + 1, abs(run.step))


@dataclass(frozen=True, eq=False)
class _Turned(ArrayProxy):
    source: Any
    order: tuple[int, ...]
    flipped: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def chunks(self) -> tuple[int, ...] | None:
        own = getattr(self.source, "chunks", None)
        return own and tuple(own[axis] for axis in self.order)

    @property
    def streamed(self) -> bool:
        return getattr(self.source, "streamed", False)

    def read(self, box: Box) -> np.ndarray:
        runs = [
            _ascending(range(n)[:: -1 if axis in self.flipped else 1][box[axis]])
            for axis, n in enumerate(self.shape)
        ]
        values = part(self.source, tuple(runs[axis] for axis in np.argsort(self.order)))
        return np.flip(values.transpose(self.order), self.flipped)


@dataclass(frozen=True, eq=False)
class _Derived(ArrayProxy):
    function: Callable[..., Any]
    arrays: tuple[Any, ...]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def chunks(self) -> tuple[int, ...] | None:
        known = [a.chunks for a in self.arrays if getattr(a, "chunks", None) and not is_dask(a)]
        return (
            tuple(max(own[axis] for own in known) for axis in range(self.ndim)) if known else None
        )

    @property
    def streamed(self) -> bool:
        return any(getattr(array, "streamed", False) for array in self.arrays)

    def read(self, box: Box) -> np.ndarray:
        return self.function(*(part(array, box) for array in self.arrays))
