"""Reads several files as one. If all are dated, their baskets come in the order of their sales.

Each file keeps its own order, and its baskets take *turns* that follow their times but never go back:

    north.csv   09:00   09:20   2099    09:40        turns   09:00   09:20   09:40   (the last)
    south.csv   09:10   09:30                                09:10   09:30

So a wrong date neither holds a file up nor rushes it ahead. Of two equal turns the older export's comes first, and the
newer one restates it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from streammine.baskets import Baskets, Batch
from streammine.baskets.spool import Spool, Ticket
from streammine.mining.arrays import Rows, Values
from streammine.model import LONGEST_TAB

_PIECE, _PAGE = 1_000, 16_000
"""Files are set aside and read back in pieces of so many baskets, and are given in pages of so many."""
_TURNS_AT_ONCE = 64


class _File:
    """The baskets of one file that are yet to be given."""

    def __init__(self) -> None:
        self.pieces: deque[Ticket] = deque()
        self.times: list[Values] = []
        self.open_piece = Baskets.none()

    def take(self, count: int, spool: Spool[Baskets]) -> Iterator[Baskets]:
        while count:
            piece = self.open_piece or spool.get(self.pieces.popleft())
            self.open_piece = piece[count:] if count < len(piece) else Baskets.none()
            yield piece[:count]
            count -= min(count, len(piece))


def in_order_of_sales(files: Iterable[Iterable[Batch]]) -> Iterator[tuple[Batch, Rows]]:
    """Yield batches, each with how many of its baskets come from each file. All files are read before any basket."""
    with Spool[Baskets]() as spool:
        waiting = []
        for batches in files:
            waiting.append(file := _File())
            for batch in batches:
                baskets = batch.baskets
                file.times.append(baskets.rows["time"].copy())
                file.pieces += (spool.put(baskets[at : at + _PIECE].compact()) for at in range(0, len(baskets), _PIECE))
                rest = replace(batch, baskets=Baskets.none())
                if not rest.is_blank:
                    yield rest, np.zeros(0, np.int64)
        file_of_turn = _order([np.concatenate([np.zeros(0), *file.times]) for file in waiting])
        for start in range(0, len(file_of_turn), _PAGE):
            page = file_of_turn[start : start + _PAGE]
            counts = np.bincount(page)
            parts = [part for number in np.flatnonzero(counts) for part in waiting[number].take(counts[number], spool)]
            places = np.empty(len(page), np.int64)
            places[np.argsort(page, kind="stable")] = np.arange(len(page))
            yield Batch(Baskets.concatenate(parts)[places]), counts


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
        place = int(np.argmax(are_newer)) if are_newer.any() else len(ranked)
        ranked.insert(place, number)
        firsts = np.insert(firsts, place, own[0])
        lasts = np.insert(lasts, place, own[-1])
    return ranked
