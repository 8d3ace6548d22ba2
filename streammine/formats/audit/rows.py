"""A record as text under the name of each column or field, read or not."""

from typing import Any

import msgspec

from streammine.formats.planning.plan import Plan
from streammine.formats.records import BadRecord
from streammine.formats.text.cells import split_cells, unquoted
from streammine.formats.values.json import decode
from streammine.model import tidy

NamedRow = dict[str, str]


def named_rows(raw: bytes, plan: Plan) -> list[NamedRow]:
    """Return the record's row, or none if it is bad. Nested JSON gives one for each line, under `lines[].name`."""
    try:
        if plan.shape == "JSON":
            return _json_rows(decode(raw), (plan.fields.item or "").rpartition("[]")[0])
        if plan.delimiter is None:
            cells = msgspec.json.decode(raw, type=list[str])
        else:
            text = raw.decode(errors="replace")
            cells = split_cells(unquoted(text) if plan.quoted_rows else text, plan.delimiter)
    except BadRecord:
        return []
    return [dict(zip(plan.header, map(str.strip, cells), strict=False))]


def _json_rows(record: Any, array: str) -> list[NamedRow]:
    if not isinstance(record, dict):
        return []
    own = _scalars(record, "")
    lines = record.get(array)
    if not isinstance(lines, list):
        return [own]
    return [own | _scalars(line, f"{array}[].") for line in lines if isinstance(line, dict)]


def _scalars(fields: dict[str, Any], prefix: str) -> NamedRow:
    return {
        prefix + key: tidy(str(value)) for key, value in fields.items() if not isinstance(value, dict | list | None)
    }
