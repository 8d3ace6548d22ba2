"""The only code that imports kafka-python, and so the one place to look when upgrading it.

Its version is pinned because these modules use its private names to work around its defects.
tests/kafka/test_client_defects.py shows each defect, and fails once a new release has mended it.
"""

from kafka import TopicPartition

from streammine.transport.kafka.client.admin import Admin, Topic, TopicSpec
from streammine.transport.kafka.client.connection import connect
from streammine.transport.kafka.client.consumer import Consumer, scan, scan_columns
from streammine.transport.kafka.client.errors import Fenced
from streammine.transport.kafka.client.fetched import Fetched, warm_up
from streammine.transport.kafka.client.group import GroupMember
from streammine.transport.kafka.client.https import request
from streammine.transport.kafka.client.producer import RECORDS_PER_TRANSACTION, Producer, ShardWriter, partition_for
from streammine.transport.kafka.client.records import PART_BYTES, Incoming, Outgoing, read_varint

__all__ = [
    "PART_BYTES", "RECORDS_PER_TRANSACTION", "Admin", "Consumer", "Fenced", "Fetched", "GroupMember", "Incoming",
    "Outgoing", "Producer", "ShardWriter", "Topic", "TopicPartition", "TopicSpec", "connect", "partition_for",
    "read_varint", "request", "scan", "scan_columns", "warm_up",
]  # fmt: skip
