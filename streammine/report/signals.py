"""A report's signals, each with its counts before and after the change."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from streammine.model import SignalStory
from streammine.report.axis import TimeAxis
from streammine.report.endings import Endings, last_followed
from streammine.signals.listing import Line, as_lines, described, size
from streammine.signals.sentences import position

_SLIDES_BEFORE = 21
_SLIDES_AFTER = 4
_MOST_SLIDES = 91
"""A signal's chart starts three weeks before the change, and ends soon after it is over or after thirteen weeks."""


def in_period(stories: Iterable[SignalStory], period: TimeAxis, history: TimeAxis) -> list[SignalStory]:
    """The changes that went on at some time in the period, whenever they were noticed. The largest comes first."""
    if not period.size:
        return []
    start, end = period.span
    dated = (story for story in stories if position(story.signal.end) > history.edges[0])  # not by a wrong clock
    found = (story for story in dated if position(story.signal.since) < end and last_followed(story) > start)
    return sorted(found, key=lambda story: size([story]), reverse=True)


def describe_signals(
    stories: Sequence[SignalStory], endings: Endings, daily: TimeAxis, period: TimeAxis, categories: Mapping[str, str]
) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """The signals, and the lines that they make for people, the largest first.

    A line has the rows of its signals, and a range also its own text and chart. Charts count by `daily`.
    """
    sales = endings.sales
    row_of = {story.signal.identity: row for row, story in enumerate(stories)}
    stores = {name: store for store, name in enumerate(sales.store_names)}
    baskets_by_store = daily.count_each(sales.basket_times, sales.stores[sales.is_basket], len(stores))
    all_baskets = baskets_by_store.sum(axis=0)

    def chart(members: Line) -> list[dict[str, object]]:
        segment = members[0].signal.segment
        baskets = all_baskets if segment is None else baskets_by_store[stores[segment]]
        counts = daily.count(sales.times_holding((story.signal.items for story in members), segment))
        first = max(0, daily.slide_of(min(position(story.signal.since) for story in members)) - _SLIDES_BEFORE)
        ends = (
            daily.slide_of(position(story.over.end)) + _SLIDES_AFTER if story.over else daily.size for story in members
        )
        shown = range(first, min(max(ends), first + _MOST_SLIDES, daily.size))
        return [daily.labels[i] | {"count": int(counts[i]), "baskets": int(baskets[i])} for i in shown]

    def describe_line(members: Line) -> dict[str, object]:
        line: dict[str, object] = {"rows": [row_of[story.signal.identity] for story in members]}
        if len(members) > 1:
            line |= {"text": endings.sentence(members), "slides": chart(members)}
        return line

    def describe(story: SignalStory) -> dict[str, object]:
        record: dict[str, Any] = described([story])
        is_settled_stop = story.over and (story.over.was, story.over.reason) == ("stopped", "settled")
        if is_settled_stop and endings.next_sale(story.signal) < math.inf:
            record["over"]["reason"] = "back"
        (record["over"] or record)["text"] = endings.sentence([story])
        return record | {"slide": period.slide_of(position(story.signal.since)), "slides": chart([story])}

    signals = list(map(describe, stories))
    return signals, [describe_line(each) for each in sorted(as_lines(stories, categories), key=size, reverse=True)]
