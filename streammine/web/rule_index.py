"""Finds rules in a table by their items, without making an object of any.

An *entry* is one item of one rule: a position in the table's `items`. A question is answered by marking the entries
that it is about and counting the marks of each rule, so it costs one pass over the entries.

    rule         tea → jam    tea, oil → salt
    entries      tea  jam     tea  oil  salt
    oil or salt   -    -       -    x    x        marks by rule: 0, 2
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from streammine.mining.arrays import Counts, Flags, Rows
from streammine.model import Rule, Trend
from streammine.rules import RuleTable
from streammine.rules.trend import TREND_WORDS
from streammine.web.item_index import ItemSearch

_TREND_SIGNS = {word: sign for sign, word in TREND_WORDS.items()}
_PLOT_CELLS = 50
"""The steps of the plot's grid along each axis, as in page/plot.js."""


class RuleIndex:
    """One table of rules, with all that has been worked out to search it."""

    def __init__(self, table: RuleTable) -> None:
        self.table = table
        self.column = cache(table.column)
        self.sizes = np.diff(table.starts)
        self._entries = table.items
        self._in_consequent = table.in_consequent
        self._rules_per_id = np.bincount(self._entries)
        self._ids = {table.item_names[i]: i for i in np.flatnonzero(self._rules_per_id).tolist()}

    @cached_property
    def rule_counts(self) -> dict[str, int]:
        """How many rules hold each item that is in any."""
        return {item: int(self._rules_per_id[i]) for item, i in self._ids.items()}

    @cached_property
    def search(self) -> ItemSearch:
        return ItemSearch(self._ids, self.table.display_names)

    def holding_any(self, items: Iterable[str]) -> Flags:
        """Whether each rule holds one of these items, on either side."""
        return self._count_by_rule(self._entries_of(items)) > 0

    def holding_on_side(self, items: Iterable[str], *, consequent: bool) -> Flags:
        """Whether each rule holds one of these items on that side."""
        return self._count_by_rule(self._entries_of(items) & (self._in_consequent == consequent)) > 0

    def with_trend(self, trend: Trend) -> Flags:
        """Whether each rule has this trend."""
        return np.equal(self.column("trend"), _TREND_SIGNS[trend])

    def find(self, antecedent: Sequence[str], consequent: Sequence[str]) -> Rule | None:
        """The rule with exactly these sides."""
        left = set(antecedent)
        right = set(consequent)
        in_place = np.where(self._in_consequent, self._entries_of(right), self._entries_of(left))
        size = len(left) + len(right)
        rows = np.flatnonzero((self._count_by_rule(in_place) == size) & (self.sizes == size))
        return self.table.rules(rows)[0] if len(rows) else None

    def first_rule_by_item(self, rows: Rows, *, consequent: bool) -> Iterator[tuple[str, int]]:
        """Each item on that side of these rules, with the first of them to hold it there, in the order of `rows`."""
        part = self.table.take(rows)
        on_side = part.in_consequent == consequent
        items = part.items[on_side]
        owners = np.repeat(rows, self.sizes[rows])[on_side]
        _, firsts = np.unique(items, return_index=True)
        for first in np.sort(firsts):
            yield self.table.item_names[items[first]], int(owners[first])

    @cached_property
    def plot_cells(self) -> Rows:
        """The number of each rule's cell in a grid over imbalance ratio and Kulczynski."""
        x = (self.column("imbalance_ratio") * _PLOT_CELLS + 0.5).astype(np.intp)
        y = (self.column("kulczynski") * _PLOT_CELLS + 0.5).astype(np.intp)
        cells: Rows = x * (_PLOT_CELLS + 1) + y
        return cells

    @cached_property
    def itemset_keys(self) -> NDArray[np.int64]:
        """A key that is equal for rules of the same items. It is made from names, since ids are reused."""
        return np.add.reduceat(self._entry_hashes("itemset"), self.table.starts[:-1])

    @cached_property
    def rule_keys(self) -> NDArray[np.int64]:
        """A key that is equal for the same rule in any table."""
        consequents = self._entry_hashes("consequent") * self._in_consequent
        return self.itemset_keys + np.add.reduceat(consequents, self.table.starts[:-1])

    def _entries_of(self, items: Iterable[str]) -> Flags:
        is_wanted = np.zeros(len(self._rules_per_id), np.bool_)
        is_wanted[[self._ids[item] for item in items if item in self._ids]] = True
        return is_wanted.take(self._entries)

    def _entry_hashes(self, salt: str) -> NDArray[np.int64]:
        hashes = np.zeros(len(self._rules_per_id), np.int64)
        hashes[list(self._ids.values())] = [hash(salt + item) for item in self._ids]
        return hashes.take(self._entries)

    def _count_by_rule(self, entries: Flags) -> Rows:
        return np.bincount(self._rule_of_entry[entries], minlength=len(self.table))

    @cached_property
    def _rule_of_entry(self) -> Counts:
        return np.repeat(np.arange(len(self.table), dtype=np.int32), self.sizes)
