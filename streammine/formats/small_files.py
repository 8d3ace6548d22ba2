r"""Reads many small files as one, which saves planning and setting up for each.

They are JSON Lines, or tables whose rows are put under one header, with an empty line where each further one stood. It
is known where each file begins, so each still states its own orders, and each basket has its file's name and line:

>>> texts = {"mon.csv": b"order,item\n7,tea\n7,jam\n", "tue.csv": b"order,item\n7,oil\n"}
>>> batch = Batch.total(read_together(texts, InputSettings(), Layouts(InputSettings())))
>>> [(basket.source, basket.number, basket.items) for basket in batch.baskets]
[('mon.csv', 2, ['tea', 'jam']), ('tue.csv', 2, ['oil'])]

They share one plan, which must also be that of the first file and of the last. If it is not, if anything is wrong, or
if one file could change how another is read, they are read one by one instead, which also says where the fault is.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np

from streammine.baskets import Baskets, Batch, Origin, copy_rows
from streammine.errors import StreammineError
from streammine.formats.context import InputContext
from streammine.formats.decoder import Decoder
from streammine.formats.files import changing_times, in_order, is_newest_first
from streammine.formats.layout import Layouts
from streammine.formats.planning.plan import Plan, Unread
from streammine.formats.records import Reading
from streammine.formats.text.unpacking import GZIP, PARQUET, SPREADSHEETS, unpack
from streammine.settings.input import InputSettings

_JSON_OBJECT = b"{"


class _NotTogether(Exception):
    """The files must be read one by one."""


def opening_of(data: bytes) -> bytes | None:
    """Return what files must share to be read together: a header, or JSON's bracket. None unless it is plain text."""
    if data.startswith((GZIP, PARQUET, *SPREADSHEETS)):
        return None
    return _JSON_OBJECT if data.startswith(_JSON_OBJECT) else data.partition(b"\n")[0].rstrip()


def read_together(
    files: Mapping[str, bytes], settings: InputSettings, layouts: Layouts, *, needs_time: bool = False
) -> list[Batch]:
    """Return the batches of these named files, or none if they must be read one by one.

    The baskets of each file are in their own order, and have its number as their origin.
    """
    with suppress(StreammineError, _NotTogether):
        texts = {name: _text(data, name, settings) for name, data in files.items()}
        batches = list(map(layouts.checked, _SmallFiles(texts, settings, layouts, needs_time).batches()))
        _require(not any(origin.error_if_repeated for batch in batches for origin in batch.baskets.origins))
        return batches
    return []


class _SmallFiles:
    """The texts of the files, each of which ends with a line feed."""

    def __init__(self, texts: dict[str, bytes], settings: InputSettings, layouts: Layouts, needs_time: bool) -> None:
        self._texts = texts
        self._settings = settings
        self._earlier_items = layouts.items
        self._needs_time = needs_time
        first = next(iter(texts.values()))
        self._header = b"" if first.startswith(_JSON_OBJECT) else first.partition(b"\n")[0]

    def batches(self) -> list[Batch]:
        # 1. The first file and the last must each be planned as the whole is.
        names = [name for name, text in self._texts.items() if len(text) > len(self._header) + 1]
        _require(bool(names))
        plan = _in_essence(self._read(names[:1])[0])
        _require(self._can_be_joined(plan) and plan == _in_essence(self._read(names[-1:])[0]))
        context, readings = self._read(list(self._texts))
        _require(plan == _in_essence(context) and not (context.has_learned or context.repeated_headers))

        # 2. A line with a key of its own would replace one of another file.
        _require(not any(line.key is not None for reading in readings for line in reading.lines))
        whole = Baskets.concatenate([reading.batch.baskets for reading in readings])
        for reading in readings:
            reading.batch.baskets = Baskets.none()
        batches = [Batch(_in_their_files(whole, context)), *in_order(readings, context, "in order")]
        _require(not any(batch.rejected or batch.unreadable_amounts for batch in batches))

        # 3. Each file tells its plan.
        described = next(batch.plan for batch in batches if batch.plan)
        plans = [Batch(plan=described | {"input": name}) for name in names]
        return [*plans, *(replace(batch, plan={}) for batch in batches)]

    def _can_be_joined(self, plan: Plan) -> bool:
        if not self._header:
            return plan.shape == "JSON" and plan.json_lines
        # A quote that is left open could close in the next file.
        are_closed = all(text.count(b'"') % 2 == 0 for text in self._texts.values())
        share_header = all(text.startswith(self._header + b"\n") for text in self._texts.values())
        return plan.header_text == self._header and plan.skipped_lines == 1 and are_closed and share_header

    def _read(self, names: list[str]) -> tuple[InputContext, list[Reading]]:
        name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
        context = InputContext(self._settings, name, needs_time=self._needs_time)
        context.earlier_items = self._earlier_items
        context.amounts.name_no_places()
        texts = [self._texts[name] for name in names]
        context.files = dict(zip(names, accumulate((text.count(b"\n") for text in texts), initial=0), strict=False))
        chunks = chain([self._header], (text[len(self._header) :] for text in texts))
        return context, list(Decoder(context, by_column=True).read_all(chunks))


def _require(is_so: bool) -> None:
    if not is_so:
        raise _NotTogether


def _text(data: bytes, name: str, settings: InputSettings) -> bytes:
    return b"".join(unpack(io.BytesIO(data), name, settings.encoding)).removesuffix(b"\n") + b"\n"


def _in_essence(context: InputContext) -> Plan:
    """Return the plan without what follows from the very rows that it has seen."""
    if not context.plan:
        raise _NotTogether
    return replace(context.plan, places=(), unread=Unread())


def _in_their_files(baskets: Baskets, context: InputContext) -> Baskets:
    """Return whole baskets with their own files and lines. No file may run backwards."""
    rows = copy_rows(baskets.rows)
    rows["origin"] = context.part_of(rows["number"])
    rows["number"] -= np.take(list(context.files.values()), rows["origin"])
    rows["place"] = np.arange(len(rows))
    for times in np.split(rows["time"], np.flatnonzero(np.diff(rows["origin"])) + 1):
        _require(not is_newest_first(changing_times(times)))
    labels_at = baskets.labels_at
    return replace(baskets, rows=rows, origins=[Origin(name, labels_at) for name in context.files])
