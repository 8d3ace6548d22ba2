"""Puts the words in a date into English, from CLDR's data: `3. März 2025`, `3 de enero de 2025`, `2025年1月3日`."""

import re
from collections import defaultdict
from functools import cache
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

_LANGUAGES = ("de", "de_AT", "fr", "es", "pt", "it", "nl", "pl", "tr", "id", "ru", "zh", "ja")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NOT_IN_BABEL = {"mrz": "Mar", "agt": "Aug"} | dict.fromkeys(("uhr", "um", "uur", "om", "à", "às", "del", "ore"), "")
_WORD = re.compile(r"[ap]\. ?m\.|[^\W\d_]+(?:-feira)?\.?")
_EASTERN_DATE = re.compile(r"(\d{4}|\d\d) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号](?: ?\(.\)| ?(?:星期|周).| ?.曜日)?")
_CLOCK_IN_WORDS = re.compile(r"(\d\d?) ?[時时点h] ?(\d\d?)(?: ?分(?: ?(\d\d?) ?秒)?)?")
_ZONES = {
    "Eastern Time (US & Canada)": "America/New_York",
    "Central Time (US & Canada)": "America/Chicago",
    "Mountain Time (US & Canada)": "America/Denver",
    "Pacific Time (US & Canada)": "America/Los_Angeles",
    "Atlantic Time (Canada)": "America/Halifax",
    "Indiana (East)": "America/Indiana/Indianapolis",
    "Edinburgh": "Europe/London",
    "Osaka": "Asia/Tokyo",
    "Sapporo": "Asia/Tokyo",
}
"""Square's names for zones, where they are not the end of IANA's."""


def in_english(text: str) -> str:
    """Return the text with its month in English, and without weekdays and such words as `de`."""
    text = normalize("NFKC", text)
    text = _EASTERN_DATE.sub(_iso_date, text)
    text = _CLOCK_IN_WORDS.sub(lambda clock: f"{clock[1]}:{clock[2]:0>2}:{clock[3] or 0:0>2}", text)
    words = _english_words()
    parts = _WORD.sub(lambda word: f" {words.get(_key(word[0]), word[0])} ", text).replace(",", " ").split()
    # `mar.` is March, and also the Tuesday that comes before a month.
    for extra in [part for part in parts if part in _MONTHS][:-1]:
        parts.remove(extra)
    return " ".join(sorted(parts, key=lambda part: part in ("AM", "PM")))


def _iso_date(date: re.Match[str]) -> str:
    return f"{'20' * (len(date[1]) == 2)}{date[1]}-{date[2]:0>2}-{date[3]:0>2} "


def _key(word: str) -> str:
    return re.sub(r"[.\s\u0307]", "", word.casefold())


@cache
def _english_words() -> dict[str, str]:
    """Return the English for each word that a date may have. It is blank for one that adds nothing."""
    from babel import Locale

    idle = set[str]()
    halves = dict[str, str]()
    months = defaultdict(set)
    for locale in map(Locale.parse, _LANGUAGES):
        for width in ("wide", "abbreviated"):
            idle.update(map(_key, locale.days["format"][width].values()))
            periods = locale.day_periods["format"][width].items()
            halves |= {_key(name): half.upper() for half, name in periods if half in ("am", "pm")}
            for use in ("format", "stand-alone"):
                for number, name in locale.months[use][width].items():
                    for length in range(3, len(name) + 1):  # Tills cut names short in their own ways.
                        months[_key(name[:length])].add(_MONTHS[number - 1])
        patterns = f"{locale.date_formats['long'].pattern} {locale.datetime_formats['long']}"
        idle.update(_key(word) for literal in re.findall("'(.*?)'", patterns) for word in literal.split())
    clear_months = {name: each.pop() for name, each in months.items() if len(each) == 1}
    return dict.fromkeys(idle, "") | halves | clear_months | _NOT_IN_BABEL


def zone_called(name: str) -> ZoneInfo | None:
    """Return the zone in a column of zones: `Europe/London`, `London`, or `Eastern Time (US & Canada)`."""
    key = _zone_keys().get(name)
    return ZoneInfo(key) if key else None


@cache
def _zone_keys() -> dict[str, str]:
    keys = sorted(available_timezones())
    return {key.rpartition("/")[2].replace("_", " "): key for key in keys} | {key: key for key in keys} | _ZONES
