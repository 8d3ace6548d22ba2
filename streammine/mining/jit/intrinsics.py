"""Processor instructions that Numba has no name for."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

BYTES_AT_ONCE = 32


def _popcount(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, words: builder.ctpop(words[0])


popcount: Callable[[Any], int] = intrinsic(_popcount)


def _prefetch(_typing: Any, values: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, keep_near, is_data = map(cgutils.int32_t, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_near, is_data])

    return numba.void(values, numba.int64), generate


prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""Ask the processor to start loading `values[at]`. Any index will do: nothing is read."""


def _trailing_zeros(_typing: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        return builder.cttz(words[0], cgutils.false_bit)

    return numba.int64(numba.int64), generate


trailing_zeros: Callable[[int], int] = intrinsic(_trailing_zeros)


def _unaligned(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """Load a value of this kind from the array and the index that are the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer()), align=1)


def _word_at(_typing: Any, text: Any, at: Any) -> Any:
    return numba.uint64(text, numba.int64), lambda *call: _unaligned(*call, kind=ir.IntType(64))  # type: ignore[misc]


word_at: Callable[[Any, int], Any] = intrinsic(_word_at)
"""The eight bytes from `text[at]` on, with the first as the lowest. No bounds are checked."""


def _bytes_between(_typing: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(cgutils.int8_t, BYTES_AT_ONCE)
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, BYTES_AT_ONCE), None)

        def repeated(byte: Any) -> Any:
            first = builder.insert_element(ir.Constant(vector, None), byte, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, zeros)

        above_low = builder.sub(_unaligned(context, builder, signature, arguments, vector), repeated(arguments[2]))
        fits = builder.icmp_unsigned("<=", above_low, repeated(builder.sub(arguments[3], arguments[2])))
        return builder.zext(builder.bitcast(fits, ir.IntType(BYTES_AT_ONCE)), ir.IntType(64))

    return numba.int64(text, numba.int64, numba.uint8, numba.uint8), generate


bytes_between: Callable[[Any, int, int, int], int] = intrinsic(_bytes_between)
"""A bit for each of the `BYTES_AT_ONCE` from `text[at]` on that lies from low to high. No bounds are checked."""
