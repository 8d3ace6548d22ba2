"""What shoppers buy instead: items of one category that the same customers buy, but seldom together.

A pair passes two tests, each by two standard deviations.

1. More customers buy both than their breadth explains. Someone who has tried twenty yoghurts has most likely tried
   these two, so this is the test of `adjusted_lift`, with each customer's items of the category for a basket.
2. They share at most half of the baskets that those customers' own rates explain. Someone who took plain on 4 of 10
   trips to the yoghurt, and vanilla on 5, would have had both in 4 * 5 / 10 = 2 baskets had the choices been unrelated.

A pair that passes because the two were on sale in different weeks is a *replacement*, and was no choice.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.baskets.columns import spans
from streammine.errors import InputError
from streammine.mining.arrays import Counts, Ids, Records, Rows, Values
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.mining.pairs import PAIR, PairScore, best_pairs
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.rules import BasketSet
from streammine.rules.expectation import expect
from streammine.shoppers.purchases import GUEST, Purchases

_LEAST_BUYERS = 30
_LEAST_SHARED = 10
_DEVIATIONS = 2
_MOST_TOGETHER = 0.5
_MOST_SAME_WEEKS = 0.4
"""Two items are replacements if their weeks alone bring the baskets that they would share down to this."""
_WEEK = 7 * 86_400
_FIRST_MONDAY = 4 * 86_400

NO_CUSTOMERS = "substitutes need customers, and the baskets name none: name their field with --customer-field"
NO_CATEGORIES = "substitutes need categories, and no item has one: give a --catalog with a column of them"
TOO_FEW = (
    f"too few purchases to tell substitutes: that takes two items of a category with {_LEAST_BUYERS} customers each, "
    "who come back. Use a longer period or window"
)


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


class Substitutes(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item, its baskets and customers, and its substitutes. The first shares the most customers beyond chance."""

    item: str
    count: int
    customers: int
    category: str
    substitutes: tuple[Substitute, ...]
    segment: str | None = None
    name: str | None = None


class FoundSubstitutes(NamedTuple):
    """The items that have substitutes, the best seller first."""

    items: list[Substitutes]
    note: str | None
    """Set if nothing could have been found."""


def find_substitutes(
    purchases: Purchases,
    categories: Mapping[str, str],
    limit: int | None = None,
    items: Collection[str] | None = None,
    segment: str | None = None,
) -> FoundSubstitutes:
    """The best `limit` substitutes of these items, or of all. Raises `InputError` without customers or categories."""
    if len(purchases) and not purchases.has_customers:
        raise InputError(NO_CUSTOMERS)
    totals = np.bincount(purchases.sold.items)
    sold = {purchases.item_names[item]: item for item in np.flatnonzero(totals).tolist()}
    members: defaultdict[str, list[int]] = defaultdict(list)
    for code in sorted(sold.keys() & categories.keys()):
        members[categories[code]].append(sold[code])
    if sold and not members:
        raise InputError(NO_CATEGORIES)
    asked = members.keys() if items is None else members.keys() & set(map(categories.get, items))
    chosen = {name: members[name] for name in asked if np.count_nonzero(totals[members[name]] >= _LEAST_BUYERS) > 1}

    found = []
    can_tell = not asked and bool(sold)
    for name, shelf in zip(chosen, _shelves(purchases, list(chosen.values())), strict=True):
        pairs = shelf.shared_pairs()
        can_tell |= len(pairs) > 0 and shelf.returning >= _LEAST_BUYERS
        for place, substitutes in shelf.substitutes(pairs).items():
            code = shelf.codes[place]
            if items is None or code in items:
                named = [replace(each, name=purchases.display_names.get(each.item)) for each in substitutes[:limit]]
                figures = int(totals[sold[code]]), int(shelf.buyers[place])
                found.append(
                    Substitutes(code, *figures, name, tuple(named), segment, purchases.display_names.get(code))
                )
    found.sort(key=lambda each: (-each.count, each.item))
    return FoundSubstitutes(found, None if can_tell or found else TOO_FEW)


def substitutes_by_segment(
    segments: Mapping[str | None, Purchases],
    categories: Mapping[str, str],
    limit: int | None = None,
    items: Collection[str] | None = None,
) -> dict[str | None, FoundSubstitutes]:
    """The same in each segment. One without customers or categories has a note, unless that is so in all."""
    found = {}
    errors = []
    for segment, purchases in segments.items():
        try:
            found[segment] = find_substitutes(purchases, categories, limit, items, segment)
        except InputError as error:
            found[segment] = FoundSubstitutes([], str(error))
            errors.append(error)
    if errors and len(errors) == len(segments):
        raise errors[0]
    return found


def _shelves(purchases: Purchases, categories: Sequence[list[int]]) -> Iterator["_Shelf"]:
    """The known customers' lines of each of these lists of items."""
    outside = len(categories)
    shelf_of = np.full(len(purchases.item_names), outside, np.min_scalar_type(outside))  # which sorts by radix
    place_of = np.zeros(len(shelf_of), np.uint32)
    for number, items in enumerate(categories):
        shelf_of[items] = number
        place_of[items] = np.arange(len(items))
    orders = purchases.sold.orders
    shelves = shelf_of.take(purchases.sold.items)
    shelves[(purchases.customers == GUEST).take(orders)] = outside
    by_shelf = np.argsort(shelves, kind="stable")
    starts = starts_of(np.bincount(shelves, minlength=outside))
    for number, items in enumerate(categories):
        lines = by_shelf[starts[number] : starts[number + 1]]
        codes = [purchases.item_names[item] for item in items]
        yield _Shelf(codes, place_of[purchases.sold.items[lines]], orders[lines], purchases)


class _Shelf:
    """The sales of one category. Items go by their places in `codes`, and a *trip* is a basket with any of them."""

    def __init__(self, codes: list[str], items: Ids, orders: Rows, purchases: Purchases) -> None:
        self.codes = codes
        self._items = items
        opens = np.diff(orders, prepend=-1) > 0
        self._trip_of_line = np.cumsum(opens) - 1
        self._times = purchases.times[orders[opens]]
        _, self._customer_of_trip = np.unique(purchases.customers[orders[opens]], return_inverse=True)
        self._trips = np.bincount(self._customer_of_trip)
        self.returning = np.count_nonzero(self._trips > 1)
        self._by_customer = _Table(self._customer_of_trip[self._trip_of_line], items, len(codes))
        self._customers = self._by_customer.as_baskets()
        self.buyers: Counts = np.bincount(self._customers.items, minlength=len(codes)).astype(np.int32)

    def shared_pairs(self) -> Records:
        """The pairs with enough customers to be tested, each once. A `row` is the first item's place."""
        is_common = self.buyers >= _LEAST_BUYERS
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
        rules = Rules.of_pairs(pairs["row"], pairs["partner"], pairs["count"], self.buyers)
        chance = expect(rules, BasketSet([self._customers], self._customers.size, self.codes), Workspace())
        shares_customers = pairs["count"] >= chance.mean + _DEVIATIONS * np.sqrt(chance.variance)
        pairs = pairs[shares_customers]
        expected_customers = chance.mean[shares_customers].round(2)

        by_trip = _Table(self._trip_of_line, self._items, len(self.codes))
        together = by_trip.products(pairs, np.ones(len(self._times)))
        expected = self._by_customer.products(pairs, 1 / self._trips).round(2)
        is_apart = together <= np.minimum(_MOST_TOGETHER * expected, expected - _DEVIATIONS * np.sqrt(expected))
        columns = pairs["row"], pairs["partner"], pairs["count"], expected_customers, together.astype(int), expected
        rows = zip(*(each[is_apart].tolist() for each in columns), self._are_replacements(pairs[is_apart]), strict=True)

        found = defaultdict(list)
        for first, second, *figures in rows:
            found[first].append(Substitute(self.codes[second], *figures))
            found[second].append(Substitute(self.codes[first], *figures))
        return {place: sorted(substitutes, key=_rank) for place, substitutes in found.items()}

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
            sums[start:end] = np.add.reduceat(
                column[self._holders[cells]] * self._counts[cells], starts_of(lengths)[:-1]
            )
            column[self._holders[own]] = 0
        return sums
