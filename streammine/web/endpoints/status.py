"""/api/status and /api/segments."""

import time

from streammine.settings.values import format_extent
from streammine.web.endpoints.context import Context, Json
from streammine.web.endpoints.queries import Name, Query
from streammine.web.snapshot import HELD_SECONDS


class StatusQuery(Query):
    segment: Name | None = None
    """Any is let through, since only this answer tells a page whether there are segments."""
    hold: str | None = None


def status(context: Context, query: StatusQuery) -> Json:
    """The daemon's state and the segment's last tick. The snapshot is then kept for a while under the name `at`."""
    settings = context.settings
    snapshot = context.snapshot
    pinned = context.latest.pinned
    daemon = context.status.daemon_state()
    answer: Json = {
        "label": context.status.label,
        "healthy": daemon.healthy,
        "ready": daemon.ready,
        "lag": daemon.lag,
        "accepted": daemon.accepted,
        "rejected": daemon.rejected,
        "shards": daemon.shards,
        "window": format_extent(settings.window),
        "slide": format_extent(settings.step),
        "timezone": settings.timezone.key,
        "trend": settings.trend,
        "signals": settings.finds_signals,
        "min_confidence": float(settings.min_confidence),
        "segment_field": settings.segment_field,
        "categories": len(context.catalog.items_by_category),
        "segments": len(snapshot.segments),
    }
    if query.segment in snapshot.segments and not query.at:
        snapshot = pinned.for_segment(query.segment, snapshot)
    if snapshot.segments:
        pinned.pin(snapshot)
        answer["at"] = snapshot.key
    segment = snapshot.segments.get(query.segment)
    if segment:
        tick = segment.tick
        age = time.time() - segment.time
        answer |= {"tick": tick.record, "age": age, "fill": tick.fill, "why_no_rules": tick.why_no_rules}
    held = pinned.get(query.hold) if query.hold else None
    if held:
        pinned.pin(held, HELD_SECONDS)
        answer["held"] = True
    return answer


def segments(context: Context, _: Query) -> Json:
    """The segments that have had a tick, the fullest window first."""
    records = [segment.tick.record for segment in context.segments(None)]
    fullest_first = sorted((-record.baskets, record.segment) for record in records if record.segment is not None)
    return {"segments": [segment for _, segment in fullest_first]}
