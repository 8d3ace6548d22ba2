"""Stores a miner as key-value entries, and builds it again from them. `state/stored.py` lists the entries.

Each part of the miner puts what has changed in it into one journal, which `take_entries` then empties. Trees and
itemsets are not stored: the first tick after a restore mines the stored baskets, and publishes how the result differs
from the rules that readers hold.

>>> from streammine.baskets import Baskets
>>> from streammine.model import Basket
>>> from streammine.settings.stream import StreamSettings
>>> from streammine.stream import StreamMiner
>>> settings = StreamSettings(window=4, slide=2, min_count=2, min_confidence=0.9)
>>> miner = StreamMiner(settings, durable=True)
>>> (tick,) = miner.add(Baskets.of([Basket(["jam", "tea"])] * 2), now=0)
>>> entries = miner.take_entries()
>>> sorted(entries)
['feed', 'log/0', 'segment/null']

Say that a crash let only the first of that tick's two rules through. The next run publishes the other:

>>> miner = StreamMiner(settings, durable=True)
>>> miner.restore(entries, published=tick.changes[:1])
>>> [(*rule.antecedent, *rule.consequent) for tick in miner.flush(now=0) for rule in tick.changes]
[('tea', 'jam')]
"""

from collections.abc import Iterable, Mapping

from streammine.model import Rule
from streammine.settings.values import format_extent
from streammine.stream import recovery
from streammine.stream.clock import Silences
from streammine.stream.context import MinerContext
from streammine.stream.detection import SignalDetector
from streammine.stream.intake import Intake
from streammine.stream.segment import Segment
from streammine.stream.state import migration, stored
from streammine.stream.state.chunks import StoredLogs
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import FeedState, SegmentState, SilenceState


class MinerStorage:
    """The stored form of these parts of one miner. A miner that is not durable can be restored, but writes nothing."""

    def __init__(
        self,
        context: MinerContext,
        segments: dict[str | None, Segment],
        intake: Intake,
        silences: Silences | None,
        detector: SignalDetector | None,
    ) -> None:
        self.unsaved: dict[str | None, Segment] = {}
        """The segments that may have changed since the last `take_entries`. The miner adds to them."""
        self._context = context
        self._segments = segments
        self._intake = intake
        self._silences = silences
        self._detector = detector
        self._journal = context.journal or Journal()
        self._logs = StoredLogs(self._journal)

    def take_entries(self) -> dict[str, bytes | None]:
        """The entries that have changed since the last call. None deletes one."""
        context = self._context
        journal = context.journal
        if not journal:
            return {}
        for name, segment in self.unsaved.items():
            self._logs.write(name, segment.log)
            journal.put(stored.key_of("segment", name), segment.state)
        self.unsaved.clear()
        self._intake.write(journal)
        if self._detector:
            self._detector.write(journal)
        context.names.write(journal)
        context.categories.write(journal)
        feed = FeedState(
            stored.FORMAT_VERSION,
            format_extent(context.settings.window),
            recovery.shaped_by(context),
            context.codes.secret,
            self._silences.state if self._silences else SilenceState(),
            sorted(context.codes.currencies),
        )
        journal.put(stored.FEED_KEY, feed)
        return journal.take_changes()

    def delete(self, segment: str | None) -> None:
        """Delete a segment that the miner has forgotten."""
        self.unsaved.pop(segment, None)
        journal = self._context.journal
        if journal:
            self._logs.delete(segment)
            journal.put(stored.key_of("segment", segment), None)

    def restore(self, entries: Mapping[str, bytes], published: Iterable[Rule]) -> dict[str | None, Segment]:
        """Fill the parts from the entries and from the rules that readers hold, and return the stored segments."""
        values = self._journal.open(entries)
        self._context.names.load(values)
        self._context.categories.load(values)
        if values:
            self._restore_feed(values)
        restored = dict(self._segments)
        self.unsaved |= restored
        recovery.restore_published(self._segments, published, self._context)
        if self._detector:
            self._detector.load(values)
        return restored

    def _restore_feed(self, values: dict[str, bytes]) -> None:
        feed = stored.unpack(stored.FEED_KEY, values[stored.FEED_KEY], FeedState)
        recovery.check_fit(feed, self._context)
        states = {state.segment: state for state in stored.values_of("segment", values, SegmentState)}
        if feed.version == stored.FORMAT_VERSION:
            self._load(values, states, feed)
        else:
            self._migrate(values, states)
        if self._silences:
            self._silences.state = feed.silence

    def _load(self, values: dict[str, bytes], states: dict[str | None, SegmentState], feed: FeedState) -> None:
        codes = self._context.codes
        codes.secret = feed.secret or codes.secret
        codes.currencies = frozenset(feed.currencies)
        self._intake.load(values)
        self._segments |= recovery.restore_segments(states, self._logs.read(values), self._context)
        for segment in self._segments.values():
            recovery.check_complete(segment)

    def _migrate(self, values: dict[str, bytes], states: dict[str | None, SegmentState]) -> None:
        """Read an earlier format, which the next `take_entries` replaces whole."""
        migrated = migration.migrate(values, states, self._context.settings)
        self._intake.adopt(migrated.waiting, migrated.keyed_lines)
        self._segments |= recovery.restore_segments(states, migrated.chunks, self._context)
        for key in values:
            if key.startswith(migration.OLD_KINDS):
                self._journal.put(key, None)
        for segment in self._segments.values():
            segment.log.is_rewritten = True
