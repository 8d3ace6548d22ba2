"""A time limit on every answer from PostgreSQL.

No setting gives one. `statement_timeout` needs a server that still runs, and TCP's timeouts never fire while a proxy,
or the kernel under a frozen server, keeps the connection open. But psycopg waits for each answer in `Connection.wait`,
which takes a timeout. That method is not in its manual, so pyproject.toml caps the version.
"""

import time
from typing import Any

import psycopg
from sqlalchemy import Engine, event

_ANSWER_SECONDS = 10
"""Longer than `lock_timeout`, so that a wait for a lock is reported as such."""


class _TimedConnection(psycopg.Connection[Any]):
    def wait(self, *args: Any, **options: Any) -> Any:
        options["timeout"] = _ANSWER_SECONDS
        deadline = time.monotonic() + _ANSWER_SECONDS
        try:
            return super().wait(*args, **options)
        except psycopg.OperationalError:
            if time.monotonic() < deadline:
                raise
            self.close()  # Or the rollback would wait as well.
            raise psycopg.OperationalError(f"the server gave no answer in {_ANSWER_SECONDS} s") from None


def limit_waits(engine: Engine) -> None:
    """Make the engine's connections give up on a silent server, with the error of a lost connection."""

    @event.listens_for(engine, "do_connect")
    def connect(dialect: object, record: object, args: list[Any], options: dict[str, Any]) -> _TimedConnection:
        return _TimedConnection.connect(*args, **options)
