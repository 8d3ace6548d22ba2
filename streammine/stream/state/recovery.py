"""Building a miner's segments again from stored entries and from the rules that readers hold."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from streammine.errors import SettingsError, StateError
from streammine.model import Rule
from streammine.settings.values import flag, format_extent, parse_extent
from streammine.stream.context import MinerContext
from streammine.stream.log.layout import HAS_COUNTED
from streammine.stream.segment import CountSegment, Segment, new_segment
from streammine.stream.state.chunks import LogChunk, load_log
from streammine.stream.state.stored import FeedState, SegmentState


def restore_segments(
    states: Mapping[str | None, SegmentState], chunks: Mapping[str | None, list[LogChunk]], context: MinerContext
) -> dict[str | None, Segment]:
    """The segments in order of name, each with its log."""
    strays = chunks.keys() - states.keys()
    if strays:
        raise StateError(f"the stored state is damaged: it has baskets of {strays.pop()!r}, but no such segment")
    segments = {}
    for name in sorted(states, key=lambda name: name or ""):
        segment = new_segment(states[name], context)
        segments[name] = segment
        segment.log.kept_from = segment.state.kept_from
        load_log(segment.log, chunks.get(name, []), segment.state.seen)
        segment.move()
        segment.needs_tick = segment.window.bounds.end > -math.inf
    return segments


def check_complete(segment: Segment) -> None:
    """Raise `StateError` if a count window lacks the basket of some place."""
    if isinstance(segment, CountSegment):
        rows = segment.log.snapshot().rows
        start = max(0, segment.window.bounds.start)
        if ((rows["flags"] & HAS_COUNTED > 0) & (rows["stamp"] >= start)).sum() < segment.state.seen - start:
            name = segment.state.segment
            raise StateError(f"the stored state is damaged: baskets{f' of {name!r}' if name else ''} are missing")


def restore_published(segments: dict[str | None, Segment], published: Iterable[Rule], context: MinerContext) -> None:
    """Give each segment the rules that readers hold. One that only has rules is made, so that they can be removed."""
    held_by_readers = defaultdict(list)
    for rule in published:
        held_by_readers[rule.segment].append(rule)
    for name, rules in held_by_readers.items():
        if name not in segments:
            segments[name] = new_segment(SegmentState(name), context)
        segments[name].published.restore(rules)


def shaped_by(context: MinerContext) -> dict[str, str]:
    """The settings that stored baskets depend on."""
    return {"segment_field": context.settings.segment_field or "", **context.basket_options.shaped_by}


def check_fit(feed: FeedState, context: MinerContext) -> None:
    """A shorter window can be cut from the stored one, and any slide will do."""
    kept = parse_extent(feed.window)
    wanted = context.settings.window
    if type(kept) is not type(wanted) or kept < wanted:  # type: ignore[operator]
        raise SettingsError(f"the stored window of {feed.window} cannot serve --window {format_extent(wanted)}")
    for name, before in feed.shaped_by.items():
        now = shaped_by(context).get(name, before)
        if now != before:
            raise SettingsError(
                f"the stored baskets were read with {flag(name)} {before or '(not set)'}, not {now or '(not set)'}"
            )
