"""Gathers the line items of a live feed, where tills interleave and no line says that its basket is complete.

Gathering only spares the window a change for every line. Lines that come after their basket was passed on are passed
on in their turn, and `stream.visits` nets them into it.
"""

import logging
from collections import OrderedDict
from collections.abc import Sequence
from math import inf

from msgspec import Struct

from streammine.formats.context import InputContext
from streammine.formats.joining.baskets import ENOUGH_TO_DOUBT_THE_ID, LONE_LINES, add_basket, point_out_span
from streammine.formats.records import MAX_BASKET_LINES, LineItem
from streammine.model import SAME_VISIT, Basket, Batch, KeyedLine

MAX_OPEN_LINES = MAX_BASKET_LINES + 1
_MOST_OPEN_TABS = 2_000
"""So many baskets may well begin before any of them gets its second line."""

_Key = tuple[str | None, str]


class OpenBasket(Struct, array_like=True):
    """The lines of one basket that have not been passed on yet."""

    lines: list[LineItem]
    start: float
    end: float
    due: float
    """It is passed on when the feed's clock passes this."""
    due_at_latest: float = inf


class LiveJoiner:
    """Passes a basket on once the feed has gone on for --basket-gap without a line of it, or for two gaps in all.

    Baskets leave in the order in which they opened, as a file's do. The gap runs from where the feed's clock stood when
    the line came, not from the line's own time. Each source has a clock, and the slowest is the feed's. A clock that is
    stuck delays baskets until the feed is idle or `MAX_OPEN_LINES` are waiting.
    """

    def __init__(self, context: InputContext) -> None:
        self._context = context
        self._gap = context.settings.basket_gap.total_seconds()
        self._longest_wait = 2 * self._gap
        self._span = context.settings.same_visit
        self.clocks: dict[str, float] = {}
        self.open: OrderedDict[_Key, OpenBasket] = OrderedDict()
        self._open_lines = 0
        self._keyed: dict[str, LineItem] = {}
        """The open lines that have a key of their own."""
        self._arrivals: dict[_Key, tuple[float, float]] = {}
        """When each open basket's first and last lines came, by the wall clock."""
        self._jumps: dict[str, tuple[_Key, float]] = {}
        """For a source whose last line lay many hours ahead of its clock: that line's basket and time."""
        self._lone_ids: set[_Key] | None = None if context.settings.basket_field else set()
        """The ids so far, for as long as no two lines have shared one."""

    def restore(self, baskets: list[OpenBasket], clocks: dict[str, float]) -> None:
        self.open = OrderedDict(((basket.lines[0].segment, basket.lines[0].id), basket) for basket in baskets)
        self._open_lines = sum(len(basket.lines) for basket in baskets)
        self._keyed = {line.key: line for basket in baskets for line in basket.lines if line.key is not None}
        self.clocks = clocks
        for key, basket in self.open.items():
            if basket.end > clocks.get(source := basket.lines[-1].source, -inf) + SAME_VISIT:
                self._jumps[source] = (key, basket.end)

    def add(self, lines: Sequence[LineItem], now: float) -> Batch:
        """Take the lines, and return the baskets that are due by then."""
        closed: list[list[LineItem]] = []
        if lines[0].time is not None:  # A live feed cannot tell when it splits an id, so it says so beforehand.
            point_out_span(self._context, logging.INFO)
        last = None
        for line in lines:
            key = (line.segment, line.id)
            time = line.time if line.time is not None else line.received if line.received is not None else now
            self._note_id(key)
            # A line of the same basket and time as the last moves no clock.
            if (key, time, line.source) != last or line.key is not None or self._open_lines >= MAX_OPEN_LINES:
                basket, last = self._basket_for(line, key, time, closed), (key, time, line.source)
                self._arrivals[key] = self._arrivals.get(key, (now, now))[0], now
            basket.lines.append(line)
            self._open_lines += 1
        return self._to_batch(closed)

    def _basket_for(self, line: LineItem, key: _Key, time: float, closed: list[list[LineItem]]) -> OpenBasket:
        """Return the open basket that the line goes into. Those that are due by its time are added to `closed`."""
        clock = self._advance_clock(line.source, key, time)
        slowest = min(self.clocks.values())
        while self.open and (next(iter(self.open.values())).due < slowest or self._open_lines >= MAX_OPEN_LINES):
            closed.append(self._close(next(iter(self.open))))
        if line.key is not None:
            self._supersede(line.key, line)
        basket = self.open.get(key)
        if basket is None or max(time, basket.end) - min(time, basket.start) > self._span:
            if basket:
                closed.append(self._close(key))
            basket = self.open[key] = OpenBasket([], time, time, clock, clock + self._longest_wait)
        basket.start, basket.end = min(basket.start, time), max(basket.end, time)
        basket.due = min(max(basket.due, clock + self._gap), basket.due_at_latest)
        return basket

    def idle(self, now: float) -> Batch:
        """Return the baskets that are due by the wall clock. Restored ones start their gap afresh."""
        due, is_due = [], True
        for key in self.open:
            first, last = self._arrivals.setdefault(key, (now, now))
            if is_due := is_due and (now - last >= self._gap or now - first >= self._longest_wait):
                due.append(key)
        return self._to_batch([self._close(key) for key in due])

    def finish(self) -> Batch:
        if len(self._lone_ids or ()) >= ENOUGH_TO_DOUBT_THE_ID and not self._context.knows_basket_id:
            self._context.notice(LONE_LINES, logging.WARNING)
        return self._to_batch([self._close(key) for key in list(self.open)])

    def _note_id(self, key: _Key) -> None:
        """Warn once very many lines have come and no two have shared an id."""
        if self._lone_ids is None or key in self._lone_ids:
            self._lone_ids = None
        elif len(self._lone_ids) < _MOST_OPEN_TABS:
            self._lone_ids.add(key)
        elif not self._context.knows_basket_id:
            self._context.notice(LONE_LINES, logging.WARNING)

    def _advance_clock(self, source: str, key: _Key, time: float) -> float:
        """Return the source's clock. A jump of many hours is believed only if the very next basket jumps too."""
        clock = self.clocks.get(source, -inf)
        jumped, jumped_to = self._jumps.pop(source, (key, time))
        if time > clock + SAME_VISIT and jumped != key:
            clock = min(time, jumped_to)
            if basket := self.open.get(jumped):
                basket.due, basket.due_at_latest = clock + self._gap, clock + self._longest_wait
        if time > clock + SAME_VISIT:
            self._jumps[source] = (key, time)
        else:
            clock = max(clock, time)
        self.clocks[source] = clock
        return clock

    def _supersede(self, line_key: str, line: LineItem) -> None:
        """Keep only the newest version of a keyed line, since baskets do not leave in the order of their lines."""
        if (earlier := self._keyed.get(line_key)) is not None:
            key = (earlier.segment, earlier.id)
            self.open[key].lines.remove(earlier)
            self._open_lines -= 1
            if not self.open[key].lines:
                self._close(key)
        self._keyed[line_key] = line

    def _close(self, key: _Key) -> list[LineItem]:
        lines = self.open.pop(key).lines
        self._arrivals.pop(key, None)
        self._open_lines -= len(lines)
        if self._keyed:
            for line in lines:
                self._keyed.pop(line.key or "", None)
        return lines

    def _to_batch(self, visits: list[list[LineItem]]) -> Batch:
        batch, names = Batch(), self._context.items
        for lines in sorted(visits, key=_order):
            first, raw = lines[0], b"\n".join(line.raw for line in lines)
            place = first.received, first.source, first.number, raw
            keyed = {
                line.key: KeyedLine(names.code(line.item), line.quantity, line.time) if line.id else None
                for line in lines
                if line.key is not None
            }
            plain = [line for line in lines if line.key is None]
            basket = Basket([], first.id, _earliest(lines), first.segment, *place, series="", keyed_lines=keyed or None)
            codes, quantities = [line.item for line in plain], [line.quantity for line in plain]
            add_basket(batch, basket, codes, quantities, [line.status for line in plain], self._context)
        return batch


def _earliest(lines: list[LineItem]) -> float | None:
    return min((line.time for line in lines if line.time is not None), default=None)


def _order(lines: list[LineItem]) -> tuple[float, int]:
    return -inf if (time := _earliest(lines)) is None else time, min(line.number for line in lines)
