"""Putting the daemon together: the transport that the settings ask for, the web server and the Unix signals."""

import logging
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

import click

from streammine.cli.interrupts import interruptible
from streammine.cli.kernels import compile_kernels
from streammine.daemon.service import Service
from streammine.output.rejects import RejectLog
from streammine.settings.commands import DaemonSettings, DemoSettings, RunSettings
from streammine.transport.demo_source import DemoSource
from streammine.transport.files.inputs import Input
from streammine.transport.files.source import FileSource
from streammine.transport.files.state_file import StateFile
from streammine.transport.files.transport import StateFileTransport
from streammine.transport.ports import Heartbeat, Sink, Transport
from streammine.transport.source_to_sink import SourceToSink
from streammine.transport.stdout_sink import SilentSink, open_stdout
from streammine.web.server import serve
from streammine.web.status import Status

log = logging.getLogger(__name__)

# How long a daemon that is told to stop waits for a stalled reader of stdout, and for Kafka or a database.
_STOP_SECONDS = 1.5
_STOP_SECONDS_WITH_A_SERVER = 5


def open_transport(settings: RunSettings, inputs: Sequence[Input], heartbeat: Heartbeat) -> Transport:
    """Return the transport for the input, the output and the state that the settings name."""
    if settings.input_topic:
        from streammine.transport import kafka

        if settings.output_topic:
            return kafka.KafkaTransport(settings, heartbeat)
        return SourceToSink(kafka.open_source(settings, heartbeat), _open_sink(settings, heartbeat))
    source = FileSource(inputs, settings, heartbeat)
    if not settings.state:
        return SourceToSink(source, _open_sink(settings, heartbeat))
    with ExitStack() as on_failure:
        state = StateFile(settings.state)
        on_failure.callback(state.close)
        transport = StateFileTransport(source, _open_sink(settings, heartbeat), state, to_stdout=settings.to_stdout)
        on_failure.pop_all()
    return transport


def open_shop(settings: DemoSettings, heartbeat: Heartbeat) -> Transport:
    return SourceToSink(
        DemoSource(settings.seed, by_store=bool(settings.segment_field)),
        open_stdout(heartbeat, signals=bool(settings.signals)),
    )


def _open_sink(settings: RunSettings, heartbeat: Heartbeat) -> Sink:
    if settings.to_stdout:
        return open_stdout(heartbeat, signals=bool(settings.signals))
    if not settings.output_topic:
        return SilentSink()
    from streammine.transport import kafka

    return kafka.KafkaSink(settings, heartbeat)


def run_daemon(
    settings: DaemonSettings,
    transport: Callable[[Heartbeat], Transport],
    hangup: threading.Event,
    *,
    names: Mapping[str, str],
    rejects: RejectLog,
    to_stdout: bool = True,
    label: str | None = None,
) -> None:
    """Serve the API and run the loop until the input ends or a stop is asked for. `hangup` asks for a reload."""
    service = Service(settings, names)
    load = click.get_current_context().obj.load

    def supervise() -> None:
        if hangup.is_set():
            hangup.clear()
            service.reload(load)
        service.supervise()

    def wind_down() -> float:
        has_loop = service.stop()
        if not has_loop:
            return 0
        return _STOP_SECONDS if to_stdout else _STOP_SECONDS_WITH_A_SERVER

    with serve(settings, Status(service.daemon_state, service.metrics.registry, label), service.latest) as url:
        if url:
            log.info("Serving %s", url)
        with ExitStack() as shown:

            def prepare() -> None:
                compile_kernels(window=True, signals=settings.finds_signals)
                if url and label and sys.stderr.isatty():  # the demo's changes soon scroll the address away
                    from streammine.output.screen import activity

                    shown.enter_context(activity(f"A {label}. Watch it at {url} or stop with Ctrl-C."))

            task = partial(service.run, transport, prepare, rejects)
            interruptible(task, wind_down=wind_down, supervise=supervise, needs_stdout=to_stdout)
