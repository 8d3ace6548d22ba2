"""What mining one segment gives, whichever algorithm did it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import astuple

from streammine.mining.itemsets import Itemsets
from streammine.model import Rule
from streammine.rules import BasketSet, Bundle, Companions, ItemSales, RuleTable
from streammine.shoppers import Substitutes

_OBJECTS_AT_ONCE = 10_000


class Itemset(Struct, frozen=True, gc=False, omit_defaults=True):
    """A frequent, closed or maximal itemset, sorted by code point."""

    items: tuple[str, ...]
    count: int
    support: float
    segment: str | None = None
    names: tuple[str, ...] | None = None
    """The display name of each item, in the same order, where any are known."""


Pattern = Rule | ItemSales | Itemset | Bundle | Companions | Substitutes


class CompanionRow(Struct, frozen=True, gc=False):
    """One item and one of its companions, as a row of a table."""

    segment: str | None
    item: str
    name: str | None
    item_count: int
    rank: int
    companion: str
    count: int
    confidence: float
    lift: float
    adjusted_lift: float
    companion_name: str | None
    stopped: bool | None
    customers: int | None


class SubstituteRow(Struct, frozen=True, gc=False):
    """One item and one of its substitutes, as a row of a table."""

    segment: str | None
    item: str
    name: str | None
    category: str
    item_customers: int
    rank: int
    substitute: str
    customers: int
    expected_customers: float
    count: int
    expected: float
    replacement: bool
    substitute_name: str | None


@dataclass(frozen=True)
class SegmentResult:
    """One segment's rules, or its patterns of another kind, which are in order already."""

    baskets: BasketSet
    """After Apriori or Partition the baskets' file is gone, and only their number and names can be read."""
    min_count: int
    found: RuleTable | Sequence[Pattern]
    notes: list[str]
    is_warning: bool = False
    """Whether the notes tell of patterns that are missing."""

    def ranked(self, by: str, limit: int | None = None) -> Iterator[Sequence[Pattern]]:
        """The patterns best first, rules by this measure, in runs that are small enough to be objects."""
        if not isinstance(self.found, RuleTable):
            shown = self.found[:limit]
            return (shown[at : at + _OBJECTS_AT_ONCE] for at in range(0, len(shown), _OBJECTS_AT_ONCE))
        table = self.found
        rows = table.ranked(by, limit=limit)
        return (table.rules(rows[at : at + _OBJECTS_AT_ONCE]) for at in range(0, len(rows), _OBJECTS_AT_ONCE))


def named_itemsets(sets: Itemsets, baskets: BasketSet, limit: int | None) -> list[Itemset]:
    """The first so many itemsets, the most frequent first and then by name."""
    ordered = sorted(zip((-sets.counts).tolist(), map(baskets.names_of, sets.to_lists()), strict=True))
    return [
        Itemset(items, -count, -count / baskets.size, baskets.segment, baskets.display(items))
        for count, items in ordered[:limit]
    ]


def companion_rows(found: Iterable[Companions]) -> Iterator[CompanionRow]:
    """A row for each companion of each item. The best has rank 1."""
    for each in found:
        for rank, companion in enumerate(each.companions, 1):
            yield CompanionRow(each.segment, each.item, each.name, each.count, rank, *astuple(companion))


def substitute_rows(found: Iterable[Substitutes]) -> Iterator[SubstituteRow]:
    """A row for each substitute of each item. The best has rank 1."""
    for each in found:
        for rank, other in enumerate(each.substitutes, 1):
            yield SubstituteRow(
                each.segment, each.item, each.name, each.category, each.customers, rank, *astuple(other)
            )
