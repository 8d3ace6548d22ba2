"""What a report says. The script in the file reads this as JSON."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from streammine.baskets import Baskets
from streammine.batch import within_period
from streammine.batch.in_memory import WholeInput
from streammine.errors import InputError
from streammine.formats import InputSummary
from streammine.formats.catalog import load_catalog
from streammine.output.text import counted
from streammine.report.axis import DAY, TimeAxis
from streammine.report.receipts import priced_baskets, receipts_since
from streammine.report.sales import DatedSales, by_store
from streammine.report.signals import describe_signals, stopped_at_the_end
from streammine.report.store_list import StoreSales, describe_stores
from streammine.rules import BasketSet, find_bundles, find_companions
from streammine.settings.batch import ReportSettings
from streammine.stream.replay import replay_signals
from streammine.stream.stopped import marked_bundle

_COMPANIONS = 8


class ProductSales(Struct, omit_defaults=True):
    """One product. Others refer to it by its row in the list of products."""

    item: str
    name: str
    count: int
    counts: list[int]
    """Its baskets in each slide."""
    companions: list[tuple[int, int, float, int | None]]
    """The row of each, the baskets with both, the adjusted lift, and the customers if any are known."""
    category: str | None = None
    stopped: bool = False


class ReportContents(Struct):
    """Everything in a report."""

    inputs: list[dict[str, Any]]
    left_out: list[str]
    baskets: int
    calendar: dict[str, object]
    slides: list[dict[str, object]]
    signal_calendar: dict[str, object]
    signals: list[dict[str, Any]]
    signal_lines: list[dict[str, Any]]
    """The signals as people read them, with each product range as one."""
    bundles: list[dict[str, Any]]
    products: list[ProductSales]
    """The best seller first."""
    stores: list[StoreSales]
    stores_note: str | None


def gather(baskets: list[Baskets], summary: InputSummary, settings: ReportSettings) -> ReportContents:
    """The report on the period. Baskets before it only show what was usual, so that its first days have signals too."""
    start, zone = settings.period[0] if settings.period else -math.inf, settings.timezone
    inside = list(within_period(baskets, settings))
    before = [each[each.rows["time"] < start] for each in baskets]
    if not settings.segment_field and all("store" in plan for plan in summary.plans.values()):
        before, inside = (list(map(by_store, filter(len, each))) for each in (before, inside))
    whole = WholeInput.of(before, settings)
    read_before = whole.read
    for each in inside:
        whole.add(each)
    history = DatedSales.of(whole)
    sales = history.where(~(history.times < start))
    if not sales.baskets.size:
        raise InputError("the input holds no baskets")

    axis = TimeAxis.over(sales.times, zone)
    fine = TimeAxis.over(history.times, zone, longest=DAY)
    per_slide = axis.count(sales.times).tolist()
    receipts = receipts_since(whole, start)
    basket_set = BasketSet([sales.baskets], sales.baskets.size, sales.item_names, None, summary.names, receipts)
    categories = summary.categories | load_catalog(settings).categories
    products = _products(sales, basket_set, axis, categories, settings)
    replayed = priced_baskets(whole) or history.as_baskets()
    by_segment = bool(settings.segment_field)
    stories = replay_signals(replayed, zone, summary.names, by_segment=by_segment, categories=categories)
    signals, signal_lines = describe_signals(stories, history, fine, axis, categories)
    stopped = stopped_at_the_end(stories, history)
    for product in products:
        product.stopped = product.item in stopped
    orders = {store: each.where(~(each.times < start)) for store, each in whole.purchases().items()}
    rows = {product.item: row for row, product in enumerate(products)}
    stores, stores_note = describe_stores(orders, axis, rows, settings.min_customers)
    off_the_charts = basket_set.size - sum(per_slide) if axis.size else 0
    left_out = [
        (summary.rejected, "bad record", ""),
        (sum(map(len, baskets)) - sum(map(len, inside)), "basket", " outside the period"),
        (whole.read - read_before - basket_set.size, "basket", " repeated, replaced or cancelled"),
        (off_the_charts, "basket", " with no time or a stray one, from the charts only"),
    ]
    return ReportContents(
        inputs=[{"name": PurePath(name).name, "plan": list(plan.items())} for name, plan in summary.plans.items()],
        left_out=summary.account() + [counted(count, noun) + why for count, noun, why in left_out if count],
        baskets=basket_set.size,
        calendar=axis.described,
        slides=[label | {"baskets": count} for label, count in zip(axis.labels, per_slide, strict=True)],
        signal_calendar=fine.described,
        signals=signals,
        signal_lines=signal_lines,
        bundles=[
            msgspec.to_builtins(marked_bundle(bundle, stopped))
            | {"counts": axis.count(sales.times[sales.holding(bundle.items)]).tolist()}
            for bundle in find_bundles(basket_set, settings, settings.top)
        ],
        products=products,
        stores=stores,
        stores_note=stores_note,
    )


def _products(
    sales: DatedSales, baskets: BasketSet, axis: TimeAxis, categories: Mapping[str, str], settings: ReportSettings
) -> list[ProductSales]:
    """Every product that has sold."""
    totals, codes = baskets.totals().tolist(), baskets.item_names
    sold = sorted(baskets.sales.items.tolist(), key=lambda item: (-totals[item], codes[item]))
    rows = np.zeros(len(codes), np.intp)
    rows[sold] = np.arange(len(sold))
    row_of = {codes[item]: row for row, item in enumerate(sold)}
    companions = {
        found.item: [
            (row_of[each.item], each.count, round(each.adjusted_lift, 2), each.customers) for each in found.companions
        ]
        for found in find_companions(baskets, settings, _COMPANIONS)
    }
    counts = axis.count_each(sales.times[sales.row_of_entry], rows[sales.baskets.items], len(sold)).tolist()
    return [
        ProductSales(
            item=code,
            name=baskets.display_names.get(code, code),
            count=totals[item],
            counts=its_counts,
            companions=companions.get(code, []),
            category=categories.get(code),
        )
        for code, item, its_counts in zip(row_of, sold, counts, strict=True)
    ]
