"""Makes the plan for text from its first lines: JSON, else a table under a header, else one basket a line."""

import re
from dataclasses import replace

from streammine.errors import InputError, SettingsError
from streammine.formats.planning import headerless, shapes
from streammine.formats.planning.documents import is_json, plan_json
from streammine.formats.planning.origin import NO_TIME, InputOrigin
from streammine.formats.planning.plan import Plan
from streammine.formats.planning.sample import HEADER_DEPTH, Row, Sample, SampledRow, split_rows
from streammine.formats.planning.tables import plan_table
from streammine.formats.records import quoted
from streammine.formats.text import cells

_MAX_COLUMNS = 200_000
_FOREIGN = re.compile(
    rb"\s*(?:(?P<HTML><!doctype html|<html[\s>]|<table[\s>])|(?P<XML><\?xml\s|<[A-Za-z!][^<>]*+>\s*+<[A-Za-z!])"
    rb"|(?P<PDF>%PDF-)|(?P<ARFF>(?:%.*+\s*+)*+@relation\s))",
    re.IGNORECASE,
)
_EXCEL_SEPARATOR = re.compile(r'"?sep=([^"])"?', re.IGNORECASE)


def plan_text(sample: bytes, origin: InputOrigin) -> Plan:
    """Return the plan for text that begins with `sample`. Raises `SettingsError` if it can be read in two ways."""
    settings = origin.settings
    lines = [line.decode(errors="replace") for line in sample.splitlines()]
    if not settings.input_format and (foreign := _FOREIGN.match(sample)):
        raise InputError(f"{origin.name} is {foreign.lastgroup}, which cannot be read; export it as CSV or JSON")
    if is_json(lines, origin):
        return plan_json(sample, lines, settings.item_field)
    if not sample.strip():
        return Plan("baskets", delimiter=",", provisional=True)
    declared = _EXCEL_SEPARATOR.fullmatch(lines[0].strip())
    delimiter = settings.delimiter or (declared[1] if declared else cells.choose_delimiter(lines))
    if settings.input_format not in ("basket", "fimi"):
        others = [] if settings.delimiter else [other for other in cells.DELIMITERS if other.encode() in sample]
        for candidate in dict.fromkeys([delimiter or ",", *others]):
            plan = _find_table(split_rows(sample, candidate), origin)
            if plan:
                return _with_times(replace(plan, delimiter=candidate), origin)
    if not delimiter and (plan := _find_quoted_rows(lines, origin)):
        return plan
    return _with_times(headerless.plan_baskets(sample, lines, delimiter, origin), origin)


def plan_columns(header: Row, rows: list[Row], origin: InputOrigin) -> Plan:
    """Return the plan for a table whose columns are known to have names, as those of Parquet or a data frame do."""
    settings = origin.settings
    if settings.input_format == "basket" or not (plan := _plan_like_earlier(header, rows, origin, stands_out=True)):
        is_table = not shapes.numbers_the_columns([header, *rows]) or shapes.is_table(rows)
        headerless.refuse_unless_items([header, *rows], origin, is_table=is_table)
        plan = Plan("one item a cell", header=tuple(header), item_columns=tuple(range(len(header))))
    return _with_times(plan, origin)


def _find_table(rows: list[SampledRow], origin: InputOrigin) -> Plan | None:
    """Return the plan if one of the first rows is a header, or if the settings give the columns by number."""
    settings = origin.settings
    table = [row.cells for row in rows]
    if table and headerless.columns_go_by_number(table, settings):
        titles = headerless.titles_above_ids(table, settings)
        header = Sample.by_number(table).header
        is_one_hot = settings.input_format == "onehot"
        plan = plan_table(header, table[titles:], settings, stands_out=is_one_hot)
        return plan and replace(plan, skipped_lines=rows[titles - 1].end if titles else 0)
    widest = 0
    for at, header in enumerate(table[:HEADER_DEPTH]):
        width = sum(map(bool, header))
        body = table[at + 1 :]
        if width < widest or (at and width < 2) or len(header) > _MAX_COLUMNS:
            continue  # Titles are no wider than their table.
        stands_out = width > widest and (not at or all(len(row) >= width for row in body[:2]))
        plan = _plan_like_earlier(header, body, origin, stands_out=stands_out)
        if plan:
            return replace(plan, skipped_lines=rows[at].end, header_text=rows[at].text)
        widest = width
    return None


def _plan_like_earlier(header: Row, body: list[Row], origin: InputOrigin, *, stands_out: bool) -> Plan | None:
    """Return a table's plan. Items go by the column that they went by before, whether or not today's have codes."""
    settings = origin.settings
    plan = plan_table(header, body, settings, stands_out=stands_out)
    if not plan or plan.shape != "line items" or settings.item_field:
        return plan
    basket = plan.fields.basket
    earlier = origin.earlier_items.get(",".join(basket))
    if earlier == plan.fields.item or earlier not in header or Sample(header, body).numbers_the_lines(earlier, basket):
        return plan
    return plan_table(header, body, settings.model_copy(update={"item_field": earlier}), stands_out=stands_out)


def _find_quoted_rows(lines: list[str], origin: InputOrigin) -> Plan | None:
    """Return the plan if a spreadsheet saved each row as one quoted cell."""
    rows = list(map(cells.unquoted, lines))
    opened = [row for row, line in zip(rows, lines, strict=True) if row != line]
    delimiter = cells.choose_delimiter(opened)
    if not delimiter or sum(delimiter in line for line in opened) < 2:
        return None
    origin.notice(f"each line is one quoted cell, which is split; --delimiter {delimiter!r} would keep it whole")
    plan = plan_text("\n".join(rows).encode(), origin)
    return replace(plan, quoted_rows=True, header_text=plan.header_text and lines[plan.skipped_lines - 1].encode())


def _with_times(plan: Plan, origin: InputOrigin) -> Plan:
    """Return the plan, unless a time window needs times that it lacks."""
    if origin.needs_own_time and not plan.fields.time:
        among = f" among its columns {quoted(list(plan.header))}" if plan.header else ""
        raise SettingsError(f"{origin.name} has no times{among}, and {NO_TIME}")
    return plan
