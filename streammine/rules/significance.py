"""The three tests of `--significance`. Each gives a figure on the scale of chi-squared with one degree of freedom.

A rule must sell more than its sides would by chance, more than the sizes of its baskets explain, and more than it does
with any item taken off its left. Among many rules some pass by luck, so the more are tested, the more each needs:

>>> round(evidence_needed(0.05, tests=1), 2)
3.84
>>> round(evidence_needed(0.05, tests=10_000), 2)
20.84
"""

from fractions import Fraction
from statistics import NormalDist

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.mining.measures import measure
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.rules.baskets import BasketSet
from streammine.rules.expectation import evidence_for_each_item, expect

_LEAST_EVIDENCE = 1e-6
"""Even a level of 1 asks for a count above what is expected."""


def evidence_needed(level: Fraction | float, tests: int) -> float:
    """The critical value of chi-squared for each of so many tests, after Bonferroni's correction."""
    return max(NormalDist().inv_cdf(max(float(level) / max(tests, 1) / 2, 1e-300)) ** 2, _LEAST_EVIDENCE)


def significant(rules: Rules, baskets: BasketSet, needed: float, workspace: Workspace) -> Flags:
    """Which rules have the evidence that is needed in all three tests."""
    passing = np.ones(rules.size, np.bool_)
    for test in beyond_independence, beyond_basket_size, beyond_shorter_rules:
        passing[passing] = test(rules.take(np.flatnonzero(passing)), baskets, workspace) >= needed
    return passing


def beyond_independence(rules: Rules, baskets: BasketSet, _: Workspace) -> Values:
    """Chi-squared where lift is above 1, and zero elsewhere."""
    counts = rules.contingency(baskets.size)
    return np.where(measure("lift", counts) > 1, measure("chi_squared", counts), 0)


def beyond_basket_size(rules: Rules, baskets: BasketSet, workspace: Workspace) -> Values:
    """The evidence that adjusted lift is above 1."""
    return expect(rules, baskets, workspace).evidence(rules.sides.counts, rules.antecedent_counts)


def beyond_shorter_rules(rules: Rules, baskets: BasketSet, workspace: Workspace) -> Values:
    """The evidence for the item on the left that adds least. It is infinite where there is only one."""
    evidence = np.full(rules.size, np.inf)
    rows = np.flatnonzero(rules.side(consequent=False).lengths > 1)
    if len(rows):
        longer = rules.take(rows)
        starts = longer.side(consequent=False).starts[:-1]
        evidence[rows] = np.minimum.reduceat(evidence_for_each_item(longer, baskets, workspace), starts)
    return evidence
