"""`streammine check`."""

import click

from streammine.cli.flags import files_argument, settings_command, show
from streammine.cli.interrupts import interruptible
from streammine.cli.run import inputs_of
from streammine.errors import SettingsError
from streammine.output.text import counted, printable
from streammine.settings.commands import RunSettings
from streammine.settings.values import flag, format_extent


@settings_command(RunSettings)
@files_argument
def check(settings: RunSettings, files: tuple[str, ...]) -> None:
    """Validate the settings, and show how FILEs are read.

    Takes what `run` takes, and writes nothing. Shows each setting that is given and where it comes from. For each FILE,
    shows the columns that were chosen, the first baskets and what became of the rows. With Kafka, tries the connection
    and the topics.
    """
    origins = click.get_current_context().obj.origins
    for name, origin in origins.items():
        source = "" if origin == flag(name) else f"  ({origin})"
        click.echo(printable(f"{flag(name)} {show(getattr(settings, name))}{source}"), err=True)
    interruptible(lambda: _check_surroundings(settings, files))
    if files:
        interruptible(lambda: _show_files(settings, files))
    unit = " baskets" if isinstance(settings.window, int) else ""
    window = format_extent(settings.window)
    step = format_extent(settings.step)
    click.echo(f"The settings are valid: a window of {window}{unit}, with a tick every {step}.", err=True)


def _show_files(settings: RunSettings, files: tuple[str, ...]) -> None:
    from streammine.cli.reading import read_inputs
    from streammine.formats import InputSummary, read_catalog
    from streammine.output.preview import preview

    for name in files:
        batches = read_inputs([name], settings, needs_time=settings.needs_time and name != "-")
        for line in preview(name, batches, InputSummary(read_catalog(settings)), settings):
            click.echo(line)


def _check_surroundings(settings: RunSettings, files: tuple[str, ...]) -> None:
    """Raise `SettingsError` if a file, the catalog, the database or Kafka cannot be used."""
    inputs_of(settings, files)
    for name in ("state", "rejects"):
        path = getattr(settings, name)
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise SettingsError(f"{flag(name)} {path} must be a file in a folder that exists")
    if settings.catalog:
        from streammine.formats import read_catalog

        read_catalog(settings)
    if settings.output_database:
        from streammine.transport.database import Database

        _tell("ok", Database(settings).check())
    if settings.bootstrap_servers:
        _check_kafka(settings)


def _check_kafka(settings: RunSettings) -> None:
    from streammine.transport.kafka.commands.check import check_cluster

    problems = 0
    for verdict in check_cluster(settings):
        _tell(verdict.level, verdict.text)
        problems += verdict.level == "problem"
    if problems:
        raise SettingsError(f"found {counted(problems, 'problem')} with Kafka")


def _tell(level: str, text: str) -> None:
    click.echo(printable(f"{level + ':':9}{text}"), err=True)
