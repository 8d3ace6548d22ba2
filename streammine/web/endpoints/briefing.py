"""/api/briefing."""

from streammine.model import SignalStory, TickRecord
from streammine.output.briefing import Briefing, is_stop_of_an_item, too_few_to_tell
from streammine.output.turnover import Turnover, totals_of
from streammine.signals.sentences import position
from streammine.stream.stopped import marked_bundle
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import CategoryQuery

_CHOSEN = "chosen"


def briefing(context: Context, query: CategoryQuery) -> Json:
    """The window's briefing, as the tree that the page shows."""
    segment = context.segment(query.segment)
    if not segment:
        return {"briefing": None}
    tick = segment.tick
    by_category = totals_of(tick.baskets, dict.fromkeys(query.category or (), _CHOSEN))
    totals = by_category.get(None if query.category is None else _CHOSEN, Turnover())
    stories = [
        story
        for story in (*context.snapshot.chain_stories, *tick.stories)
        if query.in_category(*story.signal.items) and _touches_window(story, tick.record)
    ]
    why_no_signals = too_few_to_tell(tick.baskets.size, totals.best_seller)
    if not context.settings.finds_signals:
        why_no_signals = "Not looked for, as streammine runs with --no-signals."
    stopped = context.stopped(segment)
    found = Briefing(
        totals=totals,
        changes=stories,
        stops=[story for story in stories if is_stop_of_an_item(story) and not story.over],
        bundles=[marked_bundle(bundle, stopped) for bundle in segment.bundles if query.in_category(*bundle.items)],
        categories=context.catalog.category_of,
        why_no_signals=why_no_signals,
    )
    return {"briefing": found.tree()}


def _touches_window(story: SignalStory, record: TickRecord) -> bool:
    if not story.over:
        return True
    until = story.over.until or story.over.end
    start = record.seen - record.baskets if isinstance(until, int) else record.start
    return start is None or position(until) > position(start)
