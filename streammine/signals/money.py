"""The money of a signal: what its items took since the change, and what they would have taken.

What they took is the sum of the lines' own amounts, net of returns. What they would have taken is the expected baskets
times what they took for each basket before the change.
"""

from collections.abc import Hashable

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Records, Rows

_ORDER = np.dtype([("stamp", "f8"), ("position", "f8"), ("amount", "i8")])
_NO_ORDERS = np.zeros(0, _ORDER)


class Taken(Struct, frozen=True, array_like=True):
    """What some orders took in all, and the most that one did, in hundredths."""

    amount: int = 0
    largest: int = 0

    @classmethod
    def of(cls, amounts: Rows) -> "Taken":
        return cls(int(amounts.sum()), int(amounts.max(initial=0)))

    def __add__(self, other: "Taken") -> "Taken":
        return Taken(self.amount + other.amount, max(self.largest, other.largest))


def taken_between(orders: Records, since: float, until: float) -> Taken:
    return Taken.of(orders["amount"][(since <= orders["stamp"]) & (orders["stamp"] < until)])


def stated(taken: Taken | None, basket_amount: float | None, count: int, expected: float) -> dict[str, float | None]:
    """The fields of a signal that hold money. They are None if there is none."""
    if taken is None or basket_amount is None:
        return dict.fromkeys(["amount", "expected_amount", "largest_amount"])
    usual = round(round(expected, 1) * basket_amount)
    is_one_order = count > 1 and 0 < taken.amount - usual < 2 * (taken.largest - basket_amount)
    return {
        "amount": taken.amount / 100,
        "expected_amount": usual / 100,
        "largest_amount": taken.largest / 100 if is_one_order else None,
    }


class MoneyTrail:
    """What a standing signal's items took in each order, by store. Like its `Trail`, it outlasts the windows."""

    def __init__(self) -> None:
        self.taken = Taken()
        self._by_store: dict[Hashable, Records] = {}

    def between(self, since: float, until: float) -> Taken:
        """What was taken from one position up to another."""
        orders = np.concatenate([_NO_ORDERS, *self._by_store.values()])
        return Taken.of(orders["amount"][(since <= orders["position"]) & (orders["position"] < until)])

    def take_before(self, position: float) -> Taken:
        """Forget the orders before this position, and return what they took."""
        earlier = self.between(-np.inf, position)
        self._by_store = {store: orders[orders["position"] >= position] for store, orders in self._by_store.items()}
        self.taken = self.between(position, np.inf)
        return earlier

    def replace_from(self, store: Hashable, stamp: float, orders: Records, position: str, since: float) -> None:
        """Take these as the store's orders from this stamp on. `position` names their field on the scale of `since`."""
        known = self._by_store.get(store, _NO_ORDERS)
        if not (len(known) or len(orders)):
            return
        orders = orders[orders[position] >= since]
        new = np.empty(len(orders), _ORDER)
        new["stamp"] = orders["stamp"]
        new["position"] = orders[position]
        new["amount"] = orders["amount"]
        is_kept = known["stamp"] < stamp
        self._by_store[store] = np.concatenate([known[is_kept], new], dtype=_ORDER)
        gone = Taken.of(known["amount"][~is_kept])
        added = Taken.of(new["amount"])
        if added.largest < gone.largest == self.taken.largest:
            self.taken = self.between(-np.inf, np.inf)
        else:
            self.taken += Taken(added.amount - gone.amount, added.largest)
