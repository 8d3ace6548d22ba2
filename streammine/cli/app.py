"""The `streammine` command, and how its failures become exit statuses."""

import logging
from importlib import import_module

import click

from streammine.cli.interrupts import exit_process
from streammine.errors import Interrupted, StreammineError

log = logging.getLogger(__name__)

# Each command's module, and its line in `streammine --help`, which thus needs none of them.
_COMMANDS = {
    "demo": ("run", "Watch rules appear, move and go in a simulated shop."),
    "run": ("run", "Follow a stream of baskets, and publish the rules that change."),
    "mine": ("mine", "Mine a whole input once, and print what sells together."),
    "explain": ("explain", "Show one rule's counts and measures, and what keeps it out."),
    "compare": ("compare", "Show what sells more or less in a store, a period or a channel."),
    "report": ("report", "Write one HTML file of findings, to mail or print."),
    "check": ("check", "Validate the settings, and show how FILEs are read."),
    "compile": ("compile", "Compile the miner now, so that no later start has to."),
    "feed": ("feed", "Write baskets to a Kafka topic, to try the whole path."),
    "reset": ("reset", "Delete the stored window of a state file or a Kafka group."),
}


class _Commands(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _ = _COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"streammine.cli.{module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (Interrupted, BrokenPipeError):
            exit_process(0)
        except StreammineError as error:
            log.error("%s", error)
            exit_process(error.exit_status)
        except MemoryError:
            log.error("out of memory: allow more, raise the thresholds, lower --max-patterns or mine fewer baskets")
            exit_process(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="streammine", message="streammine %(version)s")
def app() -> None:
    """Find what sells together, over a sliding window of point-of-sale baskets.

    New here? Try `streammine demo`.
    """
