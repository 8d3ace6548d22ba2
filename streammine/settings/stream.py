"""How the window slides, and when a rule counts as changed."""

from datetime import timedelta
from fractions import Fraction
from typing import Self

from pydantic import Field, model_validator

from streammine.settings.rules import RuleSettings
from streammine.settings.values import Duration, Extent, FeedSettings, Number, SettingsGroup, Share


class WindowSettings(FeedSettings):
    """Window"""

    window: Extent = Field(default=10_000, description="A number of baskets, or a time such as 28d.")
    slide: Extent | None = Field(
        default=None, description="How far the window moves between ticks. By default it follows from --window."
    )
    forget_after: Duration | None = Field(
        default=None, description="Drop a segment and its rules once the feed has gone on this long without it."
    )
    trend: bool = Field(default=False, description="Compare each rule with the window before.")

    @property
    def needs_time(self) -> bool:
        return isinstance(self.window, timedelta) or self.forget_after is not None

    @property
    def step(self) -> int | timedelta:
        """The slide in force."""
        if self.slide is not None:
            return self.slide
        if isinstance(self.window, int):
            return max(1, self.window // 20)
        if self.window >= timedelta(weeks=1):
            return timedelta(days=1)
        return timedelta(hours=1) if self.window >= timedelta(hours=6) else min(self.window, timedelta(minutes=1))

    @model_validator(mode="after")
    def _slide_fits_window(self) -> Self:
        if type(self.step) is not type(self.window):
            raise ValueError("--window and --slide must both be numbers of baskets, or both be times such as 28d")
        if self.step > self.window:  # type: ignore[operator]
            raise ValueError("--slide must not be longer than --window, or some baskets would never be mined")
        if self.forget_after and not self.segment_field:
            raise ValueError("--forget-after drops silent segments, so it needs --segment-field")
        return self


class ChangeSettings(SettingsGroup):
    """Changes"""

    tolerance: Number = Field(
        default=Fraction(1, 10), description="Publish an update when a measure has moved by more than this share."
    )
    hysteresis: Share = Field(
        default=Fraction(0), description="Keep a published rule until it falls this share under a threshold."
    )


class StreamSettings(ChangeSettings, RuleSettings, WindowSettings):
    """Everything that turns a stream of baskets into a stream of changes."""

    @model_validator(mode="after")
    def _hysteresis_is_usable(self) -> Self:
        if self.hysteresis and self.top:
            raise ValueError("--hysteresis cannot be combined with --top")
        if self.hysteresis == 1:
            raise ValueError("--hysteresis must be under 1, or no rule would ever be removed")
        return self
