"""What a report holds, against direct counts of the baskets."""

import gzip
import json
import re
from base64 import b64decode
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from streammine.cli.app import app
from tests.report.export import DAYS, GONE, GONE_FROM, RISING, RISING_FROM, STORES, baskets, write_export


def written():
    packed = re.search(r'type="application/gzip">(.*?)</script>', Path("r.html").read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(b64decode(packed)))


def report(*flags):
    with pytest.raises(SystemExit) as ending:
        app(["report", str(write_export(Path("sales.csv").resolve())), "--output", "r.html", *flags])
    assert ending.value.code == 0
    return written()


def per_day(days, *items, store=None):
    holding = Counter(sale.day for sale in baskets() if set(items) <= sale.items and store in (None, sale.store))
    return [holding[day] for day in days]


def test_a_raw_export_needs_no_other_flag_and_every_count_is_true():
    found, days = report(), range(DAYS)
    products = found["products"]
    assert [slide["baskets"] for slide in found["slides"]] == per_day(days)
    assert {each["item"]: each["count"] for each in products} == Counter(i for sale in baskets() for i in sale.items)
    assert all(each["counts"] == per_day(days, each["item"]) for each in products)
    for row, count, *_ in products[0]["companions"]:
        assert count == sum(per_day(days, products[0]["item"], products[row]["item"]))
    bundles = {tuple(bundle["items"]): bundle["counts"] for bundle in found["bundles"]}
    assert bundles == {items: per_day(days, *items) for items in [("B1", "C1"), ("H1", "H2")]}
    assert {(*each["items"], each["kind"], each["slide"]) for each in found["signals"]} == {
        (GONE, "stopped", GONE_FROM),
        (RISING, "rising", RISING_FROM),
    }
    assert [(store["name"], store["counts"]) for store in found["stores"]] == [
        (store, per_day(days, store=store)) for store in STORES
    ]
    assert [
        [(each["item"], each["count"] > each["expected"]) for each in store["differences"]] for store in found["stores"]
    ] == [[("F1", False)], [("F1", True)]]
    assert "habits cannot be ruled out" in found["stores_note"]
    (only,) = found["inputs"]
    assert only["name"] == "sales.csv", "the folder is not passed on"
    assert "Receipt No" in str(only["plan"])


def test_a_till_that_was_reset_to_2000_invents_no_signal():
    header, *rows = write_export(Path("sales.csv")).read_text(encoding="utf-8").splitlines(keepends=True)
    for at, row in enumerate(rows):
        number = int(row.partition(",")[0])
        if number > 2000 and number % 4 == 0:
            rows[at] = row.replace(",2024-", ",2000-")
    Path("sales.csv").write_text("".join([header, *rows]), encoding="utf-8")
    with pytest.raises(SystemExit):
        app(["report", "sales.csv", "--output", "r.html"])
    assert {(*each["items"], each["kind"], each["slide"]) for each in written()["signals"]} == {
        (GONE, "stopped", GONE_FROM),
        (RISING, "rising", RISING_FROM),
    }


def test_a_period_has_its_own_counts_and_signals_from_its_first_day():
    found = report("--from", "2024-03-01", "--to", "2024-03-05")
    days = range(GONE_FROM, GONE_FROM + 5)
    assert [slide["baskets"] for slide in found["slides"]] == per_day(days)
    assert (found["baskets"], found["left_out"]) == (500, ["6,500 baskets outside the period"])
    (signal,) = (each for each in found["signals"] if each["kind"] == "stopped")
    assert [slide["count"] for slide in signal["slides"]] == per_day(range(GONE_FROM - 21, DAYS), GONE)


@pytest.mark.parametrize("form", ["json", "csv"])
@pytest.mark.parametrize(
    ("offsets", "flags", "zone", "first_day"),
    [
        (["+10:00", "+10:00"], [], "UTC+10:00", "2024-03-01T00:00:00+10:00"),
        (["+05:30", "+05:30"], ["--from", "2024-03"], "UTC+05:30", "2024-03-01T00:00:00+05:30"),
        (["+10:00", "+10:00"], ["--timezone", "UTC"], "UTC", "2024-02-29T00:00:00Z"),
        (["+10:00", ""], [], "UTC", "2024-02-29T00:00:00Z"),
    ],
)
def test_an_export_is_dated_in_the_offset_of_its_times(command, form, offsets, flags, zone, first_day):
    times = [f"2024-03-01T04:10:00{offsets[0]}", f"2024-03-20T04:10:00{offsets[1]}"]
    text = "".join(json.dumps({"ts": time, "items": ["tea"]}) + "\n" for time in times)
    if form == "csv":
        rows = (f"{number},{time},{item}\n" for number, time in enumerate(times) for item in ("tea", "jam"))
        text = "Receipt,Timestamp,Item\n" + "".join(rows)
    Path(f"sales.{form}").write_text(text)
    assert command("", "report", f"sales.{form}", "--output", "r.html", *flags)[0] == 0
    assert written()["slides"][0]["start"] == first_day
    assert f">in {zone}<" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("form", ["json", "csv"])
@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Australia/Sydney", "Asia/Kathmandu"])
def test_every_day_of_a_year_begins_at_the_exports_own_midnight(command, form, zone):
    """The first time and the last have the same offset. Those near midnight show if any other is missed."""
    days = [datetime(2024, 1, 1, tzinfo=ZoneInfo(zone)) + timedelta(day) for day in range(364)]
    times = [(day + timedelta(minutes=minute)).isoformat() for day in days for minute in (10, 1430)]
    times = [time.replace("+00:00", "Z") for time in times]
    text = "".join(json.dumps({"ts": time, "items": ["tea"]}) + "\n" for time in times)
    if form == "csv":
        rows = (f"{number},{time},{item}\n" for number, time in enumerate(times) for item in ("tea", "jam"))
        text = "Receipt,Timestamp,Item\n" + "".join(rows)
    Path(f"sales.{form}").write_text(text)
    assert command("", "report", f"sales.{form}", "--output", "r.html")[0] == 0
    weeks = [(day.isoformat().replace("+00:00", "Z"), 14) for day in days[::7]]
    assert [(slide["start"], slide["baskets"]) for slide in written()["slides"]] == weeks


def test_a_warning_is_passed_on_without_its_folder_whatever_the_log_level(command):
    Path("private").mkdir()
    Path("private/s.csv").write_text("Receipt,Item,Quantity,Total,Currency\n1,NONE,1,2.50,EUR\n1,tea,2,3.00,EUR\n")
    status, _, err = command("", "report", "private/s.csv", "--output", "r.html", "--log-level", "error")
    assert (status, err) == (0, "")
    assert any("'NONE' counts as an item" in warning for warning in written()["warnings"])
    assert "private" not in str(written())


@pytest.mark.parametrize(
    ("times", "slide", "counts", "partial"),
    [
        (["2024-03-31T00:30", "2024-03-31T03:30"], "1h", [1, 0, 1], []),  # the clocks skip an hour between them
        (["2024-03-30", "2024-04-01"], "1d", [1, 0, 1], []),
        (["2024-01-07T10:01", "2024-04-28T23:59"], "7d", [1, *[0] * 15, 1], [0]),
    ],
)
def test_charts_count_by_the_hour_the_day_or_the_week_of_the_time_zone(command, times, slide, counts, partial):
    text = "".join(json.dumps({"ts": time, "items": ["tea"]}) + "\n" for time in times)
    assert command(text, "report", "--output", "r.html", "--timezone", "Europe/London")[0] == 0
    found = written()
    assert (found["calendar"]["slide"], found["products"][0]["counts"]) == (slide, counts)
    assert [at for at, each in enumerate(found["slides"]) if "partial" in each] == partial


def test_a_segment_field_gives_each_store_its_own_signals(command):
    def items(sale):
        return sorted(sale.items | ({GONE} if sale.store == STORES[1] and "S1" in sale.items else set()))

    sales = [{"ts": sale.time.isoformat(), "shop": sale.store, "items": items(sale)} for sale in baskets()]
    text = "".join(json.dumps(sale) + "\n" for sale in sales)
    assert command(text, "report", "--output", "r.html", "--segment-field", "shop")[0] == 0
    signal = next(each for each in written()["signals"] if each["kind"] == "stopped")
    assert (signal["items"], signal["segment"]) == ([GONE], STORES[0])
    counts = [slide["count"] for slide in signal["slides"]]
    assert counts == per_day(range(DAYS), GONE, store=STORES[0])[-len(counts) :]


def test_baskets_with_no_times_have_bundles_and_no_charts(command):
    text = '["tea", "jam"]\n["oil", "salt"]\n["milk"]\n' * 40
    assert command(text, "report", "--output", "r.html")[0] == 0
    found = written()
    assert (found["slides"], found["signals"], found["stores"], len(found["bundles"])) == ([], [], [], 2)


def test_resends_bad_records_and_wrong_clocks_are_accounted_for(command):
    sales = [{"id": day, "ts": f"2024-01-{day:02}T10:01Z", "items": ["tea"]} for day in range(1, 21)]
    sales += [sales[0], {"id": 0, "ts": "2099-01-01T10:01Z", "items": ["tea"]}]
    text = "".join(json.dumps(sale) + "\n" for sale in sales) + "{broken\n"
    assert command(text, "report", "--output", "r.html", "--skip-bad")[0] == 0
    found = written()
    assert (found["baskets"], found["products"][0]["counts"]) == (21, [1] * 20)
    assert found["left_out"] == [
        "1 bad record",
        "1 basket repeated, replaced or cancelled",
        "1 basket with no time or a wrong one, from the charts only",
    ]


def test_a_period_rejects_a_basket_with_no_time_as_mine_does(command):
    text = '{"ts": "2024-03-01T10:01Z", "items": ["tea"]}\n{"items": ["jam"]}\n'
    assert command(text, "report", "--output", "r.html", "--from", "2024", "--skip-bad", "--rejects", "bad")[0] == 0
    assert json.loads(Path("bad").read_text())["record"] == '{"items": ["jam"]}'
    assert written()["left_out"] == ["1 bad record"]


@pytest.mark.parametrize(
    ("text", "flags", "status", "message"),
    [
        ('["tea"]\n', "", 2, "--output is required"),
        ('["tea"]\n', "--output sales.csv", 2, "ends in .html"),
        ('["tea"]\n', "--output nowhere/r.html", 2, "a folder that exists"),
        ('["tea"]\n', "--output r.html --from 2024", 1, "the basket has no time"),
        ('{"ts": "2023-05-01", "items": ["tea"]}\n', "--output r.html --from 2024", 1, "runs from 2023-05-01"),
        ("", "--output r.html", 1, "no baskets"),
    ],
)
def test_a_report_that_cannot_be_made_says_why_and_leaves_the_last_one(command, text, flags, status, message):
    Path("r.html").write_text("last week's")
    actual, _, err = command(text, "report", *flags.split())
    assert (actual, message in err) == (status, True), err
    assert Path("r.html").read_text() == "last week's"
