"""Whatever comes, the result is baskets, rejects or a message, and does not depend on how it was chunked."""

import json
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streammine.errors import StreammineError
from streammine.formats.records import BadRecord
from streammine.formats.text.framing import JsonFramer, LineFramer, RowFramer
from streammine.formats.text.unpacking import Transcoder
from streammine.formats.values.lists import split_list
from streammine.formats.values.quantities import parse_quantity
from streammine.formats.values.times import TimeReader
from streammine.settings.input import InputSettings
from tests.formats.support import from_file, from_pipe, from_topic, items, saved

thorough = settings(max_examples=300)


def soup(*tokens, size=30):
    return st.lists(st.sampled_from(tokens), max_size=size).map("".join)


WORDS = ["order", "item", "items", "item1", "item2", "qty", "date", "time", "store", "tea", "é", "0", "1", "-2", "1,5"]
WORDS += ["true", "", "01/02/2024", "13/02/2024", "10:00", "[1]", "['a", "Total", "{a}", "NULL", "---", '"1,5"']
TEXT = soup(*WORDS, *',,,;\t\n\n\n\r" []{}\\:\0#', "@ITEM=1=", "\ufeff", "sep=")
TABLES = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(st.sampled_from(WORDS), min_size=width, max_size=width + 1).map(";".join), max_size=6
    )
)
KEYS = st.sampled_from(["items", "lines", "sku", "qty", "id", "ts", "store", "op", "after", "schema", "payload", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*WORDS, "c"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
SETTINGS = st.sampled_from(
    [{}] * 6
    + [{"input_format": name} for name in ("json", "basket", "fimi", "long", "onehot")]
    + [{"item_field": "lines[].sku"}, {"item_field": "2", "basket_field": "1"}, {"segment_field": "store"}]
    + [{"basket_field": "id,ts"}, {"time_field": "date,time"}, {"quantity_field": "qty"}, {"delimiter": " "}]
)


def check(batch):
    assert all(basket.items and all(item and item == item.strip() for item in basket.items) for basket in batch.baskets)
    assert all(rejected.detail.isprintable() for rejected in batch.rejected)


@thorough
@given((TEXT | TABLES.map("\n".join)).map(str.encode) | st.binary(max_size=40), SETTINGS)
def test_any_bytes_give_baskets_or_a_message(data, options):
    for read in (from_file, from_pipe):
        with suppress(StreammineError):
            check(read(data, **options))


@thorough
@given(
    st.lists(VALUES.map(json.dumps) | TEXT, max_size=3), SETTINGS.filter(lambda options: "input_format" not in options)
)
def test_no_message_makes_a_topic_raise(values, options):
    check(from_topic(values, **options))


@thorough
@given(soup(*'[]{}"\\,\n\r a', '"a"'), st.integers(1, 5))
def test_framing_does_not_depend_on_chunks(text, size):
    def frame(framer, size):
        transcode = Transcoder("a", None)
        chunks = [framer.feed(transcode(text[at : at + size].encode())) for at in range(0, len(text), size)]
        return [pair for framed in [*chunks, framer.feed(b"", final=True)] for pair in zip(*framed, strict=True)]

    for make in (
        lambda: LineFramer(1),
        lambda: RowFramer(1, ","),
        lambda: JsonFramer(1),
        lambda: JsonFramer(1, wrapper=["a"]),
    ):
        assert frame(make(), size) == frame(make(), 1_000)


BASKETS = st.lists(st.lists(soup(*'ab,;"\\[]{}\n é', size=4).map("x{}x".format), min_size=1, max_size=3), min_size=1)


@given(BASKETS, st.integers(1, 9))
def test_what_csv_writes_is_read_back(baskets, size):
    batch = from_pipe(saved(baskets), size, input_format="basket", delimiter=",")
    assert items(batch) == [sorted(set(basket)) for basket in baskets]


@given(st.lists(soup(*"ab1,' \"\\/[]{}()\né\U0001f375", "...", "nan", size=4), max_size=4))
def test_a_list_is_read_back_however_it_was_printed(names):
    for cell in json.dumps(names), repr(names), repr(tuple(names)), str(np.array(names)):
        assert split_list(cell, ",") == names


@pytest.mark.parametrize("cell", ["[1 2 ... 9]", "['a' ... 'z']", "{'tea': 1}", '[{"sku": "tea"}]', r"['\ud83c']"])
def test_what_is_not_a_whole_list_of_names_is_rejected(cell):
    with pytest.raises(BadRecord, match="expected a list of names"):
        split_list(cell, ",")


@given(BASKETS, st.sampled_from([None, 0, 2]), st.integers(1, 9))
def test_what_json_writes_is_read_back(baskets, indent, size):
    batch = from_pipe(json.dumps(baskets, indent=indent), size)
    assert items(batch) == [sorted(set(basket)) for basket in baskets]


@thorough
@given(soup(*"019-+/.,: TZe()", "13", "2024", "Jan", "PM", "GMT", "\u0663", "²", "'", size=10))
def test_any_text_is_a_time_or_a_quantity_or_is_rejected(text):
    for read in (TimeReader(InputSettings()).read, parse_quantity):
        with suppress(BadRecord):
            assert math.isfinite(read(text) or 0)
