"""The baskets that an input comes to, as objects, for whoever passes them on."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from streammine.baskets import Baskets
from streammine.batch.in_memory import WholeInput
from streammine.model import CANCELLED, Basket, Operation, OrderStatus
from streammine.settings.input import InputSettings


def as_whole_baskets(batches: Iterable[Baskets], settings: InputSettings) -> Iterator[Basket]:
    """Yield whole records as they come, and then a whole basket for each order of line items that is a sale."""
    orders = WholeInput(settings)
    levels = orders.codes.levels
    firsts: dict[tuple[str | None, int], Basket] = {}
    for baskets in batches:
        is_whole = baskets.rows["operation"] == Operation.WHOLE
        for basket in map(_netted, baskets[is_whole]):
            yield replace(basket, items=[levels.get(code, code) for code in basket.items])
        lines = baskets[~is_whole]
        for basket, serial in zip(lines, orders.add(lines).tolist(), strict=True):
            firsts.setdefault((basket.segment, serial), basket)

    sales = {}
    for segment, log in orders.logs.items():
        snapshot = log.snapshot()
        rows = snapshot.sales_between()
        sets, _, times = snapshot.contents(rows)
        for serial, items, time in zip(snapshot.rows["serial"][rows].tolist(), sets.to_lists(), times, strict=True):
            names = [orders.codes.vocabulary.names[item] for item in items]
            sales[segment, serial] = names, None if np.isnan(time) else float(time)
    for order, first in firsts.items():
        if order in sales:
            names, time = sales[order]
            whole = replace(first, items=names, quantities=None, amounts=None)
            yield replace(whole, time=time, status=OrderStatus(), operation=Operation.WHOLE)


def _netted(basket: Basket) -> Basket:
    """The basket with only the items that it sells. One with money comes with its returns."""
    if not basket.quantities:
        return replace(basket, amounts=None)
    net = dict.fromkeys(basket.items, 0.0)
    for item, quantity in zip(basket.items, basket.quantities, strict=True):
        net[item] += quantity
    items = [item for item, quantity in net.items() if round(quantity, 9) > 0]
    return replace(basket, items=items, quantities=None, amounts=None, status=basket.status if items else CANCELLED)
