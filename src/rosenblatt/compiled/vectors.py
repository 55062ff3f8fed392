"""Vectors of 64 bytes for compiled code, and the prefetch hint.

The compiler's own vector loops start to pay at some 64 columns, and leave narrower rows to scalar
code. A load of part of a vector takes a row of any width at full speed. LLVM lowers each of these
to what the processor has. Positions count elements from the start of a contiguous array.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, models, overload, register_model

from rosenblatt.compiled.decorators import AS_A_PART

BYTES = 64

_INT = ir.IntType(32)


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
    return _repeat(builder, value, vector.width)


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
        return _repeat(builder, args[1], vector.width)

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
            halves = (ir.VectorType(_INT, size)(list(range(at, at + size))) for at in (0, size))
            sums = builder.fadd(*[builder.shuffle_vector(sums, sums, half) for half in halves])
        return builder.extract_element(sums, _INT(0))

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
        to_read, keep_close, as_data = _INT(0), _INT(3), _INT(1)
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
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def widest(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), kinds[0])


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _repeat(builder: Any, value: Any, size: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, size)(None), value, _INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT, size)(None))


@dataclass(frozen=True)
class _Stretch:
    """Up to `count` elements of an array from position `at`, as a vector of type `kind`.

    On x86 a mask moves them at no cost. ARM has none, and LLVM would test and move each element on
    its own. So there one jump chooses among plain moves of each length.
    """

    context: Any
    builder: Any
    array: Any
    at: Any
    count: Any
    kind: Any

    def load(self, rest: Any) -> Any:
        """The vector `rest` fills the other places."""
        builder = self.builder
        self._check_bounds()
        if self._has_masks:
            name = f"llvm.masked.load.{self.kind}.p0"
            source = self._pointer(rest.type.element, self.kind.width)
            return call(builder, name, rest.type, source, _INT(1), self._mask(), rest)
        result = cgutils.alloca_once_value(builder, rest)
        for size in self._each_size():
            part = builder.load(self._pointer(rest.type.element, size), align=1)
            places = range(self.kind.width)
            widened = self._shuffled(part, part, [min(place, size - 1) for place in places])
            from_either = [place if place < size else len(places) + place for place in places]
            builder.store(self._shuffled(widened, rest, from_either), result)
        return builder.load(result)

    def store(self, vector: Any) -> None:
        builder = self.builder
        self._check_bounds()
        if self._has_masks:
            name = f"llvm.masked.store.{self.kind}.p0"
            target = self._pointer(vector.type.element, self.kind.width)
            call(builder, name, ir.VoidType(), vector, target, _INT(1), self._mask())
            return
        for size in self._each_size():
            part = self._shuffled(vector, vector, list(range(size)))
            builder.store(part, self._pointer(vector.type.element, size), align=1)

    @property
    def _has_masks(self) -> bool:
        platform, processor, _ = self.context.codegen().magic_tuple()
        return platform.startswith("x86") and processor != "generic"

    def _each_size(self) -> Iterator[int]:
        """What the caller emits for a size runs only when so many elements are to be moved."""
        builder, width = self.builder, self.kind.width
        blocks = {size: builder.append_basic_block() for size in range(1, width + 1)}
        partly, done = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(self._is_whole(), blocks[width], partly)
        builder.position_at_end(partly)
        switch = builder.switch(self.count, done)
        for size, block in blocks.items():
            if size < width:
                switch.add_case(self.count.type(size), block)
            builder.position_at_end(block)
            yield size
            builder.branch(done)
        builder.position_at_end(done)

    @property
    def _width(self) -> Any:
        return self.count.type(self.kind.width)

    def _is_whole(self) -> Any:
        return self.builder.icmp_signed(">=", self.count, self._width)

    def _pointer(self, element: Any, size: int) -> Any:
        first = self.builder.gep(self.array.data, [self.at])
        return self.builder.bitcast(first, ir.VectorType(element, size).as_pointer())

    def _shuffled(self, first: Any, second: Any, places: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INT, len(places))(places))

    def _mask(self) -> Any:
        builder, size = self.builder, self.kind.width
        places = ir.VectorType(_INT, size)(list(range(size)))
        return builder.icmp_signed(
            "<", places, _repeat(builder, builder.trunc(self.count, _INT), size)
        )

    def _check_bounds(self) -> None:
        """Under NUMBA_BOUNDSCHECK, both ends must be in the array."""
        if not config.BOUNDSCHECK:
            return
        builder, one = self.builder, self.count.type(1)
        taken = builder.select(self._is_whole(), self._width, self.count)
        with builder.if_then(builder.icmp_signed(">=", taken, one)):
            for end in self.at, builder.add(self.at, builder.sub(taken, one)):
                cgutils.do_boundscheck(self.context, builder, end, self.array.nitems)


def _stretch(context: Any, builder: Any, array: Any, args: Any, vector: Vector) -> _Stretch:
    cells, at, count = args[:3]
    return _Stretch(
        context, builder, context.make_array(array)(context, builder, cells), at, count, vector
    )
