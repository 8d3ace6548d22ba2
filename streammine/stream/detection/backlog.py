"""Signals in a backlog. It has no ticks, yet a change may come and go within it.

So the miner adds a backlog in *pieces*, and the windows are looked at after each. What is found waits for the next
tick. A piece is a share of the baskets that a look reads, so the looks cost a fixed multiple of reading the backlog:

    a small feed    a piece is about a day of four weeks, and ends with a slide if one is near
    a large feed    a piece is an eighth. While its time windows still fill there is no look, as a later one reads all.

A piece may go on over several calls of `StreamMiner.add`, so it is measured in the baskets that have been accepted.
"""

from datetime import timedelta

import numpy as np

from streammine.mining.arrays import Values
from streammine.signals.sales import MAX_SECONDS
from streammine.signals.schedule import BACKLOG, LARGE_BACKLOG, Trigger
from streammine.stream.detection.detector import SignalDetector
from streammine.stream.segment import Segment

_MIN_LARGE_FEED = 20_000
"""A feed is large if its windows will hold so many baskets in all."""
_MIN_PIECE = 100
_MAX_PIECE_GROWTH = 7
"""A piece has at least so many baskets, and at most so many times what the windows hold."""
_MIN_PIECE_PER_STORE = 8
"""For windows that still fill. They may hold next to nothing, and yet each piece costs a visit to every store."""
_NEARLY_FULL = 15 / 16


class BacklogDetector:
    """Cuts one miner's backlog into pieces, and takes the looks between them."""

    def __init__(self, detector: SignalDetector) -> None:
        self._detector = detector
        self._group = detector.group
        self._member = detector.member
        self._segments = detector.member.segments
        self._counts = detector.member.context.counts
        self._piece = range(0)
        """The values of `counts.accepted` in the present piece."""
        self._seeks_end_of_slide = False

    def piece_size(self, moments: Values) -> int:
        """How many of the backlog's next baskets, which have these times, may be added before `after_piece`."""
        if self._counts.accepted not in self._piece:
            self._start_piece()
        if self._seeks_end_of_slide and self._segments:
            self._end_piece_with_slide(moments)
        return self._piece.stop - self._counts.accepted

    def after_piece(self) -> None:
        """Look at the windows that are due, if the piece is nearly whole. Most calls do nothing."""
        left = self._piece.stop - self._counts.accepted
        if left > len(self._piece) // 8 or not self._segments:
            return
        self._piece = range(0)
        trigger, fill = self._trigger_and_fill()
        if self._may_wait(trigger, fill):
            return
        self._group.look_at_pool(self._member, self._leading_segment(), trigger)
        for segment in self._segments.values():
            self._detector.look(segment, trigger)
            self._group.extend_totals(self._member, segment)

    def _start_piece(self) -> None:
        trigger, fill = self._trigger_and_fill()
        self._seeks_end_of_slide = trigger is BACKLOG and self._member.is_by_time
        share = trigger.min_share * (1 / 2 if trigger is LARGE_BACKLOG else 3 / 2)
        if self._may_wait(trigger, fill):
            until_nearly_full = _NEARLY_FULL / fill - 1 + trigger.min_share / 8
            share = max(share, min(_MAX_PIECE_GROWTH, until_nearly_full))
        size = max(_MIN_PIECE, int(share * self._group.baskets_in_lookback()))
        if fill < _NEARLY_FULL:
            size = max(size, _MIN_PIECE_PER_STORE * len(self._segments))
        self._piece = range(self._counts.accepted, self._counts.accepted + size)

    def _end_piece_with_slide(self, moments: Values) -> None:
        """Move the piece's end to that of a slide, if one is near. A look then sees what that slide's tick would."""
        accepted = self._counts.accepted
        left = self._piece.stop - accepted
        earliest = max(0, left - len(self._piece) // 2)
        near = moments[earliest : left + len(self._piece)]
        if not len(near):
            return
        calendar = next(iter(self._segments.values())).extent().calendar
        in_later_slides = np.flatnonzero(near >= calendar.end_after(float(near[0])))
        if len(in_later_slides):
            self._piece = range(self._piece.start, accepted + earliest + int(in_later_slides[0]))
            self._seeks_end_of_slide = False

    def _trigger_and_fill(self) -> tuple[Trigger, float]:
        """How closely the backlog is looked at, and how full the fullest window is."""
        fill = max((segment.fill() for segment in self._segments.values()), default=0.0)
        is_large = fill and self._group.baskets() / fill >= _MIN_LARGE_FEED
        return LARGE_BACKLOG if is_large else BACKLOG, fill

    def _may_wait(self, trigger: Trigger, fill: float) -> bool:
        """Whether a later look would still read all the baskets that there have been."""
        window = self._member.context.settings.window
        is_read_whole = isinstance(window, timedelta) and window.total_seconds() <= MAX_SECONDS
        return trigger is LARGE_BACKLOG and is_read_whole and fill < _NEARLY_FULL

    def _leading_segment(self) -> Segment:
        """The segment that has come furthest, but for a few whose clocks may be wrong."""
        segments = list(self._segments.values())
        if not self._member.is_by_time:
            return max(segments, key=lambda segment: segment.state.seen)
        segments.sort(key=lambda segment: (segment.state.seen > 0, segment.window.bounds.end))
        passed_over = min(2, len(segments) // 4)
        return segments[-1 - passed_over]
