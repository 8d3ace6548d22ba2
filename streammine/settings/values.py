"""The kinds of value that settings take, as people type them."""

import fnmatch
import re
from collections.abc import Iterable
from datetime import timedelta
from fractions import Fraction
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, PlainValidator

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": 0.001}
_DURATION_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*(ms|[wdhms])\s*")
_NUMBER = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?|\d+/[1-9]\d*)\s*(%?)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"\d+|\d{1,3}([,_]\d{3})+")
_LONGEST = timedelta(days=36_500)


def flag(name: str) -> str:
    """How a setting is spelled on the command line."""
    return "--" + name.rstrip("_").replace("_", "-")


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """What fully matches any of these names, both as it stands and read as a pattern with `*`, `?` and `[…]`."""
    return re.compile("|".join(form(name) for name in names for form in (re.escape, fnmatch.translate)))


def parse_number(value: object) -> Fraction:
    """Read `0.07`, `7%` or `7/100` exactly. A float means the decimal that it prints as."""
    match = _NUMBER.fullmatch(str(value).strip())
    if not match:
        raise ValueError("expected a number that is not negative, such as 0.05 or 5%")
    return Fraction(match[1]) / (100 if match[2] else 1)


def parse_share(value: object) -> Fraction:
    share = parse_number(value)
    if share > 1:
        raise ValueError(f"expected a fraction from 0 to 1, or a percentage such as {min(float(share), 100):g}%")
    return share


def parse_duration(value: object) -> timedelta:
    """Read `28d`, `1h30m` or `500ms`. A bare number is seconds."""
    text = f"{value.total_seconds():f}" if isinstance(value, timedelta) else str(value).strip()
    if text[-1:].isdigit() and not _DURATION_PART.search(text):
        text += "s"
    if not text or _DURATION_PART.sub("", text):
        raise ValueError("expected a length of time such as 28d, 6h, 15m or 10s")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION_PART.findall(text))
    if not 0.001 <= seconds <= _LONGEST.total_seconds():
        raise ValueError("expected a length of time from 1ms to 100 years")
    return timedelta(seconds=seconds)


def parse_extent(value: object) -> int | timedelta:
    """Read a number of baskets, or a length of time with its unit."""
    text = str(value).strip()
    if _WHOLE_NUMBER.fullmatch(text):
        baskets = int(text.replace(",", ""))
        if baskets:
            return baskets
    elif isinstance(value, timedelta) or text[-1:].isalpha():
        length = parse_duration(value)
        if not length.microseconds:
            return length
    raise ValueError("expected a number of baskets such as 10000, or a time in whole seconds such as 28d, 6h or 15m")


def format_extent(extent: int | timedelta) -> str:
    if isinstance(extent, int):
        return str(extent)
    seconds = extent.total_seconds()
    unit = next((unit for unit in "dhm" if seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:.12g}{unit}"


Number = Annotated[Fraction, PlainValidator(parse_number)]
Share = Annotated[Fraction, PlainValidator(parse_share)]
Duration = Annotated[timedelta, PlainValidator(parse_duration)]
Extent = Annotated[int | timedelta, PlainValidator(parse_extent)]


class SettingsGroup(BaseModel):
    """Settings that belong together. A command's settings inherit from each group that it takes.

    A docstring with no full stop, such as `Window`, is the group's heading in `--help`, where the last base is first.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, validate_default=True)


class FeedSettings(SettingsGroup):
    """What both the reader and the windows must know about the feed."""

    timezone: ZoneInfo = Field(
        default=ZoneInfo("UTC"), description="Where days begin, and the zone of times that name none."
    )
    segment_field: str | None = Field(
        default=None, description="Field or column, such as the store, whose every value gets its own rules."
    )
    max_segments: int = Field(default=20_000, ge=1, description="Take no more segments than this.")
