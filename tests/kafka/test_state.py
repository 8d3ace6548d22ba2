"""The format of the state topic. state-v1.json holds the records of a real run, and must stay readable."""

import base64
import json
import random
from collections import Counter
from pathlib import Path

import pytest

from streammine.daemon.loop import basket_options
from streammine.errors import SettingsError, StateError
from streammine.settings.commands import RunSettings
from streammine.stream import StreamMiner
from streammine.transport.kafka.client import Topic
from streammine.transport.kafka.client.fetched import Fetched, OpenBatch
from streammine.transport.kafka.reading import ordering
from streammine.transport.kafka.reading.registry import SchemaRegistry
from streammine.transport.kafka.reading.shard_input import ShardInput
from streammine.transport.kafka.topics.state import ShardState
from tests.formats.support import items, merged
from tests.kafka.test_upgrade import CARD, state_of

SAMPLE = json.loads(Path(__file__).with_name("state-v1.json").read_text())
RECORDS = {key.encode(): base64.b64decode(value) for key, value in SAMPLE.items()}
SOURCE = Topic("sales", json.loads(RECORDS[b"checkpoint"])["input_topic_id"], 2)
SETTINGS = RunSettings(
    bootstrap_servers="kafka", input_topic="sales", output_topic="rules", basket_field="receipt", min_count=2
)


def resumed(stored):
    shard_input = ShardInput(SETTINGS, SchemaRegistry(SETTINGS), None)
    if stored:
        shard_input.resume(stored.position, stored.pending)
    for partition in range(2):
        shard_input.start(partition, 0)
    return shard_input


def test_the_stored_sample_restores():
    stored = ShardState(SETTINGS, 0).load(RECORDS, SOURCE)
    assert stored.position.offsets == {0: 4, 1: 5}

    miner = StreamMiner(SETTINGS, basket_options=basket_options(SETTINGS))
    miner.restore(stored.entries, [])
    (tick,) = miner.flush(0)
    assert tick.record.baskets == 3
    assert {(*rule.antecedent, *rule.consequent, rule.count) for rule in tick.changes} == {
        ("jam", "tea", 3),
        ("tea", "jam", 3),
    }

    assert items(merged([resumed(stored).take_ready(())])) == [["bun", "milk", "tea"]]


@pytest.mark.parametrize("lost", RECORDS)
def test_the_loss_of_any_record_is_noticed(lost):
    with pytest.raises(StateError, match=r"damaged.*streammine reset"):
        ShardState(SETTINGS, 0).load({key: value for key, value in RECORDS.items() if key != lost}, SOURCE)


@pytest.mark.parametrize(
    ("source", "changes", "message"),
    [
        (SOURCE._replace(name="returns"), {}, "from the topic sales"),
        (SOURCE._replace(id="another"), {}, "an earlier topic"),
        (SOURCE, {"keyed_by_segment": True}, "without --keyed-by-segment"),
    ],
)
def test_state_of_another_run_is_refused(source, changes, message):
    with pytest.raises(SettingsError, match=message):
        ShardState(SETTINGS.model_copy(update=changes), 0).load(RECORDS, source)


def test_a_topic_that_had_no_id_may_gain_one():
    checkpoint = json.loads(RECORDS[b"checkpoint"]) | {"input_topic_id": "None"}
    assert ShardState(SETTINGS, 0).load(RECORDS | {b"checkpoint": json.dumps(checkpoint).encode()}, SOURCE)


def read_with_restarts(table, source, partitions, seed):
    """Return what was committed, when the input is read in random fetches and often dropped for what is stored."""
    draw = random.Random(seed)
    used, state = [], None
    while True:
        if not state or draw.random() < 0.2:
            state = ShardState(SETTINGS, 0)
            shard_input = resumed(state.load(table, source))
        number = draw.randrange(2)
        values = list(enumerate(partitions[number]))[shard_input.unread[number] :][: draw.randint(1, 300)]
        if values:
            records = Fetched.of(number, [OpenBatch.of_one(offset, 1, None, value) for offset, value in values])
            shard_input.add(records)
        lagging = [each for each in range(2) if shard_input.unread[each] < len(partitions[each])]
        if batch := shard_input.take_ready(lagging):
            used += [(each.source[-3:], each.number, *each.items) for each in batch.baskets]
            used += [(each.source[-3:], each.number, each.raw) for each in batch.rejected]
        for record in state.changes({}, shard_input.position(), source):
            assert CARD.encode() not in (record.value or b"")
            table = {key: value for key, value in (table | {record.key: record.value}).items() if value is not None}
        if not lagging:
            return used, table


def sales(start, count):
    """Baskets, with a bad record and one of two baskets now and then."""
    for n in range(count):
        sale = {"id": n, "ts": start + 60 * n, "items": ["tea"], "card": CARD}
        record = {"orders": [sale, sale | {"ts": sale["ts"] + 90, "items": ["jam"]}]} if n % 3 == 0 else sale
        yield b"{bad" if n % 7 == 0 else json.dumps(record).encode()


@pytest.mark.parametrize("seed", range(3))
def test_only_offsets_are_stored_yet_each_record_is_used_once(seed, monkeypatch):
    monkeypatch.setattr(ordering, "_HELD_IN_ALL", 200)
    partitions = [list(sales(1_700_000_000 + lead, 1_000)) for lead in (0, 20_000)]
    used, table = read_with_restarts({}, SOURCE, partitions, seed)
    held = [[b"{bad"] if n % 7 == 0 else ["tea"] if n % 3 else ["tea", "jam"] for n in range(1_000)]
    assert Counter(used) == Counter(
        (part, n, each) for part in ("[0]", "[1]") for n in range(1_000) for each in held[n]
    )
    assert table.keys() == {b"checkpoint"}


@pytest.mark.parametrize("seed", range(3))
def test_baskets_that_version_1_held_wait_for_their_turn_through_restarts(seed, monkeypatch):
    monkeypatch.setattr(ordering, "_HELD_IN_ALL", 200)
    table = state_of("topics-v1-read-ahead")
    checkpoint = json.loads(table[b"checkpoint"])
    source = Topic(checkpoint["input_topic"], checkpoint["input_topic_id"], 2)
    partitions = [list(sales(1_700_050_000, 2_500)), list(sales(1_700_200_000, 1_500))]
    used, after = read_with_restarts(table, source, partitions, seed)
    old = resumed(ShardState(SETTINGS, 0).load(table, source)).take_ready(()).baskets
    assert len(old) == 92 + 1_001
    carried = [each for each in used if each[1] < checkpoint["offsets"][each[0][1]]]
    assert Counter(carried) == Counter((each.source[-3:], each.number, *each.items) for each in old)
    assert table.keys() - after.keys() == {b"pending/0"}


def test_the_order_of_dates_is_stored():
    first, state = resumed(None), ShardState(SETTINGS, 0)

    def time_of(shard_input, date):
        value = json.dumps({"ts": date, "items": ["tea"]}).encode()
        (basket,) = shard_input.decoder.decode(Fetched.of(0, [OpenBatch.of_one(0, 1, None, value)])).baskets
        return basket.time

    earlier = time_of(first, "31/01/2024")
    table = {record.key: record.value for record in state.changes({}, first.position(), SOURCE)}
    assert time_of(resumed(state.load(table, SOURCE)), "01/02/2024") == earlier + 86_400
