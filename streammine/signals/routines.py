"""Changes that come every day or week, in a window that is too short to hold the last time they came.

Such a window cannot have a seasonal baseline. So its candidates are remembered for two weeks, and a change is held
back if the same was a candidate a day, a week or two weeks before.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from streammine.signals.baseline import Basis, earlier_days
from streammine.signals.candidates import SCREEN, Candidate, Thresholds
from streammine.signals.episodes import PastCandidate, SignalState
from streammine.signals.onset import ChangePoint
from streammine.signals.sales import DAY, MAX_SECONDS, WEEK, Sales
from streammine.signals.series import sign_of

_KEPT_SECONDS = 2 * WEEK + DAY
_MAX_KEPT = 2_000
_LEARNING_SECONDS = 1.5 * WEEK
"""What changes in a feed's first days has nothing before it to stand out from, and must come round again."""
_MAX_GAP_SECONDS = WEEK + DAY
"""After a longer gap that has emptied the window, last week is unknown, and the feed is new again."""
_WEEKLY_LAGS = [(WEEK, DAY), (2 * WEEK, DAY)]
_DAILY_LAGS = [(DAY, DAY / 7)]
"""How long before a change a routine would have come, and give or take how much."""


def note_trade(state: SignalState, sales: Sales) -> bool:
    """Note since when the feed has traded without a long gap, and return whether the state has changed."""
    if sales.times is None:
        return False
    before = state.first_time, state.last_time
    gaps = np.flatnonzero(np.diff(sales.times) > MAX_SECONDS)  # A count window holds both sides of a gap.
    first = float(sales.times[gaps[-1] + 1 if len(gaps) else 0])
    if state.first_time is None or first > (state.last_time or first) + _MAX_GAP_SECONDS:
        state.first_time = first
    state.first_time = min(state.first_time, first)
    state.last_time = float(sales.times[-1]) // DAY * DAY
    return before != (state.first_time, state.last_time)


def remember(state: SignalState, candidates: Iterable[Candidate], sales: Sales, thresholds: Thresholds) -> bool:
    """Remember the stronger candidates, forget the oldest, and return whether the state has changed."""
    if sales.times is None:
        return False
    now = float(sales.times[-1])
    kept = [each for each in state.past_candidates if each.until > now - _KEPT_SECONDS]
    is_short = sales.seconds < _KEPT_SECONDS
    strong = [each for each in candidates if each.is_pair or each.llr >= SCREEN * thresholds.item] if is_short else []
    latest = {(each.items, each.sign): each for each in kept}
    for candidate in strong:
        key = (candidate.items, sign_of(candidate.kind))
        since = float(sales.times[candidate.start])
        known = latest.get(key)
        if known and known.until >= since:
            known.since = min(known.since, since)
            known.until = now
        else:
            latest[key] = PastCandidate(*key, since, now)
            kept.append(latest[key])
    has_changed = bool(strong) or len(kept) != len(state.past_candidates)
    state.past_candidates = kept[-_MAX_KEPT:]
    return has_changed


def may_be_routine(change: ChangePoint, states: Sequence[SignalState]) -> bool:
    """Whether a change that could not be held against earlier weeks may be one that comes every day or week."""
    series = change.series
    sales = change.series.sales
    if change.basis is Basis.WEEKS or sales.times is None:
        return False
    since = float(sales.times[change.start])
    now = float(sales.times[-1])
    first_time = min((state.first_time for state in states if state.first_time is not None), default=sales.times[0])
    if since - first_time < _LEARNING_SECONDS and sales.seconds_when_full >= DAY:
        # Nothing has been learnt yet. Only an item that has always sold at these hours, and now does not, is news.
        counts, _ = series.by_period(earlier_days(sales, change.start, sales.size))
        has_always_sold = len(counts) > 1 and counts.min() > counts.max() / 3
        return not (change.kind == "stopped" and has_always_sold)

    def came_before(past: PastCandidate, lag: float, margin: float) -> bool:
        began_alike = past.since - margin <= since - lag <= past.until + margin and past.since < since - lag / 2
        # A weekday item that is still out on Tuesday is news. A rise stays a candidate well after it has ended.
        return began_alike and (change.kind == "rising" or now - lag <= past.until + margin)

    lags = _WEEKLY_LAGS + _DAILY_LAGS if change.basis is Basis.WINDOW else _WEEKLY_LAGS
    return any(
        came_before(past, lag, margin)
        for state in states
        for past in state.past_candidates
        if past.items == series.items and past.sign == sign_of(change.kind)
        for lag, margin in lags
    )
