"""Opens the database that a URL names, and sets its tables up. No message has the password."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Column, Connection, create_engine, exc, func, inspect, select, text
from sqlalchemy.schema import CreateColumn

from streammine.errors import SettingsError, StateError
from streammine.settings.commands import RunSettings
from streammine.transport.database.failures import is_outage, lacks_a_character
from streammine.transport.database.tables import MYSQL, MYSQL_COLLATION, OWNERS, VERSION, metadata
from streammine.transport.database.url import EXAMPLES, parse_url
from streammine.transport.outage import Unavailable

# The last two end the transaction of an instance that has given up or frozen, which would keep the next writer out.
_POSTGRESQL_LIMITS = text(
    "SELECT set_config('lock_timeout', '5s', true), set_config('statement_timeout', '30s', true),"
    " set_config('idle_in_transaction_session_timeout', '30s', true)"
)
_LONGEST_CAUSE = 500
_SETUP_LOCK = int.from_bytes(b"strmmine")


class Database:
    """The database that --output-database names. It connects when a transaction is first asked for."""

    def __init__(self, settings: RunSettings) -> None:
        url = parse_url(settings.output_database.get_secret_value() if settings.output_database else "")
        self._url = url
        backend = url.get_backend_name()
        self.name = URL.create(backend, host=url.host, port=url.port, database=url.database).render_as_string()
        """The address without its login and options."""
        self.file = Path(str(url.database)) if backend == "sqlite" else None
        others = [path.resolve() for path in (settings.state, settings.rejects) if path]
        if self.file and self.file.resolve() in others:
            raise SettingsError("--output-database must be a file of its own, apart from --state and --rejects")
        self._is_postgresql = backend == "postgresql"
        self._is_mysql = backend in MYSQL
        # At MySQL's usual level, shards would lock the gaps between each other's rows.
        options = {"isolation_level": "READ COMMITTED"} if self._is_mysql else {}
        try:
            self._engine = create_engine(url, json_serializer=_to_json, hide_parameters=True, **options)
            if self._engine.driver == "psycopg":
                from streammine.transport.database.timeout import connect_with_care

                connect_with_care(self._engine)
        except (ImportError, exc.NoSuchModuleError) as error:
            raise SettingsError(f"--output-database needs a driver that is not installed: {error}") from None
        except (exc.ArgumentError, TypeError, ValueError):
            raise SettingsError(f"--output-database is not a URL that its driver takes, {EXAMPLES}") from None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit when the block ends. Raises `Unavailable` if that may work later, and `SettingsError` if not."""
        try:
            with self._engine.begin() as connection:
                if self._is_postgresql:
                    connection.execute(_POSTGRESQL_LIMITS)
                yield connection
        except exc.DBAPIError as error:
            cause = self._cause_of(error)
            if lacks_a_character(error):
                raise SettingsError(f"the encoding of {self.name} cannot hold a name, so use UTF8: {cause}") from None
            if not is_outage(error, self._engine.name):
                raise SettingsError(f"cannot use the database {self.name}: {cause}") from None
            self._engine.dispose()
            raise Unavailable(cause) from None

    @contextmanager
    def set_up(self) -> Iterator[Connection]:
        """Add the missing tables and columns, in a transaction that no other instance is in at the same time."""
        if self.file and not self.file.exists() and self.file.parent.is_dir():
            _create_sqlite_file(self.file)
        with self.transaction() as connection:
            if self._is_postgresql:
                connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
            elif self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            tables, columns = self._missing(connection)
            if tables:
                metadata.create_all(connection)
            for column in columns:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD {definition}")
            if self._is_mysql:
                _compare_names_exactly(connection)
            yield connection

    def check(self) -> str:
        """Return what a run would find, and write nothing. Raises if it could not start."""
        if self.file and not self.file.exists():
            if not self.file.parent.is_dir():
                raise SettingsError(f"the database {self.name} must be in a folder that exists")
            return f"the database {self.name} will be created"
        with self.transaction() as connection:
            missing, _ = self._missing(connection)
            if missing and self._is_postgresql:
                may_create = select(func.has_schema_privilege(func.current_schema(), "CREATE"))
                if not connection.scalar(may_create):
                    raise SettingsError(f"this user may not create {missing[0]} in {self.name}; grant it CREATE")
        outlook = f"{', '.join(missing)} will be created" if missing else "it is set up"
        return f"connected to {self.name}; {outlook}"

    def close(self) -> None:
        self._engine.dispose()

    def _cause_of(self, error: exc.DBAPIError) -> str:
        """Return the driver's message as one short line, without the statement that it quotes or the password."""
        message, _, _ = str(error.orig).partition("\nLINE")
        if self._url.password:
            message = message.replace(self._url.password, "***")
        return " ".join(message.split())[:_LONGEST_CAUSE]

    def _missing(self, connection: Connection) -> tuple[list[str], list[Column[Any]]]:
        """Return the tables that are not there, and the columns that the others lack. Raises if those are not ours."""
        found = inspect(connection)
        tables = [name for name in metadata.tables if not found.has_table(name)]
        columns = []
        for name in sorted(metadata.tables.keys() - tables):
            present = {column["name"] for column in found.get_columns(name)}
            columns += [column for column in metadata.tables[name].c if column.name not in present]
        foreign = [column.table.name for column in columns if not column.nullable or column.name == "shard"]
        if foreign:
            raise SettingsError(f"the table {foreign[0]} in {self.name} is not streammine's: rename it or drop it")
        version = None if OWNERS.name in tables else connection.scalar(select(func.max(OWNERS.c.version)))
        if version and version > VERSION:
            raise StateError(f"the tables in {self.name} come from a newer streammine: run that, or drop them")
        return tables, columns


def _compare_names_exactly(connection: Connection) -> None:
    """Convert the MySQL tables that were made with the database's own collation, to which `Málaga` is `malaga`."""
    loose = text(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_collation <> :exact"
    )
    for name in metadata.tables.keys() & set(connection.scalars(loose, {"exact": MYSQL_COLLATION})):
        connection.exec_driver_sql(f"ALTER TABLE {name} CONVERT TO CHARACTER SET utf8mb4 COLLATE {MYSQL_COLLATION}")


def _create_sqlite_file(path: Path) -> None:
    """Create it with a write-ahead log, so that readers and the writer never wait for each other."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        raise SettingsError(f"cannot create the database {path}: {error}") from None


def _to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
