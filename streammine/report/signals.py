"""A report's signals, each with its counts before and after the change."""

from collections.abc import Iterable, Mapping

import numpy as np

from streammine.mining.arrays import Rows
from streammine.model import Signal, SignalStory
from streammine.report.axis import TimeAxis
from streammine.report.sales import DatedSales
from streammine.signals.listing import Line, as_lines, described, size
from streammine.signals.sentences import line, position

_SLIDES_BEFORE, _SLIDES_AFTER, _MOST_SLIDES = 21, 4, 91
"""A signal's chart starts three weeks before the change, and ends soon after it is over or after thirteen weeks."""


def describe_signals(
    stories: Iterable[SignalStory], sales: DatedSales, fine: TimeAxis, period: TimeAxis, categories: Mapping[str, str]
) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """The signals said in the period, and the lines that they make for people. Both come largest first.

    A line has the rows of its signals, and a range also its own text and chart. Charts have the slides of `fine`.
    """
    said = [story for story in stories if period.size and position(story.signal.end) > period.edges[0]]
    said.sort(key=lambda story: size([story]), reverse=True)
    row_of = {story.signal.identity: row for row, story in enumerate(said)}
    stores = {name: store for store, name in enumerate(sales.store_names)}
    baskets_by_store = fine.count_each(sales.times, sales.stores, len(stores))
    all_baskets = baskets_by_store.sum(axis=0)

    def rows_of(signal: Signal) -> Rows:
        rows = sales.holding(signal.items)
        return rows if signal.segment is None else rows[sales.stores[rows] == stores[signal.segment]]

    def chart(members: Line) -> list[dict[str, object]]:
        segment = members[0].signal.segment
        baskets = all_baskets if segment is None else baskets_by_store[stores[segment]]
        counts = fine.count(sales.times[np.unique(np.concatenate([rows_of(story.signal) for story in members]))])
        first = max(0, fine.slide_of(min(position(story.signal.since) for story in members)) - _SLIDES_BEFORE)
        ends = (
            fine.slide_of(position(story.over.end)) + _SLIDES_AFTER if story.over else fine.size for story in members
        )
        shown = range(first, min(max(ends), first + _MOST_SLIDES, fine.size))
        return [fine.labels[i] | {"count": int(counts[i]), "baskets": int(baskets[i])} for i in shown]

    def describe_line(members: Line) -> dict[str, object]:
        rows = {"rows": [row_of[story.signal.identity] for story in members]}
        if len(members) == 1:
            return {**rows}
        return rows | {"text": line([story.latest for story in members]), "slides": chart(members)}

    signals = [
        described([story]) | {"slide": period.slide_of(position(story.signal.since)), "slides": chart([story])}
        for story in said
    ]
    return signals, [describe_line(each) for each in sorted(as_lines(said, categories), key=size, reverse=True)]


def stopped_at_the_end(stories: Iterable[SignalStory], sales: DatedSales) -> set[str]:
    """The items that have stopped in all stores and not sold again, even if their signal is no longer followed."""
    stops = (each.signal for each in stories if each.signal.kind == "stopped" and each.signal.segment is None)
    return {
        stop.items[0]
        for stop in stops
        if len(stop.items) == 1 and not np.any(sales.times[sales.holding(stop.items)] >= position(stop.since))
    }
