"""Picks the columns that a plan does not read, but that may be a status or a quantity under an unknown name."""

from collections import Counter

from streammine.formats.planning import names
from streammine.formats.planning.plan import Fields, Unread
from streammine.formats.planning.sample import Sample
from streammine.formats.planning.shapes import NUMBER
from streammine.formats.values.quantities import is_negative, is_quantity
from streammine.settings.input import NONE, InputSettings

_MOST_STATUSES = 12
"""A column with more different values is a name or a remark."""
_MOST_COLUMNS = 20


def unread_columns(sample: Sample, fields: Fields, settings: InputSettings, *, of_lines: bool) -> Unread:
    """Return the columns that hold a few words and, if the table has no quantity, those of positive numbers."""
    if fields.vendor:
        return Unread()
    statuses = []
    numbers = []
    for name in dict.fromkeys(sample.header[: 10 * _MOST_COLUMNS]):
        if not name or name in fields.names or names.meaning(name.rpartition("[].")[2]) in names.STATUS:
            continue
        cells = list(filter(None, sample[name]))
        values = set(cells)
        if cells and all(map(is_quantity, values)):
            # A discount is mostly zero or negative.
            if 2 * sum(bool(cell.strip("0.,")) and not is_negative(cell) for cell in cells) > len(sample.rows):
                numbers.append(name)
        elif len(values) <= _MOST_STATUSES and not any(map(NUMBER.match, values)):
            statuses.append(name)
    lacks_quantity = of_lines and not (fields.quantity or settings.quantity_field)
    return Unread(
        statuses=() if NONE in settings.where else tuple(statuses[:_MOST_COLUMNS]),
        numbers=tuple(numbers[:_MOST_COLUMNS]) if lacks_quantity else (),
    )


def unread_fields(sample: Sample, fields: Fields, settings: InputSettings) -> Unread:
    """Return the same for JSON, where looking costs more: a status shows a known word, and a quantity is mostly 1."""
    item = fields.item or ""
    array, nests, _ = item.rpartition("[]")
    unread = unread_columns(sample, fields, settings, of_lines=bool(nests) or item in sample.header)
    known = names.SETTLED | names.UNDONE
    numbers = [name for name in unread.numbers if name.startswith(array + nests)]
    return Unread(
        statuses=tuple(name for name in unread.statuses if not known.isdisjoint(map(names.meaning, sample[name]))),
        numbers=tuple(name for name in numbers if Counter(sample[name]).most_common(1)[0][0] in ("1", "1.0")),
    )
