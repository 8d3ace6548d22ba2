"""/api/bundles, /api/companions and /api/recommend: what goes with what."""

import time
from typing import Literal

from msgspec import to_builtins
from msgspec.structs import asdict
from pydantic import Field

from streammine.rules import Companions, find_companions, recommend
from streammine.rules.bundles import by_value
from streammine.rules.companions import as_companions
from streammine.stream.stopped import marked_bundle, marked_companions
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery, Item, Limit


class BundlesQuery(CategoryQuery):
    item: list[Item] = Field(default=[])
    offset: Limit = 0
    limit: Limit | None = None
    sort: Literal["value"] | None = None


def bundles(context: Context, query: BundlesQuery) -> Json:
    """The bundles that hold every `item`, and some item of the category."""
    segment = context.segment(query.segment)
    required = set(query.item)
    found = [
        bundle
        for bundle in (segment.bundles if segment else ())
        if required.issubset(bundle.items) and query.in_category(*bundle.items)
    ]
    found = by_value(found) if query.sort else found
    stopped = context.stopped(segment)
    listed = [marked_bundle(bundle, stopped) for bundle in found[query.offset :][: query.limit]]
    return {"total": len(found), "bundles": listed}


class CompanionsQuery(CategoryQuery):
    item: Item
    limit: Limit = 10


def companions(context: Context, query: CompanionsQuery) -> Json:
    """What goes with one item. One that has not sold has a count of zero."""
    found = Companions(query.item, 0, (), query.segment)
    segment = context.segment(query.segment)
    if segment:
        baskets = segment.tick.baskets
        count = int(baskets.totals()[baskets.ids_of([query.item])].sum())
        alone = Companions(query.item, count, (), query.segment, baskets.display_names.get(query.item))
        found = next(find_companions(baskets, segment.settings, query.limit, [query.item], query.category), alone)
        found = marked_companions(found, context.stopped(segment))
    return {field: value for field, value in asdict(found).items() if value is not None}


class RecommendQuery(CategoryQuery):
    item: list[Item] = Field(default=[])
    exclude: list[Item] = Field(default=[])
    fill: bool = False
    evidence: bool = False
    limit: Limit = 10


def offers(context: Context, query: RecommendQuery) -> Json:
    """What to offer with the basket."""
    segment = context.segment(query.segment)
    if not segment:
        return {"items": []}
    context.latest.expect_offers(query.segment, time.time())
    baskets = segment.tick.baskets
    settings = segment.settings
    exclude = context.stopped(segment).union(query.exclude)
    found = recommend(baskets, settings, query.item, query.limit, exclude, query.fill, query.category)
    if not query.evidence:
        return {"items": found}
    evidence = {
        each.item: {
            "adjusted_lift": each.adjusted_lift,
            "few_customers": each.customers is not None and each.customers < settings.min_customers,
        }
        for each in as_companions([offer for offer in found if offer.because], baskets)
    }
    return {"items": [to_builtins(offer) | evidence.get(offer.item, {}) for offer in found]}
