"""The signal detector of one miner."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from streammine.model import Basket
from streammine.signals.look import LEAST_BASKETS, Occasion, look
from streammine.signals.memory import Episode, WatchState
from streammine.signals.sales import WindowView
from streammine.signals.watch import Watch
from streammine.stream.context import MinerContext
from streammine.stream.detection.group import DetectorGroup
from streammine.stream.detection.pace import AFTER_A_SLIDE, IN_A_BACKLOG, IN_MID_SLIDE, URGENT, LastLook, Pace
from streammine.stream.segment import Segment
from streammine.stream.state import stored
from streammine.stream.state.journal import Journal
from streammine.stream.tick import Tick

_CHAIN_KEY, _KIND = "chain", "signals"
_MOST_KEPT = 100_000
"""A lone window of up to so many baskets keeps a copy of them from look to look, which is quicker than its tree."""
_BACKLOG_PIECE, _LEAST_PIECE = 1 / 32, 100


class SignalDetector:
    """Looks at one miner's windows, gives its ticks their signals, and keeps them in its state."""

    def __init__(self, context: MinerContext, segments: Mapping[str | None, Segment], group: DetectorGroup) -> None:
        self.context, self.segments, self._group = context, segments, group
        self.chain = Watch(WatchState())
        self.watches: dict[str | None, Watch] = {}
        self._last_looks: dict[str | None, LastLook] = {}
        self._touched: set[str | None] = set()
        group.members.append(self)

    def leave(self) -> None:
        self._group.members.remove(self)

    def add_signals(self, tick: Tick, segment: Segment, *, in_mid_slide: bool) -> Tick:
        """The tick with its signals. The segment's window must still be as the tick found it."""
        started, name, number = self.context.timer(), tick.record.segment, tick.record.tick
        watch = self._watch(name)
        if tick.forgotten:
            watch.withdraw(-math.inf, segment.label(segment.extent().stamps[1]))
            del self.watches[name]
            self._last_looks.pop(name, None)
        else:
            self._look(segment, IN_MID_SLIDE if in_mid_slide else AFTER_A_SLIDE)
        signals = self.chain.take(number) + watch.take(number)
        tick.cost.seconds["signals"] = self.context.timer() - started
        return replace(tick, signals=signals, stories=watch.state.stories, chain_stories=self.chain.state.stories)

    def paced(self, backlog: list[Basket]) -> Iterator[list[Basket]]:
        """The backlog in pieces, with a look once each has been added: a change may come and go between two ticks."""
        done = 0
        while done < len(backlog):
            piece = backlog[done : done + max(_LEAST_PIECE, int(self._group.baskets() * _BACKLOG_PIECE))]
            done += len(piece)
            yield piece
            names = (basket.segment for basket in reversed(piece)) if self.context.settings.segment_field else [None]
            for name in dict.fromkeys(names):
                if name in self.segments:
                    self._look(self.segments[name], IN_A_BACKLOG)

    def rewind(self, segment: Segment) -> None:
        """Withdraw what was found in the time that the segment's clock has just gone back over."""
        end = segment.extent().stamps[1]
        self._watch(segment.state.segment).withdraw(end, segment.label(end))
        latest = max(store.extent().stamps[1] for _, store in self._group.stores())
        for member in self._group.members:
            member.chain.withdraw(latest, segment.label(latest))

    def restore(self, segments: Mapping[str | None, Segment], values: Mapping[str, bytes]) -> None:
        self.segments = segments
        for key, value in values.items():
            if key == _CHAIN_KEY:
                self.chain = Watch(stored.unpack(key, value, WatchState))
            elif key.startswith(f"{_KIND}/"):
                state = stored.unpack(key, value, WatchState)
                self._touched.add(state.segment)
                if state.segment in segments:  # It may have been forgotten in a run without signals.
                    self.watches[state.segment] = Watch(state)

    def write(self, journal: Journal) -> None:
        """Store the watches that have changed."""
        # Other shards commit after this one, so none of them stores as said a signal that was lost.
        for member in self._group.members if self.chain.is_unsaved else ():
            member.chain.note_said(self.chain.standing)
        watches = {stored.key_of(_KIND, name): self.watches.get(name) for name in self._touched}
        for key, watch in (*watches.items(), (_CHAIN_KEY, self.chain)):
            if watch is None:
                journal.put(key, None)
            elif watch.is_unsaved:
                journal.put(key, watch.state)
                watch.is_unsaved = False
        self._touched.clear()

    def _look(self, segment: Segment, pace: Pace) -> None:
        """Look at all stores together and then at this one, as far as either look is due."""
        group, name, seen, baskets = self._group, segment.state.segment, segment.state.seen, segment.window.baskets
        group.look_at_pool(self, segment, pace)
        watch, last = self._watch(name), self._last_looks.setdefault(name, LastLook())
        if not (baskets >= LEAST_BASKETS or watch.standing) or not last.is_due(seen, baskets, pace):
            return

        def chain_episodes(is_urgent: bool) -> Sequence[Episode]:
            if is_urgent:
                group.look_at_pool(self, segment, URGENT)
            return group.chain_episodes()

        scans_pairs, names = last.note(seen, baskets, pace), self.context.display_names
        look(self._view(segment), [watch], Occasion(group.baskets(), scans_pairs, segment.label, names, chain_episodes))

    def _watch(self, name: str | None) -> Watch:
        self._touched.add(name)
        if name not in self.watches:
            self.watches[name] = Watch(WatchState(name))
        return self.watches[name]

    def _view(self, segment: Segment) -> WindowView:
        keep = len(self.segments) == 1 and segment.window.baskets <= _MOST_KEPT
        baskets, stamps, times = segment.window.contents(keep=keep)
        settings, (start, end) = self.context.settings, segment.extent().stamps
        span, times = (settings.window, times) if isinstance(settings.window, int) else (end - start, stamps)
        return WindowView(baskets, stamps, times, self.context.vocabulary, start, end, span, settings.timezone)
