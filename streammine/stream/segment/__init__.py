"""One store's window, and when it ticks."""

from datetime import timedelta

from streammine.stream.calendar import Calendar
from streammine.stream.context import MinerContext
from streammine.stream.segment.base import Segment, Share, Step, TickDue, TurnedAway
from streammine.stream.segment.by_count import CountSegment
from streammine.stream.segment.by_time import TimeSegment
from streammine.stream.state.stored import SegmentState

__all__ = ["CountSegment", "Segment", "Share", "Step", "TickDue", "TurnedAway", "new_segment"]


def new_segment(state: SegmentState, context: MinerContext) -> Segment:
    """A segment of the kind that the window's settings ask for."""
    window = context.settings.window
    slide = context.settings.step
    if isinstance(window, int) and isinstance(slide, int):
        return CountSegment(state, context, window, slide)
    assert isinstance(window, timedelta) and isinstance(slide, timedelta)
    return TimeSegment(state, context, Calendar(window, slide, context.settings.timezone))
