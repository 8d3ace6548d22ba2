"""Turns a change to a row into the line items or the baskets that amend what was read before."""

import math
import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from streammine.formats.connect.envelopes import RowChange, unwrap
from streammine.formats.planning.plan import Fields
from streammine.formats.records import BadRecord, LineItem, Sale, quoted
from streammine.formats.values.json import look_up
from streammine.formats.values.times import LEAST_SECONDS
from streammine.settings.input import InputSettings

_PADDED_BASE64 = re.compile(r"(?:[\w+/]{4}){0,3}(?:[\w+/]{2}==|[\w+/]{3}=)", re.ASCII)  # Longer, it is no number.
_LEFT_OUT = "__debezium_unavailable_value"
_WHOLE_ROWS = "in PostgreSQL, run ALTER TABLE … REPLICA IDENTITY FULL, and do not flatten the changes"
_SCHEMAS = "set value.converter.schemas.enable=true"


class ChangeReader:
    """Reads the changes to one table.

    `parse_row` reads a plain row, and `layout_of` returns its fields and whether it is a whole basket.
    """

    def __init__(
        self,
        settings: InputSettings,
        parse_row: Callable[[Any], Sale | LineItem | None],
        layout_of: Callable[[dict[str, Any]], tuple[Fields, bool]],
    ) -> None:
        self._settings = settings
        self._parse_row = parse_row
        self._layout_of = layout_of
        self._is_whole_basket = False
        self._fields = Fields()
        """The layout of the last row, which must serve for a delete that shows none."""
        self._tells_deletes = False
        """Whether deletes come as events. A tombstone then only repeats the delete before it."""

    def read(self, record: Any) -> list[Sale | LineItem]:
        """Return what a record adds and takes away. Raises `BadRecord`."""
        change = unwrap(record)
        if isinstance(change.row, dict) and (change.is_captured or change.key):
            self._fields, self._is_whole_basket = self._layout_of(change.row)
        if not change.is_captured:
            return self._plain(change)
        self._tells_deletes |= change.op == "d"
        key = self._line_key(change)
        if key is not None:
            now = self._parse(change.after, change)
            if isinstance(now, Sale):
                return [now]
            return [_keyed(now, key)]
        is_tombstone = change.row is None and change.op is None
        if is_tombstone and (self._tells_deletes or not (change.key and self._fields.goods)):
            return []
        now = self._parse(change.after, change)
        if change.after is not None and change.op != "u":
            return _listed(now)
        return self._undo(change, now) + _listed(now)

    def _plain(self, change: RowChange) -> list[Sale | LineItem]:
        """Read a row with no sign of a change. A line item that is keyed by its own id replaces its last version."""
        parsed = self._parse_row(change.after)
        has_own_id = isinstance(change.after, dict) and change.key == {"id": change.after.get("id")}
        key = self._line_key(change) if has_own_id and "id" not in self._fields.names else None
        if key is None or isinstance(parsed, Sale):
            return _listed(parsed)
        return [_keyed(parsed, key)]

    def _line_key(self, change: RowChange) -> str | None:
        """Return what names this line item: the message's key or else the column `id`, unless that names its basket."""
        if self._is_whole_basket:
            return None
        row = change.row if isinstance(change.row, dict) else {}
        for key in (change.key, {name: row[name] for name in row if name.lower() in ("id", "_id")}):
            if key and not key.keys() <= set(self._fields.shared_by_lines):
                return msgspec.json.encode(list(key.values())).decode()
        return None

    def _undo(self, change: RowChange, now: Sale | LineItem | None) -> list[Sale | LineItem]:
        """Return what takes out the row as it was."""
        try:
            was = self._parse(change.before, change)
        except BadRecord:
            was = None
        else:
            if was is None and change.before is not None:
                return []
        if isinstance(was, LineItem) and was.item:
            return [replace(was, quantity=-was.quantity, amount=was.amount and -was.amount)]
        if isinstance(was, Sale) and _can_be_found(was) and (was.items or change.op == "u"):
            return [] if was == now else [replace(was, cancelled=True)]
        if isinstance(now, Sale) and _can_be_found(now):
            return []  # It replaces the basket with its id and time.
        lacks = "its id and time" if self._is_whole_basket else "a key of its own, or its item"
        raise BadRecord("bad_change", f"the earlier row cannot be found without {lacks}; {_WHOLE_ROWS}")

    def _parse(self, row: Any, change: RowChange) -> Sale | LineItem | None:
        if row is None:
            return None
        for name in self._fields.goods:
            if look_up(row, name) in (_LEFT_OUT, [_LEFT_OUT]):
                raise BadRecord("bad_change", f"the database left {quoted(name)} out of this update; {_WHOLE_ROWS}")
        if not change.has_schema:
            self._refuse_doubtful(row)
        parsed = self._parse_row(row)
        # A change says which line it undoes, so a struck line takes out no other.
        is_struck = isinstance(parsed, LineItem) and math.isnan(parsed.quantity)
        return replace(parsed, quantity=0.0) if parsed and is_struck else parsed

    def _refuse_doubtful(self, row: Any) -> None:
        """Raise `BadRecord` for a value that only a schema could explain."""
        fields = self._fields
        settings = self._settings
        for name in fields.shared_by_lines + fields.goods:
            value = look_up(row, name)
            if isinstance(value, str) and _PADDED_BASE64.fullmatch(value):
                doubt = f"{quoted(name)} is {quoted(value)}, which may be a decimal in base64"
                raise BadRecord("no_schema", f"{doubt}; {_SCHEMAS}, or decimal.handling.mode=string")
        for name in () if settings.time_format else fields.time:
            value = look_up(row, name)
            if type(value) is not int:
                continue
            if abs(value) < LEAST_SECONDS or len(fields.time) > 1:
                raise BadRecord("no_schema", f"nothing says what {value} counts in {quoted(name)}; {_SCHEMAS}")
            if str(settings.timezone) != "UTC":
                doubt = f"nothing says whether {quoted(name)} is in UTC or in {settings.timezone}"
                raise BadRecord("no_schema", f"{doubt}; {_SCHEMAS}, or give --time-format epoch for UTC")


def _keyed(line: LineItem | None, key: str) -> LineItem:
    """The line that replaces the earlier one with this key or, for None, deletes it."""
    return replace(line, key=key) if line else LineItem("", 0, "", None, None, key=key)


def _can_be_found(sale: Sale) -> bool:
    return sale.id is not None and bool(sale.time)


def _listed(parsed: Sale | LineItem | None) -> list[Sale | LineItem]:
    return [] if parsed is None else [parsed]
