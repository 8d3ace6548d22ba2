"""JSON that is read by column must give just what the careful reader gives."""

import io
import json
import pickle
import random
import subprocess
import sys
from itertools import zip_longest

import pytest
from msgspec.structs import replace

from streammine.baskets import Batch
from streammine.formats import LineFeed, MessageFeed, read_file
from streammine.formats.readers import json_blocks, json_records
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, messages

SEEDS = 8
NAMES = ["tea", "jam", "Tea", " tea", "bag", "e\u0301", "\U0001f375", 'a"b\\', "41", "", "5.00011E+12", "x" * 1_001]
STRAYS = [
    None,
    "",
    " ",
    "x",
    "n/a",
    "\uff19\uff19",
    0,
    -1,
    7,
    1.5,
    10**19,
    True,
    [],
    [1],
    {},
    {"a": [{}]},
    "31/01/2024",
    "[1]",
]
STRAYS += ["2024-02-30T10:00:00Z", "0001-01-01T00:00:00Z", "2024-01-31 10:00:00.1234567+01:00", 20240131, 202401311000]
TIMES = [
    lambda n: f"2024-01-31T10:{n % 60:02}:00Z",
    lambda n: f"2024-03-31 0{n % 5}:30:00.25",
    lambda n: f"2024-01-31T10:{n % 60:02}-05:30",
    lambda n: f"31/01/2024 10:{n % 60:02}",
    lambda n: DAY + n,
    lambda n: DAY * 1_000 + n,
    lambda n: DAY + n / 7,
]
DAMAGE = [
    lambda text: text[:-1],
    lambda text: text + text,
    lambda text: text + b" x",
    lambda text: b"",
    lambda text: b" " + text + b"\t",
    lambda text: text.replace(b"tea", b"t\xffa"),
    lambda text: text.replace(b"tea", b"\xed\xa0\x80"),
    lambda text: text.replace(b"tea", b"\\ud800"),
    lambda text: text.replace(b"tea", b"t\ta"),
    lambda text: text.replace(b"{", b'{"id":"twice",', 1),
    lambda text: text.replace(b"{", b'{"status":"cancelled",', 1),
    lambda text: text.replace(b"{", b'{"__deleted":true,', 1),
    lambda text: text.replace(b"2.5", b"NaN"),
    lambda text: text.replace(b"2.5", b"[" * 40 + b"]" * 40),
    lambda text: b'{"orders":[%s,%s]}' % (text, text),
]
SETTINGS = {
    "fold_case": True,
    "ignore_item": ["b*"],
    "max_basket_items": 3,
    "timezone": "Europe/Berlin",
    "where": ["status!=held"],
}


def head(draw, style, n):
    fields = {
        "receipt_id": 2 + n // 3 if style.random() < 0.5 else f" r{n // 3}",
        "ts": style.choice(TIMES)(n // 3),
        "store": ["north", "south", ""][n // 3 % 3],
        "till": 2 + n // 3 % 2,
        "status": draw.choice(["paid"] * 20 + ["cancelled", "held", None]),
        "total": 2.5,
        "customer_id": draw.choice([None, 0, 7, 8] if style.random() < 0.5 else [None, "Guest", " K7", "7.0"]),
        "café": {"card": "1234", "tags": draw.choice([[], ["a", 1]])},
    }
    return {name: value for name, value in fields.items() if style.random() < 0.75}


def line(draw, style):
    fields = {"sku": draw.choice(NAMES[:9] * 5 + NAMES) if style.random() < 0.7 else draw.randrange(5)}
    if style.random() < 0.7:
        fields["qty"] = draw.choice([1, 2, 0.5, 1.234] * 5 + [0, -1, None])
    if style.random() < 0.5:
        fields |= {"description": draw.choice(["Green tea", "Jam", "bag", None]), "category": draw.choice("ab")}
    if style.random() < 0.5:
        fields["unit_price"] = draw.choice([2, 0.35, 1.005, None] if style.random() < 0.5 else ["1,20 €", "-3", "?"])
    return fields | draw.choice([{}] * 5 + [{"note": "gift"}])


def record(kind, draw, seed, n):
    """`seed` decides what all the records share, and `draw` the rest."""
    count = draw.choice([1, 2, 3, 4] * 5 + [0])
    names = [draw.choice(NAMES[:9] * 9 + NAMES) if seed % 4 else draw.randrange(9) for _ in range(count)]
    own = head(draw, random.Random(seed), n)
    lines = [line(draw, random.Random(seed)) for _ in range(count)]
    return {
        "arrays": names if seed % 3 else lines,
        "baskets": own | {"items": names},
        "nested": own | {"lines": lines},
        "lines": {"receipt_id": 2 + n // 3} | own | line(draw, random.Random(seed)),
    }[kind]


def with_stray(value, draw):
    if not (value and isinstance(value, dict | list)) or draw.random() < 0.1:
        return draw.choice(STRAYS)
    key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_stray(value[key], draw)
    if draw.random() < 0.2:
        del value[key]
    return value


def messy_records(kind, seed):
    draw = random.Random(seed)
    for n in range(150):
        value = record(kind, draw, seed, n)
        value = with_stray(value, draw) if n and draw.random() < 0.15 else value
        text = json.dumps(value, ensure_ascii=draw.random() < 0.5, separators=(",", ":") if seed % 2 else None).encode()
        yield draw.choice(DAMAGE)(text) if n and draw.random() < 0.1 else text


def from_topic(records, settings):
    return [MessageFeed(settings).feed(messages(records))]


def from_pipe(records, settings):
    feed = LineFeed(settings, "stdin")
    return [feed.feed(b"\r\n".join(records), 5.0), feed.finish()]


def from_file(records, settings):
    return read_file(io.BytesIO(b"\n".join(records)), "sales", settings)


def comparable(basket):
    """The order of a file's lines within a basket means nothing, and the quantity of one that is struck is NaN."""
    quantities = map(repr, basket.quantities or [1.0] * len(basket.items))
    lines = sorted(zip(basket.items, quantities, basket.amounts or [0] * len(basket.items), strict=True))
    return replace(basket, items=lines, quantities=None, amounts=None, till=basket.till or None)


def outcome(batches):
    batch = Batch.total(batches)
    baskets = pickle.loads(pickle.dumps(batch.baskets))
    digests = baskets.rows[["key", "key_on_any_till", "till", "customer"]].tolist()
    rejected = sorted(batch.rejected, key=lambda each: each.number)
    return [*map(comparable, baskets), *digests, *rejected, batch.empty, batch.left_out, batch.names, batch.categories]


@pytest.mark.parametrize("kind", ["arrays", "baskets", "nested", "lines"])
@pytest.mark.parametrize("source", [from_topic, from_pipe, from_file])
def test_columns_give_what_the_careful_reader_does(kind, source, monkeypatch):
    parse, parsed = json_records.JsonReader.parse, []
    monkeypatch.setattr(json_records.JsonReader, "parse", lambda self, raw: parsed.append(raw) or parse(self, raw))
    monkeypatch.setattr(json_blocks, "LEAST_BY_COLUMN", 8)
    spared = 0
    for seed in range(SEEDS):
        draw = random.Random(seed)
        records = list(messy_records(kind, seed))
        options = {name: value for name, value in SETTINGS.items() if draw.random() < 0.3}
        if b'"store"' in records[0] and seed % 2:
            options["segment_field"] = "store"
        tills = [name for name in ("store", "till") if f'"{name}"'.encode() in records[0]]
        settings = InputSettings(input_format="json", till_field=",".join(tills) or "none", **options)
        outcomes = []
        for singly, sign in (len(records), 1), (0, -1):
            monkeypatch.setattr(json_records, "_READ_SINGLY_AT_FIRST", singly)
            parsed.clear()
            outcomes.append(outcome(source(records, settings)))
            spared += sign * len(parsed)
        for careful, quick in zip_longest(*outcomes):
            assert quick == careful, seed
    assert spared > 40 * SEEDS, "the columns were hardly tried"


USUAL = [
    (["tea", "jam"], {}),
    ({"id": "a", "ts": "2024-01-31T00:00:00Z", "store": 3, "items": [" tea"], "card": {"tags": [{"a": 1}]}}, {}),
    ({"id": 1, "ts": DAY, "lines": [{"sku": 4, "qty": 1, "name": "Tea"}, {"sku": 5, "qty": 0.5, "name": "Jam"}]}, {}),
    ({"from": {"id": 2}, "body": {"rows": [{"a": "b"}]}}, {"item_field": "body.rows[].a", "segment_field": "from.id"}),
    ({"receipt_id": 1, "ts": "2024-01-31 10:00", "sku": "tea", "qty": 2}, {}),
]


@pytest.mark.parametrize(("usual", "options"), USUAL)
@pytest.mark.parametrize("source", [from_topic, from_pipe, from_file])
def test_an_odd_record_costs_only_itself(usual, options, source, monkeypatch):
    parse, parsed = json_records.JsonReader.parse, []
    monkeypatch.setattr(json_records.JsonReader, "parse", lambda self, raw: parsed.append(raw) or parse(self, raw))
    monkeypatch.setattr(json_records, "_READ_SINGLY_AT_FIRST", 0)
    good = [json.dumps(usual).encode()] * 200
    batch = Batch.total(source([*good, b'{"bad', *good, b"7"], InputSettings(**options)))
    assert parsed == [each.raw for each in batch.rejected] == [b'{"bad', b"7"]
    assert batch.baskets.lengths.sum() >= 400


def test_a_short_input_does_not_load_arrow():
    program = """
import io, sys
from streammine.formats import read_file
from streammine.settings.input import InputSettings
batches = read_file(io.BytesIO(b'["tea"]\\n' * 2_000), "sales", InputSettings())
print(sum(len(batch.baskets) for batch in batches), "pyarrow" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"2000", b"False"]


@pytest.mark.parametrize(
    ("written", "sent", "expected"),
    [
        ("01/02/2024 10:00", DAY + 86_400, DAY + 86_400),
        ("02/01/2024 10:00", DAY + 86_400, DAY + 86_400),
        ("24/02/01 10:00", DAY + 86_400, DAY + 86_400),
        ("01.02.24 10:00", DAY + 2 * 86_400, DAY + 86_400),
        ("01/02/2024 10:00", DAY + 99 * 86_400, None),
    ],
)
def test_a_topic_settles_dates_by_its_timestamps(written, sent, expected):
    feed = MessageFeed(InputSettings(), needs_time=True)
    batch = feed.feed(messages([json.dumps({"ts": written, "items": ["tea"]})], timestamp=float(sent)))
    assert [basket.time for basket in batch.baskets] == ([expected + 36_000] if expected else [])
    assert [each.reason for each in batch.rejected] == ([] if expected else ["bad_time"])


def test_old_sales_that_are_sent_on_one_day_settle_nothing():
    values = [json.dumps({"ts": f"01/0{day}/2024", "items": ["tea"]}) for day in range(2, 7)]
    batch = MessageFeed(InputSettings(), needs_time=True).feed(messages(values, timestamp=DAY + 86_400.0))
    assert (len(batch.baskets), len(batch.rejected)) == (0, 5)
