"""Keeps a flood of like messages out of the log."""

import logging
import time
from collections import Counter
from collections.abc import Callable

log = logging.getLogger(__name__)

_SHOWN_PER_KIND = 5
_PERIOD_SECONDS = 60


class Throttle:
    """Logs the first few messages of each kind in each minute. The rest are counted, and logged only for debugging."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._recent: Counter[tuple[int, str]] = Counter()
        self._period_start = clock()

    def log(self, level: int, kind: str, message: str) -> None:
        """Log the message unless there are too many of its `kind`, which completes the phrase "and 12 more"."""
        self.flush_if_due()
        self._recent[level, kind] += 1
        log.log(level if self._recent[level, kind] <= _SHOWN_PER_KIND else logging.DEBUG, "%s", message)

    def flush_if_due(self) -> None:
        if self._clock() - self._period_start >= _PERIOD_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Log how many of each kind were held back, and start a new minute."""
        for (level, kind), number in self._recent.items():
            if number > _SHOWN_PER_KIND:
                log.log(level, "and %s more %s", f"{number - _SHOWN_PER_KIND:,}", kind)
        self._recent.clear()
        self._period_start = self._clock()
