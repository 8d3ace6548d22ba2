"""A file's line items as plain numbers, and how those of one order are brought together.

Neighbouring lines of one basket with one time are a *run*. A run has a *head*, which says whose lines they are. Joining
gives one run for each order, in the order of their first lines. Runs of one key that lie far apart in time are orders
of their own, since tills use their numbers again:

>>> heads = {"key": [7, 8, 7, 7], "time": [0.0, 5, 9, 99], "number": [2, 3, 4, 5], "length": [1, 1, 1, 1]}
>>> heads |= dict.fromkeys(["segment", "till", "customer", "order_sum"], [0] * 4)
>>> heads = {name: np.array(column) for name, column in heads.items()}
>>> orders, keys = joined(Runs(heads, pa.array(list("abaa")), {"item": np.arange(4)}), span=60)
>>> orders.ids.to_pylist(), orders.heads["length"].tolist(), orders.lines["item"].tolist(), keys
(['a', 'b', 'a'], [2, 1, 1], [0, 2, 1, 3], 2)
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from streammine.baskets.columns import spans

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Runs:
    """A head and an id for each run, and the lines of all of them in turn."""

    heads: Columns
    ids: pa.Array
    lines: Columns

    @classmethod
    def concatenate(cls, parts: list["Runs"]) -> "Runs":
        if len(parts) == 1:
            return parts[0]
        heads = {name: np.concatenate([part.heads[name] for part in parts]) for name in parts[0].heads}
        lines = {name: np.concatenate([part.lines[name] for part in parts]) for name in parts[0].lines}
        return cls(heads, pa.concat_arrays([part.ids for part in parts]), lines)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def nbytes(self) -> int:
        return int(self.ids.nbytes + sum(column.nbytes for column in (*self.heads.values(), *self.lines.values())))

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where the lines of each run start, and then where the last end."""
        bounds = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.heads["length"], out=bounds[1:])
        return bounds

    def take(self, rows: np.ndarray) -> "Runs":
        heads = {name: column.take(rows) for name, column in self.heads.items()}
        return Runs(heads, self.ids.take(rows), self.lines_of(rows))

    def lines_of(self, rows: np.ndarray) -> Columns:
        """Return the lines of these runs. Those of runs that follow each other, as in most files, are not copied."""
        if (np.diff(rows) == 1).all():
            own = slice(self.bounds[rows[0]], self.bounds[rows[-1] + 1])
            return {name: column[own] for name, column in self.lines.items()}
        places = spans(self.bounds.take(rows), self.heads["length"].take(rows).astype(np.int64))
        return {name: column.take(places) for name, column in self.lines.items()}


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """Return whole numbers in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(-1 - max(int(numbers.max()), -int(numbers.min()))))


def joined(runs: Runs, span: float) -> tuple[Runs, int]:
    """Return a run for each order, and how many keys there are. Lines with no time join their key's first order."""
    heads = runs.heads
    in_file = np.argsort(heads["number"], kind="stable")
    keys = heads["key"] + heads["segment"]  # A digest is as good as random, and so is this.
    rows, starts = _grouped(keys, in_file)
    key_count = len(starts)

    def of_orders(combine: np.ufunc, name: str) -> np.ndarray:
        column: np.ndarray = combine.reduceat(heads[name].take(rows), starts)
        return column

    if (of_orders(np.fmax, "time") - of_orders(np.fmin, "time") > span).any():
        keys[rows] = _visits(heads["time"].take(rows), starts, span)
        rows, starts = _grouped(keys, in_file)
    firsts = rows.take(starts)
    orders = {name: heads[name].take(firsts) for name in ("key", "till", "segment", "number")}
    orders["time"] = of_orders(np.fmin, "time")
    orders["last_time"] = of_orders(np.fmax, "time")
    orders["last_number"] = of_orders(np.maximum, "number")
    orders["customer"] = of_orders(np.maximum, "customer")
    orders["order_sum"] = of_orders(np.fmax, "order_sum")
    orders["length"] = of_orders(np.add, "length")
    return Runs(orders, runs.ids.take(firsts), runs.lines_of(rows)), key_count


def _grouped(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows with those of each key moved up to its first, and where each key starts among them."""
    groups = np.asarray(pa.array(keys.take(rows)).dictionary_encode().indices)
    if (groups[1:] < groups[:-1]).any():
        with_places = groups.astype(np.int64) << 32 | np.arange(len(groups))  # This sorts faster than `argsort`.
        with_places.sort()
        rows = rows.take(with_places & 0xFFFFFFFF)
    counts = np.bincount(groups)
    return rows, np.cumsum(counts) - counts


def _visits(times: np.ndarray, starts: np.ndarray, span: float) -> np.ndarray:
    """Number the orders among runs that are grouped by key. Each takes what lies within `span` of its earliest time."""
    lengths = np.diff(starts, append=len(times))
    times = np.fmax(times, np.repeat(np.fmin.reduceat(times, starts), lengths))
    by_time = np.lexsort((times, np.repeat(starts, lengths)))
    times = times.take(by_time)
    opens = np.diff(times, prepend=np.nan) > span
    opens[starts] = True
    firsts = np.flatnonzero(opens)
    stops = np.append(firsts[1:], len(times))
    is_long = times[stops - 1] - times[firsts] > span  # with no such pause in it
    for first, stop in zip(firsts[is_long].tolist(), stops[is_long].tolist(), strict=True):
        while first < stop:
            opens[first] = True
            first += int(times[first:stop].searchsorted(times[first] + span, side="right"))
    visits = np.empty(len(times), np.int64)
    visits[by_time] = np.cumsum(opens)
    return visits
