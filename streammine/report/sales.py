"""The baskets of an input in arrays, each with its time and its store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streammine.batch.in_memory import grow_trees
from streammine.mining.arrays import Flags, Rows, Values
from streammine.mining.holders import holders_of
from streammine.mining.itemsets import Itemsets, concatenate
from streammine.mining.vocabulary import Vocabulary
from streammine.model import ID_SEPARATOR, Basket
from streammine.settings.batch import ReportSettings


@dataclass(frozen=True, eq=False)
class DatedSales:
    """Basket `row` was sold at `times[row]`, which may be NaN, in `store_names[stores[row]]`."""

    baskets: Itemsets
    times: Values
    stores: Rows
    item_names: Sequence[str]
    store_names: Sequence[str | None]

    @classmethod
    def of(cls, baskets: Iterable[Basket], settings: ReportSettings, *, tills_name_stores: bool) -> "DatedSales":
        """The baskets that are left once resends, amendments and cancellations are settled, as `mine` settles them."""

        def store_of(basket: Basket) -> str | None:
            store = basket.till.partition(ID_SEPARATOR)[0] if basket.till and tills_name_stores else None
            return basket.segment or store or None

        trees, vocabulary = grow_trees(baskets, settings, {}, store_of), Vocabulary()
        parts, times = [], [np.zeros(0)]
        for tree in trees:
            its_baskets, its_times = tree.dated_baskets()
            parts.append(its_baskets.relabelled(vocabulary.ids_of(tree.vocabulary.names)))
            times.append(its_times)
        stores = np.repeat(np.arange(len(parts)), [part.size for part in parts])
        return cls(concatenate(parts), np.concatenate(times), stores, vocabulary.names, [t.segment for t in trees])

    def where(self, wanted: Flags) -> "DatedSales":
        return replace(self, baskets=self.baskets.where(wanted), times=self.times[wanted], stores=self.stores[wanted])

    def holding(self, items: Iterable[str]) -> Rows:
        """The rows of the baskets that hold all of these items."""
        lists = self._holders.take(np.array([self._ids[item] for item in items]))
        rows, times_listed = np.unique(lists.items, return_counts=True)
        return rows.compress(times_listed == lists.size)

    @cached_property
    def row_of_entry(self) -> Rows:
        """The basket of each of `baskets.items`."""
        return np.repeat(np.arange(self.baskets.size), self.baskets.lengths)

    @cached_property
    def _holders(self) -> Itemsets:
        """The rows that hold each item."""
        totals = np.bincount(self.baskets.items, minlength=len(self.item_names)).astype(np.int32)
        return holders_of(self.baskets, np.arange(len(totals), dtype=np.uint32), totals)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.item_names)}
