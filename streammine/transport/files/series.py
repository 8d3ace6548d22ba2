"""Which inputs continue one another, so that a receipt may begin in one and end in the next.

A pipe continues whatever came before it. A file does so only if it takes up where they ended, but for a few late or
resent baskets, and does not start the receipts' numbers again. The exports of two tills or two shifts, or of two days
with no times, use one number for different receipts.
"""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from streammine.formats.joining.across import usual_start
from streammine.model import Basket, Batch
from streammine.stream.identities import has_time_of_day

_OPENING_IDS = 5
_LONGEST_TAB = 3 * 3600
"""Receipts that all get further lines within so many seconds of their first may be tabs, and not another shift's."""


class InputSeries(Struct):
    """The current series: the inputs that have continued one another, up to the one being read."""

    name: str = ""
    last_time: float | None = None
    version: int = 1
    opening: list[tuple[str | None, float]] = []
    """The ids and times of the series' first baskets."""

    def label_from_file(self, batch: Batch, name: str | None, lineage: str, zone: ZoneInfo) -> str | None:
        """Label a file's batch, and return the name of the file's series, to be passed in with its next batch.

        The name is None until the file's first line item. It is then the current one, if the file continues that
        series, and otherwise the file's `lineage`.
        """
        if all(basket.series is None for basket in batch.baskets):
            return name
        if name is None:
            name = self.name if self._is_continued_by(batch.baskets, zone) else lineage
            if name != self.name or not self.opening:
                self.opening = [(basket.id, basket.moment) for basket in batch.baskets[:_OPENING_IDS]]
        covered = self.last_time if name == self.name else None
        self.label(batch, name)
        if covered is not None:
            self.last_time = max(covered, self.last_time or covered)
            for at, basket in enumerate(batch.baskets):
                if basket.series is not None and basket.moment <= covered:
                    batch.baskets[at] = replace(basket, overlap_end=covered)
        return name

    def label(self, batch: Batch, name: str) -> None:
        """Put the batch's line items into the series of that name, which thereby becomes the current one."""
        for at, basket in enumerate(batch.baskets):
            if basket.series is None:
                continue
            self.name, self.last_time = name, basket.time
            if name:  # They come with the empty name already.
                earlier = basket.replaces and replace(basket.replaces, series=name)
                batch.baskets[at] = replace(basket, series=name, replaces=earlier)

    def _is_continued_by(self, oldest: Sequence[Basket], zone: ZoneInfo) -> bool:
        start = usual_start([basket.moment for basket in oldest])
        if self.last_time is None or not (start >= self.last_time and has_time_of_day(start, zone)):
            return False
        began = dict(self.opening)
        numbered_again = [
            basket
            for basket in oldest[:_OPENING_IDS]
            if basket.id in began and not self.last_time <= basket.moment <= began[basket.id] + _LONGEST_TAB
        ]
        return len(numbered_again) < _OPENING_IDS - 1
