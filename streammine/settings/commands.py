"""The settings of the commands that run the daemon."""

from datetime import timedelta
from fractions import Fraction
from typing import Any, Self

from pydantic import Field, model_validator

from streammine.demo import RATE
from streammine.settings.input import InputSettings
from streammine.settings.kafka import KafkaSettings
from streammine.settings.rules import RuleSettings
from streammine.settings.service import (
    DatabaseSettings,
    LogSettings,
    PaceSettings,
    RejectSettings,
    SignalSettings,
    StateSettings,
)
from streammine.settings.stream import ChangeSettings, StreamSettings
from streammine.settings.values import Extent, Number, SettingsGroup, Share
from streammine.settings.web import WebSettings

RELOADABLE = frozenset(
    {*RuleSettings.model_fields, *ChangeSettings.model_fields, *LogSettings.model_fields, "interval"}
)
"""What SIGHUP may change. All else shapes the window or a connection, and needs a restart."""
_IDENTIFYING_FIELDS = ("item_field", "basket_field", "till_field", "time_field", "quantity_field")


class DaemonSettings(LogSettings, WebSettings, PaceSettings, SignalSettings, StreamSettings):
    """What the loop needs, wherever its baskets come from."""

    @property
    def finds_signals(self) -> bool:
        """Whether signals have anywhere to go."""
        return bool(self.signals or self.webhook or (self.signals is None and self.serves_page))


class RunSettings(
    KafkaSettings, DatabaseSettings, DaemonSettings, StateSettings, RejectSettings, InputSettings, StreamSettings
):
    """The settings of `run` and `check`."""

    @property
    def finds_signals(self) -> bool:
        return super().finds_signals or bool(self.signals_topic or (self.output_database and self.signals is not False))

    @property
    def to_stdout(self) -> bool:
        return not (self.output_topic or self.output_database)

    @property
    def shaped_by(self) -> dict[str, str]:
        """The settings that decide what a basket is, which a stored window must have been built under."""
        return {
            "level": self.level or "",
            "fold_case": "on" if self.fold_case else "",
            "ignore_item": ", ".join(sorted(set(self.ignore_item))),
            "where": " and ".join(sorted(set(self.where))),
            # Left unset, a field is found from the input, and may well be the one that was named before.
            **{name: getattr(self, name) for name in _IDENTIFYING_FIELDS if getattr(self, name)},
        }

    @model_validator(mode="after")
    def _state_has_a_use(self) -> Self:
        if self.state and self.input_topic:
            raise ValueError(
                "--state is for files and pipes: with --input-topic, an --output-topic keeps the state in Kafka"
            )
        if self.state and self.rejects and self.state.resolve() == self.rejects.resolve():
            raise ValueError("--state and --rejects must be different files")
        return self


def _with_default(name: str, default: object) -> Any:
    """A stream setting with another default."""
    return Field(default=default, description=StreamSettings.model_fields[name].description)


class ShopSettings(SettingsGroup):
    """Shop"""

    seed: int = Field(default=1, description="The same seed gives the same baskets.")


class DemoSettings(DaemonSettings, ShopSettings):
    """The settings of `demo`. Its window is short, so that the shop's changes show within seconds."""

    window: Extent = _with_default("window", 6 * RATE)
    trend: bool = _with_default("trend", True)
    min_support: Share | None = _with_default("min_support", Fraction(1, 40))
    min_confidence: Share = _with_default("min_confidence", Fraction(1, 2))
    tolerance: Number = _with_default("tolerance", Fraction(1, 4))

    @property
    def step(self) -> int | timedelta:
        """A tick a second, unless another slide is asked for."""
        return min(RATE, self.window) if self.slide is None and isinstance(self.window, int) else super().step


class ResetSettings(LogSettings, KafkaSettings, StateSettings):
    """The settings of `reset`."""
