"""Plans text that has no header: one basket a line, FIMI, or columns that go by number. It refuses what is unclear.

Any text can be read as baskets, so this is where a table with unknown names would be misread in silence. Rows that
look like a table, or that each open with an id, are therefore refused with the flags that would settle it:

>>> def shape_of(text):
...     origin = InputOrigin(InputSettings(), "sales.txt", needs_own_time=False)
...     return plan_baskets(text.encode(), text.splitlines(), "," if "," in text else None, origin).shape
>>> shape_of("tea,jam\\nbun\\n"), shape_of("1 2 5\\n2 4\\n")
('baskets', 'FIMI')
>>> shape_of("T1,tea,jam\\nT2,tea\\nT3,bun,jam\\nT4,jam\\n")
Traceback (most recent call last):
streammine.errors.SettingsError: each row of sales.txt opens with what may be its id, such as 'T2'. ...
"""

import logging
import re

from streammine.errors import InputError, SettingsError
from streammine.formats.planning import names, shapes
from streammine.formats.planning.fields import choose_fields
from streammine.formats.planning.names import present
from streammine.formats.planning.origin import InputOrigin
from streammine.formats.planning.plan import Fields, Plan
from streammine.formats.planning.sample import (
    DIGIT,
    NEARLY_ALL,
    Row,
    Sample,
    SampledRow,
    split_rows,
    widest_row,
)
from streammine.formats.records import quoted
from streammine.formats.text.cells import INTEGERS, SPMF_COMMENT, choose_delimiter
from streammine.settings.input import InputSettings

_SHARE_TO_WARN = 0.99
"""Where more than one basket in a hundred has only rare items, such a first line is no sign of a title."""
_OTHER_SPMF = {
    "utilities": re.compile(r"[\d ]++:-?[\d.]++:[-\d. ]++(:\d++)?\s*"),
    "sequences": re.compile(r"[-\d\s<>\[\]()]* -1\s+-2(\s.*)?"),
    "mined patterns": re.compile(r".* #(SUP|UTIL): ?\d.*"),
}
_PREAMBLE = re.compile(r'# |"?sep=.')


def plan_baskets(sample: bytes, lines: list[str], delimiter: str | None, origin: InputOrigin) -> Plan:
    """Return the plan for text with no header, in which each line is a basket."""
    preamble = next((at for at, line in enumerate(lines) if not _PREAMBLE.match(line)), len(lines))
    sampled = [row for row in split_rows(sample, delimiter or ",") if row.end > preamble]
    rows = [row.cells for row in sampled]
    plan = _plan_fimi(lines, rows, delimiter, origin)
    if plan:
        return plan
    fields = _numbered_fields(rows, origin.settings)
    if fields:
        titles = titles_above_ids(rows, origin.settings)
        return Plan("baskets", fields, delimiter or ",", skipped_lines=sampled[titles - 1].end if titles else preamble)

    has_header = shapes.numbers_the_columns(rows, unless_items=True)
    refuse_unless_items(rows, origin, is_table=shapes.is_table(rows[has_header:]))
    skipped = sampled[0].end if has_header else _title_lines(sampled, lines, preamble, origin)
    if delimiter is None and sum(" " in row[0] for row in rows) > max(2, len(rows) // 2):
        origin.notice("each line is read as one item; if spaces separate the items, give --delimiter ' '")
    return Plan(
        "baskets",
        delimiter=delimiter or ",",
        skipped_lines=skipped,
        item_columns=_item_columns(rows, origin),
        provisional=delimiter is None and b'"' not in sample,
    )


def _item_columns(rows: list[Row], origin: InputOrigin) -> tuple[int, ...]:
    """Return the columns of the items if remarks stand beside them. Cells that may be either count, with a warning."""
    if origin.settings.input_format or not (width := shapes.columns_of_items(rows)):
        return ()
    apart = f"the cells from column {width + 1} on stand apart"
    if shapes.are_remarks(rows, width):
        origin.notice(f"{apart}, and are left out; --input-format basket reads them as items", logging.WARNING)
        return tuple(range(width))
    origin.notice(f"{apart}, but are read as items. If they are remarks, delete them", logging.WARNING)
    return ()


def _title_lines(rows: list[SampledRow], lines: list[str], preamble: int, origin: InputOrigin) -> int:
    """Return how many lines lie above the baskets.

    Single cells at the top that are no item of the rest are a title if the only empty row or ruler sets them apart.
    With fewer signs they may be baskets, so they count, and the log says so.
    """
    if origin.settings.input_format or len(rows) < 3:
        return preamble
    starts = [row.end - row.text.count(b"\n") for row in rows]
    gaps = [at for at in range(1, len(rows)) if starts[at] > rows[at - 1].end + 1]
    table = [row.cells for row in rows]
    first = quoted(lines[starts[0] - 1])
    top = shapes.unlike_the_rest(table, NEARLY_ALL)
    if gaps == [top] and all(sum(map(bool, row)) == 1 for row in table[:top]):
        title = quoted([lines[start - 1] for start in starts[:top]])
        origin.notice(f"{title} is skipped as a title; --input-format basket reads it as items")
        return rows[gaps[0] - 1].end
    if shapes.unlike_the_rest(table, _SHARE_TO_WARN) or (gaps[:1] == [1] and sum(map(bool, table[0])) == 1):
        origin.notice(f"{first} is read as a basket. If it is a title, put '# ' before it", logging.WARNING)
    return preamble


def _plan_fimi(lines: list[str], rows: list[Row], delimiter: str | None, origin: InputOrigin) -> Plan | None:
    """Return the plan if the lines are FIMI or SPMF. `rows` are their cells between the likeliest `delimiter`."""
    settings = origin.settings
    data = [line for line in lines if line.strip() and not line.lstrip().startswith(SPMF_COMMENT)]
    for kind, pattern in _OTHER_SPMF.items():
        if settings.input_format != "basket" and 2 * sum(bool(pattern.fullmatch(line)) for line in data) > len(data):
            raise InputError(f"{origin.name} has SPMF's {kind}, which cannot be read; keep only each basket's items")
    numeric = 2 * sum(bool(INTEGERS.fullmatch(line)) for line in data) > len(data) or not data
    if settings.input_format or settings.delimiter:
        is_fimi = settings.input_format == "fimi"
    else:
        spaced = any(" " in line.strip() and INTEGERS.fullmatch(line) for line in data)
        commented = bool(data) and any(line.startswith(SPMF_COMMENT) for line in lines)
        is_fimi = (
            any(line.startswith(("@ITEM=", "@CONVERTED_FROM")) for line in lines)
            or (origin.suffix == ".dat" and (spaced or choose_delimiter(data) in (None, "\t")))
            or (numeric and (spaced or (commented and not choose_delimiter(lines))))
        )
    if not is_fimi:
        return None
    if not numeric and delimiter not in (None, "\t") and 2 * sum(len(row) > 1 for row in rows) > len(rows):
        raise InputError(f"{origin.name} is not in the fimi format: it has {delimiter!r} between its items")
    fields = _numbered_fields([line.split() for line in data], settings)
    if not fields:
        refuse_unless_items(rows, origin, is_table=False)
    return Plan("FIMI", fields or Fields(), only_numbers=numeric)


def columns_go_by_number(rows: list[Row], settings: InputSettings) -> bool:
    """Return whether the settings name the columns by number, or a one-hot table's first row is data."""
    if shapes.numbers_the_columns(rows) and len(rows[0]) > 2:
        return False
    if settings.input_format == "onehot":
        return shapes.are_flags(rows[:1]) or set(rows[0]) <= {"0", "1"}
    given = ",".join(filter(None, (settings.basket_field, settings.item_field)))
    return all(part.strip().isdecimal() and part.strip("0 ") for part in given.split(","))


def titles_above_ids(rows: list[Row], settings: InputSettings) -> int:
    """Return how many rows, of titles or names, come before the first whose id has a digit, if the rest have one."""
    ids = Sample.by_number(rows)[(settings.basket_field or "1").split(",")[0].strip()]
    have_digits = [bool(DIGIT.search(cell)) for cell in ids]
    titles = have_digits.index(True) if any(have_digits) else 0
    return titles if 2 * titles < len(ids) and sum(have_digits) >= NEARLY_ALL * (len(ids) - titles) else 0


def _numbered_fields(rows: list[Row], settings: InputSettings) -> Fields | None:
    """Return the cells that are not items, if --basket-field gives a number and each row has an id of its own."""
    if not rows or not settings.basket_field or settings.item_field or settings.input_format in ("long", "onehot"):
        return None
    sample = Sample.by_number(rows)
    fields = choose_fields(sample, settings)
    are_lines = sample.keys_recur(fields.basket + fields.time) and shapes.is_table(rows)
    is_unclear = not settings.input_format and (are_lines or shapes.are_flags(rows))
    return None if is_unclear or not set(fields.names) <= set(sample.header) else fields


def refuse_unless_items(rows: list[Row], origin: InputOrigin, *, is_table: bool) -> None:
    """Raise `SettingsError` unless the rows, for which no header was found, can be taken for nothing but items."""
    settings = origin.settings
    name = origin.name
    if not rows:
        return
    header = widest_row(rows)
    fields = choose_fields(Sample(header), settings)
    named = [(f"--{role}-field", each) for role, each in fields.roles().items() if getattr(settings, f"{role}_field")]
    named += [("--where", (each.field,)) for each in fields.conditions if each.asked]
    for flag, columns in named:
        missing = set(columns) - {*header, *Sample.by_number(rows).header}
        if missing:
            raise SettingsError(f"{name} has no column {quoted(min(missing))} for {flag}; it has {quoted(header)}")
    if settings.input_format in ("long", "onehot") or named or (is_table and not settings.input_format):
        raise SettingsError(
            f"{name} is a table, but which of {quoted(header)} are the basket and the item is not clear. "
            + _advice_on_table(header, fields, origin)
        )
    if not settings.input_format and (shapes.lead_with_ids(rows) or shapes.lead_with_ids(rows[1:])):
        raise SettingsError(
            f"each row of {name} opens with what may be its id, such as {quoted(rows[1][0])}. "
            "Give --basket-field 1 if it is, or --input-format basket if it is an item"
        )


def _advice_on_table(header: Row, fields: Fields, origin: InputOrigin) -> str:
    """Return the ways out for a table with no known receipt or item, with a command to copy."""
    customers = present(header, names.CUSTOMER)
    if fields.item and not fields.basket and customers and fields.time:
        visit = ",".join([customers[0], fields.time[0]])
        return f"To make a basket of each customer's visit, run: {origin.command('--basket-field', visit)}"
    basket = ",".join(fields.basket) or "COLUMN"
    command = origin.command("--basket-field", basket, "--item-field", fields.item or "COLUMN")
    return (
        "Give --input-format onehot if each column is an item, or --input-format basket if each row is a basket, with "
        "--basket-field 1 if an id leads. For line items, give --basket-field and --item-field (by number if there is "
        f"no header): {command}"
    )
