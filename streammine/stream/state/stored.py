"""The stored form of a miner: MessagePack values, compressed, under text keys.

    feed            the format version, the settings that shaped the state, and the key of its customers
    segment/NAME    one segment's counters and clock
    log/N           a chunk of one segment's basket log
    gathered        the line items that wait for more of their receipts
    lines/N         changes to the line items that have keys of their own
    signals/NAME    the episodes and signals of one segment, a `SignalState`
    chain           the same for the signals across segments
    stop/LOG/ITEM   a dormant stop of either, a `DormantStop`
    assortment/N    checksums of some of the items that have ever sold
    webhook         the signals that wait to be posted
    names/N         some of the display names that came with the input
    categories/N    the same for categories

A value too long for one entry goes on under `KEY+1`, `KEY+2` and so on. `migration` reads versions 1 and 2.
"""

import math
from collections.abc import Mapping
from typing import TypeVar

import msgspec
import zstandard
from msgspec import Struct, field

from streammine.errors import StateError

FORMAT_VERSION = 3
FEED_KEY = "feed"
GATHERED_KEY = "gathered"
Stored = TypeVar("Stored")


class SilenceState(Struct):
    """The feed's time, for --forget-after."""

    time: float = -math.inf
    jump_from: float = -math.inf
    jump_to: float = -math.inf
    """With `jump_from`, its last long step."""
    block: list[float] = []
    """The times of the last few baskets, which it has yet to go by."""


class Versioned(Struct):
    """The part of the feed's entry that every version shares."""

    version: int


class FeedState(Versioned):
    """The feed's entry."""

    window: str
    shaped_by: dict[str, str]
    secret: int | None = None
    silence: SilenceState = field(default_factory=SilenceState)
    currencies: list[str] = []


class Attendance(Struct, array_like=True, gc=False):
    """A till's baskets, its last sale and its longest absence. Those are dated by a count of expired baskets."""

    baskets: int = 0
    last_seen: int = 0
    absent_from: int = 0
    absent_to: int = 0


class SegmentState(Struct, omit_defaults=True):
    """One segment's counters, and where its window stands."""

    segment: str | None
    seen: int = 0
    ticks: int = 0
    kept_from: float = -math.inf
    """Baskets with earlier stamps are gone, though a chunk may still hold some."""
    raised_count: int = 0
    """Where the automatic threshold stands while it is above its floor."""
    ended: bool = False
    heard_at: float | None = None
    """For --forget-after: the feed's time when its last basket came."""

    # In a time window:
    first_time: float | None = None
    end: float | None = None
    closed_end: float | None = None
    """The end of the last slide that has had its closing tick."""
    front: float | None = None
    until_judged: int = 20
    """The clock judges the baskets that wait once so many more have come."""
    expired: int = 0
    """How many baskets have left the window."""
    attendance: dict[int, Attendance] = {}
    """By till, among those baskets."""

    # In a count window:
    may_have_gaps: bool = False
    """Whether a basket may have been cancelled, so that no basket has its stamp."""
    history_before: float = -math.inf
    """A file's basket with an earlier time is older than those that the log has let go."""
    read_until: float = -math.inf
    """The last time of the inputs so far. A later file's basket with an earlier time is sorted in among theirs."""


class KeyedLine(Struct, array_like=True, gc=False):
    """The last version of a line item that has a key of its own."""

    segment: str | None
    receipt: str
    time: float | None
    received: float | None
    codes: list[str]
    quantities: list[float]
    amounts: list[int] | None = None


def key_of(kind: str, segment: str | None) -> str:
    return f"{kind}/{msgspec.json.encode(segment).decode()}"


def pack(value: object) -> bytes:
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(value))


def unpack(key: str, data: bytes, kind: type[Stored]) -> Stored:
    try:
        return msgspec.msgpack.decode(zstandard.decompress(data), type=kind)
    except (msgspec.DecodeError, zstandard.ZstdError) as error:
        raise StateError(f"the stored entry {key!r} is damaged ({error})") from None


def values_of(kind: str, values: Mapping[str, bytes], as_type: type[Stored]) -> list[Stored]:
    """All the values whose keys begin with `kind/`."""
    return [unpack(key, value, as_type) for key, value in values.items() if key.startswith(f"{kind}/")]


def numbered_keys(kind: str, values: Mapping[str, bytes]) -> list[str]:
    """The keys `kind/N`, in order of N."""
    keys = (key for key in values if key.startswith(f"{kind}/"))
    return sorted(keys, key=lambda key: int(key.removeprefix(f"{kind}/")))
