"""The kernels that read text take nothing that the careful readers would refuse, and read it to the same values."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streammine.baskets import digest_texts
from streammine.formats import PackedRecords
from streammine.formats.arrays import digests
from streammine.formats.records import BadRecord
from streammine.formats.scanning.cells import CellFinder
from streammine.formats.scanning.json_syntax import NULL, SCALAR, TEXT
from streammine.formats.scanning.json_values import AnyNested, ArrayOf, Matches, ObjectOf, Scalar
from streammine.formats.scanning.text import padded
from streammine.formats.text.cells import split_cells
from streammine.formats.text.framing import MAX_LINES_IN_ROW, RowFramer
from streammine.formats.values.json import decode

SKU = ("sku", Scalar(TEXT | NULL, "sku"))
TEMPLATE = ObjectOf(
    (
        ("né", Scalar(SCALAR)),
        ("card", AnyNested(is_array=False, may_hold_arrays=True)),
        ("lines", ArrayOf((ObjectOf((SKU,)), ObjectOf((SKU, ("note", Scalar(SCALAR))))))),
    )
)
SCALARS = [None, True, False, 0, -7, 2.5, 1e-07, "", "tea", 'a"b\\', "é\n", "\U0001f375", "x" * 40]
PIECES = [*'{}[]:,"\\ \t\n0-.eE+', "", "\\u", "\\ud83c", "\\udf75", "null", "[" * 31, "\0"]


def nested(rng, depth):
    if not depth or rng.random() < 0.4:
        return rng.choice(SCALARS)
    values = [nested(rng, depth - 1) for _ in range(rng.randrange(3))]
    return values if rng.random() < 0.5 else dict(zip("ab", values, strict=False))


def record(rng):
    lines = [
        {"sku": rng.choice([None, *SCALARS[7:]])} | rng.choice([{}, {"note": 1}]) for _ in range(rng.randint(1, 3))
    ]
    value = {"né": rng.choice(SCALARS), "card": {"a": nested(rng, 3)}, "lines": lines}
    return json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))


def damaged(text, rng):
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 1, 999]) :]


def matches(texts):
    records = PackedRecords.of([text.encode() for text in texts])
    return Matches(TEMPLATE, padded([records.data]), records.bounds[:-1], records.bounds[1:] - 1)


def test_json_that_matches_is_valid_and_has_the_values_that_are_found():
    rng = random.Random(1)
    texts = [damaged(record(rng), rng) if number % 10 else record(rng) for number in range(20_000)]
    found = matches(texts)
    assert found.is_match[::10].all()
    expected = [decode(texts[at].encode())["lines"] for at in np.flatnonzero(found.is_match)]
    assert found.lengths.tolist() == list(map(len, expected))
    assert found.of_lines()["sku"].to_pylist() == [line["sku"] or "" for lines in expected for line in lines]


def test_json_may_be_just_as_deep_as_the_careful_reader_allows():
    deep, too_deep = (f'{{"né":1,"card":{{"a":{"[" * n}{"]" * n}}},"lines":[{{"sku":"a"}}]}}' for n in (30, 31))
    assert matches([deep, too_deep]).is_match.tolist() == [True, False]
    assert decode(deep.encode())
    with pytest.raises(BadRecord, match="deep"):
        decode(too_deep.encode())


def test_the_rows_that_are_found_are_those_of_the_row_reader():
    rng = random.Random(1)
    rows_found = 0
    for _ in range(3_000):
        text = "".join(rng.choices(["a" * 11, " ", ",", '"', '""', '","', "\n", '"\n'], k=rng.randrange(16))).encode()
        width = rng.randint(1, 3)
        found = CellFinder(",", width, range(width)).find(padded([text]), MAX_LINES_IN_ROW, 999)
        numbers, rows = RowFramer(0, ",").feed(text, final=True)
        count = len(found.starts) - 1
        assert found.lines[:-1].tolist() == list(numbers[:count])
        expected = [split_cells(row.decode(), ",") if row else [""] * width for row in rows[:count]]
        cells = zip(*(column.to_pylist() for column in found.columns), strict=True)
        assert [list(map(str.strip, row)) for row in cells] == [list(map(str.strip, row)) for row in expected]
        rows_found += count
    assert rows_found > 500


def test_a_column_may_have_more_values_than_the_first_table_has_slots():
    values = [str(number * 7 % 40_000) for number in range(50_000)]
    (column,) = CellFinder(",", 1, [0]).find(padded(["\n".join([*values, ""]).encode()]), 1, 99).columns
    assert column.to_pylist() == values
    assert column.dictionary.to_pylist() == values[:40_000]


@given(st.lists(st.none() | st.text(max_size=40)))
def test_a_column_has_the_digests_of_its_texts(texts):
    assert digests(pa.array(texts, pa.string())[1:]).tolist() == digest_texts(texts[1:]).tolist()
