"""Takes a row out of Kafka Connect's envelope and Debezium's, with what they say of the change to it."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from streammine.formats.connect.logical_types import (
    DEBEZIUM_TYPES,
    LOGICAL_TYPES,
    by_schema,
    is_debezium_schema,
    self_described,
)
from streammine.formats.records import BadRecord, quoted
from streammine.formats.values.json import decode

_KEY = "__message_key"
_VALUE = "__message_value"
_MARKS = frozenset({_KEY, "__op", "__deleted"})
_ID_KEY = re.compile(rb'\{"id":[^,]+\}')
_INSERTS = ("c", "r")  # created, or read by a snapshot
_ROW_VERSION = re.compile(r"AA[\w+/-]{9}=|00[0-9a-f]{14}")
"""SQL Server's counter of changes, in base64 or hex. Its column is called `timestamp` unless it is given a name."""


class RowChange(NamedTuple):
    """What happened to one row."""

    before: Any
    """The row as it was, if that is told. By default a database tells only its key, and blanks the other columns."""
    after: Any
    """The row as it is. None if it was deleted."""
    key: dict[str, Any] | None
    """The columns of the message's key."""
    op: str | None
    """Debezium's letter for the change. None if the record has none, as a tombstone does not."""
    is_captured: bool
    """It comes from a table's log, so a later record may change the same row."""
    has_schema: bool

    @property
    def row(self) -> Any:
        return self.before if self.after is None else self.after


def is_wrapped(record: Any) -> bool:
    """Return whether a JSON value must go through `unwrap`."""
    if not isinstance(record, dict):
        return False
    is_from_mongodb = isinstance(record.get("_id"), dict)
    return is_from_mongodb or _has_schema(record) or _is_event(record) or not _MARKS.isdisjoint(record)


def with_key(key: bytes, value: bytes | None, *, from_debezium: bool) -> bytes | None:
    """Return a message's JSON value, joined with its JSON key if that may be the key of a table's row."""
    if not key.startswith(b"{"):
        return value
    from_debezium = from_debezium or b'.Key"' in key  # As it names the key's schema.
    is_marked = not value or from_debezium or b'"op"' in value or b'"__op"' in value or b'"__deleted"' in value
    # With no schema, all that shows a flattened change to a line item is that the key is the line's own id.
    if not (is_marked or (value and _ID_KEY.fullmatch(key) and key[1:-1] in value and b"[" not in value)):
        return value
    try:
        decode(key)
    except BadRecord:
        return value
    sure = b"true" if from_debezium else b"false"
    return b'{"%s":%s,"debezium":%s,"%s":%s}' % (_KEY.encode(), key, sure, _VALUE.encode(), value or b"null")


def unwrap(record: Any) -> RowChange:
    """Return the change that a record tells of. Raises `BadRecord` if it is one that cannot be applied."""
    key = None
    is_captured = False
    if isinstance(record, dict) and _KEY in record:
        key = _payload(record[_KEY])
        is_captured = record.get("debezium") is True
        record = record.get(_VALUE)
        key = key if isinstance(key, dict) else None
    has_schema = _has_schema(record) and record["schema"] is not None
    before = None
    after = _payload(record, from_debezium=is_captured)
    op = None
    if _is_event(after):
        before, after, op = _document(after.get("before")), _document(after.get("after")), after["op"]
    elif isinstance(after, dict):  # Debezium's flattening transform may have added these.
        op = "d" if str(after.get("__deleted")).lower() == "true" else after.get("__op")
        is_captured = is_captured or "__deleted" in after
        before, after = (after, None) if op == "d" else (None, after)
    if op is not None and (op not in (*_INSERTS, "u", "d") or (after is None) != (op == "d")):
        raise BadRecord("bad_change", f"the change {quoted(op)} is not a row's insert, update or delete")
    is_captured = is_captured or op is not None or after is None
    return RowChange(_plain(before), _plain(after), key, "c" if op in _INSERTS else op, is_captured, has_schema)


def _has_schema(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() == {"schema", "payload"}


def _is_event(record: Any) -> bool:
    return isinstance(record, dict) and "op" in record and ("after" in record or "before" in record)


def _payload(record: Any, *, from_debezium: bool = False) -> Any:
    if not _has_schema(record):
        return record
    payload = record["payload"]
    schema = record["schema"] if isinstance(record["schema"], dict) else {}
    is_marked = _is_event(payload) or (isinstance(payload, dict) and not _MARKS.isdisjoint(payload))
    from_debezium = from_debezium or is_marked or is_debezium_schema(schema.get("name"))
    return _document(by_schema(payload, schema, DEBEZIUM_TYPES if from_debezium else LOGICAL_TYPES))


def _document(value: Any) -> Any:
    """Return the value, decoded if it came as JSON in a string, as MongoDB's documents do."""
    return decode(value.encode()) if isinstance(value, str) else value


def _plain(row: Any) -> Any:
    """Return the row with its JSON columns, which come as strings, and its self-described values decoded."""
    if isinstance(row, dict):
        row = {name: value for name, value in row.items() if not _is_row_version(name, value)}
        for name, value in row.items():
            if isinstance(value, str) and value.startswith(("[", "{")):
                with suppress(BadRecord):
                    row[name] = decode(value.encode())
    return self_described(row)


def _is_row_version(name: str, value: Any) -> bool:
    return name.lower() == "timestamp" and isinstance(value, str) and bool(_ROW_VERSION.fullmatch(value))
