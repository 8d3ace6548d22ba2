"""Reads the money of one input's lines by their `Pricing`, and keeps what it has met: currencies, and bad cells."""

import logging
import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from streammine.formats.discounts import shared_out
from streammine.formats.planning.plan import Fields
from streammine.formats.planning.pricing import Pricing
from streammine.formats.records import shown
from streammine.formats.values.money import currency_of, hundredths_in_minor_unit, parse_sum
from streammine.model import place_of

log = logging.getLogger(__name__)

DistinctCells = Callable[[str], tuple[list[Any], np.ndarray]]
"""Returns the distinct values of a field, and each line's place among them."""
_MOST_CURRENCIES = 5
_MOST_SHOWN = 5
_LONGEST_REMEMBERED = 40
_parse_cell = lru_cache(maxsize=1 << 15)(parse_sum)
"""Each block of an input has much the same prices."""


class AmountReader:
    """Gives net amounts in hundredths. A line whose money cannot be read is worth nothing, and is still a line."""

    def __init__(self) -> None:
        self.currencies: frozenset[str] = frozenset()
        self.record = ("", 0)
        """The source and the number of the record that `of_line` is reading."""
        self._unreadable = 0
        self._shown = 0

    def of_line(self, values: Mapping[str, Any], pricing: Pricing, quantity: float) -> int:
        """Return the amount of one line."""
        number, mark = parse_sum(values.get(pricing.field), pricing.decimal_mark)
        currency = currency_of(values.get(pricing.currency)) if pricing.currency else mark
        self.note_currency(currency, pricing)

        def sum_of(name: str | None) -> float:
            return _sum_of(values.get(name), pricing) if name else 0

        discount = abs(sum_of(pricing.discount))
        if pricing.rare_names:
            number = number * (sum_of(pricing.thousandths) or 1000) / 1000 + sum_of(pricing.surcharge)
            discount += number * sum_of(pricing.percent_off) / 100
            units = sum_of(pricing.discounted_units)
            if units:
                discount *= quantity / units
        net = pricing.net(number, quantity, discount, _hundredths(pricing, currency))
        if not math.isfinite(net):
            self._unreadable += 1
            self._show(*self.record, values, pricing)
            return 0
        return int(net)

    def of_lines(
        self, cells: DistinctCells, pricing: Pricing, quantities: np.ndarray, source: str, numbers: np.ndarray
    ) -> np.ndarray:
        """Return what `of_line` would for the lines of these records, for a pricing with no `rare_names`."""

        def parsed(name: str) -> tuple[np.ndarray, list[str], np.ndarray]:
            values, places = cells(name)
            are_short = max(map(len, values), default=0) <= _LONGEST_REMEMBERED
            sums = list(map(_parse_cell if are_short else parse_sum, values, repeat(pricing.decimal_mark)))
            return np.array([each.number for each in sums], float).take(places), [each.mark for each in sums], places

        written, currencies, places = parsed(pricing.field)
        if pricing.currency:
            codes, places = cells(pricing.currency)
            currencies = list(map(currency_of, codes))
        for currency in set(currencies):
            self.note_currency(currency, pricing)
        hundredths: Any = 100
        if pricing.in_minor_units:
            hundredths = np.take([_hundredths(pricing, each) for each in currencies], places)
        with np.errstate(invalid="ignore", over="ignore"):
            net = pricing.net(written, quantities, parsed(pricing.discount)[0] if pricing.discount else 0, hundredths)
        unreadable = np.flatnonzero(~np.isfinite(net))
        self._unreadable += len(unreadable)
        for line in unreadable[: _MOST_SHOWN - self._shown].tolist():
            columns = {name: cells(name) for name in pricing.names}
            values = {name: texts[at[line]] for name, (texts, at) in columns.items()}
            self._show(source, numbers[line], values, pricing)
        net[unreadable] = 0
        return np.asarray(net).astype(np.int64)

    def of_order(self, cell: object, pricing: Pricing) -> float:
        """Return the sum that a line states for its whole order, in hundredths. It is NaN if there is none."""
        if cell is None or not str(cell).strip():
            return math.nan
        return abs(_sum_of(cell, pricing)) * _hundredths(pricing, min(self.currencies, default=""))

    def of_orders(self, cells: DistinctCells, pricing: Pricing) -> np.ndarray | None:
        """Return the same for each line, if the pricing has such a sum."""
        if not pricing.order_sum:
            return None
        values, places = cells(pricing.order_sum)
        return np.array([self.of_order(value, pricing) for value in values]).take(places)

    def of_record(self, amounts: list[int], values: Mapping[Any, Any], fields: Fields, pricing: Pricing) -> list[int]:
        """Return the amounts of a whole record's lines, less their shares of the record's own discount."""
        self.note_currency(currency_of(values.get(fields.currency)), pricing)
        given, percent = map(values.get, fields.discounts)
        # Beside amounts or discounts of the lines, a record's discount may be only their sum.
        is_due = fields.vendor or (pricing.is_per_unit and not pricing.discount)
        if not (is_due and (given or percent)):
            return amounts
        if "%" in str(given):
            percent = given
            given = None
        discount = abs(sum(amounts) * _sum_of(percent, pricing)) / 100 + (self.of_order(given, pricing) if given else 0)
        net: list[int] = shared_out(np.array(amounts), np.zeros(1, int), np.array([discount])).tolist()
        return net

    def note_currency(self, currency: str, pricing: Pricing) -> None:
        """Note a currency, or several with `+` between them, as `feed` sends mixed ones."""
        is_new = currency and currency not in self.currencies
        if is_new and not pricing.is_asked and len(self.currencies) < _MOST_CURRENCIES:
            self.currencies |= set(currency.split("+"))

    def name_no_places(self) -> None:
        """From now on, only count the lines that have no readable amount."""
        self._shown = _MOST_SHOWN

    def take_unreadable(self) -> int:
        """Return how many lines have had no readable amount since the last call."""
        count = self._unreadable
        self._unreadable = 0
        return count

    def _show(self, source: str, number: int, values: Mapping[str, Any], pricing: Pricing) -> None:
        """Name the place and the cell of the first few lines whose amount cannot be read."""
        if self._shown < _MOST_SHOWN:
            self._shown += 1
            bad = (name for name in pricing.names if math.isnan(_sum_of(values.get(name), pricing)))
            name = next(bad, pricing.field)
            message = "%s: %s in %r is no sum of money, so the line counts with an amount of 0"
            log.warning(message, place_of(source, number), shown(values.get(name)), name)


def _sum_of(value: object, pricing: Pricing) -> float:
    """A field that leads into an array stands for the sum of its values."""
    parts = value if isinstance(value, list) else [value]
    return sum(parse_sum(part, pricing.decimal_mark).number for part in parts)


def _hundredths(pricing: Pricing, currency: str) -> float:
    return hundredths_in_minor_unit(currency) if pricing.in_minor_units else 100
