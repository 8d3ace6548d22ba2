"""How a rule's support compares with the window before."""

from dataclasses import dataclass

import numpy as np

from streammine.mining.arrays import Counts, Rows, Values
from streammine.model import Trend
from streammine.rules.significance import evidence_needed

TREND_WORDS: dict[int, Trend] = {1: "rising", 0: "steady", -1: "fading"}
_PRIOR_COUNT = 5
"""This is added to both counts, so that a rise from 1 basket to 3 is no threefold growth."""
_FALSE_ALARMS = 0.05
"""The chance that any of a window's rules is called rising or fading when nothing has changed."""


@dataclass(frozen=True)
class Trends:
    """Holds each rule's count in the window before, its growth, and its trend as +1, 0 or -1."""

    previous_baskets: int
    previous_count: Counts
    growth: Values
    trend: Values

    def take(self, rows: Rows) -> "Trends":
        return Trends(self.previous_baskets, self.previous_count[rows], self.growth[rows], self.trend[rows])


def compare_windows(count: Counts, baskets: int, previous_count: Counts, previous_baskets: int) -> Trends:
    """The trends of rules with these counts, now and in the window before."""
    now = count.astype(float)
    before = previous_count.astype(float)
    pooled = (now + before) / (baskets + previous_baskets)

    # Each window is padded with baskets that hold the rule a few times at the pooled rate. For windows of one size
    # that is (count + 5) / (previous + 5), and with no previous window it is 1.
    padding = _PRIOR_COUNT / pooled
    growth = (now + _PRIOR_COUNT) / (baskets + padding) * (previous_baskets + padding) / (before + _PRIOR_COUNT)

    # The likelihood-ratio test of two proportions, which holds up at small counts, corrected for the number of rules.
    cells = (
        (now, baskets * pooled),
        (before, previous_baskets * pooled),
        (baskets - now, baskets * (1 - pooled)),
        (previous_baskets - before, previous_baskets * (1 - pooled)),
    )
    statistic = 2 * sum(_log_likelihood_term(observed, expected) for observed, expected in cells)
    beyond_chance = statistic > evidence_needed(_FALSE_ALARMS, len(count))
    return Trends(previous_baskets, previous_count, growth, (np.sign(growth - 1) * beyond_chance).astype(np.int8))


def _log_likelihood_term(observed: Values, expected: Values) -> Values:
    term: Values = observed * np.log(np.divide(observed, expected, out=np.ones(len(observed)), where=observed > 0))
    return term
