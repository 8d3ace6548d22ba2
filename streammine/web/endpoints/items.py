"""/api/items and /api/categories."""

from collections.abc import Mapping
from heapq import nsmallest
from typing import Literal, get_args

from pydantic import Field

from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery, Item, Limit, Name, Query
from streammine.web.item_index import Match

_GRADES: dict[Match | None, int] = {match: grade for grade, match in enumerate((*get_args(Match), None))}


class ItemsQuery(CategoryQuery):
    among: Literal["rules", "sold", "all"] = "rules"
    item: list[Item] = Field(default=[])
    search: Name = Field(default="", max_length=200)
    limit: Limit = 20


def items(context: Context, query: ItemsQuery) -> Json:
    """The items asked for: the best matches first, and then those in most rules, or else the best sellers."""
    if not (segment := context.segment(query.segment)):
        return {"items": []}
    index, rule_counts = segment.items, segment.rules.rule_counts
    matches: Mapping[str, Match] = index.search.matches(query.search) if query.search else {}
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
            "name": index.names.get(item, item),
            "count": index.counts.get(item, 0),
            "rules": rule_counts.get(item, 0),
            "category": context.catalog.category_of.get(item),
            "match": matches.get(item),
        }

    return {"items": list(map(describe, nsmallest(query.limit, found, key=rank)))}


def categories(context: Context, _: Query) -> Json:
    """The catalog's categories."""
    return {"categories": sorted(context.catalog.items_by_category)}
