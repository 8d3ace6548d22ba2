"""`streammine run` and `streammine demo`."""

import logging
import signal
import threading
from functools import partial

from streammine.cli.flags import files_argument, settings_command
from streammine.demo import LABEL, RATE
from streammine.errors import SettingsError
from streammine.output.rejects import RejectLog
from streammine.settings.commands import DemoSettings, RunSettings
from streammine.transport.files.inputs import Input, find_inputs, protect_inputs

log = logging.getLogger(__name__)


@settings_command(RunSettings, usual="window slide segment_field min_support min_confidence signals state")
@files_argument
def run(settings: RunSettings, files: tuple[str, ...]) -> None:
    """Follow a stream of baskets, and publish the rules that change.

    Reads the FILEs in order, or stdin, or --input-topic. Writes to stdout (JSON Lines in a pipe), or to
    --output-topic or --output-database.

    \b
      streammine run baskets.csv
      tail -f sales.jsonl | streammine run --window 28d --segment-field store
      streammine run --config streammine.toml --state window.db monday.csv
    """
    hangup = _watch_hangup()
    inputs = inputs_of(settings, files)
    rejects = RejectLog(settings.rejects)

    from streammine.cli.serving import open_transport, run_daemon
    from streammine.formats import read_catalog

    transport = partial(open_transport, settings, inputs)
    names = read_catalog(settings)
    run_daemon(settings, transport, hangup, names=names, rejects=rejects, to_stdout=settings.to_stdout)


@settings_command(DemoSettings)
def demo(settings: DemoSettings) -> None:
    """Watch rules appear, move and go in a simulated shop."""
    hangup = _watch_hangup()
    log.info("A simulated grocery shop, with planted habits and %d baskets a second.", RATE)
    log.info("Rules are added (+), updated (~) and removed (-) as the window slides; ! is a signal.")

    from streammine.cli.serving import open_shop, run_daemon

    run_daemon(settings, partial(open_shop, settings), hangup, names={}, rejects=RejectLog(), label=LABEL)


def inputs_of(settings: RunSettings, files: tuple[str, ...]) -> list[Input]:
    if settings.input_topic and files:
        raise SettingsError("give files or --input-topic, not both")
    inputs = [] if settings.input_topic else find_inputs(files)
    protect_inputs(inputs, settings.catalog, settings.rejects, settings.state)
    return inputs


def _watch_hangup() -> threading.Event:
    """Return an event that SIGHUP sets. Call it before the slow imports: an unhandled SIGHUP ends the process."""
    hangup = threading.Event()
    signal.signal(signal.SIGHUP, lambda *_: hangup.set())
    return hangup
