"""Joins a basket whose line items end one file and go on in the next, for the commands that keep no window."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from streammine.formats.catalog import load_catalog
from streammine.formats.records import BadRecord
from streammine.formats.values.items import ItemNames
from streammine.model import Basket, Batch
from streammine.settings.input import InputSettings

_LATE_UPLOAD_SECONDS = 86_400
"""A till that was offline has its lines in the next day's export."""
_Key = tuple[str | None, str | None]


def usual_start(oldest: Sequence[float]) -> float:
    """When a file begins, given its oldest baskets' times in order. The first quarter may be late, or sent again."""
    return oldest[len(oldest) // 4]


def longest_wait(settings: InputSettings) -> float:
    """How many seconds before a file's end a basket may begin, and still get lines from the next file."""
    return settings.same_visit + _LATE_UPLOAD_SECONDS


def join_across_files(batches: Iterable[Batch], settings: InputSettings) -> Iterator[Batch]:
    """Yield whole baskets, in the same order. One with a `series` waits for more of its lines."""
    waiting = _WaitingBaskets(settings)
    for batch in batches:
        baskets, batch.baskets = batch.baskets, []
        for basket in baskets:
            waiting.release(batch, before=basket)
            if basket.series is None:
                batch.baskets.append(basket)
            else:
                batch.empty -= not basket.items  # It is counted once it is whole.
                waiting.add(basket)
        yield batch
    waiting.release(last := Batch(), before=None)
    yield last


class _WaitingBaskets:
    """The baskets that may get more lines, in the order in which they came."""

    def __init__(self, settings: InputSettings) -> None:
        self._span, self._longest_wait = settings.same_visit, longest_wait(settings)
        self._names = ItemNames(settings, load_catalog(settings), quiet=True)
        self._order: deque[_Key] = deque()
        self._visits: dict[_Key, list[Basket]] = {}
        """Receipt numbers repeat, so one may have several baskets."""

    def add(self, basket: Basket) -> None:
        visits = self._visits.setdefault(key := (basket.segment, basket.id), [])
        for at, earlier in enumerate(visits):
            if abs(_seconds_between(earlier, basket)) <= self._span:
                visits[at] = _joined(earlier, basket)
                return
        visits.append(basket)
        self._order.append(key)

    def release(self, batch: Batch, before: Basket | None) -> None:
        """Add to the batch those that can get no more lines once this basket has come, or with None all of them."""
        while self._order:
            basket, *later = self._visits[self._order[0]]
            if before and before.series == basket.series and _seconds_between(basket, before) <= self._longest_wait:
                return
            del self._visits[key := self._order.popleft()]
            if later:
                self._visits[key] = later
            self._add_whole(batch, basket)

    def _add_whole(self, batch: Batch, basket: Basket) -> None:
        net = basket.quantities or {}
        try:
            if items := self._names.basket(list(net), list(net.values())):
                batch.baskets.append(replace(basket, items=items, quantities=None, series=None, overlap_end=None))
            else:
                batch.empty += 1
        except BadRecord as bad:
            batch.rejected.append(basket.rejected(bad.reason, bad.detail))


def _seconds_between(earlier: Basket, later: Basket) -> float:
    return (later.time or 0) - (earlier.time or 0)


def _joined(earlier: Basket, later: Basket) -> Basket:
    if later.restates(earlier.time, earlier.quantities or {}):
        return later
    net = Counter(earlier.quantities)
    net.update(later.quantities)
    return replace(earlier, items=earlier.items + later.items, quantities=dict(net))
