"""A second export of the same sales: older, corrected, otherwise dated or numbered, from a file, a pipe or Python."""

import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from msgspec.json import encode

import streammine
from streammine.api.options import validate
from streammine.errors import SettingsError
from streammine.formats import LineFeed
from streammine.settings.batch import MinerSettings
from streammine.stream import StreamMiner
from streammine.stream.context import BasketOptions
from tests import naive
from tests.deliveries import Sales, as_csv
from tests.runtime.test_amendments import BASKETS, held, tabs
from tests.runtime.test_any_delivery import EXACT, TIMES, WINDOWS, mined, nightly, saved
from tests.runtime.test_state_file import STATE, Reader
from tests.stream.support import counts_of

pytestmark = pytest.mark.usefixtures("compiled")

COLUMNS = "Receipt,Store,Date,Item,Qty,Status"
WEEK = WINDOWS[0]
NOW = datetime(2024, 4, 1, tzinfo=UTC).timestamp()


def sales(seed=1, items="abcdef", sizes=(3,)):
    """Four days of 60 receipts, from two stores with two tills each. A line is an item and its quantity."""
    draw = random.Random(seed)
    return [
        {
            "Receipt": 1000 * day + number,
            "Store": f"S{number % 2}",
            "Till": number // 2 % 2 + 1,
            "Date": datetime(2024, 3, 1 + day, 8, 0, 7, tzinfo=UTC) + timedelta(minutes=11 * number),
            "Status": "paid",
            "day": day,
            "lines": [(item, 1) for item in draw.sample(items, draw.choice(sizes))],
        }
        for day in range(4)
        for number in range(60)
    ]


SALES = sales()


def days(receipts, first, last):
    return [each for each in receipts if first <= each["day"] <= last]


def changed(change, day=2):
    """The sales, with a change to every tenth receipt of a day."""
    return [each | change(each) if each["day"] == day and each["Receipt"] % 10 == 2 else each for each in SALES]


def dated(receipts):
    return [each | {"Date": each["Date"].date()} for each in receipts]


def rows(receipts, columns=COLUMNS):
    lines = (each | {"Item": f"p{item}", "Qty": sold} for each in receipts for item, sold in each["lines"])
    return [{name: str(line[name.removesuffix(" No")]) for name in columns.split(",")} for line in lines]


def export(receipts, columns=COLUMNS):
    return "".join(f"{text}\n" for text in [columns, *(",".join(row.values()) for row in rows(receipts, columns))])


def right(receipts):
    baskets = []
    for each in receipts:
        items = {item for item, _ in each["lines"]}
        net = {item: sum(sold for other, sold in each["lines"] if other == item) for item in items}
        baskets.append([f"p{item}" for item in items if net[item] > 0 and each["Status"] == "paid"])
    return naive.rules([items for items in baskets if items], EXACT["min_count"])


def piped(start, texts):
    records = []
    for text in texts:
        program = start("run", "--window=7d", "--min-count=3", "--tolerance=0", "--state", STATE)
        program.send(text)
        assert program.finish() == 0
        records += program.records
    return held(records)


def in_chunks(texts, size):
    """The rules when each text has come through a pipe of its own, so many bytes at a time."""
    settings = validate(MinerSettings, EXACT | WEEK)
    miner = StreamMiner(settings, basket_options=BasketOptions(gap=300))
    ticks = []
    for text in map(str.encode, texts):
        feed = LineFeed(settings, "stdin")
        batches = [*(feed.feed(text[at : at + size], NOW) for at in range(0, len(text), size)), feed.finish()]
        ticks += [*(tick for batch in batches for tick in miner.add(batch.baskets, NOW)), *miner.finish(NOW)]
    return held([json.loads(encode(each)) for tick in ticks for each in tick.changes])


def added(parts, window=WEEK):
    miner = streammine.Miner(min_count=EXACT["min_count"], **window)
    for part in parts:
        miner.add(part)
    miner.finish()
    return counts_of(miner.rules())


CHANGES = {
    "cancelled": lambda _: {"Status": "cancelled"},
    "a line removed": lambda each: {"lines": each["lines"][:2]},
    "a line voided": lambda each: {"lines": [*each["lines"], (each["lines"][0][0], -1)]},
    "edited later": lambda each: {"lines": each["lines"][:2], "Date": each["Date"] + timedelta(minutes=40)},
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("newer_from", [0, 1, 2])
@pytest.mark.parametrize("step", [1, -1], ids=["in order", "older last"])
def test_the_newer_export_holds_in_whatever_order_they_come(change, newer_from, step):
    final = changed(CHANGES[change])
    nights = [days(SALES, 0, 2), days(final, newer_from, 3)][::step]
    names = saved(list(map(export, nights)))
    assert held(nightly(names, **WINDOWS[newer_from % 2]).records) == right(final)
    assert mined(names) == right(final)
    assert added(map(rows, nights)) == right(final)


@pytest.mark.parametrize("place", [60, 179], ids=["first of the newer", "last of the older"])
@pytest.mark.parametrize("stamped", [list, dated])
def test_a_cancellation_at_the_edge_of_an_export_holds_too(place, stamped):
    final = [each | {"Status": "cancelled"} if each is SALES[place] else each for each in SALES]
    names = saved([export(stamped(days(final, 1, 3))), export(stamped(days(SALES, 0, 2)))])
    assert held(nightly(names, **WEEK).records) == right(final)


def test_an_export_between_two_that_show_no_sale_does_not_make_one():
    draft = changed(lambda _: {"Status": "draft"}, day=1)
    final = changed(CHANGES["cancelled"], day=1)
    names = saved([export(days(draft, 0, 1)), export(days(final, 1, 3)), export(days(SALES, 1, 2))])
    assert held(nightly(names, **WEEK).records) == right(final)


def test_one_past_day_may_be_exported_again():
    final = changed(CHANGES["cancelled"])
    assert held(nightly(saved([export(SALES), export(days(final, 2, 2))]), **WEEK).records) == right(final)


@pytest.mark.parametrize("change", CHANGES)
def test_overlapping_exports_through_a_pipe_restate_their_orders(start, change):
    final = changed(CHANGES[change])
    assert piped(start, [export(days(SALES, 0, 2)), export(days(final, 1, 3))]) == right(final)


@pytest.mark.parametrize("size", [1 << 20, 997, 13])
def test_exports_may_follow_each_other_in_one_pipe(size):
    final = changed(CHANGES["a line voided"])
    assert in_chunks([export(days(SALES, 0, 2)) + export(days(final, 1, 3))], size) == right(final)


@pytest.mark.parametrize(("change", "step"), [*((change, 1) for change in CHANGES), ("a line removed", -1)])
def test_so_they_may_in_one_file(change, step):
    final = changed(CHANGES[change])
    names = saved(["".join([export(days(SALES, 0, 2)), export(days(final, 1, 3))][::step])])
    assert mined(names) == mined(names, algorithm="partition") == held(nightly(names, **WEEK).records) == right(final)


def test_exports_that_are_piped_to_mine_count_their_money_once(start):
    columns = "Receipt,Date,Item,Amount"
    priced = [each | {"Amount": "1.25"} for each in SALES]
    program = start("mine", "--patterns=items")
    program.send(export(days(priced, 0, 2), columns) + export(days(priced, 1, 3), columns))
    assert program.finish() == 0
    assert sum(each["amount"] for each in program.records) == 1.25 * 3 * len(SALES)


@pytest.mark.parametrize("order", ["Date", "Item"])
def test_a_header_on_each_page_parts_no_receipt(order):
    lines = [",".join(row.values()) + "\n" for row in sorted(rows(SALES), key=lambda row: row[order])]
    pages = (f"{COLUMNS}\n" + "".join(lines[at : at + 50]) for at in range(0, len(lines), 50))
    assert mined(saved(["".join(pages)])) == right(SALES)


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize(("seed", "size"), [(14, 2000), (35, 1 << 20), (37, 2000)])
def test_piped_exports_may_be_cut_at_any_line_and_come_again(seed, size, times):
    shop = Sales(seed, times)
    assert in_chunks(map(as_csv, shop.exports()), size) == shop.rules


def test_a_piped_overlap_does_not_double_what_a_later_void_takes_out(start):
    final = changed(CHANGES["a line voided"])
    voids = [each | {"lines": each["lines"][3:]} for each in final]
    early = export(days(SALES, 0, 2)).splitlines(keepends=True)
    cut = [early[0], *early[182:-1]]
    assert piped(start, ["".join(early), "".join(cut), export(days(SALES, 2, 3)), export(voids)]) == right(final)


def test_a_second_of_the_same_in_the_next_call_is_no_repeat():
    lines = [("a", 1), ("a", 1), ("b", 1), ("a", -1)]
    receipts = [each | {"lines": lines} for each in SALES[:5]]
    assert added([row] for row in rows(receipts)) == right(receipts)


@pytest.mark.parametrize("stamps", [(list, dated), (dated, list)], ids=["times to dates", "dates to times"])
@pytest.mark.parametrize("numbers", [10_000, 1000], ids=["running numbers", "numbered each day"])
def test_an_overlap_may_change_between_times_and_dates(stamps, numbers):
    final = changed(CHANGES["a line removed"])
    nights = [
        [each | {"Receipt": each["Receipt"] % numbers} for each in stamped(receipts)]
        for stamped, receipts in zip(stamps, [days(SALES, 0, 2), days(final, 1, 3)], strict=True)
    ]
    names = saved(list(map(export, nights)))
    assert mined(names) == held(nightly(names, **WEEK).records) == added(map(rows, nights)) == right(final)


@pytest.mark.parametrize("stamps", [(list, dated), (dated, list)], ids=["times to dates", "dates to times"])
def test_so_may_whole_baskets(stamps):
    def records(receipts):
        items = ([f"p{item}" for item, _ in each["lines"]] for each in receipts)
        return [{"id": each["Receipt"], "ts": str(each["Date"]), "items": next(items)} for each in receipts]

    assert added([records(stamps[0](days(SALES, 0, 2))), records(stamps[1](days(SALES, 1, 3)))]) == right(SALES)


@pytest.mark.parametrize("lines", [lambda old: [old[0], ("x", 1)], lambda old: old[:2], lambda old: old[1:]])
@pytest.mark.parametrize("places", [range(65, 200, 20), (70, 190)])
def test_every_receipt_of_a_corrections_file_is_whole(lines, places):
    final = [each | {"lines": lines(each["lines"])} if place in places else each for place, each in enumerate(SALES)]
    names = saved([export(days(SALES, 0, 1)), export(days(SALES, 2, 3)), export([final[place] for place in places])])
    assert mined(names) == held(nightly(names, **WEEK).records) == right(final)


@pytest.mark.parametrize("lines", [lambda old: [old[0], ("x", 1)], lambda old: [*old, ("x", 1)]])
def test_so_it_is_with_dates_alone(lines):
    places = range(65, 200, 7)
    final = [each | {"lines": lines(each["lines"])} if place in places else each for place, each in enumerate(SALES)]
    names = saved([export(dated(SALES)), export(dated([final[place] for place in places]))])
    assert mined(names) == held(nightly(names, **WEEK).records) == right(final)


def test_so_it_is_with_none_of_its_items_but_the_shops_usual_goods():
    def others(each):
        return {"lines": [(item, 1) for item in "abcdef" if (item, 1) not in each["lines"]]}

    corrections = [each for each in changed(others) if each not in SALES]
    names = saved([export(SALES), export(corrections)])
    assert mined(names) == held(nightly(names, **WEEK).records) == right(changed(others))


def test_an_overlap_in_another_spelling_restates_its_receipts():
    early = sales(sizes=(1, 2, 3))
    late = [each | {"lines": [(item.upper(), 1) for item, _ in each["lines"]]} for each in days(early, 1, 3)]
    names = saved([export(days(early, 0, 2)), export(late)])
    assert mined(names) == held(nightly(names, **WEEK).records) == right(days(early, 0, 0) + late)


OTHER_NUMBERINGS = ["Receipt,Till,Date,Item,Qty", "Receipt No,Store,Till,Date,Item,Qty", "Receipt No,Date,Item,Qty"]


@pytest.mark.parametrize("columns", OTHER_NUMBERINGS)
@pytest.mark.parametrize("stamped", [list, dated])
def test_an_overlap_that_is_numbered_by_other_columns_is_refused_and_nothing_is_lost(columns, stamped):
    early = stamped(days(SALES, 0, 2))
    late = stamped(days(SALES, 1, 3))
    first, other, mended = saved([export(early), export(late, columns), export(late)])
    reader = nightly([first], **WEEK)
    miner = streammine.Miner(min_count=EXACT["min_count"], **WEEK)
    miner.add(rows(early))
    for job in (
        lambda: reader.run(other, **EXACT, **WEEK),
        lambda: reader.run(other, **EXACT, **WEEK),
        lambda: mined([first, other]),
        lambda: mined([first, other], algorithm="partition"),
        lambda: miner.add(rows(late, columns)),
    ):
        with pytest.raises(SettingsError, match=r"twice.*read with --basket-field 'Receipt' --till-field 'Store'"):
            job()
    reader.run(mended, **EXACT, **WEEK)
    miner.add(rows(late))
    miner.finish()
    assert held(reader.records) == counts_of(miner.rules()) == right(SALES)


def test_nothing_of_a_refused_pipe_counts_in_the_next_run(start):
    late = export(days(SALES, 1, 3), OTHER_NUMBERINGS[1])
    flags = "--window=7d", "--min-count=3", "--tolerance=0", "--state", STATE
    records = []
    for text, more, status in (export(days(SALES, 0, 2)), [], 0), (late, [], 2), (late, ["--till-field=Store"], 0):
        program = start("run", *flags, *more)
        program.send(text)
        assert program.finish() == status
        records += program.records
    assert held(records) == right(SALES)


def test_a_till_column_between_two_frames_is_refused():
    frames = [pd.DataFrame(rows(days(SALES, 0, 2))), pd.DataFrame(rows(days(SALES, 1, 3), f"{COLUMNS},Till"))]
    with pytest.raises(SettingsError, match="--till-field 'Store,Till'"):
        added(frames)


def test_a_till_column_on_the_first_night_after_an_upgrade_is_refused():
    """The sample holds the first 700 of these rows, which had no till."""
    header, *lines = tabs(BASKETS)
    [name] = saved(["".join([f"till,{header}", *(f"A,{line}" for line in lines)])])
    STATE.write_bytes(gzip.decompress((Path(__file__).parent / "state-v2-lines.db.gz").read_bytes()))
    with pytest.raises(SettingsError, match="by an earlier release"):
        Reader().run(name, window=1000, slide=100)


@pytest.mark.parametrize("stamped", [list, dated])
@pytest.mark.parametrize("seed", range(3))
def test_another_shop_with_other_columns_and_few_items_is_not_refused(stamped, seed):
    own = stamped(sales(seed, "ab", (1, 1, 2)))
    other = [each | {"Store": "web"} for each in stamped(sales(seed + 10, "ab", (1, 1, 2)))]
    names = saved([export(own), export(other, "Receipt No,Store,Till,Date,Item,Qty")])
    assert mined(names) == held(nightly(names, **WEEK).records) == right(own + other)


def test_a_column_may_get_a_new_heading():
    renamed = export(days(SALES, 1, 3)).replace("Receipt,Store", "Invoice,Branch")
    names = saved([export(days(SALES, 0, 2)), renamed])
    assert mined(names) == held(nightly(names, **WEEK).records) == right(SALES)


CODES = {
    "no column": lambda _: {},
    "blank": lambda _: {"SKU": ""},
    "all": lambda row: {"SKU": row["Item"]},
    "some": lambda row: {"SKU": "" if row["Receipt"].endswith("7") else row["Item"]},
}


@pytest.mark.parametrize(
    ("first", "second"), [("no column", "all"), ("blank", "all"), ("some", "all"), ("all", "some")]
)
def test_items_keep_their_column_whichever_lines_have_codes(start, first, second):
    def frame(receipts, codes):
        lines = pd.DataFrame(row | CODES[codes](row) for row in rows(receipts))
        return lines.rename(columns={"Item": "Description"})

    frames = [frame(days(SALES, 0, 2), first), frame(days(SALES, 1, 3), second)]
    texts = [each.to_csv(index=False) for each in frames]
    assert piped(start, texts) == added(frames) == right(SALES)
    STATE.unlink()
    assert mined(saved(texts)) == held(nightly(saved(texts), **WEEK).records) == right(SALES)
