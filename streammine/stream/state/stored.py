"""The stored form of a miner: MessagePack values, compressed, under text keys.

    feed            the format version, the settings that shaped the state, and the feed's clock
    segment/NAME    one segment's counters
    clock/NAME      one segment's clock
    signals/NAME    the episodes and signals of one segment, a `SignalState`
    chain           the same for the signals across segments
    webhook         the signals that wait to be posted
    names/N         some of the display names that came with the input
    baskets/N       a chunk of the log of what entered and left one segment's window
    visits/N        a chunk of the log of one segment's visits

A value too long for one entry goes on under `KEY+1`, `KEY+2` and so on. `migration` reads version 1.
"""

import math
from typing import Generic, TypeVar

import msgspec
import zstandard
from msgspec import Struct, field

from streammine.errors import StateError
from streammine.model import Basket, KeyedLine, Quantity

FORMAT_VERSION = 2
FEED_KEY = "feed"
Stored = TypeVar("Stored")


class Stray(Struct):
    """A basket that was rejected for its time."""

    time: float
    after: int
    """How many baskets had been believed when it was rejected."""


class FeedClockState(Struct):
    """What the clock knows of the feed as a whole."""

    time: float | None = None
    """The latest time believed, in any segment."""
    trusted_time: float = -math.inf
    """The same without the leaps that are in doubt."""
    believed: int = 0
    recent: list[float] = []
    """The times of the last baskets believed."""
    recent_tills: list[tuple[str | None, str | None]] = []
    last_stray: Stray | None = None
    pauses: list[float] = []
    """The lengths of the last leaps believed."""
    held: list[Basket] = []
    """A leap and its voters."""


class Leap(Struct):
    """A step of a segment's clock that is still in doubt."""

    origin: float
    landing: float
    followers: list[Basket]
    """Kept whole, to be rejected should the leap prove wrong."""


class SegmentClockState(Struct):
    """One segment's clock, and the baskets that it has yet to settle."""

    segment: str | None
    time: float = -math.inf
    heard_at: float = -math.inf
    """The feed's clock when its last basket came."""
    followers: int = 0
    """Baskets at the clock's time since it started or last went back."""
    leaps: list[Leap] = []
    """Those in doubt, oldest first."""
    behind: int = 0
    """The balance of baskets behind the clock over baskets at it."""
    waiting: list[Basket] = []
    """Late baskets that count if the clock goes back."""
    turned_away: list[Basket] = []
    """The same, but already rejected."""
    set_aside: list[Basket] = []
    """The followers of leaps that were undone. They are rejected when `followers` reaches `set_aside_until`."""
    set_aside_until: int = 0


class Versioned(Struct):
    """The part of the feed's entry that every version shares."""

    version: int


class FeedState(Versioned):
    """The feed's entry."""

    window: str
    shaped_by: dict[str, str]
    clock: FeedClockState = field(default_factory=FeedClockState)


class SegmentState(Struct):
    """One segment's counters, and where its window stands."""

    segment: str | None
    seen: int = 0
    ticks: int = 0
    first_time: float | None = None
    end: float | None = None
    kept_from: float = -math.inf
    """Baskets with earlier stamps are gone, though a chunk may still hold some."""
    raised_count: int = 0
    """Where the automatic threshold stands while it is above its floor."""
    ended: bool = False
    doubted_since: float | None = None
    """In a time window, how far the clock may yet go back."""
    vacant: list[float] | None = None
    """In a count window, the places of cancelled baskets. None until a basket has come that may be cancelled."""


class StoredBasket(Struct, array_like=True, gc=False, omit_defaults=True):
    """A change to a window. Applied in order, these give the window again."""

    stamp: float
    items: list[str]
    id: str | None
    time: float | None
    till: str | None = None
    series: str | None = None
    cancelled: bool = False
    codes: list[str] | None = None
    """With --level: what `items` was made from, so that a changed catalog applies to the whole window."""
    drops_from: float | None = None
    """If set, this is no basket: every basket with a stamp from here to `stamp` leaves."""


class Visit(Struct, array_like=True, gc=False):
    """The sum of the line items that have come for one basket. Its last record in the log is the one that holds."""

    serial: int
    series: str
    id: str
    time: float | None
    """That of its earliest line, leaving out the keyed ones."""
    received: float | None
    quantities: dict[str, Quantity]
    keyed_lines: dict[str, KeyedLine]


class Chunk(Struct, Generic[Stored]):
    """Some consecutive records of one segment's log."""

    segment: str | None
    records: list[Stored] = field(name="baskets")


def key_of(kind: str, segment: str | None) -> str:
    return f"{kind}/{msgspec.json.encode(segment).decode()}"


def pack(value: object) -> bytes:
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(value))


def unpack(key: str, data: bytes, kind: type[Stored]) -> Stored:
    try:
        return msgspec.msgpack.decode(zstandard.decompress(data), type=kind)
    except (msgspec.DecodeError, zstandard.ZstdError) as error:
        raise StateError(f"the stored entry {key!r} is damaged ({error})") from None
