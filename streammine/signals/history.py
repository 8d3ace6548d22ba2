"""What earlier episodes mean for one evaluation: which changes are known, and which rows are no baseline."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec import structs

from streammine.model import SignalKind
from streammine.signals.baseline import baseline_for, is_whole_weeks_before
from streammine.signals.episodes import Episode, Items
from streammine.signals.sales import DOMINANT_SHARE, Sales
from streammine.signals.series import ItemSeries, Level, PairSeries, Period, Series, sign_of

_WEEKS_OF_A_ROUTINE = 2

EpisodesOf = Callable[[Items], list[Episode]]
"""Returns the episodes of an item or a pair."""


class History:
    """A window's sales, with its own episodes and the chain-wide ones by their items."""

    def __init__(self, sales: Sales, own: EpisodesOf, chain_wide: EpisodesOf) -> None:
        self.sales = sales
        self.episodes_of = own
        self._chain_wide = chain_wide
        dominant = np.flatnonzero(sales.index.rows.counts > DOMINANT_SHARE * sales.index.exposure_before[-1])
        self._dominant = {(sales.name_of(rank),) for rank in dominant.tolist()}
        self._changed_dominant = {item for (item,) in self._dominant if self._all_episodes((item,))}

    def note_opened(self, episode: Episode) -> None:
        if episode.items in self._dominant:
            self._changed_dominant.add(episode.items[0])

    def last_chain_episode(self, items: Items) -> Episode | None:
        return max(self._chain_episodes(items), key=lambda each: each.since, default=None)

    def stands_chain_wide(self, items: Items, kind: SignalKind) -> bool:
        """Whether a chain-wide episode stands in which these items went the same way."""
        return any(not each.ending and sign_of(each.kind) == sign_of(kind) for each in self._chain_episodes(items))

    def have_both_changed(self, items: Items, start: int) -> bool:
        """Whether this is a pair whose items have both changed from this row on, as in an offer on the two together."""
        since = self.sales.stamps[start]

        def has_changed(item: str) -> bool:
            episodes = self._all_episodes((item,))
            return any(not each.ending or (each.ending != "settled" and each.until > since) for each in episodes)

        return len(items) > 1 and all(map(has_changed, items))

    def excluded_periods(self, items: Items, sign: int, start: int) -> list[Period]:
        """The rows that are no baseline for a change from `start` on: those of a past change, or before a settled one.

        The same change at the same time of two earlier weeks stays in, or a new routine would be news every week.
        """
        row_at = self.sales.row_at
        periods = []
        weekly = []
        for episode in self._all_episodes(items):
            if episode.ending == "settled":
                periods.append((0, row_at(episode.since)))
            elif episode.ending:
                first = row_at(episode.since)
                periods.append((first, row_at(episode.until)))
                if first and sign_of(episode.kind) == sign and is_whole_weeks_before(self.sales, first, start):
                    weekly.append(periods[-1])
        return periods if len(weekly) < _WEEKS_OF_A_ROUTINE else [each for each in periods if each not in weekly]

    def series(self, items: Items, excluded: Iterable[Period] = ()) -> Series:
        if len(items) > 1:
            return PairSeries(self.sales, items, excluded)
        return ItemSeries(self.sales, items[0], excluded, self._changed_dominant)

    def exposure_from(self, row: int) -> float:
        """The exposure from this row on of an item that has not sold."""
        lines = self.sales.index.exposure_before
        ignored = sum(np.count_nonzero(self.sales.rows_of(item) >= row) for item in self._changed_dominant)
        return float(max(0, lines[self.sales.size] - lines[row] - ignored))

    def series_before(self, episode: Episode) -> Series:
        """The sales of the episode's items up to its start, without their earlier changes."""
        start = self.sales.row_at(episode.since)
        excluded = self.excluded_periods(episode.items, sign_of(episode.kind), start)
        return self.series(episode.items, [*excluded, (start, self.sales.size)])

    def expected_sales(self, episode: Episode, stop: int, level: Level) -> float:
        """The sales that there would have been from the episode's start up to this row, given their real `level`.

        By the end of a long episode most of its baseline has left the window, so its first estimate counts too.
        """
        series = self.series_before(episode)
        start = self.sales.row_at(episode.since)
        baseline, _ = baseline_for(series, start, stop, level, series.level(0, start))
        first_estimate = episode.baseline_rate
        return level.exposure * (baseline.rate_towards(first_estimate) if baseline.sold else first_estimate)

    def _all_episodes(self, items: Items) -> list[Episode]:
        return self.episodes_of(items) + self._chain_episodes(items)

    def _chain_episodes(self, items: Items) -> list[Episode]:
        """The chain-wide episodes that have begun by this window's end. Their own stamps are always times."""
        sales = self.sales
        begun = []
        for each in self._chain_wide(items) if sales.times is not None else ():
            if not sales.is_by_time:
                each = structs.replace(each, since=sales.stamp_at(each.since), until=sales.stamp_at(each.until))
            if each.ending and each.until > sales.end:  # The pooled window has been evaluated further than this one.
                each = structs.replace(each, ending=None)
            if each.since < sales.end:
                begun.append(each)
        return begun
