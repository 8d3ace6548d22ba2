"""Delimited text: the cells of a record, and the lines that are no record."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import cache

from streammine.formats.records import BadRecord

# A tie goes to the earlier: names hold commas far more often than tabs or semicolons.
DELIMITERS = "\t;,|"
TOTALS = ("total", "totals", "subtotal", "grand total", "sum")
INTEGERS = re.compile(r"[0-9 \t]*")
SPMF_COMMENT = ("#", "%", "@")
DECORATION = re.compile(
    r"[+|:\s]*+[-=]{3}[-=+|:;,\s]*+|\(\d+ rows?(?: affected)?\)\s*|```\w*\s*|\x1a\s*"
    r'|"?\d+"?,"?record\(s\) downloaded.*|"?Seller ID ?:.*'
)
"""The ruler or row count of an SQL client, a Markdown fence, DOS's end of file, or eBay's footer."""
_ONE_CELL = re.compile(r'\s*+"((?:[^"]|"")*+)"\s*+')


@cache
def quoting(delimiter: str, strict: bool = False) -> re.Pattern[str]:
    """Return the pattern of a record whose quotes are all closed. If `strict`, a closing quote must end its cell."""
    mark = re.escape(delimiter)
    space = "" if delimiter == " " else " *+"
    cell = rf'(?:{space}"(?:[^"]++|"")*+"{space if strict else f"[^{mark}]*+"}|(?!{space}")[^{mark}]*+)'
    return re.compile(rf"{cell}(?:{mark}{cell})*+")


def split_cells(text: str, delimiter: str) -> list[str]:
    if '"' not in text:
        return text.split(delimiter)
    if not quoting(delimiter).fullmatch(text):
        raise BadRecord("bad_row", "a quote is opened and never closed")
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise BadRecord("bad_row", str(error)) from None


def choose_delimiter(lines: Sequence[str]) -> str | None:
    """Return the delimiter that splits the most lines, if any does. Unlike a sniffer, it allows for ragged rows."""

    def lines_split(delimiter: str) -> int:
        count = 0
        for line in lines:
            with suppress(BadRecord):
                count += delimiter in line and len(split_cells(line, delimiter)) > 1
        return count

    best = max(DELIMITERS, key=lines_split)
    return best if lines_split(best) else None


def unquoted(line: str) -> str:
    """Return the row that a spreadsheet held in one column, and so saved as one quoted cell."""
    cell = _ONE_CELL.fullmatch(line)
    return cell[1].replace('""', '"') if cell else line


def cell_text(cell: object) -> str:
    """Return a Python value as text. The many ways to say "missing" are blank, and a whole number has no `.0`."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bytes):
        return cell.decode() if cell.decode(errors="ignore").encode() == cell else cell.hex()
    text = str(cell)
    if text in ("None", "nan", "NaN", "<NA>", "NaT"):
        return ""
    if isinstance(cell, float | Decimal):
        digits = f"{Decimal(text):f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return cell.isoformat() if isinstance(cell, date | time) else text
