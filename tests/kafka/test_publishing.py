"""How changes become records, and records become transactions."""

import itertools
import time

import msgspec
from kafka.partitioner import murmur2

from streammine.model import Added, Removed, RuleKey, Updated
from streammine.transport.kafka.client import RECORDS_PER_GROUP, Outgoing, OutgoingColumns
from streammine.transport.kafka.topics.output import change_groups
from streammine.transport.kafka.topics.rule_records import keys_and_values
from streammine.transport.ports import Publication
from tests.kafka import shop
from tests.kafka.test_client_defects import writer_of

ODD_NAMES = ["tea", "]", '"', "\\", '\\"]', '"],"count":', "a\nb", "thé ☕", "\\\\", ","]


def test_any_name_gives_the_key_and_the_value_that_the_encoder_would():
    figures = [1, 2, 3, 4, *[0.5] * 9]
    changes = []
    for segment, left, right in itertools.product([None, *ODD_NAMES], ODD_NAMES, ODD_NAMES):
        identity = segment, (left, right), (right,)
        changes += Added(*identity, *figures), Updated(*identity, *figures, tick=2), Removed(*identity)
    keys, values = keys_and_values(changes)
    encode = msgspec.json.encode
    assert list(keys.items()) == [encode(RuleKey(each.segment, each.antecedent, each.consequent)) for each in changes]
    assert list(values.items()) == [None if isinstance(each, Removed) else encode(each) for each in changes]


def test_only_a_tick_that_is_too_large_for_a_group_is_split():
    sizes = [6_000, 0, 4_000, 1, RECORDS_PER_GROUP, 25_000, 5_000]
    ticks = [Publication([number] * size, None) for number, size in enumerate(sizes)]
    groups = change_groups(ticks)
    assert list(map(len, groups)) == [10_000, 1, 10_000, 10_000, 10_000, 10_000]
    assert list(itertools.chain(*groups)) == [change for tick in ticks for change in tick.changes]
    assert [len(tick.changes) for tick in ticks] == sizes


def test_an_old_transaction_ends_its_group_and_takes_no_other(pipeline):
    def group(*values):
        for value in values:
            yield OutgoingColumns.of(pipeline.output, 0, [Outgoing(pipeline.output, value, None)])
            time.sleep(0.2)

    pipeline.create(pipeline.output)
    with writer_of(pipeline, transaction_timeout_ms=5_000) as writer:
        assert writer.write_some([group(b"a", b"b"), group(b"c")]) == 1
    with writer_of(pipeline, transaction_timeout_ms=900_000) as writer:
        assert writer.write_some([group(b"c"), group(b"d")]) == 2
    assert [record.value() for record in pipeline.read(pipeline.output)] == [b"a", b"b", b"c", b"d"]


def test_a_rule_goes_where_java_would_put_it_and_stays_there_when_partitions_are_added(pipeline):
    sold = shop.some(2_000)
    pipeline.create(pipeline.input)
    pipeline.create(pipeline.output, 3, cleanup_policy="compact")
    pipeline.sell(sold[:500])
    first = pipeline.start()
    pipeline.expect()
    first.stop()
    earlier = {record.key() for record in pipeline.read(pipeline.output)}

    pipeline.grow(pipeline.output, 5)
    pipeline.sell(sold[500:])
    pipeline.start()
    pipeline.expect()
    records = pipeline.read(pipeline.output)
    assert {record.key() for record in records} > earlier
    for record in records:
        partitions = 3 if record.key() in earlier else 5
        assert record.partition() == (murmur2(record.key()) & 0x7FFFFFFF) % partitions


def test_a_topic_that_comes_to_refuse_large_batches_stops_the_run_and_loses_nothing(pipeline):
    sold = shop.some(2_000)
    pipeline.create(pipeline.input)
    pipeline.sell(sold[:500])
    first = pipeline.start()
    pipeline.expect()
    pipeline.configure(pipeline.output, max_message_bytes=100)
    pipeline.sell(sold[500:])
    assert first.wait() == 2
    assert "raise the topic's max.message.bytes" in first.log

    pipeline.configure(pipeline.output, max_message_bytes=1_000_000)
    pipeline.start()
    pipeline.expect()
