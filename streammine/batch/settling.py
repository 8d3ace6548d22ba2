"""The baskets that an input comes to, as objects, for whoever passes them on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streammine.baskets import Baskets
from streammine.batch.in_memory import WholeInput
from streammine.model import CANCELLED, Basket, Operation, OrderStatus
from streammine.settings.input import InputSettings
from streammine.stream.log import LogSnapshot


class SettledOrder(NamedTuple):
    """A basket of the items that are left after voids and returns, with its money and its customer."""

    basket: Basket
    amounts: Mapping[str, int]
    """The net amount of each item in hundredths, also of those that were only returned. Empty without money."""
    customer: int = 0
    """A digest, or 0 for a guest."""
    currencies: frozenset[str] = frozenset()


def as_whole_baskets(batches: Iterable[Baskets], settings: InputSettings) -> Iterator[Basket]:
    """Yield whole records as they come, and then a whole basket for each order of line items that is a sale."""
    return (order.basket for order in as_orders(batches, settings, with_returns=False))


def as_orders(
    batches: Iterable[Baskets], settings: InputSettings, *, with_returns: bool = True
) -> Iterator[SettledOrder]:
    """Yield the same as orders. With returns, that includes the orders of line items that only pay money back."""
    whole_input = WholeInput(settings)
    codes = whole_input.codes
    firsts: dict[tuple[str | None, int], Basket] = {}
    customers: dict[tuple[str | None, int], int] = {}
    for baskets in batches:
        is_whole = baskets.rows["operation"] == Operation.WHOLE
        records = baskets[is_whole]
        for basket, customer in zip(records, records.rows["customer"].tolist(), strict=True):
            yield SettledOrder(
                _netted(basket, codes.levels), _amounts_of(basket, codes.levels), customer, baskets.currencies
            )
        lines = baskets[~is_whole]
        serials = whole_input.add(lines).tolist()
        for basket, serial, customer in zip(lines, serials, lines.rows["customer"].tolist(), strict=True):
            firsts.setdefault((basket.segment, serial), basket)
            if customer:
                customers[basket.segment, serial] = customer

    names = codes.vocabulary.names
    sales = {segment: _sales_in(log.snapshot(), names) for segment, log in whole_input.logs.items()}
    takings = {segment: _takings_in(log.snapshot(), names) for segment, log in whole_input.logs.items()}
    for (segment, serial), first in firsts.items():
        amounts = takings[segment].get(serial, {})
        if serial in sales[segment] or (with_returns and any(amounts.values())):
            items, time = sales[segment].get(serial, ([], first.time))
            basket = replace(first, items=items, time=time, quantities=None, amounts=None)
            basket = replace(basket, status=OrderStatus(), operation=Operation.WHOLE)
            yield SettledOrder(basket, amounts, customers.get((segment, serial), 0), codes.currencies)


def _sales_in(log: LogSnapshot, names: list[str]) -> dict[int, tuple[list[str], float | None]]:
    """The items and the time of each sale, by its serial."""
    rows = log.sales_between()
    sets, _, times = log.contents(rows)
    return {
        serial: ([names[item] for item in items], None if np.isnan(time) else float(time))
        for serial, items, time in zip(log.rows["serial"][rows].tolist(), sets.to_lists(), times, strict=True)
    }


def _takings_in(log: LogSnapshot, names: list[str]) -> Mapping[int, Mapping[str, int]]:
    """The amount of each item, by its order's serial."""
    found: defaultdict[int, Counter[str]] = defaultdict(Counter)
    takings = log.takings_between()
    if takings:
        serials = log.rows["serial"][takings.rows].tolist()
        for serial, item, amount in zip(serials, takings.items.tolist(), takings.amounts.tolist(), strict=True):
            found[serial][names[item]] += amount
    return found


def _amounts_of(basket: Basket, levels: Mapping[str, str]) -> Mapping[str, int]:
    amounts = Counter[str]()
    if basket.amounts and basket.status.is_sale:
        for code, amount in zip(basket.items, basket.amounts, strict=True):
            amounts[levels.get(code, code)] += amount
    return amounts


def _netted(basket: Basket, levels: Mapping[str, str]) -> Basket:
    """The basket with only the items that it sells. One with money comes with its returns."""
    codes = basket.items
    status = basket.status
    if basket.quantities:
        net = dict.fromkeys(codes, 0.0)
        for code, quantity in zip(codes, basket.quantities, strict=True):
            net[code] += quantity
        codes = [code for code, quantity in net.items() if round(quantity, 9) > 0]
        status = status if codes else CANCELLED
    items = [levels.get(code, code) for code in codes]
    return replace(basket, items=items, quantities=None, amounts=None, status=status)
