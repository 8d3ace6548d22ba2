"""Judges what kind of input some line items come from, which no single receipt can show.

The baskets are first tried on a copy of the orders that they meet, and each gets a *likeness* to its order. Then:

| if | the input | and its receipts |
| --- | --- | --- |
| most that meet an order repeat it | overlaps an earlier one | restate their orders, even from a pipe |
| most complement an order | is one of several `departments` | add their lines to the others' |
| most edit an order | is a file of corrections | are whole, and newer than any export |
| many clash with an order | is renumbered, as another till's file is | belong only to orders at their own time |
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streammine.baskets import copy_rows
from streammine.mining.arrays import Flags, Records
from streammine.model import Operation
from streammine.stream.log.departments import find_split
from streammine.stream.log.layout import Encoded
from streammine.stream.log.matching import CLASHES, COMPLEMENTS, EDITS, LIKENESSES, REPEATS, REWRITES, UNMATCHED

_MANY_CLASHES = 5
_CLASH_SHARE = 0.02
_SURE_CLASH_SHARE = 0.25
"""A batch is renumbered if many of its new receipts clash, or this share of however few."""

_JOINED = (
    "receipts have the numbers of another file's and none of their items. They count as more lines of those, "
    "as in a file for each department. If they are corrections, leave the old lines out of the other file"
)
_KEPT_APART = (
    "receipts have the numbers of another file's and none of their items. They count as another till's, since too few "
    "show otherwise. If each file has one department's lines, put them into one file"
)

Trial = Callable[[Encoded], Records | None]
"""Gives each basket's `RESULT`, or None if none meets an order."""


class Notice(NamedTuple):
    """What a user should know of a verdict, and the first row that it is about."""

    row: int
    message: str
    is_sure: bool


class Screening:
    """The judge of one log's input."""

    def __init__(self) -> None:
        self._overlapping_pipe = 0
        """The last pipe that was seen to overlap. Its next batch may be too small to show that again."""
        self._has_been_split = False
        """The same holds for files that are split by department."""
        self.notice: Notice | None = None
        """That for the last baskets, if they may be a department's."""

    def screened(self, incoming: Encoded, try_out: Trial, *, has_lines: bool) -> Encoded:
        """The baskets, with what has been found out about their inputs."""
        self.notice = None
        if not has_lines:
            return incoming
        rows = incoming.rows
        is_stated = rows["operation"] == Operation.STATE
        # A topic's lines say nothing of what they cover, and are always added.
        may_overlap = (rows["operation"] == Operation.ADD) & (rows["covered_from"] != -np.inf)
        if not (is_stated.any() or may_overlap.any()):
            return incoming
        incoming = _with_midnights_as_times(incoming)
        results = try_out(_stating(incoming, may_overlap) if may_overlap.any() else incoming)
        if results is None:
            return incoming
        likenesses = _with_scattered_rewrites_as_edits(rows, results)
        tally = _tally_by_input(rows, likenesses)
        overlaps = _overlaps(rows, likenesses, tally)
        if overlaps.any():
            self._overlapping_pipe = int(rows["pipe"][overlaps][-1]) or self._overlapping_pipe
        if self._overlapping_pipe:
            overlaps |= (rows["pipe"] == self._overlapping_pipe) & (rows["time"] >= rows["covered_from"])
        incoming = _stating(incoming, may_overlap & overlaps)._replace(overlaps=overlaps)
        is_untimed = bool(np.isnan(rows["time"]).any())
        is_renumbered = _is_renumbered(likenesses[is_stated], is_untimed=is_untimed)
        if split := find_split(incoming, results, is_stated):
            self._has_been_split |= split.is_beyond_chance
            is_split = self._has_been_split or split.is_together or not is_renumbered
            row = int(split.complements.argmax())
            self.notice = Notice(row, _JOINED if is_split else _KEPT_APART, is_sure=self._has_been_split)
            if is_split:
                incoming = incoming._replace(is_split=True)
                likenesses = np.where(split.complements, COMPLEMENTS, likenesses)
                tally = _tally_by_input(rows, likenesses)
                is_renumbered = _is_renumbered(likenesses[is_stated], is_untimed=is_untimed)
        if is_renumbered:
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


def _with_scattered_rewrites_as_edits(rows: Records, results: Records) -> np.ndarray:
    """The likenesses. A date cannot tell a correction from another till's receipt, but a whole input can.

    A till gives one number after another. Corrections pick an order here and there, and mostly keep some of its items.
    """
    likenesses: np.ndarray = results["likeness"].copy()
    for origin in np.unique(rows["origin"][likenesses == REWRITES]).tolist():
        meets = (rows["origin"] == origin) & (likenesses != UNMATCHED)
        gaps = np.diff(np.sort(results["serial"][meets]))
        is_scattered = len(gaps) > 1 and 2 * np.count_nonzero(gaps > 1) > len(gaps)
        if is_scattered and results["contrast"]["shares"][meets].mean() > 1 / 2:
            likenesses[meets & (likenesses == REWRITES)] = EDITS
    return likenesses


def _stating(incoming: Encoded, chosen: Flags) -> Encoded:
    """A copy in which the chosen lines restate their orders."""
    rows = copy_rows(incoming.rows)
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
    alike = tally[REPEATS] + tally[EDITS] + tally[COMPLEMENTS]
    if tally[REWRITES] > max(alike, 0 if is_untimed else _MANY_CLASHES - 1):
        return True
    others = len(likenesses) - alike
    enough = min(max(_MANY_CLASHES, _CLASH_SHARE * others), _SURE_CLASH_SHARE * others)
    is_most = tally[CLASHES] > 1 and 2 * tally[CLASHES] > len(likenesses) - tally[UNMATCHED]
    return bool(is_most or tally[CLASHES] >= max(1, enough, alike))
