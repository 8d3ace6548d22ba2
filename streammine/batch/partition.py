"""Partition (Savasere, Omiecinski and Navathe, 1995): mine each chunk, unite what is found, count it in a second pass.

An itemset that is frequent overall has at least that share of the baskets in some chunk, so none is missed. The
candidates must be all the locally *frequent* sets: {tea} is closed in {tea, jam}, {tea, bun}, but in neither half.

Of three baskets with item 1, the first chunk has two, which is enough there. Item 2 is frequent in the second chunk,
but not overall:

>>> from streammine.batch.basket_file import written_to_disk
>>> with written_to_disk([Itemsets.of([[1], [1], [1, 2], [2]])]) as file:
...     found = partition(file, Goal.frequent(min_count=3), 100, Workspace(), chunk_size=2)
>>> found.to_lists(), found.counts.tolist()
([[1]], [3])
"""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from streammine.batch.basket_file import BasketFile
from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Counts
from streammine.mining.counting import count_in_tree
from streammine.mining.itemsets import MISSING, Itemsets, concatenate
from streammine.mining.search import Goal, search
from streammine.mining.tree import FPTree
from streammine.mining.workspace import Workspace

Result = TypeVar("Result")

_CHUNK_BASKETS = 50_000
_LEAST_LOCAL_COUNT = 20
"""Under this, chance alone makes far more sets frequent in some chunk than are frequent overall."""


class Mapper(Protocol):
    """Runs a task on each chunk as `map` does, here or on a cluster."""

    def __call__(self, task: Callable[[Itemsets], Result], chunks: Iterable[Itemsets], /) -> Iterable[Result]: ...


def partition(
    file: BasketFile,
    goal: Goal,
    limit: int,
    workspace: Workspace,
    *,
    chunk_size: int | None = None,
    mapper: Mapper = map,
) -> Itemsets:
    """All the frequent itemsets. Raises `TooManyPatterns` if the candidates pass the limit."""
    chunks = math.ceil(file.baskets / (chunk_size or _CHUNK_BASKETS))
    if not chunk_size:
        chunks = min(chunks, max(1, goal.min_count // _LEAST_LOCAL_COUNT))

    candidates = Itemsets.of([])
    for found in mapper(partial(_mine_chunk, goal, file.baskets, limit), cut_into_chunks(file, chunks)):
        if found is None:
            raise TooManyPatterns
        is_new = candidates.rows_of(found, workspace) == MISSING
        candidates = concatenate([candidates, found.where(is_new)])
        if candidates.size > limit:
            raise TooManyPatterns

    if chunks > 1:
        counts = np.zeros(candidates.size, np.int32)
        for share in mapper(partial(_count_in_chunk, candidates), cut_into_chunks(file, chunks)):
            counts += share
        candidates = candidates._replace(counts=counts)
    return candidates.where(candidates.counts >= goal.min_count)


def cut_into_chunks(file: BasketFile, chunks: int) -> Iterator[Itemsets]:
    """Cut the shuffled baskets into chunks that differ by one basket at most. In a tiny one, all would be frequent."""
    blocks = iter(file)
    rest = Itemsets.of([])
    for number in range(chunks):
        size = (file.baskets + number) // chunks
        parts = [rest]
        while sum(part.size for part in parts) < size:
            parts.append(next(blocks))
        drawn = concatenate(parts)
        rest = drawn.take(np.arange(size, drawn.size))
        yield drawn.first(size)


def _mine_chunk(goal: Goal, baskets: int, limit: int, chunk: Itemsets) -> Itemsets | None:
    """The chunk's frequent itemsets, or None if there are too many: a cluster would retry after an exception."""
    local_goal = goal._replace(min_count=math.ceil(Fraction(goal.min_count * chunk.size, baskets)))
    try:
        return search(_tree_of(chunk), local_goal, limit, Workspace())[0]
    except TooManyPatterns:
        return None


def _count_in_chunk(candidates: Itemsets, chunk: Itemsets) -> Counts:
    return count_in_tree(_tree_of(chunk), candidates, Workspace())


def _tree_of(chunk: Itemsets) -> FPTree:
    tree = FPTree()
    tree.add(chunk)
    return tree
