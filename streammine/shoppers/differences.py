"""The items that sell differently in a focus than in the orders that it is held against.

An item is tested in baskets and, if there is money, in money. The tests are those of `evidence`, and Benjamini and
Hochberg's procedure ("Controlling the false discovery rate", JRSS B, 1995) keeps as many as leave one finding in
twenty false.

Here the first hundred customers are the focus. Forty of them buy fish, and ten of the other three hundred:

>>> baskets = [["tea", "bun", "fish"] if n < 40 or n >= 390 else ["tea", "bun"] for n in range(400)]
>>> comparison = Comparer(Purchases.of(baskets, customers=range(1, 401))).compare(focus=np.arange(100))
>>> [(each.item, each.count, each.expected) for each in comparison.differences]
[('fish', 40, 3.93)]
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Rows, Values
from streammine.shoppers.evidence import Customers, ItemTest, TestResults
from streammine.shoppers.purchases import GUEST, Purchases

FALSE_DISCOVERY_RATE = 0.05
_LEAST_EXPECTED = 5
_BOOM = 0.01
"""An item booms or slumps if it alone changes every other's share of the lines by this much."""
_NOTABLE = 3.8
"""A smaller chi-squared comes by chance more often than the false discovery rate."""
_MANY_GUESTS = 0.1
_HABITS = "so a few regulars' habits cannot be ruled out"

Side = Literal["focus", "against"]


class ItemDifference(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item that really differs. What is `expected` would give it the same share of the lines on both sides."""

    item: str
    count: int
    """The baskets of the focus that hold it."""
    expected: float
    amount: float | None = None
    expected_amount: float | None = None
    customers: int | None = None
    """How many bought it in the focus."""
    only: Side | None = None
    """The side that sold it, if the other did not."""
    segment: str | None = None
    name: str | None = None

    @property
    def excess(self) -> float:
        """How much more it sold than expected, in money or else in baskets."""
        if self.amount is None or self.expected_amount is None:
            return self.count - self.expected
        return self.amount - self.expected_amount

    @property
    def ratio(self) -> float | None:
        """Its sales over those expected, in the same measure. None where none are expected."""
        expected = self.expected if self.expected_amount is None else self.expected_amount
        return 1 + self.excess / expected if expected > 0 else None


class SideTotals(Struct, frozen=True, omit_defaults=True):
    """All that one side sold."""

    baskets: int
    customers: int | None = None
    amount: float | None = None
    guests: int = 0
    """How many of the customers are baskets that name none."""


@dataclass(frozen=True)
class Comparison:
    """Two sides and their differences, the largest first."""

    focus: SideTotals
    against: SideTotals
    differences: list[ItemDifference]
    note: str | None = None
    """What a reader must know to trust it."""
    segment: str | None = None
    focus_is: str | None = None
    """With the next, the sides as they would be typed. None is all the rest."""
    against_is: str | None = None


class Comparer:
    """Compares any of these orders with the rest of them."""

    def __init__(self, purchases: Purchases, min_customers: int = 1, segment: str | None = None) -> None:
        """`min_customers` must have bought an item on the side where it sells more."""
        self._purchases = purchases
        self._has_customers = purchases.has_customers
        self._min_customers = min_customers if self._has_customers else 1
        self._segment = segment
        self._customers = Customers(purchases)
        items = len(purchases.item_names)
        self._baskets = ItemTest(purchases.sold, self._customers, items)
        self._money = ItemTest(purchases.money, self._customers, items) if purchases.has_money else None
        self._is_basket = purchases.sold.lengths > 0
        self._visits = np.bincount(self._customers.of_order, self._is_basket)
        self._is_guest = self._is_basket & (purchases.customers == GUEST)
        self.note = _caveat(purchases.customers[self._is_basket])

    def compare(self, focus: Rows) -> Comparison:
        """Compare these orders with the others. Each side must have a basket."""
        split = self._customers.split(focus)
        in_focus = np.bincount(self._purchases.sold.take(focus).items, minlength=len(self._baskets.totals))
        items, families = _tested(in_focus, self._baskets.totals, split.share)
        trimmed_share = _trimmed_share(in_focus, self._baskets.totals)
        totals = self._totals(focus)
        baskets = self._baskets.run(split, items, trimmed_share)
        money = self._money.run(split, items, trimmed_share) if self._money and totals[0].amount else None
        scale = split.share / (1 - split.share)

        evidence = []
        for measure in filter(None, (baskets, money)):
            sells_more = measure.focus > scale * measure.against
            buyers = np.where(sells_more, baskets.focus_buyers, baskets.against_buyers)
            evidence.append(measure.evidence * (buyers >= self._min_customers))
        found = _discoveries(np.array(evidence), families).tolist()
        differences = [self._difference(int(items[at]), at, baskets, money, scale) for at in found]
        differences.sort(key=lambda each: (-round(abs(each.excess), 2), each.item))
        return Comparison(*totals, differences, self.note, self._segment)

    def _difference(
        self, item: int, at: int, baskets: TestResults, money: TestResults | None, scale: float
    ) -> ItemDifference:
        code = self._purchases.item_names[item]
        count = int(baskets.focus[at])
        elsewhere = int(baskets.against[at])
        only: Side | None = None
        if not elsewhere:
            only = "focus"
        elif not count:
            only = "against"
        return ItemDifference(
            item=code,
            count=count,
            expected=round(elsewhere * scale, 2),
            amount=float(money.focus[at]) / 100 if money else None,
            expected_amount=round(money.against[at] * scale) / 100 if money else None,
            customers=int(baskets.focus_buyers[at]) if self._has_customers else None,
            only=only,
            segment=self._segment,
            name=self._purchases.display_names.get(code),
        )

    def _totals(self, focus: Rows) -> tuple[SideTotals, SideTotals]:
        baskets = focus[self._is_basket[focus]]
        focus_customers, visits = np.unique(self._customers.of_order[baskets], return_counts=True)
        only_in_focus = np.count_nonzero(visits == self._visits[focus_customers])
        other_customers = int(np.count_nonzero(self._visits) - only_in_focus)
        amount = int(self._purchases.money.take(focus).values.sum())
        rest = float(self._money.totals.sum()) - amount if self._money else 0

        def side(baskets: int, customers: int, hundredths: float, guests: int) -> SideTotals:
            money = hundredths / 100 if amount and rest else None  # Money on one side only is no difference in sales.
            if not self._has_customers:
                return SideTotals(baskets, amount=money)
            return SideTotals(baskets, customers, money, guests)

        other_baskets = int(self._visits.sum()) - len(baskets)
        guests = int(self._is_guest[focus].sum())
        other_guests = int(self._is_guest.sum()) - guests
        return (
            side(len(baskets), len(focus_customers), amount, guests),
            side(other_baskets, other_customers, rest, other_guests),
        )


def _tested(in_focus: Rows, totals: Values, share: float) -> tuple[Rows, Rows]:
    """The items to test, and among how many items each must stand out.

    Most items are too rare to be expected on the smaller side, and would only cost the others their power. One that
    sells there all the same has been picked from all the items, and must stand out among all.
    """
    is_common = totals * min(share, 1 - share) >= _LEAST_EXPECTED
    is_picked = (in_focus if share < 1 / 2 else totals - in_focus) > _LEAST_EXPECTED
    items = np.flatnonzero(is_common | is_picked)
    families = np.where(is_common[items], np.count_nonzero(is_common), np.count_nonzero(totals))
    return items, families


def _trimmed_share(in_focus: Rows, totals: Values) -> float:
    """The focus's share of the lines, once the items that move that share by themselves are set aside one by one."""
    sold = np.flatnonzero(totals)
    in_focus = in_focus[sold]
    totals = totals[sold]
    share = in_focus.sum() / totals.sum()
    for _ in range(len(sold) // 3):
        excess = np.abs(in_focus - share * totals)
        largest = excess.argmax()
        if excess[largest] < max(_BOOM * share * (1 - share) * totals.sum(), 2 * _LEAST_EXPECTED):
            break
        in_focus[largest] = 0
        totals[largest] = 0
        if not 0 < in_focus.sum() < totals.sum():
            break
        share = in_focus.sum() / totals.sum()
    return float(share)


def _discoveries(evidence: Values, families: Rows) -> Rows:
    """The columns with a finding, where each row is a measure and each column an item."""
    measures, items = np.nonzero(evidence > _NOTABLE)
    p_values = np.array([math.erfc(math.sqrt(each / 2)) for each in evidence[measures, items].tolist()])
    expected_by_chance = p_values * families[items] * len(evidence)
    ranked = np.argsort(expected_by_chance)
    passed = np.flatnonzero(expected_by_chance[ranked] <= FALSE_DISCOVERY_RATE * np.arange(1, len(ranked) + 1))
    kept = passed.max(initial=-1) + 1
    return np.unique(items[ranked[:kept]])


def _caveat(customers: Rows) -> str | None:
    guests = np.count_nonzero(customers == GUEST) / len(customers)
    if guests == 1:
        return f"the baskets name no customers, {_HABITS}"
    return f"{min(guests, 0.99):.0%} of the baskets name no customer, {_HABITS}" if guests > _MANY_GUESTS else None
