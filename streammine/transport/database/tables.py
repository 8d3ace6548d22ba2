"""The tables, whose columns are the fields of the JSON records, and the rows that go into them."""

import math
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import inspect as kinds
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, String, Table, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.types import TypeEngine

from streammine.model import Added, RuleKey, Signal
from streammine.rules import Companions

VERSION = 1
"""A record may gain fields without a new version, since a run adds the columns that are missing."""

MYSQL = ("mysql", "mariadb")
MYSQL_COLLATION = "utf8mb4_bin"

Row = dict[str, Any]

_LIST = JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")
_TYPES: dict[type, TypeEngine[Any]] = {
    kinds.BoolType: Boolean(),
    kinds.IntType: BigInteger(),
    kinds.FloatType: Double(),
    kinds.ListType: _LIST,
    kinds.VarTupleType: _LIST,
}
_OPTIONS: dict[str, Any] = {f"{dialect}_collate": MYSQL_COLLATION for dialect in MYSQL}

metadata = MetaData()


def _sql_type(kind: kinds.Type) -> TypeEngine[Any]:
    """Return the column type for a field. One that may be of several types, None aside, is text."""
    choices = kind.types if isinstance(kind, kinds.UnionType) else (kind,)
    types = [type(choice) for choice in choices if not isinstance(choice, kinds.NoneType)]
    return _TYPES.get(types[0], Text()) if len(types) == 1 else Text()


def _table(name: str, record: type) -> Table:
    struct = kinds.type_info(record)
    assert isinstance(struct, kinds.StructType)
    columns = [Column(field.encode_name, _sql_type(field.type)) for field in struct.fields]
    columns += [Column("shard", Integer), Column("id", String(32), primary_key=True)]
    return Table(name, metadata, *columns, **_OPTIONS)


RULES = _table("streammine_rules", Added)
COMPANIONS = _table("streammine_companions", Companions)
SIGNALS = _table("streammine_signals", Signal)
OWNERS = Table(
    "streammine_owners",
    metadata,
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("run", String(300), nullable=False),
    Column("epoch", BigInteger, nullable=False),
    Column("version", Integer, nullable=False),
    **_OPTIONS,
)
for _name in ("item", "segment"):  # PostgreSQL's usual index refuses a long name.
    Index(
        f"streammine_companions_{_name}",
        COMPANIONS.c[_name],
        postgresql_using="hash",
        mysql_length=191,
        mariadb_length=191,
    )

_TEXT_COLUMNS = {
    table: [column.name for column in table.c if isinstance(column.type, Text)] for table in metadata.tables.values()
}


def id_of(*identity: object) -> str:
    """Return a row's primary key: a hash, since what identifies a rule may be too long for an index."""
    return blake2b(msgspec.json.encode(identity), digest_size=16).hexdigest()


def rule_id(rule: RuleKey) -> str:
    return id_of(rule.segment, rule.antecedent, rule.consequent)


def row_of(table: Table, record: msgspec.Struct, shard: int, row_id: str) -> Row:
    """Return the row as the database would give it back. What JSON has as null or lacks is NULL."""
    fields = msgspec.to_builtins(record) | {"shard": shard, "id": row_id}
    row = {name: _stored(fields.get(name)) for name in table.c.keys()}  # noqa: SIM118
    return row | {name: str(row[name]) for name in _TEXT_COLUMNS[table] if row[name] is not None}


def _stored(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return list(value) if isinstance(value, tuple) else value
