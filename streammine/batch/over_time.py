"""The counts of an item, an itemset or a rule, period by period over a whole input."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from itertools import repeat, starmap
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streammine.baskets import Baskets
from streammine.batch.explain import read_segments
from streammine.batch.in_memory import InputInMemory
from streammine.batch.typed_rule import is_rule
from streammine.errors import InputError, SettingsError
from streammine.mining.arrays import Rows, Values
from streammine.rules.named_sides import Side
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
    """One period of one segment, for a rule. A measure is None where a side is in no basket."""

    antecedent_count: int
    consequent_count: int
    confidence: float | None
    lift: float | None


class PeriodCounts(NamedTuple):
    """The one side of an itemset or the two of a rule, and their counts."""

    sides: tuple[Side, ...]
    periods: list[PeriodCount]


def count_by_period(
    text: str, baskets: Iterable[Baskets], every: int | timedelta, settings: ExplainSettings, names: Mapping[str, str]
) -> PeriodCounts:
    """Every period from each segment's first basket to its last, the empty ones too."""
    segments, known = read_segments(baskets, settings, names)
    sides = known.read_rule(text) if is_rule(text) else (known.read_items(text),)
    calendar = CountCalendar(every) if isinstance(every, int) else Calendar(every, every, settings.timezone)
    return PeriodCounts(sides, [period for each in segments for period in _count_segment(each, sides, calendar)])


def _count_segment(source: InputInMemory, sides: tuple[Side, ...], calendar: AnyCalendar) -> Iterator[PeriodCount]:
    baskets, _, times = source.contents()
    if not baskets.size:
        return
    edges, period_of_basket = _periods_of(times, calendar)

    def count(items: Side) -> list[int]:
        periods = period_of_basket[holding(baskets, items, source.vocabulary.names)]
        counts: list[int] = np.bincount(periods, minlength=len(edges) - 1).tolist()
        return counts

    labels = [calendar.format(edge) for edge in edges.tolist()]
    periods = zip(repeat(source.segment), labels, labels[1:], count(()), count(sum(sides, ())))
    if len(sides) == 1:
        yield from starmap(PeriodCount, periods)
        return
    for (segment, start, end, size, both), left, right in zip(periods, count(sides[0]), count(sides[1]), strict=True):
        confidence = both / left if left else None
        lift = both * size / (left * right) if left and right else None
        yield RulePeriodCount(segment, start, end, size, both, left, right, confidence, lift)


def _periods_of(times: Values, calendar: AnyCalendar) -> tuple[Values, Rows]:
    """The edges of the periods, and the period of each basket."""
    untimed = np.count_nonzero(np.isnan(times))
    if isinstance(calendar, CountCalendar):
        stamps = np.argsort(np.argsort(np.nan_to_num(times), kind="stable"))  # Each basket's place in order of time.
        start = 0.0
        end = float(len(times))
    elif untimed:
        raise InputError(
            f"--every {format_extent(calendar.slide)} needs times, and {untimed:,} of {len(times):,} baskets have "
            "none: name the column with --time-field, or give --every a number of baskets"
        )
    else:
        stamps = times
        start = calendar.start_at(times.min())
        end = calendar.end_after(times.max())
    if (end - start) / calendar.slide_length > MAX_PERIODS:
        raise SettingsError(f"--every gives over {MAX_PERIODS:,} periods: make it longer, or narrow --from and --to")
    edges = slide_edges(start, end, calendar)
    return edges, np.searchsorted(edges[1:-1], stamps, side="right")
