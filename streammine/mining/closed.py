"""The closed itemsets of a changing set of baskets, by whichever way is cheaper."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Ids
from streammine.mining.itemsets import Itemsets
from streammine.mining.ledger import Ledger
from streammine.mining.search import Found, Goal, search, search_each
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace


@dataclass(frozen=True)
class DeltaPolicy:
    """When a ledger pays for itself."""

    min_baskets: int = 5_000
    """A smaller window is searched in no time, and there may be thousands of them."""
    max_turnover: float = 0.15
    """Arrivals and expiries since the last tick, as a share of the window."""


DEFAULT_POLICY = DeltaPolicy()
_LEDGER_WORDS_PER_SET, _LEDGER_WORDS_PER_NODE, _LEDGER_MAX_WORDS = 400, 40, 1 << 27
"""The room that a ledger is given. One that needs more has met dense data."""


class FullPass(Struct, frozen=True):
    """A search that a miner is about to be asked for."""

    miner: "ClosedMiner"
    goal: Goal
    limit: int


class ClosedMiner(FPTree):
    """An FP-tree that mines its closed itemsets. It keeps a ledger while slides are small and the data is sparse."""

    def __init__(self, workspace: Workspace, policy: DeltaPolicy = DEFAULT_POLICY) -> None:
        super().__init__()
        self._workspace = workspace
        self._policy = policy
        self._ledger: Ledger | None = None
        self._turnover = 0
        self._closed_count = 0
        self._ticks_to_wait = 0
        self._failures = 0
        self._searched: dict[tuple[Goal, int], Found] = {}

    def add(self, baskets: Itemsets) -> Ids:
        handles = super().add(baskets)
        self._record(handles, +1)
        return handles

    def remove(self, handles: Ids) -> None:
        self._record(handles, -1)
        super().remove(handles)

    def expect(self, leaving: int, entering: int, lines: int, item_ids: int) -> bool:
        """A tree that has a ledger, or is about to, must be told of each basket."""
        if self._ledger or self._is_small_slide(self._turnover + leaving + entering, self.baskets - leaving + entering):
            return False
        if not super().expect(leaving, entering, lines, item_ids):
            return False
        self._searched.clear()
        self._turnover += leaving + entering
        return True

    def reorder(self, counts: np.ndarray) -> Ids:
        self._ledger = None  # It knows items by their old ranks.
        return super().reorder(counts)

    def mine(self, min_count: int, max_length: int | None, limit: int, *, is_trial: bool) -> Found:
        """The itemsets to draw rules from. A trial of another threshold leaves the ledger alone."""
        if max_length or is_trial:
            return self.search(Goal.for_rules(min_count, max_length), limit)
        return self.closed(min_count, limit)

    def closed(self, min_count: int, limit: int) -> Found:
        """The closed itemsets, valid until the workspace is used again. Raises `TooManyPatterns` past the limit."""
        self._choose_method()
        found = self._from_ledger(min_count, limit) or self.search(Goal.closed(min_count), limit)
        self._closed_count = found[0].size
        return found

    def search(self, goal: Goal, limit: int) -> Found:
        """The itemsets of the goal, by a full pass."""
        return self._searched.pop((goal, limit), None) or search(self, goal, limit, self._workspace)

    def full_pass_for(self, min_count: int, max_length: int | None, limit: int) -> FullPass | None:
        """The search that `mine` would make of the tree as it is. None if it may use a ledger."""
        if not max_length and (self._ledger or self._slide_is_small()):
            return None
        return FullPass(self, Goal.for_rules(min_count, max_length), limit)

    @staticmethod
    def search_ahead(passes: Sequence[FullPass]) -> None:
        """Make passes that share a limit, on any thread, and leave each result with its miner.

        No tree may change meanwhile. If there are too many patterns, each miner finds that out for itself later.
        """
        if not passes:
            return
        miners = [each.miner for each in passes]
        goals = [each.goal for each in passes]
        limit = passes[0].limit
        with suppress(TooManyPatterns):
            results = search_each(miners, goals, limit, miners[0]._workspace, copy=True)
            for miner, goal, found in zip(miners, goals, results, strict=True):
                miner._searched = {(goal, limit): found}

    def _choose_method(self) -> None:
        """Settle whether this tick is a delta re-mine."""
        self._ticks_to_wait = max(0, self._ticks_to_wait - 1)
        if self._ledger is None and self._slide_is_small() and self._closed_count and not self._ticks_to_wait:
            words = _LEDGER_WORDS_PER_SET * self._closed_count + _LEDGER_WORDS_PER_NODE * self.node_count
            self._ledger = Ledger(min(words, _LEDGER_MAX_WORDS))
        self._turnover = 0

    def _from_ledger(self, min_count: int, limit: int) -> Found | None:
        """The closed itemsets by a delta re-mine, or None if this tick needs the full pass."""
        if self._ledger is None:
            return None
        try:
            sets, checks = self._ledger.closed(self, min_count, limit, self._workspace)
        except TooManyPatterns:
            self._give_up_ledger()
            return None
        if checks.subsumed + checks.absorbed > 2 * sets.size + 1000:  # Most frequent itemsets are not closed.
            self._give_up_ledger()
        return sets, checks

    def _give_up_ledger(self) -> None:
        """Go back to the full pass, which is cheaper on dense data. The ledger is tried again, less often each time."""
        self._ledger = None
        self._failures += 1
        self._ticks_to_wait = 16 << min(self._failures, 6)

    def _slide_is_small(self) -> bool:
        return self._is_small_slide(self._turnover, self.baskets)

    def _is_small_slide(self, turnover: int, baskets: int) -> bool:
        return baskets >= self._policy.min_baskets and turnover <= self._policy.max_turnover * baskets

    def _record(self, handles: Ids, change: int) -> None:
        """Tell the ledger of these baskets, or drop it once too many have come and gone since it was last used."""
        self._searched.clear()
        self._turnover += len(handles)
        if self._ledger and self._slide_is_small():
            self._ledger.record(self.paths(handles), handles, change)
        else:
            self._ledger = None
