"""A basket in one cell, as tills print it and as data frames and databases save a list."""

import ast
import re
from typing import NamedTuple, Self

from streammine.formats.records import BadRecord
from streammine.formats.text.cells import split_cells

BRACKETED = re.compile(r"""\[.*\]|\{.*\}|\((?:['"].*|[\d, ]*)\)""", re.DOTALL)
COUNT_BEFORE = re.compile(r"\s*(?P<count>-?\d+(?:\.\d+)?) ?[xX\u00d7] (?P<name>\D.*)", re.DOTALL)
COUNT_AFTER = re.compile(r"(?P<name>.+) \(?[xX\u00d7] ?(?P<count>-?\d+(?:\.\d+)?)\)?\s*", re.DOTALL)
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NOTHING = ("None", "null", "NULL", "nan")
_VALUE = re.compile("|".join([_STRING, r"-?[\d.]++", *_NOTHING]))
_VALUES = re.compile(rf"\s*+(?:(?:{_VALUE.pattern})(?:[\s,]++|$))*+")
_OPENS_WITH_A_VALUE = re.compile(rf"""\s*+(?:['\[{{]|\(['"]|(?:{_STRING})\s*+:)""")


class ListNotes(NamedTuple):
    """Tells items from notes in `Latte (Large) - oat, no foam, Scone (Regular)`, where a note may hold the separator.

    A note follows an item's variation, and runs up to the next part that has a variation or a count, or is known to
    be an item. If some items have no variation, a capital letter also ends it.
    """

    mark: str
    not_items: tuple[str, ...]
    plain_items: frozenset[str] = frozenset()
    """The items with no variation that the first rows have outside any note."""

    @classmethod
    def learn(cls, lists: list[list[str]], mark: str, not_items: list[str]) -> Self:
        notes = cls(mark, tuple(not_items))
        plain = {name for parts in lists for name in notes.strip(parts) if not name.endswith(")")}
        return notes._replace(plain_items=frozenset(plain))

    def strip(self, parts: list[str]) -> list[str]:
        """Return the items among the parts of a list."""
        items = []
        is_in_note = False
        for part in parts:
            counted = COUNT_BEFORE.fullmatch(part)
            is_other = (counted["name"] if counted else part).partition(self.mark)[0] in self.not_items
            name, mark, _ = part.partition(")" + self.mark)
            if is_in_note and not (counted or is_other or mark or self._is_item(part)):
                continue
            is_in_note = bool(mark) or (is_other and self.mark in part)
            if not is_other:
                items.append(name + mark[:1])
        return items

    def _is_item(self, part: str) -> bool:
        return part.endswith(")") or part in self.plain_items or (bool(self.plain_items) and part[:1].isupper())


def split_list(cell: str, separator: str) -> list[str]:
    """Return the names in `tea|jam`, `['tea', 'jam']`, NumPy's `['tea' 'jam']`, or PostgreSQL's `{tea,jam}`."""
    if not BRACKETED.fullmatch(cell := cell.strip()):
        return split_bare_list(cell, separator)
    inside = cell[1:-1]
    try:
        if _VALUES.fullmatch(inside) and "..." not in (values := _VALUE.findall(inside)):
            return [_name(value) for value in values if value not in _NOTHING]
        if not (_OPENS_WITH_A_VALUE.match(inside) or " ... " in inside):  # NumPy leaves out the middle of a long list.
            return split_cells(inside, separator[0])
    except (SyntaxError, ValueError):
        pass
    raise BadRecord("bad_item", "expected a list of names in the cell of items")


def split_bare_list(cell: str, separator: str) -> list[str]:
    """Return the parts between separators. One in quotes or brackets, as in `Latte (large, oat)`, does not count."""
    part = rf'\s*+"((?:[^"]|"")*+)"|((?:\([^()]*+\)|(?!{re.escape(separator)}).)++)|{re.escape(separator)}'
    parts = (plain or in_quotes.replace('""', '"') for in_quotes, plain in re.findall(part, cell, re.DOTALL))
    return list(filter(None, map(str.strip, parts)))


def _name(value: str) -> str:
    if value[0] not in "'\"":
        return value
    if "\\" not in value:
        return value[1:-1]
    # JSON spells an emoji as two escapes, which Python does not join.
    return str(ast.literal_eval(value.replace("\\/", "/"))).encode("utf-16", "surrogatepass").decode("utf-16")
