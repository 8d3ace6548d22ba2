"""A report's signals, each with its counts before and after the change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import count

import msgspec
import numpy as np

from streammine.model import Signal, SignalStory
from streammine.report.axis import TimeAxis
from streammine.report.sales import DatedSales
from streammine.report.stores import surprise
from streammine.signals.sentences import sentence

_SLIDES_BEFORE, _SLIDES_AFTER, _MOST_SLIDES = 21, 4, 56
"""A signal's chart starts three weeks before the change, and ends soon after it is over or after eight weeks."""


def describe_signals(
    stories: Iterable[SignalStory], sales: DatedSales, fine: TimeAxis, period: TimeAxis
) -> list[dict[str, object]]:
    """The signals said in the period, the clearest of each kind first. Their charts have the slides of `fine`."""
    said = [story for story in stories if period.size and _seconds(story.signal.end) > period.edges[0]]
    stores = {name: store for store, name in enumerate(sales.store_names)}
    baskets_by_store = fine.count_each(sales.times, sales.stores, len(stores))
    all_baskets = baskets_by_store.sum(axis=0)

    def describe(story: SignalStory) -> dict[str, object]:
        signal, over = story.signal, story.over
        rows, baskets = sales.holding(signal.items), all_baskets
        if signal.segment is not None:
            store = stores[signal.segment]
            rows, baskets = rows[sales.stores[rows] == store], baskets_by_store[store]
        counts, since = fine.count(sales.times[rows]), _seconds(signal.since)
        first = max(0, fine.slide_of(since) - _SLIDES_BEFORE)
        last = fine.slide_of(_seconds(over.end)) + _SLIDES_AFTER if over else fine.size
        shown = range(first, min(last, first + _MOST_SLIDES, fine.size))
        slides = [fine.labels[i] | {"count": int(counts[i]), "baskets": int(baskets[i])} for i in shown]
        return _with_text(signal) | {
            "over": over and _with_text(over),
            "slide": period.slide_of(since),
            "slides": slides,
        }

    return [describe(story) for story in _kinds_in_turn(sorted(said, key=_clarity, reverse=True))]


def _kinds_in_turn(stories: list[SignalStory]) -> list[SignalStory]:
    """The first of each kind, then the second of each. Otherwise new products would fill the top."""
    places: defaultdict[str, Iterator[int]] = defaultdict(count)
    return sorted(stories, key=lambda story: next(places[story.signal.kind]))


def _clarity(story: SignalStory) -> float:
    """How far the count was from the expected one, when the signal was said or when it was closed."""
    records = [story.signal, story.over or story.signal]
    return float(surprise(*np.array([(record.count, record.expected) for record in records]).T).max())


def _with_text(signal: Signal) -> dict[str, object]:
    return {**msgspec.to_builtins(signal), "text": sentence(signal)}


def _seconds(time: str | int) -> float:
    return datetime.fromisoformat(str(time)).timestamp()
