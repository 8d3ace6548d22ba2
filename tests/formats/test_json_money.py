"""Amounts and customers from JSON: by row and by column, from vendors, and under changes."""

import io
import json

import pytest

from streammine.formats import InputSummary, MessageFeed, read_file
from streammine.formats.readers import json_records
from streammine.formats.records import Block
from streammine.output.preview import preview
from streammine.settings.batch import BatchSettings
from tests.formats.support import DAY
from tests.formats.test_money import read, sales_of, shop, truth

WHEN = "2024-01-31T09:00:00Z"


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def from_topic(records, **settings):
    values = [json.dumps(record).encode() for record in records]
    block = Block("sales[0]", range(len(values)), values, [float(DAY)] * len(values))
    return sales_of([MessageFeed(BatchSettings(**settings)).feed(block)], **settings)


def figures(found):
    return [(each.item, each.count, each.amount, each.customers) for each in found]


def goods(line):
    return {"sku": line.item, "qty": line.quantity, "price": line.price / 100, "discount_amount": line.discount / 100}


def flat(lines):
    return [{"order_id": line.order, "ts": WHEN, "customer_id": line.customer or None, **goods(line)} for line in lines]


def nested(lines):
    orders = {}
    for line in lines:
        customer = {"id": line.customer, "name": "x"} if line.customer else None
        head = {"id": line.order, "ts": WHEN, "currency": "EUR", "customer": customer, "total": 1, "lines": []}
        orders.setdefault(line.order, head)["lines"].append(goods(line))
    return list(orders.values())


@pytest.mark.parametrize("shape", [flat, nested])
@pytest.mark.parametrize("read_singly", [0, 10_000])
def test_json_gives_the_net_amounts_and_the_customers(shape, read_singly, monkeypatch):
    monkeypatch.setattr(json_records, "_READ_SINGLY_AT_FIRST", read_singly)
    lines = shop(600, discounts=True)
    lines += [line._replace(order=9_000 + at, quantity=-1, percent=0) for at, line in enumerate(lines[:5])]
    found = read(as_lines(shape(lines)))
    assert {each.item: each.amount for each in found} == truth(lines)
    assert {each.customers for each in found} == {9}
    assert from_topic(shape(lines)) == found


@pytest.mark.parametrize("read_singly", [0, 10_000])
def test_orders_in_two_currencies_have_no_money(read_singly, monkeypatch, caplog):
    monkeypatch.setattr(json_records, "_READ_SINGLY_AT_FIRST", read_singly)
    orders = nested(shop(600))
    orders[-1]["currency"] = "USD"
    assert {each.amount for each in from_topic(orders)} == {None}
    assert "several currencies" in caplog.text


def test_paths_name_the_fields():
    order = {"id": 1, "who": {"card": 7}, "rows": [{"sku": "tea", "qty": 2, "paid": {"each": "1,25"}}]}
    flags = {"item_field": "rows[].sku", "price_field": "rows[].paid.each", "customer_field": "who.card"}
    assert figures(read(as_lines([order]), **flags)) == [("tea", 1, 2.5, 1)]


def test_a_first_message_does_not_make_an_orders_total_the_lines():
    feed = MessageFeed(BatchSettings())
    rows = [(1, "tea", 2.4, 2.4), (2, "tea", 2.4, 5.55), (2, "jam", 3.15, 5.55)]
    values = [json.dumps(dict(zip(["order_id", "item", "price", "total"], row, strict=True))).encode() for row in rows]
    batches = [feed.feed(Block("sales[0]", [at], [value], [float(DAY)])) for at, value in enumerate(values)]
    assert figures(sales_of(batches)) == [("tea", 2, 4.8, None), ("jam", 1, 3.15, None)]


def money(amount, currency="USD"):
    return {"amount": amount, "currency": currency}


SQUARE = {"id": "1", "location_id": "L", "state": "COMPLETED", "created_at": WHEN}
VENDORS = {
    "Square": SQUARE
    | {
        "tenders": [{"id": "t"}, {"customer_id": "C"}],
        "line_items": [
            {"name": "tea", "quantity": "2", "gross_sales_money": money(600), "total_discount_money": money(100)}
        ],
    },
    "Square in yen": SQUARE
    | {"customer_id": "C", "line_items": [{"name": "tea", "quantity": "1", "total_money": money(5, "JPY")}]},
    "Shopify": {
        "id": 1,
        "financial_status": "partially_refunded",
        "customer": {"id": 7},
        "line_items": [
            {
                "title": "tea",
                "quantity": 4,
                "current_quantity": 2,
                "price": "3.00",
                "total_discount": "0.00",
                "discount_allocations": [{"amount": "1.50"}, {"amount": "0.50"}],
            }
        ],
    },
    "Toast": {
        "guid": "g",
        "openedDate": WHEN,
        "checks": [{"customer": {"guid": "c"}, "selections": [{"displayName": "tea", "quantity": 2, "price": 5.0}]}],
    },
    "Clover": {
        "id": "1",
        "createdTime": 1000 * DAY,
        "customers": {"elements": [{"id": "C"}]},
        "lineItems": {
            "elements": [
                {"name": "tea", "price": 400, "unitQty": 500, "discounts": {"elements": [{"percentage": 10}]}},
                {
                    "name": "tea",
                    "price": 300,
                    "modifications": {"elements": [{"amount": 50}]},
                    "discounts": {"elements": [{"amount": -30}]},
                },
            ]
        },
    },
    "WooCommerce": {
        "id": 1,
        "status": "completed",
        "date_created": WHEN,
        "customer_id": 7,
        "total": "9.00",
        "line_items": [{"name": "tea", "quantity": 2, "subtotal": "6.00", "total": "5.00", "price": 2.5}],
    },
    "Google Analytics": {
        "event_name": "purchase",
        "event_timestamp": 10**6 * DAY,
        "user_id": None,
        "user_pseudo_id": "1.2",
        "ecommerce": {"transaction_id": "1"},
        "items": [{"item_name": "tea", "quantity": 2, "price": 3, "item_revenue": 5}],
    },
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_vendors_json(vendor):
    found = sales_of(read_file(io.BytesIO(as_lines([VENDORS[vendor]]).encode()), "orders.json", BatchSettings()))
    assert figures(found) == [("tea", 1, 5, 1)]


def test_a_return_at_square_lowers_the_amount():
    line = {"name": "tea", "quantity": "1", "gross_return_money": money(300), "total_discount_money": money(50)}
    returned = SQUARE | {"id": "2", "returns": [{"return_line_items": [line]}]}
    assert figures(read(as_lines([VENDORS["Square"], returned]))) == [("tea", 1, 2.5, 1)]


def test_the_total_that_check_shows_allows_for_later_cancellations():
    orders = nested(lines := shop(4_000))
    text = as_lines([order | {"status": "paid"} for order in orders] + [orders[0] | {"status": "cancelled"}])
    settings = BatchSettings()
    shown = preview("orders", read_file(io.BytesIO(text.encode()), "orders", settings), InputSummary(), settings)
    cents = sum(line.net for line in lines if line.order != orders[0]["id"])
    assert ["net", "amount", f"{cents / 100:,.2f}"] in map(str.split, shown)


def change(op, before, after):
    return {"before": before, "after": after, "op": op, "source": {"connector": "postgresql"}, "ts_ms": 1000 * DAY}


def test_captured_changes_amend_the_money_exactly():
    tea = {"order_id": 1, "item": "tea", "quantity": 2, "unit_price": "2.40", "customer_id": 7}
    jam = tea | {"item": "jam"}
    changes = [change("c", None, tea), change("c", None, jam), change("u", tea, tea | {"unit_price": "2.00"})]
    assert figures(from_topic([*changes, change("d", jam, None)])) == [("tea", 1, 4, 1)]


def test_a_decimal_in_base64_is_no_money(caplog):
    rows = [{"order_id": 1, "item": item, "price": price} for item, price in [("tea", "AX4="), ("jam", "AZA5")]]
    assert [each.amount for each in from_topic([change("c", None, row) for row in rows])] == [None, None]
    assert "'price' holds no sums" in caplog.text


def test_a_whole_basket_is_amended_and_cancelled_with_its_money():
    def order(number, status, **prices):
        lines = [{"sku": item, "net_amount": amount} for item, amount in prices.items()]
        return {"id": number, "ts": WHEN, "status": status, "lines": lines}

    orders = [order(1, "paid", tea=2.4, jam=3.15), order(2, "paid", tea=9), order(1, "paid", tea=2.1, jam=3.15)]
    found = read(as_lines([*orders, order(2, "cancelled", tea=9)]))
    assert figures(found) == [("jam", 1, 3.15, None), ("tea", 1, 2.1, None)]
