"""The values that cross packages. Rules, changes and tick records encode straight to the published JSON."""

import math
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import IntEnum
from functools import reduce
from operator import iconcat
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct

Item = TypeVar("Item")
Trend = Literal["rising", "steady", "fading"]
SignalKind = Literal["rising", "falling", "stopped"]
Ending = Literal["back", "settled", "replaced", "withdrawn"]
Quantity = int | Decimal

LONGEST_TAB = 3 * 3600
"""A receipt that the end of an export has cut goes on within so many seconds."""
DEPARTMENTS_APART = 600
"""The most seconds between the departments' lines on a usual receipt."""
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


def place_of(source: str, number: int) -> str:
    """Where a record came from. Only a Kafka source, `topic[partition]`, ends in a bracket."""
    return f"{source} {'offset' if source.endswith(']') else 'line'} {number}"


def flattened(baskets: Iterable[Iterable[Item]]) -> list[Item]:
    """Quicker than `itertools.chain`, since each list is copied whole."""
    return reduce(iconcat, baskets, [])


class Operation(IntEnum):
    """What a basket does to an earlier one of the same order."""

    WHOLE = 0
    """It is a record that holds a whole basket, and replaces one with the same id, till and time."""
    STATE = 1
    """It is all the line items that one file has of an order, and restates that order."""
    ADD = 2
    """It is some line items from a stream, and adds them to their order."""


class OrderStatus(NamedTuple):
    """What some lines say of their whole order, with a bit for each condition on it."""

    passed: int = 0
    failed: int = 0
    needed: int = 0
    """The conditions that a blank fails, so that some other line of the order must pass them."""

    @property
    def is_sale(self) -> bool:
        return not (self.failed | self.needed) & ~self.passed


CANCELLED = OrderStatus(failed=0x80)
"""No condition has this bit, so no later line can undo it."""
STRUCK = math.nan
"""The quantity of a line whose own status says that it is no sale."""


class Basket(Struct, frozen=True, gc=False):
    """One row of `Baskets` as an object, for rare shapes of input, for messages and for tests."""

    items: list[str]
    """The clean code of each line. A code may repeat, and counts once."""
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
    """The store and the till, each of which numbers its own receipts."""
    status: OrderStatus = OrderStatus()
    operation: Operation = Operation.WHOLE
    quantities: list[float] | None = None
    """For each line. Without them each line sells one."""
    amounts: list[int] | None = None
    """For each line, in hundredths of the currency."""
    customer: str | None = None
    line_key: str | None = None
    """For one line item with a key of its own: it replaces the earlier line with that key, or with no id deletes it."""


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


class SubstituteSales(Struct, frozen=True, omit_defaults=True):
    """A substitute of an item that has stopped, with its baskets since the stop and those expected at its old rate."""

    item: str
    count: int
    expected: float
    name: str | None = None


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
    amount: float | None = None
    """Where the input has money: what these items took since the change, net of returns."""
    expected_amount: float | None = None
    largest_amount: float | None = None
    """What one basket took, if that is over half of the rise in money."""
    substitutes: tuple[SubstituteSales, ...] | None = None
    """For the stop of one item, and its `over`: what its customers are known to buy instead."""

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
