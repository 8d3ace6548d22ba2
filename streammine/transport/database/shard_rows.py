"""What the tables should hold for one shard, and what of that is still to be written.

    state         the next write                  and then
    UNCLAIMED     first claims the shard's rows   OUT_OF_SYNC
    OUT_OF_SYNC   compares every rule             IN_SYNC
    IN_SYNC       sends only the changes          OUT_OF_SYNC after an outage, UNCLAIMED if another has claimed them

A run with no stored window may find the rows of a fuller one. It *inherits* them, and leaves each segment's rows alone
until its own window has caught up.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain

from sqlalchemy import Connection

from streammine.model import Change, Removed, Rule, Signal, SignalStory
from streammine.rules import Companions, find_companions
from streammine.settings.rules import RuleSettings
from streammine.stream import Tick
from streammine.stream.stopped import marked_companions, stopped_items
from streammine.transport.database.tables import rule_id
from streammine.transport.database.writer import TableWriter

log = logging.getLogger(__name__)


class Sync(Enum):
    """How the tables stand to the rules in memory."""

    UNCLAIMED = auto()
    OUT_OF_SYNC = auto()
    IN_SYNC = auto()


@dataclass
class ShardRows:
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
    chain_stories: Iterable[SignalStory] = ()
    """As of the last tick that `note_figures` took in."""
    stale_companions: dict[str | None, None] = field(default_factory=dict)
    """The segments whose companions are behind, those that have waited longest first."""
    companions_written_at: float = 0.0
    sync: Sync = Sync.UNCLAIMED

    @property
    def in_sync(self) -> bool:
        """Whether the tables are known to hold the rules of the last tick that was written."""
        return self.sync is Sync.IN_SYNC

    def lose_sync(self) -> None:
        """Make the next write compare every rule."""
        if self.in_sync:
            self.sync = Sync.OUT_OF_SYNC

    def note(self, tick: Tick, settings: RuleSettings) -> None:
        """Take in a tick, and write nothing."""
        segment = tick.record.segment
        in_sync = self.in_sync
        for change in tick.changes:
            key = rule_id(change)
            if in_sync:  # Otherwise the next write compares all the rules.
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

    def find_companions(self, segment: str | None, settings: RuleSettings) -> list[Companions]:
        """Return the companions in the segment's last tick, with the items that have stopped selling marked."""
        tick = self.last_ticks[segment]
        stopped = stopped_items(self.chain_stories, tick.stories)
        return [marked_companions(each, stopped) for each in find_companions(tick.baskets, settings)]

    def write(self, companions: Mapping[str | None, list[Companions]]) -> None:
        """Write the changes or, if out of sync, all that differs, with these segments' companions, as one."""
        writer = self.writer
        with writer.transaction(set_up=not self.in_sync) as connection:
            before = writer.window_sizes(connection) if self.inherited is None else self.inherited
            inherited = self._still_fuller(before)
            if self.in_sync:
                self._write_changes(connection, were_inherited=before.keys(), are_inherited=inherited.keys())
            else:
                self._write_differences(connection, inherited.keys())
            writer.put_signals(connection, self.unwritten_signals.values())
            for segment, items in companions.items():
                if segment not in inherited:
                    writer.replace_companions(connection, segment, items)
        if inherited and self.inherited is None:
            log.info("The tables keep the rules of an earlier, fuller window until this one has caught up.")
        self.inherited = inherited
        self.sync = Sync.IN_SYNC
        self.unwritten_signals = {}
        self.unwritten_changes = {}
        for segment in companions:
            self.companions_written_at = time.monotonic()
            del self.stale_companions[segment]
            if self.last_ticks[segment].forgotten:
                del self.last_ticks[segment]

    def _write_changes(
        self, connection: Connection, were_inherited: Set[str | None], are_inherited: Set[str | None]
    ) -> None:
        """Write the unwritten changes, and all the rules of the segments that have just caught up."""
        changes = (change for change in self.unwritten_changes.values() if change.segment not in were_inherited)
        self.writer.change_rules(connection, changes)
        for segment in were_inherited - are_inherited:
            self.writer.clear_segment(connection, segment)
            self.writer.change_rules(connection, (rule for rule in self.rules.values() if rule.segment == segment))

    def _write_differences(self, connection: Connection, inherited: Set[str | None]) -> None:
        self.writer.match_rules(connection, self.rules, but_for=inherited)
        self.writer.keep_companions(connection, self.last_ticks.keys() | self.yet_to_tick | inherited)
        stories = chain(self.chain_stories, *(tick.stories for tick in self.last_ticks.values()))
        self.writer.put_signals(connection, _changed_signals(stories, ()))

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
