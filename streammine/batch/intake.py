"""Which baskets of an input are mined: those that are not bad, and lie between `--from` and `--to`."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from streammine.baskets import Baskets, Batch
from streammine.errors import InputError
from streammine.formats import InputSummary
from streammine.model import Rejected
from streammine.settings.batch import ComparisonSettings, WholeSettings
from streammine.settings.period import PeriodSettings

log = logging.getLogger(__name__)

_NO_TIME = "the basket has no time, which --from and --to need: name it with --time-field"


def good_baskets(
    batches: Iterable[Batch],
    settings: WholeSettings | ComparisonSettings,
    summary: InputSummary,
    on_rejected: Callable[[Sequence[Rejected]], object],
) -> Iterator[Baskets]:
    """Yield the baskets, and add the rest to `summary`. Raises `InputError` at a bad record, unless `--skip-bad`.

    Whoever mines once can mend the file and try again, which is why stopping is the default.
    """
    has_period = isinstance(settings, PeriodSettings) and settings.period
    # A limit on length that the user chose is a filter, not a sign of damage.
    wanted_out = "too_many_items" if "max_basket_items" in settings.model_fields_set else None
    segments: set[str | None] = set()
    for batch in map(_reject_untimed, batches) if has_period else batches:
        bad = next((record for record in batch.rejected if record.reason != wanted_out), None)
        if bad and not settings.skip_bad:
            raise InputError(f"{bad.source} line {bad.number}: {bad.detail}. --skip-bad leaves such records out")
        if settings.segment_field and isinstance(settings, PeriodSettings):  # A window rejects further ones itself.
            segments.update(name for name, _ in batch.baskets.by_segment())
            _check_segments(len(segments), settings)
        on_rejected(batch.rejected)
        summary.add(batch)
        if batch.baskets:
            yield batch.baskets
    summary.log_account()


def _check_segments(segments: int, settings: WholeSettings | ComparisonSettings) -> None:
    if segments > settings.max_segments:
        raise InputError(
            f"--segment-field {settings.segment_field} has over {settings.max_segments:,} values: "
            "name the store's field, or raise --max-segments"
        )


def _reject_untimed(batch: Batch) -> Batch:
    is_untimed = np.isnan(batch.baskets.rows["time"])
    untimed = batch.baskets[is_untimed].rejected("no_time", _NO_TIME)
    return replace(batch, baskets=batch.baskets[~is_untimed], rejected=batch.rejected + untimed)


def within_period(batches: Iterable[Baskets], settings: PeriodSettings) -> Iterable[Baskets]:
    """Those of the good baskets that lie in the period, if one is set. Raises `InputError` if all are outside."""
    return _between(batches, *settings.period, settings.timezone) if settings.period else batches


def _between(batches: Iterable[Baskets], start: float, end: float, zone: ZoneInfo) -> Iterator[Baskets]:
    first = math.inf
    last = -math.inf
    inside = 0
    outside = 0
    for baskets in batches:
        times = baskets.rows["time"]
        within = baskets[(start <= times) & (times < end)]
        inside += len(within)
        outside += len(baskets) - len(within)
        first = float(times.min(initial=first))
        last = float(times.max(initial=last))
        yield within
    if outside and not inside:
        days = (datetime.fromtimestamp(time, zone).date() for time in (first, last))
        raise InputError("no basket is within --from and --to: the input runs from {} to {}".format(*days))
    if outside:
        log.info("baskets outside --from and --to, left out: %s", f"{outside:,}")
