"""The miner of one feed: it routes baskets to segments, and gathers their ticks.

`add` gives each segment its share of a batch, and yields a tick for every slide that those baskets end. `flush` ticks
the segments that have changed in mid-slide, as a live feed does every few seconds, and `finish` ends the input. Nothing
is read from a clock, and the ticks are the same however the baskets are cut into batches.

Here a window of four baskets slides by two. Jam leaves it, and so do its rules:

>>> from streammine.model import Basket
>>> miner = StreamMiner(StreamSettings(window=4, slide=2, min_count=2, min_confidence=0.9))
>>> sales = [["jam", "tea"], ["jam", "tea"], ["tea"], ["tea"], ["bun"], ["tea"]]
>>> for tick in miner.add(Baskets.of([Basket(items) for items in sales]), now=0):
...     print(tick.record.seen, [(type(each).__name__, *each.antecedent, *each.consequent) for each in tick.changes])
2 [('Added', 'jam', 'tea'), ('Added', 'tea', 'jam')]
4 [('Updated', 'jam', 'tea'), ('Removed', 'tea', 'jam')]
6 [('Removed', 'jam', 'tea')]
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from types import MappingProxyType

import numpy as np

from streammine.baskets import Baskets
from streammine.errors import SettingsError
from streammine.mining.closed import DEFAULT_POLICY, DeltaPolicy
from streammine.model import Rejected, Rule
from streammine.settings.stream import StreamSettings, WindowSettings
from streammine.settings.values import flag
from streammine.stream.clock import Deadline, Occasion, Silences
from streammine.stream.context import BasketOptions, MinerContext
from streammine.stream.detection import BacklogDetector, DetectorGroup, SignalDetector
from streammine.stream.intake import Intake
from streammine.stream.log import CodeBook
from streammine.stream.log.twins import check_for_twins
from streammine.stream.scheduler import Delivery, TickScheduler
from streammine.stream.segment import Segment, Share, Step, TickDue, TurnedAway, new_segment
from streammine.stream.state.display_names import LearnedNames
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import SegmentState
from streammine.stream.storage import MinerStorage
from streammine.stream.tick import Gauges, Tick

_NOTHING: Mapping[str, str] = MappingProxyType({})
_SPARE_ITEM_IDS = 4096
_EARLIEST_TIME = -5_364_662_400  # the year 1800
_LATEST_TIME = 221_845_392_000  # the year 9000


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
        options = basket_options or BasketOptions()
        self._context = MinerContext(
            settings=settings,
            names=LearnedNames("names/", names),
            categories=LearnedNames("categories/", options.categories),
            timer=timer,
            policy=policy,
            journal=Journal() if durable else None,
            basket_options=options,
            codes=CodeBook(settings.timezone, options.levels),
        )
        self.counts = self._context.counts
        self._scheduler = TickScheduler(threads, timer)
        self._intake = Intake(self._context)
        self._silences = Silences(settings.forget_after.total_seconds()) if settings.forget_after else None
        self._segments: dict[str | None, Segment] = {}
        self._unjudged: dict[str | None, Segment] = {}
        """The segments that may have baskets past their windows' ends."""
        self._is_live = False
        self._collect_at = _SPARE_ITEM_IDS
        self._detector = SignalDetector(self._context, self._segments, detectors) if detectors else None
        self._backlog_detector = BacklogDetector(self._detector) if self._detector else None
        self._storage = MinerStorage(self._context, self._segments, self._intake, self._silences, self._detector)

    @property
    def segments(self) -> Collection[str | None]:
        return self._segments.keys()

    @property
    def why_waiting(self) -> str | None:
        """Why baskets wait past a window's end, if any did when they were last judged."""
        return next(filter(None, (segment.why_waiting for segment in self._segments.values())), None)

    @property
    def progress(self) -> int:
        """A counter that rises for as long as mining advances."""
        return self._context.workspace.progress

    @property
    def needs_tick(self) -> bool:
        """Whether `flush` may have something to do."""
        has_news = self._unjudged or self._intake.holds_lines
        return bool(has_news) or any(segment.needs_tick for segment in self._segments.values())

    def close(self) -> None:
        """Leave the group of detectors."""
        if self._detector:
            self._detector.leave()

    def interrupt(self) -> None:
        """Make the tick that is being mined, or the next, raise `Interrupted`."""
        self._context.workspace.interrupt()

    def add(self, baskets: Baskets, now: float, *, defer_ticks: bool = False) -> Iterator[Tick | Rejected]:
        """Take the baskets, and yield the ticks that they bring. With `defer_ticks`, those wait for `flush`."""
        yield from self._ingest(self._intake.take(baskets), now, defer_ticks=defer_ticks)

    def flush(self, now: float, *, quick_only: bool = False, in_backlog: bool = False) -> Iterator[Tick | Rejected]:
        """Tick each segment that has changed. With `quick_only`, leave out those whose ticks are slow.

        `in_backlog` says that more baskets are ready to be read, so nothing is settled for want of them.
        """
        if not in_backlog:
            yield from self._ingest(self._intake.take_due(now), now, defer_ticks=True)
            yield from self._catch_up(Occasion(now, Deadline.TICK_DUE, self._is_live))
        yield from self._tick_where(lambda segment: segment.needs_tick and not (quick_only and segment.is_slow))
        if any(segment.state.seen for segment in self._segments.values()):
            yield from self._forget_where(lambda segment: not segment.state.seen)

    def finish(self, now: float) -> Iterator[Tick | Rejected]:
        """End the input, with one last tick for each segment unless it would repeat the one before."""
        yield from self._ingest(self._intake.take_due(math.inf), now, defer_ticks=False)
        self._unjudged |= self._segments
        yield from self._catch_up(Occasion(now, Deadline.INPUT_ENDED, self._is_live))
        yield from self._forget_where(lambda segment: not segment.state.seen)
        for segment in self._segments.values():
            segment.end_input()
        self._storage.unsaved |= self._segments
        yield from self._tick_where(lambda segment: segment.needs_tick)

    def reconfigure(self, settings: StreamSettings) -> None:
        """Take new thresholds and filters. The next `flush` publishes the difference."""
        for name in WindowSettings.model_fields:
            if getattr(settings, name) != getattr(self._context.settings, name):
                raise SettingsError(f"{flag(name)} cannot change while running")
        for segment in self._segments.values():
            segment.needs_tick = segment.window.baskets > 0 or segment.needs_tick
            segment.state.raised_count = 0
        self._context.settings = settings

    def learn_names(self, names: Mapping[str, str], categories: Mapping[str, str] = _NOTHING) -> None:
        """Take the display names and categories that the input gives. A catalog's win over them."""
        self._context.names.add(names)
        self._context.categories.add(categories)

    def restore(self, entries: Mapping[str, bytes], published: Iterable[Rule], customer_key: int | None = None) -> None:
        """Before any `add`, take up stored entries and the rules that readers hold. `flush` sends the difference."""
        self._context.codes.secret = customer_key or self._context.codes.secret
        self._unjudged = self._storage.restore(entries, published)

    def take_entries(self) -> dict[str, bytes | None]:
        """The stored entries that have changed since the last call. None deletes one."""
        return self._storage.take_entries()

    def gauges(self) -> Gauges:
        """The totals over all segments, which cost a few microseconds each."""
        return Gauges.total(segment.gauges() for segment in self._segments.values())

    def _ingest(self, baskets: Baskets, now: float, *, defer_ticks: bool) -> Iterator[Tick | Rejected]:
        if self._context.settings.needs_time:
            moments = baskets.moments
            is_timed = (moments > _EARLIEST_TIME) & (moments < _LATEST_TIME)
            if not is_timed.all():
                yield from baskets[~is_timed].rejected("no_time", "it has no usable time, which these settings need")
                baskets = baskets[is_timed]
        if not len(baskets):
            return
        if baskets.may_be_repeated:
            logs = {name: segment.log for name, segment in self._segments.items()}
            check_for_twins(baskets, self._context.codes, logs)
        self._is_live = not math.isnan(baskets.rows["received"][-1])
        if self._backlog_detector and defer_ticks:
            yield from self._add_in_pieces(baskets, now, self._backlog_detector)
        else:
            yield from self._route_to_segments(baskets, now, defer_ticks=defer_ticks)
        if self._silences:
            yield from self._forget_silent(self._silences, baskets, now)
        self._intake.forget_old(self._segments)
        self._collect_item_ids()

    def _add_in_pieces(self, backlog: Baskets, now: float, detector: BacklogDetector) -> Iterator[Tick | Rejected]:
        """Add baskets without ticks. Signals are sought between pieces, since a change may come and go within them."""
        moments = backlog.moments
        done = 0
        while done < len(backlog):
            size = detector.piece_size(moments[done:])
            yield from self._route_to_segments(backlog[done : done + size], now, defer_ticks=True)
            done += size
            detector.after_piece()

    def _route_to_segments(self, baskets: Baskets, now: float, *, defer_ticks: bool) -> Iterator[Tick | Rejected]:
        """Give each segment its baskets, and yield the ticks that they bring."""
        settings = self._context.settings
        incoming = self._context.codes.encode(baskets)
        moments = baskets.moments
        occasion = Occasion(now, is_live=self._is_live)
        deliveries = []
        by_segment = baskets.by_segment() if settings.segment_field else [(None, np.arange(len(baskets)))]
        for name, rows in by_segment:
            if name not in self._segments:
                if len(self._segments) >= settings.max_segments:
                    detail = f"--max-segments allows {settings.max_segments:,}"
                    yield from baskets[rows].rejected("too_many_segments", detail)
                    continue
                self._segments[name] = new_segment(SegmentState(name), self._context)
            segment = self._segments[name]
            self._storage.unsaved[name] = segment
            self._unjudged[name] = segment
            steps = segment.add(Share(incoming.take(rows), moments.take(rows), rows), occasion)
            deliveries.append(Delivery(segment, _without_ticks(steps) if defer_ticks else steps))
        for event in self._scheduler.deliver(deliveries):
            if isinstance(event, TurnedAway):
                yield from baskets[event.rows].rejected(event.reason, event.detail)
            else:
                yield self._with_signals(event, in_mid_slide=False)

    def _catch_up(self, occasion: Occasion) -> Iterator[Tick]:
        """Move each window as far as it may go. One store's move may confirm another's, so some are tried twice."""
        segments = list(self._unjudged.values())
        self._storage.unsaved |= self._unjudged
        self._unjudged = {}
        for _ in range(2):
            deliveries = [Delivery(segment, segment.catch_up(occasion)) for segment in segments]
            for event in self._scheduler.deliver(deliveries):
                if isinstance(event, Tick):
                    yield self._with_signals(event, in_mid_slide=False)
            segments = [segment for segment in segments if segment.why_waiting and len(self._segments) > 1]

    def _with_signals(self, tick: Tick, *, in_mid_slide: bool = True) -> Tick:
        """The tick with its signals. Its segment's window must still be as the tick found it."""
        if not self._detector:
            return tick
        segment = self._segments[tick.record.segment]
        if segment.has_gone_back:
            segment.has_gone_back = False
            self._detector.rewind(segment)
        return self._detector.add_signals(tick, segment, in_mid_slide=in_mid_slide)

    def _tick_where(self, is_due: Callable[[Segment], bool]) -> Iterator[Tick]:
        due = {name: segment for name, segment in self._segments.items() if is_due(segment)}
        self._storage.unsaved |= due
        return map(self._with_signals, self._scheduler.tick_all(list(due.values())))

    def _forget_silent(self, silences: Silences, baskets: Baskets, now: float) -> Iterator[Tick]:
        """Note when each segment was last heard, by the feed's time, and forget those that have been silent."""
        heard = silences.hear(baskets.moments, now)
        last_heard = {name: heard[rows[-1]] for name, rows in baskets.by_segment()}
        silent = set()
        for name, segment in self._segments.items():
            before = -math.inf if segment.state.heard_at is None else segment.state.heard_at
            heard_at = last_heard.get(name, min(before, heard[0]))
            if heard_at == -math.inf:  # The feed had no time yet.
                heard_at = silences.state.time
            segment.state.heard_at = heard_at
            if heard_at != before:
                self._storage.unsaved[name] = segment
            if silences.is_silent(heard_at):
                silent.add(name)
        yield from self._forget_where(lambda segment: segment.state.segment in silent)

    def _forget_where(self, is_gone: Callable[[Segment], bool]) -> Iterator[Tick]:
        """Drop these segments, each with a last tick that removes its rules."""
        gone = {name: segment for name, segment in self._segments.items() if is_gone(segment)}
        for name, segment in gone.items():
            is_known_to_readers = segment.state.ticks or len(segment.published.table)
            last_ticks = [self._with_signals(segment.last_tick())] if is_known_to_readers else []
            del self._segments[name]
            self._unjudged.pop(name, None)
            self._storage.delete(name)
            yield from last_ticks

    def _collect_item_ids(self) -> None:
        """Free the ids that no basket or published rule holds, each time the vocabulary has doubled."""
        codes = self._context.codes
        if len(codes.vocabulary) > self._collect_at:
            segments = self._segments.values()
            in_baskets = (segment.log.codes_in_use for segment in segments)
            in_rules = (segment.published.table.items for segment in segments)
            codes.keep_only(in_baskets, in_rules)
            self._collect_at = 2 * len(codes.vocabulary) + _SPARE_ITEM_IDS


def _without_ticks(steps: Iterator[Step]) -> Iterator[Step]:
    return (step for step in steps if not isinstance(step, TickDue))
