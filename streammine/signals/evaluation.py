"""One evaluation of one window: it closes the episodes that are over, and opens the new ones."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from streammine.model import Ending, Signal
from streammine.signals import routines
from streammine.signals.candidates import Candidate, Thresholds, item_candidates, moved_to
from streammine.signals.ending import ending_of
from streammine.signals.episodes import Episode, EpisodeLog
from streammine.signals.history import History
from streammine.signals.onset import ChangePoint, confirm, start_stamp, threshold_for
from streammine.signals.pooled import stores_covered
from streammine.signals.sales import Sales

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
    chain_episodes: Callable[[], Sequence[Episode]] = tuple
    """For one store's window: returns the chain-wide episodes."""
    refresh_chain: Callable[[], Sequence[Episode]] = tuple
    """Returns them again, after evaluating the pooled window if it has anything new."""
    store_logs: Sequence[EpisodeLog | None] = ()
    """For the pooled window: the log of each store, by its number."""


def evaluate(
    sales: Sales,
    logs: Sequence[EpisodeLog],
    pairs: Sequence[Candidate],
    thresholds: Thresholds,
    context: EvaluationContext,
) -> None:
    """Close the episodes that are over in any of the logs, and add the new ones to the first."""
    history = History(sales, [episode for log in logs for episode in log.state.episodes], context.chain_episodes())

    # 1. Close the episodes that have ended.
    for log in logs:
        for episode in log.standing:
            if ended := ending_of(episode, history):
                _close(log, episode, *ended, history, context)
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
        history.set_chain_episodes(context.refresh_chain())  # What this store has found may be true of all.
        episode = _new_episode(change, own_log.state.segment, stores, history, context)
        for log in logs:
            for earlier in log.standing:
                if earlier.items == episode.items:
                    _close(log, earlier, "replaced", episode.since, history, context)
        own_log.open(episode)
        history.add(episode)


def _worth_testing(
    candidates: list[Candidate], log: EpisodeLog, history: History, thresholds: Thresholds
) -> Iterator[Candidate]:
    """The candidates, less the items that are sure to fail. Most are back unchanged from the last evaluation."""
    tested_before, log.tested = log.tested, {}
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
) -> Episode:
    """The episode of a change. It has no signal if other signals already say as much."""
    sales, items, names = history.sales, change.series.items, context.display_names
    since = start_stamp(change)
    level = change.series.level(sales.row_at(since), sales.size)
    signal = Signal(
        segment=segment,
        kind=change.kind,
        items=items,
        count=int(level.sold),
        expected=round(change.baseline.rate * level.exposure, 1),
        since=context.label(since),
        end=context.label(sales.end),
        tick=0,
        names=tuple(names.get(item, item) for item in items) if names else None,
        segments=stores,
    )
    is_known = history.stands_chain_wide(items, change.kind) or history.have_both_changed(items, change.start)
    found_at = math.nextafter(float(sales.stamps[-1]), math.inf)
    rate = change.baseline.rate
    return Episode(items, change.kind, since, found_at, signal.count, rate, None if is_known else signal)


def _close(
    log: EpisodeLog, episode: Episode, ending: Ending, until: float, history: History, context: EvaluationContext
) -> None:
    """Close the episode, with the real and the expected sales of its whole length."""
    sales = history.sales
    stop = sales.row_at(episode.found_at if ending == "withdrawn" else until)
    level = history.series(episode.items).level(sales.row_at(episode.since), stop)
    expected = round(history.expected_sales(episode, stop, level), 1)
    log.close(episode, ending, until, context.label(sales.end), count=int(level.sold), expected=expected)
