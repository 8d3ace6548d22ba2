"""What readers were last told, and what they must be told now.

A rule is updated when a measure has moved by more than the tolerance since it was last published, or when its *labels*
have changed: its trend, whether it is strong, and which extra measures it has. Each label has a code, and they are
compared as the sum of their codes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.mining.arrays import Counts, Flags, Rows
from streammine.mining.itemsets import MISSING, Itemsets
from streammine.mining.jit import inline, kernel
from streammine.mining.ruleset import Rules, tag_sides
from streammine.model import Rule
from streammine.rules.table import RuleTable
from streammine.rules.trend import TREND_WORDS
from streammine.settings.rules import EXTRA_MEASURES
from streammine.stream.context import MinerContext

_BOTH, _LEFT, _RIGHT, _TOTAL, _LABELS = range(5)
VERDICTS = 3
_UNCHANGED, _ADDED, _UPDATED = range(VERDICTS)
_OUTDATED = -1
_STEADY_CODE = 2
_TREND_CODES = {None: 0} | {word: _STEADY_CODE + sign for sign, word in TREND_WORDS.items()}
_STRONG_CODES = {None: 0, False: 4, True: 8}
_MEASURE_CODES = {name: 16 << place for place, name in enumerate(EXTRA_MEASURES)}
"""For each extra measure that a rule has a figure for. JSON stores an infinite one as none."""


class Difference(Struct, frozen=True):
    """How a table differs from the one before, and how many rules there are of each kind of change."""

    table: RuleTable
    verdicts: np.ndarray
    """For each row of the table: 0 if it is unchanged, 1 if added, and 2 if updated."""
    before: Itemsets
    is_gone: Flags
    """For the sides of each earlier rule."""
    added: int
    updated: int
    removed: int


class PublishedRules:
    """One segment's rules as readers hold them."""

    def __init__(self, segment: str | None, context: MinerContext) -> None:
        self._segment = segment
        self._context = context
        self.table = self._no_rules()
        self._published = np.zeros((0, 5), np.int32)
        """For each row of the table, the counts in its last change, and its labels."""

    def restore(self, rules: Sequence[Rule]) -> None:
        """Take up the rules that readers hold. Until the next tick, the table has the counts as they were published."""
        vocabulary = self._context.vocabulary
        sides = tag_sides(vocabulary.encode([side for rule in rules for side in (rule.antecedent, rule.consequent)]))
        published = [(r.count, r.antecedent_count, r.consequent_count, r.baskets, self._labels_of(r)) for r in rules]
        self._published = np.array(published, np.int32).reshape(-1, 5)
        both, left, right, total, _ = self._published.T.copy()
        arrays = Rules(sides._replace(counts=both), left, right)
        self.table = replace(self.table, arrays=arrays, item_names=vocabulary.names, baskets=int(total.max(initial=0)))

    def update(self, table: RuleTable, tolerance: float) -> Difference:
        """Take the table as published, and return how it differs from the one before."""
        before = self.table.arrays.sides
        self.table = table
        size = len(table)
        rows = before.rows_of(table.arrays.sides, self._context.workspace)
        published = np.empty((size, 5), np.int32)
        verdicts = np.empty(size, np.int8)
        is_gone = np.empty(before.size, np.bool_)
        labels = _labels_in(table)
        added, updated = _compare(
            table.arrays, table.baskets, labels, rows, self._published, tolerance, published, verdicts, is_gone
        )
        self._published = published
        return Difference(table, verdicts, before, is_gone, added, updated, removed=before.size + added - size)

    def keep_all(self) -> Difference:
        """The difference of a tick that changes nothing."""
        return Difference(self.table, np.zeros(0, np.int8), self.table.arrays.sides, np.zeros(0, np.bool_), 0, 0, 0)

    def remove_all(self) -> Difference:
        """Take no rules as published."""
        return self.update(self._no_rules(), 0.0)

    def _no_rules(self) -> RuleTable:
        return RuleTable.of(Rules.none(), self._context.basket_set(self._segment))

    def _labels_of(self, rule: Rule) -> int:
        """The labels that a rule was published with. If its display names have changed, they match no others."""
        names = self.table.display(rule.antecedent), self.table.display(rule.consequent)
        if names != (rule.antecedent_names, rule.consequent_names):
            return _OUTDATED
        measures = sum(code for name, code in _MEASURE_CODES.items() if getattr(rule, name) not in (None, np.inf))
        return _TREND_CODES[rule.trend] + _STRONG_CODES[rule.strong] + measures


def _labels_in(table: RuleTable) -> Counts:
    """The labels of each rule."""
    labels = np.zeros(len(table), np.int32)
    if table.trends:
        labels += table.trends.trend + _STEADY_CODE
    if table.strong is not None:
        labels += np.where(table.strong, _STRONG_CODES[True], _STRONG_CODES[False])
    for name, values in table.extra_measures.items():
        labels[np.isfinite(values)] += _MEASURE_CODES[name]
    return labels


@kernel
def _compare(
    rules: Rules,
    baskets: int,
    labels: Counts,
    rows: Rows,
    published_before: Counts,
    tolerance: float,
    published: Counts,
    verdicts: np.ndarray,
    is_gone: Flags,
) -> tuple[int, int]:
    """Fill in `published`, `verdicts` and `is_gone`, and return how many rules are added and how many updated.

    `rows` says where each rule stood before. One that has not moved keeps its old counts, so that drift adds up.
    """
    is_gone[:] = True
    added = 0
    updated = 0
    for at, row in enumerate(rows):
        now = (rules.sides.counts[at], rules.antecedent_counts[at], rules.consequent_counts[at], np.int32(baskets))
        verdicts[at] = _ADDED
        published[at, _LABELS] = labels[at]
        if row != MISSING:
            is_gone[row] = False
            then = published_before[row]
            before = (then[_BOTH], then[_LEFT], then[_RIGHT], then[_TOTAL])
            if then[_LABELS] != labels[at] or _has_moved(before, now, tolerance):
                verdicts[at] = _UPDATED
            else:
                verdicts[at] = _UNCHANGED
                now = before
        published[at, _BOTH], published[at, _LEFT], published[at, _RIGHT], published[at, _TOTAL] = now
        added += verdicts[at] == _ADDED
        updated += verdicts[at] == _UPDATED
    return added, updated


@inline
def _has_moved(before: tuple[Any, ...], now: tuple[Any, ...], tolerance: float) -> bool:
    """Whether support, confidence, lift or Kulczynski differs by more than this share between two sets of counts."""
    both = now[0] / before[0]
    left = now[1] / before[1]
    right = now[2] / before[2]
    total = now[3] / before[3]
    kulczynski = both * (now[1] + now[2]) / ((before[1] + before[2]) * left * right)
    support = both / total
    confidence = both / left
    lift = both * total / (left * right)
    # The margin keeps rounding from turning a move of exactly the tolerance into more.
    move: float = max(abs(support - 1), abs(confidence - 1), abs(lift - 1), abs(kulczynski - 1))
    return move > tolerance + 1e-12
