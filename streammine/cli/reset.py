"""`streammine reset`."""

import logging
import sys

import click

from streammine.cli.flags import settings_command
from streammine.errors import SettingsError, StreammineError
from streammine.output.text import printable
from streammine.settings.commands import ResetSettings

log = logging.getLogger(__name__)


@settings_command(ResetSettings)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def reset(settings: ResetSettings, yes: bool) -> None:
    """Delete the stored window of a state file or a Kafka group.

    Stop every instance that uses it first. The next run starts from nothing.
    """

    def confirm(what: str) -> None:
        if yes:
            return
        click.echo(f"{printable(what)}\nGo on? [y/N] ", nl=False, err=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise StreammineError("nothing was deleted. Answer y, or give --yes")

    if settings.state:
        from streammine.transport.files.state_file import delete_state_file

        if not settings.state.exists():
            log.info("There is no state file at %s, so nothing to delete.", settings.state)
            return
        confirm(f"This deletes {settings.state}: the window, how far each file was read, and the published rules.")
        delete_state_file(settings.state)
        log.info("Deleted %s. Readers of stdout should drop the rules that they hold.", settings.state)
    elif settings.kafka_to_kafka:
        from streammine.transport.kafka.commands.reset import reset_group

        log.info("%s", reset_group(settings, confirm))
    elif settings.bootstrap_servers:
        raise SettingsError("only a run with both --input-topic and --output-topic keeps state in Kafka; give both")
    else:
        raise SettingsError("say what to reset: --state FILE, or the Kafka settings of the run")
