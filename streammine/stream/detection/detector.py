"""Gives one miner's ticks their signals.

At a tick, `add_signals` looks at the pooled window and then at the tick's own, if enough is new in them. The pool comes
first, so that a store does not report as its own what is true of the chain. Last, the figures of the standing signals
are brought up to date.
"""

import math
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from streammine.signals.evaluation import MIN_BASKETS, EvaluationContext
from streammine.signals.monitor import Monitor
from streammine.signals.schedule import END_OF_SLIDE, MID_SLIDE, STORE_SIGNAL, Trigger
from streammine.signals.screening import Screen
from streammine.stream.context import MinerContext
from streammine.stream.detection.group import DetectorGroup, Member
from streammine.stream.pooling import Store, source_of
from streammine.stream.segment import Segment
from streammine.stream.state.journal import Journal
from streammine.stream.substitutes import substitute_sales
from streammine.stream.tick import Tick


class SignalDetector:
    """Looks at one miner's windows. The miner is a member of the group until `leave`."""

    def __init__(self, context: MinerContext, segments: Mapping[str | None, Segment], group: DetectorGroup) -> None:
        self.group = group
        self.member = Member(context, segments)
        self._context = context
        self._logs = self.member.logs
        group.members.append(self.member)

    def leave(self) -> None:
        self.group.members.remove(self.member)
        self.group.monitor.screen = Screen()

    def load(self, values: Mapping[str, bytes]) -> None:
        """Take up the stored signals, once the miner's segments have been restored."""
        self._logs.load(values, self.member.segments)

    def write(self, journal: Journal) -> None:
        self._logs.write(journal, self.group.chain_logs())

    def add_signals(self, tick: Tick, segment: Segment, *, in_mid_slide: bool) -> Tick:
        """The tick with its signals. The segment's window must still be as the tick found it."""
        started = self._context.timer()
        name = tick.record.segment
        number = tick.record.tick
        log = self._logs.of(name)
        if tick.forgotten:
            log.withdraw_after(-math.inf, segment.label(_end_of(segment)))
            self.member.forget(name)
            self.group.monitor.screen = Screen()
        else:
            trigger = MID_SLIDE if in_mid_slide else END_OF_SLIDE
            self.group.look_at_pool(self.member, segment, trigger)
            self.look(segment, trigger)
            self._update_standing(segment)
        signals = self._logs.chain.take_signals(number) + log.take_signals(number)
        stories = log.stories(segment.state.seen)
        chain_stories = self._logs.chain.stories(self.group.accepted())
        tick.cost.seconds["signals"] = self._context.timer() - started
        return replace(tick, signals=signals, stories=stories, chain_stories=chain_stories)

    def look(self, segment: Segment, trigger: Trigger) -> None:
        """Look at the segment's window, if that is due."""
        name = segment.state.segment
        seen = segment.state.seen
        logs = self._logs.by_segment
        if segment.window.baskets < MIN_BASKETS and not (name in logs and logs[name].has_standing):
            return
        member = self.member
        monitor = member.monitors[name]
        baskets = member.baskets_in_lookback(segment)
        if not monitor.schedule.is_due(seen, baskets, trigger):
            return
        group = self.group
        group.note_changes(member, segment)
        log = self._logs.of(name)
        if log.has_substitutes:  # The look may end their stop.
            group.extend_totals(member, segment)
        store = Store(segment, self._context)
        context = EvaluationContext(
            feed_baskets=group.baskets(),
            label=segment.label,
            display_names=self._context.display_names,
            seen=seen,
            assortments=group.assortments(member),
            chain_logs=group.chain_logs(),
            refresh_chain=partial(group.look_at_pool, member, segment, STORE_SIGNAL),
            substitutes=partial(substitute_sales, [store]),
        )
        steps = monitor.schedule.begin(seen, baskets, trigger)
        monitor.look(source_of(store), [log], context, steps)

    def rewind(self, segment: Segment) -> None:
        """Withdraw what was found in the time that the segment's clock has just gone back over."""
        end = _end_of(segment)
        latest_end = max(_end_of(each) for _, each in self.group.stores())
        self._logs.of(segment.state.segment).withdraw_after(end, segment.label(end))
        self.member.monitors.pop(segment.state.segment, None)
        self.group.monitor = Monitor()
        for member in self.group.members:
            member.logs.chain.withdraw_after(latest_end, segment.label(latest_end))

    def _update_standing(self, segment: Segment) -> None:
        """Bring the figures of the standing signals up to the segment's tick, and end the stops that have sales."""
        group = self.group
        chain = self._logs.chain
        group.extend_totals(self.member, segment)
        pooled = chain.running_totals(is_pooled=True)
        is_ending = any(totals.substitutes and totals.baskets.count for totals in pooled)
        if is_ending or not all(totals.is_complete for totals in pooled):
            for member, each in group.stores():
                group.extend_totals(member, each)
            for totals in pooled:
                totals.is_complete = True
        end = _end_of(segment)
        self._logs.of(segment.state.segment).end_stops_with_sales(segment.state.seen, segment.label, end)
        if self.member.is_by_time:
            chain.end_stops_with_sales(group.accepted(), segment.label, end)
        elif chain.totals:
            seen = sum(each.state.seen for _, each in group.stores())
            chain.end_stops_with_sales(group.accepted(), lambda _: seen, 0)


def _end_of(segment: Segment) -> float:
    return segment.extent().stamps[1]
