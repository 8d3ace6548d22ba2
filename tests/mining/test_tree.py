"""The tree and both ways of mining it, against the naive miner, through any history."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from streammine.mining import nodes
from streammine.mining.closed import ClosedMiner, DeltaPolicy
from streammine.mining.itemsets import Itemsets
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace

ITEMSETS = st.lists(st.integers(0, 8), min_size=1, max_size=6, unique=True)


def check(fp_tree):
    """Assert everything that must hold between calls."""
    used, dead, *_ = fp_tree.arrays.usage.item()
    tree, header = fp_tree.arrays.nodes[:used], fp_tree.arrays.header[: len(fp_tree.items)]
    parents, ranks, counts = tree["parent"][1:], tree["rank"][1:], tree["count"][1:]
    assert (parents < np.arange(1, used)).all(), "a parent stands before its children"
    assert (tree["rank"][parents] < ranks)[parents != nodes.ROOT].all(), "ranks rise along a path"
    assert len(set(zip(parents, ranks, strict=True))) == used - 1, "no two children of a node share a rank"
    below = np.bincount(parents, counts, used) + np.bincount(fp_tree.arrays.leaves, minlength=used)
    assert (below[1:] == counts).all(), "a node counts the baskets that end at it or pass through"
    assert dead == np.count_nonzero(counts == 0)
    assert fp_tree.baskets == np.count_nonzero(fp_tree.arrays.leaves)
    for rank, row in enumerate(header):
        chain = [row["first"]]
        while chain[-1] != nodes.ROOT:
            chain.append(tree["next"][chain[-1]])
        assert sorted(chain[:-1]) == (np.flatnonzero(ranks == rank) + 1).tolist(), "a chain has its rank's nodes"
        assert row["count"] == tree["count"][chain].sum()
        assert row["fingerprint"] == np.bitwise_xor.reduce(tree["fingerprint"][chain])


class TreeMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.workspace = Workspace()
        self.miner = ClosedMiner(self.workspace, DeltaPolicy(min_baskets=0, max_turnover=1000))
        self.baskets = {}

    @rule(baskets=st.lists(ITEMSETS, min_size=1, max_size=8), times=st.sampled_from([1, 1, 1, 2, 70]))
    def add(self, baskets, times):
        baskets = baskets + baskets[:1] * (times - 1)
        self.baskets.update(zip(self.miner.add(Itemsets.of(baskets)).tolist(), baskets, strict=True))

    @precondition(lambda self: self.baskets)
    @rule(draw=st.randoms(use_true_random=False), share=st.sampled_from([0.1, 0.5, 1]))
    def expire(self, draw, share):
        handles = draw.sample(sorted(self.baskets), min(20, int(share * len(self.baskets))))
        self.miner.remove(np.array(handles, np.uint32))
        for handle in handles:
            del self.baskets[handle]

    @invariant()
    def holds_just_these_baskets(self):
        tree = self.miner
        check(tree)
        paths = tree.paths(np.array(list(self.baskets), np.uint32)).relabelled(tree.items)
        assert [sorted(path) for path in paths.to_lists()] == [sorted(basket) for basket in self.baskets.values()]
        header = tree.arrays.header[: len(tree.items)]
        counts = dict(zip(header["item"].tolist(), header["count"].tolist(), strict=True))
        assert +Counter(counts) == Counter(item for basket in self.baskets.values() for item in basket)


TestTree = TreeMachine.TestCase
TestTree.settings = settings(max_examples=120, stateful_step_count=40)


def test_nodes_and_ranks_are_reused():
    tree, handles = FPTree(), []
    for begin in range(0, 50_000, 100):
        handles.append(tree.add(Itemsets.of([[0, 1 + number] for number in range(begin, begin + 100)])))
        if len(handles) > 10:
            tree.remove(handles.pop(0))
    check(tree)
    assert tree.node_count == 1001
    assert len(tree.arrays.nodes) < 3000
    assert len(tree.arrays.header) < 3000


def test_the_tree_is_reordered_when_habits_change_and_only_then(monkeypatch):
    tree = FPTree()
    before = tree.add(Itemsets.of([[0, 1 + number % 50] for number in range(1000)]))
    with monkeypatch.context() as patch:
        patch.setattr(tree, "reorder", lambda _: pytest.fail("reordered, though habits are the same"))
        more = tree.add(Itemsets.of([[0, 1 + number % 50] for number in range(1000)]))

    tree.remove(np.concatenate([before, more]))
    tree.add(Itemsets.of([[99, 1 + number % 50] for number in range(1000)]))
    assert tree.items[0] == 99
    assert tree.node_count == 51
