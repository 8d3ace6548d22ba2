"""The miners of one process, which seek signals together.

They share one allowance of false alarms, and their stores are looked at as one pooled window (`stream/pooling.py`).
So an item that stops everywhere is one chain-wide signal, which goes out with the tick that asked for the look.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from functools import partial
from itertools import compress

import numpy as np

from streammine.mining.arrays import Ids
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.assortment import Assortment
from streammine.signals.episode_log import EpisodeLog
from streammine.signals.evaluation import EvaluationContext
from streammine.signals.monitor import Monitor
from streammine.signals.running_totals import extend
from streammine.signals.schedule import END_OF_SLIDE, LARGE_BACKLOG, Trigger
from streammine.signals.screening import Screen
from streammine.stream.context import MinerContext
from streammine.stream.detection.logs import MinerLogs
from streammine.stream.pooling import Pool, Store, source_of
from streammine.stream.segment import Segment
from streammine.stream.substitutes import substitute_sales

_RECOUNT_SHARE = 1 / 64
"""The windows' baskets are counted again when this share of them is new."""
_STORE_COST_IN_BASKETS = 256
"""What a store adds to the cost of a look at the pooled window, however few baskets it has."""


class Member:
    """One miner of the group: its segments, what has been found in them, and what is kept between looks."""

    def __init__(self, context: MinerContext, segments: Mapping[str | None, Segment]) -> None:
        self.context = context
        self.segments = segments
        self.is_by_time = isinstance(context.settings.window, timedelta)
        self.logs = MinerLogs()
        self.monitors: defaultdict[str | None, Monitor] = defaultdict(Monitor)
        self.totals_changed_from: dict[str | None, float] = {}
        """By segment, the stamp from which the running totals of standing signals are out of date."""

    def baskets_in_lookback(self, segment: Segment) -> float:
        """About how many baskets a look at the segment reads. A count window is taken as full."""
        monitor = self.monitors[segment.state.segment]
        if not self.is_by_time and monitor.scale:
            return monitor.scale.lookback
        return segment.window.baskets * monitor.share_in_lookback

    def forget(self, segment: str | None) -> None:
        self.logs.forget(segment)
        self.monitors.pop(segment, None)
        self.totals_changed_from.pop(segment, None)


class DetectorGroup:
    """The miners of one feed, whose stores are pooled."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self.monitor = Monitor()
        """That of the pooled window."""
        self._pool = Pool()
        self._baskets = 0
        self._counted_at = 0

    def stores(self) -> list[tuple[Member, Segment]]:
        return [(member, segment) for member in self.members for segment in member.segments.values()]

    def accepted(self) -> int:
        """How many baskets all miners have taken in this run."""
        return sum(member.context.counts.accepted for member in self.members)

    def baskets(self) -> int:
        """About how many baskets all windows hold. With thousands of stores an exact count each time is slow."""
        accepted = self.accepted()
        if abs(accepted - self._counted_at) >= self._baskets * _RECOUNT_SHARE:
            self._baskets = sum(segment.window.baskets for _, segment in self.stores())
            self._counted_at = accepted
        return self._baskets

    def baskets_in_lookback(self) -> float:
        """About how many baskets the looks at all windows read."""
        return sum(member.baskets_in_lookback(segment) for member, segment in self.stores())

    def assortments(self, first: Member) -> list[Assortment]:
        return [first.logs.assortment, *(member.logs.assortment for member in self.members if member is not first)]

    def chain_logs(self) -> list[EpisodeLog]:
        return [member.logs.chain for member in self.members]

    def note_changes(self, member: Member, segment: Segment) -> None:
        """Tell the screens and running totals that hold the segment's baskets from where they are out of date.

        The dormant stops of the items on its changed orders wake up.
        """
        stamp = segment.window.take_earliest_change()
        if stamp < math.inf:
            name = segment.state.segment
            for screen in member.monitors[name].screen, self.monitor.screen:
                screen.changed_from = min(screen.changed_from, stamp)
            member.totals_changed_from[name] = min(stamp, member.totals_changed_from.get(name, stamp))
            logs = [log for log in (member.logs.by_segment.get(name), *self.chain_logs()) if log and log.dormant]
            if logs:
                _wake_stops(logs, stamp, Store(segment, member.context))

    def extend_totals(self, member: Member, segment: Segment) -> None:
        """Count the segment's new sales for its standing signals, and for the chain-wide ones."""
        name = segment.state.segment
        self.note_changes(member, segment)
        changed_from = member.totals_changed_from.pop(name, math.inf)
        log = member.logs.by_segment.get(name)
        totals = [] if log is None else log.running_totals(is_pooled=False)
        for each in self.members:
            totals += each.logs.chain.running_totals(is_pooled=True)
        if totals:
            extend(totals, name, source_of(Store(segment, member.context)), changed_from)

    def look_at_pool(self, caller: Member, leader: Segment, trigger: Trigger) -> None:
        """Look at all stores as one window, up to the leader's end, if that is due. The caller gets the signals."""
        if not self._is_due(caller, leader, trigger):
            return
        has_substitutes = any(member.logs.chain.has_substitutes for member in self.members)
        for member, segment in self.stores():
            self.note_changes(member, segment)
            if has_substitutes:  # The look may end their stop.
                self.extend_totals(member, segment)
        stores = [Store(segment, member.context) for member, segment in self.stores()]
        pooled = self._pool.window(stores, Store(leader, caller.context))
        if pooled is None:
            self.monitor.schedule.looked_at = self.accepted()
            return
        if not caller.is_by_time:
            self.monitor.screen = Screen()  # Its stamps are times, and those of a count window's changes are not.
        logs_of = {id(member.context): member.logs.by_segment for member in self.members}
        context = EvaluationContext(
            feed_baskets=self.baskets(),
            label=pooled.label,
            display_names=caller.context.display_names,
            seen=self.accepted(),
            assortments=self.assortments(caller),
            store_logs=[logs_of[id(store.context)].get(store.segment.state.segment) for store in pooled.stores],
            substitutes=partial(substitute_sales, pooled.stores, by_time=not caller.is_by_time),
        )
        logs = [caller.logs.chain, *(member.logs.chain for member in self.members if member is not caller)]
        steps = self.monitor.schedule.begin(self.accepted(), self._baskets_in_pool(), trigger)
        self.monitor.look(pooled.source, logs, context, steps)

    def _baskets_in_pool(self) -> float:
        """About how many baskets a look at the pooled window reads."""
        return self.baskets() * self.monitor.share_in_lookback

    def _is_due(self, caller: Member, leader: Segment, trigger: Trigger) -> bool:
        stores = sum(len(member.segments) for member in self.members)
        if stores < 2 or not leader.window.baskets:
            return False
        if caller.is_by_time:
            # A store ends its slide when it next sells something, which may be days after the others have.
            end = leader.window.bounds.end
            evaluated_until = max(member.logs.chain.state.evaluated_until or -math.inf for member in self.members)
            if end < evaluated_until or (end == evaluated_until and trigger is END_OF_SLIDE):
                return False
        baskets = self._baskets_in_pool()
        if trigger is not LARGE_BACKLOG:
            baskets = max(baskets, stores * _STORE_COST_IN_BASKETS)
        return self.monitor.schedule.is_due(self.accepted(), baskets, trigger)


def _wake_stops(logs: list[EpisodeLog], stamp: float, store: Store) -> None:
    """Wake the dormant stops of the items on the window's orders from this stamp on, returns included."""
    window = store.segment.window
    orders = window.log.snapshot()
    lines = window.contents(stamp).baskets.items
    takings = orders.takings_between(max(stamp, window.bounds.start), window.bounds.end)
    if takings:
        lines = np.append(lines, takings.items)
    for log in logs:
        log.wake(_among(log.dormant.by_item, lines, store.context.vocabulary))
        if not orders.has_one_currency:  # That takes the money out of every signal.
            log.wake(item for item, stop in log.dormant.by_item.items() if stop.episode.basket_amount is not None)


def _among(items: Collection[str], lines: Ids, vocabulary: Vocabulary) -> Iterable[str]:
    """Names that include those of these items that are on the lines. Only the shorter of the two is looked up."""
    if len(lines) < len(items):
        return map(vocabulary.names.__getitem__, lines.tolist())
    names = list(items)
    ids = vocabulary.ids_of(names)
    is_found = np.zeros(len(vocabulary.names), np.bool_)
    is_found[lines] = True
    return compress(names, is_found[ids].tolist())
