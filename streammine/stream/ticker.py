"""A tick: mine a segment's window, draw and select its rules, and work out what changed.

    log -> FP-tree -> closed itemsets -> rules -> selected rules -> difference from what readers hold

The *floor* is the least count that the settings ask for. A support is taken of the window as it will be when full, so
that one which is still filling does not flood its readers with rules of two or three baskets:

>>> from streammine.settings.stream import StreamSettings
>>> settings = StreamSettings(window=10_000, min_support=0.01)
>>> threshold.least_count(settings, baskets=10_000)
100

An automatic threshold may stand above the floor. A window with too many patterns for the user's own is *skipped*: its
readers keep their rules, and the log says which count would fit.
"""

from msgspec import Struct
from msgspec.structs import replace

from streammine.errors import TooManyPatterns
from streammine.mining.closed import FullPass
from streammine.model import TickRecord
from streammine.rules import BasketSet, RuleFinder, threshold
from streammine.rules.bulk_orders import describe_bulk_orders
from streammine.rules.finder import first_search
from streammine.rules.stopwatch import Stopwatch, TickCost
from streammine.stream.calendar import AnyCalendar
from streammine.stream.changes import MinedTick, with_changes
from streammine.stream.context import MinerContext
from streammine.stream.published import Difference, PublishedRules
from streammine.stream.slides import Slides
from streammine.stream.state.stored import SegmentState
from streammine.stream.tick import Tick
from streammine.stream.window import Window

_LEAST_BY_SUPPORT = 3
"""The lowest count that --min-support may come to. Below it, nearly every basket of a small store is a rule."""


class Extent(Struct, frozen=True):
    """How far a window reaches at a tick."""

    full_size: int
    """How many baskets the window will hold when it is full."""
    fill: float
    stamps: tuple[float, float]
    """The first stamp that the window can hold so far, and the one after its last."""
    calendar: AnyCalendar
    seen: int
    """How many baskets have entered it so far."""
    start: str | None = None
    end: str | None = None
    """With `start`, the bounds of a time window as its records give them."""


class _FrozenWindow(Struct, frozen=True):
    """A window as it stands at one tick."""

    baskets: BasketSet
    slides: Slides
    extent: Extent


class Notes:
    """What a segment has to tell the log. A note is passed on unless the tick before had one of the same kind."""

    def __init__(self) -> None:
        self._by_kind: dict[str, str] = {}
        self._kinds_before: set[str] = set()
        self._is_warning = False

    def add(self, text: str, *, kind: str = "", is_warning: bool = False) -> None:
        """Add a note to the next tick. Without a `kind`, only the same text is of its kind."""
        self._by_kind[kind or text] = text
        self._is_warning |= is_warning

    def take(self) -> tuple[list[str], bool]:
        """The new notes of this tick, and whether it has a warning."""
        new = [text for kind, text in self._by_kind.items() if kind not in self._kinds_before]
        is_warning = self._is_warning
        self._kinds_before = set(self._by_kind)
        self._by_kind = {}
        self._is_warning = False
        return new, is_warning


class Ticker:
    """Makes the ticks of one segment."""

    def __init__(self, state: SegmentState, window: Window, published: PublishedRules, context: MinerContext) -> None:
        self.notes = Notes()
        self.closed_itemsets = 0
        self._state = state
        self._window = window
        self._published = published
        self._context = context
        self._last_floor = 0
        self._advised_count = 0

    def mine(self, extent: Extent) -> MinedTick:
        """Mine the window, and work out what readers must be told."""
        context = self._context
        settings = self._context.settings
        state = self._state
        window = self._window
        tree = window.updated_tree()
        floor = self._floor(extent, self.notes)
        self._last_floor = floor
        frozen = self._freeze(extent)
        stopwatch = Stopwatch(context.timer)
        finder = RuleFinder(tree, frozen.baskets, settings, context.workspace, settings.hysteresis, stopwatch)

        # 1. Mine the closed itemsets, and 2. draw the rules from them.
        try:
            found = finder.candidates(floor, state.raised_count)
        except TooManyPatterns:
            skipped = self._explain_skip(finder, floor)
            return self._next_tick(self._published.keep_all(), frozen, floor, stopwatch.cost, skipped=skipped)
        self.closed_itemsets = found.itemsets
        self._record_automatic_threshold(found.min_count, floor, frozen.baskets)

        # 3. Select.
        table, why_none = finder.select(found, self._published.table)
        if settings.trend:
            table = replace(table, trends=window.trends_of(table.arrays, context.workspace))
        if why_none:
            opening = "no rules yet, while the window fills" if extent.fill < 1 and not state.ended else "no rules"
            why_none = f"{opening}: {why_none}"
            self.notes.add(why_none, kind=opening)
        stopwatch.lap("select")

        # 4. Compare with what readers hold.
        difference = self._published.update(table, float(settings.tolerance))
        stopwatch.lap("diff")
        return self._next_tick(difference, frozen, found.min_count, stopwatch.cost, why_no_rules=why_none)

    def coming_pass(self, extent: Extent) -> FullPass | None:
        """Bring the tree up to date, and return the search that `mine` will begin with, if that is a full pass."""
        settings = self._context.settings
        floor = self._floor(extent, Notes())
        min_count, limit = first_search(settings, settings.hysteresis, floor, self._state.raised_count)
        return self._window.updated_tree().full_pass_for(min_count, settings.max_length, limit)

    def last_tick(self, extent: Extent) -> Tick:
        """The tick that removes all the segment's rules."""
        frozen = replace(self._freeze(extent), baskets=self._context.basket_set(self._state.segment))
        (tick,) = with_changes([self._next_tick(self._published.remove_all(), frozen, self._last_floor, TickCost())])
        return replace(tick, forgotten=True)

    def has_new_floor(self, extent: Extent) -> bool:
        """Whether the same baskets would now be mined at another threshold than last time."""
        return self._floor(extent, Notes()) != self._last_floor

    def _freeze(self, extent: Extent) -> _FrozenWindow:
        snapshot = self._window.snapshot()
        baskets = self._context.basket_set(self._state.segment, snapshot, self._window.baskets)
        slides = Slides(snapshot, baskets.item_names, extent.stamps, extent.calendar)
        return _FrozenWindow(baskets, slides, extent)

    def _floor(self, extent: Extent, notes: Notes) -> int:
        """The least count, before an automatic threshold is raised."""
        settings = self._context.settings
        state = self._state
        if state.ended:
            # With stored state, the next run brings more: a store's first few baskets are not its whole input.
            whole_input = None if self._context.journal else extent.seen
            floor = threshold.least_count(settings, self._window.baskets, whole_input=whole_input)
        else:
            floor = threshold.least_count(settings, extent.full_size)
        if settings.min_support is None or settings.min_count is not None or floor >= _LEAST_BY_SUPPORT:
            return floor
        notes.add(
            f"--min-support comes to under {_LEAST_BY_SUPPORT} baskets, so that many are asked for; "
            "--min-count sets another least number"
        )
        return _LEAST_BY_SUPPORT

    def _record_automatic_threshold(self, min_count: int, floor: int, baskets: BasketSet) -> None:
        """Store where the automatic threshold stands, and note a move."""
        before = max(floor, self._state.raised_count) if threshold.is_automatic(self._context.settings) else floor
        if min_count != before:
            why = "too many" if min_count > before else "few"
            self.notes.add(
                f"the automatic threshold moves from {before:,} to {min_count:,} baskets: there were {why} patterns"
            )
        if min_count > before:
            self._warn_of_bulk_orders(baskets, floor)
        self._state.raised_count = min_count if min_count > floor else 0

    def _explain_skip(self, finder: RuleFinder, floor: int) -> str:
        """Note and return why a window with too many patterns was not mined, and what count would fit."""
        self._advised_count = finder.count_that_fits(floor, self._advised_count)
        why = threshold.too_many(finder.settings, floor, self._advised_count)
        self.notes.add(f"tick skipped: {why}", is_warning=True)
        self._warn_of_bulk_orders(finder.baskets, floor)
        return why

    def _warn_of_bulk_orders(self, baskets: BasketSet, floor: int) -> None:
        description = describe_bulk_orders(baskets, floor)
        if description:
            self.notes.add(description, kind="bulk orders", is_warning=True)

    def _next_tick(
        self,
        difference: Difference,
        frozen: _FrozenWindow,
        min_count: int,
        cost: TickCost,
        *,
        skipped: str | None = None,
        why_no_rules: str | None = None,
    ) -> MinedTick:
        """The tick, with the segment's next number."""
        state = self._state
        table = self._published.table
        state.ticks += 1
        extent = frozen.extent
        record = TickRecord(
            tick=state.ticks,
            segment=state.segment,
            seen=extent.seen,
            baskets=frozen.baskets.size,
            min_count=min_count,
            rules=len(table),
            added=difference.added,
            updated=difference.updated,
            removed=difference.removed,
            start=extent.start,
            end=extent.end,
            skipped=skipped,
        )
        notes, is_warning = self.notes.take()
        tick = Tick(
            record,
            changes=[],
            rules=table,
            baskets=frozen.baskets,
            slides=frozen.slides,
            fill=extent.fill,
            notes=notes,
            is_warning=is_warning,
            why_no_rules=why_no_rules,
            cost=cost,
            categories=self._context.categories.known,
        )
        return MinedTick(tick, difference)
