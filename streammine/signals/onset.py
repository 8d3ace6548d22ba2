"""Whether a candidate is the start of a change."""

from typing import NamedTuple

from streammine.model import SignalKind
from streammine.signals.baseline import Basis, baseline_for, is_over_a_week, overdispersion
from streammine.signals.candidates import MIN_RISE, SCREEN, STOP_SCREEN, Candidate, Thresholds
from streammine.signals.ending import is_long_rise
from streammine.signals.episodes import Episode
from streammine.signals.history import History
from streammine.signals.sales import Sales
from streammine.signals.series import ItemSeries, Level, PairSeries, Series, differ, one_sided_llr, sign_of

_MIN_ITEM_RATIO, _MIN_PAIR_RATIO = 1.8, 1.5
"""A smaller change is not worth anyone's time, however sure."""
_SHARE_AFTER_OVERDISPERSION = {"rising": 0.7, "falling": 0.7, "stopped": 0.4}
"""The share of the threshold that must be left once the usual ups and downs are allowed for."""
_SHARE_PER_BASKET, _SHARE_UNSCALED = 0.85, 0.5
"""The share of the threshold that an item, and a pair, must reach with other measures of exposure."""
_SHARE_AT_END_OF_RISE = 0.65
"""The share of the threshold for a stop that ends a rise. It had one chance to start there, not one at every sale."""
_MIN_SALES_OF_A_FALL = 20
"""A fall with fewer sales than this was a stop all along, if no more come."""


class ChangePoint(NamedTuple):
    """A change in a series from row `start` on."""

    series: Series
    kind: SignalKind
    start: int
    baseline: Level
    basis: Basis


def threshold_for(candidate: Candidate, thresholds: Thresholds, history: History) -> float:
    """The LLR that this candidate needs."""
    threshold = thresholds.pair if candidate.is_pair else thresholds.item
    ends_a_rise = candidate.kind == "stopped" and any(
        (episode.kind, episode.ending) == ("rising", "back") and history.sales.row_at(episode.until) >= candidate.start
        for episode in history.episodes_of(candidate.items)
    )
    return threshold * _SHARE_AT_END_OF_RISE if ends_a_rise else threshold


def confirm(candidate: Candidate, threshold: float, history: History) -> ChangePoint | None:
    """The candidate's change, if it is new, large, sure, and more than its items do anyway."""
    sales, items, kind, sign = history.sales, candidate.items, candidate.kind, sign_of(candidate.kind)

    # 1. It is new.
    episodes = history.episodes_of(items)
    standing = next((episode for episode in episodes if not episode.ending), None)
    if history.have_both_changed(items, candidate.start) or any(each.found_at > sales.end for each in episodes):
        return None
    if standing and not _may_follow(standing, candidate, sales):
        return None

    # 2. Earlier changes are no part of its baseline, and it starts after them.
    excluded = history.excluded_periods(items, sign, candidate.start)
    if standing:
        excluded.append((0, sales.row_at(standing.since)))
    start = max([candidate.start, *(stop for _, stop in excluded)])
    if kind == "stopped" and sales.count(items, sales.stamps[min(start, sales.size - 1)], sales.end):
        # A wholesale order is a sale too, and a pair that had stopped at the last scan may have sold since.
        start = int(sales.stamps.searchsorted(sales.sold_at(items)[-1], "right"))
    if start >= sales.size:
        return None
    series = history.series(items, excluded)
    if isinstance(series, PairSeries) and kind == "rising":
        # A pair is at most once in a basket, so its count rises by chance less than a Poisson count does.
        threshold *= max(0.5, 1 - series.confidence)

    # 3. It stands out from all the rows before it. This test is the cheapest, and most candidates fail it.
    before, level = series.levels((0, start), (start, sales.size))
    if kind == "rising" and level.sold < MIN_RISE + before.rate * level.exposure:
        return None
    if one_sided_llr(level, before, sign) < threshold * (STOP_SCREEN if kind == "stopped" else SCREEN):
        return None

    # 4. It stands out from its baseline, by more than the series varies from day to day.
    llr, baseline, basis = _against_baseline(series, start, sign, level, before)
    min_ratio = _MIN_PAIR_RATIO if candidate.is_pair else _MIN_ITEM_RATIO
    if llr < threshold or not differ(level.rate, baseline.rate, min_ratio):
        return None
    if llr / overdispersion(series, start, kind) < threshold * _SHARE_AFTER_OVERDISPERSION[kind]:
        return None

    # 5. It does not hang on how exposure is measured.
    if not _holds_with_other_exposures(series, start, sign, threshold):
        return None
    return ChangePoint(series, kind, start, baseline, basis)


def _may_follow(standing: Episode, candidate: Candidate, sales: Sales) -> bool:
    """Whether the candidate could be a further change, and not the standing one again, or its end."""
    since = sales.stamps[candidate.start]
    if standing.kind == "stopped" or since <= standing.since:
        return False
    if candidate.kind != "stopped":
        return candidate.kind == standing.kind and since >= standing.found_at
    if standing.kind == "falling":
        return since >= standing.found_at or standing.count >= _MIN_SALES_OF_A_FALL
    return is_long_rise(standing, since, sales)


def _against_baseline(series: Series, start: int, sign: int, level: Level, before: Level) -> tuple[float, Level, Basis]:
    """The LLR of the rows from `start` on against their baseline, that baseline, and its basis."""
    baseline, basis = baseline_for(series, start, series.sales.size, level, before)
    llr = one_sided_llr(level, baseline, sign)
    if is_over_a_week(series.sales, start, series.sales.size):  # A mix of days is no surer than the sales behind it.
        llr = min(llr, one_sided_llr(level, before, sign))
    return llr, baseline, basis


def _holds_with_other_exposures(series: Series, start: int, sign: int, threshold: float) -> bool:
    size = series.sales.size
    if isinstance(series, ItemSeries):
        # Fuel is bought alone, so lines are a poor guide to it. It must have changed as a share of baskets too.
        per_basket = series.per_basket()
        before, level = per_basket.levels((0, start), (start, size))
        llr, _, _ = _against_baseline(per_basket, start, sign, level, before)
        return llr >= threshold * _SHARE_PER_BASKET
    # Two items that always go together rise as items, and must not rise a third time as a pair.
    assert isinstance(series, PairSeries)
    levels = zip(series.unscaled_levels(start, size), series.unscaled_levels(0, start), strict=True)
    return all(one_sided_llr(level, before, sign) >= threshold * _SHARE_UNSCALED for level, before in levels)
