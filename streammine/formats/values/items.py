"""Item names: trimmed, folded or ignored, as the settings ask."""

import fnmatch
import logging
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from unicodedata import normalize

from streammine.formats.records import MAX_NAME_LENGTH, BadRecord, quoted
from streammine.formats.text.spelling import plainly
from streammine.model import Quantity, tidy
from streammine.settings.input import InputSettings

log = logging.getLogger(__name__)

_CACHE_SIZE = 50_000
_FILLER = re.compile(r"#?n/?a|nan|none|null|\\n|\d{4}-\d\d-\d\d", re.IGNORECASE)
"""Ways to say "missing", and a date before a row's items. Any of them could also be a product."""
ROUNDED = r"\d(?:[.,]\d{1,5})?E\+[12]\d"
"""A spreadsheet saves a long number as 5.00011E+12, which makes one code of many."""
_is_rounded = re.compile(ROUNDED).fullmatch
_REFORMATTED = re.compile(r"[1-9]\d{0,2}(?:[.,\s]\d{3})+|\d+\.0")
NO_ID = r"-|n/a|nan|#n/a|#[a-z/0]+[!?]"
"""What a spreadsheet or a data frame leaves where an id is missing, in any case. It would join many receipts."""
_is_no_id = re.compile(NO_ID, re.IGNORECASE).fullmatch


class Catalog(NamedTuple):
    """What a catalog says of each code."""

    names: dict[str, str]
    levels: dict[str, str]
    categories: dict[str, str]
    """The category of each item as it is mined: with `--level`, of each level."""


class ItemNames:
    """Cleans each spelling once, and remembers a bounded number of them."""

    def __init__(self, settings: InputSettings, catalog: Catalog) -> None:
        self._settings = settings
        self._catalog = catalog
        ignored = [tidy(name, settings.fold_case) for name in settings.ignore_item]
        patterns = [re.escape(name) for name in ignored] + [fnmatch.translate(name) for name in ignored]
        self._ignored = re.compile("|".join(patterns)) if ignored else None
        self.keeps_codes = not (ignored or settings.level)
        """Whether no setting leaves an item out or puts another in its place."""
        self._cleaned: dict[str | int, str] = {}
        self._already_clean: set[str | int] = set()
        self._spellings: dict[str, str] = {}
        """The first item that had each spelling, with case and the shapes of quotes and dashes left aside."""
        self._warnings: set[str] = set()

    def clean(self, names: Iterable[str | int]) -> list[str]:
        """Return the codes that these names stand for. Blank and ignored ones are left out."""
        cleaned = self._cleaned
        return [item for name in names if (item := cleaned[name] if name in cleaned else self._learn(name))]

    def clean_one(self, name: str) -> str:
        """Return the code that a name stands for, or a blank."""
        return self._cleaned[name] if name in self._cleaned else self._learn(name)

    def of_codes(self, codes: list[str]) -> list[str]:
        """Return the codes that `identify` gave, with a blank for each that is left out."""
        return codes if self.keeps_codes else list(map(self.clean_one, codes))

    def basket(self, names: list[str], quantities: list[Quantity] | None = None) -> list[str]:
        """Return the codes of one basket. With quantities, only those that add up to more than zero."""
        if quantities and min(quantities) <= 0:
            net: dict[str, Quantity] = {}
            for code, quantity in zip(map(self.code, names), quantities, strict=True):
                net[code] = net.get(code, 0) + quantity
            names = [code for code, quantity in net.items() if quantity > 0]
        codes = self.clean(names)
        limit = self._settings.max_basket_items
        if len(codes) > limit and (items := len(set(map(self._catalog.levels.get, codes, codes)))) > limit:
            raise BadRecord("too_many_items", f"the basket has {items:,} items; --max-basket-items is {limit:,}")
        return codes

    def identify(self, code: str, name: str) -> tuple[str, str | None]:
        """Return the code of a line, for which its name stands in, and why the line is left out if it is."""
        is_digits = code.isdigit() and code.isascii() and len(code) <= MAX_NAME_LENGTH
        if self.keeps_codes and (is_digits or code in self._already_clean):
            return code, None
        code = self.code(code) or self.code(name)
        if not code:
            return "", "with no item"
        if not self.clean([code]):
            return code, "that --ignore-item names"
        if name and self._ignored and self._ignored.fullmatch(self.code(name)):
            return "", "that --ignore-item names"
        return code, None

    def code(self, name: str) -> str:
        """Return the one spelling of a name, before the catalog and --ignore-item apply."""
        return name if name in self._already_clean and self.keeps_codes else tidy(name, self._settings.fold_case)

    def _learn(self, written: str | int) -> str:
        """Return the item that a new spelling stands for, and remember it. Raises `BadRecord`."""
        text = str(written)
        if len(text) > MAX_NAME_LENGTH:
            raise BadRecord("bad_item", f"an item's name is longer than {MAX_NAME_LENGTH:,} characters")
        if len(self._cleaned) >= _CACHE_SIZE:
            self._cleaned.clear()
            self._already_clean.clear()
            self._spellings.clear()
        refuse_if_rounded(text.strip(), "bad_item")
        name = tidy(text, self._settings.fold_case)
        item = name and self._select(name)
        self._cleaned[written] = item
        if item and item == written:
            self._already_clean.add(written)
        return item

    def _select(self, name: str) -> str:
        """Return the code, or a blank if it is ignored."""
        item = self._catalog.levels.get(name, name)
        if self._ignored:
            label = tidy(self._catalog.names.get(name, name), self._settings.fold_case)
            if any(map(self._ignored.fullmatch, (name, item, label))):
                return ""
        if self._settings.level and name not in self._catalog.levels:
            self._warn_once("The catalog gives no --level for %s. Such items keep their own names.", name)
        if _FILLER.fullmatch(name):
            self._warn_once("%s counts as an item. If it is none, leave it out with --ignore-item.", name)
        if _REFORMATTED.fullmatch(name):
            self._warn_once("%s may be a code that was saved as a number. Save that column as text.", name)
        other = self._spellings.setdefault(plainly(item), item)
        if other == item:
            if "\xa0" in item:
                self._warn_once("%s has a no-break space, so it is not the name with a plain one.", item)
            return name
        if other.casefold() == item.casefold():
            message = "%s and %s differ only in case, and count as two items. --fold-case makes them one."
            self._warn_once(message, other, item)
        else:
            self._warn_once("%s and %s look alike, and count as two items.", other, item, spell=ascii)
        return name

    def _warn_once(self, message: str, *names: str, spell: Callable[[str], str] = quoted) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            log.warning(message, *map(spell, names))


def refuse_if_rounded(code: str, reason: str) -> None:
    if _is_rounded(code):
        raise BadRecord(reason, f"a spreadsheet has rounded a code to {quoted(code)}; save that column as text")


def receipt_id(written: str) -> str:
    """Return a part of a line's basket id in one spelling, such as with narrow digits. Raises `BadRecord`."""
    refuse_if_rounded(written, "no_basket_id")
    if _is_no_id(written):
        raise BadRecord("no_basket_id", f"the line item has {quoted(written)} in place of a basket id")
    return written if written.isascii() else normalize("NFKC", written)
