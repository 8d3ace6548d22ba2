"""Rows of cells: with no header, where each is a basket, or under one, where each is a basket or a line item."""

import re
from functools import partial
from operator import itemgetter

import msgspec

from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Plan
from streammine.formats.readers.base import Goods, Parsed, RecordReader
from streammine.formats.records import SQL_NULLS, BadRecord, Block, Reading, Sale, decode_text
from streammine.formats.text.cells import DECORATION, INTEGERS, SPMF_COMMENT, TOTALS, split_cells, unquoted
from streammine.formats.values.items import NO_ID, ROUNDED
from streammine.formats.values.quantities import is_present
from streammine.model import tidy

NO_DATA = "of totals, rulers or headers"
ODD_ID = "(?i:{})".format("|".join([r"[-=+|:\s]*", ROUNDED, NO_ID, *TOTALS]))
"""The pattern of an id that is missing, a ruler, rounded by a spreadsheet, or a word for a total."""
_is_odd_id = re.compile(ODD_ID).fullmatch
_SPMF_ITEM = re.compile(r"@ITEM=(\d+)=(.*)")
_MAX_SPMF_ITEMS = 1_000_000


class BasketReader(RecordReader):
    """Reads `tea,jam`. Fields go by number, and all other cells are items."""

    def cells(self, raw: bytes) -> list[str] | None:
        """Return the cells of a record, or None if it holds no data. With no delimiter, they are a JSON array."""
        plan = self.plan
        if plan.delimiter is None:
            return msgspec.json.decode(raw, type=list[str])
        text = unquoted(decode_text(raw)) if plan.quoted_rows else decode_text(raw)
        if DECORATION.fullmatch(text):
            self.batch.leave_out(NO_DATA)
        elif trimmed := text.strip():
            return split_cells(text if plan.header or plan.item_columns else trimmed, plan.delimiter)
        return None

    def parse(self, raw: bytes) -> Parsed:
        fields = self.plan.fields
        header = self.plan.header_text
        cells = self.cells(raw)
        if cells is None or (header and raw == header):
            return None
        if not fields.names:
            return Sale(cells[: len(self.plan.item_columns) or None])
        by_number = {str(number): cell for number, cell in enumerate(cells, 1)}
        values = {name: by_number.pop(name, "") for name in fields.names}
        return self.sale(values, fields, lambda: Goods(list(by_number.values())))


class FimiReader(BasketReader):
    """Reads `3 17 250`, with the comments and item names of SPMF."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        self._item_names: dict[str, str] = {}

    def cells(self, raw: bytes) -> list[str] | None:
        text = decode_text(raw).strip()
        if not text or text.startswith(SPMF_COMMENT):
            named = _SPMF_ITEM.fullmatch(text)
            if named:
                if len(self._item_names) >= _MAX_SPMF_ITEMS:
                    raise BadRecord("too_large", f"there are more than {_MAX_SPMF_ITEMS:,} @ITEM lines")
                self._item_names[named[1]] = named[2]
            return None
        if self.plan.only_numbers and not INTEGERS.fullmatch(text):
            raise BadRecord("bad_item", "expected whole numbers with spaces between them")
        return [self._item_names.get(code, code) for code in text.split()] if self._item_names else text.split()


class TableReader(BasketReader):
    """Reads the rows under a header, each of which is a basket."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        self.positions = {name: plan.header.index(name) for name in plan.fields.all_names}
        self.least_cells = 0
        """How many cells a row must have. Some programs leave out the empty ones at its end."""

    def parse(self, raw: bytes) -> Parsed:
        cells = self.full_row(raw)
        if cells is None:
            return None
        values = {name: cells[at].strip() for name, at in self.positions.items()}
        return self.sale(values, self.plan.fields, partial(self._goods, cells))

    def full_row(self, raw: bytes) -> list[str] | None:
        """Return as many cells as the header has, or None for an empty row, a total or the header again."""
        cells = self.cells(raw)
        if cells is None or not ((first := cells[0].strip()) or "".join(cells).strip()):
            return None
        header = self.plan.header
        width = len(self.plan.header)
        is_header = first == header[0] and self.plan.header_text and tuple(map(tidy, cells[:width])) == header
        if is_header or (first.lower() in TOTALS and self.is_a_total(dict(zip(header, cells, strict=False)))):
            self.batch.leave_out(NO_DATA)
            return None
        if len(cells) == width:
            return cells
        if len(cells) < self.least_cells or "".join(cells[width:]).strip():
            raise BadRecord("bad_row", f"the row has {len(cells)} cells, and the header has {width}")
        return (cells + [""] * width)[:width]

    def is_a_total(self, row: dict[str, str]) -> bool:
        """Return whether a row that opens with the word is one, since Total is also a brand."""
        plan = self.plan
        return plan.header[0] != plan.fields.item and (plan.shape == "one-hot table" or 0 not in plan.item_columns)

    def _goods(self, cells: list[str]) -> Goods:
        plan = self.plan
        fields = self.plan.fields
        if fields.item and fields.item_separator:
            return self.goods_in_cell(cells[self.positions[fields.item]], fields.item_separator)
        if plan.shape == "one-hot table":
            return Goods([plan.header[at] for at in plan.item_columns if cells[at] != "0" and is_present(cells[at])])
        return Goods([cells[at] for at in plan.item_columns])


class LineItemReader(TableReader):
    """Reads the rows under a header, each of which is a line item."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        fields = plan.fields
        needed = (*fields.basket, *fields.time, *fields.goods, fields.segment)
        self.least_cells = 1 + max(self.positions[name] for name in needed if name)
        self._ids_of = itemgetter(*fields.basket)
        self._may_be_called_null = None if fields.name else fields.item

    def read(self, block: Block) -> Reading:
        reading = super().read(block)
        header = self.plan.header_text
        if header and NO_DATA in reading.batch.left_out:
            rows = zip(block.numbers, block.records, strict=True)
            self.context.repeated_headers.update(number for number, raw in rows if raw == header)
        return reading

    def parse(self, raw: bytes) -> Parsed:
        cells = self.full_row(raw)
        if cells is None:
            return None
        values = {name: cells[at].strip() for name, at in self.positions.items()}
        if b"NULL" in raw or b"\\N" in raw:
            values |= {name: "" for name in values if values[name] in SQL_NULLS and name != self._may_be_called_null}
        if self.plan.order_columns:
            values = self._filled_from_above(values)
        return self.line(values, self.plan.fields)

    def is_a_total(self, row: dict[str, str]) -> bool:
        fields = self.plan.fields
        is_whole = all(row.get(name or "") for name in (*fields.basket, fields.item))
        return not is_whole or self.plan.header[0] in fields.basket + fields.time

    def _filled_from_above(self, values: dict[str, str]) -> dict[str, str]:
        """Return the row with the blanks in its order's columns filled, if the row above is of the same order."""
        above = self.row_above
        ids_of = self._ids_of
        if "" in values.values():
            filled = values | {name: above.get(name, "") for name in self.plan.order_columns if not values[name]}
            values = filled if above and ids_of(filled) == ids_of(above) else values
        if (above and ids_of(values) == ids_of(above)) or not self._has_odd_id(values):
            self.row_above = values
        return values

    def _has_odd_id(self, values: dict[str, str]) -> bool:
        ids = ((name, values[name]) for name in self.plan.fields.basket)
        return any(_is_odd_id(cell) or (cell == name and not name.isdecimal()) for name, cell in ids)
