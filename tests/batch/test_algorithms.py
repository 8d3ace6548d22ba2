"""Every algorithm and kind of pattern against the naive miner, and against each other."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streammine
from streammine.baskets import Baskets
from streammine.batch import mine_whole, shuffle
from streammine.model import Basket
from streammine.settings.batch import BatchSettings
from streammine.stream import warm_up
from tests import naive
from tests.stream.support import counts_of, random_baskets, shop

ALGORITHMS = pytest.mark.parametrize("algorithm", ["fpgrowth", "apriori", "partition"])
ON_DISK = pytest.mark.parametrize("algorithm", ["apriori", "partition"])
BASKETS = st.lists(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=7), min_size=1, max_size=25)
SEARCH = st.fixed_dictionaries(
    {"min_count": st.integers(1, 5), "max_length": st.none() | st.integers(1, 4), "chunk_size": st.integers(1, 12)}
)


def itemsets(baskets, **options):
    return {found.items: found.count for found in streammine.mine(baskets, **options)}


@ALGORITHMS
@pytest.mark.parametrize("kind", ["frequent", "closed", "maximal"])
@settings(max_examples=60)
@given(BASKETS, SEARCH)
def test_itemsets_equal_the_naive_miner(algorithm, kind, baskets, search):
    expected = getattr(naive, kind)(baskets, search["min_count"])
    short_enough = {items: count for items, count in expected.items() if len(items) <= (search["max_length"] or 7)}
    assert itemsets(baskets, algorithm=algorithm, patterns=kind, **search) == short_enough


@ALGORITHMS
@given(BASKETS, SEARCH, st.sampled_from(["0", "0.3", "2/3", "1"]), st.integers(1, 3), st.booleans(), st.booleans())
def test_rules_equal_the_naive_miner(algorithm, baskets, search, confidence, width, keep_redundant, needs_a):
    shape = {"min_confidence": confidence, "max_consequent": width, "keep_redundant": keep_redundant}
    required = ["a"] * needs_a
    expected = naive.rules(baskets, search["min_count"], max_length=search["max_length"], required=required, **shape)
    found = streammine.mine(baskets, algorithm=algorithm, antecedent_has=required, **search, **shape)
    assert counts_of(found) == {rule: counts for rule, counts in expected.items() if set(required) <= set(rule[0])}


@ON_DISK
@pytest.mark.parametrize(
    "choice",
    [
        {"min_lift": 1, "min_kulczynski": 0.2, "max_imbalance_ratio": 0.5},
        {"min_improvement": 0.01, "max_consequent": 2},
        {"significance": 0.05},
        {"consequent_lacks": "a", "top": 5, "sort": "cosine"},
    ],
)
def test_filters_are_shared_and_the_order_is_the_same(algorithm, choice):
    baskets = random_baskets(1, 4500) + shop("60x g,h,x")  # More than two blocks of the file.
    options = {"min_support": "1%", "min_confidence": 0.1, **choice}
    expected = streammine.mine(baskets, **options)
    assert 0 < len(expected) < len(streammine.mine(baskets, min_support="1%", min_confidence=0.1, max_consequent=2))
    assert streammine.mine(baskets, algorithm=algorithm, chunk_size=700, **options) == expected


def test_a_set_that_is_closed_in_no_chunk_is_found():
    found = itemsets(shop("tea,jam; tea,bun"), algorithm="partition", chunk_size=1, patterns="closed", min_count=2)
    assert found == {("tea",): 2}


def test_a_season_does_not_blow_up_a_chunk():
    """Cut in order, the first chunk would hold all the hampers, and each of their 2 ** 20 subsets would be frequent."""
    baskets = [[f"gift{number}" for number in range(20)]] * 60 + shop("9940x tea,jam")
    options = {"patterns": "frequent", "min_count": 400, "max_patterns": 100}
    assert len(itemsets(baskets, algorithm="partition", chunk_size=1000, **options)) == 3


@ALGORITHMS
def test_segments_are_apart_and_the_last_version_of_a_basket_counts(algorithm, caplog):
    caplog.set_level("INFO")

    def sale(store, number, *items):
        return {"store": store, "id": number, "ts": 1_750_000_000 + number, "items": items}

    sales = [sale("b", 1, "tea", "jam"), sale("a", 1, "tea", "jam"), sale("a", 2, "tea"), sale("a", 1, "jam", "tea")]
    sales += [sale("a", 2, "oil"), {"store": "b", "items": ["tea"]}, {"store": "b", "items": ["tea"]}]
    sales += [sale("a", 3, "fig"), sale("a", 3), sale("c", 1, "fig"), sale("c", 1)]
    found = streammine.mine(sales, algorithm=algorithm, segment_field="store", patterns="closed", min_count=1)
    assert [(each.segment, each.items, each.count) for each in found] == [
        ("a", ("jam", "tea"), 1),
        ("a", ("oil",), 1),
        ("b", ("tea",), 3),
        ("b", ("jam", "tea"), 1),
    ]
    assert "repeated, replaced or cancelled, left out: 6" in caplog.text
    assert "segment 'c'" not in caplog.text


@ON_DISK
def test_an_explicit_threshold_is_needed(algorithm):
    with pytest.raises(streammine.SettingsError, match="set --min-support or --min-count"):
        streammine.mine([["tea"]], algorithm=algorithm)


@ON_DISK
def test_too_many_candidates_point_to_fpgrowth(algorithm):
    bundle = [[f"part{number}" for number in range(40)]] * 3
    with pytest.raises(streammine.TooManyPatterns, match="use --algorithm fpgrowth"):
        streammine.mine(bundle, algorithm=algorithm, min_count=2, max_patterns=5000)
    assert len(streammine.mine(bundle, min_count=2, max_patterns=5000)) == 1560


@ON_DISK
def test_baskets_are_not_held_in_memory(algorithm, monkeypatch):
    monkeypatch.setattr(shuffle, "PILE_LINES", 10_000)
    held = []
    warm_up()  # or the peak would be the compiler's

    def baskets():
        tracemalloc.start()
        for starts in range(0, 15_000, 500), range(15_000, 45_000, 500):
            for start in starts:
                yield Baskets.of([Basket(["tea", f"jam{n % 7}"], str(n), n) for n in range(start, start + 500)])
            held.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    [result] = mine_whole(baskets(), BatchSettings(algorithm=algorithm, min_support=0.1), {})
    assert (result.baskets.size, len(result.found)) == (45_000, 7)
    assert held[1] - held[0] < 30_000 * 4, "not even a digest of each basket, to tell resends by"
