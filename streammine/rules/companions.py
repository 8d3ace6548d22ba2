"""What goes with an item, or with a basket, from the counts of pairs. There is no threshold, so any item has an answer.

The score of `y` as a companion of `x` adds up the baskets that hold both. Large baskets count for less, since they say
less about any two of their items. Most of what `y`'s own sales would explain is then taken off, or the best sellers
would be everything's companions. A basket's score for `y` is the sum over its items.

The constants were chosen by how often a hidden item was offered, on six public data sets.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise, repeat

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Counts, Ids, Records, Rows, Values
from streammine.mining.measures import measure
from streammine.mining.pairs import PairScore, add_up, best_pairs
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.rules.baskets import BasketSet
from streammine.rules.customers import have_customers, listed_customers, sets_of
from streammine.rules.expectation import expect
from streammine.rules.item_filters import ItemTest, side_test
from streammine.settings.rules import FilterSettings

DEFAULT_COMPANIONS = 5
_SIZE_POWER = 0.75
"""A basket with n other items weighs 1 / n to this power."""
_DISCOUNT = 0.7
"""The share of the weight expected from the companion's sales that is taken off."""
_LEAST_KEPT = 0.1
"""The discount leaves at least this share of the weight."""
_SALES_POWER = 0.1
"""The score is divided by the companion's count to this power."""
_PRIOR_BASKETS = 20
"""This is added to an item's count, so that one which has seldom sold adds little to a basket's scores."""
_WHOLE_WEIGHT = 1 << 24
"""Weights are whole numbers, so that their sum is the same for any order of the baskets."""
_DEEPENING = 8


class Companion(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item that sells with another. The figures are those of the rule that leads to it."""

    item: str
    count: int
    confidence: float
    lift: float
    adjusted_lift: float
    name: str | None = None
    stopped: bool | None = None
    """True while a signal says that it has stopped selling."""
    customers: int | None = None


class Companions(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item, how many baskets hold it, and what goes with it, best first."""

    item: str
    count: int
    companions: tuple[Companion, ...]
    segment: str | None = None
    name: str | None = None


class Link(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item, and a rule that leads to it or from it."""

    item: str
    confidence: float
    because: tuple[str, ...]
    """The rule's antecedent."""
    consequent: tuple[str, ...]
    lift: float
    count: int
    antecedent_count: int
    name: str | None = None
    because_names: tuple[str, ...] | None = None
    consequent_names: tuple[str, ...] | None = None


class Offer(Link, frozen=True):
    """An item to offer with a basket, by the rule that speaks most for it. A best seller has an empty `because`."""


def find_companions(
    baskets: BasketSet,
    settings: FilterSettings,
    limit: int = DEFAULT_COMPANIONS,
    items: Iterable[str] | None = None,
    among: Collection[str] | None = None,
    within: Mapping[str, str] | None = None,
) -> Iterator[Companions]:
    """The best companions of these items, or of all, the best seller first. An item with none is left out.

    Companions pass the filters on a rule's right side, and are `among` these items if any are given. `within` puts
    items into groups, such as categories, and an item's companions are then all of its own group.
    """
    display = baskets.display_names
    totals = baskets.totals()
    asked = baskets.sold_where(side_test(settings, "antecedent", display)) if items is None else baskets.ids_of(items)
    asked = asked[np.lexsort((baskets.name_ranks(asked), -totals[asked]))]
    if not (len(asked) and limit):
        return
    offered = baskets.sold_where(_offer_test(baskets, settings, (), among))
    factors = np.zeros(len(totals))
    factors[offered] = baskets.tie_breaks(offered)
    score = _pair_score(baskets, totals, factors)
    pairs = _best_allowed(baskets, asked, score, limit, settings.min_customers, _group_numbers(baskets, within))
    if not len(pairs):
        return
    found = _companions(Rules.of_pairs(asked[pairs["row"]], pairs["partner"], pairs["count"], totals), baskets)
    rows, starts = np.unique(pairs["row"], return_index=True)
    for item, (start, end) in zip(asked[rows].tolist(), pairwise([*starts.tolist(), len(found)]), strict=True):
        name = baskets.item_names[item]
        yield Companions(name, int(totals[item]), found[start:end], baskets.segment, display.get(name))


def _group_numbers(baskets: BasketSet, groups: Mapping[str, str] | None) -> Rows | None:
    """By item, a number that only those of its group share."""
    if groups is None:
        return None
    numbers: dict[object, int] = {}
    its_groups = (groups.get(name, item) for item, name in enumerate(baskets.item_names))
    return np.array([numbers.setdefault(group, len(numbers)) for group in its_groups])


def _best_allowed(
    baskets: BasketSet, asked: Ids, score: PairScore, limit: int, min_customers: int, groups: Rows | None
) -> Records:
    """Each item's best pairs in turn, among those that have enough customers and lie in one group.

    Both are tested after the search. So an item that is left with too few pairs is searched again, for more of them.
    """
    totals = baskets.totals()
    if baskets.customers is not None:
        score = score._replace(min_count=min_customers)
    left = np.arange(len(asked))
    depth = limit
    found = []
    while len(left):
        items = asked[left]
        searched = np.zeros(len(left), np.int64)
        runs = []
        for run in best_pairs(baskets.in_memory(), totals, items, score, depth, Workspace()):
            searched += np.bincount(run["row"], minlength=len(left))
            runs.append(run if groups is None else run[groups[items[run["row"]]] == groups[run["partner"]]])
        pairs = np.concatenate(runs)
        pairs = pairs[have_customers(sets_of(items[pairs["row"]], pairs["partner"]), baskets, min_customers)]
        is_short = (searched >= depth) & (np.bincount(pairs["row"], minlength=len(left)) < limit)
        pairs = pairs[~is_short[pairs["row"]]]
        pairs["row"] = left[pairs["row"]]
        found.append(pairs)
        left = left[is_short]
        depth *= _DEEPENING
    return _first_of_each(np.concatenate(found), limit)


def _first_of_each(pairs: Records, limit: int) -> Records:
    """The pairs by row and then by falling score, with at most so many of a row."""
    pairs = pairs[np.lexsort((-pairs["score"], pairs["row"]))]
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs["row"], pairs["row"])
    first: Records = pairs[ranks < limit]
    return first


def _companions(rules: Rules, baskets: BasketSet) -> tuple[Companion, ...]:
    """The consequent of each rule, with the rule's figures."""
    names = [baskets.item_names[item] for item in rules.side(consequent=True).items.tolist()]
    counts = rules.sides.counts
    table = rules.contingency(baskets.size)
    adjusted_lift = expect(rules, baskets, Workspace()).adjusted_lift(counts)
    figures = counts, measure("confidence", table), measure("lift", table), adjusted_lift
    display = map(baskets.display_names.get, names)
    customers = repeat(None) if baskets.customers is None else listed_customers(rules.itemsets, baskets)
    return tuple(map(Companion, names, *(column.tolist() for column in figures), display, repeat(None), customers))


def recommend(
    baskets: BasketSet,
    settings: FilterSettings,
    basket: Collection[str],
    limit: int,
    exclude: Collection[str] = (),
    fill: bool = False,
    among: Collection[str] | None = None,
) -> list[Offer]:
    """The best items to offer with a basket, but for its own and those in `exclude`. `fill` adds best sellers."""
    held = baskets.ids_of(basket)
    totals = baskets.totals()
    names = baskets.item_names
    offers: dict[str, Offer] = {}
    may_offer = _offer_test(baskets, settings, {*basket, *exclude}, among) or (lambda _: True)
    if len(held):
        runs = best_pairs(baskets.in_memory(), totals, held, _pair_score(baskets, totals), None, Workspace())
        scores, reasons = add_up(runs, totals[held] + _PRIOR_BASKETS, len(totals))
        for item in islice(_best_first(scores, baskets, may_offer), limit):
            row, _, count, _ = reasons[item].item()
            offers[names[item]] = _offer(baskets, item, (names[held[row]],), count, int(totals[held[row]]), totals)
    if fill:
        best_sellers = _best_first(totals, baskets, lambda name: name not in offers and may_offer(name))
        for item in islice(best_sellers, limit - len(offers)):
            offers[names[item]] = _offer(baskets, item, (), int(totals[item]), baskets.size, totals)
    return list(offers.values())


def as_companions(offers: Sequence[Offer], baskets: BasketSet) -> tuple[Companion, ...]:
    """Each offer as the companion of the item that speaks for it, which tells its adjusted lift and its customers."""
    if not offers:
        return ()
    causes = np.concatenate([baskets.ids_of(offer.because) for offer in offers])
    offered = np.concatenate([baskets.ids_of(offer.consequent) for offer in offers])
    counts = np.array([offer.count for offer in offers], np.int32)
    return _companions(Rules.of_pairs(causes, offered, counts, baskets.totals()), baskets)


def _pair_score(baskets: BasketSet, totals: Counts, factors: Values | float = 1.0) -> PairScore:
    """The score that this module opens with, multiplied by each companion's factor. A factor of 0 leaves it out."""
    others = np.maximum(np.arange(len(baskets.sizes)) - 1, 1)
    weights = (_WHOLE_WEIGHT * others**-_SIZE_POWER).astype(np.int64)
    return PairScore(weights, _DISCOUNT, _LEAST_KEPT, factors / totals.clip(1) ** _SALES_POWER, min_count=1)


def _offer_test(
    baskets: BasketSet, settings: FilterSettings, exclude: Collection[str], among: Collection[str] | None
) -> ItemTest | None:
    """A test of whether an item may be offered, or None if any may."""
    passes = side_test(settings, "consequent", baskets.display_names)
    if not exclude and among is None:
        return passes
    return lambda item: item not in exclude and (among is None or item in among) and (not passes or passes(item))


def _best_first(scores: Values, baskets: BasketSet, is_wanted: ItemTest) -> Iterator[int]:
    """Yield the wanted ids that score above zero, best first and then by name.

    Few are read, so they are sorted in runs, each eight times as long as the one before.
    """
    names = baskets.item_names
    left = np.flatnonzero(scores)
    run_length = 32
    while len(left):
        its_scores = scores[left]
        cut = max(len(left) - run_length, 0)
        in_run = its_scores >= np.partition(its_scores, cut)[cut]
        run = sorted(left[in_run].tolist(), key=lambda item: (-scores.item(item), names[item]))
        yield from (item for item in run if is_wanted(names[item]))
        left = left[~in_run]
        run_length = 8 * run_length


def _offer(
    baskets: BasketSet, item: int, because: tuple[str, ...], count: int, antecedent_count: int, totals: Counts
) -> Offer:
    name = baskets.item_names[item]
    return Offer(
        item=name,
        confidence=count / antecedent_count,
        because=because,
        consequent=(name,),
        lift=count * baskets.size / (antecedent_count * int(totals[item])),
        count=count,
        antecedent_count=antecedent_count,
        name=baskets.display_names.get(name),
        because_names=baskets.display(because),
        consequent_names=baskets.display([name]),
    )
