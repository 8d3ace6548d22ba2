"""Small operations on Arrow's columns."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.records import MAX_NAME_LENGTH
from streammine.formats.scanning.digests import digest_bytes
from streammine.formats.text.cells import cell_text


def as_text(column: pa.Array) -> pa.Array:
    """Return a column of any flat type as a file of text would spell it. A null is blank."""
    kind = column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        try:
            column.validate(full=True)
        except pa.ArrowInvalid:  # Some writers call any bytes text.
            return as_text(column.cast(pa.large_binary()))
    if pa.types.is_dictionary(kind):
        return as_text(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_timestamp(kind):
        text = column.cast(pa.timestamp("us" if kind.unit == "ns" else kind.unit), safe=False).cast(pa.string())
        column = pc.binary_join_element_wise(text, "Z", "") if kind.tz else text
    elif pa.types.is_time(kind):
        column = column.cast(pa.time64("us"), safe=False)
    elif pa.types.is_float32(kind):  # As one of Python's floats, 41.1 would be 41.099998474121094.
        return as_text(column.cast(pa.string()).cast(pa.float64()))
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind) or "binary" in str(kind) or "extension" in str(kind):
        return pa.array(map(cell_text, column.to_pylist()), pa.string())
    return column.cast(pa.string()).fill_null("")


def as_dictionary(column: pa.Array) -> pa.DictionaryArray:
    """Return each distinct value once, null too, with each row's place among them."""
    return column if pa.types.is_dictionary(column.type) else column.dictionary_encode(null_encoding="encode")


def contiguous(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_list(column: pa.Array) -> list[Any]:
    """Return what `to_pylist` would, several times as quickly."""
    if column.null_count == len(column):
        return [None] * len(column)
    values: list[Any] = column.to_pylist() if column.null_count else column.to_numpy(zero_copy_only=False).tolist()
    return values


def flags(column: pa.Array) -> np.ndarray:
    """Return a column of truth values as an array, with False for null."""
    return np.array(column.fill_null(False), bool)


def are_digits(codes: pa.Array) -> bool:
    """Return whether all the codes are digits, and so need no cleaning. A shop has more than its cache would hold."""
    return bool(
        pc.ascii_is_decimal(codes).false_count == 0 and pc.max(pc.binary_length(codes)).as_py() <= MAX_NAME_LENGTH
    )


def digests(column: pa.Array) -> np.ndarray:
    """Return what `digest_texts` would for a column of text."""
    column = column.fill_null("").cast(pa.large_string())
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
    return digest_bytes(np.frombuffer(data or b"", np.uint8), bounds)


def run_starts(table: pa.Table) -> np.ndarray:
    """Return the first row, and each that differs from the row before it."""
    differs = np.zeros(len(table), bool)
    differs[:1] = True
    for column in table.columns:
        if pa.types.is_dictionary(column.type) and not column.null_count:
            places = np.asarray(contiguous(column).indices)
            differs[1:] |= places[1:] != places[:-1]
            continue
        if 0 < column.null_count < len(column):
            differs[1:] |= np.diff(flags(column.is_null()))
        if column.null_count < len(column):
            differs[1:] |= flags(pc.not_equal(column[1:], column[:-1]))
    return np.flatnonzero(differs)


def taken(column: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return these rows, which rise. A dictionary keeps only their values, in their order, as `distinct` needs."""
    if len(rows) == len(column):
        return column
    if not pa.types.is_dictionary(column.type):
        return column.take(rows)
    places = column.indices.take(rows).dictionary_encode()
    return pa.DictionaryArray.from_arrays(places.indices, column.dictionary.take(places.dictionary), safe=False)


def distinct(columns: list[pa.Array]) -> tuple[list[list[str]], np.ndarray]:
    """Return the distinct rows of these columns, as texts by column, and each row's place among them."""
    texts, places = distinct_columns(columns)
    return list(map(to_list, texts)), places


def distinct_columns(columns: list[pa.Array]) -> tuple[list[pa.Array], np.ndarray]:
    encoded = list(map(as_dictionary, columns))
    first, *others = encoded
    places = np.asarray(first.indices)
    if not others:
        return [as_text(first.dictionary)], places
    for other in others:
        pairs = places.astype(np.int64) * len(other.dictionary) + np.asarray(other.indices)
        numbered = pa.array(pairs).dictionary_encode()
        places = np.asarray(numbered.indices)
    rows = np.empty(len(numbered.dictionary), np.int64)
    rows[places] = np.arange(len(places))
    return [as_text(column.take(rows)) for column in encoded], places


def text_rows(table: pa.Table) -> list[list[str]]:
    """Return the cells of each row. Those of a column of lists are blank."""
    columns = map(contiguous, table.columns)
    texts = ([""] * len(each) if pa.types.is_nested(each.type) else to_list(as_text(each)) for each in columns)
    return list(map(list, zip(*texts, strict=True)))
