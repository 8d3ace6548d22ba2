"""Chooses the few rules that fit on a screen, so that each says something new."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import combinations
from typing import TypeVar

Row = TypeVar("Row")


def shortlist(rows: Iterable[Row], items_of: Callable[[Row], Collection[Hashable]], limit: int) -> list[Row]:
    """Up to `limit` rows, in their order. No two of them share a pair of items, as a rule and its mirror image do.

    A row is passed over if two of its items have been shown, or one twice. Such rows only fill places that stay empty.
    """
    chosen: dict[int, Row] = {}
    mentions: Counter[Hashable] = Counter()
    passed_over = []
    for rank, row in enumerate(rows):
        if len(chosen) == limit:
            break
        if sum(mentions[item] for item in items_of(row)) < 2:
            chosen[rank] = row
            mentions.update(items_of(row))
        else:
            passed_over.append((rank, row))

    def pairs_of(row: Row) -> set[frozenset[Hashable]]:
        return set(map(frozenset, combinations(items_of(row), 2)))

    shown = set().union(*map(pairs_of, chosen.values()))
    for rank, row in passed_over:
        if len(chosen) < limit and shown.isdisjoint(pairs := pairs_of(row)):
            chosen[rank] = row
            shown |= pairs
    return [chosen[rank] for rank in sorted(chosen)]
