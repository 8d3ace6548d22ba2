"""The LLR that a change needs, and the candidates that come near it in a scan."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from streammine.mining.arrays import Records
from streammine.model import SignalKind
from streammine.signals.pair_scan import scan_pairs
from streammine.signals.sales import DAY, WEEK, Sales
from streammine.signals.scan import NO_RANK, RISE, ScanLimits, log_likelihood_ratio, scan_items

SCREEN = 0.75
STOP_SCREEN = 0.5
"""The share of the threshold that a candidate needs against the window at large. Its hours may usually sell more."""
MIN_RISE = 20
"""A rise by fewer baskets is not worth anyone's time, however sure."""
_RISING_PAIR_SCREEN = 0.52
_MIN_RISING_PAIR_SALES = 17
"""These are lower than the above, since a rising pair may pass before pairs are next scanned."""
_SCALED_PAIR_SCREEN = 0.35

_FALSE_ALARMS_A_YEAR = 0.5
"""For items, and as many again for pairs."""
_PAIRS_AT_RISK = 0.25
"""Most of the pairs in a basket are together too seldom ever to give a signal."""
_MIN_THRESHOLD = 14.0
"""A small shop could do with less, but what so few sales show is mostly the whim of one regular."""
_UNTIMED_BASKETS_A_YEAR = 1_000_000
_UNTIMED_WINDOWS_A_YEAR = 13
"""Without times, a year is taken to be the larger of these."""

_KINDS: tuple[SignalKind, ...] = ("rising", "falling", "stopped")


class Thresholds(NamedTuple):
    """The LLR that a change needs, in an item and in a pair, for a whole feed to raise few false alarms.

    Every sale is a chance for a run of luck to start, and the chance that one such run ever reaches an LLR of `h` is
    about `exp(-h)`. So `h` is the logarithm of the feed's sales in a year over the false alarms allowed. It grows with
    items and stores only as their sales do, and not at all with how often windows are evaluated.
    """

    item: float
    pair: float

    @classmethod
    def of(cls, sales: Sales, feed_baskets: int) -> Self:
        """The thresholds for one window of a feed whose windows hold so many baskets in all."""
        baskets = max(1, feed_baskets, sales.size)
        if sales.seconds:
            a_year = baskets * max(1, 365 * DAY / max(1, sales.seconds))
        else:
            a_year = max(_UNTIMED_BASKETS_A_YEAR, _UNTIMED_WINDOWS_A_YEAR * baskets)

        def threshold(chances_a_basket: float) -> float:
            return max(math.log(a_year * max(1, chances_a_basket) / _FALSE_ALARMS_A_YEAR), _MIN_THRESHOLD)

        mean_pairs = float((sales.exposures * (sales.exposures - 1.0)).sum()) / max(1, sales.size) / 2
        return cls(threshold(sales.mean_lines), threshold(max(sales.mean_lines, _PAIRS_AT_RISK * mean_pairs)))


class Candidate(NamedTuple):
    """A change that may have begun at row `start`, whose stamp is `since`."""

    items: tuple[str, ...]
    kind: SignalKind
    start: int
    since: float
    llr: float
    is_ongoing: bool
    """Whether it was found at the window's end, and not at an earlier one."""

    @property
    def is_pair(self) -> bool:
        return len(self.items) > 1


def item_candidates(sales: Sales, thresholds: Thresholds) -> list[Candidate]:
    """The candidates among items. A rise or fall may go back over half the window, and a stop over two thirds."""
    limits = ScanLimits(
        llr=SCREEN * thresholds.item,
        first_row=sales.size // 2,
        stop_llr=STOP_SCREEN * thresholds.item,
        first_stop_row=sales.size // 3,
        min_rise=MIN_RISE,
    )
    return _candidates(scan_items(sales.index, limits), sales)


def pair_candidates(sales: Sales, thresholds: Thresholds, first_new_row: int) -> list[Candidate]:
    """The candidates among pairs, also at earlier ends among the new rows, and the rises that may soon become one."""
    found = scan_pairs(sales.index, _RISING_PAIR_SCREEN * thresholds.pair, SCREEN * thresholds.pair, first_new_row)
    is_rise = found["kind"] == RISE
    is_kept = np.where(is_rise, found["count"] >= _MIN_RISING_PAIR_SALES, found["llr"] >= SCREEN * thresholds.pair)
    found = found[is_kept]
    if sales.times is not None and sales.seconds_when_full <= 2 * WEEK:
        return _candidates(found, sales)  # A short window learns its routines from all of them.
    is_own = [_scaled_llr(change, sales) >= _SCALED_PAIR_SCREEN * thresholds.pair for change in found]
    return _candidates(found[np.array(is_own, np.bool_)], sales)


def moved_to(sales: Sales, candidates: Iterable[Candidate]) -> list[Candidate]:
    """The candidates of an earlier evaluation, with their starts as rows of these sales."""
    moved = (candidate._replace(start=sales.row_at(candidate.since)) for candidate in candidates)
    return [candidate for candidate in moved if candidate.start < sales.size]


def _scaled_llr(pair: np.void, sales: Sales) -> float:
    """A pair's LLR once its commoner item's own sales are allowed for. When that runs out, so do all its pairs."""
    edges = np.array([0, pair["start"], pair["stop"]], np.uint32)
    sold = np.diff(sales.rows_of(sales.name_of(pair["rank"])).searchsorted(edges))
    rates = sold / np.diff(sales.index.exposure_before[edges]).clip(min=1)
    earlier_scale, scale = (rates / max(rates.max(), 1e-12)).tolist()
    count = float(pair["count"])
    earlier_count = float(pair["earlier_count"])
    return log_likelihood_ratio(
        count, pair["exposure"] * scale, earlier_count, pair["earlier_exposure"] * earlier_scale
    )


def _candidates(found: Records, sales: Sales) -> list[Candidate]:
    """What a scan found, by name. Stops come first, and then the strongest, so that a cause precedes its effects."""
    candidates = []
    stamps = sales.stamps
    for llr, rank, partner, kind, row, stop in found[["llr", "rank", "partner", "kind", "start", "stop"]].tolist():
        items = tuple(sorted(sales.name_of(each) for each in (rank, partner) if each != NO_RANK))
        # Baskets with one stamp are in no order, so a change cannot begin among them.
        start = sales.row_at(stamps[row]) if kind == RISE else int(stamps.searchsorted(stamps[row - 1], "right"))
        if start < sales.size:
            candidates.append(Candidate(items, _KINDS[kind], start, float(stamps[start]), llr, stop == sales.size))
    return sorted(candidates, key=lambda each: (each.kind != "stopped", -each.llr, each.items))
