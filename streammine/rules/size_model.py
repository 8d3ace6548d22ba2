"""The chance that a basket holds an item, if that depends only on its size and the item's sales.

Large baskets hold everything, so any two items meet more often than their sales alone would suggest. Here the log-odds
that a basket holds an item are a term for the item plus a term for the basket's size. The terms are fitted so that
every item's total and every size come out right. This is the bipartite configuration model, and it stands in for
dealing all the items out again at random, many times over.

Items with equal totals share a term, and so do baskets of nearly equal size, which make a *class*.

Half of these baskets have one item and half have five. An item that is in 30 of the 100 is mostly in the large ones:

>>> model = SizeModel(baskets_by_size=np.array([0, 50, 0, 0, 0, 50]), item_totals=np.full(10, 30))
>>> expit(model.log_odds(Itemsets.of([[0]]), np.full(10, 30), np.zeros(1), np.zeros(1, int))).round(2).tolist()
[[0.1, 0.5]]
"""

import numpy as np

from streammine.mining.arrays import Counts, Rows, Values
from streammine.mining.itemsets import Itemsets

_SIZES_TOLD_APART = 14
"""Each size up to this is a class of its own. Above it, a class is as wide as this share of its size."""
_MOST_ROUNDS = 60
_CLOSE_ENOUGH = 1e-4
_LONGEST_STEP = 1.5
"""Newton's method overshoots where chances are near 0 or 1, so no step moves log-odds by more."""
_TINY = 1e-9
_GRID = 2.0**-36


class SizeModel:
    """The model, fitted to the number of baskets of each size, and to the total of each item sold."""

    def __init__(self, baskets_by_size: Rows, item_totals: Counts) -> None:
        sizes = np.arange(len(baskets_by_size))
        steps = np.log(np.maximum(sizes / _SIZES_TOLD_APART, 1)) * _SIZES_TOLD_APART
        labels = np.minimum(sizes, _SIZES_TOLD_APART) + np.ceil(steps)
        self.class_of_size: Rows = np.searchsorted(np.unique(labels[baskets_by_size > 0]), labels)
        self.baskets: Values = np.bincount(self.class_of_size, baskets_by_size)
        """How many baskets each class has."""
        self._sizes = np.bincount(self.class_of_size, baskets_by_size * sizes) / self.baskets
        self._items = len(item_totals)
        self._totals, alike = np.unique(item_totals, return_counts=True)

        item_terms = logit(self._totals / self.baskets.sum())
        size_terms = logit(self._sizes / self._items) - logit(np.mean(item_totals) / self.baskets.sum())
        for _ in range(_MOST_ROUNDS):
            item_terms += newton_step(item_terms[:, None] + size_terms, self.baskets, self._totals)
            step = newton_step(size_terms[:, None] + item_terms, alike, self._sizes)
            size_terms += step
            if np.abs(step).max() < _CLOSE_ENOUGH:
                break
        self._log_odds = item_terms[:, None] + size_terms
        self._chances = _on_grid(expit(self._log_odds))
        self._variances = _on_grid(self._chances * (1 - self._chances))
        self._variance = (self._variances * alike[:, None]).sum(axis=0)

    def shifts_given(self, held: Itemsets, totals: Counts) -> Values:
        """For each set, by class: how the log-odds of any other item change once a basket is known to hold the set.

        The set takes up lines, so the other items' chances must now add up to the lines that are left.
        """
        rows = self._rows(totals[held.items])
        if len(rows) > held.size:
            return self._shifts(rows, held.starts)
        # Each set is one item, and items with equal totals have equal shifts.
        rows, inverse = np.unique(rows, return_inverse=True)
        return self._shifts(rows, np.arange(len(rows) + 1))[inverse]

    def _shifts(self, rows: Rows, starts: Rows) -> Values:
        lengths = np.diff(starts)[:, None]
        others = np.maximum(self._items - lengths, _TINY)
        before = (self._sizes - np.add.reduceat(self._chances[rows], starts[:-1])) / others
        variance = self._variance - np.add.reduceat(self._variances[rows], starts[:-1])
        # Were the other items all alike, this would be exact. As they are not, a shift moves their sum by less.
        unevenness = np.maximum(others * before * (1 - before) / np.maximum(variance, _TINY), 1)
        shifts: Values = (logit((self._sizes - lengths) / others) - logit(before)) * unevenness
        return shifts

    def log_odds(self, sets: Itemsets, totals: Counts, shifts: Values, taken: Rows) -> Values:
        """For each set, by class: the log-odds that a basket with `taken` lines filled holds all of it."""
        if len(sets.items) == sets.size:
            single: Values = self._log_odds[self._rows(totals[sets.items])] + shifts
            return single
        owners = np.repeat(np.arange(sets.size), sets.lengths)
        chances = expit(self._log_odds[self._rows(totals[sets.items])] + shifts[owners])
        room = np.maximum(self._sizes - taken[owners, None], _TINY)
        earlier = (np.arange(len(owners)) - sets.starts[owners])[:, None]
        logs = _on_grid(np.log(chances)) + _on_grid(np.log(np.maximum(1 - earlier / room, _TINY)))
        return logit(np.exp(np.add.reduceat(logs, sets.starts[:-1])))

    def _rows(self, totals: Counts) -> Rows:
        """The row of the model's tables for items with each of these totals."""
        return np.searchsorted(self._totals, totals)


def logit(chance: Values | float) -> Values:
    """The log-odds, kept finite."""
    chance = np.clip(chance, _TINY, 1 - _TINY)
    log_odds: Values = np.log(chance / (1 - chance))
    return log_odds


def expit(log_odds: Values) -> Values:
    """The chance with these log-odds."""
    chance: Values = 1 / (1 + np.exp(np.minimum(-log_odds, 200)))
    return chance


def newton_step(log_odds: Values, trials: Values, counts: Values) -> Values:
    """For each row, a step towards the shift of its log-odds at which these trials would give this count."""
    chances = expit(log_odds)
    expected = chances * trials
    variance = (expected * (1 - chances)).sum(axis=1)
    step: Values = ((counts - expected.sum(axis=1)) / (variance + _TINY)).clip(-_LONGEST_STEP, _LONGEST_STEP)
    return step


def _on_grid(values: Values) -> Values:
    """The values, rounded so that sums are exact, and thus the same for any order of a set's items."""
    rounded: Values = np.rint(values / _GRID) * _GRID
    return rounded
