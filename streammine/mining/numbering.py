"""Numbers distinct names in the order they first come.

A dictionary would do, but a shop's hundred thousand codes are scattered objects, and each look-up waits for memory
several times. Here the names lie side by side as UTF-8, and are read eight bytes at a time. No name may hold a NUL.
"""

import secrets
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, Records, Words, resize, scramble, table_size
from streammine.mining.jit import inline, kernel, popcount

_ENTRY = np.dtype([("start", "u4"), ("hash", "u4")])
_LOW_BITS = np.uint64(0x0101010101010101)
_HIGH_BITS = np.uint64(0x8080808080808080)
_ONE = np.uint64(1)


class _NameTable(NamedTuple):
    words: Words
    """Each name, followed by at least one NUL and up to the end of a word."""
    entries: Records
    """By number. One more says where the next name will start."""
    slots: Ids
    """An open hash table of numbers, plus one."""
    seed: int = secrets.randbits(62)
    """Random, so that no input can be made to collide."""


class Numbering:
    """A hash table from names to the numbers 0, 1, 2 and so on."""

    def __init__(self) -> None:
        self.size = 0
        self._table = _NameTable(np.zeros(0, np.uint64), np.zeros(1, _ENTRY), np.zeros(0, np.uint32))

    def numbers_of(self, names: list[str]) -> tuple[Ids, list[str]]:
        """The number of each name, and the names that got theirs just now."""
        data = ("\0".join(names) + "\0" * 17).encode(errors="surrogatepass")  # A read runs on into the next word.
        text = np.frombuffer(data, np.uint64, len(data) // 8)
        known = self.size
        self._make_room(known + len(names), self._table.entries["start"][known] + len(names) + len(text))
        numbers, firsts = np.empty((2, len(names)), np.uint32)
        self.size, read = _number(self._table, known, text, numbers, firsts)
        if names and read != len(data) - 16:
            raise ValueError("an item's name holds a NUL")
        return numbers, [names[at] for at in firsts[: self.size - known].tolist()]

    def _make_room(self, names: int, words: int) -> None:
        if words > len(self._table.words):
            resize(self._table.words, words + words // 4)
        if 2 * names > len(self._table.slots):
            self._table = self._table._replace(slots=np.zeros(table_size(names), np.uint32))
            resize(self._table.entries, len(self._table.slots) // 2 + 1)
            _enter_all(self._table, self.size)


@inline
def _read_word(text: Words, at: int) -> tuple[np.uint64, int, bool]:
    """The eight bytes from `at`, or those up to and with a NUL. Also how many they are, and whether there was a NUL."""
    shift = np.uint64(8 * (at & 7))
    word = text[at >> 3] >> shift | text[(at >> 3) + 1] << _ONE << np.uint64(63) - shift
    nuls = (word - _LOW_BITS) & ~word & _HIGH_BITS  # Its lowest set bit lies in the first NUL.
    wanted = nuls ^ nuls - _ONE
    return word & wanted, popcount(wanted) >> 3, nuls != 0


@inline
def _are_equal(words: Words, start: int, other_start: int, length: int) -> bool:
    differences = np.uint64(0)
    for at in range(length):
        differences |= words[start + at] ^ words[other_start + at]
    return not differences


@kernel
def _number(table: _NameTable, known: int, text: Words, numbers: Ids, firsts: Ids) -> tuple[int, int]:
    """Number the names in `text`, and list in `firsts` where each new one came. Returns the size and bytes read."""
    words, entries, slots, seed = table
    size = known
    read = 0
    for at in range(len(numbers)):
        # The name is written where it would go if it were new.
        start = entries[size].start
        length = 0
        hashed = seed
        taken = 0
        ended = False
        while not ended:
            words[start + length], taken, ended = _read_word(text, read + 8 * length)
            hashed = scramble(hashed ^ np.int64(words[start + length]))
            length += 1
        read += 8 * (length - 1) + taken
        slot = hashed & (len(slots) - 1)
        while slots[slot] and not _are_equal(words, entries[slots[slot] - 1].start, start, length):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            entries[size].hash, entries[size + 1].start, firsts[size - known] = hashed, start + length, at
            size = slots[slot] = size + 1
        numbers[at] = slots[slot] - 1
    return size, read


@kernel
def _enter_all(table: _NameTable, size: int) -> None:
    for number in range(size):
        slot = table.entries[number].hash & (len(table.slots) - 1)
        while table.slots[slot]:
            slot = (slot + 1) & (len(table.slots) - 1)
        table.slots[slot] = number + 1
