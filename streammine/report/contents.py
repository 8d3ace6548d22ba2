"""What a report says. The script in the file reads this as JSON."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streammine.batch import good_baskets, within_period
from streammine.errors import InputError
from streammine.formats import InputSummary
from streammine.formats.catalog import load_catalog
from streammine.mining.arrays import Rows
from streammine.model import Basket, Batch
from streammine.report.axis import DAY, TimeAxis
from streammine.report.sales import DatedSales
from streammine.report.signals import describe_signals
from streammine.report.stores import StoreSales, describe_stores
from streammine.rules import BasketSet, find_bundles, find_companions
from streammine.settings.report import ReportSettings
from streammine.stream.review import review

_COMPANIONS = 8


class ProductSales(Struct, omit_defaults=True):
    """One product. Others refer to it by its row in the list of products."""

    item: str
    name: str
    count: int
    counts: list[int]
    """Its baskets in each slide."""
    companions: list[tuple[int, int, float]]
    """The row of each, the baskets with both, and the adjusted lift."""
    category: str | None = None


class ReportContents(Struct):
    """Everything in a report."""

    inputs: list[dict[str, Any]]
    left_out: list[str]
    baskets: int
    calendar: dict[str, object]
    slides: list[dict[str, object]]
    signal_calendar: dict[str, object]
    signals: list[dict[str, Any]]
    bundles: list[dict[str, Any]]
    products: list[ProductSales]
    """The best seller first."""
    stores: list[StoreSales]


def gather(baskets: list[Basket], summary: InputSummary, settings: ReportSettings) -> ReportContents:
    """The report on the period. Baskets before it only show what was usual, so that its first days have signals too."""
    start, zone = settings.period[0] if settings.period else -math.inf, settings.timezone
    inside = list(good_baskets(within_period([Batch(baskets)], settings), settings, InputSummary(), lambda _: None))
    known = [basket for basket in baskets if basket.time is not None and basket.time < start] + inside
    history = DatedSales.of(known, settings, tills_name_stores=all("store" in plan for plan in summary.plans.values()))
    sales = history.where(~(history.times < start))
    if not sales.baskets.size:
        raise InputError("the input holds no baskets")

    axis = TimeAxis.over(sales.times, zone)
    fine = TimeAxis.over(history.times, zone, longest=DAY)
    per_slide = axis.count(sales.times).tolist()
    basket_set = BasketSet([sales.baskets], sales.baskets.size, sales.item_names, None, summary.names)
    products, rows = _products(
        sales, basket_set, axis, summary.categories | load_catalog(settings).categories, settings
    )
    stories = review(known, zone, summary.names, by_segment=bool(settings.segment_field))
    left_out = {
        "bad record{s}": summary.rejected,
        "basket{s} outside the period": len(baskets) - len(inside),
        "basket{s} that repeat{v}, replace{v} or cancel{v} another": len(inside) - basket_set.size,
        "basket{s} with no time or a stray one, from the charts only": axis.size and basket_set.size - sum(per_slide),
    }
    return ReportContents(
        inputs=[{"name": PurePath(name).name, "plan": list(plan.items())} for name, plan in summary.plans.items()],
        left_out=summary.account() + [_counted(count, phrase) for phrase, count in left_out.items() if count],
        baskets=basket_set.size,
        calendar=axis.described,
        slides=[label | {"baskets": count} for label, count in zip(axis.labels, per_slide, strict=True)],
        signal_calendar=fine.described,
        signals=describe_signals(stories, history, fine, axis),
        bundles=[
            msgspec.to_builtins(bundle) | {"counts": axis.count(sales.times[sales.holding(bundle.items)]).tolist()}
            for bundle in find_bundles(basket_set, settings, settings.top)
        ],
        products=products,
        stores=describe_stores(sales, axis, rows),
    )


def _counted(count: int, phrase: str) -> str:
    """The count and its phrase, in which `{s}` ends a noun and `{v}` a verb."""
    return f"{count:,} {phrase.format(s='s' * (count != 1), v='s' * (count == 1))}"


def _products(
    sales: DatedSales, baskets: BasketSet, axis: TimeAxis, categories: Mapping[str, str], settings: ReportSettings
) -> tuple[list[ProductSales], Rows]:
    """Every product that has sold, and the row of each item id among them."""
    totals, codes = np.bincount(sales.baskets.items, minlength=len(sales.item_names)).tolist(), sales.item_names
    sold = sorted(np.flatnonzero(totals).tolist(), key=lambda item: (-totals[item], codes[item]))
    rows = np.zeros(len(codes), np.intp)
    rows[sold] = np.arange(len(sold))
    row_of = {codes[item]: row for row, item in enumerate(sold)}
    companions = {
        found.item: [(row_of[each.item], each.count, round(each.adjusted_lift, 2)) for each in found.companions]
        for found in find_companions(baskets, settings, _COMPANIONS)
    }
    counts = axis.count_each(sales.times[sales.row_of_entry], rows[sales.baskets.items], len(sold)).tolist()
    products = [
        ProductSales(
            code,
            baskets.display_names.get(code, code),
            totals[item],
            its,
            companions.get(code, []),
            categories.get(code),
        )
        for code, item, its in zip(row_of, sold, counts, strict=True)
    ]
    return products, rows
