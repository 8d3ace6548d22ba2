"""A file's line items as plain numbers, and how those of one order are brought together.

Neighbouring lines of one basket with one time are a *run*. A run has a *head*, which says whose lines they are. Joining
gives one run for each order, with its lines in the order of the file. Runs of one key that lie far apart in time are
orders of their own, since tills use their numbers again:

>>> heads = {"key": [7, 8, 7, 7], "time": [0.0, 5, 9, 99], "number": [2, 3, 4, 5], "length": [1, 1, 1, 1]}
>>> heads |= dict.fromkeys(["segment", "till", "customer", "order_sum"], [0] * 4)
>>> heads = {name: np.array(column) for name, column in heads.items()}
>>> orders, keys = joined(Runs(heads, pa.array(list("abaa")), {"item": np.arange(4)}), span=60, seams=np.zeros(0))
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


def joined(runs: Runs, span: float, seams: np.ndarray) -> tuple[Runs, int]:
    """Return a run for each order, and how many keys there are. Lines with no time join their key's first order.

    A further file begins after each line of `seams`, and has orders of its own.
    """
    heads = runs.heads | {"file": narrowed(seams.searchsorted(runs.heads["number"]))}
    keys = heads["key"] + (heads["file"].astype(np.int64) << 32 | heads["segment"])  # as good as random, like a digest
    rows, starts, numbers = _grouped(keys, heads["number"])
    key_count = len(starts)
    times = heads["time"].take(rows)
    if (np.fmax.reduceat(times, starts) - np.fmin.reduceat(times, starts) > span).any():
        keys[rows] = _visits(times, starts, span)
        rows, starts, numbers = _grouped(keys, heads["number"])
        times = heads["time"].take(rows)
    firsts = rows.take(starts)
    orders = {name: heads[name].take(firsts) for name in ("key", "file", "till", "segment", "number")}
    orders["last_number"] = np.maximum.reduceat(numbers, starts)
    orders["time"] = np.fmin.reduceat(times, starts)
    orders["last_time"] = np.fmax.reduceat(times, starts)
    for name, combine in ("customer", np.maximum), ("order_sum", np.fmax), ("length", np.add):
        orders[name] = combine.reduceat(heads[name].take(rows), starts)
    return Runs(orders, runs.ids.take(firsts), runs.lines_of(rows)), key_count


def _grouped(keys: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows with those of each key moved up to its first, where each key starts, and the rows' numbers."""
    rows = np.arange(len(keys))
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    if not np.diff(np.sort(keys.take(starts))).all():  # In most files they lie together already.
        groups = np.asarray(pa.array(keys).dictionary_encode().indices)
        rows |= groups.astype(np.int64) << 32  # This sorts far more quickly than `argsort`.
        rows.sort()
        rows &= 0xFFFFFFFF
        counts = np.bincount(groups)
        starts = np.cumsum(counts) - counts
    in_groups = numbers.take(rows)
    goes_back = np.diff(in_groups, prepend=0) < 0
    goes_back[starts] = False
    if goes_back.any():  # Lines that were read by row come before the rest of their block.
        by_number = np.argsort(numbers, kind="stable")
        rows, starts, in_groups = _grouped(keys.take(by_number), numbers.take(by_number))
        rows = by_number.take(rows)
    return rows, starts, in_groups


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
