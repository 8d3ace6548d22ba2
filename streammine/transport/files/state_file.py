"""The SQLite file behind `--state`. Every value is MessagePack or opaque bytes, followed by its CRC-32."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, msgpack

from streammine.baskets import Batch
from streammine.baskets.migration import BasketOfVersion2, migrate_baskets
from streammine.baskets.packing import PackedBaskets, pack_baskets, unpack_baskets
from streammine.errors import SettingsError, StateError
from streammine.model import Rejected, Removed, Rule
from streammine.transport.ports import Publication

log = logging.getLogger(__name__)

VERSION = 1
_OWNER_ONLY = 0o600
_APPLICATION = b"StMn"
_APPLICATION_AT = 68  # where SQLite's header holds the application id
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {int.from_bytes(_APPLICATION)};
    PRAGMA user_version = {VERSION};
    CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);   -- the miner's own state
    CREATE TABLE positions (key TEXT PRIMARY KEY, value BLOB NOT NULL); -- how far each input has been read
    CREATE TABLE rules (key BLOB PRIMARY KEY, value BLOB NOT NULL);     -- what readers hold once the outbox is sent
    CREATE TABLE inbox (key INTEGER PRIMARY KEY AUTOINCREMENT, value BLOB NOT NULL); -- from a pipe, not yet mined
    CREATE TABLE outbox (key INTEGER PRIMARY KEY, value BLOB NOT NULL); -- ticks not known to have been written
    COMMIT;
"""

# Readers of version 1 pass over a table that they do not know. A key is the size of all the values up to its own.
_SENT = "CREATE TABLE IF NOT EXISTS sent (key INTEGER PRIMARY KEY, value BLOB NOT NULL) -- written, perhaps not read"

Updates = Mapping[str, bytes | None]
"""New values by key. None deletes a key."""


class StateFile:
    """An open state file. It holds SQLite's exclusive lock until closed; the system lifts it if the process dies."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with suppress(OSError):  # It is there already, or SQLite will say what is wrong.
            Path(os.path.realpath(path)).touch(_OWNER_ONLY, exist_ok=False)
        self._db = _lock(path)
        try:
            with _plain_errors(path):
                self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        if not self._db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            self._db.executescript(_SCHEMA)
        if self._pragma("application_id") != int.from_bytes(_APPLICATION):
            raise _not_a_state_file(self._path)
        _keep_from_others(self._path)
        if self._pragma("user_version") != VERSION:
            raise SettingsError(
                f"the state file {self._path} was written by a newer streammine: upgrade, or start afresh with "
                f"`streammine reset --state {self._path}`"
            )
        if self._pragma("quick_check(1)") != "ok":
            raise _damaged(self._path)
        self._pragma("journal_mode = WAL")
        self._db.execute(_SENT)

    def _pragma(self, pragma: str) -> object:
        return self._db.execute(f"PRAGMA {pragma}").fetchone()[0]

    def entries(self) -> dict[str, bytes]:
        return {str(key): value for key, value in self._read("entries")}

    def positions(self) -> dict[str, bytes]:
        return {str(key): value for key, value in self._read("positions")}

    def rules(self) -> list[Rule]:
        return [msgpack.decode(value, type=Rule) for _, value in self._read("rules")]

    def inbox(self) -> list[tuple[int, Batch]]:
        return [(int(key), _unpack_batch(value)) for key, value in self._read("inbox")]

    def outbox(self) -> list[tuple[int, Publication]]:
        return [(int(key), msgpack.decode(value, type=Publication)) for key, value in self._read("outbox")]

    def sent(self) -> list[Publication]:
        """Return the last ticks written to a pipe, which its reader may not have taken."""
        return [msgpack.decode(value, type=Publication) for _, value in self._read("sent")]

    def add_to_inbox(self, batch: Batch, positions: Updates) -> int:
        """Keep a batch until a commit covers it. Returns its number in the inbox."""
        with self._transaction(flushed=False):
            self._update("positions", positions)
            return self._append("inbox", _pack_batch(batch))

    def take_back(self, first_number: int, positions: Updates) -> None:
        """Drop the batches of the inbox from this one on, and go back to these positions."""
        with self._transaction(flushed=True):
            self._update("positions", positions)
            self._db.execute("DELETE FROM inbox WHERE key >= ?", (first_number,))

    def commit(self, entries: Updates, positions: Updates, ticks: Sequence[Publication], inbox_read: int) -> list[int]:
        """Store all of it or none, and wait for the disk. Returns each tick's number in the outbox."""
        rules = {
            msgpack.encode((change.segment, change.antecedent, change.consequent)): (
                None if isinstance(change, Removed) else msgpack.encode(change)
            )
            for tick in ticks
            for change in tick.changes
        }
        with self._transaction(flushed=True):
            self._update("entries", entries)
            self._update("positions", positions)
            self._update("rules", rules)
            self._db.execute("DELETE FROM inbox WHERE key <= ?", (inbox_read,))
            return [self._append("outbox", tick) for tick in ticks]

    def mark_written(self, number: int | None, *, in_doubt: int = 0) -> None:
        """Take a written tick out of the outbox, and keep as `sent` those within the last `in_doubt` bytes."""
        end = "(SELECT coalesce(max(key), 0) FROM sent)"
        with self._transaction(flushed=False):
            if in_doubt:
                copy = f"INSERT INTO sent SELECT {end} + length(value), value FROM outbox WHERE key = ?"
                self._db.execute(copy, (number,))
            self._db.execute(f"DELETE FROM sent WHERE key <= {end} - ?", (in_doubt,))
            self._db.execute("DELETE FROM outbox WHERE key = ?", (number,))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self, *, flushed: bool) -> Iterator[None]:
        """Make the block one transaction. Unless `flushed` it outlasts the process, but perhaps not a power cut."""
        with _plain_errors(self._path):
            self._db.execute(f"PRAGMA synchronous = {'FULL' if flushed else 'NORMAL'}")
            with self._db:
                self._db.execute("BEGIN")
                yield

    def _update(self, table: str, changes: Updates | Mapping[bytes, bytes | None]) -> None:
        kept = [(key, _with_checksum(value)) for key, value in changes.items() if value is not None]
        gone = [(key,) for key, value in changes.items() if value is None]
        self._db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", kept)
        self._db.executemany(f"DELETE FROM {table} WHERE key = ?", gone)

    def _append(self, table: str, value: object) -> int:
        cursor = self._db.execute(f"INSERT INTO {table} (value) VALUES (?)", (_with_checksum(msgpack.encode(value)),))
        assert cursor.lastrowid
        return cursor.lastrowid

    def _read(self, table: str) -> Iterator[tuple[str | int | bytes, bytes]]:
        with _plain_errors(self._path):
            for key, stored in self._db.execute(f"SELECT key, value FROM {table} ORDER BY key"):
                if not isinstance(stored, bytes) or _with_checksum(value := stored[:-4]) != stored:
                    raise _damaged(self._path)
                yield key, value


class _InboxEntry(Struct):
    """A batch from a pipe. Its bad records have been reported already, and are not stored."""

    packed: PackedBaskets | None = None
    names: dict[str, str] = {}
    baskets: list[BasketOfVersion2] = []
    rejected: list[Rejected] = []
    """This and the last are only in entries of earlier releases."""


def _pack_batch(batch: Batch) -> _InboxEntry:
    return _InboxEntry(pack_baskets(batch.baskets), batch.names)


def _unpack_batch(value: bytes) -> Batch:
    entry = msgpack.decode(value, type=_InboxEntry)
    baskets = unpack_baskets(entry.packed) if entry.packed else migrate_baskets(entry.baskets)
    return Batch(baskets, entry.rejected, names=entry.names)


def delete_state_file(path: Path) -> None:
    """Delete a state file, even a damaged one, but not one that is in use, nor any other kind of file."""
    try:
        with path.open("rb") as file:
            header = file.read(_APPLICATION_AT + len(_APPLICATION))
        if header and header[_APPLICATION_AT:] != _APPLICATION:
            raise _not_a_state_file(path)
        db = _lock(path, damaged_too=True)
        try:
            for part in _parts(path):
                part.unlink(missing_ok=True)
        finally:
            db.close()
    except OSError as error:
        raise StateError(f"cannot delete the state file {path}: {error.strerror}") from None


def _parts(path: Path) -> list[Path]:
    """Return SQLite's logs, and then the file. A log that outlived its file would be applied to the next one."""
    return [Path(f"{path.resolve()}{suffix}") for suffix in ("-wal", "-journal", "")]


def _keep_from_others(path: Path) -> None:
    """Leave the file and its logs to their owner. SQLite gives a later log the mode of the file."""
    for part in filter(Path.exists, _parts(path)):
        try:
            part.chmod(_OWNER_ONLY)
        except OSError as error:
            log.warning("cannot keep other users from reading %s: %s", part, error.strerror)


def _lock(path: Path, *, damaged_too: bool = False) -> sqlite3.Connection:
    """Open the file with an exclusive lock, which lasts until the connection is closed."""
    with _plain_errors(path):
        # An absolute path, since SQLite gives `:memory:` and the empty name a meaning of their own.
        db = sqlite3.connect(path.absolute(), timeout=1, isolation_level=None)
        try:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.DatabaseError as error:
            if not damaged_too or error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                db.close()
                raise
        return db


def _with_checksum(value: bytes) -> bytes:
    return value + zlib.crc32(value).to_bytes(4)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into messages that name the file and the way out."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        # Garbled text, in the schema or in a key, fails in Python and has no SQLite code.
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                raise StateError(f"the state file {path} is in use by another process") from None
            case sqlite3.SQLITE_NOTADB:
                raise _not_a_state_file(path) from None
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                raise SettingsError(
                    f"cannot open the state file {path}: it must be a writable file in a folder that exists and is "
                    "writable too"
                ) from None
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                raise StateError(
                    f"cannot write the state file {path}: {error}. It still holds the last commit: "
                    "make room on its disk and start again"
                ) from None
        raise _damaged(path) from None


def _not_a_state_file(path: Path) -> SettingsError:
    return SettingsError(f"{path} is not a state file, or is damaged past recognition. It has been left as it is")


def _damaged(path: Path) -> StateError:
    return StateError(
        f"the state file {path} is damaged. Put a backup in its place, or start afresh with "
        f"`streammine reset --state {path}`"
    )
