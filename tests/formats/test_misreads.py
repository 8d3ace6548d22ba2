"""Ordinary exports that could give wrong rules in silence are read rightly, or stop with a command that works."""

import io
import json
import random
import shlex
from functools import partial

import pandas as pd
import pytest

from streammine.errors import InputError, SettingsError
from streammine.formats import read_catalog
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, TEA_JAM_OIL, from_file, from_pipe, from_topic, items, saved, settings_of, times

GOODS = ["tea", "jam", "oil", "bun", "egg", "gin", "ice", "fig"]


def as_csv(header, rows, **settings):
    return from_file(saved([header, *rows]), **settings)


def as_pipe(header, rows, **settings):
    return from_pipe(saved([header, *rows], delimiter=";"), **settings)


def as_json(header, rows, **settings):
    return from_file("\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows), **settings)


def as_parquet(header, rows, **settings):
    return from_file(pd.DataFrame(rows, columns=header).to_parquet(), **settings)


LAYOUTS = pytest.mark.parametrize("read", [as_csv, as_pipe, as_json, as_parquet])


def advised(read, *arguments):
    """The settings in the command that the refusal ends with."""
    with pytest.raises(SettingsError) as refusal:
        read(*arguments)
    command = shlex.split(str(refusal.value).partition("streammine mine ")[2])
    return settings_of(shlex.join(command[1:]))


def receipts(count, seed=1):
    rng = random.Random(seed)
    return [sorted(rng.sample(GOODS, rng.randint(1, 4))) for _ in range(count)]


@LAYOUTS
@pytest.mark.parametrize(
    ("column", "values", "setting"),
    [("Päivä", ["2024-01-30", "2024-01-31", "2024-02-01"], "time_field"), ("Myymälä", ["N", "S", "W"], "till_field")],
)
def test_numbers_that_restart_far_down_under_an_unknown_column(read, column, values, setting):
    baskets = receipts(1_200)
    rows = [[values[at // 400], at % 400, item] for at, basket in enumerate(baskets) for item in basket]
    header = [column, "receipt", "item"]
    assert (settings := advised(read, header, rows)) == {setting: column}
    assert sorted(items(read(header, rows, **settings))) == sorted(baskets)
    assert len(as_csv(header, rows, till_field="none").baskets) == 400


def test_an_unknown_store_and_an_unknown_date_are_both_asked_about():
    rows = [[store, f"2024-01-{day}", *row] for store in "NS" for day in (30, 31) for row in sales()]
    header = ["where", "when", "receipt", "item"]
    assert advised(as_csv, header, rows) == {"till_field": "where"}
    assert advised(partial(as_csv, till_field="where"), header, rows) == {"time_field": "when"}
    assert len(as_csv(header, rows, till_field="where", time_field="when").baskets) == 1_600
    assert len(as_csv(header, rows, till_field="where", time_field="none").baskets) == 800
    assert len(as_csv(header, rows, basket_span="none").baskets) == 400


@pytest.mark.parametrize("read", [as_csv, as_json])
def test_stores_whose_lines_are_shuffled_show_in_their_times(read):
    rows = [["NS"[at // 300], at % 300, DAY + at, item] for at, basket in enumerate(receipts(600)) for item in basket]
    random.Random(1).shuffle(rows)
    assert advised(read, ["where", "receipt", "ts", "item"], rows) == {"till_field": "where"}


@LAYOUTS
@pytest.mark.parametrize("order", ["shuffled", "by aisle", "by item"])
def test_lines_that_merely_lie_apart_are_one_basket(read, order):
    rng, baskets = random.Random(2), receipts(300)
    rows = [
        [at, item, "ab"[GOODS.index(item) % 2], rng.choice(["0.50", "1.00"]), f"c{at % 7}"]
        for at, basket in enumerate(baskets)
        for item in basket
    ]
    rng.shuffle(rows)
    rows.sort(key=lambda row: {"shuffled": 0, "by aisle": (row[2], row[0]), "by item": row[1]}[order])
    assert sorted(items(read(["receipt", "item", "shelf", "cost", "who"], rows))) == sorted(baskets)


@LAYOUTS
@pytest.mark.parametrize(("seconds_apart", "copies"), [(3, 1), (300, 1), (0, 2)], ids=["scans", "a tab", "sent twice"])
def test_a_coupon_on_the_odd_line_is_no_store(read, seconds_apart, copies):
    rng = random.Random(3)
    rows = [
        [at, DAY + 60 * at + seconds_apart * place, item, rng.choice(["0.0"] * 30 + ["0.5"])]
        for at in range(200)
        for place, item in enumerate(rng.sample(GOODS, 6))
    ]
    assert len(read(["receipt", "ts", "item", "kuponki"], rows * copies).baskets) == 200


def test_nor_is_one_that_seldom_differs_on_lines_minutes_apart():
    rows = [
        [at, DAY + 3600 * at + 400 * place, item, 0 if place == 2 and at % 8 == 0 else 20]
        for at in range(20)
        for place, item in enumerate(random.Random(at).sample(GOODS, 3))
    ]
    assert len(as_csv(["receipt", "ts", "item", "alv"], rows).baskets) == 20


def test_nor_is_one_that_always_comes_last():
    rows = [
        [at, DAY + 600 * at + 3 * place, item, 0.5 * (place == 5 and at % 4 == 0)]
        for at in range(12)
        for place, item in enumerate(random.Random(at).sample(GOODS, 6))
    ]
    assert len(as_csv(["receipt", "ts", "item", "kuponki"], rows).baskets) == 12


def sales(*extra):
    return [[at, item, *extra] for at in range(400) for item in ("tea", "jam")]


@LAYOUTS
@pytest.mark.parametrize(("sale", "undone"), [("Verkauf", "Rückerstattung"), ("Payé", "Annulé"), ("ok", "VOID")])
def test_a_late_reversal_in_an_unknown_column(read, sale, undone):
    header, rows = ["receipt", "item", "tila"], [*sales(sale), [999, "egg", undone]]
    assert items(read(header, rows, **advised(read, header, rows))) == [["jam", "tea"]] * 400
    assert items(read(header, rows, where=["tila!=nothing"]))[-1] == ["egg"]


@LAYOUTS
def test_a_late_negative_number_where_no_quantity_is_known(read):
    header, rows = ["receipt", "item", "kpl"], [*sales(1), [399, "jam", -1]]
    assert advised(read, header, rows) == {"quantity_field": "kpl"}
    assert items(read(header, rows, quantity_field="kpl"))[-1] == ["tea"]
    assert items(read(header, rows, quantity_field="none"))[-1] == ["jam", "tea"]


def test_unknown_fields_of_nested_lines():
    def orders(field, usual, odd):
        lines = [[{"sku": "tea", field: usual}]] * 3 + [[{"sku": "oil", field: usual}, {"sku": "egg", field: odd}]]
        return "\n".join(json.dumps({"lines": each}) for each in lines)

    for text in orders("kpl", 1, -1), orders("tila", "sold", "storniert"):
        assert items(from_file(text, **advised(from_file, text)))[-1] == ["oil"]


@LAYOUTS
def test_what_is_left_out_or_netted_anyway_raises_no_doubt(read):
    rows = [*sales(1, "paid", "ok"), [399, "jam", -1, "paid", "return"], [999, "egg", 1, "void", "void"]]
    assert items(read(["receipt", "item", "qty", "status", "tila"], rows))[-1] == ["tea"]


@LAYOUTS
def test_a_discount_is_no_quantity(read):
    assert len(read(["receipt", "item", "off"], [*sales(0), [999, "egg", -1]]).baskets) == 401


@LAYOUTS
@pytest.mark.parametrize("placeholder", ["-", "0", "N/A", "0000000000000"])
@pytest.mark.parametrize("header", [["order", "barcode", "product_name"], ["Bon", "EAN", "Bezeichnung"]])
def test_a_placeholder_for_a_code_gives_way_to_the_name(read, header, placeholder):
    rows = [[1, placeholder, "tea"], [1, placeholder, "jam"], [2, "4006381333931", "oil"]]
    assert items(read(header, rows)) == [["jam", "tea"], ["4006381333931"]]


def test_a_placeholder_with_no_name_is_no_item_but_a_short_code_is():
    assert items(from_file("order,sku\n1,4001\n1,0\n1,-\n")) == [["4001"]]
    assert items(from_file("order,sku\n1,7\n1,0\n1,-\n")) == [["0", "7"]]


@pytest.mark.parametrize("counter", ["item_id", "Artikelnummer"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_counter_is_not_the_item(counter, restarts):
    lines = [(at, place, item) for at, basket in enumerate(receipts(9)) for place, item in enumerate(basket, 1)]
    rows = [[place if restarts else row, at, item] for row, (at, place, item) in enumerate(lines, 1)]
    assert items(as_csv([counter, "order", "produto_id"], rows)) == receipts(9)
    with pytest.raises(SettingsError, match=r"--item-field.*'tuote'"):
        as_csv([counter, "order", "tuote"], rows)


@pytest.mark.parametrize("own_id", ["id", "Transaktionsnummer"])
def test_a_lines_id_is_not_the_receipts_in_a_short_file(own_id):
    rows = [[1, "K7", "tea"], [2, "K7", "jam"], [3, "K8", "oil"], [4, "K9", "tea"]]
    with pytest.raises(SettingsError, match="--basket-field kuitti"):
        as_csv([own_id, "kuitti", "item"], rows)


@pytest.mark.parametrize("receipt", ["id", "basket_id"])
def test_a_quiet_day_may_have_one_line_on_each_receipt(receipt):
    rows = [[1, "K7", "tea"], [2, "K7", "jam"], [3, "K8", "oil"], [4, "K9", "tea"]]
    assert items(as_csv([receipt, "household_id", "item"], rows)) == [["tea"], ["jam"], ["oil"], ["tea"]]


def test_a_shift_of_such_receipts_is_not_one_receipt():
    rows = [[at, DAY + 600 * at, f"C{at // 4}", GOODS[at % 8]] for at in range(12)]
    assert len(as_csv(["receipt", "ts", "shift", "item"], rows).baskets) == 12


def test_a_sum_of_money_is_not_the_receipt():
    with pytest.raises(SettingsError, match="--basket-field"):
        from_file("Sale,Product\n4.50,tea\n4.50,jam\n2.00,oil\n")


@LAYOUTS
@pytest.mark.parametrize("spellings", [("North", "NORTH"), ("Köln", "KO\u0308LN"), ("St.", "\uff33t")])
def test_the_case_of_a_store_splits_no_order(read, spellings):
    usual, odd = spellings
    batch = read(["store", "receipt", "item"], [[usual, 1, "tea"], [usual, 2, "oil"], [odd, 1, "jam"]])
    assert sorted(items(batch)) == TEA_JAM_OIL


@pytest.mark.parametrize("read", [as_csv, as_pipe])
def test_an_id_in_wide_digits_is_the_same_and_a_placeholder_is_none(read):
    rows = [["41", "tea"], ["\uff14\uff11", "jam"], ["42", "oil"], ["N/A", "egg"], ["#DIV/0!", "gin"]]
    batch = read(["receipt", "item"], rows)
    assert (items(batch), [each.reason for each in batch.rejected]) == (TEA_JAM_OIL, ["no_basket_id"] * 2)


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize(("codes", "read_as"), [(["41.0", "7.0"], ["41", "7"]), (["9.0", "9.5"], ["9.0", "9.5"])])
def test_a_column_of_codes_loses_the_ending_that_a_data_frame_gave_them_all(read, codes, read_as):
    assert items(read("receipt,sku\n" + "".join(f"1,{code}\n" for code in codes))) == [read_as]


@pytest.mark.parametrize("code", ["4,101", "4.101"])
def test_a_code_that_was_saved_as_a_number_is_pointed_out(code, caplog):
    assert items(as_csv(["receipt", "sku"], [[1, code]])) == [[code]]
    assert "saved as a number" in caplog.text


def test_a_segment_has_its_commonest_spelling():
    batch = from_file("store,receipt,item\nNORTH,1,tea\nNorth,1,jam\nNorth,2,oil\n", segment_field="store")
    assert (items(batch), {basket.segment for basket in batch.baskets}) == (TEA_JAM_OIL, {"North"})


def sold(batch):
    return [sorted(basket.items) for basket in batch.baskets if basket.status.is_sale]


def named(key, *names, **fields):
    return [{key: name} | fields for name in names]


def toast(guid, *checks, **fields):
    return {"guid": guid, "openedDate": DAY, "checks": list(checks)} | fields


def check(*names, extra=(), **fields):
    return {"selections": [*named("displayName", *names), *extra]} | fields


def clover(number, *lines, **fields):
    return {"id": number, "createdTime": DAY, "lineItems": {"elements": list(lines)}} | fields


def graphql(number, status, *names):
    edges = [{"node": line} for line in named("name", *names)]
    return {"id": number, "displayFinancialStatus": status, "lineItems": {"edges": edges}}


@pytest.mark.parametrize(
    "orders",
    [
        [
            toast("a", check("tea"), check("gin", deleted=True), check("jam"), check("ice", voided=True)),
            toast("b", check("egg"), createdInTestMode=True),
            toast("c", check("egg"), excessFood=True),
            toast("d", check("oil", extra=named("displayName", "no salt", selectionType="SPECIAL_REQUEST"))),
        ],
        [
            clover(1, *named("name", "tea", "jam"), {"name": "gin", "exchanged": True}),
            clover(2, {"name": "egg"}, testMode=True),
            clover(3, {"name": "oil"}, {"name": "Service", "isOrderFee": True}),
        ],
        [graphql(1, "PAID", "tea", "jam"), graphql(2, "VOIDED", "egg"), graphql(3, "PARTIALLY_REFUNDED", "oil")],
    ],
    ids=["Toast", "Clover", "Shopify"],
)
def test_what_a_vendor_does_not_count_as_a_sale(orders):
    assert sold(from_file(json.dumps(orders))) == sold(from_topic(map(json.dumps, orders))) == TEA_JAM_OIL


SQUARE = ["Date", "Time", "Time Zone", "Transaction ID", "Payment ID", "Description", "Event Type"]


def square(*descriptions, zone="UTC"):
    rows = [["2024-01-31", "09:00:00", zone, f"t{at}", "p", text, "Payment"] for at, text in enumerate(descriptions)]
    return as_csv(SQUARE, rows)


def test_squares_notes_and_custom_amounts_are_no_items():
    batch = square("Latte (Large) - oat, no foam, 2 x Bun (Regular)", "Custom Amount - tip, thanks, Latte (Large)")
    assert items(batch) == [["Bun (Regular)", "Latte (Large)"], ["Latte (Large)"]]
    batch = square("Latte (Large) - oat, no foam, scone, Jam", "scone, Tea - green, Custom Amount")
    assert items(batch) == [["Jam", "Latte (Large)", "scone"], ["Tea - green", "scone"]]


@pytest.mark.parametrize(("zone", "hour"), [("Eastern Time (US & Canada)", 14), ("Tokyo", 0), ("", 9)])
def test_squares_time_zone(zone, hour):
    assert times(square("tea, jam", zone=zone)) == [DAY + hour * 3600]


def test_a_vendors_orders_may_all_have_one_item():
    header = ["Sale Date", "Item Name", "Listing ID", "Order ID"]
    assert len(as_csv(header, [["01/31/24", "tea", 9, at] for at in range(80)]).baskets) == 80


def test_ebays_footer_is_no_record():
    text = "Sales Record Number,Buyer,Item Number,Item Title\n1,b,3001,tea\n1,record(s) downloaded,\nSeller ID : s\n"
    batch = from_file(text)
    assert (items(batch), batch.rejected) == ([["3001"]], [])


@pytest.mark.parametrize(
    "header",
    [
        "Order Reference,Order Date,Order Lines/Product/Name,Order Lines/Quantity",
        "Référence commande,Date,Lignes de la commande/Produit,Lignes de la commande/Quantité",
        "Auftragsreferenz,Auftragsdatum,Auftragspositionen/Produkt,Auftragspositionen/Menge",
    ],
)
def test_odoo_gives_an_orders_columns_on_its_first_line(header):
    text = f"{header}\nS01,2024-01-31,tea,1.0\n,,jam,1.0\n,,egg,0.0\nS02,2024-01-31,oil,1.0\n"
    assert items(from_file(text)) == TEA_JAM_OIL


@pytest.mark.parametrize(
    "wrap",
    [
        lambda basket: json.dumps({"items": basket}),
        json.dumps,
        lambda basket: {"messageId": "m", "body": json.dumps({"items": basket})},
    ],
)
def test_json_that_was_encoded_twice(wrap):
    records = [json.dumps(wrap(basket)) for basket in TEA_JAM_OIL]
    text = "\n".join(records)
    assert items(from_file(text)) == items(from_pipe(text)) == items(from_topic(records)) == TEA_JAM_OIL


@pytest.mark.parametrize("header", [["TRANSACTION_DT", "CUSTOMER_ID", "PRODUCT_ID"], ["Fecha", "Cliente", "Producto"]])
def test_a_customer_and_a_date_but_no_receipt(header):
    rows = [["2024-01-30", 7, "tea"], ["2024-01-30", 7, "jam"], ["2024-01-31", 7, "oil"]]
    assert items(as_csv(header, rows, **advised(as_csv, header, rows))) == TEA_JAM_OIL


@pytest.mark.parametrize(
    ("text", "kind"),
    [("1 2:9:4 5\n3:2:2\n", "utilities"), ("1 2 -1 3 -1 -2\n4 -1 -2\n", "sequences"), ("1 2 #SUP: 3\n", "mined")],
)
@pytest.mark.parametrize("settings", [{}, {"input_format": "fimi"}])
def test_spmfs_other_lines_are_refused_by_name(text, kind, settings):
    with pytest.raises(InputError, match=f"SPMF's {kind}"):
        from_file(text, **settings)


@pytest.mark.parametrize("header", ["product_id,maker,package_size", "Artikelnummer,Marke,Inhalt"])
def test_neither_a_size_nor_a_brand_is_a_catalogs_name(header, tmp_path, caplog):
    rows = [f"{100 + at},{['Acme', 'Own label'][at % 2]},{at + 1} OZ" for at in range(12)]
    (path := tmp_path / "catalog.csv").write_text("\n".join([header, *rows]))
    assert read_catalog(InputSettings(catalog=path)) == {}
    assert "no column that names each item" in caplog.text


def test_sheets_with_the_same_headings_are_read_and_the_others_named(caplog):
    data = io.BytesIO()
    with pd.ExcelWriter(data) as book:
        pd.DataFrame({"order": [1, 1], "item": ["tea", "jam"]}).to_excel(book, sheet_name="January", index=False)
        pd.DataFrame({"item": ["oil"], "order": [2]}).to_excel(book, sheet_name="February", index=False)
        march = [["Sales in March", ""], ["order", "item"], [3, "bun"], [3, "egg"]]
        pd.DataFrame(march).to_excel(book, sheet_name="March", index=False, header=False)
        pd.DataFrame({"item": ["tea"], "sold": [1]}).to_excel(book, sheet_name="Totals", index=False)
    assert items(from_file(data.getvalue())) == [["jam", "tea"], ["oil"], ["bun", "egg"]]
    assert "['Totals'] are skipped" in caplog.text


def test_a_short_float_keeps_its_digits():
    frame = pd.DataFrame({"order": [1, 1], "sku": pd.array([41.1, 42], "float32")})
    assert items(from_file(frame.to_parquet())) == [["41.1", "42"]]


@pytest.mark.parametrize(
    "record",
    [
        '{"card": "4111", "items": ["tea"',
        '{"items": ["tea", ["4111"]]}',
        '{"items": {"card": "4111"}}',
        '{"items": ["tea"], "ts": {"card": "4111"}}',
        '{"lines": [{"sku": "tea", "qty": {"card": "4111"}}]}',
        '{"order": 1, "sku": {"card": "4111"}}',
        '"card 4111"',
        "{\"items\": \"['4111' ... 'z']\"}",
    ],
)
def test_the_detail_of_a_bad_record_quotes_no_other_field(record):
    (rejected,) = from_topic([record], time_format="epoch").rejected
    assert "4111" not in rejected.detail
    assert rejected.raw == record.encode()
