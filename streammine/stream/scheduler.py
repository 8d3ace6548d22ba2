"""Running the ticks of several segments at once, and handing them out in the order of the feed."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from heapq import heappop, heappush
from typing import NamedTuple

from streammine.stream.segment import Segment, Step, TickDue, TurnedAway
from streammine.stream.tick import Tick


class Delivery(NamedTuple):
    """A segment, and the steps by which it takes its baskets or moves its window."""

    segment: Segment
    steps: Iterator[Step]


class TickScheduler:
    """Slow ticks run on threads, since their time goes into kernels. A quick one would only contend for the GIL."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "tick") if threads > 1 else None

    def deliver(self, deliveries: list[Delivery]) -> Iterator[Tick | TurnedAway]:
        """Take each segment through its steps, with a tick wherever one is due.

        Every segment goes ahead as far as its next tick and waits there, so a window never changes while it is mined.
        """
        due: list[tuple[int, int, Callable[[], Tick]]] = []

        def advance(number: int) -> Iterator[TurnedAway]:
            segment, steps = deliveries[number]
            for step in steps:
                if isinstance(step, TickDue):
                    heappush(due, (step.row, number, self._start(segment, is_alone=len(deliveries) == 1)))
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
        ticks = [self._start(segment, is_alone=len(segments) == 1) for segment in segments]
        return (tick() for tick in ticks)

    def _start(self, segment: Segment, *, is_alone: bool) -> Callable[[], Tick]:
        """A function that returns the segment's next tick, which may be under way already."""
        if self._pool and not is_alone and segment.is_slow:
            return self._pool.submit(segment.tick).result
        return segment.tick
