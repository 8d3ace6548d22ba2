"""A snapshot of rules. It stays in arrays, and only the rows that are asked for become objects."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Rows, Values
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


@dataclass(frozen=True, eq=False)
class RuleTable:
    """Rules with their counts and the names of their items. It never changes, so any thread may read it."""

    arrays: Rules
    item_names: Sequence[str]
    baskets: int
    segment: str | None = None
    display_names: Mapping[str, str] = field(default_factory=dict)
    strong: Flags | None = None
    """With hysteresis, this tells the rules that reach the thresholds from those that are only kept."""
    trends: Trends | None = None
    extra_measures: Mapping[str, Values] = field(default_factory=dict)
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
        return list(map(Rule, *(self if rows is None else self.take(rows)).fields()))

    def fields(self, groups: Values | None = None) -> list[Iterator[Any]]:
        """The values of each field of `Rule`. With `groups`, the rows come by group, and then in order of name."""
        named = NamedSides(self.arrays.sides, self.item_names)
        order = np.arange(len(self))
        if groups is not None:
            order = named.order()
            order = order[groups[order].argsort(kind="stable")]
        antecedents, consequents = named.tuples(order)
        counts = [column[order] for column in self._counts()]
        table = Contingency(*(column.astype(float) for column in counts))
        columns: list[Any] = [repeat(self.segment), antecedents, consequents]
        columns += [column.tolist() for column in counts]
        columns += [measure(name, table).tolist() for name in USUAL_MEASURES]
        carried = self.extra_measures
        columns += [carried[name][order].tolist() if name in carried else repeat(None) for name in EXTRA_MEASURES]
        columns.append(repeat(None) if self.strong is None else self.strong[order].tolist())
        trends = self.trends and self.trends.take(order)
        if trends:
            words = map(TREND_WORDS.__getitem__, trends.trend.tolist())
            columns += [trends.previous_count.tolist(), repeat(trends.previous_baskets), trends.growth.tolist(), words]
        else:
            columns += [repeat(None)] * 4
        for sides in antecedents, consequents:
            columns.append(map(self.display, sides) if self.display_names else repeat(None))
        return list(map(iter, columns))

    def display(self, items: tuple[str, ...]) -> tuple[str, ...] | None:
        """The display name of each item, or None where there are no display names at all."""
        return tuple(self.display_names.get(item, item) for item in items) if self.display_names else None

    def _counts(self) -> tuple[Counts, ...]:
        sides, left, right = self.arrays
        return sides.counts, left, right, np.full(len(self), self.baskets, np.int32)


def sort_sign(column: str) -> int:
    """The factor that puts a column's best values first in a rising sort. Only imbalance is best when it is low."""
    return 1 if column == "imbalance_ratio" else -1
