"""Files or a pipe joined to a sink through a state file, so that a run carries on where the last one ended.

A tick written to a pipe may never reach the reader: it can die with the tick in the pipe, or in its own buffer. So the
last ticks written are kept until a run ends with the pipe empty and the reader alive. Any other run is followed by
their net effect, which leaves a reader with the right rules however many of them it had applied.
"""

import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence

from msgspec import structs

from streammine.errors import RepeatedSales
from streammine.model import Rejected
from streammine.output import stdout
from streammine.transport.files.source import FileSource
from streammine.transport.files.state_file import StateFile
from streammine.transport.ports import Arrived, Assigned, Commit, Event, Publication, Sink
from streammine.transport.source_to_sink import SourceToSink

_READER_BUFFER_BYTES = 256 * 1024
"""How much a reader may have taken from the pipe and not yet applied."""
_DRAIN_SECONDS = 0.8


class StateFileTransport(SourceToSink):
    """The transport of a run with `--state`. Each tick is stored before it is written."""

    durable = True
    _source: FileSource

    def __init__(self, source: FileSource, sink: Sink, state: StateFile, *, to_stdout: bool = False) -> None:
        super().__init__(source, sink)
        self._state = state
        self._to_pipe = to_stdout and stdout.unread_bytes() is not None
        self._unmined = deque(state.inbox())
        self._inbox_read = 0
        """The number in the inbox of the last batch that the daemon was given."""
        self._first_suspect: int | None = None
        """That of the first batch which may yet prove to repeat earlier sales."""
        source.resume(state.positions())

    def _assign(self) -> Assigned:
        published = self._sink.published()
        # A sink that can be read back needs only the signals again: the next tick sends whatever rules it lacks.
        self._repeat_ticks_in_doubt(self._sink.publish if published is None else self._publish_signals)
        return Assigned(0, self._state.entries(), self._state.rules() if published is None else published)

    def _repeat_ticks_in_doubt(self, publish: Callable[[Sequence[Rejected], Sequence[Publication]], None]) -> None:
        """Publish the net effect of the ticks that a reader may have missed, and then those that were never written."""
        outbox = self._state.outbox()
        # The first in the outbox may have been written in part, so it is in doubt too.
        publish((), _net_effect([*self._state.sent(), *(tick for _, tick in outbox[:1])]))
        self._mark_written(outbox[0][0] if outbox else None)
        for number, tick in outbox[1:]:
            publish((), [tick])
            self._mark_written(number)

    def _publish_signals(self, rejected: Sequence[Rejected], ticks: Sequence[Publication]) -> None:
        without_changes = [Publication([], tick.record, tick.signals) for tick in ticks if tick.signals]
        if without_changes:
            self._sink.publish(rejected, without_changes)

    def poll(self, timeout: float) -> Sequence[Event]:
        if self._assigned and self._unmined:
            self._inbox_read, batch = self._unmined.popleft()
            return [Arrived(0, batch)]
        events = super().poll(timeout)
        for event in events:
            # A pipe cannot be read twice, and mining may take long: store its baskets before anything else.
            if isinstance(event, Arrived) and self.live:
                self._inbox_read = self._state.add_to_inbox(event.batch, self._source.take_positions())
                if event.batch.baskets.may_be_repeated:
                    self._first_suspect = self._first_suspect or self._inbox_read
        return events

    def commit(self, commit: Commit) -> None:
        # 1. Rejects go first, since they are not stored. After a crash they may come twice, but are never lost.
        if commit.rejected:
            self._sink.publish(commit.rejected, ())
        # 2. The window, the position and the ticks are stored as one.
        numbers = self._state.commit(commit.entries, self._source.take_positions(), commit.ticks, self._inbox_read)
        # 3. Each tick is marked by itself, so that only one can be left half written.
        for number, tick in zip(numbers, commit.ticks, strict=True):
            self._sink.publish((), [tick])
            self._mark_written(number)

    def _mark_written(self, number: int | None) -> None:
        in_doubt = (stdout.unread_bytes() or 0) + _READER_BUFFER_BYTES if self._to_pipe else 0
        self._state.mark_written(number, in_doubt=in_doubt)

    def close(self) -> None:
        try:
            if self._first_suspect and isinstance(sys.exc_info()[1], RepeatedSales):  # The next run must not count it.
                self._state.take_back(self._first_suspect, self._source.before_pipes)
            super().close()
            if self._to_pipe and self._assigned and _reader_took_all():
                self._state.mark_written(None)
        finally:
            self._state.close()


def _reader_took_all() -> bool:
    """Wait a moment for stdout's pipe to empty, and say whether it did with the reader still there."""
    deadline = time.monotonic() + _DRAIN_SECONDS
    while stdout.unread_bytes() and not stdout.is_closed() and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.05)  # a reader that fails on what it has just taken needs a moment to go
    return not (stdout.unread_bytes() or stdout.is_closed())


def _net_effect(ticks: Iterable[Publication]) -> list[Publication]:
    """Return one tick for each segment: its last, with all the signals and the last change of each rule in these."""
    by_segment: dict[str | None, list[Publication]] = {}
    for tick in ticks:
        by_segment.setdefault(tick.record.segment, []).append(tick)
    merged = []
    for own in by_segment.values():
        last = {(change.antecedent, change.consequent): change for tick in own for change in tick.changes}
        changes = [
            structs.replace(change, tick=own[-1].record.tick, end=own[-1].record.end) for change in last.values()
        ]
        ops = Counter(change.__struct_config__.tag for change in changes)
        record = structs.replace(own[-1].record, added=ops["added"], updated=ops["updated"], removed=ops["removed"])
        merged.append(Publication(changes, record, [signal for tick in own for signal in tick.signals]))
    return merged
