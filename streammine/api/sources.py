"""Tells what kind of Python value holds the baskets. Neither pandas nor polars is imported to find out."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from streammine.baskets import Batch
from streammine.errors import InputError, SettingsError
from streammine.formats import MemoryFeed

BasketSource = Iterable[Any]
"""Baskets may be lists of items, dicts, or a pandas or polars frame."""


def read_baskets(baskets: BasketSource, feed: MemoryFeed) -> Iterator[Batch]:
    """The batches that the feed makes of these baskets, whichever shape they have."""
    if hasattr(baskets, "collect_schema"):
        return _read_polars(baskets, feed)
    if hasattr(baskets, "itertuples"):
        return _read_pandas(baskets, feed)
    if isinstance(baskets, str | bytes | PathLike | Mapping) or not isinstance(baskets, Iterable):
        raise InputError(f"expected a list of baskets or a data frame, not {type(baskets).__name__}")

    if isinstance(baskets, np.ndarray) and baskets.ndim == 2 and baskets.shape[1] > 2 and _are_flags(baskets):
        raise InputError("a one-hot array has no item names: give pandas.DataFrame(array, columns=names)")

    rest = iter(baskets)
    first = list(islice(rest, 1))
    if first and isinstance(first[0], Mapping):
        return feed.records(chain(first, rest))
    if first and (feed.needs_time or feed.settings.segment_field):
        raise SettingsError("a plain list has no time or segment: give dicts or a data frame")
    return feed.lists(chain(first, rest))


def _read_polars(frame: Any, feed: MemoryFeed) -> Iterator[Batch]:
    frame = frame.lazy().collect()
    lists = _one_hot(frame.iter_columns(), len(frame)) if _wants_only_items(feed) else None
    if lists:
        return feed.lists(lists)
    return feed.table(frame.columns, frame.iter_columns())


def _read_pandas(frame: Any, feed: MemoryFeed) -> Iterator[Batch]:
    columns = (column for _, column in frame.items())
    lists = _one_hot(columns, len(frame)) if _wants_only_items(feed) and frame.index.is_unique else None
    if lists:
        return feed.lists(lists)
    # A named index holds data, such as the basket id after a pivot or a groupby.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    return feed.table(list(frame.columns), [column for _, column in frame.items()])


def _are_flags(cells: np.ndarray) -> bool:
    return cells.dtype.kind in "biuf" and bool((cells[cells != 0] == 1).all())


def _wants_only_items(feed: MemoryFeed) -> bool:
    settings = feed.settings
    named = settings.basket_field or settings.item_field or settings.segment_field or settings.where
    return not (feed.needs_time or named) and settings.input_format in (None, "onehot")


def _one_hot(columns: Iterable[Any], rows: int) -> list[list[object]] | None:
    """The baskets, if every cell is 0 or 1. Such a frame is nearly all zeros, far too many to read one by one."""
    baskets: list[list[object]] = []
    for column in columns:
        cells = np.asarray(column)
        if cells.ndim > 1 or not _are_flags(cells):
            return None
        baskets = baskets or [[] for _ in range(rows)]
        name = column.name
        for row in np.flatnonzero(cells).tolist():
            baskets[row].append(name)
    return baskets
