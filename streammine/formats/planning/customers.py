"""Chooses the column or field that says who bought."""

from collections.abc import Sequence
from dataclasses import replace

from streammine.formats.planning import names
from streammine.formats.planning.names import meaning, present, spelled
from streammine.formats.planning.plan import Fields
from streammine.formats.planning.sample import DIGIT, Sample
from streammine.formats.planning.vendors import VENDORS, Vendor
from streammine.settings.input import NONE, InputSettings

_MOST_KINDS = 4
_ENOUGH_TO_TELL_KINDS = 40


def with_customer(fields: Fields, sample: Sample, settings: InputSettings, vendor: Vendor) -> Fields:
    """Return the fields with that of the customer: the user's, else the vendor's, else one with a usual name."""
    header = sample.header
    asked = settings.customer_field
    if asked:
        name = asked if asked in header else next(iter(spelled(header, asked)), asked)
        return fields if asked == NONE else replace(fields, customer=(name,))
    if vendor.customer_fields is not None:
        known = [next(iter(spelled(header, path)), path) for path in vendor.customer_fields]
        return replace(fields, customer=tuple(path for path in known if path.split(".")[0].strip("[]") in header))
    usual = [name for name in present(header, names.CUSTOMER + names.CONTACT) if _may_be_customer(name, fields, sample)]
    filled = [name for name in usual if any(sample[name])]
    return replace(fields, customer=tuple((filled or usual)[:1]))


def with_record_customer(fields: Fields, keys: Sequence[str], settings: InputSettings) -> Fields:
    """The same for a JSON record, whose `customer` may be an object with an id."""
    vendor = VENDORS.get(fields.vendor or "", Vendor())
    fields = with_customer(fields, Sample(keys), settings, vendor)
    inner = [f"{name}.id" for name in fields.customer if " " not in meaning(name) and name in keys and name != "email"]
    return replace(fields, customer=(*fields.customer, *inner))


def _may_be_customer(column: str, fields: Fields, sample: Sample) -> bool:
    """Return False for a cashier's name, and for kinds of customer such as `Member` and `Normal`."""
    if column in (fields.item, fields.name, fields.segment) or meaning(column) in names.CASHIER:
        return False
    values = set(sample[column]) - {""}
    is_few_words = 0 < len(values) <= _MOST_KINDS and not any(map(DIGIT.search, values))
    is_bare = " " not in meaning(column)
    are_flags = bool(values) and {meaning(value) for value in values} <= names.KINDS_OF_CUSTOMER
    return not (is_bare and (are_flags or (is_few_words and len(sample.rows) >= _ENOUGH_TO_TELL_KINDS)))
