"""What basket size explains, and what `--significance` makes of it."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streammine
from streammine.baskets import Baskets
from streammine.batch.explain import explain_rule
from streammine.mining.holders import count_by_size
from streammine.mining.itemsets import Itemsets
from streammine.mining.workspace import Workspace
from streammine.model import Basket, Updated
from streammine.settings.batch import ExplainSettings
from streammine.settings.stream import StreamSettings
from tests.rules.support import STOCK, by_size_alone, planted, scramble
from tests.stream.support import NOW, ListMiner, mine, run, shop, split

SHOP = by_size_alone(1, 3000)
DELI = planted(planted(SHOP, ["ham", "poultry"], 0.1), ["ham"], 0.05, seed=1)


def explain(text, baskets, **options):
    return explain_rule(text, [Baskets.of([Basket(list(items)) for items in baskets])], ExplainSettings(**options), {})[
        0
    ]


@pytest.mark.parametrize("count", [1, 63, 64, 65, 700])
def test_counts_by_size_equal_a_plain_count(count):
    draw = random.Random(count)
    baskets = [{0, *draw.sample(range(8), draw.randint(0, 7))} for _ in range(count)]
    sets = [draw.sample(range(10), draw.randint(1, 4)) for _ in range(60)] + [[0]]
    classes, counts = np.arange(9) // 2, np.zeros((len(sets), 5), np.int32)
    count_by_size(Itemsets.of(baskets), classes, Itemsets.of(sets), counts, Workspace())
    for items, found in zip(sets, counts.tolist(), strict=True):
        plain = Counter(len(basket) // 2 for basket in baskets if basket.issuperset(items))
        assert found == [plain[size_class] for size_class in range(5)]


def test_expected_counts_equal_the_mean_of_many_scrambles():
    draw, baskets, times = random.Random(1), by_size_alone(2, 600), 80
    baskets = scramble(baskets, draw, 20)
    rules = streammine.mine(baskets, min_count=40, min_confidence=0, max_length=2)
    seen, expected = Counter(), Counter()
    for _ in range(times):
        baskets = scramble(baskets, draw, 2)
        for rule in streammine.mine(baskets, min_count=1, min_confidence=0, max_length=2):
            seen[rule.antecedent, rule.consequent] += rule.count / times
            expected[rule.antecedent, rule.consequent] += rule.count / rule.adjusted_lift / times
    assert len(rules) > 100 and np.median([rule.lift for rule in rules]) > 1.7
    for rule in rules:
        key = rule.antecedent, rule.consequent
        assert expected[key] == pytest.approx(seen[key], rel=0.05)


@pytest.mark.parametrize("left", [["ham"], ["ham", "poultry"], ["item 00", "item 05", "milk"]])
def test_with_the_left_side_kept_in_place_they_do_on_real_ties_too(left):
    draw, baskets, times = random.Random(1), DELI[:1000], 60
    others = [item for item in ("milk", "poultry", "item 01", "item 12") if item not in left]
    expected = {item: explain(f"{' + '.join(left)} => {item}", baskets, min_count=9999).expected for item in others}
    baskets, seen = scramble(baskets, draw, 20, frozenset(left)), Counter()
    for _ in range(times):
        baskets = scramble(baskets, draw, 2, frozenset(left))
        seen.update(item for basket in baskets if basket.issuperset(left) for item in basket)
    assert expected == pytest.approx({item: seen[item] / times for item in others}, rel=0.06, abs=2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [{}, {"max_consequent": 2, "max_length": 3}])
def test_scrambled_baskets_have_many_rules_and_none_is_significant(seed, shape):
    baskets = scramble(DELI, random.Random(seed), 15)
    rules = streammine.mine(baskets, min_count=100, **shape)
    assert sum(rule.lift > 1.5 and rule.chi_squared > 30 for rule in rules) > 500
    assert np.median([rule.adjusted_lift for rule in rules]) == pytest.approx(1, abs=0.03)
    assert not mine(baskets, min_count=100, significance=0.05, **shape)
    assert not streammine.mine(baskets, patterns="bundles")


def test_a_real_tie_is_kept_and_an_item_that_adds_nothing_is_dropped():
    assert (("ham", "milk"), ("poultry",)) in mine(DELI, min_count=50, min_adjusted_lift=2)
    assert set(mine(DELI, min_count=50, significance=0.05)) == {(("ham",), ("poultry",)), (("poultry",), ("ham",))}


def test_a_longer_rule_is_kept_where_each_item_adds_to_it():
    baskets = planted(planted(SHOP, ["gin"], 0.2, seed=1), ["tonic"], 0.2, seed=2)
    baskets = [basket | {"lime"} if {"gin", "tonic"} <= basket else basket for basket in baskets]
    assert (("gin", "tonic"), ("lime",)) in mine(baskets, min_count=50, significance=0.05)


def test_what_ties_a_right_side_together_is_not_put_down_to_the_left():
    baskets = [basket | {"salt"} if "item 03" in basket else basket for basket in SHOP]
    assert explain("item 01 => item 03 + salt", baskets).measures["adjusted_lift"] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("item 01 => milk", "baskets where basket size explains"),
        ("ham + milk => poultry", "milk adds no more to ham => poultry than"),
    ],
)
def test_explain_names_the_test_that_fails(rule, why):
    [reason] = explain(rule, DELI, min_count=50, significance=0.05).kept_out_by
    assert reason.setting == "significance" and why in reason.why


@given(st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=5), min_size=1, max_size=12))
def test_any_few_baskets_give_a_finite_adjusted_lift_that_their_order_does_not_change(baskets):
    forwards, backwards = (
        streammine.mine(each, min_count=1, max_consequent=2, keep_redundant=True) for each in (baskets, baskets[::-1])
    )
    assert forwards == backwards
    assert all(0.1 < rule.adjusted_lift < 100 for rule in forwards)


def test_baskets_that_all_hold_everything_tell_nothing():
    assert {rule.adjusted_lift for rule in streammine.mine([STOCK[:6]] * 500)} == {1}
    assert not mine([STOCK[:6]] * 500, significance=1)


@pytest.mark.parametrize(("measure", "bound"), [("adjusted_lift", 1.1), ("leverage", 0.03), ("conviction", 2)])
def test_the_extra_measures_filter_and_sort(measure, bound):
    everything = streammine.mine(DELI, min_count=200, sort=measure)
    values = [getattr(rule, measure) for rule in everything]
    assert values == sorted(values, reverse=True) and values[0] > bound > values[-1]
    kept = [rule for rule in everything if getattr(rule, measure) >= bound]
    assert streammine.mine(DELI, min_count=200, sort=measure, **{f"min_{measure}": bound}) == kept
    assert streammine.mine(DELI, min_count=200, sort=measure, top=5) == everything[:5]


@pytest.mark.parametrize(
    ("settings", "carried"),
    [
        ({}, set()),
        ({"significance": 0.05}, {"adjusted_lift"}),
        ({"min_adjusted_lift": 0, "sort": "leverage"}, {"adjusted_lift", "leverage"}),
        ({"min_conviction": 1}, {"conviction"}),
    ],
)
def test_a_stream_carries_an_extra_measure_only_where_a_setting_uses_it(settings, carried):
    ticks, _ = run(DELI, batch=1000, window=1000, slide=1000, min_count=50, **settings)
    whole = {(r.antecedent, r.consequent): r for r in streammine.mine(DELI[:1000], min_count=50)}
    assert ticks[0].changes
    for rule in ticks[0].changes:
        for name in "adjusted_lift", "leverage", "conviction":
            same = getattr(whole[rule.antecedent, rule.consequent], name)
            assert getattr(rule, name) == (same if name in carried else None)


def test_a_reload_that_brings_a_measure_sends_it_for_every_rule():
    settings, baskets = (
        {"window": 10, "slide": 10, "min_count": 2},
        list(map(Basket, shop("6x tea,jam; 2x tea; 2x oil"))),
    )
    miner = ListMiner(StreamSettings(**settings))
    list(miner.add(baskets, NOW))
    miner.reconfigure(StreamSettings(**settings, sort="adjusted_lift"))
    changes = [change for tick in split(miner.add(baskets * 2, NOW))[0] for change in tick.changes]
    assert [(type(change), change.adjusted_lift > 1) for change in changes] == [(Updated, True)] * 2


def test_conviction_is_infinite_for_a_rule_without_exception():
    baskets = shop("6x tea,jam; 2x tea; 2x oil")
    assert [rule.conviction for rule in streammine.mine(baskets, sort="conviction")] == [math.inf, pytest.approx(1.6)]
    assert list(mine(baskets, min_conviction=1000)) == [(("jam",), ("tea",))]


def test_item_filters_take_patterns_and_display_names(tmp_path):
    (tmp_path / "names.csv").write_text("code,name\n17,Green TEA\n")
    baskets = [["17", "tea [box]", "teapot", "jam"]] * 3 + [["oil"]]

    def left_sides(*patterns, **options):
        rules = streammine.mine(
            baskets, antecedent_has=patterns, max_length=2, catalog=tmp_path / "names.csv", **options
        )
        return {item for rule in rules for item in rule.antecedent}

    assert left_sides("tea*") == {"tea [box]", "teapot"}
    assert left_sides("tea [box]", "j?m") == {"tea [box]", "jam"}
    assert left_sides("* TEA") == left_sides("green tea", fold_case=True) == {"17"}
    assert set(mine(baskets, consequent_lacks=["*"])) == set()
