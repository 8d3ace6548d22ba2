"""The first rows of a table, and what they show about its columns, where their names alone would mislead."""

import re
import sys
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from operator import eq
from typing import NamedTuple, Self

from streammine.formats.records import SQL_NULLS, BadRecord
from streammine.formats.text.cells import DECORATION, split_cells
from streammine.formats.text.framing import RowFramer
from streammine.formats.values.customers import FLOAT_ENDING
from streammine.model import tidy

Row = list[str]
Cells = Sequence[str]
DIGIT = re.compile(r"\d")
DATE_OR_TIME = re.compile(r"\d{1,4}([/.-])\d\d?\1\d{2,4}\b.*|\d\d?:\d\d.*|\d{4}-\d\d-\d\dT.*|\d{4}年.*")
HEADER_DEPTH = 30
"""A header is looked for in this many rows."""
NEARLY_ALL = 0.9
"""The share of rows that must agree, which leaves room for a footer and a few bad ones."""
ENOUGH_ROWS = 8
"""Fewer rows show a pattern by chance."""
ZEROS = frozenset("0" * length for length in range(1, 15))
_DASHES = {"-", "--", "---", "\u2013", "\u2014", ".", "?"}
NO_CODES = ZEROS | _DASHES | {"N/A", "n/a", "NA", "#N/A", "#NV", "N/D", "k.A.", "NULL", "null", "None", "nan", "NaN"}
"""What exports write where a product has no code."""
_MONEY = re.compile(r"\W{0,3}\d[\d.,]*[.,]\d\d?\W{0,2}")
_WHOLE_FLOAT = re.compile(r"\d+\.0")
_MOST_COLUMNS = 200
"""Columns with no usual name are looked at only so far."""


class SampledRow(NamedTuple):
    """A row of the sample, as it was written and as clean cells."""

    text: bytes
    cells: Row
    end: int
    """How many lines of the sample lie up to its end."""


def float_ending(codes: Cells) -> str:
    """Return `.0` if every code is a whole number with that ending, as a data frame with a blank saves them."""
    written = set(codes) - NO_CODES - {""}
    return FLOAT_ENDING if written and all(map(_WHOLE_FLOAT.fullmatch, written)) else ""


def widest_row(rows: Sequence[Row]) -> Row:
    """Return the one with most filled cells among the rows that could be a header."""
    return max(rows[:HEADER_DEPTH], key=lambda row: sum(map(bool, row)), default=[])


def split_rows(text: bytes, delimiter: str) -> list[SampledRow]:
    """Return the rows that hold anything."""
    rows = []
    for number, raw in zip(*RowFramer(1, delimiter).feed(text, final=True), strict=True):
        with suppress(BadRecord):
            line = raw.decode(errors="replace")
            if not DECORATION.fullmatch(line) and any(row := list(map(tidy, split_cells(line, delimiter)))):
                rows.append(SampledRow(raw, row, number + raw.count(b"\n")))
    return rows


class Sample:
    """The first rows of a table, by column. A cell that is missing or NULL is blank."""

    def __init__(self, header: Cells, rows: Sequence[Cells] = ()) -> None:
        self.header = header
        self.rows = rows
        self._positions: dict[str | None, int] = {name: at for at, name in reversed(list(enumerate(header)))}

    @classmethod
    def by_number(cls, rows: Sequence[Cells]) -> Self:
        """Return rows that have no header, with the columns called 1, 2, 3."""
        return cls([str(at + 1) for at in range(max(map(len, rows), default=0))], rows)

    @classmethod
    def of_mappings(cls, rows: Sequence[Mapping[str, str]]) -> Self:
        """Return rows that each name their own columns."""
        header = list(dict.fromkeys(name for row in rows for name in row))[:_MOST_COLUMNS]
        return cls(header, [[row.get(name, "") for name in header] for row in rows])

    def __getitem__(self, name: str | None) -> list[str]:
        at = self._positions.get(name, sys.maxsize)
        return ["" if at >= len(row) or row[at] in SQL_NULLS else row[at] for row in self.rows]

    def keys(self, columns: Sequence[str | None]) -> list[tuple[str, ...]]:
        """Return each row's cells in these columns."""
        return list(zip(*map(self.__getitem__, columns or [None]), strict=True))

    def codes(self, name: str) -> list[str]:
        """Return a column in which a placeholder for a code is blank."""
        return ["" if cell in NO_CODES else cell for cell in self[name]]

    def keys_recur(self, columns: Cells) -> bool:
        """Return whether rows often agree in these columns, as the line items of a basket do."""
        return len(set(self.keys(columns))) < NEARLY_ALL * len(self.rows)

    def best_baskets(self, candidates: list[str]) -> list[str]:
        """Return the candidates, with those first that behave most like the id of an order."""

        def faults(name: str) -> tuple[bool, ...]:
            ids = self[name]
            can_tell = len(self.rows) >= ENOUGH_ROWS
            return (
                can_tell and (len(set(ids)) == 1 or (_counts_up(ids) and ids.count("1") > 1)),  # a line's position
                20 * ids.count("") > len(ids),  # often blank
                20 * sum(map(eq, ids, ids[1:])) < len(ids),  # a line's own id
                len(set(ids)) <= 3 and not any(map(DIGIT.search, ids)),  # "Sale" or "Return"
            )

        return sorted(candidates, key=faults)

    def best_items(self, candidates: list[str]) -> list[str]:
        """Return the candidates, from the first that is neither blank throughout nor numbers the lines."""
        for at, (item, other) in enumerate(pairwise(candidates)):
            items = self.codes(item)
            others = self[other]
            never_recurs = len(set(self[item])) == len(items) >= 2 * len(set(others) - {""}) > 2
            agree = len(set(items)) == len(set(others)) == len(set(self.keys([item, other])))
            numbers_lines = len(items) >= ENOUGH_ROWS and not agree and (_counts_up(self[item]) or never_recurs)
            if not items or (any(items) and not numbers_lines):
                return candidates[at:]
        return candidates[-1:]

    def holds_codes(self, column: str) -> bool:
        """Return whether each cell has a digit and no space."""
        return all(DIGIT.search(cell) and " " not in cell for cell in self.codes(column) if cell)

    def holds_money(self, column: str) -> bool:
        """Return whether the cells are sums such as 4.50, and so no ids. A data frame writes the id 4 as 4.0."""
        return any(_MONEY.fullmatch(cell) and not cell.endswith(".0") for cell in self[column]) and all(
            _MONEY.fullmatch(cell) or cell.isdecimal() for cell in self[column] if cell
        )

    def numbers_the_lines(self, column: str, basket: Cells) -> bool:
        """Return whether the column counts the rows, or those of each order."""
        cells = self[column]
        if len(cells) < ENOUGH_ROWS or not _counts_up(cells):
            return False
        firsts = {next(rows)[0] for _, rows in groupby(self.keys([column, *basket]), key=lambda row: row[1:])}
        return len(set(cells)) == len(cells) or len(firsts) == 1

    def comes_in_runs(self, column: str, time: Cells) -> bool:
        """Return whether the column behaves like an order's id: a few rows of one time share each, and none returns."""
        cells = self[column]
        are_ids = all(DIGIT.search(cell) and not DATE_OR_TIME.fullmatch(cell) for cell in cells)
        runs = _runs(self.keys([column, *time]))
        return are_ids and not self.holds_money(column) and 3 <= len(set(cells)) == runs < len(cells)

    def names_the_codes(self, name: str, code: str) -> bool:
        """Return whether nearly every code has one name, and the names are not just a few kinds."""
        pairs = {pair for pair in zip(self.codes(code), self[name], strict=True) if all(pair)}
        codes = {code for code, _ in pairs}
        names = {name for _, name in pairs}
        return len(pairs) <= 1.2 * len(codes) + 1 and 2 * len(names) >= len(codes)

    def codes_come_and_go(self, name: str, code: str) -> bool:
        """Return whether one product has a code on some rows and none on others."""
        pairs = set(zip(self.codes(code), self[name], strict=True))
        return any(code and name and ("", name) in pairs for code, name in pairs)

    def changes_within_orders(self, column: str, order: Cells) -> bool:
        """Return whether the column often differs between neighbouring rows of one order, as a shelf would."""
        rows = pairwise(self.keys([column, *order]))
        steps = [one[0] != other[0] for one, other in rows if one[1:] == other[1:] and one[0] and other[0]]
        return 2 * sum(steps) > len(steps)

    def has_ids_once(self, basket: Cells, time: Cells) -> bool:
        """Return whether an order's id stands on its first row only, as it does after merged cells."""
        ids = [key for key in self.keys(basket) if any(key)]
        if not (ids and len(set(ids)) == len(ids) < len(self.rows) and all(self.keys(basket)[0])):
            return False
        times_go_with_ids = list(map(any, self.keys(basket))) == list(map(any, self.keys(time)))
        return times_go_with_ids or 3 <= len(ids) <= 0.8 * len(self.rows)

    def filled_once(self, basket: Cells) -> list[str]:
        """Return the columns that only one row of an order fills, if one of them, like a total, shows which row."""
        ids = self.keys(basket)
        firsts = {at for at, key in enumerate(ids) if any(key) and (not at or key != ids[at - 1])}
        filled = {name: {at for at, cell in enumerate(self[name]) if cell} for name in self.header[:_MOST_COLUMNS]}
        heads = []
        for name, rows in filled.items():
            # An order's rows may lie apart. Then no order fills it twice, and nearly each fills it once.
            is_once_each = len({ids[at] for at in rows}) == len(rows) >= NEARLY_ALL * len(set(ids))
            if rows <= firsts and len(firsts) < min(2 * len(rows), NEARLY_ALL * len(ids)):
                heads.append(firsts)
            elif is_once_each and len(rows) < len(ids) and len(set(self[name])) > 2:
                heads.append(rows)
        return [name for name, rows in filled.items() if any(rows <= each for each in heads)]


def _runs(values: Sequence[Hashable]) -> int:
    return sum(1 for _ in groupby(values))


def _counts_up(cells: Cells) -> bool:
    """Return whether the cells rise by one from row to row, or run 1, 2, 3 or 10, 20, 30 and start again."""
    if not all(cell.isdecimal() and len(cell) < 18 for cell in cells):
        return False
    numbers = list(map(int, cells))
    return any(
        {later - earlier for earlier, later in pairwise(numbers) if later != step} == {step} for step in (1, 10, 10_000)
    )
