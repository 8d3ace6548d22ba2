"""The format of the state topic. state-v1.json holds the records of a real run, and must stay readable."""

import base64
import json
import os
from pathlib import Path

import pytest

from streammine.daemon.loop import basket_options
from streammine.errors import SettingsError, StateError
from streammine.formats import MessageFeed
from streammine.model import Basket
from streammine.settings.commands import RunSettings
from streammine.stream import StreamMiner
from streammine.transport.kafka.client import Topic
from streammine.transport.kafka.reading.shard_input import PendingBaskets
from streammine.transport.kafka.topics.state import ShardState
from tests.formats.support import drained

SAMPLE = json.loads(Path(__file__).with_name("state-v1.json").read_text())
RECORDS = {key.encode(): base64.b64decode(value) for key, value in SAMPLE.items()}
SOURCE = Topic("sales", json.loads(RECORDS[b"checkpoint"])["input_topic_id"], 2)
SETTINGS = RunSettings(
    bootstrap_servers="kafka", input_topic="sales", output_topic="rules", basket_field="receipt", min_count=2
)


def test_the_stored_sample_restores():
    stored = ShardState(SETTINGS, 0).load(RECORDS, SOURCE)
    assert stored.offsets == {0: 4, 1: 5}

    miner = StreamMiner(SETTINGS, basket_options=basket_options(SETTINGS))
    miner.restore(stored.entries, [])
    (tick,) = miner.flush(0)
    assert tick.record.baskets == 3
    assert {(*rule.antecedent, *rule.consequent, rule.count) for rule in tick.changes} == {
        ("jam", "tea", 3),
        ("tea", "jam", 3),
    }

    feed = MessageFeed(SETTINGS)
    feed.load(stored.pending.half_built)
    assert [sorted(basket.items) for basket in drained(feed).baskets] == [["bun", "milk", "tea"]]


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


def test_pending_baskets_may_outgrow_a_message_and_shrink_again():
    state, table = ShardState(SETTINGS, 0), {}
    held = {0: [Basket(["tea"], "7", 1.5, "north", 2.5, "sales[0]", 9, b"raw")], 1: []}
    for size, entries in [(2_500_000, {"a": b"1", "b": b"2"}), (10, {"a": None})]:
        pending = PendingBaskets(os.urandom(size), held)
        for record in state.changes(entries, pending, {0: size}, SOURCE):
            assert len(record.value or b"") < 1_000_000
            table[record.key] = record.value
        live = {key: value for key, value in table.items() if value is not None}
        stored = ShardState(SETTINGS, 0).load(live, SOURCE)
        assert (stored.pending, stored.offsets) == (pending, {0: size})
    assert live.keys() == {b"checkpoint", b"entry/b", b"pending/0"}
