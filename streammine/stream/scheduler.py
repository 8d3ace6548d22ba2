"""Making the ticks of several segments at once, and handing them out in the order of the feed.

Each segment takes its baskets up to its next tick, and waits. So several ticks are due at a time, and may be made in
any order. Slow ones go to threads. Quick ones make up a *round*: another thread updates and searches their trees,
sixteen to a kernel, while this one is busy with earlier rounds, and their changes become objects together.

    row of the batch    0   1   2   3   4   5        due at first: A's tick at row 2, and B's at row 3
    store               A   B   A   B   A   A        A's is handed out, and A goes on to its next, at row 5
    ends a slide                x   x       x        B's is handed out, and then A's second
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from heapq import heappop, heappush
from itertools import zip_longest
from typing import NamedTuple

from streammine.mining.arrays import Ids
from streammine.mining.closed import ClosedMiner, FullPass
from streammine.mining.search import TREES_AT_ONCE
from streammine.stream.changes import with_changes
from streammine.stream.indexing import Turnover, catch_up_together
from streammine.stream.segment import Segment, Step, TickDue, TurnedAway
from streammine.stream.tick import Tick
from streammine.stream.ticker import Extent

_LARGEST_ROUND = 4 * TREES_AT_ONCE


class Delivery(NamedTuple):
    """A segment, and the steps by which it takes its baskets or moves its window."""

    segment: Segment
    steps: Iterator[Step]


class _Round:
    """Segments whose ticks are made together, when the first of them is asked for."""

    def __init__(self, timer: Callable[[], float], pool: ThreadPoolExecutor | None = None) -> None:
        self._segments: list[tuple[Segment, Extent]] = []
        self._ticks: list[Tick] = []
        self._timer = timer
        self._pool = pool
        self._searches: list[Future[float]] = []

    @property
    def has_room(self) -> bool:
        return not self._ticks and len(self._segments) < _LARGEST_ROUND

    def join(self, segment: Segment) -> Callable[[], Tick]:
        """Returns a function that gives the segment's tick."""
        self._segments.append((segment, segment.extent()))
        if self._pool and len(self._segments) % TREES_AT_ONCE == 0:
            group = self._segments[-TREES_AT_ONCE:]
            turnovers = [turnover for each, _ in group if (turnover := each.window.take_turnover())]
            passes = [full_pass for each, extent in group if (full_pass := each.coming_pass(extent))]
            self._searches.append(self._pool.submit(self._search, turnovers, segment.log.codes.item_of, passes))
        return partial(self._tick, len(self._segments) - 1)

    def _search(self, turnovers: list[Turnover], item_of: Ids, passes: list[FullPass]) -> float:
        """Bring some trees up to date and search them, on another thread. Returns how long the search took."""
        catch_up_together(turnovers, item_of)
        started = self._timer()
        ClosedMiner.search_ahead(passes)
        return self._timer() - started

    def _tick(self, number: int) -> Tick:
        if not self._ticks:
            mined = []
            for start, search in zip_longest(range(0, len(self._segments), TREES_AT_ONCE), self._searches):
                search_share = search.result() / TREES_AT_ONCE if search else 0.0
                group = self._segments[start : start + TREES_AT_ONCE]
                mined += [segment.mine(extent, search_share) for segment, extent in group]
            started = self._timer()
            self._ticks = with_changes(mined)
            diff_share = (self._timer() - started) / len(mined)
            for tick in self._ticks:
                tick.cost.add("diff", diff_share)
        return self._ticks[number]


class TickScheduler:
    """Slow ticks run on threads, since their time goes into kernels. Quick ones would only contend for the GIL."""

    def __init__(self, threads: int, timer: Callable[[], float]) -> None:
        self._pool = ThreadPoolExecutor(threads, "tick") if threads > 1 else None
        self._timer = timer

    def deliver(self, deliveries: list[Delivery]) -> Iterator[Tick | TurnedAway]:
        """Take each segment through its steps, with a tick wherever one is due.

        Every segment goes ahead as far as its next tick and waits there, so a window never changes while it is mined.
        """
        due: list[tuple[int, int, Callable[[], Tick]]] = []
        start = self._starter(len(deliveries))

        def advance(number: int) -> Iterator[TurnedAway]:
            segment, steps = deliveries[number]
            for step in steps:
                if isinstance(step, TickDue):
                    heappush(due, (step.row, number, start(segment)))
                    return
                yield step

        for number in range(len(deliveries)):
            yield from advance(number)
        while due:
            _, number, tick = heappop(due)
            yield tick()
            yield from advance(number)

    def tick_all(self, segments: list[Segment]) -> Iterable[Tick]:
        """A tick of each segment, in their order."""
        ticks = list(map(self._starter(len(segments)), segments))
        return (tick() for tick in ticks)

    def _starter(self, segments: int) -> Callable[[Segment], Callable[[], Tick]]:
        """A function that sets a segment's next tick under way, or puts it in a round, and says how to get it."""
        quick = _Round(self._timer, self._pool)

        def start(segment: Segment) -> Callable[[], Tick]:
            nonlocal quick
            if segment.is_slow:
                tick = _Round(self._timer).join(segment)
                return self._pool.submit(tick).result if self._pool and segments > 1 else tick
            if not quick.has_room:
                quick = _Round(self._timer, self._pool)
            return quick.join(segment)

        return start
