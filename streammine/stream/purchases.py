"""A log's orders as `Purchases`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from streammine.mining.itemsets import starts_of
from streammine.shoppers import Lines, Purchases
from streammine.stream.log import LogSnapshot


def read_purchases(
    log: LogSnapshot,
    item_names: Sequence[str],
    display_names: Mapping[str, str],
    start: float = -math.inf,
    end: float = math.inf,
) -> Purchases:
    """The orders with `start <= stamp < end`."""
    rows = log.sales_between(start, end)
    money = Lines.none(len(rows))
    takings = log.takings_between(start, end)
    if takings:
        lengths = np.bincount(takings.rows, minlength=log.size)
        is_order = lengths > 0
        is_order[rows] = True
        rows = np.flatnonzero(is_order)
        money = Lines(starts_of(lengths[rows]), takings.items, takings.amounts)
    baskets = log.baskets(rows)
    sold = Lines(baskets.starts, baskets.items, np.ones(len(baskets.items), np.int64))
    customers = log.customers(rows)
    if customers is None:
        customers = np.zeros(len(rows), np.int64)
    return Purchases(sold, money, log.rows["time"][rows], customers, item_names, display_names)
