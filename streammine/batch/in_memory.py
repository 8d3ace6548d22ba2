"""A whole input in memory: the daemon's own miner, with one window over everything."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from operator import attrgetter

import numpy as np

from streammine.mining.arrays import Values
from streammine.mining.closed import ClosedMiner
from streammine.mining.itemsets import Itemsets
from streammine.mining.maximal import maximal_among
from streammine.mining.search import Goal
from streammine.mining.vocabulary import Vocabulary
from streammine.mining.workspace import Workspace
from streammine.model import Basket
from streammine.rules import BasketSet, RuleFinder, threshold
from streammine.settings.batch import WholeSettings
from streammine.stream.window import Window

_GROUPED_AT_ONCE = 20_000
"""With so many, each of many segments gets a run of baskets, which is far quicker to add than one at a time."""
_SPAN = 365 * 86_400
"""Nothing expires here, so this only sizes the buckets in which a replaced basket is looked for."""


class InputInMemory:
    """All the baskets of one segment, in an FP-tree. Several of these may share a workspace."""

    def __init__(
        self, settings: WholeSettings, names: Mapping[str, str], segment: str | None, workspace: Workspace
    ) -> None:
        self.vocabulary = Vocabulary()
        self.read = 0
        """How many baskets came, resends included."""
        self._miner = ClosedMiner(workspace)
        self._window = Window(self._miner, self.vocabulary, _SPAN, settings.timezone)
        self._settings, self._names, self.segment, self._workspace = settings, names, segment, workspace

    @property
    def size(self) -> int:
        return self._miner.baskets

    def add(self, baskets: Sequence[Basket]) -> None:
        """Add the baskets, or replace or cancel the earlier ones that they repeat."""
        self._window.apply(baskets, np.array([basket.time or 0 for basket in baskets], float))
        self.read += len(baskets)

    def finder(self) -> RuleFinder:
        """A finder for the baskets so far."""
        baskets = BasketSet(self._miner.snapshot(), self.size, self.vocabulary.names, self.segment, self._names)
        return RuleFinder(self._miner, baskets, self._settings, self._workspace)

    def dated_baskets(self) -> tuple[Itemsets, Values]:
        """A copy of the baskets, and the time of each or else NaN."""
        contents = self._window.contents()
        return contents.baskets, np.where(contents.stamps == 0, np.nan, contents.stamps)

    def itemsets(self, kind: str, min_count: int) -> Itemsets:
        """The frequent, closed or maximal itemsets. Raises `TooManyPatterns`."""
        sets = self._search(kind, min_count, self._settings.max_patterns)
        return maximal_among(sets, self._workspace) if kind == "maximal" else sets

    def too_many(self, kind: str, min_count: int) -> str:
        """The message for a count that gives too many rules or itemsets of this kind. It names one that would fit."""
        if kind == "rules":
            advice = self.finder().count_that_fits(min_count)
        else:
            limit = self._settings.max_patterns
            advice = threshold.count_that_fits(lambda count, most: self._search(kind, count, most), min_count, limit)
        return threshold.too_many(self._settings, min_count, advice)

    def _search(self, kind: str, min_count: int, limit: int) -> Itemsets:
        goal = Goal.frequent(min_count, self._settings.max_length) if kind == "frequent" else Goal.closed(min_count)
        return self._miner.search(goal, limit)[0]


def grow_trees(
    baskets: Iterable[Basket],
    settings: WholeSettings,
    names: Mapping[str, str],
    segment_of: Callable[[Basket], str | None] = attrgetter("segment"),
) -> list[InputInMemory]:
    """A tree for each segment, in order of name."""
    trees: dict[str | None, InputInMemory] = {}
    workspace, baskets = Workspace(), iter(baskets)
    while part := list(islice(baskets, _GROUPED_AT_ONCE)):
        runs: defaultdict[str | None, list[Basket]] = defaultdict(list)
        for basket in part:
            runs[segment_of(basket)].append(basket)
        for segment, run in runs.items():
            if segment not in trees:
                trees[segment] = InputInMemory(settings, names, segment, workspace)
            trees[segment].add(run)
    return [trees[segment] for segment in sorted(trees, key=lambda segment: segment or "")]
