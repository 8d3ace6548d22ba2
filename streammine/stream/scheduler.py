"""Making the ticks of several segments at once, and handing them out in the order of the feed.

Each segment takes its baskets up to its next tick, and waits. So several ticks are due at a time, and may be made in
any order. Slow ones go to threads. Quick ones make up a *round*: another thread updates and searches all their trees
while this one is busy with earlier rounds, and their changes become objects together.

    row of the batch    0   1   2   3   4   5        due at first: A's tick at row 2, and B's at row 3
    store               A   B   A   B   A   A        A's is handed out, and A goes on to its next, at row 5
    ends a slide                x   x       x        B's is handed out, and then A's second
"""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from heapq import heappop, heappush
from typing import NamedTuple

from streammine.mining.closed import ClosedMiner, FullPass
from streammine.mining.search import TREES_AT_ONCE
from streammine.stream.changes import with_changes
from streammine.stream.indexing import TreeUpdate, catch_up_together
from streammine.stream.segment import Segment, Step, TickDue, TurnedAway
from streammine.stream.tick import Tick
from streammine.stream.ticker import Extent

_SMALLEST_ROUND = 4
_ROUNDS_UNDER_WAY = 4
"""Larger rounds cost less, but with fewer the two threads would wait for each other."""


class Delivery(NamedTuple):
    """A segment, and the steps by which it takes its baskets or moves its window."""

    segment: Segment
    steps: Iterator[Step]


class _Round:
    """Segments whose ticks are made together, when the first of them is asked for."""

    def __init__(self, timer: Callable[[], float], size: int = 1) -> None:
        self._members: list[tuple[Segment, Extent]] = []
        self._size = size
        self._ticks: list[Tick] = []
        self._timer = timer
        self._search: Future[float] | None = None

    @property
    def has_room(self) -> bool:
        return not self._ticks and len(self._members) < self._size

    def join(self, segment: Segment) -> Callable[[], Tick]:
        """Returns a function that gives the segment's tick."""
        self._members.append((segment, segment.extent()))
        return partial(self._tick, len(self._members) - 1)

    def search_ahead(self, pool: ThreadPoolExecutor) -> None:
        """Have another thread bring the segments' trees up to date, and search them."""
        updates = [update for each, _ in self._members if (update := each.window.take_update())]
        passes = [full_pass for each, extent in self._members if (full_pass := each.coming_pass(extent))]
        self._search = pool.submit(self._timed_search, updates, passes)

    def _timed_search(self, updates: list[TreeUpdate], passes: list[FullPass]) -> float:
        catch_up_together(updates)
        started = self._timer()
        ClosedMiner.search_ahead(passes)
        return self._timer() - started

    def _tick(self, number: int) -> Tick:
        if not self._ticks:
            search_share = self._search.result() / len(self._members) if self._search else 0.0
            mined = [segment.mine(extent, search_share) for segment, extent in self._members]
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
        size = min(max(_SMALLEST_ROUND, math.ceil(segments / _ROUNDS_UNDER_WAY)), TREES_AT_ONCE)
        quick = _Round(self._timer, size)

        def start(segment: Segment) -> Callable[[], Tick]:
            nonlocal quick
            if segment.is_slow:
                tick = _Round(self._timer).join(segment)
                return self._pool.submit(tick).result if self._pool and segments > 1 else tick
            if not quick.has_room:
                quick = _Round(self._timer, size)
            tick = quick.join(segment)
            if self._pool and not quick.has_room:
                quick.search_ahead(self._pool)
            return tick

        return start
