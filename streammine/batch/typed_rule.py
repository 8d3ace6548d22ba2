"""Reads a rule as people type it, or paste it from a table.

Items are parted by a plus or a comma, but a name may hold those too. So the names of the input decide:

>>> known = KnownItems(["salt + pepper", "oil", "71"], display_names={"71": "Bread"}, fold_case=False)
>>> known.read_rule("salt + pepper + oil => Bread")
(('oil', 'salt + pepper'), ('71',))
"""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from streammine.errors import SettingsError, StreammineError
from streammine.model import join_items, tidy
from streammine.rules.named_sides import Side

_ARROWS = ("=>", "->", "⇒", "→")
_BETWEEN_ITEMS = re.compile(r"([,+])")
_LONGEST = 10_000
"""No rule that a person types has more characters."""
_MOST_MARKS_IN_A_NAME = 20


def is_rule(text: str) -> bool:
    return any(arrow in text for arrow in _ARROWS)


def split_rule(text: str) -> tuple[str, str]:
    """The two sides, still as text."""
    arrow = next((arrow for arrow in _ARROWS if arrow in text), _ARROWS[0])
    left, _, right = text.partition(arrow)
    if not left.strip() or not right.strip() or len(text) > _LONGEST:
        raise SettingsError(f'expected a rule in quotes, such as "tea + bun => jam", not {text[:80]!r}')
    return left, right


class KnownItems:
    """Reads a rule against the items of the input, since a name may itself hold a comma or a plus."""

    def __init__(self, items: Iterable[str], display_names: Mapping[str, str], *, fold_case: bool) -> None:
        self._fold_case = fold_case
        items = sorted(set(items))
        by_name: dict[str, list[str]] = {}
        for item in items:
            if item in display_names:
                by_name.setdefault(tidy(display_names[item], fold_case), []).append(item)
        by_name |= {item: [item] for item in items}
        self._items_by_name = {join_items([name]): its_items for name, its_items in by_name.items()} | by_name
        """A name is a code or a display name, bare or in the quotes that a table puts round it."""

    def read_rule(self, text: str) -> tuple[Side, Side]:
        """The antecedent and the consequent, as item codes."""
        antecedent, consequent = map(self._read_side, split_rule(text))
        shared = set(antecedent) & set(consequent)
        if shared:
            raise SettingsError(f"{min(shared)!r} is on both sides of the rule")
        return antecedent, consequent

    def read_items(self, text: str) -> Side:
        """The codes of an item or an itemset."""
        if not text.strip() or len(text) > _LONGEST:
            raise SettingsError(f'expected items or a rule in quotes, such as "tea + bun", not {text[:80]!r}')
        return self._read_side(text)

    def _read_side(self, text: str) -> Side:
        """Take the longest known name each time. The marks between names stand at the odd places of `pieces`."""
        pieces = _BETWEEN_ITEMS.split(text)
        items = set()
        while pieces:
            ends = range(min(len(pieces), 2 * _MOST_MARKS_IN_A_NAME + 1), 0, -2)
            end = next((end for end in ends if self._name(pieces[:end]) in self._items_by_name), 1)
            items.add(self._item(self._name(pieces[:end])))
            pieces = pieces[end + 1 :]
        return tuple(sorted(items))

    def _name(self, pieces: list[str]) -> str:
        return tidy("".join(pieces), self._fold_case)

    def _item(self, name: str) -> str:
        match self._items_by_name.get(name):
            case [item]:
                return item
            case None:
                folded = {known.casefold(): known for known in self._items_by_name}
                near = " or ".join(repr(folded[close]) for close in get_close_matches(name.casefold(), folded))
                raise StreammineError(f"no basket holds {name!r}" + (f": did you mean {near}?" if near else ""))
            case several:
                raise StreammineError(
                    f"{name!r} is the name of several items; give one code: {', '.join(several[:10])}"
                )
