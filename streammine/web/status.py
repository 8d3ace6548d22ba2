"""What the daemon says of itself to probes, scrapers and the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry

from streammine.output.rejects import RejectTotal


@dataclass(frozen=True, slots=True)
class ShardCoverage:
    """How many of its group's shards this instance has. It knows nothing of the others."""

    own: int = 1
    total: int = 1


@dataclass(frozen=True, slots=True)
class DaemonState:
    """How the daemon is doing at one instant."""

    healthy: bool = True
    """The loop is turning, or is busy with work that advances."""
    ready: bool = False
    """The kernels are compiled, the source is open and every owned shard is restored."""
    lag: int | None = None
    """Records waiting to be read, where that can be known."""
    accepted: int = 0
    """Baskets that the windows have taken since the start."""
    rejected: Sequence[RejectTotal] = ()
    shards: ShardCoverage = field(default_factory=ShardCoverage)


@dataclass(frozen=True)
class Status:
    """The web server's view of the daemon. Every reading asks afresh, so a stuck loop leaves no stale answer."""

    daemon_state: Callable[[], DaemonState]
    registry: CollectorRegistry
    label: str | None = None
    """What readers should know about the feed, such as that it is simulated."""
