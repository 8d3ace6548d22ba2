"""Finds items by what people type: in any case, with or without accents and quotes.

>>> search = ItemSearch(["1", "2", "3"], {"1": "Crème fraîche", "2": "Ice cream", "3": "Rice"})
>>> search.matches("ice")
{'2': 'words', '3': 'part'}
>>> search.sides("creme + rice -> ice cream")
[[['1'], ['3']], [['2']]]
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Literal

from streammine.rules import BasketSet

Match = Literal["name", "words", "starts", "part"]
"""How well a text matches, best first: as the whole name or code, as whole words, as their starts, or inside them."""

_PLAIN = str.maketrans(
    dict.fromkeys([*map(chr, range(0x300, 0x370)), *"'`\"\u2018\u2019\u02bc\u201c\u201d\u201e\u2032«»"], "")
    | dict.fromkeys("-()", " ")
    | {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe"}
)
_ARROW = re.compile("→|->|=>")
_JOINERS = (" + ", "+", " ")
"""What may stand between two products, the surest first."""


@lru_cache(maxsize=1 << 17)
def _fold(text: str) -> str:
    """The text without case, accents, quotes, hyphens, brackets or extra spaces."""
    return " ".join(unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN).split())


def _spellings(code: str, name: str) -> str:
    """A line for each way to name an item in full. The last is how the page writes a name that others share."""
    return f"\n{code}\n{name}\n{name} {code}\n"


class ItemSearch:
    """Searches these items by code and by display name. A search is linear in their number."""

    def __init__(self, items: Iterable[str], names: Mapping[str, str]) -> None:
        self._texts = {item: _spellings(_fold(item), _fold(names.get(item, ""))) for item in items}

    def matches(self, typed: str) -> dict[str, Match]:
        """The items that hold every word, and how well each matches."""
        phrase = _fold(typed)
        words = phrase.split()
        starts = [re.compile(rf"(?<!\w){re.escape(word)}") for word in words]
        whole = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in words]

        def grade(text: str) -> Match:
            if f"\n{phrase}\n" in text and phrase:
                return "name"
            if all(word.search(text) for word in whole):
                return "words"
            return "starts" if all(word.search(text) for word in starts) else "part"

        found: Iterable[tuple[str, str]] = self._texts.items()
        for word in words:
            found = [(item, text) for item, text in found if word in text]
        return {item: grade(text) for item, text in found}

    def sides(self, typed: str) -> list[list[list[str]]]:
        """The `meanings` on each side of the arrow in `a + b → c`. Without an arrow, there is one side."""
        parts = _ARROW.split(typed, maxsplit=1)
        if len(parts) == 1 or self.matches(typed):
            return [self.meanings(typed)]
        return [self.meanings(part, in_rule=True) for part in parts]

    def meanings(self, typed: str, *, in_rule: bool = False) -> list[list[str]]:
        """What a search for rules asks for: a rule must hold an item of each list.

        `ice cream` is one product if any has both words, and else each word is a product of its own. A word is looked
        for inside others only if it starts none. In a rule as the page writes it, a full name means only that product.
        """
        if not _fold(typed).strip("+ "):
            return []
        matches = self.matches(typed)
        named = [item for item, match in matches.items() if match == "name"]
        if in_rule and named:
            return [named]
        at_starts = [item for item, match in matches.items() if match != "part"]
        if at_starts:
            return [at_starts]
        for joiner in _JOINERS:
            parts = _fold(typed).split(joiner)
            if len(parts) > 1:
                return [items for part in parts for items in self.meanings(part, in_rule=joiner != " ")]
        return [list(matches)]


class ItemIndex:
    """Every item of a window, whether or not it is in a rule."""

    def __init__(self, baskets: BasketSet) -> None:
        self.names = baskets.display_names
        ids, counts = baskets.sales
        sold = map(baskets.item_names.__getitem__, ids.tolist())
        self.counts: dict[str, int] = dict(zip(sold, counts.tolist(), strict=True))
        """How many baskets hold each item that has sold."""

    @cached_property
    def search(self) -> ItemSearch:
        """A search of these items, and of those that have a display name and have not sold."""
        return ItemSearch(self.counts.keys() | self.names.keys(), self.names)
