"""Parts the segments of an input that may be larger than memory, settles its orders, and shuffles its baskets.

The input is dealt into `Piles` by the digests of its orders, so that all that is said of an order lies in one pile.
Each pile fits in memory and goes through a basket log, as a smaller input would whole. A pile is also a fair sample of
the input, whatever the seasons did.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace

import numpy as np

from streammine.baskets import Baskets, Origin
from streammine.baskets.piles import PILES, Piles
from streammine.baskets.spool import Spool, Ticket
from streammine.batch.basket_file import BasketFile, written_to_disk
from streammine.batch.in_memory import WholeInput
from streammine.mining.itemsets import Itemsets
from streammine.rules.baskets import KnownReceipts
from streammine.settings.input import InputSettings

PILE_LINES = 500_000
_BLOCK_BASKETS = 2_000


class Shuffle:
    """Sorts an input's baskets into a file for each segment."""

    def __init__(self, settings: InputSettings, *, keeps_customers: bool = False) -> None:
        self._keeps_customers = keeps_customers
        self._customers: defaultdict[str | None, list[np.ndarray]] = defaultdict(list)
        self._settings = settings
        self._random = np.random.default_rng(0)
        self.codes = WholeInput(settings).codes
        self.read = 0
        """How many baskets came, resends included."""

    def segments(self, batches: Iterable[Baskets]) -> Generator[tuple[str | None, BasketFile], None, None]:
        """Each segment in order of name, with a file that lasts until the next. A basket's items are sorted."""
        with Spool[Itemsets]() as blocks:
            tickets: defaultdict[str | None, list[Ticket]] = defaultdict(list)
            for pile in self._piles(batches):
                whole = WholeInput.of([pile], self._settings, self.codes)
                self.read += whole.read
                for segment, log in whole.logs.items():
                    snapshot = log.snapshot()
                    rows = self._random.permutation(snapshot.sales_between())
                    if self._keeps_customers:
                        known = snapshot.customers(rows)
                        self._customers[segment].append(np.zeros(len(rows), np.int64) if known is None else known)
                    for start in range(0, len(rows), _BLOCK_BASKETS):
                        block = snapshot.baskets(rows[start : start + _BLOCK_BASKETS])
                        tickets[segment].append(blocks.put(_with_sorted_items(block)))
            for segment in sorted(tickets, key=lambda name: name or ""):
                with written_to_disk(map(blocks.get, tickets[segment])) as file:
                    yield segment, file

    def receipts(self, segment: str | None) -> KnownReceipts:
        """The customers of a segment's file, if they were kept."""
        return KnownReceipts(np.concatenate(self._customers[segment]) if self._keeps_customers else None)

    def _piles(self, batches: Iterable[Baskets]) -> Iterator[Baskets]:
        with Piles(self._pile_of, Baskets.concatenate, _compact_part, PILE_LINES) as piles:
            for baskets in batches:
                baskets = baskets.compact()
                origins = [Origin(each.name, error_if_repeated=each.error_if_repeated) for each in baskets.origins]
                piles.add(replace(baskets, origins=origins), len(baskets.codes))
            yield from piles

    def _pile_of(self, baskets: Baskets) -> np.ndarray:
        rows = baskets.rows
        keys = np.where(rows["key_on_any_till"], rows["key_on_any_till"], rows["key"])
        return np.where(keys, keys, self._random.integers(PILES, size=len(keys))) % PILES


def _compact_part(baskets: Baskets, rows: np.ndarray) -> Baskets:
    return baskets[rows].compact()


def _with_sorted_items(baskets: Itemsets) -> Itemsets:
    rows = np.repeat(np.arange(baskets.size), baskets.lengths)
    return baskets._replace(items=np.sort(rows << 32 | baskets.items).astype(np.uint32))
