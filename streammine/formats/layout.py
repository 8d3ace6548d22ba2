"""Notices when an export is read otherwise than the ones before it, which would count its sales a second time.

With a further column for the till every receipt is a new one, and with codes in place of names every product is. So a
table of the same kind keeps to the earlier column of items, and is refused if it lacks that or has other tills. Any
other change in the columns that number receipts may be only a new heading, or another shop's export. So those baskets
carry an error, which the log raises if it finds them there again.
"""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import Struct, msgpack

from streammine.baskets import Batch
from streammine.errors import SettingsError
from streammine.settings.input import NONE, InputSettings

_MOST_LAYOUTS = 100
_ROLES = ("--till-field", "--item-field", "--name-field")
_UNRECORDED = "other columns, by an earlier release"


class _StoredLayouts(Struct):
    version: int = 1
    by_receipt_column: dict[str, dict[str, str]] = {}
    """A kind of table is known by the name of its receipt column."""
    numberings: list[str] = []
    """Each set of flags by which receipts have been numbered."""


class Layouts:
    """The columns by which the inputs so far have been read."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._stored = _StoredLayouts()
        self._unrecorded: list[str] = []
        self._error_if_repeated = ""
        """That of the input under way."""

    @property
    def items(self) -> dict[str, str]:
        """The column of items in each kind of table."""
        return {kind: layout["--item-field"] for kind, layout in self._stored.by_receipt_column.items()}

    def load(self, data: bytes | None) -> None:
        """Carry on from what `dump` returned, or with None from a state whose layouts were not recorded."""
        if data is None:
            self._unrecorded = [_UNRECORDED]
        else:
            self._stored = msgpack.decode(data, type=_StoredLayouts)

    def dump(self) -> bytes:
        return msgpack.encode(self._stored)

    def checked(self, batch: Batch) -> Batch:
        """Return the batch with any such error. Raises `SettingsError` if its plan does not fit an earlier one."""
        if batch.plan.get("shape") == "line items":
            self._check_kind(batch.plan)
        if "--basket-field" in batch.plan:
            self._note_numbering(batch.plan)
        if self._error_if_repeated:
            origins = [origin._replace(error_if_repeated=self._error_if_repeated) for origin in batch.baskets.origins]
            batch.baskets = replace(batch.baskets, origins=origins)
        return batch

    def _check_kind(self, plan: Mapping[str, str]) -> None:
        layouts = self._stored.by_receipt_column
        layout = {role: plan.get(role, "") for role in _ROLES}
        kind = plan["--basket-field"]
        before = layouts.get(kind)
        if before and (role := _changed_role(before, layout, self._settings)):
            things = "receipts" if role == _ROLES[0] else "products"
            was = before[role] or NONE
            raise SettingsError(
                f"{plan['input']} would be read with {role} {layout[role] or NONE!r}, but the sales before it were "
                f"read with {was!r}, so the same {things} would not be known again. "
                f"Give {role} {was!r} if it has those columns, or start afresh"
            )
        if kind in layouts or len(layouts) < _MOST_LAYOUTS:
            layouts[kind] = layout

    def _note_numbering(self, plan: Mapping[str, str]) -> None:
        numberings = self._stored.numberings
        own = f"--basket-field {plan['--basket-field']!r} --till-field {plan.get('--till-field', NONE)!r}"
        others = [each for each in (*self._unrecorded, *numberings) if each != own]
        if own not in numberings and len(numberings) < _MOST_LAYOUTS:
            numberings.append(own)
        self._error_if_repeated = ""
        if others:
            self._error_if_repeated = (
                f"{plan['input']} repeats earlier sales, which would count twice: it would be read with {own}, but "
                f"they were read with {others[0]}. Give --till-field the columns that it had then, or start afresh"
            )


def _changed_role(before: Mapping[str, str], now: Mapping[str, str], settings: InputSettings) -> str | None:
    """The role whose columns have another meaning. One that only has a new heading is the same."""
    till, item, name = _ROLES
    if _count_columns(before[till]) != _count_columns(now[till]):
        return till
    has_swapped = before[item] == now[name] or before[name] == now[item]
    if before[item] != now[item] and (has_swapped or not settings.item_field):
        return item
    return None


def _count_columns(names: str) -> int:
    return len(names.split(",")) if names else 0
