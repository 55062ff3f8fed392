"""Vectors of 64 bytes for compiled code, and the prefetch hint.

The compiler's own vector loops start to pay at some 64 columns, and leave narrower rows to scalar
code. A load of part of a vector takes a row of any width at full speed. LLVM lowers each of these
to what the processor has. Positions count elements from the start of a contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, models, overload, register_model

from rosenblatt.compiled.linking import AS_A_PART
from rosenblatt.compiled.memory import INT, Stretch, call, repeat

BYTES = 64


def aligned(count: int, dtype: Any, create: Callable[..., Any] = np.empty) -> Any:
    """A flat array that starts on a cache line, since a load across two takes longer."""
    cells = create(count + BYTES, dtype)
    first = -cells.ctypes.data % BYTES // cells.itemsize
    return cells[first : first + count]


class Vector(types.Type):
    """Numbers side by side. Where a single number meets a vector, it stands in every place."""

    def __init__(self, dtype: Any, width: int | None = None) -> None:
        self.dtype = dtype
        self.width = width or 8 * BYTES // dtype.bitwidth
        super().__init__(f"v{self.width}f{dtype.bitwidth}")

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == self.dtype else None


@lower_cast(types.Float, Vector)
def _everywhere(_: Any, builder: Any, __: Any, vector: Vector, value: Any) -> Any:
    return repeat(builder, value, vector.width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


@intrinsic
def width(_: Any, array: Any) -> Any:
    """How many of the array's elements fill a vector, or a cache line."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, 8 * BYTES // array.dtype.bitwidth
    )


@intrinsic
def broadcast(_: Any, array: Any, value: Any) -> Any:
    """A vector of the array's type with `value` in every place."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeat(builder, args[1], vector.width)

    return vector(array, array.dtype), emit


@intrinsic
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """Up to `count` elements from position `at`, and zeros after them."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = context.get_value_type(vector)(None)
        return _stretch(context, builder, array, args, vector).load(zeros)

    return vector(array, types.intp, types.intp), emit


@intrinsic
def load_over(_: Any, array: Any, at: Any, count: Any, rest: Any) -> Any:
    """`load`, with the vector `rest` in place of the zeros. It also sets the type of the result."""
    vector = Vector(array.dtype, rest.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = builder.fpext(args[3], context.get_value_type(vector))
        loaded = _stretch(context, builder, array, args, vector).load(wide)
        return builder.fptrunc(loaded, args[3].type)

    return rest(array, types.intp, types.intp, rest), emit


@intrinsic
def store(_: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Write up to `count` elements from position `at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _stretch(context, builder, array, args, vector).store(args[3])

    if array.mutable and vector == Vector(array.dtype):
        return types.void(array, types.intp, types.intp, vector), emit
    return None


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one rounding where the processor can. For vectors or single numbers."""
    kind = widest(a, b, c)
    name = kind if isinstance(kind, Vector) else f"f{kind.bitwidth}"

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call(builder, f"llvm.fmuladd.{name}", args[0].type, *args)

    return kind(kind, kind, kind), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's elements, by halves."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, size = args[0], vector.width
        while size := size // 2:
            halves = (ir.VectorType(INT, size)(list(range(at, at + size))) for at in (0, size))
            sums = builder.fadd(*[builder.shuffle_vector(sums, sums, half) for half in halves])
        return builder.extract_element(sums, INT(0))

    return vector.dtype(vector), emit


@intrinsic
def between(_: Any, low: Any, vector: Any, high: Any) -> Any:
    """A whole number whose bit k says that low < vector[k] < high."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tests = builder.fcmp_ordered("<", *args[:2]), builder.fcmp_ordered("<", *args[1:])
        bits = builder.bitcast(builder.and_(*tests), ir.IntType(vector.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(vector, vector, vector), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""
    return bits(bits), lambda _, builder, __, args: builder.cttz(*args, cgutils.false_bit)


@intrinsic
def assume(_: Any, truth: Any) -> Any:
    """Promise the compiler that something is true."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.assume(*args)

    return types.void(types.boolean), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line at a position. Any position is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = context.make_array(array)(context, builder, args[0]).data
        pointer = builder.bitcast(builder.gep(start, [args[1]]), ir.IntType(8).as_pointer())
        to_read, keep_close, as_data = INT(0), INT(3), INT(1)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, keep_close, as_data)

    return types.void(array, types.intp), emit


@intrinsic(prefer_literal=True)
def on_stack(_: Any, count: Any, lanes: Any) -> Any:
    """Room for `count` vectors of `lanes` doubles: a pointer to vectors, and one to numbers.

    Both sizes are constants. The compiler knows that nothing else reaches this memory.
    """
    if not all(isinstance(size, types.IntegerLiteral) for size in (count, lanes)):
        return None
    vector = Vector(types.float64, lanes.literal_value)
    pointers = types.Tuple([types.CPointer(vector), types.CPointer(types.float64)])

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_value_type(vector), count.literal_value)
        numbers = builder.bitcast(room, ir.DoubleType().as_pointer())
        return context.make_tuple(builder, pointers, [room, numbers])

    return pointers(count, lanes), emit


def _define(operation: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        kind = widest(a, b)
        return kind(kind, kind), lambda _, builder, __, args: emit(builder, *args)

    @overload(operation, jit_options={"forceinline": True, **AS_A_PART})
    def _(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: apply(a, b)) if isinstance(widest(a, b), Vector) else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def widest(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), kinds[0])


def _stretch(context: Any, builder: Any, array: Any, args: Any, vector: Vector) -> Stretch:
    cells, at, count = args[:3]
    return Stretch(
        context, builder, context.make_array(array)(context, builder, cells), at, count, vector
    )
