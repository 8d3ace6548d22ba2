"""The usual names of columns (`names.toml`), and how a header in any language is matched with them.

A name is cut into known words, which `words.toml` puts into English. Its *meaning* is those words in no order, so
`ID_Commande`, `BestellID` and `Order Id` all mean `id order`. A name with an unknown word means only itself: that
keeps `Total products` from being the products. The values of status columns are matched in the same way.

>>> [meaning(name) for name in ("ID_Commande", "BestellID", "Order Id")]
['id order', 'id order', 'id order']
>>> present(["Menge", "Artikelnummer", "Total products"], ITEM)
['Artikelnummer']
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from streammine.formats.text.spelling import simplify

_LONGEST_NAME = 200
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMERO = re.compile(r"\bn ?°|^n[. _]+(?=\w{2})")
_TOKEN = re.compile(r"[^\W_]+|#")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans("\u0131ł", "il")


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


_USUAL = _load("names.toml")
_FILLERS = frozenset(_USUAL["fillers"].split())


def _tokens(name: str) -> list[str]:
    """Return the parts between spaces, punctuation and changes of case, in lower case and without accents."""
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", name))
    text = _CAMEL_HUMP.sub(" ", text).casefold().translate(_PLAIN_LETTERS)
    return _TOKEN.findall(_NUMERO.sub("no ", text))


def phrases(text: str) -> list[str]:
    """Return the entries of a list in `names.toml`, with each `@list` and `a+b` written out."""

    def choices(part: str) -> list[str]:
        return phrases(_USUAL[part[1:]]) if part.startswith("@") else [part]

    return ["_".join(parts) for entry in text.split() for parts in product(*map(choices, entry.split("+")))]


def usual(text: str) -> list[str]:
    """Return the meanings of the entries of a list, such as `@quantity`."""
    return list(dict.fromkeys(" ".join(sorted(filter(None, phrase.split("_")))) for phrase in phrases(text)))


class _Word(NamedTuple):
    """A word of any language."""

    english: list[str]
    language: str


@cache
def _vocabulary() -> dict[str, _Word]:
    """Return the known words. Of two that are spelled alike, the English wins, and then the earlier."""
    lists = [text for name, text in _USUAL.items() if isinstance(text, str) and name not in ("fillers", "wrapper")]
    lists += [text for entry in _USUAL["not_a_sale"] for key, text in entry.items() if key != "about"]
    english = re.findall("[a-z]{2,}", re.sub(r"@\w+", "", " ".join(lists)))
    words = {word: _Word([word], "en") for word in english}
    for language, translations in _load("words.toml").items():
        for phrase, spellings in translations.items():
            for spelling in spellings.split():
                words.setdefault("".join(_tokens(spelling)), _Word(phrase.split("_"), language))
    return words


def _cut(text: str) -> list[_Word] | None:
    """Return the fewest known words that make up the text, or None. In a tie, the last word is the shortest."""
    vocabulary = _vocabulary()
    cuts: dict[int, list[_Word]] = {0: []}
    for start in range(len(text)):
        for end in range(start + 1, len(text) + 1) if start in cuts else ():
            word = vocabulary.get(text[start:end])
            if word and (end not in cuts or len(cuts[start]) < len(cuts[end])):
                cuts[end] = [*cuts[start], word]
    return cuts.get(len(text))


def _words_of(name: str) -> list[_Word] | None:
    tokens = _tokens(name)
    return _cut("".join(token for token in tokens if token not in _FILLERS)) or _cut("".join(tokens))


def meaning(name: str) -> str:
    """Return what a name or a status says, in the form that the usual ones have."""
    return _meaning(name[:_LONGEST_NAME])


@lru_cache(maxsize=4096)
def _meaning(name: str) -> str:
    words = _words_of(name)
    if words:
        return " ".join(sorted(each for word in words for each in word.english))
    return "".join(_tokens(name))


def language_of(name: str) -> str:
    """Return CLDR's code for the language of a name."""
    words = _words_of(name[:_LONGEST_NAME]) or []
    return next((word.language for word in words if word.language != "en"), "en")


def present(header: Iterable[str], meanings: Iterable[str]) -> list[str]:
    """Return the names in `header` that have these meanings, in the order of those."""
    names = _by_meaning(tuple(header))
    return list(dict.fromkeys(name for each in meanings if each for name in names.get(each, ())))


@lru_cache(maxsize=2)
def _by_meaning(header: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the names that have each meaning, with the English first."""
    names: dict[str, list[str]] = {}
    for name in header:
        names.setdefault(meaning(name), []).append(name)
    return {each: alike if len(alike) == 1 else sorted(alike, key=_is_foreign) for each, alike in names.items()}


def _is_foreign(name: str) -> bool:
    return language_of(name) != "en"


def spelled(header: Iterable[str], name: str | None) -> list[str]:
    """Return the names in `header` that differ from this one only in case, spaces and punctuation."""
    wanted = simplify(name or "")
    return [each for each in header if wanted and simplify(each) == wanted]


BASKET = usual("@basket")
STORE = usual("@store")
SITE = usual("@site")
TILL = usual("@till")
CUSTOMER = usual("@customer")
CONTACT = usual("@contact")
CASHIER = usual("@cashier")
KINDS_OF_CUSTOMER = frozenset(usual("@kinds_of_customer"))
TIMESTAMP = usual("@timestamp")
DATE = usual("@date")
TIME = usual("@time")
ITEM = usual("@item")
CODE = usual("@code")
NAME = usual("@name")
OWN_NAME = usual("@own_name")
ITEM_LIST = usual("@item_list")
QUANTITY = usual("@quantity")
CATEGORY = usual("@category")
AMOUNT = usual("@amount")
PRICE = usual("@price")
DISCOUNT = usual("@discount")
ORDER_DISCOUNT = usual("@order_discount")
RECORD_DISCOUNT = usual("@record_discount")
CURRENCY = usual("@currency")
MINOR = frozenset(usual("@minor"))
MAY_BE_OF_ORDER = usual("@may_be_of_order")
AMOUNT_OR_QUANTITY = usual("@amount_or_quantity")
PRICE_OR_AMOUNT = usual("@price_or_amount")
SOLD = frozenset(usual("@sold"))
SETTLED = frozenset(usual("@settled"))
UNDONE = frozenset(usual("@undone"))
WRAPPER = frozenset(map(simplify, _USUAL["wrapper"].split()))


def is_a_list(name: str | None) -> bool:
    """Return whether a field is called what lists of items are called."""
    return meaning(name or "") in ITEM_LIST


class StatusColumn(NamedTuple):
    """What a status or type column speaks of, and which of its values mean that a row is or is not a sale."""

    about: Literal["order", "line", "either", "row"]
    no_sale: frozenset[str]
    sale: frozenset[str]
    beside_a_sale: frozenset[str]


STATUS = {
    column: StatusColumn(entry["about"], *(frozenset(usual(entry.get(key, ""))) for key in StatusColumn._fields[1:]))
    for entry in _USUAL["not_a_sale"]
    for column in usual(entry["columns"])
}
