"""Finds receipts that share a number, and that only an unread column, a date or a store, tells apart.

Reading every column of every row would be slow, so a few hundred of the first receipts are *watched*, and all lines
that would join one of them are kept. If numbers restart, those come to hold several runs of lines from far apart:

    line   Tag    Bon  Artikel
       2   14.4.    1  tea
       3   14.4.    1  jam
     812   15.4.    1  oil

A column that stays the same within the runs, and differs between them, shows that they are different receipts.
"""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate, groupby, pairwise
from math import nan
from typing import Any, NamedTuple

from streammine.errors import SettingsError
from streammine.formats.audit.rows import NamedRow, named_rows
from streammine.formats.context import InputContext
from streammine.formats.planning.plan import Plan
from streammine.formats.planning.sample import DATE_OR_TIME, NEARLY_ALL, Sample
from streammine.formats.records import Block, ColumnBlock, LineItem, Reading, quoted
from streammine.settings.input import NONE

RowsByNumber = Callable[[list[int]], list[NamedRow]]
"""Returns the whole rows with these numbers, which rise."""

_WATCHED_RECEIPTS = 300
_MOST_LINES = 20_000
_MOST_LINES_IN_RUN = 50
_SCAN_SECONDS = 60
_CLOCK = re.compile(r"\d\d?:\d\d")


class _WatchedLine(NamedTuple):
    """A line of a watched receipt."""

    number: int
    receipt: tuple[str, str | None]
    """Its id and its segment."""
    time: float | None
    raw: bytes


class ReceiptAudit:
    """Keeps the lines of the watched receipts, and looks at their unread columns if some lie apart."""

    def __init__(self, context: InputContext, rows_by_number: RowsByNumber | None) -> None:
        self._context = context
        self._rows_by_number = rows_by_number
        self._watched: dict[str, float] = {}
        """The time of each watched id, which is NaN if it has none."""
        self._lines: list[_WatchedLine] = []
        self._checked = 0

    def see(self, block: Block | ColumnBlock, reading: Reading, plan: Plan) -> None:
        settings = self._context.settings
        if settings.till_field == NONE or not settings.basket_span or len(self._lines) >= _MOST_LINES:
            return
        if isinstance(block, ColumnBlock):
            if reading.columns:
                self._keep_columns(block, reading.columns)
            return
        self._keep_lines(reading.lines)
        if reading.columns:
            self._keep_columns(
                ColumnBlock(block.numbers, None, lambda at: list(block.take(at).records)), reading.columns
            )
            self._lines.sort(key=lambda line: line.number)
        if len(self._lines) >= min(1.5 * self._checked, _MOST_LINES):  # A pipe may have no end to wait for.
            self.check(plan)

    def check(self, plan: Plan) -> None:
        """Raise `SettingsError` if an unread column splits the watched receipts."""
        if len(self._lines) == self._checked:
            return
        lines = self._lines
        self._checked = len(lines)
        receipts = len({line.receipt for line in lines})
        runs = 1 + sum(not _follows(*pair) for pair in pairwise(lines))
        moments = len({(line.receipt, line.time) for line in lines})
        if not (plan.fields.basket and _is_a_split(receipts, max(runs, moments))):
            return
        rows = self._rows(plan)
        settings = self._context.settings
        fields = plan.fields
        # A quantity or a status tells a void from its sale, and these belong in one basket.
        read = {*fields.names} - {each.field for each in fields.conditions if each.asked}
        for column in [name for name in rows.header if name not in read]:
            cells = rows[column]
            if not fields.time and _are_dates(cells):
                if not settings.time_field and _has_other_days(cells, lines):
                    raise self._ask(plan, "--time-field", [column], NONE)
            elif not settings.till_field and _has_other_stores(cells, rows[fields.item], lines):
                raise self._ask(plan, "--till-field", [column, *fields.till], ",".join(fields.till) or NONE)

    def _keep_lines(self, lines: Sequence[LineItem]) -> None:
        watched = self._watched
        span = self._context.settings.same_visit
        for line in lines:
            if line.id in watched or len(watched) < _WATCHED_RECEIPTS:
                time = nan if line.time is None else line.time
                if not abs(time - watched.setdefault(line.id, time)) > span and line.key is None:
                    self._lines.append(_WatchedLine(line.number, (line.id, line.segment), line.time, line.raw))

    def _keep_columns(self, block: ColumnBlock, columns: Any) -> None:
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        runs = columns.runs
        room = _WATCHED_RECEIPTS - len(self._watched)
        if room:
            # Receipts from all over the block show more than its first would.
            for run in runs.take(np.arange(0, len(runs), -(-len(runs) // room))).to_pylist():
                self._watched.setdefault(run["id"], nan if run["time"] is None else run["time"])
        watched_at = np.asarray(pc.index_in(runs["id"], pa.array(list(self._watched))).fill_null(-1))
        apart = np.abs(runs["time"].to_numpy() - np.array(list(self._watched.values()))[watched_at])
        chosen = np.flatnonzero((watched_at >= 0) & ~(apart > self._context.settings.same_visit))[:_MOST_LINES]
        if not len(chosen):
            return
        numbers = np.asarray(block.numbers)
        firsts = np.searchsorted(numbers, runs["number"].to_numpy()[chosen])
        lengths = np.diff(columns.starts, append=len(columns.places[0]))[chosen]
        found = [
            (at, run)
            for run, first, length in zip(runs.take(chosen).to_pylist(), firsts.tolist(), lengths.tolist(), strict=True)
            for at in range(first, first + min(length, _MOST_LINES_IN_RUN))
        ][:_MOST_LINES]
        places = [at for at, _ in found]
        records = [b""] * len(found) if self._rows_by_number else block.records(places)
        for (at, run), raw in zip(found, records, strict=True):
            self._lines.append(_WatchedLine(int(numbers[at]), (run["id"], run["segment"]), run["time"], raw))

    def _rows(self, plan: Plan) -> Sample:
        if self._rows_by_number:
            return Sample.of_mappings(self._rows_by_number([line.number for line in self._lines]))
        return Sample.of_mappings([next(iter(named_rows(line.raw, plan)), {}) for line in self._lines])

    def _ask(self, plan: Plan, flag: str, columns: list[str], otherwise: str) -> SettingsError:
        return SettingsError(
            f"{self._context.name}: the same {quoted(plan.fields.basket[0])} turns up under different values of "
            f"{quoted(columns[0])}. If those are one basket, give {flag} {shlex.quote(otherwise)}. "
            f"If they are different baskets, run: {self._context.command(flag, ','.join(columns))}"
        )


def _has_other_days(dates: list[str], lines: list[_WatchedLine]) -> bool:
    """Return whether many receipts have lines of more than one day."""
    days = [(line.receipt, _CLOCK.split(date)[0]) for line, date in zip(lines, dates, strict=True) if date]
    return _is_a_split(_count(receipt for receipt, _ in days), _count(days))


def _has_other_stores(cells: list[str], items: list[str], lines: list[_WatchedLine]) -> bool:
    """Return whether a column splits many receipts as a store would, and not as a price or a category."""
    receipts = [line.receipt for line in lines]
    baskets = _count(zip(receipts, cells, strict=True))
    if not _is_a_split(_count(receipts), baskets) or cells.count("") > (1 - NEARLY_ALL) * len(cells):
        return False
    is_of_items = _count(zip(items, cells, strict=True)) == _count(items) < len(items)
    if is_of_items or 2 * _count(cells) > baskets or baskets > NEARLY_ALL * len(lines):
        return False
    neighbours = [cells[at] == cells[at + 1] for at, pair in enumerate(pairwise(lines)) if _follows(*pair)]
    # A column that mostly has one value holds by chance, so it must change far less often than any two lines differ.
    differing_share = 1 - sum(count**2 for count in Counter(cells).values()) / len(cells) ** 2
    most_changes = min(1 - NEARLY_ALL, differing_share / 2) * len(neighbours)
    holds_in_runs = 2 * len(neighbours) >= len(lines) - baskets and neighbours.count(False) <= most_changes
    # So does a discount on the odd line, but that changes within receipts.
    holds_in_runs &= _changes_within_receipts(cells, lines) <= (1 - NEARLY_ALL) * (baskets - _count(receipts))
    # Lines in any order still show it, if each part has one time of its own.
    moments = [(line.receipt, line.time) for line in lines]
    has_own_times = _count(moments) == _count(zip(moments, cells, strict=True)) == baskets
    return holds_in_runs or has_own_times


def _changes_within_receipts(cells: list[str], lines: list[_WatchedLine]) -> int:
    """Return how often a value changes in a run of lines, and either does so between two scans or comes back."""
    steps = list(pairwise(lines))
    runs = accumulate((not _follows(*step) for step in steps), initial=0)
    stretches = [stretch for stretch, _ in groupby(zip(runs, cells, strict=True))]
    between_scans = sum(cells[at] != cells[at + 1] and _is_next_scan(*step) for at, step in enumerate(steps))
    return max(between_scans, len(stretches) - _count(stretches))


def _is_next_scan(line: _WatchedLine, later: _WatchedLine) -> bool:
    return _follows(line, later) and abs((later.time or nan) - (line.time or nan)) <= _SCAN_SECONDS


def _follows(line: _WatchedLine, later: _WatchedLine) -> bool:
    return later.receipt == line.receipt and later.number <= line.number + 1


def _is_a_split(receipts: int, parts: int) -> bool:
    return parts >= max(receipts + 2, 1.05 * receipts)


def _are_dates(cells: list[str]) -> bool:
    return any(cells) and all(DATE_OR_TIME.fullmatch(cell) and not _CLOCK.match(cell) for cell in cells if cell)


def _count(values: Iterable[Hashable]) -> int:
    return len(set(values))
