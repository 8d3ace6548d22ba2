"""What passes between the stages of reading, and the limits that they keep."""

import math
import reprlib
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from streammine.baskets import Batch
from streammine.model import Quantity

MAX_RECORD_BYTES = 4 << 20
MAX_DEPTH = 32
MAX_NAME_LENGTH = 1_000
MAX_BASKET_LINES = 100_000
BATCH_SIZE = 1_000
LEAST_BY_COLUMN = 100
"""Fewer JSON records than this are read more quickly one by one."""
SQL_NULLS = ("NULL", "\\N")

Use = Literal["alone", "in order", "added"]
"""What a file or a frame is read for, which decides what the baskets of its line items do.

- `alone`: it is mined whole and by itself, so they need no keys and no order.
- `in order`: they come oldest first, and restate their orders.
- `added`: the same, but as part of a stream, so they add to their orders.
"""

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 80
_BRIEF.maxother = 80
_BRIEF.maxlist = 20
_BRIEF.maxlevel = 2


class BadRecord(Exception):
    """A record cannot be counted, though the next may be fine. docs/input.md lists the reasons."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


class Block(NamedTuple):
    """Records that came together, with the line or offset of each and the time of its arrival."""

    source: str
    numbers: Sequence[int]
    records: Sequence[bytes]
    received: Sequence[float | None]

    def part(self, span: slice) -> "Block":
        return Block(self.source, self.numbers[span], self.records[span], self.received[span])

    def take(self, places: Sequence[int]) -> "Block":
        numbers = [self.numbers[at] for at in places]
        return Block(self.source, numbers, [self.records[at] for at in places], [self.received[at] for at in places])


def blocks_of(
    source: str, numbers: Sequence[int], records: Sequence[bytes], received: float | None, size: int = BATCH_SIZE
) -> Iterator[Block]:
    """Yield records that came at one time, in blocks of up to this size."""
    whole = Block(source, numbers, records, [received] * len(records))
    return (whole.part(slice(start, start + size)) for start in range(0, len(records), size))


class ColumnBlock(NamedTuple):
    """Rows that came together, as the columns of an Arrow table."""

    numbers: Any
    """The line of each row, as a list or an array."""
    table: Any
    records: Callable[[Sequence[int]], list[bytes]]
    """Returns the rows at these positions as records."""


class Sale(Struct, gc=False):
    """A record that holds a whole basket, with its names still as they were written."""

    items: list[str]
    quantities: list[Quantity] | None = None
    amounts: list[int] | None = None
    id: str | None = None
    time: float | None = None
    segment: str | None = None
    till: str | None = None
    cancelled: bool = False
    customer: str | None = None


class Verdict(NamedTuple):
    """What the cell of one line item says of a condition on its whole order."""

    is_stated: bool
    """False for a blank, which gives way to what another line of the order states."""
    objection: str | None


Status = tuple[Verdict, ...]
"""A verdict for each condition on the whole order."""


class LineItem(Struct, gc=False):
    """A record that holds one line of a basket."""

    item: str
    quantity: Quantity | float
    """It is `STRUCK` if the line's own status says that it is no sale."""
    id: str
    """The basket's id, after its store and till."""
    time: float | None
    segment: str | None
    received: float | None = None
    source: str = ""
    number: int = 0
    raw: bytes = b""
    key: str | None = None
    """The line's own key. A later line with the same key replaces it, and one with a blank `id` deletes it."""
    till: str | None = None
    status: Status = ()
    """A row that is left out may pass on just this, as a line with no item and no quantity."""
    amount: int | None = None
    """In hundredths."""
    order_sum: float = math.nan
    """What it gives for `Pricing.order_sum`, in hundredths."""
    customer: str | None = None


class Reading(NamedTuple):
    """What a block turned out to hold: whole baskets and bad records, and line items that are yet to be joined."""

    batch: Batch
    lines: Sequence[LineItem] = ()
    columns: Any = None
    """More line items, as `LineColumns`."""


def quoted(value: object) -> str:
    """Return a piece of the input, cut short and made safe for a message."""
    return _BRIEF.repr(str(value) if isinstance(value, Decimal) else value)


def shown(value: object) -> str:
    """Return the value that is at fault, for the log. An object or an array may hold a customer's fields."""
    return kind_of(value) if isinstance(value, dict | list) else quoted(value)


def kind_of(value: object) -> str:
    """Return what sort of value it is, for a message that must not show it."""
    kinds = {dict: "an object", list: "an array", str: "text", bool: "true or false"}
    return kinds.get(type(value), "a number")


def decode_text(raw: bytes) -> str:
    """Return a record as text. Raises `BadRecord` if it holds bytes that did not fit the input's encoding."""
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        advice = "name the right one with --encoding, such as windows-1252"
        raise BadRecord("bad_encoding", f"byte {error.start + 1} does not fit the text encoding; {advice}") from None
