"""Which inputs continue one another, so that a receipt may begin in one and end in the next.

A pipe continues whatever came before it. A file does so only if it begins at a time of day that is no earlier than the
last basket: two stores' exports for one day, or two days' with no times, use the same numbers for different receipts.
"""

from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from streammine.model import Batch
from streammine.stream.identities import has_time_of_day


class InputSeries(Struct):
    """The inputs that have continued one another, up to the one being read."""

    name: str = ""
    last_time: float | None = None
    version: int = 1

    def name_for(self, batch: Batch, lineage: str, zone: ZoneInfo) -> str | None:
        """The series of a new file with this batch first, or None if the batch has no line items to tell by."""
        first = next((basket for basket in batch.baskets if basket.series is not None), None)
        if first is None:
            return None
        continues = (
            self.last_time is not None and has_time_of_day(first.time, zone) and (first.time or 0) >= self.last_time
        )
        return self.name if continues else lineage

    def label(self, batch: Batch, name: str) -> bool:
        """Put the batch's line items into the series of that name, and return whether it had any."""
        joined = [at for at, basket in enumerate(batch.baskets) if basket.series is not None]
        for at in joined if name else ():
            basket = batch.baskets[at]
            earlier = basket.replaces and replace(basket.replaces, series=name)
            batch.baskets[at] = replace(basket, series=name, replaces=earlier)
        if joined:
            self.name, self.last_time = name, batch.baskets[joined[-1]].time
        return bool(joined)
