"""Which format a text is taken for, and what is made of it."""

import logging
from itertools import cycle

import pytest

from streammine.errors import InputError, SettingsError
from tests.formats.support import DAY, TEA_JAM_OIL, faults, from_file, from_pipe, from_topic, items, times


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize(
    "text",
    [
        "tea,jam\noil",
        "tea,tea,jam,\noil,,\n,,\n",
        "tea;jam\noil\n",
        "tea\tjam\noil\n",
        "tea|jam\noil\n",
        ' "tea" , "jam"\n\n"oil"\n',
        "sep=;\ntea;jam\noil\n",
        "# Exported: Monday\ntea,jam\noil\n",
        "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=jam\n@ITEM=3=oil\n# one\n1 2\n% two\n3\n",
        "order_id,sku\n1,tea\n2,oil\n1,jam\n",
        "Invoice No.;Item Name;Qty\n1;tea;1\n1;jam;0,5\n2;oil;1\n2;jam;1,5\n2;jam;-1,5\n",
        "[BillNo],[Product]\n1,tea\n1,jam\n2,oil\n",
        "basket_id,item\n1,tea\n1,jam\nbasket_id,item\n2,oil\nTotal,3\n",
        "tea,jam,oil\n1,1,0\n0,0,1\n",
        "tea,jam,oil\nTrue,TRUE,false\nFalse,False,True\n",
        "tea,jam,oil\n2,0.5,\n0,-1,12\n",
        ",tea,jam,oil\n0,1,1,0\n1,0,0,1\n",
        "Sales\n\nid;tea;jam;oil\n101;1;1;0\n102;0;0;1\nTotal;1;1;1\n",
        "who,tea,jam,oil\nT1,yes,yes,no\nT2,no,no,yes\n",
        "0,1\ntea,jam\noil,\n",
        "id,Item 1,Item 2\n1,tea,jam\n2,oil\n",
        'id,items\n1,"tea,jam"\n2,oil\n',
        "id,products\n1,\"['tea', 'jam']\"\n2,['oil']\n",
        "id,products\n1,['tea' 'jam']\n2,['oil']\n",
        '"TID","items"\n"1","{tea,jam}"\n"2","{oil}"\n',
        "order_id,Product,Qty\n1,\"['tea', 'jam']\",2\n2,['oil'],1\n",
        "Order;Pos.;Article\n1;10;tea\n1;20;jam\n2;10;oil\n",
        "id,tea,jam,oil,Grand Total\n101,1,1,0,2\n102,0,0,1,1\nGrand Total,1,1,1,3\n",
        "\n0,1\ntea,jam\noil,\n",
        "```\nV1,V2\ntea,jam\noil,\n```\n",
        "Column1,Column2\ntea,jam\noil,\n",
        '"V1","V2"\n"tea","jam"\n"oil",\n',
        '"tea,jam"\n"oil,"\n',
        '"order_id,sku"\n"1,""tea"""\n"1,jam"\n"2,oil"\n',
        "order_id,sku\n--------,---\n1,tea\n1,jam\n2,oil\n\n(3 rows affected)\n",
        " order_id | sku\n----------+-----\n 1 | tea\n 1 | jam\n 2 | oil\n(3 rows)\n",
        "+----+-----+\n| id | sku |\n+----+-----+\n| 1 | tea |\n| 1 | jam |\n| 2 | oil |\n+----+-----+\n",
        "| tea | jam | oil |\n|:---|---|---|\n| 1 | 1 | 0 |\n| 0 | 0 | 1 |\n",
        "order_id,sku,qty\n1,tea,NULL\n1,jam,\\N\n2,oil,1\n",
        "```csv\ntea,jam\noil\n```\n",
        "tea,jam\r\noil\r\n\x1a",
    ],
)
def test_each_shape_is_found_unaided(read, text):
    batch = read(text)
    assert (items(batch), batch.rejected) == (TEA_JAM_OIL, [])


@pytest.mark.parametrize(
    "rows",
    [
        ["tea,jam", "tea,jam", "oil,bun"],
        ["tea", "", "jam,oil", "bun,oil"],
        ["date,fig", "date,nut,fig", "fig"],
        ["item,tea", "tea,jam"],
        ["item1,item2", "item2,item3", "item1,item3"],
        ["a,b", "x,y", "t,f"],
        ["1,2", "1,3", "2,3", "0,1"],
        ["1,2,3", "0,1", "1", "4,5,"],
        ["007,tea"] * 4 + ["7,tea"] * 3,
        ["tea,jam", "41,42"],
        ["#1 combo,tea", '7" frame,tea'],
        ["whole milk", "2 for 1"],
        ["V1,V2", "V2,V3"],
        ["1,2", "tea,jam", "oil"],
        ["<img src=x>,---", "-,NULL"],
        [f"tea,u{at}" for at in range(300)],
        [f"u{at},tea" for at in range(300)],
        ["p1,p2"] * 7 + ["p3,p4"] * 7 + ["p5,p6"] * 7,
        ["41"] * 450 + ["41,42"],
    ],
    ids=lambda rows: rows[0],
)
def test_plain_baskets_keep_their_first_line(rows):
    assert items(from_file("\n".join(rows))) == [sorted(set(row.split(",")) - {""}) for row in rows if row]


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize(
    "text",
    [
        "Kuitti;Tuote\n1;Tee\n1;Brot\n2;Tee\n",
        "Kuitti;Tuote;Kpl\n1;551;1\n1;552;1\n2;551;2\n",
        "Kuitti,Tuote\nB1,Tee\nB7,Tee\nB1,Brot\n",
        "Guest,Date,itemDescription\n1808,21-07-2015,tea\n",
        "Report\nreceipt,thing\na,tea\na,jam\nb,tea\nb,oil\nEnd\n",
        "1,tea\n1,jam\n2,tea\n",
        '"Kuitti;Tuote"\n"1;Tee"\n"1;Brot"\n"2;Tee"\n',
        "2016-10-30,09:58:11,1,Bread\n2016-10-30,10:05:34,2,Tea\n",
        "".join(f"{100 + at // 3},{at * 7 % 10}\n" for at in range(30)),
    ],
)
def test_line_items_are_never_mined_row_by_row(read, text):
    with pytest.raises(SettingsError, match="--basket-field and --item-field"):
        read(text)
    assert len(read(text, input_format="basket").baskets) == text.count("\n")


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Bon;Artikel\n1;tea\n1;jam\n2;oil\n", {"basket_field": "bon", "item_field": "ARTIKEL"}),
        ("1,tea\n1,jam\n2,oil\n", {"basket_field": "1", "item_field": "2"}),
        ("m,d,item\na,1,tea\na,1,jam\na,2,oil\n", {"basket_field": "m,d"}),
        ("order,item,qty\n1,tea,-1\n1,jam,?\n2,oil,0\n", {"quantity_field": "none"}),
        ("tea,jam,oil,note\nx,x,,ok\n,,x,late\n", {"input_format": "onehot"}),
        ("tea jam\noil\n", {"input_format": "fimi"}),
        ("tea:jam\noil\n", {"delimiter": ":"}),
    ],
)
def test_settings_say_what_cannot_be_found(text, settings):
    assert items(from_file(text, **settings)) == TEA_JAM_OIL


@pytest.mark.parametrize("setting", ["basket_field", "item_field", "time_field", "quantity_field", "segment_field"])
def test_a_column_that_is_not_there_is_named(setting):
    with pytest.raises(SettingsError, match=rf"no column 'nope' for --{setting.replace('_', '-')}.*'order', 'sku'"):
        from_file("order,sku\n1,tea\n", **{setting: "nope"})


@pytest.mark.parametrize("text", ["tea,jam\n", "1 2\n", "order,sku\n1,tea\n", "order,sku,trans_time\n1,tea,1631\n"])
def test_a_file_without_times_is_told_so(text):
    with pytest.raises(SettingsError, match="has no times"):
        from_file(text, needs_time=True)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("order_id,item,product_name", "{order},{place},{name}"),
        ("order_id,item,description", "{order},{place}0,{name}"),
        ("order_id,item_id,description", "{order},{line},{name}"),
        ("order_id,sku,product_name", "{order},,{name}"),
        ("Transaction,Order,Item", "Sale,{order},{name}"),
        ("order,cart,item", "{place},{order},{name}"),
    ],
)
def test_a_usual_name_on_another_kind_of_column_is_passed_over(header, row):
    baskets = TEA_JAM_OIL * 4
    lines = [(order, place, name) for order, names in enumerate(baskets, 70) for place, name in enumerate(names, 1)]
    rows = [row.format(line=line, order=o, place=p, name=n) for line, (o, p, n) in enumerate(lines, 500)]
    assert items(from_file("\n".join([header, *rows]))) == baskets


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("order_id,cart,item", [f"{at},7,tea" for at in range(1, 11)], [["tea"]] * 10),
        ("order_id,sku,description", [f"{at // 2},{at % 2 + 1},{'ab'[at % 2]}" for at in range(10)], [["1", "2"]] * 5),
        ("id,basket,item", [f"{at},{'ab'[at // 5]},tea" for at in range(10)], [["tea"]] * 2),
    ],
)
def test_a_column_that_only_looks_like_another_kind_is_kept(header, rows, expected):
    assert items(from_file("\n".join([header, *rows]))) == expected


def test_the_fields_of_nested_lines_are_named(caplog):
    caplog.set_level(logging.INFO)
    assert items(from_file('{"line_items": [{"id": 9, "title": "tea", "qty": 1}]}\n' * 2)) == [["tea"]] * 2
    assert caplog.messages.count("export: JSON: item 'line_items[].title', quantity 'line_items[].qty'") == 1


SHOPPING = [["tea", "jam", "bun"], ["oil"], ["jam", "oil"], ["bun", "tea"], ["tea"]] * 2
PADDED = "".join(",".join([*row, "", ""][:3]) + "\n" for row in SHOPPING)


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize("title", ["Sales\n\n", "Sales,,\n,,\n", "Sales\nBy Accounts\n\n\n", "# a\nSales\n---\n"])
def test_a_title_above_an_empty_row_is_no_basket(read, title, caplog):
    caplog.set_level(logging.INFO)
    assert items(read(title + PADDED)) == list(map(sorted, SHOPPING))
    assert "skipped as a title" in caplog.text
    assert "Sales" in items(read(title + PADDED, input_format="basket"))[0]


@pytest.mark.parametrize("text", [f"Sales\n{PADDED}", f"Sales\n\n{PADDED}\n{PADDED}", "Sales\n\ntea,jam\noil\n"])
def test_what_may_be_a_title_or_a_rare_item_counts_and_is_pointed_out(text, caplog):
    assert items(from_file(text))[0] == ["Sales"]
    assert caplog.messages == ["export: 'Sales' is read as a basket. If it is a title, put '# ' before it"]
    assert items(from_file("# " + text)) == items(from_file(text))[1:]


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize("remarks", [["checked"], ["", "seen"], [f"table {n}," + "ok" * (n % 2) for n in range(21)]])
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_column_beside_padded_baskets_holds_no_items(read, remarks, delimiter, caplog):
    rows = zip([*PADDED.splitlines() * 2, ",,"], cycle(remarks))
    text = "".join(f"{row},{remark}\n" for row, remark in rows).replace(",", delimiter)
    assert items(read(text)) == list(map(sorted, SHOPPING)) * 2
    assert "from column 4 on" in caplog.text
    assert items(read(text, input_format="basket")) != items(read(text))


@pytest.mark.parametrize(
    "rows",
    [
        ["toast,,latte", "soup,toast,juice", "soup,,juice", "toast,soup,latte"] * 3,
        ["tea,jam", "jam,tea", "tea,,note 1", "jam,,note 2", "tea,,note 3"] + ["tea"] * 600 + ["tea,jam,oil,bun"],
        ["candle,matches", "gift card", "", *PADDED.splitlines()],
    ],
    ids=["a column of drinks", "longer baskets further down", "a slow first day"],
)
def test_what_may_be_sales_is_never_left_out_as_a_title_or_as_remarks(rows, caplog):
    assert items(from_file("\n".join(rows))) == [sorted(set(row.split(",")) - {""}) for row in rows if row]
    assert "are read as items" in caplog.text or "is read as a basket" in caplog.text


@pytest.mark.parametrize("rows", [["tea,,oil", "tea,jam,", "tea,,oil"], ["tea,,jam", "jam,tea", "oil,,jam"]])
def test_items_may_follow_a_blank(rows):
    assert items(from_file("\n".join(rows * 3))) == [sorted(set(row.split(",")) - {""}) for row in rows * 3]


def test_quoted_lines_stay_whole_if_the_delimiter_is_given():
    assert items(from_file('"tea, green"\n"jam, plum"\n', delimiter=",")) == [["tea, green"], ["jam, plum"]]


def test_spaces_between_words_are_pointed_out(caplog):
    caplog.set_level(logging.INFO)
    assert items(from_file("tea jam\n" * 3)) == [["tea jam"]] * 3
    assert "--delimiter ' '" in caplog.text


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('<?xml version="1.0"?>\n<sales/>\n', "XML"),
        ("<HTML><body><table>\n", "HTML"),
        ("%PDF-1.7\n", "PDF"),
        ("% Weka\n\n@RELATION sales\n@data\nt,?\n", "ARFF"),
    ],
)
def test_a_format_that_is_not_read_is_named(text, kind):
    with pytest.raises(InputError, match=f"is {kind}, which cannot be read"):
        from_file(text)


@pytest.mark.parametrize("text", ["NULL", "\\N", "2.69849E+10", "2,69849E+10"])
def test_an_id_that_many_baskets_would_share_joins_none(text):
    batch = from_file(f"order;sku\n1;oil\n{text};tea\n{text};jam\n")
    assert (items(batch), faults(batch)) == ([["oil"]], [(3, "no_basket_id"), (4, "no_basket_id")])


def test_a_code_that_a_spreadsheet_rounded_is_no_item():
    batch = from_file("tea,1e10,E+10\n5.00011E+12,jam\n")
    assert (items(batch), faults(batch)) == ([["1e10", "E+10", "tea"]], [(2, "bad_item")])


@pytest.mark.parametrize("name", ["NULL", "NA", "nan", "NONE", "#N/A"])
def test_a_word_for_missing_is_an_item_and_is_pointed_out_once(name, caplog):
    text = f"order,item\n1,{name}\n2,N/A\n"
    assert items(from_file(text, ignore_item=[name, "N/A"])) == caplog.messages == []
    assert items(from_file(text)) == [[name], ["N/A"]]
    assert caplog.messages == [f"{name!r} counts as an item. If it is none, leave it out with --ignore-item."]


def test_one_line_says_which_columns_were_chosen(caplog):
    caplog.set_level(logging.INFO)
    from_file("InvoiceNo,StockCode,Description,Quantity,Date,Time\n1,7,tea,1,2024-01-31,10:00\n", "a.csv")
    assert caplog.messages == [
        "a.csv: line items: basket 'InvoiceNo', item 'StockCode', name 'Description', quantity 'Quantity', "
        "time 'Date' + 'Time'"
    ]


def test_one_hot_tables_may_have_times_segments_and_codes():
    batch = from_file("store,date,101,102,103\nn,2024-01-31,1,0,1\ns,2024-01-31,0,1,0\n", segment_field="store")
    assert (items(batch), times(batch)) == ([["101", "103"], ["102"]], [DAY, DAY])
    assert [basket.segment for basket in batch.baskets] == ["n", "s"]
    assert items(from_file("date,fig\n1,0\n1,1\n")) == [["date"], ["date", "fig"]]


def test_fimi_is_found_by_its_numbers_or_its_suffix():
    assert items(from_file("30\n" * 300 + "3 17  250 \n"))[-2:] == [["30"], ["17", "250", "3"]]
    assert items(from_file("tea jam\noil\n", "a.DAT")) == TEA_JAM_OIL
    assert items(from_file("tea,jam\noil\n", "a.dat")) == TEA_JAM_OIL
    assert faults(from_file("1 2\n1 -1 2\n3 4\n")) == [(2, "bad_item")]
    with pytest.raises(InputError, match="not in the fimi format"):
        from_file("tea,jam\ntea,oil\n", input_format="fimi")


def test_quoted_cells_hold_commas_quotes_and_line_breaks():
    batch = from_file('"tea, green","7"" frame"\r\n"two\r\nlines",jam\r\noil\r\n')
    assert items(batch) == [['7" frame', "tea, green"], ["jam", "two\nlines"], ["oil"]]
    assert [basket.number for basket in batch.baskets] == [1, 2, 4]


def test_a_stray_quote_spoils_only_its_own_line():
    batch = from_file('tea,"jam\noil\n"a,b",bun\n')
    assert (faults(batch), items(batch)) == ([(1, "bad_row")], [["oil"], ["a,b", "bun"]])


def test_bad_rows_are_rejected_with_their_line():
    rows = ["1,tea,1", "1,jam,lots", ",oil,1", "1,tea, green,1", "1", "1,caf\xe9,1", "1,bun,"]
    batch = from_pipe("\n".join(["order,item,qty", *rows]).encode("latin-1"))
    assert items(batch) == [["bun", "tea"]]
    assert faults(batch) == [
        (3, "bad_quantity"),
        (4, "no_basket_id"),
        (5, "bad_row"),
        (6, "bad_row"),
        (7, "bad_encoding"),
    ]


def test_messages_may_be_plain_baskets():
    assert items(from_topic(["tea,jam\n", "oil"], input_format="basket")) == TEA_JAM_OIL
    assert items(from_topic(["1 2"], input_format="fimi")) == [["1", "2"]]
    assert items(from_topic([b'["caf\xe9"]'], encoding="cp1252")) == [["café"]]
    with pytest.raises(SettingsError, match="needs a header"):
        from_topic([], input_format="onehot")
