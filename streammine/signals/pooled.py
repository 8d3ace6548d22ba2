"""The windows of all stores as one, and whether a change in it is chain-wide."""

from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streammine.mining.arrays import Flags, Values
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.mining.vocabulary import Vocabulary
from streammine.signals.candidates import SCREEN
from streammine.signals.episodes import EpisodeLog
from streammine.signals.onset import ChangePoint
from streammine.signals.sales import END_SAMPLE, WindowView, first_and_last
from streammine.signals.series import differ, poisson_llr, sign_of

_STORE_LLR = 4.0
"""Enough for one store, or for the rest together, to bear out a change that the pooled window has already shown."""
_MOST_STORES = 0.75
"""The share of the stores, by their size, that counts as most of them."""
_CHAIN_PRIOR = 0.25
"""For a rise, the weight of the chain's rate beside a store's own. A store that never sold an item may yet start to."""


class StoreWindow(NamedTuple):
    """One store's baskets, the time of each or NaN, and the vocabulary of their ids."""

    baskets: Itemsets
    times: Values
    vocabulary: Vocabulary


def pool(windows: Sequence[StoreWindow], start: float, end: float, zone: ZoneInfo) -> WindowView:
    """The baskets of several stores as one time window. The stores are numbered in this order."""
    vocabularies = {id(window.vocabulary): window.vocabulary for window in windows}
    if len(vocabularies) == 1:
        vocabulary, parts = windows[0].vocabulary, [window.baskets for window in windows]
    else:
        vocabulary = Vocabulary()
        labels = {key: vocabulary.ids_of(own.names) for key, own in vocabularies.items()}
        parts = [window.baskets.relabelled(labels[id(window.vocabulary)]) for window in windows]
    times = np.concatenate([window.times for window in windows])
    stores = np.repeat(np.arange(len(parts)), [part.size for part in parts])
    return WindowView(concatenate(parts), times, None, vocabulary, start, end, end - start, zone, stores)


def shared_time(windows: Sequence[StoreWindow], ticking: StoreWindow) -> tuple[float, float]:
    """The time that count windows share: from where the median one starts to the ticking one's last basket.

    It is empty if the baskets have no times, or if that last basket is a whole window ahead of the others.
    """
    known = [window.times[~np.isnan(window.times)] for window in windows]
    spans = [(*first_and_last(times), len(times)) for times in known if len(times) >= END_SAMPLE]
    if not spans or not len(ticking.times):
        return 0.0, 0.0
    firsts, lasts, sizes = np.array(spans).T
    start, median_last = np.quantile([firsts, lasts], 0.5, axis=1, weights=sizes, method="inverted_cdf").tolist()
    last = float(np.median(ticking.times[-END_SAMPLE:]))
    return (start, last + 1) if last <= 2 * median_last - start else (0.0, 0.0)


def stores_covered(change: ChangePoint, threshold: float, store_logs: Sequence[EpisodeLog | None]) -> int:
    """How many stores a change in the pooled window covers, or 0 if it is a matter for some stores alone.

    Each store is held to its own baseline, so that a store whose upload is missing takes no item away with it.
    """
    series, sign = change.series, sign_of(change.kind)
    counts, exposures = series.by_store(change.start, series.sales.size)
    counts_before, exposures_before = series.by_store(0, change.start)
    stores = np.flatnonzero((exposures > 0) & (exposures_before > 0))
    weight = _CHAIN_PRIOR if change.kind == "rising" else 0
    prior = exposures_before[stores] / exposures_before.sum() * (counts_before.sum() + 1) * weight
    expected = exposures[stores] * (counts_before[stores] + prior) / exposures_before[stores] / (1 + weight)
    counts, sizes = counts[stores], exposures[stores] if change.kind == "rising" else expected

    def has_changed(count: float, expected: float, min_llr: float) -> bool:
        return differ(count, expected) and poisson_llr(count, expected, sign) >= min_llr

    def are_most(is_chosen: list[bool] | Flags) -> bool:
        return bool(sizes[is_chosen].sum() >= _MOST_STORES * sizes.sum())

    if not has_changed(counts.sum(), expected.sum(), SCREEN * threshold):
        return 0
    if are_most([_has_reported(store_logs[store], change) for store in stores.tolist()]):
        return 0
    # It must show in most stores one by one, or else in the others taken together.
    is_clear = np.array([has_changed(*each, _STORE_LLR) for each in zip(counts, expected, strict=True)], np.bool_)
    is_clear_in_most = is_clear.sum() > 1 and are_most(is_clear)
    if not is_clear_in_most and not has_changed(counts[~is_clear].sum(), expected[~is_clear].sum(), _STORE_LLR):
        return 0
    covered = int(np.count_nonzero(sign * (counts - expected) > 0))
    return covered if covered > 1 else 0


def _has_reported(log: EpisodeLog | None, change: ChangePoint) -> bool:
    """Whether a store's own signal of this change stands."""
    return log is not None and any(
        each.signal and each.items == change.series.items and sign_of(each.kind) == sign_of(change.kind)
        for each in log.standing
    )
