"""Which rules a set of baskets has."""

from fractions import Fraction
from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streammine.errors import TooManyPatterns
from streammine.rules import threshold
from streammine.settings.commands import RunSettings
from tests import naive
from tests.stream.support import counts_of, mine, random_baskets, shop, whole

ITEMS = st.sampled_from("abcdefg")
BASKETS = st.lists(st.lists(ITEMS, min_size=1, max_size=7), min_size=1, max_size=25)
SHARES = st.sampled_from(["0", "1/3", "1/2", "3/4", "1"])


def closed_sets(baskets, min_count):
    return {pattern.items: pattern.count for pattern in whole(baskets, patterns="closed", min_count=min_count).found}


@given(BASKETS, st.integers(1, 4), SHARES, st.integers(1, 4), st.none() | st.integers(1, 5), st.booleans())
def test_rules_equal_the_naive_miner(baskets, min_count, min_confidence, max_consequent, max_length, keep_redundant):
    shape = {"max_consequent": max_consequent, "max_length": max_length, "keep_redundant": keep_redundant}
    found = mine(baskets, min_count=min_count, min_confidence=min_confidence, **shape)
    assert found == naive.rules(baskets, min_count, min_confidence, **shape)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", [{}, {"max_length": 3}, {"keep_redundant": True}, {"max_consequent": 2}])
def test_rules_equal_the_naive_miner_on_sparse_baskets(seed, shape):
    baskets = random_baskets(seed, 600, [f"item {number}" for number in range(40)], longest=9)
    assert mine(baskets, min_count=3, **shape) == naive.rules(baskets, 3, **shape)


@given(BASKETS)
def test_measures_equal_their_definitions(baskets):
    for rule in whole(baskets, min_count=2).found.rules():
        for name, value in naive.measures(
            rule.count, rule.antecedent_count, rule.consequent_count, len(baskets)
        ).items():
            assert getattr(rule, name) == pytest.approx(float(value))


def test_games_and_videos():
    baskets = shop("4000x game,video; 2000x game; 3500x video; 500x other")
    (rule,) = whole(baskets, min_support="30%", min_confidence="60%").found.rules()
    assert (rule.antecedent, rule.consequent, rule.support) == (("game",), ("video",), 0.4)
    assert (rule.confidence, rule.lift, rule.chi_squared) == pytest.approx((0.666667, 0.888889, 555.556), rel=1e-6)
    assert (rule.kulczynski, rule.imbalance_ratio, rule.cosine) == pytest.approx((0.6, 0.157895, 0.596285), rel=1e-5)
    assert (rule.all_confidence, rule.max_confidence) == pytest.approx((0.533333, 0.666667), rel=1e-6)


def test_the_textbook_fp_growth_example():
    baskets = shop("I1,I2,I5; I2,I4; 2x I2,I3; I1,I2,I4; 2x I1,I3; I1,I2,I3,I5; I1,I2,I3")
    frequent = {pattern.items: pattern.count for pattern in whole(baskets, patterns="frequent", min_count=2).found}
    assert len(frequent) == 13
    with_i5 = {items: count for items, count in frequent.items() if "I5" in items}
    assert with_i5 == {("I5",): 2, ("I1", "I5"): 2, ("I2", "I5"): 2, ("I1", "I2", "I5"): 2}


def test_the_textbook_apriori_example():
    baskets = shop("bread,milk; bread,diaper,beer,eggs; milk,diaper,beer,coke; bread,milk,diaper,beer")
    baskets += shop("bread,milk,diaper,coke")
    longer = {
        pattern.items for pattern in whole(baskets, patterns="frequent", min_count=3).found if len(pattern.items) > 1
    }
    assert longer == {("bread", "milk"), ("bread", "diaper"), ("diaper", "milk"), ("beer", "diaper")}


def test_seven_of_a_hundred_meets_seven_percent():
    rules = whole(shop("7x tea,jam; 93x oil"), min_support=0.07).found.rules()
    assert set(counts_of(rules)) == {(("tea",), ("jam",)), (("jam",), ("tea",))}
    assert {rule.lift for rule in rules} == {100 / 7}


@pytest.mark.parametrize(
    ("confidence", "kept"), [("0.3", True), ("0.30000000000000004", False), ("0.29999999999999999", True)]
)
def test_confidence_is_compared_exactly(confidence, kept):
    found = mine(shop("3x tea,jam; 7x tea"), min_count=1, min_confidence=confidence)
    assert ((("tea",), ("jam",)) in found) == kept


def test_a_repeated_item_counts_once():
    assert closed_sets(shop("tea,tea,jam; tea; oil"), 1)[("tea",)] == 2


def test_neither_side_need_be_closed():
    baskets = shop("2x tea,jam; oil")
    assert closed_sets(baskets, 2) == {("jam", "tea"): 2}
    assert set(mine(baskets, min_count=2)) == {(("tea",), ("jam",)), (("jam",), ("tea",))}


def test_the_itemset_need_not_be_closed_and_redundant_rules_are_left_out():
    baskets = shop("2x tea,bun,jam; 2x tea,jam; oil")
    found = mine(baskets, min_count=2, min_confidence=0.9)
    assert (("bun",), ("jam",)) in found
    assert (("bun", "tea"), ("jam",)) not in found
    assert (("bun", "tea"), ("jam",)) in mine(baskets, min_count=2, min_confidence=0.9, keep_redundant=True)


def test_the_worked_example_of_the_search_for_antecedents():
    baskets = shop("2x bun,jam,tea; tea")
    assert closed_sets(baskets, 1) == {("bun", "jam", "tea"): 2, ("tea",): 3}
    assert set(mine(baskets, min_count=1)) == set(permutations([("bun",), ("jam",), ("tea",)], 2))


def test_an_item_in_every_basket_is_closed():
    assert closed_sets(shop("bag,tea; bag,jam; bag,tea,jam"), 1)[("bag",)] == 3


@pytest.mark.parametrize("max_length", [None, 2, 20])
def test_a_bundle_is_one_closed_set_and_a_rule_for_each_pair(max_length):
    baskets = [[f"part {number}" for number in range(40)]] * 5 + [["oil"]]
    assert len(closed_sets(baskets, 2)) == 1
    assert len(mine(baskets, min_count=2, max_length=max_length)) == 1560


def test_the_search_for_a_count_that_fits_makes_only_small_trials():
    limits = []

    def search(count, limit):
        limits.append(limit)
        if 10**12 // count**2 > limit:
            raise TooManyPatterns

    search(threshold.count_that_fits(search, 100, 2_000_000), 2_000_000)
    assert set(limits[:-1]) == {200_000}


def test_too_many_patterns_name_a_count_that_fits():
    baskets = random_baskets(1, 500)
    with pytest.raises(TooManyPatterns, match=r"--min-count \d+ would fit") as caught:
        mine(baskets, min_count=1, max_patterns=50)
    advice = int(str(caught.value).split()[-3])
    assert mine(baskets, min_count=advice, max_patterns=50) == naive.rules(baskets, advice)
    with pytest.raises(TooManyPatterns):
        mine(baskets, min_count=advice - max(1, advice // 10), max_patterns=50)


def test_a_count_above_the_number_of_baskets_is_told_as_such():
    assert "together in 50 baskets (there are only 20)" in whole(shop("20x tea,jam"), min_count=50).notes[0]


@given(BASKETS, SHARES, SHARES, st.sampled_from(["0", "1", "5/4", "2"]))
def test_measure_filters_are_exact_and_inclusive(baskets, kulczynski, imbalance, lift):
    def passes(counts):
        of = naive.measures(*counts, len(baskets))
        lows = of["lift"] >= Fraction(lift) and of["kulczynski"] >= Fraction(kulczynski)
        return lows and of["imbalance_ratio"] <= Fraction(imbalance)

    found = mine(baskets, min_count=1, min_lift=lift, min_kulczynski=kulczynski, max_imbalance_ratio=imbalance)
    assert found == {key: counts for key, counts in naive.rules(baskets, 1).items() if passes(counts)}


@given(BASKETS, *[st.sets(ITEMS, max_size=2)] * 4)
def test_items_required_and_barred(baskets, left_has, left_lacks, right_has, right_lacks):
    def passes(side, has, lacks):
        return (not has or has & set(side)) and not lacks & set(side)

    filters = {"antecedent_has": left_has, "antecedent_lacks": left_lacks}
    filters |= {"consequent_has": right_has, "consequent_lacks": right_lacks}
    assert mine(baskets, min_count=1, max_consequent=2, **filters) == {
        (left, right): counts
        for (left, right), counts in naive.rules(baskets, 1, max_consequent=2, required=left_has).items()
        if passes(left, left_has, left_lacks) and passes(right, right_has, right_lacks)
    }


@given(BASKETS, st.sampled_from(["0", "1/10", "1/6", "1/2"]), st.booleans(), st.integers(1, 2))
def test_improvement_is_over_every_shorter_antecedent(baskets, margin, keep_redundant, max_consequent):
    def confidence(left, right):
        return Fraction(naive.count(baskets, left + right), naive.count(baskets, left))

    def improves(left, right):
        shorter = (part for size in range(1, len(left)) for part in combinations(left, size))
        return all(confidence(left, right) - confidence(part, right) >= Fraction(margin) for part in shorter)

    shape = {"min_confidence": "1/2", "keep_redundant": keep_redundant, "max_consequent": max_consequent}
    expected = {key: counts for key, counts in naive.rules(baskets, 1, **shape).items() if improves(*key)}
    assert mine(baskets, min_count=1, min_improvement=margin, **shape) == expected


def test_significance_is_positive_and_corrected_for_the_number_of_rules():
    baskets = shop("30x tea,jam; 20x tea; 20x jam; 30x oil")  # Chi-squared is 4: p = 0.0455, and there are two rules.
    assert len(mine(baskets, min_count=5, significance=0.092)) == 2
    assert not mine(baskets, min_count=5, significance=0.09)
    assert not mine(shop("4000x game,video; 2000x game; 3500x video; 500x other"), min_count=5, significance=0.05)


@given(BASKETS, st.integers(1, 12), st.sampled_from(["lift", "confidence", "support", "imbalance_ratio"]))
def test_top_breaks_ties_by_count_then_length_then_name(baskets, top, sort):
    everything = naive.rules(baskets, 1, max_consequent=2)

    def place(key):
        value = naive.measures(*everything[key], len(baskets))[sort]
        return value if sort == "imbalance_ratio" else -value, -everything[key][0], len(key[0] + key[1]), key

    assert set(mine(baskets, min_count=1, max_consequent=2, top=top, sort=sort)) == set(
        sorted(everything, key=place)[:top]
    )


@pytest.mark.parametrize(
    ("settings", "blamed"),
    [
        ({"min_count": 4}, "--min-count"),
        ({"min_support": 0.5}, "--min-support"),
        ({"min_count": 1, "min_confidence": 0.9}, "--min-confidence 0.9"),
        ({"min_count": 1, "min_lift": 9}, "--min-lift"),
        ({"min_count": 1, "consequent_has": ["soap"]}, "--consequent-has"),
    ],
)
def test_no_rules_names_the_threshold(settings, blamed):
    (note,) = whole(shop("3x tea,jam; 3x tea; 3x jam"), **settings).notes
    assert blamed in note


def test_filters_spell_items_as_baskets_do():
    assert RunSettings(antecedent_has=[" Cafe\u0301"]).antecedent_has == ("Caf\xe9",)
    assert RunSettings(consequent_lacks=["Tea"], fold_case=True).consequent_lacks == ("tea",)
