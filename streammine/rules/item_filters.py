"""Which items an item filter names."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from streammine.mining.arrays import Flags, Ids
from streammine.model import tidy
from streammine.rules.baskets import BasketSet
from streammine.settings.rules import FilterSettings
from streammine.settings.values import name_pattern

ItemTest = Callable[[str], bool]


def item_test(patterns: tuple[str, ...], settings: FilterSettings, display_names: Mapping[str, str]) -> ItemTest:
    """A test of whether an item's code or its display name is one of these, or matches one as a pattern."""
    matches = name_pattern(patterns).fullmatch
    fold_case = settings.folds_case

    def is_named(item: str) -> bool:
        return bool(matches(item) or (item in display_names and matches(tidy(display_names[item], fold_case))))

    return is_named


def side_test(
    settings: FilterSettings, side: Literal["antecedent", "consequent"], display_names: Mapping[str, str]
) -> ItemTest | None:
    """A test of whether an item may stand alone on this side of a rule, or None if any may."""
    required = getattr(settings, f"{side}_has")
    barred = getattr(settings, f"{side}_lacks")
    if not (required or barred):
        return None
    is_required, is_barred = (item_test(patterns, settings, display_names) for patterns in (required, barred))
    return lambda item: (not required or is_required(item)) and not is_barred(item)


def flag_items(patterns: tuple[str, ...], settings: FilterSettings, among: Ids, baskets: BasketSet) -> Flags:
    """A flag for each item id, which is set for those of `among` that the patterns name."""
    flags = np.zeros(len(baskets.item_names), np.bool_)
    if patterns:
        items = np.flatnonzero(np.bincount(among))
        is_named = item_test(patterns, settings, baskets.display_names)
        flags[items] = [is_named(baskets.item_names[item]) for item in items.tolist()]
    return flags
