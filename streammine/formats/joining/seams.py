"""Finds out whether one input is several exports that were joined, as by `cat`.

A *seam* is a line after which another may begin. A header that comes again marks one. In JSON it is where the
input goes back to runs that it has had, and has them again one after another:

    receipt   1  2  3  4 | 3  4  5  6 | 5  6  7

Pages of one export have seams too, so the parts count as files only if they overlap or are different tills'.
"""

import numpy as np

from streammine.baskets.digests import combined
from streammine.formats.joining.runs import Runs
from streammine.formats.planning.sample import NEARLY_ALL
from streammine.model import DEPARTMENTS_APART

_LONG_REPEAT = 8
"""So many runs that come again in a row are no chance. Two are enough if time has gone back for them."""
_FEWEST_CLASHES = 2
_SHARED_GOODS = 0.1


def seams_at_repeats(runs: Runs) -> np.ndarray:
    """Return the line before each stretch of runs that repeats one since the seam before it."""
    heads = runs.heads
    moments = heads["key"] + heads["time"].view(np.int64)
    if np.diff(np.sort(moments)).all():  # As in most files, which this spares the rest.
        return np.zeros(0, np.int64)
    last_items = runs.lines["item"].take(runs.bounds[1:] - 1)  # An export may begin inside a run.
    in_order = np.argsort(heads["number"], kind="stable")
    times = heads["time"].take(in_order)
    names = combined(heads["key"], heads["segment"], heads["time"], last_items).take(in_order)
    by_name = np.argsort(names, kind="stable")
    is_again = np.diff(names.take(by_name)) == 0
    originals = np.full(len(names), -1)
    originals[by_name[1:][is_again]] = by_name[:-1][is_again]
    goes_on = (np.diff(originals) == 1) & (originals[:-1] >= 0)
    firsts, lasts = np.flatnonzero(np.diff(goes_on, prepend=False, append=False)).reshape(-1, 2).T
    lengths = lasts - firsts + 1
    is_sure = (lengths >= _LONG_REPEAT) | (np.abs(times[lasts] - times[firsts]) > 0)
    if lengths[is_sure].sum() < NEARLY_ALL * np.count_nonzero(is_again):  # Tabs repeat too, but a round at a time.
        return np.zeros(0, np.int64)
    starts = [0]
    for first, last in zip(firsts[is_sure].tolist(), lasts[is_sure].tolist(), strict=True):
        if originals[last] >= starts[-1]:
            starts.append(first + max(0, starts[-1] - int(originals[first])))
    return heads["number"].take(in_order[starts[1:]]).astype(np.int64) - 1


def repeat_each_other(orders: Runs) -> bool:
    """Return whether most orders that are in several files are the same there. One line may be a second of the same."""
    heads = orders.heads
    names = combined(heads["key"], heads["segment"], heads["time"])
    goods = np.add.reduceat(combined(orders.lines["item"], orders.lines["quantity"]), orders.bounds[:-1])
    _, firsts = np.unique(combined(names, goods), return_index=True)
    repeated_lengths = np.delete(heads["length"], firsts)
    met_again = len(names) - len(np.unique(names))
    return bool(2 * len(repeated_lengths) > met_again and repeated_lengths.sum() > 1)


def clash_with_each_other(orders: Runs, span: float) -> bool:
    """Return whether the files sell the same goods in the same hours, and mostly give one number at different times."""
    rows = np.lexsort((orders.heads["time"], orders.heads["segment"], orders.heads["key"]))
    heads = {name: column.take(rows) for name, column in orders.heads.items()}
    meets = (np.diff(heads["key"]) == 0) & (np.diff(heads["segment"]) == 0) & (np.diff(heads["time"]) <= span)
    starts = np.full(int(heads["file"].max()) + 1, np.inf)
    np.fmin.at(starts, heads["file"], heads["time"])
    had_begun = starts.take(heads["file"][1:]) <= heads["time"][:-1]
    is_apart = heads["time"][1:] - heads["last_time"][:-1] > DEPARTMENTS_APART
    clashes = np.count_nonzero(meets & had_begun & is_apart)
    if clashes < _FEWEST_CLASHES or 2 * clashes <= np.count_nonzero(meets):
        return False
    items = orders.lines["item"]
    in_files = combined(items, np.repeat(orders.heads["file"], orders.heads["length"]))
    return len(np.unique(items)) <= (1 - _SHARED_GOODS) * len(np.unique(in_files))
