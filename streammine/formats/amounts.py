"""Reads the money of one input's lines by their `Pricing`, and keeps what it has met: currencies, and bad cells."""

import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from streammine.formats.planning.origin import InputOrigin
from streammine.formats.planning.pricing import Pricing
from streammine.formats.values.money import currency_of, hundredths_in_minor_unit, parse_sum

DistinctCells = Callable[[str], tuple[list[Any], np.ndarray]]
"""Returns the distinct values of a field, and each line's place among them."""
_MOST_CURRENCIES = 5


class AmountReader:
    """Gives net amounts in hundredths. A line whose money cannot be read is worth nothing, and is still a line."""

    def __init__(self, origin: InputOrigin) -> None:
        self._origin = origin
        self.currencies: frozenset[str] = frozenset()

    def of_line(self, values: Mapping[str, Any], pricing: Pricing, quantity: float) -> int:
        """Return the amount of one line. A field that leads into an array stands for the sum of its values."""
        number, mark = parse_sum(values.get(pricing.field), pricing.decimal_mark)
        currency = currency_of(values.get(pricing.currency)) if pricing.currency else mark
        self.note_currency(currency, pricing)

        def sum_of(name: str | None) -> float:
            value = values.get(name) if name else None
            parts = value if isinstance(value, list) else [value]
            return sum(parse_sum(part, pricing.decimal_mark).number for part in parts)

        discount = abs(sum_of(pricing.discount)) if pricing.discount else 0
        if pricing.rare_names:
            number = number * (sum_of(pricing.thousandths) or 1000) / 1000 + sum_of(pricing.surcharge)
            discount += number * sum_of(pricing.percent_off) / 100
            units = sum_of(pricing.discounted_units)
            if units:
                discount *= quantity / units
        net = pricing.net(number, quantity, discount, _hundredths(pricing, currency))
        if not math.isfinite(net):
            self._note_unreadable(pricing)
            return 0
        return int(net)

    def of_lines(self, cells: DistinctCells, pricing: Pricing, quantities: np.ndarray) -> np.ndarray:
        """Return what `of_line` would for each line, for a pricing with no `rare_names`."""

        def parsed(name: str) -> tuple[np.ndarray, list[str], np.ndarray]:
            values, places = cells(name)
            sums = [parse_sum(value, pricing.decimal_mark) for value in values]
            return np.array([each.number for each in sums], float).take(places), [each.mark for each in sums], places

        numbers, currencies, places = parsed(pricing.field)
        if pricing.currency:
            written, places = cells(pricing.currency)
            currencies = list(map(currency_of, written))
        for currency in set(currencies):
            self.note_currency(currency, pricing)
        hundredths: Any = 100
        if pricing.in_minor_units:
            hundredths = np.take([_hundredths(pricing, each) for each in currencies], places)
        with np.errstate(invalid="ignore", over="ignore"):
            net = pricing.net(numbers, quantities, parsed(pricing.discount)[0] if pricing.discount else 0, hundredths)
        is_read = np.isfinite(net)
        if not is_read.all():
            self._note_unreadable(pricing)
            net = np.where(is_read, net, 0)
        return np.asarray(net).astype(np.int64)

    def note_currency(self, currency: str, pricing: Pricing) -> None:
        is_new = currency and currency not in self.currencies
        if is_new and not pricing.is_asked and len(self.currencies) < _MOST_CURRENCIES:
            self.currencies |= {currency}

    def _note_unreadable(self, pricing: Pricing) -> None:
        message = f"some lines have no sum in {pricing.described()}. They count as sales, with an amount of 0"
        self._origin.notice(message, logging.WARNING)


def _hundredths(pricing: Pricing, currency: str) -> float:
    return hundredths_in_minor_unit(currency) if pricing.in_minor_units else 100
