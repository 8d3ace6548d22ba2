"""Segments as sources for signals: each by itself, and all stores as one pooled time window.

Stores' windows end at different times, so the pooled one takes its bounds from a *leader*, the store whose tick or
backlog has asked for the look. There is none while the leader is far ahead of the rest, or their silence would pass for
a change. Count windows share no stamps, so their baskets are pooled by their own times, over the time that most hold:

    north    [=========================]
    south         [======================]     leader
    east              [===============]
    pooled        [======================]     from the median start to the leader's last basket

>>> north, south, east = np.arange(0.0, 100), np.arange(20.0, 110), np.arange(35.0, 95)
>>> _shared_time([north, south, east], leader=south)
(24.0, 106.0)

Both lie four baskets inside, since a window's first and last times are medians of nine.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, Records, Values
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.sales import END_SAMPLE, first_and_last
from streammine.signals.source import StoreBaskets, WindowSource
from streammine.stream.context import MinerContext
from streammine.stream.log.item_money import NO_ORDERS, money_of
from streammine.stream.segment import Segment

_SPARE_ITEM_IDS = 4096


class Store(NamedTuple):
    """A segment, and the context of its miner."""

    segment: Segment
    context: MinerContext


class PooledWindow(NamedTuple):
    """The stores of a pooled window in the order of its parts, and how its stamps are given in signals."""

    source: WindowSource
    stores: Sequence[Store]
    label: Callable[[float], str | int]


def source_of(store: Store) -> WindowSource:
    """The store's own window."""
    segment, context = store
    extent = segment.extent()
    window = context.settings.window
    start, end = extent.stamps
    return WindowSource(
        read=lambda since: [_read(segment, since)],
        size=segment.window.baskets,
        vocabulary=context.vocabulary,
        start=start,
        end=end,
        span=window if isinstance(window, int) else end - start,
        zone=context.settings.timezone,
        is_by_time=not isinstance(window, int),
        slide_end=extent.calendar.end_after,
        read_money=partial(_read_money, store),
    )


class Pool:
    """Makes pooled windows. Where the stores belong to several miners, it has ids for the items of them all."""

    def __init__(self) -> None:
        self._vocabulary = Vocabulary()

    def window(self, stores: Sequence[Store], leader: Store) -> PooledWindow | None:
        """The stores as one window up to the leader's end, unless most of their baskets would lie outside it."""
        own = source_of(leader)
        if own.is_by_time:
            stores = [store for store in stores if store.segment.window.bounds.end > own.start]
        vocabulary, labels = self._shared_ids(stores)

        def read(since: float) -> Iterator[StoreBaskets]:
            for segment, context in stores:
                part = _read(segment, since)
                yield part._replace(baskets=part.baskets.relabelled(labels[id(context)])) if labels else part

        size = sum(store.segment.window.baskets for store in stores)
        money = partial(_read_pooled_money, stores, own.is_by_time)
        source = partial(
            WindowSource, size=size, vocabulary=vocabulary, zone=own.zone, is_by_time=True, read_money=money
        )
        if own.is_by_time:
            whole = source(read, start=own.start, end=own.end, span=own.span, slide_end=own.slide_end)
            return PooledWindow(whole, stores, leader.segment.label) if _keep_pace(stores, own) else None

        parts = list(read(-np.inf))
        times = [part.times[np.argsort(part.stamps, kind="stable")] for part in parts]
        parts = [part._replace(stamps=part.times) for part in parts]
        start, end = _shared_time(times, times[[store.segment for store in stores].index(leader.segment)])
        all_times = np.concatenate(times)
        if 2 * np.count_nonzero((start <= all_times) & (all_times < end)) <= size:
            return None
        seen = sum(store.segment.state.seen for store in stores)

        def seen_at(time: float) -> int:
            return seen - int(np.count_nonzero(all_times >= time))

        return PooledWindow(source(lambda _: parts, start=start, end=end, span=end - start), stores, seen_at)

    def _shared_ids(self, stores: Sequence[Store]) -> tuple[Vocabulary, dict[int, Ids]]:
        """The vocabulary of the pooled window, and any relabelling that is needed, by the `id` of a context."""
        vocabularies = {id(store.context): store.context.vocabulary for store in stores}
        if len(vocabularies) == 1:
            return stores[0].context.vocabulary, {}
        if len(self._vocabulary) > 2 * sum(len(each.names) for each in vocabularies.values()) + _SPARE_ITEM_IDS:
            self._vocabulary = Vocabulary()
        return self._vocabulary, {key: self._vocabulary.ids_of(own.names) for key, own in vocabularies.items()}


def _read(segment: Segment, since: float) -> StoreBaskets:
    contents = segment.window.contents(since)
    return StoreBaskets(contents.baskets, contents.stamps, contents.times)


def _read_money(store: Store, subjects: Sequence[tuple[str, ...]], since: float) -> list[Records] | None:
    window = store.segment.window
    log = window.log.snapshot()
    if not log.has_money:
        return [NO_ORDERS] * len(subjects) if log.has_one_currency else None
    ids = store.context.vocabulary.ids_of([item for items in subjects for item in items])
    sets = np.split(ids, np.cumsum(list(map(len, subjects)))[:-1])
    return money_of(log, sets, float(max(since, window.bounds.start)), float(window.bounds.end))


def _read_pooled_money(
    stores: Sequence[Store], is_by_time: bool, subjects: Sequence[tuple[str, ...]], since: float
) -> list[Records] | None:
    """The orders of all the stores, with times for stamps."""
    parts = [_read_money(store, subjects, since if is_by_time else -np.inf) for store in stores]
    if any(part is None for part in parts):
        return None
    pooled = [np.concatenate(list(filter(len, each)) or [NO_ORDERS]) for each in zip(*filter(None, parts), strict=True)]
    for orders in () if is_by_time else pooled:
        orders["stamp"] = orders["time"]
    return pooled


def _keep_pace(stores: Sequence[Store], leader: WindowSource) -> bool:
    """Whether the leader's clock is near the others'. Where some have come as far, the rest are stores that closed."""
    ends = np.array([store.segment.window.bounds.end for store in stores])
    sizes = np.array([store.segment.window.baskets for store in stores])
    overlaps = (1 - np.abs(ends - leader.end) / leader.span).clip(min=0)
    return len(stores) > 1 and bool(np.count_nonzero(ends >= leader.end) > 2 or 2 * sizes @ overlaps > sizes.sum())


def _shared_time(windows: Sequence[Values], leader: Values) -> tuple[float, float]:
    """The time that count windows share: from where the median one starts to the leader's last basket.

    It is empty if the baskets have no times, or if that last basket is a whole window ahead of the others.
    """
    known = [times[~np.isnan(times)] for times in windows]
    spans = [(*first_and_last(times), len(times)) for times in known if len(times) >= END_SAMPLE]
    if not spans or not len(leader):
        return 0.0, 0.0
    firsts, lasts, sizes = np.array(spans).T
    start, median_last = np.quantile([firsts, lasts], 0.5, axis=1, weights=sizes, method="inverted_cdf").tolist()
    last = float(np.median(leader[-END_SAMPLE:]))
    return (start, last + 1) if last <= 2 * median_last - start else (0.0, 0.0)
