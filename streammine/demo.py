"""A simulated grocery shop. None of it is real: the habits are planted, so that there is something to find."""

import random
from collections.abc import Iterator
from itertools import count

from streammine.model import Basket

LABEL = "simulated shop"
RATE = 400
"""Baskets a second."""
STORES = ("high-street", "harbour", "station")
HEAD_START_SECONDS = 12
"""How long the shop has been open when the demo begins, so that there are rules and trends from the first tick."""

# The same events come round again and again. Each has its seconds of the cycle.
_CYCLE_SECONDS = 40
_STOCK_OUT = range(13, 16)
_SOLD_OUT = "bananas"
_PROMOTION = range(16, 24)
_PROMOTED = ("strawberries", "cream", "meringues")
_RAIN = range(30, 39)

# How often each item is bought for its own sake.
_BOUGHT_ALONE = {
    "milk": 0.22, "bread": 0.18, "bananas": 0.16, "eggs": 0.12, "apples": 0.10, "cheese": 0.09, "yoghurt": 0.08,
    "potatoes": 0.08, "chicken": 0.07, "onions": 0.07, "crisps": 0.06, "orange juice": 0.06, "rice": 0.05,
    "chocolate": 0.05, "tea": 0.04, "coffee": 0.04, "butter": 0.03, "biscuits": 0.03, "soup": 0.02, "beer": 0.02,
    "strawberries": 0.01, "cream": 0.01, "meringues": 0.002, "bread rolls": 0.02, "lemons": 0.02,
    "tomato sauce": 0.03, "parmesan": 0.015, "salsa": 0.01, "tonic": 0.01,
}  # fmt: skip

# How often a shopper comes for the first item, and how often each other item then goes with it.
_HABITS = (
    (0.08, "pasta", {"tomato sauce": 0.75, "parmesan": 0.6}),
    (0.07, "cereal", {"milk": 0.8}),
    (0.05, "tortilla chips", {"salsa": 0.7}),
    (0.04, "gin", {"tonic": 0.85}),
    (0.05, "jam", {"bread": 0.65}),
)

# In cents.
_PRICES = {
    "milk": 115, "bread": 189, "bananas": 135, "eggs": 279, "apples": 229, "cheese": 399, "yoghurt": 95,
    "potatoes": 175, "chicken": 649, "onions": 99, "crisps": 149, "orange juice": 245, "rice": 165, "chocolate": 179,
    "tea": 265, "coffee": 549, "butter": 255, "biscuits": 129, "soup": 185, "beer": 799, "strawberries": 325,
    "cream": 145, "meringues": 210, "bread rolls": 120, "lemons": 89, "tomato sauce": 159, "parmesan": 375,
    "salsa": 195, "tonic": 139, "pasta": 119, "cereal": 315, "tortilla chips": 169, "gin": 1899, "jam": 235,
}  # fmt: skip
_UNITS = (1, 1, 1, 1, 2)
_CARD_HOLDERS = 1_500
_SHARE_WITH_CARD = 0.8


def sales(start: float, seed: int = 1) -> Iterator[Basket]:
    """Baskets without end, `RATE` a second from `start`. The same seed gives the same items and stores."""
    rng = random.Random(seed)
    till = random.Random(f"till {seed}")
    for number in count():
        elapsed = number / RATE
        items = _draw_items(rng, int(elapsed) % _CYCLE_SECONDS)
        yield Basket(
            items,
            id=f"{int(start)}-{number}",
            time=start + elapsed,
            segment=rng.choice(STORES),
            amounts=[_PRICES[item] * till.choice(_UNITS) for item in items],
            customer=f"card-{till.randrange(_CARD_HOLDERS)}" if till.random() < _SHARE_WITH_CARD else None,
        )


def news(number: int) -> str | None:
    """What changes in the shop with this basket, counted from 0."""
    second, rest = divmod(number, RATE)
    events = {
        _STOCK_OUT.start: f"The shelf of {_SOLD_OUT} is empty.",
        _PROMOTION.start: f"The {_SOLD_OUT} are back, and a promotion starts on {', '.join(_PROMOTED)}.",
        _PROMOTION.stop: "The promotion ends. Its rules go as its baskets leave the window.",
        _RAIN.start: "It starts to rain, and more people want soup.",
        _RAIN.stop: "The rain stops.",
    }
    return None if rest else events.get(second % _CYCLE_SECONDS)


def _draw_items(rng: random.Random, second: int) -> list[str]:
    """The items of one basket, at this second of the cycle."""
    habits = [
        *_HABITS,
        (0.16 if second in _PROMOTION else 0, _PROMOTED[0], {_PROMOTED[1]: 0.8, _PROMOTED[2]: 0.5}),
        (0.15 if second in _RAIN else 0.04, "soup", {"bread rolls": 0.8}),
    ]
    items: list[str] = []
    while not items:
        items = [item for item, share in _BOUGHT_ALONE.items() if rng.random() < share]
        items = [item for item in items if item != _SOLD_OUT or second not in _STOCK_OUT]
        for share, first, others in habits:
            if rng.random() < share:
                items += [first, *(item for item, chance in others.items() if rng.random() < chance)]
    return list(dict.fromkeys(items))
