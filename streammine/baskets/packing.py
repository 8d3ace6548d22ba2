"""Baskets as plain values that MessagePack can hold. Only what is mined is kept: no record as it came."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import DTypeLike, NDArray

from streammine.baskets.columns import ROW, Baskets, Labels, Origin, new_rows

Columns = dict[str, bytes]
"""Arrays by name, as their little-endian bytes. A reader takes those that it knows, so a format can gain more."""


class PackedBaskets(Struct):
    """The stored form of `Baskets`."""

    rows: Columns
    lines: Columns
    names: list[str]
    segments: list[str | None]
    sources: list[str]
    keyed_lines: list[tuple[str | None, str | None, str | None]] = []
    """If some are line items with keys of their own: the id, till and key of each row, by which they are amended."""


def pack_baskets(baskets: Baskets) -> PackedBaskets:
    baskets = baskets.compact()
    lines = {"codes": baskets.codes, "quantities": baskets.quantities, "amounts": baskets.amounts}
    return PackedBaskets(
        {name: baskets.rows[name].tobytes() for name in ROW.names or ()},
        {name: column.tobytes() for name, column in lines.items() if column is not None},
        list(baskets.names),
        list(baskets.segments),
        [origin.name for origin in baskets.origins],
        [(each.id, each.till, each.line_key) for each in baskets] if baskets.has_line_keys else [],
    )


def unpack_baskets(packed: PackedBaskets) -> Baskets:
    rows = new_rows(np.zeros_like(np.frombuffer(packed.rows["start"], np.int64)))
    for name in packed.rows.keys() & set(ROW.names or ()):
        rows[name] = np.frombuffer(packed.rows[name], ROW[name])
    rows["place"] = np.arange(len(rows))

    def labels_at(place: int) -> Labels:
        if not packed.keyed_lines:
            return Labels()
        basket_id, till, line_key = packed.keyed_lines[place]
        return Labels(basket_id, till, line_key=line_key)

    return Baskets(
        rows,
        np.frombuffer(packed.lines["codes"], np.uint32).copy(),
        packed.names,
        column_of(packed.lines, "quantities", np.float64),
        column_of(packed.lines, "amounts", np.int64),
        packed.segments,
        [Origin(source, labels_at, bool(packed.keyed_lines)) for source in packed.sources],
    )


def column_of(columns: Columns, name: str, dtype: DTypeLike) -> NDArray[Any] | None:
    """A copy of an optional column."""
    return np.frombuffer(columns[name], dtype).copy() if name in columns else None
