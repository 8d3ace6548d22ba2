"""Makes objects of the rules that have changed.

A call into NumPy costs as much for forty rules as for a thousand, so the changes of many segments are made at once.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.mining.itemsets import concatenate
from streammine.model import Added, Change, Removed, Updated
from streammine.rules.named_sides import NamedSides
from streammine.rules.table import rule_fields
from streammine.stream.published import VERDICTS, Difference
from streammine.stream.tick import Tick


class MinedTick(Struct, frozen=True):
    """A tick whose changes are still in arrays."""

    tick: Tick
    difference: Difference


def with_changes(mined: Sequence[MinedTick]) -> list[Tick]:
    """The ticks, which one miner has just made, each with its changes."""
    differences = [each.difference for each in mined]
    fields = _changed_fields([each for each in differences if each.added or each.updated])
    sides = _removed_sides([each for each in differences if each.removed])
    ticks = []
    for each in mined:
        record = each.tick.record
        when = repeat(record.tick), repeat(record.end)
        changes: list[Change] = []
        changes += islice(map(Added, *fields, *when), record.added)
        changes += islice(map(Updated, *fields, *when), record.updated)
        changes += islice(map(Removed, repeat(record.segment), *sides, *when), record.removed)
        ticks.append(replace(each.tick, changes=changes))
    return ticks


def _changed_fields(differences: list[Difference]) -> list[Iterator[Any]]:
    """The fields of each difference's added rules and then of its updated ones, each kind in order of name."""
    if not differences:
        return []
    verdicts = np.concatenate([each.verdicts for each in differences])
    rows = verdicts.nonzero()[0]
    owners = np.arange(len(differences)).repeat([each.added + each.updated for each in differences])
    return rule_fields([each.table for each in differences], rows, groups=owners * VERDICTS + verdicts[rows])


def _removed_sides(differences: list[Difference]) -> list[Iterator[Any]]:
    """The antecedents and the consequents of each difference's removed rules, in order of name."""
    if not differences:
        return []
    rows = np.concatenate([each.is_gone for each in differences]).nonzero()[0]
    owners = np.arange(len(differences)).repeat([each.removed for each in differences])
    sides = concatenate([each.before for each in differences]).take(rows)
    named = NamedSides(sides, differences[0].table.item_names)
    return list(map(iter, named.tuples(named.order(owners))))
