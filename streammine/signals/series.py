"""The sales and the exposure of one item or pair in any rows, and how two such levels compare.

A `Series` keeps the rows in which its item or pair sold, so the `Level` of any period is a few binary searches. Two
levels are compared by the log likelihood ratio (LLR) of two rates against one, which grows with the evidence:

>>> baseline = Level(sold=100, exposure=10_000)
>>> round(one_sided_llr(Level(sold=3, exposure=100), baseline, sign=+1), 1)
1.3
>>> round(one_sided_llr(Level(sold=30, exposure=1_000), baseline, sign=+1), 1)
11.1

Both rates are three times the baseline, but three sales may well be chance. Neither is any evidence of a fall:

>>> one_sided_llr(Level(sold=30, exposure=1_000), baseline, sign=-1)
0.0
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable
from operator import sub
from typing import Any, NamedTuple

import numpy as np

from streammine.mining.arrays import Flags, Ids, Rows, Values
from streammine.mining.itemsets import starts_of
from streammine.model import SignalKind
from streammine.signals.sales import Sales
from streammine.signals.scan import log_likelihood_ratio

_SAME_LEVEL_RATIO = 1.35
"""A rate within this ratio of its baseline is at the baseline."""
_PRIOR_SALES = 3

Period = tuple[int, int]
"""A first row, and the one after the last."""
Periods = tuple[Rows, Rows]
"""The same for many periods."""


class Level(NamedTuple):
    """The sales and the exposure of some rows."""

    sold: float
    exposure: float

    @property
    def rate(self) -> float:
        return self.sold / self.exposure if self.exposure > 0 else 0.0

    def rate_towards(self, prior: float) -> float:
        """The rate, as if a few more sales had been seen at the `prior` rate. A prior of 0 adds none."""
        return (self.sold + _PRIOR_SALES) / (self.exposure + _PRIOR_SALES / prior) if prior else self.rate


def sign_of(kind: SignalKind) -> int:
    return 1 if kind == "rising" else -1


def one_sided_llr(level: Level, baseline: Level, sign: int) -> float:
    """The LLR that the level lies above (+1) or below (-1) the baseline. It is 0 on the other side."""
    return log_likelihood_ratio(*level, *baseline) if sign * (level.rate - baseline.rate) > 0 else 0.0


def poisson_llr(count: float, expected: float, sign: int) -> float:
    """The same for a Poisson count, whose mean without a change is known."""
    if sign * (count - expected) <= 0:
        return 0.0
    return (count * math.log(count / max(expected, 1e-9)) if count else 0) - count + expected


def differ(one: float, other: float, ratio: float = _SAME_LEVEL_RATIO) -> bool:
    """Whether either is more than so many times the other."""
    return max(one, other) > ratio * min(one, other)


class Series(ABC):
    """The sales of an item or a pair, which are in `rows`. The `excluded` periods count for nothing."""

    def __init__(self, sales: Sales, items: tuple[str, ...], rows: Ids, excluded: Iterable[Period]) -> None:
        self.sales = sales
        self.items = items
        self.rows = rows
        self.excluded = _merged(excluded) if excluded else []

    def level(self, first: int, stop: int) -> Level:
        """The level of one period."""
        count, exposure = self._count_and_exposure(self._counted_between(first, stop))
        return Level(float(count), float(exposure))

    def levels(self, *periods: Period) -> list[Level]:
        return [self.level(*period) for period in periods]

    def total(self, periods: Periods) -> Level:
        """The level of the periods taken together."""
        if not len(periods[0]):
            return Level(0.0, 0.0)
        sums = map(self._counted_between, periods[0].tolist(), periods[1].tolist())
        count, exposure = self._count_and_exposure(list(map(sum, zip(*sums, strict=True))))
        return Level(float(count), float(exposure))

    def by_period(self, periods: Periods) -> tuple[Values, Values]:
        """The count and the exposure of each period."""
        return self._count_and_exposure(self._sums(periods))

    def by_store(self, first: int, stop: int) -> tuple[Values, Values]:
        """In the pooled window, each store's count in these rows, and the lines of the baskets that could add to it."""
        stores = self.sales.stores
        assert stores is not None
        is_counted = np.zeros(self.sales.size, np.bool_)
        is_counted[first:stop] = True
        for begin, end in self.excluded:
            is_counted[begin:end] = False
        at_risk = self._rows_at_risk(is_counted)
        size = int(stores.max()) + 1
        counts = np.bincount(stores[self.rows[is_counted[self.rows]]], minlength=size)
        return counts.astype(float), np.bincount(stores[at_risk], self.sales.exposures[at_risk], size).astype(float)

    def _counted_between(self, first: int, stop: int) -> list[int]:
        """The sums of the rows that are not excluded. For a few periods, Python's numbers are quicker than arrays."""
        sums = self._sums_between(first, stop)
        for begin, end in self.excluded:
            if begin < stop and first < end:
                sums = list(map(sub, sums, self._sums_between(max(first, begin), min(stop, end))))
        return sums

    def _sums_between(self, first: int, stop: int) -> list[int]:
        edges = np.array((first, stop), np.uint32)
        return [until - before for before, until in map(np.ndarray.tolist, self._sums_before(edges))]

    def _sums(self, periods: Periods) -> Values:
        """The quantities of `_sums_before`, with a column for each period."""
        edges = np.concatenate(periods).astype(np.uint32)
        before: Values = np.array(self._sums_before(edges), float)
        for first, stop in self.excluded:
            before -= self._sums_before(np.minimum(np.maximum(edges, first), stop))
        half = len(edges) // 2
        return before[:, half:] - before[:, :half]

    @abstractmethod
    def _sums_before(self, edges: Ids) -> list[Rows]:
        """The quantities that make up a level, each summed over the rows before each edge."""

    @abstractmethod
    def _count_and_exposure(self, sums: Any) -> tuple[Any, Any]:
        """The level that those quantities make, whether they are numbers or arrays."""

    @abstractmethod
    def _rows_at_risk(self, is_counted: Flags) -> Ids | Flags:
        """Those of the counted rows in which there could be a sale."""


class ItemSeries(Series):
    """An item's sales. Its exposure is all lines but its own, and those of the `ignored` items."""

    def __init__(self, sales: Sales, item: str, excluded: Iterable[Period], ignored: Iterable[str] = ()) -> None:
        super().__init__(sales, (item,), sales.rows_of(item), excluded)
        self._exposure_before = sales.index.exposure_before
        self._ignored = [sales.rows_of(other) for other in ignored if other != item]

    def per_basket(self) -> "ItemSeries":
        """The same sales, with the baskets that lack the item for exposure."""
        series = ItemSeries(self.sales, self.items[0], self.excluded)
        series._exposure_before = np.arange(self.sales.size + 1)
        return series

    def _sums_between(self, first: int, stop: int) -> list[int]:
        lines = self._exposure_before.item(stop) - self._exposure_before.item(first)
        for rows in self._ignored:
            lines -= _count_between(rows, first, stop)
        return [_count_between(self.rows, first, stop), lines]

    def _sums_before(self, edges: Ids) -> list[Rows]:
        lines = self._exposure_before[edges]
        for rows in self._ignored:
            lines -= rows.searchsorted(edges)
        return [self.rows.searchsorted(edges), lines]

    def _count_and_exposure(self, sums: Any) -> tuple[Any, Any]:
        count, lines = sums
        larger = np.maximum if isinstance(count, np.ndarray) else max
        return count, larger(lines - count, count > 0)  # A sale needs some exposure, or its rate would be 0.

    def _rows_at_risk(self, is_counted: Flags) -> Flags:
        return is_counted


class PairSeries(Series):
    """A pair's sales. Its exposure is the other lines of the rarer item's baskets, scaled by how well the commoner
    item sold. So the pair's rate holds still when only the items' own sales move.
    """

    def __init__(self, sales: Sales, items: tuple[str, ...], excluded: Iterable[Period]) -> None:
        self._rarer, self._commoner = sorted(map(sales.rows_of, items), key=len)
        super().__init__(sales, items, np.intersect1d(self._rarer, self._commoner, assume_unique=True), excluded)
        self._lines_with_rarer = starts_of(sales.exposures[self._rarer] - 1)
        self._lines_with_commoner = starts_of(sales.exposures[self._commoner] - 1)

    @property
    def confidence(self) -> float:
        """The share of the rarer item's baskets that hold the other too."""
        return len(self.rows) / max(1, len(self._rarer))

    def unscaled_levels(self, first: int, stop: int) -> list[Level]:
        """The level with three simpler exposures: all lines, and the other lines of each item's baskets."""
        count, *exposures, _ = self._sums((np.array([first]), np.array([stop])))[:, 0].tolist()
        return [Level(count, exposure) for exposure in exposures]

    def _sums_before(self, edges: Ids) -> list[Rows]:
        commoner_count = self._commoner.searchsorted(edges)
        return [
            self.rows.searchsorted(edges),
            self.sales.index.exposure_before[edges],
            self._lines_with_rarer[self._rarer.searchsorted(edges)],
            self._lines_with_commoner[commoner_count],
            commoner_count,
        ]

    def _count_and_exposure(self, sums: Any) -> tuple[Any, Any]:
        count, lines, lines_with_rarer, _, commoner_count = sums
        commoner_share = max(1, len(self._commoner)) / max(1, self.sales.index.exposure_before[-1])
        return count, lines_with_rarer * commoner_count / np.maximum(lines, 1) / commoner_share

    def _rows_at_risk(self, is_counted: Flags) -> Ids:
        return self._rarer[is_counted[self._rarer]]


def _count_between(rows: Ids, first: int, stop: int) -> int:
    """For two values, `searchsorted` would take several times as long."""
    view = rows.data
    return bisect_left(view, stop) - bisect_left(view, first)


def _merged(periods: Iterable[Period]) -> list[Period]:
    """The same rows as periods in order, none empty and none touching another."""
    merged: list[Period] = []
    for first, stop in sorted(each for each in periods if each[0] < each[1]):
        if merged and first <= merged[-1][1]:
            first, earlier_stop = merged.pop()
            stop = max(stop, earlier_stop)
        merged.append((first, stop))
    return merged
