"""Sorts more rows than memory holds."""

import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.arrays import run_starts

MEMORY_BYTES = 128 << 20
_PAGES = 128
"""What memory holds is written as so many pages."""


class DiskSort:
    """Sorts the tables that it is given as one. Nulls come first.

    Whenever memory is full, its rows are sorted and written to a temporary file as pages. Pages are read back in the
    order of their first rows, so whatever lies before the first row of the latest page is in its final place.
    """

    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        self._tables: list[pa.Table] = []
        self._size = 0
        self._file: IO[bytes] | None = None
        self._page_ends = [0]
        self._first_rows: list[pa.RecordBatch] = []

    def add(self, table: pa.Table) -> None:
        self._tables.append(table)
        self._size += table.nbytes
        if self._size > MEMORY_BYTES:
            self._spill()

    def sorted(self, together: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield all the rows in order. Those that agree in the columns `together` come in the same table."""
        if self._file is None:
            yield from filter(len, [self._take_sorted()] if self._tables else [])
            return
        self._spill()
        firsts = pa.Table.from_batches(self._first_rows)
        pages = self._order(firsts).tolist()
        rest = firsts.slice(0, 0)
        with self._file as file:
            for start in range(0, len(pages), step := _PAGES // 4):
                read = [self._read(file, page, firsts.schema) for page in pages[start : start + step]]
                table = pa.concat_tables([rest, pa.Table.from_batches(read)]).combine_chunks()
                order = self._order(table)
                table, final = table.take(order), int(np.argmax(order == len(table) - len(read[-1])))
                final = run_starts(table.slice(0, final + 1).select(together))[-1] if together else final
                rest = table.slice(final)
                yield from filter(len, [table.slice(0, final)])
        yield rest

    def _order(self, table: pa.Table) -> np.ndarray:
        order = pc.sort_indices(table, [(key, "ascending", "at_start") for key in self._keys])
        return np.asarray(order).astype(np.int64)

    def _take_sorted(self) -> pa.Table:
        table = pa.concat_tables(self._tables).combine_chunks()
        self._tables = []
        self._size = 0
        return table.take(self._order(table))

    def _spill(self) -> None:
        file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        if self._tables:
            table = self._take_sorted()
            for page in filter(len, table.to_batches(len(table) // _PAGES + 1)):
                self._page_ends.append(self._page_ends[-1] + file.write(page.serialize()))
                self._first_rows.append(page.take([0]))

    def _read(self, file: IO[bytes], page: int, schema: pa.Schema) -> pa.RecordBatch:
        start, end = self._page_ends[page : page + 2]
        file.seek(start)
        return pa.ipc.read_record_batch(file.read(end - start), schema)
