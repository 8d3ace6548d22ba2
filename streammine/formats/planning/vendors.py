"""The layouts of vendors' exports (`vendors.toml`)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from streammine.formats.text.spelling import simplify


class VendorPricing(msgspec.Struct, forbid_unknown_fields=True):
    """Where a vendor puts a line's money. The fields are those of `Pricing`."""

    field: str
    is_per_unit: bool = False
    discount: str | None = None
    surcharge: str | None = None
    percent_off: str | None = None
    thousandths: str | None = None
    discounted_units: str | None = None
    order_net: str | None = None
    order_discount: str | None = None
    in_minor_units: bool = False
    currency: str | None = None


class Vendor(msgspec.Struct, forbid_unknown_fields=True):
    """One entry of `vendors.toml`."""

    has: list[str] = []
    lacks: list[str] = []
    basket_field: str | None = None
    till_field: str | None = None
    item_field: str | None = None
    name_field: str | None = None
    quantity_field: str | None = None
    time_field: str | None = None
    item_separator: str | None = None
    where: list[str] = []
    dates: Literal["day-first", "month-first"] | None = None
    note_mark: str | None = None
    not_items: list[str] = []
    pricings: list[VendorPricing] = []
    order_discount_field: str | None = None
    order_percent_field: str | None = None
    customer_fields: list[str] | None = None


VENDORS = msgspec.toml.decode(Path(__file__).with_name("vendors.toml").read_bytes(), type=dict[str, Vendor])
_SIGNS = {title: (set(map(simplify, each.has)), set(map(simplify, each.lacks))) for title, each in VENDORS.items()}


def find_vendor(header: Sequence[str]) -> tuple[str | None, Vendor]:
    """Return the title and entry of the first layout that the header fits, or None and an entry that sets nothing."""
    names = set(map(simplify, header))
    for title, (has, lacks) in _SIGNS.items():
        if names >= has and names.isdisjoint(lacks):
            return title, VENDORS[title]
    return None, Vendor()
