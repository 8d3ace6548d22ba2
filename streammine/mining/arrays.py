"""Small tools for flat arrays, shared by the kernels."""

import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streammine.mining.jit import inline

Ids = NDArray[np.uint32]
"""Items, ranks, nodes and handles. Unsigned, so that indexing with one needs no test for a negative index."""
Counts = NDArray[np.int32]
Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]
Values = NDArray[Any]
"""Measures, scores and times. They are floats, but for Python's own integers where a comparison must be exact."""
Records = NDArray[Any]
"""An array with a structured dtype. Kernels read a row's fields as attributes."""

_SHORT_SPAN = 48


@inline
def signed(number: Any) -> int:
    """An unsigned number as one that can be added to any other. Numba would make a float of the sum."""
    return int(np.int64(number))


@inline
def scramble(value: Any) -> int:
    """A well-spread hash that is never negative."""
    word = (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64((word ^ word >> np.uint64(32)) >> np.uint64(1)))


@inline
def sort_span(values: Ids, begin: int, end: int) -> None:
    """Sort `values[begin:end]`: a basket by insertion with no branch to mispredict, and a long span by Shell sort."""
    if end - begin <= _SHORT_SPAN:
        short = values[begin:end]
        for at in range(1, len(short)):
            carried = short[at]
            for before in range(at):
                short[before], carried = min(short[before], carried), max(short[before], carried)
            short[at] = carried
        return
    gap = 1
    while 9 * gap < end - begin:
        gap = 3 * gap + 1
    while gap:
        for at in range(begin + gap, end):
            value = values[at]
            hole = at
            while hole >= begin + gap and values[hole - gap] > value:
                values[hole] = values[hole - gap]
                hole -= gap
            values[hole] = value
        gap //= 3


def packed(values: list[int]) -> Ids:
    """The numbers as an array, twice as fast as by NumPy's own conversion."""
    return np.frombuffer(array.array("I", values), np.uint32)


def copied(values: NDArray[Any]) -> NDArray[Any]:
    """A copy of a flat array. NumPy's own lets go of the GIL, which a busy thread is slow to give back."""
    return np.frombuffer(bytearray(values.data), values.dtype)


def table_size(entries: int) -> int:
    """A power of two that leaves a hash table of so many entries at most half full."""
    return 2 << max(entries - 1, 4).bit_length()


def resize(values: NDArray[Any], length: int) -> None:
    """Grow with zeros, or shrink, without holding two copies. There must be no view of the array."""
    values.resize(length, refcheck=False)
