"""The instructions that load or store the first `count` places of a vector.

On x86 a mask does that at no cost. ARM has none, and LLVM would test and move each element on its
own. So there one jump chooses among plain moves of each length.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import config
from numba.core import cgutils

INT = ir.IntType(32)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def repeat(builder: Any, value: Any, size: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, size)(None), value, INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(INT, size)(None))


@dataclass(frozen=True)
class Stretch:
    """Up to `count` elements of an array from position `at`, as a vector of type `kind`."""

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
            return call(builder, name, rest.type, source, INT(1), self._mask(), rest)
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
            call(builder, name, ir.VoidType(), vector, target, INT(1), self._mask())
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
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT, len(places))(places))

    def _mask(self) -> Any:
        builder, size = self.builder, self.kind.width
        places = ir.VectorType(INT, size)(list(range(size)))
        return builder.icmp_signed(
            "<", places, repeat(builder, builder.trunc(self.count, INT), size)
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
