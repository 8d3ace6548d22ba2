"""Rows of cells: under a header, where each is a line item or a basket, or with none, where each is a basket."""

import re
from functools import partial

import msgspec

from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Fields, Plan
from streammine.formats.readers.base import Goods, Parsed, RecordReader
from streammine.formats.records import SQL_NULLS, BadRecord, Sale, decode_text, quoted
from streammine.formats.text.cells import DECORATION, INTEGERS, SPMF_COMMENT, TOTALS, split_cells, unquoted
from streammine.formats.values.items import ROUNDED
from streammine.formats.values.quantities import is_present
from streammine.model import tidy

NO_DATA = "of totals, rulers or headers"
ODD_ID = "(?i:{})".format("|".join([r"[-=+|:\s]*", ROUNDED, *TOTALS]))
"""The pattern of an id that is blank, a ruler, rounded by a spreadsheet, or a word for a total."""
_is_odd_id = re.compile(ODD_ID).fullmatch
_SPMF_ITEM = re.compile(r"@ITEM=(\d+)=(.*)")
_MAX_SPMF_ITEMS = 1_000_000


class BasketReader(RecordReader):
    """Reads `tea,jam`. Fields go by number, and all other cells are items."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        self._names = plan.fields.names()

    def cells(self, raw: bytes) -> list[str] | None:
        """Return the cells of a record, or None if it holds no data. With no delimiter, they are a JSON array."""
        if self.plan.delimiter is None:
            return msgspec.json.decode(raw, type=list[str])
        text = unquoted(decode_text(raw)) if self.plan.quoted_rows else decode_text(raw)
        if DECORATION.fullmatch(text):
            self.leave_out(NO_DATA)
        elif text.strip():
            return split_cells(text if self.plan.header else text.strip(), self.plan.delimiter)
        return None

    def parse(self, raw: bytes) -> Parsed:
        if (cells := self.cells(raw)) is None or (self.plan.header_text and raw == self.plan.header_text):
            return None
        if not self._names:
            return Sale(cells)
        values = {name: "".join(cells[int(name) - 1 : int(name)]) for name in self._names}
        items = [cell for at, cell in enumerate(cells, 1) if str(at) not in values]
        return self.sale(values, self.plan.fields, lambda: (items, None))


class FimiReader(BasketReader):
    """Reads `3 17 250`, with the comments and item names of SPMF."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        self._item_names: dict[str, str] = {}

    def cells(self, raw: bytes) -> list[str] | None:
        text = decode_text(raw).strip()
        if not text or text.startswith(SPMF_COMMENT):
            if named := _SPMF_ITEM.fullmatch(text):
                if len(self._item_names) >= _MAX_SPMF_ITEMS:
                    raise BadRecord("too_large", f"there are more than {_MAX_SPMF_ITEMS:,} @ITEM lines")
                self._item_names[named[1]] = named[2]
            return None
        if self.plan.only_numbers and not INTEGERS.fullmatch(text):
            raise BadRecord("bad_item", f"expected whole numbers with spaces between them, not {quoted(text)}")
        return [self._item_names.get(code, code) for code in text.split()] if self._item_names else text.split()


class TableReader(BasketReader):
    """Reads the rows under a header."""

    def __init__(self, context: InputContext, plan: Plan) -> None:
        super().__init__(context, plan)
        self._positions = {name: plan.header.index(name) for name in self._names}
        self._has_lines = plan.shape == "line items"
        self._may_be_called_null = None if plan.fields.name else plan.fields.item

    def parse(self, raw: bytes) -> Parsed:
        if (cells := self.full_row(raw)) is None:
            return None
        fields, values = self.plan.fields, {name: cells[at].strip() for name, at in self._positions.items()}
        if not self._has_lines:
            return self.sale(values, fields, partial(self._goods, cells))
        if b"NULL" in raw or b"\\N" in raw:
            values |= {name: "" for name in values if values[name] in SQL_NULLS and name != self._may_be_called_null}
        if self.plan.order_columns:
            values = self._filled_from_above(values)
        return self.line(values, fields)

    def full_row(self, raw: bytes) -> list[str] | None:
        """Return as many cells as the header has, or None for an empty row, a total or the header again."""
        if (cells := self.cells(raw)) is None or not ((lead := cells[0].strip()) or "".join(cells).strip()):
            return None
        header, fields = self.plan.header, self.plan.fields
        is_header = lead == header[0] and bool(self.plan.header_text) and (*map(tidy, cells[: len(header)]),) == header
        if is_header or (lead.lower() in TOTALS and self._is_a_total(dict(zip(header, cells, strict=False)))):
            self.leave_out(NO_DATA)
            return None
        if len(cells) != len(header):
            is_short = self._has_lines and len(cells) <= max(map(self._positions.__getitem__, _needed(fields)))
            if is_short or "".join(cells[len(header) :]).strip():
                raise BadRecord("bad_row", f"the row has {len(cells)} cells, and the header has {len(header)}")
        return (cells + [""] * len(header))[: len(header)]

    def _filled_from_above(self, values: dict[str, str]) -> dict[str, str]:
        """Return the row with the blanks in its order's columns filled, if the row above is of the same order."""
        basket, above = self.plan.fields.basket, self.row_above
        if blanks := [name for name in self.plan.order_columns if not values[name]]:
            filled = values | {name: above.get(name, "") for name in blanks}
            values = filled if all(filled[name] == above.get(name) for name in basket) else values
        if not any(_is_odd_id(values[name]) or (values[name] == name and not name.isdecimal()) for name in basket):
            self.row_above = values
        return values

    def _is_a_total(self, row: dict[str, str]) -> bool:
        """Return whether a row that opens with the word is one, since Total is also a brand."""
        fields, first = self.plan.fields, self.plan.header[0]
        if not self._has_lines:
            return first != fields.item and (self.plan.shape == "one-hot table" or 0 not in self.plan.item_columns)
        return first in fields.basket + fields.time or not all(
            row.get(name or "") for name in (*fields.basket, fields.item)
        )

    def _goods(self, cells: list[str]) -> Goods:
        plan, fields = self.plan, self.plan.fields
        if fields.item and fields.item_separator:
            return self.goods_in_cell(cells[self._positions[fields.item]], fields.item_separator)
        if plan.shape == "one-hot table":
            return [plan.header[at] for at in plan.item_columns if cells[at] != "0" and is_present(cells[at])], None
        return [cells[at] for at in plan.item_columns], None


def _needed(fields: Fields) -> list[str]:
    """Return the columns that a row must reach. Some programs leave out the empty cells at its end."""
    return [*fields.basket, *fields.time, *filter(None, [fields.item, fields.quantity, fields.segment])]
