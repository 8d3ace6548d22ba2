"""The table that gives item codes their display names and categories."""

import logging
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from streammine.errors import InputError, SettingsError
from streammine.formats.planning import names
from streammine.formats.planning.names import present, spelled
from streammine.formats.planning.sample import HEADER_DEPTH, Row, Sample, float_ending, widest_row
from streammine.formats.records import BadRecord, decode_text, quoted
from streammine.formats.text.cells import choose_delimiter, split_cells
from streammine.formats.text.framing import RowFramer
from streammine.formats.text.unpacking import as_parquet, unpack
from streammine.formats.values.items import Catalog
from streammine.model import tidy
from streammine.settings.input import InputSettings

log = logging.getLogger(__name__)

_NAMES = [*(name for name in names.NAME if name not in ("item", "product", "article")), *names.OWN_NAME]
_CODES = [*(name for name in names.ITEM if name not in _NAMES), "code", "id"]
_OWN_CODES = 0.7
"""A column holds the codes if this share of the rows have a code of their own there."""
_OWN_NAMES = 0.5
"""A column with no usual name holds the names if it has so many for each code. A brand or a size has far fewer."""
_SIZE = re.compile(r"[\d.,/ ]+[^\W\d]{0,5}\.?")


def read_catalog(settings: InputSettings) -> Mapping[str, str]:
    """Return the display name of each item. Categories, which `--level` mines, are their own names."""
    catalog = load_catalog(settings)
    return {} if settings.level else catalog.names


def load_catalog(settings: InputSettings) -> Catalog:
    """Return the catalog. All files and shards share one copy, for as long as its file stays the same."""
    path = settings.catalog
    if not path:
        return Catalog({}, {}, {})
    relevant = InputSettings(**settings.model_dump(include={"catalog", "level", "item_field", "fold_case"}))
    try:
        status = path.stat()
        return _load(path, (status.st_ino, status.st_size, status.st_mtime_ns), relevant)
    except (OSError, InputError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SettingsError(f"cannot read --catalog {path}: {cause}") from None


@lru_cache(maxsize=1)
def _load(path: Path, _version: tuple[int, ...], settings: InputSettings) -> Catalog:
    with path.open("rb") as file:
        rows = _rows(file, path.name)
    table = _find_table(list(rows.values()), settings)
    numbers = list(rows)[len(rows) - len(table.rows) :]
    catalog = Catalog({}, {}, {})
    columns = _columns(table, settings)
    ending = float_ending(table[columns[0]])
    for number, (code, name, level, category) in zip(numbers, table.keys(columns), strict=True):
        code = tidy(code.removesuffix(ending), settings.fold_case)
        level = tidy(level, settings.fold_case)
        if code and name:
            catalog.names.setdefault(code, name)
        if code and category:
            catalog.categories.setdefault(level or code, category)
        if code and level and (earlier := catalog.levels.setdefault(code, level)) != level:
            raise SettingsError(
                f"--catalog {path}, line {number}: {quoted(code)} is in both {quoted(earlier)} and {quoted(level)}"
            )
    return catalog


def _rows(file: BinaryIO, name: str) -> dict[int, Row]:
    """Return the rows, by the line on which each begins."""
    parquet = as_parquet(file)
    if parquet:
        from streammine.formats.arrays import text_rows
        from streammine.formats.parquet import parquet_tables

        schema, tables = parquet_tables(parquet, name)
        cells = [schema.names, *(row for table in tables(schema.names, 10_000) for row in text_rows(table))]
        return {number: list(map(tidy, row)) for number, row in enumerate(cells, 1)}
    data = b"".join(unpack(file, name, None))
    delimiter = choose_delimiter(data[:65_536].decode(errors="replace").splitlines()) or ","
    rows = {}
    for number, raw in zip(*RowFramer(1, delimiter).feed(data, final=True), strict=True):
        try:
            rows[number] = list(map(tidy, split_cells(decode_text(raw), delimiter)))
        except BadRecord as bad:
            raise InputError(f"line {number}: {bad.detail}") from None
    return rows


def _find_table(rows: list[Row], settings: InputSettings) -> Sample:
    """Return the rows below the header. With no known header, columns go by number and all rows are data."""
    for at, header in enumerate(rows[:HEADER_DEPTH], 1):
        known = spelled(header, settings.level) if settings.level else present(header, _NAMES + _CODES)
        if known and sum(map(bool, header)) > 1 and not (settings.level or "").isdecimal():
            return Sample(header, rows[at:])
    widest = widest_row(rows)
    numbers = Sample.by_number([widest]).header
    if len(numbers) < 2 or (settings.level and settings.level not in numbers):
        missing = f"column {quoted(settings.level)} for --level" if settings.level else "names"
        raise SettingsError(f"--catalog {settings.catalog} has no {missing} beside the codes; it has {quoted(widest)}")
    return Sample(numbers, rows)


def _columns(table: Sample, settings: InputSettings) -> list[str | None]:
    """Return the columns of the code, the name, the level and the category. Cells decide where names do not."""
    header = table.header
    first = Sample(table.header, table.rows[:1_000])
    level = spelled(header, settings.level)
    category = [name for name in present(header, names.CATEGORY) if name not in level]
    called_names = present(header, _NAMES)
    others = [name for name in header if name not in (*level, *category, *called_names)] or [header[0]]
    distinct = {name: set(first[name]) - {""} for name in others}
    words = {name: sum(map(_is_wordy, distinct[name])) for name in others}
    coded = [name for name in others if len(distinct[name]) - words[name] >= _OWN_CODES * len(first.rows)]
    code, *_ = spelled(header, settings.item_field) + _usual_codes(first, coded) + coded + others
    wordy = [name for name in others if name != code and words[name] >= _OWN_NAMES * len(set(first[code]))]
    names_found = called_names + sorted(wordy, key=words.__getitem__, reverse=True)
    if not (names_found or level):
        log.warning("--catalog has no column that names each item, so codes are shown. Head one 'name' to use it.")
    return [code, *(next(iter(found), None) for found in (names_found, level, category))]


def _usual_codes(table: Sample, coded: list[str]) -> list[str]:
    """Return the columns with a usual name for codes. `Product` may as well hold the names, so it yields to `coded`."""
    usual = present(table.header, _CODES)
    return [name for name in usual if name in coded or not coded or names.meaning(name) not in names.NAME]


def _is_wordy(cell: str) -> bool:
    """Return whether a cell could be a name, as a code such as `A17` or a size such as `32 OZ` could not."""
    return (" " in cell or not any(map(str.isdigit, cell))) and not _SIZE.fullmatch(cell)
