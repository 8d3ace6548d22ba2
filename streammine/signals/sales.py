"""A window's baskets as rows in order of time, with the rows of each item."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Counts, Ids, Rows, Values
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.scan import MIN_SALES, NO_RANK, SalesIndex, count_items, fill_rows

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
END_SAMPLE = 9
"""Nothing has checked the times of a count window, and one till's clock may be years out. So its first and last times
are each taken as the median of so many."""
_MAX_EXPOSURE = 4
"""No basket counts as more than so many ordinary ones, or a few large ones would pass for a busy day."""
_WHOLESALE_RATIO, _MIN_WHOLESALE_LINES = 12, 50
"""A basket of so many times the mean size, and at least so many lines, is a wholesale order and is left out."""
_MAX_SECONDS, _MIN_ROWS = 4 * WEEK + 2 * HOUR, 1_000
"""The rows go back four weeks, or further for so many baskets. Over months every item drifts, and that is no news."""


@dataclass(frozen=True)
class WindowView:
    """A window as it is handed over, with its baskets in any order."""

    baskets: Itemsets
    stamps: Values
    times: Values | None
    """In a count window, the time of each basket or NaN. None where the stamps are times."""
    vocabulary: Vocabulary
    start: float
    end: float
    """The window holds the stamps from `start` up to this one."""
    span: float
    """From the start to the end of a full window."""
    zone: ZoneInfo
    stores: Rows | None = None
    """In the pooled window, the number of each basket's store."""


class Sales:
    """A window's baskets as rows, oldest first. It indexes the items that sell enough, and the `tracked` ones."""

    def __init__(self, view: WindowView, tracked: list[str]) -> None:
        lines = view.baskets.lengths
        max_lines = max(_MIN_WHOLESALE_LINES, _WHOLESALE_RATIO * len(view.baskets.items) / max(1, len(lines)))
        inside = np.flatnonzero((view.start <= view.stamps) & (view.stamps < view.end) & (lines <= max_lines))
        order = inside[np.argsort(view.stamps[inside], kind="stable")]
        times = view.stamps[order] if view.times is None else _rising_times(view.times[order])
        too_old = 0 if times is None else _count_too_old(times)
        order = order[too_old:]

        self.size, self.stamps = len(order), view.stamps[order]
        self.times = None if times is None else times[too_old:]
        """None if the baskets have none, or come in no order of time."""
        self.stores = None if view.stores is None else view.stores[order]
        self.is_by_time, self.zone = view.times is None, view.zone
        self.start, self.end = float(self.stamps[0]) if too_old else view.start, view.end
        self.span = self.end - self.start if too_old else view.span

        lines = lines[order]
        self.mean_lines = float(lines.sum()) / max(1, self.size)
        self.exposures = np.minimum(lines, math.ceil(_MAX_EXPOSURE * self.mean_lines))
        """The lines that each row counts for."""
        tracked_ids, self._names = view.vocabulary.ids_of(tracked), view.vocabulary.names
        self._ids, rank_of, rows = _rows_by_item(view, order, tracked_ids)
        self._ranks = dict(zip(tracked, rank_of[tracked_ids].tolist(), strict=True))
        self.index = SalesIndex(rows, lines, starts_of(self.exposures))

    def name_of(self, rank: int) -> str:
        """The name of an indexed item. Few are ever asked for, so only these are entered for `rows_of`."""
        name = self._names[int(self._ids[rank])]
        self._ranks[name] = rank
        return name

    def rows_of(self, item: str) -> Ids:
        """The rows that hold an item which is tracked, or which `name_of` has named."""
        rank, rows = self._ranks[item], self.index.rows
        return rows.items[rows.starts[rank] : rows.starts[rank + 1]]

    def row_at(self, stamp: float) -> int:
        """The first row from this stamp on."""
        return int(self.stamps.searchsorted(stamp))

    def stamp_at(self, time: float) -> float:
        """In a count window, the stamp that goes with a time."""
        if self.times is None or math.isinf(time):
            return time
        return float(self.stamps[row]) if (row := int(self.times.searchsorted(time))) < self.size else self.end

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
        return self.span if self.is_by_time else self.seconds * self.span / max(1, self.size)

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


def _rows_by_item(view: WindowView, order: Rows, tracked_ids: Ids) -> tuple[Rows, Counts, Itemsets]:
    """The id of each rank, the rank of each id, and the rows of each rank. `order` has each row's basket."""
    is_left_out = np.ones(view.baskets.size, np.bool_)
    is_left_out[order] = False
    counts = np.zeros(len(view.vocabulary.names), np.int64)
    count_items(view.baskets, np.flatnonzero(is_left_out), counts)

    is_indexed = counts >= MIN_SALES
    is_indexed[tracked_ids] = True
    items = np.flatnonzero(is_indexed)
    items = items[np.argsort(-counts[items], kind="stable")]
    rank_of = np.full(len(counts), NO_RANK, np.int32)
    rank_of[items] = np.arange(len(items))

    starts = starts_of(counts[items])
    rows = Itemsets(starts, np.empty(starts[-1], np.uint32), counts[items].astype(np.int32))
    fill_rows(view.baskets, order, rank_of, rows, starts.copy())
    return items, rank_of, rows


def _count_too_old(times: Values) -> int:
    if len(times) <= _MIN_ROWS:
        return 0
    return min(int(times.searchsorted(times[-1] - _MAX_SECONDS)), len(times) - _MIN_ROWS)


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
