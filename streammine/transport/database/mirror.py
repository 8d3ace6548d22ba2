"""Keeps the tables up to date with the ticks that a transport has committed.

The tables are a copy, and the window never depends on them. At the start, and after any failure, they are compared with
the rules in memory and made to match. So mining goes on while the database is down, and a tick that a crash cuts off
needs no log.

A live feed's rules are written at each tick. Companions are slow to find, so they take *turns*, one segment at a time.
A replay of files ticks faster than any database can follow, so there the rules wait for those turns too, and the ticks
between two writes are merged.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from streammine.errors import StreammineError
from streammine.settings.rules import RuleSettings
from streammine.stream import Tick
from streammine.transport.database.connection import Database
from streammine.transport.database.shard_rows import ShardRows, Sync
from streammine.transport.database.tables import rule_id
from streammine.transport.database.writer import ClaimLost, TableWriter
from streammine.transport.duty_cycle import next_turn
from streammine.transport.outage import Outage, Unavailable
from streammine.transport.ports import Assigned, GroupTransport, Heartbeat, Subscriber, Transport

_TIME_SHARE = 0.1
"""The largest share of the daemon's time that goes on companions, on a replay's rules, or on a silent database."""
_NO_GROUP = ""
"""The name of a run that is in no Kafka group, and so shares the tables with nobody."""


class DatabaseMirror(Subscriber):
    """The `Subscriber` for --output-database. It decides when to write, and each shard's `ShardRows` what."""

    def __init__(self, database: Database, transport: Transport, heartbeat: Heartbeat) -> None:
        self._database = database
        self._transport = transport
        self._group = transport if isinstance(transport, GroupTransport) else None
        self._heartbeat = heartbeat
        self._shards: dict[int, ShardRows] = {}
        self._outage = Outage(f"write to {database.name}")
        self._next_turn = 0.0
        with suppress(Unavailable):  # A wrong password should not wait for the compiler.
            database.check()

    @property
    def ready(self) -> bool:
        return not self._outage.ongoing

    def assign(self, assigned: Assigned, segments: Iterable[str | None]) -> None:
        shard = assigned.shard
        shards = self._group.shards if self._group else 1
        run = f"{self._group.group}/{shards}" if self._group else _NO_GROUP
        writer = TableWriter(self._database, run, shard, shards, self._heartbeat)
        rules = {rule_id(rule): rule for rule in assigned.published}
        inherited: dict[str | None, int] | None = {} if assigned.entries else None
        self._shards[shard] = ShardRows(writer, rules, set(segments), inherited)
        self._write_unless_down(shard)

    def drop(self, shard: int) -> None:
        self._shards.pop(shard, None)

    def write(self, shard: int, ticks: Sequence[Tick], settings: RuleSettings) -> None:
        rows = self._shards[shard]
        for tick in ticks:
            rows.note(tick, settings)
            if tick is ticks[-1]:
                rows.note_figures(tick)
            if rows.in_sync:
                self._write_unless_down(shard)
        self._write_unless_down(shard)

    def catch_up(self) -> None:
        for shard in sorted(self._shards, key=lambda shard: self._shards[shard].companions_written_at):
            self._write_unless_down(shard)

    def finish(self) -> None:
        def write_all() -> None:
            for shard, rows in self._shards.items():
                if rows.inherited != {}:  # The input has ended, so the window is as full as it will be.
                    rows.inherited = {}
                    rows.lose_sync()
                while rows.stale_companions or (rows.settings and not rows.in_sync):
                    self._next_turn = 0
                    self._write(shard)

        if not self._heartbeat.stopping.is_set():  # The next run makes the tables whole.
            self._outage.retry(write_all, self._heartbeat)

    def close(self) -> None:
        self._database.close()

    def _write_unless_down(self, shard: int) -> None:
        if not self._outage.may_retry:
            self._shards[shard].lose_sync()
            return
        started = time.monotonic()
        if not self._transport.live and self._shards[shard].in_sync and started < self._next_turn:
            return  # A replay's rules wait for the next turn.
        try:
            self._write(shard)
        except Unavailable as error:
            self._outage.note(error)
            self._outage.delay_retry(next_turn(started, _TIME_SHARE) - time.monotonic())
        else:
            self._outage.end()

    def _write(self, shard: int) -> None:
        """Claim the shard's rows if need be, and write. A claim that was lost within our own group is made again."""
        rows = self._shards[shard]
        try:
            if rows.sync is Sync.UNCLAIMED:
                rows.writer.claim()
                if self._group:  # We may have lost the shard before we claimed it, and must then write nothing.
                    self._group.confirm_owner(shard)
                rows.sync = Sync.OUT_OF_SYNC
            if rows.settings:
                self._write_what_is_due(rows, rows.settings)
        except ClaimLost as lost:
            if any(run == _NO_GROUP or run != rows.writer.run for run in lost.newer_runs):
                raise StreammineError(f"another run has started writing to {self._database.name}") from None
            rows.sync = Sync.UNCLAIMED
            self._write(shard)
        except Unavailable:
            rows.lose_sync()
            raise

    def _write_what_is_due(self, rows: ShardRows, settings: RuleSettings) -> None:
        """Write the rules and signals, with the stalest segment's companions if their turn has come."""
        started = time.monotonic()
        if not rows.in_sync:
            rows.stale_companions |= dict.fromkeys(rows.last_ticks)
        companions = {}
        if rows.stale_companions and started >= self._next_turn:
            stalest = next(iter(rows.stale_companions))
            with self._heartbeat.suspended():
                companions[stalest] = rows.find_companions(stalest, settings)
        if rows.unwritten_changes or companions or rows.unwritten_signals or not rows.in_sync:
            rows.write(companions)
        if companions:
            self._next_turn = next_turn(started, _TIME_SHARE)
