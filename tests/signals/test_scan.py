"""The kernels against a twin that tries every start by the definition."""

import math
import random
from itertools import combinations
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streammine.mining.vocabulary import Vocabulary
from streammine.signals.pair_scan import scan_pairs
from streammine.signals.sales import Sales
from streammine.signals.scan import FALL, NO_RANK, RISE, STOP, ScanLimits, log_likelihood_ratio, scan_items
from streammine.signals.source import StoreBaskets, WindowSource

MIN_LLR = 6.0


def naive_llr(count, others, earlier, earlier_others):
    rows, total = [[count, others], [earlier, earlier_others]], count + others + earlier + earlier_others
    return sum(
        cell * math.log(cell * total / sum(row) / (rows[0][column] + rows[1][column]))
        for row in rows
        for column, cell in enumerate(row)
        if cell
    )


def naive_changes(baskets, item, first_row):
    """The greatest LLR of a rise, a fall and a stop, over every start from this row on."""
    best = {}
    for start in range(first_row, len(baskets)):
        count, earlier = (sum(item in each for each in part) for part in (baskets[start:], baskets[:start]))
        others, earlier_others = sum(map(len, baskets[start:])) - count, sum(map(len, baskets[:start])) - earlier
        now, before = count * earlier_others, earlier * others
        kind = RISE if now > before else FALL if count else STOP
        is_at_a_sale = item in baskets[start] if kind == RISE else start > first_row and item in baskets[start - 1]
        if is_at_a_sale and others and max(now, before) >= 1.5 * min(now, before):
            best[kind] = max(best.get(kind, 0), naive_llr(count, others, earlier, earlier_others))
    return {kind: found for kind, found in best.items() if found > MIN_LLR}


def shop(seed):
    draw, baskets = random.Random(seed), []
    changes = {item: (draw.randrange(230, 290), draw.choice([0, 0.2, 1, 2.5])) for item in "abcdef"}
    for row in range(300):
        basket = {item for item, (start, factor) in changes.items() if draw.random() < 0.3 * factor ** (row >= start)}
        baskets.append(basket | {"g"} if row > 240 and "a" in basket else basket | {draw.choice("ghi")})
    vocabulary, order = Vocabulary(), draw.sample(range(300), 300)
    sets, stamps = vocabulary.encode([sorted(baskets[row]) for row in order]), np.array(order, float)
    source = WindowSource(
        lambda _: [StoreBaskets(sets, stamps, stamps * np.nan)], 300, vocabulary, 0, 300, 300, ZoneInfo("UTC"), False
    )
    return baskets, Sales(source, source.sample(), [])


def test_the_llr_is_half_the_g_of_a_g_test():
    assert 2 * log_likelihood_ratio(10.0, 90.0, 30.0, 70.0) == pytest.approx(2 * naive_llr(10, 90, 30, 70))
    assert log_likelihood_ratio(0.0, 1e6, 3000.0, 1e8) == pytest.approx(30, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_items(seed):
    baskets, sales = shop(seed)
    found = scan_items(sales.index, ScanLimits(MIN_LLR, 150, MIN_LLR, 150, 0))
    expected = {(item, kind): e for item in "abcdefghi" for kind, e in naive_changes(baskets, item, 150).items()}
    assert expected and set(found["partner"]) == {NO_RANK}
    assert {(sales.name_of(each["rank"]), each["kind"]): each["llr"] for each in found} == pytest.approx(
        expected, rel=0.1
    )


def test_pairs():
    checked = 0
    for baskets, sales in map(shop, range(8)):
        found = {
            (each["rank"], each["partner"], each["kind"]): each
            for each in scan_pairs(sales.index, MIN_LLR, MIN_LLR, 300)
        }
        expected = {}
        for rank, partner in combinations(range(sales.index.rows.size), 2):
            item, other = sales.name_of(rank), sales.name_of(partner)
            within = [basket - {other} for basket in baskets if other in basket]
            changes = naive_changes(within, item, sum(other in basket for basket in baskets[:200]))
            expected |= {(rank, partner, kind): llr for kind, llr in changes.items()}
        # The count at fixed rows may pass over a weak change, but never a clear one.
        assert {key for key, llr in expected.items() if llr > 2 * MIN_LLR} <= found.keys() <= expected.keys()
        assert all(each["llr"] == pytest.approx(expected[key], rel=0.1) for key, each in found.items())
        checked += len(found)
    assert checked > 5
