"""Joins a basket whose line items end one file and go on in the next, for the commands that keep no window."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from streammine.formats.records import BadRecord
from streammine.formats.values.items import ItemNames
from streammine.model import Basket, Batch
from streammine.settings.input import InputSettings


def join_across_files(batches: Iterable[Batch], settings: InputSettings) -> Iterator[Batch]:
    """Yield whole baskets, in the same order. One with a `series` waits for --basket-span for more of its lines."""
    waiting: OrderedDict[tuple[str | None, str | None], Basket] = OrderedDict()
    names = ItemNames(settings, quiet=True)

    def release(batch: Batch) -> None:
        basket = waiting.popitem(last=False)[1]
        net = basket.quantities or {}
        try:
            if items := names.basket(list(net), list(net.values())):
                batch.baskets.append(replace(basket, items=items, quantities=None, series=None))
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
                release(batch)
            if basket.series is None:
                batch.baskets.append(basket)
                continue
            batch.empty -= not basket.items  # It is counted once it is whole.
            if earlier := waiting.get(key := (basket.segment, basket.id)):
                net = Counter(earlier.quantities)
                net.update(basket.quantities)
                basket = replace(earlier, items=earlier.items + basket.items, quantities=dict(net))
            waiting[key] = basket
        yield batch
    last = Batch()
    while waiting:
        release(last)
    yield last
