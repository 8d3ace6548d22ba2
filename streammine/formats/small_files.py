r"""Reads many small files of line items as one table, which saves planning and setting up for each.

Their rows are put under one header, with an empty line where each further header stood. The joiner knows on which line
each file begins, so each still states its own orders, and each basket has its file's name and line:

>>> texts = {"mon.csv": b"order,item\n7,tea\n7,jam\n", "tue.csv": b"order,item\n7,oil\n"}
>>> batch = Batch.total(read_together(texts, InputSettings(), Layouts(InputSettings())))
>>> [(basket.source, basket.number, basket.items) for basket in batch.baskets]
[('mon.csv', 2, ['tea', 'jam']), ('tue.csv', 2, ['oil'])]

This is only a quicker way to the same end. If anything is wrong, or one file could change how another is read, it gives
up. The files are then read one by one, which also says where the fault is.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain

from streammine.baskets import Batch
from streammine.errors import StreammineError
from streammine.formats.context import InputContext
from streammine.formats.decoder import Decoder
from streammine.formats.files import in_order
from streammine.formats.layout import Layouts
from streammine.formats.planning.origin import InputOrigin
from streammine.formats.planning.plan import Plan, Unread
from streammine.formats.planning.text import plan_text
from streammine.formats.text.head import Head
from streammine.formats.text.unpacking import GZIP, PARQUET, SPREADSHEETS, unpack
from streammine.settings.input import InputSettings


def first_line(data: bytes) -> bytes | None:
    """Return what files must share to be read together, or None for one that is not plain text."""
    return None if data.startswith((GZIP, PARQUET, *SPREADSHEETS)) else data.partition(b"\n")[0].rstrip()


def read_together(
    files: Mapping[str, bytes], settings: InputSettings, layouts: Layouts, *, needs_time: bool = False
) -> list[Batch]:
    """Return the batches of these named files, or none if they must be read one by one.

    The baskets come oldest first, and the origin of each is the number of its file.
    """
    first, *others = files
    context = InputContext(settings, f"{first} and {len(others):,} more", needs_time=needs_time)
    context.amounts.name_no_places()
    with suppress(StreammineError):
        texts = [_text(data, name, settings) for name, data in files.items()]
        header = texts[0].partition(b"\n")[0]
        plan = _own_plan(texts[0], first, context)
        is_table = plan.suits_columns and plan.header_text == header and plan.skipped_lines == 1
        if not is_table or any(text.count(b'"') % 2 or not text.startswith(header + b"\n") for text in texts):
            return []
        lines_before = accumulate((text.count(b"\n") for text in texts), initial=0)
        context.files = dict(zip(files, lines_before, strict=False))
        table = chain([header], (text[len(header) :] for text in texts))
        batches = list(in_order(Decoder(context, by_column=True).read_all(table), context, "in order"))
        is_clean = not any(batch.rejected or batch.unreadable_amounts for batch in batches)
        agree = context.plan and plan == _in_essence(context.plan) == _own_plan(texts[-1], others[-1], context)
        if is_clean and agree and not context.has_learned:
            described = next(batch.plan for batch in batches if batch.plan)
            with_rows = (name for name, text in zip(files, texts, strict=True) if len(text) > len(header) + 1)
            plans = [Batch(plan=described | {"input": name}) for name in with_rows]
            batches = list(map(layouts.checked, [*plans, *(replace(batch, plan={}) for batch in batches)]))
            return [] if any(origin.doubt for origin in batches[-1].baskets.origins) else batches
    return []


def _text(data: bytes, name: str, settings: InputSettings) -> bytes:
    return b"".join(unpack(io.BytesIO(data), name, settings.encoding)).removesuffix(b"\n") + b"\n"


def _own_plan(text: bytes, name: str, context: InputContext) -> Plan:
    head = Head(name)
    head.add(text)
    origin = InputOrigin(context.settings, name, needs_own_time=context.needs_own_time)
    return _in_essence(plan_text(head.sample(final=True), origin))


def _in_essence(plan: Plan) -> Plan:
    """Return the plan without what follows from the very rows that it has seen."""
    return replace(plan, places=(), unread=Unread())
