"""The two sides of a comparison: each a condition on the records, or a period."""

import math
from datetime import date
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import Field, PlainValidator

from streammine.settings.input import parse_where
from streammine.settings.period import parse_time_span, period_between
from streammine.settings.rules import FilterSettings
from streammine.settings.values import SettingsGroup

_EXPECTED = "expected a condition such as store_id=367, or a period such as 2024-03 or 2024-03-04..2024-03-10"


class Spec(NamedTuple):
    """One side, as it was typed."""

    text: str

    @property
    def is_period(self) -> bool:
        return "=" not in self.text

    @property
    def field(self) -> str | None:
        """The field that a condition tests."""
        return None if self.is_period else parse_where(self.text)[0]

    @property
    def opposite(self) -> str:
        """The condition that passes all that this one fails."""
        name, is_negated, _ = parse_where(self.text)
        return f"{name}{'=' if is_negated else '!='}{self.text.partition('=')[2]}"

    def period(self, zone: ZoneInfo) -> tuple[float, float]:
        """A period's first instant and the one after its last. Either end of `A..B` may be left open."""
        first, dots, last = self.text.partition("..")
        if not dots:
            last = first
        first_span = parse_time_span(first) if first.strip() else None
        last_span = parse_time_span(last) if last.strip() else None
        return period_between(first_span, last_span, zone)


def parse_spec(value: object) -> Spec:
    """Read `store_id=367`, `2024-03`, or `2024-03-04..2024-03-10`."""
    if isinstance(value, Spec):
        return value
    if not isinstance(value, str | int | date):
        raise ValueError(_EXPECTED)
    spec = Spec(" ".join(str(value).strip().splitlines()))
    try:
        if spec.field is not None:
            return spec
        start, end = spec.period(ZoneInfo("UTC"))
    except ValueError:
        raise ValueError(_EXPECTED) from None
    if math.isinf(start) and math.isinf(end):
        raise ValueError(_EXPECTED)
    if start >= end:
        raise ValueError("the period must end after it starts")
    return spec


TypedSpec = Annotated[Spec, PlainValidator(parse_spec)]


class SideSettings(SettingsGroup):
    """The sides of a comparison of live windows, which have a default for each."""

    focus: TypedSpec | None = None
    against: TypedSpec | None = None


class FocusSettings(SettingsGroup):
    """Comparing"""

    focus: TypedSpec = Field(
        title="SPEC", description="The baskets to look at: store_id=367, 2024-03, or 2024-03-04..2024-03-10."
    )
    against: TypedSpec | None = Field(
        default=None, title="SPEC", description="The baskets to hold them against. By default, all the rest."
    )
    top: int | None = Field(default=None, ge=1, description="Keep only this many, the largest differences.")
    min_customers: int = Field(
        default=FilterSettings.model_fields["min_customers"].default,
        ge=1,
        description="Least customers on the side where an item sells more.",
    )
