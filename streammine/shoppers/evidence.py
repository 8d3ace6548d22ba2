"""The evidence that an item sells differently in a *focus* than in the other orders, with customers as the unit.

Say the focus has a tenth of all lines. By chance it then has a tenth of each item's sales, and an item's *excess* is
what it has beyond that. How large an excess chance can give depends on who made it, so it must stand out under each of
three variances:

    binomial      each line falls on a side by itself
    permutation   each customer's liking for the item falls on the sides as that customer's shopping does
    cluster       the sum of the squares of each customer's own excess, so that no few customers can make a finding
                  (Liang and Zeger, "Longitudinal data analysis using generalized linear models", 1986)

The first two are used in a likelihood ratio, which holds up where few sales are expected. The values of the lines may
be ones, which compares baskets, or amounts, which compares money.

When one item booms, every other has a smaller share of the lines though nothing has happened to it. So an item must
also stand out, and in the same direction, from the *trimmed* share, which the focus has once such items are set aside.

Forty baskets of oat milk in the focus mean much if forty people bought them, and nothing if two regulars did:

>>> def chi_squared(buyers):
...     baskets = [["oat milk"]] * 40 + [["tea"]] * 960
...     purchases = Purchases.of(baskets, customers=[1 + n % buyers if n < 40 else 1 + n for n in range(1_000)])
...     customers = Customers(purchases)
...     focus = customers.split(np.arange(500))
...     results = ItemTest(purchases.sold, customers, items=2).run(focus, np.array([0]), focus.share)
...     return round(results.evidence[0])
>>> chi_squared(buyers=40), chi_squared(buyers=2)
(42, 2)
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
        ("cluster", "f8"),  # with the next, the part of a sum of squares that comes from the item's buyers
        ("permutation", "f8"),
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
        focus_customers, customer_of_order = np.unique(self.of_order[orders], return_inverse=True)
        focus_sizes = np.bincount(customer_of_order, self.order_sizes[orders])
        share = float(focus_sizes.sum() / self.lines)
        sizes = self.sizes[focus_customers]
        residuals = focus_sizes - share * sizes
        squared_residuals = np.square(residuals).sum() + share**2 * (self.squared_sizes - np.square(sizes).sum())
        share_variance = (np.square(residuals) / sizes.clip(1)).sum() + share**2 * (self.lines - sizes.sum())
        return Split(
            in_focus,
            share,
            focus_customers,
            sizes,
            residuals,
            float(squared_residuals),
            float(share_variance / self.lines),
        )

    def unsplit(self) -> "Split":
        """All the customers, with an empty focus."""
        nowhere = np.zeros(len(self.of_order), np.bool_)
        return Split(nowhere, 0.0, np.arange(len(self.sizes)), self.sizes, np.zeros(len(self.sizes)), 0.0, 0.0)


class Split(NamedTuple):
    """A focus. A customer's *residual* is the lines bought there, less the focus's share of all that they bought."""

    in_focus: Flags
    share: float
    """Of all lines."""
    focus_customers: Rows
    """The customers with an order in the focus. The next two are theirs."""
    sizes: Values
    residuals: Values
    squared_residuals: float
    """The sum over all customers."""
    share_variance: float
    """The variance of a customer's share in the focus. It is `share * (1 - share)` if each keeps to one side."""


class TestResults(NamedTuple):
    """For each item that was asked about: its values and buyers on each side, and the evidence as a chi-squared."""

    focus: Values
    against: Values
    focus_buyers: Rows
    against_buyers: Rows
    evidence: Values


class ItemTest:
    """Tests any focus against the rest. After one pass over all lines, a focus costs only those of its customers."""

    def __init__(self, lines: Lines, customers: Customers, items: int) -> None:
        self._lines = lines
        self._customers = customers
        values = lines.values.astype(float)
        self.totals = np.bincount(lines.items, values, items)
        self._squares = np.bincount(lines.items, np.square(values), items)
        self._rates = self.totals / customers.lines
        self._tallies = np.zeros(items, _TALLY)
        self._all = self._sums(customers.unsplit())

    def run(self, split: Split, items: Rows, trimmed_share: float) -> TestResults:
        focus_customers = self._sums(split).take(items)
        everyone = self._all.take(items)
        rates = self._rates[items]
        share = split.share
        focus = focus_customers["focus"]
        against = self.totals[items] - focus

        one_sided = share * (1 - share)
        squares = self._squares[items]
        permutation = everyone["permutation"] + np.square(rates) * self._customers.squared_sizes
        variance = one_sided * squares + split.share_variance * np.maximum(permutation - squares, 0)
        cluster = focus_customers["cluster"] + share**2 * (everyone["permutation"] - focus_customers["permutation"])
        cluster += np.square(rates) * split.squared_residuals
        excess = focus - share * self.totals[items]
        evidence = np.minimum(
            _likelihood_ratio(focus, against, share, variance), np.square(excess) / cluster.clip(_TINY)
        )
        beyond_trimmed = _likelihood_ratio(focus, against, trimmed_share, variance)
        is_same_way = excess * (focus - trimmed_share * self.totals[items]) > 0
        evidence = np.minimum(evidence, beyond_trimmed * is_same_way)
        against_buyers = everyone["buyers"] - focus_customers["focus_only_buyers"]
        return TestResults(focus, against, focus_customers["focus_buyers"], against_buyers, evidence)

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
    """Tally each focus customer's items, and add them to the sums. The tallies are zeros before and after."""
    for at, customer in enumerate(split.focus_customers):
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
            row.cluster += excess * (excess - 2 * rates[item] * split.residuals[at])
            row.permutation += tally.total * (tally.total - 2 * rates[item] * split.sizes[at])
            row.buyers += 1
            row.focus_buyers += tally.focus_lines > 0
            row.focus_only_buyers += tally.focus_lines == tally.lines
            tally.total = 0.0
            tally.focus = 0.0
            tally.lines = 0
            tally.focus_lines = 0
