"""Reading by column gives what reading by row does."""

import csv
import io
import math
import random
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import streammine
from streammine.baskets import Baskets, digest_texts
from streammine.baskets.columns import receipt_of
from streammine.errors import StreammineError
from streammine.formats import read_file
from streammine.formats.arrays import digests
from streammine.formats.columnar import csv as csv_columns
from streammine.formats.columnar import typed
from streammine.formats.context import InputContext
from streammine.formats.decoder import Decoder
from streammine.formats.files import in_order
from streammine.formats.joining import file as joining_file
from streammine.formats.readers.rows import LineItemReader
from streammine.formats.scanning.cells import CellFinder
from streammine.formats.scanning.text import padded
from streammine.formats.text import head, unpacking
from streammine.formats.text.cells import split_cells
from streammine.formats.text.framing import MAX_LINES_IN_ROW, RowFramer
from streammine.formats.text.unpacking import Transcoder
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, faults, from_file, from_pipe, items, merged, saved, times

HEADER = ["order_id", "store", "sku", "description", "note", "qty", "date", "order_status", "void"]
USUAL_AND_ODD = [
    (["1", "2", "3", "40"], ["", " 2", "NULL", "Total", "order_id", "1.2E+11", "---", "é"]),
    (["north", "south"], ["", " north ", "NULL"]),
    (["101", "102", "a-3", "B4"], ["", " 101", "NULL", "5.00011E+12", "x" * 1001, "bag"]),
    (["tea", "jam", 'a "b", c'], ["", "NULL", "two\nlines", "bag"]),
    (["", "a note", "a note", "on\ntwo lines"], ["two\r\nlines", '7"', "a,b", " "]),
    (["1", "2", "1", "-1"], ["", "0", "0.5", "-0.5", "(1)", "lots", "NULL", " 2 "]),
    (["2024-03-30 09:00", "2024-03-30 20:00", "2024-03-31 02:30"], ["", "soon", "31/03/2024", "2024-03-30T09:00Z"]),
    (["paid", "paid", ""], ["Cancelled", "NULL", "refunded"]),
    (["false", ""], ["TRUE", "1"]),
]
JUNK = [
    b"",
    b" ",
    b"---",
    b",,,,,,,,",
    b"1,north",
    b'1,n,"open',
    b"1,n,caf\xe9,,,1,,,",
    b'2,n, "101",,,1,,',
    b"1," * 12,
]
OPTIONS = {
    "timezone": "Europe/Berlin",
    "segment_field": "store",
    "ignore_item": ["bag"],
    "fold_case": True,
    "max_basket_items": 2,
    "where": ["store!=south"],
    "name_field": "none",
    "time_field": "none",
    "basket_span": "none",
}


def random_rows(rng, oddness):
    rows = []
    for _ in range(rng.randint(1, 40)):
        row = [rng.choice(odd if rng.random() < oddness else usual) for usual, odd in USUAL_AND_ODD]
        if rows and rng.random() < 0.6:
            row[:2], row[6] = rows[-1][:2], rows[-1][6]
        rows.append(row)
    return rows


def decoded(data, size, context, by_column):
    decoder, transcode = Decoder(context, by_column=by_column), Transcoder("a", None)
    for at in range(0, len(data), size):
        yield from decoder.feed(transcode(data[at : at + size]))
    yield from decoder.finish()


def is_of_a_cancelled_order(line, visit):
    """Whether its `order_status` is blank, and the order's other lines say nothing but that it is no sale."""
    (own, *_), others = line.status, [(each.status[0], each.quantity) for each in visit if each.status[0].is_stated]
    said = [verdict.objection for verdict, quantity in others if quantity >= 0 or not verdict.objection]
    return not own.is_stated and said and all(said)


def naively_joined(lines, context, left_out):
    """Each basket as its time, first line, id, segment and items. Rows of cancelled orders are added to `left_out`."""
    by_id, baskets = defaultdict(list), []
    for line in sorted(lines, key=lambda line: (line.time is None, line.time or 0)):
        visits = by_id[line.id, line.segment]
        if not visits or (line.time and line.time - visits[-1][0].time > context.settings.same_visit):
            visits.append([])
        visits[-1 if line.time else 0].append(line)
    for key, visits in by_id.items():
        for whole_visit in visits:
            visit = [line for line in whole_visit if not math.isnan(line.quantity)]
            kept = [line for line in visit if not is_of_a_cancelled_order(line, visit)]
            left_out += [line for line in visit if line not in kept and line.item and line.quantity > 0]
            sold = {line.item for line in kept if sum(each.quantity for each in kept if each.item == line.item) > 0}
            if 0 < len(names := context.items.clean(sold)) <= context.settings.max_basket_items:
                baskets.append(
                    (whole_visit[0].time or 0, min(line.number for line in whole_visit), *key, sorted(names))
                )
    return sorted(baskets)


def described(batch):
    return [
        (each.time or 0, each.number, receipt_of(each.till, each.id), each.segment, sorted(each.items))
        for each in batch.baskets
    ]


@pytest.mark.parametrize("seed", range(8))
def test_columns_and_rows_give_the_same_baskets_rejects_names_and_account(seed, monkeypatch):
    monkeypatch.setattr(head, "SAMPLE_LINES", 1)
    rng, compared = random.Random(seed), 0
    for _ in range(25):
        monkeypatch.setattr(csv_columns, "BLOCK_BYTES", rng.choice([300, 10_000]))
        monkeypatch.setattr(joining_file, "MEMORY_BYTES", rng.choice([400, 10**6]))
        oddness, end = rng.choice([0, 0.03, 0.15]), rng.choice(["\n", "\r\n"])
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        rows = [
            saved([row], lineterminator=end, quoting=quoting).encode() for row in [HEADER, *random_rows(rng, oddness)]
        ]
        for _ in range(rng.randint(0, 3) * bool(oddness)):
            rows.insert(rng.randint(1, len(rows)), rng.choice([rows[0].strip(), *JUNK]) + end.encode())
        data, size = b"".join(rows)[: rng.choice([None, -1])], rng.randint(20, 200)
        settings = InputSettings(**dict(rng.sample(sorted(OPTIONS.items()), rng.randint(0, 2))))
        by_row, by_column = (InputContext(settings, "a", needs_time=False, live=False) for _ in range(2))
        try:
            readings = list(decoded(data, size, by_row, by_column=False))
        except StreammineError:
            continue
        compared, expected = compared + 1, merged(reading.batch for reading in readings)
        found = merged(in_order(decoded(data, size, by_column, by_column=True), by_column, "in order"))
        lines, cancelled = [line for each in readings for line in each.lines], []
        assert described(found) == naively_joined(lines, by_row, cancelled), (data, settings)
        bad = [(each.number, each.raw) for each in found.rejected if each.reason != "too_many_items"]
        assert bad == [(each.number, each.raw) for each in expected.rejected]
        assert found.names == expected.names
        more = Counter(found.left_out)
        more.subtract(expected.left_out)
        assert more.total() == len(cancelled)
        assert all(rows == 0 or "order_status" in reason for reason, rows in more.items())
    assert compared > 15


@pytest.mark.parametrize("seed", range(5))
def test_a_pipe_a_file_parquet_and_frames_agree(seed, monkeypatch):
    monkeypatch.setattr(typed, "BLOCK_ROWS", 7)
    rows = sorted(([*row[:4], "", *row[5:]] for row in random_rows(random.Random(seed), 0)), key=lambda row: row[6])
    frame = pd.DataFrame(rows, columns=HEADER).astype({"order_id": int, "qty": float, "date": "datetime64[ns]"})
    options = {"timezone": "Europe/Berlin", "basket_span": "none"}
    expected = from_file(data := saved([HEADER, *rows]), **options)
    assert described(from_file(frame.to_parquet(), **options)) == described(expected)
    assert sorted(each for each in described(from_pipe(data, basket_gap="9d", **options)) if each[-1]) == described(
        expected
    )
    mined = streammine.mine(items(expected), patterns="closed", min_count=1)
    for each in frame, pl.from_pandas(frame):
        assert streammine.mine(each, patterns="closed", min_count=1, name_field="none", **options) == mined


def test_ordinary_rows_never_reach_the_row_reader(monkeypatch):
    monkeypatch.setattr(LineItemReader, "full_row", None)
    rows = [HEADER, *random_rows(random.Random(1), 0), ["9", "n", "1", "two\nlines", "", "1", "", "", ""]]
    monkeypatch.setattr(csv_columns.CsvColumns, "_parse_rows", None)
    assert items(from_file(saved(rows)))[0] == ["1"]


@pytest.mark.parametrize("order", [list, reversed, lambda rows: random.Random(1).sample(rows, len(rows))])
def test_lines_that_wait_on_disk_give_the_same_pages_as_those_in_memory(order, monkeypatch):
    rng = random.Random(1)
    rows = [
        [number % 400, rng.choice("ns"), rng.randrange(50), DAY + number * 200 + rng.choice([0, 0, 60]), f"{at}.25"]
        for number in range(1_500)
        for at in range(rng.randint(1, 4))
    ]
    data = saved([["order_id", "store", "sku", "timestamp", "net_sales"], *order(rows)])

    def pages():
        batches = read_file(io.BytesIO(data.encode()), "a", InputSettings(segment_field="store"))
        return [batch.baskets for batch in batches if batch.baskets]

    (whole,) = pages()
    monkeypatch.setattr(csv_columns, "BLOCK_BYTES", 1)
    monkeypatch.setattr(unpacking, "_FILE_CHUNK", 5_000)
    monkeypatch.setattr(joining_file, "MEMORY_BYTES", 20_000)
    piled = pages()
    assert max(map(len, piled)) < len(whole) / 4
    assert [basket for page in piled for basket in page] == list(whole)
    stated = ["key", "till", "last_time", "covered_from", "covered_to"]
    assert Baskets.concatenate(piled).rows[stated].tolist() == whole.rows[stated].tolist()


@given(st.lists(st.none() | st.text(max_size=40)))
def test_a_column_has_the_digests_of_its_texts(texts):
    assert digests(pa.array(texts, pa.string())[1:]).tolist() == digest_texts(texts[1:]).tolist()


@given(st.text('a ,"\n', max_size=50).map(lambda text: text.replace("a", "a" * 11)), st.integers(1, 3))
@settings(max_examples=1_500)
def test_the_rows_that_the_kernel_finds_are_those_of_the_row_reader(text, width):
    found = CellFinder(",", width, range(width)).find(padded([text.encode()]), MAX_LINES_IN_ROW, 999)
    numbers, rows = RowFramer(0, ",").feed(text.encode(), final=True)
    count = len(found.starts) - 1
    assert found.lines[:-1].tolist() == list(numbers[:count])
    expected = [
        [cell.strip() for cell in split_cells(row.decode(), ",")] if row else [""] * width for row in rows[:count]
    ]
    cells = zip(*(column.to_pylist() for column in found.columns), strict=True)
    assert [[cell.strip() for cell in row] for row in cells] == expected


def test_a_column_may_have_more_values_than_the_first_table_has_slots():
    values = [str(number * 7 % 40_000) for number in range(50_000)]
    (column,) = CellFinder(",", 1, [0]).find(padded(["\n".join([*values, ""]).encode()]), 1, 99).columns
    assert column.to_pylist() == values
    assert column.dictionary.to_pylist() == values[:40_000]


def as_parquet(columns, **options):
    parquet.write_table(
        pa.table({"order_id": [1, 1], "sku": ["tea", "jam"]} | columns), file := io.BytesIO(), **options
    )
    return file.getvalue()


@pytest.mark.parametrize(
    "column",
    [
        pa.array([b"\xff\x00", None]),
        pa.array([b"\xff", None]).view(pa.string()),
        pa.array([1, 2], pa.timestamp("ns")),
        pa.array([2**62, -(2**62)], pa.timestamp("us", "Asia/Tokyo")),
        pa.array([2**31 - 1, 0], pa.date32()),
        pa.array([1, 2], pa.duration("ns")),
        pa.array([1, 2], pa.time64("ns")),
        pa.array([[{"at": 1}], None], pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
        pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        pa.array([b"0" * 16, None], pa.uuid()),
        pa.nulls(2),
    ],
    ids=lambda column: str(column.type),
)
def test_a_parquet_column_that_is_not_used_may_hold_anything(column):
    assert items(from_file(as_parquet({"extra": column}))) == [["jam", "tea"]]
    assert items(from_file(as_parquet({"extra": column, "items": [["tea"], ["oil"]]}))) == [["tea"], ["oil"]]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([Decimal(41), Decimal(5000112637922)], pa.decimal128(38, 10)),
        pa.array([41.0, 5000112637922.0]),
        pa.array([b"41", b"5000112637922"]),
        pa.array(["41", "5000112637922"]).dictionary_encode(),
        pa.array(["41", "5000112637922"], pa.large_string()),
    ],
    ids=lambda column: str(column.type),
)
def test_a_code_is_the_same_in_any_type(column):
    assert items(from_file(as_parquet({"sku": column}))) == [["41", "5000112637922"]]


@pytest.mark.parametrize(
    ("columns", "options", "hours"),
    [
        ({"ts": [datetime(2024, 1, 31, 9)] * 2}, {}, 8),
        ({"ts": [datetime(2024, 1, 31, 9, tzinfo=UTC)] * 2}, {}, 9),
        ({"ts": [datetime(2024, 1, 31, 9)] * 2}, {"use_deprecated_int96_timestamps": True}, 9),
        ({"date": [date(2024, 1, 31)] * 2, "time": [time(9)] * 2}, {}, 8),
        ({"ts": [DAY * 1_000] * 2}, {}, 0),
    ],
)
def test_only_a_parquet_time_with_no_zone_is_in_the_timezone(columns, options, hours):
    assert times(from_file(as_parquet(columns, **options), timezone="Europe/Berlin")) == [DAY + hours * 3600]


def test_a_bad_parquet_row_is_rejected_with_its_place():
    batch = from_file(as_parquet({"qty": ["1", "lots"], "'); DROP TABLE x; --": [1, 2]}))
    assert (items(batch), faults(batch), batch.rejected[0].raw) == (
        [["tea"]],
        [(3, "bad_quantity")],
        b'["1","jam","lots"]',
    )
