"""How the program runs and where its results go, apart from what it mines."""

from datetime import timedelta
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from streammine.settings.urls import SecretUrl
from streammine.settings.values import Duration, SettingsGroup


class LogSettings(SettingsGroup):
    """Logging"""

    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least important messages to show."
    )
    log_format: Literal["text", "json"] = Field(default="text", description="How messages are written to stderr.")


class RejectSettings(SettingsGroup):
    """Bad records"""

    rejects: Path | None = Field(
        default=None, description="Append each rejected record, whole and with the reason, to this JSON Lines file."
    )


class PaceSettings(SettingsGroup):
    """Running"""

    interval: Duration = Field(
        default=timedelta(seconds=10), description="On a live feed, the longest a basket waits for a tick."
    )


class StateSettings(SettingsGroup):
    """Running"""

    state: Path | None = Field(
        default=None, description="Keep the window in this SQLite file, and carry on from it after a stop or a crash."
    )


class DatabaseSettings(SettingsGroup):
    """Database"""

    output_database: SecretStr | None = Field(
        default=None,
        title="URL",
        description="Keep the rules, companions and signals in this database, such as sqlite:///rules.db.",
    )


class SignalSettings(SettingsGroup):
    """Signals"""

    signals: bool | None = Field(
        default=None,
        description="Write signals, such as an item that has stopped selling, to stdout. --no-signals keeps them off "
        "the page too.",
    )
    webhook: SecretUrl | None = Field(
        default=None, title="URL", description="POST each signal here. Set it as a variable: other users can see flags."
    )
