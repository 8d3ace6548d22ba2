"""One evaluation of one window: it closes the episodes that are over, and opens the new ones.

It is a generalised likelihood ratio test for a change in a rate, of unknown size and start, within a window (Lai,
"Sequential changepoint detection in quality control and dynamical systems", JRSS B, 1995). For each item, the start is
taken that best splits its sales into two rates. If the LLR of that split comes near the threshold, it is a candidate,
and must then stand out from the same hours of earlier weeks too. A change that does opens an episode. That stands, and
keeps the change from being said again, until a test of the same kind finds the old rate back.

Here jam is in every third basket, but in none from basket 400 up to basket 600:

>>> from streammine.signals.episodes import SignalState
>>> from streammine.signals.sentences import sentence
>>> from streammine.signals.source import WindowSource
>>> baskets = [["tea", f"cake {n % 50}"] + ["jam"] * (n % 3 == 0 and not 400 <= n < 600) for n in range(700)]
>>> source = WindowSource.of(baskets)
>>> sales = Sales(source, source.sample(), tracked=["jam"])
>>> log = EpisodeLog(SignalState())
>>> context = EvaluationContext(feed_baskets=700, label=int, display_names={})
>>> for end in 400, 550, 580, 700:
...     evaluate(sales.until(end), [log], [], Thresholds(item=14, pair=14), context)
...     print(end, *map(sentence, log.take_signals(tick=0)))
400
550 jam: none sold since basket 400, 50 expected
580
700 jam: selling again after the stop of basket 400: none until basket 600, 67 expected
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec import structs

from streammine.model import Ending, Signal, SubstituteSales
from streammine.signals import routines
from streammine.signals.assortment import Assortment
from streammine.signals.candidates import Candidate, Thresholds, item_candidates, moved_to
from streammine.signals.dating import arrival_stamp, start_stamp
from streammine.signals.ending import ending_of, has_stop_settled
from streammine.signals.episode_log import Closing, EpisodeLog
from streammine.signals.episodes import Episode, Items
from streammine.signals.figures import (
    advanced,
    figures_until,
    money_until,
    opening_money,
    renew_estimate,
    wholesale_factor,
)
from streammine.signals.history import History
from streammine.signals.money import stated
from streammine.signals.onset import ChangePoint, as_stop, confirm, threshold_for
from streammine.signals.pooled import stores_covered
from streammine.signals.sales import Sales
from streammine.signals.series import differ, sign_of

MIN_BASKETS = 100
"""No change is sought in a smaller window."""
_RETEST_GROWTH = 1.1
"""A rise or fall that failed is tested again once its LLR has grown by this factor, and a stop at any growth."""


@dataclass(frozen=True)
class EvaluationContext:
    """What an evaluation needs from outside its window."""

    feed_baskets: int
    """The baskets in all the feed's windows, which share one allowance of false alarms."""
    label: Callable[[float], str | int]
    """Returns a stamp as a signal gives it."""
    display_names: Mapping[str, str]
    seen: int = 0
    """A count of baskets that rises with those of this window."""
    assortments: Sequence[Assortment] = ()
    """Those of all the feed's miners. A look adds to the first."""
    chain_logs: Sequence[EpisodeLog] = ()
    """For one store's window: those of the chain-wide episodes."""
    refresh_chain: Callable[[], None] = lambda: None
    """Evaluates the pooled window, if it has anything new."""
    store_logs: Sequence[EpisodeLog | None] = ()
    """For the pooled window: the log of each store, by its number."""
    substitutes: Callable[[str, float, float], tuple[SubstituteSales, ...]] = lambda *_: ()
    """Returns the substitutes of an item that has sold nothing between two stamps."""


def evaluate(
    sales: Sales,
    logs: Sequence[EpisodeLog],
    pairs: Sequence[Candidate],
    thresholds: Thresholds,
    context: EvaluationContext,
) -> None:
    """Close the episodes that are over in any of the logs, and add the new ones to the first."""
    history = History(sales, partial(_episodes_in, logs), partial(_episodes_in, context.chain_logs))

    # 1. Close the episodes that have ended.
    for log in logs:
        _review_dormant(log, history)
        for episode in log.standing:
            ended = ending_of(episode, history)
            if ended:
                _close(log, episode, *ended, history, context)
            elif episode.signal:
                renew_estimate(episode, history)
                log.is_unsaved = True
        log.seen_when_estimated = context.seen
    if sales.size < MIN_BASKETS:
        return

    # 2. Scan the items for candidates. Pairs cost too much to scan each time, so those of the last scan are tried.
    own_log = logs[0]
    candidates = item_candidates(sales, thresholds) + moved_to(sales, pairs)
    own_log.is_unsaved |= routines.remember(own_log.state, candidates, sales, thresholds)

    for candidate in _worth_testing(candidates, own_log, history, thresholds):
        # 3. Test it against its baseline. It must be no routine and, if the window is pooled, hold across the stores.
        threshold = threshold_for(candidate, thresholds, history)
        change = confirm(candidate, threshold, history)
        if not change or routines.may_be_routine(change, [log.state for log in logs]):
            continue
        stores = stores_covered(change, threshold, context.store_logs) if context.store_logs else None
        if stores == 0:
            continue

        # 4. Open its episode, in place of any that stands for the same items.
        context.refresh_chain()  # What this store has found may be true of all.
        new = _new_episode(as_stop(change), own_log.state.segment, stores, history, context)
        if not new:
            continue
        for log in logs:
            for earlier in log.episodes_of(new.items):
                if not earlier.ending:
                    _close(log, earlier, "replaced", new.since, history, context)
        own_log.open(new)
        history.note_opened(new)


def _episodes_in(logs: Sequence[EpisodeLog], items: Items) -> list[Episode]:
    return [episode for log in logs for episode in log.episodes_of(items)]


def _review_dormant(log: EpisodeLog, history: History) -> None:
    """Wake the dormant stops that have stood long enough, and bring the others' expected sales up to date."""
    sales = history.sales
    if not sales.size:
        return
    if log.dormant:
        rows = log.dormant.rows
        is_settled = has_stop_settled(rows["since"], rows["found_at"], rows["found_time"], sales)
        for episode in log.wake(stop.item for stop in rows["stop"][is_settled]):
            sales.track_unsold(episode.items[0])
        log.is_unsaved = True
    log.state.odometer = advanced(log.state.odometer, history)


def _worth_testing(
    candidates: list[Candidate], log: EpisodeLog, history: History, thresholds: Thresholds
) -> Iterator[Candidate]:
    """The candidates, less the items that are sure to fail. Most are back unchanged from the last evaluation."""
    tested_before = log.tested
    log.tested = {}
    for candidate in candidates:
        items, kind, start, _, llr, _ = candidate
        if candidate.is_pair:
            yield candidate
            continue
        episodes = history.episodes_of(items)
        if llr < thresholds.item and not episodes and not history.sales.is_in_last_day(start):
            continue  # Only a past change or the hour of the day can make the scan understate an LLR.
        key = items, kind, *(episode.ending for episode in episodes)
        if llr > tested_before.get(key, 0) * (1 if kind == "stopped" else _RETEST_GROWTH):
            log.tested[key] = llr
            yield candidate
        else:
            log.tested[key] = min(llr, tested_before[key])


def _new_episode(
    change: ChangePoint, segment: str | None, stores: int | None, history: History, context: EvaluationContext
) -> Episode | None:
    """The episode of a change, unless wholesale orders undo it. It has no signal if others already say as much."""
    sales = history.sales
    series = change.series
    names = context.display_names
    items = series.items
    kind = change.kind
    since = start_stamp(series, kind, change.start, change.baseline)
    arrival: Literal["new", "again"] | None = None
    if kind == "rising" and not series.excluded and (arrived := arrival_stamp(items, since, sales)) is not None:
        has_sold = {each.has_sold(items[0]) for each in context.assortments}
        # An item that another store has sold may be new to this one, or not.
        arrival = "new" if has_sold == {False} else "again" if True in has_sold and segment is None else None
        since = arrived if arrival else since
    level = series.level(sales.row_at(since), sales.size)
    rate = 0.0 if arrival else change.baseline.rate
    count = sales.count(items, since, sales.end)
    expected = rate * level.exposure * wholesale_factor(series, since)
    if sign_of(kind) * (count - expected) <= 0 or not differ(count, expected):
        return None
    signal = Signal(
        segment=segment,
        kind=kind,
        items=items,
        count=count,
        expected=round(expected, 1),
        since=context.label(since),
        end=context.label(sales.end),
        tick=0,
        names=tuple(names.get(item, item) for item in items) if names else None,
        segments=stores,
        arrival=arrival,
    )
    is_known = history.stands_chain_wide(items, kind) or history.have_both_changed(items, change.start)
    if kind == "stopped" and len(items) == 1 and signal.expected and not is_known:
        signal = structs.replace(signal, substitutes=context.substitutes(items[0], since, sales.end) or None)
    episode = Episode(items, kind, since, sales.newest, int(level.sold), rate, None if is_known else signal)
    if episode.signal:
        revenue, episode.basket_amount = opening_money(items, since, sales)
        episode.signal = structs.replace(signal, **stated(revenue, episode.basket_amount, count, expected))
    episode.found_time = None if sales.times is None else float(sales.times[-1])
    renew_estimate(episode, history, expected)
    return episode


def _close(
    log: EpisodeLog, episode: Episode, ending: Ending, until: float, history: History, context: EvaluationContext
) -> None:
    """Close the episode, with the real and the expected sales of its whole length."""
    end = history.sales.end
    # Sales that have left the window are known only in sum, so the figures cannot end among them.
    stated_until = end if ending == "withdrawn" else max(until, episode.counted_from)
    figures = figures_until(episode, stated_until, history)
    over = Closing(figures.count, figures.expected, context.label(stated_until), context.label(end))
    over.revenue = money_until(episode, stated_until, history.sales) if episode.signal else None
    log.close(episode, ending, until, over)
