"""Notices when an export is read otherwise than the ones before it, which would count its sales a second time.

With a further column for the till every receipt is a new one, and with codes beside the names every product is.
"""

from collections.abc import Mapping

from msgspec import Struct

from streammine.errors import SettingsError
from streammine.settings.input import NONE, InputSettings

_MOST_LAYOUTS = 100
_ROLES = ("--till-field", "--item-field", "--name-field")


class Layouts(Struct):
    """The columns by which each kind of table has been read. A kind is known by the name of its receipt column."""

    version: int = 1
    by_receipt_column: dict[str, dict[str, str]] = {}

    def check(self, plan: Mapping[str, str], settings: InputSettings) -> None:
        """Remember a batch's plan, if it has one. Raises `SettingsError` if that does not fit an earlier one."""
        if plan.get("shape") != "line items":
            return
        layout = {role: plan.get(role, "") for role in _ROLES}
        kind = plan["--basket-field"]
        before = self.by_receipt_column.get(kind)
        if before and (role := _changed_role(before, layout, settings)):
            things = "receipts" if role == _ROLES[0] else "products"
            was = before[role] or NONE
            raise SettingsError(
                f"{plan['input']} would be read with {role} {layout[role] or NONE!r}, but the sales before it were "
                f"read with {was!r}, so the same {things} would not be known again. "
                f"Give {role} {was!r} if it has those columns, or start afresh"
            )
        if kind in self.by_receipt_column or len(self.by_receipt_column) < _MOST_LAYOUTS:
            self.by_receipt_column[kind] = layout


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
