"""Counts for each slide of a window, and for each period of a file."""

import json
from collections import Counter

import pytest
from msgspec.structs import astuple, replace

import streammine
from streammine.model import CANCELLED
from streammine.stream import Tick
from streammine.stream.slides import MAX_SLIDES
from tests.signals.shop import NOW, as_records, as_text, day_of, new_miner, sales

BASKETS = [each for each in sales(20, a_day=40, stores=("a", "b")) if not 9 <= day_of(each) < 10]


def by_period(baskets, items, period_of):
    return Counter(period_of(at, each) for at, each in enumerate(baskets) if set(items) <= set(each.items))


@pytest.mark.parametrize("items", [["tea"], ["milk", "bread"], ["tea", "unheard of"]])
def test_each_tick_keeps_its_counts_however_late_they_are_read(items):
    ticks = [event for event in new_miner(window="5d", slide="1d").add(BASKETS, NOW) if isinstance(event, Tick)]
    sizes, counts = (by_period(BASKETS, each, lambda _, basket: day_of(basket) // 1) for each in ([], items))
    assert len(ticks) == 18
    for tick in ticks:
        end = int(day_of(tick.record.end))
        found = [(day_of(each.start), day_of(each.end), *astuple(each)[2:]) for each in tick.slides.counts(items)]
        assert found == [(day, day + 1, sizes[day], counts[day]) for day in range(end - 5, end)]


def test_a_count_window_in_mid_slide_with_a_cancelled_basket():
    miner, void = new_miner(window=300, slide=100), next(each for each in BASKETS[600:] if "tea" in each.items)
    *_, tick = *miner.add([*BASKETS[:750], replace(void, status=CANCELLED)], NOW), *miner.flush(NOW)
    slides = tick.slides.counts(["tea"])
    assert [each.end for each in slides] == [500, 600, 700, 750]
    assert sum(each.baskets for each in slides) == tick.record.baskets
    for each in slides:
        assert each.count == sum("tea" in sale.items for sale in BASKETS[each.start : each.end] if sale is not void)


def test_very_many_slides_are_counted_in_groups():
    miner = new_miner(window="20d", slide="1m")
    *_, tick = *miner.add(BASKETS, NOW, defer_ticks=True), *miner.flush(NOW)
    slides = tick.slides.counts(["tea"])
    assert MAX_SLIDES / 2 < len(slides) <= MAX_SLIDES + 1
    assert sum(each.count for each in slides) == sum("tea" in each.items for each in BASKETS)


def test_a_miner_gives_them():
    miner = streammine.Miner(window="7d", segment_field="store", fold_case=True)
    miner.add(as_records(BASKETS))
    own = [each for each in BASKETS if each.segment == "b"]
    counts = by_period(own, ["tea"], lambda _, basket: day_of(basket) // 1)
    assert miner.counts("TEA", segment="b").to_pandas()["count"].tolist() == [counts[day] for day in range(12, 19)]


def explain(command, *arguments):
    status, out, err = command(as_text(BASKETS), "explain", *arguments)
    assert status == 0, err
    return [json.loads(line) for line in out.splitlines()] if out.startswith("{") else out


@pytest.mark.parametrize("every, days", [("1w", 7), ("1d", 1)])
def test_explain_an_itemset_every_so_long(command, every, days):
    rows = explain(command, "milk + bread", "--every", every)
    sizes, counts = (by_period(BASKETS, each, lambda _, b: day_of(b) // days) for each in ([], ["milk", "bread"]))
    assert [(day_of(row["start"]), day_of(row["end"]), row["baskets"], row["count"]) for row in rows] == [
        (days * period, days * (period + 1), sizes[period], counts[period]) for period in range(19 // days + 1)
    ]


def test_explain_a_rule_by_store_every_so_many_baskets(command):
    rows = explain(command, "tea => jam", "--every", "500", "--segment-field", "store")
    assert [(row["segment"], row["start"]) for row in rows] == [("a", 0), ("a", 500), ("b", 0), ("b", 500)]
    first = [each for each in BASKETS if each.segment == "a"][:500]
    both, tea, jam = (sum(items <= set(each.items) for each in first) for items in ({"tea", "jam"}, {"tea"}, {"jam"}))
    assert (rows[0]["count"], rows[0]["confidence"], rows[0]["lift"]) == (both, both / tea, both * 500 / (tea * jam))


def test_explain_as_a_table_and_as_csv(command):
    table = explain(command, "tea", "--every", "1d", "--output-format", "table").splitlines()
    assert table[0] == "tea" and table[11].split() == ["2024-01-10", "0", "0"]
    assert explain(command, "tea", "--every", "1w", "--output-format", "csv").count("\n") == 4


@pytest.mark.parametrize(
    "text, arguments, message",
    [
        ('["tea"]\n', ["tea", "--every", "1d"], "needs times, and 1 of 1 baskets have none"),
        (as_text(BASKETS), ["tea", "--every", "1s"], "over 100,000 periods"),
        (as_text(BASKETS), ["tee", "--every", "1d"], "did you mean 'tea'"),
    ],
    ids=["no times", "too many", "a slip"],
)
def test_what_explain_refuses(command, text, arguments, message):
    status, out, err = command(text, "explain", *arguments)
    assert status and not out and message in err
