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
    unknown = chunks.keys() - states.keys()
    if unknown:
        raise StateError(f"the stored state is damaged: it has baskets of {unknown.pop()!r}, but no such segment")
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
    """Raise `StateError` if a count window lacks some of its baskets."""
    if isinstance(segment, CountSegment):
        rows = segment.log.snapshot().rows
        start = max(0, segment.window.bounds.start)
        is_in_window = (rows["flags"] & HAS_COUNTED > 0) & (rows["stamp"] >= start)
        if is_in_window.sum() < segment.state.seen - start:
            whose = f" of {segment.state.segment!r}" if segment.state.segment else ""
            raise StateError(f"the stored state is damaged: baskets{whose} are missing")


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
    """Raise `SettingsError` unless the stored baskets can serve. A shorter window will do, and any slide."""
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
