"""Sets that really sell together, each told once."""

import random
from collections import Counter

import pytest

import streammine
from streammine.rules import shortlist
from tests import naive
from tests.rules.support import by_size_alone, planted

HERBS = ("basil", "chives", "mint", "parsley", "rosemary", "thyme")
SETS = {HERBS: 0.03, ("cups", "plates"): 0.05, ("gin", "lime", "tonic"): 0.04}


def garden_shop():
    """Each set is planted whole, and each of its items now and then alone."""
    baskets = by_size_alone(1, 4000)
    for seed, (items, share) in enumerate(SETS.items()):
        baskets = planted(baskets, items, share, seed)
        for number, item in enumerate(items):
            baskets = planted(baskets, [item], 0.004 * (seed + 1) ** 2, 10 * seed + number + 10)
    return baskets


BASKETS = garden_shop()


def items_of(baskets=BASKETS, **options):
    return [bundle.items for bundle in streammine.mine(baskets, patterns="bundles", **options)]


def test_each_planted_set_is_one_bundle_with_true_counts():
    bundles = streammine.mine(BASKETS, patterns="bundles")
    assert [bundle.items for bundle in bundles] == list(SETS)
    rules = streammine.mine(BASKETS, min_count=50, max_length=2)
    for bundle in bundles:
        assert (bundle.count, bundle.support) == (count := naive.count(BASKETS, bundle.items), count / len(BASKETS))
        assert bundle.adjusted_lift == pytest.approx(bundle.count / bundle.expected, rel=1e-3)
        assert bundle.adjusted_lift > 3
        within = [rule for rule in rules if {*rule.antecedent, *rule.consequent} <= set(bundle.items)]
        assert set(bundle.rules) <= set(within)
        assert bundle.rules[0].confidence == max(rule.confidence for rule in within)
        assert len({frozenset(rule.antecedent + rule.consequent) for rule in bundle.rules}) == len(bundle.rules)


def test_the_order_of_the_baskets_makes_no_difference():
    kits = [{f"{kit} {part}" for part in range(5)} for kit in "abc"] * 30
    baskets = [sorted(basket) for basket in BASKETS + kits]
    shuffled = [basket[::-1] for basket in random.Random(1).sample(baskets, len(baskets))]
    assert streammine.mine(baskets, patterns="bundles") == streammine.mine(shuffled, patterns="bundles")


def test_settings_narrow_the_bundles():
    assert items_of(top=1) == items_of(antecedent_has="th*") == [HERBS]
    assert items_of(min_count=190) == [("cups", "plates")]
    assert items_of(consequent_lacks=["gin", "cups"]) == [HERBS, ("lime", "tonic")]
    assert max(map(len, items_of(max_length=3))) == 3
    assert items_of(min_adjusted_lift=1000) == []


def test_an_item_may_belong_to_two_bundles_and_no_more():
    baskets = by_size_alone(1, 4000)
    for seed, others in enumerate(["ab", "cd", "ef"]):
        baskets = planted(baskets, [*others, "hub"], 0.03, seed)
    found = items_of(baskets)
    assert sorted("".join(items[:2]) for items in found) == ["ab", "cd", "ef"]
    assert Counter(item for items in found for item in items)["hub"] <= 2


def test_a_very_large_kit_is_one_bundle():
    others = [[f"{basket} {number}" for number in range(10)] for basket in range(3000)]
    [kit] = items_of(others + [[f"part {number:03}" for number in range(300)]] * 15)
    assert len(kit) > 50


def test_no_bundles_give_a_reason(caplog):
    assert items_of(by_size_alone(1, 1000)) == items_of([["tea"]]) == []
    assert "no bundles: no two items are together in 10 of the 1,000 baskets, and clearly more often" in caplog.text


def test_a_miner_has_the_bundles_of_its_window():
    miner = streammine.Miner(window=3000, slide=1000, min_count=100, max_length=6)
    assert miner.bundles() == []
    miner.add(BASKETS)
    assert miner.bundles() == streammine.mine(BASKETS[1000:], patterns="bundles", min_count=100) != []
    assert list(miner.bundles(1).to_polars().columns) == list(miner.bundles().to_pandas())


@pytest.mark.parametrize(
    ("rows", "limit", "shown"),
    [
        ("ab ba abc cd", 2, "ab cd"),
        ("am bm cm dm xy", 3, "am bm xy"),
        ("am ma bm cm dm xy", 4, "am bm cm xy"),
        ("ab ba abc", 9, "ab"),
    ],
)
def test_few_rows_are_different_findings(rows, limit, shown):
    assert shortlist(rows.split(), set, limit) == shown.split()
