"""A report's briefing, and one for each category."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TypeVar

from streammine.mining.arrays import Values
from streammine.model import SignalStory
from streammine.output.briefing import Briefing, Element, too_few_to_tell
from streammine.output.turnover import totals_of
from streammine.report.axis import TimeAxis
from streammine.report.endings import Endings, last_followed
from streammine.rules import BasketSet, Bundle
from streammine.signals.sentences import day_name
from streammine.stream.replay import WINDOW

_Finding = TypeVar("_Finding")
_NO_TIMES = "The baskets have no times, so no change can be dated."


def brief(
    baskets: BasketSet,
    stories: Sequence[SignalStory],
    bundles: Sequence[Bundle],
    categories: Mapping[str, str],
    endings: Endings,
    axis: TimeAxis,
    zone_name: str,
) -> tuple[dict[str, Element], dict[str, str]]:
    """The briefings by category, and the reason where no signal could be found. That of everything is under ""."""
    start, end = axis.span
    # A product that has been gone for months is no longer followed, and is no news.
    stops = endings.stopped_at(end, (story for story in stories if last_followed(story) >= end))
    of_story = _by_category(stories, lambda story: story.signal.items, categories)
    of_stop = _by_category(stops, lambda story: story.signal.items, categories)
    of_bundle = _by_category(bundles, lambda bundle: bundle.items, categories)
    period = [("Period", _period(start, end, axis), f"in {zone_name}")] if axis.size else []
    history = endings.sales.basket_times
    read = _share_read_at_once(history, start, end, baskets.size) if axis.size else 0

    trees = {}
    reasons = {}
    for category, totals in totals_of(baskets, categories).items():
        why = too_few_to_tell(baskets.size * read, totals.best_seller * read) if axis.size else _NO_TIMES
        if why:
            reasons[category or ""] = why
        trees[category or ""] = Briefing(
            totals=totals,
            changes=of_story[category],
            stops=of_stop[category],
            bundles=of_bundle[category],
            categories=categories,
            why_no_signals=why,
            when="at the end",
            remark=" Each is counted in full, also outside the period." if history.size > baskets.size else "",
            tell=endings.statement,
            facts=period + ([("Narrowed to", category, "")] if category else []),
        ).tree()
    return trees, reasons


def _share_read_at_once(history: Values, start: float, end: float, baskets: int) -> float:
    """The share of the period's baskets that one window of the signals holds. It is over 1 for a short period."""
    window = WINDOW.total_seconds()
    if end - start >= window:
        return window / (end - start)
    return int(((end - window <= history) & (history < end)).sum()) / baskets


def _by_category(
    findings: Iterable[_Finding], items: Callable[[_Finding], Sequence[str]], categories: Mapping[str, str]
) -> defaultdict[str | None, list[_Finding]]:
    """Each finding under the categories of its items, and all under None."""
    found: defaultdict[str | None, list[_Finding]] = defaultdict(list)
    for finding in findings:
        for category in {None, *map(categories.get, items(finding))}:
            found[category].append(finding)
    return found


def _period(start: float, end: float, axis: TimeAxis) -> str:
    first = datetime.fromtimestamp(start, axis.calendar.zone)
    last = datetime.fromtimestamp(end - 1, axis.calendar.zone)
    if first.date() == last.date():
        return day_name(last, years=True)
    return f"{day_name(first, years=first.year != last.year)} to {day_name(last, years=True)}"
