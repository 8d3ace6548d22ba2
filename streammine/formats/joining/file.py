"""Joins the line items of a file, in which they may lie in any order.

Neighbouring lines of one basket with one time are a *run*, and are one row here, with a list of lines. Runs are sorted
by id, which brings each basket together, and baskets are then sorted by time. Both sorts spill to disk.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise, repeat

import numpy as np
import pyarrow as pa

from streammine.errors import SettingsError
from streammine.formats.columnar.arrays import run_starts, to_list
from streammine.formats.columnar.lines import RUNS, LineColumns
from streammine.formats.columnar.sorting import DiskSort
from streammine.formats.context import InputContext
from streammine.formats.joining.baskets import ENOUGH_TO_DOUBT_THE_ID, LONE_LINES, add_basket, point_out_span
from streammine.formats.records import BATCH_SIZE, MAX_BASKET_LINES, LineItem
from streammine.model import Basket, Batch, Quantity

_KEY = ["id", "segment"]
_LINE = np.dtype([("code", np.int32), ("quantity", np.int32)])
"""A line is the places of its code and its quantity among the distinct ones."""


class _LineValues:
    """The distinct codes with the item of each, and the distinct quantities with the sign of each."""

    def __init__(self, codes: list[str], quantities: list[Quantity], context: InputContext) -> None:
        self.codes, self.items = np.array(codes, object), np.array(context.items.of_codes(codes), object)
        self.are_items = self.items != ""
        self.quantities = np.array(quantities, object)
        self.signs = np.sign(self.quantities).astype(np.int8)


class FileJoiner:
    """Takes all the lines, and then gives the baskets."""

    def __init__(self, context: InputContext) -> None:
        self._context = context
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        """The place of each distinct code. A new one takes the next."""
        self._quantities: defaultdict[Quantity, int] = defaultdict(count().__next__)
        self._runs = DiskSort([*_KEY, "time", "number"])
        self._keyed: dict[str, LineItem] = {}
        """The last version of each line that has a key of its own."""
        self._lines = self._ids = 0

    def add(self, lines: Sequence[LineItem], columns: LineColumns | None) -> None:
        self._keyed |= {line.key: line for line in lines if line.key is not None}
        self._add_lines([line for line in lines if line.key is None])
        if columns:
            self._add_columns(columns)

    def baskets(self) -> Iterator[Batch]:
        """Yield the baskets, oldest first unless the input is alone. Those of equal time keep the order of the file."""
        self._add_lines([line for line in self._keyed.values() if line.id])
        lines = _LineValues([*self._codes], [*self._quantities], self._context)
        tables: Iterable[pa.Table] = map(self._joined, self._runs.sorted(together=_KEY))
        if not self._context.is_alone:
            by_time = DiskSort(["time", "number"])
            for table in tables:
                by_time.add(table)
            self._doubt_lone_lines()
            tables = by_time.sorted()
        yield from (self._batch(page, lines) for table in tables for page in table.to_batches(BATCH_SIZE))
        self._doubt_lone_lines()

    def _doubt_lone_lines(self) -> None:
        if self._ids == self._lines >= ENOUGH_TO_DOUBT_THE_ID and not self._context.settings.basket_field:
            raise SettingsError(f"{self._context.name}: {LONE_LINES}")

    def _add_columns(self, lines: LineColumns) -> None:
        code_at = np.fromiter(map(self._codes.__getitem__, lines.codes), np.int32)
        quantity_at = np.fromiter(map(self._quantities.__getitem__, lines.quantities), np.int32)
        packed = np.empty(len(lines.code_at), _LINE)
        packed["code"], packed["quantity"] = code_at[lines.code_at], quantity_at[lines.quantity_at]
        self._runs.add(_with_lines(lines.runs, lines.starts, packed))
        self._lines += len(packed)

    def _add_lines(self, lines: list[LineItem]) -> None:
        """Add line items that were read by row."""
        if lines:
            table = pa.table({name: [getattr(line, name) for line in lines] for name in RUNS.names}, RUNS)
            starts, each = run_starts(table.drop_columns("number")), np.arange(len(lines))
            codes, quantities = [line.item for line in lines], [line.quantity for line in lines]
            self._add_columns(LineColumns(table.take(starts), starts, codes, each, quantities, each))

    def _joined(self, runs: pa.Table) -> pa.Table:
        """Return a row for each basket. Lines with no time belong to the first basket with their id."""
        settings, firsts = self._context.settings, run_starts(runs.select(_KEY))
        times = runs["time"].to_numpy()  # NaN for none, which is sorted first
        self._ids += len(firsts)
        starts, ends = [firsts], np.append(firsts[1:], len(runs))
        earliest = np.fmin.reduceat(times, firsts)
        for at in np.flatnonzero(times[ends - 1] - earliest > settings.same_visit).tolist():
            starts.append(firsts[at] + _later_visits(times[firsts[at] : ends[at]], earliest[at], settings.same_visit))
        if len(starts) > 1:
            point_out_span(self._context, logging.WARNING)
        rows, (lines, offsets) = np.sort(np.concatenate(starts)), _lines_in(runs["lines"].combine_chunks())
        columns = {name: runs[name].take(rows) for name in ("id", "till", "segment")}
        columns["time"] = pa.array(np.fmin.reduceat(times, rows), from_pandas=True)
        columns["number"] = np.minimum.reduceat(runs["number"].to_numpy(), rows)
        return _with_lines(pa.table(columns, RUNS), offsets[rows], lines)

    def _batch(self, page: pa.RecordBatch, values: _LineValues) -> Batch:
        """Return the baskets of these rows. Most need no netting, and their items are picked out for all at once."""
        context, (lines, offsets) = self._context, _lines_in(page["lines"])
        code_at, signs = lines["code"], values.signs[lines["quantity"]]
        sold = values.are_items[code_at] & (signs > 0)
        names, bounds = values.items[code_at[sold]], np.append(0, np.cumsum(sold))[offsets]
        lists = [names[start:end].tolist() for start, end in pairwise(bounds.tolist())]
        ids = repeat(None) if context.is_alone else to_list(page["id"])
        tills, segments, times, numbers = (to_list(page[name]) for name in ("till", "segment", "time", "number"))
        baskets = list(
            map(Basket, lists, ids, times, segments, repeat(None), repeat(context.name), numbers, repeat(b""), tills)
        )

        is_plain = (np.minimum.reduceat(signs, offsets[:-1]) >= 0) & (np.diff(bounds) > 0) & (not context.is_amendable)
        is_plain &= np.diff(offsets) <= min(MAX_BASKET_LINES, context.settings.max_basket_items)
        batch, done = Batch(), 0
        for at in np.flatnonzero(~is_plain).tolist():
            batch.baskets += baskets[done:at]
            own, done = lines[offsets[at] : offsets[at + 1]], at + 1
            codes, quantities = values.codes[own["code"]].tolist(), values.quantities[own["quantity"]].tolist()
            add_basket(batch, baskets[at], codes, quantities, context)
        batch.baskets += baskets[done:]
        return batch


def _with_lines(table: pa.Table, starts: np.ndarray, lines: np.ndarray) -> pa.Table:
    """Return the table with the lines of each row as bytes, which Arrow moves far more quickly than a list."""
    offsets = np.append(starts, len(lines)) * _LINE.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(lines.view(np.uint8))]
    return table.append_column("lines", pa.Array.from_buffers(pa.large_binary(), len(starts), buffers))


def _lines_in(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return all the lines of a column, and where those of each row start, followed by their end."""
    _, offsets, data = column.buffers()
    starts = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset) // _LINE.itemsize
    return np.frombuffer(data, _LINE, starts[-1])[starts[0] :], starts - starts[0]


def _later_visits(times: np.ndarray, start: float, span: float) -> np.ndarray:
    """Return where, among the sorted times of one id, each basket after the first begins."""
    found = []
    for at, time in enumerate(times.tolist()):
        if time - start > span:
            found.append(at)
            start = time
    return np.array(found, np.int64)
