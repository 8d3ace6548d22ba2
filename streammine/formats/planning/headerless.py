"""Rows that have no header: FIMI, columns that go by number, and the refusal of what may not be items."""

from streammine.errors import InputError, SettingsError
from streammine.formats.context import InputContext
from streammine.formats.planning import shapes
from streammine.formats.planning.fields import choose_fields
from streammine.formats.planning.plan import Fields, Plan
from streammine.formats.planning.sample import DIGIT, HEADER_DEPTH, NEARLY_ALL, Row, Sample
from streammine.formats.records import quoted
from streammine.formats.text.cells import INTEGERS, SPMF_COMMENT, choose_delimiter
from streammine.settings.input import InputSettings


def plan_fimi(lines: list[str], rows: list[Row], delimiter: str | None, context: InputContext) -> Plan | None:
    """Return the plan if the lines are FIMI or SPMF. `rows` are their cells between the likeliest `delimiter`."""
    settings = context.settings
    data = [line for line in lines if line.strip() and not line.lstrip().startswith(SPMF_COMMENT)]
    numeric = 2 * sum(bool(INTEGERS.fullmatch(line)) for line in data) > len(data) or not data
    if settings.input_format or settings.delimiter:
        is_fimi = settings.input_format == "fimi"
    else:
        spaced = any(" " in line.strip() and INTEGERS.fullmatch(line) for line in data)
        commented = bool(data) and any(line.startswith(SPMF_COMMENT) for line in lines)
        is_fimi = (
            any(line.startswith(("@ITEM=", "@CONVERTED_FROM")) for line in lines)
            or (context.suffix == ".dat" and (spaced or choose_delimiter(data) in (None, "\t")))
            or (numeric and (spaced or (commented and not choose_delimiter(lines))))
        )
    if not is_fimi:
        return None
    if not numeric and delimiter not in (None, "\t") and 2 * sum(len(row) > 1 for row in rows) > len(rows):
        raise InputError(f"{context.name} is not in the fimi format: it has {delimiter!r} between its items")
    if not (fields := numbered_fields([line.split() for line in data], settings)):
        refuse_unless_items(rows, context, is_table=False)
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


def numbered_fields(rows: list[Row], settings: InputSettings) -> Fields | None:
    """Return the cells that are not items, if --basket-field gives a number and each row has an id of its own."""
    if not rows or not settings.basket_field or settings.item_field or settings.input_format in ("long", "onehot"):
        return None
    fields = choose_fields(sample := Sample.by_number(rows), settings)
    are_lines = sample.keys_recur(fields.basket + fields.time) and shapes.is_table(rows)
    is_unclear = not settings.input_format and (are_lines or shapes.are_flags(rows))
    return None if is_unclear or not set(fields.names) <= set(sample.header) else fields


def refuse_unless_items(rows: list[Row], context: InputContext, *, is_table: bool) -> None:
    """Raise `SettingsError` unless the rows, for which no header was found, can be taken for nothing but items."""
    settings, name = context.settings, context.name
    if not rows:
        return
    header = max(rows[:HEADER_DEPTH], key=lambda row: sum(map(bool, row)))
    fields = choose_fields(Sample(header), settings)
    named = [(f"--{role}-field", each) for role, each in fields.roles().items() if getattr(settings, f"{role}_field")]
    named += [("--where", (each.field,)) for each in fields.conditions if each.asked]
    for flag, columns in named:
        if missing := set(columns) - {*header, *Sample.by_number(rows).header}:
            raise SettingsError(f"{name} has no column {quoted(min(missing))} for {flag}; it has {quoted(header)}")
    if settings.input_format in ("long", "onehot") or named or (is_table and not settings.input_format):
        raise SettingsError(
            f"{name} is a table, but which of {quoted(header)} are the basket and the item is not clear. "
            "Give --basket-field and --item-field (by number if there is no header), --input-format onehot if each "
            "column is an item, or --input-format basket if each row is a basket, with --basket-field 1 if an id leads"
        )
    if not settings.input_format and (shapes.lead_with_ids(rows) or shapes.lead_with_ids(rows[1:])):
        raise SettingsError(
            f"each row of {name} opens with what may be its id, such as {quoted(rows[1][0])}. "
            "Give --basket-field 1 if it is, or --input-format basket if it is an item"
        )
