"""Baskets from Python values, cleaned and understood just as a file's are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from streammine.baskets import Baskets, Batch
from streammine.formats.context import InputContext
from streammine.formats.files import in_order
from streammine.formats.layout import Layouts
from streammine.formats.planning.plan import Plan
from streammine.formats.readers.checked import read_records
from streammine.formats.records import BATCH_SIZE, BadRecord, Use, quoted
from streammine.formats.text.cells import cell_text
from streammine.formats.values.json import encode, is_nested
from streammine.model import Basket, Rejected
from streammine.settings.input import InputSettings


class MemoryFeed:
    """Reads one input in any number of calls. What one settles, such as that the day comes first, holds for all."""

    def __init__(self, settings: InputSettings, *, needs_time: bool = False, alone: bool = False) -> None:
        self.settings = settings
        self.needs_time = needs_time
        self._context = InputContext(settings, "baskets", needs_time=needs_time)
        self._use: Use = "alone" if alone else "added"
        self._layouts = Layouts(settings)

    def lists(self, baskets: Iterable[Iterable[object]]) -> Iterator[Batch]:
        """Read baskets that are collections of names or numbers. They are numbered from 1."""
        numbered = enumerate(baskets, 1)
        while part := list(islice(numbered, BATCH_SIZE)):
            batch = Batch()
            good = []
            for number, basket in part:
                try:
                    items = self._context.items.basket(_names(basket))
                    if items:
                        good.append(Basket(items, source="baskets", number=number))
                    else:
                        batch.empty += 1
                except BadRecord as bad:
                    batch.rejected.append(Rejected(bad.reason, bad.detail, "baskets", number, repr(basket).encode()))
            batch.baskets = Baskets.of(good)
            yield batch

    def table(self, header: Sequence[object], columns: Iterable[Any]) -> Iterator[Batch]:
        """Read a data frame: line items, a one-hot table, or baskets with a column of lists."""
        from streammine.formats.columnar.typed import read_frame

        readings = read_frame(header, columns, self._named("table"))
        return map(self._layouts.checked, in_order(readings, self._context, self._use))

    def records(self, records: Iterable[Mapping[str, object]]) -> Iterator[Batch]:
        """Read each mapping as a JSON record would be."""
        readings = read_records(map(encode, records), Plan("JSON"), self._named("records"))
        return map(self._layouts.checked, in_order(readings, self._context, self._use))

    def _named(self, name: str) -> InputContext:
        self._context.name = name
        self._context.earlier_items = self._layouts.items
        self._context.times.doubt = None  # The call that was in doubt has failed, and took nothing.
        return self._context


def _names(basket: object) -> list[str]:
    if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
        raise BadRecord("no_items", f"a basket must be a list of items, not a {type(basket).__name__}")
    return [item if type(item) is str else _name(item) for item in basket]


def _name(item: object) -> str:
    if isinstance(item, bool) or is_nested(item):
        raise BadRecord("bad_item", f"an item must be text or a number, not {quoted(item)}")
    return cell_text(item)
