"""The same sales give the same answer, however they are cut, repeated and ordered, and whoever reads them."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import zstandard

import streammine
from streammine.batch import mine_whole, shuffle
from streammine.cli.reading import read_inputs
from streammine.errors import SettingsError
from streammine.settings.batch import BatchSettings
from tests import naive
from tests.deliveries import MIN_COUNT, Sales, as_csv, as_records
from tests.runtime.test_amendments import held
from tests.runtime.test_state_file import STATE, Reader
from tests.stream.support import counts_of

pytestmark = pytest.mark.usefixtures("compiled")

WINDOWS = [{"window": "7d", "slide": "1d"}, {"window": 1000, "slide": 100}]
EXACT = {"min_count": MIN_COUNT, "tolerance": 0}
TIMES = ["line", "receipt", "date"]


def saved(exports):
    names = [f"night{number}.csv" for number in range(len(exports))]
    for name, lines in zip(names, exports, strict=True):
        Path(name).write_text(lines if isinstance(lines, str) else as_csv(lines))
    return names


def mined(names, **options):
    settings = BatchSettings(min_count=MIN_COUNT, **options)
    [result] = mine_whole((batch.baskets for batch in read_inputs(names, settings)), settings, {})
    return counts_of(result.found.rules())


def nightly(names, **options):
    reader = Reader()
    for name in names:
        reader.run(name, **EXACT, **options)
    return reader


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("seed", [*range(6), 13, 18])
def test_exports_give_the_answer_of_the_clean_file(seed, times):
    sales = Sales(seed, times)
    names = saved(sales.exports())
    assert mined(names) == sales.rules
    assert held(nightly(names, **WINDOWS[seed % 2]).records) == sales.rules
    STATE.unlink()
    assert held(Reader().run(*names, **EXACT, **WINDOWS[seed % 2])) == sales.rules


@pytest.mark.parametrize("algorithm", ["apriori", "partition"])
@pytest.mark.parametrize("times", TIMES)
def test_every_algorithm_settles_orders_alike(algorithm, times, monkeypatch):
    monkeypatch.setattr(shuffle, "PILE_LINES", 500)
    sales = Sales(7, times)
    assert mined(saved(sales.exports()), algorithm=algorithm) == sales.rules


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("seed", range(4))
def test_the_miner_takes_lines_in_any_parts(seed, times):
    sales = Sales(seed, times)
    miner = streammine.Miner(min_count=MIN_COUNT, **WINDOWS[seed % 2])
    lines = sales.stream()
    for part in [*sales.in_parts(lines[:-70], 12), *([line] for line in lines[-70:])]:
        miner.add(as_records(part))
    miner.finish()
    assert counts_of(miner.rules()) == sales.rules


@pytest.mark.parametrize(("seed", "times"), list(enumerate(TIMES)))
def test_a_pipe_takes_them_through_restarts(start, seed, times):
    sales = Sales(seed, times)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (EXACT | WINDOWS[seed % 2]).items()]
    records = []
    for part in sales.in_parts(sales.stream(), 3):
        program = start("run", *flags, "--state", STATE)
        program.send(as_csv(part))
        assert program.finish() == 0
        records += program.records
    assert held(records) == sales.rules


def without(text, column):
    rows = [line.split(",") for line in text.splitlines()]
    at = rows[0].index(column)
    return "".join(",".join(cells[:at] + cells[at + 1 :]) + "\n" for cells in rows)


def test_exports_with_no_times_may_overlap():
    lines = [line | {"order_id": round(line["sold"])} for line in Sales(1, "receipt").clean_file()]
    clean, first, second = saved([without(as_csv(part), "ts") for part in (lines, lines[:401], lines[299:])])
    assert mined([first, second]) == held(nightly([first, second], window=1000).records) == mined([clean])


def test_days_with_no_times_may_each_number_their_receipts_anew():
    sales = Sales(1, "date")
    lines = sales.clean_file()
    days = sorted({line["ts"] for line in lines})
    names = saved([without(as_csv([line for line in lines if line["ts"] == day]), "ts") for day in days])
    assert mined(names) == sales.rules


def test_a_file_for_each_till_may_use_the_same_numbers():
    sales = Sales(2, "receipt")
    lines = sales.clean_file()
    names = saved([without(as_csv([line for line in lines if line["till"] == till]), "till") for till in "AB"])
    assert mined(names) == held(nightly(names, window="7d", slide="1d").records) == sales.rules


def test_a_count_window_over_a_file_for_each_till_holds_the_newest_sales():
    lines = Sales(3, "receipt").clean_file()
    clean, *by_till = saved([lines, *([line for line in lines if line["till"] == till] for till in "AB")])
    expected = held(Reader().run(clean, **EXACT, window=100))
    STATE.unlink()
    assert held(Reader().run(*by_till, **EXACT, window=100)) == expected


def test_an_overlap_that_is_longer_than_a_count_window_does_not_move_it_back():
    lines = Sales(4, "receipt").clean_file()
    clean, first, second = saved([lines, lines[:-30], lines[10:]])
    expected = held(Reader().run(clean, **EXACT, window=40, slide=10))
    STATE.unlink()
    assert held(nightly([first, second], window=40, slide=10).records) == expected


def test_a_refund_two_days_later_is_a_receipt_of_its_own():
    sales = Sales(5, "receipt")
    lines = sales.clean_file()
    refunds = [line | {"quantity": -1, "ts": line["ts"].replace("03-04", "03-06")} for line in lines[-40:]]
    names = saved([lines, refunds])
    assert mined(names) == held(nightly(names, window="7d", slide="1d").records) == sales.rules


@pytest.mark.parametrize(
    ("first", "second", "change"),
    [
        ("Receipt,Store,Item", "Receipt,Store,Till,Item", "--till-field 'Store,Till'"),
        ("Receipt,Description,SKU", "Receipt,Description", "--item-field 'Description'"),
    ],
)
def test_columns_that_change_stop_the_run_before_it_stores_anything(first, second, change):
    def table(header):
        cells = [{"Receipt": n // 2, "Store": "S1", "Till": 1, "SKU": 1000 + n % 5} for n in range(40)]
        rows = [[row.get(name, f"p{row['SKU']}") for name in header.split(",")] for row in cells]
        return "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])

    names = saved([table(first), table(second)])
    reader = nightly(names[:1], window=1000)
    before = list(reader.records)
    for job in lambda: reader.run(names[1], **EXACT, window=1000), lambda: mined(names):
        with pytest.raises(SettingsError, match=re.escape(change)):
            job()
    assert reader.run(names[0], **EXACT, window=1000)[-1]["baskets"] == before[-1]["baskets"] == 20
    assert held(reader.records) == held(before)


def test_another_where_is_refused_on_old_state():
    [name] = saved([Sales(0, "receipt").clean_file()])
    reader = nightly([name], where=("till=A",))
    with pytest.raises(SettingsError, match="--where till=A, not till=B"):
        reader.run(name, **EXACT, where=("till=B",))


def test_a_field_that_is_not_used_is_never_stored(start):
    """One basket waits for the clock, one line waits for the rest of its receipt, and one record is bad."""
    sales = [{"id": n, "ts": f"2024-03-01T09:00:{n:02}Z", "items": ["tea"]} for n in range(30)]
    sales += [{"id": 99, "ts": "2099-01-01T00:00:01Z", "items": ["tea"]}, {"id": 98, "items": [[]]}]
    sales.append({"order_id": 7, "ts": "2024-03-01T09:01:00Z", "sku": "jam"})
    program = start("run", "--window", "7d", "--interval", "1s", "--state", STATE)
    program.send("".join(json.dumps(each | {"card": "4111-secret"}) + "\n" for each in sales))
    program.wait_for_tick(seen=30)
    program.kill()
    stored = b"".join(path.read_bytes() for path in Path().glob(f"{STATE}*"))
    frames = (stored[found.start() :] for found in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), stored))
    unpacked = b"".join(map(unpacked_frame, frames))
    assert b"jam" in unpacked
    assert "4111-secret" not in (stored + unpacked).decode("latin-1") + program.log


def unpacked_frame(data):
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    except zstandard.ZstdError:
        return b""


def receipts(count, stamp, items):
    """An export of a receipt every 50 minutes. `stamp` is the format of its time, and `items` gives what it holds."""
    times = [datetime(2024, 3, 1, 8, 0, 7, tzinfo=UTC) + timedelta(minutes=50 * number) for number in range(200)]
    lines = [f"{number},{times[number]:{stamp}},{item}\n" for number in count for item in items(number)]
    return "".join(["order_id,time,sku\n", *lines])


def usual(number):
    return ("bun", "jam", "tea") if number % 23 else ("fig",)


@pytest.mark.parametrize(
    ("first_stamp", "second_stamp", "again", "edited", "edit"),
    [
        ("%F %T", "%F %T", range(30, 170, 20), range(30, 170, 20), ("tea", "oil")),
        ("%F %T", "%F %T", range(30, 170, 20), range(50, 150, 20), ("egg", "oil")),
        ("%F %T", "%F %H:%M", range(100, 200), (), ()),
        ("%F", "%F", range(100, 200), (195, 196, 197), ("bun", "jam")),
    ],
    ids=["only corrections", "wholly other items", "seconds dropped", "a line removed on the last day"],
)
def test_a_second_export_restates_its_receipts(first_stamp, second_stamp, again, edited, edit):
    def final(number):
        return edit if number in edited else usual(number)

    names = saved([receipts(range(200), first_stamp, usual), receipts(again, second_stamp, final)])
    expected = naive.rules([final(number) for number in range(200)], MIN_COUNT)
    assert mined(names) == held(nightly(names, window=1000).records) == expected


def test_older_history_does_not_push_the_newest_sales_out_of_a_full_count_window():
    names = saved([receipts(range(150, 200), "%F %T", usual), receipts(range(150), "%F %T", lambda _: ("egg", "ham"))])
    assert held(nightly(names, window=50, slide=10).records) == naive.rules(
        list(map(usual, range(150, 200))), MIN_COUNT
    )
