"""What the daemon asks of a source, a store and a sink.

The daemon drives one `Transport`. Kafka to Kafka is a transport of its own, since one transaction spans both ends.
Every other pairing is a `Source` and a `Sink`, joined by `SourceToSink` or, with a state file, `StateFileTransport`.
A `Subscriber`, such as a database or a webhook, is told of each tick once the transport has committed it.

A *shard* is a part of the input that one miner follows: all of it, or one partition of a topic keyed by segment.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from msgspec import Struct

from streammine.baskets import Batch
from streammine.errors import Interrupted
from streammine.model import Change, Rejected, Rule, Signal, TickRecord

if TYPE_CHECKING:
    from streammine.settings.rules import RuleSettings
    from streammine.stream import Tick


class ShardsLost(Exception):
    """What is in memory may differ from what is stored. The daemon drops every miner and polls on."""


class Heartbeat:
    """How code on the loop's thread tells the watchdog that it is not stuck, and learns that it should stop."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.beats = 0
        self.is_suspended = False

    def beat(self) -> None:
        """Say that the loop is not stuck. A wait that is meant to be long must do so every few seconds."""
        self.beats += 1

    def beat_or_stop(self) -> None:
        """Beat, and raise `Interrupted` if the daemon has been told to stop."""
        self.beat()
        if self.stopping.is_set():
            raise Interrupted

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Count the block as progress. This is for a step that is sure to end but cannot beat, such as compiling."""
        self.is_suspended = True
        try:
            yield
        finally:
            self.beat()
            self.is_suspended = False


@dataclass(frozen=True, slots=True)
class Assigned:
    """The shard is ours. Build its miner from the stored entries and the rules that readers hold."""

    shard: int
    entries: Mapping[str, bytes]
    published: Iterable[Rule]
    customer_key: int | None = None
    """Where there are several shards, the key that they all use, so that a customer is the same in each."""


@dataclass(frozen=True, slots=True)
class Revoked:
    """The shard is someone else's. Whatever was not committed, they will read again."""

    shard: int


@dataclass(frozen=True, slots=True)
class Arrived:
    """A batch has been read for this shard."""

    shard: int
    batch: Batch
    backlog: bool = False
    """More is waiting, so ticks are merged until a batch, which may be empty, says otherwise."""


@dataclass(frozen=True, slots=True)
class Ended:
    """There is no more input."""


Event = Assigned | Revoked | Arrived | Ended


class Publication(Struct, frozen=True):
    """What readers are told of one tick."""

    changes: list[Change]
    record: TickRecord
    signals: list[Signal] = []


@dataclass(frozen=True, slots=True)
class Commit:
    """All that one shard has made since its last commit."""

    shard: int
    entries: Mapping[str, bytes | None]
    """The entries of the stored state that have changed. None deletes one."""
    rejected: Sequence[Rejected]
    ticks: Sequence[Publication]
    segments: Collection[str | None] = ()
    """All that the shard now has."""


@dataclass(frozen=True, slots=True)
class Health:
    """Whether a transport is ready for work, and how far behind it is."""

    ready: bool
    lag: int | None = None
    """Records waiting to be read, where that can be known."""
    own_shards: int = 1
    all_shards: int = 1


class Transport(Protocol):
    """A source, a store and a sink, joined so that they agree after a crash."""

    durable: bool
    """State is kept, so `commit` is due at least once a second while baskets arrive."""

    @property
    def live(self) -> bool:
        """Whether this is a live feed, whose ticks also follow the wall clock."""

    def poll(self, timeout: float) -> Sequence[Event]:
        """Wait at most `timeout` seconds for something to happen."""

    def commit(self, commit: Commit) -> None:
        """Store the changed entries with the shard's position as polled so far, then publish."""

    def health(self) -> Health:
        """Return readiness and lag as of now. Any thread may ask."""

    def close(self) -> None: ...


@runtime_checkable
class GroupTransport(Protocol):
    """A transport whose shards move between the instances of a group."""

    @property
    def group(self) -> str:
        """The name of the group."""

    @property
    def shards(self) -> int:
        """The number of shards in the whole group."""

    def confirm_owner(self, shard: int) -> None:
        """Raise `ShardsLost` if another instance had taken the shard when this call was made."""


class Subscriber(ABC):
    """Is told of ticks once they are committed, and may fall behind and catch up."""

    @property
    def ready(self) -> bool:
        """Whether the daemon may count as ready, as far as this is concerned."""
        return True

    @abstractmethod
    def assign(self, assigned: Assigned, segments: Iterable[str | None]) -> None:
        """Take up a shard, whose miner has restored these segments."""

    @abstractmethod
    def drop(self, shard: int) -> None:
        """Leave a shard to its next owner."""

    def is_unsaved(self, shard: int) -> bool:
        """Return whether it has something to store, though the shard may have nothing new."""
        return False

    def take_entries(self, shard: int, ticks: Sequence["Tick"]) -> dict[str, bytes | None]:
        """Return the entries to store in the commit of these ticks."""
        return {}

    @abstractmethod
    def write(self, shard: int, ticks: Sequence["Tick"], settings: "RuleSettings") -> None:
        """Pass on ticks that have been committed, now or later."""

    def catch_up(self) -> None:  # noqa: B027
        """Do some of what had to wait."""

    @abstractmethod
    def finish(self) -> None:
        """Pass on what still waits, since the run is ending. It must not take long if a stop has been asked for."""

    @abstractmethod
    def close(self) -> None: ...


class Endpoint:
    """What a source and a sink have in common. The defaults suit one that has no connection."""

    def health(self) -> Health:
        """Return readiness and lag as of now. Any thread may ask."""
        return Health(ready=True)

    def close(self) -> None:
        """Let go of whatever it has open."""


class Source(Endpoint, ABC):
    """Where baskets come from. They are all for shard 0."""

    @property
    def live(self) -> bool:
        """Whether baskets come as they are sold, so that ticks also follow the wall clock."""
        return True

    @abstractmethod
    def poll(self, timeout: float) -> Sequence[Arrived | Ended]:
        """Wait at most `timeout` seconds for input."""


class Sink(Endpoint, ABC):
    """Where changes and rejected records are published."""

    def published(self) -> Iterable[Rule] | None:
        """Return the rules that readers hold, or None if the sink cannot be read back. It is asked once, first."""
        return None

    @abstractmethod
    def publish(self, rejected: Sequence[Rejected], ticks: Sequence[Publication]) -> None:
        """Return once all is delivered, however long that takes. Raises `Interrupted` if told to stop first."""
