"""Finds out whether some receipts are orders of a log again, under other keys.

That happens when the columns that number receipts change between two exports that overlap. Such *twins* have the same
times and items, one receipt after another, so they are sought in *runs* of a few. A small shop also repeats itself by
chance, but then just as often when its baskets are taken in reverse, which tells the two apart.
"""

from collections.abc import Mapping

import numpy as np

from streammine.baskets.columns import Baskets, spans
from streammine.baskets.digests import Digests, combined
from streammine.errors import RepeatedSales
from streammine.mining.arrays import Flags, Ids, Records, Rows, Values
from streammine.stream.log.codes import CodeBook
from streammine.stream.log.layout import HAS_OWN_TIME, NO_KEY, NO_ROW, Encoded
from streammine.stream.log.store import BasketLog

_RECEIPT = np.dtype([("key", "i8"), ("time", "f8"), ("items", "i8")])
_TIMED_RUN, _VAGUE_RUN = 3, 8
_TIMES_CHANCE = 4
_LEAST_SHARE = 0.1


def check_for_twins(baskets: Baskets, codes: CodeBook, logs: Mapping[str | None, BasketLog]) -> None:
    """Raise an input's error as `RepeatedSales` if it has twins, in a log or in the rest of the batch."""
    for error in sorted({origin.error_if_repeated for origin in baskets.origins} - {""}):
        incoming = codes.encode(baskets)
        are_suspect = np.take([origin.error_if_repeated == error for origin in baskets.origins], baskets.rows["origin"])
        for segment, rows in baskets.by_segment():
            if _has_twins(incoming.take(rows), are_suspect.take(rows), logs.get(segment)):
                raise RepeatedSales(error)


def _has_twins(incoming: Encoded, are_suspect: Flags, log: BasketLog | None) -> bool:
    has_key = incoming.rows["key"] != NO_KEY
    suspects = incoming.rows[are_suspect & has_key]
    run = _VAGUE_RUN if incoming.is_vague[are_suspect].all() else _TIMED_RUN
    if len(suspects) <= run:
        return False
    own = _of_rows(suspects, incoming.codes)
    known = _of_rows(incoming.rows[~are_suspect & has_key], incoming.codes)
    if log:
        known = np.append(_of_log(log, own["time"].min(), own["time"].max()), known)
    identities = combined(known["key"], known["time"])
    for key in suspects["key"], suspects["key_on_any_till"]:
        own["key"][np.isin(combined(key, own["time"]), identities)] = NO_KEY  # The log will know these again.
    own = _at_times(own[own["key"] != NO_KEY], known["time"])
    known = _at_times(known, own["time"])
    known_runs = _runs(known["time"], known["items"], run)
    forwards = np.isin(_runs(own["time"], own["items"], run), known_runs).sum()
    backwards = np.isin(_runs(own["time"], own["items"][::-1], run), known_runs).sum()
    return bool(forwards >= max(_TIMES_CHANCE * (backwards + 1), _LEAST_SHARE * len(own)))


def _of_rows(rows: Records, codes: Ids) -> Records:
    return _receipts(rows["key"], np.nan_to_num(rows["time"]), codes, rows["start"], rows["stop"])


def _of_log(log: BasketLog, first: float, last: float) -> Records:
    """The orders between these times, in the order in which they came. No time is 0."""
    rows = log.snapshot().rows
    times = np.where(rows["flags"] & HAS_OWN_TIME, rows["time"], 0)
    chosen = np.flatnonzero((times >= first) & (times <= last) & (rows["replaced_by"] == NO_ROW))
    chosen = chosen[np.argsort(rows["serial"][chosen])]
    starts = rows["start"][chosen].astype(np.int64)
    return _receipts(rows["key"][chosen], times[chosen], log.arrays.codes, starts, log.arrays.rows["start"][chosen + 1])


def _receipts(keys: Digests, times: Values, codes: Ids, starts: Rows, stops: Rows) -> Records:
    """A receipt's items are a bit for each, so that neither the order nor the number of its lines matters."""
    receipts = np.zeros(len(keys), _RECEIPT)
    receipts["key"] = keys
    receipts["time"] = times
    bits = 1 << codes.take(spans(starts, stops - starts)).astype(np.int64) % 61
    np.bitwise_or.at(receipts["items"], np.repeat(np.arange(len(keys)), stops - starts), bits)
    return receipts


def _at_times(receipts: Records, times: Values) -> Records:
    """The receipts at these times, in order. Others would break up the runs."""
    chosen = receipts[np.isin(receipts["time"], times)]
    return chosen.take(np.argsort(chosen["time"], kind="stable"))


def _runs(times: Values, items: Digests, length: int) -> Digests:
    """The distinct digests of so many receipts in a row."""
    receipts = combined(times, items)
    count = max(0, len(receipts) - length + 1)
    return np.unique(combined(*(receipts[at : at + count] for at in range(length))))
