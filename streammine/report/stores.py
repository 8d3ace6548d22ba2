"""Each store's baskets, and the products that it sells more of than the others do."""

import math

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Rows, Values
from streammine.report.axis import TimeAxis
from streammine.report.sales import DatedSales

_FAVOURITES = 20
_LEAST_RATIO = 2
"""A favourite's share of a store's sales is at least so many times its share elsewhere."""
_FALSE_CHANCE = 0.01
"""The chance that any store has a favourite by luck."""


class StoreSales(Struct):
    """One store."""

    name: str
    baskets: int
    items: int
    counts: list[int]
    """Its baskets in each slide."""
    favourites: list[tuple[int, float]]
    """A product's row, and its share of sales here over that elsewhere. The clearest is first."""


def describe_stores(sales: DatedSales, axis: TimeAxis, product_rows: Rows) -> list[StoreSales]:
    """The stores, the busiest first, or none if there is only one."""
    size = len(sales.store_names)
    baskets = np.bincount(sales.stores, minlength=size)
    named = [(store, name) for store, name in enumerate(sales.store_names) if name is not None and baskets[store]]
    if len(named) < 2:
        return []
    items = np.bincount(sales.stores[sales.row_of_entry], minlength=size)
    counts, favourites = axis.count_each(sales.times, sales.stores, size), _favourites(sales, items, product_rows)
    stores = [
        StoreSales(name, int(baskets[store]), int(items[store]), counts[store].tolist(), favourites[store])
        for store, name in named
    ]
    return sorted(stores, key=lambda store: (-store.baskets, store.name))


def surprise(count: Values, expected: Values) -> Values:
    """The log of the likelihood ratio of a Poisson count. Chance passes `s` with a probability under exp(-s)."""
    ratio: Values = count * np.log(np.maximum(count, 1) / np.maximum(expected, 0.1)) - (count - expected)
    return ratio


def _favourites(sales: DatedSales, items_sold: Rows, product_rows: Rows) -> list[list[tuple[int, float]]]:
    """The `favourites` of each store. The arrays here have an entry for each product that a store has sold."""
    width, products = len(sales.item_names), product_rows[sales.baskets.items]
    cells, here = np.unique(sales.stores[sales.row_of_entry] * width + products, return_counts=True)
    store, product = np.divmod(cells, width)
    everywhere, share = np.bincount(products)[product], items_sold[store] / items_sold.sum()
    elsewhere = everywhere - here
    ratio = (here / share) / (np.maximum(elsewhere, 1) / (1 - share))
    evidence = surprise(here, everywhere * share) + surprise(elsewhere, everywhere * (1 - share))
    needed = math.log(len(items_sold) * width / _FALSE_CHANCE)
    clear = np.flatnonzero((evidence >= needed) & (ratio >= _LEAST_RATIO))
    favourites: list[list[tuple[int, float]]] = [[] for _ in items_sold]
    for at in clear[np.argsort(-evidence[clear], kind="stable")].tolist():
        if len(its := favourites[store[at]]) < _FAVOURITES:
            its.append((int(product[at]), round(float(ratio[at]), 2)))
    return favourites
