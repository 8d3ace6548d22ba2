"""Netting line items that come apart in time into one basket.

A *visit* is the sum of the line items that have come for one basket. A reader passes lines on in groups, each as a
`Basket` with a `series`. Here each group is added to its visit, and becomes a whole basket that replaces the last.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import msgpack
from msgspec.structs import replace

from streammine.model import ID_SEPARATOR, Basket, Rejected
from streammine.stream.context import MinerContext
from streammine.stream.state.stored import Visit

_MAX_CODES = 200_000
"""Twice the largest --max-basket-items, since voided and ignored codes are kept too."""
_decode = msgpack.Decoder(Visit).decode


class _SegmentVisits:
    """The visits of one segment."""

    def __init__(self) -> None:
        self.packed: OrderedDict[int, bytes] = OrderedDict()
        """By serial, oldest first. Packed, a visit takes a third of the memory."""
        self.serials: dict[str, tuple[int, ...]] = {}
        """By id. Receipt numbers repeat, so one may have several visits."""
        self.next_serial = 0


class Visits:
    """The visits of every segment, for as long as more lines may come for them."""

    def __init__(self, context: MinerContext) -> None:
        self._context = context
        self._segments: defaultdict[str | None, _SegmentVisits] = defaultdict(_SegmentVisits)
        self._visit_of_line: dict[str, tuple[str | None, int]] = {}
        """The segment and the serial of the visit that holds each keyed line."""
        self._changed: set[str | None] = set()

    def join(self, baskets: Sequence[Basket]) -> tuple[Sequence[Basket], list[Rejected]]:
        """Whole baskets and changes to them, in place of the groups of lines. Other baskets pass as they are."""
        if all(basket.series is None for basket in baskets):
            return baskets, []
        joined = [result for basket in baskets for result in ([basket] if basket.series is None else self._add(basket))]
        rejected = [each for each in joined if isinstance(each, Rejected)]
        return [each for each in joined if isinstance(each, Basket)], rejected

    def forget_old(self, is_old: Callable[[str | None, Visit, Visit], bool]) -> None:
        """Forget each changed segment's oldest visits for as long as `is_old(segment, oldest, newest)`."""
        for name in self._changed & self._segments.keys():
            visits = self._segments[name]
            newest = _decode(next(reversed(visits.packed.values())))
            while len(visits.packed) > 1:
                if not is_old(name, oldest := _decode(next(iter(visits.packed.values()))), newest):
                    break
                self._forget(visits, oldest)
        if not self._context.journal:
            self._changed.clear()

    def drop(self, segment: str | None) -> None:
        """Forget all the visits of a segment."""
        if visits := self._segments.pop(segment, None):
            for packed in list(visits.packed.values()):
                self._forget(visits, _decode(packed))
            if self._context.journal:
                self._context.journal.visits.delete(segment)

    def write(self) -> None:
        """Put the changes into the journal."""
        assert self._context.journal
        for name in self._changed & self._segments.keys():
            self._context.journal.visits.write(name, next(iter(self._segments[name].packed)))
        self._changed.clear()

    def load(self, segment: str | None, stored: Iterable[Visit]) -> None:
        """Take up all that a segment's log holds."""
        for _, visit in sorted({visit.serial: visit for visit in stored}.items()):
            self._keep(segment, visit)

    def adopt(self, segment: str | None, baskets: Iterable[Basket]) -> None:
        """Open a visit for each of these baskets, which the window holds already."""
        for basket in baskets:
            if basket.id is not None:
                serial, quantities = self._segments[segment].next_serial, dict.fromkeys(basket.items, 1)
                self._store(segment, Visit(serial, "", basket.id, basket.time, None, {**quantities}, {}))

    def _add(self, group: Basket) -> Iterator[Basket | Rejected]:
        """Add a group of lines to its visit, and yield the changes to whole baskets."""
        visit = self._find(group)
        yield from self._release_keyed_lines(group, visit)
        if not group.id:
            return
        if visit is None:
            # The first lines may have been read before as a whole basket, in a file that has grown since.
            before = group.replaces and (group.replaces if group.replaces.items else None)
            serial = self._segments[group.segment].next_serial
            visit = Visit(serial, group.series or "", group.id, None, group.received, {}, {})
        else:
            before = self._basket_of(visit, group)
            if group.restates(visit.time, visit.quantities):
                visit.quantities = {}
            counted = group.replaces.quantities if group.replaces else None
            for code, quantity in (counted or {}).items():
                visit.quantities[code] = visit.quantities.get(code, 0) - quantity
        if len(visit.quantities) + len(visit.keyed_lines) > _MAX_CODES:
            yield group.rejected("too_many_items", f"the basket has over {_MAX_CODES:,} different line items")
            return
        for code, quantity in (group.quantities or {}).items():
            visit.quantities[code] = visit.quantities.get(code, 0) + quantity
        if group.quantities and group.time is not None:
            visit.time = group.time if visit.time is None else min(visit.time, group.time)
        visit.keyed_lines |= {key: line for key, line in (group.keyed_lines or {}).items() if line}
        yield from self._change(visit, before, group)

    def _release_keyed_lines(self, group: Basket, visit: Visit | None) -> Iterator[Basket | Rejected]:
        """Take the group's keyed lines out of any visit but this one that holds them."""
        leaving: defaultdict[tuple[str | None, int], list[str]] = defaultdict(list)
        for key in group.keyed_lines or ():
            if key in self._visit_of_line and self._visit_of_line[key] != (group.segment, visit and visit.serial):
                leaving[self._visit_of_line.pop(key)].append(key)
        for (segment, serial), keys in leaving.items():
            other, cause = _decode(self._segments[segment].packed[serial]), replace(group, segment=segment)
            before = self._basket_of(other, cause)
            for key in keys:
                del other.keyed_lines[key]
            yield from self._change(other, before, cause)

    def _change(self, visit: Visit, before: Basket | None, cause: Basket) -> Iterator[Basket | Rejected]:
        """Store the visit, and yield the addition, cancellation or replacement. `before` is its last basket."""
        self._store(cause.segment, visit)
        after, limit = self._basket_of(visit, cause), self._context.basket_options.max_basket_items
        before = before if before and len(before.items) <= limit else None
        if after and len(after.items) > limit:
            detail = f"the basket has {len(after.items):,} items; --max-basket-items is {limit:,}"
            yield cause.rejected("too_many_items", detail)
            after = None
        if after and not before:
            yield after
        elif before and not after:
            yield replace(before, cancelled=True)
        elif before and after and _sale_of(before) != _sale_of(after):
            yield replace(after, replaces=before)

    def _find(self, group: Basket) -> Visit | None:
        """The newest visit that these lines belong to."""
        visits = self._segments.get(group.segment)
        for serial in reversed(visits.serials.get(group.id or "", ())) if visits else ():
            visit = _decode(self._segments[group.segment].packed[serial])
            start, time = _start_of(visit), group.time
            if start is None and time is None:
                start, time = visit.received, group.received
            is_near = start is None or time is None or abs(time - start) <= self._context.basket_options.same_visit
            if is_near and visit.series == group.series:
                return visit
        return None

    def _basket_of(self, visit: Visit, cause: Basket) -> Basket | None:
        """The whole basket, with the place in the input of the lines that changed it. None if it has no items."""
        net = visit.quantities.copy()
        for line in visit.keyed_lines.values():
            net[line.code] = net.get(line.code, 0) + line.quantity
        sold = {code: quantity for code, quantity in net.items() if quantity > 0}
        if not (items := list(dict.fromkeys(self._context.basket_options.items_of(sold)))):
            return None
        time = _start_of(visit)
        name = visit.id if time is not None else f"{visit.id}{ID_SEPARATOR}{visit.serial}"
        place = visit.received, cause.source, cause.number, cause.raw
        return Basket(items, name, time, cause.segment, *place, quantities=sold, series=visit.series)

    def _store(self, segment: str | None, visit: Visit) -> None:
        self._keep(segment, visit)
        if self._context.journal:
            self._context.journal.visits.append(segment, [visit])

    def _keep(self, segment: str | None, visit: Visit) -> None:
        visits = self._segments[segment]
        if visit.serial not in visits.packed:
            visits.serials[visit.id] = (*visits.serials.get(visit.id, ()), visit.serial)
            visits.next_serial = visit.serial + 1
        visits.packed[visit.serial] = msgpack.encode(visit)
        self._visit_of_line |= dict.fromkeys(visit.keyed_lines, (segment, visit.serial))
        self._changed.add(segment)

    def _forget(self, visits: _SegmentVisits, visit: Visit) -> None:
        del visits.packed[visit.serial]
        if later := visits.serials.pop(visit.id)[1:]:
            visits.serials[visit.id] = later
        for key in visit.keyed_lines:
            self._visit_of_line.pop(key, None)


def _sale_of(basket: Basket) -> tuple[float | None, set[str]]:
    """When the basket was sold, and its codes. A window need not hear of any other change."""
    return basket.time, set(basket.sold_codes or ())


def _start_of(visit: Visit) -> float | None:
    """The time of the visit's earliest line."""
    if not visit.keyed_lines:
        return visit.time
    times = [visit.time, *(line.time for line in visit.keyed_lines.values())]
    return min((time for time in times if time is not None), default=None)


def time_of_visit(visit: Visit) -> float:
    """The visit's own time, else its arrival, else NaN."""
    return next((time for time in (_start_of(visit), visit.received) if time is not None), math.nan)
