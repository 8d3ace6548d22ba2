"""Tells by their cells what rows are: a table, flags, or baskets.

Both mistakes would be silent: line items mined row by row, or a basket lost as a header. So a header needs evidence,
and rows that look like a table without one are refused.

>>> is_table([["tea", "jam"], ["bun", "tea"], ["jam", "bun"]])
False
>>> is_table([["2024-03-01", "tea"], ["2024-03-01", "jam"], ["2024-03-02", "bun"]])
True
"""

import re
from collections import Counter
from itertools import groupby, pairwise

from streammine.formats.planning import names
from streammine.formats.planning.names import present
from streammine.formats.planning.sample import DATE_OR_TIME, DIGIT, ENOUGH_ROWS, NEARLY_ALL, Row
from streammine.formats.values.quantities import NO, YES

NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]\d\d?)?")
BITS = frozenset(("0", "1", "0.0", "1.0", "0,0", "1,0", "true", "false", "yes", "no", ""))
_UNNAMED_COLUMN = re.compile(r"(V|X|_c|[Cc]ol(?:umn)?[ _]?|[Ff]ield ?)?([01])")


def is_table(rows: list[Row]) -> bool:
    """Return whether each column holds its own kind of value, as no list of baskets would."""
    wide = [row for row in rows if len(row) > 1]
    if len(wide) < max(2, len(rows) - 4):  # a title and a footer may be narrow
        return False
    width, count = Counter(map(len, wide)).most_common(1)[0]
    if count < max(2, NEARLY_ALL * len(wide) - (3 if count > 5 else 0)):
        return False
    header, *body = [row for row in wide if len(row) == width]
    return _has_usual_names(header, body) or _has_typed_columns(header, body) or _numbers_receipts(body)


def are_flags(rows: list[Row]) -> bool:
    """Return whether rows of one width hold flags or counts, and not codes: a basket seldom names an item twice."""
    cells = [[cell.lower() for cell in row if cell] for row in rows]
    flags = sum(is_flag(cell, BITS) for row in cells for cell in row)
    repeats = sum(len(set(row)) < len(row) for row in cells)
    return len(set(map(len, rows))) == 1 and flags >= 0.6 * sum(map(len, cells)) and 2 * repeats >= len(rows)


def holds_flags(items: Row, cells: list[list[str]]) -> bool:
    """Return whether `items` are the names above columns of flags or quantities."""
    rows = list(zip(*cells, strict=True))
    if not rows or BITS.issuperset(name.lower() for name in items):
        return False
    # Single letters may well be items, so it takes more rows to believe that they are flags.
    words = BITS | YES | NO if len(rows) >= 5 and min(map(len, items)) > 1 else BITS
    good = [row for row in rows if all(is_flag(cell, words) for cell in set(row))]
    filled = [cell for row in good for cell in row if cell]
    if not filled or len(good) < len(rows) - 1 - len(rows) // 10 or len(good) * 2 <= len(rows):
        return False
    amounts = [set(map(_amount, set(column))) for column in zip(*good, strict=True)]
    codes = [_amount(name) for name in items if NUMBER.fullmatch(name)]
    if codes:
        # Item codes above flags, or baskets of codes, or flags with no header?
        flags = sum(cell in words for cell in filled) / len(filled)
        if len(codes) < len(items):
            return flags >= 0.7 or 2 * sum("0" in row for row in good) >= len(good)
        stand_out = flags >= 0.7 or min(codes) > max(map(max, amounts))
        return len(set(items)) == len(items) and stand_out and are_flags(list(map(list, good)))
    # Codes and receipt numbers are large and never zero; quantities are small, or else sometimes zero.
    if not all(0 in column or max(column) < 100 for column in amounts):
        return False
    return any(0 in column for column in amounts) or words.issuperset(filled)


def numbers_the_columns(rows: list[Row], *, unless_items: bool = False) -> bool:
    """Return whether the first row is 0, 1, 2 or V1, V2, V3, as above unnamed columns, `unless_items` look alike."""
    if len(rows) < 2 or len(rows[0]) < 2 or not (first := _UNNAMED_COLUMN.fullmatch(rows[0][0])):
        return False
    prefix = first[1] or ""
    start = int(first[2])
    if (prefix, start) == ("", 1) or rows[0] != [f"{prefix}{start + at}" for at in range(len(rows[0]))]:
        return False
    alike = re.compile(rf"{prefix}\d+").fullmatch
    return not (unless_items and any(alike(cell) for row in rows[1:] for cell in row))


def lead_with_ids(rows: list[Row]) -> bool:
    """Return whether rows of different lengths each open with what looks like an id: it counts up, or never recurs."""
    firsts = [row[0] for row in rows]
    rest = [cell for row in rows for cell in row[1:] if cell]
    if len(rows) < 4 or len(set(firsts)) < len(rows) or len({sum(map(bool, row)) for row in rows}) < 2:
        return False
    if not all(map(DIGIT.search, firsts)) or sum(any(row[1:]) for row in rows) < NEARLY_ALL * len(rows):
        return False
    numbers = [int(re.sub(r"\D", "", first)[-18:]) for first in firsts]
    steps = {later > earlier for earlier, later in pairwise(numbers)}
    return len(steps) == 1 or (set(firsts).isdisjoint(rest) and 2 * len(set(rest)) <= len(rest))


def unlike_the_rest(rows: list[Row], share: float) -> int:
    """Return how many rows at the top have no cell in common with another row, if this `share` of the rest do."""
    counts = Counter(cell for row in rows for cell in set(row) if cell)
    are_alike = [any(counts[cell] > 1 for cell in row) for row in rows]
    top = are_alike.index(True) if any(are_alike) else 0
    below = are_alike[top:]
    return top if len(below) >= ENOUGH_ROWS and sum(below) >= share * len(below) else 0


def columns_of_items(rows: list[Row]) -> int | None:
    """Return how many columns hold the items, if more stand beside them, as a spreadsheet's remarks would.

    Items fill a row from the left, in any column. What follows a blank in the same column of several rows, and is never
    among the cells before it, is something else.
    """
    after_blanks = [at for row in rows for at, (before, cell) in enumerate(pairwise(row), 1) if cell and not before]
    if not after_blanks or after_blanks.count(width := min(after_blanks)) < 3:
        return None
    places = {(cell, at) for row in rows for at, cell in enumerate(row[:width]) if cell}
    items = {cell for cell, _ in places}
    return width if len(items) < len(places) and not any(items.intersection(row[width:]) for row in rows) else None


def are_remarks(rows: list[Row], width: int) -> bool:
    """Return whether the cells past this width end a spreadsheet's rows, and have at most one value that recurs."""
    counts = Counter(cell for row in rows for cell in row[width:] if cell)
    is_last = len(set(map(len, rows))) == 1 and any(row[-1] for row in rows)
    return is_last and sum(count > 1 for count in counts.values()) <= 1


def is_flag(cell: str, words: frozenset[str] = YES | NO) -> bool:
    return cell in words or bool(NUMBER.fullmatch(cell))


def _has_usual_names(header: Row, body: list[Row]) -> bool:
    """Return whether the first row has usual names that do not recur below them. Few rows need two such names."""
    filled = {name: column for name, *column in zip(header, *body, strict=True) if any(column)}
    known = (names.BASKET, names.ITEM, names.QUANTITY, names.TIMESTAMP + names.DATE)
    named = [name for usual in known for name in present(header, usual)[:1] if name in filled]
    return sum(name not in filled[name] for name in named) >= (2 if len(body) < 4 else 1)


def _has_typed_columns(header: Row, body: list[Row]) -> bool:
    """Return whether there are times or flags, or codes under a row of words, or numbers beside words."""
    columns = [column for column in zip(*body, strict=True) if any(column)]
    if any(_mostly(DATE_OR_TIME, column) for column in columns) or are_flags(body):
        return True
    if len(set(map(tuple, body))) <= max(1, len(body) // 2):  # The same few baskets, again and again.
        return False
    coded = [column for column in columns if all(map(DIGIT.search, column)) and len(set(column)) > 1]
    if coded and not any(map(DIGIT.search, header)):
        return True
    has_words = any(not any(map(NUMBER.fullmatch, column)) for column in columns)
    return has_words and any(_mostly(NUMBER, column) for column in coded)


def _mostly(pattern: re.Pattern[str], cells: tuple[str, ...]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) >= NEARLY_ALL * len(cells)


def _numbers_receipts(body: list[Row]) -> bool:
    """Return whether the first column comes in short runs of an id that never returns, beside changing items."""
    if len(body) < ENOUGH_ROWS or len(body[0]) > 12:  # Sorted dense data has such runs too, but in wider rows.
        return False
    runs = [key for key, _ in groupby(row[0] for row in body)]
    if not all(DIGIT.search(key) for key in runs) or not all(all(row[:2]) for row in body):
        return False
    return 3 <= len(runs) == len(set(runs)) < len(set(map(tuple, body)))


def _amount(cell: str) -> float:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else cell in YES
