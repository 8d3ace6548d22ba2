import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import streammine
from streammine.api.options import MineOptions, MinerOptions
from streammine.settings.batch import BatchSettings, MinerSettings
from tests import naive
from tests.runtime.program import ROOT
from tests.stream.support import counts_of, random_baskets, shop

BASKETS = random_baskets(2, 60)
LONG = {
    "order_id": [number for number, basket in enumerate(BASKETS) for _ in basket],
    "product": [item for basket in BASKETS for item in basket],
}
ONE_HOT = {item: [item in basket for basket in BASKETS] for item in "abcdefgh"}
SHAPES = {
    "lists": lambda: BASKETS,
    "a generator of sets": lambda: map(set, BASKETS),
    "dicts": lambda: [{"items": basket} for basket in BASKETS],
    "pandas line items": lambda: pd.DataFrame(LONG),
    "pandas line items by index": lambda: pd.DataFrame(LONG).set_index("order_id"),
    "pandas one-hot": lambda: pd.DataFrame(ONE_HOT),
    "pandas crosstab": lambda: pd.crosstab(pd.Series(LONG["order_id"], name="order_id"), pd.Series(LONG["product"])),
    "pandas crosstab of any name": lambda: pd.crosstab(LONG["order_id"], LONG["product"]),
    "pandas sparse": lambda: pd.DataFrame(ONE_HOT).astype(pd.SparseDtype(bool, False)),
    "pandas one-hot with gaps": lambda: pd.DataFrame(ONE_HOT).astype(float).replace(0, float("nan")),
    "pandas lists": lambda: pd.DataFrame({"items": BASKETS}),
    "pandas series": lambda: pd.DataFrame(LONG).groupby("order_id")["product"].agg(list),
    "polars line items": lambda: pl.DataFrame(LONG),
    "polars one-hot": lambda: pl.DataFrame(ONE_HOT),
    "polars lists": lambda: pl.DataFrame(LONG).group_by("order_id").agg("product"),
    "polars series": lambda: pl.Series(BASKETS),
    "polars lazy": lambda: pl.LazyFrame(LONG),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_rules(shape):
    assert counts_of(streammine.mine(SHAPES[shape](), min_count=3)) == naive.rules(BASKETS, 3)


def test_the_typed_options_are_the_settings():
    of_files = {"encoding", "delimiter", "basket_gap"}
    assert MineOptions.__annotations__.keys() == BatchSettings.model_fields.keys() - of_files - {"patterns"}
    assert MinerOptions.__annotations__.keys() == MinerSettings.model_fields.keys() - of_files


@pytest.mark.parametrize(
    ("baskets", "options", "message"),
    [
        (BASKETS, {"min_suport": 0.1}, "unknown setting min_suport: did you mean min_support"),
        (BASKETS, {"min_support": 5}, "min_support: expected a fraction from 0 to 1"),
        (BASKETS, {"segment_field": "store"}, "a plain list has no time or segment"),
        (BASKETS, {"spark": "local"}, "needs --algorithm partition"),
        ("sales.csv", {}, "expected a list of baskets or a data frame, not str"),
        ([["tea"], "jam"], {}, "baskets line 2: a basket must be a list of items"),
    ],
)
def test_mistakes_are_named(baskets, options, message):
    with pytest.raises(streammine.StreammineError, match=message):
        streammine.mine(baskets, **options)


def test_skipped_records_come_back_with_the_result():
    found = streammine.mine([["tea", "jam"], "oil"], min_count=1, skip_bad=True)
    assert (len(found), [record.number for record in found.rejected]) == (2, [2])


def test_a_limit_on_length_that_was_asked_for_is_a_filter():
    assert streammine.mine(shop("tea,jam; tea,jam,bun"), min_count=1, max_basket_items=2)[0].baskets == 1


@pytest.mark.parametrize("spelt", [lambda: 41, lambda: 41.0, lambda: iter([41]), lambda: pd.Series([41, None])])
def test_arguments_take_items_as_baskets_do(spelt):
    [rule] = streammine.mine([[41, 7]], min_count=1, antecedent_has=spelt(), consequent_has=None)
    assert rule.antecedent == ("41",)
    miner = streammine.Miner(segment_field="store", window=1, slide=1)
    miner.add([{"store": 3, "items": [41, 7]}])
    assert [offer.item for offer in miner.recommend(spelt(), segment=3)] == ["7"]
    assert [slide.count for slide in miner.counts(spelt(), segment=3)] == [1]


def test_a_miners_wrong_arguments_are_named():
    miner = streammine.Miner()
    for ask in miner.bundles, miner.companions, lambda top: miner.recommend("tea", top):
        with pytest.raises(streammine.SettingsError, match="top: "):
            ask(top=-1)
    with pytest.raises(streammine.SettingsError, match="needs a Miner with a segment_field"):
        miner.counts("tea", segment="north")


def test_filters_fold_case_as_baskets_do():
    [rule] = streammine.mine([["Tea", "Jam"]], min_count=1, fold_case=True, antecedent_has="Tea")
    assert rule.antecedent == ("tea",)


def test_no_rules_give_a_reason_and_a_frame_with_the_usual_columns(caplog):
    none, some = (streammine.mine(BASKETS, min_count=3, min_lift=lift) for lift in (99, 0))
    assert "no rules: --min-lift removed" in caplog.text
    assert list(none.to_pandas()) == list(some.to_pandas()) == some.to_polars().columns == none.to_polars().columns


def test_frames_hold_what_the_rules_do():
    rules = streammine.mine(shop("2x tea,jam; tea; oil"), min_count=2, antecedent_has="tea")
    [row] = rules.to_polars().to_dicts()
    assert (row["antecedents"], row["antecedent support"], row["consequent support"]) == (["tea"], 0.75, 0.5)
    assert rules.to_pandas().to_dict("records") == [row | {"antecedents": {"tea"}, "consequents": {"jam"}}]


def test_a_miners_changes_add_up_to_the_rules_of_its_window():
    miner, held, baskets = streammine.Miner(window=20, slide=5, min_count=3), set(), random_baskets(4, 100)
    for end in range(10, 101, 10):
        for change in miner.add(baskets[end - 10 : end]):
            (held.remove if isinstance(change, streammine.Removed) else held.add)(
                (change.antecedent, change.consequent)
            )
        expected = naive.rules(baskets[:end][-20:], 3)
        assert (held, counts_of(miner.rules())) == (expected.keys(), expected)


def test_changes_make_a_frame():
    miner = streammine.Miner(window=2, slide=2, min_count=2)
    changes = miner.add(shop("2x tea,jam; 2x oil"))
    assert changes.to_pandas().op.tolist() == ["added", "added", "removed", "removed"]
    assert changes.to_polars().select("tick", "count").rows() == [(1, 2), (1, 2), (2, None), (2, None)]


def test_frames_have_no_empty_columns():
    miner = streammine.Miner(window=2, slide=2, min_count=2)
    changes = miner.add(shop("2x tea,jam"))
    for found in changes, miner.rules(), miner.companions(), miner.recommend("tea"), miner.counts("tea"):
        assert found and found.to_pandas().notna().all(axis=None)


def test_a_bad_record_leaves_the_miner_as_it_was():
    miner = streammine.Miner(min_count=1)
    with pytest.raises(streammine.InputError):
        miner.add([["oil", "bun"], None])
    assert miner.add([["tea", "jam"]]) == []
    assert [change.baskets for change in miner.flush()] == [1, 1]


def test_a_time_window_turns_a_late_basket_away_and_goes_on():
    miner = streammine.Miner(window="2d", slide="1d", min_count=1)
    for day in range(1, 6):
        miner.add([{"ts": f"2025-03-0{day}T12:00Z", "items": ["tea", "jam"]}] * 100)
    late = miner.add([{"ts": "2025-03-03T13:00Z", "items": ["oil"]}])
    assert [record.reason for record in late.rejected] == ["late"]
    miner.finish()
    assert [rule.baskets for rule in miner.rules()] == [200, 200]


@pytest.mark.parametrize(
    ("baskets", "cause"),
    [
        (pd.DataFrame(ONE_HOT).to_numpy(int), "one-hot array has no item names"),
        (pd.DataFrame(LONG).groupby("order_id"), "an item must be text or a number"),
    ],
)
def test_what_only_resembles_lists_of_items_is_refused(baskets, cause):
    with pytest.raises(streammine.InputError, match=cause):
        streammine.mine(baskets)


def test_a_miner_settles_day_and_month_once():
    miner = streammine.Miner(window="30d", min_count=1)
    with pytest.raises(streammine.SettingsError, match="day or the month first"):
        miner.add([{"ts": "12/01/2025", "items": ["oil"]}])
    for date in "31/01/2025", "01/02/2025":
        miner.add([{"ts": date, "items": ["tea", "jam"]}])
    with pytest.raises(streammine.InputError, match="day first"):
        miner.add([{"ts": "02/13/2025", "items": ["oil"]}])
    miner.finish()
    assert [(rule.count, rule.baskets) for rule in miner.rules()] == [(2, 2), (2, 2)]


def test_importing_the_package_is_light():
    code = "import sys, streammine; print({'numpy', 'numba', 'pydantic', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


def test_a_frames_descriptions_are_display_names():
    frame = pd.DataFrame({"order": [1, 1, 2, 2], "sku": [41, 42] * 2, "description": ["tea", "jam"] * 2})
    miner = streammine.Miner(window=2, slide=2, min_count=2)
    for rules in streammine.mine(frame, min_count=2), miner.add(frame):
        assert {(*rule.antecedent, *rule.antecedent_names) for rule in rules} == {("41", "tea"), ("42", "jam")}
