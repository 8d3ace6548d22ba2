"""Two stores' line items for eight weeks, from customers with habits, and with a known story."""

import random
from datetime import UTC, datetime, timedelta
from functools import cache

import pandas as pd

DAYS, OPENING = 56, datetime(2024, 1, 1, 8, tzinfo=UTC)
LAST_WEEK, OUT_FROM = "2024-02-19..2024-02-25", 45
STAPLES = [f"staple {number}" for number in range(20)]
YOGHURTS = [f"yoghurt {number}" for number in range(8)]
CATEGORIES = dict.fromkeys(STAPLES, "Staples") | dict.fromkeys(["plain", "greek", *YOGHURTS], "Yoghurt")
CATEGORIES |= dict.fromkeys(["old tea", "new tea"], "Tea") | dict.fromkeys(["salt", "pepper"], "Spices")


@cache
def lines(seed=0, *, has_story=True, out_until=OUT_FROM):
    """With `out_until`, plain is out of stock from `OUT_FROM` up to that day."""
    chance, rows = random.Random(seed), []
    likes = [{item: 0.3 * chance.betavariate(0.7, 1.5) for item in STAPLES} for _ in range(400)]
    for number in range(DAYS * 120):
        day, customer = number // 120, chance.randrange(400)
        store = "north" if customer % 3 else "south"
        odds = likes[customer] | dict.fromkeys(YOGHURTS, 0.02) | {"salt": 0.1, "pepper": 0.1, "coffee": 0.2}
        odds["oat milk"] = 0.95 * (customer in (3, 6))  # Two regulars of the south.
        if has_story:
            odds |= {"fish": 0.2 if store == "south" else 0.05, "bait": 0.05 * (store == "south")}
            odds |= {"soup": 0.3 if day >= 49 else 0.1, "ice": 0.1 * (day < 49)}
            odds["old tea" if day < 14 else "new tea"] = 0.3
            if customer % 4 == 0:
                is_out = OUT_FROM <= day < out_until
                odds["greek" if is_out else chance.choice(["plain", "greek"])] = 0.9
        time = OPENING + timedelta(days=day, minutes=5 * (number % 120))
        for item in [item for item, share in odds.items() if chance.random() < share] or ["bag"]:
            amount = 8.0 if has_story and item == "coffee" and day >= 49 else 4.0 if item == "coffee" else 1.25
            rows.append((number, time.isoformat(), store, f"c{customer}", item, CATEGORIES.get(item, ""), amount))
    return pd.DataFrame(rows, columns=["receipt", "timestamp", "store", "customer_id", "sku", "category", "net_sales"])
