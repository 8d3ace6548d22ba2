"""Hands one kernel any number of values of one type, such as the arrays of many trees.

A kernel is compiled for one length of tuple, and Numba's lists need its runtime. So each value is copied, just as a
kernel sees it, into a row of a table. An array is there only as its address, and the caller must keep it alive:

    trees = [first.arrays, second.arrays]            @kernel
    count_nodes(pack(trees), trees[0])               def count_nodes(table, like):
                                                         for at in range(len(table)):
                                                             tree = read_row(table, at, like)
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streammine.mining.arrays import Rows
from streammine.mining.jit import ROW_WORDS, brief_kernel, write_row


def pack(values: Sequence[Any]) -> Rows:
    """A table of values that Numba sees as one type. None of their arrays may be freed or resized while it is used."""
    table = np.empty((len(values), ROW_WORDS), np.int64)
    for at, value in enumerate(values):
        _pack(table, at, value)
    return table


@brief_kernel
def _pack(table: Rows, at: int, value: Any) -> None:
    write_row(table, at, value)
