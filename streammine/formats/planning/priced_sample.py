"""What the first line items show about a column of money."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from streammine.formats.planning import names
from streammine.formats.planning.names import language_of, meaning, spelled
from streammine.formats.planning.plan import Fields
from streammine.formats.planning.pricing import Pricing
from streammine.formats.planning.sample import NEARLY_ALL, Sample
from streammine.formats.values.money import parse_sum
from streammine.formats.values.quantities import writes_decimal_comma

_SHOWS_DECIMALS = re.compile(r"\d([.,])(?:\d\d?|\d{4,})\D*$|^\D*0([.,])\d")
_THREE_DIGITS = re.compile(r"\d([.,])\d{3}")
_QUALIFIERS = re.compile(
    r"(?<![^\W_])(?:usd|eur|gbp|aud|cad|nzd|chf|inr|jpy|cny|brl|mxn|pln|sek|nok|dkk|zar|idr|rub"
    r"|(?:inc|incl|including|ex|exc|excl|excluding)[. _]+(?:tax|vat|gst))(?![^\W_])",
    re.IGNORECASE,
)
_MOSTLY = 0.75
_ENOUGH_TO_DIVIDE = 25
ENOUGH_TO_BELIE_A_NAME = 3
"""Fewer orders or pairs of lines may have equal amounts by chance, or through a two-for-one offer."""


def money_meaning(name: str) -> str:
    """Return what a heading means without its currency, its unit and its word on tax: `Price (USD)` is a price."""
    words = meaning(_QUALIFIERS.sub(" ", name[:200])).split()
    return " ".join(word for word in words if word not in names.MINOR)


def agree(these: np.ndarray, those: np.ndarray) -> bool:
    """Return whether nearly all the numbers are the same, to within rounding."""
    return bool(np.isclose(these, those, rtol=0.006, atol=0.001).sum() >= NEARLY_ALL * len(these))


class PricedSample:
    """The rows of a sample that have an item and are sales or returns."""

    def __init__(self, sample: Sample, fields: Fields, *, is_nested: bool) -> None:
        counts = np.array([is_nested or any(key) for key in sample.keys([fields.item, fields.name])], bool)
        for condition in fields.conditions:
            counts &= np.array([not condition.objection(cell) for cell in sample[condition.field]], bool)
        self.sample = Sample(sample.header, [row for row, kept in zip(sample.rows, counts, strict=True) if kept])
        self.fields = fields
        self.count = len(self.sample.rows)
        self._is_nested = is_nested
        self._sums: dict[str, np.ndarray] = {}
        self.quantities = np.ones(self.count)
        if fields.quantity:
            self.quantities = np.where(np.array(self.sample[fields.quantity], str) == "", 1, self.sums(fields.quantity))
        items = self.sample.keys([fields.item, fields.name])
        self._of_item = _groups(items)
        ids = self.sample.keys(fields.till + fields.basket)
        orders = [] if is_nested else [rows for rows in _groups(ids) if any(ids[rows[0]])]
        self._of_order = [rows for rows in orders if len({items[at] for at in rows}) > 1]
        """The rows of each order that has several items."""

    def has(self, path: str) -> bool:
        """Return whether there is a column for this name, or for the first step of this path."""
        return bool(spelled(self.sample.header, path) or re.split(r"[.\[]", path)[0] in self.sample.header)

    def spelled(self, name: str) -> str:
        return name if name in self.sample.header else next(iter(spelled(self.sample.header, name)), name)

    def unread_columns(self) -> list[str]:
        return [name for name in self.sample.header if name not in self.fields.names]

    def decimal_mark(self, column: str) -> str:
        """Return the mark that the cells show. Where all are like `1.200`, the heading's language decides."""
        cells = self.sample[column]
        shown = [match[1] or match[2] for cell in cells if (match := _SHOWS_DECIMALS.search(cell))]
        if shown:
            return max(".,", key=shown.count)
        marks = {match[1] for cell in cells if (match := _THREE_DIGITS.search(cell))}
        if len(marks) == 1 and any(cell.isdecimal() and int(cell[:9]) > 99 for cell in cells):  # 950 beside 1.200
            return "," if "." in marks else "."
        return "," if marks != {","} and writes_decimal_comma(language_of(column)) else "."

    def sums(self, column: str) -> np.ndarray:
        """Return the number in each cell, or NaN."""
        if column not in self._sums:
            mark = self.decimal_mark(column)
            self._sums[column] = np.array([parse_sum(cell, mark).number for cell in self.sample[column]], float)
        return self._sums[column]

    def net(self, pricing: Pricing) -> np.ndarray:
        """Return each line's amount by this pricing, in hundredths."""
        discounts = self.sums(pricing.discount) if pricing.discount else 0
        with np.errstate(invalid="ignore"):
            return np.asarray(pricing.net(self.sums(pricing.field), self.quantities, discounts, 100))

    def holds_sums(self, column: str) -> bool:
        """Return whether most of what the column holds can be read, and some of that is more than nothing."""
        sums = self.sums(column)
        filled = sums[sums != 0]
        return not self.count or np.isfinite(filled).sum() > len(filled) / 2

    def is_of_orders(self, column: str) -> bool:
        """Return whether the column has one value for each order: on all its lines, or on only one."""
        sums = self.sums(column)
        alike = [len(set(filter(None, sums[rows]))) <= 1 for rows in self._of_order]
        if not alike or sum(alike) < NEARLY_ALL * len(alike):
            return False
        is_blank_often = self.sample[column].count("") >= len(alike)
        if is_blank_often or money_meaning(column) in names.MAY_BE_OF_ORDER:
            return True
        return len(alike) >= ENOUGH_TO_BELIE_A_NAME and len(set(sums)) > 1 and self.is_per_unit(column, _MOSTLY) is None

    def is_whole_orders_discount(self, column: str) -> bool:
        """Return whether a sum is repeated on all the lines of each order that has one. A rate may well be."""
        sums = self.sums(column)
        discounted = [sums[rows] for rows in self._of_order if sums[rows].any()]
        may_be_rate = np.nanmax(np.abs(sums), initial=0) < 1 or re.search("%", column + "".join(self.sample[column]))
        is_called_rate = not {"rate", "percent"}.isdisjoint(names.meaning(column).split())
        is_repeated = len(discounted) > 1 and all(len(set(each)) == 1 for each in discounted)
        return is_repeated and not (may_be_rate or is_called_rate)

    def shows_lines(self, column: str) -> bool:
        """Return whether the column is known to be the line's: by its name, its place, or orders of several lines."""
        return self._is_nested or bool(self._of_order) or money_meaning(column) not in names.MAY_BE_OF_ORDER

    def varies_freely(self, column: str) -> bool:
        """Return whether the column neither numbers the lines nor goes with the order or the item."""
        cells = self.sample[column]
        is_fixed = (
            all(len({cells[at] for at in rows}) == 1 for rows in each) for each in (self._of_order, self._of_item)
        )
        return not (any(is_fixed) or self.sample.numbers_the_lines(column, self.fields.basket))

    def is_per_unit(self, column: str, least_share: float = 0.2, least_pairs: int = 1) -> bool | None:
        """Return whether lines of one item have the same value, or the same value for each unit. None if neither."""
        sums = np.abs(self.sums(column))
        quantities = np.abs(self.quantities)
        pairs = [pair for pair in self._pairs(sums * quantities > 0) if quantities[pair[0]] != quantities[pair[1]]]
        if not pairs:
            return None
        these, those = np.array(pairs).T
        same = np.isclose(sums[these], sums[those], rtol=0.02).sum()
        in_proportion = np.isclose(sums[these] / quantities[these], sums[those] / quantities[those], rtol=0.1).sum()
        if max(same, in_proportion) < max(least_pairs, least_share * len(pairs), 2 * min(same, in_proportion)):
            return None
        return bool(same > in_proportion)

    def holds_multiples(self, column: str) -> bool:
        """Return whether values divide by their own quantity far more often than by another line's, as amounts do.

        This tells where there are so many items that few come twice.
        """
        cents = np.round(np.abs(self.sums(column)) * 100)
        quantities = np.abs(self.quantities)
        is_whole = (cents > 0) & (quantities > 0) & (quantities == np.round(quantities))
        is_several = is_whole & (quantities > 1)
        singles = cents[is_whole & (quantities == 1)]
        if min(is_several.sum(), len(singles)) < _ENOUGH_TO_DIVIDE:
            return False
        divisors = quantities[is_several] * np.gcd.reduce(singles.astype(np.int64))
        by_chance = (singles[:, None] % divisors == 0).mean()
        return bool((cents[is_several] % divisors == 0).mean() > (1 + by_chance) / 2)

    def ignores_discount(self, pricing: Pricing, discount: str) -> bool | None:
        """Return whether an item costs as much on lines with a discount as on those without. None if none has both."""
        is_given = self.sums(discount) != 0
        with np.errstate(divide="ignore", invalid="ignore"):
            each = np.abs(self.net(pricing) / self.quantities)
        pairs = [pair for pair in self._pairs(np.isfinite(each)) if is_given[pair[0]] != is_given[pair[1]]]
        if not pairs:
            return None
        reduced, full = np.array([pair if is_given[pair[0]] else pair[::-1] for pair in pairs]).T
        return bool((each[reduced] < 0.995 * each[full]).mean() < _MOSTLY)

    def _pairs(self, is_usable: np.ndarray) -> Iterator[tuple[int, int]]:
        """Yield each usable line with the next of the same item."""
        for rows in self._of_item:
            yield from pairwise(at for at in rows if is_usable[at])


def _groups(keys: Iterable[Hashable]) -> list[list[int]]:
    """Return the places of each distinct key."""
    groups = defaultdict(list)
    for at, key in enumerate(keys):
        groups[key].append(at)
    return list(groups.values())
