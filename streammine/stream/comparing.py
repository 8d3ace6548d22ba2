"""Compares parts of the live windows: two periods, or some segments with others."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from streammine.errors import InputError
from streammine.model import tidy
from streammine.settings.focus import Spec
from streammine.settings.input import parse_where
from streammine.settings.stream import StreamSettings
from streammine.shoppers import Comparison, Purchases
from streammine.shoppers.sides import EmptySide, Sides
from streammine.stream.tick import Tick

_DAYS = 7
_TRUSTED_SHARE = 0.999
"""A count window takes any time, so its last day is that by which this share of its baskets were sold."""


def compare_windows_at(
    ticks: Sequence[Tick], focus: Spec | None, against: Spec | None, settings: StreamSettings, segment: str | None
) -> Comparison:
    """Compare the windows of these ticks. With no focus, it is their last seven days. Raises `InputError`."""
    if not any(tick.baskets.size for tick in ticks):
        raise EmptySide("the window has no baskets yet")
    for field in (spec.field for spec in (focus, against) if spec and spec.field):
        if field.casefold() != (settings.segment_field or "").casefold():
            kept = f"only {settings.segment_field}" if settings.segment_field else "no field without --segment-field"
            raise InputError(f"the window keeps {kept}: `streammine compare` can compare by {field}, from a file")
    windows = {tick.record.segment: tick.purchases() for tick in ticks}
    if not focus:
        focus, before = _last_week(list(windows.values()), settings, against)
        against = against or before
    sides = Sides(focus, against, settings.timezone)

    def meeting(conditions: Sequence[str]) -> list[Purchases]:
        return [orders for name, orders in windows.items() if all(_meets(name, each) for each in conditions)]

    in_focus = meeting(sides.focus_conditions)
    return sides.compare(in_focus, meeting(sides.against_conditions), settings.min_customers, segment)


def _last_week(windows: Sequence[Purchases], settings: StreamSettings, against: Spec | None) -> tuple[Spec, Spec]:
    """The last seven days, and the days before them."""
    times = np.concatenate([window.times for window in windows])
    if np.isnan(times).all():
        raise InputError("the last seven days need the time of each basket: name it with --time-field")
    shares = [1 - _TRUSTED_SHARE, _TRUSTED_SHARE] if isinstance(settings.window, int) else [0, 1]
    first, last = (datetime.fromtimestamp(time, settings.timezone).date() for time in np.nanquantile(times, shares))
    day_before = last - timedelta(days=_DAYS)
    if first > day_before and not against:
        raise EmptySide("the window holds only seven days or fewer, so there are no weeks before them to compare with")
    return Spec(f"{day_before + timedelta(days=1)}..{last}"), Spec(f"{first}..{day_before}")


def _meets(segment: str | None, condition: str) -> bool:
    _, is_negated, values = parse_where(condition)
    return (tidy(segment or "", fold_case=True) in {tidy(value, fold_case=True) for value in values}) != is_negated
