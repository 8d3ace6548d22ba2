"""Our reader of record batches, against the client's writer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.record import MemoryRecords, MemoryRecordsBuilder
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from streammine.transport.kafka.client.consumer import _Fetcher
from streammine.transport.kafka.client.fetched import Fetched, OpenBatch

fields = st.none() | st.binary(max_size=20) | st.sampled_from([63, 64, 8_191, 8_192, 70_000]).map(bytes)
records = st.tuples(st.integers(1, 2**42), fields, fields, st.dictionaries(st.text(max_size=5), fields, max_size=3))


@given(st.lists(records, min_size=1, max_size=8), st.sampled_from(range(5)))
def test_records_come_back_as_written(written, codec):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, batch_size=10**8)
    for at, (timestamp, key, value, headers) in enumerate(written):
        builder.append(at * 50, timestamp, key, value, list(headers.items()))
    read = Fetched.of(3, [OpenBatch.of(DefaultRecordBatch(builder.build()))])
    assert list(read.column("key")) == [key or b"" for _, key, _, _ in written]
    assert list(read.column("value")) == [value or b"" for _, _, value, _ in written]
    assert [(record.partition, record.offset) for record in read] == [(3, at * 50) for at in range(len(written))]
    for record, (timestamp, key, value, headers) in zip(read, written, strict=True):
        assert (record.timestamp, record.key, record.value) == (timestamp, key, value)
        assert {name: record.header(name.encode()) for name in headers} == headers
        assert record.header(b"absent") is None


def batch_of(values, offset, magic=2, codec=0):
    builder = MemoryRecordsBuilder(magic, codec, 10**6)
    for value in values:
        builder.append(1_000, None, value)
    builder.close()
    return offset.to_bytes(8) + bytes(builder.buffer())[8:]


def fetched(data, offset=0):
    (records,) = _Fetcher.PartitionRecords(offset, TopicPartition("sales", 0), MemoryRecords(data)).take(100)
    return list(records)


def test_a_fetch_may_start_within_a_batch():
    records = fetched(batch_of([b"tea", b"jam", b"bun"], 5), offset=6)
    assert [(record.offset, record.value) for record in records] == [(6, b"jam"), (7, b"bun")]


@given(st.integers(0, 100), st.binary(min_size=1, max_size=12))
def test_malformed_records_point_nowhere_outside_their_batch(at, noise):
    first = OpenBatch.of(DefaultRecordBatch(batch_of([b"tea", b"jam", b"bun"], 0)))
    body = bytes(first.body)
    at %= len(body)
    spoilt = first._replace(body=body[:at] + noise + body[at + 1 :])
    *records, last = read = Fetched.of(0, [spoilt, OpenBatch.of_one(9, 0, None, b"oil")], first_offset=-(2**63))
    assert (last.offset, last.value, last.damage) == (9, b"oil", None)
    assert len(records) == (1 if read.damage else 3)
    assert all((record.value or b"") in spoilt.body for record in records)


@pytest.mark.parametrize("magic", [0, 1])
def test_records_from_before_kafka_0_11_are_read(magic):
    records = fetched(batch_of([b"old"], 0, magic) + batch_of([b"new"], 1))
    assert [(record.offset, record.value) for record in records] == [(0, b"old"), (1, b"new")]


def test_a_damaged_batch_is_marked_and_those_behind_it_are_read():
    spoilt = batch_of([b"tea", b"jam"], 0).replace(b"jam", b"ham")
    damaged, after = fetched(spoilt + batch_of([b"bun"], 2))
    assert (damaged.offset, damaged.value) == (1, spoilt)
    assert "offsets 0 to 1" in damaged.damage
    assert (after.offset, after.value, after.damage) == (2, b"bun", None)
