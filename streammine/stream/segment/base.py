"""What the two kinds of segment share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Rows, Values
from streammine.mining.closed import ClosedMiner, FullPass
from streammine.stream.changes import MinedTick
from streammine.stream.clock import Occasion
from streammine.stream.context import MinerContext
from streammine.stream.log import BasketLog, Encoded, Outcome, Tally
from streammine.stream.published import PublishedRules
from streammine.stream.state.stored import SegmentState
from streammine.stream.tick import Gauges, Tick
from streammine.stream.ticker import Extent, Ticker
from streammine.stream.window import Bounds, Window

_SLOW_SECONDS = 0.01
_SLOW_BASKETS = 1_000
"""A tick is slow if the last took so long, or if so many baskets have yet to enter the tree."""


class Share(Struct, frozen=True):
    """A segment's share of a batch."""

    incoming: Encoded
    moments: Values
    """Each basket's own time, else its arrival."""
    rows: Rows
    """Where each stands in the batch."""


class TickDue(Struct, frozen=True):
    """The basket in this row of the batch brings a tick, which must be made before the segment goes on."""

    row: int


class TurnedAway(Struct, frozen=True):
    """The baskets in these rows of the batch are rejected."""

    rows: Rows
    reason: str
    detail: str


Step = TickDue | TurnedAway


class Segment(ABC):
    """One store's window and its ticks. The subclasses say how baskets are stamped and when the window moves."""

    def __init__(self, state: SegmentState, context: MinerContext, *, by_count: bool) -> None:
        self.state = state
        self.log = BasketLog(context.codes, context.basket_options.joining, by_count=by_count)
        self.log.sealed = 0 if context.journal else None
        self.window = Window(self.log, ClosedMiner(context.workspace, context.policy))
        self.published = PublishedRules(state.segment, context)
        self.needs_tick = False
        """Whether the window or the settings have changed since the last tick."""
        self.has_gone_back = False
        """Whether the window has come back from past today. Whoever acts on that clears it."""
        self._ticker = Ticker(state, self.window, self.published, context)
        self._context = context
        self._tick_seconds = 0.0
        self._seen_at_tick = 0

    @property
    def is_slow(self) -> bool:
        """Whether its next tick is likely to take long."""
        return self._tick_seconds > _SLOW_SECONDS or self.state.seen - self._seen_at_tick > _SLOW_BASKETS

    @property
    def waiting(self) -> int:
        """How many baskets are dated past the window's end."""
        return 0

    @property
    def why_waiting(self) -> str | None:
        """Why the clock left them there when it last judged them."""
        return None

    @abstractmethod
    def add(self, share: Share, occasion: Occasion) -> Iterator[Step]:
        """Put the baskets into the log, pausing wherever a tick is due."""

    @abstractmethod
    def fill(self) -> float:
        """How far the window has come towards first being full."""

    @abstractmethod
    def extent(self) -> Extent:
        """Where the window starts and ends now."""

    @abstractmethod
    def move(self) -> None:
        """Bring the window to where the state says it is."""

    def catch_up(self, occasion: Occasion) -> Iterator[Step]:
        """Move the window as far as the baskets so far allow, since no more can be waited for."""
        return iter(())

    def label(self, stamp: float) -> str | int:
        """A stamp as records give it."""
        return self.extent().calendar.format(stamp)

    def coming_pass(self, extent: Extent) -> FullPass | None:
        """The search that its next tick will begin with, if that can be made ahead."""
        return self._ticker.coming_pass(extent)

    def mine(self, extent: Extent, seconds_ahead: float) -> MinedTick:
        """Make a tick of the window at its present extent, on which so much time has been spent already."""
        self.needs_tick = False
        mined = self._ticker.mine(extent)
        mined.tick.cost.add("mine", seconds_ahead)
        self._tick_seconds = sum(mined.tick.cost.seconds.values())
        self._seen_at_tick = self.state.seen
        return mined

    def last_tick(self) -> Tick:
        """The tick that removes all its rules."""
        return self._ticker.last_tick(self.extent())

    def end_input(self) -> None:
        """Judge the window by the baskets that it has from now on, which may call for a tick."""
        self.state.ended = True
        self.needs_tick |= bool(self.state.ticks) and self._ticker.has_new_floor(self.extent())

    def gauges(self) -> Gauges:
        window = self.window
        closed_itemsets = self._ticker.closed_itemsets
        waiting = self.waiting if self.why_waiting else 0
        return Gauges(
            1, window.baskets, self.fill(), window.tree_nodes, closed_itemsets, len(self.published.table), waiting
        )

    def _prepare(self, incoming: Encoded) -> Encoded:
        """Make the baskets ready for the log, and have the next tick tell how their input was taken."""
        prepared = self.log.prepare(incoming)
        notice = self.log.screening.notice
        if notice:
            self._ticker.notes.add(notice.message, is_warning=not notice.is_sure)
        return prepared

    def _count(self, outcomes: np.ndarray) -> Tally:
        """Count what became of some baskets."""
        counts = self._context.counts
        tally = Tally.of(outcomes)
        counts.accepted += tally.new
        counts.resends += tally.resent
        counts.amendments += tally.amended
        self.state.seen += tally.new
        if tally.has_changes:
            self.state.ended = False
        return tally

    def _turned_away(self, outcomes: np.ndarray, rows: Rows, late_detail: str) -> Iterator[TurnedAway]:
        limit = self.log.rules.max_items
        for outcome, reason, detail in (
            (Outcome.LATE, "late", late_detail),
            (Outcome.TOO_MANY_ITEMS, "too_many_items", f"the basket has over {limit:,} items; see --max-basket-items"),
        ):
            chosen = rows[outcomes == outcome]
            if len(chosen):
                yield TurnedAway(chosen, reason, detail)

    def _move(self, reserve_start: float, previous_start: float, start: float, end: float) -> None:
        """Move the window to these stamps. What is gone cannot come back, so nothing starts before that."""
        kept_from = max(self.state.kept_from, reserve_start)
        self.log.kept_from = kept_from
        self.state.kept_from = kept_from
        self.window.bounds = Bounds(max(kept_from, previous_start), max(kept_from, start), end)
