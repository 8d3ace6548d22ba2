"""/api/items, /api/sales, /api/shared-names and /api/categories."""

from collections import Counter
from heapq import nsmallest
from typing import Literal

from pydantic import Field

from streammine.rules.item_sales import list_item_sales
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery, Item, Limit, Name, Query
from streammine.web.item_index import ItemSearch, Match
from streammine.web.snapshot import SegmentSnapshot

# Whole words rank no higher than their starts, or "egg" would put every egg nog before the eggs.
_GRADES: dict[Match | None, int] = {"name": 0, "words": 1, "starts": 1, "part": 2, None: 3}


class ItemsQuery(CategoryQuery):
    among: Literal["rules", "sold", "all"] = "rules"
    item: list[Item] = Field(default=[])
    search: Name = Field(default="", max_length=200)
    limit: Limit = 20


def items(context: Context, query: ItemsQuery) -> Json:
    """The items asked for: the best matches first, and then those in most rules, or else the best sellers."""
    segment = context.segment(query.segment)
    if not segment:
        return {"items": []}
    index = segment.items
    rule_counts = segment.rules.rule_counts
    signalled = _signalled(context, segment)
    matches: dict[str, Match] = {}
    if query.search:
        matches = ItemSearch(signalled, signalled).matches(query.search) | index.search.matches(query.search)
    found = set(matches if query.search else query.item or index.counts)
    weights = rule_counts if query.among == "rules" else index.counts
    if query.among != "all":
        found &= weights.keys()
    if query.item:
        found &= set(query.item)
    if query.category is not None:
        found &= query.category

    def rank(item: str) -> tuple[int, int, str]:
        return _GRADES[matches.get(item)], -weights.get(item, 0), item

    def describe(item: str) -> Json:
        return {
            "item": item,
            "name": index.names.get(item) or signalled.get(item, item),
            "count": index.counts.get(item, 0),
            "rules": rule_counts.get(item, 0),
            "category": context.catalog.category_of.get(item),
            "match": matches.get(item),
        }

    return {"items": list(map(describe, nsmallest(query.limit, found, key=rank)))}


def _signalled(context: Context, segment: SegmentSnapshot) -> dict[str, str]:
    """The name of each item that has a signal. One that has stopped may have no sale left in the window."""
    signals = (story.signal for story in (*context.snapshot.chain_stories, *segment.tick.stories))
    return {item: name for each in signals for item, name in zip(each.items, each.names or each.items, strict=True)}


class SalesQuery(Query):
    item: list[Item] = Field(min_length=1, max_length=100)


def sales(context: Context, query: SalesQuery) -> Json:
    """What each of these items has sold, with its money and its customers where the input has them."""
    segment = context.segment(query.segment)
    return {"sales": list_item_sales(segment.tick.baskets, among=query.item) if segment else []}


def shared_names(context: Context, _: Query) -> Json:
    """The display names that several items have."""
    # Segments share their names, but for those that were learned after a segment's last tick.
    names = max((segment.tick.baskets.display_names for segment in context.segments(None)), key=len, default=None)
    counts = Counter(names.values() if names else ())
    return {"names": sorted(name for name, count in counts.items() if count > 1)}


def categories(context: Context, _: Query) -> Json:
    """The catalog's categories."""
    return {"categories": sorted(context.catalog.items_by_category)}
