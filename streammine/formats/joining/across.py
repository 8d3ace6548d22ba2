"""Joins a basket whose line items end one file and go on in the next, for the commands that keep no window."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from streammine.formats.records import BadRecord
from streammine.formats.values.items import ItemNames
from streammine.model import Basket, Batch
from streammine.settings.input import InputSettings


def usual_start(oldest: Sequence[float]) -> float:
    """When a file begins, given its oldest baskets' times in order. The first quarter may be late, or sent again."""
    return oldest[len(oldest) // 4]


def join_across_files(batches: Iterable[Batch], settings: InputSettings) -> Iterator[Batch]:
    """Yield whole baskets, in the same order. One with a `series` waits for --basket-span for more of its lines."""
    waiting: OrderedDict[tuple[str | None, str | None], Basket] = OrderedDict()
    names = ItemNames(settings, quiet=True)

    def release(batch: Batch, basket: Basket) -> None:
        net = basket.quantities or {}
        try:
            if items := names.basket(list(net), list(net.values())):
                batch.baskets.append(replace(basket, items=items, quantities=None, series=None, overlap_end=None))
            else:
                batch.empty += 1
        except BadRecord as bad:
            batch.rejected.append(basket.rejected(bad.reason, bad.detail))

    def may_go_on(earlier: Basket, later: Basket) -> bool:
        return earlier.series == later.series and (later.time or 0) - (earlier.time or 0) <= settings.same_visit

    for batch in batches:
        baskets, batch.baskets = batch.baskets, []
        for basket in baskets:
            while waiting and not may_go_on(next(iter(waiting.values())), basket):
                release(batch, waiting.popitem(last=False)[1])
            if basket.series is None:
                batch.baskets.append(basket)
                continue
            batch.empty -= not basket.items  # It is counted once it is whole.
            earlier = waiting.setdefault(key := (basket.segment, basket.id), basket)
            if not may_go_on(basket, earlier):
                release(batch, basket)  # It is a late one from another day, with the same number.
            elif basket.restates(earlier.time, earlier.quantities or {}):
                waiting[key] = basket
            elif earlier is not basket:
                net = Counter(earlier.quantities)
                net.update(basket.quantities)
                waiting[key] = replace(earlier, items=earlier.items + basket.items, quantities=dict(net))
        yield batch
    last = Batch()
    while waiting:
        release(last, waiting.popitem(last=False)[1])
    yield last
