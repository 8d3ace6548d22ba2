"""Whether a change in the pooled window is chain-wide."""

from collections.abc import Sequence

import numpy as np

from streammine.mining.arrays import Flags
from streammine.signals.candidates import SCREEN
from streammine.signals.episode_log import EpisodeLog
from streammine.signals.onset import ChangePoint
from streammine.signals.series import differ, poisson_llr, sign_of

_STORE_LLR = 4.0
"""Enough for one store, or for the rest together, to bear out a change that the pooled window has already shown."""
_MOST_STORES = 0.75
"""The share of the stores, by their size, that counts as most of them."""
_CHAIN_PRIOR = 0.25
"""For a rise, the weight of the chain's rate beside a store's own. A store that never sold an item may yet start to."""


def stores_covered(change: ChangePoint, threshold: float, store_logs: Sequence[EpisodeLog | None]) -> int:
    """How many stores a change in the pooled window covers, or 0 if it is a matter for some stores alone.

    Each store is held to its own baseline, so that a store whose upload is missing takes no item away with it.
    """
    series = change.series
    sign = sign_of(change.kind)
    counts, exposures = series.by_store(change.start, series.sales.size)
    counts_before, exposures_before = series.by_store(0, change.start)
    stores = np.flatnonzero((exposures > 0) & (exposures_before > 0))
    weight = _CHAIN_PRIOR if change.kind == "rising" else 0
    prior = exposures_before[stores] / exposures_before.sum() * (counts_before.sum() + 1) * weight
    expected = exposures[stores] * (counts_before[stores] + prior) / exposures_before[stores] / (1 + weight)
    counts = counts[stores]
    sizes = exposures[stores] if change.kind == "rising" else expected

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
        each.signal and not each.ending and sign_of(each.kind) == sign_of(change.kind)
        for each in log.episodes_of(change.series.items)
    )
