"""The evidence that an item sells differently in a *focus* than in the other orders, with customers as the witnesses.

Say the focus has a tenth of all lines. By chance it then has a tenth of each item's sales, and an item's *excess* is
what it has beyond that. How large an excess chance can give depends on who made it. Forty baskets of oat milk in one
store mean much if forty people bought one each, and nothing if two regulars bought twenty each. So an excess must stand
out under each of three variances:

    lines    each line falls on a side by itself
    habits   each customer's liking for the item falls on the sides as that customer's shopping does
    own      the sum of the squares of each customer's own excess, so that no few customers can make a finding

The first two are used in a likelihood ratio, which holds up where few sales are expected. The values of the lines may
be ones, which compares baskets, or amounts, which compares money.

When one item booms, every other has a smaller share of the lines though nothing has happened to it. So an item must
also stand out, and in the same direction, from the *calm* share, which the focus has once such items are set aside.
"""

from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Flags, Ids, Records, Rows, Values
from streammine.mining.itemsets import starts_of
from streammine.mining.jit import kernel
from streammine.shoppers.purchases import Lines, Purchases

_TINY = 1e-9
_SUMS = np.dtype(
    [
        ("focus", "f8"),
        ("own", "f8"),  # with the next, the part of a sum of squares that comes from the item's buyers
        ("habits", "f8"),
        ("buyers", "i4"),
        ("focus_buyers", "i4"),
        ("focus_only_buyers", "i4"),
    ],
    align=True,
)
_TALLY = np.dtype([("total", "f8"), ("focus", "f8"), ("lines", "i4"), ("focus_lines", "i4")], align=True)


class Customers:
    """The orders of each customer."""

    def __init__(self, purchases: Purchases) -> None:
        self.of_order = purchases.customer_numbers()
        self.orders = np.argsort(self.of_order, kind="stable")
        self.starts = starts_of(np.bincount(self.of_order))
        self.order_sizes = purchases.sold.lengths
        self.sizes = np.bincount(self.of_order, self.order_sizes).astype(float)
        """The lines that each has bought."""
        self.lines = float(self.sizes.sum())
        self.squared_sizes = float(np.square(self.sizes).sum())

    def split(self, orders: Rows) -> "Split":
        """How these orders, as the focus, divide the customers' shopping."""
        in_focus = np.zeros(len(self.of_order), np.bool_)
        in_focus[orders] = True
        visitors, places = np.unique(self.of_order[orders], return_inverse=True)
        focus_sizes = np.bincount(places, self.order_sizes[orders])
        share = float(focus_sizes.sum() / self.lines)
        sizes = self.sizes[visitors]
        leanings = focus_sizes - share * sizes
        squared_leanings = np.square(leanings).sum() + share**2 * (self.squared_sizes - np.square(sizes).sum())
        spread = (np.square(leanings) / sizes.clip(1)).sum() + share**2 * (self.lines - sizes.sum())
        return Split(in_focus, share, visitors, sizes, leanings, float(squared_leanings), float(spread / self.lines))

    def unsplit(self) -> "Split":
        """All the customers, with an empty focus."""
        nowhere = np.zeros(len(self.of_order), np.bool_)
        return Split(nowhere, 0.0, np.arange(len(self.sizes)), self.sizes, np.zeros(len(self.sizes)), 0.0, 0.0)


class Split(NamedTuple):
    """A focus. A customer's *leaning* is the lines bought there, less the focus's share of all that they bought."""

    in_focus: Flags
    share: float
    """Of all lines."""
    visitors: Rows
    """The customers with an order in the focus. The next two are theirs."""
    sizes: Values
    leanings: Values
    squared_leanings: float
    """The sum over all customers."""
    spread: float
    """The variance of a customer's share in the focus. It is `share * (1 - share)` if each keeps to one side."""


class Verdicts(NamedTuple):
    """For each item that was asked about: its values and buyers on each side, and the evidence as a chi-squared."""

    focus: Values
    against: Values
    focus_buyers: Rows
    against_buyers: Rows
    evidence: Values


class Witnesses:
    """Weighs any focus against the rest. After one pass over all lines, a focus costs only those of its visitors."""

    def __init__(self, lines: Lines, customers: Customers, items: int) -> None:
        self._lines = lines
        self._customers = customers
        values = lines.values.astype(float)
        self.totals = np.bincount(lines.items, values, items)
        self._squares = np.bincount(lines.items, np.square(values), items)
        self._rates = self.totals / customers.lines
        self._tallies = np.zeros(items, _TALLY)
        self._all = self._sums(customers.unsplit())

    def weigh(self, split: Split, items: Rows, calm_share: float) -> Verdicts:
        visitors = self._sums(split).take(items)
        everyone = self._all.take(items)
        rates = self._rates[items]
        share = split.share
        focus = visitors["focus"]
        against = self.totals[items] - focus

        one_sided = share * (1 - share)
        squares = self._squares[items]
        habits = everyone["habits"] + np.square(rates) * self._customers.squared_sizes
        variance = one_sided * squares + split.spread * np.maximum(habits - squares, 0)
        own = visitors["own"] + share**2 * (everyone["habits"] - visitors["habits"])
        own += np.square(rates) * split.squared_leanings
        excess = focus - share * self.totals[items]
        evidence = np.minimum(_likelihood_ratio(focus, against, share, variance), np.square(excess) / own.clip(_TINY))
        beyond_calm = _likelihood_ratio(focus, against, calm_share, variance)
        is_same_way = excess * (focus - calm_share * self.totals[items]) > 0
        evidence = np.minimum(evidence, beyond_calm * is_same_way)
        against_buyers = everyone["buyers"] - visitors["focus_only_buyers"]
        return Verdicts(focus, against, visitors["focus_buyers"], against_buyers, evidence)

    def _sums(self, split: Split) -> Records:
        sums = np.zeros(len(self.totals), _SUMS)
        met = np.empty(len(self.totals) + 1, np.uint32)
        customers = self._customers
        _add_up(self._lines, customers.starts, customers.orders, split, self._rates, self._tallies, met, sums)
        return sums


def _likelihood_ratio(focus: Values, against: Values, share: float, variance: Values) -> Values:
    """The binomial G statistic, with the values cut into as many independent lots as give this variance."""
    focus = focus.clip(0)
    total = (focus + against.clip(0)).clip(_TINY)
    lots = share * (1 - share) * np.square(total) / variance.clip(_TINY)
    expected = (share * lots).clip(_TINY)
    hits = lots * focus / total
    misses = (lots - hits).clip(_TINY)
    in_focus = hits * np.log(hits.clip(_TINY) / expected)
    ratio: Values = 2 * (in_focus + misses * np.log(misses / (lots - expected).clip(_TINY)))
    return ratio


@kernel
def _add_up(
    lines: Lines, starts: Rows, orders: Rows, split: Split, rates: Values, tallies: Records, met: Ids, sums: Records
) -> None:
    """Tally each visitor's items, and add them to the sums. The tallies are zeros before and after."""
    for at, customer in enumerate(split.visitors):
        size = 0
        for order in orders[starts[customer] : starts[customer + 1]]:
            in_focus = split.in_focus[order]
            for line in range(lines.starts[order], lines.starts[order + 1]):
                tally = tallies[lines.items[line]]
                met[size] = lines.items[line]
                size += tally.lines == 0
                tally.lines += 1
                tally.focus_lines += in_focus
                tally.total += lines.values[line]
                tally.focus += lines.values[line] * in_focus
        for item in met[:size]:
            tally = tallies[item]
            row = sums[item]
            excess = tally.focus - split.share * tally.total
            row.focus += tally.focus
            row.own += excess * (excess - 2 * rates[item] * split.leanings[at])
            row.habits += tally.total * (tally.total - 2 * rates[item] * split.sizes[at])
            row.buyers += 1
            row.focus_buyers += tally.focus_lines > 0
            row.focus_only_buyers += tally.focus_lines == tally.lines
            tally.total = 0.0
            tally.focus = 0.0
            tally.lines = 0
            tally.focus_lines = 0
