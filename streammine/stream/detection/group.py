"""The detectors of all the miners in one process. They share a budget of false alarms, and a pool of their windows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Protocol

import numpy as np

from streammine.mining.measures import Values
from streammine.signals import chain
from streammine.signals.episodes import Items
from streammine.signals.judging import Finding, sign_of
from streammine.signals.look import Occasion, look
from streammine.signals.memory import Episode
from streammine.signals.series import Series
from streammine.signals.watch import Watch
from streammine.stream.context import MinerContext
from streammine.stream.detection.pace import LastLook, Pace
from streammine.stream.segment import Segment

_RECOUNT = 1 / 64
_STORE_IN_BASKETS = 256
"""What a store adds to the cost of a look at the pool, however few baskets it has."""


class Member(Protocol):
    """One miner's detector, as the group sees it."""

    context: MinerContext
    segments: Mapping[str | None, Segment]
    watches: dict[str | None, Watch]
    chain: Watch
    """The signals across stores that this miner has said, and stores."""


class DetectorGroup:
    """The miners whose stores are looked at together."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self._last_look = LastLook()
        self._baskets = self._counted_at = 0

    @property
    def looked_until(self) -> float:
        return max(member.chain.state.looked_until or -math.inf for member in self.members)

    @property
    def store_count(self) -> int:
        return sum(len(member.segments) for member in self.members)

    def stores(self) -> Iterator[tuple[Member, Segment]]:
        return ((member, segment) for member in self.members for segment in member.segments.values())

    def baskets(self) -> int:
        """About how many baskets all windows hold. With thousands of stores an exact count each time is slow."""
        if abs((accepted := self._accepted()) - self._counted_at) >= self._baskets * _RECOUNT:
            self._baskets, self._counted_at = sum(store.window.baskets for _, store in self.stores()), accepted
        return self._baskets

    def chain_episodes(self) -> list[Episode]:
        return [episode for member in self.members for episode in member.chain.state.episodes]

    def look_at_pool(self, caller: Member, segment: Segment, pace: Pace) -> None:
        """Look at all stores together, up to this segment's end. What is new goes to the caller's `chain`."""
        if not self._is_due(caller, segment, pace):
            return
        settings, baskets, stores = caller.context.settings, self.baskets(), list(self.stores())
        scans_pairs, is_by_time = self._last_look.note(self._accepted(), baskets, pace), _is_by_time(caller)
        seen = sum(store.state.seen for _, store in stores)
        if is_by_time:
            stores = [
                (member, store) for member, store in stores if store.window.bounds.end > segment.window.bounds.start
            ]
        contents = [store.window.contents() for _, store in stores]
        times = [each.stamps if is_by_time else each.times for each in contents]
        own_times = next(own for own, (_, store) in zip(times, stores, strict=True) if store is segment)
        start, end = segment.extent().stamps if is_by_time else _common_time(times, own_times)
        windows = [
            (each.baskets, own, member.context.vocabulary)
            for each, own, (member, _) in zip(contents, times, stores, strict=True)
        ]
        view = chain.pool(windows, start, end, settings.timezone)
        inside = np.count_nonzero((start <= view.times) & (view.times < end))
        if 2 * inside <= min(baskets, len(view.times)) and not (is_by_time and self._is_usual_end(end)):
            return  # This store's clock is far from the others', or the baskets have no times.
        label = segment.label if is_by_time else lambda time: seen - int(np.count_nonzero(view.times >= time))
        breadth = partial(_breadth, [member.watches.get(store.state.segment) for member, store in stores])
        watches = [caller.chain, *(member.chain for member in self.members if member is not caller)]
        look(view, watches, Occasion(baskets, scans_pairs, label, caller.context.display_names, breadth=breadth))
        if is_by_time and end != caller.chain.state.looked_until:
            caller.chain.state.looked_until, caller.chain.is_unsaved = end, True

    def _is_due(self, caller: Member, segment: Segment, pace: Pace) -> bool:
        if (stores := self.store_count) < 2:
            return False
        if _is_by_time(caller):
            # A store ends its slide when it next sells something, which may be days after the others have.
            end, looked_until = segment.window.bounds.end, self.looked_until
            if end < looked_until or (end == looked_until and not pace.is_in_mid_slide):
                return False
        return self._last_look.is_due(self._accepted(), max(self.baskets(), stores * _STORE_IN_BASKETS), pace)

    def _is_usual_end(self, end: float) -> bool:
        """Whether other stores have come as far, though most baskets lie in the windows of some that have closed."""
        return sum(store.window.bounds.end >= end for _, store in self.stores()) > 2

    def _accepted(self) -> int:
        return sum(member.context.counts.accepted for member in self.members)


def _is_by_time(member: Member) -> bool:
    return isinstance(member.context.settings.window, timedelta)


def _breadth(watches: Sequence[Watch | None], series: Series, items: Items, finding: Finding, threshold: float) -> int:
    def has_said(watch: Watch | None) -> bool:
        said = (each for each in watch.standing if each.signal) if watch else ()
        return any(each.items == items and sign_of(each.kind) == sign_of(finding.kind) for each in said)

    return chain.breadth(series, finding, threshold, [at for at, watch in enumerate(watches) if has_said(watch)])


def _common_time(times: Sequence[Values], calling: Values) -> tuple[float, float]:
    """The time that count windows share: from where the middle one starts to the calling one's last basket."""
    known = [own[~np.isnan(own)] for own in times]
    # Nothing has checked the times of a count window, and one till's clock may be years out. Hence the medians.
    ends = [(np.sort(own[:9])[4], np.sort(own[-9:])[4], len(own)) for own in known if len(own) >= 9]
    if not ends or not len(calling):
        return 0.0, 0.0
    firsts, lasts, sizes = np.array(ends).T
    start, usual_last = np.quantile([firsts, lasts], 0.5, axis=1, weights=sizes, method="inverted_cdf").tolist()
    last = float(np.median(calling[-9:]))
    return (start, last + 1) if last <= 2 * usual_last - start else (0.0, 0.0)
