"""What goes with each item, and with a basket."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streammine
from streammine.errors import SettingsError
from streammine.mining import pairs
from streammine.rules import find_companions, recommend
from streammine.settings.rules import FilterSettings
from tests import naive
from tests.rules.support import basket_set, by_size_alone, planted

BASKETS = st.lists(st.sets(st.sampled_from("abcdefgh"), min_size=1), min_size=1, max_size=20)


def plain_scores(baskets, item):
    """The score of each companion, written from docs/bundles.md."""
    totals, weights = Counter(other for basket in baskets for other in basket), Counter()
    for basket in baskets:
        for other in basket - {item} if item in basket else ():
            weights[other] += (len(basket) - 1) ** -0.75
    by_sales = {other: weights.total() * totals[other] / totals.total() for other in weights}
    return {other: max(w - 0.7 * by_sales[other], w / 10) / totals[other] ** 0.1 for other, w in weights.items()}


def assert_best_first(items, scores, limit):
    assert [scores[item] for item in items] == pytest.approx(sorted(scores.values(), reverse=True)[:limit], rel=1e-5)


@given(BASKETS, st.integers(1, 9))
def test_companions_equal_the_plain_score_with_true_counts(baskets, limit):
    found = list(find_companions(basket_set(baskets), FilterSettings(), limit))
    sold_with_any = {item for basket in baskets if len(basket) > 1 for item in basket}
    assert [each.item for each in found] == sorted(
        sold_with_any, key=lambda item: (-naive.count(baskets, [item]), item)
    )
    for each in found:
        assert_best_first([other.item for other in each.companions], plain_scores(baskets, each.item), limit)
        for other in each.companions:
            counts = [naive.count(baskets, items) for items in ([each.item, other.item], [each.item], [other.item])]
            measures = naive.measures(*counts, len(baskets))
            assert (other.count, each.count) == tuple(counts[:2])
            assert (other.confidence, other.lift) == pytest.approx((measures["confidence"], measures["lift"]))


@given(BASKETS, st.dictionaries(st.sampled_from("abcdefg"), st.sampled_from("XY")), st.integers(1, 3))
def test_companions_within_groups_are_the_best_among_each_items_own(baskets, groups, limit):
    sales = basket_set(baskets)
    expected = {}
    for item, group in groups.items():
        own = [other for other in groups if groups[other] == group]
        expected |= {each.item: each for each in find_companions(sales, FilterSettings(), limit, [item], among=own)}
    assert {each.item: each for each in find_companions(sales, FilterSettings(), limit, within=groups)} == expected


@given(BASKETS, st.sets(st.sampled_from("abcdz")), st.integers(0, 9))
def test_a_baskets_score_is_the_sum_over_its_items(baskets, held, limit):
    parts = {
        (item, other): score / (naive.count(baskets, [item]) + 20)
        for item in held
        for other, score in plain_scores(baskets, item).items()
        if other not in held
    }
    scores = Counter()
    for (_, other), score in parts.items():
        scores[other] += score
    offers = recommend(basket_set(baskets), FilterSettings(), held, limit)
    assert_best_first([offer.item for offer in offers], scores, limit)
    for offer in offers:
        assert parts[*offer.because, offer.item] == pytest.approx(
            max(parts.get((i, offer.item), 0) for i in held), rel=1e-5
        )


def test_a_rare_item_gets_its_real_partner_before_the_best_seller():
    baskets = planted(planted(by_size_alone(1, 3000), ["saffron", "paella rice"], 0.002), ["saffron"], 0.004, seed=1)
    assert naive.count(baskets, ["saffron", "milk"]) > naive.count(baskets, ["saffron", "paella rice"])
    [found] = streammine.mine(baskets, patterns="companions", antecedent_has="saffron")
    assert (found.companions[0].item, len(found.companions)) == ("paella rice", 5)


def test_neither_the_order_of_the_baskets_nor_the_length_of_a_run_makes_a_difference(monkeypatch):
    baskets = [sorted(basket) for basket in by_size_alone(1, 200)] + [[f"once {number}" for number in range(300)]]
    expected = streammine.mine(baskets, patterns="companions", top=3)
    monkeypatch.setattr(pairs, "_PAIRS_AT_ONCE", 10)
    shuffled = [basket[::-1] for basket in random.Random(1).sample(baskets, len(baskets))]
    assert streammine.mine(shuffled, patterns="companions", top=3) == expected
    assert [other.item for other in expected[-1].companions] == ["once 0", "once 1", "once 10"]


def test_a_miner_answers_for_its_last_tick_whatever_has_come_since():
    baskets, miner = by_size_alone(1, 390), streammine.Miner(window=200, slide=100, fold_case=True)
    assert miner.companions() == miner.recommend("milk") == []
    miner.add(baskets)
    window = streammine.mine(baskets[100:300], patterns="companions")
    assert miner.companions() == window
    assert miner.companions(["MILK", "unheard of"]) == window[:1]
    first, *rest = (other.item for other in window[0].companions)
    assert [offer.item for offer in miner.recommend("MILK", 4, exclude=first)] == rest
    row = miner.companions().to_polars().to_dicts()[0]
    assert (row["item"], row["rank"], row["companion"], len(window.to_pandas())) == ("milk", 1, first, 5 * len(window))


def test_offers_are_for_one_segment():
    miner = streammine.Miner(segment_field="store")
    miner.add([{"store": "north", "items": ["tea", "jam"]}, {"store": "south", "items": ["tea", "ice"]}])
    miner.flush()
    assert [offer.item for offer in miner.recommend("tea", segment="south")] == ["ice"]
    assert [(each.segment, each.companions[0].item) for each in miner.companions("tea")] == [
        ("north", "jam"),
        ("south", "ice"),
    ]
    with pytest.raises(SettingsError, match="name one"):
        miner.recommend("tea")
