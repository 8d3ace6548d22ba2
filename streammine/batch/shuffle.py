"""One sort on disk that parts the segments, drops resent baskets, and shuffles the rest.

SQLite does the sorting, in an unnamed file and a fixed amount of memory. The order within a segment is that of a hash,
so any part of it is a fair sample of the whole, whatever the seasons did.
"""

import sqlite3
from array import array
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter
from zlib import crc32
from zoneinfo import ZoneInfo

import numpy as np

from streammine.batch.basket_file import BasketFile, needing_disk, written_to_disk
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.mining.vocabulary import Vocabulary
from streammine.model import Basket
from streammine.stream.identities import has_time_of_day

_BLOCK_BASKETS = 2_000
_Row = tuple[str | None, bytes, int]


class Shuffle:
    """Sorts an input's baskets into a file for each segment."""

    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self.vocabulary = Vocabulary()
        self.read = 0
        """How many baskets came, resends included."""

    def segments(self, baskets: Iterable[Basket]) -> Generator[tuple[str | None, BasketFile], None, None]:
        """Each segment in order of name, with a file that lasts until the next. A basket's items are sorted."""
        with needing_disk(sqlite3.OperationalError), closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE baskets (segment, hash, identity, items)")
            database.executemany("INSERT INTO baskets VALUES (?, ?, ?, ?)", self._rows(iter(baskets)))
            with_last_row = "SELECT segment, items, max(rowid) FROM baskets GROUP BY segment, hash, identity"
            rows = database.execute(f"{with_last_row} HAVING length(items) ORDER BY segment, hash, identity")
            for segment, its_rows in groupby(rows, itemgetter(0)):
                with written_to_disk(_blocks(its_rows)) as file:
                    yield segment, file

    def _rows(self, baskets: Iterator[Basket]) -> Iterator[tuple[str | None, int, bytes, bytes]]:
        """A row for each basket. The last row with each identity counts, and a cancellation is one with no items.

        An identity is made as `stream.identities` makes a key: where the time is only a date, it includes the items.
        """
        while block := list(islice(baskets, _BLOCK_BASKETS)):
            sets = self.vocabulary.encode([basket.items for basket in block])
            for basket, items in zip(block, sets.to_lists(), strict=True):
                self.read += 1
                packed = array("I", sorted(items)).tobytes()
                name = f"{basket.time} {basket.till} {basket.id}" if basket.has_identity else f"{self.read}"
                identity = name.encode() + (b"" if has_time_of_day(basket.time, self._zone) else packed)
                yield basket.segment, crc32(identity), identity, b"" if basket.cancelled else packed


def _blocks(rows: Iterator[_Row]) -> Iterator[Itemsets]:
    while baskets := [items for _, items, _ in islice(rows, _BLOCK_BASKETS)]:
        items = np.frombuffer(bytearray().join(baskets), np.uint32)
        lengths = np.fromiter(map(len, baskets), np.int64) // items.itemsize
        yield Itemsets(starts_of(lengths), items, np.ones(len(baskets), np.int32))
