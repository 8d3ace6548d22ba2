"""Turns the item ids of many rules into sorted names, without a Python step for each item."""

from collections.abc import Sequence

import numpy as np

from streammine.mining.arrays import Ids, Rows, sort_span
from streammine.mining.itemsets import Itemsets
from streammine.mining.jit import kernel

Side = tuple[str, ...]


class NamedSides:
    """The two sides of some rules, by name.

    Each item gets a *code*: the rank of its name among the `n` that are used, plus `n` in a consequent. Sorting a
    rule's codes thus lists its antecedent and then its consequent, each in code point order.
    """

    def __init__(self, sides: Itemsets, item_names: Sequence[str]) -> None:
        ids = sides.items >> 1
        used = sorted(np.flatnonzero(np.bincount(ids)).tolist(), key=item_names.__getitem__)
        ranks = np.empty(len(item_names), np.uint32)
        ranks[used] = np.arange(len(used))
        self._names = np.array([item_names[item] for item in used] * 2, object)
        self._codes = ranks[ids] + (sides.items & 1) * len(used)
        self._starts = sides.starts
        self._splits = np.empty(sides.size, np.int64)
        _sort_sides(self._starts, self._codes, len(used), self._splits)

    def order(self, groups: Rows | None = None) -> Rows:
        """The rows in order of any group, then of antecedent, and then of consequent."""
        distinct = len(self._names) // 2
        lengths = self._starts[1:] - self._starts[:-1]
        keys = np.zeros((lengths.max(initial=1), len(lengths)), np.min_scalar_type(2 * distinct))
        rows = np.repeat(np.arange(len(lengths)), lengths)
        # With the consequents' codes turned to the front, an antecedent comes before the longer ones that it begins.
        turned = np.where(self._codes < distinct, self._codes + distinct, self._codes - distinct)
        keys[np.arange(len(rows)) - self._starts[rows], rows] = turned + 1
        by_name = np.lexsort(keys[::-1])
        if groups is None:
            return by_name
        narrow = groups.astype(np.min_scalar_type(groups.max(initial=0)))  # which sorts by radix
        return by_name[narrow[by_name].argsort(kind="stable")]

    def tuples(self, rows: Rows) -> tuple[list[Side], list[Side]]:
        """The antecedents and the consequents of these rows."""
        names = tuple(self._names[self._codes].tolist())
        starts = self._starts[rows].tolist()
        splits = self._splits[rows].tolist()
        ends = self._starts[rows + 1].tolist()
        return (
            [names[start:split] for start, split in zip(starts, splits, strict=True)],
            [names[split:end] for split, end in zip(splits, ends, strict=True)],
        )


@kernel
def _sort_sides(starts: Rows, codes: Ids, distinct: int, splits: Rows) -> None:
    """Sort the codes of each rule, and write where its consequent begins to `splits`."""
    for row in range(len(splits)):
        sort_span(codes, starts[row], starts[row + 1])
        splits[row] = starts[row]
        while codes[splits[row]] < distinct:
            splits[row] += 1
