"""What time each file covers, so that the log can tell whether it states an order whole or may have cut it.

The orders of a file's first and last lines may be cut whatever their times.
"""

from collections.abc import Iterable

import numpy as np

from streammine.formats.joining.runs import Columns

_FIRST_ORDERS = 20
_LONG_PAUSE = 3600
_STEADY_ORDERS = 5
"""A file's real start is where so many of its first orders come with no long pause. Any before are late uploads."""


def extents_of(heads: Columns) -> Columns:
    """Return the first and last line and the latest time of each stretch of orders that lie in one file."""
    firsts = np.flatnonzero(np.diff(heads["file"], prepend=-1))
    return {
        "number": np.minimum.reduceat(heads["number"], firsts),
        "last_number": np.maximum.reduceat(heads["last_number"], firsts),
        "last_time": np.fmax.reduceat(heads["last_time"], firsts),
    }


class Coverage:
    """Starts from the extents of all the orders, and is then told of the orders, oldest first."""

    def __init__(self, extents: Iterable[Columns], seams: np.ndarray) -> None:
        """`seams` are the lines after which a further file begins."""
        count = len(seams) + 1
        self._first_numbers = np.full(count, np.iinfo(np.int64).max)
        self._last_numbers = np.zeros(count, np.int64)
        self._ends = np.full(count, np.nan)
        self._starts = np.full(count, np.nan)
        self._has_start = np.zeros(count, bool)
        for each in extents:
            files = seams.searchsorted(each["number"])
            np.minimum.at(self._first_numbers, files, each["number"])
            np.maximum.at(self._last_numbers, files, each["last_number"])
            np.fmax.at(self._ends, files, each["last_time"])

    def note_orders(self, files: np.ndarray, times: np.ndarray) -> None:
        """The first call that has any orders of a file decides where it starts."""
        by_file = np.argsort(files, kind="stable")
        bounds = np.cumsum(np.bincount(files, minlength=len(self._starts)))
        for file, own in enumerate(np.split(by_file, bounds[:-1])):
            if len(own) and not self._has_start[file]:
                self._starts[file] = _real_start(times[own[:_FIRST_ORDERS]])
                self._has_start[file] = True

    def mark(self, rows: np.ndarray, heads: Columns) -> None:
        """Fill in the rows of the baskets of these orders."""
        files = heads["file"]
        is_first = heads["number"] == self._first_numbers[files]
        is_last = heads["last_number"] == self._last_numbers[files]
        rows["covered_from"] = np.where(is_first, np.inf, self._starts[files])
        rows["covered_to"] = np.where(is_last, -np.inf, np.nan_to_num(self._ends, nan=np.inf)[files])


def _real_start(first_times: np.ndarray) -> float:
    longest = max(np.split(first_times, np.flatnonzero(np.diff(first_times) > _LONG_PAUSE) + 1), key=len)
    return float(longest[0] if len(longest) >= _STEADY_ORDERS else first_times[0])
