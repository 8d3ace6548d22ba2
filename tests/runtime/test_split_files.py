"""The sales of one shop in several files: by department, by till, or joined again by `cat`."""

import json
import logging
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from streammine.batch import mine_whole
from streammine.cli.reading import read_inputs
from streammine.settings.batch import BatchSettings
from streammine.transport.files import merging
from tests.runtime.test_amendments import held
from tests.runtime.test_any_delivery import EXACT, mined, nightly, saved
from tests.runtime.test_exports_again import SALES, WEEK, changed, dated, days, export, right, rows, sales
from tests.runtime.test_state_file import STATE, Reader

pytestmark = pytest.mark.usefixtures("compiled")

MIXED = [each | {"Amount": "1.25"} for each in sales(2, "abcdefghijkl", (1, 2, 3, 5))]
PRICED = "Receipt,Date,Item,Amount"


def department(receipts, goods):
    parts = (each | {"lines": [line for line in each["lines"] if line[0] in goods]} for each in receipts)
    return [each for each in parts if each["lines"]]


def later(receipts, seconds):
    return [each | {"Date": each["Date"] + timedelta(seconds=seconds)} for each in receipts]


def assert_all_give(names, receipts):
    assert mined(names) == mined(names, algorithm="partition") == right(receipts)
    assert held(nightly(names, **WEEK).records) == right(receipts)
    STATE.unlink()
    assert held(Reader().run(*names, **EXACT, **WEEK)) == right(receipts)


def takings(names):
    settings = BatchSettings(patterns="items", amount_field="Amount")
    [result] = mine_whole((batch.baskets for batch in read_inputs(names, settings, as_a_whole=True)), settings, {})
    return result.baskets.size, sum(each.amount for each in result.found)


def takings_of(receipts):
    return len(receipts), 1.25 * len(rows(receipts))


@pytest.mark.parametrize("departments", [["abcdef", "ghijkl"], ["l", "abc", "defghijk"]])
@pytest.mark.parametrize(("stamped", "seconds_apart"), [(list, 0), (list, 20), (list, 200), (dated, 0)])
def test_files_for_departments_give_whole_receipts(departments, stamped, seconds_apart):
    parts = [later(department(MIXED, goods), seconds_apart * at) for at, goods in enumerate(departments)]
    names = saved([export(stamped(part), PRICED) for part in parts])
    assert_all_give(names, MIXED)
    assert takings(names) == takings_of(MIXED)


@pytest.mark.parametrize("stamped", [list, dated])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)], ids=["by night", "by department"])
def test_their_exports_may_overlap_too(stamped, order):
    parts = [department(days(MIXED, first, first + 2), goods) for first in (0, 1) for goods in ("abcdef", "ghijkl")]
    names = saved([export(stamped(parts[at]), PRICED) for at in order])
    assert_all_give(names, MIXED)
    assert takings(names) == takings_of(MIXED)


def test_a_correction_restates_the_lines_of_every_department():
    final = changed(lambda each: {"lines": each["lines"][1:]})
    parts = [department(SALES, "abc"), department(SALES, "def"), [each for each in final if each not in SALES]]
    assert_all_give(saved(list(map(export, parts))), final)


@pytest.mark.parametrize("page", [97, 131, 200])
def test_a_short_last_page_is_judged_as_those_before_it(page, monkeypatch):
    monkeypatch.setattr(merging, "_PAGE", page)
    names = saved([export(dated(department(MIXED, goods))) for goods in ("abcdef", "ghijkl")])
    assert mined(names) == right(MIXED)


@pytest.mark.parametrize(
    ("header", "time", "baskets", "told"),
    [("Receipt,Item,Date", ",2024-03-01 10:01:07", 2, "more lines"), ("Receipt,Item", "", 4, "another till's")],
)
def test_too_few_receipts_to_tell_lose_no_line_and_are_pointed_out(header, time, baskets, told, caplog):
    names = saved([f"{header}\n1,{first}{time}\n2,{second}{time}\n" for first, second in ("ab", "xy")])
    settings = BatchSettings(patterns="items")
    [result] = mine_whole((batch.baskets for batch in read_inputs(names, settings)), settings, {})
    assert (result.baskets.size, [each.count for each in result.found]) == (baskets, [1] * 4)
    [warning] = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert warning.startswith("night1.csv line 2: ")
    assert told in warning
    caplog.clear()
    nightly(names)
    assert sum(told in record.getMessage() for record in caplog.records if record.levelno == logging.WARNING) == 1


@pytest.mark.parametrize("count", [5, 60])
def test_tills_that_share_their_numbers_stay_apart_also_in_one_file(count):
    first = MIXED[:count]
    second = later([each | {"lines": other["lines"]} for each, other in zip(first, MIXED[60:], strict=False)], 700)
    texts = [export(first, PRICED), export(second, PRICED)]
    assert takings(saved(texts)) == takings(saved(["".join(texts)])) == takings_of(first + second)


def test_so_do_two_tills_with_two_receipts_each():
    first = [MIXED[0], MIXED[1] | {"Date": MIXED[50]["Date"]}]
    second = [each | {"lines": [("x", 1), ("y", 1)]} for each in later(MIXED[:2], 3000)]
    assert takings(saved([export(first, PRICED), export(second, PRICED)])) == takings_of(first + second)


def test_departments_in_one_file_are_no_tills_however_far_apart_their_lines_are():
    parts = [department(MIXED, "abcdef"), later(department(MIXED, "ghijkl"), 1500)]
    assert takings(saved(["".join(export(part, PRICED) for part in parts)])) == takings_of(MIXED)


def as_json_lines(receipts):
    return "".join(f"{json.dumps(row)}\n" for row in rows(receipts, PRICED))


@pytest.mark.parametrize("stamped", [list, dated])
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_json_lines_that_overlap_in_one_file_count_once(stamped, step):
    exports = [stamped(days(MIXED, first, first + 1))[::step] for first in range(3)]
    assert takings(saved(["".join(map(as_json_lines, exports))])) == takings_of(MIXED)


def test_the_same_round_again_on_a_tab_is_no_overlap():
    rounds = [MIXED[at] for tab in range(30) for at in (tab + 2, tab)[: 1 + (tab % 3 > 0)]]
    assert takings(saved([as_json_lines(rounds)]))[1] == takings_of(rounds)[1]


@pytest.mark.parametrize("kind", [int, float])
def test_codes_are_the_same_whether_or_not_a_data_frame_saved_them(kind):
    def night(receipts, kind):
        lines = pd.DataFrame(rows(receipts))
        return lines.assign(Item=[kind(ord(item[1])) for item in lines["Item"]]).to_csv(index=False)

    Path("catalog.csv").write_text("code,aisle\n" + "".join(f"{kind(ord(item))},p{item}\n" for item in "abcdef"))
    names = saved([night(days(SALES, 0, 1), int), night(days(SALES, 2, 3), float)])
    assert mined(names, catalog=Path("catalog.csv"), level="aisle") == right(SALES)
