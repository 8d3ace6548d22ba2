"""Holds a plan against the whole input, since the first rows cannot show all that a column with an unknown name means.

An `Audit` sees each block as it is read, and changes nothing. It raises `SettingsError`, with the flag that decides, if
an unread column marks sales as undone (`reversals`) or tells apart receipts that share a number (`receipts`).
"""

from streammine.formats.audit.receipts import ReceiptAudit, RowsByNumber
from streammine.formats.audit.reversals import ReversalAudit
from streammine.formats.context import InputContext
from streammine.formats.records import Block, ColumnBlock, Reading


class Audit:
    """Both checks, for one input. They follow the plan that was announced last, and trust a vendor's layout."""

    def __init__(self, context: InputContext, rows_by_number: RowsByNumber | None = None) -> None:
        """`rows_by_number` is for an input whose blocks lack the unread columns."""
        self._context = context
        self._receipts = ReceiptAudit(context, rows_by_number)
        self._reversals = ReversalAudit(context)

    def see(self, block: Block | ColumnBlock, reading: Reading) -> None:
        plan = self._context.plan
        if plan and not plan.fields.vendor:
            self._reversals.see(block, plan)
            self._receipts.see(block, reading, plan)

    def finish(self) -> None:
        plan = self._context.plan
        if plan:
            self._receipts.check(plan)
