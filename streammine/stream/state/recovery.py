"""Building a miner's parts again from stored entries and from the rules that readers hold."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from streammine.errors import SettingsError, StateError
from streammine.model import Rule
from streammine.settings.values import flag, format_extent, parse_extent
from streammine.stream.context import MinerContext
from streammine.stream.segment import CountSegment, Segment, new_segment
from streammine.stream.state import migration, stored
from streammine.stream.state.journal import Journal
from streammine.stream.state.stored import (
    FeedClockState,
    FeedState,
    SegmentClockState,
    SegmentState,
    Stored,
    StoredBasket,
)
from streammine.stream.visits import Visits


class Restored(NamedTuple):
    segments: dict[str | None, Segment]
    clock: FeedClockState
    segment_clocks: list[SegmentClockState]


def restore(context: MinerContext, visits: Visits, values: Mapping[str, bytes], published: Iterable[Rule]) -> Restored:
    """The segments and the clocks. The stored visits go into `visits`."""
    restored = _load(context, visits, values) if values else Restored({}, FeedClockState(), [])
    held_by_readers = defaultdict(list)
    for rule in published:
        held_by_readers[rule.segment].append(rule)
    for name, rules in held_by_readers.items():
        if name not in restored.segments:
            restored.segments[name] = new_segment(SegmentState(name), context)
        restored.segments[name].published.restore(rules)
    return restored


def shaped_by(context: MinerContext) -> dict[str, str]:
    """The settings that stored baskets depend on."""
    return {"segment_field": context.settings.segment_field or "", **context.basket_options.shaped_by}


def _load(context: MinerContext, visits: Visits, values: Mapping[str, bytes]) -> Restored:
    journal = context.journal or Journal()
    feed = stored.unpack(stored.FEED_KEY, values[stored.FEED_KEY], FeedState)
    _check_fit(feed, context)
    states = sorted(_values_of("segment", values, SegmentState), key=lambda state: state.segment or "")
    segments = {state.segment: new_segment(state, context) for state in states}
    newest = _load_windows(journal, values, segments, keep=migration.MAX_ADOPTED if feed.version == 1 else 0)
    if feed.version == 1:
        for name, baskets in newest.items():
            visits.adopt(name, migration.open_baskets(baskets))
        sizes = {name: segment.window.baskets for name, segment in segments.items()}
        return Restored(segments, *migration.clocks_of(values, sizes))
    logs: defaultdict[str | None, list[stored.Visit]] = defaultdict(list)
    for chunk in journal.visits.read(values):
        logs[chunk.segment] += chunk.records
    for name, records in logs.items():
        visits.load(name, records)
    return Restored(segments, feed.clock, _values_of("clock", values, SegmentClockState))


def _load_windows(
    journal: Journal, values: Mapping[str, bytes], segments: Mapping[str | None, Segment], keep: int
) -> dict[str | None, deque[StoredBasket]]:
    """Fill each window from its log, and return the last `keep` records of each."""
    newest: dict[str | None, deque[StoredBasket]] = {name: deque(maxlen=keep) for name in segments}
    merged: Counter[str | None] = Counter()
    for segment in segments.values():
        segment.move()
        segment.needs_tick = True
    for chunk in journal.baskets.read(values):
        if chunk.segment not in segments:
            raise StateError(f"the stored state is damaged: it has baskets of {chunk.segment!r}, but no such segment")
        merged[chunk.segment] += segments[chunk.segment].load(chunk.records)
        newest[chunk.segment] += chunk.records
    for name, segment in segments.items():
        if isinstance(segment, CountSegment) and segment.window.baskets + merged[name] < segment.expected_baskets:
            raise StateError(f"the stored state is damaged: baskets{f' of {name!r}' if name else ''} are missing")
    return newest


def _values_of(kind: str, values: Mapping[str, bytes], as_type: type[Stored]) -> list[Stored]:
    return [stored.unpack(key, value, as_type) for key, value in values.items() if key.startswith(f"{kind}/")]


def _check_fit(feed: FeedState, context: MinerContext) -> None:
    """A shorter window can be cut from the stored one, and any slide will do."""
    kept, wanted = parse_extent(feed.window), context.settings.window
    if type(kept) is not type(wanted) or kept < wanted:  # type: ignore[operator]
        raise SettingsError(f"the stored window of {feed.window} cannot serve --window {format_extent(wanted)}")
    for name, before in feed.shaped_by.items():
        if (now := shaped_by(context).get(name, before)) != before:
            raise SettingsError(
                f"the stored baskets were read with {flag(name)} {before or '(not set)'}, not {now or '(not set)'}"
            )
