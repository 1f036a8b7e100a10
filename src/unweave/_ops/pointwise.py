"""Formulas of one voxel, written once: compiled into vector loops, or run on a device's arrays.

A `formula` takes numbers and tuples of numbers, and gives a tuple. It has no branch, and besides
arithmetic it uses only other formulas and the functions here.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils

from .._core.arrays import Array, is_numpy, namespace
from .._core.jit import _OPTIONS, leaf
from .._core.threadpool import parallel, spans
from .flat import RUN
from .grid import blank

type Values = tuple[Any, ...]
"""The components of a vector or a tensor: numbers in a kernel, and arrays on a device."""

intrinsic: Any = extending.intrinsic  # whose callers leave out the first argument
_INLINED: Any = {"fastmath": _OPTIONS["fastmath"], "error_model": "numpy", "forceinline": True}
_TUPLES: Any = types.BaseTuple
_MOST_ROWS = 16
_STAGGER = 1104  # floats: an odd number of cache lines, and more than a page
_NUMBERS = int, float, tuple


def formula[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call a function, which stays plain Python for arrays."""
    return extending.register_jitable(**_INLINED)(function)


def compiled_as[F: Callable[..., Any]](scalar: Callable[..., Any]) -> Callable[[F], F]:
    """Give a function of arrays the form `scalar` that it has in kernels."""

    def register(function: F) -> F:
        extending.overload(function, _INLINED, strict=False)(lambda *_: scalar)
        return function

    return register


@compiled_as(lambda value: np.float32(value))
def real(value: float) -> Any:
    """A constant that keeps the arithmetic in float32."""
    return float(value)


@compiled_as(lambda x: np.sqrt(x))
def sqrt(x: Any) -> Any:
    return namespace(x).sqrt(x)


@compiled_as(lambda condition, a, b: a if condition else b)
def where(condition: Any, a: Any, b: Any) -> Any:
    return namespace(condition).where(condition, a, b)


@formula
def clip(x: Any, low: float, high: float) -> Any:
    x = where(x > real(low), x, real(low))
    return where(x < real(high), x, real(high))


@formula
def dot(a: Values, b: Values) -> Any:
    total = a[0] * b[0]
    for k in range(1, len(a)):
        total = total + a[k] * b[k]
    return total


def pointwise(
    function: Callable[..., Values], count: int, *arguments: Any, out: Array | None = None
) -> Array:
    """The `count` maps that a formula gives, along a first axis.

    The `arguments` are numbers, tuples of them, or float32 arrays of one shape with their
    components first, or lists of those components. The first is no number. On the host, `out` is
    used up for the result: it may be one of them.
    """
    like: Array = arguments[0][0] if isinstance(arguments[0], list) else arguments[0][0, ...]
    if not is_numpy(like):
        values = (a if isinstance(a, _NUMBERS) else components(a) for a in arguments)
        return namespace(like).stack(function(*values))
    out = maps(count, like.shape, like) if out is None else out
    flat = tuple(_single(a) if isinstance(a, _NUMBERS) else rows(a) for a in arguments)
    loop, results = _loop(function), rows(out)
    parallel(lambda run: loop(flat, results, run.start, run.stop), spans(out[0].size, 1 << 17))
    return out


def maps(count: int, shape: Sequence[int], like: Array) -> Array:
    """Room for that many maps. On the host they are staggered, so as not to share cache lines."""
    if not is_numpy(like):
        return blank("empty", (count, *shape), "float32", like)
    size = math.prod(shape)
    return np.empty((count, size + _STAGGER), np.float32)[:, :size].reshape(count, *shape)


def components(array: Array) -> Values:
    if isinstance(array, list):
        return tuple(array)
    return tuple(array[k, ...] for k in range(array.shape[0]))


def rows(array: np.ndarray) -> Values:
    """Each component as a flat array, for `at`."""
    return tuple(np.ascontiguousarray(component, np.float32).reshape(-1) for component in array)


def _single(numbers: Any) -> Any:
    return tuple(map(np.float32, numbers)) if isinstance(numbers, tuple) else np.float32(numbers)


@cache
def _loop(function: Callable[..., Values]) -> Callable[..., None]:
    def loop(arguments: Values, out: Values, start: int, stop: int) -> None:
        results = scratch()
        for first in range(start, stop, RUN):
            length = min(RUN, stop - first)
            for x in range(length):
                values = function(*at(arguments, first + x))
                for k in range(len(values)):
                    results[k * RUN + x] = values[k]
            for k in range(len(out)):
                row = out[k][first:]
                for x in range(length):
                    row[x] = results[k * RUN + x]

    loop.__qualname__ = f"loop_{function.__name__}"  # each has its own file in Numba's cache
    return leaf(loop)


@intrinsic
def at(_: Any, nested: Any, index: Any) -> Any:
    """In a kernel: nested tuples, with each flat array replaced by its element at `index`."""

    def typed(kind: Any) -> Any:
        if isinstance(kind, _TUPLES):
            return types.Tuple([typed(part) for part in kind.types])
        return kind.dtype if isinstance(kind, types.Array) else kind

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def read(kind: Any, value: Any) -> Any:
            if isinstance(kind, _TUPLES):
                parts = map(read, kind.types, cgutils.unpack_tuple(builder, value), strict=True)
                return context.make_tuple(builder, typed(kind), list(parts))
            if not isinstance(kind, types.Array):
                return value
            data = context.make_array(kind)(context, builder, value).data
            return builder.load(builder.gep(data, [arguments[1]], inbounds=True))

        return read(nested, arguments[0])

    return typed(nested)(nested, types.intp), build


@intrinsic
def scratch(_: Any) -> Any:
    """In a kernel: rows of `RUN` floats on the stack. As no array is there, loops vectorise."""

    def build(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float32), _MOST_ROWS * RUN)

    return types.CPointer(types.float32)(), build
