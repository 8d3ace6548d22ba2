"""Brings together the line items of a file, in which they may lie in any order.

Neighbouring lines of one basket with one time are a *run*, and are one row here, with a list of lines. Runs are sorted
by id, which brings each order together, and orders are then sorted by time. Both sorts spill to disk.

A file states each order whole, unless it may have cut it. So each basket says what time the file covers. The orders of
the file's first and last lines may be cut whatever their times.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from streammine.baskets import Baskets, Batch
from streammine.baskets.digests import digest_texts
from streammine.errors import SettingsError
from streammine.formats.arrays import run_starts
from streammine.formats.columnar.sorting import DiskSort
from streammine.formats.context import InputContext
from streammine.formats.joining.advice import ENOUGH_TO_DOUBT_THE_ID, LONE_LINES, point_out_span
from streammine.formats.joining.orders import LINE, LINE_COLUMNS, OrderReader
from streammine.formats.line_columns import RUNS, LineColumns
from streammine.formats.records import LineItem, Use
from streammine.model import Operation

_KEY = ["id", "segment"]
_PAGE = 16_000
_FIRST_ORDERS, _LONG_PAUSE = 20, 3600
_STEADY_ORDERS = 5
"""A file's real start is where so many of its first orders come with no long pause. Any before are late uploads."""


class FileJoiner:
    """Takes all the lines, and then gives the baskets."""

    def __init__(self, context: InputContext, use: Use) -> None:
        self._context = context
        self._use = use
        self._covered_from: float | None = None
        self._covered_to = -math.inf
        self._first_number = math.inf
        self._last_number = -math.inf
        self._distinct = {name: defaultdict[Any, int](count().__next__) for name in LINE_COLUMNS}
        """The place of each distinct value. A new one takes the next."""
        self._runs = DiskSort([*_KEY, "time", "number"])
        self._keyed: dict[str, LineItem] = {}
        """The last version of each line that has a key of its own."""
        self._lines = 0
        self._ids = 0
        self._has_money = False

    def add(self, lines: Sequence[LineItem], columns: LineColumns | None) -> None:
        self._keyed |= {line.key: line for line in lines if line.key is not None}
        self._add_lines([line for line in lines if line.key is None])
        if columns:
            self._add_columns(columns)

    def baskets(self) -> Iterator[Batch]:
        """Yield the baskets, oldest first unless the input is alone. Those of equal time keep the order of the file."""
        self._add_lines([line for line in self._keyed.values() if line.id])
        orders = OrderReader(self._distinct, self._context, has_money=self._has_money)
        tables: Iterable[pa.Table] = map(self._joined, self._runs.sorted(together=_KEY))
        if self._use != "alone":
            by_time = DiskSort(["time", "number"])
            for table in tables:
                by_time.add(table)
            self._doubt_lone_lines()
            tables = by_time.sorted()
        yield from (self._batch(page, orders) for table in tables for page in table.to_batches(_PAGE))
        self._doubt_lone_lines()

    def _doubt_lone_lines(self) -> None:
        if self._ids == self._lines >= ENOUGH_TO_DOUBT_THE_ID and not self._context.knows_basket_id:
            raise SettingsError(f"{self._context.name}: {LONE_LINES}")

    def _add_columns(self, lines: LineColumns) -> None:
        packed = np.empty(len(lines.places[0]), LINE)
        for name, values, places in zip(LINE_COLUMNS, lines.values, lines.places, strict=True):
            packed[name] = np.fromiter(map(self._distinct[name].__getitem__, values), np.int32)[places]
        packed["amount"] = 0 if lines.amounts is None else lines.amounts
        self._has_money |= lines.amounts is not None
        customers = np.zeros(len(lines.runs), np.int64) if lines.customers is None else lines.customers
        sums = (
            np.full(len(lines.runs), np.nan)
            if lines.order_sums is None
            else np.fmax.reduceat(lines.order_sums, lines.starts)
        )
        runs = lines.runs.append_column("customer", pa.array(customers)).append_column("order_sum", pa.array(sums))
        self._runs.add(_with_lines(runs, lines.starts, packed))
        self._lines += len(packed)
        self._covered_to = np.fmax.reduce(lines.runs["time"].to_numpy(), initial=self._covered_to)
        self._first_number = min(self._first_number, lines.runs["number"].to_numpy().min())
        self._last_number = max(self._last_number, lines.runs["number"].to_numpy().max())

    def _add_lines(self, lines: list[LineItem]) -> None:
        """Add line items that were read by row."""
        if lines:
            table = pa.table({name: [getattr(line, name) for line in lines] for name in RUNS.names}, RUNS)
            customers = digest_texts([line.customer for line in lines])
            starts = run_starts(table.drop_columns("number").append_column("customer", pa.array(customers)))
            values = [[getattr(line, name) for line in lines] for name in LINE_COLUMNS]
            places = [np.arange(len(lines))] * len(values)
            has_money = any(line.amount is not None for line in lines)
            amounts = np.array([line.amount or 0 for line in lines]) if has_money else None
            sums = np.array([line.order_sum for line in lines])
            self._add_columns(LineColumns(table.take(starts), starts, values, places, amounts, customers[starts], sums))

    def _joined(self, runs: pa.Table) -> pa.Table:
        """Return a row for each basket. Lines with no time belong to the first basket with their id."""
        settings = self._context.settings
        firsts = run_starts(runs.select(_KEY))
        times = runs["time"].to_numpy()  # NaN for none, which is sorted first
        self._ids += len(firsts)
        starts = [firsts]
        ends = np.append(firsts[1:], len(runs))
        earliest = np.fmin.reduceat(times, firsts)
        for at in np.flatnonzero(times[ends - 1] - earliest > settings.same_visit).tolist():
            starts.append(firsts[at] + _later_visits(times[firsts[at] : ends[at]], earliest[at], settings.same_visit))
        if len(starts) > 1:
            point_out_span(self._context, logging.WARNING)
        rows = np.sort(np.concatenate(starts))
        (lines, offsets) = _lines_in(runs["lines"].combine_chunks())
        columns = {name: runs[name].take(rows) for name in ("id", "till", "segment")}
        columns["time"] = pa.array(np.fmin.reduceat(times, rows), from_pandas=True)
        columns["number"] = np.minimum.reduceat(runs["number"].to_numpy(), rows)
        columns["customer"] = np.maximum.reduceat(runs["customer"].to_numpy(), rows)
        columns["order_sum"] = np.fmax.reduceat(runs["order_sum"].to_numpy(), rows)
        columns["last_time"] = np.fmax.reduceat(times, rows)
        columns["last_number"] = np.maximum.reduceat(runs["number"].to_numpy(), rows)
        return _with_lines(pa.table(columns), offsets[rows], lines)

    def _batch(self, page: pa.RecordBatch, orders: OrderReader) -> Batch:
        lines, offsets = _lines_in(page["lines"])
        baskets = orders.baskets(page, lines, offsets, with_keys=self._use != "alone")
        baskets.rows["operation"] = Operation.ADD if self._use == "added" else Operation.STATE
        self._note_coverage(baskets, page["last_number"].to_numpy())
        return orders.account_for(baskets, lines, offsets)

    def _note_coverage(self, baskets: Baskets, last_numbers: np.ndarray) -> None:
        rows = baskets.rows
        if self._covered_from is None:
            first_times = rows["time"][:_FIRST_ORDERS]
            longest = max(np.split(first_times, np.flatnonzero(np.diff(first_times) > _LONG_PAUSE) + 1), key=len)
            self._covered_from = float(longest[0] if len(longest) >= _STEADY_ORDERS else first_times[0])
        rows["covered_from"] = np.where(rows["number"] == self._first_number, math.inf, self._covered_from)
        covered_to = math.inf if self._covered_to == -math.inf else self._covered_to
        rows["covered_to"] = np.where(last_numbers == self._last_number, -math.inf, covered_to)


def _with_lines(table: pa.Table, starts: np.ndarray, lines: np.ndarray) -> pa.Table:
    """Return the table with the lines of each row as bytes, which Arrow moves far more quickly than a list."""
    offsets = np.append(starts, len(lines)) * LINE.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(lines.view(np.uint8))]
    return table.append_column("lines", pa.Array.from_buffers(pa.large_binary(), len(starts), buffers))


def _lines_in(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return all the lines of a column, and where those of each row start, followed by their end."""
    _, offsets, data = column.buffers()
    starts = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset) // LINE.itemsize
    return np.frombuffer(data, LINE, starts[-1])[starts[0] :], starts - starts[0]


def _later_visits(times: np.ndarray, start: float, span: float) -> np.ndarray:
    """Return where, among the sorted times of one id, each basket after the first begins."""
    found = []
    for at, time in enumerate(times.tolist()):
        if time - start > span:
            found.append(at)
            start = time
    return np.array(found, np.int64)
