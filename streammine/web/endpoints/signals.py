"""/api/signals and /api/counts."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Literal

from pydantic import Field
from werkzeug.exceptions import BadRequest

from streammine.model import SignalKind
from streammine.signals.listing import Line, as_lines, described, size
from streammine.signals.sentences import position
from streammine.stream.slides import SlideCount
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery, Item, Limit, Query


class SignalsQuery(CategoryQuery):
    item: list[Item] = Field(default=[], max_length=20)
    kind: SignalKind | None = None
    sort: Literal["largest", "newest"] = "largest"
    ranges: bool = False
    limit: Limit = 100


def signals(context: Context, query: SignalsQuery) -> Json:
    """The signals that stand, and then those that are over. Those across segments are always included."""
    if not context.settings.finds_signals:
        raise BadRequest("there are no signals, as streammine runs with --no-signals")
    own = [story for segment in context.segments(query.segment) for story in segment.tick.stories]
    found = [
        story
        for story in (*context.snapshot.chain_stories, *own)
        if set(query.item).issubset(story.signal.items) and query.in_category(*story.signal.items)
    ]
    lines: list[Line] = as_lines(found, context.catalog.category_of) if query.ranges else [[each] for each in found]
    kinds = Counter(line[0].signal.kind for line in lines)
    lines = [line for line in lines if query.kind in (None, line[0].signal.kind)]
    order = size if query.sort == "largest" else _last_said
    lines.sort(key=lambda line: (line[0].over is None, order(line)), reverse=True)
    standing = sum(not line[0].over for line in lines)
    listed = list(map(described, lines[: query.limit]))
    return {"total": len(lines), "standing": standing, "kinds": dict(kinds), "signals": listed}


def _last_said(line: Line) -> float:
    return max(position(story.latest.end) for story in line)


class CountsQuery(Query):
    item: list[Item] = Field(min_length=1, max_length=100)


def counts(context: Context, query: CountsQuery) -> Json:
    """The itemset's count in each slide of the window. With no segment named, time windows are summed."""
    if isinstance(context.settings.window, int):  # Each segment numbers its own baskets, so they share no slide.
        segment = context.segment(query.segment)
        return {"slides": segment.tick.slides.counts(query.item) if segment else []}
    return {"slides": _summed([each.tick.slides.counts(query.item) for each in context.segments(query.segment)])}


def _summed(windows: Sequence[Sequence[SlideCount]]) -> list[SlideCount]:
    """The windows' slides added up, oldest first, but for those that have left a window and would be too low."""
    newest_start = max((position(slides[0].start) for slides in windows if slides), default=0)
    by_end: dict[str | int, SlideCount] = {}
    for slide in chain.from_iterable(windows):
        other = by_end.get(slide.end)
        if other:
            start = min(slide.start, other.start, key=position)
            slide = SlideCount(start, slide.end, slide.baskets + other.baskets, slide.count + other.count)
        by_end[slide.end] = slide
    whole = (slide for slide in by_end.values() if position(slide.end) > newest_start)
    return sorted(whole, key=lambda slide: position(slide.end))
