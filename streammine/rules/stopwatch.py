"""What a tick costs, for the metrics."""

from collections.abc import Callable
from dataclasses import dataclass, field

from streammine.mining.index import IndexChecks


@dataclass(slots=True)
class TickCost:
    """The checks that one tick ran, and the time that it took."""

    subset_checks: int = 0
    superset_checks: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    """The time of each stage: `mine`, `rules`, `select`, `diff` and `signals`."""


class Stopwatch:
    """Times stages by the caller's timer. By default no time passes, since the core reads no clock."""

    def __init__(self, timer: Callable[[], float] = float) -> None:
        self.cost = TickCost()
        self._timer = timer
        self._last = timer()

    def count(self, checks: IndexChecks) -> None:
        """Add the checks of one search to the cost."""
        self.cost.subset_checks += checks.subset_checks
        self.cost.superset_checks += checks.superset_checks

    def lap(self, stage: str) -> None:
        """Add the time since the last lap to this stage."""
        last = self._last
        self._last = self._timer()
        self.cost.seconds[stage] = self.cost.seconds.get(stage, 0.0) + self._last - last
