"""The money and the customers of a report's baskets, which `DatedSales` lists store by store."""

from dataclasses import replace

import numpy as np

from streammine.baskets import Baskets, new_rows
from streammine.batch.in_memory import WholeInput
from streammine.report.sales import is_within
from streammine.rules.baskets import KnownReceipts
from streammine.stream.log import LogSnapshot


def receipts_between(whole: WholeInput, start: float, end: float) -> KnownReceipts:
    """The receipts of all stores, but for those outside this period."""
    customers = [np.zeros(0, np.int64)]
    items = []
    amounts = []
    for log in whole.logs.values():
        snapshot = log.snapshot()
        is_inside = is_within(snapshot.rows["time"], start, end)
        rows = snapshot.sales_between()
        rows = rows[is_inside[rows]]
        known = snapshot.customers(rows)
        customers.append(np.zeros(len(rows), np.int64) if known is None else known)
        if takings := snapshot.takings_between():
            items.append(takings.items[is_inside[takings.rows]])
            amounts.append(takings.amounts[is_inside[takings.rows]])
    lines = (np.concatenate(items), np.concatenate(amounts)) if items else None
    return KnownReceipts(np.concatenate(customers), lines)


def priced_baskets(whole: WholeInput) -> Baskets | None:
    """All orders with their money, returns included, as a miner takes them. None if there is no money."""
    snapshots = {store: log.snapshot() for store, log in whole.logs.items()}
    if not any(snapshot.has_money for snapshot in snapshots.values()):
        return None
    names = whole.codes.vocabulary.names
    return Baskets.concatenate(
        [replace(_orders(each), names=names, segments=[store]) for store, each in snapshots.items()]
    )


def _orders(snapshot: LogSnapshot) -> Baskets:
    """Each order as the lines that sell its items, and then lines of no quantity that hold its money."""
    sold = snapshot.sales_between()
    baskets = snapshot.baskets(sold)
    order_of_line = np.repeat(sold, baskets.lengths)
    items = baskets.items
    amounts = np.zeros(len(items), np.int64)
    if takings := snapshot.takings_between():
        order_of_line = np.append(order_of_line, takings.rows)
        items = np.append(items, takings.items)
        amounts = np.append(amounts, takings.amounts)
    orders, lengths = np.unique(order_of_line, return_counts=True)
    rows = new_rows(lengths)
    rows["time"] = snapshot.rows["time"][orders]
    if (customers := snapshot.customers(orders)) is not None:
        rows["customer"] = customers
    lines = np.argsort(order_of_line, kind="stable")
    return Baskets(rows, items[lines], (), (lines < len(baskets.items)).astype(float), amounts[lines])
