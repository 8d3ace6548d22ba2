"""The values that cross packages. Rules, changes and tick records encode straight to the published JSON."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce
from operator import iconcat
from typing import Literal, TypeVar

from msgspec import Struct, json

Item = TypeVar("Item")
Trend = Literal["rising", "steady", "fading"]
SignalKind = Literal["rising", "falling", "stopped"]
Ending = Literal["back", "settled", "replaced", "withdrawn"]
Quantity = int | Decimal

SAME_VISIT = 12 * 3600
"""Receipt numbers repeat, so line items that are more seconds apart than this are, by default, different baskets."""
ID_SEPARATOR = "\x1f"
"""What joins the parts of a basket's `id` or `till`, such as a store, a till and a receipt number."""


def tidy(name: str, fold_case: bool = False) -> str:
    """The one spelling of an item's name. Fixed-width exports pad with NUL as well as with spaces."""
    name = name.replace("\0", " ").strip()
    return unicodedata.normalize("NFC", name.casefold() if fold_case else name)


def join_items(items: Iterable[str]) -> str:
    """`tea + jam`. A name that could be taken for two is put in quotes as in CSV: `"salt + pepper" + jam`."""
    return " + ".join(
        '"' + item.replace('"', '""') + '"' if " + " in f" {item} " or item.startswith('"') else item for item in items
    )


def flattened(baskets: Iterable[Iterable[Item]]) -> list[Item]:
    """Quicker than `itertools.chain`, since each list is copied whole."""
    return reduce(iconcat, baskets, [])


class KeyedLine(Struct, frozen=True, gc=False, array_like=True):
    """The present contents of a line item that has a key of its own, such as a row of a database table."""

    code: str
    quantity: Quantity
    time: float | None


class Basket(Struct, frozen=True, gc=False, omit_defaults=True):
    """One sale, or a change to one. `items` holds clean names; a name may repeat, and counts once.

    Only a basket that is `cancelled` or has a `series` may have no items.
    """

    items: list[str]
    id: str | None = None
    time: float | None = None
    """Its own timestamp, in seconds since the epoch."""
    segment: str | None = None
    received: float | None = None
    """When it reached the topic or the pipe. Stands in for a missing `time`; None in a file."""
    source: str = ""
    number: int = 0
    raw: bytes = b""
    """With `source` and `number`, what `Rejected` needs should a window turn the basket away."""
    till: str | None = None
    """The store and till of a whole basket. The `id` of one that was joined from line items includes them."""
    cancelled: bool = False
    """It is no sale, and takes out the earlier basket with its id, till and time."""
    quantities: dict[str, Quantity] | None = None
    """The net quantity of each item code. Set with `series`, and wherever `items` holds categories and not codes."""
    series: str | None = None
    """Set if it is made of line items and more may come: the name of the run of inputs that they can come in.

    Such a run is a pipe and its restarts, say. The further lines will have the same series, segment and id.
    """
    keyed_lines: dict[str, KeyedLine | None] | None = None
    """Line items beside `quantities`. Each replaces the earlier line with its key, and None deletes that line."""
    replaces: "Basket | None" = None
    """The earlier version, where the sender knows it."""
    overlap_end: float | None = None
    """If earlier inputs have covered the time of these line items too, the time when that overlap ends."""

    @property
    def moment(self) -> float:
        """The basket's own time, else its arrival, else NaN."""
        if self.time is not None:
            return self.time
        return math.nan if self.received is None else self.received

    @property
    def is_correction(self) -> bool:
        """Whether it changes an earlier basket. It has that basket's time, which says nothing of where the feed is."""
        return self.cancelled or self.replaces is not None

    @property
    def has_identity(self) -> bool:
        """Whether a later record could be known for the same basket."""
        return self.id is not None and (self.time is not None or self.series is not None)

    @property
    def sold_codes(self) -> list[str] | None:
        """The codes whose net quantity is above zero, if `quantities` is set."""
        return None if self.quantities is None else [code for code, net in self.quantities.items() if net > 0]

    def restates(self, time: float | None, quantities: Mapping[str, Quantity]) -> bool:
        """Whether these line items are the whole of a basket that has come before, and not more lines for it.

        They must begin when it did, share an item with it and void none. At the very end of an overlap a file may just
        as well have been cut in mid-receipt, so there they must list all its items.
        """
        if self.overlap_end is None or self.time != time or self.replaces:
            return False
        sold, own = {code for code, net in quantities.items() if net > 0}, self.quantities or {}
        shared = sold & own.keys()
        is_enough = shared == sold if self.time == self.overlap_end else bool(shared)
        return is_enough and all(own[code] >= 0 for code in shared)

    def rejected(self, reason: str, detail: str) -> "Rejected":
        """Return the basket as a rejected record. One that was joined from a file's lines is written as JSON."""
        record = {"id": self.id, "ts": self.time, "segment": self.segment, "items": self.items}
        raw = self.raw or json.encode({name: value for name, value in record.items() if value is not None})
        return Rejected(reason, detail, self.source, self.number, raw)


class Rejected(Struct, frozen=True, gc=False):
    """A record that was not counted, kept whole."""

    reason: str
    """One of a fixed set of snake_case words, fit to be a metric label."""
    detail: str
    source: str
    """A file name, `stdin`, or `topic[partition]`."""
    number: int
    """The line, or the offset."""
    raw: bytes


@dataclass(slots=True)
class Batch:
    """What a stretch of input turned out to hold."""

    baskets: list[Basket] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    empty: int = 0
    """How many baskets had no items."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows were not counted, by a phrase that says why."""
    names: dict[str, str] = field(default_factory=dict)
    """Display names that the input gives its items. A later one takes the place of an earlier."""
    categories: dict[str, str] = field(default_factory=dict)
    plan: dict[str, str] = field(default_factory=dict)
    """How the input is read, as labels and values, in the first batch after that was decided."""

    def leave_out(self, reason: str, rows: int = 1) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + rows

    def extend(self, later: "Batch") -> "Batch":
        """Take in all that a later batch holds, and return this one."""
        self.baskets += later.baskets
        self.rejected += later.rejected
        self.empty += later.empty
        for reason, rows in later.left_out.items():
            self.leave_out(reason, rows)
        self.names |= later.names
        self.categories |= later.categories
        self.plan = self.plan or later.plan
        return self


class RuleKey(Struct, frozen=True, gc=False, omit_defaults=True):
    """The identity of a rule. Both sides are sorted by code point."""

    segment: str | None
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]


class Rule(RuleKey, frozen=True):
    """Four counts and the measures of a rule. The fields that default to None are opt-in."""

    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
    support: float
    confidence: float
    lift: float
    kulczynski: float
    imbalance_ratio: float
    all_confidence: float
    max_confidence: float
    cosine: float
    chi_squared: float
    adjusted_lift: float | None = None
    """Lift over what basket size explains. `run` has this and the next two only where a setting uses them."""
    leverage: float | None = None
    conviction: float | None = None
    """Infinite at a confidence of 1, which JSON writes as null."""
    strong: bool | None = None
    """With hysteresis: False while the rule is kept under a threshold."""
    previous_count: int | None = None
    previous_baskets: int | None = None
    growth: float | None = None
    trend: Trend | None = None
    antecedent_names: tuple[str, ...] | None = None
    """Where names are known: the display name of each item, in the same order."""
    consequent_names: tuple[str, ...] | None = None


class Added(Rule, frozen=True, tag_field="op", tag="added"):
    """A rule that readers did not hold."""

    tick: int = 0
    end: str | None = None
    """In a time window, the `end` of the tick."""


class Updated(Rule, frozen=True, tag_field="op", tag="updated"):
    """A rule whose figures or labels have moved since it was last published."""

    tick: int = 0
    end: str | None = None


class Removed(RuleKey, frozen=True, tag_field="op", tag="removed"):
    """A rule that no longer holds."""

    tick: int = 0
    end: str | None = None


Change = Added | Updated | Removed


class TickRecord(Struct, frozen=True, omit_defaults=True, tag_field="op", tag="tick"):
    """Follows a tick's changes. Each segment numbers its own ticks, from 1."""

    tick: int
    segment: str | None
    seen: int
    baskets: int
    min_count: int
    rules: int
    added: int
    updated: int
    removed: int
    start: str | None = None
    end: str | None = None
    skipped: str | None = None


class Signal(Struct, frozen=True, omit_defaults=True, tag_field="op", tag="signal"):
    """A statement that the sales of an item, or of two together, have changed, or that such a change is over."""

    segment: str | None
    kind: SignalKind | Literal["over"]
    items: tuple[str, ...]
    count: int
    """The baskets with these items since the change."""
    expected: float
    """How many there would have been without it."""
    since: str | int
    """When the change most likely began: a time or, in a count window, a value of `seen`. Its `over` repeats it."""
    end: str | int
    tick: int
    names: tuple[str, ...] | None = None
    segments: int | None = None
    """For a change across segments, whose `segment` is None: how many it covers."""
    was: SignalKind | None = None
    """For `over`: the kind of the signal that it closes."""
    reason: Ending | None = None
    until: str | int | None = None
    """For `over`: when the change ended. Its `count` and `expected` run up to then."""
    arrival: Literal["new", "again"] | None = None
    """For the rise of an item that was not selling: whether it had ever sold before."""

    @property
    def identity(self) -> tuple[object, ...]:
        """What is the same in a signal that is sent twice, and in no two others."""
        return self.segment, self.items, self.since, self.kind, self.was


class SignalStory(Struct, frozen=True):
    """A signal, and the `over` that closed it if one has. In a tick, one that stands has its figures up to then."""

    signal: Signal
    over: Signal | None = None

    @property
    def latest(self) -> Signal:
        return self.over or self.signal
