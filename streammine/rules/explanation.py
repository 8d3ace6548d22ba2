"""One rule's counts and measures, and the settings that keep it out of a `RuleFinder`'s result.

The search never draws a rule that fails a threshold or is redundant, so those two steps are tested on the rule's own
counts. A rule that passes them is found among the finder's candidates, and goes through the finder's own filters.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Rows
from streammine.mining.ruleset import Rules, tag_sides
from streammine.mining.vocabulary import Vocabulary
from streammine.model import join_items
from streammine.rules import threshold
from streammine.rules.customers import listed_customers
from streammine.rules.expectation import count_sets, evidence_for_each_item, expect
from streammine.rules.filters import Candidates, filters_in, passes
from streammine.rules.finder import RuleFinder
from streammine.rules.item_filters import item_test
from streammine.rules.named_sides import Side
from streammine.rules.significance import beyond_basket_size, beyond_independence, evidence_needed
from streammine.rules.table import RuleTable
from streammine.settings.rules import EXTRA_MEASURES, ITEM_FILTERS, USUAL_MEASURES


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
    """A measure is None where a side is in no basket, and it would divide by that."""
    kept_out_by: list[Reason]
    customers: int | None = None


class RuleExplainer:
    """Counts one rule in the baskets of a finder, which are a whole input, and tries it against each setting."""

    def __init__(self, finder: RuleFinder, vocabulary: Vocabulary, antecedent: Side, consequent: Side) -> None:
        self._finder = finder
        self._vocabulary = vocabulary
        self._settings = finder.settings
        self._baskets = finder.baskets
        self._workspace = finder.workspace
        self._antecedent = antecedent
        self._consequent = consequent
        counts = self._count([antecedent + consequent, antecedent, consequent])
        self._both, self._left, self._right = counts  # The baskets with both sides, the antecedent and the consequent.
        both, left, right = np.array(counts, np.int32).reshape(3, 1)
        self._rule = Rules(tag_sides(vocabulary.encode([antecedent, consequent]))._replace(counts=both), left, right)

    def explain(self) -> Explanation:
        """The rule's figures with each threshold that it fails or, if it fails none, each filter."""
        return Explanation(
            segment=self._baskets.segment,
            antecedent=self._antecedent,
            consequent=self._consequent,
            count=self._both,
            antecedent_count=self._left,
            consequent_count=self._right,
            baskets=self._baskets.size,
            expected=self._expected,
            measures=self._measures,
            kept_out_by=[*self._failed_thresholds(), *self._redundancy()] or [*self._failed_filters()],
            customers=self._customers,
        )

    @cached_property
    def _customers(self) -> int | None:
        return listed_customers(self._rule.itemsets, self._baskets)[0]

    @cached_property
    def _expected(self) -> float:
        if not (self._left and self._right):
            return 0.0
        return round(float(expect(self._rule, self._baskets, self._workspace).mean[0]), 4)

    @cached_property
    def _measures(self) -> dict[str, float | None]:
        both_have_sold = self._left and self._right  # The model of basket size knows only items that have.
        extra = [name for name in EXTRA_MEASURES if both_have_sold or name != "adjusted_lift"]
        with np.errstate(invalid="ignore"):
            table = RuleTable.of(self._rule, self._baskets).with_measures(self._baskets, extra)
            values = {name: float(table.column(name)[0]) for name in (*USUAL_MEASURES, *extra)}
        defined = {name: value for name, value in values.items() if not np.isnan(value)}
        return {name: defined.get(name) for name in (*USUAL_MEASURES, *EXTRA_MEASURES)}

    @cached_property
    def _candidates(self) -> Candidates:
        return self._finder.candidates(self._finder.whole_input_floor)

    def _failed_thresholds(self) -> Iterator[Reason]:
        settings = self._settings
        both = self._both
        if threshold.is_automatic(settings):
            least = self._candidates.min_count
            if both < least:
                yield Reason("min_count", f"its count is {both:,}, under the automatic threshold of {least:,}")
        for setting, least in threshold.counts_asked(settings, self._baskets.size).items():
            asks = "under" if setting == "min_count" else f"and {_percent(getattr(settings, setting))} needs"
            if both < least:
                yield Reason(setting, f"its count is {both:,}, {asks} {least:,}")
        if both < settings.min_confidence * self._left:
            yield Reason("min_confidence", f"{self._its_confidence()}, under {_percent(settings.min_confidence)}")
        width = len(self._consequent)
        if width > settings.max_consequent:
            yield Reason("max_consequent", f"it has {width} items on the right, over {settings.max_consequent}")
        length = len(self._antecedent) + width
        if settings.max_length and length > settings.max_length:
            yield Reason("max_length", f"it has {length} items, over {settings.max_length}")

    def _redundancy(self) -> Iterator[Reason]:
        if self._settings.keep_redundant or len(self._antecedent) == 1 or not self._left:
            return
        protected = self._named_by(self._settings.antecedent_has, self._antecedent)
        shorter = [self._antecedent_without(item) for item in self._antecedent if item not in protected]
        counts = self._count(shorter)
        if self._left in counts:
            same = self._rule_from(shorter[counts.index(self._left)])
            yield Reason("keep_redundant", f"it is redundant: {same} matches the very same baskets")

    def _failed_filters(self) -> Iterator[Reason]:
        settings = self._settings
        finder = self._finder
        try:
            found = self._candidates
        except TooManyPatterns:
            floor = finder.whole_input_floor
            yield Reason("max_patterns", threshold.too_many(settings, floor, finder.count_that_fits(floor)))
            return
        rows = self._rows_in(found.table)
        failed = [name for name in filters_in(settings) if not passes(name, settings, found, rows, self._workspace)]
        for name in failed:
            if name == "significance" and self._customers is not None and self._customers < settings.min_customers:
                yield Reason(
                    "min_customers", f"its customers are {self._customers:,}, under {settings.min_customers:,}"
                )
            else:
                yield Reason(name, self._why_filtered(name))
        if settings.top and not failed:
            table, _ = replace(finder, settings=settings.model_copy(update={"top": None})).select(found)
            rank = table.ranked(settings.rule_order).tolist().index(self._rows_in(table)[0]) + 1
            if rank > settings.top:
                yield Reason("top", f"it ranks {rank:,} of {len(table):,} by {settings.rule_order}")

    def _why_filtered(self, setting: str) -> str:
        wanted = getattr(self._settings, setting)
        if setting == "significance":
            return self._why_not_significant(wanted)
        if setting == "min_improvement":
            rival, confidence = self._most_confident_shorter()
            return f"{self._its_confidence()}, and {self._rule_from(rival)} has {_percent(confidence)}"
        if setting in ITEM_FILTERS:
            side = self._antecedent if setting.startswith("antecedent") else self._consequent
            barred = ", ".join(self._named_by(wanted, side))
            return f"that side holds {barred or 'none of ' + ', '.join(wanted)}"
        bound, _, name = setting.partition("_")
        return f"its {name} is {self._measures[name]:.6g}, {'under' if bound == 'min' else 'over'} {float(wanted):g}"

    def _why_not_significant(self, level: Fraction) -> str:
        rule = self._rule
        baskets = self._baskets
        tests = self._candidates.strong_rules
        needed = evidence_needed(level, tests)
        if self._both * baskets.size <= self._left * self._right:
            return "the two sides are not together more often than chance would have it"
        chi_squared = beyond_independence(rule, baskets, self._workspace)[0]
        if chi_squared < needed:
            return f"its chi_squared is {chi_squared:.6g}; among {tests:,} rules it needs {needed:.6g}"
        if beyond_basket_size(rule, baskets, self._workspace)[0] < needed:
            seen = f"it is in {self._both:,} baskets where basket size explains {self._expected:,.1f}"
            return f"{seen}; among {tests:,} rules that could be chance"
        weakest = self._antecedent[evidence_for_each_item(rule, baskets, self._workspace).argmin()]
        shorter = self._rule_from(self._antecedent_without(weakest))
        return f"{weakest} adds no more to {shorter} than chance and basket size explain"

    def _most_confident_shorter(self) -> tuple[Side, Fraction]:
        """The shorter antecedent that is most confident of the consequent, and its confidence."""
        sides = [side for size in range(1, len(self._antecedent)) for side in combinations(self._antecedent, size)]
        confidences = map(Fraction, self._count([side + self._consequent for side in sides]), self._count(sides))
        return max(zip(sides, confidences, strict=True), key=lambda pair: pair[1])

    def _count(self, sets: Sequence[Side]) -> list[int]:
        counts: list[int] = count_sets(self._vocabulary.encode(sets), self._baskets, self._workspace).tolist()
        return counts

    def _rows_in(self, table: RuleTable) -> Rows:
        return table.arrays.sides.rows_of(self._rule.sides, self._workspace)

    def _named_by(self, patterns: tuple[str, ...], side: Side) -> list[str]:
        return list(filter(item_test(patterns, self._settings, self._baskets.display_names), side))

    def _antecedent_without(self, item: str) -> Side:
        return tuple(other for other in self._antecedent if other != item)

    def _rule_from(self, antecedent: Side) -> str:
        return f"{join_items(antecedent)} => {join_items(self._consequent)}"

    def _its_confidence(self) -> str:
        return f"its confidence is {_percent(Fraction(self._both, self._left))}"


def _percent(share: Fraction) -> str:
    return f"{float(100 * share):.6g}%"
