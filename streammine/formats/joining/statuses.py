"""What the status cells of line items say of their whole order."""

from collections.abc import Sequence

from streammine.formats.records import Status
from streammine.model import OrderStatus

_CONDITION_BITS = 7


def order_status(status: Status, *, is_void: bool) -> OrderStatus:
    """What one line says. A void is netted, and says nothing against the rest of its order."""
    passed = 0
    failed = 0
    needed = 0
    for number, verdict in enumerate(status):
        bit = 1 << number % _CONDITION_BITS
        if not verdict.objection:
            passed |= bit * verdict.is_stated
        elif not verdict.is_stated:
            needed |= bit
        elif not is_void:
            failed |= bit
    return OrderStatus(passed, failed, needed)


def first_objection(statuses: Sequence[Status], order: OrderStatus) -> str:
    """Why an order with these lines is no sale. What one of them states comes before what a blank would mean."""
    barring = (order.failed | order.needed) & ~order.passed
    verdicts = [
        verdict
        for status in statuses
        for number, verdict in enumerate(status)
        if verdict.objection and barring >> number % _CONDITION_BITS & 1
    ]
    return str(max(verdicts, key=lambda verdict: verdict.is_stated).objection)
