"""Whether a candidate is the start of a change.

The scan that finds a candidate compares its rows with all those before, and knows nothing else. `confirm` asks what
else could explain it: a change that is already known, the series' usual ups and downs, or the way that exposure is
measured. Its steps run from cheap to costly, and the first that fails drops the candidate.
"""

from typing import NamedTuple

from streammine.model import SignalKind
from streammine.signals.baseline import Basis, baseline_for, is_over_a_week, overdispersion
from streammine.signals.candidates import MIN_RISE, SCREEN, STOP_SCREEN, Candidate, Thresholds
from streammine.signals.ending import is_long_rise
from streammine.signals.episodes import Episode
from streammine.signals.history import History
from streammine.signals.sales import Sales
from streammine.signals.series import ItemSeries, Level, PairSeries, Series, differ, one_sided_llr, sign_of

_MIN_ITEM_RATIO = 1.8
_MIN_PAIR_RATIO = 1.5
"""A smaller change is not worth anyone's time, however sure."""
_SHARE_AFTER_OVERDISPERSION = {"rising": 0.7, "falling": 0.7, "stopped": 0.4}
"""The share of the threshold that must be left once the usual ups and downs are allowed for."""
_SHARE_PER_BASKET = 0.85
_SHARE_UNSCALED = 0.5
"""The share of the threshold that an item, and a pair, must reach with other measures of exposure."""
_SHARE_AT_END_OF_RISE = 0.65
"""The share of the threshold for a stop that ends a rise. It had one chance to start there, not one at every sale."""
_MIN_SALES_OF_A_FALL = 20
"""A fall with fewer sales than this is too little to serve as the baseline of a stop."""
_MIN_LOST_IN_A_FALL = 8
"""Such a fall has become a stop when so many sales are missing even at its own rate."""
_SHARE_OF_A_STOP = 0.5
"""A fall is a stop if the rows after its last sale hold this share of its LLR."""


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
    sales = history.sales
    items = candidate.items
    kind = candidate.kind
    sign = sign_of(candidate.kind)

    # 1. It is new.
    episodes = history.episodes_of(items)
    standing = next((episode for episode in episodes if not episode.ending), None)
    if history.have_both_changed(items, candidate.start) or any(each.found_at > sales.end for each in episodes):
        return None
    if standing and not _may_follow(standing, candidate, sales):
        return None

    # 2. Earlier changes are no part of its baseline, and it starts after them.
    excluded = history.excluded_periods(items, sign, candidate.start)
    start = _after_last_sale(items, sales) if kind == "stopped" else candidate.start
    if standing:
        during = sales.row_at(standing.since), start
        level, after = history.series(items).levels(during, (start, sales.size))
        is_slight_fall = kind == "stopped" and standing.kind == "falling" and level.sold < _MIN_SALES_OF_A_FALL
        if is_slight_fall and level.rate * after.exposure < _MIN_LOST_IN_A_FALL:
            return None
        excluded.append(during if is_slight_fall else (0, during[0]))
    start = max([start, *(stop for _, stop in excluded)])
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


def as_stop(change: ChangePoint) -> ChangePoint:
    """A fall as the stop that it mostly is, or any other change as it is. A slow hour often precedes a stock-out."""
    series = change.series
    size = change.series.sales.size
    start = max(change.start, _after_last_sale(series.items, series.sales))
    whole, last = (
        one_sided_llr(level, change.baseline, -1) for level in series.levels((change.start, size), (start, size))
    )
    is_stop = change.kind == "falling" and start < size and last >= _SHARE_OF_A_STOP * whole
    return change._replace(kind="stopped", start=start) if is_stop else change


def _after_last_sale(items: tuple[str, ...], sales: Sales) -> int:
    """The first row from which no basket holds the items, not even a wholesale order."""
    sold_at = sales.sold_at(items)
    return int(sales.stamps.searchsorted(sold_at[-1], "right")) if len(sold_at) else 0


def _may_follow(standing: Episode, candidate: Candidate, sales: Sales) -> bool:
    """Whether the candidate could be a further change, and not the standing one again, or its end."""
    since = sales.stamps[candidate.start]
    if standing.kind == "stopped" or since <= standing.since:
        return False
    if candidate.kind != "stopped":
        return candidate.kind == standing.kind and since >= standing.found_at
    if standing.kind == "falling":
        return True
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
