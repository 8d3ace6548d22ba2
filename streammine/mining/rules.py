"""Strong rules from closed itemsets.

The input is any *family* of counted sets in which each frequent itemset has a superset with its own count: the closed
itemsets, or all the frequent ones. The count of an itemset is then the highest count among its supersets there.

A rule's sides need not be closed, so not every closed set can simply be split in two. But most can be, in shop data.
A set is *splittable* if taking out any one item leaves a set of the family with a higher count. It then stands for no
itemset but itself, and its rules are read off directly. The rules inside the other sets are found by the search in
`antecedents`, which never lists their subsets.
"""

from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from streammine.mining.antecedents import RuleSources, search_antecedents
from streammine.mining.arrays import Counts, Flags, Ids, Rows, scramble, table_size
from streammine.mining.counting import count_in_family
from streammine.mining.itemsets import MISSING, Itemsets, enter_all, find, hash_of, items_at, leave_out
from streammine.mining.jit import inline, kernel
from streammine.mining.ruleset import ConfidenceThreshold, RuleBuffer, Rules, is_confident, write_rule
from streammine.mining.workspace import Workspace, ample, check_stop


class RuleShape(Struct, frozen=True):
    """Which rules are wanted from the itemsets."""

    min_confidence: Fraction
    max_consequent: int
    max_length: int
    protected: Flags
    """By item: those that never make a rule redundant. Its length bounds the item ids."""


class _RuleScratch(NamedTuple):
    found: RuleBuffer
    rest: Ids
    rest_counts: Counts
    control: Rows

    @classmethod
    def allocate(cls, limit: int, items: int, workspace: Workspace) -> Self:
        return cls(
            RuleBuffer.allocate(limit, items, workspace),
            workspace.empty("split rest", items, np.uint32),
            workspace.empty("split rest counts", items, np.int32),
            workspace.control,
        )


def strong_rules(family: Itemsets, shape: RuleShape, limit: int, max_antecedents: int, workspace: Workspace) -> Rules:
    """The rules of this shape, valid until the workspace is used again. Raises `TooManyPatterns` past the limit."""
    slots = np.empty(table_size(family.size), np.uint32)
    splittable = np.empty(family.size, np.bool_)
    confidence = ConfidenceThreshold.of(shape.min_confidence)
    sources = RuleSources(
        family, slots, splittable, shape.protected, confidence, shape.max_consequent, shape.max_length
    )
    scratch = workspace.bundle(_RuleScratch.allocate, limit, ample(len(shape.protected)))

    def attempt() -> None:
        if _split_sets(sources, scratch) < family.size:
            search_antecedents(sources, scratch.found, max_antecedents, workspace)

    workspace.run(attempt)
    rules = scratch.found.result()
    if shape.max_consequent > 1:
        rules.consequent_counts[:] = count_in_family(family, rules.side(consequent=True), workspace)
    return rules


@kernel
def _split_sets(sources: RuleSources, scratch: _RuleScratch) -> int:
    """Fill in the sources, write the rules of the splittable sets, and return how many sets they are."""
    found, rest, rest_counts, control = scratch
    split = 0
    family = sources.family
    splittable = sources.splittable
    found.size[0] = 0
    enter_all(family, sources.slots)
    _count_items(family, found.item_counts)
    if sources.max_consequent > 1:
        splittable[:] = False
        return 0
    for row in range(len(family.counts)):
        check_stop(control)
        items = items_at(family, row)
        count = family.counts[row]
        last = len(items) - 1
        hashed = hash_of(items)
        splittable[row] = True
        for out in range(len(items) if last else 0):
            leave_out(items, out, rest)
            subset = find(family, sources.slots, rest[:last], hashed ^ scramble(items[out]))
            if subset == MISSING or family.counts[subset] == count:
                splittable[row] = False
                break
            rest_counts[out] = family.counts[subset]
        if splittable[row] and 0 < last < sources.max_length:
            for out in range(len(items)):
                if is_confident(sources.confidence, count, rest_counts[out]):
                    leave_out(items, out, rest)
                    write_rule(found, rest[: last + 1], last, count, rest_counts[out])
        split += splittable[row]
    return split


@inline
def _count_items(family: Itemsets, item_counts: Counts) -> None:
    for item in family.items:
        item_counts[item] = 0
    for row in range(len(family.counts)):
        for item in items_at(family, row):
            item_counts[item] = max(item_counts[item], family.counts[row])
