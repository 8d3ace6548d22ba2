"""Finds rows that would count as sales, though an unread column says `Storno` or holds a negative number."""

from collections.abc import Iterator

from streammine.errors import SettingsError
from streammine.formats.audit.rows import NamedRow, named_rows
from streammine.formats.context import InputContext
from streammine.formats.planning import names
from streammine.formats.planning.plan import Fields, Plan, Unread
from streammine.formats.planning.sample import Sample
from streammine.formats.planning.unread import unread_fields
from streammine.formats.records import Block, ColumnBlock, quoted
from streammine.formats.values.quantities import is_negative

_SAMPLED_RECORDS = 200
_MAY_BE_NEGATIVE = "[-(\u2212\u25b2\u25b3]"


class ReversalAudit:
    """Looks at the unread columns that the first rows show could be a status or a quantity."""

    def __init__(self, context: InputContext) -> None:
        self._context = context
        self._unread: Unread | None = None

    def see(self, block: Block | ColumnBlock, plan: Plan) -> None:
        if self._unread is None:
            self._unread = self._find_unread(block, plan)
        if not self._unread.columns:
            return
        if isinstance(block, Block):
            rows = _doubtful_records(block, plan, self._unread)
        else:
            rows = _doubtful_rows(block, self._unread)
        for number, row in rows:
            for column in self._unread.statuses:
                if _is_undone(row.get(column, "")) and _counts(row, plan.fields):
                    raise self._ask_of_status(column, row[column], number)
            for column in self._unread.numbers:
                if is_negative(row.get(column, "")) and _counts(row, plan.fields):
                    raise self._ask_of_number(column, number)

    def _find_unread(self, block: Block | ColumnBlock, plan: Plan) -> Unread:
        """Return the plan's choice. JSON has no header, so there the first records decide."""
        if plan.shape != "JSON" or not isinstance(block, Block):
            return plan.unread
        rows = [row for raw in block.records[:_SAMPLED_RECORDS] for row in named_rows(raw, plan)]
        return unread_fields(Sample.of_mappings(rows), plan.fields, self._context.settings)

    def _ask_of_status(self, column: str, value: str, number: int) -> SettingsError:
        context = self._context
        return SettingsError(
            f"{context.name}, line {number}: {quoted(column)} is {quoted(value)}, but is not known as a status. If "
            f"such rows are sales, give --where {quoted(column + '!=nothing')}. To leave them out, run: "
            + context.command("--where", f"{column}!={value}")
        )

    def _ask_of_number(self, column: str, number: int) -> SettingsError:
        context = self._context
        return SettingsError(
            f"{context.name}, line {number}: {quoted(column)} is negative, and no column is known as the quantity. If "
            "such rows are sales, give --quantity-field none. To net them as returns, run: "
            + context.command("--quantity-field", column)
        )


def _is_undone(cell: str) -> bool:
    return names.meaning(cell) in names.UNDONE


def _counts(row: NamedRow, fields: Fields) -> bool:
    """Return whether the plan takes the row for a sale."""
    is_left_out = any(each.objection(row.get(each.field)) for each in fields.conditions)
    return not (is_left_out or is_negative(row.get(fields.quantity or "", "")) or row.get(fields.item or "") == "")


def _doubtful_records(block: Block, plan: Plan, unread: Unread) -> Iterator[tuple[int, NamedRow]]:
    """Yield the rows of the records, less those of plain text whose unread cells are known to undo nothing."""
    delimiter = (plan.delimiter or "").encode()
    places = [plan.header.index(name) for name in unread.columns] if delimiter else []
    harmless: set[bytes] = set()
    for number, raw in zip(block.numbers, block.records, strict=True):
        if delimiter and b'"' not in raw and len(cells := raw.split(delimiter)) == len(plan.header):
            unknown = [cells[at] for at in places if cells[at] not in harmless]
            if not (unknown and any(_may_undo(cell.decode(errors="replace")) for cell in unknown)):
                harmless.update(unknown)
                continue
        for row in named_rows(raw, plan):
            yield number, row


def _may_undo(cell: str) -> bool:
    return not cell.isdigit() and (is_negative(cell) or _is_undone(cell))


def _doubtful_rows(block: ColumnBlock, unread: Unread) -> Iterator[tuple[int, NamedRow]]:
    """Yield only the rows with a value that may undo a sale. Each distinct value is looked at once."""
    import numpy as np
    import pyarrow.compute as pc

    from streammine.formats.arrays import as_dictionary, as_text, contiguous, flags, text_rows, to_list

    table = block.table
    is_doubtful = np.zeros(len(table), bool)
    for name in unread.columns:
        column = as_dictionary(contiguous(table[name]))
        values = as_text(column.dictionary)
        if name in unread.statuses:
            found = np.array([_is_undone(value) for value in to_list(values)], bool)
        else:
            found = flags(pc.match_substring_regex(values, _MAY_BE_NEGATIVE))
        is_doubtful |= found[np.asarray(column.indices)]
    places = np.flatnonzero(is_doubtful)
    for at, cells in zip(places.tolist(), text_rows(table.take(places)), strict=True):
        yield int(block.numbers[at]), dict(zip(table.column_names, map(str.strip, cells), strict=True))
