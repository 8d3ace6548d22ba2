"""Our packing of records, against the client's own."""

import random

import pytest
from kafka.partitioner import murmur2
from kafka.record.memory_records import MemoryRecordsBuilder

from streammine.transport.kafka.client import FieldColumn, Outgoing, OutgoingColumns, partitions_of
from streammine.transport.kafka.client.packing import batches

NOW = 1_700_000_000_000


def by_the_client(records, size, compression):
    builders = [MemoryRecordsBuilder(2, compression, size)]
    for record in records:
        while not builders[-1].append(NOW, record.key, record.value, record.headers):
            builders.append(MemoryRecordsBuilder(2, compression, size))
    return builders


def closed(builders):
    for builder in builders:
        builder.close()
        yield builder.next_offset(), bytes(builder.buffer())


@pytest.mark.parametrize("compression", [0, 3])
@pytest.mark.parametrize("size", [200, 5_000, 900_000])
def test_the_batches_are_those_of_the_client(size, compression):
    draw = random.Random(size)
    headers = [None, [], [("shard", b"0/1")], [("détail", b""), ("part", b"x" * 200)]]

    def field():
        return draw.choice([None, b"", draw.randbytes(draw.choice([1, 63, 64, 300, 9_000]))])

    records = [Outgoing("rules", field(), field(), draw.choice(headers)) for _ in range(500)]
    ours = batches(OutgoingColumns.of("rules", 0, records), size, compression, NOW)
    assert list(closed(ours)) == list(closed(by_the_client(records, size, compression)))


def test_the_partitions_are_those_of_the_client():
    draw = random.Random(0)
    keys = [None, *(draw.randbytes(length) for length in range(200))]
    expected = [(murmur2(key or b"") & 0x7FFFFFFF) % 997 for key in keys]
    assert partitions_of(FieldColumn.of(keys), 997).tolist() == expected
