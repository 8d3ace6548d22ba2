"""The loop: poll, mine, commit. One thread takes these steps in each turn:

1. It waits for the transport's events, but no longer than until some shard has a tick or a commit due.
2. `Assigned` restores a shard, `Arrived` gives it baskets, `Revoked` drops it, and `Ended` makes its last ticks.
3. It takes up any reloaded settings.
4. Each shard ticks and commits, as far as either is due.
5. Subscribers that have fallen behind catch up.

After `ShardsLost`, nobody knows whether the last commit was stored. So every shard is dropped, and the transport
assigns it again with what the store really holds.
"""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import replace

from streammine import allocator
from streammine.cores import usable_cores
from streammine.daemon.shard import Shard, ShardServices
from streammine.errors import InputError, SettingsError, StateError
from streammine.formats import InputSummary
from streammine.formats.catalog import load_catalog
from streammine.output.text import counted
from streammine.settings.commands import DaemonSettings, RunSettings
from streammine.stream import StreamMiner
from streammine.stream.context import BasketOptions
from streammine.stream.detection import DetectorGroup
from streammine.stream.log import JoinRules
from streammine.transport.duty_cycle import next_turn
from streammine.transport.ports import Arrived, Assigned, Ended, Event, Revoked, ShardsLost

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_GAUGE_SHARE = 0.01
"""The share of the loop's time that may go on gauges. With thousands of segments they take a while."""
_STALEST_GAUGE_SECONDS = 5
_MAX_THREADS = 4
"""Each has scratch memory of its own, and the part of a tick that holds the GIL leaves little for more to do."""


class Loop:
    """Drives the shards on one thread. Others may set `settings`, read the public attributes and `interrupt`."""

    def __init__(self, settings: DaemonSettings, names: Mapping[str, str], services: ShardServices) -> None:
        self.settings = settings
        self._applied = settings
        """Those in force. They differ from `settings` from a reload until the next turn."""
        self.restoring = False
        self._names = names
        self.services = services
        self._shards: dict[int, Shard] = {}
        self._detectors = DetectorGroup() if settings.finds_signals else None
        self._input = InputSummary()
        self._ended = False
        self._was_in_backlog = False
        self._gauges_due = 0.0

    @property
    def progress(self) -> int:
        """A counter that rises while a mine advances."""
        return sum(shard.miner.progress for shard in list(self._shards.values()))

    @property
    def accepted(self) -> int:
        return sum(shard.miner.counts.accepted for shard in list(self._shards.values()))

    def interrupt(self) -> None:
        for shard in list(self._shards.values()):
            shard.miner.interrupt()

    def run(self) -> None:
        """Poll, mine and commit until the input ends or a stop is asked for. All that was accepted is committed."""
        while not (self._ended or self.services.heartbeat.stopping.is_set()):
            try:
                self._turn()
            except ShardsLost:
                for number in list(self._shards):
                    self._drop(number)
            self.services.heartbeat.beat()
        try:
            self._commit_all()
            for subscriber in self.services.subscribers:
                subscriber.finish()
                self._commit_all()  # so that the next run does not repeat what it has just passed on
        except ShardsLost:
            log.warning("the last commit failed, so the next owner will read those baskets again")

    def _commit_all(self) -> None:
        for shard in self._shards.values():
            shard.commit()

    def _turn(self) -> None:
        """Wait for events until some shard has work due, handle them, and do that work."""
        deadline = min((shard.deadline(self._interval()) for shard in self._shards.values()), default=math.inf)
        timeout = min(_POLL_SECONDS, deadline - time.monotonic())
        events = self.services.transport.poll(max(0, timeout))
        self.restoring = any(isinstance(event, Assigned) for event in events)
        for event in events:
            self._handle(event)
        if self.settings is not self._applied:
            self._reconfigure(self.settings)
        with_arrivals = {event.shard for event in events if isinstance(event, Arrived)}
        for number, shard in self._shards.items():
            if number not in with_arrivals:
                shard.feed_miner()
            shard.run_due(self._interval())
        self.restoring = False
        self._tune_allocator()
        for subscriber in self.services.subscribers:
            subscriber.catch_up()
        self._update_gauges()
        self.services.rejects.throttle.flush_if_due()
        self.services.notes.flush_if_due()

    def _tune_allocator(self) -> None:
        is_replay = not self.services.transport.live
        in_backlog = is_replay or any(shard.is_catching_up for shard in self._shards.values())
        if in_backlog != self._was_in_backlog:
            self._was_in_backlog = in_backlog
            allocator.keep(allocator.Keep.SOME if in_backlog else allocator.Keep.LITTLE)

    def _interval(self) -> float | None:
        """Seconds between ticks by the clock. None for a replay, which must give the same bytes every time."""
        return self._applied.interval.total_seconds() if self.services.transport.live else None

    def _handle(self, event: Event) -> None:
        match event:
            case Arrived():
                self._input.count(event.batch)
                self._shards[event.shard].add(event)
            case Assigned():
                self._restore(event)
            case Revoked():
                self._drop(event.shard)
            case Ended():
                self._ended = True
                for shard in self._shards.values():
                    shard.finish()

    def _restore(self, assigned: Assigned) -> None:
        miner = StreamMiner(
            self._applied,
            names=self._names,
            durable=self.services.transport.durable,
            basket_options=basket_options(self._applied),
            timer=time.perf_counter,
            detectors=self._detectors,
            threads=min(usable_cores(), _MAX_THREADS),
        )
        assigned = replace(assigned, published=list(assigned.published))  # It is read more than once.
        try:
            with self.services.heartbeat.suspended():
                miner.restore(assigned.entries, assigned.published, assigned.customer_key)
        except (SettingsError, StateError) as error:
            advice = "To start afresh, run `streammine reset` with the same --config, --state or Kafka settings"
            raise type(error)(f"{str(error).rstrip('.')}. {advice}") from None
        shard = Shard(assigned.shard, miner, self.services)
        self._shards[assigned.shard] = shard
        shard.request_tick()
        for subscriber in self.services.subscribers:
            subscriber.assign(assigned, miner.segments)
        self._gauges_due = 0
        if assigned.entries:
            self.services.metrics.restores.inc()
            log.info("Restored %s.", counted(miner.gauges().window_baskets, "basket"))

    def _reconfigure(self, settings: DaemonSettings) -> None:
        self._applied = settings
        self.services.latest.settings = settings
        for shard in self._shards.values():
            shard.miner.reconfigure(settings)
            shard.request_tick()

    def _drop(self, number: int) -> None:
        shard = self._shards.pop(number, None)
        if shard:
            shard.miner.close()
        self.services.latest.drop(number)
        for subscriber in self.services.subscribers:
            subscriber.drop(number)
        self._gauges_due = 0

    def _update_gauges(self) -> None:
        started = time.monotonic()
        if started >= self._gauges_due:
            self.services.metrics.measured([shard.miner.gauges() for shard in self._shards.values()])
            self._gauges_due = min(next_turn(started, _GAUGE_SHARE), started + _STALEST_GAUGE_SECONDS)

    def log_summary(self) -> None:
        """Log what came of an input that has ended. Raises `InputError` if none of it could be used."""
        self.services.notes.flush()
        self._input.log_account()
        if not self._ended:
            return
        (shard,) = self._shards.values()  # Only files and pipes end.
        miner = shard.miner
        gauges = miner.gauges()
        counts = miner.counts
        rejected = self.services.rejects.totals
        if rejected and not (counts.accepted or gauges.window_baskets):
            reason, _ = rejected.most_common(1)[0]
            raise InputError(f"no basket could be used: every record was rejected, mostly as {reason}")
        read = counted(counts.accepted + counts.resends, "basket")
        resent = f", less {counted(counts.resends, 'resend')}" if counts.resends else ""
        log.info("Read %s%s. %s in force.", read, resent, counted(gauges.rules, "rule"))
        if gauges.waiting_baskets:
            waiting = counted(gauges.waiting_baskets, "basket")
            log.warning("not counted so far: %s dated past the window's end, since %s", waiting, miner.why_waiting)


def basket_options(settings: DaemonSettings) -> BasketOptions:
    """How the source makes baskets under these settings."""
    if not isinstance(settings, RunSettings):
        return BasketOptions()
    catalog = load_catalog(settings)
    gap = settings.basket_gap.total_seconds()
    return BasketOptions(JoinRules.of(settings), catalog.levels, gap, settings.shaped_by, catalog.categories)
