"""A snapshot of rules. It stays in arrays, and only the rows that are asked for become objects."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.mining.arrays import Counts, Flags, Ids, Rows, Values
from streammine.mining.itemsets import concatenate
from streammine.mining.measures import Contingency, measure
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace
from streammine.model import Rule
from streammine.rules.baskets import BasketSet
from streammine.rules.expectation import expect
from streammine.rules.named_sides import NamedSides
from streammine.rules.trend import TREND_WORDS, Trends
from streammine.settings.rules import EXTRA_MEASURES, USUAL_MEASURES

_COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")
_TREND_COLUMNS = ("previous_count", "growth", "trend")


class RuleTable(Struct, frozen=True, eq=False):
    """Rules with their counts and the names of their items. It never changes, so any thread may read it."""

    arrays: Rules
    item_names: Sequence[str]
    baskets: int
    segment: str | None = None
    display_names: Mapping[str, str] = {}
    strong: Flags | None = None
    """With hysteresis, this tells the rules that reach the thresholds from those that are only kept."""
    trends: Trends | None = None
    extra_measures: Mapping[str, Values] = {}
    """The columns of those `EXTRA_MEASURES` that its rules carry."""

    @classmethod
    def of(cls, rules: Rules, baskets: BasketSet) -> "RuleTable":
        """A table of rules that were counted in these baskets. It does not hold on to them."""
        return cls(rules, baskets.item_names, baskets.size, baskets.segment, baskets.display_names)

    def with_measures(
        self, baskets: BasketSet, names: Collection[str] = EXTRA_MEASURES, workspace: Workspace | None = None
    ) -> "RuleTable":
        """The table with these extra measures too. `baskets` are those that its rules were counted in."""
        columns = dict(self.extra_measures)
        for name in EXTRA_MEASURES:
            if name not in names or name in columns:
                continue
            if name == "adjusted_lift":
                expected = expect(self.arrays, baskets, workspace or Workspace())
                columns[name] = expected.adjusted_lift(self.arrays.sides.counts)
            else:
                columns[name] = measure(name, self.arrays.contingency(self.baskets))
        return replace(self, extra_measures=columns)

    def __len__(self) -> int:
        return self.arrays.size

    @property
    def starts(self) -> Rows:
        """Rule `row` holds `items[starts[row] : starts[row + 1]]`."""
        return self.arrays.sides.starts

    @property
    def items(self) -> Ids:
        """The rules' items, as positions in `item_names`."""
        return self.arrays.itemsets.items

    @property
    def in_consequent(self) -> Flags:
        return self.arrays.in_consequent

    @property
    def previous_baskets(self) -> int | None:
        return None if self.trends is None else self.trends.previous_baskets

    def column(self, name: str) -> Values:
        """The values of a count, a measure, or a field of `Trends`."""
        if name in _COUNTS:
            return self._counts()[_COUNTS.index(name)]
        if name in EXTRA_MEASURES:
            return self.extra_measures[name]
        if name in USUAL_MEASURES:
            return measure(name, self.arrays.contingency(self.baskets))
        if self.trends is None:  # Restored rules have none until a tick is mined.
            return np.full(len(self), {"growth": 1, "trend": 0}[name])
        column: Values = getattr(self.trends, name)
        return column

    def take(self, rows: Rows) -> "RuleTable":
        strong = None if self.strong is None else self.strong[rows]
        trends = self.trends and self.trends.take(rows)
        extra = {name: values[rows] for name, values in self.extra_measures.items()}
        return replace(self, arrays=self.arrays.take(rows), strong=strong, trends=trends, extra_measures=extra)

    def ranked(self, by: str, rows: Rows | None = None, limit: int | None = None) -> Rows:
        """The rows best first: the highest, or the lowest imbalance. Ties go by count, shortness, and then name."""
        rows = np.arange(len(self)) if rows is None else rows
        keys = self.column(by)[rows] * sort_sign(by)
        if limit is not None and limit < len(rows):
            within_limit = keys <= np.partition(keys, limit)[limit]
            rows = rows[within_limit]
            keys = keys[within_limit]
        sides = self.arrays.sides.take(rows)
        by_name = NamedSides(sides, self.item_names).order()
        order = np.lexsort((sides.lengths[by_name], -sides.counts[by_name], keys[by_name]))
        return rows[by_name[order[:limit]]]

    def rules(self, rows: Rows | None = None) -> list[Rule]:
        """These rows, or all, as objects."""
        return list(map(Rule, *rule_fields([self], np.arange(len(self)) if rows is None else rows)))

    def display(self, items: tuple[str, ...]) -> tuple[str, ...] | None:
        """The display name of each item, or None where there are no display names at all."""
        return tuple(self.display_names.get(item, item) for item in items) if self.display_names else None

    def _counts(self) -> tuple[Counts, ...]:
        sides, left, right = self.arrays
        return sides.counts, left, right, np.full(len(self), self.baskets, np.int32)


def rule_fields(tables: Sequence[RuleTable], rows: Rows, groups: Rows | None = None) -> list[Iterator[Any]]:
    """The values of each field of `Rule`, for some rows of tables that share their names and optional columns.

    The rows are numbered through all the tables. With `groups`, they come by group, and then in order of name.
    """
    first = tables[0]
    named = NamedSides(concatenate([table.arrays.sides for table in tables]).take(rows), first.item_names)
    order = np.arange(len(rows)) if groups is None else named.order(groups)
    antecedents, consequents = named.tuples(order)
    rows = rows[order]
    owners = np.cumsum(list(map(len, tables))).searchsorted(rows, side="right")

    def by_row(columns: list[Values]) -> Values:
        return (np.concatenate(columns) if len(columns) > 1 else columns[0])[rows]

    def by_table(values: list[Any]) -> Values:
        return np.array(values, object)[owners]

    counts = [
        by_row([table.arrays.sides.counts for table in tables]),
        by_row([table.arrays.antecedent_counts for table in tables]),
        by_row([table.arrays.consequent_counts for table in tables]),
        np.array([table.baskets for table in tables])[owners],
    ]
    contingency = Contingency(*(column.astype(float) for column in counts))
    columns = dict(zip(_COUNTS, counts, strict=True))
    columns["segment"] = by_table([table.segment for table in tables])
    columns |= {name: measure(name, contingency) for name in USUAL_MEASURES}
    columns |= {name: by_row([table.extra_measures[name] for table in tables]) for name in first.extra_measures}
    if first.strong is not None:
        columns["strong"] = by_row([table.strong for table in tables if table.strong is not None])
    if first.trends:
        columns |= {name: by_row([table.column(name) for table in tables]) for name in _TREND_COLUMNS}
        columns["previous_baskets"] = by_table([table.previous_baskets for table in tables])

    fields: dict[str, Iterable[Any]] = {name: column.tolist() for name, column in columns.items()}
    fields["antecedent"] = antecedents
    fields["consequent"] = consequents
    if first.trends:
        fields["trend"] = map(TREND_WORDS.__getitem__, fields["trend"])
    if first.display_names:
        fields["antecedent_names"] = map(first.display, antecedents)
        fields["consequent_names"] = map(first.display, consequents)
    return [iter(fields.get(name, repeat(None))) for name in Rule.__struct_fields__]


def sort_sign(column: str) -> int:
    """The factor that puts a column's best values first in a rising sort. Only imbalance is best when it is low."""
    return 1 if column == "imbalance_ratio" else -1
