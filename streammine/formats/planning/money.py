"""Chooses the columns that give a line's net amount, by checking them against each other.

Names only nominate. `Total` may be the order's, `Price` the line's and `Amount` a quantity, so the first rows decide:

    Order  Item  Qty  Price  Total
    1      tea   2    1.40   5.00     `Total` is the same throughout an order, so it is the order's.
    1      jam   1    2.20   5.00
    2      tea   3    1.40   4.20     `Price` is the same for 2 teas as for 3, so it is for one.

An amount that agrees with a price comes first. A column that stands alone is compared between lines of one item. Where
two readings remain, there is no money, and `Fields.why_no_money` says which flag would give it.

>>> rows = [["1", "tea", "2", "1.40", "5.00"], ["1", "jam", "1", "2.20", "5.00"], ["2", "tea", "3", "1.40", "4.20"]]
>>> sample = Sample(["Order", "Item", "Qty", "Price", "Total"], rows)
>>> fields = Fields(basket=("Order",), item="Item", quantity="Qty")
>>> pricing = with_money(fields, sample, InputSettings(), Vendor()).pricing
>>> pricing.field, pricing.is_per_unit
('Price', True)
"""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import msgspec
import numpy as np

from streammine.formats.planning import names
from streammine.formats.planning.names import language_of, meaning, present
from streammine.formats.planning.plan import Fields
from streammine.formats.planning.priced_sample import ENOUGH_TO_BELIE_A_NAME, PricedSample, agree, money_meaning
from streammine.formats.planning.pricing import DiscountKind, Pricing
from streammine.formats.planning.sample import ENOUGH_ROWS, NEARLY_ALL, Sample
from streammine.formats.planning.vendors import Vendor
from streammine.formats.records import quoted
from streammine.settings.input import NONE, InputSettings

_WITH_TAX_OR_OFFERS = 0.3, 1.3
"""An amount may be so many times its price and quantity, for reasons that no column gives."""
_DEAR = 20
"""Nobody takes only cents off lines that usually cost more than this."""


class _Ambiguous(Exception):
    """The columns can be read in more than one way."""


def with_money(
    fields: Fields, sample: Sample, settings: InputSettings, vendor: Vendor, *, is_nested: bool = False
) -> Fields:
    """Return the fields of line items with their pricing. Lines that are nested in an order hold nothing of its own."""
    if settings.amount_field == NONE and settings.price_field in (None, NONE):
        return fields
    amounts = [] if settings.amount_field == NONE else _named(sample, names.AMOUNT, fields)
    prices = [] if settings.price_field == NONE else _named(sample, names.PRICE, fields)
    if not (amounts or prices or settings.amount_field or settings.price_field or vendor.pricings):
        return fields
    for name in () if fields.quantity else present(amounts, names.AMOUNT_OR_QUANTITY):
        if _counts_things(sample[name]):
            amounts.remove(name)
            if (amounts or prices) and settings.quantity_field != NONE:
                fields = replace(fields, quantity=name)
    lines = PricedSample(sample, fields, is_nested=is_nested)
    try:
        pricing = _asked(lines, settings) or _vendors(lines, vendor, settings) or _found(lines, amounts, prices)
    except _Ambiguous as doubt:
        return replace(fields, why_no_money=f"no money is read, since {doubt}")
    if not pricing:
        return fields
    if not (vendor.pricings or is_nested):
        pricing = _less_order_discount(lines, pricing, prices)
    pricing = pricing._replace(
        in_minor_units=pricing.in_minor_units or _is_minor(pricing.field),
        decimal_mark=lines.decimal_mark(pricing.field),
        currency=pricing.currency or next(iter(present(sample.header, names.CURRENCY)), None),
    )
    return replace(fields, pricing=pricing)


def nominees(header: Sequence[str], fields: Fields) -> list[str]:
    """Return the names that may hold a line's money and, if there are any, those of its discount and currency."""
    sample = Sample(header)
    found = _named(sample, names.AMOUNT + names.PRICE, fields)
    return found and found + _named(sample, names.DISCOUNT + names.ORDER_DISCOUNT + names.CURRENCY, fields)


def _asked(lines: PricedSample, settings: InputSettings) -> Pricing | None:
    if settings.amount_field and settings.amount_field != NONE:
        return _given(lines.spelled(settings.amount_field), is_per_unit=False)
    if settings.price_field and settings.price_field != NONE:
        return _less_discount(lines, _given(lines.spelled(settings.price_field), is_per_unit=True))
    return None


def _given(field: str, *, is_per_unit: bool) -> Pricing:
    """Return the pricing of a field that the user named. Square's money objects are always in minor units."""
    if field.endswith("_money.amount"):
        return Pricing(field, is_per_unit, in_minor_units=True, currency=field[:-6] + "currency", is_asked=True)
    return Pricing(field, is_per_unit, is_asked=True)


def _vendors(lines: PricedSample, vendor: Vendor, settings: InputSettings) -> Pricing | None:
    """Return the first of the vendor's pricings that the input has the column for, less the columns that it lacks."""
    for entry in vendor.pricings:
        if lines.has(entry.field) and (settings.price_field if entry.is_per_unit else settings.amount_field) != NONE:
            given = msgspec.structs.asdict(entry)
            for role, name in given.items():
                if isinstance(name, str):
                    given[role] = lines.spelled(name) if lines.has(name) else None
            return Pricing(**given)
    return None


def _found(lines: PricedSample, amounts: list[str], prices: list[str]) -> Pricing | None:
    unreadable = [name for name in amounts + prices if np.isnan(lines.sums(name)).any()]
    amounts = list(filter(lines.holds_sums, amounts))
    prices = list(filter(lines.holds_sums, prices))
    if unreadable and not (amounts or prices):
        raise _Ambiguous(f"{quoted(unreadable[0])} holds no sums. If another field does, name it with --amount-field")
    for amount in filter(lines.shows_lines, amounts):
        for price in prices:
            pricing = _agreeing(lines, amount, price)
            if pricing:
                return pricing
    of_lines = [name for name in amounts if not lines.is_of_orders(name)]
    prices = [name for name in prices if not lines.is_of_orders(name)]
    if of_lines and prices and lines.shows_lines(of_lines[0]):
        return _near(lines, of_lines[0], prices[0])
    if prices or of_lines:
        return _alone(lines, (prices or of_lines)[0], is_called_price=bool(prices))
    if amounts:
        raise _Ambiguous(f"{quoted(amounts[0])} seems to be the whole order's. {_if_amount(amounts[0])}")
    return None


def _agreeing(lines: PricedSample, amount: str, price: str) -> Pricing | None:
    """Return the pricing by the amount, if that is the price times the quantity, before or after a discount."""
    if not lines.count or _is_minor(amount) != _is_minor(price):
        return None
    sums = lines.net(Pricing(amount))
    for discount in _discounts(lines):
        given = lines.sums(discount) != 0
        for kind in get_args(DiscountKind) if given.any() else ():
            if agree(sums[given], lines.net(Pricing(price, True, discount, kind))[given]):
                return Pricing(amount)
    if not agree(sums, lines.net(Pricing(price, is_per_unit=True))):
        return None
    # An amount that ignores the discounts is gross, unless a later column is the net one.
    return _less_discount(lines, Pricing(amount), is_gross=True)


def _near(lines: PricedSample, amount: str, price: str) -> Pricing:
    """Return the pricing by an amount that is not just its price times its quantity."""
    sums = np.abs(lines.sums(amount)) / (100 if _is_minor(amount) else 1)
    each = np.abs(lines.sums(price)) / (100 if _is_minor(price) else 1)
    least, most = _WITH_TAX_OR_OFFERS
    for listed in each * np.abs(lines.quantities), each:
        is_near = (sums == 0) | ((least * listed <= sums) & (sums <= most * listed))
        if not lines.count or is_near.mean() >= NEARLY_ALL:
            return _less_discount(lines, Pricing(amount))
    if not lines.fields.quantity and agree(sums, np.round(sums / np.maximum(each, 0.01)) * each):
        return Pricing(amount)
    raise _Ambiguous(
        f"{quoted(amount)} is not {quoted(price)} times the quantity. {_if_amount(amount)}; or give "
        f"--price-field {shlex.quote(price)}"
    )


def _alone(lines: PricedSample, column: str, *, is_called_price: bool) -> Pricing:
    """Return the pricing by a column that no other confirms."""
    is_called_amount = not is_called_price and lines.shows_lines(column)
    is_per_unit = lines.is_per_unit(column, least_pairs=ENOUGH_TO_BELIE_A_NAME if is_called_amount else 1)
    if is_per_unit is None and lines.holds_multiples(column):
        is_per_unit = False
    may_count = not lines.fields.quantity and present([column], names.AMOUNT_OR_QUANTITY)
    if may_count and lines.count < ENOUGH_ROWS and all(cell.isdecimal() for cell in lines.sample[column]):
        raise _Ambiguous(f"{quoted(column)} may be a quantity. {_if_amount(column)}")
    if is_per_unit is None:
        if not (is_called_price or lines.shows_lines(column)):
            raise _Ambiguous(f"{quoted(column)} may be the whole order's. {_if_amount(column)}")
        if money_meaning(column) in names.PRICE_OR_AMOUNT and (np.abs(lines.quantities) != 1).any():
            raise _Ambiguous(f"{quoted(column)} may be for one unit, as --price-field has it. {_if_amount(column)}")
        is_per_unit = is_called_price
    if is_per_unit and not lines.fields.quantity:
        for name in lines.unread_columns():
            cells = lines.sample[name]
            if _counts_things(cells) and len(set(cells)) > 1 and lines.varies_freely(name):
                raise _Ambiguous(
                    f"{quoted(name)} may be the quantity that {quoted(column)} is for. If it is, give --quantity-field "
                    f"{shlex.quote(name)}. {_if_amount(column)}"
                )
    return _less_discount(lines, Pricing(column, is_per_unit))


def _less_discount(lines: PricedSample, pricing: Pricing, *, is_gross: bool = False) -> Pricing:
    """Return the pricing with the line's discount, unless that has been taken off already."""
    discount = next((name for name in _discounts(lines) if not lines.is_whole_orders_discount(name)), None)
    words = money_meaning(pricing.field).split()
    if not discount or ("net" in words and not pricing.is_asked):
        return pricing
    is_due = None if pricing.is_asked else lines.ignores_discount(pricing, discount)
    if is_due is None:
        # In other languages, gross means with tax.
        is_called_gross = language_of(pricing.field) == "en" and not {"gross", "subtotal"}.isdisjoint(words)
        is_due = pricing.is_per_unit or is_called_gross or (is_gross and bool(lines.sums(discount).any()))
    if not is_due:
        return pricing
    return pricing._replace(discount=discount, discount_kind=_discount_kind(lines, pricing, discount))


def _less_order_discount(lines: PricedSample, pricing: Pricing, prices: list[str]) -> Pricing:
    """Return the pricing with the whole order's discount, unless the lines' amounts allow for that already."""
    repeated = filter(lines.is_whole_orders_discount, _discounts(lines))
    discount = next(iter([*_named(lines.sample, names.ORDER_DISCOUNT, lines.fields), *repeated]), None)
    if not discount or (pricing.is_asked and not pricing.is_per_unit):
        return pricing
    if not pricing.is_per_unit:
        given = lines.sums(discount) != 0
        listed = (lines.net(Pricing(price, is_per_unit=True))[given] for price in prices)
        is_at_list_price = given.any() and any(agree(lines.net(Pricing(pricing.field))[given], each) for each in listed)
        if not (is_at_list_price or lines.ignores_discount(pricing, discount)):
            return pricing
    return pricing._replace(order_discount=discount)


def record_discounts(keys: Sequence[str], vendor: Vendor) -> tuple[str | None, str | None]:
    """Return the fields in which a whole record may give a discount on all its lines: as a sum, and in percent."""
    if vendor.pricings:
        return vendor.order_discount_field, vendor.order_percent_field
    return next(iter(present(keys, names.RECORD_DISCOUNT)), None), None


def _discount_kind(lines: PricedSample, pricing: Pricing, discount: str) -> DiscountKind:
    given = np.abs(lines.sums(discount))
    gross = np.abs(lines.net(pricing)[given > 0]) / 100
    given = given[given > 0]
    words = meaning(discount).split()
    if "%" in discount or any("%" in cell for cell in lines.sample[discount]) or "percent" in words:
        is_share = len(given) and given.max() < 1 and not any("%" in cell for cell in lines.sample[discount])
        return "share" if is_share else "percent"
    if "rate" in words:
        return "percent" if (given > 1).any() else "share"
    if "unit" in words:
        return "of each unit"
    is_bare = len(words) == 1 and all(re.fullmatch(r"[\d.,]*", cell) for cell in lines.sample[discount])
    if not (is_bare and len(given)):
        return "of the line"
    may_be_share = given.max() < 1 and (np.median(gross) > _DEAR or agree(given * 20, np.round(given * 20)))
    may_be_percent = given.max() <= 100 and not (given % 5).any()
    if may_be_share and np.median(gross) > _DEAR:
        return "share"
    if may_be_percent and (given > gross).any():
        return "percent"
    if (may_be_share or may_be_percent) and not pricing.is_asked:
        flag = "--price-field" if pricing.is_per_unit else "--amount-field"
        effect = "takes it off as a sum" if pricing.is_per_unit else "leaves it aside"
        raise _Ambiguous(
            f"{quoted(discount)} may be a sum or a rate. {flag} {shlex.quote(pricing.field)} {effect}; "
            "if it is a rate, put % in its heading"
        )
    return "of the line"


def _discounts(lines: PricedSample) -> list[str]:
    named = _named(lines.sample, names.DISCOUNT, lines.fields)
    return [name for name in named if not np.isnan(lines.sums(name)).any() or lines.holds_sums(name)]


def _named(sample: Sample, meanings: list[str], fields: Fields) -> list[str]:
    """Return the free columns with these meanings, in their order."""
    ranks = {each: rank for rank, each in enumerate(meanings)}
    found = {}
    for name in sample.header:
        bare = money_meaning(name)
        if bare in ranks and name not in fields.names:
            found[name] = ranks[bare]
    return sorted(found, key=found.__getitem__)


def _is_minor(name: str) -> bool:
    return not names.MINOR.isdisjoint(meaning(name).split())


def _counts_things(cells: list[str]) -> bool:
    """Return whether the cells are whole numbers of which 1 is the commonest, or which are mostly small."""
    whole = [abs(int(cell.removesuffix(".0"))) for cell in cells if re.fullmatch(r"-?\d{1,6}(\.0)?", cell)]
    if not whole or len(whole) < NEARLY_ALL * len(cells):
        return False
    return Counter(whole).most_common(1)[0][0] == 1 or (1 in whole and bool(np.median(whole) <= 4))


def _if_amount(column: str) -> str:
    return f"If it is a line's net amount, give --amount-field {shlex.quote(column)}"
