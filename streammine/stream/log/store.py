"""`BasketLog`, which owns a log's arrays and makes room in them.

Baskets go in by two steps. `prepare` adds any column that they need, and has `screening` judge their inputs by a trial
on a copy of the orders that they meet. `apply` then runs the kernel, on all of them or up to the end of a slide.

Arrays never grow in place. When they are full, the rows that are still needed move to new ones, and snapshots keep the
old. A row is needed until it is replaced or expires, and for as long after that as the FP-tree still counts it.

>>> from zoneinfo import ZoneInfo
>>> from streammine.baskets import Baskets
>>> from streammine.model import Basket
>>> log = BasketLog(CodeBook(ZoneInfo("UTC")), JoinRules(), by_count=False)
>>> versions = Baskets.of([Basket(["tea"], "r-1", 61.0), Basket(["tea", "jam"], "r-1", 61.0)])
>>> log.apply(log.prepare(log.codes.encode(versions)))["serial"].tolist(), log.size
([0, 0], 2)
>>> log.make_room(0, 0)
>>> log.size
1
"""

import math
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Ids, Records, Rows, Values
from streammine.mining.jit import kernel
from streammine.model import SAME_VISIT
from streammine.settings.input import InputSettings
from streammine.stream.log.codes import CodeBook
from streammine.stream.log.keys import link_all
from streammine.stream.log.layout import NO_ROW, QUANTITY, ROW, USAGE, Encoded, LogArrays
from streammine.stream.log.matching import Terms
from streammine.stream.log.operation import RESULT, apply_baskets, list_namesakes
from streammine.stream.log.screening import Screening
from streammine.stream.log.snapshot import LogSnapshot

_SPARE_ROWS = 1024
_GROWTH_WHILE_FILLING = 3
_SLOTS_PER_ROW = 1.3


class JoinRules(NamedTuple):
    """The settings that shape an order."""

    span: float = SAME_VISIT
    max_items: int = 10_000

    @classmethod
    def of(cls, settings: InputSettings) -> "JoinRules":
        return cls(settings.same_visit, settings.max_basket_items)


class OptionalColumns(NamedTuple):
    """Which of a log's optional columns are there."""

    quantities: bool = False
    amounts: bool = False
    customers: bool = False

    @classmethod
    def of(cls, log: LogArrays) -> "OptionalColumns":
        return cls(len(log.quantities) > 0, len(log.amounts) > 0, len(log.customers) > 0)

    def __or__(self, other: "OptionalColumns") -> "OptionalColumns":
        return OptionalColumns(*map(max, self, other))


class BasketLog:
    """The baskets of one segment. With `by_count` a basket's stamp is its place among them, and otherwise its time."""

    def __init__(self, codes: CodeBook, rules: JoinRules, *, by_count: bool) -> None:
        self.codes = codes
        self.rules = rules
        self.by_count = by_count
        self.kept_from = -math.inf
        """The orders with earlier stamps are gone, and their rows go when room is next needed."""
        self.sealed: int | None = None
        """In a log that is stored: how many rows are stored for good. The others are kept even if they expire."""
        self.saved = 0
        """How many rows are stored at all."""
        self.is_rewritten = False
        """Whether what is stored of it no longer holds, and must be written anew."""
        self.spare = 1 / 10
        """New arrays have room for this share more, and for more while they are small."""
        self.version = 0
        """Rises with every change."""
        self.screening = Screening()
        self.size = 0
        """The number of rows, those that are replaced or gone included."""
        self.arrays = _new_arrays(0, 0, OptionalColumns(), np.array([(0, 0, 0, math.inf, -math.inf)], USAGE))

    @property
    def next_place(self) -> float:
        """How many orders have counted so far."""
        return float(self.arrays.usage.item()[2])

    @property
    def has_line_items(self) -> bool:
        return len(self.arrays.quantities) > 0

    @property
    def codes_in_use(self) -> Ids:
        return self.arrays.codes[: self.arrays.rows["start"][self.size]]

    @property
    def rows(self) -> Records:
        return self.arrays.rows[: self.size]

    def snapshot(self) -> LogSnapshot:
        return LogSnapshot(self.arrays, self.size, self.codes.item_of, self.codes.has_one_currency)

    def take_earliest_change(self) -> float:
        """The earliest stamp of any basket that has been added, changed or cancelled since the last call."""
        earliest = float(self.arrays.usage["earliest_change"][0])
        self.arrays.usage["earliest_change"] = math.inf
        return earliest

    def prepare(self, incoming: Encoded) -> Encoded:
        """Add the columns that these baskets need, and return them ready to be applied, whole or in parts."""
        operations = incoming.rows["operation"]
        has_lines = bool(len(incoming.quantities) or operations.any())
        wanted = OptionalColumns(has_lines, len(incoming.amounts) > 0, bool(incoming.rows["customer"].any()))
        if wanted | OptionalColumns.of(self.arrays) != OptionalColumns.of(self.arrays):
            self.make_room(len(operations), _lines_in(incoming.rows), wanted)
        return self.screening.screened(incoming, self._try_out, has_lines=has_lines)

    def apply(self, incoming: Encoded, late_before: float = -math.inf, last_place: float = math.inf) -> Records:
        """Apply baskets from `prepare`, until `last_place` is next, and return a `RESULT` for each that was applied."""
        results = np.empty(len(incoming.rows), RESULT)
        terms = self._terms(late_before, last_place)
        self.version += 1
        done = 0
        while True:
            done, lines = apply_baskets(self.arrays, incoming, done, terms, self.codes.tallies, results)
            self.size = self.arrays.usage.item()[0]
            if done == len(results) or self.next_place >= last_place:
                return results[:done]
            self.make_room(len(results) - done, lines + _lines_in(incoming.rows[done:]))

    def adopt(self, arrays: LogArrays, seen: int) -> None:
        """Take up stored rows, of which the last version of each order holds. `seen` orders have counted so far."""
        rows = arrays.rows[:-1]
        rows["replaced_by"] = 0
        _, from_the_end = np.unique(rows["serial"][::-1], return_index=True)
        rows["replaced_by"][len(rows) - 1 - from_the_end] = NO_ROW
        arrays.usage[0] = len(rows), int(rows["serial"].max(initial=0)) + 1, seen, -math.inf, -math.inf
        self._take_up(arrays)
        self.saved = len(rows)
        self.sealed = None if self.sealed is None else len(rows)
        self.version += 1
        self.make_room(0, 0)

    def forget_expired(self) -> None:
        """Drop the orders that are gone for good, so that `kept_from` may go back."""
        rows = self.rows
        rows["replaced_by"][rows["stamp"] < self.kept_from] = self.size
        self.make_room(0, 0)
        self.is_rewritten = True
        self.version += 1

    def restamp(self, rows: Rows, stamps: Values) -> None:
        """Give these rows other stamps. Snapshots keep the old ones."""
        former = self.arrays.rows["stamp"][rows]
        if (former == stamps).all():
            return
        self._take_up(self._copy(np.arange(self.size), 0, 0, OptionalColumns()))
        self.arrays.rows["stamp"][rows] = stamps
        self.arrays.usage["earliest_change"] = min(self.take_earliest_change(), former[former != stamps].min())
        self.is_rewritten = True
        self.version += 1

    def make_room(self, rows: int, lines: int, columns: OptionalColumns | None = None) -> None:
        """Move the rows that are still needed to new arrays, with room for so many more."""
        old = self.rows
        is_needed = old["stamp"] >= self.kept_from
        if self.sealed is not None:
            is_needed[self.sealed :] = True
        is_needed &= old["replaced_by"] == NO_ROW
        kept = np.flatnonzero(is_needed | (old["tree"] > 0))
        self._take_up(self._copy(kept, rows, lines, columns or OptionalColumns()))
        self.saved = int(kept.searchsorted(self.saved))
        self.sealed = self.sealed and int(kept.searchsorted(self.sealed))

    def _take_up(self, arrays: LogArrays) -> None:
        self.arrays = arrays
        self.size = arrays.usage.item()[0]

    def _copy(self, kept: Rows, rows: int, lines: int, columns: OptionalColumns) -> LogArrays:
        """New arrays with these rows."""
        old = self.arrays
        kept_lines = int((old.rows["start"][kept + 1] - old.rows["start"][kept]).sum())
        growth = _GROWTH_WHILE_FILLING if len(kept) == self.size else 1
        spare = max(self.spare, min(growth, _SPARE_ROWS / (len(kept) + 1)))
        rows += math.ceil(len(kept) * (1 + spare))
        lines += math.ceil(kept_lines * (1 + spare))
        new = _new_arrays(rows, lines, columns | OptionalColumns.of(old), old.usage.copy())
        _copy_rows(old, kept, new)
        link_all(new)
        return new

    def _terms(self, late_before: float = -math.inf, last_place: float = math.inf) -> Terms:
        return Terms(
            self.by_count,
            float(self.kept_from),
            float(late_before),
            float(last_place),
            float(self.rules.span),
            self.rules.max_items,
            self.codes.item_of,
        )

    def _try_out(self, incoming: Encoded) -> Records | None:
        """The results of the baskets on a copy of the orders that they meet. None if they can meet none."""
        rows = incoming.rows
        namesakes = np.empty(len(rows), np.int64)
        found = list_namesakes(self.arrays, incoming, self._terms(), namesakes)
        if not (found or np.ptp(rows["origin"]) or np.ptp(rows["pipe"])):
            return None
        trial = BasketLog(self.codes, self.rules, by_count=self.by_count)
        trial.kept_from = self.kept_from
        trial._take_up(self._copy(np.unique(namesakes[:found]), len(rows), 0, OptionalColumns()))
        return trial.apply(incoming)


def _lines_in(rows: Records) -> int:
    return int(rows["stop"].sum() - rows["start"].sum())


def _new_arrays(rows: int, lines: int, columns: OptionalColumns, usage: Records) -> LogArrays:
    return LogArrays(
        rows=np.zeros(rows + 1, ROW),
        codes=np.empty(lines + 1, np.uint32),
        quantities=np.empty((lines + 1) * columns.quantities, QUANTITY),
        amounts=np.empty((lines + 1) * columns.amounts, np.int64),
        customers=np.zeros((rows + 1) * columns.customers, np.int64),
        coverages=np.zeros((rows + 1) * columns.quantities, np.int32),
        slots=np.full(int(_SLOTS_PER_ROW * rows) + 2, NO_ROW, np.uint32),
        usage=usage,
    )


@kernel
def _copy_rows(old: LogArrays, kept: Rows, new: LogArrays) -> None:
    """Copy the rows and their lines. A row that has been replaced stays so, in every later snapshot."""
    size = 0
    for at, number in enumerate(kept):
        new.rows[at] = old.rows[number]
        new.rows[at].start = size
        if new.rows[at].replaced_by != NO_ROW:
            new.rows[at].replaced_by = 0
        if len(old.customers):
            new.customers[at] = old.customers[number]
        if len(old.coverages):
            new.coverages[at] = old.coverages[number]
        for line in range(old.rows[number].start, old.rows[number + 1].start):
            new.codes[size] = old.codes[line]
            if len(new.quantities):
                new.quantities[size].sold = old.quantities[line].sold if len(old.quantities) else 1
                new.quantities[size].voided = old.quantities[line].voided if len(old.quantities) else 0
            if len(new.amounts):
                new.amounts[size] = old.amounts[line] if len(old.amounts) else 0
            size += 1
    new.rows[len(kept)].start = size
    new.usage[0].rows = len(kept)
