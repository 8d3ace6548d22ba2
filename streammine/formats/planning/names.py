"""The usual names of columns (`names.toml`), vendors' layouts (`vendors.toml`), and how names are matched."""

import tomllib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from streammine.formats.text.spelling import simplify

_USUAL = tomllib.loads(Path(__file__).with_name("names.toml").read_text(encoding="utf-8"))


def present(header: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return those of the simplified `names` that `header` has, in their order and as the header spells them."""
    spellings = _spellings(tuple(header))
    return list(dict.fromkeys(spellings[name] for name in names if name and name in spellings))


@lru_cache(maxsize=2)
def _spellings(header: tuple[str, ...]) -> dict[str, str]:
    return {simplify(name): name for name in reversed(header)}


def _words(text: str) -> list[str]:
    """Return the simplified words of a list, in which `@name` stands for the list of that name."""
    return [
        each for word in text.split() for each in (_words(_USUAL[word[1:]]) if word[0] == "@" else [simplify(word)])
    ]


_SALES = _words("@sales")
_EVENTS = ["", "event", *_SALES, "purchase"]
BASKET = [sale + suffix for suffixes in (["id"], ["no", ""]) for sale in _SALES for suffix in suffixes]
BASKET += _words("@other_baskets")
TIMESTAMP = ["ts", *(event + word for event in _EVENTS for word in ("timestamp", "datetime", "ts"))]
TIMESTAMP += _words("@other_timestamps")
DATE, TIME = ([event + word for event in _EVENTS] for word in ("date", "time"))
ITEM, CODE, NAME, OWN_NAME, ITEM_LIST = map(_words, ("@item", "@code", "@name", "@own_name", "@item_list"))
QUANTITY, CATEGORY, STORE, SITE, TILL = map(_words, ("@quantity", "@category", "@store", "@site", "@till"))
WRAPPER, SOLD = _words("@wrapper"), frozenset(_words("@sold"))


def is_a_list(name: str | None) -> bool:
    """Return whether a field is called what lists of items are called."""
    return simplify(name or "") in ITEM_LIST


class StatusColumn(NamedTuple):
    """What a status or type column speaks of, and which of its values mean that a row is or is not a sale."""

    about: Literal["order", "line", "either", "row"]
    no_sale: frozenset[str]
    sale: frozenset[str]
    beside_a_sale: frozenset[str]


STATUS = {
    column: StatusColumn(entry["about"], *(frozenset(_words(entry.get(key, ""))) for key in StatusColumn._fields[1:]))
    for entry in _USUAL["not_a_sale"]
    for column in _words(entry["columns"])
}


class Vendor(msgspec.Struct, forbid_unknown_fields=True):
    """One entry of `vendors.toml`."""

    has: list[str] = []
    lacks: list[str] = []
    basket_field: str | None = None
    till_field: str | None = None
    item_field: str | None = None
    name_field: str | None = None
    quantity_field: str | None = None
    time_field: str | None = None
    item_separator: str | None = None
    where: list[str] = []
    dates: Literal["day-first", "month-first"] | None = None


VENDORS = msgspec.toml.decode(Path(__file__).with_name("vendors.toml").read_bytes(), type=dict[str, Vendor])


def find_vendor(header: Sequence[str]) -> tuple[str | None, Vendor]:
    """Return the title and entry of the first layout that the header fits, or None and an entry that sets nothing."""
    names = _spellings(tuple(header)).keys()
    for title, vendor in VENDORS.items():
        if names >= set(map(simplify, vendor.has)) and names.isdisjoint(map(simplify, vendor.lacks)):
            return title, vendor
    return None, Vendor()
