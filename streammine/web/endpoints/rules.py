"""/api/rules, /api/rules.csv, /api/plot, /api/rule and /api/neighbours."""

from collections.abc import Iterator
from itertools import chain, islice

import msgspec
import numpy as np
from pydantic import Field
from werkzeug import Response

from streammine.mining.itemsets import Itemsets
from streammine.output.spreadsheet import records_as_csv, rule_columns
from streammine.rules import BasketSet
from streammine.rules.companions import Link
from streammine.rules.customers import listed_customers
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery, Item, Query
from streammine.web.endpoints.rule_search import FilterQuery, RulesQuery, matching_rows, search_rules
from streammine.web.rule_index import RuleIndex


def rules_as_json(context: Context, query: RulesQuery) -> Response:
    """The matching rules, encoded while they are sent."""
    indexes = [segment.rules for segment in context.segments(query.segment)]
    total, chunks = search_rules(indexes, query, query.sort or context.settings.rule_order)

    def body() -> Iterator[bytes]:
        yield msgspec.json.encode({"total": total} | context.coverage())[:-1] + b',"rules":['
        for number, rules in enumerate(chunks):
            yield (b"," if number else b"") + msgspec.json.encode(rules)[1:-1]
        yield b"]}"

    return Response(body(), mimetype="application/json")


def rules_as_csv(context: Context, query: RulesQuery) -> Response:
    """The same rules, as a file for a spreadsheet."""
    settings = context.settings
    indexes = [segment.rules for segment in context.segments(query.segment)]
    _, chunks = search_rules(indexes, query, query.sort or settings.rule_order)
    body = records_as_csv(
        chain.from_iterable(chunks),
        rule_columns(trend=settings.trend),
        segments=bool(settings.segment_field),
        names=any(index.table.display_names for index in indexes),
    )
    return Response(body, mimetype="text/csv", headers={"Content-Disposition": "attachment"})


def plot(context: Context, query: FilterQuery) -> Json:
    """One matching rule for each occupied cell of the plot, and how many it stands for.

    It is the commonest of those that are rising or fading, or else of all.
    """
    segment = context.segment(query.segment)
    if not segment:
        return {"points": []}
    index = segment.rules
    rows = matching_rows(index, query)
    rows = rows[np.lexsort((-index.column("count")[rows], index.with_trend("steady")[rows]))]
    _, firsts, counts = np.unique(index.plot_cells[rows], return_index=True, return_counts=True)
    points = zip(index.table.rules(rows[firsts]), counts.tolist(), strict=True)
    return {"points": [{"rule": rule, "rules": count} for rule, count in points]}


class HistoryQuery(Query):
    antecedent: list[Item] = Field(min_length=1)
    consequent: list[Item] = Field(min_length=1)


def history(context: Context, query: HistoryQuery) -> Json:
    """One rule, or None, at each remembered tick."""
    segment = context.segment(query.segment)
    if not segment:
        return {"history": []}
    ticks = []
    for each in segment.history:
        index = segment.rules if each is segment.history[-1] else RuleIndex(each.table)
        rule = index.find(query.antecedent, query.consequent)
        ticks.append({"tick": each.record.tick, "end": each.record.end, "rule": rule})
    return {"history": ticks} | _customers(segment.tick.baskets, {*query.antecedent, *query.consequent})


def _customers(baskets: BasketSet, items: set[str]) -> Json:
    """How many customers have bought all these items at once in the window, if it knows any."""
    if baskets.customers is None:
        return {}
    ids = baskets.ids_of(items).tolist()
    return {"customers": listed_customers(Itemsets.of([ids]), baskets)[0] if len(ids) == len(items) else 0}


class NeighboursQuery(CategoryQuery):
    item: Item
    limit: int = Field(default=8, ge=0, le=1000)


def neighbours(context: Context, query: NeighboursQuery) -> Json:
    """The items that lead to one item, and those that it leads to."""
    segment = context.segment(query.segment)
    if not segment:
        return {"name": query.item, "from": [], "to": []}
    index = segment.rules
    return {
        "name": index.table.display_names.get(query.item, query.item),
        "from": _links(index, query, item_in_consequent=True),
        "to": _links(index, query, item_in_consequent=False),
    }


def _links(index: RuleIndex, query: NeighboursQuery, *, item_in_consequent: bool) -> list[Link]:
    """Each item on the other side of the item's rules, by its shortest rule and then by the greatest lift."""
    rows = np.flatnonzero(index.holding_on_side([query.item], consequent=item_in_consequent))
    rows = rows[np.lexsort((-index.column("lift")[rows], index.sizes[rows]))]
    found = index.first_rule_by_item(rows, consequent=not item_in_consequent)
    chosen = dict(islice(((other, row) for other, row in found if query.in_category(other)), query.limit))
    rules = index.table.rules(np.array(list(chosen.values()), np.intp))
    return [
        Link(
            item=other,
            confidence=rule.confidence,
            because=rule.antecedent,
            consequent=rule.consequent,
            lift=rule.lift,
            count=rule.count,
            antecedent_count=rule.antecedent_count,
            name=index.table.display_names.get(other),
            because_names=rule.antecedent_names,
            consequent_names=rule.consequent_names,
        )
        for other, rule in zip(chosen, rules, strict=True)
    ]
