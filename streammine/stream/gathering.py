"""Holds a live feed's line items for --basket-gap, so that a receipt mostly counts whole from its first tick.

Lines that come later are added to their basket in the log, so letting some go early changes no final result. That is
why one rule will do, with no regard for wrong clocks: lines leave in the order they came, once one is older than the
gap, and take along the other lines of their receipts.
"""

import numpy as np

from streammine.baskets import Baskets
from streammine.baskets.grouping import group_lines
from streammine.model import Operation

_MOST_LINES = 100_000


class Gathering:
    """The lines that wait for more of their receipts."""

    def __init__(self, gap: float, span: float) -> None:
        self.held = Baskets.none()
        self.is_unsaved = False
        self._gap = gap
        self._span = span

    def take(self, baskets: Baskets, received_before: float = -np.inf) -> Baskets:
        """Return what is ready, with the lines of each order in one row. All that came before the time is."""
        is_line = baskets.rows["operation"] == Operation.ADD
        if not (len(self.held) or is_line.any()):
            return baskets
        baskets = Baskets.concatenate([self.held, baskets])
        is_line = baskets.rows["operation"] == Operation.ADD
        lines = baskets[is_line]
        is_ready = self._are_ready(lines, received_before)
        self.is_unsaved |= len(baskets) > len(self.held) or bool(is_ready.any())
        self.held = lines[~is_ready].compact()
        goes_on = ~is_line
        goes_on[is_line] = is_ready
        if not goes_on.any():
            return Baskets.none()
        ready = group_lines(baskets[goes_on], self._span)
        if received_before == np.inf and len(lines):
            _note_end(ready, lines)
        return ready

    def _are_ready(self, lines: Baskets, received_before: float) -> np.ndarray:
        rows = lines.rows
        moments = lines.moments
        is_old = (moments < moments[-1:] - self._gap) | ~(rows["received"] >= received_before)
        is_old[:-_MOST_LINES] = True
        old = np.flatnonzero(is_old)
        if not len(old) or not self._gap:
            return np.full(len(rows), not self._gap)
        leaving = old[-1] + 1
        may_go_on = ~(moments[:leaving] < moments[-1] - self._span)  # Yesterday's receipt may have had the same number.
        is_ready = np.isin(rows["key"], rows["key"][:leaving][may_go_on])
        is_ready[:leaving] = True
        return is_ready


def _note_end(orders: Baskets, last_lines: Baskets) -> None:
    """The end of a pipe, like that of a file, may have cut the order of its last line."""
    last = last_lines.rows[-1]
    if last["pipe"]:
        orders.rows["covered_to"][orders.rows["key"] == last["key"]] = -np.inf
