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
    """Yield the batches of `grown` with only what is new or changed, and then the retraction of what it lacks."""
    # The counted records may not fit in memory, so they go to a temporary database. A reject is an empty value.
    with closing(sqlite3.connect("", check_same_thread=False)) as old:
        old.execute("CREATE TABLE records (place TEXT PRIMARY KEY, value BLOB)")
        places = _Places()
        for batch in counted:
            rows = [(places.of(basket), _packed(basket)) for basket in batch.baskets]
            rows += [(places.of(reject), b"") for reject in batch.rejected]
            old.executemany("REPLACE INTO records VALUES (?, ?)", rows)

        def pop(place: str) -> bytes | None:
            row = old.execute("SELECT value FROM records WHERE place = ?", (place,)).fetchone()
            old.execute("DELETE FROM records WHERE place = ?", (place,))
            return row[0] if row else None

        places = _Places()
        for batch in grown:
            batch.baskets = [change for basket in batch.baskets for change in _changes(pop(places.of(basket)), basket)]
            batch.rejected = [reject for reject in batch.rejected if pop(places.of(reject)) is None]
            # These counts are of the whole file, and not of what it adds.
            batch.empty = 0
            batch.left_out.clear()
            yield batch

        gone = old.execute("SELECT value FROM records WHERE length(value) > 0 ORDER BY rowid")
        while some := gone.fetchmany(_RETRACTIONS_AT_ONCE):
            yield Batch([change for (packed,) in some for change in _retraction(msgpack.decode(packed, type=Basket))])


class _Places:
    """Gives each record of a file, in the order read, a key that stays the same as the file grows."""

    def __init__(self) -> None:
        self._last: dict[type, tuple[int, int]] = {}

    def of(self, record: Basket | Rejected) -> str:
        """Return the record's kind, its line, and its place in that line, since a JSON array may hold many."""
        last_line, last_index = self._last.get(type(record), (None, 0))
        index = last_index + 1 if record.number == last_line else 0
        self._last[type(record)] = record.number, index
        return f"{type(record).__name__} {record.number} {index}"


def _packed(basket: Basket) -> bytes:
    return msgpack.encode(replace(basket, raw=b""))


def _changes(packed: bytes | None, new: Basket) -> list[Basket]:
    """Return what turns the basket that was counted at this place, if any, into the new one."""
    if packed is None:
        return [new]
    if packed == _packed(new):
        return []
    old = msgpack.decode(packed, type=Basket)
    if not old.has_identity:  # Nothing can name it, so it stays as it was counted.
        return []
    is_same_receipt = (old.segment, old.id, old.series) == (new.segment, new.id, new.series)
    is_same_visit = is_same_receipt and abs((old.time or 0) - (new.time or 0)) <= SAME_VISIT
    if is_same_visit and not (old.cancelled or new.cancelled):
        return [replace(new, replaces=old)]
    return [*_retraction(old), new]


def _retraction(old: Basket) -> list[Basket]:
    """Return what takes a counted basket out of the window again, if anything can."""
    if old.series is not None:
        return [replace(old, items=[], quantities={}, replaces=old)]
    return [replace(old, cancelled=True)] if old.has_identity and not old.cancelled else []
