"""Opens a Parquet file, whether it holds sales or a catalog."""

from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa

from streammine.errors import InputError

_UTC_TIME = pa.timestamp("us", "UTC")
Tables = Callable[[list[str], int], Iterable[pa.Table]]
"""Given the names of columns and a number of rows, it returns those columns in tables of up to so many rows."""


def parquet_tables(file: BinaryIO, name: str) -> tuple[pa.Schema, Tables]:
    """Return the schema of a Parquet file, and a way to read it. Arrow gets an open file, so it fetches nothing."""
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> InputError:
        return InputError(f"{name} is a damaged Parquet file: {error}")

    def tables(columns: list[str], rows: int) -> Iterator[pa.Table]:
        try:
            for batch in parquet.iter_batches(rows, columns=columns):
                kinds = [each.with_type(_UTC_TIME) if each.name in in_utc else each for each in batch.schema]
                yield pa.table(batch).cast(pa.schema(kinds))
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from None

    try:
        parquet = ParquetFile(file, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from None
    in_utc = {column.path for column in parquet.schema if column.physical_type == "INT96"}  # as Spark and Hive write it
    return parquet.schema_arrow, tables
