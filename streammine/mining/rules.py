"""Strong rules from closed itemsets.

The input is any *family* of counted sets in which each frequent itemset has a superset with its own count: the closed
itemsets, or all the frequent ones. The count of an itemset is then the highest count among its supersets there.

A rule's sides need not be closed, so not every closed set can simply be split in two. But most can be, in shop data.
A set is *splittable* if taking out any one item leaves a set of the family with a higher count. It then stands for no
itemset but itself, and its rules are read off directly. The rules inside the other sets are found by the search in
`antecedents`, which never lists their subsets.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from streammine.mining.antecedents import RuleSources, search_antecedents
from streammine.mining.arrays import Counts, Flags, Ids, Rows, scramble
from streammine.mining.counting import count_in_family
from streammine.mining.itemsets import MISSING, Itemsets, find, hash_of, items_at, leave_out
from streammine.mining.jit import kernel
from streammine.mining.ruleset import ConfidenceThreshold, RuleBuffer, Rules, is_confident, write_rule
from streammine.mining.workspace import Workspace, check_stop


class RuleShape(NamedTuple):
    """Which rules are wanted from the itemsets."""

    min_confidence: Fraction
    max_consequent: int
    max_length: int
    protected: Flags
    """By item: those that never make a rule redundant. Its length bounds the item ids."""


def strong_rules(family: Itemsets, shape: RuleShape, limit: int, max_antecedents: int, workspace: Workspace) -> Rules:
    """The rules of this shape, valid until the workspace is used again. Raises `TooManyPatterns` past the limit."""
    sources = RuleSources(
        family,
        slots=family.hashed(workspace),
        splittable=workspace.zeros("splittable", family.size, np.bool_),
        protected=shape.protected,
        confidence=ConfidenceThreshold.of(shape.min_confidence),
        max_consequent=shape.max_consequent,
        max_length=shape.max_length,
    )
    rest = workspace.empty("split rest", len(shape.protected) + 1, np.uint32)
    rest_counts = workspace.empty("split rest counts", len(rest), np.int32)

    def attempt() -> RuleBuffer:
        found = RuleBuffer.allocate(limit, workspace)
        if shape.max_consequent == 1:
            _split_sets(sources, rest, rest_counts, found, workspace.control)
        if not sources.splittable.all():
            search_antecedents(sources, found, max_antecedents, workspace)
        return found

    sides, antecedent_counts = workspace.run(attempt).result()
    rules = Rules(sides, antecedent_counts, workspace.empty("consequent counts", sides.size, np.int32))
    if shape.max_consequent == 1:
        _count_single_consequents(family, rules, workspace.zeros("item counts", len(shape.protected), np.int32))
    else:
        rules.consequent_counts[:] = count_in_family(family, rules.side(consequent=True), workspace)
    return rules


@kernel
def _split_sets(sources: RuleSources, rest: Ids, rest_counts: Counts, found: RuleBuffer, control: Rows) -> None:
    """Mark the splittable sets, and write their rules."""
    family = sources.family
    splittable = sources.splittable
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


@kernel
def _count_single_consequents(family: Itemsets, rules: Rules, item_counts: Counts) -> None:
    for row in range(len(family.counts)):
        for item in items_at(family, row):
            item_counts[item] = max(item_counts[item], family.counts[row])
    for row in range(len(rules.consequent_counts)):
        rules.consequent_counts[row] = item_counts[rules.sides.items[rules.sides.starts[row + 1] - 1] >> 1]
