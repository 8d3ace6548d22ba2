"""Which column or field holds what: the one that a setting names, else the vendor's, else one with a usual name.

A usual name only nominates a column, and the first rows must bear it out. `Name` is the item's only if it changes
within a receipt, and a time of day with no date does not say when:

>>> rows = [["7", "09:58", "1001", "Ann"], ["7", "09:58", "1002", "Ann"], ["8", "10:03", "1001", "Bo"]]
>>> choose_fields(Sample(["Receipt", "Time", "SKU", "Name"], rows), InputSettings()).roles()
{'basket': ('Receipt',), 'item': ('SKU',)}
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from streammine.formats.planning import names
from streammine.formats.planning.names import meaning, present, spelled
from streammine.formats.planning.plan import Condition, Fields
from streammine.formats.planning.sample import NO_CODES, ZEROS, Sample, float_ending
from streammine.formats.planning.vendors import Vendor, find_vendor
from streammine.formats.text.spelling import simplify
from streammine.model import tidy
from streammine.settings.input import NONE, InputSettings, parse_where

_LONG_CODE = 4
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?|[0-2]?\d[0-5]\d|\d\d?|")


def choose_fields(
    sample: Sample, settings: InputSettings, items: Sequence[str] = names.ITEM, labels: Sequence[str] = names.NAME
) -> Fields:
    """Return the fields of a table. `items` and `labels` are the usual names of the item and of its display name."""
    header = sample.header
    title, vendor = find_vendor(header)

    def choose(setting: str, *candidates: Sequence[str]) -> tuple[str, ...]:
        """Return the columns that the user or the vendor names, or else the first of each list of candidates."""
        text = getattr(settings, setting)
        if text:
            return _spelled(text, header)
        text = getattr(vendor, setting, None)
        if text:
            paths = _spelled(text, header)
            if all(first_step(path) in header for path in paths):
                return paths
        return tuple(each[0] for each in candidates if each)

    def choose_one(setting: str, candidates: Sequence[str] = ()) -> str | None:
        return ",".join(choose(setting, candidates)) or None

    item = choose_one("item_field", sample.best_items(present(header, items))) or ""
    ids = [each for each in present(header, names.BASKET) if each != item and not sample.holds_money(each)]
    basket = choose("basket_field", sample.best_baskets(ids))

    time = choose("time_field", present(header, names.TIMESTAMP))
    time = time or choose("time_field", present(header, names.DATE), present(header, names.TIME))
    if not settings.time_field and len(time) == 1 and sample.rows and present(time, names.TIME):
        time = () if all(map(_TIME_OF_DAY.fullmatch, sample[time[0]])) else time  # `09:58` alone does not say when

    name = None
    is_code = meaning(item) in names.CODE or bool(sample.rows and sample.holds_codes(item))
    if is_code or settings.name_field:
        # A bare `Name` may be the customer's.
        bare = [each for each in present(header, names.OWN_NAME) if sample.changes_within_orders(each, basket)]
        usual = [each for each in present(header, labels) + bare if each != item]
        name = choose_one("name_field", [each for each in usual if sample.names_the_codes(each, item)])
    if name and not settings.item_field and sample.codes_come_and_go(name, item):
        item = name
        is_code = False

    segment = choose_one("segment_field")
    sites = present(header, names.SITE) if sample.rows else []
    sites = [site for site in sites if not sample.changes_within_orders(site, basket + time)]
    till = choose("till_field", present(header, names.STORE) + sites, present(header, names.TILL))

    categories = present(header, names.CATEGORY) if is_code or name or meaning(item) in items else []
    separator = settings.item_separator or (vendor.item_separator if vendor.item_field == item else None)
    return Fields(
        basket=basket,
        till=tuple(each for each in till if each not in (*basket, item, segment)),
        item=item or None,
        name=None if name == item else name,
        category=next(iter(categories), None),
        quantity=choose_one("quantity_field", present(header, names.QUANTITY)),
        time=time,
        segment=segment,
        conditions=_conditions(sample, settings, vendor, is_basket=names.is_a_list(item)),
        item_separator=None if separator == NONE else separator,
        vendor=title,
        dates=vendor.dates,
        no_codes=_no_codes(sample, item, name, settings) if is_code else frozenset(),
        code_ending=float_ending(sample[item]),
    )


def _no_codes(sample: Sample, item: str, name: str | None, settings: InputSettings) -> frozenset[str]:
    """Return the placeholders of a column of codes. Among short codes 0 may be one too, and only its name can tell."""
    if name and not settings.catalog:
        return NO_CODES
    if not (name or meaning(item) in names.CODE):
        return frozenset()
    lengths = [len(code) for code in sample[item] if code and code not in NO_CODES]
    return NO_CODES if min(lengths, default=0) >= _LONG_CODE else NO_CODES - ZEROS


def choose_record_fields(keys: Sequence[str], settings: InputSettings) -> Fields:
    """Return the fields of a JSON record with these keys."""
    return choose_fields(Sample(keys), settings, names.ITEM_LIST + names.ITEM)


def choose_line_fields(keys: Sequence[str], item_path: str, settings: InputSettings) -> Fields:
    """Return the fields of the lines inside a basket. Of the settings, these take what follows `lines[].`."""
    where = [text for text in settings.where if "[]." in text or text == NONE]
    settings = of_lines(settings.model_copy(update={"where": where}))
    settings = settings.model_copy(update={"item_field": item_path or None})
    items = [*names.ITEM, *names.OWN_NAME, "code", "id"]
    labels = names.NAME + names.OWN_NAME
    fields = choose_fields(Sample(keys), settings, items, labels)
    return replace(fields, basket=(), till=(), time=(), segment=None, vendor=None)


def of_lines(settings: InputSettings) -> InputSettings:
    """Return the settings with the paths that lead on from a line: `lines[].price` becomes `price`."""
    return _with_paths(settings, settings.where, lambda text: text.rpartition("[].")[2])


def conditions_of_part(keys: Sequence[str], settings: InputSettings) -> tuple[Condition, ...]:
    """Return the usual conditions on an object that lies between a basket and its lines."""
    return () if NONE in settings.where else tuple(_usual_conditions(Sample(keys), is_basket=True))


def within_wrapper(settings: InputSettings, wrapper: Sequence[str]) -> InputSettings:
    """Return the settings for the records inside a wrapper: `orders[].lines[].sku` becomes `lines[].sku`."""
    prefix = re.compile(rf"(^|,) *{re.escape('.'.join(wrapper))}\[]\.")
    return _with_paths(settings, settings.where, lambda text: prefix.sub(r"\1", text)) if wrapper else settings


def with_order_conditions(fields: Fields, sample: Sample) -> Fields:
    """Return the fields of a table of line items, with the conditions marked that speak of the whole order."""
    once = sample.filled_once(fields.basket) if fields.conditions else []

    def is_of_orders(column: str) -> bool:
        status = names.STATUS.get(meaning(column))
        if status:
            return status.about == "order" or (status.about == "either" and column in once and any(sample[column]))
        return column in once and not re.search("line|item", simplify(column))

    marked = (each._replace(is_of_order=is_of_orders(each.field)) for each in fields.conditions)
    return replace(fields, conditions=tuple(marked))


def order_columns(fields: Fields, sample: Sample) -> tuple[str, ...]:
    """Return the columns of line items that speak of the whole order, and so may be filled on its first row only."""
    columns = fields.shared_by_lines + [each.field for each in fields.order_conditions]
    shared = tuple(dict.fromkeys(name for name in columns if name not in fields.basket))
    return (*fields.basket, *shared) if sample.has_ids_once(fields.basket, fields.time) else shared


def first_step(path: str) -> str:
    """Return the `sale` of `sale.rows[].code`."""
    return re.split(r"[.\[]", path)[0]


def _with_paths(settings: InputSettings, where: Iterable[str], change: Callable[[str], str]) -> InputSettings:
    """Return the settings with these conditions, and with each path changed."""
    paths = {name: change(text) for name, text in settings if name.endswith("_field") and text}
    return settings.model_copy(update={**paths, "where": tuple(map(change, where))})


def _spelled(setting: str, header: Sequence[str]) -> tuple[str, ...]:
    """Return the names in a setting such as `member,date`, as the header spells those that it has."""
    if setting == NONE:
        return ()
    parts = [setting] if setting in header else map(str.strip, setting.split(","))
    return tuple(part if part in header else next(iter(spelled(header, part)), part) for part in parts)


def _conditions(sample: Sample, settings: InputSettings, vendor: Vendor, *, is_basket: bool) -> tuple[Condition, ...]:
    """Return the user's conditions, then the vendor's and the usual ones, unless a column's values have been listed."""
    asked = [text for text in settings.where if text != NONE and "[]." not in text]
    conditions = [_parse_condition(text, sample.header, is_asked=True) for text in asked]
    if NONE not in settings.where:
        vendors = (_parse_condition(text, sample.header, is_asked=False) for text in vendor.where)
        for each in (*vendors, *_usual_conditions(sample, is_basket)):
            if all(other.negated or other.field != each.field for other in conditions):
                conditions.append(each)
    return tuple(conditions)


def _parse_condition(text: str, header: Sequence[str], *, is_asked: bool) -> Condition:
    name, negated, values = parse_where(text)
    words = frozenset(tidy(value, fold_case=True) if is_asked else meaning(value) for value in values)
    return Condition(",".join(_spelled(name, header)), words, negated, text if is_asked else None)


def _usual_conditions(sample: Sample, is_basket: bool) -> Iterator[Condition]:
    """Yield a condition for each status or type column. A payment is no sale only where other rows are called sales."""
    for column in present(sample.header, names.STATUS):
        status = names.STATUS[meaning(column)]
        shows_sales = not names.SOLD.isdisjoint(map(simplify, sample[column])) if sample.rows else not is_basket
        no_sale = status.no_sale | status.beside_a_sale if shows_sales else status.no_sale
        yield Condition(column, status.sale or no_sale, negated=not status.sale)
