"""State files as each release wrote them, which must all still load."""

import gzip
import time
from pathlib import Path

import pytest

from tests import naive
from tests.runtime.test_amendments import FLAGS, OPENING, held, stamp, tabs
from tests.runtime.test_state_file import BASKETS, STATE, Reader, write

pytestmark = pytest.mark.usefixtures("compiled")

HERE = Path(__file__).parent


def test_the_first_format_still_loads():
    """The sample holds a finished file with baskets 0 to 329, and then a pipe: baskets up to 449 mined, with tick 4
    stored but not written, and 50 more in the inbox."""
    STATE.write_bytes(gzip.decompress((HERE / "state-v1.db.gz").read_bytes()))
    records = Reader().run(write("first.jsonl", BASKETS[:330]), write("next.jsonl", BASKETS[500:600]))
    assert [(tick["tick"], tick["seen"]) for tick in records if tick["op"] == "tick"] == [(4, 400), (5, 500), (6, 600)]

    keys = set(naive.rules(BASKETS[100:300], 12))
    for change in records:
        if change["op"] != "tick":
            key = tuple(change["antecedent"]), tuple(change["consequent"])
            keys.remove(key) if change["op"] == "removed" else keys.add(key)
    assert keys == naive.rules(BASKETS[400:600], 12).keys()


def timed(baskets, first, days=0):
    """A basket every ten seconds, the one numbered 0 at opening time."""
    return [
        {"id": number, "ts": stamp(10 * number + days * 86_400), "items": items}
        for number, items in enumerate(baskets, first)
    ]


def test_a_window_that_a_wrong_clock_carried_past_today_comes_back(monkeypatch):
    """The sample holds baskets 0 to 199, and then 30 that are dated a year later and took the clock with them."""
    monkeypatch.setattr(time, "time", lambda: OPENING + 86_400)
    STATE.write_bytes(gzip.decompress((HERE / "state-v1-stuck.db.gz").read_bytes()))
    records = Reader().run(write("next.jsonl", timed(BASKETS[200:600], 200)), window="1d", slide="1h")
    assert (records[-1]["baskets"], records[-1]["end"]) == (400, "2024-03-01T10:00:00Z")


@pytest.mark.parametrize("sample", ["state-v1-lines.db.gz", "state-v2-lines.db.gz"])
def test_later_lines_join_the_stored_receipts(start, sample):
    """The sample was piped the first 700 rows of these tabs, with --basket-gap 30m, and was then stopped."""
    STATE.write_bytes(gzip.decompress((HERE / sample).read_bytes()))
    header, *rows = tabs(BASKETS[:300])
    program = start("run", *FLAGS, "--state", STATE)
    program.send("".join([header, *rows[700:]]))
    assert program.finish() == 0
    last = program.ticks[-1]
    assert (last["baskets"], last["rules"]) == (300, len(naive.rules(BASKETS[:300], 5)))
    assert held(program.records).items() <= naive.rules(BASKETS[:300], 5).items()


PRICED_FLAGS = ("--window", "3d", "--slide", "1d", "--segment-field", "store", "--min-count", "5", "--tolerance", "0")


def priced_export(name, first, end):
    """Two stores' line items with amounts and customers, a hundred baskets a day."""
    lines = [
        f"{number},s{number % 2},{stamp(number // 100 * 86_400 + number % 100 * 60)},c{number % 31},{item},1,1.50\n"
        for number in range(first, end)
        for item in BASKETS[number]
    ]
    Path(name).write_text("".join(["order_id,store,time,customer_id,sku,quantity,line_total\n", *lines]))
    return name


@pytest.mark.parametrize("sample", ["state-v2-stores.db.gz", "state-v3-stores.db.gz"])
def test_an_overlapping_export_carries_on_the_stored_time_windows(start, sample):
    """The sample was made of baskets 0 to 399."""
    STATE.write_bytes(gzip.decompress((HERE / sample).read_bytes()))
    program = start("run", priced_export("next.csv", 350, 500), *PRICED_FLAGS, "--state", STATE)
    assert program.wait() == 0, program.log
    last = {tick["segment"]: (tick["seen"], tick["baskets"], tick["rules"]) for tick in program.ticks}
    assert last == {f"s{n}": (250, 150, len(naive.rules(BASKETS[200 + n : 500 : 2], 5))) for n in range(2)}
