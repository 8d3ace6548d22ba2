"""Keeps any value that a kernel can take in a row of a table of words. See `mining.parcels`."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic

ROW_WORDS = 96
"""A flat array takes seven."""


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the row that the first two arguments name, with the type of the third."""
    kind = arguments[2].type
    if context.get_abi_sizeof(kind) > 8 * ROW_WORDS:
        raise TypeError(f"{signature.args[2]} is too large for a row")
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    first_word = builder.mul(arguments[1], arguments[1].type(ROW_WORDS))
    return builder.bitcast(builder.gep(table.data, [first_word]), kind.as_pointer())


def _store(_typing: Any, table: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments))

    return numba.void(table, numba.int64, value), generate


def _load(_typing: Any, table: Any, at: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments))

    return like(table, numba.int64, like), generate


write_row: Callable[[Any, int, Any], None] = intrinsic(_store)
read_row: Callable[[Any, int, Any], Any] = intrinsic(_load)
"""What `write_row` put into this row of a table. It must have had the type of the third argument."""
