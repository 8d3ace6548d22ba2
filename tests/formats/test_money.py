"""Amounts and customers, from tables as tills and spreadsheets write them."""

import io
import random
from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

import pandas
import pytest

import streammine
from streammine.batch import good_baskets, mine_whole
from streammine.errors import SettingsError
from streammine.formats import InputSummary, LineFeed, read_file
from streammine.formats.values.money import parse_sum
from streammine.settings.batch import BatchSettings
from tests.formats.support import as_bytes, saved

PRICES = {"tea": 240, "jam": 315, "bun": 95, "kettle": 119_000, "oil": 1_275, "rice": 1_830}


class Line(NamedTuple):
    order: int
    customer: str
    item: str
    quantity: int
    percent: int

    @property
    def price(self):
        return PRICES[self.item]

    @property
    def gross(self):
        return self.price * self.quantity

    @property
    def net(self):
        return (self.gross * (100 - self.percent) + 50) // 100

    @property
    def discount(self):
        return self.gross - self.net


def shop(orders=40, *, discounts=False):
    draw = random.Random(1)
    lines = []
    for order in range(100, 100 + orders):
        customer = draw.choice(["", *(f"K{number}" for number in range(9))])
        for item in draw.sample(list(PRICES), draw.randint(1, 4)):
            percent = draw.choice([0, 0, 0, 10, 25]) * discounts
            lines.append(Line(order, customer, item, draw.choice([1, 1, 1, 2, 3, 4]), percent))
    return lines


def plain(cents):
    return f"{cents / 100:.2f}"


def dollars(cents):
    return f"{'-' * (cents < 0)}${abs(cents) / 100:,.2f}"


def german(cents):
    return f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))


def table(lines, columns, **options):
    totals = Counter()
    for line in lines:
        totals[line.order] += line.net
    rows = ([line.order, line.item, *(cell(line, totals[line.order]) for cell in columns.values())] for line in lines)
    return saved([["Order ID", "Item", *columns], *rows], **options)


def sales_of(batches, **settings):
    settings = BatchSettings(patterns="items", **settings)
    baskets = good_baskets(batches, settings, InputSummary(), len)
    return [each for result in mine_whole(baskets, settings, {}) for each in result.found]


def read(text, **settings):
    """Each item's sales, which must be the same by column from a file and by row from a pipe."""
    given = BatchSettings(**settings)
    by_column = sales_of(read_file(io.BytesIO(as_bytes(text)), "export", given), **settings)
    feed = LineFeed(given, "stdin")
    batches = [feed.feed(as_bytes(text), 0.0)]
    while feed.has_more:
        batches.append(feed.feed(b"", 0.0))
    assert sales_of([*batches, feed.finish()], **settings) == by_column
    return by_column


def amounts(text, **settings):
    return {each.item: each.amount for each in read(text, **settings)}


def truth(lines):
    return {item: sum(line.net for line in lines if line.item == item) / 100 for item in PRICES}


def quantity(line, _):
    return line.quantity


def price(line, _):
    return plain(line.price)


def net(line, _):
    return plain(line.net)


def gross(line, _):
    return plain(line.gross)


def discount(line, _):
    return plain(line.discount)


def total(_, cents):
    return plain(cents)


WITHOUT_DISCOUNTS = {
    "a unit price": {"Qty": quantity, "UnitPrice": price},
    "the order's total beside a price": {"Qty": quantity, "Price": price, "Total": total},
    "the line's total": {"Qty": quantity, "Total": net},
    "a price that is the line's": {"Qty": quantity, "Price": net},
    "an amount that is a unit price": {"counts": quantity, "amounts": price},
    "an amount that is the quantity": {"AMOUNT": quantity, "SALES_PRICE": net},
    "the same beside a unit price": {"Amount": quantity, "Price": price},
    "qualified names": {"Qty": quantity, "Price (USD)": price, "Total incl. VAT": total},
    "no quantity": {"Sales": net},
    "cents": {"Qty": quantity, "price_cents": lambda line, _: line.price},
    "a sign behind": {"Qté": quantity, "Prix unitaire": lambda line, _: german(line.price) + "\xa0€"},
    "German": {"Menge": quantity, "Gesamtpreis": lambda line, _: german(line.net)},
    "Russian": {"Количество": quantity, "Сумма": lambda line, _: german(line.net).replace(".", " ") + " ₽"},
    "Chinese": {"数量": quantity, "单价": price, "销售额": net},
}
WITH_DISCOUNTS = {
    "gross, discount and net": {
        "Qty": quantity,
        "Gross Sales": lambda line, _: dollars(line.gross),
        "Discounts": lambda line, _: dollars(-line.discount),
        "Net Sales": lambda line, _: dollars(line.net),
    },
    "gross and discount": {"Qty": quantity, "Gross Sales": gross, "Discount Amount": discount},
    "a price and a discount": {"Qty": quantity, "Price": price, "Discount": discount},
    "a total that is net": {"Qty": quantity, "Price": price, "Discount": discount, "Total": net},
    "a total that is gross": {"Qty": quantity, "Price": price, "Discount": discount, "Total": gross},
    "sales that are net": {"Qty": quantity, "Sales": net, "Discount": lambda line, _: line.percent / 100},
    "a share": {"Qty": quantity, "Price": price, "Discount Rate": lambda line, _: line.percent / 100},
    "a percentage": {"Qty": quantity, "Price": price, "Discount %": lambda line, _: line.percent},
    "a percent sign": {"Qty": quantity, "Price": price, "Rabatt": lambda line, _: f"{line.percent}%"},
    "offers with no column": {"Qty": quantity, "Price": price, "Line Total": net},
}


@pytest.mark.parametrize("layout", [*WITHOUT_DISCOUNTS, *WITH_DISCOUNTS])
def test_net_amounts_are_found_unaided(layout):
    lines = shop(discounts=layout in WITH_DISCOUNTS)
    assert amounts(table(lines, (WITHOUT_DISCOUNTS | WITH_DISCOUNTS)[layout])) == truth(lines)


@pytest.mark.parametrize("column", ["SALES_PRICE", "Price"])
def test_an_amount_is_told_from_a_price_though_no_item_comes_twice(column):
    draw = random.Random(2)
    rows = [(at // 3, f"item {at}", draw.choice([1, 1, 1, 2, 3]), draw.randrange(10, 300)) for at in range(300)]
    wanted = {item: units * each for _, item, units, each in rows}
    header = ["Receipt", "Product", "AMOUNT", column]
    assert amounts(saved([header, *((*row[:3], wanted[row[1]]) for row in rows)])) == wanted
    assert amounts(saved([header, *rows])) == (wanted if column == "Price" else dict.fromkeys(wanted))


QUIET_DAYS = {
    "two for one": ([(1, "tea", 1, "2.99"), (1, "jam", 1, "1.50"), (2, "tea", 2, "2.99")], {"tea": 5.98, "jam": 1.5}),
    "one price": ([(1, "tea", 1, "2.00"), (1, "jam", 1, "2.00"), (2, "tea", 2, "4.46")], {"tea": 6.46, "jam": 2}),
    "a gift": ([(1, "tea", 1, "2.00"), (1, "jam", 1, "0.00")], {"tea": 2, "jam": 0}),
}


@pytest.mark.parametrize("day", QUIET_DAYS)
def test_one_coincidence_does_not_belie_the_name_of_an_amount(day):
    rows, wanted = QUIET_DAYS[day]
    assert amounts(saved([["Receipt", "Product", "Qty", "Sales Value"], *rows])) == wanted


DOUBTS = {
    "--amount-field Total": {"Qty": quantity, "Total": total},
    "--price-field Price": {"Qty": quantity, "Price": price, "Sales": lambda line, _: plain(7 * line.net)},
    "--quantity-field Ant": {"Ant": quantity, "Price": price},
    "put % in its heading": {"Qty": quantity, "Price": price, "Discount": lambda line, _: line.order % 2 / 10},
    "--where": {"Total": net, "Currency": lambda line, _: "USD" if line.order < 139 else "EUR"},
    "several currencies": {"Total": lambda line, _: ("£" if line.order % 2 else "€") + plain(line.net)},
}


@pytest.mark.parametrize("advice", DOUBTS)
def test_in_doubt_there_is_no_money_and_a_flag_is_named(advice, caplog):
    lines = shop()
    found = read(table(lines, DOUBTS[advice]))
    assert {each.item: (each.count, each.amount) for each in found} == {
        item: (count, None) for item, count in Counter(line.item for line in lines).items()
    }
    assert advice in caplog.text


def test_the_flags_decide():
    lines = shop()
    mixed = table(lines, DOUBTS["--where"])
    assert amounts(mixed, where=["Currency=USD"]) == truth([line for line in lines if line.order < 139])
    assert amounts(mixed, amount_field="total") == truth(lines)
    assert amounts(table(lines, {"Qty": quantity, "Each": price}), price_field="Each") == truth(lines)
    assert set(amounts(table(lines, {"Sales": net}), amount_field="none").values()) == {None}
    with pytest.raises(SettingsError, match="--amount-field 'Net' is not among the columns"):
        amounts(mixed, amount_field="Net")


@pytest.mark.parametrize(
    "returned",
    [
        "9,tea,-1,-2.40,Sale",
        "9,tea,-1,2.40,Sale",
        "9,tea,-1,(2.40),Refund",
        "9,tea,1,2.40,Refund",
        "1,tea,-1,-2.40,Sale",
    ],
)
def test_a_return_lowers_the_amount(returned):
    text = f"Receipt,Item,Qty,Net Sales,Type\n1,tea,3,7.20,Sale\n1,jam,1,3.15,Sale\n{returned}\n"
    assert [(each.item, each.count, each.amount) for each in read(text)] == [("tea", 1, 4.8), ("jam", 1, 3.15)]


def test_what_is_no_sale_has_no_money():
    text = "Order,Item,Sales,Void,Order Status\n1,tea,2.40,,paid\n1,jam,3.15,yes,paid\n2,tea,2.40,,cancelled\n"
    assert amounts(text) == {"tea": 2.4}


def test_an_unreadable_amount_costs_no_item(caplog):
    lines = shop()
    text = table(lines, {"Sales": net}) + "900,scone,#REF!\n900,tea,1e99\n"
    assert amounts(text) == truth(lines) | {"scone": 0}
    for source in "export", "stdin":
        assert f"{source} line {len(lines) + 2}: '#REF!' in 'Sales' is no sum of money" in caplog.text
        assert f"{source} line {len(lines) + 3}: '1e99' in 'Sales'" in caplog.text
    assert caplog.text.count("the money lacks 2 lines with no readable amount") == 2


ORDER_DISCOUNTS = {
    "Shopify, with free shipping": "Name,Subtotal,Discount Amount,Lineitem quantity,Lineitem name,Lineitem price\n"
    "#1,9.00,5.95,2,tea,3.00\n#1,,,1,jam,4.00\n#2,8.00,0.00,2,jam,4.00\n"
    "#3,0.00,7.00,1,tea,3.00\n#3,,,1,jam,4.00\n",
    "Etsy": "Sale Date,Item Name,Quantity,Price,Discount Amount,Item Total,Listing ID,Order ID\n"
    "03/14/25,tea,2,3.00,1.00,6.00,9,1\n03/14/25,jam,1,4.00,0,4.00,8,1\n03/14/25,jam,2,4.00,0,8.00,8,2\n",
    "named": "Order,Item,Qty,Price,Order Discount\n1,tea,2,3.00,\n2,jam,2,4.00,\n1,jam,1,4.00,1.00\n",
    "repeated": "Order,Item,Qty,Price,Total,Discount\n1,tea,2,3.00,6.00,1.00\n1,jam,1,4.00,4.00,1.00\n"
    "2,jam,2,4.00,8.00,0\n3,tea,1,3.00,3.00,7.00\n3,jam,1,4.00,4.00,7.00\n",
    "taken off already": "Order,Item,Qty,Price,Total,Order Discount\n1,tea,2,3.00,5.40,1.00\n1,jam,1,4.00,3.60,1.00\n"
    "2,jam,2,4.00,8.00,0\n",
    "JSON lines": '{"order_id":1,"sku":"tea","qty":2,"unit_price":3,"order_discount":1}\n'
    '{"order_id":1,"sku":"jam","qty":1,"unit_price":4,"order_discount":1}\n'
    '{"order_id":2,"sku":"jam","qty":2,"unit_price":4,"order_discount":0}\n',
    "JSON orders": '{"id":1,"discount":1,"lines":[{"sku":"tea","qty":2,"price":3},{"sku":"jam","qty":1,"price":4}]}\n'
    '{"id":2,"discount":0,"lines":[{"sku":"jam","qty":2,"price":4}]}\n'
    + '{"id":3,"discount":3,"lines":[{"sku":"tea","qty":1,"price":3}]}\n'
    * 300,
    "Clover": '{"id":"a","createdTime":1700000000000,"discounts":{"elements":[{"amount":-50},{"percentage":5}]},'
    '"lineItems":{"elements":[{"name":"tea","price":600},{"name":"jam","price":400}]}}\n'
    '{"id":"b","createdTime":1700000000000,"lineItems":{"elements":[{"name":"jam","price":800}]}}\n',
}


@pytest.mark.parametrize("layout", ORDER_DISCOUNTS)
def test_a_discount_on_an_order_is_shared_out_over_its_lines(layout):
    assert amounts(ORDER_DISCOUNTS[layout]) == {"tea": 5.4, "jam": 11.6}


def test_shared_discounts_add_up_to_the_till_however_a_pipe_cuts_the_orders():
    draw = random.Random(2)
    text = "Name,Subtotal,Lineitem quantity,Lineitem name,Lineitem price\n"
    paid = 0
    for order, group in groupby(shop(600), lambda line: line.order):
        lines = list(group)
        subtotal = sum(line.gross for line in lines) - draw.choice([0, 1, 50, 95])
        paid += subtotal
        for line in lines:
            text += f"#{order},{plain(subtotal) * (line is lines[0])},{line.quantity},{line.item},{plain(line.price)}\n"
    whole = read(text)
    assert sum(round(each.amount * 100) for each in whole) == paid
    feed = LineFeed(BatchSettings(), "stdin")
    assert sales_of([*(feed.feed(line.encode(), 0.0) for line in text.splitlines(True)), feed.finish()]) == whole


@pytest.mark.parametrize(
    ("cell", "mark", "number"),
    [
        *[
            ("-$4.50", ".", -4.5),
            ("$-4.50", ".", -4.5),
            ("($4.50)", ".", -4.5),
            ("4,50-", ",", -4.5),
            ("▲300", ".", -300),
        ],
        *[("AU $3,000.00", ".", 3000), ("EUR 90,00", ".", 90), ("1'234.50", ".", 1234.5), ("1,23,456.00", ".", 123456)],
        *[
            ("Rp 15.000", ",", 15000),
            ("1.459", ".", 1.459),
            ("0.125", ",", 0.125),
            ("1,200円", ".", 1200),
            ("5,-", ",", 5),
        ],
        *[("Rs. 40", ".", 40), (".5", ".", 0.5), ("", ".", 0), ("2024-01-31", ".", None), ("1.2.3", ".", None)],
        *[("nan", ".", None), ("2 x 3", ".", None)],
    ],
)
def test_sums_as_they_are_written(cell, mark, number):
    assert parse_sum(cell, mark).number == pytest.approx(float("nan") if number is None else number, nan_ok=True)


def test_customers_are_counted_without_guests_in_any_spelling():
    lines = shop()
    spellings = {"": ["", "0", "Guest", "NULL"], "K1": ["K1", " k1"], "K2": ["17850", "17850.0"]}

    def customer(line, _):
        return (choices := spellings.get(line.customer, [line.customer]))[line.order % len(choices)]

    buyers = defaultdict(set)
    for line in lines:
        buyers[line.item] |= {line.customer} - {""}
    found = read(table(lines, {"Customer ID": customer}))
    assert {each.item: each.customers for each in found} == {item: len(names) for item, names in buyers.items()}


@pytest.mark.parametrize(("column", "cells"), [("User", ["Ann", "Bo"]), ("Customer", ["Member", "Normal"])])
def test_cashiers_and_kinds_are_no_customers(column, cells):
    text = table(shop(), {column: lambda line, _: cells[line.order % 2]})
    assert {each.customers for each in read(text)} == {None}
    assert {each.customers for each in read(text, customer_field=column)} == {2}


def test_frames_and_parquet_give_what_the_text_does():
    text = table(shop(discounts=True), {"Customer": lambda line, _: line.customer[1:], **WITH_DISCOUNTS["a share"]})
    frame = pandas.read_csv(io.StringIO(text))
    assert streammine.mine(frame, patterns="items") == read(text)
    assert sales_of(read_file(io.BytesIO(frame.to_parquet()), "export", BatchSettings())) == read(text)
    assert list(streammine.mine(frame, patterns="items").to_pandas()) == ["item", "count", "amount", "customers"]


VENDORS = {
    "Shopify": "Name,Email,Total,Lineitem quantity,Lineitem name,Lineitem price,Lineitem discount\n"
    "#1,a@b.c,9,2,tea,3,1",
    "Square": "Item,Qty,Price Point Name,Gross Sales,Net Sales,Transaction ID,Event Type,Customer ID\n"
    "tea,2,Regular,$6.00,$5.00,t1,Payment,C1",
    "Loyverse": "Receipt number,Receipt type,SKU,Item,Quantity,Gross sales,Net sales,Customer name\n"
    "1,Sale,7,tea,2,6,5,Ann",
    "eBay": "Sales Record Number,Buyer Username,Item Number,Item Title,Quantity,Sold For\n1,ann,tea,Tea,2,AU $2.50",
    "Etsy": "Sale Date,Item Name,Buyer,Quantity,Price,Discount Amount,Item Total,Listing ID,Order ID\n"
    "03/14/25,tea,ann,2,3.00,1.00,6.00,9,1",
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_vendors_tables(vendor):
    assert [(each.item, each.amount, each.customers) for each in read(VENDORS[vendor] + "\n")] == [("tea", 5, 1)]
