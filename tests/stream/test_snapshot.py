"""A log's snapshot gives back the baskets that went in, whichever rows are asked for."""

import random
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streammine.baskets import Baskets
from streammine.model import Basket, Operation
from streammine.stream.log import BasketLog, CodeBook, JoinRules


@pytest.mark.parametrize("options", [{}, {"operation": Operation.STATE}], ids=["whole baskets", "line items"])
def test_any_rows_are_read_back_in_the_order_asked(options):
    draw = random.Random(1)
    sales = [draw.sample("abcdefgh", draw.randint(1, 6)) for _ in range(40)]
    log = BasketLog(CodeBook(ZoneInfo("UTC")), JoinRules(), by_count=True)
    baskets = [Basket(items, str(row), 61.0 + row if row % 3 else None, **options) for row, items in enumerate(sales)]
    log.apply(log.prepare(log.codes.encode(Baskets.of(baskets))))
    names = log.codes.vocabulary.names

    for size in range(len(sales) + 1):
        chosen = draw.sample(range(len(sales)), size)
        for rows in chosen, sorted(chosen), chosen * 2:
            read, stamps, times = log.snapshot().contents(np.array(rows, np.int64))
            items = [read.items[read.starts[at] : read.starts[at + 1]] for at in range(read.size)]
            assert [sorted(names[item] for item in each) for each in items] == [sorted(sales[row]) for row in rows]
            assert stamps.tolist() == rows
            np.testing.assert_array_equal(times, [61.0 + row if row % 3 else np.nan for row in rows])
