"""Receipts that pause, files that grow and baskets that are sent again, through whole runs of the daemon."""

import gzip
import json
import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

import streammine
from streammine.cli.reading import read_inputs
from streammine.settings.input import InputSettings
from tests import naive
from tests.formats.support import merged
from tests.runtime.program import as_lines, random_baskets
from tests.runtime.test_state_file import Reader
from tests.stream.support import counts_of

pytestmark = pytest.mark.usefixtures("compiled")

OPENING = datetime(2024, 3, 1, 8, tzinfo=UTC).timestamp()
BASKETS = random_baskets(300)
EXACT = {"window": 1000, "slide": 100, "min_count": 5, "tolerance": 0}
FLAGS = [part for name, value in EXACT.items() for part in (f"--{name.replace('_', '-')}", value)]


def stamp(seconds):
    return datetime.fromtimestamp(OPENING + seconds, UTC).isoformat()


def tabs(baskets, seed=0):
    """Rows in order of sale. Tabs stay open for up to two hours, and each ends by voiding its first line."""
    draw, rows = random.Random(seed), []
    for number, items in enumerate(baskets):
        sold, fast = 20 * number, 600 * (number % 50 == 0)
        for item, quantity in [("bag", 1), *((item, 1) for item in items), ("bag", -1)]:
            sold += draw.choice([1, 2, 400, 1200])
            rows.append((sold, f"{number},{item},{quantity},{stamp(sold + fast)}\n"))
    return ["order_id,sku,quantity,time\n", *(row for _, row in sorted(rows))]


def held(records):
    """The counts of the rules that a reader holds after these records."""
    rules = {}
    for change in (record for record in records if record["op"] != "tick"):
        key = tuple(change["antecedent"]), tuple(change["consequent"])
        rules[key] = change.get("count"), change.get("antecedent_count"), change.get("consequent_count")
    return {key: counts for key, counts in rules.items() if counts[0]}


@pytest.mark.parametrize("window", [[], ["--window", "1d", "--slide", "1h"]])
@pytest.mark.parametrize("gap", ["1s", "5m"])
def test_a_pipe_with_restarts_ends_with_the_rules_of_the_whole_receipts(start, window, gap):
    header, *rows = tabs(BASKETS)
    records = []
    for part in rows[:700], rows[700:]:
        program = start("run", *FLAGS, *window, "--basket-gap", gap, "--state", "s.db")
        program.send("".join([header, *part]))
        assert (program.finish(), "rejected" in program.log) == (0, False)
        records += program.records
    assert held(records) == naive.rules(BASKETS, 5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", ["line items", "baskets"])
def test_a_file_read_as_it_grows_counts_what_the_whole_file_holds(seed, shape):
    text = "".join(tabs(BASKETS, seed) if shape == "line items" else [",".join(items) + "\n" for items in BASKETS])
    reader, path = Reader(), Path("log.csv")
    for size in [*sorted(random.Random(seed).sample(range(2000, len(text)), 4)), len(text)]:
        path.write_text(text[:size])
        reader.run(str(path), **EXACT)
    assert held(reader.records) == naive.rules(BASKETS, 5)


@pytest.mark.parametrize("added", [0, 50])
def test_a_rotated_and_gzipped_log_is_not_counted_again(added):
    reader = Reader()
    Path("sales.log").write_text(as_lines(BASKETS[:200]))
    reader.run("sales.log", **EXACT)
    Path("sales.log.1.gz").write_bytes(gzip.compress(as_lines(BASKETS[: 200 + added]).encode()))
    Path("sales.log").write_text(as_lines(BASKETS[200 + added :]))
    reader.run("sales.log.1.gz", "sales.log", **EXACT)
    assert held(reader.records) == naive.rules(BASKETS, 5)


def test_a_changed_catalog_applies_to_the_whole_stored_window():
    reader = Reader()
    for part, groups in (BASKETS[:200], 7), (BASKETS[200:], 9):
        Path("catalog.csv").write_text("item,aisle\n" + "".join(f"i{n},a{n % groups}\n" for n in range(20)))
        Path("sales.jsonl").write_text(as_lines(part))
        reader.run("sales.jsonl", **EXACT, catalog=Path("catalog.csv"), level="aisle")
    assert held(reader.records) == naive.rules([{f"a{int(item[1:]) % 9}" for item in items} for items in BASKETS], 5)


def order(items, time="2024-03-01T09:30:05Z", **more):
    return {"id": 7, "ts": time, "items": items.split(), **more}


@pytest.mark.parametrize(
    ("orders", "sold"),
    [
        ([order("tea jam"), order("tea bun")], ["tea bun"]),
        ([order("tea jam"), order("")], []),
        ([order("tea jam"), order(""), order("tea bun")], ["tea bun"]),
        ([order("tea jam", till=1), order("tea bun", till=2)], ["tea jam", "tea bun"]),
        ([order("tea jam", store="a"), order("tea bun", store="b")], ["tea jam", "tea bun"]),
        ([order("tea jam", "2024-03-01"), order("tea bun", "2024-03-01")], ["tea jam", "tea bun"]),
        ([order("tea jam"), order("tea bun", "2024-03-01T15:00:07Z")], ["tea jam", "tea bun"]),
    ],
)
def test_only_the_same_receipt_is_replaced_in_run_mine_and_the_miner_alike(orders, sold):
    orders = [*orders, order("tea oil", id=8)]
    expected = naive.rules([items.split() for items in [*sold, "tea oil"]], 1)
    Path("orders.jsonl").write_text("".join(json.dumps(each) + "\n" for each in orders))
    assert held(Reader().run("orders.jsonl", **EXACT | {"min_count": 1})) == expected

    miner = streammine.Miner(min_count=1)
    for each in orders:
        miner.add([each])
    miner.finish()
    for rules in miner.rules(), streammine.mine(orders, min_count=1):
        assert counts_of(rules) == expected


def lines(*sales):
    """Rows of `receipt, clock time, items`, where `-jam` voids jam."""
    return "".join(
        f"{receipt},{item.lstrip('-')},{-1 if item[0] == '-' else 1},2024-03-{time}:05\n"
        for receipt, time, items in sales
        for item in items.split()
    )


def assert_two_files_give(first, second, sold):
    """Both `mine` and two nightly runs find these baskets in the two exports."""
    expected, reader = [items.split() for items in sold], Reader()
    for name, sales in ("a.csv", first), ("b.csv", second):
        Path(name).write_text("order_id,sku,quantity,time\n" + lines(*sales))
        reader.run(name, **EXACT | {"min_count": 1})
    assert (reader.records[-1]["baskets"], held(reader.records)) == (len(expected), naive.rules(expected, 1))
    mined = [basket.items for basket in merged(read_inputs(["a.csv", "b.csv"], InputSettings())).baskets]
    assert sorted(map(sorted, mined)) == sorted(map(sorted, expected))


@pytest.mark.parametrize("late", [[], [(8, "04 21:00", "oil")], [(1, "03 09:00", "oil")]])
@pytest.mark.parametrize(
    ("sales", "sold"),
    [
        ([(2, "04 23:58", "tea bun")], ["ham rye", "tea jam bun"]),
        ([(1, "04 23:59", "bun"), (2, "05 00:10", "-jam")], ["ham rye bun", "tea"]),
        ([(1, "04 23:30", "-rye")], ["ham", "tea jam"]),
        ([(1, "04 23:00", "fig")], ["ham rye fig", "tea jam"]),
        ([(2, "04 23:58", "tea jam"), (2, "05 00:10", "-jam")], ["ham rye", "tea"]),
        ([(1, "04 23:00", "ham fig")], ["ham fig", "tea jam"]),
        ([(1, "04 23:20", "rye"), (2, "04 23:58", "tea jam")], ["ham rye", "tea jam"]),
    ],
    ids=["cut", "later lines", "late void", "late line", "resent and voided", "edited", "overlap in mid-receipt"],
)
def test_the_next_export_may_add_to_receipts_or_repeat_them(sales, sold, late):
    first = [(1, "04 23:00", "ham"), (1, "04 23:20", "rye"), (2, "04 23:58", "tea jam")]
    next_days = [*((n, f"05 13:{n}", "egg") for n in range(10, 20)), (1, "07 13:00", "egg")]
    assert_two_files_give(first, late + sales + next_days, [*sold, *["oil"] * len(late), *["egg"] * 11])


def receipts(first, count, minutes, items):
    return [(n + 1, f"04 {first + n * minutes // 60:02}:{n * minutes % 60:02}", items) for n in range(count)]


@pytest.mark.parametrize(
    ("first", "second", "sold"),
    [
        (receipts(7, 20, 3, "tea"), receipts(6, 60, 11, "jam bun"), ["tea"] * 20 + ["jam bun"] * 60),
        (receipts(11, 20, 4, "tea"), receipts(18, 20, 4, "jam"), ["tea"] * 20 + ["jam"] * 20),
        (receipts(11, 20, 1, "tea"), receipts(12, 20, 1, "jam"), ["tea jam"] * 20),
        (
            [(7, "02 09:00", "oil"), (1, "03 08:00", "tea egg"), (9, "03 21:45", "bun")],
            [(1, "03 08:06", "-egg jam"), *receipts(8, 5, 9, "ham")],
            ["oil", "tea jam", "bun"] + ["ham"] * 5,
        ),
    ],
    ids=["two tills", "two shifts", "tabs", "a till that was offline"],
)
def test_a_number_that_comes_again_in_the_next_file_is_told_from_its_receipt(first, second, sold):
    assert_two_files_give(first, second, sold)
