"""The one way from baskets to rules: mine the itemsets, draw the rules from them, and select among those.

`candidates` gives every rule that reaches the thresholds, and `select` applies the filters. They are apart so that an
automatic threshold is steered by the data alone, and does not move when a filter changes.

>>> from streammine.mining.closed import ClosedMiner
>>> baskets = BasketSet([Itemsets.of([[0, 1], [0, 1], [1], [2]])], 4, item_names=["jam", "tea", "bun"])
>>> tree = ClosedMiner(Workspace())
>>> handles = tree.add(baskets.in_memory())
>>> finder = RuleFinder(tree, baskets, RuleSettings(min_count=2, consequent_has=["tea"]), Workspace())
>>> found = finder.candidates(floor=2)
>>> table, why_none = finder.select(found)
>>> found.strong_rules, [(rule.antecedent, rule.consequent, rule.confidence) for rule in table.rules()]
(2, [(('jam',), ('tea',), 1.0)])
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Protocol

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Flags
from streammine.mining.index import IndexChecks
from streammine.mining.itemsets import MISSING, Itemsets
from streammine.mining.measures import at_least
from streammine.mining.rules import RuleShape, strong_rules
from streammine.mining.ruleset import Rules
from streammine.mining.search import UNBOUNDED
from streammine.mining.workspace import Workspace
from streammine.rules import threshold
from streammine.rules.baskets import BasketSet
from streammine.rules.filters import Candidates, filters_in, passes
from streammine.rules.item_filters import flag_items
from streammine.rules.stopwatch import Stopwatch
from streammine.rules.table import RuleTable
from streammine.settings.rules import RuleSettings
from streammine.settings.values import flag

_WEAK_RULES_FACTOR = 20
"""Hysteresis and `--min-improvement` also need rules under the thresholds, so the limits are multiplied by this."""
_ANTECEDENTS_SEARCHED = 1_000_000
"""However low `--max-patterns` is, the search for rules may try so many antecedents."""


class ItemsetSource(Protocol):
    """Where itemsets come from: an FP-tree, or an algorithm that reads baskets from disk."""

    def mine(
        self, min_count: int, max_length: int | None, limit: int, *, is_trial: bool
    ) -> tuple[Itemsets, IndexChecks]:
        """A family of itemsets as `mining.rules` defines it. Raises `TooManyPatterns` past the limit."""


class _Scope(Struct, frozen=True):
    """How far down a search goes, and how much it may find."""

    least_count: int
    least_confidence: Fraction
    has_weak_rules: bool
    """Whether that is under the thresholds."""
    max_itemsets: int
    max_rules: int

    @classmethod
    def of(cls, settings: RuleSettings, hysteresis: Fraction, min_count: int, limit: int | None) -> "_Scope":
        """Without a `limit`, those of the automatic threshold hold."""
        count = min_count
        confidence = settings.min_confidence
        has_weak_rules = False
        if hysteresis or settings.min_improvement:
            kept_share = 1 - hysteresis
            count = math.ceil(min_count * kept_share)
            confidence = max(confidence * kept_share - (settings.min_improvement or 0), Fraction(0))
            has_weak_rules = (count, confidence) != (min_count, settings.min_confidence)
        factor = _WEAK_RULES_FACTOR if has_weak_rules else 1
        max_itemsets = limit or min(factor * threshold.MAX_ITEMSETS, settings.max_patterns)
        max_rules = limit or min(factor * threshold.MAX_RULES, settings.max_patterns)
        return cls(count, confidence, has_weak_rules, max_itemsets, max_rules)


def first_search(settings: RuleSettings, hysteresis: Fraction, floor: int, raised_count: int) -> tuple[int, int]:
    """The least count and the limit with which `RuleFinder.candidates` will first ask its source."""
    scope = _Scope.of(settings, hysteresis, *_opening(settings, floor, raised_count))
    return scope.least_count, scope.max_itemsets


def _opening(settings: RuleSettings, floor: int, raised_count: int) -> tuple[int, int | None]:
    """The count to try first, and the user's limit, which an automatic threshold does without."""
    return (max(floor, raised_count), None) if threshold.is_automatic(settings) else (floor, settings.max_patterns)


class RuleFinder(Struct, frozen=True):
    """Finds the rules of one set of baskets: call `candidates`, and then `select`."""

    source: ItemsetSource
    baskets: BasketSet
    settings: RuleSettings
    workspace: Workspace
    hysteresis: Fraction = Fraction(0)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    @property
    def whole_input_floor(self) -> int:
        """The `floor` for baskets that are a whole input, and not a window of a stream."""
        return threshold.least_count(self.settings, self.baskets.size, whole_input=self.baskets.size)

    def candidates(self, floor: int, raised_count: int = 0) -> Candidates:
        """The rules at a count of `floor`, or at the count that an automatic threshold moves to.

        `raised_count` is where it stood at the last tick. Only the user's own threshold raises `TooManyPatterns`.
        """
        present, limit = _opening(self.settings, floor, raised_count)
        if limit:
            return self._mine(present, limit, is_trial=False)
        try:
            found = self._mine(present, is_trial=False)
        except TooManyPatterns:
            found = None
        if found is None or found.load > 1:
            return self._mine(threshold.higher_count(self._load_at, present))
        if found.load < threshold.LOW_LOAD and present > floor:
            return self._mine(threshold.lower_count(self._load_at, floor, present, found.load))
        return found

    def select(self, found: Candidates, published: RuleTable | None = None) -> tuple[RuleTable, str | None]:
        """The rules that pass the filters and `--top`, and why if none do. Hysteresis keeps `published` ones."""
        settings = self.settings
        rules = found.table.arrays
        chosen = found.strong
        if self.hysteresis and published:
            near = _are_confident(rules, settings.min_confidence * (1 - self.hysteresis))
            chosen = chosen | (near & (published.arrays.sides.rows_of(rules.sides, self.workspace) != MISSING))
        rows = chosen.nonzero()[0]
        why_none = None if len(rows) else self._why_none_are_strong(found)
        for setting in filters_in(settings):
            before = len(rows)
            if before:
                rows = rows[passes(setting, settings, found, rows, self.workspace)]
                why_none = None if len(rows) else f"{flag(setting)} removed the last {before:,}"

        kept = rules.copy() if len(rows) == rules.size else rules.take(rows)
        table = replace(found.table, arrays=kept, strong=found.strong[rows] if self.hysteresis else None)
        table = table.with_measures(self.baskets, settings.measures_used, self.workspace)
        if settings.top and len(table) > settings.top:
            table = table.take(np.sort(table.ranked(settings.rule_order, limit=settings.top)))
        return table, why_none

    def count_that_fits(self, too_low: int, guess: int = 0) -> int:
        """The count to advise, after `candidates` has raised `TooManyPatterns`."""
        return threshold.count_that_fits(self._mine, too_low, self.settings.max_patterns, guess)

    def _mine(self, min_count: int, limit: int | None = None, *, is_trial: bool = True) -> Candidates:
        """The rules at this count. Raises `TooManyPatterns` past the limit, by default the automatic threshold's."""
        settings = self.settings
        scope = _Scope.of(settings, self.hysteresis, min_count, limit)
        sets, checks = self.source.mine(scope.least_count, settings.max_length, scope.max_itemsets, is_trial=is_trial)
        self.stopwatch.count(checks)
        self.stopwatch.lap("mine")

        if settings.antecedent_has and not settings.keep_redundant:
            protected = flag_items(settings.antecedent_has, settings, sets.items, self.baskets)
        else:
            protected = _same_flags(len(self.baskets.item_names), settings.keep_redundant)
        shape = RuleShape(scope.least_confidence, settings.max_consequent, settings.max_length or UNBOUNDED, protected)
        max_antecedents = max(settings.max_patterns, _ANTECEDENTS_SEARCHED)
        rules = strong_rules(sets, shape, scope.max_rules, max_antecedents, self.workspace)
        strong = rules.sides.counts >= min_count
        if scope.has_weak_rules:
            strong &= _are_confident(rules, settings.min_confidence)
        frequent = sets.where(sets.counts >= min_count) if scope.least_count < min_count else sets
        self.stopwatch.lap("rules")
        table = RuleTable.of(rules, self.baskets)
        return Candidates(self.baskets, min_count, table, strong, frequent.size, len(frequent.items) > frequent.size)

    def _load_at(self, min_count: int) -> float:
        try:
            return self._mine(min_count).load
        except TooManyPatterns:
            return math.inf

    def _why_none_are_strong(self, found: Candidates) -> str:
        settings = self.settings
        if settings.max_length == 1:
            return "--max-length 1 leaves no room for two sides"
        if found.has_pairs:
            return f"none reaches --min-confidence {float(settings.min_confidence):g}"
        together = f"no two items are together in {threshold.out_of(found.min_count, self.baskets.size)}"
        if threshold.is_automatic(settings):
            return f"{together}, the automatic threshold; set --min-count or --min-support"
        return f"{together}, as {flag('min_count' if found.min_count == settings.min_count else 'min_support')} asks"


@lru_cache(4)
def _same_flags(size: int, flag: bool) -> Flags:
    return np.full(size, flag)


def _are_confident(rules: Rules, least: Fraction) -> Flags:
    return at_least("confidence", rules.contingency(0), least)  # Confidence does not depend on the number of baskets.
