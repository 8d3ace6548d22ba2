"""A look at one window. It evaluates only the few items that may have changed, and mostly there are none.

A look covers every slide since the one before. Say that a backlog has brought Monday to Sunday, and that tea was out
on Wednesday alone. The screen suspects tea at Wednesday's end, and perhaps jam by chance at Friday's. So the window
is copied with just those two items, and evaluated as it was on Wednesday, which opens an episode. From there on it is
evaluated at each day's end, until Thursday's sales close that episode.
"""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from streammine.mining.arrays import Flags
from streammine.signals import routines
from streammine.signals.assortment import sold_before
from streammine.signals.candidates import Candidate, Thresholds, pair_candidates
from streammine.signals.episode_log import EpisodeLog
from streammine.signals.episodes import Episode, SignalState
from streammine.signals.evaluation import MIN_BASKETS, EvaluationContext, evaluate
from streammine.signals.sales import Sales, Scale
from streammine.signals.schedule import Schedule, Steps
from streammine.signals.screening import Screen
from streammine.signals.source import WindowCopy, WindowSource

_ENDS_IN_A_WINDOW = 28
"""Earlier ends are evaluated this close together, or at each slide if those are longer."""


class Monitor:
    """What is kept of one window between looks, to save work. None of it is stored."""

    def __init__(self) -> None:
        self.schedule = Schedule()
        self.screen = Screen()
        self.scale: Scale | None = None
        self.share_in_lookback = 1.0
        """The share of the baskets that are new enough to be read."""
        self._thresholds: Thresholds | None = None
        self._pairs: list[Candidate] = []
        """The candidates of the last scan of pairs."""

    def look(self, source: WindowSource, logs: Sequence[EpisodeLog], context: EvaluationContext, steps: Steps) -> None:
        """Close the episodes that are over in any of the logs, and add the new ones to the first.

        A store's window has one log. The pooled window has one for each miner, since each stores what it has reported.
        """
        log = logs[0]
        looked_until = _looked_until(logs, source)
        for each in logs:
            each.expire(source.start)
        older_items = None
        if steps.scans_pairs or not self.scale:
            older_items = self._scan_pairs(source, log, context, looked_until)
        assert self.scale and self._thresholds
        ends = _ends_after(looked_until, source, self.scale.lookback)
        suspects, dominant = self.screen.suspects(source, ends, self.scale, self._thresholds.item)

        sales = None
        for end, suspected in zip(ends, suspects, strict=True):
            pairs = [pair for pair in self._pairs if pair.since < end]
            if len(suspected) or (steps.reviews and (pairs or any(each.has_standing for each in logs))):
                if sales is None:
                    followed = self._followed_items(logs)
                    items = np.concatenate([*suspects, dominant, source.vocabulary.ids_of(followed)])
                    copied = source.with_only(items)
                    sales = Sales(source, copied, followed, earliest_end=ends[0])
                evaluate(sales.until(end), logs, pairs, self._thresholds, context)
            else:
                log.tested = {}
        for each in logs if sales else ():
            each.make_dormant(_without_trace(each.idle_stops(source.start), copied, source))
        self._pairs = [pair for pair in self._pairs if pair.is_ongoing]
        if older_items is not None and context.assortments:  # Only now, as they may have been new at an earlier end.
            context.assortments[0].enter(older_items, source.vocabulary)
        for each in logs:
            each.forget_before(source.end - 2 * self.scale.lookback)  # A window later, in case the clock goes back.
        if log.state.evaluated_until != source.end:
            log.state.evaluated_until = source.end
            log.is_unsaved = True

    def _scan_pairs(
        self, source: WindowSource, log: EpisodeLog, context: EvaluationContext, looked_until: float
    ) -> Flags:
        """Read all items, which also shows what is usual. Return by id whether each has sold in the older half."""
        copied = source.sample()
        sales = Sales(source, copied, [], earliest_end=min(looked_until, source.end))
        self.scale = sales.scale
        if sales.size:
            self.share_in_lookback = min(1, sales.scale.lookback / (source.end - copied.stamps.min()))
        older_items = sold_before(copied, sales.middle if sales.size else -math.inf, source.vocabulary)
        del copied  # The scan of pairs needs as much memory again.
        self._thresholds = Thresholds.of(sales, max(source.size, context.feed_baskets))
        self._pairs = []
        if sales.size >= MIN_BASKETS:
            self._pairs = pair_candidates(sales, self._thresholds, sales.row_at(looked_until))
            log.is_unsaved |= routines.note_trade(log.state, sales)
        return older_items

    def _followed_items(self, logs: Sequence[EpisodeLog]) -> list[str]:
        standing = [episode.items for log in logs for episode in log.standing]
        return sorted(set().union(*standing, *(pair.items for pair in self._pairs)))


def _without_trace(stops: list[Episode], copied: WindowCopy, source: WindowSource) -> list[Episode]:
    """The stops whose items are in no basket of the copy, even one past the window's end, and on no return."""
    if not stops:
        return []
    is_sold = np.isin(source.vocabulary.ids_of([stop.items[0] for stop in stops]), copied.baskets.items)

    def may_have_money(stop: Episode) -> bool:
        found = source.read_money([stop.items], source.start)
        return not found or len(found[0]) > 0

    return [stop for stop in compress(stops, ~is_sold) if stop.basket_amount is None or not may_have_money(stop)]


def _looked_until(logs: Sequence[EpisodeLog], source: WindowSource) -> float:
    """The end of the window at the last look. Where that is not known of an old feed, nothing is made up for."""

    def of_state(state: SignalState) -> float:
        if state.evaluated_until is not None:
            return state.evaluated_until
        return -math.inf if state.first_time is None else source.end

    return max(source.start, *(of_state(log.state) for log in logs))


def _ends_after(looked_until: float, source: WindowSource, lookback: float) -> list[float]:
    """The ends of slides at which the window has not been looked at, and last its own."""
    step = lookback / _ENDS_IN_A_WINDOW
    stamps = np.arange(source.end - 1.5 * step, max(looked_until, source.end - 2 * lookback), -step)
    ends = {source.slide_end(stamp) for stamp in stamps.tolist()}
    return [*sorted(end for end in ends if end < source.end), source.end]
