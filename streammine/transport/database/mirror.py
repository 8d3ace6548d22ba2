"""Keeps the tables up to date with the ticks that a transport has committed.

The tables are a copy, and the window never depends on them. At the start, and after any failure, they are compared with
the rules in memory and made to match. So mining goes on while the database is down, and a tick that a crash cuts off
needs no log. A replay of files ticks faster than any database can follow, so there the ticks between two writes are
merged.

A run with no stored window may find the rows of a fuller one. It *inherits* them, and leaves each segment's rows alone
until its own window has caught up.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from streammine.errors import StreammineError
from streammine.model import Change, Removed, Rule, Signal, SignalStory
from streammine.rules import Companions, find_companions
from streammine.settings.rules import RuleSettings
from streammine.stream import Tick
from streammine.stream.stopped import marked_companions, stopped_items
from streammine.transport.database.connection import Database
from streammine.transport.database.tables import rule_id
from streammine.transport.database.writer import ClaimLost, TableWriter
from streammine.transport.outage import Outage, Unavailable
from streammine.transport.ports import Assigned, GroupTransport, Heartbeat, Subscriber, Transport

log = logging.getLogger(__name__)

_TIME_SHARE = 0.1
"""The largest share of the daemon's time that goes on companions, on a replay's rules, or on a silent database."""
_NO_GROUP = ""
"""The name of a run that is in no Kafka group, and so shares the tables with nobody."""


@dataclass
class _ShardRows:
    """What the tables should hold for one shard."""

    writer: TableWriter
    rules: dict[str, Rule]
    """By id."""
    yet_to_tick: set[str | None]
    """The restored segments that have not ticked in this run. Their companions stay."""
    inherited: dict[str | None, int] | None
    """The segments whose rows are still an earlier run's, and the size of its windows. None until that is read."""
    settings: RuleSettings | None = None
    """Those of the last tick. Until there is one, the tables stay as the last run left them."""
    last_ticks: dict[str | None, Tick] = field(default_factory=dict)
    unwritten_signals: dict[tuple[object, ...], Signal] = field(default_factory=dict)
    """By identity."""
    unwritten_changes: dict[str, Change] = field(default_factory=dict)
    """The last change of each rule, by id."""
    chain_stories: Sequence[SignalStory] = ()
    """As of the last tick that `note_figures` took in."""
    stale_companions: dict[str | None, None] = field(default_factory=dict)
    """The segments whose companions are behind, those that have waited longest first."""
    companions_written_at: float = 0.0
    is_claimed: bool = False
    in_sync: bool = False
    """The tables are known to hold the rules of the last tick that was written."""

    def note(self, tick: Tick, settings: RuleSettings) -> None:
        """Take in a tick, and write nothing."""
        segment = tick.record.segment
        for change in tick.changes:
            key = rule_id(change)
            if self.in_sync:  # Otherwise the next write compares all the rules.
                self.unwritten_changes[key] = change
            if isinstance(change, Removed):
                self.rules.pop(key, None)
            else:
                self.rules[key] = change
        self.yet_to_tick.discard(segment)
        earlier = self.last_ticks[segment].stories if segment in self.last_ticks else ()
        self._queue([*tick.signals, *_changed_signals(tick.stories, earlier)])
        self.settings = settings
        self.last_ticks[segment] = tick
        self.stale_companions[segment] = None

    def note_figures(self, tick: Tick) -> None:
        """Take in the signals across segments. They move with every store, so only a commit's last tick counts."""
        self._queue(_changed_signals(tick.chain_stories, self.chain_stories))
        self.chain_stories = tick.chain_stories

    def _queue(self, signals: Iterable[Signal]) -> None:
        self.unwritten_signals |= {signal.identity: signal for signal in signals}

    def write(self, companions: Mapping[str | None, list[Companions]]) -> None:
        """Write the changes or, if out of sync, all that differs, with these segments' companions, as one."""
        writer = self.writer
        with writer.transaction(set_up=not self.in_sync) as connection:
            before = writer.window_sizes(connection) if self.inherited is None else self.inherited
            inherited = self._still_fuller(before)
            if self.in_sync:
                changes = self.unwritten_changes.values()
                writer.change_rules(connection, (change for change in changes if change.segment not in before))
                for segment in before.keys() - inherited.keys():
                    writer.clear_segment(connection, segment)
                    writer.change_rules(connection, (rule for rule in self.rules.values() if rule.segment == segment))
            else:
                writer.match_rules(connection, self.rules, but_for=inherited)
                writer.keep_companions(connection, self.last_ticks.keys() | self.yet_to_tick | inherited.keys())
                stories = chain(self.chain_stories, *(tick.stories for tick in self.last_ticks.values()))
                writer.put_signals(connection, _changed_signals(stories, ()))
            writer.put_signals(connection, self.unwritten_signals.values())
            for segment, items in companions.items():
                if segment not in inherited:
                    writer.replace_companions(connection, segment, items)
        if inherited and self.inherited is None:
            log.info("The tables keep the rules of an earlier, fuller window until this one has caught up.")
        self.inherited = inherited
        self.in_sync = True
        self.unwritten_signals = {}
        self.unwritten_changes = {}
        for segment in companions:
            self.companions_written_at = time.monotonic()
            del self.stale_companions[segment]
            if self.last_ticks[segment].forgotten:
                del self.last_ticks[segment]

    def _still_fuller(self, sizes: dict[str | None, int]) -> dict[str | None, int]:
        """Return those of the inherited segments that this run's windows have not caught up with."""
        ticks = self.last_ticks
        if not sizes or (None in sizes) != (None in ticks):  # One run had a --segment-field, and the other none.
            return {}
        behind = {name for name in sizes.keys() & ticks.keys() if _is_behind(ticks[name], sizes[name])}
        if not behind and any(tick.fill >= 1 for tick in ticks.values()):
            return {}  # The rest have sold nothing in a whole window.
        return {name: size for name, size in sizes.items() if name in behind or name not in ticks}


def _is_behind(tick: Tick, earlier_size: int) -> bool:
    return tick.fill < 1 and tick.record.baskets < earlier_size and not tick.forgotten


def _changed_signals(stories: Iterable[SignalStory], earlier: Iterable[SignalStory]) -> Iterator[Signal]:
    """Yield the signals of the stories that are not as before. At a start those include any that a crash cut off."""
    known = set(earlier)
    for story in stories:
        if story not in known:
            yield from filter(None, (story.signal, story.over))


class DatabaseMirror(Subscriber):
    """The `Subscriber` for --output-database. It decides when to write, and each shard's `_ShardRows` what."""

    def __init__(self, database: Database, transport: Transport, heartbeat: Heartbeat) -> None:
        self._database = database
        self._transport = transport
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

    def assign(self, assigned: Assigned, segments: Iterable[str | None]) -> None:
        shard = assigned.shard
        shards = self._group.shards if self._group else 1
        run = f"{self._group.group}/{shards}" if self._group else _NO_GROUP
        writer = TableWriter(self._database, run, shard, shards, self._heartbeat)
        rules = {rule_id(rule): rule for rule in assigned.published}
        self._shards[shard] = _ShardRows(writer, rules, set(segments), inherited={} if assigned.entries else None)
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
                    rows.in_sync = False
                while rows.stale_companions or (rows.settings and not rows.in_sync):
                    self._next_companions = 0
                    self._write(shard)

        if not self._heartbeat.stopping.is_set():  # The next run makes the tables whole.
            self._outage.retry(write_all, self._heartbeat)

    def close(self) -> None:
        self._database.close()

    def _write_unless_down(self, shard: int) -> None:
        if not self._outage.may_retry:
            self._shards[shard].in_sync = False
            return
        started = time.monotonic()
        if not self._transport.live and self._shards[shard].in_sync and started < self._next_companions:
            return  # A replay's rules wait for the companions' turn.
        try:
            self._write(shard)
        except Unavailable as error:
            self._outage.note(error)
            self._outage.delay_retry(_next_turn(started) - time.monotonic())
        else:
            self._outage.end()

    def _write(self, shard: int) -> None:
        """Claim the shard's rows if need be, and write. A claim that was lost within our own group is made again."""
        rows = self._shards[shard]
        try:
            if not rows.is_claimed:
                rows.writer.claim()
                if self._group:  # We may have lost the shard before we claimed it, and must then write nothing.
                    self._group.confirm_owner(shard)
                rows.is_claimed = True
            if rows.settings:
                self._write_what_is_due(rows, rows.settings)
        except ClaimLost as lost:
            if any(run == _NO_GROUP or run != rows.writer.run for run in lost.newer_runs):
                raise StreammineError(f"another run has started writing to {self._database.name}") from None
            rows.is_claimed = False
            rows.in_sync = False
            self._write(shard)
        except Unavailable:
            rows.in_sync = False
            raise

    def _write_what_is_due(self, rows: _ShardRows, settings: RuleSettings) -> None:
        """Write the rules and signals, with the stalest segment's companions if their turn has come."""
        started = time.monotonic()
        if not rows.in_sync:
            rows.stale_companions |= dict.fromkeys(rows.last_ticks)
        companions = {}
        if rows.stale_companions and started >= self._next_companions:
            stalest = next(iter(rows.stale_companions))
            with self._heartbeat.suspended():
                tick = rows.last_ticks[stalest]
                stopped = stopped_items(rows.chain_stories, tick.stories)
                companions[stalest] = [
                    marked_companions(each, stopped) for each in find_companions(tick.baskets, settings)
                ]
        if rows.unwritten_changes or companions or rows.unwritten_signals or not rows.in_sync:
            rows.write(companions)
        if companions:
            self._next_companions = _next_turn(started)


def _next_turn(started: float) -> float:
    """Return when work that has taken from `started` until now may next be done."""
    return started + (time.monotonic() - started) / _TIME_SHARE
