"""SIMD vectors in numba, for loops that LLVM does not vectorise.

Each function's Python body says what it does; the builder above it is what runs in
compiled code. Only LLVM's portable vector instructions are used, which it splits to
suit the processor. Vectors take ``+ - * /`` with vectors or numbers.

`load` gives `VECTOR_SIZE` values everywhere. `load_wide` fills two of this processor's
registers, for loops that keep a tile in them. Arrays are C-ordered, of float32 or
float64, and an index is a non-negative integer or a tuple of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

VECTOR_SIZE = 8
_ELEMENT_INDEX = ir.IntType(32)
# A product may be fused into a sum; sums are never reordered.
_FUSED = ("contract",)


def _register_bytes() -> int:
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    if features is None:
        features = codegen.get_host_cpu_features()
    enabled = features.split(",")
    return 64 if "+avx512f" in enabled else 32 if "+avx" in enabled else 16


_WIDE_BYTES = 2 * _register_bytes()


def aligned_empty(
    shape: tuple[int, ...], dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    """Allocate on a cache line: a vector that straddles two takes two loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        number = ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType()
        self.llvm = ir.VectorType(number, count)
        super().__init__(name=f"Vector({count} x {dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _wide_vector(array: Any, *_: Any) -> _Vector:
    return _Vector(array.dtype, 8 * _WIDE_BYTES // array.dtype.bitwidth)


def _compiled_as(
    build: Callable[..., Any], result: Callable[..., Any], *kinds: Any
) -> Callable[[Any], Any]:
    """Have compiled calls of a function emit ``build(context, builder, sig, args)``.

    That holds for arguments whose numba types are instances of ``kinds``. ``result``
    maps those types to the one returned.
    """

    def typer(a: Any = None, b: Any = None, c: Any = None, d: Any = None) -> Any:
        given = [kind for kind in (a, b, c, d) if kind is not None]
        fits = len(given) == len(kinds) and all(map(isinstance, given, kinds))
        return result(*given) if fits else None

    def register(function: Any) -> Any:
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *kinds)(build)
        return function

    return register


def _address(context: Any, builder: Any, sig: Any, args: Any, span: int) -> Any:
    """Point at ``array[index]``, the first two arguments, to use ``span`` values."""
    array_type, index_type = sig.args[:2]
    if isinstance(index_type, types.Integer):
        index = [context.cast(builder, args[1], index_type, types.intp)]
    else:
        tuple_type = types.UniTuple(types.intp, len(index_type))
        index = cgutils.unpack_tuple(
            builder, context.cast(builder, args[1], index_type, tuple_type)
        )
    if array_type.layout != "C" or len(index) != array_type.ndim:
        raise TypeError("SIMD needs a C-ordered array, and an index for each axis.")
    array = context.make_array(array_type)(context, builder, args[0])
    if context.enable_boundscheck:
        last = builder.add(index[-1], index[-1].type(span - 1))
        shape = cgutils.unpack_tuple(builder, array.shape)
        for position, length in zip([*index, last], [*shape, shape[-1]], strict=True):
            cgutils.do_boundscheck(context, builder, position, length)
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _checked_slice(array: Any, index: Any, span: int) -> Any:
    """Slice ``span`` values from ``array[index]`` on: `_address`, uncompiled."""
    *leading, start = index if isinstance(index, tuple) else (index,)
    row = array[tuple(leading)]
    if not 0 <= start <= len(row) - span:
        raise IndexError(f"{span} values from {index} are outside {array.shape}.")
    return row[start : start + span]


def _broadcast(
    context: Any, builder: Any, value: Any, kind: Any, vector: _Vector
) -> Any:
    """Repeat a number in every element of a vector; leave a vector as it is."""
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, vector.dtype)
    empty = vector.llvm(ir.Undefined)
    first = builder.insert_element(empty, number, _ELEMENT_INDEX(0))
    zeros = ir.VectorType(_ELEMENT_INDEX, vector.count)(None)
    return builder.shuffle_vector(first, empty, zeros)


def _operands(context: Any, builder: Any, sig: Any, args: Any) -> list[Any]:
    return [
        _broadcast(context, builder, value, kind, sig.return_type)
        for value, kind in zip(args, sig.args, strict=True)
    ]


def _build_load(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    vector = sig.return_type
    address = _address(context, builder, sig, args, vector.count)
    address = builder.bitcast(address, vector.llvm.as_pointer())
    return builder.load(address, align=vector.dtype.bitwidth // 8)


@_compiled_as(
    _build_load,
    lambda array, _: _Vector(array.dtype, VECTOR_SIZE),
    types.Array,
    types.Type,
)
def load(array: Any, index: Any) -> Any:
    """Read `VECTOR_SIZE` values along the last axis, from ``array[index]`` on."""
    return _checked_slice(array, index, VECTOR_SIZE).copy()


@_compiled_as(_build_load, _wide_vector, types.Array, types.Type)
def load_wide(array: Any, index: Any) -> Any:
    """Read `width` values along the last axis, from ``array[index]`` on."""
    return _checked_slice(array, index, width(array)).copy()


def _build_store(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    array, _, kind = sig.args
    vector = kind if isinstance(kind, _Vector) else _Vector(array.dtype, VECTOR_SIZE)
    if vector.dtype != array.dtype or not array.mutable:
        raise TypeError(f"Cannot store {vector} in {array}.")
    address = _address(context, builder, sig, args, vector.count)
    builder.store(
        _broadcast(context, builder, args[2], kind, vector),
        builder.bitcast(address, vector.llvm.as_pointer()),
        align=vector.dtype.bitwidth // 8,
    )
    return context.get_dummy_value()


@_compiled_as(_build_store, lambda *_: types.none, types.Array, types.Type, types.Type)
def store(array: Any, index: Any, values: Any) -> None:
    """Write a vector, or one number `VECTOR_SIZE` times, from ``array[index]`` on."""
    _checked_slice(array, index, len(values) if np.ndim(values) else VECTOR_SIZE)[:] = (
        values
    )


def _build_element(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, sig, args, 1))


@_compiled_as(_build_element, lambda array, _: array.dtype, types.Array, types.Type)
def element(array: Any, index: Any) -> Any:
    """Read ``array[index]`` without numba's test for a negative index."""
    return _checked_slice(array, index, 1)[0]


def _build_width(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return context.get_constant(types.intp, _wide_vector(*sig.args).count)


@_compiled_as(_build_width, lambda _: types.intp, types.Array)
def width(array: Any) -> int:
    """Count the elements of an array that fill two registers: 32 to 128 bytes."""
    return _WIDE_BYTES // array.itemsize


def _build_full(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return _broadcast(context, builder, args[1], sig.args[1], sig.return_type)


@_compiled_as(_build_full, _wide_vector, types.Array, types.Number)
def full_wide(array: Any, value: float) -> Any:
    """Repeat a number `width` times, in an array's dtype."""
    return np.full(width(array), value, array.dtype)


def _build_indices(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return sig.return_type.llvm(vector_indices().tolist())


@_compiled_as(_build_indices, lambda: _Vector(types.float64, VECTOR_SIZE))
def vector_indices() -> Any:
    """Give 0, 1, ..., 7."""
    return np.arange(float(VECTOR_SIZE))


def _comparison(symbol: str) -> Callable[[Any], Any]:
    def build(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered(symbol, *args)
        bits = builder.bitcast(flags, ir.IntType(flags.type.count))
        return builder.zext(bits, ir.IntType(64))

    return _compiled_as(build, lambda *_: types.int64, _Vector, _Vector)


@_comparison(">")
def greater(left: Any, right: Any) -> Any:
    """Set bit i where element i of ``left`` is the greater."""
    return (left > right) @ 2 ** np.arange(len(left))


@_comparison("==")
def equal(left: Any, right: Any) -> Any:
    """Set bit i where the two elements i are equal."""
    return (left == right) @ 2 ** np.arange(len(left))


def _build_lowest_bit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.cttz(args[0], cgutils.false_bit)


@_compiled_as(_build_lowest_bit, types.unliteral, types.Integer)
def lowest_bit(bits: int) -> int:
    """Give the position of the lowest set bit."""
    return (int(bits) & -int(bits)).bit_length() - 1


def _build_where(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    left, right, chosen, other = _operands(context, builder, sig, args)
    return builder.select(builder.fcmp_ordered(">", left, right), chosen, other)


@_compiled_as(_build_where, lambda left, *_: left, _Vector, *3 * [types.Type])
def where_greater(left: Any, right: Any, chosen: Any, other: Any) -> Any:
    """Choose element by element. All but ``left`` may be numbers."""
    return np.where(left > right, chosen, other).astype(left.dtype)


# For float64 and float32: mantissa bits, exponent bias, the degree at which the Taylor
# series is exact to rounding, and the x beyond which exp(-x) counts as zero.
_EXP_CONSTANTS = {64: (52, 1023, 12, 700), 32: (23, 127, 6, 60)}


def _build_exp(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    vector, x = sig.return_type, args[0]
    mantissa, bias, degree, limit = _EXP_CONSTANTS[vector.dtype.bitwidth]
    integers = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.count)

    def constant(value: float) -> Any:
        return vector.llvm([float(value)] * vector.count)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSED), c, flags=_FUSED)

    # exp(-x) = 2^k exp(-r), with k = round(-x / ln 2). Adding `rounder` rounds k to an
    # integer and leaves k + bias, the exponent field of 2^k, in the low bits.
    rounder = constant(1.5 * 2**mantissa + bias)
    shifted = multiply_add(x, constant(-1 / math.log(2)), rounder)
    r = multiply_add(builder.fsub(shifted, rounder), constant(math.log(2)), x)
    series = constant(0)
    for k in range(degree, -1, -1):
        series = multiply_add(series, r, constant((-1) ** k / math.factorial(k)))
    scale = builder.shl(
        builder.bitcast(shifted, integers), integers([mantissa] * vector.count)
    )
    result = builder.fmul(series, builder.bitcast(scale, vector.llvm))
    in_range = builder.fcmp_ordered("<", x, constant(limit))
    return builder.select(in_range, result, constant(0))


@_compiled_as(_build_exp, lambda x: x, _Vector)
def exp_of_negative(x: Any) -> Any:
    """Give exp(-x) for x >= 0, and 0 well before it underflows."""
    return np.where(x < _EXP_CONSTANTS[8 * x.itemsize][-1], np.exp(-x), 0)


def _define_arithmetic(function: Any, instruction: str) -> None:
    def build(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        operands = _operands(context, builder, sig, args)
        return getattr(builder, instruction)(*operands, flags=_FUSED)

    _compiled_as(build, lambda left, _: left, _Vector, _Vector)(function)
    _compiled_as(build, lambda left, _: left, _Vector, types.Number)(function)
    _compiled_as(build, lambda _, right: right, types.Number, _Vector)(function)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
