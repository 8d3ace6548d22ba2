"""What the two kinds of segment share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streammine.mining.arrays import Ids, Records, Values
from streammine.mining.closed import ClosedMiner
from streammine.model import Basket, Rejected
from streammine.stream import identities
from streammine.stream.clock import ClockEvent
from streammine.stream.context import MinerContext
from streammine.stream.published import PublishedRules
from streammine.stream.state.stored import SegmentState, StoredBasket, Visit
from streammine.stream.tick import Gauges, Tick
from streammine.stream.ticker import Extent, Ticker
from streammine.stream.window import Bounds, Window

MAX_SPARE_VISITS = 100_000
"""How many visits are kept beyond those that a window needs, where times cannot tell which are over."""
_SLOW_SECONDS, _SLOW_NODES = 0.01, 100_000
"""A tick is slow if the last took so long. For a first tick, the size of the tree must do."""


class TickDue(NamedTuple):
    """The basket in this row brings a tick, which must be made before the segment goes on."""

    row: int


class Segment(ABC):
    """One store's window and its ticks. The subclasses say how baskets are stamped and when the window moves."""

    def __init__(self, state: SegmentState, context: MinerContext, span: float) -> None:
        self.state = state
        miner = ClosedMiner(context.workspace, context.policy)
        self.window = Window(miner, context.vocabulary, span, context.settings.timezone)
        self.published = PublishedRules(state.segment, context)
        self.needs_tick = False
        """Whether the window or the settings have changed since the last tick."""
        self._ticker = Ticker(state, self.window, self.published, context)
        self._context = context
        self._tick_seconds: float | None = None

    @property
    def is_slow(self) -> bool:
        """Whether its next tick is likely to take long."""
        if self._tick_seconds is None:
            return self.window.tree_nodes > _SLOW_NODES
        return self._tick_seconds > _SLOW_SECONDS

    @property
    def items_in_use(self) -> list[Ids]:
        """The item ids that its baskets and its published rules hold."""
        return [*self.window.items_in_use, self.published.table.items]

    @abstractmethod
    def add(self, baskets: Sequence[Basket], *, defer_ticks: bool) -> Iterator[TickDue | Rejected]:
        """Put the baskets into the window, pausing wherever a tick is due. With `defer_ticks` none is."""

    @abstractmethod
    def fill(self) -> float:
        """How far the window has come towards first being full."""

    @abstractmethod
    def extent(self) -> Extent:
        """How far the window reaches now."""

    @abstractmethod
    def move(self) -> None:
        """Bring the window to where the state says it is."""

    @abstractmethod
    def has_passed(self, visit: Visit, newest: Visit) -> bool:
        """Whether no further line of the visit could change the window, or be taken for a new basket."""

    def label(self, stamp: float) -> str | int:
        """A stamp as records give it."""
        return self.extent().calendar.format(stamp)

    def apply_clock_event(self, event: ClockEvent) -> None:  # noqa: B027
        """Do as the clock says. Only a time window has anything to do."""

    def tick(self) -> Tick:
        """Mine the window, and return what has changed."""
        self.needs_tick = False
        tick = self._ticker.tick(self.extent())
        self._tick_seconds = sum(tick.cost.seconds.values())
        return tick

    def last_tick(self) -> Tick:
        """The tick that removes all its rules."""
        return self._ticker.last_tick(self.extent())

    def end_input(self) -> None:
        """Judge the window by the baskets that it has from now on, which may call for a tick."""
        self.state.ended = True
        self.needs_tick |= self._ticker.has_new_floor(self.extent())

    def gauges(self) -> Gauges:
        window, rules = self.window, len(self.published.table)
        return Gauges(1, window.baskets, self.fill(), window.tree_nodes, self._ticker.closed_itemsets, rules)

    def load(self, stored: Sequence[StoredBasket]) -> int:
        """Apply stored changes again, and return how many baskets have become the same as another."""
        merged = 0
        kept = [record for record in stored if record.stamp >= self.state.kept_from]
        for drops_from, group in groupby(kept, lambda record: record.drops_from):
            records = list(group)
            if drops_from is not None:
                self.window.drop(drops_from, max(record.stamp for record in records))
                continue
            rows = self.window.apply(list(map(self._from_stored, records)), np.array([each.stamp for each in records]))
            merged += int(np.count_nonzero(rows["outcome"] == identities.RESENT))
        return merged

    def _apply(self, baskets: Sequence[Basket], stamps: Values, places: float | None = None) -> Records:
        """Change the window, count and store what happened, and return the outcome and stamp of each basket."""
        context, counts = self._context, self._context.counts
        rows = self.window.apply(baskets, stamps, places)
        new, amended, replaced, removed, resent, _ = np.bincount(rows["outcome"], minlength=6).tolist()
        counts.accepted += new
        counts.resends += resent
        counts.amendments += replaced + removed  # an amended basket was removed first
        self.state.seen += new
        if new or amended or replaced or removed:
            self.state.ended, self.needs_tick = False, True
            if context.journal:
                changes = zip(rows["stamp"].tolist(), baskets, strict=True)
                took_effect = compress(changes, (rows["outcome"] <= identities.REMOVED).tolist())
                context.journal.baskets.append(self.state.segment, [self._to_stored(*change) for change in took_effect])
        return rows

    def _to_stored(self, stamp: float, basket: Basket) -> StoredBasket:
        codes = basket.sold_codes if self._context.basket_options.by_category else None
        return StoredBasket(
            stamp, basket.items, basket.id, basket.time, basket.till, basket.series, basket.cancelled, codes
        )

    def _from_stored(self, record: StoredBasket) -> Basket:
        # A basket that a new catalog would leave empty keeps its old items, or the window would have a gap.
        items = (record.codes and self._context.basket_options.items_of(record.codes)) or record.items
        return Basket(items, record.id, record.time, till=record.till, cancelled=record.cancelled, series=record.series)

    def _move(self, reserve_start: float, previous_start: float, start: float, end: float) -> None:
        """Move the window's ranges to these stamps. What is gone cannot come back, so none starts before that."""
        kept_from = self.state.kept_from = max(self.state.kept_from, reserve_start)
        self.window.move(Bounds(kept_from, max(kept_from, previous_start), max(kept_from, start), end))


def with_cancellations(baskets: Sequence[Basket]) -> Sequence[Basket]:
    """The baskets, with a cancellation of the earlier version inserted before each replacement."""
    if not any(basket.replaces for basket in baskets):
        return baskets
    return [
        each
        for basket in baskets
        for each in ((replace(basket.replaces, cancelled=True), basket) if basket.replaces else (basket,))
    ]
