"""What a report says. The script in the file reads this as JSON."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from streammine.baskets import Baskets
from streammine.batch import within_period
from streammine.batch.in_memory import WholeInput
from streammine.errors import InputError
from streammine.formats import InputSummary
from streammine.formats.catalog import load_catalog
from streammine.output.briefing import Element
from streammine.output.text import counted
from streammine.report.axis import DAY, TimeAxis
from streammine.report.briefings import brief
from streammine.report.endings import Endings
from streammine.report.sales import ChainSales, by_store
from streammine.report.signals import describe_signals, in_period
from streammine.report.store_list import StoreSales, describe_stores
from streammine.report.zone import zone_of_export
from streammine.rules import BasketSet, find_bundles, find_companions
from streammine.settings.batch import ReportSettings
from streammine.stream.replay import replay_signals
from streammine.stream.stopped import marked_bundle

_NO_BASKETS = "the input holds no baskets"
_COMPANIONS = 8
_Companion = tuple[int, int, float, int | None]
"""A product's row, the baskets with both, the adjusted lift, and the customers if any are known."""


class ProductSales(Struct, omit_defaults=True):
    """One product. Others refer to it by its row in the list of products."""

    item: str
    name: str
    count: int
    counts: list[int]
    """Its baskets in each slide."""
    companions: list[_Companion]
    category: str | None = None
    own_companions: list[_Companion] = []
    """The best of its own category."""
    stopped: bool = False


class ReportContents(Struct):
    """Everything in a report."""

    inputs: list[dict[str, Any]]
    warnings: list[str]
    left_out: list[str]
    baskets: int
    briefings: dict[str, Element]
    """By category. That of all products is under "", as in `why_no_signals`."""
    why_no_signals: dict[str, str]
    calendar: dict[str, object]
    slides: list[dict[str, object]]
    signal_calendar: dict[str, object]
    signals: list[dict[str, Any]]
    signal_lines: list[dict[str, Any]]
    """The signals as people read them, with each product range as one."""
    bundles: list[dict[str, Any]]
    top: int | None
    """The most bundles to list, once a category has narrowed them."""
    products: list[ProductSales]
    """The best seller first."""
    stores: list[StoreSales]
    stores_note: str | None


class _Loaded(NamedTuple):
    sales: ChainSales
    """All of them, also outside the period."""
    given: int
    """The records that lie in the period."""
    read: int
    """Those of them that are baskets, resends and cancellations included."""


def gather(
    baskets: list[Baskets], summary: InputSummary, settings: ReportSettings, warnings: Sequence[str] = ()
) -> ReportContents:
    """The report on the period. Baskets before it show what was usual, and those after it how its changes ended."""
    settings, zone_name = _with_zone_of_export(settings, summary)
    zone = settings.timezone
    intake = _take_in(baskets, summary, settings)
    history = intake.sales
    sales = history.between(*settings.period) if settings.period else history
    basket_set = sales.basket_set(summary.names)
    if not basket_set.size:
        raise InputError(_NO_BASKETS)
    axis = TimeAxis.over(sales.basket_times, zone)
    daily = TimeAxis.over(history.basket_times, zone, longest=DAY)
    per_slide = axis.count(sales.basket_times).tolist()
    categories = summary.categories | load_catalog(settings).categories

    by_segment = bool(settings.segment_field)
    all_stories = replay_signals(
        history.as_baskets(), zone, summary.names, by_segment=by_segment, categories=categories
    )
    stories = in_period(all_stories, axis, daily)
    endings = Endings(history, zone, years=bool(daily.described["years"]))
    signals, signal_lines = describe_signals(stories, endings, daily, axis, categories)
    stops = endings.stopped_at(settings.period[1] if settings.period else math.inf, all_stories)
    stopped = {story.signal.items[0] for story in stops if story.signal.segment is None}

    products = _products(sales, basket_set, axis, categories, settings)
    for product in products:
        product.stopped = product.item in stopped
    bundles = [marked_bundle(bundle, stopped) for bundle in find_bundles(basket_set, settings)]
    briefings, why_no_signals = brief(basket_set, stories, bundles, categories, endings, axis, zone_name)
    stores, stores_note = describe_stores(sales, axis, settings.min_customers)

    off_the_charts = basket_set.size - sum(per_slide) if axis.size else 0
    left_out = [
        (summary.rejected, "bad record", ""),
        (sum(map(len, baskets)) - intake.given, "basket", " outside the period"),
        (max(0, intake.read - basket_set.size), "basket", " repeated, replaced or cancelled"),
        (off_the_charts, "basket", " with no time or a wrong one, from the charts only"),
    ]
    return ReportContents(
        inputs=[{"name": PurePath(name).name, "plan": list(plan.items())} for name, plan in summary.plans.items()],
        warnings=[_without_folders(warning, summary.plans) for warning in dict.fromkeys(warnings)],
        left_out=summary.account() + [counted(count, noun) + why for count, noun, why in left_out if count],
        baskets=basket_set.size,
        briefings=briefings,
        why_no_signals=why_no_signals,
        calendar=axis.described,
        slides=[label | {"baskets": count} for label, count in zip(axis.labels, per_slide, strict=True)],
        signal_calendar=daily.described,
        signals=signals,
        signal_lines=signal_lines,
        bundles=[
            msgspec.to_builtins(bundle) | {"counts": axis.count(sales.times_holding([bundle.items])).tolist()}
            for bundle in bundles
        ],
        top=settings.top,
        products=products,
        stores=stores,
        stores_note=stores_note,
    )


def _with_zone_of_export(settings: ReportSettings, summary: InputSummary) -> tuple[ReportSettings, str]:
    """The settings with the zone that the export's offsets show, unless they name one. And the zone in words."""
    found = None if "timezone" in settings.model_fields_set else zone_of_export(summary.offsets)
    if not found:
        return settings, settings.timezone.key
    zone, name = found
    return settings.model_copy(update={"timezone": zone}), name


def _take_in(baskets: list[Baskets], summary: InputSummary, settings: ReportSettings) -> _Loaded:
    """Join the baskets into orders, by store if they have one."""
    start, end = settings.period or (-math.inf, math.inf)
    inside = list(within_period(baskets, settings))
    before = [each[each.rows["time"] < start] for each in baskets]
    after = [each[each.rows["time"] >= end] for each in baskets]
    has_stores = not settings.segment_field and all("store" in plan for plan in summary.plans.values())
    whole = WholeInput.of([], settings)

    def add(parts: list[Baskets]) -> int:
        earlier = whole.read
        for part in filter(len, parts):
            whole.add(by_store(part) if has_stores else part)
        return whole.read - earlier

    add(before)
    read = add(inside)
    add(after)
    if not whole.logs:
        raise InputError(_NO_BASKETS)
    return _Loaded(ChainSales.of(whole.purchases()), sum(map(len, inside)), read)


def _without_folders(text: str, paths: Iterable[str]) -> str:
    for path in paths:
        text = text.replace(path, PurePath(path).name)
    return text


def _products(
    sales: ChainSales, baskets: BasketSet, axis: TimeAxis, categories: Mapping[str, str], settings: ReportSettings
) -> list[ProductSales]:
    """Every product that has sold."""
    totals = baskets.totals().tolist()
    codes = baskets.item_names
    sold = sorted(baskets.sales.items.tolist(), key=lambda item: (-totals[item], codes[item]))
    rows = np.zeros(len(codes), np.intp)
    rows[sold] = np.arange(len(sold))
    row_of = {codes[item]: row for row, item in enumerate(sold)}

    def best(within: Mapping[str, str] | None) -> dict[str, list[_Companion]]:
        return {
            found.item: [
                (row_of[each.item], each.count, round(each.adjusted_lift, 2), each.customers)
                for each in found.companions
            ]
            for found in find_companions(baskets, settings, _COMPANIONS, within, within=within)
        }

    companions = best(None)
    own = best({code: categories[code] for code in companions.keys() & categories.keys()})
    lines = sales.orders.sold
    counts = axis.count_each(sales.orders.times[lines.orders], rows[lines.items], len(sold)).tolist()
    return [
        ProductSales(
            item=code,
            name=baskets.display_names.get(code, code),
            count=totals[item],
            counts=its_counts,
            companions=companions.get(code, []),
            category=categories.get(code),
            own_companions=own.get(code, []),
        )
        for code, item, its_counts in zip(row_of, sold, counts, strict=True)
    ]
