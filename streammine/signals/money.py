"""The money of a signal: what its items took since the change, and what they would have taken.

What they took is the sum of the lines' own amounts, net of returns. What they would have taken is the expected baskets
times what they took for each basket before the change.
"""

from msgspec import Struct

from streammine.mining.arrays import Records, Rows


class Revenue(Struct, frozen=True, array_like=True):
    """What some orders took in all, and the most that one did, in hundredths."""

    amount: int = 0
    largest: int = 0

    @classmethod
    def of(cls, amounts: Rows) -> "Revenue":
        return cls(int(amounts.sum()), int(amounts.max(initial=0))) if amounts.any() else cls()

    def __add__(self, other: "Revenue") -> "Revenue":
        return Revenue(self.amount + other.amount, max(self.largest, other.largest))


def revenue_between(orders: Records, since: float, until: float) -> Revenue:
    return Revenue.of(orders["amount"][(since <= orders["stamp"]) & (orders["stamp"] < until)])


def stated(
    revenue: Revenue | None, basket_amount: float | None, count: int, expected: float
) -> dict[str, float | None]:
    """The fields of a signal that hold money. They are None if there is none."""
    if revenue is None or basket_amount is None:
        return dict.fromkeys(["amount", "expected_amount", "largest_amount"])
    usual = round(round(expected, 1) * basket_amount)
    is_one_order = count > 1 and 0 < revenue.amount - usual < 2 * (revenue.largest - basket_amount)
    return {
        "amount": revenue.amount / 100,
        "expected_amount": usual / 100,
        "largest_amount": revenue.largest / 100 if is_one_order else None,
    }
