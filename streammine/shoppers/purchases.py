"""Orders with their times, customers and money, from any number of stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from streammine.baskets.columns import spans
from streammine.mining.arrays import Flags, Ids, Rows, Values
from streammine.mining.itemsets import starts_of
from streammine.mining.vocabulary import Vocabulary

GUEST = 0


class Lines(NamedTuple):
    """Order `row` has the lines from `starts[row]` to `starts[row + 1]`, each with an item and a value."""

    starts: Rows
    items: Ids
    values: Rows

    @classmethod
    def concatenate(cls, parts: Sequence["Lines"]) -> "Lines":
        starts = starts_of(np.concatenate([part.lengths for part in parts]))
        items = np.concatenate([part.items for part in parts])
        return cls(starts, items, np.concatenate([part.values for part in parts]))

    @classmethod
    def none(cls, orders: int) -> "Lines":
        return cls(np.zeros(orders + 1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.int64))

    @property
    def lengths(self) -> Rows:
        return np.diff(self.starts)

    @property
    def orders(self) -> Rows:
        """The order of each line."""
        return np.repeat(np.arange(len(self.starts) - 1), self.lengths)

    def take(self, orders: Rows) -> "Lines":
        lengths = self.starts[orders + 1] - self.starts[orders]
        lines = spans(self.starts[orders], lengths)
        return Lines(starts_of(lengths), self.items.take(lines), self.values.take(lines))


@dataclass(frozen=True, eq=False)
class Purchases:
    """Orders. One that sells something is a basket; a return on a receipt of its own has only money."""

    sold: Lines
    """Each item that an order sells, once, with the value 1."""
    money: Lines
    """Net amounts in hundredths. There are no lines if the input has no money."""
    times: Values
    """NaN where there is none."""
    customers: Rows
    """A digest, or `GUEST`."""
    item_names: Sequence[str]
    display_names: Mapping[str, str]

    @classmethod
    def of(cls, baskets: Sequence[Sequence[str]], customers: Sequence[int]) -> "Purchases":
        """These baskets with the customer of each, and with no money or times."""
        vocabulary = Vocabulary()
        sets = vocabulary.encode(baskets)
        sold = Lines(sets.starts, sets.items, np.ones(len(sets.items), np.int64))
        return cls(sold, Lines.none(sets.size), np.full(sets.size, np.nan), np.array(customers), vocabulary.names, {})

    @classmethod
    def pooled(cls, parts: Sequence["Purchases"]) -> "Purchases":
        """The orders of all the parts in turn. Their items are matched by name."""
        if len(parts) == 1:
            return parts[0]
        parts = _with_common_ids(parts)
        return cls(
            Lines.concatenate([part.sold for part in parts]),
            Lines.concatenate([part.money for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.customers for part in parts]),
            parts[0].item_names,
            parts[0].display_names,
        )

    def __len__(self) -> int:
        return len(self.times)

    @property
    def has_money(self) -> bool:
        return len(self.money.items) > 0

    @property
    def has_customers(self) -> bool:
        return bool(self.customers.any())

    def where(self, wanted: Flags) -> "Purchases":
        if wanted.all():
            return self
        orders = np.flatnonzero(wanted)
        sold = self.sold.take(orders)
        money = self.money.take(orders)
        return replace(self, sold=sold, money=money, times=self.times[orders], customers=self.customers[orders])

    def between(self, start: float, end: float) -> Flags:
        """Whether each order has `start <= time < end`."""
        is_within: Flags = (start <= self.times) & (self.times < end)
        return is_within

    def baskets_by_name(self) -> dict[str, int]:
        """How many baskets hold each item that has sold."""
        totals = np.bincount(self.sold.items)
        return {self.item_names[item]: int(totals[item]) for item in np.flatnonzero(totals).tolist()}

    def customer_numbers(self) -> Rows:
        """The customer of each order, numbered from 0. A guest is a customer of its own each time."""
        is_guest = self.customers == GUEST
        keys = np.where(is_guest, -np.arange(len(self)), self.customers)
        numbers: Rows = np.unique(keys, return_inverse=True)[1]
        return numbers


def _with_common_ids(parts: Sequence[Purchases]) -> Sequence[Purchases]:
    """The parts with one list of names. Stores that were read together have one already."""
    vocabularies = {id(part.item_names): part for part in parts}
    if len(vocabularies) == 1:
        return parts
    common = Vocabulary()
    # A live vocabulary grows meanwhile, so each is copied first.
    labels = {key: common.ids_of(list(part.item_names)) for key, part in vocabularies.items()}
    display_names = dict(chain(*(part.display_names.items() for part in vocabularies.values())))

    def relabelled(part: Purchases) -> Purchases:
        own = labels[id(part.item_names)]
        sold = part.sold._replace(items=own.take(part.sold.items))
        money = part.money._replace(items=own.take(part.money.items))
        return replace(part, sold=sold, money=money, item_names=common.names, display_names=display_names)

    return list(map(relabelled, parts))
