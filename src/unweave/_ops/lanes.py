"""A Numba type for 16 float32 or eight complex64 numbers, which LLVM keeps in vector registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # whose callers leave out the first argument

WIDTH, REAL_WIDTH = 8, 16
_FLOATS = ir.VectorType(ir.FloatType(), 2 * WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), 2 * WIDTH)
_FAST = ("contract",)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _FLOATS)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The numbers from flat `index` on, of a contiguous `array`. Unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, types.intp, _lanes), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing flat `index` into the cache. It may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place, number = _address(context, builder, signature, arguments), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [place.type, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [place, number(0), number(2), number(1)])

    return types.none(array, types.intp), build


@intrinsic
def swapped(_: Any, value: Any) -> Any:
    """Real and imaginary parts exchanged. Times `signs`, that is the product with i."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments * 2, _INDICES([i ^ 1 for i in range(2 * WIDTH)]))

    return _lanes(_lanes), build


@intrinsic
def signs(_: Any) -> Any:
    return _lanes(), lambda *_: _FLOATS([-1.0, 1.0] * WIDTH)


@intrinsic
def zeros(_: Any) -> Any:
    return _lanes(), lambda *_: _FLOATS(None)


@intrinsic
def transposed(_: Any, array: Any, index: Any, pitch: Any) -> Any:
    """The columns of the eight rows that `load` finds from `index` on, `pitch` apart."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, start, step = arguments
        places = (builder.add(start, builder.mul(step, step.type(i))) for i in range(WIDTH))
        rows = [
            builder.load(_address(context, builder, signature, (values, p)), align=4)
            for p in places
        ]
        for size in (4, 2, 1):  # swap the off-diagonal blocks, ever smaller
            low = [i - size + WIDTH if i & size else i for i in range(WIDTH)]
            high = [i + WIDTH if i & size else i + size for i in range(WIDTH)]
            for i in (i for i in range(WIDTH) if not i & size):
                masks = (
                    _INDICES([2 * k + part for k in mask for part in (0, 1)])
                    for mask in (low, high)
                )
                rows[i], rows[i + size] = [
                    builder.shuffle_vector(rows[i], rows[i + size], m) for m in masks
                ]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(_lanes, WIDTH)(array, types.intp, types.intp), build


@intrinsic
def add_power(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add the squared magnitudes to a contiguous float32 `array`, from flat `index` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        squares = builder.fmul(arguments[2], arguments[2], flags=_FAST)
        picks = (ir.VectorType(ir.IntType(32), WIDTH)(list(range(i, 2 * WIDTH, 2))) for i in (0, 1))
        power = builder.fadd(*(builder.shuffle_vector(squares, squares, pick) for pick in picks))
        place = builder.bitcast(
            _address(context, builder, signature, arguments), power.type.as_pointer()
        )
        builder.store(builder.fadd(builder.load(place, align=4), power), place, align=4)

    return types.none(array, types.intp, _lanes), build


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Define `operation`, part by part, for lanes and either lanes or a real number."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            left, right = arguments
            if b != _lanes:
                first = builder.insert_element(_FLOATS(None), right, ir.IntType(32)(0))
                right = builder.shuffle_vector(first, first, _INDICES(None))
            return getattr(builder, instruction)(left, right, flags=_FAST)

        return _lanes(_lanes, b if b == _lanes else types.float32), build

    @overload(operation)
    def choose(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if a == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
