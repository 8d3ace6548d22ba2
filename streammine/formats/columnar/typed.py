"""Reads tables whose columns have names and types: Parquet files and data frames."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pyarrow as pa

from streammine.errors import InputError
from streammine.formats.arrays import as_text, contiguous, text_rows, to_list
from streammine.formats.audit import Audit
from streammine.formats.columnar.lines import ColumnReader
from streammine.formats.context import InputContext
from streammine.formats.parquet import Tables, parquet_tables
from streammine.formats.planning.fields import choose_record_fields, first_step
from streammine.formats.planning.plan import Plan
from streammine.formats.planning.text import plan_columns
from streammine.formats.readers.checked import CheckedReader, read_records
from streammine.formats.records import BATCH_SIZE, ColumnBlock, Reading
from streammine.formats.text.cells import cell_text
from streammine.formats.text.head import SAMPLE_LINES
from streammine.formats.values.json import encode, is_nested, plain
from streammine.model import tidy

BLOCK_ROWS = 1 << 19
_FIRST_ROW = 2


def read_parquet(file: BinaryIO, context: InputContext) -> Iterator[Reading]:
    try:
        yield from _read(*parquet_tables(file, context.name), context)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError, UnicodeError) as error:
        raise InputError(f"{context.name} has a column that cannot be read: {error}") from None


def read_frame(header: Sequence[object], columns: Iterable[Any], context: InputContext) -> Iterator[Reading]:
    """Read the columns of a pandas or polars frame, or any sequences of values."""
    table = pa.table(list(map(_to_arrow, columns)), list(map(cell_text, header)))

    def tables(columns: list[str], rows: int) -> Iterator[pa.Table]:
        chosen = table.select([at for at, name in enumerate(table.column_names) if name in columns])
        return (chosen.slice(start, rows) for start in range(0, len(table), rows))

    return _read(table.schema, tables, context)


def _to_arrow(column: Any) -> pa.Array:
    """Return a frame's column as it is, or as text if Arrow has no one type for its values."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        is_typed = hasattr(column, "to_arrow") and not column.dtype.is_object()
        return column.to_arrow() if is_typed else pa.array(column, from_pandas=True)
    texts = (encode(cell) if is_nested(cell) else cell_text(cell).encode(errors="backslashreplace") for cell in column)
    return pa.array(texts, pa.string())


def _read(schema: pa.Schema, tables: Tables, context: InputContext) -> Iterator[Reading]:
    """Yield what the rows hold. They are numbered as if a header were line 1, unless they are read as JSON."""
    first = next(iter(tables(schema.names, SAMPLE_LINES)), None)
    if first is None:
        return
    fields = choose_record_fields(schema.names, context.settings)
    nested = {each.name for each in schema if pa.types.is_nested(each.type)}
    if fields.item in nested or any(first_step(name) in nested - {name} for name in fields.names):
        records = chain.from_iterable(map(_json_records, tables(schema.names, BATCH_SIZE)))
        yield from read_records(records, Plan("JSON"), context)
        return
    plan = plan_columns(list(map(tidy, schema.names)), [list(map(tidy, row)) for row in text_rows(first)], context)
    context.announce(plan)
    if not plan.suits_columns:
        rows = chain.from_iterable(map(text_rows, tables(schema.names, BATCH_SIZE)))
        yield from read_records(map(msgspec.json.encode, rows), plan, context, number=_FIRST_ROW)
        return
    plan = context.as_read(plan)
    used = {name: schema.names[plan.header.index(name)] for name in sorted(plan.columns, key=plan.header.index)}
    audit = Audit(context, partial(_rows_by_number, schema.names, tables))
    reader = CheckedReader(ColumnReader(context, replace(plan, header=tuple(used))), audit=audit)
    number = _FIRST_ROW
    for table in tables(list(used.values()), BLOCK_ROWS):
        table = pa.table({name: _comparable(table[table.column_names.index(used[name])]) for name in used})
        numbers = np.arange(number, number := number + len(table))
        yield from reader.read(ColumnBlock(numbers, table, partial(_records_at, table)))
    yield from reader.finish()


def _rows_by_number(names: list[str], tables: Tables, numbers: list[int]) -> list[dict[str, str]]:
    """Return all the cells of these rows, in a pass of their own."""
    rows: list[list[str]] = []
    places = np.array(numbers) - _FIRST_ROW
    for table in tables(names, BLOCK_ROWS):
        rows += text_rows(table.take(places[(places >= 0) & (places < len(table))]))
        places -= len(table)
    return [dict(zip(map(tidy, names), row, strict=True)) for row in rows]


def _comparable(column: pa.ChunkedArray) -> pa.Array:
    """Return the column in a type whose values Arrow can compare and hash."""
    kind = column.type
    array = contiguous(column)
    if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
        return array
    if pa.types.is_nested(kind):
        return pa.nulls(len(array), "string")
    return as_text(array.dictionary_encode() if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else array)


def _records_at(table: pa.Table, rows: Sequence[int]) -> list[bytes]:
    return list(map(msgspec.json.encode, text_rows(table.take(list(rows)))))


def _json_records(table: pa.Table) -> Iterator[bytes]:
    columns = [_json_values(contiguous(column)) for column in table.columns]
    return (msgspec.json.encode(dict(zip(table.column_names, row, strict=True))) for row in zip(*columns, strict=True))


def _json_values(column: pa.Array) -> Iterable[object]:
    """Return the values of a column as JSON can hold them."""
    if not pa.types.is_nested(column.type):
        return to_list(as_text(column))
    values: list[object] = column.cast(_without_times(column.type)).to_pylist()
    return map(plain, values) if re.search("double|float|decimal|binary|extension", str(column.type)) else values


def _without_times(kind: pa.DataType) -> pa.DataType:
    """Return the type with text for each time inside it, since Python's own do not hold them all."""
    if pa.types.is_struct(kind):
        return pa.struct([each.with_type(_without_times(each.type)) for each in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_without_times(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind
