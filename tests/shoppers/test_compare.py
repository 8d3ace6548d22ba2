"""Comparisons, against a naive twin and against planted differences."""

import csv
import json
import math
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import streammine
from streammine.mining.itemsets import starts_of
from streammine.shoppers import Lines, Purchases
from streammine.shoppers.evidence import Customers, ItemTest
from tests.batch.test_docs import shell
from tests.shoppers.shop import LAST_WEEK, lines


def naive_evidence(orders, item, calm_share):
    """Written from the opening of `evidence`. An order is its customer, whether it is in the focus, and its values."""
    sizes, focus_sizes, totals, focus_totals = Counter(), Counter(), Counter(), Counter()
    for customer, in_focus, values in orders:
        sizes[customer] += len(values)
        focus_sizes[customer] += len(values) * in_focus
        totals[customer] += values.get(item, 0)
        focus_totals[customer] += values.get(item, 0) * in_focus
    share, total, focus = focus_sizes.total() / sizes.total(), totals.total(), focus_totals.total()
    rate = total / sizes.total()
    squares = sum(values.get(item, 0) ** 2 for _, _, values in orders)
    habits = sum((totals[each] - rate * size) ** 2 for each, size in sizes.items())
    spread = sum(size * (focus_sizes[each] / size - share) ** 2 for each, size in sizes.items()) / sizes.total()
    variance = share * (1 - share) * squares + spread * max(habits - squares, 0)
    own = sum(
        (focus_totals[each] - rate * focus_sizes[each] - share * (totals[each] - rate * size)) ** 2
        for each, size in sizes.items()
    )

    def likelihood_ratio(share):
        lot = variance / (share * (1 - share) * total)
        sides = (focus, share * total), (total - focus, (1 - share) * total)
        return 2 * sum(seen / lot * math.log(seen / expected) for seen, expected in sides if seen)

    is_same_way = (focus - share * total) * (focus - calm_share * total) > 0
    return min(likelihood_ratio(share), (focus - share * total) ** 2 / own, likelihood_ratio(calm_share) * is_same_way)


@pytest.mark.parametrize("seed", range(8))
def test_the_evidence_is_that_of_a_naive_twin(seed):
    chance = random.Random(seed)
    customers = [chance.randrange(25) for _ in range(200)]  # 0 is a guest
    orders = [
        (
            customer or ("guest", number),
            customer > 18 if seed % 2 else chance.random() < 0.3,
            {item: chance.randint(1, 900) for item in chance.sample(range(8), chance.randint(1, 4))},
        )
        for number, customer in enumerate(customers)
    ]
    items = np.array([item for *_, values in orders for item in values], np.uint32)
    amounts = np.array([value for *_, values in orders for value in values.values()])
    money = Lines(starts_of(np.array([len(values) for *_, values in orders])), items, amounts)
    shoppers = Customers(Purchases(money, money, np.zeros(200), np.array(customers), "abcdefgh", {}))
    split = shoppers.split(np.flatnonzero([in_focus for _, in_focus, _ in orders]))
    found = ItemTest(money, shoppers, 8).run(split, np.arange(8), 0.28)
    assert found.evidence.tolist() == pytest.approx([naive_evidence(orders, item, 0.28) for item in range(8)], abs=1e-6)
    for side, buyers in (True, found.focus_buyers), (False, found.against_buyers):
        own = [(customer, values) for customer, in_focus, values in orders if in_focus == side]
        assert buyers.tolist() == [len({who for who, values in own if item in values}) for item in range(8)]


def check_figures(found, focus, against):
    for each in found:
        here, there = (side[side.sku == each.item] for side in (focus, against))
        scale = len(focus) / len(against)
        assert (each.count, each.customers) == (len(here), here.customer_id.nunique())
        assert each.amount == here.net_sales.sum()
        assert each.expected == pytest.approx(len(there) * scale, abs=0.006)
        assert each.expected_amount == pytest.approx(there.net_sales.sum() * scale, abs=0.006)
    sizes = [abs(each.amount - each.expected_amount) for each in found]
    assert sizes == sorted(sizes, reverse=True)
    assert [(each.baskets, each.customers, each.amount) for each in found.totals[None]] == [
        (side.receipt.nunique(), side.customer_id.nunique(), side.net_sales.sum()) for side in (focus, against)
    ]


def test_a_store_differs_in_what_was_planted_and_not_in_its_regulars_habits():
    sales = lines()
    found = streammine.compare(sales, "store=south")
    assert [(each.item, each.only) for each in found] == [("fish", None), ("bait", "focus")]
    assert found.note is None
    check_figures(found, sales[sales.store == "south"], sales[sales.store != "south"])

    unknown = streammine.compare(sales, "store=south", customer_field="none")
    assert "oat milk" in [each.item for each in unknown]
    assert "habits cannot be ruled out" in unknown.note
    assert "customers" not in unknown.to_pandas()
    assert not streammine.compare(sales, "store=south", min_customers=1000)


def test_a_week_differs_in_baskets_and_in_money_and_both_ways():
    sales = lines()
    found = streammine.compare(sales, LAST_WEEK, "2024-01-15..")
    assert {each.item: (each.excess > 0, each.only) for each in found} == {
        "coffee": (True, None),  # Its price doubled.
        "soup": (True, None),
        "ice": (False, "against"),
    }
    is_last = sales.timestamp >= "2024-02-19"
    check_figures(found, sales[is_last], sales[~is_last & (sales.timestamp >= "2024-01-15")])


@pytest.mark.parametrize("focus", [LAST_WEEK, "2024-01", "store=south", "store=north"])
def test_nothing_is_found_where_nothing_was_planted(focus):
    assert sum(len(streammine.compare(lines(seed, has_story=False), focus)) for seed in range(3)) <= 1


def test_one_boom_does_not_make_every_other_item_sell_less():
    chance = random.Random(0)
    baskets = [[item for item in "abcdefgh" if chance.random() < 0.3] or ["a"] for _ in range(6000)]
    sales = [{"shop": at % 2, "items": items + ["boom"] * (at % 2)} for at, items in enumerate(baskets)]
    assert [each.item for each in streammine.compare(iter(sales), "shop=1")] == ["boom"]


def test_a_flag_on_lines_and_a_return_of_its_own():
    sales = lines().assign(quantity=1)
    sales["promo"] = np.where((sales.sku == "soup") | (sales.index % 5 == 0), "yes", "")
    sales.loc[len(sales)] = [99_999, "2024-02-25T19:00:00+00:00", "north", "c1", "soup", "", -2.5, -2, "yes"]
    [found] = streammine.compare(sales, "promo=yes")
    soup = sales[sales.sku == "soup"]
    assert (found.item, found.count, found.amount, found.only) == ("soup", len(soup) - 1, soup.net_sales.sum(), "focus")


def test_segments_are_compared_apart_unless_a_side_names_them():
    apart = streammine.compare(lines(), LAST_WEEK, segment_field="store")
    alone = streammine.compare(lines(), LAST_WEEK, where="store=south")
    assert [(each.item, each.count) for each in apart if each.segment == "south"] == [(e.item, e.count) for e in alone]
    assert alone
    assert streammine.compare(lines(), "store=south", segment_field="store") == streammine.compare(
        lines(), "store=south"
    )


@pytest.mark.parametrize(
    ("sides", "options", "message"),
    [
        (["branch=1"], {"where": "store=south"}, "no column 'branch' for --focus"),
        (["store=south", "branch=1"], {}, "no column 'branch' for --against"),
        (["store=east"], {}, "no basket is in the focus, store=east"),
        (["store=south,north"], {}, "every basket is in the focus"),
        (["2024"], {}, "every basket is in the focus"),
        (["2023-12"], {}, "the baskets run from 2024-01-01 to 2024-01-"),
        (["2024-01", "2024-01-05"], {}, "no basket is in 2024-01-05 and outside the focus"),
        (["2024-01"], {"time_field": "none"}, "a period needs the time of each basket"),
        (["December"], {}, "focus: expected a condition such as"),
        (["=5"], {}, "focus: expected a condition such as"),
        ([".."], {}, "focus: expected a condition such as"),
        (["2024-02..2024-01"], {}, "must end after it starts"),
    ],
)
def test_a_bad_side_is_told(sides, options, message):
    with pytest.raises(streammine.StreammineError, match=message):
        streammine.compare(lines()[:3000], *sides, **options)


def test_the_command_reads_a_pipe_or_overlapping_files_and_says_each_thing_once(compiled):
    sales = lines()
    sales.to_csv("all.csv", index=False)
    sales[sales.receipt < 4000].to_csv("a.csv", index=False)
    sales[sales.receipt >= 3000].to_csv("b.csv", index=False)
    wanted = [(each.item, each.count, each.expected_amount) for each in streammine.compare(sales, "store=south")]
    printed = shell("streammine compare a.csv b.csv --focus store=south --output-format json --log-level error")
    assert [(e["item"], e["count"], e["expected_amount"]) for e in map(json.loads, printed.splitlines())] == wanted

    redirected = shell("streammine compare --focus store=south --output-format json --log-level error < all.csv")
    assert redirected == printed

    with Path("all.csv").open("a") as file:
        file.write("1,2,3,4,5,6,7,8,9\n")
    table = shell("cat all.csv | streammine compare --focus store=south --skip-bad --rejects bad.jsonl")
    south = sales[sales.store == "south"]
    assert f"store=south: {south.receipt.nunique():,} baskets, 134 customers, sales of " in table
    assert "only here  bait" in table
    assert table.count("line items") == len(Path("bad.jsonl").read_text().splitlines()) == 1


def test_csv_has_money_and_customers_though_the_first_segment_has_none(compiled):
    sales = lines().copy()
    is_first = sales.store == "north"
    sales.loc[is_first, "customer_id"] = ""
    sales.loc[is_first, "net_sales"] = 0
    sales.to_csv("all.csv", index=False)
    options = f"--focus {LAST_WEEK} --segment-field store --amount-field net_sales --log-level error"
    header, *rows = csv.reader(shell(f"streammine compare all.csv {options} --output-format csv").splitlines())
    assert header[-4:] == ["amount", "expected_amount", "customers", "only"]
    assert rows[0][0] == "north"
    in_south = sales[~is_first & (sales.sku == "soup") & (sales.timestamp >= LAST_WEEK[:10])]
    (soup,) = (row for row in rows if row[:2] == ["south", "soup"])
    assert (float(soup[-4]), int(soup[-2])) == (in_south.net_sales.sum(), in_south.customer_id.nunique())


def test_the_table_tells_guests_from_known_customers_and_says_that_top_cuts_it(compiled):
    sales = lines().copy()
    sales.loc[sales.receipt % 20 == 0, "customer_id"] = ""
    sales.to_csv("all.csv", index=False)
    table = shell("streammine compare all.csv --focus store=south --top 1 --output-format table --log-level error")
    for side in sales[sales.store == "south"], sales[sales.store != "south"]:
        guests = side[side.customer_id == ""].receipt.nunique()
        known = side[side.customer_id != ""].customer_id.nunique()
        assert f"{known + guests} customers (counting {guests} guests)" in table
    assert "Of the top 1 only:\n\n1 item took more than expected" in table
