"""Turns stretches of a text into a column that holds each distinct one once, in the order in which they first come.

>>> from streammine.formats.scanning.text import padded
>>> column = encoded(padded([b"tea,jam,tea"]), np.array([0, 4, 8], np.int32), np.array([3, 7, 11], np.int32))
>>> column.dictionary.to_pylist(), column.indices.to_pylist()
(['tea', 'jam'], [0, 1, 0])
"""

import secrets
from typing import Any

import numpy as np
import pyarrow as pa

from streammine.formats.scanning.text import Places, Text
from streammine.mining.jit import inline, kernel, word_at

_WORD = 8
_FIRST_SLOTS = 1 << 16
_SEED = np.uint64(secrets.randbits(64))
"""No result depends on it. It keeps anyone from writing values that all take one slot."""


def encoded(text: Text, starts: Places, stops: Places) -> pa.DictionaryArray:
    """Return the stretches as a column of text."""
    places = np.empty(len(starts), np.int32)
    first_rows = np.empty(len(starts), np.int32)
    enough_slots = 1 << (2 * len(starts)).bit_length()
    for slots in min(_FIRST_SLOTS, enough_slots), enough_slots:  # A small table stays in the processor's cache.
        count = _number_values(text, starts, stops, _SEED, np.zeros(slots, np.int32), places, first_rows)
        if count >= 0:
            break
    firsts = starts.take(first_rows[:count])
    bounds = np.zeros(count + 1, np.int32)
    np.cumsum(stops.take(first_rows[:count]) - firsts, out=bounds[1:])
    data = np.empty(bounds[-1], np.uint8)
    _copy_values(text, firsts, bounds, data)
    values = pa.StringArray.from_buffers(count, pa.py_buffer(bounds), pa.py_buffer(data))
    return pa.DictionaryArray.from_arrays(places, values, safe=False)


def holds(column: pa.DictionaryArray, byte: bytes) -> bool:
    """Return whether any value of what `encoded` gave holds this byte."""
    return byte in column.dictionary.buffers()[2].to_pybytes()


def with_values(column: pa.DictionaryArray, values: pa.Array) -> pa.DictionaryArray:
    """Return the column with these in place of its distinct values. Some of them may be the same."""
    return values.dictionary_encode().take(column.indices)


@inline
def _first_bytes(word: Any, count: int) -> Any:
    """The word with all but its first bytes cleared."""
    return word if count >= _WORD else word & ((np.uint64(1) << np.uint64(8 * count)) - np.uint64(1))


@inline
def are_same(text: Text, start: int, other: Text, other_start: int, length: int) -> bool:
    at = 0
    while at + _WORD < length:
        if word_at(text, start + at) != word_at(other, other_start + at):
            return False
        at += _WORD
    return not _first_bytes(word_at(text, start + at) ^ word_at(other, other_start + at), length - at)


@inline
def _hash(text: Text, start: int, length: int, seed: Any) -> int:
    mixed = seed
    for at in range(0, length, _WORD):
        mixed = (mixed ^ _first_bytes(word_at(text, start + at), length - at)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return np.int64(mixed * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def _number_values(
    text: Text, starts: Places, stops: Places, seed: Any, slots: Places, places: Places, first_rows: Places
) -> int:
    """Fill in each row's place and each value's first row. Return how many there are, or -1 if the slots fill up.

    A slot holds a row's number plus one.
    """
    count = 0
    for row in range(len(starts)):
        start = starts[row]
        length = stops[row] - start
        like = row - 1  # The lines of a receipt repeat most of their cells.
        slot = -1
        while like < 0 or stops[like] - starts[like] != length or not are_same(text, start, text, starts[like], length):
            slot = (_hash(text, start, length, seed) if slot < 0 else slot + 1) & (len(slots) - 1)
            like = slots[slot] - 1
            if like < 0:
                break
        if like >= 0:
            places[row] = places[like]
            continue
        if 2 * count > len(slots):
            return -1
        slots[slot] = row + 1
        first_rows[count] = row
        places[row] = count
        count += 1
    return count


@kernel
def _copy_values(text: Text, starts: Places, bounds: Places, data: Text) -> None:
    for number in range(len(starts)):
        source = np.uint64(starts[number])
        target = np.uint64(bounds[number])
        for step in range(np.uint64(bounds[number + 1] - bounds[number])):  # Unsigned, so the loop is vectorized.
            data[target + step] = text[source + step]
