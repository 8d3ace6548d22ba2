"""How often the two sides of a rule would meet through basket size alone, and whether they meet more often than that.

The baskets with the left side stay as they are, and each has the right side with the chance that `SizeModel` gives for
its size. For example, if jam is in 1% of small baskets and 20% of large ones, and tea is in 100 of each, then tea and
jam are expected together 21 times. Seen 42 times, tea => jam has an *adjusted lift* of 2.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Rows, Values
from streammine.mining.holders import count_by_size
from streammine.mining.itemsets import Itemsets, starts_of
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.rules.baskets import BasketSet
from streammine.rules.size_model import expit, newton_step

_COUNTED_AT_ONCE = 100_000
_WEIGHED_AT_ONCE = 1_000
"""Counting takes a pass over the baskets. The arithmetic is quickest in runs that stay in the processor's cache."""
_NEWTON_STEPS = 14
_DECIMALS = 4


class Expectation(NamedTuple):
    """The mean and the variance of each rule's count by chance."""

    mean: Values
    variance: Values

    def adjusted_lift(self, counts: Counts) -> Values:
        """Counts over their means. They are rounded, since the model's last digits differ between processors."""
        return np.round(counts / np.maximum(self.mean, 1e-9), _DECIMALS)

    def evidence(self, counts: Counts, trials: Counts) -> Values:
        """How far counts out of so many trials lie above the mean, on the scale of chi-squared. Zero if they do not.

        It is the binomial likelihood ratio, which holds up where the mean is small, scaled to the true variance.
        """
        mean = self.mean.clip(1e-9, trials - 1e-9)
        hits = np.maximum(counts, mean)
        misses = trials - hits
        ratio = 2 * (hits * np.log(hits / mean) + misses * np.log(np.maximum(misses, 1e-9) / (trials - mean)))
        evidence: Values = ratio * mean * (1 - mean / trials) / np.maximum(self.variance, 1e-9)
        return evidence


def expect(rules: Rules, baskets: BasketSet, workspace: Workspace, shifts: Values | None = None) -> Expectation:
    """The counts that basket size explains. `shifts` are added to the log-odds of each rule's right side."""
    mean = np.empty(rules.size)
    variance = np.empty(rules.size)
    for rows, trials, log_odds in _trials(rules, baskets, workspace):
        chances = expit(log_odds if shifts is None else log_odds + shifts[rows, None])
        mean[rows] = (trials * chances).sum(axis=1)
        variance[rows] = (trials * chances * (1 - chances)).sum(axis=1)
    return Expectation(mean, variance)


def evidence_for_each_item(rules: Rules, baskets: BasketSet, workspace: Workspace) -> Values:
    """For each item on the left of each rule, which has two or more there: the evidence that it adds something.

    The rule without the item is taken as true, with whatever odds its own count implies. The rule with it must then
    still be more frequent than expected. The values are in the order of `rules.side(consequent=False).items`.
    """
    lengths = rules.side(consequent=False).lengths
    longer = rules.take(np.repeat(np.arange(rules.size), lengths))
    left_out = np.arange(longer.size) - np.repeat(starts_of(lengths)[:-1], lengths)
    kept = np.ones(len(longer.sides.items), np.bool_)
    kept[longer.sides.starts[:-1] + left_out] = False
    sides = Itemsets(starts_of(longer.sides.lengths - 1), longer.sides.items[kept], longer.sides.counts)
    shorter = longer._replace(sides=sides)
    counts = count_sets(shorter.itemsets, baskets, workspace)
    shifts = np.empty(shorter.size)
    for rows, trials, log_odds in _trials(shorter, baskets, workspace):
        shifts[rows] = _fit_shifts(log_odds, trials, counts[rows])
    return expect(longer, baskets, workspace, shifts).evidence(longer.sides.counts, longer.antecedent_counts)


def count_sets(sets: Itemsets, baskets: BasketSet, workspace: Workspace) -> Counts:
    """How many baskets hold each set."""
    return _count(sets, baskets, np.zeros(len(baskets.sizes), np.int64), workspace)[:, 0].copy()


def _trials(rules: Rules, baskets: BasketSet, workspace: Workspace) -> Iterator[tuple[Rows, Counts, Values]]:
    """Yield the rules in runs: their rows, the baskets with each left side, and the log-odds of each right side.

    The last two have a column for each class of basket size.
    """
    totals = baskets.totals()
    for counted in _runs(rules.size, _COUNTED_AT_ONCE):
        model = baskets.size_model
        some = rules.take(counted)
        antecedents = some.side(consequent=False)
        consequents = some.side(consequent=True)
        trials = _count(antecedents, baskets, model.class_of_size, workspace)
        for rows in _runs(some.size, _WEIGHED_AT_ONCE):
            left = antecedents.take(rows)
            right = consequents.take(rows)
            log_odds = model.log_odds(right, totals, model.shifts_given(left, totals), left.lengths)
            wide = np.flatnonzero(right.lengths > 1)
            if len(wide):
                log_odds[wide] += _shifts_within(right.take(wide), totals, baskets)[:, None]
            yield counted[rows], trials[rows], log_odds


def _shifts_within(sets: Itemsets, totals: Counts, baskets: BasketSet) -> Values:
    """The shifts that give right sides their own counts, so that a rule gets no credit for what links their items."""
    model = baskets.size_model
    alone = model.log_odds(sets, totals, np.zeros((sets.size, 1)), np.zeros(sets.size, np.int64))
    return _fit_shifts(alone, model.baskets, sets.counts)


def _fit_shifts(log_odds: Values, trials: Values, counts: Counts) -> Values:
    """For each row, the shift of its log-odds at which these trials give this count."""
    shifts: Values = np.log((counts + 1e-9) / ((trials * expit(log_odds)).sum(axis=1) + 1e-9))
    for _ in range(_NEWTON_STEPS):
        shifts += newton_step(log_odds + shifts[:, None], trials, counts)
    return shifts


def _count(sets: Itemsets, baskets: BasketSet, class_of_size: Rows, workspace: Workspace) -> Counts:
    counts = np.zeros((sets.size, class_of_size.max(initial=0) + 1), np.int32)
    for block in baskets.blocks:
        count_by_size(block, class_of_size, sets, counts, workspace)
    return counts


def _runs(size: int, longest: int) -> Iterator[Rows]:
    return (np.arange(start, min(start + longest, size)) for start in range(0, size, longest))
