"""Bundles: sets of items that sell together far more than basket size explains, each told once.

1. The strongest association that is left starts a bundle. See `associations`.
2. An item joins if it is associated with every member at half that strength or more, and if the whole bundle then
   still sells often enough, and to enough customers.
3. Bundles are kept apart: one shares at most one item with those before it, and no item is in more than two.

For example, pasta and sauce are the strongest pair, and parmesan is close to both, so the three are one bundle. Wine is
close only to the parmesan, so it stays out. Nor is it paired with that: it would be the fringe of the same bundle.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Counts, Ids, Rows
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets
from streammine.mining.ruleset import Rules, tag_sides
from streammine.mining.workspace import Workspace
from streammine.model import Rule
from streammine.rules import threshold
from streammine.rules.associations import Association, find_associations
from streammine.rules.baskets import BasketSet
from streammine.rules.customers import listed_customers
from streammine.rules.expectation import count_sets, expect
from streammine.rules.item_filters import flag_items
from streammine.rules.table import RuleTable
from streammine.settings.rules import RuleSettings

_JOINING_STRENGTH = 1 / 2
_JOINING_COUNT = 1 / 4
"""What a bundle must keep of its first pair's strength and count as it grows."""
_RULES_SHOWN = 3


class Bundle(Struct, frozen=True, gc=False, omit_defaults=True):
    """Items that sell together, sorted by code point."""

    items: tuple[str, ...]
    count: int
    """The baskets that hold them all."""
    support: float
    expected: float
    adjusted_lift: float
    """The lowest adjusted lift of any one item given the others. `expected` is the count that goes with it."""
    strength: float
    """The strength of its closest pair, from 0 to 1."""
    rules: tuple[Rule, ...]
    """The most confident rules between two of its items, and no mirror images."""
    segment: str | None = None
    names: tuple[str, ...] | None = None
    stopped: tuple[str, ...] | None = None
    """Those of its items that a signal says have stopped selling."""
    customers: int | None = None
    value: float | None = None
    """The baskets beyond `expected`, times what its items take in an average basket that holds each."""


class _Members(NamedTuple):
    """A bundle as item ids, with its count and its strength."""

    items: list[int]
    together: int
    strength: float


_Partners = dict[int, dict[int, Association]]
"""The associations of each item by the other item, the strongest first."""


def least_bundle_count(settings: RuleSettings, baskets: int) -> int:
    """The least count of a bundle. If the user sets none, a low one will do, since significance keeps chance out."""
    least = threshold.least_count(settings, baskets, whole_input=baskets)
    return min(least, threshold.AUTOMATIC_COUNT) if threshold.is_automatic(settings) else least


def find_bundles(baskets: BasketSet, settings: RuleSettings, limit: int | None = None) -> list[Bundle]:
    """The first so many bundles, or all, the strongest first unless they are sorted by value.

    An item that a filter bars from either side of a rule is in none. One that a filter requires must be in each.
    """
    min_count = least_bundle_count(settings, baskets.size)
    sold = baskets.sales
    barred = flag_items(settings.antecedent_lacks + settings.consequent_lacks, settings, sold.items, baskets)
    items = sold.items[(sold.counts >= min_count) & ~barred[sold.items]]
    if len(items) < 2 or settings.max_length == 1:
        return []
    required = [
        flag_items(has, settings, items, baskets) for has in (settings.antecedent_has, settings.consequent_has) if has
    ]
    associations = find_associations(baskets, items, min_count, settings)
    builder = _BundleBuilder(
        associations, baskets, min_count, settings.max_length or len(items), settings.min_customers
    )
    wanted = (members for members in builder.build() if all(flags[members.items].any() for flags in required))
    if settings.sort == "value":
        return by_value(_describe(list(wanted), builder.partners, baskets))[:limit]
    return _describe(list(islice(wanted, limit)), builder.partners, baskets)


def by_value(bundles: list[Bundle]) -> list[Bundle]:
    """The most valuable first. With no money, their order stays."""
    return sorted(bundles, key=lambda bundle: -(bundle.value or 0))


class _BundleBuilder:
    """Grows bundles from associations, which come strongest first, and remembers which items they have used."""

    def __init__(
        self, associations: list[Association], baskets: BasketSet, min_count: int, max_length: int, min_customers: int
    ) -> None:
        self._customers = baskets.customers
        self._min_customers = min_customers
        self._associations = associations
        self._min_count = min_count
        self._max_length = max_length
        self.partners: _Partners = defaultdict(dict)
        for pair in associations:
            self.partners[pair.one][pair.other] = pair
            self.partners[pair.other][pair.one] = pair
        rows = holders_of(baskets.in_memory(), np.array(list(self.partners), np.uint32), baskets.totals())
        self._holders: dict[int, Ids] = dict(zip(self.partners, np.split(rows.items, rows.starts[1:]), strict=False))
        """The rows of the baskets that hold each item."""
        self._uses: Counter[int] = Counter()

    def build(self) -> Iterator[_Members]:
        """Yield the members of each bundle in turn."""
        in_larger: set[int] = set()  # A further pair with one of these would only be the fringe of its bundle.
        for first in self._associations:
            if self._are_new_enough(first.one, first.other) and in_larger.isdisjoint((first.one, first.other)):
                members = self._grow(first)
                self._uses.update(members.items)
                if len(members.items) > 2:
                    in_larger.update(members.items)
                yield members

    def _are_new_enough(self, *items: int) -> bool:
        return sum(self._uses[item] for item in items) <= 1

    def _grow(self, first: Association) -> _Members:
        """Start from a pair, and each time try the item whose weakest association with a member is the strongest."""
        min_count = max(self._min_count, _JOINING_COUNT * first.together)
        min_strength = _JOINING_STRENGTH * first.strength
        members = [first.one, first.other]
        together = np.intersect1d(self._holders[first.one], self._holders[first.other], assume_unique=True)
        candidates = {item: pair.strength for item, pair in self.partners[first.one].items()}
        candidates = self._also_with(first.other, candidates, min_strength)
        while candidates and len(members) < self._max_length:
            item = max(candidates, key=candidates.__getitem__)
            del candidates[item]
            if not self._are_new_enough(*members, item):
                continue
            with_it = np.intersect1d(together, self._holders[item], assume_unique=True)
            if len(with_it) >= min_count and self._have_enough_customers(with_it):
                members.append(item)
                together = with_it
                candidates = self._also_with(item, candidates, min_strength)
        return _Members(members, len(together), first.strength)

    def _have_enough_customers(self, rows: Ids) -> bool:
        return self._customers is None or len(set(self._customers[rows].tolist())) >= self._min_customers

    def _also_with(self, member: int, candidates: dict[int, float], min_strength: float) -> dict[int, float]:
        """The candidates that are strongly associated with this member too, each with its weakest strength so far."""
        pairs = self.partners[member].items()
        weakest = {item: min(candidates[item], pair.strength) for item, pair in pairs if item in candidates}
        return {item: strength for item, strength in weakest.items() if strength >= min_strength}


def _describe(found: list[_Members], partners: _Partners, baskets: BasketSet) -> list[Bundle]:
    """The bundles with their figures and their best rules."""
    if not found:
        return []
    totals = baskets.totals()
    best = [_best_rules(each.items, partners, totals) for each in found]
    antecedents, consequents, counts = np.concatenate(best).T
    table = RuleTable.of(Rules.of_pairs(antecedents, consequents, counts, totals), baskets)
    rules = iter(table.with_measures(baskets).rules())
    amounts = baskets.amounts()
    customers = listed_customers(Itemsets.of([each.items for each in found]), baskets)
    expected_counts = _expected_counts(found, baskets)
    return [
        Bundle(
            items=baskets.names_of(each.items),
            count=each.together,
            support=each.together / baskets.size,
            expected=round(expected, 4),
            adjusted_lift=round(each.together / max(expected, 1e-9), 4),
            strength=each.strength,
            rules=tuple(islice(rules, len(its_best))),
            segment=baskets.segment,
            names=baskets.display(baskets.names_of(each.items)),
            customers=its_customers,
            value=None if amounts is None else _value(each, expected, amounts, totals),
        )
        for each, expected, its_best, its_customers in zip(found, expected_counts, best, customers, strict=True)
    ]


def _value(members: _Members, expected: float, amounts: Rows, totals: Counts) -> float:
    in_a_basket = math.fsum(amounts[members.items] / totals[members.items])
    return round((members.together - expected) * in_a_basket) / 100


def _expected_counts(found: list[_Members], baskets: BasketSet) -> list[float]:
    """Each bundle's count by chance: the highest among the rules that lead from all its other items to one."""
    sides = Itemsets.of([side for each in found for item in each.items for side in (set(each.items) - {item}, [item])])
    left = sides.take(np.arange(0, sides.size, 2))
    right = sides.take(np.arange(1, sides.size, 2))
    lengths = [len(each.items) for each in found]
    both = tag_sides(sides)._replace(counts=np.repeat([each.together for each in found], lengths).astype(np.int32))
    rules = Rules(both, count_sets(left, baskets, Workspace()), baskets.totals()[right.items])
    means = expect(rules, baskets, Workspace()).mean
    highest: list[float] = np.maximum.reduceat(means, np.cumsum([0, *lengths[:-1]])).tolist()
    return highest


def _best_rules(members: list[int], partners: _Partners, totals: Counts) -> list[tuple[int, int, int]]:
    """The antecedent, consequent and count of the most confident rules. Each leads from the rarer of its two items."""
    pairs = combinations(sorted(members, key=totals.item), 2)
    rules = [(one, other, partners[one][other].together) for one, other in pairs]
    return sorted(rules, key=lambda rule: -rule[2] / totals.item(rule[0]))[:_RULES_SHOWN]
