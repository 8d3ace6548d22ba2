"""A time limit on every answer from PostgreSQL.

No setting gives one. `statement_timeout` needs a server that still runs, and TCP's timeouts never fire while a proxy,
or the kernel under a frozen server, keeps the connection open. But psycopg waits for each answer in `Connection.wait`,
which takes a timeout. That method is not in its manual, so pyproject.toml caps the version.
"""

import time
from typing import Any

import psycopg
from sqlalchemy import Engine, event

from streammine.transport.database.login import login_state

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


def connect_with_care(engine: Engine) -> None:
    """Make the engine's connections give up on a silent server, and give a refused login its SQLSTATE."""

    @event.listens_for(engine, "do_connect")
    def connect(dialect: object, record: object, args: list[Any], options: dict[str, Any]) -> _TimedConnection:
        try:
            # Behind PgBouncer, the next transaction may reach a session that has not prepared the statement.
            return _TimedConnection.connect(*args, **options, prepare_threshold=None)
        except psycopg.OperationalError as error:
            if error.pgconn and not isinstance(error, psycopg.errors.ConnectionTimeout):
                error.sqlstate = login_state({name: value for name, value in options.items() if name != "context"})
            raise
