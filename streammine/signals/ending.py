"""Whether a standing episode has come to an end, and how.

| ending | when |
| --- | --- |
| withdrawn | Late baskets or cancellations show that there never was a change. |
| back | Sales have returned to the baseline. For a stop, that is the first sale. |
| settled | The change has stood for so long that it is the new baseline. |
"""

import math

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.model import Ending
from streammine.signals.baseline import baseline_for
from streammine.signals.dating import end_stamp, next_round_stamp
from streammine.signals.episodes import Episode
from streammine.signals.history import History
from streammine.signals.sales import WEEK, Sales
from streammine.signals.scan import has_change_after, log_likelihood_ratio, strongest_split
from streammine.signals.series import ItemSeries, Level, Series, differ, one_sided_llr, poisson_llr, sign_of

_SETTLED_SHARE = 0.75
_SETTLED_SECONDS = 3 * WEEK
"""A change has become the baseline once it fills this share of the window, or has stood for so long."""
STOP_SECONDS = 8 * WEEK
_UNTIMED_STOP_BASKETS = 150_000
"""An item's stop stands for so long after it was found, and for as long as the window may hold a sale of the item."""
_RECENT_SHARE = 1 / 3
"""A change lasts only if it still shows in this last share of its rows."""
_LEFT_OF_A_RISE = 0.1
"""A rise is gone when less than this share of it is left."""
_LONG_RISE_SHARE = 1 / 3
_RETURN_LLR = 8.0
_NOT_WITHDRAWN_LLR = 4.0
_STILL_CHANGED_LLR = 2.0
"""These are far under a threshold, since only the few standing episodes are tested."""
_RETURN_SCREEN_LLR = 0.75 * _RETURN_LLR


def ending_of(episode: Episode, history: History) -> tuple[Ending, float] | None:
    """How the episode has ended and at which stamp, if it has."""
    sales = history.sales
    if episode.found_at > sales.end or not sales.size:
        return None

    # One without a signal ends with the chain-wide one. A store that is still out is then found again, and reported.
    chain_wide = None if episode.signal else history.last_chain_episode(episode.items)
    if chain_wide and chain_wide.ending in {"back", "withdrawn"}:
        return "back", max(episode.since, chain_wide.until)

    if episode.kind == "stopped":
        return _ending_of_stop(episode, sales)

    # Late baskets or cancellations have taken the change away.
    series = history.series(episode.items)
    start = sales.row_at(episode.since)
    found = sales.row_at(episode.found_at)
    when_found, so_far = series.levels((start, found), (start, sales.size))
    if episode.since >= sales.start and when_found.sold != episode.count:
        expected = max(0.5, episode.baseline_rate * when_found.exposure)
        if poisson_llr(when_found.sold, expected, sign_of(episode.kind)) < _NOT_WITHDRAWN_LLR:
            return "withdrawn", episode.since

    # Sales have returned to the baseline at some row, or have so faded that the whole episode is at it.
    row = _return_row(episode, series, start, history)
    if row is not None:
        return "back", end_stamp(episode.items, float(sales.stamps[row]), sales)
    has_faded = so_far.exposure and found < sales.size and not differ(so_far.rate, episode.baseline_rate)
    if has_faded and not differ(so_far.sold, history.expected_sales(episode, sales.size, so_far)):
        return "back", end_stamp(episode.items, episode.found_at, sales)

    if not _has_settled(episode, sales):
        return None
    row = _faded_from(episode, series, start, history)
    if row is not None:
        return "back", end_stamp(episode.items, float(sales.stamps[row]), sales)
    return "settled", _now(sales)


def _ending_of_stop(episode: Episode, sales: Sales) -> tuple[Ending, float] | None:
    """A stop ends with the first sale. One that comes late shows that it was no stop."""
    sold_at = sales.sold_at(episode.items)
    later = sold_at[sold_at.searchsorted(episode.since) :]
    if len(later):
        return ("withdrawn", episode.since) if later[0] < episode.found_at else ("back", float(later[0]))
    if len(episode.items) > 1:
        return ("settled", _now(sales)) if _has_settled(episode, sales) else None
    found_time = math.nan if episode.found_time is None else episode.found_time
    return ("settled", _now(sales)) if has_stop_settled(episode.since, episode.found_at, found_time, sales) else None


def has_stop_settled(
    since: Values | float, found_at: Values | float, found_time: Values | float, sales: Sales
) -> Flags | bool:
    """Whether an item's stop has stood long enough, or each of many. A time that is not known is NaN."""
    has_left_window = sales.end - since >= sales.window_span
    if not np.any(has_left_window):
        return has_left_window
    has_stood = sales.end - found_at >= _UNTIMED_STOP_BASKETS
    if sales.times is not None:
        seconds = sales.times[-1] - (found_at if sales.is_by_time else found_time)
        has_stood = np.where(np.isnan(seconds), has_stood, seconds >= STOP_SECONDS)
    return has_left_window & has_stood


def _has_settled(episode: Episode, sales: Sales) -> bool:
    found = min(sales.row_at(episode.found_at), sales.size - 1)
    seconds_stood = 0 if sales.times is None else sales.times[-1] - sales.times[found]
    return bool(sales.end - episode.since >= _SETTLED_SHARE * sales.lookback or seconds_stood >= _SETTLED_SECONDS)


def _now(sales: Sales) -> float:
    """The stamp up to which the sales are known. A time window's end may still be hours away."""
    return min(sales.end, next_round_stamp(sales.newest, sales))


def _faded_from(episode: Episode, series: Series, start: int, history: History) -> int | None:
    """The row from which a change has gone, too gently for a test, if its last sales are at the baseline."""
    sales = history.sales
    sign = sign_of(episode.kind)
    recent_row = sales.size - int(_RECENT_SHARE * (sales.size - start))
    whole, recent = series.levels((start, sales.size), (recent_row, sales.size))
    usual = history.expected_sales(episode, sales.size, whole) / max(1, whole.exposure)
    if not recent.exposure or (differ(recent.rate, usual) and sign * (recent.rate - usual) > 0):
        return None
    split = _likeliest_split(series, start, -sign, screen=0.01)
    return split[0] if split else None


def is_long_rise(episode: Episode, until: float, sales: Sales) -> bool:
    """Whether this is a rise so long that an end to all sales is a stock-out, and not just the end of an offer."""
    return episode.kind == "rising" and until - episode.since >= _LONG_RISE_SHARE * sales.lookback


def _return_row(episode: Episode, series: Series, start: int, history: History) -> int | None:
    """The row from which a rise or fall is gone."""
    sales = series.sales
    sign = sign_of(episode.kind)
    split = _likeliest_split(series, start, -sign)
    if not split:
        return None
    row, during, after = split
    if log_likelihood_ratio(*after, *during) < _RETURN_LLR:
        return None
    if not after.sold and is_long_rise(episode, sales.stamps[row], sales):
        return None

    # An item that sells at weekends is not back just because it is Monday, so each side is held to its own baseline.
    past = history.series_before(episode)
    before = past.level(0, start)
    rate_during = _baseline_rate(past, start, row, during, before)
    rate_after = _baseline_rate(past, row, sales.size, after, before)
    if one_sided_llr(Level(after.sold, after.exposure * rate_after / rate_during), during, -sign) < _RETURN_LLR:
        return None
    baseline = Level(rate_after * before.exposure, before.exposure)
    is_still_changed = differ(after.rate, baseline.rate) and sign * (after.rate - baseline.rate) > 0
    if episode.kind == "rising":  # Against a baseline of next to nothing, a single sale would keep a rise standing.
        is_still_changed &= one_sided_llr(after, baseline, sign) > _STILL_CHANGED_LLR
        is_still_changed &= after.rate - baseline.rate > _LEFT_OF_A_RISE * (during.rate - baseline.rate)
    return None if is_still_changed else row


def _likeliest_split(
    series: Series, start: int, sign: int, screen: float = _RETURN_SCREEN_LLR
) -> tuple[int, Level, Level] | None:
    """The row after `start` where sales most likely went up (+1) or down (-1), with the levels before and after it."""
    sales = series.sales
    if isinstance(series, ItemSeries) and not has_change_after(
        series.rows, sales.index.exposure_before, start, sign, screen
    ):
        return None
    # Sales go up at a sale and down just after one, but never among baskets with one stamp.
    sold_at = sales.stamps[series.rows[series.rows.searchsorted(np.uint32(start)) :]]
    rows = sales.stamps.searchsorted(sold_at, "left" if sign > 0 else "right")
    earlier = series.by_period((np.full_like(rows, start), rows))
    later = series.by_period((rows, np.full_like(rows, sales.size)))
    best = strongest_split(*later, *earlier, sign)
    if best < 0:
        return None
    during, after = (Level(float(counts[best]), float(exposures[best])) for counts, exposures in (earlier, later))
    return int(rows[best]), during, after


def _baseline_rate(series: Series, first: int, stop: int, level: Level, before: Level) -> float:
    """The baseline rate of these rows, drawn towards that of the window so that it is never zero."""
    baseline, _ = baseline_for(series, first, stop, level, before)
    return baseline.rate_towards((before.sold + 0.5) / max(1, before.exposure))
