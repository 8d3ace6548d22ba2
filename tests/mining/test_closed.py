"""Each of CLOSET+'s rules really cuts something, and the delta re-mine agrees with the full pass."""

import random
import threading
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from streammine.errors import Interrupted, TooManyPatterns
from streammine.mining.closed import ClosedMiner, DeltaPolicy
from streammine.mining.itemsets import Itemsets
from streammine.mining.ledger import Ledger
from streammine.mining.search import Goal, search
from streammine.mining.workspace import Workspace
from tests.mining.support import as_dict, tree_of

TEA, JAM, BUN, OIL = range(4)
ALWAYS_DELTA = DeltaPolicy(min_baskets=0, max_turnover=1000)


@pytest.fixture(autouse=True, params=["one matrix", "by branch"])
def way_of_search(request, monkeypatch):
    if request.param == "by branch":
        monkeypatch.setattr("streammine.mining.search._SMALL_WINDOW", 0)


def all_but_one(items):
    """Baskets in which every itemset is closed."""
    return [[item for item in range(items) if item != out] for out in range(items)]


def test_item_merging_and_skipping_leave_one_candidate_of_a_bundle():
    closed, checks = search(tree_of([list(range(40))] * 3), Goal.closed(2), 100, Workspace())
    assert as_dict(closed) == {tuple(range(40)): 3}
    assert checks.subset_checks == 1


def test_item_skipping_spares_an_item_that_never_sells_alone():
    closed, checks = search(tree_of([[TEA, JAM], [TEA, JAM], [JAM]]), Goal.closed(1), 100, Workspace())
    assert as_dict(closed) == {(TEA, JAM): 2, (JAM,): 3}
    assert (checks.subset_checks, checks.subsumed) == (2, 0)


def test_the_subset_check_drops_a_candidate_in_the_full_pass():
    closed, checks = search(tree_of([[TEA, JAM, BUN], [TEA], [JAM]]), Goal.closed(1), 100, Workspace())
    assert as_dict(closed) == {(TEA, JAM, BUN): 1, (TEA,): 2, (JAM,): 2}
    assert (checks.subsumed, checks.superset_checks) == (1, 0)


def test_both_checks_drop_carried_sets_when_their_counts_fall():
    workspace, tree = Workspace(), tree_of([[TEA, JAM], [TEA, JAM], [TEA], [JAM]])
    ledger = Ledger(1000)
    closed, checks = ledger.closed(tree, 2, 100, workspace)
    assert as_dict(closed) == {(TEA, JAM): 2, (TEA,): 3, (JAM,): 3}
    assert (checks.subsumed, checks.absorbed) == (0, 0)

    loners = np.array([2, 3], np.uint32)
    ledger.record(tree.paths(loners), loners, -1)
    tree.remove(loners)
    closed, checks = ledger.closed(tree, 2, 100, workspace)
    assert as_dict(closed) == {(TEA, JAM): 2}
    assert (checks.subsumed, checks.absorbed) == (1, 1)


def test_the_worked_example_of_the_ledger():
    others = [[JAM], [BUN]] * 20
    workspace, tree = Workspace(), tree_of(others + [[TEA, JAM, BUN]] * 6 + [[TEA, JAM]] * 6 + [[TEA, BUN]] * 2)
    ledger, tea_sizes, pairs = Ledger(1000), [], []
    for _ in range(5):
        closed = as_dict(ledger.closed(tree, 10, 100, workspace)[0])
        pairs.append((closed.get((TEA, JAM)), closed.get((TEA, BUN)), closed.get((TEA, JAM, BUN))))
        tea_sizes.append(ledger._arrays.regions["size"][len(tree.items) - 1])
        handles = tree.add(Itemsets.of([[TEA, JAM, BUN]]))
        ledger.record(tree.paths(handles), handles, +1)
    assert pairs == [(12, None, None), (13, None, None), (14, 10, None), (15, 11, None), (16, 12, 10)]
    assert tea_sizes[0] == tea_sizes[3] < tea_sizes[4], "only a recount can give the border set a record"


@pytest.mark.parametrize(("items", "min_count"), [(30, 40), (300, 8), (3000, 4)])
def test_delta_and_full_pass_agree_on_a_drifting_stream(items, min_count):
    draw, miner = random.Random(items), ClosedMiner(Workspace(), ALWAYS_DELTA)
    weights, handles, deltas = [1 / (rank + 3) for rank in range(items)], [], 0
    for tick in range(250):
        one, other = draw.randrange(items), draw.randrange(items)
        weights[one], weights[other] = weights[other], weights[one]
        baskets = [list({*draw.choices(range(items), weights, k=draw.randint(1, 9))}) for _ in range(30)]
        handles.append(miner.add(Itemsets.of(baskets)))
        if len(handles) > 60:
            miner.remove(handles.pop(0))
        threshold = min_count + tick % 50 // 20
        delta, checks = miner.closed(threshold, 100_000)
        deltas += checks.superset_checks > 0
        assert as_dict(delta) == as_dict(miner.search(Goal.closed(threshold), 100_000)[0])
    assert deltas > 200


@pytest.mark.parametrize("seed", range(12))
def test_the_full_pass_agrees_with_counting_every_subset(seed):
    draw = random.Random(seed)
    kinds = [draw.sample(range(9), draw.randint(1, 6)) for _ in range(draw.choice([3, 40]))]
    baskets = draw.choices(kinds, k=draw.choice([5, 70, 700]))
    tree, min_count = tree_of(kinds + baskets), draw.randint(1, 1 + len(baskets) // 10)
    tree.remove(np.arange(len(kinds), dtype=np.uint32))
    counts = Counter(part for each in baskets for size in range(1, 7) for part in combinations(sorted(each), size))
    frequent = {part: count for part, count in counts.items() if count >= min_count}
    closed = {
        part: count
        for part, count in frequent.items()
        if not any(counts[tuple(sorted([*part, item]))] == count for item in range(9))
    }
    assert as_dict(search(tree, Goal.frequent(min_count), 1000, Workspace())[0]) == frequent
    assert as_dict(search(tree, Goal.closed(min_count), 1000, Workspace())[0]) == closed


def test_dense_data_goes_back_to_the_full_pass():
    miner = ClosedMiner(Workspace(), ALWAYS_DELTA)
    for tick in range(1, 4):
        miner.add(Itemsets.of([list(range(40))] * 5))
        closed, checks = miner.closed(2, 100)
        assert as_dict(closed) == {tuple(range(40)): 5 * tick}
        assert checks.superset_checks == 0


def test_the_limit_is_inclusive():
    tree = tree_of(all_but_one(5))
    assert search(tree, Goal.closed(1), 30, Workspace())[0].size == 30
    with pytest.raises(TooManyPatterns):
        search(tree, Goal.closed(1), 29, Workspace())


def test_growable_arrays_grow(monkeypatch):
    growable = Workspace.growable
    monkeypatch.setattr(Workspace, "growable", lambda self, name, _, dtype: growable(self, name, 8, dtype))
    assert search(tree_of(all_but_one(8)), Goal.closed(1), 1000, Workspace())[0].size == 254


def test_a_search_can_be_stopped_from_another_thread():
    workspace, tree = Workspace(), tree_of(all_but_one(40))

    def stop_once_under_way():
        while workspace.progress < 1000:
            pass
        workspace.interrupt()

    threading.Thread(target=stop_once_under_way, daemon=True).start()
    with pytest.raises(Interrupted):
        search(tree, Goal.closed(1), 20_000_000, workspace)
