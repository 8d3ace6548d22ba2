"""Files as people save them give what the clean file gives."""

import csv
import gzip
import io
import json
import random
import sys
import tracemalloc
from datetime import datetime

import pandas as pd
import pytest

from streammine.errors import InputError, SettingsError
from streammine.formats import decoder, read_file
from streammine.formats.columnar import csv as csv_columns
from streammine.formats.joining import file as joining_file
from streammine.formats.text import unpacking
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, faults, from_file, from_pipe, items, saved, times

BASKETS = [["café", "tea, green"], ["£5 card"]]
LONG = [
    ["InvoiceNo", "Item", "Qty", "InvoiceDate"],
    ["1", "café", "1", "2024-01-31 00:00"],
    ["1", "tea, green", "2", "2024-01-31 00:00"],
    ["2", "£5 card", "1", "2024-01-31 01:00"],
]
ONE_HOT = [["café", "tea, green", "£5 card"], ["1", "1", "0"], ["0", "0", "1"]]


@pytest.mark.parametrize("rows", [BASKETS, LONG, ONE_HOT], ids=["basket", "long", "onehot"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_delimiters_line_ends_and_encodings(rows, encoding):
    for delimiter in ",;\t":
        for end, quoting in [("\n", csv.QUOTE_MINIMAL), ("\r\n", csv.QUOTE_ALL), ("\r", csv.QUOTE_MINIMAL)]:
            data = saved(rows, delimiter=delimiter, lineterminator=end, quoting=quoting).encode(encoding)
            for batch in (from_file(data), from_file(gzip.compress(data)), from_pipe(data, 3, encoding=encoding)):
                assert (items(batch), batch.rejected) == (BASKETS, [])


@pytest.mark.parametrize("table", [LONG, ONE_HOT], ids=["long", "onehot"])
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: [["Sales, January"], [], *rows],
        lambda rows: [["Exported", "2024-02-01"], ["By", "Accounts"], ["", "", ""], *rows],
        lambda rows: [rows[0], [], rows[1], [" "], *rows[2:], ["", "", ""]],
        lambda rows: [[*row, ""] for row in rows],
        lambda rows: [[f" {cell} " for cell in row] for row in rows],
        lambda rows: [row[::-1] for row in rows],
    ],
)
def test_titles_empty_rows_and_padding(table, change):
    batch = from_file(saved(change(table), delimiter=";"))
    assert (items(batch), batch.rejected) == (BASKETS, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_may_have_a_byte_order_mark(encoding):
    assert items(from_file(json.dumps(BASKETS, ensure_ascii=False, indent=1).encode(encoding))) == BASKETS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    assert items(from_file(("tea," + "x" * 900 + "\n").encode() * 1_000 + "café".encode(encoding)))[-1] == ["café"]


def test_one_bad_byte_is_one_bad_record():
    batch = from_file("café,tea\n".encode() + b"ja\xffm\n" + "thé\n".encode(), encoding="utf-8")
    assert (items(batch), faults(batch)) == ([["café", "tea"], ["thé"]], [(2, "bad_encoding")])


def test_another_encoding_can_be_named():
    assert items(from_file("чай,хлеб".encode("cp1251"), encoding="windows-1251")) == [["хлеб", "чай"]]


@pytest.mark.parametrize(
    ("read", "data", "cause"),
    [
        (from_pipe, "tea,jam\n".encode("utf-16"), "--encoding utf-16"),
        (from_file, "tea,jam\n".encode("utf-16-le"), "--encoding utf-16"),
        (from_pipe, '["café"]'.encode("cp1252"), "--encoding"),
        (from_file, random.Random(1).randbytes(5_000), "not UTF-8 text"),
        (from_file, gzip.compress(b"tea,jam\n" * 99)[:-9], "damaged gzip"),
        (from_pipe, gzip.compress(b"tea,jam\n" * 99)[:-9], "ends too soon"),
        (from_file, b"PAR1\x15 and no more", "damaged Parquet"),
        (from_pipe, b"PAR1\x15", "a pipe cannot carry"),
        (from_file, b"PK\x03\x04 and no more", "not a spreadsheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@pytest.mark.parametrize("data", [b"", b"\n\n", b"\xef\xbb\xbf", b"order,item\n"])
def test_nothing_is_no_baskets(data):
    for batch in (from_file(data), from_pipe(data)):
        assert (batch.baskets, batch.rejected) == ([], [])


def test_gzip_on_a_pipe_may_have_several_members():
    data = gzip.compress(b"tea,jam\n" * 40_000) + gzip.compress(b"oil\n")
    assert items(from_pipe(data, 100)) == [["jam", "tea"]] * 40_000 + [["oil"]]


FRAME = pd.DataFrame(
    {
        "order_id": [1, 1, 2, 2],
        "sku": [41.0, 42.0, 43.0, None],
        "date": [datetime(2024, 1, 31)] * 2 + [datetime(2024, 1, 31, 1)] * 2,
    }
)


def test_parquet_may_be_flat_or_hold_lists():
    batch = from_file(FRAME.to_parquet())
    assert (items(batch), times(batch)) == ([["41", "42"], ["43"]], [DAY, DAY + 3600])
    assert from_file(gzip.compress(FRAME.to_parquet())) == batch
    lines = [[{"sku": "tea", "qty": 1}, {"sku": "jam", "qty": 0}], None]
    batch = from_file(pd.DataFrame({"lines": lines, "ts": FRAME["date"][:2]}).to_parquet())
    assert (items(batch), times(batch), batch.empty) == ([["tea"]], [DAY], 1)


def test_a_workbook_is_read_from_the_sheets_that_hold_the_table():
    data = io.BytesIO()
    with pd.ExcelWriter(data) as book:
        pd.DataFrame({"Notes": ["January"]}).to_excel(book, sheet_name="About", index=False)
        FRAME[:3].to_excel(book, sheet_name="Week 1", index=False)
        FRAME[:1].assign(order_id=3).to_excel(book, sheet_name="Week 2", index=False)
    batch = from_file(data.getvalue())
    assert (items(batch), times(batch)) == ([["41", "42"], ["41"], ["43"]], [DAY, DAY, DAY + 3600])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(SettingsError, match=r"streammine\[xlsx\]"):
        from_file(b"PK\x03\x04")


def timed(offsets):
    return "".join(f'{{"ts":{DAY + offset},"items":["i{at}"]}}\n' for at, offset in enumerate(offsets))


@pytest.mark.parametrize(
    "offsets",
    [
        [2, 1, 1],
        range(5_000, 0, -1),
        [86_400] * 3_000 + [0] * 3_000,
        [5_000 - at + at % 4 // 3 * 9 for at in range(5_000)],
    ],
)
def test_a_newest_first_file_is_reversed(offsets):
    assert items(from_file(timed(offsets))) == [[f"i{at}"] for at in reversed(range(len(offsets)))]


@pytest.mark.parametrize(
    "offsets",
    [
        range(5_000),
        [10**9, 0, 0, 0],
        [5, 6, 7, 1, 2, 3],
        random.Random(1).sample(range(5_000), 5_000),
    ],
)
def test_any_other_file_keeps_its_order(offsets):
    assert items(from_file(timed(offsets))) == [[f"i{at}"] for at in range(len(offsets))]


@pytest.mark.parametrize(("header", "line"), [("", '["tea","{1}"]\n'), ("", "tea,{1}\n"), ("order,sku\n", "{0},{1}\n")])
def test_memory_does_not_follow_the_file(header, line, monkeypatch):
    monkeypatch.setattr(csv_columns, "BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(unpacking, "_FILE_CHUNK", 1 << 17)
    monkeypatch.setattr(decoder, "_JSON_BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(joining_file, "_PAGE", 1_000)

    def peak(count):
        file = io.BytesIO((header + "".join(line.format(at // 2, "x" * 200) for at in range(count))).encode())
        tracemalloc.start()
        assert max(len(batch.baskets) for batch in read_file(file, "a", InputSettings(encoding="utf-8"))) <= 2_000
        _, size = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    assert peak(30_000) - peak(5_000) < 2_000_000  # The file grows by 5 MB, and Arrow may hold a block or two.
