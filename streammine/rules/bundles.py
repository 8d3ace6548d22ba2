"""Bundles: sets of items that sell together far more than basket size explains, each told once.

1. The strongest tie that is left starts a bundle. See `ties`.
2. An item joins if it is tied to every member with at least half that strength, and if the whole bundle then still
   sells often enough.
3. Bundles are kept apart: one shares at most one item with those before it, and no item is in more than two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Ids
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets
from streammine.mining.ruleset import Rules, tag_sides
from streammine.mining.workspace import Workspace
from streammine.model import Rule
from streammine.rules import threshold
from streammine.rules.associations import Tie, find_ties
from streammine.rules.baskets import BasketSet
from streammine.rules.expectation import count_sets, expect
from streammine.rules.item_filters import flag_items
from streammine.rules.table import RuleTable
from streammine.settings.rules import RuleSettings

_JOINING_STRENGTH, _JOINING_COUNT = 1 / 2, 1 / 4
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
    """The lowest for any one item given the others. `expected` is the count that goes with it."""
    strength: float
    """That of its closest pair, from 0 to 1."""
    rules: tuple[Rule, ...]
    """The most confident rules between two of its items, and no mirror images."""
    segment: str | None = None
    names: tuple[str, ...] | None = None


class _Members(NamedTuple):
    items: list[int]
    together: int
    strength: float


_Ties = dict[int, dict[int, Tie]]
"""By one item and then the other, the strongest first."""


def least_bundle_count(settings: RuleSettings, baskets: int) -> int:
    """The user's threshold. With none, a low one will do, since significance keeps chance out."""
    least = threshold.least_count(settings, baskets, whole_input=baskets)
    return min(least, threshold.AUTOMATIC_COUNT) if threshold.is_automatic(settings) else least


def find_bundles(
    baskets: BasketSet, settings: RuleSettings, limit: int | None = None, workspace: Workspace | None = None
) -> list[Bundle]:
    """The first so many bundles, or all, the strongest first.

    An item that a filter bars from either side of a rule is in none. One that a filter requires must be in each.
    """
    workspace, least, sold = workspace or Workspace(), least_bundle_count(settings, baskets.size), baskets.sales
    barred = flag_items(settings.antecedent_lacks + settings.consequent_lacks, settings, sold.items, baskets)
    items = sold.items[(sold.counts >= least) & ~barred[sold.items]]
    if len(items) < 2 or settings.max_length == 1:
        return []
    required = [
        flag_items(has, settings, items, baskets) for has in (settings.antecedent_has, settings.consequent_has) if has
    ]
    strongest_first = find_ties(baskets, items, least, settings, workspace)
    ties: _Ties = defaultdict(dict)
    for tie in strongest_first:
        ties[tie.one][tie.other] = ties[tie.other][tie.one] = tie
    found = _gather(strongest_first, ties, baskets, least, settings.max_length or len(items))
    wanted = (members for members in found if all(flags[members.items].any() for flags in required))
    return _describe(list(islice(wanted, limit)), ties, baskets, workspace)


def _gather(
    strongest_first: list[Tie], ties: _Ties, baskets: BasketSet, least: int, longest: int
) -> Iterator[_Members]:
    """The members of each bundle in turn."""
    lists = holders_of(baskets.in_memory(), np.array(list(ties), np.uint32), baskets.totals())
    holders = dict(zip(ties, np.split(lists.items, lists.starts[1:]), strict=False))
    uses: Counter[int] = Counter()
    in_larger: set[int] = set()
    for first in strongest_first:
        # A further pair with an item of a larger bundle would only be that bundle's fringe.
        if uses[first.one] + uses[first.other] <= 1 and in_larger.isdisjoint((first.one, first.other)):
            members = _grow(first, ties, holders, uses, max(least, _JOINING_COUNT * first.together), longest)
            uses.update(members.items)
            in_larger.update(members.items if len(members.items) > 2 else ())
            yield members


def _grow(first: Tie, ties: _Ties, holders: dict[int, Ids], uses: Counter[int], least: float, longest: int) -> _Members:
    """Start from a pair, and each time try the item whose weakest tie to a member is the strongest."""

    def tied_to(member: int, weakest: dict[int, float]) -> dict[int, float]:
        left = ((item, min(weakest[item], tie.strength)) for item, tie in ties[member].items() if item in weakest)
        return {item: strength for item, strength in left if strength >= _JOINING_STRENGTH * first.strength}

    members = [first.one, first.other]
    together = np.intersect1d(holders[first.one], holders[first.other], assume_unique=True)
    candidates = tied_to(first.other, {item: tie.strength for item, tie in ties[first.one].items()})
    while candidates and len(members) < longest:
        item = max(candidates, key=candidates.__getitem__)
        del candidates[item]
        if sum(uses[each] for each in (*members, item)) > 1:
            continue
        if len(with_it := np.intersect1d(together, holders[item], assume_unique=True)) >= least:
            members, together, candidates = [*members, item], with_it, tied_to(item, candidates)
    return _Members(members, len(together), first.strength)


def _describe(found: list[_Members], ties: _Ties, baskets: BasketSet, workspace: Workspace) -> list[Bundle]:
    """The bundles with their figures and their best rules."""
    if not found:
        return []
    totals = baskets.totals()
    sides = Itemsets.of([side for each in found for item in each.items for side in (set(each.items) - {item}, [item])])
    left, right = (sides.take(np.arange(first, sides.size, 2)) for first in (0, 1))
    lengths = [len(each.items) for each in found]
    counts = np.repeat([each.together for each in found], lengths).astype(np.int32)
    each_given_the_rest = Rules(
        tag_sides(sides)._replace(counts=counts), count_sets(left, baskets, workspace), totals[right.items]
    )
    means = np.maximum.reduceat(expect(each_given_the_rest, baskets, workspace).mean, np.cumsum([0, *lengths[:-1]]))

    links = [_best_links(each.items, ties, totals.item) for each in found]
    antecedents, consequents, both = np.array([link for its_links in links for link in its_links]).T
    table = RuleTable.of(Rules.of_pairs(antecedents, consequents, both, totals), baskets)
    rules = iter(table.with_measures(baskets, workspace=workspace).rules())
    return [
        Bundle(
            items=(items := baskets.names_of(each.items)),
            count=each.together,
            support=each.together / baskets.size,
            expected=round(mean, 4),
            adjusted_lift=round(each.together / max(mean, 1e-9), 4),
            strength=each.strength,
            rules=tuple(islice(rules, len(its_links))),
            segment=baskets.segment,
            names=baskets.display(items),
        )
        for each, mean, its_links in zip(found, means.tolist(), links, strict=True)
    ]


def _best_links(members: list[int], ties: _Ties, total_of: Callable[[int], int]) -> list[tuple[int, int, int]]:
    """Antecedent, consequent and count of the most confident rules. Each leads from the rarer item to the commoner."""
    pairs = combinations(sorted(members, key=total_of), 2)
    links = [(one, other, ties[one][other].together) for one, other in pairs]
    return sorted(links, key=lambda link: -link[2] / total_of(link[0]))[:_RULES_SHOWN]
