"""Signals in a running miner: which windows are evaluated and when, and how what they show is stored.

Each miner has a `SignalDetector`, which evaluates its segments one by one. The detectors of one process form a
`DetectorGroup`, which shares out the allowance of false alarms, and evaluates all their stores as one pooled window.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from streammine.model import Basket
from streammine.signals.episodes import Episode, EpisodeLog, SignalState
from streammine.signals.evaluation import MIN_BASKETS, EvaluationContext, evaluate
from streammine.signals.pooled import StoreWindow, pool, shared_time
from streammine.signals.sales import WindowView
from streammine.signals.schedule import BACKLOG, END_OF_SLIDE, MID_SLIDE, STORE_SIGNAL, Schedule, Trigger
from streammine.stream.context import MinerContext
from streammine.stream.segment import Segment
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal
from streammine.stream.tick import Tick

_CHAIN_KEY, _KIND = "chain", "signals"
_MAX_CACHED_BASKETS = 100_000
"""A lone window of up to so many baskets keeps a copy of them between evaluations, which is quicker than its tree."""
_PIECE_SHARE, _MIN_PIECE = 1 / 32, 100
"""A backlog is added in pieces of this share of all the windows, and at least so many baskets."""
_RECOUNT_SHARE = 1 / 64
_STORE_COST_IN_BASKETS = 256
"""What a store adds to the cost of evaluating the pooled window, however few baskets it has."""


class SignalDetector:
    """Evaluates one miner's windows, gives its ticks their signals, and keeps them in its state."""

    def __init__(self, context: MinerContext, segments: Mapping[str | None, Segment], group: "DetectorGroup") -> None:
        self.context, self.segments, self._group = context, segments, group
        self.logs: dict[str | None, EpisodeLog] = {}
        self.chain_log = EpisodeLog(SignalState())
        """The chain-wide episodes that this miner has reported, or has copied from another."""
        self._schedules: dict[str | None, Schedule] = {}
        self._used_since_write: set[str | None] = set()
        group.members.append(self)

    @property
    def is_by_time(self) -> bool:
        return isinstance(self.context.settings.window, timedelta)

    def leave(self) -> None:
        self._group.members.remove(self)

    def add_signals(self, tick: Tick, segment: Segment, *, in_mid_slide: bool) -> Tick:
        """The tick with its signals. The segment's window must still be as the tick found it."""
        started, name, number = self.context.timer(), tick.record.segment, tick.record.tick
        log = self._log(name)
        if tick.forgotten:
            log.withdraw_after(-math.inf, segment.label(_end_of(segment)))
            del self.logs[name]
            self._schedules.pop(name, None)
        else:
            self._evaluate(segment, MID_SLIDE if in_mid_slide else END_OF_SLIDE)
        signals = self.chain_log.take_signals(number) + log.take_signals(number)
        tick.cost.seconds["signals"] = self.context.timer() - started
        return replace(tick, signals=signals, stories=log.state.stories, chain_stories=self.chain_log.state.stories)

    def in_pieces(self, backlog: list[Basket]) -> Iterator[list[Basket]]:
        """Yield the backlog in pieces, and evaluate once each has been added: a change may come and go within it."""
        done = 0
        while done < len(backlog):
            piece = backlog[done : done + max(_MIN_PIECE, int(self._group.baskets() * _PIECE_SHARE))]
            done += len(piece)
            yield piece
            names = (basket.segment for basket in reversed(piece)) if self.context.settings.segment_field else [None]
            for name in dict.fromkeys(names):
                if name in self.segments:
                    self._evaluate(self.segments[name], BACKLOG)

    def rewind(self, segment: Segment) -> None:
        """Withdraw what was found in the time that the segment's clock has just gone back over."""
        end, latest_end = _end_of(segment), max(_end_of(store) for _, store in self._group.stores())
        self._log(segment.state.segment).withdraw_after(end, segment.label(end))
        for member in self._group.members:
            member.chain_log.withdraw_after(latest_end, segment.label(latest_end))

    def restore(self, segments: Mapping[str | None, Segment], values: Mapping[str, bytes]) -> None:
        """Take up the restored segments, and the logs among the stored values."""
        self.segments = segments
        for key, value in values.items():
            if key == _CHAIN_KEY:
                self.chain_log = EpisodeLog(stored.unpack(key, value, SignalState))
            elif key.startswith(f"{_KIND}/"):
                state = stored.unpack(key, value, SignalState)
                self._used_since_write.add(state.segment)
                if state.segment in segments:  # It may have been forgotten in a run without signals.
                    self.logs[state.segment] = EpisodeLog(state)

    def write(self, journal: Journal) -> None:
        """Store the logs that have changed, and delete those of forgotten segments."""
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

    def _evaluate(self, segment: Segment, trigger: Trigger) -> None:
        """Evaluate the pooled window and then this segment's, each if it is due."""
        group, name, seen, baskets = self._group, segment.state.segment, segment.state.seen, segment.window.baskets
        group.evaluate_pooled(self, segment, trigger)
        log, schedule = self._log(name), self._schedules.setdefault(name, Schedule())
        if not (baskets >= MIN_BASKETS or log.standing) or not schedule.is_due(seen, baskets, trigger):
            return

        def refresh_chain() -> Sequence[Episode]:
            group.evaluate_pooled(self, segment, STORE_SIGNAL)
            return group.chain_episodes()

        names = self.context.display_names
        context = EvaluationContext(group.baskets(), segment.label, names, group.chain_episodes(), refresh_chain)
        evaluate(self._view(segment), [log], context, scan_pairs=schedule.begin(seen, baskets, trigger))

    def _log(self, name: str | None) -> EpisodeLog:
        self._used_since_write.add(name)
        if name not in self.logs:
            self.logs[name] = EpisodeLog(SignalState(name))
        return self.logs[name]

    def _view(self, segment: Segment) -> WindowView:
        keep = len(self.segments) == 1 and segment.window.baskets <= _MAX_CACHED_BASKETS
        baskets, stamps, times = segment.window.contents(keep=keep)
        settings, vocabulary, (start, end) = self.context.settings, self.context.vocabulary, segment.extent().stamps
        if isinstance(settings.window, int):
            return WindowView(baskets, stamps, times, vocabulary, start, end, settings.window, settings.timezone)
        return WindowView(baskets, stamps, None, vocabulary, start, end, end - start, settings.timezone)


class DetectorGroup:
    """The detectors of one feed's miners, whose stores are pooled."""

    def __init__(self) -> None:
        self.members: list[SignalDetector] = []
        self._schedule = Schedule()
        self._baskets = self._counted_at = 0

    def stores(self) -> list[tuple[SignalDetector, Segment]]:
        return [(member, segment) for member in self.members for segment in member.segments.values()]

    def baskets(self) -> int:
        """About how many baskets all windows hold. With thousands of stores an exact count each time is slow."""
        if abs((accepted := self._accepted()) - self._counted_at) >= self._baskets * _RECOUNT_SHARE:
            self._baskets, self._counted_at = sum(store.window.baskets for _, store in self.stores()), accepted
        return self._baskets

    def chain_episodes(self) -> list[Episode]:
        return [episode for member in self.members for episode in member.chain_log.state.episodes]

    def evaluate_pooled(self, caller: SignalDetector, segment: Segment, trigger: Trigger) -> None:
        """Evaluate all stores as one window, up to this segment's end, if that is due. The caller gets the signals."""
        if not self._is_due(caller, segment, trigger):
            return
        baskets, stores = self.baskets(), self.stores()
        scan_pairs = self._schedule.begin(self._accepted(), baskets, trigger)
        seen = sum(store.state.seen for _, store in stores)
        if caller.is_by_time:
            own_start = segment.window.bounds.start
            stores = [(member, store) for member, store in stores if store.window.bounds.end > own_start]
        windows = [_store_window(member, store) for member, store in stores]
        own_window = windows[stores.index((caller, segment))]
        start, end = segment.extent().stamps if caller.is_by_time else shared_time(windows, own_window)
        view = pool(windows, start, end, caller.context.settings.timezone)

        # Most baskets lie outside if they have no times, or if this store's clock is far from the others'. But where
        # other stores have come as far, those baskets are just the windows of stores that have closed.
        inside = np.count_nonzero((start <= view.stamps) & (view.stamps < end))
        others_agree = caller.is_by_time and sum(store.window.bounds.end >= end for _, store in stores) > 2
        if 2 * inside <= min(baskets, len(view.stamps)) and not others_agree:
            return

        def seen_at(time: float) -> int:
            return seen - int(np.count_nonzero(view.stamps >= time))

        label = segment.label if caller.is_by_time else seen_at
        store_logs = [member.logs.get(store.state.segment) for member, store in stores]
        context = EvaluationContext(baskets, label, caller.context.display_names, store_logs=store_logs)
        log, other_logs = caller.chain_log, [member.chain_log for member in self.members if member is not caller]
        evaluate(view, [log, *other_logs], context, scan_pairs=scan_pairs)
        if caller.is_by_time and end != log.state.evaluated_until:
            log.state.evaluated_until, log.is_unsaved = end, True

    def _is_due(self, caller: SignalDetector, segment: Segment, trigger: Trigger) -> bool:
        stores = sum(len(member.segments) for member in self.members)
        if stores < 2:
            return False
        if caller.is_by_time:
            # A store ends its slide when it next sells something, which may be days after the others have.
            end = segment.window.bounds.end
            evaluated_until = max(member.chain_log.state.evaluated_until or -math.inf for member in self.members)
            if end < evaluated_until or (end == evaluated_until and trigger is END_OF_SLIDE):
                return False
        return self._schedule.is_due(self._accepted(), max(self.baskets(), stores * _STORE_COST_IN_BASKETS), trigger)

    def _accepted(self) -> int:
        return sum(member.context.counts.accepted for member in self.members)


def _end_of(segment: Segment) -> float:
    return segment.extent().stamps[1]


def _store_window(member: SignalDetector, store: Segment) -> StoreWindow:
    baskets, stamps, times = store.window.contents()
    return StoreWindow(baskets, stamps if member.is_by_time else times, member.context.vocabulary)
