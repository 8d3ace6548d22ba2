"""Shops' exports: vendors' layouts, rows that are no sale, and what decides between two readings."""

# ruff: noqa: E501

import io
import json
import logging
import random

import pandas as pd
import pytest

from streammine.baskets import Baskets
from streammine.errors import InputError, SettingsError
from streammine.formats import InputSummary, read_catalog
from streammine.formats.planning.vendors import VENDORS
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, TEA_JAM_OIL, from_file, from_pipe, from_topic, items, settings_of, times

AT = "2024-01-31T09:00:00Z"


def sold(batch):
    """The baskets that count, by display name."""
    baskets = [each for each in batch.baskets if each.items and each.status.is_sale]
    return sorted(sorted({batch.names.get(item, item) for item in each.items}) for each in baskets)


def lines(*records):
    return "\n".join(map(json.dumps, records))


def shopify(number, *goods, **fields):
    listed = [{"id": 9, "sku": sku, "name": name, "quantity": 1, "current_quantity": left} for sku, name, left in goods]
    order = {"id": number, "created_at": AT, "financial_status": "paid", "cancelled_at": None, "test": False}
    return order | {"fulfillments": [{"line_items": listed[:1]}], "line_items": listed} | fields


def named(*names, **fields):
    return [{"id": at, "name": name, "quantity": 1} | fields for at, name in enumerate(names)]


def toast(guid, *names, **fields):
    selections = [{"displayName": name, "quantity": 1.0, "voided": name == "egg", "item": {}} for name in names]
    return {"guid": guid, "openedDate": "2024-01-31T09:00:00.000+0000", "checks": [{"selections": selections}]} | fields


def event(name, number, *names):
    listed = [{"item_id": name.upper(), "item_name": name, "quantity": "1"} for name in names]
    common = {"event_name": name, "event_timestamp": DAY * 10**6, "user_pseudo_id": "u"}
    return common | {"ecommerce": {"transaction_id": number}, "items": listed}


EXPORTS = {
    "Shopify orders CSV": """Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Notes,Cancelled at,Id
#1,paid,2024-01-31 09:00:00 +0100,1,tea,T1,"ring
twice",,71
#1,,2024-01-31 09:00:00 +0100,2,jam,,,,
#2,paid,2024-01-31 09:05:00 +0100,1,egg,E1,,2024-01-31 10:00:00 +0100,72
#2,,2024-01-31 09:05:00 +0100,1,tea,T1,,,
#3,partially_refunded,2024-01-31 09:09:00 +0100,1,oil,O1,,,73""",
    "Shopify orders JSON": json.dumps(
        {
            "orders": [
                shopify(1, ("T1", "tea", 1), (None, "jam", 1), ("E1", "egg", 0)),
                shopify(2, ("E1", "egg", 1), test=True),
                shopify(3, ("O1", "oil", 1)),
            ],
            "next": {"page": [2]},
        },
        indent=1,
    ),
    "Square item details CSV": """Date,Time,Category,Item,Qty,Price Point Name,SKU,Transaction ID,Event Type,Location
2024-01-31,09:00:00,Drinks,tea,1.0,Regular,,aX1,Payment,Main
2024-01-31,09:00:00,Food,jam,1.0,Regular,J1,aX1,Payment,Main
2024-01-31,09:10:00,Food,egg,1.0,Regular,,aX3,Refund,Main
2024-01-31,09:20:00,Food,oil,1.0,Regular,,aX2,Payment,Main""",
    "Square transactions CSV": """Date,Time,Transaction ID,Payment ID,Description,Event Type
2024-01-31,09:00:00,aX1,p1,"2 x tea, jam",Payment
2024-01-31,09:10:00,aX1,p2,jam,Refund
2024-01-31,09:20:00,aX2,p3,oil,Payment""",
    "Square orders JSON": lines(
        {"id": "a", "location_id": "L", "state": "COMPLETED", "created_at": AT, "line_items": named("tea", "jam")},
        {"id": "b", "location_id": "L", "state": "CANCELED", "created_at": AT, "line_items": named("egg")},
        {"id": "c", "location_id": "L", "state": "COMPLETED", "created_at": AT, "returns": [{"uid": "r"}]},
        {"id": "d", "location_id": "L", "state": "COMPLETED", "created_at": AT, "line_items": named("oil")},
    ),
    "Toast item selection details CSV": """Location,Order Id,Order #,Order Date,Item Selection Id,SKU,Menu Item,Qty,Void?
North,901,1,1/2/24 9:00 AM,701,,tea,1,false
North,901,1,1/2/24 9:00 AM,702,J1,jam,1,false
North,901,1,1/2/24 9:00 AM,703,,egg,1,true
South,902,1,1/2/24 9:00 AM,704,,oil,1,false""",
    "Toast check details CSV": """Opened Date,Opened Time,Item Description,Check Id,Check #
01/02/24,9:00 AM,"tea, jam",801,1
01/02/24,1:00 PM,oil,802,2""",
    "Toast orders JSON": json.dumps(
        [toast("a", "tea", "jam", "egg"), toast("b", "bun", voided=True), toast("c", "oil")]
    ),
    "Clover orders JSON": json.dumps(
        {
            "elements": [
                {"id": "A", "createdTime": DAY * 1000, "lineItems": {"elements": named("tea", "jam", item={"id": 1})}},
                {"id": "B", "createdTime": DAY * 1000, "lineItems": {"elements": named("egg", refunded=True)}},
                {"id": "C", "createdTime": DAY * 1000, "lineItems": {"elements": named("oil")}},
            ]
        }
    ),
    "Lightspeed X-Series (Vend) sales history CSV": """Date,Receipt Number,Line Type,Quantity,Details,Register,Status,Sku
2024-01-31 09:00:00,1,Sale,2,1 X tea + 1 X jam,Front,CLOSED,
2024-01-31 09:00:00,1,Sale Line,1,tea,,,101
2024-01-31 09:00:00,1,Sale Line,1,jam,,,102
2024-01-31 09:00:00,1,Payment,,Cash,,,
2024-01-31 09:05:00,2,Sale,1,1 X egg,Front,VOIDED,
2024-01-31 09:05:00,2,Sale Line,1,egg,,,104
2024-01-31 09:06:00,1,Sale,1,1 X oil,Back,CLOSED,
2024-01-31 09:06:00,1,Sale Line,1,oil,,,103""",
    "Loyverse receipts by item CSV": """Date,Receipt number,Receipt type,SKU,Item,Quantity,POS,Store,Status
31/01/2024 09:00,1-1001,Sale,10001,tea,1,POS 1,Main,Closed
31/01/2024 09:00,1-1001,Sale,10002,jam,1,POS 1,Main,Closed
31/01/2024 09:05,1-1002,Refund,10002,jam,1,POS 1,Main,Closed
31/01/2024 09:06,1-1003,Sale,10004,egg,1,POS 1,Main,Cancelled
31/01/2024 09:07,1-1004,Sale,10003,oil,1,POS 1,Main,Closed""",
    "Loyverse receipts CSV": """Date,Receipt number,Receipt type,Total collected,Description,Status
1/31/24 9:00 AM,1-1001,Sale,5.00,"1 x tea, 2 x jam",Closed
1/31/24 9:05 AM,1-1002,Refund,-1.00,1 x jam,Closed
1/31/24 9:07 AM,1-1003,Sale,2.00,0.5 x oil,Closed""",
    "WooCommerce orders JSON": json.dumps(
        [
            {"id": at, "status": status, "date_created": AT, "transaction_id": "", "line_items": named(*names, sku="")}
            for at, (status, *names) in enumerate([("completed", "tea", "jam"), ("failed", "egg"), ("on-hold", "oil")])
        ]
    ),
    "WooCommerce Advanced Order Export CSV": """Order Number,Order Status,Order Date,SKU,Item #,Item Name,Quantity (- Refund)
11,Completed,2024-01-31 09:00,,1,tea,1
11,Completed,2024-01-31 09:00,J1,2,jam,1
11,Completed,2024-01-31 09:00,,3,egg,0
12,Cancelled,2024-01-31 09:05,,1,egg,1
13,Processing,2024-01-31 09:10,,1,oil,1""",
    "Etsy sold order items CSV": """Sale Date,Item Name,Quantity,Transaction ID,Listing ID,Order ID,SKU
01/02/24,tea,1,441,91,331,
01/02/24,jam,1,442,92,331,
01/03/24,oil,1,443,93,332,""",
    "Amazon all orders report": f"""amazon-order-id|purchase-date|order-status|product-name|sku|item-status|quantity
1-1|{AT}|Shipped|tea|T1|Shipped|1
1-1|{AT}|Shipped|jam|J1|Shipped|1
1-1|{AT}|Shipped|egg|E1|Cancelled|1
1-2|{AT}|Cancelled|egg|E1||1
1-3|{AT}|Pending|oil|O1|Unshipped|1""".replace("|", "\t"),
    "eBay orders report CSV": """,,,,,,
Sales Record Number,Order Number,Item Number,Item Title,Quantity,Sale Date,Transaction ID
,,,,,,
101,11-1,,,2,Jan-31-24,
101,11-1,3001,tea,1,Jan-31-24,71
101,11-1,3002,jam,1,Jan-31-24,72
102,11-2,3003,oil,1,Jan-31-24,73""",
    "Google Analytics 4 events JSON": lines(
        event("view_item", None, "egg"),
        event("purchase", "T1", "tea", "jam"),
        event("refund", "T1", "jam"),
        event("purchase", "T2", "oil"),
    ),
    "Odoo orders CSV": """id,name,date_order,state,lines/product_id,lines/qty
pos_1,Shop/0001,2024-01-31 09:00:00,Paid,tea,1.0
,,,,jam,2.0
pos_2,Shop/0002,2024-01-31 09:05:00,Cancelled,egg,1.0
,,,,bun,1.0
pos_3,Shop/0003,2024-01-31 09:09:00,Paid,oil,1.0""",
}


def test_each_vendor_has_an_export_here():
    assert list(EXPORTS) == list(VENDORS)


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize("title", EXPORTS)
def test_a_vendors_export_is_read_unaided(title, read):
    batch = read(EXPORTS[title], needs_time=True)
    assert (sold(batch), batch.rejected, batch.plan["layout"]) == (TEA_JAM_OIL, [], title)
    assert all(DAY - 30 * 86_400 < time < DAY + 86_400 for time in times(batch))


@pytest.mark.parametrize("title", EXPORTS)
def test_the_flags_of_a_plan_give_the_same_baskets(title):
    batch = from_file(EXPORTS[title])
    flags = {label[2:].replace("-", "_"): text for label, text in batch.plan.items() if label.startswith("--")}
    assert from_file(EXPORTS[title], **flags).baskets == batch.baskets


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (table("order,item,status", "1,tea,ok", "1,jam,ok", "1,egg,VOID", "2,oil,ok", "3,egg,Canceled"), ""),
        (table("order,item,status,total", "1,tea,ok,9", "1,jam,,", "3,egg,failed,1", "3,bun,,", "2,oil,ok,3"), ""),
        (table("order,item,paid,status", "1,tea,,ok", "1,jam,9,", "3,egg,,void", "3,bun,1,", "2,oil,3,ok"), ""),
        (table("order,item,voided", "1,egg,Y", "1,tea,", "1,jam,", "2,oil,"), ""),
        (
            table(
                "order,item,qty,type", "1,tea,1,sale", "1,egg,1,sale", "1,egg,-1,void", "1,jam,1,sale", "2,oil,1,sale"
            ),
            "",
        ),
        (table("order,item,type", "1,tea,Sale", "1,jam,Sale", "1,Visa,Payment", "2,oil,Sale", "3,oil,Return"), ""),
        (table("order,item,type", "1,tea,Payment", "1,jam,Payment", "2,oil,Payment"), ""),
        (table("order,item,status", "1,tea,void", "1,jam,ok", "2,oil,void"), "--where none"),
        (table("order,item,status", "1,tea, Void", "1,jam,ok", "2,oil,ok", "2,egg,"), "--where 'STATUS = void, OK'"),
        (table("order,item,via", "1,tea,web", "1,jam,", "3,egg,pos", "3,bun,", "2,oil,web"), "--where via=web"),
        (table("order,item,n", "1,tea,", "1,jam,", "1,egg,x", "2,oil,"), "--where n="),
        (table("tea,jam,oil,via", "1,1,0,web", "1,0,1,pos", "0,0,1,web"), "--where via!=pos"),
        (table("order,sku,description", "1,101,tea", "1,,jam", "2,NULL,oil"), ""),
        (table("order,sku,description", "1,101,tea", "1,102,jam", "1,P1,POSTAGE", "2,103,oil"), "--ignore-item POST*"),
        (table("order_no,order_id,item", "1,a1,tea", "1,a1,jam", "1,b7,oil"), ""),
        (table("transaction_id,order_no,item", "71,1,tea", "72,1,jam", "73,2,oil"), ""),
        (table("location,receipt,item", "north,1,tea", "north,1,jam", "south,1,oil"), ""),
        (table("order,description", '1,"1 x tea, 2 x jam"', "2,3 x oil"), ""),
        (table("order,description", "1,tea x 1; jam x 2", "2,oil x 1"), ""),
        (table("order,description", "1,tea / jam", "2,oil"), "--item-separator /"),
        (table("order,items", '1,"[{""sku"": ""tea""}, {""sku"": ""jam""}]"', '2,"[{""sku"": ""oil""}]"'), ""),
        (table("order,barcode,name", "1,,tea", "1,,jam", "2,,oil"), ""),
        (
            lines(*({"id": "e", "data": {"order": {"id": at, "items": each}}} for at, each in enumerate(TEA_JAM_OIL))),
            "",
        ),
        (
            json.dumps(
                {"orders": {"edges": [{"node": {"lineItems": {"nodes": named(*each)}}} for each in TEA_JAM_OIL]}}
            ),
            "",
        ),
        (
            json.dumps(
                {"data": [{"id": at, "line_items": {"data": named(*each)}} for at, each in enumerate(TEA_JAM_OIL)]}
            ),
            "",
        ),
        (table("TID,Items", "T1,tea,jam", "T2,oil"), ""),
        ("T1,tea,jam\nT2,oil\n", "--basket-field 1"),
        ("Bon,Artikel\n1,tea\n1,jam\n2,oil\n", "--basket-field 1 --item-field 2"),
        ("order,item\n1,tea\n1,jam\n2,oil\n", "--item-separator none"),
        (table("brand,order,item", "Total,1,tea", "Acme,1,jam", "Total,2,oil", "Total,,"), ""),
        ('{"count": 2, "data": {"orders": [{"id": 1, "items": ["tea", "jam"]}, {"id": 2, "items": ["oil"]}]}}', ""),
        ('{"orders": [{"items": ["tea", "jam"]}]}\n{"orders": []}\n{"orders": [{"items": ["oil"]}]}\n', ""),
        ('{"data": [["tea", "jam"], ["oil"]]}', ""),
        ('{"items": [{"id": 1, "lines": [{"sku": "tea"}, {"sku": "jam"}]}, {"id": 2, "lines": [{"sku": "oil"}]}]}', ""),
        ('{"rows": [{"order": 1, "sku": "tea"}, {"order": 2, "sku": "oil"}, {"order": 1, "sku": "jam"}]}', ""),
        ('{"sales": [{"r": [{"c": "tea"}, {"c": "jam"}]}, {"r": [{"c": "oil"}]}]}', "--item-field sales[].r[].c"),
        ('{"order": {"id": 1, "items": ["tea", "jam"]}}\n{"order": {"id": 2, "items": ["oil"]}}', ""),
        (lines({"lines": named("tea", "jam") + named("egg", k=1)}, {"lines": named("oil")}), "--where lines[].k!=1"),
        (
            lines(
                {"items": ["tea", "jam"], "a": {"b": True}}, {"items": ["egg"]}, {"items": ["oil"], "a": {"b": True}}
            ),
            "--where a.b=true",
        ),
        (lines({"items": ["tea", "jam"]}, {"type": "payment", "amount": 3}, {"items": '["oil"]'}), ""),
    ],
)
def test_each_kind_of_export_holds_the_two_baskets(read, text, flags):
    batch = read(text, **settings_of(flags))
    assert (sold(batch), batch.rejected) == (TEA_JAM_OIL, [])


def test_a_message_may_hold_a_wrapper():
    batch = from_topic([EXPORTS["Shopify orders JSON"]], item_field="orders[].line_items[].sku")
    assert sold(batch) == TEA_JAM_OIL


def test_a_wrapper_may_be_larger_than_a_record():
    orders = [{"id": at, "items": ["x" * 900]} for at in range(6_000)]
    assert len(from_file(json.dumps({"orders": orders, "more": False})).baskets) == 6_000


def test_a_status_cancels_the_earlier_version_and_a_kind_of_row_does_not():
    order = {"id": 1, "ts": AT, "items": ["tea"]}
    batch = from_topic(map(json.dumps, [order | {"status": "cancelled"}, order | {"type": "refund"}]))
    assert [(each.id, each.status.is_sale) for each in batch.baskets] == [("1", False)]


def test_every_row_that_is_left_out_is_accounted_for():
    rows = ["1,tea,1,ok", "1,egg,1,void", "1,,1,ok", "1,bag,1,ok", "2,oil,-1,ok", "3,oil,1,web", "Total,,5,"]
    summary = InputSummary()
    batch = from_file(table("order,item,qty,status", *rows), where=["status!=web"], ignore_item=["bag"])
    batch.baskets = Baskets.of(batch.baskets)
    summary.add(batch)
    assert set(summary.account()) == {
        "1 row whose 'status' is 'void'",
        "1 row with no item",
        "1 row that --ignore-item names",
        "1 row with a quantity of 0 or less (netted)",
        "1 row outside --where 'status!=web'",
        "1 row of totals, rulers or headers",
        "1 basket with no items",
    }


def test_names_with_commas_are_no_list():
    names = ["tea, green", "jam, plum", "oil, olive", "tea, black"] * 3
    text = table("order,item", *(f'{at},"{name}"' for at, name in enumerate(names)))
    assert items(from_file(text)) == [[name] for name in names]


def test_items_that_change_places_are_a_list():
    text = table("order,description", '1,"Latte (large, oat), scone"', '2,"scone, jam"')
    assert items(from_file(text)) == [["Latte (large, oat)", "scone"], ["jam", "scone"]]


def test_a_code_that_comes_and_goes_gives_way_to_the_name():
    assert items(from_file(table("order,sku,description", "1,101,tea", "2,,tea"))) == [["tea"], ["tea"]]


def test_a_display_name_is_the_commonest_on_lines_that_sell():
    rows = ["1,7,mailout,1,", *["2,7,damaged,-1,", "2,7,,1,"] * 3, *["3,7,tea,1,drinks"] * 2, "3,8,jam,1,"]
    text = table("order,sku,description,qty,category", *rows)
    batch = from_file(text, name_field="description")
    assert (batch.names, batch.categories) == ({"7": "tea", "8": "jam"}, {"7": "drinks"})


SITES = [f"{site},{number},{item}" for site in "ab" for number in range(1, 5) for item in ("tea", f"jam{number}")]
ONE_HOT = ["1,1,0,0", "0,0,1,0", "1,0,1,1", "0,1,0,0", "1,1,0,0"]
RAGGED = ["1001,5,7", "1002,5", "1003,5,8,9", "1004,7,8"]


@pytest.mark.parametrize(
    ("text", "flags", "first"),
    [
        (table("myymala,receipt,item", *SITES), "--till-field myymala", ["jam1", "tea"]),
        (table(*ONE_HOT), "--input-format onehot", ["1", "2"]),
        (table(*RAGGED), "--basket-field 1", ["5", "7"]),
        (table(*RAGGED), "--input-format basket", ["1001", "5", "7"]),
        (table("order,item,date", "1,tea,1", "1,jam,2"), "--time-format days", ["tea"]),
        (table("order,item,date", "1,tea,1", "1,jam,2"), "--time-field none", ["jam", "tea"]),
    ],
)
def test_two_readings_stop_with_advice_that_leads_to_the_answer(text, flags, first):
    with pytest.raises(SettingsError, match=flags):
        from_file(text)
    assert items(from_file(text, **settings_of(flags)))[0] == first


@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_an_id_may_stand_on_an_orders_first_row_only(read):
    text = table("order,status,item", "1,paid,tea", ",,jam", "2,void,egg", ",,bun", "3,paid,oil")
    assert sold(read(text)) == TEA_JAM_OIL


@pytest.mark.parametrize("where", [[], ["{}=paid"], ["{}!=void"]])
@pytest.mark.parametrize("column", ["order_status", "status"])
@pytest.mark.parametrize("seed", range(4))
def test_a_status_on_one_row_holds_for_its_order_wherever_the_rows_are(seed, column, where):
    rng, rows, expected = random.Random(seed), [], []
    for order in range(20):
        status, names = rng.choice(["paid", "paid", "void"]), rng.sample("abcdefg", rng.randint(1, 4))
        rows += [f"{order},{AT},{name},{'' if at else status}" for at, name in enumerate(names)]
        expected += [sorted(names)] * (status == "paid")
    rng.shuffle(rows)
    text, settings = table(f"order,ts,item,{column}", *rows), {"where": [each.format(column) for each in where]}
    frame = pd.read_csv(io.StringIO(text))
    for batch in from_file(text, **settings), from_pipe(text, **settings), from_file(frame.to_parquet(), **settings):
        assert (sold(batch), batch.empty) == (sorted(expected), 0)
    assert sum(batch.left_out.values()) == len(rows) - sum(map(len, expected))


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize(
    "rows",
    [
        ["1,01-01,egg,1,void", "2,01-01,oil,1,", "1,01-02,tea,1,", "1,01-02,jam,1,"],
        ["1,01-01,tea,1,", "1,01-01,jam,1,", "1,01-01,egg,1,", "2,01-01,oil,1,", "1,01-01,egg,-1,refunded"],
        ["1,01-01,tea,1,failed", "1,01-01,tea,1,paid", "2,01-01,oil,1,", "1,01-01,jam,1,"],
    ],
    ids=["the same number on another day", "a return", "a second attempt to pay"],
)
def test_a_status_takes_no_sale_with_it(read, rows):
    assert sold(read(table("order,date,item,qty,order_status", *rows).replace(",01-", ",2024-01-"))) == TEA_JAM_OIL


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize("first_marked", [0, 60])
def test_a_status_that_marks_the_odd_line_takes_only_that_line(read, first_marked):
    rows = []
    for order in range(80):
        status = ["Void", "Returned"][order % 2] if order >= first_marked and order % 5 == 2 else ""
        rows += [
            f"{order},{AT},{name},{'' if at else order},{status * (at == 4)}" for at, name in enumerate("abcdefghij")
        ]
    voids = sum(row.endswith("d") for row in rows)
    assert sum(map(len, sold(read(table("order,ts,item,total,status", *rows))))) == 800 - voids < 800


def test_a_void_line_in_each_order_is_not_the_orders_status():
    assert sold(from_file(table("order,item,status", "1,tea,", "2,oil,", "1,egg,void", "2,egg,void", "1,jam,"))) == (
        TEA_JAM_OIL
    )


def test_a_header_may_mix_codes_and_names():
    assert items(from_file(table("101,102,tea,jam", *ONE_HOT)))[:2] == [["101", "102"], ["tea"]]


def test_small_numbers_matter_only_where_times_do(caplog):
    text = lines({"ts": 1, "items": ["tea"]}, {"ts": 2, "items": ["oil"]})
    assert len(from_file(text).baskets) == 2
    assert ["--time-format spreadsheet" in message for message in caplog.messages] == [True]
    with pytest.raises(SettingsError, match="--time-format days"):
        from_file(text, needs_time=True)
    assert times(from_file(text, needs_time=True, time_format="days")) == [86_400, 2 * 86_400]


def test_a_named_id_that_is_split_is_pointed_out(caplog):
    text = table("member,item,date", "7,tea,2024-01-30", "7,jam,2024-01-31")
    assert items(from_file(text, basket_field="member")) == [["tea"], ["jam"]]
    assert [record.levelno for record in caplog.records if "--basket-span none" in record.message] == [logging.WARNING]
    assert items(from_file(text, basket_field="member", basket_span="none")) == [["jam", "tea"]]


def test_a_condition_on_a_column_that_is_not_there_is_refused(caplog):
    with pytest.raises(SettingsError, match="no column 'nope' for --where"):
        from_file("order,item\n1,tea\n", where=["nope!=1"])
    from_file('{"items": ["tea"]}', where=["nope!=1"])
    assert "no field 'nope' for --where" in caplog.text


def test_xml_needs_no_declaration_to_be_named():
    with pytest.raises(InputError, match="is XML"):
        from_file("<Log>\n<Sale><Item>1</Item></Sale>\n</Log>\n")


@pytest.mark.parametrize(
    "rows",
    [
        ["Nr;Bezeichnung;Gruppe;Preis", "101;tea;a;1,50", "102;jam;a;2,00"],
        ["101,tea", "102,jam"],
        ["Artikel,Nummer", "tea,101", "jam,102", "oil,103"],
        ["sku,what", "101,tea", "102,jam"],
    ],
)
def test_a_catalog_needs_no_particular_column_names(rows, tmp_path):
    (path := tmp_path / "catalog.csv").write_text("\n".join(rows))
    assert read_catalog(InputSettings(catalog=path)).items() >= {("101", "tea"), ("102", "jam")}


def test_a_catalog_may_be_parquet(tmp_path):
    pd.DataFrame({"product_id": [101.0], "product_name": ["tea"]}).to_parquet(path := tmp_path / "catalog")
    assert read_catalog(InputSettings(catalog=path)) == {"101": "tea"}
