"""Writes one shard's rows.

A writer first claims the shard's row of `streammine_owners` with a new epoch. Each transaction begins by locking
that row, and goes on only if the epoch is still there. So a former owner cannot write over a newer one.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, update

from streammine.model import Removed, Rule, Signal
from streammine.rules import Companions
from streammine.transport.database.connection import Database
from streammine.transport.database.tables import (
    COMPANIONS,
    OWNERS,
    RULES,
    SIGNALS,
    VERSION,
    Row,
    id_of,
    row_of,
    rule_id,
)
from streammine.transport.ports import Heartbeat

_ROWS_AT_ONCE = 500
_FIGURES = ("count", "expected", "amount", "expected_amount", "largest_amount")
"""The columns of a signal that change while it stands."""
_WHEN_WRITTEN = {"tick": None, "end": None}
"""Blanks the columns that say when a rule was published, which are no reason to write it again."""

Element = TypeVar("Element")


class ClaimLost(Exception):
    """The shard's row no longer has this writer's epoch."""

    def __init__(self, newer_runs: Collection[str]) -> None:
        self.newer_runs = newer_runs
        """Who has claimed since. Nobody, if the database has gone back to an earlier state."""


class TableWriter:
    """The statements that change one shard's rows. Each takes the connection of a `transaction`."""

    def __init__(self, database: Database, run: str, shard: int, shards: int, heartbeat: Heartbeat) -> None:
        self._database = database
        self.run = run
        """The name of the instances that may take shards from one another."""
        self._shard = shard
        self._shards = shards
        self._heartbeat = heartbeat
        self._epoch = 0

    def claim(self) -> None:
        """Shut out this shard's earlier writers, and every writer of another run."""
        with self._database.set_up() as connection:
            latest = connection.scalar(select(func.max(OWNERS.c.epoch))) or 0
            # The clock keeps epochs rising even if the table is dropped, or restored from a backup.
            epoch = max(latest + 1, time.time_ns() // 1000)
            connection.execute(delete(OWNERS).where((OWNERS.c.shard == self._shard) | (OWNERS.c.run != self.run)))
            connection.execute(insert(OWNERS).values(shard=self._shard, run=self.run, epoch=epoch, version=VERSION))
        self._epoch = epoch

    @contextmanager
    def transaction(self, *, set_up: bool = False) -> Iterator[Connection]:
        """Commit when the block ends. Raises `ClaimLost`, with nothing written, unless the claim still stands."""
        with self._database.set_up() if set_up else self._database.transaction() as connection:
            ours = (OWNERS.c.shard == self._shard) & (OWNERS.c.epoch == self._epoch)
            locked = connection.execute(update(OWNERS).where(ours).values(version=VERSION))
            if not locked.rowcount:
                newer_runs = select(OWNERS.c.run).where(OWNERS.c.epoch > self._epoch)
                raise ClaimLost(set(connection.scalars(newer_runs)))
            yield connection

    def change_rules(self, connection: Connection, changes: Iterable[Rule | Removed]) -> None:
        for some in _chunks(changes):
            by_id = {rule_id(change): change for change in some}
            connection.execute(delete(RULES).where(RULES.c.id.in_(by_id)))
            kept = [(key, rule) for key, rule in by_id.items() if not isinstance(rule, Removed)]
            self._insert(connection, RULES, (row_of(RULES, rule, self._shard, key) for key, rule in kept))

    def window_sizes(self, connection: Connection) -> dict[str | None, int]:
        """Return how many baskets each segment's rows were counted in."""
        counted = self._owns(RULES) & RULES.c.baskets.is_not(None)
        sizes = select(RULES.c.segment, func.max(RULES.c.baskets)).where(counted).group_by(RULES.c.segment)
        return {segment: size for segment, size in connection.execute(sizes)}  # noqa: C416

    def clear_segment(self, connection: Connection, segment: str | None) -> None:
        """Delete the shard's rules and companions in this segment."""
        for table in (RULES, COMPANIONS):
            connection.execute(delete(table).where(self._owns(table) & (table.c.segment == segment)))

    def match_rules(self, connection: Connection, rules: Mapping[str, Rule], but_for: Collection[str | None]) -> None:
        """Make the shard's rows these rules, which are by id, but for some segments. A right row is left alone."""
        to_write = {
            key: row_of(RULES, rule, self._shard, key) for key, rule in rules.items() if rule.segment not in but_for
        }
        gone = []
        # In parts, so that no one answer of a large table is late enough to pass for an outage.
        ours = select(RULES).where(self._owns(RULES)).execution_options(yield_per=_ROWS_AT_ONCE)
        for held in connection.execute(ours).mappings():
            if held["segment"] in but_for:
                continue
            if held["id"] not in to_write:
                gone.append(held["id"])
            elif {**held, **_WHEN_WRITTEN} == to_write[held["id"]] | _WHEN_WRITTEN:
                del to_write[held["id"]]
        for ids in _chunks(gone):  # Another shard may have taken one over meanwhile.
            connection.execute(delete(RULES).where(RULES.c.id.in_(ids) & self._owns(RULES)))
        for ids in _chunks(to_write):
            connection.execute(delete(RULES).where(RULES.c.id.in_(ids)))
        self._insert(connection, RULES, to_write.values())

    def put_signals(self, connection: Connection, signals: Iterable[Signal]) -> None:
        """Insert those that the table lacks, and correct the figures of the others."""
        for some in _chunks(signals):
            to_write = {id_of(*signal.identity): signal for signal in some}
            figures = select(SIGNALS.c.id, *(SIGNALS.c[name] for name in _FIGURES)).where(SIGNALS.c.id.in_(to_write))
            for key, *held in connection.execute(figures).all():
                if held == [getattr(to_write[key], name) for name in _FIGURES]:
                    del to_write[key]
            connection.execute(delete(SIGNALS).where(SIGNALS.c.id.in_(to_write)))
            rows = (row_of(SIGNALS, signal, self._shard, key) for key, signal in to_write.items())
            self._insert(connection, SIGNALS, rows)

    def replace_companions(self, connection: Connection, segment: str | None, items: Iterable[Companions]) -> None:
        connection.execute(delete(COMPANIONS).where(COMPANIONS.c.segment == segment))
        rows = (row_of(COMPANIONS, each, self._shard, id_of(segment, each.item)) for each in items)
        self._insert(connection, COMPANIONS, rows)

    def keep_companions(self, connection: Connection, segments: Collection[str | None]) -> None:
        """Delete the shard's companions in all but these segments."""
        owned = self._owns(COMPANIONS)
        for segment in connection.scalars(select(COMPANIONS.c.segment).where(owned).distinct()).all():
            if segment not in segments:
                connection.execute(delete(COMPANIONS).where(owned & (COMPANIONS.c.segment == segment)))

    def _owns(self, table: Table) -> ColumnElement[bool]:
        """Return the condition for the shard's rows. Shard 0 also has those that a run with more shards has left."""
        ours = table.c.shard == self._shard
        return ours if self._shard else ours | (table.c.shard >= self._shards) | table.c.shard.is_(None)

    def _insert(self, connection: Connection, table: Table, rows: Iterable[Row]) -> None:
        for some in _chunks(rows):
            connection.execute(insert(table), some)
            self._heartbeat.beat()


def _chunks(elements: Iterable[Element]) -> Iterator[list[Element]]:
    rest = iter(elements)
    while some := list(islice(rest, _ROWS_AT_ONCE)):
        yield some
