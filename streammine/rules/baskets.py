"""The baskets that rules, bundles and companions are found in, with their totals."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from streammine.mining.arrays import Counts, Ids, Rows, Values
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.rules.ids_by_name import IdsByName
from streammine.rules.size_model import SizeModel


class ItemCounts(NamedTuple):
    """The items that have sold, in order of id, and how many baskets hold each."""

    items: Ids
    counts: Counts


class Receipts(Protocol):
    """What is known of some baskets beside their items."""

    def customers(self) -> Rows | None:
        """A digest for each basket in the order of the blocks, which is 0 for a guest."""

    def takings(self) -> tuple[Ids, Rows] | None:
        """The item and the amount in hundredths of each line, returns included."""


@dataclass(frozen=True, eq=False)
class KnownReceipts:
    """Receipts that are at hand as arrays."""

    digests: Rows | None = None
    lines: tuple[Ids, Rows] | None = None

    def customers(self) -> Rows | None:
        return self.digests

    def takings(self) -> tuple[Ids, Rows] | None:
        return self.lines


@dataclass(frozen=True, eq=False)
class BasketSet:
    """One segment's window at one tick, or its whole input. It never changes, so any thread may read it.

    Its totals are worked out when they are first asked for, and then kept.
    """

    blocks: Iterable[Itemsets]
    """The baskets as item ids, in no particular order. They can be read again and again."""
    size: int
    item_names: Sequence[str]
    segment: str | None = None
    display_names: Mapping[str, str] = field(default_factory=dict)
    receipts: Receipts = field(default_factory=KnownReceipts)

    def in_memory(self) -> Itemsets:
        """All the baskets as one block."""
        return concatenate(list(self.blocks))

    @cached_property
    def sales(self) -> ItemCounts:
        counts = np.zeros(len(self.item_names), np.int64)
        for block in self.blocks:
            np.add.at(counts, block.items, 1)  # Unlike `bincount`, this makes no wider copy of the items.
        items = np.flatnonzero(counts)
        return ItemCounts(items.astype(np.uint32), counts[items].astype(np.int32))

    @cached_property
    def sizes(self) -> Rows:
        """How many baskets there are of each size."""
        sizes = np.zeros(0, np.int64)
        for block in self.blocks:
            so_far = sizes
            sizes = np.bincount(block.lengths, minlength=len(sizes))
            sizes[: len(so_far)] += so_far
        return sizes

    @cached_property
    def size_model(self) -> SizeModel:
        return SizeModel(self.sizes, self.sales.counts)

    @cached_property
    def customers(self) -> Ids | None:
        """The number of each basket's customer, where a guest is a new one each time. None if all are guests."""
        digests = self.receipts.customers()
        if digests is None or not digests.any():
            return None
        apart = np.where(digests > 0, digests, -np.arange(len(digests)))
        return np.unique(apart, return_inverse=True)[1].astype(np.uint32)

    def amounts(self) -> Rows | None:
        """Each item's net amount in hundredths, by id, or None if there is no money."""
        lines = self.receipts.takings()
        if lines is None:
            return None
        amounts = np.zeros(len(self.item_names), np.int64)
        np.add.at(amounts, *lines)
        return amounts

    def totals(self) -> Counts:
        """How many baskets hold each item, by id. Segments share their ids, so this can be long, and is not kept."""
        totals = np.zeros(len(self.item_names), np.int32)
        totals[self.sales.items] = self.sales.counts
        return totals

    def sold_where(self, test: Callable[[str], bool] | None) -> Ids:
        """The ids of the sold items whose names pass the test, or of all if there is no test."""
        items = self.sales.items
        return items if test is None else items[np.fromiter(map(test, self._names_sold()), np.bool_, len(items))]

    def name_ranks(self, items: Ids) -> Rows:
        """The rank of each of these items among all those sold, in order of name."""
        return self._name_ranks[np.searchsorted(self.sales.items, items)]

    def tie_breaks(self, items: Ids) -> Values:
        """Factors so near to 1 that they only put equal scores in order of name, since ids differ between runs."""
        return 1 - 1e-14 * self.name_ranks(items)

    def ids_of(self, names: Iterable[str]) -> Ids:
        """The ids of those of these items that have sold, each once, in order of name."""
        return self._ids_by_name.ids_of(names)

    def prepare_after(self, earlier: "BasketSet") -> None:
        """Work out now the totals that `recommend` needs, reusing those of this window at an earlier tick."""
        vars(self)["_ids_by_name"] = IdsByName(self.item_names, self.sales.items, vars(earlier).get("_ids_by_name"))
        _ = self.sizes

    def forget_totals(self) -> None:
        """Free what is kept for each item. It is worked out again if it is asked for."""
        for name in "sales", "customers", "_ids_by_name", "_name_ranks":
            vars(self).pop(name, None)

    def names_of(self, items: Iterable[int]) -> tuple[str, ...]:
        """The items' names, in code point order."""
        return tuple(sorted(map(self.item_names.__getitem__, items)))

    def display(self, items: Iterable[str]) -> tuple[str, ...] | None:
        """The display name of each item, or None where there are no display names at all."""
        return tuple(self.display_names.get(item, item) for item in items) if self.display_names else None

    @cached_property
    def _ids_by_name(self) -> IdsByName:
        return IdsByName(self.item_names, self.sales.items)

    @cached_property
    def _name_ranks(self) -> Rows:
        names = list(self._names_sold())
        return np.argsort(sorted(range(len(names)), key=names.__getitem__))

    def _names_sold(self) -> Iterator[str]:
        return map(self.item_names.__getitem__, self.sales.items.tolist())
