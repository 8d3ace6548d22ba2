"""Makes the plan for text from its first lines: JSON, else a table under a header, else one basket a line."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from streammine.errors import InputError, SettingsError
from streammine.formats.context import NO_TIME, InputContext
from streammine.formats.planning import headerless, shapes
from streammine.formats.planning.documents import is_json, plan_json
from streammine.formats.planning.plan import Plan
from streammine.formats.planning.sample import HEADER_DEPTH, NEARLY_ALL, Row, Sample
from streammine.formats.planning.tables import plan_table
from streammine.formats.records import BadRecord, quoted
from streammine.formats.text import cells
from streammine.formats.text.framing import RowFramer
from streammine.model import tidy
from streammine.settings.input import InputSettings

_MAX_COLUMNS = 200_000
_SHARE_TO_WARN = 0.99
"""Where more than one basket in a hundred has only rare items, such a first line is no sign of a title."""
_FOREIGN = re.compile(
    rb"\s*(?:(?P<HTML><!doctype html|<html[\s>]|<table[\s>])|(?P<XML><\?xml\s|<[A-Za-z!][^<>]*+>\s*+<[A-Za-z!])"
    rb"|(?P<PDF>%PDF-)|(?P<ARFF>(?:%.*+\s*+)*+@relation\s))",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(r'# |"?sep=.')
_EXCEL_SEPARATOR = re.compile(r'"?sep=([^"])"?', re.IGNORECASE)


class _SampledRow(NamedTuple):
    """A row of the sample, as it was written and as clean cells."""

    text: bytes
    cells: Row
    end: int
    """How many lines of the sample lie up to its end."""


def plan_text(sample: bytes, context: InputContext) -> Plan:
    """Return the plan for text that begins with `sample`. Raises `SettingsError` if it can be read in two ways."""
    settings = context.settings
    lines = [line.decode(errors="replace") for line in sample.splitlines()]
    if not settings.input_format and (foreign := _FOREIGN.match(sample)):
        raise InputError(f"{context.name} is {foreign.lastgroup}, which cannot be read; export it as CSV or JSON")
    if is_json(lines, context):
        return plan_json(sample, lines, settings.item_field)
    if not sample.strip():
        return Plan("baskets", delimiter=",", provisional=True)
    declared = _EXCEL_SEPARATOR.fullmatch(lines[0].strip())
    delimiter = settings.delimiter or (declared[1] if declared else cells.choose_delimiter(lines))
    if settings.input_format not in ("basket", "fimi"):
        others = [] if settings.delimiter else [other for other in cells.DELIMITERS if other.encode() in sample]
        for candidate in dict.fromkeys([delimiter or ",", *others]):
            if plan := _find_table(_split_rows(sample, candidate), settings):
                return _with_times(replace(plan, delimiter=candidate), context)
    if not delimiter and (plan := _find_quoted_rows(lines, context)):
        return plan
    return _with_times(_plan_baskets(sample, lines, delimiter, context), context)


def plan_columns(header: Row, rows: list[Row], context: InputContext) -> Plan:
    """Return the plan for a table whose columns are known to have names, as those of Parquet or a data frame do."""
    settings = context.settings
    if settings.input_format == "basket" or not (plan := plan_table(header, rows, settings, stands_out=True)):
        is_table = not shapes.numbers_the_columns([header, *rows]) or shapes.is_table(rows)
        headerless.refuse_unless_items([header, *rows], context, is_table=is_table)
        plan = Plan("one item a cell", header=tuple(header), item_columns=tuple(range(len(header))))
    return _with_times(plan, context)


def _split_rows(text: bytes, delimiter: str) -> list[_SampledRow]:
    """Return the rows that hold anything."""
    rows = []
    for number, raw in zip(*RowFramer(1, delimiter).feed(text, final=True), strict=True):
        with suppress(BadRecord):
            line = raw.decode(errors="replace")
            if not cells.DECORATION.fullmatch(line) and any(row := list(map(tidy, cells.split_cells(line, delimiter)))):
                rows.append(_SampledRow(raw, row, number + raw.count(b"\n")))
    return rows


def _find_table(rows: list[_SampledRow], settings: InputSettings) -> Plan | None:
    """Return the plan if one of the first rows is a header, or if the settings give the columns by number."""
    table = [row.cells for row in rows]
    if table and headerless.columns_go_by_number(table, settings):
        titles = headerless.titles_above_ids(table, settings)
        header, is_one_hot = Sample.by_number(table).header, settings.input_format == "onehot"
        plan = plan_table(header, table[titles:], settings, stands_out=is_one_hot)
        return plan and replace(plan, skipped_lines=rows[titles - 1].end if titles else 0)
    widest = 0
    for at, header in enumerate(table[:HEADER_DEPTH]):
        width, body = sum(map(bool, header)), table[at + 1 :]
        if width < widest or (at and width < 2) or len(header) > _MAX_COLUMNS:
            continue  # Titles are no wider than their table.
        stands_out = width > widest and (not at or all(len(row) >= width for row in body[:2]))
        if plan := plan_table(header, body, settings, stands_out=stands_out):
            return replace(plan, skipped_lines=rows[at].end, header_text=rows[at].text)
        widest = width
    return None


def _find_quoted_rows(lines: list[str], context: InputContext) -> Plan | None:
    """Return the plan if a spreadsheet saved each row as one quoted cell."""
    rows = list(map(cells.unquoted, lines))
    opened = [row for row, line in zip(rows, lines, strict=True) if row != line]
    if not (delimiter := cells.choose_delimiter(opened)) or sum(delimiter in line for line in opened) < 2:
        return None
    context.notice(f"each line is one quoted cell, which is split; --delimiter {delimiter!r} would keep it whole")
    plan = plan_text("\n".join(rows).encode(), context)
    return replace(plan, quoted_rows=True, header_text=plan.header_text and lines[plan.skipped_lines - 1].encode())


def _plan_baskets(sample: bytes, lines: list[str], delimiter: str | None, context: InputContext) -> Plan:
    """Return the plan for text with no header, in which each line is a basket."""
    preamble = next((at for at, line in enumerate(lines) if not _PREAMBLE.match(line)), len(lines))
    sampled = [row for row in _split_rows(sample, delimiter or ",") if row.end > preamble]
    rows = [row.cells for row in sampled]
    if plan := headerless.plan_fimi(lines, rows, delimiter, context):
        return plan
    if fields := headerless.numbered_fields(rows, context.settings):
        titles = headerless.titles_above_ids(rows, context.settings)
        return Plan("baskets", fields, delimiter or ",", skipped_lines=sampled[titles - 1].end if titles else preamble)

    has_header = shapes.numbers_the_columns(rows, unless_items=True)
    headerless.refuse_unless_items(rows, context, is_table=shapes.is_table(rows[has_header:]))
    skipped = sampled[0].end if has_header else _title_lines(sampled, lines, preamble, context)
    width = None if context.settings.input_format else shapes.columns_of_items(rows)
    if width:
        advice = "--input-format basket reads them as items"
        context.notice(f"the cells from column {width + 1} on stand apart, and are left out; {advice}", logging.WARNING)
    if delimiter is None and sum(" " in row[0] for row in rows) > max(2, len(rows) // 2):
        context.notice("each line is read as one item; if spaces separate the items, give --delimiter ' '")
    return Plan(
        "baskets",
        delimiter=delimiter or ",",
        skipped_lines=skipped,
        item_columns=tuple(range(width or 0)),
        provisional=delimiter is None and b'"' not in sample,
    )


def _title_lines(rows: list[_SampledRow], lines: list[str], preamble: int, context: InputContext) -> int:
    """Return how many lines lie above the baskets.

    Rows at the top that share no item with the rest are a title if the only empty row or ruler sets them apart. With one of
    those two signs they may be baskets, so they count, and the log says so.
    """
    if context.settings.input_format or len(rows) < 3:
        return preamble
    starts = [row.end - row.text.count(b"\n") for row in rows]
    gaps = [at for at in range(1, len(rows)) if starts[at] > rows[at - 1].end + 1]
    table, first = [row.cells for row in rows], quoted(lines[starts[0] - 1])
    if gaps == [shapes.unlike_the_rest(table, NEARLY_ALL)]:
        context.notice(f"{first} is skipped as a title; --input-format basket reads it as a basket")
        return rows[gaps[0] - 1].end
    if shapes.unlike_the_rest(table, _SHARE_TO_WARN) or (gaps[:1] == [1] and sum(map(bool, table[0])) == 1):
        context.notice(f"{first} is read as a basket. If it is a title, put '# ' before it", logging.WARNING)
    return preamble


def _with_times(plan: Plan, context: InputContext) -> Plan:
    """Return the plan, unless a time window needs times that it lacks."""
    if context.needs_own_time and not plan.fields.time:
        among = f" among its columns {quoted(list(plan.header))}" if plan.header else ""
        raise SettingsError(f"{context.name} has no times{among}, and {NO_TIME}")
    return plan
