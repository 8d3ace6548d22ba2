"""Judges what kind of input some line items come from, which no single receipt can show.

The baskets are first tried on a copy of the orders that they meet, and each gets a *likeness* to its order. Then:

| if | the input | and its receipts |
| --- | --- | --- |
| most that meet an order repeat it | overlaps an earlier one | restate their orders, even from a pipe |
| most edit an order | is a file of corrections | are whole, and newer than any export |
| many clash with an order | is renumbered, as another till's file is | belong only to orders at their own time |
"""

from collections.abc import Callable

import numpy as np

from streammine.mining.arrays import Flags, Records
from streammine.model import Operation
from streammine.stream.log.layout import Encoded
from streammine.stream.log.matching import CLASHES, EDITS, LIKENESSES, REPEATS, REWRITES, UNMATCHED

_MANY_CLASHES = 5
_CLASH_SHARE = 0.02
_SURE_CLASH_SHARE = 0.25
"""A batch is renumbered if many of its new receipts clash, or this share of however few."""

Trial = Callable[[Encoded], np.ndarray | None]
"""Gives each basket's likeness, or None if none meets an order."""


class Screening:
    """The judge of one log's input."""

    def __init__(self) -> None:
        self._overlapping_pipe = 0
        """The last pipe that was seen to overlap. Its next batch may be too small to show that again."""

    def screened(self, incoming: Encoded, try_out: Trial) -> Encoded:
        """The baskets, with what has been found out about their inputs."""
        rows = incoming.rows
        is_stated = rows["operation"] == Operation.STATE
        # A topic's lines say nothing of what they cover, and are always added.
        may_overlap = (rows["operation"] == Operation.ADD) & (rows["covered_from"] != -np.inf)
        if not (is_stated.any() or may_overlap.any()):
            return incoming
        incoming = _with_midnights_as_times(incoming)
        likenesses = try_out(_stating(incoming, may_overlap) if may_overlap.any() else incoming)
        if likenesses is None:
            return incoming
        tally = _tally_by_input(rows, likenesses)
        overlaps = _overlaps(rows, likenesses, tally)
        if overlaps.any():
            self._overlapping_pipe = int(rows["pipe"][overlaps][-1]) or self._overlapping_pipe
        if self._overlapping_pipe:
            overlaps |= (rows["pipe"] == self._overlapping_pipe) & (rows["time"] >= rows["covered_from"])
        incoming = _stating(incoming, may_overlap & overlaps)._replace(overlaps=overlaps)
        if _is_renumbered(likenesses[is_stated], is_untimed=bool(np.isnan(rows["time"]).any())):
            return incoming._replace(is_renumbered=True)
        edits = tally[:, EDITS] + tally[:, REWRITES]
        corrects = is_stated & ((edits > 1) & (2 * edits > tally.sum(axis=1))).take(rows["origin"])
        incoming.rows["covered_from"][corrects] = -np.inf
        incoming.rows["covered_to"][corrects] = np.inf
        return incoming


def _with_midnights_as_times(incoming: Encoded) -> Encoded:
    """Midnight is a bare date only in an input that has no other time of day."""
    rows = incoming.rows
    if incoming.is_vague.all() or not incoming.is_vague.any():
        return incoming
    is_timed = np.isin(rows["origin"], rows["origin"][~incoming.is_vague]) & ~np.isnan(rows["time"])
    return incoming._replace(is_vague=incoming.is_vague & ~(is_timed & (rows["operation"] != Operation.WHOLE)))


def _stating(incoming: Encoded, chosen: Flags) -> Encoded:
    """A copy in which the chosen lines restate their orders."""
    rows = incoming.rows.view((np.void, incoming.rows.itemsize)).copy().view(incoming.rows.dtype)
    rows["operation"][chosen] = Operation.STATE
    return incoming._replace(rows=rows)


def _tally_by_input(rows: Records, likenesses: np.ndarray) -> np.ndarray:
    cells = LIKENESSES * (int(rows["origin"].max()) + 1)
    return np.bincount(LIKENESSES * rows["origin"] + likenesses, minlength=cells).reshape(-1, LIKENESSES)


def _overlaps(rows: Records, likenesses: np.ndarray, tally: np.ndarray) -> Flags:
    """For each row, whether its input overlaps. One line alone may be a second of the same, and shows nothing."""
    repeated_lines = np.bincount(rows["origin"], (rows["stop"] - rows["start"]) * (likenesses == REPEATS))
    met = tally.sum(axis=1) - tally[:, UNMATCHED]
    return np.take((2 * tally[:, REPEATS] > met) & (repeated_lines > 1), rows["origin"])


def _is_renumbered(likenesses: np.ndarray, *, is_untimed: bool) -> bool:
    tally = np.bincount(likenesses, minlength=LIKENESSES).tolist()
    alike = tally[REPEATS] + tally[EDITS]
    if tally[REWRITES] > max(alike, 0 if is_untimed else _MANY_CLASHES - 1):
        return True
    others = len(likenesses) - alike
    enough = min(max(_MANY_CLASHES, _CLASH_SHARE * others), _SURE_CLASH_SHARE * others)
    return bool(tally[CLASHES] >= max(1, enough, alike))
