"""Item codes to a miner's ids. A log holds codes, so that lines are netted before --level applies."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from streammine.baskets import Baskets, copy_rows
from streammine.baskets.digests import keyed
from streammine.mining.arrays import Flags, Ids, Values
from streammine.mining.vocabulary import Vocabulary
from streammine.stream.log.layout import Encoded
from streammine.stream.log.netting import Tallies

_QUARTER_HOUR = 900
"""Midnight, wherever it is, falls on a multiple of this."""
_NO_QUANTITIES = np.zeros(0)
_NO_AMOUNTS = np.zeros(0, np.int64)


class CodeBook:
    """What the logs of one miner share: the ids of codes and items, and the memory in which lines are netted."""

    def __init__(self, zone: ZoneInfo, levels: Mapping[str, str] | None = None) -> None:
        self.vocabulary = Vocabulary()
        self.levels = levels or {}
        self.item_of = np.zeros(0, np.uint32)
        """With levels, the item of each code. An id in use keeps its entry in this array for good."""
        self.secret = secrets.randbits(63)
        """The key under which customers are kept."""
        self.tallies = Tallies.of_size(0)
        self._zone = zone
        self.currencies: frozenset[str] = frozenset()
        self._last_names: Sequence[str] = ()
        self._last_ids = np.zeros(0, np.uint32)

    @property
    def has_one_currency(self) -> bool:
        return len(self.currencies) < 2

    def encode(self, baskets: Baskets) -> Encoded:
        """The baskets as a log takes them."""
        self.currencies |= baskets.currencies
        if baskets.is_sparse:
            baskets = baskets.compact()
        rows = copy_rows(baskets.rows)
        inputs = [origin.name for origin in baskets.origins]
        rows["origin"] = np.unique(inputs, return_inverse=True)[1].take(rows["origin"])  # One number for each input.
        if rows["customer"].any():
            rows["customer"] = keyed(rows["customer"], self.secret)
        return Encoded(
            rows,
            ~has_time_of_day(rows["time"], self._zone),
            np.zeros(len(rows), bool),
            self._ids_of_names(baskets.names).take(baskets.codes),
            _NO_QUANTITIES if baskets.quantities is None else baskets.quantities,
            _NO_AMOUNTS if baskets.amounts is None else baskets.amounts,
        )

    def _ids_of_names(self, names: Sequence[str]) -> Ids:
        """The pages of one file share their names, which may be a whole catalog."""
        if names is not self._last_names or len(names) != len(self._last_ids):
            self._last_ids = self.ids_of(names)
            self._last_names = names
        return self._last_ids

    def ids_of(self, codes: Sequence[str]) -> Ids:
        """The id of each code."""
        ids = self.vocabulary.ids_of(list(codes))
        items = self.vocabulary.ids_of(list(map(self.levels.get, codes, codes))) if self.levels else None
        size = len(self.vocabulary.names)
        if size > len(self.tallies.by_code):
            self.tallies = Tallies.of_size(size + size // 2)
        if items is not None:
            if size > len(self.item_of):
                self.item_of = np.resize(self.item_of, 2 * size)
            self.item_of[ids] = items
        return ids

    def keep_only(self, codes: Iterable[Ids], items: Iterable[Ids]) -> None:
        """Free the id of all but these codes, their items, and these items."""
        self._last_names = ()
        codes = list(codes)
        of_codes = [self.item_of[each] for each in codes] if self.levels else []
        self.vocabulary.keep_only([*codes, *of_codes, *items])
        self.item_of = self.item_of.copy()


def has_time_of_day(times: Values, zone: ZoneInfo) -> Flags:
    """False for NaN, and for the midnight that a bare date is read as."""
    is_timed: Flags = ~np.isnan(times)
    doubtful = np.flatnonzero(np.floor(times / _QUARTER_HOUR) * _QUARTER_HOUR == times)
    if len(doubtful):
        distinct, places = np.unique(times[doubtful], return_inverse=True)
        is_timed[doubtful] = np.take([not _is_midnight(each, zone) for each in distinct.tolist()], places)
    return is_timed


@lru_cache(maxsize=1024)
def _is_midnight(moment: float, zone: ZoneInfo) -> bool:
    try:
        day = datetime.fromtimestamp(moment, zone).date()
        return moment % 86_400 == 0 or datetime.combine(day, time(), zone).timestamp() == moment
    except (OverflowError, ValueError):  # a count window takes any time
        return True
