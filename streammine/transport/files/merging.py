"""Reads several files as one. If all are dated, their baskets come in the order of their sales.

Each file keeps its own order, and its baskets take *turns* that follow their times but never go back:

    north.csv   09:00   09:20   2099    09:40        turns   09:00   09:20   09:40   (the last)
    south.csv   09:10   09:30                                09:10   09:30

So a wrong date neither holds a file up nor rushes it ahead. Of two equal turns the older export's comes first, and the
newer one restates it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streammine.baskets import Baskets, Batch
from streammine.baskets.spool import Spool, Ticket
from streammine.mining.arrays import Rows, Values
from streammine.model import LONGEST_TAB

_PIECE, _PAGE = 1_000, 16_000
"""Files are set aside and read back in pieces of so many baskets, and are given in pages of so many."""
_TURNS_AT_ONCE = 64


class Files(NamedTuple):
    """The batches of one file, or of several that were read together. Then a basket's origin is its file's number."""

    batches: Iterable[Batch]
    file_count: int = 1


class _SetAside:
    """Baskets that wait on disk, numbered as they came. A piece is in memory from its first basket until its last."""

    def __init__(self, spool: Spool[Baskets]) -> None:
        self._spool = spool
        self._tickets: list[Ticket] = []
        self._bounds = [0]
        self._open: dict[int, Baskets] = {}
        self._taken: Counter[int] = Counter()

    def add(self, baskets: Baskets) -> None:
        for start in range(0, len(baskets), _PIECE):
            piece = baskets[start : start + _PIECE].compact()
            self._tickets.append(self._spool.put(piece))
            self._bounds.append(self._bounds[-1] + len(piece))

    def take(self, numbers: Rows) -> Baskets:
        pieces = np.searchsorted(self._bounds, numbers, side="right") - 1
        by_piece = np.argsort(pieces, kind="stable")
        groups = np.split(by_piece, np.flatnonzero(np.diff(pieces[by_piece])) + 1)
        parts = [self._take_from(int(pieces[own[0]]), numbers[own]) for own in groups]
        return Baskets.concatenate(parts)[np.argsort(by_piece)]

    def _take_from(self, piece: int, numbers: Rows) -> Baskets:
        baskets = self._open.pop(piece, None) or self._spool.get(self._tickets[piece])
        self._taken[piece] += len(numbers)
        if self._taken[piece] < len(baskets):
            self._open[piece] = baskets
        return baskets[numbers - self._bounds[piece]]


def in_order_of_sales(readings: Iterable[Files]) -> Iterator[tuple[Batch, Rows]]:
    """Yield batches, each with how many of its baskets come from each file. All files are read before any basket."""
    with Spool[Baskets]() as spool:
        waiting = _SetAside(spool)
        times = [np.zeros(0)]
        files = [np.zeros(0, np.int32)]
        file_count = 0
        for reading in readings:
            for batch in reading.batches:
                rows = batch.baskets.rows
                if len(rows):
                    waiting.add(batch.baskets)
                    times.append(rows["time"].copy())
                    files.append(file_count + rows["origin"] * (reading.file_count > 1))
                rest = replace(batch, baskets=Baskets.none())
                if not rest.is_blank:
                    yield rest, np.zeros(0, np.int64)
            file_count += reading.file_count
        file_of = np.concatenate(files)
        by_file = np.argsort(file_of, kind="stable")
        file_of_turn = _order(np.split(np.concatenate(times)[by_file], np.cumsum(np.bincount(file_of))[:-1]))
        numbers = np.empty_like(by_file)
        numbers[np.argsort(file_of_turn, kind="stable")] = by_file
        for start in range(0, len(numbers), _PAGE):
            page = slice(start, start + _PAGE)
            yield Batch(waiting.take(numbers[page])), np.bincount(file_of_turn[page])


def _order(times: list[Values]) -> Rows:
    """For each turn, the number of the file that has it."""
    numbers = [number for number, own in enumerate(times) if len(own)]
    if not numbers or any(2 * np.count_nonzero(np.isnan(times[number])) > len(times[number]) for number in numbers):
        return np.repeat(np.arange(len(times)), list(map(len, times)))
    turns = {number: _turns(times[number]) for number in numbers}
    ranked = _older_exports_first(turns)
    _advance_openings([turns[number] for number in ranked])
    files = np.repeat(ranked, [len(turns[number]) for number in ranked])
    return files[np.argsort(np.concatenate([turns[number] for number in ranked]), kind="stable")]


def _turns(times: Values) -> Values:
    """Times that never go back, and are the same if these never do."""
    blocks = np.full((-(-len(times) // _TURNS_AT_ONCE), _TURNS_AT_ONCE), np.inf)
    blocks.reshape(-1)[: len(times)] = np.where(np.isnan(times), -np.inf, times)
    blocks.sort(axis=1)
    blocks[1:] = np.maximum(blocks[1:], blocks[:-1, _TURNS_AT_ONCE // 2, None])
    return np.minimum.accumulate(blocks.reshape(-1)[: len(times)][::-1])[::-1]


def _advance_openings(ranked: list[Values]) -> None:
    """Bring forward the first turns of each file that a newer one spans, which may restate receipts that it cut."""
    firsts = np.array([own[0] for own in ranked])
    lasts = np.array([own[-1] for own in ranked])
    for rank, own in enumerate(ranked):
        earliest = firsts[rank:][lasts[rank:] >= own[0]].min()
        if earliest < own[0]:
            opening = own[: own.searchsorted(own[0] + LONGEST_TAB)]
            opening[:] = np.maximum(opening - LONGEST_TAB, earliest)


def _older_exports_first(turns: dict[int, Values]) -> list[int]:
    """The files as they were given, but each before those that begin no earlier and end later."""
    ranked: list[int] = []
    firsts = np.zeros(0)
    lasts = np.zeros(0)
    for number, own in turns.items():
        are_newer = (firsts >= own[0]) & (lasts > own[-1])
        for rank in np.flatnonzero(are_newer & (firsts <= own[-1])).tolist():
            # A file of corrections has far fewer baskets than the export that it amends, over the time of both.
            held = turns[ranked[rank]].searchsorted(own[-1], "right")
            are_newer[rank] = 2 * (len(own) - own.searchsorted(firsts[rank])) >= held
        place = int(np.argmax(are_newer)) if are_newer.any() else len(ranked)
        ranked.insert(place, number)
        firsts = np.insert(firsts, place, own[0])
        lasts = np.insert(lasts, place, own[-1])
    return ranked
