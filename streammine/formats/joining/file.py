"""Joins the line items of a file, in which they may lie in any order.

Neighbouring lines of one basket with one time are a *run*, and are one row here, with a list of lines. Runs are sorted
by id, which brings each basket together, and baskets are then sorted by time. Both sorts spill to disk.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, pairwise, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from streammine.errors import SettingsError
from streammine.formats.arrays import run_starts, to_list
from streammine.formats.columnar.lines import RUNS, LineColumns
from streammine.formats.columnar.sorting import DiskSort
from streammine.formats.context import InputContext
from streammine.formats.joining.across import longest_wait, usual_start
from streammine.formats.joining.baskets import ENOUGH_TO_DOUBT_THE_ID, LONE_LINES, add_basket, point_out_span
from streammine.formats.records import BATCH_SIZE, MAX_BASKET_LINES, LineItem, Use
from streammine.model import Basket, Batch

_KEY = ["id", "segment"]
_COLUMNS = ("item", "quantity", "status")
_LINE = np.dtype([(name, np.int32) for name in _COLUMNS])
"""A line is the places of its values among the distinct ones."""


class _LineValues:
    """The distinct values of the lines, and what each means for a basket."""

    def __init__(self, distinct: Mapping[str, Iterable[Any]], context: InputContext) -> None:
        self.by_column = {name: np.fromiter(values, object) for name, values in distinct.items()}
        self.items = np.array(context.items.of_codes(list(distinct["item"])), object)
        self.are_items = self.items != ""
        self.signs = np.sign(self.by_column["quantity"]).astype(np.int8)
        self.are_doubtful = np.array([any(each.objection for each in status) for status in distinct["status"]])


class FileJoiner:
    """Takes all the lines, and then gives the baskets."""

    def __init__(self, context: InputContext, use: Use) -> None:
        self._context, self._use = context, use
        self._start: float | None = None
        self._last_time = -np.inf
        self._distinct = {name: defaultdict[Any, int](count().__next__) for name in _COLUMNS}
        """The place of each distinct value. A new one takes the next."""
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
        lines = _LineValues(self._distinct, self._context)
        tables: Iterable[pa.Table] = map(self._joined, self._runs.sorted(together=_KEY))
        if self._use != "alone":
            by_time = DiskSort(["time", "number"])
            for table in tables:
                by_time.add(table)
            self._doubt_lone_lines()
            tables = by_time.sorted()
        yield from (self._batch(page, lines) for table in tables for page in table.to_batches(BATCH_SIZE))
        self._doubt_lone_lines()

    def _doubt_lone_lines(self) -> None:
        if self._ids == self._lines >= ENOUGH_TO_DOUBT_THE_ID and not self._context.knows_basket_id:
            raise SettingsError(f"{self._context.name}: {LONE_LINES}")

    def _add_columns(self, lines: LineColumns) -> None:
        packed = np.empty(len(lines.places[0]), _LINE)
        for name, values, places in zip(_COLUMNS, lines.values, lines.places, strict=True):
            packed[name] = np.fromiter(map(self._distinct[name].__getitem__, values), np.int32)[places]
        self._runs.add(_with_lines(lines.runs, lines.starts, packed))
        self._lines += len(packed)
        self._last_time = np.fmax.reduce(lines.runs["time"].to_numpy(), initial=self._last_time)

    def _add_lines(self, lines: list[LineItem]) -> None:
        """Add line items that were read by row."""
        if lines:
            table = pa.table({name: [getattr(line, name) for line in lines] for name in RUNS.names}, RUNS)
            starts = run_starts(table.drop_columns("number"))
            values = [[getattr(line, name) for line in lines] for name in _COLUMNS]
            self._add_columns(LineColumns(table.take(starts), starts, values, [np.arange(len(lines))] * len(values)))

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

    def _may_go_on(self, times: np.ndarray) -> np.ndarray:
        """Return which of the baskets with these times may have more lines in another input."""
        if self._use != "among others":
            return np.full(len(times), self._use == "amendable")
        if self._start is None:
            self._start = usual_start(times.tolist())
        settings = self._context.settings
        is_near_start = times - self._start <= settings.same_visit
        return np.asarray(is_near_start | (self._last_time - times <= longest_wait(settings)))

    def _batch(self, page: pa.RecordBatch, values: _LineValues) -> Batch:
        """Return the baskets of these rows. Most need no netting, and their items are picked out for all at once."""
        context, (lines, offsets) = self._context, _lines_in(page["lines"])
        code_at, signs = lines["item"], values.signs[lines["quantity"]]
        sold = values.are_items[code_at] & (signs > 0)
        names, bounds = values.items[code_at[sold]], np.append(0, np.cumsum(sold))[offsets]
        lists = [names[start:end].tolist() for start, end in pairwise(bounds.tolist())]
        # A window knows an amendable basket by its id alone, which includes the till.
        ids = repeat(None) if self._use == "alone" else to_list(page["id"])
        tills = repeat(None) if self._use == "amendable" else to_list(page["till"])
        segments, times, numbers = (to_list(page[name]) for name in ("segment", "time", "number"))
        baskets = list(
            map(Basket, lists, ids, times, segments, repeat(None), repeat(context.name), numbers, repeat(b""), tills)
        )

        may_go_on = self._may_go_on(page["time"].to_numpy(zero_copy_only=False))
        is_plain = (np.minimum.reduceat(signs, offsets[:-1]) >= 0) & (np.diff(bounds) > 0) & ~may_go_on
        is_plain &= np.diff(offsets) <= min(MAX_BASKET_LINES, context.settings.max_basket_items)
        is_plain &= ~np.logical_or.reduceat(values.are_doubtful[lines["status"]], offsets[:-1])
        batch, done = Batch(), 0
        for at in np.flatnonzero(~is_plain).tolist():
            batch.baskets += baskets[done:at]
            own, done = lines[offsets[at] : offsets[at + 1]], at + 1
            codes, quantities, statuses = (values.by_column[name][own[name]].tolist() for name in _COLUMNS)
            basket = replace(baskets[at], series="") if may_go_on[at] else baskets[at]
            add_basket(batch, basket, codes, quantities, statuses, context)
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
