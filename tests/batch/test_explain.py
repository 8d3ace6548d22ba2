import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streammine
from streammine.baskets import Baskets
from streammine.batch.explain import explain_rule
from streammine.model import Basket
from streammine.settings.batch import ExplainSettings
from tests import naive
from tests.stream.support import shop

SHOP = shop("30x tea,jam,bun; 10x tea,jam; 10x tea,bun; 10x tea; 15x jam; 25x oil")


def explain(text, baskets=SHOP, names=None, **options):
    [explanation] = explain_rule(
        text, [Baskets.of(list(map(Basket, baskets)))], ExplainSettings(**options), names or {}
    )
    return explanation


def test_counts_and_measures_of_the_game_and_the_video():
    found = explain("game => video", shop("4000x game,video; 2000x game; 3500x video; 500x book"))
    assert (found.count, found.antecedent_count, found.consequent_count, found.baskets) == (4000, 6000, 7500, 10000)
    measures = naive.measures(4000, 6000, 7500, 10000) | {"adjusted_lift": round(4000 / found.expected, 4)}
    assert found.measures == pytest.approx(measures)
    assert found.kept_out_by == []


@pytest.mark.parametrize(
    ("rule", "options", "setting", "why"),
    [
        ("oil => jam", {"min_confidence": 0}, "min_count", "its count is 0, under the automatic threshold of 10"),
        ("tea => jam", {"min_count": 41}, "min_count", "its count is 40, under 41"),
        ("tea => jam", {"min_support": "40.5%"}, "min_support", "its count is 40, and 40.5% needs 41"),
        ("tea => jam", {"min_confidence": 0.7}, "min_confidence", "its confidence is 66.6667%, under 70%"),
        ("tea => jam, bun", {}, "max_consequent", "it has 2 items on the right, over 1"),
        ("tea + jam => bun", {"max_length": 2}, "max_length", "it has 3 items, over 2"),
        ("tea, bun => jam", {}, "keep_redundant", "it is redundant: bun => jam matches the very same baskets"),
        ("tea => jam", {"min_lift": 2}, "min_lift", "its lift is 1.21212, under 2"),
        ("tea => bun", {"max_imbalance_ratio": 0}, "max_imbalance_ratio", "its imbalance_ratio is 0.333333, over 0"),
        ("tea => jam", {"antecedent_has": ["bun"]}, "antecedent_has", "that side holds none of bun"),
        ("tea => jam", {"consequent_lacks": ["jam", "oil"]}, "consequent_lacks", "that side holds jam"),
        ("jam, tea => bun", {"min_improvement": 0.1}, "min_improvement", "is 75%, and tea => bun has 66.6667%"),
        ("tea => jam", {"significance": 0.001}, "significance", "its chi_squared is 8.24916; among 8 rules it needs"),
        ("tea => jam", {"top": 1}, "top", "it ranks 8 of 8 by lift"),
        ("tea => jam", {"min_count": 1, "max_patterns": 2}, "max_patterns", "would fit"),
    ],
)
def test_the_setting_that_keeps_a_rule_out_is_named(rule, options, setting, why):
    [reason] = explain(rule, **options).kept_out_by
    assert reason.setting == setting
    assert why in reason.why


@settings(max_examples=200)
@given(
    st.lists(st.sets(st.sampled_from("abcd"), min_size=1), max_size=20),
    st.sampled_from(["a=>b", "a,b=>c", "a,b,c=>d", "a=>b,c"]),
    st.fixed_dictionaries(
        {"min_confidence": st.sampled_from([0, 0.5])},
        optional={
            "min_count": st.integers(1, 2),
            "min_support": st.sampled_from([0, 0.1]),
            "max_consequent": st.just(2),
            "keep_redundant": st.just(True),
            "min_lift": st.just(1),
            "min_improvement": st.just(0),
            "antecedent_has": st.just(["a"]),
            "top": st.integers(1, 30),
        },
    ),
)
def test_the_verdict_is_that_of_mine(baskets, text, options):
    baskets = [*map(sorted, baskets), list("abcd")]
    found = explain(text, baskets, **options)
    selected = {(rule.antecedent, rule.consequent) for rule in streammine.mine(baskets, **options)}
    assert ((found.antecedent, found.consequent) in selected) == (not found.kept_out_by)


def test_names_may_hold_commas_and_pluses_or_come_from_the_catalog():
    baskets = [["salt, sea", "A+B", "salt", "17"]]
    found = explain(" salt, sea + A+B -> Oat milk", baskets, {"17": "Oat milk"})
    assert (found.antecedent, found.consequent) == (("A+B", "salt, sea"), ("17",))
    assert explain("TEA => Jam", fold_case=True).count == 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tea jam", "expected a rule in quotes"),
        ("=> jam", "expected a rule in quotes"),
        ("tea => tea", "'tea' is on both sides"),
        ("Tae => jam", "no basket holds 'Tae': did you mean 'tea'"),
        ("Sweet => tea", "several items; give one code: bun, jam"),
    ],
)
def test_a_rule_that_cannot_be_read(text, message):
    with pytest.raises(streammine.StreammineError, match=message):
        explain(text, names={"jam": "Sweet", "bun": "Sweet"})


def test_a_segment_that_never_sold_one_side():
    baskets = [Baskets.of([Basket(["tea", "jam"], segment="a"), Basket(["jam"], segment="b")])]
    north, south = explain_rule("tea => jam", baskets, ExplainSettings(segment_field="store", min_count=1), {})
    assert (north.kept_out_by, south.kept_out_by[0].setting) == ([], "min_count")
    assert (south.measures["support"], south.measures["confidence"]) == (0, None)
    assert [south.measures[name] for name in ("leverage", "conviction", "adjusted_lift")] == [0, None, None]
    [only] = explain_rule("tea => jam", baskets, ExplainSettings(segment_field="store", segment="a"), {})
    assert only.segment == "a"
