"""Which rules are wanted. All of these can change while the window is kept."""

from fractions import Fraction
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from streammine.model import tidy
from streammine.settings.values import Number, SettingsGroup, Share

_UsualMeasure = Literal[
    "support",
    "confidence",
    "lift",
    "kulczynski",
    "imbalance_ratio",
    "all_confidence",
    "max_confidence",
    "cosine",
    "chi_squared",
]
_ExtraMeasure = Literal["adjusted_lift", "leverage", "conviction"]
Measure = Literal[_UsualMeasure, _ExtraMeasure]
USUAL_MEASURES: tuple[str, ...] = get_args(_UsualMeasure)
EXTRA_MEASURES: tuple[str, ...] = get_args(_ExtraMeasure)
"""`run` publishes these only where a setting uses them. Both lists are in the order of the fields of `Rule`."""
Items = tuple[str, ...]
ITEM_FILTERS = ("antecedent_has", "antecedent_lacks", "consequent_has", "consequent_lacks")


class ThresholdSettings(SettingsGroup):
    """Thresholds"""

    min_support: Share | None = Field(
        default=None, description="Least share of baskets, as 0.005 or 0.5%. Automatic if no --min-count either."
    )
    min_count: int | None = Field(default=None, ge=1, le=2**31 - 1, description="Least number of baskets.")
    min_confidence: Share = Field(default=Fraction(3, 10), description="Least confidence of a rule.")
    max_consequent: int = Field(default=1, ge=1, le=1000, description="Most items on the right of a rule.")
    max_length: int | None = Field(default=None, ge=1, le=10_000, description="Most items in a rule or an itemset.")
    keep_redundant: bool = Field(default=False, description="Keep rules that say no more than a shorter one.")
    max_patterns: int = Field(
        default=2_000_000, ge=1, le=100_000_000, description="Give up on a window with more itemsets or rules."
    )


class FilterSettings(SettingsGroup):
    """Filters"""

    min_lift: Number | None = Field(default=None, description="Least lift.")
    min_adjusted_lift: Number | None = Field(default=None, description="Least lift once basket size is allowed for.")
    min_leverage: Share | None = Field(default=None, description="Least leverage.")
    min_conviction: Number | None = Field(default=None, description="Least conviction.")
    min_kulczynski: Share | None = Field(default=None, description="Least Kulczynski measure.")
    max_imbalance_ratio: Share | None = Field(default=None, description="Greatest imbalance ratio.")
    antecedent_has: Items = Field(default=(), description="The left side must hold one of these, or a match: 'TEA*'.")
    antecedent_lacks: Items = Field(default=(), description="The left side must hold none of these items.")
    consequent_has: Items = Field(default=(), description="The right side must hold one of these items.")
    consequent_lacks: Items = Field(default=(), description="The right side must hold none of these items.")
    min_improvement: Share | None = Field(
        default=None, description="Least gain in confidence over every shorter antecedent."
    )
    significance: Share | None = Field(
        default=None, description="Keep only what chance and basket size do not explain, at a level such as 0.05."
    )
    min_customers: int = Field(
        default=5, ge=1, le=2**31 - 1, description="Least customers behind a bundle, a companion or a significant rule."
    )
    top: int | None = Field(default=None, ge=1, description="Keep only this many, the best by --sort.")
    sort: Literal[Measure, "value"] = Field(
        default="lift", description="The measure that ranks rules, or value to rank bundles by money."
    )

    @property
    def rule_order(self) -> Measure:
        """The measure that ranks rules, which have no value."""
        return "lift" if self.sort == "value" else self.sort

    @property
    def folds_case(self) -> bool:
        """Whether `--fold-case` is on, which only the commands that read input have."""
        return getattr(self, "fold_case", False)

    @property
    def measures_used(self) -> list[str]:
        """The measures that rules are filtered or ranked by."""
        tested = ["adjusted_lift", "chi_squared"] if self.significance is not None else []
        bounded = [name for setting, name in _BOUNDS.items() if getattr(self, setting) is not None]
        return [*tested, *bounded, self.rule_order]

    @model_validator(mode="after")
    def _spell_items_as_baskets_do(self) -> Self:
        for name in ITEM_FILTERS:  # They are set past the frozen model, since --fold-case is known only now.
            vars(self)[name] = tuple(tidy(item, self.folds_case) for item in getattr(self, name))
        return self


_BOUNDS = {
    setting: measure
    for setting in FilterSettings.model_fields
    for measure in get_args(Measure)
    if setting in (f"min_{measure}", f"max_{measure}")
}
"""The measure of each setting that is named `min_MEASURE` or `max_MEASURE`."""


class RuleSettings(FilterSettings, ThresholdSettings):
    """Everything that selects rules from a set of baskets."""
