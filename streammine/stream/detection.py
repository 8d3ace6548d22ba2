"""Signals in a running miner: which windows are looked at and when, and how what they show is stored.

Each miner has a `SignalDetector`, which looks at its segments one by one. The detectors of one process form a
`DetectorGroup`, which shares out the allowance of false alarms, and looks at all their stores as one pooled window.

At a tick, `add_signals` looks at the pooled window and then at the tick's own, if enough is new in them, and brings the
figures of the standing signals up to date. A backlog has no ticks, so the miner adds it in *pieces* of `piece_size`
baskets, and `after_piece` takes the looks. What they find waits for the next tick.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial

import numpy as np
from msgspec.structs import replace

from streammine.mining.arrays import Values
from streammine.signals.assortment import Assortment
from streammine.signals.episode_log import EpisodeLog
from streammine.signals.episodes import Episode, SignalState
from streammine.signals.evaluation import MIN_BASKETS, EvaluationContext
from streammine.signals.monitor import Monitor
from streammine.signals.running_totals import extend
from streammine.signals.sales import MAX_SECONDS
from streammine.signals.schedule import BACKLOG, END_OF_SLIDE, LARGE_BACKLOG, MID_SLIDE, STORE_SIGNAL, Trigger
from streammine.signals.screening import Screen
from streammine.stream.context import MinerContext
from streammine.stream.pooling import Pool, Store, source_of
from streammine.stream.segment import Segment
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal
from streammine.stream.substitutes import substitute_sales
from streammine.stream.tick import Tick

_CHAIN_KEY = "chain"
_KIND = "signals"
_MIN_LARGE_FEED = 20_000
"""A feed is large if its windows will hold so many baskets in all."""
_MIN_PIECE = 100
_MAX_PIECE_GROWTH = 7
"""A piece of a backlog has at least so many baskets, and at most so many times what the windows hold."""
_NEARLY_FULL = 15 / 16
_ASSORTMENT_GROWTH = 1.001
"""The assortment is stored again when it has grown by this factor."""
_RECOUNT_SHARE = 1 / 64
_STORE_COST_IN_BASKETS = 256
"""What a store adds to the cost of a look at the pooled window, however few baskets it has."""


class SignalDetector:
    """Looks at one miner's windows, gives its ticks their signals, and keeps them in its state."""

    def __init__(self, context: MinerContext, segments: Mapping[str | None, Segment], group: "DetectorGroup") -> None:
        self.context = context
        self.segments = segments
        self._group = group
        self.logs: dict[str | None, EpisodeLog] = {}
        self.chain_log = EpisodeLog(SignalState())
        """The chain-wide episodes that this miner has reported, or has copied from another."""
        self.assortment = Assortment()
        self._totals_changed_from: dict[str | None, float] = {}
        self._monitors: defaultdict[str | None, Monitor] = defaultdict(Monitor)
        self._piece = range(0)
        """The values of `counts.accepted` in the present piece of a backlog."""
        self._follows_slides = False
        self._used_since_write: set[str | None] = set()
        group.members.append(self)

    @property
    def is_by_time(self) -> bool:
        return isinstance(self.context.settings.window, timedelta)

    def leave(self) -> None:
        self._group.members.remove(self)
        self._group.monitor.screen = Screen()

    def add_signals(self, tick: Tick, segment: Segment, *, in_mid_slide: bool) -> Tick:
        """The tick with its signals. The segment's window must still be as the tick found it."""
        started = self.context.timer()
        name = tick.record.segment
        number = tick.record.tick
        log = self._log(name)
        if tick.forgotten:
            log.withdraw_after(-math.inf, segment.label(_end_of(segment)))
            del self.logs[name]
            self._monitors.pop(name, None)
            self._totals_changed_from.pop(name, None)
            self._group.monitor.screen = Screen()
        else:
            trigger = MID_SLIDE if in_mid_slide else END_OF_SLIDE
            self._group.look_at_pool(self, segment, trigger)
            self._look(segment, trigger)
            self._follow(segment)
        signals = self.chain_log.take_signals(number) + log.take_signals(number)
        stories = log.stories(segment.state.seen)
        chain_stories = self.chain_log.stories(self._group.accepted())
        tick.cost.seconds["signals"] = self.context.timer() - started
        return replace(tick, signals=signals, stories=stories, chain_stories=chain_stories)

    def piece_size(self, moments: Values) -> int:
        """How many of the backlog's next baskets, which have these times, may be added before `after_piece`."""
        accepted = self.context.counts.accepted
        if accepted not in self._piece:
            trigger, fill = self._backlog_trigger()
            self._follows_slides = trigger is BACKLOG and self.is_by_time
            share = trigger.min_share * (1 / 2 if trigger is LARGE_BACKLOG else 3 / 2)
            if self._may_wait(trigger, fill):
                share = max(share, min(_MAX_PIECE_GROWTH, _NEARLY_FULL / fill - 1 + trigger.min_share / 8))
            size = max(_MIN_PIECE, int(share * self._group.baskets_in_lookback()))
            self._piece = range(accepted, accepted + size)
        if self._follows_slides and self.segments:
            self._end_piece_with_slide(moments)
        return self._piece.stop - accepted

    def _end_piece_with_slide(self, moments: Values) -> None:
        """Move the piece's end to that of a slide, if one is near. A look then sees what that slide's tick would."""
        accepted = self.context.counts.accepted
        left = self._piece.stop - accepted
        earliest = max(0, left - len(self._piece) // 2)
        near = moments[earliest : left + len(self._piece)]
        if len(near):
            calendar = next(iter(self.segments.values())).extent().calendar
            later = np.flatnonzero(near >= calendar.end_after(float(near[0])))
            if len(later):
                self._piece = range(self._piece.start, accepted + earliest + int(later[0]))
                self._follows_slides = False

    def after_piece(self) -> None:
        """Look at the windows that are due, since a change may come and go within a backlog. Most calls do nothing."""
        if self._piece.stop - self.context.counts.accepted > len(self._piece) // 8 or not self.segments:
            return
        self._piece = range(0)
        trigger, fill = self._backlog_trigger()
        if self._may_wait(trigger, fill):
            return
        self._group.look_at_pool(self, self._leading_segment(), trigger)
        for segment in self.segments.values():
            self._look(segment, trigger)
            self.extend_totals(segment)

    def note_changes(self, segment: Segment) -> None:
        """Tell the screens and running totals that hold the segment's baskets from where they are out of date."""
        stamp = segment.window.take_earliest_change()
        if stamp < math.inf:
            for screen in self._monitors[segment.state.segment].screen, self._group.monitor.screen:
                screen.changed_from = min(screen.changed_from, stamp)
            name = segment.state.segment
            self._totals_changed_from[name] = min(stamp, self._totals_changed_from.get(name, stamp))

    def extend_totals(self, segment: Segment) -> None:
        """Count the segment's new sales for its standing signals, and for the chain-wide ones."""
        name = segment.state.segment
        self.note_changes(segment)
        changed_from = self._totals_changed_from.pop(name, math.inf)
        totals = self.logs[name].running_totals(is_pooled=False) if name in self.logs else []
        totals += (each for member in self._group.members for each in member.chain_log.running_totals(is_pooled=True))
        if totals:
            extend(totals, name, source_of(Store(segment, self.context)), changed_from)

    def baskets_in_lookback(self, segment: Segment) -> float:
        """About how many baskets a look at the segment reads. A count window is taken as full."""
        monitor = self._monitors[segment.state.segment]
        if not self.is_by_time and monitor.scale:
            return monitor.scale.lookback
        return segment.window.baskets * monitor.share_in_lookback

    def rewind(self, segment: Segment) -> None:
        """Withdraw what was found in the time that the segment's clock has just gone back over."""
        end = _end_of(segment)
        latest_end = max(_end_of(store) for _, store in self._group.stores())
        self._log(segment.state.segment).withdraw_after(end, segment.label(end))
        self._monitors.pop(segment.state.segment, None)
        self._group.monitor = Monitor()
        for member in self._group.members:
            member.chain_log.withdraw_after(latest_end, segment.label(latest_end))

    def restore(self, segments: Mapping[str | None, Segment], values: Mapping[str, bytes]) -> None:
        """Take up the restored segments, and the logs among the stored values."""
        self.segments = segments
        for key, value in values.items():
            if key == _CHAIN_KEY:
                self.chain_log = EpisodeLog(stored.unpack(key, value, SignalState))
                self.assortment = Assortment(self.chain_log.state.assortment)
            elif key.startswith(f"{_KIND}/"):
                state = stored.unpack(key, value, SignalState)
                self._used_since_write.add(state.segment)
                if state.segment in segments:  # It may have been forgotten in a run without signals.
                    self.logs[state.segment] = EpisodeLog(state)

    def write(self, journal: Journal) -> None:
        """Store the logs that have changed, and delete those of forgotten segments."""
        known = bytes(self.assortment)
        if len(known) > _ASSORTMENT_GROWTH * len(self.chain_log.state.assortment):
            self.chain_log.state.assortment = known
            self.chain_log.is_unsaved = True
        if self.chain_log.is_unsaved:
            # Other shards commit after this one, so none of them stores as reported a signal that was lost.
            for member in self._group.members:
                member.chain_log.copy_reported(self.chain_log.standing)
        logs = {stored.key_of(_KIND, name): self.logs.get(name) for name in self._used_since_write}
        for key, log in (*logs.items(), (_CHAIN_KEY, self.chain_log)):
            if log is None:
                journal.put(key, None)
            elif log.is_unsaved:
                journal.put(key, log.state)
                log.is_unsaved = False
        self._used_since_write.clear()

    def _follow(self, segment: Segment) -> None:
        """Bring the figures of the standing signals up to the segment's tick, and end the stops that have sales."""
        group = self._group
        self.extend_totals(segment)
        pooled = self.chain_log.running_totals(is_pooled=True)
        is_ending = any(each.substitutes and each.baskets.count for each in pooled)
        if is_ending or not all(each.is_complete for each in pooled):
            for member, store in group.stores():
                member.extend_totals(store)
            for each in pooled:
                each.is_complete = True
        self._log(segment.state.segment).end_stops_with_sales(segment.state.seen, segment.label, _end_of(segment))
        if self.is_by_time:
            self.chain_log.end_stops_with_sales(group.accepted(), segment.label, _end_of(segment))
        elif self.chain_log.totals:
            seen = sum(store.state.seen for _, store in group.stores())
            self.chain_log.end_stops_with_sales(group.accepted(), lambda _: seen, 0)

    def _backlog_trigger(self) -> tuple[Trigger, float]:
        """How closely a backlog is looked at, and how full the windows are."""
        fill = max((segment.fill() for segment in self.segments.values()), default=0.0)
        is_large = fill and self._group.baskets() / fill >= _MIN_LARGE_FEED
        return LARGE_BACKLOG if is_large else BACKLOG, fill

    def _may_wait(self, trigger: Trigger, fill: float) -> bool:
        """Whether a later look would still read all the baskets that there have been."""
        window = self.context.settings.window
        is_read_whole = isinstance(window, timedelta) and window.total_seconds() <= MAX_SECONDS
        return trigger is LARGE_BACKLOG and is_read_whole and fill < _NEARLY_FULL

    def _leading_segment(self) -> Segment:
        """The segment that has come furthest, but for a few whose clocks may be wrong."""
        segments = list(self.segments.values())
        if not self.is_by_time:
            return max(segments, key=lambda segment: segment.state.seen)
        segments.sort(key=lambda segment: (segment.state.seen > 0, segment.window.bounds.end))
        return segments[-min(3, 1 + len(segments) // 4)]

    def _look(self, segment: Segment, trigger: Trigger) -> None:
        """Look at the segment's window, if that is due."""
        name = segment.state.segment
        seen = segment.state.seen
        if segment.window.baskets < MIN_BASKETS and not (name in self.logs and self.logs[name].standing):
            return
        monitor = self._monitors[name]
        baskets = self.baskets_in_lookback(segment)
        if not monitor.schedule.is_due(seen, baskets, trigger):
            return
        group = self._group

        def refresh_chain() -> Sequence[Episode]:
            group.look_at_pool(self, segment, STORE_SIGNAL)
            return group.chain_episodes()

        self.note_changes(segment)
        if self._log(name).has_substitutes:  # The look may end their stop.
            self.extend_totals(segment)
        context = EvaluationContext(
            feed_baskets=group.baskets(),
            label=segment.label,
            display_names=self.context.display_names,
            seen=seen,
            assortments=group.assortments(self),
            chain_episodes=group.chain_episodes,
            refresh_chain=refresh_chain,
            substitutes=partial(substitute_sales, [Store(segment, self.context)]),
        )
        steps = monitor.schedule.begin(seen, baskets, trigger)
        monitor.look(source_of(Store(segment, self.context)), [self._log(name)], context, steps)

    def _log(self, name: str | None) -> EpisodeLog:
        self._used_since_write.add(name)
        if name not in self.logs:
            self.logs[name] = EpisodeLog(SignalState(name))
        return self.logs[name]


class DetectorGroup:
    """The detectors of one feed's miners, whose stores are pooled."""

    def __init__(self) -> None:
        self.members: list[SignalDetector] = []
        self.monitor = Monitor()
        self._pool = Pool()
        self._baskets = 0
        self._counted_at = 0

    def stores(self) -> list[tuple[SignalDetector, Segment]]:
        return [(member, segment) for member in self.members for segment in member.segments.values()]

    def baskets(self) -> int:
        """About how many baskets all windows hold. With thousands of stores an exact count each time is slow."""
        accepted = self.accepted()
        if abs(accepted - self._counted_at) >= self._baskets * _RECOUNT_SHARE:
            self._baskets = sum(store.window.baskets for _, store in self.stores())
            self._counted_at = accepted
        return self._baskets

    def assortments(self, first: SignalDetector) -> list[Assortment]:
        return [first.assortment, *(member.assortment for member in self.members if member is not first)]

    def chain_episodes(self) -> list[Episode]:
        return [episode for member in self.members for episode in member.chain_log.state.episodes]

    def baskets_in_lookback(self) -> float:
        """About how many baskets the looks at all windows read."""
        return sum(member.baskets_in_lookback(store) for member, store in self.stores())

    def look_at_pool(self, caller: SignalDetector, segment: Segment, trigger: Trigger) -> None:
        """Look at all stores as one window, up to this segment's end, if that is due. The caller gets the signals."""
        if not self._is_due(caller, segment, trigger):
            return
        has_substitutes = any(member.chain_log.has_substitutes for member in self.members)
        for member, store in self.stores():
            member.note_changes(store)
            if has_substitutes:  # The look may end their stop.
                member.extend_totals(store)
        members = {id(member.context): member for member in self.members}
        stores = [Store(store, member.context) for member, store in self.stores()]
        pooled = self._pool.window(stores, Store(segment, caller.context))
        if pooled is None:
            self.monitor.schedule.looked_at = self.accepted()
            return
        if not caller.is_by_time:
            self.monitor.screen = Screen()  # Its stamps are times, and a count window's changes are places.
        store_logs = [members[id(context)].logs.get(store.state.segment) for store, context in pooled.stores]
        context = EvaluationContext(
            feed_baskets=self.baskets(),
            label=pooled.label,
            display_names=caller.context.display_names,
            seen=self.accepted(),
            assortments=self.assortments(caller),
            store_logs=store_logs,
            substitutes=partial(substitute_sales, pooled.stores, by_time=not caller.is_by_time),
        )
        logs = [caller.chain_log, *(member.chain_log for member in self.members if member is not caller)]
        steps = self.monitor.schedule.begin(self.accepted(), self._baskets_in_pool(), trigger)
        self.monitor.look(pooled.source, logs, context, steps)

    def _baskets_in_pool(self) -> float:
        """About how many baskets a look at the pooled window reads."""
        return self.baskets() * self.monitor.share_in_lookback

    def _is_due(self, caller: SignalDetector, segment: Segment, trigger: Trigger) -> bool:
        stores = sum(len(member.segments) for member in self.members)
        if stores < 2 or not segment.window.baskets:
            return False
        if caller.is_by_time:
            # A store ends its slide when it next sells something, which may be days after the others have.
            end = segment.window.bounds.end
            evaluated_until = max(member.chain_log.state.evaluated_until or -math.inf for member in self.members)
            if end < evaluated_until or (end == evaluated_until and trigger is END_OF_SLIDE):
                return False
        baskets = self._baskets_in_pool()
        if trigger is not LARGE_BACKLOG:
            baskets = max(baskets, stores * _STORE_COST_IN_BASKETS)
        return self.monitor.schedule.is_due(self.accepted(), baskets, trigger)

    def accepted(self) -> int:
        return sum(member.context.counts.accepted for member in self.members)


def _end_of(segment: Segment) -> float:
    return segment.extent().stamps[1]
