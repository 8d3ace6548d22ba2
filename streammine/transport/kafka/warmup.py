"""Compiles or loads what it takes to read and write topics."""

from importlib import import_module

from streammine.model import Removed
from streammine.transport.kafka.client import Fetched, OpenBatch, partitions_of
from streammine.transport.kafka.topics.rule_records import keys_and_values


def warm_up() -> None:
    """A run calls it while it waits for Kafka's first answers."""
    import_module("streammine.formats.readers.json_blocks")
    Fetched.of(0, [OpenBatch.of_one(0, 0, None, b"tea")]).column("value")
    keys, _ = keys_and_values([Removed(None, ("tea",), ("jam",))])
    partitions_of(keys, 1)
