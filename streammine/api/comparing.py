"""`streammine.compare`, which holds one part of an input against another."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Unpack

from streammine.api.options import CompareOptions, validate
from streammine.api.results import Results
from streammine.api.sources import BasketSource, read_baskets
from streammine.baskets import Batch
from streammine.batch.comparing import compare_whole
from streammine.formats import MemoryFeed
from streammine.model import Rejected
from streammine.settings.batch import ComparisonSettings
from streammine.shoppers import Comparison, ItemDifference


class Differences(Results[ItemDifference]):
    """The items that really differ, the largest difference first."""

    def __init__(self, comparisons: Sequence[Comparison], rejected: Iterable[Rejected] = ()) -> None:
        super().__init__(ItemDifference, (row for each in comparisons for row in each.differences), rejected)
        self.totals = {each.segment: (each.focus, each.against) for each in comparisons}
        """The totals of the focus and of the other side, under each segment's name or under None."""
        self.note = next(filter(None, (each.note for each in comparisons)), None)
        """Set if the baskets name too few customers to rule out the habits of regulars."""


def compare(
    baskets: BasketSource, focus: str | date, against: str | date | None = None, **options: Unpack[CompareOptions]
) -> Differences:
    """The items that really sell more or less in the focus than in the rest, or than in `against`.

    A side is a condition such as `"store_id=367"`, or a period such as `"2024-03"` or `"2024-03-04..2024-03-10"`. The
    baskets are dicts or a data frame, and the options are the flags of `streammine compare`.

    >>> sales = [{"shop": "A", "items": ["tea"]}, {"shop": "B", "items": ["jam"]}] * 30
    >>> [(each.item, each.count, each.expected, each.only) for each in compare(sales, "shop=A")]
    [('jam', 0, 30.0, 'against'), ('tea', 30, 0.0, 'focus')]

    Raises `SettingsError` or `InputError`.
    """
    settings = validate(ComparisonSettings, {"focus": focus, "against": against, **options})
    source = list(baskets) if isinstance(baskets, Iterator) else baskets  # Each side reads it.

    def read(settings: ComparisonSettings) -> Iterator[Batch]:
        return read_baskets(source, MemoryFeed(settings, alone=True))

    rejected: list[Rejected] = []
    return Differences(compare_whole(read, settings, rejected.extend), rejected)
