"""The only code that imports kafka-python, and so the one place to look when upgrading it.

Its version is pinned because these modules use its private names to work around its defects.
tests/kafka/test_client_defects.py shows each defect, and fails once a new release has mended it.
"""

from kafka import TopicPartition

from streammine.transport.kafka.client.admin import Admin, Topic, TopicSpec
from streammine.transport.kafka.client.connection import connect
from streammine.transport.kafka.client.consumer import Consumer, scan, scan_columns
from streammine.transport.kafka.client.errors import Fenced
from streammine.transport.kafka.client.fetched import Fetched, OpenBatch
from streammine.transport.kafka.client.group import GroupMember
from streammine.transport.kafka.client.https import request
from streammine.transport.kafka.client.packing import partitions_of
from streammine.transport.kafka.client.producer import RECORDS_PER_GROUP, Producer, ShardWriter
from streammine.transport.kafka.client.records import (
    PART_BYTES,
    Bytes,
    FieldColumn,
    Incoming,
    Outgoing,
    OutgoingColumns,
    pack_headers,
    read_varint,
)

__all__ = [
    "PART_BYTES", "RECORDS_PER_GROUP", "Admin", "Bytes", "Consumer", "Fenced", "Fetched", "FieldColumn", "GroupMember",
    "Incoming", "OpenBatch", "Outgoing", "OutgoingColumns", "Producer", "ShardWriter", "Topic", "TopicPartition",
    "TopicSpec", "connect", "pack_headers", "partitions_of", "read_varint", "request", "scan", "scan_columns",
]  # fmt: skip
