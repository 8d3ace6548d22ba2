"""Turns the dates and decimals that Kafka Connect writes as counts and bytes into text and numbers."""

import re
from base64 import b64decode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial
from typing import Any

Convert = Callable[[Any, Any], Any]

_EPOCH = datetime(1970, 1, 1)
_ZERO_DATE = re.compile(r"1970-01-01([T ]00:00:00(\.0+)?)?(Z|\+00:00)?")
"""What Debezium sends for MySQL's `0000-00-00` in a column that cannot be null."""
_DATE_IN_UTC = re.compile(r"\d{4}-\d\d-\d\dZ")


def _date(days: int, _: object) -> str:
    return (_EPOCH + timedelta(days=days)).date().isoformat()


def _timestamp(per_second: int, count: int, _: object) -> str:
    """Return a wall-clock time, which has no zone and so is read in --timezone."""
    return (_EPOCH + timedelta(microseconds=count * 1_000_000 // per_second)).isoformat()


def _time_of_day(per_second: int, count: int, _: object) -> str:
    return _timestamp(per_second, count, None).partition("T")[2]


def _instant(milliseconds: int, _: object) -> str:
    return (_EPOCH.replace(tzinfo=UTC) + timedelta(milliseconds=milliseconds)).isoformat()


def _without_zone(text: str, _: object) -> str:
    """Return a wall-clock time to which `time.precision.mode=isostring` has added a Z."""
    return str.removesuffix(text, "Z")


def _structured(parts: dict[str, Any], _: object) -> str | None:
    """Return the date, the time or both that `time.precision.mode=structured` has taken apart."""
    if parts.get("year") == 0:  # MySQL's zero date
        return None
    day = date(parts["year"], parts["month"], parts["day"]) if "year" in parts else None
    if "hour" not in parts:
        return str(day)
    microseconds = (parts.get("nanos") or 0) // 10**3 + (parts.get("picoseconds") or 0) // 10**6
    zone = timezone(timedelta(seconds=parts["offsetSeconds"])) if "offsetSeconds" in parts else None
    clock = time(parts["hour"], parts["minute"], parts["second"], microseconds, zone)
    return (datetime.combine(day, clock) if day else clock).isoformat()


def _decimal(value: Any, parameters: Any) -> Any:
    """Return a number that came as the bytes of an integer, with its scale beside it or in the schema."""
    if isinstance(value, dict):
        value, parameters = value["value"], value
    if not isinstance(value, str | bytes):  # decimal.format=NUMERIC
        return value
    unscaled = int.from_bytes(value if isinstance(value, bytes) else b64decode(value, validate=True), signed=True)
    return Decimal(f"{unscaled}E{-int(parameters['scale'])}")


LOGICAL_TYPES: dict[str, Convert] = {
    "org.apache.kafka.connect.data.Date": _date,
    "org.apache.kafka.connect.data.Decimal": _decimal,
    "org.apache.kafka.connect.data.Time": partial(_time_of_day, 10**3),
    "org.apache.kafka.connect.data.Timestamp": _instant,
    "io.debezium.data.VariableScaleDecimal": _decimal,
    "io.debezium.time.Date": _date,
    "io.debezium.time.Time": partial(_time_of_day, 10**3),
    "io.debezium.time.MicroTime": partial(_time_of_day, 10**6),
    "io.debezium.time.NanoTime": partial(_time_of_day, 10**9),
    "io.debezium.time.Timestamp": partial(_timestamp, 10**3),
    "io.debezium.time.MicroTimestamp": partial(_timestamp, 10**6),
    "io.debezium.time.NanoTimestamp": partial(_timestamp, 10**9),
    "io.debezium.time.IsoTime": _without_zone,
    "io.debezium.time.IsoTimestamp": _without_zone,
}
"""By the name in a schema, the function of a value and the schema's parameters that gives text or a number."""
DEBEZIUM_TYPES = LOGICAL_TYPES | {"org.apache.kafka.connect.data.Timestamp": partial(_timestamp, 10**3)}
"""Other connectors put an instant in Connect's own type. Debezium uses it only for a column that has no zone."""


def is_debezium_schema(name: object) -> bool:
    """Return whether a record's schema is named as Debezium names that of an event, or of a row."""
    return str(name).endswith((".Envelope", ".Value"))


def by_schema(value: Any, schema: Any, types: dict[str, Convert]) -> Any:
    """Return the value with its logical types decoded."""
    if value is None or not isinstance(schema, dict):
        return value
    convert = types.get(str(schema.get("name")))
    if convert:
        return convert_or_describe(convert, value, schema.get("parameters"))
    if isinstance(value, list):
        return [by_schema(element, schema.get("items"), types) for element in value]
    if isinstance(value, dict) and isinstance(fields := schema.get("fields"), list):
        schemas = {str(field.get("field")): field for field in fields if isinstance(field, dict)}
        return {name: by_schema(inner, schemas.get(name), types) for name, inner in value.items()}
    return value


def convert_or_describe(convert: Convert, value: Any, parameters: Any) -> Any:
    """Return the converted value, or an object that no reader takes. PostgreSQL's `infinity` may be in any column."""
    try:
        return convert(value, parameters)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return {"unreadable": value}


def self_described(value: Any) -> Any:
    """Return the value with the types decoded that need no schema, such as MongoDB's extended JSON."""
    if isinstance(value, str):
        return _plain_date(value) if value[4:5] == "-" else value
    if isinstance(value, list):
        return list(map(self_described, value))
    if not isinstance(value, dict):
        return value
    if value.keys() - {"precision"} == {"scale", "value"}:
        return convert_or_describe(_decimal, value, None)
    if "specialValue" in value and ("year" in value or "hour" in value):
        text = convert_or_describe(_structured, value, None)
        return _plain_date(text) if isinstance(text, str) else text
    if len(value) == 1:
        ((name, inner),) = value.items()
        if name in _MONGO_TYPES:
            return convert_or_describe(_MONGO_TYPES[name], self_described(inner), None)
    return {name: self_described(inner) for name, inner in value.items()}


def _plain_date(text: str) -> str | None:
    if _ZERO_DATE.fullmatch(text):
        return None
    return _without_zone(text, None) if _DATE_IN_UTC.fullmatch(text) else text


_MONGO_TYPES: dict[str, Convert] = {
    "$date": lambda when, _: when if isinstance(when, str | None) else _instant(when, None),
    "$numberDecimal": lambda text, _: Decimal(text),
    "$numberDouble": lambda text, _: Decimal(text),
    "$numberInt": lambda text, _: int(text),
    "$numberLong": lambda text, _: int(text),
    "$oid": lambda text, _: str(text),
}
