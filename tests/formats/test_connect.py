"""Changes to a table, as Kafka Connect and Debezium tell them. tests/debezium has the real programs."""

import json
import random
from collections import Counter

import msgspec
import pytest

from streammine.daemon.loop import basket_options
from streammine.formats import Block, MessageFeed
from streammine.formats.connect import with_key
from streammine.settings.commands import RunSettings
from streammine.stream import Tick
from tests import naive
from tests.formats.support import DAY, faults, from_file, from_topic, items, times
from tests.stream.support import ListMiner

DAYS = DAY // 86_400
DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}}


def typed(**columns):
    """A row in Connect's envelope. A column is a value, or a value and its schema."""
    pairs = {name: column if isinstance(column, tuple) else (column, {}) for name, column in columns.items()}
    fields = [{"field": name} | ({"name": of} if isinstance(of, str) else of) for name, (_, of) in pairs.items()]
    return json.dumps({"schema": {"fields": fields}, "payload": {name: pair[0] for name, pair in pairs.items()}})


def event(op, before=None, after=None, key=None):
    value = json.dumps({"before": before, "after": after, "op": op}).encode()
    return with_key(json.dumps(key).encode(), value, from_debezium=False)


def test_envelopes_are_taken_off():
    row = {"id": 1, "order_id": 9, "sku": "tea", "created_at": DAY * 10**6}
    messages = [
        typed(items=["oil"]),
        json.dumps({"schema": {"type": "string"}, "payload": '["bun"]'}),
        json.dumps({"schema": {}, "payload": {"before": None, "after": row, "op": "c"}}),
        event("r", after=row | {"id": 2, "sku": "jam"}),
        event("t"),
        json.dumps({"schema": None, "payload": None}),
    ]
    batch = from_topic(messages)
    assert (items(batch), times(batch)) == ([["oil"], ["bun"], ["jam", "tea"]], [None, None, DAY])
    assert faults(batch) == [(4, "bad_change")]


@pytest.mark.parametrize(
    ("columns", "after_midnight"),
    [
        ({"date": (DAYS, "io.debezium.time.Date")}, 0),
        ({"date": (DAYS, "org.apache.kafka.connect.data.Date")}, 0),
        ({"date": (DAYS, "io.debezium.time.Date"), "time": (90 * 10**6, "io.debezium.time.MicroTime")}, 90),
        ({"ts": ((DAY + 90) * 10**6, "io.debezium.time.MicroTimestamp")}, 90),
        ({"ts": ((DAY + 90) * 10**3, "io.debezium.time.Timestamp")}, 90),
        ({"ts": ((DAY + 90) * 10**3, "org.apache.kafka.connect.data.Timestamp")}, 3_690),
    ],
)
def test_a_time_is_read_by_its_schema_and_in_the_shops_zone(columns, after_midnight):
    unused = (2**31 - 1, "io.debezium.time.Date")
    batch = from_topic([typed(items=["tea"], best_before=unused, **columns)], timezone="Europe/Paris")
    assert times(batch) == [DAY - 3_600 + after_midnight]


CONNECT_TIME = "org.apache.kafka.connect.data.Timestamp"
MORNING = 9 * 3_600 + 12 * 60
PARTS = {"year": 2024, "month": 1, "day": 31, "specialValue": None}
CLOCK = {"hour": 9, "minute": 12, "second": 0, "nanos": 0, "specialValue": None, "precision": 6}


def captured(**columns):
    """An insert, as Debezium tells it with schemas."""
    row = json.loads(typed(**columns))
    schema = {"fields": [{"field": "after"} | row["schema"]]}
    return json.dumps({"schema": schema, "payload": {"before": None, "after": row["payload"], "op": "c"}})


@pytest.mark.parametrize(
    "columns",
    [
        {"ts": ((DAY + MORNING) * 10**3, CONNECT_TIME)},
        {"ts": ("2024-01-31T09:12:00Z", "io.debezium.time.IsoTimestamp")},
        {"ts": ("2024-01-31T14:12:00Z", "io.debezium.time.ZonedTimestamp")},
        {"date": ("2024-01-31Z", "io.debezium.time.IsoDate"), "time": ("09:12:00Z", "io.debezium.time.IsoTime")},
        {"ts": (PARTS | CLOCK, "io.debezium.time.StructuredTimestamp")},
        {"ts": PARTS | CLOCK | {"hour": 15, "offsetSeconds": 3_600, "zoneId": None}},
        {"date": PARTS, "time": CLOCK},
        {"timestamp": ("AAAAAAAAB9E=", {"type": "bytes"}), "created_at": "2024-01-31 09:12"},
        {"timestamp": "00000000000007d1", "created_at": "2024-01-31 09:12"},
    ],
)
def test_each_of_debeziums_time_modes_gives_the_same_morning_in_new_york(columns):
    batch = from_topic([captured(items=["tea"], **columns)], timezone="America/New_York")
    assert (times(batch), batch.rejected) == ([DAY + MORNING + 5 * 3_600], [])


def test_a_flattened_row_is_known_for_debeziums_by_its_schemas_name():
    row = json.loads(typed(items=["tea"], ts=((DAY + MORNING) * 10**3, CONNECT_TIME)))
    row["schema"]["name"] = "shop.public.orders.Value"
    assert times(from_topic([json.dumps(row)], timezone="America/New_York")) == [DAY + MORNING + 5 * 3_600]


@pytest.mark.parametrize("when", [{"specialValue": "POSITIVE_INFINITY", "year": None}, PARTS | {"month": 0}])
def test_a_structured_time_that_is_none_is_rejected_only_where_it_is_used(when):
    messages = [captured(items=["tea"], ts=when), captured(items=["jam"], ts=DAY, best_before=when)]
    batch = from_topic(messages, time_field="ts")
    assert (items(batch), faults(batch)) == ([["jam"]], [(0, "bad_time")])


@pytest.mark.parametrize(
    "zero",
    [
        (0, "io.debezium.time.Timestamp"),
        (0, "io.debezium.time.Date"),
        (0, CONNECT_TIME),
        ("1970-01-01T00:00:00Z", "io.debezium.time.ZonedTimestamp"),
        ("1970-01-01T00:00:00Z", "io.debezium.time.IsoTimestamp"),
        ("1970-01-01Z", "io.debezium.time.IsoDate"),
        PARTS | CLOCK | {"year": 0, "month": 0, "day": 0, "hour": 0, "minute": 0},
        0,
    ],
)
def test_a_zero_date_is_no_date(zero):
    deleted = captured(items=["jam"], deleted_at=(DAY * 10**3, "io.debezium.time.Timestamp"))
    assert items(from_topic([captured(items=["tea"], deleted_at=zero), deleted])) == [["tea"]]


def test_decimals_json_columns_and_mongodb_values_are_decoded():
    half, minus_half = {"scale": 1, "value": "BQ=="}, {"scale": 2, "value": "zg=="}
    document = {"_id": {"$oid": "65b9"}, "ts": {"$date": DAY * 1000}, "items": [{"$numberLong": "7"}]}
    messages = [
        typed(items=('["tea", "jam"]', "io.debezium.data.Json")),
        event("c", after=json.dumps(document)),
        json.dumps(document),
        typed(order_id=1, sku=("KQ==", DECIMAL), qty=half),
        typed(order_id=1, sku=("Kg==", DECIMAL), qty=half),
        typed(order_id=1, sku=("Kg==", DECIMAL), qty=minus_half),
    ]
    batch = from_topic(messages)
    assert (items(batch), times(batch)) == ([["jam", "tea"], ["7"], ["7"], ["41"]], [None, DAY, DAY, None])


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"date": DAYS}, {}),
        ({"date": "2024-01-31", "time": 36_000 * 10**6}, {}),
        ({"ts": DAY * 10**6}, {"timezone": "Europe/Paris"}),
        ({"sku": "KQ=="}, {}),
        ({"qty": "AMg="}, {}),
    ],
)
def test_with_no_schema_a_doubtful_value_is_asked_about(columns, settings):
    (rejected,) = from_topic([event("c", after={"order_id": 1, "sku": "tea"} | columns)], **settings).rejected
    assert rejected.reason == "no_schema"
    assert "schemas.enable=true" in rejected.detail


def test_a_change_that_names_no_earlier_row_is_rejected():
    order, line = {"id": 1, "ts": DAY + 60, "items": ["tea"]}, {"order_id": 1, "sku": "tea"}
    orders = [
        event("c", after=order, key={"id": 1}),
        event("u", after=order | {"items": "__debezium_unavailable_value"}, key={"id": 1}),
        event("d", before={"id": 1, "ts": None, "items": None}, key={"id": 1}),
        with_key(b'{"id":1}', None, from_debezium=True),
    ]
    assert faults(from_topic(orders)) == [(1, "bad_change"), (2, "bad_change")]
    (rejected,) = from_topic([event("u", after=line, key={"order_id": 1})]).rejected
    assert "REPLICA IDENTITY FULL" in rejected.detail


def by_key(op, before, after):
    key = {"line": (before or after)["line"]}
    if op == "d":
        return [event(op, dict.fromkeys(before) | key, None, key), *flattened(op, before, None)]
    return [event(op, None, after, key)]


def flattened(op, before, after):
    key = json.dumps({"line": (before or after)["line"]}).encode()
    return [with_key(key, after and json.dumps(after).encode(), from_debezium=True)]


def unmarked(op, before, after):
    """Flattened, with no schemas and no headers."""
    row = {"id" if name == "line" else name: value for name, value in (after or before).items()}
    return [with_key(msgspec.json.encode({"id": row["id"]}), after and msgspec.json.encode(row), from_debezium=False)]


def rewritten(op, before, after):
    row = {"id" if name == "line" else name: value for name, value in (after or before).items()}
    return [json.dumps(row | {"__deleted": str(op == "d").lower()}).encode()]


def by_whole_rows(op, before, after):
    return [event(op, before, after, {"order_id": (before or after)["order_id"]})]


def history(seed, tell, row_of):
    """Return the messages that tell of random changes to a table, and the rows that are left."""
    rng, table, messages = random.Random(seed), {}, []
    for _ in range(150):
        before = table.pop(number := rng.randrange(40), None)
        after = None if before and rng.random() < 0.4 else row_of(rng, number)
        messages += tell("d" if not after else "u" if before else "c", before, after)
        table |= {number: after} if after else {}
    return messages, list(table.values())


def line_row(rng, number):
    order = rng.randrange(12)
    return {"line": number, "order_id": order, "ts": DAY + 700 * order, "sku": rng.choice("abcd"), "qty": 1}


def order_row(rng, number):
    return {"order_id": number, "ts": DAY + rng.choice([0, 61, 62]), "items": rng.sample("abcd", 2)}


def rules_from_topic(messages):
    settings = RunSettings(min_count=1, min_confidence=0, window=1_000)
    feed, miner = MessageFeed(settings), ListMiner(settings, basket_options=basket_options(settings))
    results = []
    for offset, message in enumerate(messages):
        batches = [feed.feed(Block("lines[0]", [offset], [message], [DAY]))]
        for batch in batches:
            results += [*batch.rejected, *miner.add(batch.baskets, DAY)]
    results += miner.finish(DAY)
    assert all(isinstance(result, Tick) for result in results)
    return {(rule.antecedent, rule.consequent): rule.count for rule in results[-1].rules.rules()}


def rules_of(baskets):
    return {sides: counts[0] for sides, counts in naive.rules(baskets, 1, "0").items()}


@pytest.mark.parametrize("tell", [by_key, flattened, unmarked, rewritten, by_whole_rows])
@pytest.mark.parametrize("seed", range(3))
def test_changes_to_line_items_end_as_the_table_does(tell, seed):
    messages, rows = history(seed, tell, line_row)
    orders = {row["order_id"] for row in rows}
    baskets = [sorted({row["sku"] for row in rows if row["order_id"] == order}) for order in orders]
    assert rules_from_topic(messages) == rules_of(baskets)
    assert Counter(map(tuple, items(from_file(b"\n".join(messages))))) == Counter(map(tuple, baskets))


@pytest.mark.parametrize("tell", [by_key, flattened, by_whole_rows])
def test_a_line_counts_only_while_its_status_is_that_of_a_sale(tell):
    def with_status(rng, number):
        return line_row(rng, number) | {"status": rng.choice(["paid", "paid", "voided"])}

    messages, rows = history(0, tell, with_status)
    dump = from_file("\n".join(map(json.dumps, rows)))
    assert sum(map(len, items(dump))) <= sum(row["status"] == "paid" for row in rows) < len(rows)
    assert rules_from_topic(messages) == rules_of(items(dump))


@pytest.mark.parametrize("seed", range(3))
def test_changes_to_whole_orders_end_as_the_table_does(seed):
    messages, rows = history(seed, by_whole_rows, order_row)
    assert rules_from_topic(messages) == rules_of([row["items"] for row in rows])
