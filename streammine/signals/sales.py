"""A window's baskets as rows in order of time, with the rows of each item."""

import copy
import math
from bisect import bisect_left
from datetime import datetime
from functools import cached_property, reduce
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Counts, Ids, Records, Rows, Values
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.signals.scan import MIN_SALES, NO_RANK, SalesIndex, count_items, fill_rows
from streammine.signals.source import WindowCopy, WindowSource

HOUR = 3_600
DAY = 86_400
WEEK = 604_800
END_SAMPLE = 9
"""Nothing has checked the times of a count window, and one till's clock may be years out. So its first and last times
are each taken as the median of so many."""
DOMINANT_SHARE = 0.05
"""An item with this share of all lines moves every other item's share when it changes, so it then leaves exposure."""
_MAX_EXPOSURE = 4
"""No basket counts as more than so many ordinary ones, or a few large ones would pass for a busy day."""
_WHOLESALE_RATIO = 12
_MIN_WHOLESALE_LINES = 50.0
"""A basket of so many times the mean size, and at least so many lines, is a wholesale order and is left out."""
MAX_SECONDS = 4 * WEEK + 2 * HOUR
_MIN_ROWS = 1_000
"""The rows go back four weeks, or further for so many baskets. Over months every item drifts, and that is no news."""


class Scale(NamedTuple):
    """How a window's baskets are measured."""

    max_lines: float
    """A longer basket is a wholesale order."""
    max_exposure: int
    lookback: float
    """How far the rows go back from the end of a full window, in stamps."""


class Sales:
    """A window's baskets as rows, oldest first. It indexes the items that sell enough, and the `tracked` ones."""

    def __init__(
        self, source: WindowSource, copied: WindowCopy, tracked: list[str], earliest_end: float = math.inf
    ) -> None:
        """The rows go back far enough for an evaluation at `earliest_end`."""
        lines = copied.lines
        stamps = copied.stamps
        max_lines = max(_MIN_WHOLESALE_LINES, _WHOLESALE_RATIO * int(lines.sum()) / max(1, len(lines)))
        # One store's baskets are nearly in order, which only the stable sort makes use of.
        order = np.argsort(stamps, kind="stable" if copied.stores is None else None)
        is_inside = (source.start <= stamps) & (stamps < source.end)
        order = order[(is_inside & (lines <= max_lines))[order]]
        stamps = stamps[order]
        times = stamps if copied.times is None else _rising_times(copied.times[order])

        self.is_by_time = source.is_by_time
        self.zone = source.zone
        self.end = source.end
        lookback = _lookback(source, stamps, times)
        self.start = max(source.start, min(source.end, earliest_end) - lookback)
        self.lookback = lookback
        """How far the rows go back in a full window, in stamps. It is at most `window_span`."""
        self.window_span = source.span
        too_old = int(stamps.searchsorted(self.start))
        order = order[too_old:]
        self.size = len(order)
        self.stamps = stamps[too_old:]
        self.times = None if times is None else times[too_old:]
        """None if the baskets have none, or come in no order of time."""
        self.stores = None if copied.stores is None else copied.stores[order]

        lines = lines[order]
        self.mean_lines = float(lines.sum()) / max(1, self.size)
        self.scale = Scale(max_lines, math.ceil(_MAX_EXPOSURE * self.mean_lines), lookback)
        self.exposures = np.minimum(lines, self.scale.max_exposure)
        """The lines that each row counts for."""
        tracked_ids = source.vocabulary.ids_of(tracked)
        self._names = source.vocabulary.names
        self._ids, rank_of, rows = _rows_by_item(copied.baskets, order, tracked_ids, len(self._names))
        self._ranks = dict(zip(tracked, rank_of[tracked_ids].tolist(), strict=True))
        self.index = SalesIndex(rows, lines, starts_of(self.exposures))

        left_out = np.flatnonzero(is_inside & ((copied.lines > max_lines) | (copied.stamps < self.start)))
        self._left_out = copied.baskets.take(left_out)
        self._left_out_stamps = copied.stamps[left_out]
        self._read_money = source.read_money
        self._sold_at: dict[tuple[str, ...], Values] = {}

    def until(self, end: float) -> "Sales":
        """The sales as they were at an earlier end. No basket is copied."""
        if end >= self.end:
            return self
        size = self.row_at(end)
        earlier = copy.copy(self)
        for cached in "seconds", "local_times":
            vars(earlier).pop(cached, None)
        earlier._sold_at = {}
        earlier.end = end
        earlier.size = size
        earlier.stamps = self.stamps[:size]
        earlier.exposures = self.exposures[:size]
        earlier.times = None if self.times is None else self.times[:size]
        earlier.stores = None if self.stores is None else self.stores[:size]
        earlier.index = self.index.first(size)
        return earlier

    def name_of(self, rank: int) -> str:
        """The name of an indexed item. Few are ever asked for, so only these are entered for `rows_of`."""
        name = self._names[int(self._ids[rank])]
        self._ranks[name] = rank
        return name

    def track_unsold(self, item: str) -> None:
        """Track an item that is known to be in no basket of the window."""
        self._ranks.setdefault(item, NO_RANK)

    def rows_of(self, item: str) -> Ids:
        """The rows that hold an item which is tracked, or which `name_of` has named."""
        rank = self._ranks[item]
        rows = self.index.rows
        if rank == NO_RANK:
            return rows.items[:0]
        return rows.items[rows.starts[rank] : rows.starts[rank] + rows.counts[rank]]

    def sold_at(self, items: tuple[str, ...]) -> Values:
        """The stamps of all the baskets that hold these items, in order, whether or not they are rows."""
        if items not in self._sold_at:
            stamps = self.stamps[reduce(np.intersect1d, map(self.rows_of, items))]
            if len(self._left_out.items) and all(self._ranks[item] != NO_RANK for item in items):
                others = reduce(np.intersect1d, map(self._left_out_with, items))
                if len(others):
                    stamps = np.sort(np.append(stamps, self._left_out_stamps[others]), kind="stable")
            self._sold_at[items] = stamps[: stamps.searchsorted(self.end)]
        return self._sold_at[items]

    def _left_out_with(self, item: str) -> Rows:
        """Which of the baskets that are no rows hold the item."""
        (lines,) = (self._left_out.items == self._ids[self._ranks[item]]).nonzero()
        holders: Rows = self._left_out.starts.searchsorted(lines, "right") - 1
        return holders

    def count(self, items: tuple[str, ...], since: float, until: float) -> int:
        """How many of those lie from one stamp up to another."""
        stamps = self.sold_at(items).data
        return max(0, bisect_left(stamps, until) - bisect_left(stamps, since))

    def money(self, items: tuple[str, ...], since: float) -> Records | None:
        """The `stamp` and `amount` of the orders with money for these items, from a stamp on, rows or not."""
        found = self._read_money([items], since)
        return found[0] if found else None

    @property
    def middle(self) -> float:
        """The stamp of the middle row."""
        return float(self.stamps[self.size // 2])

    @property
    def newest(self) -> float:
        """Just after the stamp of the last row."""
        return math.nextafter(float(self.stamps[-1]), math.inf)

    def row_at(self, stamp: float) -> int:
        """The first row from this stamp on."""
        return int(self.stamps.searchsorted(stamp))

    def stamp_at(self, time: float) -> float:
        """In a count window, the stamp that goes with a time."""
        if self.times is None or math.isinf(time):
            return time
        row = int(self.times.searchsorted(time))
        return float(self.stamps[row]) if row < self.size else self.end

    def is_in_last_day(self, row: int) -> bool:
        """Whether the rows from this one on have times, and cover less than a day."""
        return self.times is not None and bool(self.times[-1] - self.times[row] < DAY)

    @cached_property
    def seconds(self) -> float:
        """The time from the first basket to the last, or 0 without times."""
        return 0.0 if self.times is None or not self.size else float(self.times[-1] - self.times[0])

    @property
    def seconds_when_full(self) -> float:
        """The time that the window covers when it is full."""
        return self.lookback if self.is_by_time else self.seconds * self.lookback / max(1, self.size)

    @cached_property
    def local_times(self) -> Values:
        """The times as the shop's clock shows them, so that a week later is the same hour across a clock change."""
        assert self.times is not None
        if self.zone.key == "UTC":
            return self.times
        hour_starts = np.flatnonzero(np.diff(self.times // HOUR, prepend=-np.inf))
        offsets = [_utc_offset(time, self.zone) for time in self.times[hour_starts].tolist()]
        return np.maximum.accumulate(self.times + np.repeat(offsets, np.diff(hour_starts, append=self.size)))


def first_and_last(times: Values) -> tuple[float, float]:
    """The first and last of a count window's times, which are at least `END_SAMPLE` and none of them NaN."""
    return np.sort(times[:END_SAMPLE])[END_SAMPLE // 2], np.sort(times[-END_SAMPLE:])[END_SAMPLE // 2]


def _rows_by_item(baskets: Itemsets, order: Rows, tracked_ids: Ids, ids: int) -> tuple[Rows, Counts, Itemsets]:
    """The id of each rank, the rank of each id, and the rows of each rank. `order` has each row's basket."""
    is_left_out = np.ones(baskets.size, np.bool_)
    is_left_out[order] = False
    counts = np.zeros(ids, np.int64)
    count_items(baskets, np.flatnonzero(is_left_out), counts)

    is_indexed = counts >= MIN_SALES
    is_indexed[tracked_ids] = True
    items = np.flatnonzero(is_indexed)
    items = items[np.argsort(-counts[items], kind="stable")]
    rank_of = np.full(len(counts), NO_RANK, np.int32)
    rank_of[items] = np.arange(len(items))

    starts = starts_of(counts[items])
    rows = Itemsets(starts, np.empty(starts[-1] + 1, np.uint32), counts[items].astype(np.int32))
    fill_rows(baskets, order, rank_of, rows, starts.copy())
    return items, rank_of, rows._replace(items=rows.items[:-1])


def _lookback(source: WindowSource, stamps: Values, times: Values | None) -> float:
    """How far back from its end a full window is read."""
    if times is None or len(times) <= _MIN_ROWS:
        return source.span
    too_old = min(int(times.searchsorted(times[-1] - MAX_SECONDS)), len(times) - _MIN_ROWS)
    if too_old:
        return source.end - float(stamps[too_old])
    if source.is_by_time:
        return min(source.span, max(MAX_SECONDS, source.end - float(stamps[0])))
    return min(source.span, (source.end - float(stamps[0])) * MAX_SECONDS / float(times[-1] - times[0]))


def _utc_offset(time: float, zone: ZoneInfo) -> float:
    offset = datetime.fromtimestamp(time, zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _rising_times(times: Values) -> Values | None:
    """The times of a count window's baskets, made to rise. None unless nearly all have one, and come about in order."""
    known = np.flatnonzero(~np.isnan(times))
    if len(known) < max(END_SAMPLE, 0.9 * len(times)):
        return None
    next_known = known[np.searchsorted(known, np.arange(len(times))).clip(max=len(known) - 1)]
    times = times[next_known]
    first, last = first_and_last(times)
    rising: Values = np.sort(times, kind="stable").clip(first, last)
    is_near_its_place = np.abs(rising - times) <= (last - first) / 10
    return rising if last > first and np.mean(is_near_its_place) > 0.8 else None
