"""The baskets that an input comes to, as objects, for whoever passes them on."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from streammine.baskets import Baskets
from streammine.batch.in_memory import WholeInput
from streammine.model import Basket, Operation, OrderStatus
from streammine.settings.input import InputSettings


def as_whole_baskets(batches: Iterable[Baskets], settings: InputSettings) -> Iterator[Basket]:
    """Yield whole records as they come, and then a whole basket for each order of line items that is a sale."""
    orders = WholeInput(settings)
    levels = orders.codes.levels
    firsts: dict[tuple[str | None, int], Basket] = {}
    for baskets in batches:
        is_whole = baskets.rows["operation"] == Operation.WHOLE
        for basket in baskets[is_whole]:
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
            yield replace(
                first, items=names, time=time, status=OrderStatus(), operation=Operation.WHOLE, quantities=None
            )
