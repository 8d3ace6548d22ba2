"""One rule's counts and measures, and whatever keeps it out of the result."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
from msgspec import Struct

from streammine.batch.in_memory import InputInMemory, grow_trees
from streammine.batch.typed_rule import KnownItems, Side, split_rule
from streammine.errors import StreammineError, TooManyPatterns
from streammine.mining.arrays import Rows
from streammine.mining.ruleset import Rules, tag_sides
from streammine.model import Basket, join_items
from streammine.rules import RuleTable, threshold
from streammine.rules.expectation import evidence_for_each_item, expect
from streammine.rules.filters import Candidates, filters_in, passes
from streammine.rules.item_filters import item_test
from streammine.rules.significance import LEAST_EVIDENCE, beyond_basket_size, beyond_independence
from streammine.rules.trend import critical_value
from streammine.settings.batch import ExplainSettings
from streammine.settings.rules import EXTRA_MEASURES, USUAL_MEASURES


class Reason(Struct, frozen=True):
    """A setting that keeps a rule out, and why in words."""

    setting: str
    why: str


class Explanation(Struct, frozen=True):
    """What `explain` says of one rule in one segment."""

    segment: str | None
    antecedent: Side
    consequent: Side
    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
    expected: float
    """The count that basket size explains."""
    measures: dict[str, float | None]
    """None where a side is in no basket, and the measure would divide by that."""
    kept_out_by: list[Reason]


def explain_rule(
    text: str, baskets: Iterable[Basket], settings: ExplainSettings, names: Mapping[str, str]
) -> list[Explanation]:
    """One explanation for each segment."""
    split_rule(text)  # A slip in typing is told before the input is read.
    trees = trees_to_explain(baskets, settings, names)
    items = (item for tree in trees for item in tree.vocabulary.names)
    antecedent, consequent = KnownItems(items, names, fold_case=settings.fold_case).read_rule(text)
    return [_RuleExplainer(tree, antecedent, consequent).explanation() for tree in trees]


def trees_to_explain(
    baskets: Iterable[Basket], settings: ExplainSettings, names: Mapping[str, str]
) -> list[InputInMemory]:
    """The tree of the segment that is asked for, or of each."""
    wanted = (basket for basket in baskets if settings.segment in (None, basket.segment))
    if not (trees := grow_trees(wanted, settings, names)):
        within = "" if settings.segment is None else f" of segment {settings.segment!r}"
        raise StreammineError(f"the input holds no baskets{within}")
    return trees


class _RuleExplainer:
    """Counts one rule in one segment, and tries it against each setting."""

    def __init__(self, tree: InputInMemory, antecedent: Side, consequent: Side) -> None:
        self._tree, self._antecedent, self._consequent = tree, antecedent, consequent
        counts = self._both, self._left, self._right = tree.count([antecedent + consequent, antecedent, consequent])
        self._finder = tree.finder()
        self._settings, self._baskets = self._finder.settings, self._finder.baskets
        self._floor = threshold.least_count(self._settings, self._baskets.size, whole_input=self._baskets.size)

        both, left, right = np.array(counts, np.int32).reshape(3, 1)
        sides = tag_sides(tree.vocabulary.encode([antecedent, consequent]))
        rule, workspace = Rules(sides._replace(counts=both), left, right), self._finder.workspace
        can_meet = bool(self._left and self._right)
        self._expected = round(float(expect(rule, self._baskets, workspace).mean[0]), 4) if can_meet else 0.0
        with np.errstate(invalid="ignore"):
            self._rule = RuleTable.of(rule, self._baskets).with_measures(
                self._baskets, EXTRA_MEASURES if can_meet else ()
            )
            values = {name: float(self._rule.column(name)[0]) for name in (*USUAL_MEASURES, *self._rule.extra_measures)}
        self._measures = {name: None if np.isnan(value) else value for name, value in values.items()}
        self._measures |= {name: self._measures.get(name) for name in EXTRA_MEASURES}

    def explanation(self) -> Explanation:
        reasons = [*self._thresholds(), *self._redundancy()] or list(self._filters())
        counts = self._both, self._left, self._right, self._baskets.size, self._expected
        return Explanation(self._baskets.segment, self._antecedent, self._consequent, *counts, self._measures, reasons)

    def _thresholds(self) -> Iterator[Reason]:
        settings, both = self._settings, self._both
        if threshold.is_automatic(settings) and both < (least := self._finder.candidates(self._floor).min_count):
            yield Reason("min_count", f"its count is {both:,}, under the automatic threshold of {least:,}")
        for setting, least in threshold.counts_asked(settings, self._baskets.size).items():
            asks = "under" if setting == "min_count" else f"and {_share(getattr(settings, setting))} needs"
            if both < least:
                yield Reason(setting, f"its count is {both:,}, {asks} {least:,}")
        if both < settings.min_confidence * self._left:
            confidence, limit = _share(Fraction(both, self._left)), _share(settings.min_confidence)
            yield Reason("min_confidence", f"its confidence is {confidence}, under {limit}")
        if (width := len(self._consequent)) > settings.max_consequent:
            yield Reason("max_consequent", f"it has {width} items on the right, over {settings.max_consequent}")
        if settings.max_length and (length := len(self._antecedent) + width) > settings.max_length:
            yield Reason("max_length", f"it has {length} items, over {settings.max_length}")

    def _redundancy(self) -> Iterator[Reason]:
        if self._settings.keep_redundant or len(self._antecedent) == 1 or not self._left:
            return
        for spare in self._antecedent:
            shorter = tuple(item for item in self._antecedent if item != spare)
            if not self._named(self._settings.antecedent_has, (spare,)) and self._tree.count([shorter]) == [self._left]:
                yield Reason("keep_redundant", f"it is redundant: {self._show(shorter)} matches the very same baskets")
                return

    def _filters(self) -> Iterator[Reason]:
        """Put the rule through the filters that `mine` uses, so that the two cannot disagree."""
        settings, finder = self._settings, self._finder
        try:
            found = finder.candidates(self._floor)
        except TooManyPatterns:
            yield Reason("max_patterns", self._tree.too_many("rules", self._floor))
            return
        rows = self._rows_in(found.table)
        failed = [name for name in filters_in(settings) if not passes(name, settings, found, rows, finder.workspace)]
        yield from (Reason(name, self._why(name, found)) for name in failed)
        if settings.top and not failed:
            table, _ = replace(finder, settings=settings.model_copy(update={"top": None})).select(found)
            rank = table.ranked(settings.sort).tolist().index(self._rows_in(table)[0]) + 1
            if rank > settings.top:
                yield Reason("top", f"it ranks {rank:,} of {len(table):,} by {settings.sort}")

    def _why(self, setting: str, found: Candidates) -> str:
        limit = getattr(self._settings, setting)
        if setting == "significance":
            return self._why_not_significant(critical_value(float(limit), found.strong_rules), found.strong_rules)
        if setting == "min_improvement":
            rival, confidence = self._best_shorter()
            own = _share(Fraction(self._both, self._left))
            return f"its confidence is {own}, and {self._show(rival)} has {_share(confidence)}"
        if setting.endswith(("_has", "_lacks")):
            side = self._antecedent if setting.startswith("antecedent") else self._consequent
            barred = ", ".join(self._named(limit, side))
            return f"that side holds {barred or 'none of ' + ', '.join(limit)}"
        bound, _, name = setting.partition("_")
        return f"its {name} is {self._measures[name]:.6g}, {'under' if bound == 'min' else 'over'} {float(limit):g}"

    def _why_not_significant(self, needed: float, tests: int) -> str:
        rule, baskets, workspace = self._rule.arrays, self._baskets, self._finder.workspace
        if self._both * baskets.size <= self._left * self._right:
            return "the two sides are not together more often than chance would have it"
        if (chi_squared := beyond_independence(rule, baskets, workspace)[0]) < needed:
            return f"its chi_squared is {chi_squared:.6g}; among {tests:,} rules it needs {needed:.6g}"
        if beyond_basket_size(rule, baskets, workspace)[0] < max(needed, LEAST_EVIDENCE):
            seen = f"it is in {self._both:,} baskets where basket size explains {self._expected:,.1f}"
            return f"{seen}; among {tests:,} rules that could be chance"
        weakest = rule.side(consequent=False).items[evidence_for_each_item(rule, baskets, workspace).argmin()]
        spare = baskets.item_names[weakest]
        shorter = tuple(item for item in self._antecedent if item != spare)
        return f"{spare} adds no more to {self._show(shorter)} than chance and basket size explain"

    def _named(self, patterns: tuple[str, ...], side: Side) -> list[str]:
        return list(filter(item_test(patterns, self._settings, self._baskets.display_names), side))

    def _best_shorter(self) -> tuple[Side, Fraction]:
        """The shorter antecedent that is most confident of the consequent, and its confidence."""
        sides = [side for size in range(1, len(self._antecedent)) for side in combinations(self._antecedent, size)]
        confidences = map(
            Fraction, self._tree.count([side + self._consequent for side in sides]), self._tree.count(sides)
        )
        return max(zip(sides, confidences, strict=True), key=lambda pair: pair[1])

    def _rows_in(self, table: RuleTable) -> Rows:
        return table.arrays.sides.rows_of(self._rule.arrays.sides, self._finder.workspace)

    def _show(self, antecedent: Side) -> str:
        return f"{join_items(antecedent)} => {join_items(self._consequent)}"


def _share(value: Fraction) -> str:
    return f"{float(100 * value):.6g}%"
