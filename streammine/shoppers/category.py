"""The pairs of one category that the same customers buy, but seldom together.

A pair passes two tests.

1. More customers buy both than their breadth explains. Someone who has tried twenty yoghurts has most likely tried
   these two, so this is the test of `adjusted_lift`, with each customer's items of the category for a basket.
2. They share at most half of the baskets that those customers' own rates explain. Someone who took plain on 4 of 10
   trips to the yoghurt, and vanilla on 5, would have had both in 4 * 5 / 10 = 2 baskets had the choices been unrelated.

A category of a few items has no breadth apart from the pair, and a trip to it is nearly always a purchase of one of
them. So there the first test is waived, and the second is stricter: it counts all of a customer's baskets as trips.

A pair that passes because the two were on sale in different weeks is a *replacement*, and was no choice.

Here forty customers each take plain on three visits and vanilla on three, and never both:

>>> purchases = Purchases.of([["plain"], ["vanilla"]] * 120, customers=[1 + n // 6 for n in range(240)])
>>> (yoghurt,) = sales_by_category(purchases, [[0, 1]])
>>> (found,) = yoghurt.substitutes(yoghurt.shared_pairs())[0]
>>> found.item, found.customers, found.count, found.expected
('vanilla', 40, 0, 60.0)
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.baskets.columns import spans
from streammine.mining.arrays import Counts, Ids, Records, Rows, Values
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.mining.pairs import PAIR, PairScore, best_pairs
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.rules import BasketSet
from streammine.rules.expectation import expect
from streammine.shoppers.purchases import GUEST, Purchases

LEAST_BUYERS = 30
_LEAST_SHARED = 10
_FEW_ITEMS = 4
_DEVIATIONS = 3
_LATER_DEVIATIONS = 2
"""A pair's first test must hold against thousands of others, and its second against the few that are left."""
_LEAST_LIFT = 1.25
"""With very many customers, the least error in the fit of their breadth would otherwise pass."""
_MOST_TOGETHER = 0.5
_MOST_SAME_WEEKS = 0.4
"""Two items are replacements if their weeks alone bring the baskets that they would share down to this."""
_WEEK = 7 * 86_400
_FIRST_MONDAY = 4 * 86_400


class Substitute(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item that is bought in place of another."""

    item: str
    customers: int
    """How many bought both, at any time."""
    expected_customers: float
    count: int
    """Their baskets that hold both."""
    expected: float
    replacement: bool
    """The two sold in different weeks."""
    name: str | None = None


def sales_by_category(purchases: Purchases, categories: Sequence[list[int]]) -> Iterator["CategorySales"]:
    """The known customers' lines of each of these lists of items."""
    outside = len(categories)
    category_of = np.full(len(purchases.item_names), outside, np.min_scalar_type(outside))  # which sorts by radix
    index_of = np.zeros(len(category_of), np.uint32)
    for number, items in enumerate(categories):
        category_of[items] = number
        index_of[items] = np.arange(len(items))
    orders = purchases.sold.orders
    of_line = category_of.take(purchases.sold.items)
    of_line[(purchases.customers == GUEST).take(orders)] = outside
    customers = purchases.customer_numbers()
    baskets = np.bincount(customers, (purchases.sold.lengths > 0) & (purchases.customers != GUEST))
    by_category = np.argsort(of_line, kind="stable")
    starts = starts_of(np.bincount(of_line, minlength=outside))
    for number, items in enumerate(categories):
        lines = by_category[starts[number] : starts[number + 1]]
        codes = [purchases.item_names[item] for item in items]
        its_orders = orders[lines]
        sales = CategoryLines(index_of[purchases.sold.items[lines]], its_orders, customers[its_orders])
        yield CategorySales(codes, sales, purchases.times, baskets)


class CategoryLines(NamedTuple):
    """Some lines, with those of each order together."""

    items: Ids
    orders: Rows
    customers: Rows


class CategorySales:
    """The sales of one category. Items go by their indexes in `codes`, and a *trip* is a basket with any of them."""

    def __init__(self, codes: list[str], lines: CategoryLines, times: Values, baskets: Values) -> None:
        """`times` are those of all orders, and `baskets` says how many each customer has in all."""
        items, orders, customers = lines
        self.codes = codes
        self._items = items
        starts_trip = np.diff(orders, prepend=-1) > 0
        self._trip_of_line = np.cumsum(starts_trip) - 1
        self._times = times[orders[starts_trip]]
        shoppers, customer_of_trip = np.unique(customers[starts_trip], return_inverse=True)
        self._is_small = len(codes) <= _FEW_ITEMS
        self._all_baskets = baskets
        self._trips = baskets[shoppers] if self._is_small else np.bincount(customer_of_trip)
        self.returning = int(np.count_nonzero(self._trips > 1))
        """How many customers have made more than one trip."""
        self._by_customer = _Table(customer_of_trip[self._trip_of_line], items, len(codes))
        self._customers = self._by_customer.as_baskets()
        self.buyers: Counts = np.bincount(self._customers.items, minlength=len(codes)).astype(np.int32)

    def shared_pairs(self) -> Records:
        """The pairs with enough customers to be tested, each once. A `row` is the first item's index."""
        is_common = self.buyers >= LEAST_BUYERS
        common = np.flatnonzero(is_common).astype(np.uint32)
        score = PairScore(np.ones(len(self.codes) + 1, np.int64), 0.0, 1.0, is_common.astype(float), _LEAST_SHARED)
        runs = [np.zeros(0, PAIR)]
        for pairs in best_pairs(self._customers, self.buyers, common, score, None, Workspace()):
            pairs["row"] = common[pairs["row"]]
            runs.append(pairs[pairs["row"] < pairs["partner"]])
        return np.concatenate(runs, dtype=PAIR)

    def substitutes(self, pairs: Records) -> dict[int, list[Substitute]]:
        """Those of the pairs that pass, under each of their items."""
        if not len(pairs):
            return {}
        by_chance = self._expected_customers(pairs).round(2)
        needed = np.maximum(_LEAST_LIFT * by_chance, by_chance + _DEVIATIONS * np.sqrt(by_chance))
        shares_customers = (pairs["count"] >= needed) | self._is_small
        pairs = pairs[shares_customers]
        expected_customers = by_chance[shares_customers]

        by_trip = _Table(self._trip_of_line, self._items, len(self.codes))
        together = by_trip.products(pairs, np.ones(len(self._times)))
        expected = self._by_customer.products(pairs, 1 / self._trips).round(2)
        deviations = _DEVIATIONS if self._is_small else _LATER_DEVIATIONS
        is_apart = together <= np.minimum(_MOST_TOGETHER * expected, expected - deviations * np.sqrt(expected))
        columns = pairs["row"], pairs["partner"], pairs["count"], expected_customers, together.astype(int), expected
        rows = zip(*(each[is_apart].tolist() for each in columns), self._are_replacements(pairs[is_apart]), strict=True)

        found = defaultdict(list)
        for first, second, *figures in rows:
            found[first].append(Substitute(self.codes[second], *figures))
            found[second].append(Substitute(self.codes[first], *figures))
        return {index: sorted(substitutes, key=_rank) for index, substitutes in found.items()}

    def _expected_customers(self, pairs: Records) -> Values:
        if self._is_small:
            shares = self.buyers[pairs["row"]] / np.count_nonzero(self._all_baskets)
            if_unrelated: Values = shares * self.buyers[pairs["partner"]]
            return if_unrelated
        rules = Rules.of_pairs(pairs["row"], pairs["partner"], pairs["count"], self.buyers)
        return expect(rules, BasketSet([self._customers], self._customers.size, self.codes), Workspace()).mean

    def _are_replacements(self, pairs: Records) -> list[bool]:
        weeks = np.floor(np.nan_to_num(self._times - _FIRST_MONDAY) / _WEEK)
        _, week_of_trip, trips = np.unique(weeks, return_inverse=True, return_counts=True)
        by_week = _Table(week_of_trip[self._trip_of_line], self._items, len(self.codes))
        sales = np.bincount(self._items)
        if_even = sales[pairs["row"]] * sales[pairs["partner"]] / len(weeks)
        flags: list[bool] = (by_week.products(pairs, 1 / trips) <= _MOST_SAME_WEEKS * if_even).tolist()
        return flags


def _rank(substitute: Substitute) -> tuple[float, str]:
    return round(substitute.expected_customers - substitute.customers, 2), substitute.item


class _Table:
    """How many lines of each item each *holder* has, such as a customer or a week. Only cells above zero are kept."""

    def __init__(self, holders: Rows, items: Ids, width: int) -> None:
        self._height = int(holders.max(initial=-1)) + 1
        cells, self._counts = np.unique(items.astype(np.int64) * self._height + holders, return_counts=True)
        self._items, self._holders = np.divmod(cells, max(self._height, 1))
        self._starts = starts_of(np.bincount(self._items, minlength=width))

    def as_baskets(self) -> Itemsets:
        """The distinct items of each holder."""
        items = self._items[np.argsort(self._holders)].astype(np.uint32)
        return Itemsets(starts_of(np.bincount(self._holders)), items, np.ones(self._height, np.int32))

    def products(self, pairs: Records, weights: Values) -> Values:
        """For each pair, the sum over the holders of its two counts times the holder's weight. Rows come in order."""
        sums = np.zeros(len(pairs))
        column = np.zeros(self._height)
        firsts, starts = np.unique(pairs["row"], return_index=True)
        for first, start, end in zip(firsts, starts, [*starts[1:], len(pairs)], strict=False):
            own = slice(self._starts[first], self._starts[first + 1])
            column[self._holders[own]] = self._counts[own] * weights[self._holders[own]]
            partners = pairs["partner"][start:end]
            lengths = self._starts[partners + 1] - self._starts[partners]
            cells = spans(self._starts[partners], lengths)
            terms = column[self._holders[cells]] * self._counts[cells]
            sums[start:end] = np.add.reduceat(terms, starts_of(lengths)[:-1])
            column[self._holders[own]] = 0
        return sums
