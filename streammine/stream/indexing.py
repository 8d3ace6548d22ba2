"""How an FP-tree catches up with a range of stamps in a log.

Each row of the log says which tree holds it, and by which handle. So one pass finds the baskets that must leave a tree,
and one those that must enter it:

    row     stamp  tree          the range has moved to Tue and Wed
    0       Mon    1       ->    leaves
    1       Tue    1
    2       Wed    0       ->    enters

`catch_up` hands them to the tree, which may reorder itself or tell its ledger. Most slides need neither, and then
`catch_up_together` moves the baskets of many stores in one kernel, which another core can run.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Ids, Records, Rows, signed
from streammine.mining.header import rank_of
from streammine.mining.jit import inline, kernel, read_row
from streammine.mining.nodes import TreeArrays, free_handle, insert_path, remove_path
from streammine.mining.parcels import pack
from streammine.mining.tree import FPTree
from streammine.stream.log import LogSnapshot
from streammine.stream.log.layout import NO_ROW
from streammine.stream.log.snapshot import is_sale_between, is_sold


class Span(NamedTuple):
    """A tree's number in the log's rows, and the stamps of the baskets that belong in it."""

    tree: int
    start: float
    end: float


class Census(Struct, frozen=True):
    """How many baskets lie in a span and after it, and how many of the former have yet to enter, with their lines."""

    baskets: int
    waiting: int
    entering: int
    lines: int

    @classmethod
    def of(cls, log: LogSnapshot, span: Span) -> "Census":
        return cls(*_take_census(log.arrays.rows, log.size, *span))


class TreeUpdate(NamedTuple):
    """A tree that has room for the baskets which its span has gained, and the parts of the log that hold them."""

    tree: TreeArrays
    span: Span
    rows: Records
    size: int
    lines: int
    codes: Ids
    quantities: Records
    item_of: Ids

    @classmethod
    def prepare(cls, log: LogSnapshot, tree: FPTree, span: Span, census: Census, item_ids: int) -> "TreeUpdate | None":
        """None if the tree needs `catch_up`. Otherwise it is of no use until `catch_up_together` has had this."""
        leaving = tree.baskets + census.entering - census.baskets
        if not tree.expect(leaving, census.entering, census.lines, item_ids):
            return None
        arrays = log.arrays
        return cls(tree.arrays, span, arrays.rows, log.size, census.lines, arrays.codes, arrays.quantities, log.item_of)


def catch_up(log: LogSnapshot, trees: Sequence[tuple[FPTree, Span]]) -> None:
    """Make each tree hold just the baskets of its span. They may pass from one to another."""
    rows = log.rows
    handles = np.empty(log.size, np.uint32)
    for tree, span in trees:
        leaving = _take_leaving(rows, span, handles)
        if leaving:
            tree.remove(handles[:leaving])
    found = np.empty(log.size, np.int64)
    for tree, span in trees:
        entering = found[: _take_entering(rows, span, found)]
        if len(entering):
            rows["handle"][entering] = tree.add(log.baskets(entering))


def catch_up_together(updates: Sequence[TreeUpdate]) -> None:
    """Move the baskets, on any thread. No log of theirs may change meanwhile."""
    if updates:
        ranks = np.empty(max(each.lines for each in updates), np.uint32)
        _update_trees(pack(updates), updates[0], ranks)


@inline
def _belongs(row: Any, start: float, end: float) -> int:
    return is_sale_between(row, NO_ROW, start, end)


@inline
def _leaves(row: Any, span: Span) -> bool:
    """Mark the row as out of the tree if it is in and no longer belongs there, and say whether that was so."""
    if row.tree != span.tree or _belongs(row, span.start, span.end):
        return False
    row.tree = 0
    return True


@inline
def _enters(row: Any, span: Span) -> bool:
    """Mark the row as in the tree if it belongs there and is in none, and say whether that was so."""
    if row.tree or not _belongs(row, span.start, span.end):
        return False
    row.tree = span.tree
    return True


@kernel
def _take_census(rows: Records, size: int, tree: int, start: float, end: float) -> tuple[int, int, int, int]:
    baskets = 0
    waiting = 0
    entering = 0
    lines = 0
    for number, row in enumerate(rows[:size]):
        belongs = _belongs(row, start, end)
        baskets += belongs
        waiting += _belongs(row, end, np.inf)
        if belongs & (row.tree != tree):
            entering += 1
            lines += signed(rows[number + 1].start) - signed(row.start)
    return baskets, waiting, entering, lines


@kernel
def _take_leaving(rows: Records, span: Span, handles: Ids) -> int:
    """List the handles of the rows that leave, and return how many."""
    size = 0
    for row in rows:
        if _leaves(row, span):
            handles[size] = row.handle
            size += 1
    return size


@kernel
def _take_entering(rows: Records, span: Span, found: Rows) -> int:
    """List the rows that enter, and return how many."""
    size = 0
    for number, row in enumerate(rows):
        if _enters(row, span):
            found[size] = number
            size += 1
    return size


@kernel
def _update_trees(updates: Rows, like: TreeUpdate, ranks: Ids) -> None:
    for at in range(len(updates)):
        tree, span, rows, size, _, codes, quantities, item_of = read_row(updates, at, like)
        for row in rows[:size]:
            if _leaves(row, span):
                remove_path(tree, row.handle)
        for number, row in enumerate(rows[:size]):
            if not _enters(row, span):
                continue
            length = 0
            for line in range(row.start, rows[number + 1].start):
                if is_sold(quantities, line):
                    ranks[length] = rank_of(tree, item_of[codes[line]] if len(item_of) else codes[line])
                    length += 1
            row.handle = free_handle(tree)
            insert_path(tree, ranks[:length], row.handle)
