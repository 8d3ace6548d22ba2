"""Line items in columns, as the readers give them to be joined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

RUNS = pa.schema({"id": "string", "till": "string", "segment": "string", "time": "float64", "number": "int64"})


class LineColumns(NamedTuple):
    """Line items, with a row of `runs` for those from each of `starts` on."""

    runs: pa.Table
    starts: np.ndarray
    values: Sequence[Any]
    """Lists of the distinct items, quantities and statuses. A table's items may be an Arrow array."""
    places: Sequence[np.ndarray]
    """The place of each line among each of those."""
    amounts: np.ndarray | None = None
    """For each line, in hundredths."""
    customers: np.ndarray | None = None
    """For each run, as digests."""
    order_sums: np.ndarray | None = None
    """For each line, what it gives for `Pricing.order_sum` in hundredths, or NaN."""


def concatenated(parts: list[LineColumns]) -> LineColumns | None:
    """Return the lines of all the parts."""
    if len(parts) < 2:
        return next(iter(parts), None)
    lines_before = np.cumsum([0, *(len(part.places[0]) for part in parts)])
    values = []
    places = []
    for column in range(len(parts[0].values)):
        values_before = np.cumsum([0, *(len(part.values[column]) for part in parts)])
        values.append([value for part in parts for value in part.values[column]])
        places.append(np.concatenate([part.places[column] + values_before[at] for at, part in enumerate(parts)]))
    starts = np.concatenate([part.starts + lines_before[at] for at, part in enumerate(parts)])
    runs = pa.concat_tables(part.runs for part in parts).combine_chunks()
    amounts = _joined([(part.amounts, len(part.places[0])) for part in parts])
    customers = _joined([(part.customers, len(part.runs)) for part in parts])
    return LineColumns(runs, starts, values, places, amounts, customers)


def _joined(parts: list[tuple[np.ndarray | None, int]]) -> np.ndarray | None:
    """Return the columns as one, with so many zeros for each that is None. None if all are."""
    if all(column is None for column, _ in parts):
        return None
    return np.concatenate([np.zeros(length, np.int64) if column is None else column for column, length in parts])
