"""Tells the log where the exports in a pipe begin, since each may overlap an earlier one.

An export begins with the pipe, and wherever the header comes again, as it does in `cat *.csv`.
"""

import math
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from streammine.baskets import Baskets
from streammine.model import LONGEST_TAB, Operation


@dataclass
class _Export:
    first_line: int
    number: int
    first_key: int = 0
    first_time: float = math.nan


class PipedExports:
    """The exports of one pipe whose lines may yet be read."""

    def __init__(self) -> None:
        self._exports = [_Export(1, 1 + secrets.randbits(30))]

    def begin_at(self, header_lines: Iterable[int]) -> None:
        """Take the lines at which the header has come again since the last call."""
        for line in header_lines:
            if line > self._exports[-1].first_line:  # Rows that wait for their dates are read twice.
                self._exports.append(_Export(line, self._exports[-1].number + 1))

    def note(self, baskets: Baskets) -> None:
        """Fill in the `pipe` and `covered_from` of the line items."""
        rows = baskets.rows
        lines = np.flatnonzero(rows["operation"] == Operation.ADD)
        if baskets.has_line_keys or not len(lines):  # A line with a key of its own is known again by that.
            return
        starts = rows["number"][lines].searchsorted([export.first_line for export in self._exports[1:]])
        for export, own in zip(self._exports, np.split(lines, starts), strict=True):
            if len(own):
                _note_export(rows, own, export)
        del self._exports[: np.count_nonzero(starts < len(lines))]


def _note_export(rows: np.ndarray, lines: np.ndarray, export: _Export) -> None:
    if not export.first_key:
        export.first_key = int(rows["key"][lines[0]])
        export.first_time = float(rows["time"][lines[0]])
    is_first = (rows["key"][lines] == export.first_key) & ~(rows["time"][lines] > export.first_time + LONGEST_TAB)
    rows["pipe"][lines] = export.number
    rows["covered_from"][lines] = np.where(is_first, math.inf, export.first_time)
