"""Keeps the tables up to date with the ticks that a transport has committed.

The tables are a copy, and the window never depends on them. At the start, and after any failure, they are compared with
the rules in memory and made to match. So mining goes on while the database is down, and a tick that a crash cuts off
needs no log.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from streammine.errors import StreammineError
from streammine.model import Change, Removed, Rule, Signal
from streammine.rules import find_companions
from streammine.settings.rules import RuleSettings
from streammine.stream import Tick
from streammine.transport.database.connection import Database
from streammine.transport.database.tables import rule_id
from streammine.transport.database.writer import ClaimLost, TableWriter
from streammine.transport.outage import Outage, Unavailable
from streammine.transport.ports import GroupTransport, Heartbeat, Transport

_TIME_SHARE = 0.1
"""Of the daemon's time, the most that goes on finding companions, or on a database that does not answer."""
_ALONE = ""


@dataclass
class _ShardRows:
    """What the tables should hold for one shard."""

    writer: TableWriter
    rules: dict[str, Rule]
    yet_to_tick: set[str | None]
    """The restored segments that have not ticked in this run. Their companions stay."""
    settings: RuleSettings | None = None
    """Those of the last tick. Until there is one, the tables stay as the last run left them."""
    latest: dict[str | None, Tick] = field(default_factory=dict)
    unwritten_signals: list[Signal] = field(default_factory=list)
    stale: dict[str | None, None] = field(default_factory=dict)
    """The segments whose companions are behind, those that have waited longest first."""
    refreshed: float = 0.0
    """When companions were last written."""
    is_claimed: bool = False
    matches: bool = False
    """The tables are known to hold the rules of the last tick that was written."""

    def note(self, tick: Tick, settings: RuleSettings) -> None:
        for change in tick.changes:
            if isinstance(change, Removed):
                self.rules.pop(rule_id(change), None)
            else:
                self.rules[rule_id(change)] = change
        if tick.record.segment not in self.latest:
            self.yet_to_tick.discard(tick.record.segment)
            self.unwritten_signals += _remembered_signals(tick)
        self.unwritten_signals += tick.signals
        self.settings, self.latest[tick.record.segment], self.stale[tick.record.segment] = settings, tick, None


def _remembered_signals(tick: Tick) -> Iterator[Signal]:
    """Yield the signals that the miner remembers, among which are any that a crash kept from the table."""
    for story in (*tick.stories, *tick.chain_stories):
        yield from filter(None, (story.signal, story.over))


class DatabaseMirror:
    def __init__(self, database: Database, transport: Transport, heartbeat: Heartbeat) -> None:
        self._database = database
        self._group = transport if isinstance(transport, GroupTransport) else None
        self._heartbeat = heartbeat
        self._shards: dict[int, _ShardRows] = {}
        self._outage = Outage(f"write to {database.name}")
        self._next_companions = 0.0
        with suppress(Unavailable):  # A wrong password should not wait for the compiler.
            database.check()

    @property
    def ready(self) -> bool:
        return not self._outage.ongoing

    def assign(self, shard: int, published: Iterable[Rule], segments: Iterable[str | None]) -> None:
        run, shards = (f"{self._group.group}/{self._group.shards}", self._group.shards) if self._group else (_ALONE, 1)
        writer = TableWriter(self._database, run, shard, shards, self._heartbeat)
        self._shards[shard] = _ShardRows(writer, {rule_id(rule): rule for rule in published}, set(segments))
        self._write_unless_down(shard)

    def drop(self, shard: int) -> None:
        self._shards.pop(shard, None)

    def write(self, shard: int, ticks: Sequence[Tick], settings: RuleSettings) -> None:
        rows = self._shards[shard]
        for tick in ticks:
            rows.note(tick, settings)
            if rows.matches:
                self._write_unless_down(shard, tick.changes)
        self._write_unless_down(shard)

    def catch_up(self) -> None:
        for shard in sorted(self._shards, key=lambda shard: self._shards[shard].refreshed):
            self._write_unless_down(shard)

    def finish(self) -> None:
        def write_all() -> None:
            for shard, rows in self._shards.items():
                while rows.stale or (rows.settings and not rows.matches):
                    self._next_companions = 0
                    self._write(shard)

        self._outage.retry(write_all, self._heartbeat)

    def close(self) -> None:
        self._database.close()

    def _write_unless_down(self, shard: int, changes: Sequence[Change] | None = None) -> None:
        if not self._outage.may_retry:
            self._shards[shard].matches = False
            return
        started = time.monotonic()
        try:
            self._write(shard, changes)
        except Unavailable as error:
            self._outage.note(error)
            self._outage.delay_retry(_next_turn(started) - time.monotonic())
        else:
            self._outage.end()

    def _write(self, shard: int, changes: Sequence[Change] | None = None) -> None:
        rows = self._shards[shard]
        try:
            if not rows.is_claimed:
                rows.writer.claim()
                if self._group:  # We may have lost the shard before we claimed it, and must then write nothing.
                    self._group.confirm_owner(shard)
                rows.is_claimed = True
            if rows.settings:
                self._transact(rows, rows.settings, changes)
        except ClaimLost as lost:
            if any(run == _ALONE or run != rows.writer.run for run in lost.newer_runs):
                raise StreammineError(f"another run has started writing to {self._database.name}") from None
            rows.is_claimed = rows.matches = False
            self._write(shard)
        except Unavailable:
            rows.matches = False
            raise

    def _transact(self, rows: _ShardRows, settings: RuleSettings, changes: Sequence[Change] | None) -> None:
        """Write a tick's changes or else all that differs, with the stalest companions if their turn has come."""
        started, writer = time.monotonic(), rows.writer
        if not rows.matches:
            rows.stale |= dict.fromkeys(rows.latest)
        due = list(islice(rows.stale, 1)) if started >= self._next_companions else []
        if rows.matches and not (changes or due or rows.unwritten_signals):
            return
        with self._heartbeat.suspended():
            companions = {segment: list(find_companions(rows.latest[segment].baskets, settings)) for segment in due}
        with writer.transaction(set_up=not rows.matches) as connection:
            if rows.matches:
                writer.change_rules(connection, changes or ())
            else:
                writer.match_rules(connection, rows.rules)
                writer.keep_companions(connection, rows.latest.keys() | rows.yet_to_tick)
                writer.add_signals(connection, chain.from_iterable(map(_remembered_signals, rows.latest.values())))
            writer.add_signals(connection, rows.unwritten_signals)
            for segment, items in companions.items():
                writer.replace_companions(connection, segment, items)
        rows.matches, rows.unwritten_signals = True, []
        for segment in due:
            rows.refreshed, self._next_companions = started, _next_turn(started)
            del rows.stale[segment]
            if rows.latest[segment].forgotten:
                del rows.latest[segment]


def _next_turn(started: float) -> float:
    """Return when work that has taken from `started` until now may next be done."""
    return started + (time.monotonic() - started) / _TIME_SHARE
