"""Filters, sorts and pages rules."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from streammine.mining.arrays import Rows
from streammine.model import Rule, Trend
from streammine.rules import RuleTable
from streammine.rules.table import sort_sign
from streammine.settings.rules import Measure
from streammine.web.endpoints.queries import CategoryQuery, Item, Limit, Name, context_of
from streammine.web.rule_index import RuleIndex

_RULES_AT_ONCE = 500


class FilterQuery(CategoryQuery):
    """Which rules are wanted."""

    item: list[Item] = Field(default=[], max_length=20)
    search: Name = Field(default="", max_length=200)
    trend: Trend | None = None
    cell: Limit | None = None
    """One cell of the plot's grid."""

    @field_validator("trend")
    @classmethod
    def _trend_is_measured(cls, trend: Trend, info: ValidationInfo[Any]) -> Trend:
        if not context_of(info).settings.trend:
            raise ValueError("streammine runs without --trend")
        return trend


class RulesQuery(FilterQuery):
    """Which rules are wanted, in what order, and which page of them."""

    sort: Literal[Measure, "count", "growth"] | None = None
    reverse: bool = False
    offset: Limit = 0
    limit: Limit | None = None

    @field_validator("sort")
    @classmethod
    def _growth_is_measured(cls, sort: str, info: ValidationInfo[Any]) -> str:
        if sort == "growth" and not context_of(info).settings.trend:
            raise ValueError("there is no growth, as streammine runs without --trend")
        return sort


def matching_rows(index: RuleIndex, query: FilterQuery) -> Rows:
    """The rules that hold every `item` and some item of the category, and that match `search`, `trend` and `cell`."""
    keep = np.ones(len(index.table), np.bool_)
    for item in query.item:
        keep &= index.holding_any([item])
    sides = index.search.sides(query.search) if query.search else []
    for number, side in enumerate(sides):
        for items in side:
            keep &= index.holding_on_side(items, consequent=number > 0) if len(sides) > 1 else index.holding_any(items)
    if query.category is not None:
        keep &= index.holding_any(query.category)
    if query.cell is not None:
        keep &= index.plot_cells == query.cell
    if query.trend:
        keep &= index.with_trend(query.trend)
    return np.flatnonzero(keep)


def search_rules(indexes: Sequence[RuleIndex], query: RulesQuery, sort: str) -> tuple[int, Iterator[list[Rule]]]:
    """How many rules of these segments match, and the page asked for, a few at a time so that it can be any size."""
    end = None if query.limit is None else query.offset + query.limit
    total = 0
    tables = []
    ranked = []
    values = []
    for index in indexes:
        rows = matching_rows(index, query)
        if len(rows):
            total += len(rows)
            tables.append(index.table)
            ranked.append(index.table.ranked(sort, rows, None if query.reverse else end))
            values.append(index.column(sort)[ranked[-1]])
    if not total:
        return 0, iter(())

    # The sort is stable, so equal rules stay in their table's order.
    order = np.argsort(np.concatenate(values) * sort_sign(sort), kind="stable")
    page = (order[::-1] if query.reverse else order)[query.offset : end]
    owners = np.repeat(np.arange(len(tables)), [len(rows) for rows in ranked])
    return total, _in_chunks(tables, owners[page], np.concatenate(ranked)[page])


def _in_chunks(tables: Sequence[RuleTable], owners: Rows, rows: Rows) -> Iterator[list[Rule]]:
    """The rule at `rows[i]` of `tables[owners[i]]`, for each `i`. A table makes all of its rules of a chunk at once."""
    for start in range(0, len(rows), _RULES_AT_ONCE):
        its_owners = owners[start : start + _RULES_AT_ONCE]
        its_rows = rows[start : start + _RULES_AT_ONCE]
        rules = {owner: iter(tables[owner].rules(its_rows[its_owners == owner])) for owner in set(its_owners.tolist())}
        yield [next(rules[owner]) for owner in its_owners.tolist()]
