"""A whole input on disk. Apriori or Partition finds its frequent itemsets, and all else follows from those."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from streammine.batch.apriori import apriori
from streammine.batch.basket_file import BasketFile
from streammine.batch.partition import partition
from streammine.batch.spark import cluster
from streammine.mining.index import IndexChecks
from streammine.mining.itemsets import Itemsets
from streammine.mining.maximal import closed_among, maximal_among
from streammine.mining.search import Goal
from streammine.mining.workspace import Workspace
from streammine.rules import BasketSet, RuleFinder
from streammine.settings.batch import BatchSettings

Search = Callable[[BasketFile, Goal, int, Workspace], Itemsets]


@contextmanager
def open_search(settings: BatchSettings) -> Iterator[Search]:
    """The algorithm that the settings name, with its cluster if it has one."""
    if settings.algorithm == "apriori":
        yield apriori
    elif settings.spark:
        with cluster(settings.spark) as mapper:
            yield partial(partition, chunk_size=settings.chunk_size, mapper=mapper)
    else:
        yield partial(partition, chunk_size=settings.chunk_size)


@dataclass(frozen=True)
class InputOnDisk:
    """All the baskets of one segment, in a file. It is mined through the same methods as an `InputInMemory`."""

    search: Search
    file: BasketFile
    baskets: BasketSet
    settings: BatchSettings
    workspace: Workspace

    def finder(self) -> RuleFinder:
        return RuleFinder(self, self.baskets, self.settings, self.workspace)

    def mine(
        self, min_count: int, max_length: int | None, limit: int, *, is_trial: bool = False
    ) -> tuple[Itemsets, IndexChecks]:
        """The itemsets to draw rules from. The closed ones give the same rules as all, and far sooner."""
        return closed_among(self._frequent(min_count, max_length, limit), self.workspace), IndexChecks()

    def itemsets(self, kind: str, min_count: int) -> Itemsets:
        """The frequent, closed or maximal itemsets. Raises `TooManyPatterns`."""
        longest = self.settings.max_length
        limit = self.settings.max_patterns
        if kind == "frequent":
            return self._frequent(min_count, longest, limit)
        # Whether a set is closed or maximal shows in the sets one longer.
        sets, _ = self.mine(min_count, longest and longest + 1, limit)
        return maximal_among(sets, self.workspace) if kind == "maximal" else sets

    def too_many(self, kind: str, min_count: int) -> str:
        """The message for a count that gives too many patterns. Finding one that fits would take many passes."""
        return (
            f"at a count of {min_count:,}, {self.settings.algorithm} has more candidates or rules than --max-patterns "
            f"({self.settings.max_patterns:,}) allows; use --algorithm fpgrowth, which needs no candidates, "
            "or raise the threshold"
        )

    def _frequent(self, min_count: int, max_length: int | None, limit: int) -> Itemsets:
        return self.search(self.file, Goal.frequent(min_count, max_length), limit, self.workspace)
