"""What a file that has grown adds to the baskets that were counted from it.

Appended bytes may finish a line or add lines to a receipt, so the old part and the whole are both read, and compared.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing

from msgspec import msgpack
from msgspec.structs import replace

from streammine.model import SAME_VISIT, Basket, Batch, Rejected

_RETRACTIONS_AT_ONCE = 500


def with_amendable_tail(batches: Iterable[Batch], lines: Collection[int], lineage: str) -> Iterator[Batch]:
    """Give an id to a basket on one of these lines, which had no line end and may have been cut in mid-word."""
    unseen = set(lines)
    for batch in batches:
        for at, basket in enumerate(batch.baskets if unseen else ()):
            if basket.number in unseen and not basket.has_identity:
                unseen.remove(basket.number)
                quantities = basket.quantities or dict.fromkeys(basket.items, 1)
                batch.baskets[at] = replace(basket, id=f"{lineage}:{basket.number}", series="", quantities=quantities)
        yield batch


def changes_between(counted: Iterable[Batch], grown: Iterable[Batch]) -> Iterator[Batch]:
    """The batches of `grown` with only what is new or changed, and then the retraction of what it lacks."""
    with closing(sqlite3.connect("", check_same_thread=False)) as old:
        old.execute("CREATE TABLE records (place TEXT PRIMARY KEY, basket BLOB)")
        for _, baskets, rejects in _with_places(counted):
            old.executemany("REPLACE INTO records VALUES (?, ?)", [(at, _packed(basket)) for at, basket in baskets])
            old.executemany("REPLACE INTO records VALUES (?, NULL)", [(at,) for at, _ in rejects])

        def take(place: str) -> tuple[bytes | None] | None:
            row: tuple[bytes | None] | None = old.execute(
                "SELECT basket FROM records WHERE place = ?", (place,)
            ).fetchone()
            old.execute("DELETE FROM records WHERE place = ?", (place,))
            return row

        for batch, baskets, rejects in _with_places(grown):
            batch.baskets = [change for at, basket in baskets for change in _changes((take(at) or (None,))[0], basket)]
            batch.rejected, batch.empty = [record for at, record in rejects if not take(at)], 0
            batch.left_out.clear()  # These are of the whole file, and not of what it adds.
            yield batch
        left = old.execute("SELECT basket FROM records WHERE basket IS NOT NULL ORDER BY rowid")
        while rows := left.fetchmany(_RETRACTIONS_AT_ONCE):
            yield Batch([change for (packed,) in rows for change in _retraction(msgpack.decode(packed, type=Basket))])


def _with_places(
    batches: Iterable[Batch],
) -> Iterator[tuple[Batch, list[tuple[str, Basket]], list[tuple[str, Rejected]]]]:
    """Each batch, with a key for each of its records that stays the same as the file grows."""
    last = {"basket": (0, 0), "reject": (0, 0)}

    def place(kind: str, line: int) -> str:
        # A JSON array may hold many records on one line.
        last[kind] = line, last[kind][1] + 1 if last[kind][0] == line else 0
        return f"{kind} {last[kind]}"

    for batch in batches:
        baskets = [(place("basket", basket.number), basket) for basket in batch.baskets]
        yield batch, baskets, [(place("reject", record.number), record) for record in batch.rejected]


def _packed(basket: Basket) -> bytes:
    return msgpack.encode(replace(basket, raw=b""))


def _changes(packed: bytes | None, new: Basket) -> list[Basket]:
    """What turns the basket that was counted at this place, if any, into the new one."""
    if packed is None:
        return [new]
    if packed == _packed(new) or not (old := msgpack.decode(packed, type=Basket)).has_identity:
        return []
    is_same = (old.segment, old.id, old.series) == (new.segment, new.id, new.series) and not (
        old.cancelled or new.cancelled
    )
    if is_same and abs((old.time or 0) - (new.time or 0)) <= SAME_VISIT:
        return [replace(new, replaces=old)]
    return [*_retraction(old), new]


def _retraction(old: Basket) -> list[Basket]:
    if old.series is not None:
        return [replace(old, items=[], quantities={}, replaces=old)]
    return [replace(old, cancelled=True)] if old.has_identity and not old.cancelled else []
