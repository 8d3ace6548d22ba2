"""A source joined to a sink, with nothing stored in between."""

from collections.abc import Sequence

from streammine.transport.ports import Assigned, Commit, Event, Health, Sink, Source


class SourceToSink:
    """The transport of a run that keeps no state. It has one shard, which the first poll assigns."""

    durable = False

    def __init__(self, source: Source, sink: Sink) -> None:
        self._source = source
        self._sink = sink
        self._assigned = False

    @property
    def live(self) -> bool:
        return self._source.live

    def poll(self, timeout: float) -> Sequence[Event]:
        if self._assigned:
            return self._source.poll(timeout)
        assigned = self._assign()
        self._assigned = True
        return [assigned]

    def _assign(self) -> Assigned:
        return Assigned(0, {}, self._sink.published() or ())

    def commit(self, commit: Commit) -> None:
        self._sink.publish(commit.rejected, commit.ticks)

    def health(self) -> Health:
        source = self._source.health()
        return Health(self._assigned and source.ready and self._sink.health().ready, source.lag)

    def close(self) -> None:
        try:
            self._source.close()
        finally:
            self._sink.close()
