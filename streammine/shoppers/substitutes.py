"""What shoppers buy instead of each item. `category` tests the pairs of each category."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streammine.errors import InputError
from streammine.shoppers.category import LEAST_BUYERS, Substitute, sales_by_category
from streammine.shoppers.purchases import Purchases

NO_CUSTOMERS = "substitutes need customers, and the baskets name none: name their field with --customer-field"
NO_CATEGORIES = "substitutes need categories, and no item has one: give a --catalog with a column of them"
TOO_FEW = (
    f"too few purchases to tell substitutes: that takes two items of a category with {LEAST_BUYERS} customers each, "
    "who come back. Use a longer period or window"
)


class Substitutes(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item, its baskets and customers, and its substitutes. The first shares the most customers beyond chance."""

    item: str
    count: int
    customers: int
    category: str
    substitutes: tuple[Substitute, ...]
    segment: str | None = None
    name: str | None = None


class FoundSubstitutes(NamedTuple):
    """The items that have substitutes, the best seller first."""

    items: list[Substitutes]
    note: str | None
    """Set if nothing could have been found."""


def find_substitutes(
    purchases: Purchases,
    categories: Mapping[str, str],
    limit: int | None = None,
    items: Collection[str] | None = None,
    segment: str | None = None,
) -> FoundSubstitutes:
    """The best `limit` substitutes of these items, or of all. Raises `InputError` without customers or categories."""
    if len(purchases) and not purchases.has_customers:
        raise InputError(NO_CUSTOMERS)
    totals = np.bincount(purchases.sold.items)
    sold = {purchases.item_names[item]: item for item in np.flatnonzero(totals).tolist()}
    if sold and categories.keys().isdisjoint(sold):
        raise InputError(NO_CATEGORIES)
    wanted = {categories.get(code) for code in (sold if items is None else items)} - {None}
    members: defaultdict[str, list[int]] = defaultdict(list)
    for code in sorted(code for code in sold if categories.get(code) in wanted):
        members[categories[code]].append(sold[code])
    chosen = {name: members[name] for name in members if np.count_nonzero(totals[members[name]] >= LEAST_BUYERS) > 1}

    names = purchases.display_names
    found = []
    can_tell = not members and bool(sold)
    for category, sales in zip(chosen, sales_by_category(purchases, list(chosen.values())), strict=True):
        pairs = sales.shared_pairs()
        can_tell |= len(pairs) > 0 and sales.returning >= LEAST_BUYERS
        for index, substitutes in sales.substitutes(pairs).items():
            code = sales.codes[index]
            if items is None or code in items:
                named = tuple(replace(each, name=names.get(each.item)) for each in substitutes[:limit])
                count = int(totals[sold[code]])
                buyers = int(sales.buyers[index])
                found.append(Substitutes(code, count, buyers, category, named, segment, names.get(code)))
    found.sort(key=lambda each: (-each.count, each.item))
    return FoundSubstitutes(found, None if can_tell or found else TOO_FEW)


def substitutes_by_segment(
    segments: Mapping[str | None, Purchases],
    categories: Mapping[str, str],
    limit: int | None = None,
    items: Collection[str] | None = None,
) -> dict[str | None, FoundSubstitutes]:
    """The same in each segment. One without customers or categories has a note, unless that is so in all."""
    found = {}
    errors = []
    for segment, purchases in segments.items():
        try:
            found[segment] = find_substitutes(purchases, categories, limit, items, segment)
        except InputError as error:
            found[segment] = FoundSubstitutes([], str(error))
            errors.append(error)
    if errors and len(errors) == len(segments):
        raise errors[0]
    return found
