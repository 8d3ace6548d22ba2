"""Compares two parts of a whole input.

A condition is a `--where`, and each side is read with its own. So a side may be any field that `--where` can test, and
a flag on single lines, such as a promotion's, puts just those lines of a basket on its side.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from streammine.baskets import Batch
from streammine.batch.in_memory import WholeInput
from streammine.batch.intake import good_baskets, within_period
from streammine.errors import SettingsError
from streammine.formats import InputSummary, read_catalog
from streammine.formats.catalog import load_catalog
from streammine.formats.records import quoted
from streammine.formats.text.spelling import simplify
from streammine.model import Rejected
from streammine.settings.batch import ComparisonSettings
from streammine.shoppers import Comparison, Purchases
from streammine.shoppers.sides import EmptySide, Sides
from streammine.stream.log import CodeBook

log = logging.getLogger(__name__)

Read = Callable[[ComparisonSettings], Iterable[Batch]]
"""Reads the input from its start, under these settings."""


def compare_whole(
    read: Read, settings: ComparisonSettings, on_rejected: Callable[[Sequence[Rejected]], object]
) -> list[Comparison]:
    """One comparison, or one for each segment that has both sides. A side that names the segments' field pools them."""
    sides = Sides(settings.focus, settings.against, settings.timezone)
    reader = _SideReader(read, settings, on_rejected)
    focus = reader.orders(sides.focus_conditions)
    against = focus
    if sides.against_conditions:
        against = reader.orders(sides.against_conditions)

    fields = [simplify(spec.field) for spec in (settings.focus, settings.against) if spec and spec.field]
    if not settings.segment_field or simplify(settings.segment_field) in fields:
        comparisons = [sides.compare(list(focus.values()), list(against.values()), settings.min_customers)]
    else:
        comparisons = _by_segment(sides, focus, against, settings.min_customers)
    return [_as_shown(each, reader.names, settings.top) for each in comparisons]


def _by_segment(
    sides: Sides, focus: dict[str | None, Purchases], against: dict[str | None, Purchases], min_customers: int
) -> list[Comparison]:
    comparisons = []
    for segment in filter(against.__contains__, focus):
        with suppress(EmptySide):
            comparisons.append(sides.compare([focus[segment]], [against[segment]], min_customers, segment))
    if not comparisons:
        sides.compare(list(focus.values()), list(against.values()), min_customers)  # It says which side is empty.
        raise EmptySide("no segment has baskets on both sides: compare them without --segment-field")
    left_out = len(focus.keys() | against.keys()) - len(comparisons)
    if left_out:
        log.info("segments with baskets on one side only, left out: %s", f"{left_out:,}")
    return comparisons


def _as_shown(comparison: Comparison, names: dict[str, str], top: int | None) -> Comparison:
    named = [structs.replace(each, name=names.get(each.item)) for each in comparison.differences[:top]]
    return replace(comparison, differences=named)


class _SideReader:
    """Reads the sides with one set of ids for items and customers, and passes on each bad record once."""

    def __init__(
        self, read: Read, settings: ComparisonSettings, on_rejected: Callable[[Sequence[Rejected]], object]
    ) -> None:
        self._read = read
        self._settings = settings
        self._on_rejected = on_rejected
        self._codes = CodeBook(settings.timezone, load_catalog(settings).levels)
        self._rejected: set[tuple[str, int]] = set()
        self.names: dict[str, str] = {}

    def orders(self, conditions: tuple[str, ...]) -> dict[str | None, Purchases]:
        """Each segment's orders that meet the conditions."""
        settings = self._settings.model_copy(update={"where": (*self._settings.where, *conditions)})
        summary = InputSummary(read_catalog(settings))
        batches = _without_other_side(self._read(settings), conditions)
        try:
            baskets = within_period(good_baskets(batches, settings, summary, self._reject), settings)
            whole = WholeInput.of(baskets, settings, self._codes)
        except SettingsError as error:
            raise SettingsError(_with_own_flags(str(error), self._settings)) from None
        self.names |= summary.names
        return whole.purchases()

    def _reject(self, records: Sequence[Rejected]) -> None:
        self._on_rejected([each for each in records if (each.source, each.number) not in self._rejected])
        self._rejected.update((each.source, each.number) for each in records)


def _with_own_flags(message: str, settings: ComparisonSettings) -> str:
    """A reader's message about a missing column, with the flag that named it."""
    for flag, spec in ("--focus", settings.focus), ("--against", settings.against):
        if spec and spec.field:
            message = message.replace(f"{quoted(spec.field)} for --where", f"{quoted(spec.field)} for {flag}")
    return message


def _without_other_side(batches: Iterable[Batch], conditions: Sequence[str]) -> Iterator[Batch]:
    """The batches, with no word of the rows that these conditions left to the other side."""
    for batch in batches:
        for condition in conditions:
            batch.left_out.pop(f"outside --where {quoted(condition)}", None)
        yield batch
