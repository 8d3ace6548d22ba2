"""The pairs of items that really sell together, which bundles are built from.

Two items are *associated* if each is with the other significantly more often than basket size explains, whatever the
confidence. The *strength* of that is the baskets beyond expectation, over the geometric mean of the two items' counts.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Values
from streammine.mining.pairs import PairScore, best_pairs
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.rules.baskets import BasketSet
from streammine.rules.customers import count_customers
from streammine.rules.expectation import expect
from streammine.rules.significance import evidence_needed
from streammine.settings.rules import FilterSettings

_DEFAULT_SIGNIFICANCE = Fraction(5, 100)
_DEFAULT_ADJUSTED_LIFT = Fraction(5, 4)
"""In a large window the slightest association is significant, and is still not worth telling."""
_EVIDENCE_OF_THE_REST = 10.83
"""Chi-squared at a level of 0.001."""
_PARTNERS = 60
"""How many of an item's closest partners are tested."""
_PRIOR_SHARE = 0.002
"""This share of the baskets is added to each item's count, so that a few sales of a rare pair do not lead the list."""


class Association(NamedTuple):
    """Two items, how many baskets hold both, and how strongly they are associated."""

    one: int
    other: int
    together: int
    strength: float


def find_associations(baskets: BasketSet, items: Ids, min_count: int, settings: FilterSettings) -> list[Association]:
    """The associations among these items that reach the count, the strongest first and then by name."""
    level = _DEFAULT_SIGNIFICANCE if settings.significance is None else settings.significance
    least_lift = _DEFAULT_ADJUSTED_LIFT if settings.min_adjusted_lift is None else settings.min_adjusted_lift
    needed = evidence_needed(level, len(items) * (len(items) - 1) // 2)  # Any pair could have been picked.
    totals = baskets.totals()
    scale = (totals + _PRIOR_SHARE * baskets.size) ** -0.5
    one, other, counts = _closest_pairs(baskets, items, min_count, scale)

    excess = counts.astype(float)
    kept = np.ones(len(counts), np.bool_)
    for antecedents, consequents in (one, other), (other, one):
        rules = Rules.of_pairs(antecedents[kept], consequents[kept], counts[kept], totals)
        expected = expect(rules, baskets, Workspace())
        seen = rules.sides.counts
        excess[kept] = np.minimum(excess[kept], seen - expected.mean)
        is_significant = expected.evidence(seen, rules.antecedent_counts) >= needed
        kept[kept] = is_significant & (expected.adjusted_lift(seen) >= float(least_lift))

    if baskets.customers is not None and settings.min_customers > 1:
        rules = Rules.of_pairs(one[kept], other[kept], counts[kept], totals)
        kept[kept] = _are_shared(rules, baskets, settings.min_customers, min(needed / 2, _EVIDENCE_OF_THE_REST))

    strengths = np.round(excess * (scale[one] * scale[other]), 6)
    rows = np.flatnonzero(kept)[np.argsort(-strengths[kept], kind="stable")]
    return list(map(Association, *(column[rows].tolist() for column in (one, other, counts, strengths))))


def _are_shared(rules: Rules, baskets: BasketSet, min_customers: int, needed: float) -> Flags:
    """Which pairs have enough customers, and are still more than chance without the one who buys them most.

    Any two best sellers meet in a few baskets by chance, which would lend one household's habit its other customers.
    """
    found = count_customers(rules.itemsets, baskets)
    assert found
    of_the_rest = rules.sides.counts - found.of_keenest
    evidence = expect(rules, baskets, Workspace()).evidence(of_the_rest, rules.antecedent_counts)
    return (found.customers >= min_customers) & (evidence >= needed)


def _closest_pairs(baskets: BasketSet, items: Ids, min_count: int, scale: Values) -> tuple[Ids, Ids, Counts]:
    """Each item with its best partners by a rough strength, each pair once and in order of name, and their counts."""
    items = items[np.argsort(baskets.name_ranks(items))]
    totals = baskets.totals()
    factors = np.zeros(len(totals))
    row_of = np.zeros(len(totals), np.int64)
    factors[items], row_of[items] = scale[items] * baskets.tie_breaks(items), np.arange(len(items))
    equal_weights = np.ones(len(baskets.sizes), np.int64)
    score = PairScore(equal_weights, discount=1.0, least_kept=0.001, factors=factors, min_count=min_count)
    pairs = np.concatenate([*best_pairs(baskets.in_memory(), totals, items, score, _PARTNERS, Workspace())])
    first, second = np.sort([pairs["row"], row_of[pairs["partner"]]], axis=0)
    _, once = np.unique(first * len(items) + second, return_index=True)
    return items[first[once]], items[second[once]], pairs["count"][once]
