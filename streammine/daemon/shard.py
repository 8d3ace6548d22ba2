"""One shard: its miner, and what that has made since the last commit.

A shard is either live or *catching up* with a backlog:

                   live                                    catching up
    ticks          at each slide, and after --interval     only for a small share of the time
    commits        after a tick, or half a second          every few seconds

A commit stores the state, publishes the ticks, and only then shows them to the API. So nobody sees a rule that rests
on baskets which a crash could lose.
"""

import logging
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from streammine.baskets import Baskets
from streammine.model import Rejected
from streammine.output.rejects import RejectLog
from streammine.output.throttle import Throttle
from streammine.stream import StreamMiner, Tick
from streammine.transport.duty_cycle import next_turn
from streammine.transport.ports import Arrived, Commit, Heartbeat, Publication, ShardsLost, Subscriber, Transport
from streammine.web.latest_ticks import LatestTicks
from streammine.web.metrics import Metrics

log = logging.getLogger(__name__)

_COMMIT_SECONDS = 0.5
_QUICK_TICKS_SECONDS = 0.005
"""Ticks that follow each other within this time are published together."""
_BACKLOG_COMMIT_SECONDS = 3.0
"""A commit writes a piece for every segment, and a backlog that is lost in a crash is soon read again."""
_BACKLOG_TICK_SHARE = 0.05
"""The most time that a shard's ticks may take from catching up. Their rules are out of date anyway."""
_BASKETS_PER_SEGMENT = 100
"""A window takes a hundred baskets nearly as quickly as one, so interleaved stores' baskets are gathered first."""
_MAX_GATHERED = 100_000


@dataclass(frozen=True, slots=True)
class ShardServices:
    """What all shards share: the transport, and everything that reports on them."""

    transport: Transport
    heartbeat: Heartbeat
    latest: LatestTicks
    metrics: Metrics
    rejects: RejectLog
    subscribers: Sequence[Subscriber] = ()
    notes: Throttle = field(default_factory=Throttle)


class Shard:
    """Feeds one miner, and commits its ticks and rejected records."""

    def __init__(self, number: int, miner: StreamMiner, services: ShardServices) -> None:
        self.miner = miner
        self._number = number
        self._services = services
        self._durable = services.transport.durable
        self._gathered: list[Baskets] = []
        self._ticks: list[Tick] = []
        self._rejected: list[Rejected] = []
        self._uncounted_ticks: list[Tick] = []
        self._counted = replace(miner.counts)
        """The miner's counts as the metrics have them."""
        self.is_catching_up = False
        self._next_backlog_tick = -math.inf
        self._read_since_tick = 0
        """How much of the backlog has arrived since it began, or since its last tick."""
        # On the monotonic clock, and infinite while there is nothing to wait for.
        self._unmined_since = math.inf
        self._uncommitted_since = math.inf

    def deadline(self, interval: float | None) -> float:
        """The monotonic time until which the shard can wait for input."""
        if self._gathered:
            return -math.inf
        return min(self._tick_due(interval), self._commit_due())

    def _commit_due(self) -> float:
        return self._uncommitted_since + (_BACKLOG_COMMIT_SECONDS if self.is_catching_up else _COMMIT_SECONDS)

    def _tick_due(self, interval: float | None) -> float:
        due = math.inf if interval is None else self._unmined_since + interval
        return max(due, self._next_backlog_tick) if self.is_catching_up else due

    def add(self, arrived: Arrived) -> None:
        """Take a batch. Its baskets go to the miner once there are enough, or at the next `feed_miner`."""
        batch = arrived.batch
        self._mark_uncommitted()
        self.miner.learn_names(batch.names, batch.categories)
        self._services.metrics.arrived(batch, time.time())
        self._reject(batch.rejected)
        if arrived.backlog and not self.is_catching_up:
            self.feed_miner()
            self.is_catching_up = True
            self._read_since_tick = 0
        if batch.baskets:
            self._read_since_tick += len(batch.baskets)
            self._gathered.append(batch.baskets)
        enough = min(_BASKETS_PER_SEGMENT * (len(self.miner.segments) - 1), _MAX_GATHERED)
        if self.is_catching_up and not arrived.backlog:
            self.feed_miner()
            self.is_catching_up = False
            self.request_tick()
        elif sum(map(len, self._gathered)) >= enough:
            self.feed_miner()

    def feed_miner(self) -> None:
        """Give the miner the baskets that have been gathered."""
        if self._gathered:
            baskets = Baskets.concatenate(self._gathered)
            self._gathered = []
            started = time.monotonic()
            self._collect(self.miner.add(baskets, time.time(), defer_ticks=self.is_catching_up))
            if self.miner.needs_tick:
                self._unmined_since = min(self._unmined_since, started)

    def request_tick(self) -> None:
        """Make a tick due now."""
        self._unmined_since = -math.inf

    def run_due(self, interval: float | None) -> None:
        """Tick and commit, as far as either is due."""
        if interval and self._tick_due(interval) <= time.monotonic() and self._has_nearly_caught_up():
            self._next_backlog_tick = self._unmined_since + 2 * interval  # The tick on catching up would repeat it.
        if self._tick_due(interval) <= time.monotonic():
            self._tick_by_the_clock()
        self._note_unsaved_subscribers()
        # The timer must not decide where batches are cut, or a replay could give other signals each time.
        if not self._gathered and (self._ticks or self._commit_due() <= time.monotonic()):
            self.commit()

    def _has_nearly_caught_up(self) -> bool:
        """Whether less of a backlog is left than has been read since its last tick."""
        lag = self._services.transport.health().lag if self.is_catching_up else None
        return lag is not None and lag < self._read_since_tick

    def _tick_by_the_clock(self) -> None:
        """Tick every segment that has changed, the quick ones first."""
        self.feed_miner()
        if self.is_catching_up:
            self.commit()  # a backlog must not wait on a mine to be safe
        self._unmined_since = math.inf
        started = time.monotonic()
        self._collect(self.miner.flush(time.time(), quick_only=True, in_backlog=self.is_catching_up))
        if self.miner.needs_tick:
            if self._ticks:
                self.commit()  # so that a heavy store holds up no other
            self._collect(self.miner.flush(time.time(), in_backlog=self.is_catching_up))
        if self.miner.needs_tick:  # Some line items are still being gathered.
            self._unmined_since = started
        if self.is_catching_up:
            self.commit()
            self._next_backlog_tick = next_turn(started, _BACKLOG_TICK_SHARE)
            self._read_since_tick = 0

    def finish(self) -> None:
        """Run the last ticks of an input that has ended, and make a commit due."""
        self.feed_miner()
        self._collect(self.miner.finish(time.time()))
        self._uncommitted_since = -math.inf

    def commit(self) -> None:
        """Store and publish all that is new, and only then let the API show it."""
        self.feed_miner()
        self._note_unsaved_subscribers()
        if not self._ticks and self._uncommitted_since == math.inf:
            return
        services = self._services
        ticks = self._ticks
        self._update_metrics()
        started = time.perf_counter()
        entries = self.miner.take_entries()
        if self._durable:
            for subscriber in services.subscribers:
                entries |= subscriber.take_entries(self._number, ticks)
        publications = [Publication(tick.changes, tick.record, tick.signals) for tick in ticks]
        try:
            services.transport.commit(Commit(self._number, entries, self._rejected, publications, self.miner.segments))
        except ShardsLost:
            services.metrics.commit_failures.inc()
            raise
        for subscriber in services.subscribers:
            subscriber.write(self._number, ticks, services.latest.settings)
        for tick in ticks:
            services.latest.record(self._number, tick, time.time())
        self._ticks = []
        self._rejected = []
        self._uncommitted_since = math.inf
        services.metrics.published(time.perf_counter() - started, durable=self._durable)

    def _mark_uncommitted(self) -> None:
        self._uncommitted_since = min(self._uncommitted_since, time.monotonic())

    def _note_unsaved_subscribers(self) -> None:
        if self._durable and any(each.is_unsaved(self._number) for each in self._services.subscribers):
            self._mark_uncommitted()

    def _collect(self, results: Iterable[Tick | Rejected]) -> None:
        """Keep what the miner yields for the next commit."""
        commit_due = -math.inf
        for result in results:
            if isinstance(result, Rejected):
                self._reject([result])
                continue
            self._record(result)
            # Stored state covers whole batches, so only without it can a tick be committed at once.
            if not self._durable and commit_due <= time.monotonic():
                self.commit()
                self._services.heartbeat.beat_or_stop()
                commit_due = time.monotonic() + _QUICK_TICKS_SECONDS
        self._update_metrics()

    def _record(self, tick: Tick) -> None:
        self._ticks.append(tick)
        self._uncounted_ticks.append(tick)
        if tick.record.segment is None:  # the only window there is has just been mined
            self._unmined_since = math.inf
        self._log_notes(tick)
        self._services.heartbeat.beat()

    def _log_notes(self, tick: Tick) -> None:
        """Log the tick's notes. Those of segments are throttled, since there may be thousands."""
        level = logging.WARNING if tick.is_warning else logging.INFO
        segment = tick.record.segment
        for note in tick.notes:
            if segment is None:
                log.log(level, "%s", note)
            else:
                kind = "warnings on segments" if tick.is_warning else "notes on segments"
                self._services.notes.log(level, f"{kind}; --log-level debug shows all", f"{segment}: {note}")

    def _reject(self, records: Sequence[Rejected]) -> None:
        if records:
            self._mark_uncommitted()
        self._rejected += records
        self._services.rejects.add(records)
        self._services.metrics.rejected(records)

    def _update_metrics(self) -> None:
        """Add to the metrics what the miner has done since the last call."""
        now = self.miner.counts
        before = self._counted
        if now != before:
            self._counted = replace(now)
            accepted = now.accepted - before.accepted
            resends = now.resends - before.resends
            amendments = now.amendments - before.amendments
            self._services.metrics.counted(accepted, resends, amendments)
        if self._uncounted_ticks:
            self._services.metrics.ticked(self._uncounted_ticks)
            self._uncounted_ticks = []
