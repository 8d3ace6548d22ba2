"""Commands whose flags, and their help, are made from a settings model.

A flag only collects text. `SettingsLoader` joins that with the variables and the file, and the model reads it all.
"""

from collections.abc import Callable
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from streammine.cli.settings_loader import SettingsLoader, choices_of, kinds_of
from streammine.output.logs import start_logging
from streammine.settings.service import LogSettings
from streammine.settings.values import SettingsGroup, flag, format_extent

_METAVARS: dict[object, str] = {
    int: "N",
    float: "X",
    Fraction: "X",
    timedelta: "TIME",
    Path: "FILE",
    ZoneInfo: "ZONE",
    dict: "NAME=VALUE",
    SecretStr: "SECRET",
}
_WIDEST_FLAG = 32

files_argument = click.argument("files", nargs=-1, metavar="[FILE]...")


def settings_command(
    model: type[SettingsGroup], *, usual: str = ""
) -> Callable[[Callable[..., None]], "SettingsCommand"]:
    """Make a command of a function that takes the validated settings, then any click parameters of its own.

    `usual` names the few settings that most people need, which the help leads with.
    """
    return click.command(cls=SettingsCommand, model=model, usual=usual.split())


def _groups_of(model: type[SettingsGroup]) -> dict[str, list[str]]:
    """Each heading with its settings. A heading is the docstring of a group, unless that is a whole sentence."""
    groups: dict[str, list[str]] = {}
    left = list(model.model_fields)
    for group in reversed(model.__mro__):
        heading = group.__doc__
        if issubclass(group, SettingsGroup) and heading and not heading.strip().endswith("."):
            own = [name for name in group.model_fields if name in left]
            groups.setdefault(heading, []).extend(own)
            left = [name for name in left if name not in own]
    groups.setdefault("Options", []).extend(left)
    return groups


class SettingsCommand(click.Command):
    """A command with a flag for each setting. It leaves its `SettingsLoader` in the click context's `obj`."""

    def __init__(
        self, *, model: type[SettingsGroup], usual: list[str], params: list[click.Parameter], **details: Any
    ) -> None:
        config = click.Option(
            ["--config"],
            envvar="STREAMMINE_CONFIG",
            metavar="FILE",
            help="Read settings from this TOML file. Flags beat STREAMMINE_* variables, which beat the file.",
        )
        options = [_option(name, field) for name, field in model.model_fields.items()]
        super().__init__(params=[*params, config, *options], **details)
        self.model = model
        self._usual = usual

    def invoke(self, ctx: click.Context) -> None:
        start_logging(LogSettings())
        config = ctx.params.pop("config")
        flags = {name: ctx.params.pop(name) for name in self.model.model_fields}
        given = {name: value for name, value in flags.items() if value not in (None, ())}
        ctx.obj = SettingsLoader(self.model, given, Path(config) if config else None, lambda: _every_setting(ctx))
        settings = ctx.obj.load()
        if isinstance(settings, LogSettings):
            start_logging(settings)
        assert self.callback
        ctx.invoke(self.callback, settings, **ctx.params)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        fields = self.model.model_fields
        groups = _groups_of(self.model)
        own = [param for param in self.get_params(ctx) if isinstance(param, click.Option) and param.name not in fields]
        sections = {
            "What most people need": [_help_record(name, fields[name]) for name in self._usual],
            "Options": list(filter(None, (option.get_help_record(ctx) for option in own))),
        }
        for heading, names in groups.items():
            others = (name for name in names if name not in self._usual)
            sections.setdefault(heading, []).extend(_help_record(name, fields[name]) for name in others)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl([(usage.ljust(_WIDEST_FLAG - 4), text) for usage, text in rows], _WIDEST_FLAG)


def _every_setting(ctx: click.Context) -> set[str]:
    """The names of all the commands' settings. This imports every command, so it is called only when needed."""
    app = ctx.find_root().command
    assert isinstance(app, click.Group)
    commands = (app.get_command(ctx, name) for name in app.list_commands(ctx))
    return {name for command in commands if isinstance(command, SettingsCommand) for name in command.model.model_fields}


def _option(name: str, field: FieldInfo) -> click.Option:
    """A setting's flag. Its value stays text, so that the model reads it just as it would a variable or a key."""
    kinds = kinds_of(field)
    if kinds == [bool]:
        return click.Option([f"{flag(name)}/{flag('no_' + name)}", name], default=None)
    return click.Option([flag(name), name], multiple=tuple in kinds or dict in kinds)


def _help_record(name: str, field: FieldInfo) -> tuple[str, str]:
    """A setting's usage and its description, for `--help`."""
    kinds = kinds_of(field)
    default = field.get_default(call_default_factory=True)
    if kinds == [bool]:
        usage = f"{flag(name)} / {flag('no_' + name)}" if default else flag(name)
        return usage, field.description or ""
    notes = [field.description or ""]
    choices = choices_of(field)
    if len(choices) > 1:
        notes.append(f"One of: {', '.join(choices)}.")
    if tuple in kinds or dict in kinds:
        notes.append("May be repeated.")
    if field.is_required():
        notes.append("[required]")
    elif default not in (None, (), {}, ""):
        notes.append(f"[default: {show(default)}]")
    metavar = field.title or "|".join(_METAVARS.get(kind, "NAME") for kind in kinds)
    return f"{flag(name)} {metavar}", " ".join(notes)


def show(value: object) -> str:
    """A setting's value as people would type it. A secret shows as asterisks, and a table as its keys."""
    match value:
        case bool():
            return str(value).lower()
        case Fraction():
            return f"{float(value):g}"
        case timedelta():
            return format_extent(value)
        case dict():
            return ", ".join(f"{key}=**********" for key in value)
        case tuple() if type(value) is tuple:
            return ", ".join(map(show, value))
    return str(value)
