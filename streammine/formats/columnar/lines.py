"""Reads a table of line items by column, to the same effect as `readers.rows` reads it by row.

Neighbouring rows that agree in all but their goods are a *run*, whose id, time and status are read once. Each distinct
value is read by the function that the row reader would use, and a row with anything odd is left to that reader.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.baskets import Batch
from streammine.formats.arrays import (
    are_digits,
    as_text,
    contiguous,
    distinct,
    distinct_columns,
    flags,
    run_starts,
    taken,
    to_list,
)
from streammine.formats.context import InputContext
from streammine.formats.line_columns import RUNS, LineColumns
from streammine.formats.planning.plan import Condition, Plan
from streammine.formats.readers.base import NETTED
from streammine.formats.readers.rows import ODD_ID, LineItemReader
from streammine.formats.records import SQL_NULLS, BadRecord, Block, ColumnBlock, LineItem, Reading, Status
from streammine.formats.values.customer_columns import customer_digests
from streammine.formats.values.quantities import is_negative, parse_quantity
from streammine.formats.values.time_columns import iso_times
from streammine.model import ID_SEPARATOR, Quantity

_MOST_QUANTITIES = 1 << 14
"""So many are remembered, since each block has much the same."""


class _Rows:
    """What has become of a block's rows so far. Each is kept, odd, or else left out."""

    def __init__(self, count: int) -> None:
        self.kept = np.ones(count, bool)
        self.odd = np.zeros(count, bool)
        self.batch = Batch()
        self.bare_statuses: list[LineItem] = []

    def set_aside(self, are_odd: np.ndarray) -> None:
        self.odd |= self.kept & are_odd
        self.kept &= ~are_odd

    def read_each(self, read: Callable[..., Any], texts: list[list[str]], default: Any, *at: np.ndarray) -> list[Any]:
        """Return what `read` gives for each row of texts, or `default` for a bad one, whose rows are odd.

        `at` leads from the texts to the rows, by way of the runs if need be.
        """
        values: list[Any] = []
        is_bad = np.zeros(len(texts[0]), bool)
        for cells in zip(*texts, strict=True):
            try:
                values.append(read(*cells))
            except BadRecord:
                is_bad[len(values)] = True
                values.append(default)
        if is_bad.any():
            self.set_aside(reduce(np.take, at, is_bad))
        return values

    def account(self, reasons: list[str | None], places: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Count the rows `among` those kept whose value gives a reason to leave them out, and return which they are."""
        found: np.ndarray = np.array(list(map(bool, reasons)))[places] & among & self.kept
        for at, rows in zip(*np.unique(places[found], return_counts=True), strict=True):
            self.batch.leave_out(reasons[at], int(rows))
        return found


class ColumnReader:
    """Reads blocks of line items."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        self.context = context
        self.plan = plan
        self._fields = plan.fields
        self._row_reader = LineItemReader(context, replace(plan, order_columns=()))
        self._quantity = lru_cache(_MOST_QUANTITIES)(self._read_quantity)
        self.row_above: dict[str, pa.Array] = {}
        """The last run with a usual id. Blanks in the next may be filled from it."""

    def read(self, block: ColumnBlock) -> Reading:
        fields = self._fields
        rows = _Rows(len(block.table))
        numbers = np.asarray(block.numbers, np.int64)
        columns = {name: contiguous(block.table[name]) for name in fields.all_names}
        runs, run_of = self._runs(columns)

        # 1. Rows with no id, totals and repeated headers are odd. The rest take blanks from the row above.
        has_odd_id = reduce(np.logical_or, (_is_odd_id(runs[name], name) for name in fields.basket))
        rows.set_aside(has_odd_id[run_of])
        self._fill_blanks(runs, np.flatnonzero(~has_odd_id))

        # 2. Rows that are no sale are left out, but a void must still be netted. The row reader strikes lines.
        (amounts,), quantity_at = distinct([columns[fields.quantity] if fields.quantity else _blank(len(run_of))])
        for condition in fields.conditions:
            (texts,), places = distinct([runs[condition.field]])
            can_fail = np.array([bool(condition.asked) or not is_negative(each) for each in amounts])[quantity_at]
            objections = list(map(condition.objection, texts))
            if condition.strikes_line:
                rows.set_aside(np.array(list(map(bool, objections)))[places[run_of]] & can_fail)
            elif fields.pricing and any(are_returns := list(map(condition.marks_return, texts))):
                rows.set_aside(np.array(are_returns)[places[run_of]] & can_fail)
            rows.kept &= ~rows.account(objections, places[run_of], can_fail)
        statuses, status_at = self._read_statuses(runs, run_of, rows, numbers)

        # 3. The values of the remaining rows are read. A row with a bad one is odd.
        lines = None
        if rows.kept.any():
            runs, run_of = _in_use(runs, run_of, rows.kept)
            values = self._run_values(runs, run_of, rows)
            quantities = rows.read_each(self._quantity, [amounts], 0, quantity_at)
            codes, code_at = self._codes(columns, np.array([each > 0 for each in quantities])[quantity_at], rows)
            kept = np.flatnonzero(rows.kept)
            if len(kept):
                starts = np.flatnonzero(np.diff(run_of[kept], prepend=-1))
                table = values.take(run_of[kept[starts]]).append_column("number", pa.array(numbers[kept[starts]]))
                kept_at = code_at[kept], quantity_at[kept], status_at[kept]
                lines = LineColumns(table, starts, (codes, quantities, statuses), kept_at)
                lines = self._with_money_and_customers(lines, columns, kept, numbers[kept])

        # 4. The row reader says what is wrong with the odd ones.
        odd = np.flatnonzero(rows.odd).tolist()
        records = block.records(odd) if odd else []
        reading = self._row_reader.read(Block(self.context.name, numbers[odd].tolist(), records, [None] * len(odd)))
        return Reading(Batch.total([rows.batch, reading.batch]), [*reading.lines, *rows.bare_statuses], lines)

    def _with_money_and_customers(
        self, lines: LineColumns, columns: dict[str, pa.Array], kept: np.ndarray, numbers: np.ndarray
    ) -> LineColumns:
        def cells(name: str) -> tuple[list[str], np.ndarray]:
            (texts,), places = distinct([taken(columns[name], kept)])
            return texts, places

        pricing = self._fields.pricing
        if pricing:
            quantities = np.array(lines.values[1], float).take(lines.places[1])
            amounts = self.context.amounts.of_lines(cells, pricing, quantities, self.context.name, numbers)
            lines = lines._replace(amounts=amounts, order_sums=self.context.amounts.of_orders(cells, pricing))
        names = self._fields.customer
        if names:
            firsts = kept[lines.starts]
            lines = lines._replace(customers=customer_digests([columns[name].take(firsts) for name in names]))
        return lines

    def _runs(self, columns: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], np.ndarray]:
        """Return the cells that each run's rows share, as text, and the run of each row."""
        names = [*self._fields.shared_by_lines, *(each.field for each in self._fields.conditions)]
        shared = pa.table({name: columns[name] for name in names})
        starts = run_starts(pa.table({name: columns[name] for name in (*names, *self._fields.customer)}))
        run_of = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(shared)))
        return {name: _trimmed(columns[name].take(starts)) for name in shared.column_names}, run_of

    def _read_statuses(
        self, runs: dict[str, pa.Array], run_of: np.ndarray, rows: _Rows, numbers: np.ndarray
    ) -> tuple[list[Status], np.ndarray]:
        """Return the distinct statuses and each row's place among them, and pass on those of runs that are left out."""
        conditions = self._fields.order_conditions
        if not conditions:
            return [()], np.zeros(len(run_of), np.int32)
        texts, places = distinct([runs[each.field] for each in conditions])
        cells = list(zip(*texts, strict=True))
        places = places[run_of]
        overrules = np.array([any(map(Condition.overrules_blank, conditions, each)) for each in cells])
        left_out = np.flatnonzero(overrules[places] & ~rows.kept & ~rows.odd)
        chosen, firsts = np.unique(run_of[left_out], return_index=True)
        for values, row in zip(pa.table(runs).take(chosen).to_pylist(), left_out[firsts], strict=True):
            line = self._row_reader.bare_status(values, self._fields)
            if line:
                line.number = int(numbers[row])
                rows.bare_statuses.append(line)
        return [tuple(map(Condition.verdict, conditions, each)) for each in cells], places

    def _read_quantity(self, cell: str) -> Quantity:
        if cell.isdigit() and cell.isascii() and len(cell) < 10:  # Weights make for thousands of distinct ones.
            return int(cell)
        return parse_quantity(_unless_null(cell), self.plan.has_decimal_comma)

    def _fill_blanks(self, runs: dict[str, pa.Array], with_id: np.ndarray) -> None:
        """Give each blank in an order's columns the value from the run above, if that has the same id."""
        if not (self.plan.order_columns and len(with_id)):
            return
        above = self.row_above or dict.fromkeys(runs, pa.array([""]))
        blanks = [name for name in self.plan.order_columns if pc.any(pc.equal(runs[name], "")).as_py()]
        if blanks:
            rows = np.append(0, with_id + 1)  # The last run of the block before goes first.
            cells = {name: pa.concat_arrays([above[name], runs[name]]) for name in (*self._fields.basket, *blanks)}
            opens = np.zeros(len(rows), bool)
            opens[run_starts(pa.table({name: cells[name].take(rows) for name in self._fields.basket}))] = True
            for name in blanks:
                source = np.arange(len(cells[name]))  # Each takes the latest run that is filled or opens an order.
                source[rows] = np.maximum.accumulate(rows * (opens | flags(pc.not_equal(cells[name], ""))[rows]))
                runs[name] = cells[name].take(source[1:])
        self.row_above = {name: column.take(with_id[-1:]) for name, column in runs.items()}

    def _run_values(self, runs: dict[str, pa.Array], run_of: np.ndarray, rows: _Rows) -> pa.Table:
        """Return the id, till, segment and time of each run."""
        fields = self._fields
        context = self.context
        count = len(next(iter(runs.values())))

        def joined(names: tuple[str, ...], separator: str = ID_SEPARATOR) -> pa.Array:
            return pc.binary_join_element_wise(*map(runs.get, names), separator) if names else _blank(count)

        def each_distinct(names: tuple[str, ...], read: Callable[..., Any], kind: str) -> pa.Array:
            texts, places = distinct([runs[name] for name in names] or [_blank(count)])
            return pa.array(rows.read_each(read, texts, None, places, run_of), kind).take(places)

        times = iso_times(joined(fields.time, " "), context.settings, context.times.offsets) if fields.time else None
        if times is None:
            times = each_distinct(fields.time, lambda *parts: context.time(parts, of_line=True), "float64")
        else:
            with suppress(BadRecord):  # The careful reader of times learns from seeing one.
                context.times.read(*(runs[name][0].as_py() for name in fields.time))
        segments = each_distinct((fields.segment,), context.segment, "string") if fields.segment else joined(())
        ids, tills = joined(fields.basket), joined(fields.till)
        if not pc.all(pc.string_is_ascii(ids)).as_py():
            ids = pc.utf8_normalize(ids, "NFKC")
        if fields.till:
            tills = each_distinct(fields.till, lambda *parts: context.till(ID_SEPARATOR.join(parts)), "string")
            ids = pc.binary_join_element_wise(tills, ids, ID_SEPARATOR)
        return pa.table([ids, tills, segments, times], RUNS.names[:-1])

    def _codes(self, columns: dict[str, pa.Array], positive: np.ndarray, rows: _Rows) -> tuple[Any, np.ndarray]:
        """Return the codes, and each row's place among them. Display names and categories are noted."""
        fields = self._fields
        used = fields.item_fields
        (codes, *others), places = distinct_columns([columns[name] for name in used])
        labels = {name: list(map(_unless_null, to_list(texts))) for name, texts in zip(used[1:], others, strict=True)}
        names, categories = (labels.get(name or "") or [""] * len(codes) for name in (fields.name, fields.category))
        is_sold = rows.kept.copy()
        if not self._stand_for_themselves(codes):
            written = list(map(_unless_null, to_list(codes))) if fields.name else to_list(codes)
            written = list(map(fields.code_in, written))
            found = rows.read_each(self.context.items.identify, [written, names], ("", None), places)
            codes, reasons = map(list, zip(*found, strict=True))
            is_sold = rows.kept & ~rows.account(reasons, places, is_sold)
        elif labels:
            codes = to_list(codes)
        netted = np.count_nonzero(is_sold & ~positive)
        if netted:
            rows.batch.leave_out(NETTED, int(netted))
        is_sold &= positive
        for at, lines in enumerate(np.bincount(places[is_sold]).tolist() if labels else ()):
            if lines and (names[at] or fields.category):
                self.context.descriptions.add(codes[at], names[at], categories[at], lines)
        return codes, places

    def _stand_for_themselves(self, codes: pa.Array) -> bool:
        no_codes = pa.array(self._fields.no_codes, pa.string())
        return self.context.items.keeps_codes and are_digits(codes) and not pc.is_in(codes, no_codes).true_count


def _unless_null(cell: str) -> str:
    cell = cell.strip()
    return "" if cell in SQL_NULLS else cell


def _trimmed(column: pa.Array) -> pa.Array:
    """Return a column as text without outer spaces, in which SQL's words for null are blank."""
    if pa.types.is_integer(column.type) or pa.types.is_timestamp(column.type):
        return as_text(column)
    if pa.types.is_dictionary(column.type):
        return _trimmed(column.dictionary).take(column.indices)
    text = pc.utf8_trim_whitespace(as_text(column))
    is_null = pc.is_in(text, pa.array(SQL_NULLS))
    return pc.if_else(is_null, "", text) if is_null.true_count else text


def _is_odd_id(ids: pa.Array, heading: str) -> np.ndarray:
    """Return which ids are odd, or are the column's name again."""
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        return np.zeros(len(ids), bool)
    is_heading = pc.equal(ids, "" if heading.isdecimal() else heading)
    return flags(pc.or_(pc.match_substring_regex(ids, f"^{ODD_ID}$"), is_heading))


def _in_use(runs: dict[str, pa.Array], run_of: np.ndarray, kept: np.ndarray) -> tuple[dict[str, pa.Array], np.ndarray]:
    """Return only the runs that have a kept row, and the run of each such row among them."""
    if kept.all():
        return runs, run_of
    is_used = np.bincount(run_of, kept) > 0
    return {name: column.filter(is_used) for name, column in runs.items()}, (np.cumsum(is_used) - 1).clip(0)[run_of]


def _blank(rows: int) -> pa.Array:
    return pa.nulls(rows, "string")
