"""The counts of an item, an itemset or a rule, period by period over a whole input."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.batch.explain import trees_to_explain
from streammine.batch.typed_rule import KnownItems, Side, is_rule
from streammine.errors import InputError, SettingsError
from streammine.mining.measures import Values
from streammine.model import Basket
from streammine.settings.batch import ExplainSettings
from streammine.settings.values import format_extent
from streammine.stream.calendar import AnyCalendar, Calendar, CountCalendar
from streammine.stream.slides import holding, slide_edges

MAX_PERIODS = 100_000


class PeriodCount(Struct, frozen=True):
    """One period of one segment. `start` and `end` are times, or numbers of baskets."""

    segment: str | None
    start: str | int
    end: str | int
    baskets: int
    count: int


class RulePeriodCount(PeriodCount, frozen=True):
    """The same for a rule. A measure is None where a side is in no basket."""

    antecedent_count: int
    consequent_count: int
    confidence: float | None
    lift: float | None


class PeriodCounts(NamedTuple):
    """The one side of an itemset or the two of a rule, and their counts."""

    sides: tuple[Side, ...]
    periods: list[PeriodCount]


def count_by_period(
    text: str, baskets: Iterable[Basket], every: int | timedelta, settings: ExplainSettings, names: Mapping[str, str]
) -> PeriodCounts:
    """Every period from each segment's first basket to its last, the empty ones too."""
    trees = trees_to_explain(baskets, settings, names)
    known = KnownItems((item for tree in trees for item in tree.vocabulary.names), names, fold_case=settings.fold_case)
    sides = known.read_rule(text) if is_rule(text) else (known.read_items(text),)
    periods: list[PeriodCount] = []
    for tree in trees:
        sets, times, _ = tree.contents()
        if not sets.size:
            continue
        calendar = CountCalendar(every) if isinstance(every, int) else Calendar(every, every, settings.timezone)
        stamps = np.argsort(np.argsort(times, kind="stable")).astype(float) if isinstance(every, int) else times
        edges = _edges(stamps, calendar)
        rows = np.searchsorted(edges[1:-1], stamps, side="right")
        labels = [calendar.format(edge) for edge in edges.tolist()]
        wanted = [(), sum(sides, ()), *(sides if len(sides) > 1 else ())]
        held = (rows[holding(sets, items, tree.vocabulary.names)] for items in wanted)
        counts = [np.bincount(each, minlength=len(edges) - 1).tolist() for each in held]
        periods += _periods(tree.segment, labels, counts)
    return PeriodCounts(sides, periods)


def _edges(stamps: Values, calendar: AnyCalendar) -> Values:
    if isinstance(calendar, CountCalendar):
        start, end = 0.0, float(len(stamps))
    else:
        if untimed := np.count_nonzero(stamps == 0):
            raise InputError(
                f"--every {format_extent(calendar.slide)} needs times, and {untimed:,} of {len(stamps):,} baskets have "
                "none: name the column with --time-field, or give --every a number of baskets"
            )
        start, end = calendar.start_at(stamps.min()), calendar.end_after(stamps.max())
    if (end - start) / calendar.slide_length > MAX_PERIODS:
        raise SettingsError(f"--every gives over {MAX_PERIODS:,} periods: make it longer, or narrow --from and --to")
    return slide_edges(start, end, calendar)


def _periods(segment: str | None, labels: list[str | int], counts: list[list[int]]) -> Iterator[PeriodCount]:
    for start, end, baskets, count, *sides in zip(labels[:-1], labels[1:], *counts, strict=True):
        if not sides:
            yield PeriodCount(segment, start, end, baskets, count)
            continue
        left, right = sides
        confidence, lift = count / left if left else None, count * baskets / (left * right) if left * right else None
        yield RulePeriodCount(segment, start, end, baskets, count, left, right, confidence, lift)
