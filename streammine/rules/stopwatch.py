"""What a tick costs, for the metrics."""

from collections.abc import Callable

from msgspec import Struct

from streammine.mining.index import IndexChecks


class TickCost(Struct):
    """The checks that one tick ran, and the time that it took."""

    subset_checks: int = 0
    superset_checks: int = 0
    seconds: dict[str, float] = {}
    """The time of each stage: `mine`, `rules`, `select`, `diff` and `signals`."""

    def add(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds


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
        self.cost.add(stage, self._last - last)
