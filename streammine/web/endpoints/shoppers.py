"""/api/substitutes and /api/compare. With no segment named, they pool all of them."""

from msgspec import to_builtins
from pydantic import Field
from werkzeug.exceptions import BadRequest

from streammine.errors import InputError
from streammine.settings.focus import TypedSpec
from streammine.shoppers import Purchases, find_substitutes
from streammine.stream.comparing import compare_windows_at
from streammine.stream.tick import categories_of
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery, Item, Limit, Query


class SubstitutesQuery(Query):
    item: Item
    limit: Limit | None = None


def substitutes(context: Context, query: SubstitutesQuery) -> Json:
    """What is bought in place of one item."""
    none: Json = {"item": query.item, "substitutes": []}
    ticks = [segment.tick for segment in context.segments(query.segment)]
    if not ticks:
        return none | {"note": "the window has no baskets yet"}
    purchases = Purchases.pooled([tick.purchases() for tick in ticks])
    try:
        found, note = find_substitutes(purchases, categories_of(ticks), query.limit, [query.item], query.segment)
    except InputError as error:
        raise BadRequest(str(error)) from None
    return to_builtins(found[0]) if found else none | ({"note": note} if note else {})


class CompareQuery(CategoryQuery):
    focus: TypedSpec | None = None
    against: TypedSpec | None = None
    item: list[Item] = Field(default=[])
    offset: Limit = 0
    limit: Limit | None = None


def compare(context: Context, query: CompareQuery) -> Json:
    """The items that differ. By default the focus is the last seven days."""
    ticks = [segment.tick for segment in context.segments(query.segment)]
    try:
        comparison = compare_windows_at(ticks, query.focus, query.against, context.settings, query.segment)
    except InputError as error:
        raise BadRequest(str(error)) from None
    asked = set(query.item)
    found = [
        each for each in comparison.differences if query.in_category(each.item) and (not asked or each.item in asked)
    ]
    return {
        "focus": {"spec": comparison.focus_is, **to_builtins(comparison.focus)},
        "against": {"spec": comparison.against_is, **to_builtins(comparison.against)},
        "note": comparison.note,
        "total": len(found),
        "differences": found[query.offset :][: query.limit],
    }
