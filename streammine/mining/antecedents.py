"""The rules inside closed sets that stand for many itemsets.

A depth-first search grows an antecedent, and from each antecedent a consequent. Every step carries the list of closed
sets that hold the items so far. One scan of that list gives the count with each further item: the highest among the
sets that have it.

An antecedent is redundant if it keeps its count without one of its items, and then so is every longer one. Items are
added in falling order and tried in rising order, so all the subsets of an antecedent are known before it is reached,
and the search stops at the first that is redundant. Forty items that always sell together give forty antecedents.

For example, two baskets of {bun, jam, tea} and one of {tea} have the closed sets {bun, jam, tea}: 2 and {tea}: 3.
The second is splittable, so only the first is listed and scanned, and the count of tea is looked up.

    antecedent   count   rules with one item on the right
    bun          2       bun => jam, bun => tea
    jam          2       jam => bun, jam => tea
    tea          3       tea => bun, tea => jam, each in 2 of 3
    tea, bun     2       none: bun alone has that count, so this is redundant

The other two pairs are redundant as well, and no longer antecedent is tried.
"""

from typing import NamedTuple

import numpy as np

from streammine.errors import TooManyPatterns
from streammine.mining.arrays import Counts, Flags, Ids, Records, Rows, scramble, sort_span, table_size
from streammine.mining.itemsets import (
    LONG_SET,
    MISSING,
    Itemsets,
    append,
    enter,
    find,
    hash_of,
    items_at,
    long_set_budget,
)
from streammine.mining.jit import inline, kernel
from streammine.mining.ruleset import ConfidenceThreshold, RuleBuffer, is_confident, write_rule
from streammine.mining.workspace import ArrayFull, Workspace, check_stop

_LEFT, _RIGHT = range(2)
_STEP = np.dtype(
    [
        ("item", "u4"),
        ("length", "i4"),  # Of the rule so far, with this item.
        ("split", "i4"),  # How many of those are in the antecedent.
        ("antecedent_count", "i4"),
        ("begin", "i8"),  # Its list of closed sets.
        ("end", "i8"),
        ("free", "i8"),  # Where the lists of its siblings end.
    ]
)
_ITEM = np.dtype([("count", "i4"), ("holders", "i4"), ("cursor", "i8")])
"""Zeros between steps. A cursor is where to list the item's next closed set, if it is followed."""


class RuleSources(NamedTuple):
    """The itemsets to draw rules from, and which rules are wanted. `rules` defines family and splittable."""

    family: Itemsets
    slots: Ids
    splittable: Flags
    protected: Flags
    confidence: ConfidenceThreshold
    max_consequent: int
    max_length: int


class _AntecedentScratch(NamedTuple):
    stack: Records
    lists: Counts
    by_item: Records
    present: Ids
    rule: Ids
    seen: Itemsets
    """The antecedents that are not redundant."""
    seen_slots: Ids
    budget: Rows
    """The steps that are left for scanning long sets."""
    control: Rows


def search_antecedents(sources: RuleSources, found: RuleBuffer, max_antecedents: int, workspace: Workspace) -> None:
    """Write the rules whose itemsets are not splittable."""
    items = len(sources.protected)
    rows = np.flatnonzero(~sources.splittable)
    scratch = _AntecedentScratch(
        workspace.growable("antecedent stack", 2 * items + 65_536, _STEP),
        workspace.growable("antecedent lists", 8 * len(sources.family.items) + 65_536, np.int32),
        workspace.zeros("antecedent items", items, _ITEM),
        workspace.empty("antecedent present", items, np.uint32),
        workspace.empty("antecedent rule", items + 1, np.uint32),
        Itemsets.allocate(max_antecedents, workspace, "seen"),
        workspace.empty("antecedent slots", 2 * table_size(max_antecedents) + 64, np.uint32),
        np.array([long_set_budget(len(found.antecedent_counts))]),
        workspace.control,
    )
    scratch.lists[: len(rows)] = rows
    scratch.stack[0] = (0, 0, 0, 0, 0, len(rows), len(rows))  # The empty rule, which all those sets hold.
    _search(sources, scratch, found)


@kernel
def _search(sources: RuleSources, scratch: _AntecedentScratch, found: RuleBuffer) -> None:
    top = 1
    seen = 0
    slots = scratch.seen_slots[:64]
    slots[:] = 0
    while top:
        check_stop(scratch.control)
        top -= 1
        step = scratch.stack[top]
        if step.length:
            scratch.rule[step.length - 1] = step.item
        if 0 < step.split == step.length:
            antecedent = scratch.rule[: step.split]
            if _is_redundant(sources, scratch, slots, antecedent, step.antecedent_count):
                continue
            seen = append(scratch.seen, seen, antecedent, step.antecedent_count)
            grown = 2 * seen > len(slots)
            if grown:
                slots = scratch.seen_slots[: 2 * len(slots)]
                slots[:] = 0
            for row in range(0 if grown else seen - 1, seen):
                enter(scratch.seen, slots, row)
        top = _expand(sources, scratch, found, top)


@inline
def _is_redundant(sources: RuleSources, scratch: _AntecedentScratch, slots: Ids, antecedent: Ids, count: int) -> bool:
    """Whether some item can be taken out of the antecedent with no change to its count."""
    last = len(antecedent) - 1
    hashed = hash_of(antecedent)
    for out in range(last):  # Without the last item it is the parent, which `_expand` has compared.
        item = antecedent[out]
        antecedent[out] = antecedent[last]
        antecedent[last] = item
        shorter = find(scratch.seen, slots, antecedent[:last], hashed ^ scramble(item))
        antecedent[last] = antecedent[out]
        antecedent[out] = item
        if shorter == MISSING or (scratch.seen.counts[shorter] == count and not sources.protected[item]):
            return True
    return False


@inline
def _scan(sources: RuleSources, scratch: _AntecedentScratch, holders: Counts) -> int:
    """Find each item's highest count in these closed sets. Returns how many items are `present`, which it sorts."""
    present = 0
    for row in holders:
        items = items_at(sources.family, row)
        if len(items) > LONG_SET:
            scratch.budget[0] -= len(items)
            if scratch.budget[0] < 0:
                raise TooManyPatterns
        for item in items:
            entry = scratch.by_item[item]
            if not entry.holders:
                scratch.present[present] = item
                present += 1
            entry.holders += 1
            entry.count = max(entry.count, sources.family.counts[row])
    sort_span(scratch.present, 0, present)
    return present


@inline
def _expand(sources: RuleSources, scratch: _AntecedentScratch, found: RuleBuffer, place: int) -> int:
    """Write the rules one item longer than the step at `place`, and stack the steps that follow it. Returns the top."""
    stack = scratch.stack
    rule = scratch.rule
    step = scratch.stack[place]
    length = step.length
    split = step.split
    antecedent_count = step.antecedent_count
    free = step.free
    holders = scratch.lists[step.begin : step.end]
    present = scratch.present[: _scan(sources, scratch, holders)]
    for item in rule[:length]:
        scratch.by_item[item].count = 0
    hashed = hash_of(rule[:length])
    top = place

    for item in present[::-1]:
        entry = scratch.by_item[item]
        if not entry.count:
            continue
        rule[length] = item
        count = entry.count
        is_new = True
        row = find(sources.family, sources.slots, rule[: length + 1], hashed ^ scramble(item))
        if row != MISSING:  # The lists leave out the splittable sets, whose rules are written already.
            count = sources.family.counts[row]
            is_new = not sources.splittable[row]

        # Each side lists its items in falling order, so that no rule is reached twice.
        in_order = length == 0 or item < rule[length - 1]
        has_room = length + 1 < sources.max_length
        fits_right = length > 0 and (split == length or in_order)
        is_rule = fits_right and is_confident(sources.confidence, count, antecedent_count)
        if is_rule and is_new:
            write_rule(found, rule[: length + 1], split, count, antecedent_count)

        # The search goes on with the item in the antecedent, in the consequent, or both.
        grows_right = is_rule and has_room and length + 1 - split < sources.max_consequent
        narrows = length == 0 or count < antecedent_count or sources.protected[item]
        grows_left = split == length and in_order and has_room and narrows
        if not (grows_left or grows_right):
            continue
        if top + 2 > len(stack):
            raise ArrayFull("antecedent stack")
        if free + entry.holders > len(scratch.lists):
            raise ArrayFull("antecedent lists")
        for side in range(_LEFT if grows_left else _RIGHT, (_RIGHT if grows_right else _LEFT) + 1):
            step = stack[top]
            step.item = item
            step.length = length + 1
            step.begin = free
            step.end = free + entry.holders
            step.split, step.antecedent_count = (length + 1, count) if side == _LEFT else (split, antecedent_count)
            top += 1
        entry.cursor = free
        free += entry.holders

    for step in stack[place:top]:
        step.free = free
    _fill_lists(sources, scratch, holders if top > place else holders[:0], present)
    return top


@inline
def _fill_lists(sources: RuleSources, scratch: _AntecedentScratch, holders: Counts, present: Ids) -> None:
    """Add the closed sets to the lists of the items that are followed, and clear the scan."""
    for row in holders:
        for item in items_at(sources.family, row):
            entry = scratch.by_item[item]
            if entry.cursor:
                scratch.lists[entry.cursor] = row
                entry.cursor += 1
    for item in present:
        entry = scratch.by_item[item]
        entry.count = 0
        entry.holders = 0
        entry.cursor = 0
