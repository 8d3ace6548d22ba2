"""Stdout as a sink: JSON Lines in a pipe, and something readable on a terminal."""

from collections.abc import Sequence

import msgspec

from streammine.model import Rejected
from streammine.output.stdout import is_terminal, write_lines
from streammine.transport.ports import Heartbeat, Publication, Sink

_CHANGES_AT_ONCE = 100
"""Few, because encoding holds the GIL, and a request may have to wait for it dozens of times."""


def open_stdout(heartbeat: Heartbeat, *, signals: bool) -> Sink:
    """Return the sink that suits stdout. A terminal shows any signals, and a pipe gets them only with `signals`."""
    return TerminalSink() if is_terminal() else JsonLinesSink(heartbeat, signals=signals)


class SilentSink(Sink):
    """Stdout in a run whose results go only to a database."""

    def publish(self, rejected: Sequence[Rejected], ticks: Sequence[Publication]) -> None:
        pass


class JsonLinesSink(Sink):
    """Stdout as a pipe or a file, which gets every record."""

    def __init__(self, heartbeat: Heartbeat, *, signals: bool) -> None:
        self._with_signals = signals
        self._heartbeat = heartbeat
        self._encoder = msgspec.json.Encoder()

    def publish(self, rejected: Sequence[Rejected], ticks: Sequence[Publication]) -> None:
        records: list[object] = []
        for tick in ticks:
            records += tick.changes
            if self._with_signals:
                records += tick.signals
            records.append(tick.record)
        for start in range(0, len(records), _CHANGES_AT_ONCE):
            write_lines(self._encoder.encode_lines(records[start : start + _CHANGES_AT_ONCE]))
            self._heartbeat.beat()


class TerminalSink(Sink):
    """Stdout as a terminal, which gets a digest of the ticks."""

    def __init__(self) -> None:
        from streammine.output.terminal import TickPrinter  # rich is slow to import, and a pipe has no use for it

        self._printer = TickPrinter()

    def publish(self, rejected: Sequence[Rejected], ticks: Sequence[Publication]) -> None:
        for tick in ticks:
            self._printer.add(tick.changes, tick.record, tick.signals)

    def close(self) -> None:
        self._printer.show()
