"""Turns the columns of JSON records of one shape into baskets or line items.

A record has a *head*, which says which basket it is, and *goods*. Neighbouring line items with one head are a run,
whose head is read once. Whatever the careful reader would reject, net or leave out marks its record as odd.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.baskets import Baskets, Batch, Labels, Origin, new_rows
from streammine.baskets.columns import in_use
from streammine.formats.arrays import (
    are_digits,
    as_text,
    digests,
    distinct,
    distinct_columns,
    flags,
    run_starts,
    taken,
    to_list,
)
from streammine.formats.line_columns import RUNS, LineColumns
from streammine.formats.planning.plan import Fields
from streammine.formats.readers.base import RecordReader, key_of
from streammine.formats.readers.json_shapes import ELEMENT, Shape
from streammine.formats.records import BadRecord, Block, Reading
from streammine.formats.scanning.json_values import Matches
from streammine.formats.values.customer_columns import customer_digests
from streammine.formats.values.items import NO_ID, ROUNDED
from streammine.formats.values.money import currency_of
from streammine.formats.values.quantities import parse_quantity
from streammine.formats.values.time_columns import usual_times
from streammine.model import ID_SEPARATOR, Operation

_Columns = Mapping[str, pa.Array]
_ODD_LINE_ID = rf"^(|(?i:{NO_ID})|{ROUNDED})$|{ID_SEPARATOR}"


class _Distinct(NamedTuple):
    """What some columns hold: each distinct value as it was read, and each row's place among them."""

    values: list[Any]
    places: np.ndarray
    is_bad: np.ndarray
    """For each row."""

    def where(self, test: Callable[[Any], Any]) -> np.ndarray:
        """Which rows have a value that passes the test."""
        return np.array([bool(test(value)) for value in self.values], bool).take(self.places)


class _Heads(NamedTuple):
    """For each record or run. A missing id or till is blank."""

    ids: pa.Array
    tills: pa.Array
    receipts: pa.Array
    """The id after its till."""
    times: np.ndarray
    segments: _Distinct
    customers: np.ndarray | None
    is_odd: np.ndarray


class _GoodsByLine(NamedTuple):
    """For each line."""

    items: _Distinct
    """A code, why it is left out if it is, a display name and a category."""
    quantities: _Distinct
    is_odd: np.ndarray
    columns: _Columns


class ShapeReader:
    """Reads the records at some places of a block."""

    def __init__(self, reader: RecordReader, shape: Shape, block: Block, places: np.ndarray) -> None:
        self.is_odd = np.zeros(len(places), bool)
        self._reader = reader
        self._context = reader.context
        self._shape = shape
        self._block = block
        self._places = places
        self._batch = Batch()

    def read(self, found: Matches) -> Reading:
        columns = found.of_records()
        if not self._shape.is_basket:
            return self._line_items(columns)
        self.is_odd |= _fail_conditions(columns, self._shape.fields, len(found.lengths))
        self._batch.baskets = self._whole_baskets(columns, found.of_lines(), found.lengths)
        return Reading(self._batch)

    def _whole_baskets(self, columns: _Columns, lines: _Columns, lengths: np.ndarray) -> Baskets:
        shape = self._shape
        items = self._context.items
        heads = self._heads(columns, len(lengths), of_lines=False)
        starts = np.cumsum(lengths) - lengths
        if shape.line_fields:
            goods = self._goods(lines, shape.line_fields, int(lengths.sum()))
            names = goods.items._replace(values=items.of_codes([item[0] for item in goods.items.values]))
            is_odd_line = goods.is_odd
        else:
            names = self._names(lines[ELEMENT])
            is_odd_line = names.is_bad
        is_item = names.where(bool)
        counts = np.add.reduceat(is_item, starts, dtype=np.int64)
        self.is_odd |= heads.is_odd | np.logical_or.reduceat(is_odd_line, starts)
        self.is_odd |= (counts == 0) | (counts > self._context.settings.max_basket_items)
        amounts = None
        if shape.line_fields:
            for name in filter(None, shape.fields.discounts if shape.line_fields.pricing else ()):
                self.is_odd |= flags(pc.match_substring_regex(as_text(columns[name]), "[1-9]"))
            is_kept = np.repeat(~self.is_odd, lengths)
            self._account_for(goods, shape.line_fields, is_kept)
            amounts = self._amounts(goods, shape.line_fields, is_kept, lengths)
            if shape.fields.currency and shape.line_fields.pricing:
                for currency in columns[shape.fields.currency].filter(~self.is_odd).unique().to_pylist():
                    self._context.amounts.note_currency(currency_of(currency), shape.line_fields.pricing)
        rows = new_rows(counts)
        is_timed = ~np.isnan(heads.times)
        rows["key"] = digests(heads.receipts) * is_timed
        if shape.fields.till:
            rows["till"] = digests(heads.tills)
            rows["key_on_any_till"] = digests(heads.ids) * (is_timed & (rows["till"] > 0))
        return self._baskets(rows, heads, np.arange(len(rows)), names, is_item, amounts)

    def _line_items(self, columns: _Columns) -> Reading:
        fields = self._shape.fields
        count = len(self._places)
        shared = pa.table(
            {name: columns[name] for name in (*fields.shared_by_lines, *fields.customer) if name in columns}
        )
        starts = run_starts(shared)
        run_of = np.repeat(np.arange(len(starts)), np.diff(starts, append=count))
        runs = {name: taken(columns[name], starts) for name in shared.column_names}
        heads = self._heads(runs, len(starts), of_lines=True)
        goods = self._goods(columns, fields, count)
        self.is_odd |= heads.is_odd[run_of] | goods.is_odd
        if self.is_odd.all():
            return Reading(self._batch)
        self._account_for(goods, fields, ~self.is_odd)
        amounts = self._amounts(goods, fields, ~self.is_odd, 1)
        if self._context.is_live:
            self._batch.baskets = self._added_lines(heads, run_of, goods, amounts)
        return Reading(self._batch, columns=self._line_columns(heads, run_of, goods, amounts))

    def _amounts(self, goods: _GoodsByLine, fields: Fields, is_kept: np.ndarray, lengths: Any) -> np.ndarray | None:
        """Return the amount of each line, with 0 for one that is left to the careful reader."""
        if not fields.pricing:
            return None

        def cells(name: str) -> tuple[list[str], np.ndarray]:
            (texts,), places = distinct([taken(goods.columns[name], np.flatnonzero(is_kept))])
            return texts, places

        quantities = np.array(goods.quantities.values, float)[goods.quantities.places[is_kept]]
        amounts = np.zeros(len(is_kept), np.int64)
        numbers = np.repeat(np.asarray(self._block.numbers).take(self._places), lengths)[is_kept]
        amounts[is_kept] = self._context.amounts.of_lines(
            cells, fields.pricing, quantities, self._block.source, numbers
        )
        return amounts

    def _added_lines(
        self, heads: _Heads, run_of: np.ndarray, goods: _GoodsByLine, amounts: np.ndarray | None
    ) -> Baskets:
        """Return a row for each line, as `LiveLines` would."""
        names = goods.items._replace(values=self._context.items.of_codes([item[0] for item in goods.items.values]))
        is_item = names.where(bool)
        rows = new_rows(is_item.astype(np.int64))
        rows["operation"] = Operation.ADD
        rows["key"] = digests(heads.receipts)[run_of]
        rows["till"] = digests(heads.tills)[run_of]
        quantities = np.array(goods.quantities.values, float)[goods.quantities.places[is_item]]
        return self._baskets(rows, heads, run_of, names, is_item, amounts, quantities)

    def _line_columns(
        self, heads: _Heads, run_of: np.ndarray, goods: _GoodsByLine, amounts: np.ndarray | None
    ) -> LineColumns:
        kept = np.flatnonzero(~self.is_odd)
        places = self._places[kept]
        numbers = _as_array(self._block.numbers)[places]
        opens_run = (np.diff(run_of[kept], prepend=-1) != 0) | (np.diff(places, prepend=-1) != 1)
        if self._context.seams:
            opens_run[1:] |= np.diff(self._context.part_of(numbers)) > 0
        starts = np.flatnonzero(opens_run)
        runs = run_of[kept[starts]]
        table = {
            "id": heads.receipts.take(runs),
            "till": heads.tills.take(runs) if self._shape.fields.till else pa.nulls(len(runs), "string"),
            "segment": pa.array(heads.segments.values, "string").take(heads.segments.places[runs]),
            "time": pa.array(heads.times[runs], from_pandas=True),
            "number": numbers[starts],
        }
        values = [item[0] for item in goods.items.values], goods.quantities.values, [()]
        at = goods.items.places[kept], goods.quantities.places[kept], np.zeros(len(kept), np.int32)
        amounts = None if amounts is None else amounts[kept]
        customers = None if heads.customers is None else heads.customers[runs]
        return LineColumns(pa.table(table, RUNS), starts, values, at, amounts, customers)

    def _baskets(
        self,
        rows: np.ndarray,
        heads: _Heads,
        head_of: np.ndarray,
        names: _Distinct,
        is_item: np.ndarray,
        amounts: np.ndarray | None,
        quantities: np.ndarray | None = None,
    ) -> Baskets:
        """Finish a row for each record, and return those that are not odd."""
        block = self._block
        places = self._places
        segments = {name: number for number, name in enumerate(dict.fromkeys(heads.segments.values))}
        rows["segment"] = np.take(list(map(segments.get, heads.segments.values)), heads.segments.places[head_of])
        rows["time"] = heads.times[head_of]
        rows["number"] = _as_array(block.numbers)[places]
        rows["received"] = np.asarray(block.received, float)[places]
        if heads.customers is not None:
            rows["customer"] = heads.customers[head_of]
        amounts = None if amounts is None else amounts[is_item]
        origin = Origin(block.source, partial(_labels_at, heads.ids, heads.tills, head_of, block.records, places))
        used, codes = in_use(names.values, names.places[is_item])
        baskets = Baskets(rows, codes, used, quantities, amounts, segments=list(segments), origins=[origin])
        return baskets[~self.is_odd].compact() if self.is_odd.any() else baskets

    def _heads(self, columns: _Columns, count: int, *, of_lines: bool) -> _Heads:
        fields = self._shape.fields
        context = self._context
        blank = pa.repeat("", count)
        parts = [pc.utf8_trim_whitespace(as_text(columns[name])) for name in fields.basket] or [blank]
        if of_lines:
            is_odd = reduce(np.logical_or, (flags(pc.match_substring_regex(part, _ODD_LINE_ID)) for part in parts))
            parts = list(map(_narrowed, parts))
        else:
            is_odd = np.zeros(count, bool)
        lacks_id = reduce(pc.or_, (pc.equal(part, "") for part in parts))
        ids = pc.if_else(lacks_id, "", pc.binary_join_element_wise(*parts, ID_SEPARATOR))
        receipts = ids
        tills = blank
        if fields.till:
            read = _each_distinct(columns, fields.till, count, self._till_of_line if of_lines else _till_of_basket, "")
            tills = pa.array(read.values, "string").take(read.places)
            is_bare = pc.or_(lacks_id, pc.and_(pc.equal(tills, ""), not of_lines))
            receipts = pc.if_else(is_bare, ids, pc.binary_join_element_wise(tills, ids, ID_SEPARATOR))
            ids = pc.if_else(pc.equal(tills, ""), receipts, ids)
        times, has_bad_time = self._times(columns, count, of_lines=of_lines)
        if fields.segment:
            segments = _each_distinct(columns, [fields.segment], count, context.segment, None)
        else:
            segments = _each_distinct(columns, [], count, lambda: None, None)
        buyers = [columns[name] for name in fields.customer if name in columns]
        customers = customer_digests(buyers) if buyers else None
        return _Heads(ids, tills, receipts, times, segments, customers, is_odd | has_bad_time | segments.is_bad)

    def _till_of_line(self, *parts: str) -> str:
        till = key_of(parts, bool)
        return self._context.till(till) if till else ""

    def _times(self, columns: _Columns, count: int, *, of_lines: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the times, and which are bad. The usual forms are read by column, and the others once each."""
        names = self._shape.fields.time
        context = self._context
        written = [as_text(columns[name]) for name in names]
        are_numbers = self._shape.has_numeric_time
        times = usual_times(written, count, context.settings, context.times.offsets, are_numbers=are_numbers)
        times[np.isnan(times).argmin()] = np.nan  # The careful reader of times learns from seeing one.
        is_bad = np.zeros(count, bool)
        rest = np.flatnonzero(np.isnan(times))
        others = {name: taken(columns[name], rest) for name in names}
        read = _each_distinct(others, names, len(rest), lambda *parts: context.time(parts, of_line=of_lines), None)
        times[rest] = np.array(read.values, float)[read.places]
        is_bad[rest] = read.is_bad
        return times, is_bad

    def _names(self, column: pa.Array) -> _Distinct:
        """Return the code of each item, or a blank for one that is left out."""
        items = self._context.items
        (written,), places = distinct_columns([column])
        if items.keeps_codes and are_digits(written):
            return _Distinct(to_list(written), places, np.zeros(len(column), bool))
        return _read_each([to_list(written)], places, items.clean_one, "")

    def _goods(self, columns: _Columns, fields: Fields, count: int) -> _GoodsByLine:
        def quantity_of(cell: str | None = None) -> Any:
            return parse_quantity(cell, self._reader.plan.has_decimal_comma)

        items = _each_distinct(columns, fields.item_fields, count, self._reader.item_reader(fields), ("", None, "", ""))
        quantities = _each_distinct(columns, [fields.quantity] if fields.quantity else [], count, quantity_of, 0)
        is_odd = items.is_bad | quantities.where(lambda quantity: quantity <= 0)
        return _GoodsByLine(items, quantities, is_odd | _fail_conditions(columns, fields, count), columns)

    def _account_for(self, goods: _GoodsByLine, fields: Fields, is_kept: np.ndarray) -> None:
        """Count the lines that are left out, and note the descriptions of the others."""
        counts = np.bincount(goods.items.places[is_kept], minlength=len(goods.items.values))
        for (code, reason, name, category), lines in zip(goods.items.values, counts.tolist(), strict=True):
            if lines and reason:
                self._batch.leave_out(reason, lines)
            elif lines and (name or fields.category):
                self._context.descriptions.add(code, name, category, lines)


def _fail_conditions(columns: _Columns, fields: Fields, count: int) -> np.ndarray:
    fails = np.zeros(count, bool)
    for condition in fields.conditions:
        fails |= _each_distinct(columns, [condition.field], count, condition.objection, None).where(bool)
    return fails


def _each_distinct(
    columns: _Columns, names: Sequence[str], count: int, read: Callable[..., Any], default: Any
) -> _Distinct:
    """Read each distinct row of the named columns as text. With no columns, all rows are one."""
    texts, places = distinct([columns[name] for name in names]) if names else ([], np.zeros(count, np.int32))
    return _read_each(texts, places, read, default)


def _read_each(texts: list[list[str]], places: np.ndarray, read: Callable[..., Any], default: Any) -> _Distinct:
    values: list[Any] = []
    is_bad = np.zeros(len(texts[0]) if texts else 1, bool)
    for cells in zip(*texts, strict=True) if texts else [()]:
        try:
            values.append(read(*cells))
        except BadRecord:
            is_bad[len(values)] = True
            values.append(default)
    return _Distinct(values, places, is_bad.take(places))


def _narrowed(ids: pa.Array) -> pa.Array:
    return ids if pc.all(pc.string_is_ascii(ids)).as_py() else pc.utf8_normalize(ids, "NFKC")


def _till_of_basket(*parts: str) -> str:
    return key_of(parts, any) or ""


def _as_array(numbers: Sequence[int]) -> np.ndarray:
    return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else np.asarray(numbers)


def _labels_at(
    ids: pa.Array, tills: pa.Array, head_of: np.ndarray, records: Sequence[bytes], places: np.ndarray, at: int
) -> Labels:
    head = head_of[at]
    return Labels(ids[head].as_py() or None, tills[head].as_py() or None, records[places[at]])
