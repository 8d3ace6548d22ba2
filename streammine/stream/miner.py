"""The miner of one feed: it routes baskets to segments, and gathers their ticks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from msgspec.structs import replace

from streammine.errors import SettingsError
from streammine.mining.closed import DEFAULT_POLICY, DeltaPolicy
from streammine.model import Basket, Rejected, Rule
from streammine.settings.stream import StreamSettings, WindowSettings
from streammine.settings.values import flag, format_extent
from streammine.stream.clock import ClockEvent, Deadline, FeedClock, Forget, Rewind, TimeScale
from streammine.stream.context import BasketOptions, MinerContext
from streammine.stream.detection import DetectorGroup, SignalDetector
from streammine.stream.scheduler import Delivery, TickScheduler
from streammine.stream.segment import Segment, new_segment
from streammine.stream.state import recovery, stored
from streammine.stream.state.display_names import LearnedNames
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import FeedClockState, FeedState, SegmentState, Visit
from streammine.stream.tick import Gauges, Tick
from streammine.stream.visits import Visits

_NOTHING: Mapping[str, str] = MappingProxyType({})
_SPARE_ITEM_IDS = 4096
_MAX_VISITS_WITHOUT_WINDOW = 1_000
"""For a segment whose baskets the clock has all held back or rejected."""


class StreamMiner:
    """Keeps a window for each segment of a feed, and makes their ticks.

    Only `interrupt` and `progress` are for other threads. Whatever returns an iterator must be read to its end.
    """

    def __init__(
        self,
        settings: StreamSettings,
        *,
        names: Mapping[str, str] = _NOTHING,
        durable: bool = False,
        basket_options: BasketOptions | None = None,
        timer: Callable[[], float] = float,
        policy: DeltaPolicy = DEFAULT_POLICY,
        detectors: DetectorGroup | None = None,
        threads: int = 1,
    ) -> None:
        """`names` are display names. With `durable`, the state can be stored through `take_entries`.

        With `detectors`, ticks have signals. The miners of one process share that group, until each is closed.
        """
        self._context = MinerContext(
            settings, names, timer, policy, Journal() if durable else None, basket_options or BasketOptions()
        )
        self.counts = self._context.counts
        self._scheduler = TickScheduler(threads)
        self._visits = Visits(self._context)
        self._learned_names = LearnedNames(self._context)
        self._clock = FeedClock(scale, settings.forget_after) if (scale := TimeScale.of(settings)) else None
        self._windowless: set[str | None] = set()
        """Segments that may have visits or a clock, but were refused a window or have lost it."""
        self._segments: dict[str | None, Segment] = {}
        self._unsaved: dict[str | None, Segment] = {}
        self._collect_at = _SPARE_ITEM_IDS
        self._detector = detectors and SignalDetector(self._context, self._segments, detectors)

    @property
    def segments(self) -> Collection[str | None]:
        return self._segments.keys()

    @property
    def baskets_in_doubt(self) -> int:
        """How many baskets wait for later ones to show whether their times are right."""
        return self._clock.baskets_in_doubt if self._clock else 0

    @property
    def progress(self) -> int:
        """A counter that rises for as long as mining advances."""
        return self._context.workspace.progress

    @property
    def needs_tick(self) -> bool:
        """Whether `flush` may have something to do."""
        has_leap = bool(self._clock and self._clock.state.held)
        return has_leap or any(segment.needs_tick for segment in self._segments.values())

    def close(self) -> None:
        """Leave the group of detectors."""
        if self._detector:
            self._detector.leave()

    def interrupt(self) -> None:
        """Make the tick that is being mined, or the next, raise `Interrupted`."""
        self._context.workspace.interrupt()

    def add(self, baskets: Sequence[Basket], now: float, *, defer_ticks: bool = False) -> Iterator[Tick | Rejected]:
        """Take the baskets, and yield the ticks that they bring. With `defer_ticks`, those wait for `flush`."""
        return self._ingest(baskets, now, Deadline.NONE, defer_ticks=defer_ticks)

    def flush(self, now: float, *, quick_only: bool = False) -> Iterator[Tick | Rejected]:
        """Tick each segment that has changed. With `quick_only`, leave out those whose ticks are slow."""
        yield from self._ingest([], now, Deadline.TICK_DUE, defer_ticks=False)
        yield from self._tick_where(lambda segment: segment.needs_tick and not (quick_only and segment.is_slow))
        if any(segment.state.seen for segment in self._segments.values()):
            yield from self._forget_where(lambda segment: not segment.state.seen)

    def finish(self, now: float) -> Iterator[Tick | Rejected]:
        """End the input, with one last tick for each segment unless it would repeat the one before."""
        deadline = Deadline.RUN_ENDED if self._context.journal else Deadline.INPUT_ENDED
        yield from self._ingest([], now, deadline, defer_ticks=False)
        yield from self._forget_where(lambda segment: not segment.state.seen)
        for segment in self._segments.values():
            segment.end_input()
        self._unsaved |= self._segments
        yield from self._tick_where(lambda segment: segment.needs_tick)

    def reconfigure(self, settings: StreamSettings) -> None:
        """Take new thresholds and filters. The next `flush` publishes the difference."""
        for name in WindowSettings.model_fields:
            if getattr(settings, name) != getattr(self._context.settings, name):
                raise SettingsError(f"{flag(name)} cannot change while running")
        for segment in self._segments.values():
            segment.needs_tick, segment.state.raised_count = segment.state.seen > 0, 0
        self._context.settings = settings

    def learn_names(self, names: Mapping[str, str]) -> None:
        """Take the display names that the input gives. A catalog's win over them."""
        self._learned_names.add(names)

    def restore(self, entries: Mapping[str, bytes], published: Iterable[Rule]) -> None:
        """Before any `add`, take up stored entries and the rules that readers hold. `flush` sends the difference."""
        values = (self._context.journal or Journal()).open(entries)
        self._learned_names.load(values)
        self._segments, clock, segment_clocks = recovery.restore(self._context, self._visits, values, published)
        self._unsaved = {name: segment for name, segment in self._segments.items() if segment.state.seen}
        if self._clock:
            self._clock.restore(clock, segment_clocks)
        if self._detector:
            self._detector.restore(self._segments, values)

    def take_entries(self) -> dict[str, bytes | None]:
        """The stored entries that have changed since the last call. None deletes one."""
        if not (journal := self._context.journal):
            return {}
        for name, segment in self._unsaved.items():
            journal.baskets.write(name, segment.state.kept_from)
            journal.put(stored.key_of("segment", name), segment.state)
        self._unsaved.clear()
        self._visits.write()
        if self._detector:
            self._detector.write(journal)
        self._learned_names.write()
        for name, segment_clock in (self._clock.take_changed() if self._clock else {}).items():
            journal.put(stored.key_of("clock", name), segment_clock)
        window, shaped_by = format_extent(self._context.settings.window), recovery.shaped_by(self._context)
        clock = self._clock.state if self._clock else FeedClockState()
        journal.put(stored.FEED_KEY, FeedState(stored.FORMAT_VERSION, window, shaped_by, clock))
        return journal.take_changes()

    def gauges(self) -> Gauges:
        """The totals over all segments, which cost a few microseconds each."""
        return Gauges.total(segment.gauges() for segment in self._segments.values())

    def _ingest(
        self, baskets: Sequence[Basket], now: float, deadline: Deadline, *, defer_ticks: bool
    ) -> Iterator[Tick | Rejected]:
        # 1. Net line items into their visits, so that every basket is whole from here on.
        baskets, rejected = self._visits.join(baskets)
        yield from rejected
        # 2. Hold back or reject what the clock does not believe, and give the rest to the segments.
        for part in self._clock.screen(baskets, now, deadline) if self._clock else [list(baskets)]:
            if isinstance(part, list):
                yield from self._add_backlog(part) if defer_ticks else self._route_to_segments(part, defer_ticks=False)
            elif isinstance(part, Rejected):
                yield part
            else:
                yield from self._apply_clock_event(part)
        # 3. Free what no window needs any longer.
        self._forget_old_visits()
        self._collect_item_ids()

    def _add_backlog(self, baskets: list[Basket]) -> Iterator[Tick | Rejected]:
        """Add baskets without ticks. Signals are sought between pieces, since a change may come and go within them."""
        done = 0
        while done < len(baskets):
            size = self._detector.piece_size() if self._detector else len(baskets)
            yield from self._route_to_segments(baskets[done : done + size], defer_ticks=True)
            done += size
            if self._detector:
                self._detector.after_piece()

    def _route_to_segments(self, baskets: list[Basket], *, defer_ticks: bool) -> Iterator[Tick | Rejected]:
        """Give each segment its baskets, and yield the ticks that they bring."""
        settings, deliveries = self._context.settings, []
        if self._context.basket_options.by_category:  # They may have waited through a restart with a new catalog.
            baskets = list(map(self._categorised, baskets))
        for name, rows in _rows_by_segment(baskets) if settings.segment_field else [(None, range(len(baskets)))]:
            share = list(map(baskets.__getitem__, rows))
            if name not in self._segments and len(self._segments) >= settings.max_segments:
                self._windowless.add(name)
                detail = f"--max-segments allows {settings.max_segments:,}"
                yield from (basket.rejected("too_many_segments", detail) for basket in share)
            elif share:
                if name not in self._segments:
                    self._segments[name] = new_segment(SegmentState(name), self._context)
                segment = self._unsaved[name] = self._segments[name]
                deliveries.append(Delivery(segment, segment.add(share, defer_ticks=defer_ticks), rows))
        for event in self._scheduler.deliver(deliveries):
            yield self._with_signals(event, in_mid_slide=False) if isinstance(event, Tick) else event

    def _categorised(self, basket: Basket) -> Basket:
        """The basket with the categories that the present catalog gives its codes."""
        items = self._context.basket_options.items_of(basket.sold_codes or ()) or basket.items
        return replace(basket, items=items, replaces=basket.replaces and self._categorised(basket.replaces))

    def _apply_clock_event(self, event: ClockEvent) -> Iterator[Tick]:
        if isinstance(event, Forget):
            yield from self._forget_where(lambda segment: segment.state.segment == event.segment)
        elif segment := self._segments.get(event.segment):
            self._unsaved[event.segment] = segment
            segment.apply_clock_event(event)
            if self._detector and isinstance(event, Rewind):
                self._detector.rewind(segment)

    def _with_signals(self, tick: Tick, *, in_mid_slide: bool = True) -> Tick:
        """The tick with its signals. Its segment's window must still be as the tick found it."""
        segment = self._segments[tick.record.segment]
        return self._detector.add_signals(tick, segment, in_mid_slide=in_mid_slide) if self._detector else tick

    def _tick_where(self, is_due: Callable[[Segment], bool]) -> Iterator[Tick]:
        due = {name: segment for name, segment in self._segments.items() if is_due(segment)}
        self._unsaved |= due
        return map(self._with_signals, self._scheduler.tick_all(list(due.values())))

    def _forget_where(self, is_gone: Callable[[Segment], bool]) -> Iterator[Tick]:
        for name in [name for name, segment in self._segments.items() if is_gone(segment)]:
            segment = self._segments[name]
            last_tick = self._with_signals(segment.last_tick())
            del self._segments[name]
            self._unsaved.pop(name, None)
            self._windowless.add(name)
            if journal := self._context.journal:
                journal.baskets.delete(name)
                journal.put(stored.key_of("segment", name), None)
            yield last_tick

    def _forget_old_visits(self) -> None:
        """Forget the visits that their windows have passed, and all that is kept for segments with no window."""

        def has_passed(name: str | None, visit: Visit, newest: Visit) -> bool:
            if name in self._segments:
                return self._segments[name].has_passed(visit, newest)
            return newest.serial - visit.serial > _MAX_VISITS_WITHOUT_WINDOW

        self._visits.forget_old(has_passed)
        if self._windowless:
            expected = {basket.segment for basket in self._clock.state.held} if self._clock else set()
            for name in self._windowless - self._segments.keys() - expected:
                self._visits.drop(name)
                if self._clock:
                    self._clock.drop(name)
            self._windowless.clear()

    def _collect_item_ids(self) -> None:
        """Free the ids that no basket or published rule holds, each time the vocabulary has doubled."""
        vocabulary = self._context.vocabulary
        if len(vocabulary) > self._collect_at:
            vocabulary.keep_only([ids for segment in self._segments.values() for ids in segment.items_in_use])
            self._collect_at = 2 * len(vocabulary) + _SPARE_ITEM_IDS


def _rows_by_segment(baskets: Sequence[Basket]) -> Iterable[tuple[str | None, Sequence[int]]]:
    rows = defaultdict(list)
    for row, basket in enumerate(baskets):
        rows[basket.segment].append(row)
    return rows.items()
