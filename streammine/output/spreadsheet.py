"""CSV that a spreadsheet opens as data: no item name can become a formula.

>>> list(rows_as_csv(["items", "count"], [[("=1+1", "tea"), 7]]))[2]
'"\\'=1+1 + tea",7\\r\\n'
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from types import SimpleNamespace

from streammine.model import join_items
from streammine.settings.rules import EXTRA_MEASURES, USUAL_MEASURES

# Where the list separator is a semicolon, a spreadsheet starts a new cell after one, and after a line break.
_FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])')


def rows_as_csv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A whole file, line by line. A tuple of items makes one cell."""
    yield "\N{BYTE ORDER MARK}"  # Without it, Excel takes UTF-8 for the local code page.
    # `writerow` returns what `write` does, which here is the line itself.
    writer = csv.writer(SimpleNamespace(write=str), quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        yield writer.writerow(map(_cell, row))


def records_as_csv(records: Iterable[object], columns: Iterable[str], *, segments: bool, names: bool) -> Iterator[str]:
    """A file of these fields of the records. The segment and display names get columns only if there are any."""
    if not segments:
        columns = (column for column in columns if column != "segment")
    if not names:
        columns = (column for column in columns if not column.endswith(("name", "names")))
    header = list(columns)
    return rows_as_csv(header, map(attrgetter(*header), records))


def rule_columns(*, trend: bool) -> list[str]:
    return [
        *["segment", "antecedent", "consequent", "antecedent_names", "consequent_names"],
        *["count", "antecedent_count", "consequent_count", "baskets", *USUAL_MEASURES],
        *(["previous_count", "previous_baskets", "growth", "trend"] if trend else []),
        *EXTRA_MEASURES,
    ]


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = join_items(value)
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value
