"""The settings for mining a whole input once."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from streammine.settings.focus import FocusSettings
from streammine.settings.input import InputSettings
from streammine.settings.period import PeriodSettings
from streammine.settings.rules import RuleSettings
from streammine.settings.service import LogSettings, RejectSettings
from streammine.settings.stream import StreamSettings
from streammine.settings.values import Extent, SettingsGroup

Algorithm = Literal["fpgrowth", "apriori", "partition"]


class SkipSettings(SettingsGroup):
    """Bad records"""

    skip_bad: bool = Field(default=False, description="Leave out a bad record and go on, rather than stop at it.")


class AlgorithmSettings(SettingsGroup):
    """Mining"""

    patterns: Literal["rules", "bundles", "companions", "substitutes", "closed", "frequent", "maximal", "items"] = (
        Field(
            default="rules",
            description="Rules, sets that really sell together, what goes with an item or instead, or itemsets.",
        )
    )
    algorithm: Algorithm = Field(
        default="fpgrowth", description="All give the same answer. The last two keep the baskets on disk."
    )
    chunk_size: int | None = Field(
        default=None, ge=1, description="Baskets that partition mines at a time. 50,000, or more at a low threshold."
    )
    spark: str | None = Field(
        default=None, title="MASTER", description="Mine partition's chunks on this Spark cluster, such as local[4]."
    )


class WholeSettings(SkipSettings, RuleSettings, InputSettings):
    """What it takes to read a whole input and select its rules."""


class BatchSettings(PeriodSettings, WholeSettings, AlgorithmSettings):
    """The settings of `streammine.mine`."""

    @model_validator(mode="after")
    def _algorithm_has_what_it_needs(self) -> Self:
        if self.algorithm != "fpgrowth" and self.patterns in ("bundles", "companions", "substitutes"):
            raise ValueError(f"--patterns {self.patterns} counts pairs in memory, so it takes no --algorithm")
        if self.algorithm != "fpgrowth" and self.patterns == "items":
            raise ValueError("--patterns items only adds up, so it takes no --algorithm")
        if self.sort == "value" and self.patterns != "bundles":
            raise ValueError("--sort value is for --patterns bundles")
        if self.algorithm != "fpgrowth" and self.min_support is None and self.min_count is None:
            raise ValueError(
                f"--algorithm {self.algorithm} has no automatic threshold: set --min-support or --min-count"
            )
        if self.spark and self.algorithm != "partition":
            raise ValueError("--spark needs --algorithm partition")
        return self


class MinerSettings(StreamSettings, WholeSettings):
    """The settings of `streammine.Miner`."""

    signals: bool = False


class OutputSettings(SettingsGroup):
    """Output"""

    output_format: Literal["table", "json", "csv"] | None = Field(
        default=None, description="By default a table on a terminal, and JSON Lines otherwise."
    )


class MineSettings(LogSettings, RejectSettings, BatchSettings, OutputSettings):
    """The settings of `mine`."""

    @property
    def needs_money_and_customers(self) -> bool:
        return self.patterns not in ("rules", "closed", "frequent", "maximal") or self.significance is not None


class ExplainSettings(LogSettings, RejectSettings, PeriodSettings, WholeSettings, OutputSettings):
    """The settings of `explain`."""

    segment: str | None = Field(default=None, description="With --segment-field, explain the rule in this one only.")
    every: Extent | None = Field(
        default=None, description="Count a rule, an item or an itemset in each period, such as 1w or 1000 baskets."
    )

    @model_validator(mode="after")
    def _segment_has_a_field(self) -> Self:
        if self.segment is not None and not self.segment_field:
            raise ValueError("--segment needs --segment-field")
        return self


class ComparisonSettings(SkipSettings, PeriodSettings, InputSettings, FocusSettings):
    """The settings of `streammine.compare`."""


class CompareSettings(LogSettings, RejectSettings, ComparisonSettings, OutputSettings):
    """The settings of `compare`."""


class ReportFileSettings(SettingsGroup):
    """Report"""

    output: Path = Field(description="The HTML file to write.")

    @field_validator("output")
    @classmethod
    def _is_named_as_html(cls, path: Path) -> Path:
        # No other name opens in a browser. And `--output *.csv` must not overwrite the first export.
        if path.suffix.lower() not in (".html", ".htm"):
            raise ValueError("expected a name that ends in .html")
        return path


class ReportSettings(LogSettings, RejectSettings, PeriodSettings, WholeSettings, ReportFileSettings):
    """The settings of `report`."""
