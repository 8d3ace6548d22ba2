"""How much of each item was sold in each period of a window, which is enough to tell that most items have not changed.

A period is about a fifth as long as it is old, so some fifty cover a window and yet show its last minutes:

    |         |         |    |    |    |    |  |  |  |  ||||| newest

As time goes on, periods are merged and never split, as in the exponential histogram of Datar, Gionis, Indyk and
Motwani ("Maintaining stream statistics over sliding windows", 2002). So the counts are kept up by reading only the
baskets from the earliest change on. A look that makes up for earlier ends adds an edge at each, and one between.

An item is a *suspect* if its sales since some edge differ from those before it. Here jam stops at basket 400:

>>> source = WindowSource.of([["tea", "jam" if n % 3 == 0 and n < 400 else f"cake {n % 50}"] for n in range(550)])
>>> (suspects,), _ = Screen().suspects(source, [550.0], Scale(max_lines=50, max_exposure=8, lookback=550), 14.0)
>>> [source.vocabulary.names[item] for item in suspects]
['jam']
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Rows, Values
from streammine.mining.itemsets import Itemsets, items_at, starts_of
from streammine.mining.jit import inline, kernel
from streammine.signals.candidates import SCREEN, STOP_SCREEN
from streammine.signals.sales import DAY, DOMINANT_SHARE, Scale
from streammine.signals.scan import MIN_SALES, count_items, llr_over
from streammine.signals.source import StoreBaskets, WindowSource

_SHORTEST_SHARE = 1 / 4096
_PERIODS_OF_A_LENGTH = 4
_LENGTHS = 9
"""The newest periods are this share of the window. After every so many, they are twice as long."""
_LLR_SHARE = 0.75
"""A change that starts within a period shows at least this share of its LLR from one of that period's edges."""
_MIN_KEPT_BASKETS = 30_000
"""A smaller window is counted afresh at each look, which is quick, and takes no memory in between."""
_LONGEST_SHORT_STOP = 1.5 * DAY
_MAX_AGE = 0.55
_MAX_STOP_AGE = 0.7
_MIN_RISE = 15
"""The limits of the scan of items, each a little wider."""


class _Limits(NamedTuple):
    """What makes an item a suspect."""

    llr: float
    stop_llr: float
    """Enough for a short stop."""
    stops: Rows
    """For each end, the period after its last."""
    first_short_stops: Rows
    """For each end, the first period in which a stop that begins is short."""


class Screen:
    """The counts of one window's items by period."""

    def __init__(self) -> None:
        self.changed_from = -math.inf
        """The earliest stamp of a basket that has been added, amended or cancelled since the last count."""
        self._names: list[str] | None = None
        """The names of the ids that were counted, or None if the counts are not kept."""
        self._newest = -math.inf
        self._edges: Values = np.zeros(0)
        """The first stamp of each period."""
        self._counts: Counts = np.zeros((0, 0), np.int32)
        """By period and item, with a last column for the items that are too rare to count."""
        self._exposures: Rows = np.zeros(0, np.int64)

    def suspects(
        self, source: WindowSource, ends: Sequence[float], scale: Scale, threshold: float
    ) -> tuple[list[Ids], Ids]:
        """The items that may be candidates at each of these ends, and the items that may be dominant."""
        is_kept = source.size >= _MIN_KEPT_BASKETS and len(ends) == 1
        if self._names is not source.vocabulary.names or not is_kept:
            self.changed_from = -math.inf
            self._newest = -math.inf
        items = self._count(source, ends, scale, is_kept=is_kept)
        stops = np.append(self._edges.searchsorted(ends[:-1]), len(self._edges))
        short_stop = _LONGEST_SHORT_STOP if source.is_by_time else math.inf
        sold_before = np.zeros((len(self._edges) + 1, len(items)), np.int32)
        _accumulate(self._counts, sold_before)
        limits = _Limits(
            llr=_LLR_SHARE * SCREEN * threshold,
            stop_llr=_LLR_SHARE * STOP_SCREEN * threshold,
            stops=stops,
            first_short_stops=self._edges.searchsorted(np.array(ends) - short_stop),
        )
        is_suspect = np.zeros((len(ends), len(items)), np.bool_)
        _screen(sold_before, starts_of(self._exposures), limits, np.empty(len(items), np.bool_), is_suspect)
        is_dominant = sold_before[-1] > DOMINANT_SHARE / 2 * self._exposures.sum()
        self._names = source.vocabulary.names if is_kept else None
        if not is_kept:
            self._counts = np.zeros((0, 0), np.int32)
        return [items[each] for each in is_suspect], items[is_dominant]

    def _count(self, source: WindowSource, ends: Sequence[float], scale: Scale, *, is_kept: bool) -> Ids:
        """Bring the counts up to date, and return the item of each of their columns."""
        start = max(source.start, ends[0] - scale.lookback)
        firm = int(self._edges.searchsorted(min(self.changed_from, self._newest, source.end), "right")) - 1
        since = float(self._edges[firm]) if firm > 0 and self._edges[firm] > start else source.start
        newest, totals = _survey(source.parts(since), source, count=not is_kept)
        newest = max(newest, since)

        size = len(source.vocabulary.names)
        items = np.arange(size) if is_kept else np.flatnonzero(totals >= MIN_SALES)
        column_of = np.full(size, len(items), np.uint32)
        column_of[items] = np.arange(len(items))
        edges = _edges(start, newest, ends, scale.lookback)
        counts = np.zeros((len(edges), len(items) + 1), np.int32)
        exposures = np.zeros(len(edges), np.int64)
        if since > source.start:
            # A period that has partly left the window stays whole, and so only lengthens the baseline a little.
            for old in np.flatnonzero(self._edges[1 : firm + 1] > start).tolist():
                new = max(0, int(edges.searchsorted(self._edges[old], "right")) - 1)
                counts[new, : self._counts.shape[1] - 1] += self._counts[old, :-1]
                exposures[new] += self._exposures[old]
        for part in source.parts(since):
            periods = np.append(edges, source.end).searchsorted(part.stamps, "right") - 1
            _add(part.baskets, periods, column_of, scale.max_lines, scale.max_exposure, counts, exposures)

        self._edges = edges
        self._counts = counts
        self._exposures = exposures
        self._newest = newest
        self.changed_from = math.inf
        return items.astype(np.uint32)


def _survey(parts: Iterable[StoreBaskets], source: WindowSource, *, count: bool) -> tuple[float, Rows]:
    """The newest stamp in the window, and with `count` how many of these baskets hold each item."""
    newest = -math.inf
    totals = np.zeros(len(source.vocabulary.names) if count else 0, np.int64)
    for part in parts:
        newest = part.stamps.max(where=part.stamps < source.end, initial=newest)
        if count:
            count_items(part.baskets, np.zeros(0, np.int64), totals)
    return float(newest), totals


def _edges(start: float, newest: float, ends: Sequence[float], lookback: float) -> Values:
    """The first stamp of each period. Those for a later `newest` are among those for an earlier one, or after it."""
    unit = 2.0 ** math.floor(math.log2(max(1, lookback * _SHORTEST_SHARE)))
    edges = _units_before(int(newest // unit)) * unit
    if len(ends) > 1:
        earlier = np.array(ends[:-1])
        step = (ends[-1] - ends[0]) / len(earlier)
        edges = np.unique(np.concatenate([edges, earlier, earlier - step / 2, ends[0] - step * np.arange(1, 4)]))
    return np.append(start, edges[edges > start])


@lru_cache(256)
def _units_before(newest: int) -> Values:
    edges = set()
    for length in (2**power for power in range(_LENGTHS)):
        periods = 2 * _PERIODS_OF_A_LENGTH if length < 2 ** (_LENGTHS - 1) else 8 * _PERIODS_OF_A_LENGTH
        edges |= {(newest // length - back) * length for back in range(periods)}
    return np.array(sorted(edges), float)


@kernel
def _add(
    baskets: Itemsets,
    periods: Rows,
    column_of: Ids,
    max_lines: float,
    max_exposure: int,
    counts: Counts,
    exposures: Rows,
) -> None:
    for row in range(len(periods)):
        items = items_at(baskets, row)
        period = periods[row]
        if 0 <= period < len(exposures) and len(items) <= max_lines:
            exposures[period] += min(len(items), max_exposure)
            sold = counts[period]
            for item in items:
                sold[column_of[item]] += 1


@kernel
def _accumulate(counts: Counts, sold_before: Counts) -> None:
    for period in range(len(counts)):
        for item in range(sold_before.shape[1]):
            sold_before[period + 1, item] = sold_before[period, item] + counts[period, item]


@kernel
def _screen(sold_before: Counts, lines_before: Rows, limits: _Limits, is_odd: Flags, is_suspect: Flags) -> None:
    """Mark, for each end, the items whose sales since some edge differ from those before it."""
    for end in range(len(limits.stops)):
        stop = limits.stops[end]
        totals = sold_before[stop]
        all_lines = lines_before[stop]
        for start in range(stop - 1, 0, -1):
            lines = all_lines - lines_before[start]
            earlier = sold_before[start]
            if lines > all_lines * _MAX_STOP_AGE:
                break
            if lines_before[start] == lines_before[start + 1]:
                continue
            stop_llr = limits.stop_llr if start >= limits.first_short_stops[end] else limits.llr
            _mark_odd(totals, earlier, lines / all_lines, stop_llr, is_odd)
            for item in range(len(totals)):
                if is_odd[item]:
                    count = int(totals[item] - earlier[item])
                    if totals[item] >= MIN_SALES and (not count or lines <= all_lines * _MAX_AGE):
                        min_llr = limits.llr if count else stop_llr
                        is_suspect[end, item] |= llr_over(min_llr, 0, count, int(totals[item]), lines, all_lines) > 0


@inline
def _mark_odd(totals: Counts, earlier: Counts, share: float, llr: float, is_odd: Flags) -> None:
    """Mark what may reach the LLR, by Pearson's statistic. This loop has no branch, and takes many items at once."""
    part = np.float32(share)
    bound = np.float32(llr * share * (1 - share) * 0.9)
    for item in range(len(totals)):
        total = np.float32(totals[item])
        count = np.float32(totals[item] - earlier[item])
        excess = count - total * part
        is_odd[item] = (excess * excess > bound * total) & ((excess < 0) | (count >= np.float32(_MIN_RISE)))
