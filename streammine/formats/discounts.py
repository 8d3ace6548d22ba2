"""Shares a discount on a whole order out over its lines, by their amounts, so that they add up to what was paid.

Here the first order has 1.00 off three lines, and the second has no discount:

>>> amounts = np.array([100, 100, 400, 250])
>>> shared_out(amounts, np.array([0, 3]), np.array([100, np.nan])).tolist()
[83, 84, 333, 250]
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from streammine.formats.records import LineItem

_OPEN_ORDERS = 2_000
"""On a live feed, a line may follow the others of its order after so many other orders."""


def shared_out(amounts: np.ndarray, starts: np.ndarray, sums: np.ndarray, *, are_net: bool = False) -> np.ndarray:
    """Return the lines' amounts, less their shares. Each order has a start among the lines, and a sum or NaN.

    The sums are the discounts or, with `are_net`, what is left after them. That of a return makes it smaller.
    """
    order_of = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(amounts)))
    totals = np.add.reduceat(amounts, starts)
    sizes = np.abs(totals)
    discounts = np.nan_to_num(sizes - sums if are_net else sums).round().clip(0, sizes)
    signs = np.sign(totals)[order_of]
    weights = (amounts * signs).clip(min=0)
    # Rounding the running sum loses no cent. Sorting makes the shares the same in any order of lines.
    by_size = np.lexsort((weights, order_of))
    weights = weights[by_size]
    running = np.cumsum(weights)
    running -= (running - weights)[starts][order_of]
    rates = (discounts / np.add.reduceat(weights, starts).clip(min=1))[order_of]
    shares = np.empty_like(amounts)
    shares[by_size] = np.round(running * rates) - np.round((running - weights) * rates)
    return np.asarray(amounts - signs * shares)


class OpenOrders:
    """Does so on a live feed, where each line of an order changes the shares of those that came before it."""

    def __init__(self) -> None:
        self._orders: dict[tuple[str | None, str], list[LineItem]] = {}

    def discounted(self, lines: Sequence[LineItem], *, are_net: bool) -> list[LineItem]:
        """Return the lines less their shares, and then lines of no quantity that correct the earlier ones."""
        arrived = defaultdict(list)
        for line in lines:
            if line.key is None:
                arrived[line.segment, line.id].append(line)
            else:  # A later version would replace it, but not its corrections.
                line.amount = None
        corrections = []
        for key, new in arrived.items():
            earlier = self._orders.pop(key, [])
            self._orders[key] = earlier + [structs.replace(line, raw=b"") for line in new]
            amounts = _net_amounts(self._orders[key], are_net)
            for line, amount in zip(new, amounts[len(earlier) :], strict=True):
                line.amount = line.amount and amount
            for line, given, amount in zip(earlier, _net_amounts(earlier, are_net), amounts, strict=False):
                if amount != given:
                    corrections.append(structs.replace(new[0], item=line.item, quantity=0, amount=amount - given))
            if len(self._orders) > _OPEN_ORDERS:
                del self._orders[next(iter(self._orders))]
        return [*lines, *corrections]


def _net_amounts(order: Sequence[LineItem], are_net: bool) -> list[int]:
    amounts = [line.amount or 0 for line in order]
    stated = max((line.order_sum for line in order if line.order_sum >= 0), default=None)
    if stated is None or (stated >= abs(sum(amounts)) if are_net else not stated):
        return amounts
    net: list[int] = shared_out(np.array(amounts), np.zeros(1, int), np.array([stated]), are_net=are_net).tolist()
    return net
