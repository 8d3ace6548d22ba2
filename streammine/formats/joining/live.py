"""The line items of a live feed, each of which is added to its order by the basket log."""

import logging
from collections.abc import Sequence

from streammine.baskets import Baskets
from streammine.formats.context import InputContext
from streammine.formats.discounts import OpenOrders
from streammine.formats.joining.advice import ENOUGH_TO_DOUBT_THE_ID, LONE_LINES, point_out_span
from streammine.formats.joining.statuses import order_status
from streammine.formats.records import LineItem
from streammine.model import ID_SEPARATOR, Basket, Operation

_MOST_OPEN_TABS = 2_000
"""So many baskets may well begin before any of them gets its second line."""


class LiveLines:
    """Turns line items into baskets of one line, and warns if no two of them share an id."""

    def __init__(self, context: InputContext) -> None:
        self._context = context
        self._open_orders = OpenOrders()
        self._lone_ids: set[tuple[str | None, str]] | None = set()
        """The ids so far, for as long as no two lines have shared one."""

    def baskets(self, lines: Sequence[LineItem]) -> Baskets:
        if lines and lines[0].time is not None:  # A live feed cannot tell when it splits an id, so it says so first.
            point_out_span(self._context, logging.INFO)
        self._note_ids(lines)
        pricing = self._context.plan and self._context.plan.fields.pricing
        if pricing and pricing.order_sum:
            lines = self._open_orders.discounted(lines, are_net=self._context.states_order_net)
        codes = self._context.items.of_codes([line.item for line in lines])
        return self._context.with_currencies(Baskets.of(list(map(_basket_of, lines, codes))))

    def finish(self) -> None:
        self._doubt_ids(ENOUGH_TO_DOUBT_THE_ID)

    def _note_ids(self, lines: Sequence[LineItem]) -> None:
        if self._lone_ids is not None:
            expected = len(self._lone_ids) + len(lines)
            self._lone_ids.update((line.segment, line.id) for line in lines)
            if len(self._lone_ids) < expected or self._doubt_ids(_MOST_OPEN_TABS):
                self._lone_ids = None

    def _doubt_ids(self, enough: int) -> bool:
        is_enough = len(self._lone_ids or ()) >= enough
        if is_enough and not self._context.knows_basket_id:
            self._context.notice(LONE_LINES, logging.WARNING)
        return is_enough


def _basket_of(line: LineItem, code: str) -> Basket:
    return Basket(
        items=[code] if code else [],
        id=line.id.removeprefix(line.till + ID_SEPARATOR) if line.till else line.id,
        time=line.time,
        segment=line.segment,
        received=line.received,
        source=line.source,
        number=line.number,
        raw=line.raw,
        till=line.till,
        status=order_status(line.status, is_void=line.quantity < 0),
        operation=Operation.ADD,
        quantities=[float(line.quantity)] if code else [],
        amounts=[line.amount] if code and line.amount is not None else None,
        customer=line.customer,
        line_key=line.key,
    )
