"""Reads a whole input, which gives the same baskets in the same order every time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from streammine.baskets import Baskets, Batch
from streammine.baskets.spool import Spool
from streammine.errors import InputError, reading_failure
from streammine.formats.context import InputContext
from streammine.formats.decoder import Decoder
from streammine.formats.layout import Layouts
from streammine.formats.records import Reading, Use
from streammine.formats.text.unpacking import as_parquet, unpack
from streammine.settings.input import InputSettings

if TYPE_CHECKING:
    from streammine.formats.joining.file import FileJoiner

_ENOUGH_BASKETS, _ENOUGH_TIMES = 2_000, 10
"""So many baskets, with so many different times, show whether a file runs backwards."""
_WRONG_CLOCK = 366 * 86_400


def read_file(
    file: BinaryIO,
    name: str,
    settings: InputSettings,
    layouts: Layouts | None = None,
    *,
    needs_time: bool = False,
    use: Use = "in order",
) -> Iterator[Batch]:
    """Yield the baskets of a seekable file, oldest first, in batches. Some batches are empty.

    `layouts` are those of the inputs before it.
    """
    layouts = layouts or Layouts(settings)
    context = InputContext(settings, name, needs_time=needs_time)
    context.earlier_items = layouts.items
    parquet = as_parquet(file)
    if parquet:
        from streammine.formats.columnar.typed import read_parquet

        readings = read_parquet(parquet, context)
    else:
        readings = Decoder(context, by_column=True).read_all(unpack(file, name, settings.encoding))
    return map(layouts.checked, in_order(readings, context, use))


def in_order(readings: Iterable[Reading], context: InputContext, use: Use) -> Iterator[Batch]:
    """Yield the whole baskets among the readings, and then those that their line items make."""
    joiner: FileJoiner | None = None

    def whole_baskets() -> Iterator[Batch]:
        nonlocal joiner
        for batch, lines, columns in readings:
            if lines or columns:
                from streammine.formats.joining.file import FileJoiner

                joiner = joiner or closing.enter_context(FileJoiner(context, use))
                joiner.add(lines, columns)
            yield batch

    try:
        with ExitStack() as closing:
            yield from whole_baskets() if context.files else _oldest_first(whole_baskets(), context)
            yield from joiner.baskets() if joiner else ()
    except MemoryError:
        raise InputError(f"out of memory while reading {context.name}: split the file, or allow more memory") from None
    except OSError as error:
        raise reading_failure(context.name, error) from None


def _oldest_first(batches: Iterator[Batch], context: InputContext) -> Iterator[Batch]:
    """Yield the batches, reversed if the newest comes first. Baskets wait in a temporary file until that shows."""
    times: list[float] = []
    tickets = []
    count = 0
    with Spool[Baskets]() as spool:

        def set_aside(batch: Batch) -> Batch:
            if batch.baskets:
                tickets.append(spool.put(batch.baskets))
            return replace(batch, baskets=Baskets.none())

        for batch in batches:
            count += len(batch.baskets)
            times += changing_times(batch.baskets.rows["time"], times[-1] if times else np.nan)
            yield set_aside(batch)
            if count >= _ENOUGH_BASKETS and (len(times) >= _ENOUGH_TIMES or not times):
                break
        step = -1 if is_newest_first(times) else 1
        if step < 0:
            yield from map(set_aside, batches)
            context.notice("the newest basket comes first, so the file is read from its end")
        for ticket in tickets[::step]:
            yield Batch(spool.get(ticket)[::step])
    yield from batches


def changing_times(times: np.ndarray, before: float = np.nan) -> list[float]:
    """Return each known time that differs from the one before it."""
    known = times[~np.isnan(times)]
    changing: list[float] = known[np.diff(known, prepend=before) != 0].tolist()
    return changing


def is_newest_first(times: list[float]) -> bool:
    """Return whether nearly every step goes back, or most do and the second half lies before the first."""
    steps = [later - earlier for earlier, later in pairwise(times) if abs(later - earlier) < _WRONG_CLOCK]
    back = sum(step < 0 for step in steps)
    half = len(times) // 2
    far_back = sum(later < earlier for earlier, later in zip(times[:half], times[half:], strict=False))
    return back > 0.9 * len(steps) or (back > 0.5 * len(steps) and far_back > 0.9 * half >= 9)
