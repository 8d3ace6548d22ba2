"""A shop's sales with voids, edits and cancellations, and the ways in which they may be delivered."""

import random
from datetime import UTC, datetime
from itertools import pairwise

from tests import naive

OPENING = datetime(2024, 3, 1, 8, tzinfo=UTC).timestamp()
COLUMNS = ("order_id", "till", "sku", "quantity", "ts", "status")
ITEMS = ("bun", "egg", "fig", "ham", "jam", "oil", "tea")
MIN_COUNT = 3


class Sales:
    """Four days of two tills that each number their receipts. `times` is "line", "receipt" or "date"."""

    def __init__(self, seed, times):
        self.draw = random.Random(seed)
        self.times = times
        self.orders = [self._order(number) for number in range(240)]
        self.changed = {}
        """The final lines of the orders that were edited or cancelled, by their place among all."""
        for place in self.draw.sample(range(130, 170), 14):
            self.changed[place] = self.draw.choice([self._edited, self._cancelled, self._netted])(self.orders[place])

    @property
    def rules(self):
        """What the clean file gives."""
        baskets = []
        for lines in self._final_orders():
            sold = [line for line in lines if line["status"] == "paid"]
            net = {item: sum(line["quantity"] for line in sold if line["sku"] == item) for item in ITEMS}
            baskets.append([item for item in ITEMS if net[item] > 0])
        return naive.rules([items for items in baskets if items], MIN_COUNT)

    def clean_file(self):
        return _as_log(self._final_orders())

    def exports(self):
        """Exports that are cut at any line, overlap, and come again or out of order. The last has the changes."""
        draw = self.draw
        log = _as_log(self.orders)
        cuts = [0, *sorted(draw.sample(range(20, 500), 3)), len(log) * 3 // 4]
        early = [log[max(0, start - draw.choice([0, 1, 2, 60])) : end] for start, end in pairwise(cuts)]
        early += draw.sample(early, 1)
        draw.shuffle(early)
        return [*early, self.clean_file()[draw.randrange(200, 300) :]]

    def stream(self):
        """Lines that come a little out of order. Whole orders come twice, and a change comes as further lines."""
        lines = [line for order in self.orders for line in order]
        lines += [line for order in self.draw.sample(self.orders[:100], 20) for line in order]
        lines.sort(key=lambda line: line["sold"] + self.draw.random() * 3000)
        for place, final in self.changed.items():
            if final[0]["status"] == "paid":
                lines += [line | {"quantity": -line["quantity"]} for line in self.orders[place]]
            lines += final
        return lines

    def in_parts(self, lines, parts):
        cuts = [0, *sorted(self.draw.sample(range(30, len(lines)), parts - 1)), len(lines)]
        return [lines[start:end] for start, end in pairwise(cuts)]

    def _final_orders(self):
        return [self.changed.get(place, lines) for place, lines in enumerate(self.orders)]

    def _order(self, number):
        day, within = divmod(number, 60)
        start = OPENING + day * 86_400 + within * 500 + 7
        sales = [(item, 1) for item in self.draw.sample(ITEMS, self.draw.randint(1, 4))]
        if self.draw.random() < 0.3:
            sales.append((self.draw.choice(sales)[0], -1))
        lines = []
        for place, (item, quantity) in enumerate(sales):
            sold = start + 300 * place * (self.times == "line")
            stamp = datetime.fromtimestamp(sold, UTC).isoformat()
            cells = within // 2 + 1, "AB"[within % 2], item, quantity, stamp[:10] if self.times == "date" else stamp
            lines.append(dict(zip(COLUMNS, (*cells, "paid"), strict=True)) | {"sold": sold})
        return lines

    def _edited(self, lines):
        unsold = [item for item in ITEMS if all(line["sku"] != item for line in lines)]
        return [lines[0], *self.draw.sample(lines[1:], len(lines) // 2), lines[0] | {"sku": self.draw.choice(unsold)}]

    def _cancelled(self, lines):
        return [line | {"status": "cancelled"} for line in lines]

    def _netted(self, lines):
        return [*lines, *(line | {"quantity": -line["quantity"]} for line in lines)]


def _as_log(orders):
    return sorted((line for lines in orders for line in lines), key=lambda line: line["sold"])


def as_records(lines):
    return [{name: line[name] for name in COLUMNS} for line in lines]


def as_csv(lines):
    return "".join(",".join(map(str, cells)) + "\n" for cells in [COLUMNS, *(r.values() for r in as_records(lines))])
