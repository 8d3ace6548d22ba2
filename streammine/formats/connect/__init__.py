"""Records as Kafka Connect and Debezium write them, each of which tells of a change to one row of a table."""

from streammine.formats.connect.changes import ChangeReader
from streammine.formats.connect.envelopes import is_wrapped, unwrap, with_key
from streammine.formats.connect.logical_types import (
    DEBEZIUM_TYPES,
    LOGICAL_TYPES,
    convert_or_describe,
    is_debezium_schema,
)

__all__ = [
    "DEBEZIUM_TYPES",
    "LOGICAL_TYPES",
    "ChangeReader",
    "convert_or_describe",
    "is_debezium_schema",
    "is_wrapped",
    "unwrap",
    "with_key",
]
