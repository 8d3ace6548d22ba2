"""A tick: mine a segment's window, draw and select its rules, and work out what changed."""

from dataclasses import replace
from typing import NamedTuple

from streammine.errors import TooManyPatterns
from streammine.mining.ruleset import Rules
from streammine.mining.tree import TreeSnapshot
from streammine.model import TickRecord
from streammine.rules import BasketSet, RuleFinder, RuleTable, threshold
from streammine.rules.bulk_orders import describe_bulk_orders
from streammine.rules.stopwatch import Stopwatch
from streammine.stream.calendar import AnyCalendar
from streammine.stream.context import MinerContext
from streammine.stream.published import Difference, Published
from streammine.stream.slides import Slides
from streammine.stream.state.stored import SegmentState
from streammine.stream.tick import Tick
from streammine.stream.window import Window

_LEAST_BY_SUPPORT = 3
_BULK = "bulk"

Notes = dict[str, str]
"""What a tick has to say, by kind. A note is passed on unless the tick before had one of the same kind."""


class Extent(NamedTuple):
    """How far a window reaches at a tick."""

    full_size: int
    """How many baskets the window will hold when it is full."""
    fill: float
    stamps: tuple[float, float]
    """The first stamp that the window can hold so far, and the one after its last."""
    calendar: AnyCalendar
    start: str | None = None
    end: str | None = None


class Ticker:
    """Makes the ticks of one segment, and remembers what they have published."""

    def __init__(self, state: SegmentState, window: Window, context: MinerContext) -> None:
        self._state, self._window, self._context = state, window, context
        self.published = Published(RuleTable.of(Rules.none(), self._no_baskets()))
        self.closed_itemsets = 0
        self._last_floor = self._advised_count = 0
        self._said: set[str] = set()

    def tick(self, extent: Extent) -> Tick:
        context, settings, state = self._context, self._context.settings, self._state
        notes: Notes = {}
        floor = self._last_floor = self._floor(extent, notes)
        baskets = replace(self._no_baskets(), blocks=self._window.miner.snapshot(), size=self._window.baskets)
        stopwatch = Stopwatch(context.timer)
        finder = RuleFinder(self._window.miner, baskets, settings, context.workspace, settings.hysteresis, stopwatch)

        # 1. Mine the closed itemsets, and 2. draw the rules from them.
        try:
            found = finder.candidates(floor, state.raised_count)
        except TooManyPatterns:
            return self._skip(finder, extent, floor, notes)
        self.closed_itemsets = found.itemsets
        self._record_automatic_threshold(found.min_count, floor, baskets, notes)

        # 3. Select.
        table, why_none = finder.select(found, self.published.table)
        if settings.trend:
            table = replace(table, trends=self._window.trends_of(table.arrays, context.workspace))
        if why_none:
            filling = extent.fill < 1 and not state.ended
            why_none = f"no rules{' yet, while the window fills' if filling else ''}: {why_none}"
            notes[f"none {filling}"] = why_none
        stopwatch.lap("select")

        # 4. Compare with what readers hold.
        difference = self.published.replace(
            table, state.ticks + 1, extent.end, float(settings.tolerance), context.workspace
        )
        stopwatch.lap("diff")
        return self._build_tick(difference, baskets, extent, found.min_count, notes, stopwatch, why_no_rules=why_none)

    def last_tick(self, extent: Extent) -> Tick:
        """The tick that removes all the segment's rules."""
        baskets = self._no_baskets()
        table = RuleTable.of(Rules.none(), baskets)
        difference = self.published.replace(table, self._state.ticks + 1, extent.end, 0.0, self._context.workspace)
        return replace(self._build_tick(difference, baskets, extent, self._last_floor, {}, Stopwatch()), forgotten=True)

    def would_differ(self, extent: Extent) -> bool:
        """Whether the same baskets would now be mined at another threshold than last time."""
        return self._floor(extent, {}) != self._last_floor

    def _floor(self, extent: Extent, notes: Notes) -> int:
        """The least count, before an automatic threshold is raised."""
        settings, state = self._context.settings, self._state
        if state.ended:
            # With stored state, the next run brings more: a store's first few baskets are not its whole input.
            whole_input = None if self._context.journal else state.seen
            floor = threshold.least_count(settings, self._window.baskets, whole_input=whole_input)
        else:
            floor = threshold.least_count(settings, extent.full_size)
        if settings.min_support is None or settings.min_count is not None or floor >= _LEAST_BY_SUPPORT:
            return floor
        notes["floor"] = f"--min-support comes to under {_LEAST_BY_SUPPORT} baskets, so that many are asked for; "
        notes["floor"] += "--min-count sets another least number"
        return _LEAST_BY_SUPPORT

    def _record_automatic_threshold(self, min_count: int, floor: int, baskets: BasketSet, notes: Notes) -> None:
        """Store where the automatic threshold stands, and note a move."""
        before = max(floor, self._state.raised_count) if threshold.is_automatic(self._context.settings) else floor
        if min_count != before:
            why = "too many" if min_count > before else "few"
            move = f"the automatic threshold moves from {before:,} to {min_count:,} baskets: there were {why} patterns"
            notes[move] = move
        if min_count > before and (bulk := describe_bulk_orders(baskets, floor)):
            notes[_BULK] = bulk
        self._state.raised_count = min_count if min_count > floor else 0

    def _skip(self, finder: RuleFinder, extent: Extent, floor: int, notes: Notes) -> Tick:
        """The tick of a window with too many patterns. It changes no rule."""
        self._advised_count = finder.count_that_fits(floor, self._advised_count)
        skipped = threshold.too_many(finder.settings, floor, self._advised_count)
        notes[skipped] = f"tick skipped: {skipped}"
        if bulk := describe_bulk_orders(finder.baskets, floor):
            notes[_BULK] = bulk
        return self._build_tick(Difference([], [], []), finder.baskets, extent, floor, notes, finder.stopwatch, skipped)

    def _build_tick(
        self,
        difference: Difference,
        baskets: BasketSet,
        extent: Extent,
        min_count: int,
        notes: Notes,
        stopwatch: Stopwatch,
        skipped: str | None = None,
        why_no_rules: str | None = None,
    ) -> Tick:
        """The tick, with the segment's next number."""
        state, table = self._state, self.published.table
        state.ticks += 1
        added, updated, removed = difference
        record = TickRecord(
            tick=state.ticks,
            segment=state.segment,
            seen=state.seen,
            baskets=baskets.size,
            min_count=min_count,
            rules=len(table),
            added=len(added),
            updated=len(updated),
            removed=len(removed),
            start=extent.start,
            end=extent.end,
            skipped=skipped,
        )
        news = [note for kind, note in notes.items() if kind not in self._said]
        self._said = set(notes)
        snapshot = baskets.blocks if isinstance(baskets.blocks, TreeSnapshot) else self._window.miner.snapshot()
        return Tick(
            record,
            changes=added + updated + removed,
            rules=table,
            baskets=baskets,
            slides=Slides(snapshot, self._window.entries(), baskets.item_names, extent.stamps, extent.calendar),
            fill=extent.fill,
            notes=news,
            is_warning=bool(skipped) or _BULK in notes,
            why_no_rules=why_no_rules,
            cost=stopwatch.cost,
        )

    def _no_baskets(self) -> BasketSet:
        return BasketSet((), 0, self._context.vocabulary.names, self._state.segment, self._context.display_names)
