"""The simulated shop as a live source."""

import logging
import time
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from streammine import demo
from streammine.baskets import Baskets, Batch
from streammine.transport.ports import Arrived, Source

log = logging.getLogger(__name__)

_BASKETS_PER_POLL = demo.RATE // 10


class DemoSource(Source):
    """Gives the shop's first seconds at once, as a backlog, and then its baskets as they are sold."""

    def __init__(self, seed: int, *, by_store: bool) -> None:
        sales = demo.sales(time.time() - demo.HEAD_START_SECONDS, seed)
        self._sales = sales if by_store else (replace(sale, segment=None) for sale in sales)
        self._sold = 0
        self._due = 0.0

    def poll(self, timeout: float) -> Sequence[Arrived]:
        time.sleep(max(0, min(timeout, self._due - time.monotonic())))
        if time.monotonic() < self._due:
            return []
        self._due = time.monotonic() + _BASKETS_PER_POLL / demo.RATE
        news = demo.news(self._sold)
        if news:
            log.info("%s", news)
        if self._sold:
            return [Arrived(0, self._sell(_BASKETS_PER_POLL))]
        head_start = self._sell(demo.HEAD_START_SECONDS * demo.RATE)
        return [Arrived(0, head_start, backlog=True), Arrived(0, Batch())]

    def _sell(self, count: int) -> Batch:
        baskets = list(islice(self._sales, count))
        self._sold += len(baskets)
        return Batch(Baskets.of(baskets))
