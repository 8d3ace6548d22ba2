"""Headers, statuses, dates, numbers and encodings of other countries give what English ones give."""

# ruff: noqa: RUF001

import json
import tomllib
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from babel.dates import format_date

from streammine.errors import InputError, SettingsError
from streammine.formats.planning import names
from streammine.formats.values.quantities import parse_quantity
from streammine.formats.values.times import TimeReader
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, TEA_JAM_OIL, faults, from_file, from_pipe, from_topic, items, times

# The store, receipt, date, item, quantity and status; then a sale and two that are none.
HEADERS = {
    "de": "Filiale;Belegnummer;Bestelldatum;Artikelbezeichnung;Stückzahl;Zahlungsstatus;Bezahlt;Storniert;Erstattet",
    "fr": "Magasin;N° de ticket;Date de la vente;Libellé;Qté;État;Payé;Annulée;REMBOURSÉ",
    "es": "Sucursal;id_venta;Fecha y hora;nombre_producto;Cantidad;Estado del pedido;Pagado;Anulado;Devolución",
    "pt": "ID Loja;Código Venda;Data;Descrição do Produto;Qtde;Situação;Pago;Cancelada;Estornado",
    "it": "Punto vendita;N. Scontrino;Data;Articolo;Quantità;Stato;Pagato;Annullato;Reso",
    "nl": "Winkel;Bonnummer;Datum;Productnaam;Aantal;Status;Betaald;Geannuleerd;Terugbetaald",
    "pl": "Sklep;Nr paragonu;Data sprzedaży;Nazwa towaru;Ilość;Status;Opłacone;Anulowano;Zwrot",
    "tr": "MAĞAZA;FİŞ NO;İşlem Tarihi;urun_adi;Adet;Sipariş Durumu;Ödendi;İPTAL EDİLDİ;İade",
    "id": "ID_Toko;nomor_struk;tgl_transaksi;Nama Barang;jumlah_terjual;Status;Lunas;Dibatalkan;Retur",
    "ru": "Магазин;Номер чека;Дата;Наименование товара;Кол-во;Статус заказа;Оплачен;Отменён;Возврат",
    "zh": "门店名称;订单编号;下单时间;商品名称;销售数量;订单状态;已完成;已取消;已退款",
    "ja": "店舗コード;伝票番号;取引日時;商品名;個数;ステータス;完了;ｷｬﾝｾﾙ;返品",
    "en": "STORE_NBR;TransactionNum;TRANSACTION_DT;Order Lines/Product;Qty;Status of order;Paid;Order voided;Refund",
}


def export(language):
    *header, paid, cancelled, refunded = HEADERS[language].split(";")
    rows = [
        ("a", 1, "tea", 1, paid),
        ("a", 1, "egg", 1, paid),
        ("a", 1, "egg", -1, paid),
        ("a", 1, "jam", 2, paid),
        ("a", 2, "bun", 1, cancelled),
        ("a", 3, "gin", 1, refunded),
        ("b", 1, "oil", 1, paid),
    ]
    return header, [[store, number, "2024-01-31", *rest] for store, number, *rest in rows]


def as_table(language):
    header, rows = export(language)
    return "".join(";".join(map(str, row)) + "\n" for row in [header, *rows])


@pytest.mark.parametrize("language", HEADERS)
def test_a_table_or_json_in_each_language_is_read_unaided(language):
    header, rows = export(language)
    records = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    for batch in from_file(as_table(language)), from_pipe(as_table(language)), from_file(records):
        assert (items(batch), times(batch), batch.rejected) == (TEA_JAM_OIL, [DAY, DAY], [])


@pytest.mark.parametrize("name", ["ProduktID", "ID_Produit", "Prod_ID", "produto_id", "製品 ID", "ID du produit"])
def test_the_order_and_the_joining_of_words_make_no_difference(name):
    assert names.meaning(name) == "id product"


def test_every_usual_name_means_itself():
    usual = tomllib.loads(Path(names.__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    lists = [entry["columns"] for entry in usual["not_a_sale"]]
    lists += ["@basket @store @till @customer @timestamp @date @time @item @name @quantity"]
    lists += ["@status @yes @blank @browsing @money"]
    phrases = names.phrases(" ".join(lists))
    assert [phrase for phrase in phrases if [names.meaning(phrase)] != names.usual(phrase)] == []


@pytest.mark.parametrize("name", ["Total products", "Artikelgewicht", "Precio del producto", "Orders", "Venta"])
def test_a_name_with_another_word_in_it_is_no_usual_one(name):
    assert names.present([name], names.ITEM + names.ITEM_LIST + names.BASKET) == []


@pytest.mark.parametrize("status", ["Partially refunded", "nicht storniert", "Non annulé"])
def test_a_status_with_another_word_in_it_is_a_sale(status):
    assert items(from_file(f"order,item,status\n1,tea,{status}\n")) == [["tea"]]


@pytest.mark.parametrize(("column", "yes", "no"), [("Storno", "Ja", "Nein"), ("Annulé", "oui", "non")])
def test_a_flag_in_another_language(column, yes, no):
    assert items(from_file(f"order,item,{column}\n1,tea,{no}\n1,egg,{yes}\n")) == [["tea"]]


def test_data_is_a_date_unless_it_holds_an_object():
    batch = from_topic(['{"itens": ["tea"], "data": "2024-01-31"}', '{"items": ["oil"], "data": {"a": 1}}'])
    assert (times(batch), batch.plan["--time-field"]) == ([DAY, None], "data")
    assert items(from_topic(['{"items": ["oil"], "data": [1]}'], time_format="epoch")) == [["oil"]]


def read_time(text):
    return TimeReader(InputSettings()).read(text)


@pytest.mark.parametrize("style", ["long", "full"])
@pytest.mark.parametrize("language", HEADERS)
def test_each_month_as_cldr_writes_it(language, style):
    for month in range(1, 13):
        text = format_date(date(2025, month, 4), style, language)
        assert read_time(f"{text} 14:05") == datetime(2025, month, 4, 14, 5, tzinfo=UTC).timestamp(), text


@pytest.mark.parametrize(
    "text",
    [
        "4. Mrz 2025 14:05 Uhr",
        "04-MÄR-2025 14:05",
        "mar. 4 mars 2025 à 14h05",
        "4 de marzo de 2025, 2:05 p. m.",
        "4 мар. 2025 г., 14:05",
        "2025年3月4日 14時05分",
        "2025年03月04日(火) 午後2:05",
        "２０２５/３/４ 下午2:05:00",
    ],
)
def test_dates_as_tills_write_them(text):
    assert read_time(text) == datetime(2025, 3, 4, 14, 5, tzinfo=UTC).timestamp()


def dated(*dates):
    return "order,item,date\n" + "".join(f"{at},tea,{text}\n" for at, text in enumerate(dates))


def days(batch):
    return sorted(f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}" for time in times(batch))


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize(
    "dates",
    [("24-01-15", "24-01-16"), ("24/01/15 9:00", "24/01/16 9:00"), ("15.01.24", "16.01.24"), ("15/01/24", "16/01/24")],
)
def test_the_end_of_a_date_that_moves_is_not_its_year(read, dates):
    assert days(read(dated(*dates))) == ["2024-01-15", "2024-01-16"]


def test_a_year_of_two_digits_over_new_year():
    assert days(from_file(dated("23-12-31", "24-01-02"))) == ["2023-12-31", "2024-01-02"]
    assert days(from_file(dated("01/02/24", "13/02/24"))) == ["2024-02-01", "2024-02-13"]


@pytest.mark.parametrize("text", ["24-01-15", "24/01/15"])
def test_one_day_with_a_year_at_either_end_is_asked_about(text):
    with pytest.raises(SettingsError, match="--time-format year-first"):
        from_file(dated(text, text))
    assert days(from_file(dated(text), time_format="year-first")) == ["2024-01-15"]
    assert days(from_file(dated(text), time_format="day-first")) == ["2015-01-24"]


def test_todays_date_needs_no_second_one():
    today = date.today()
    assert days(from_file(dated(f"{today:%y-%m-%d}"))) == [today.isoformat()]


@pytest.mark.parametrize(("text", "quantity"), [("2 шт.", 2), ("３個", 3), ("▲2", -2), ("1’234.5", 1234.5)])
def test_quantities_of_other_countries(text, quantity):
    assert parse_quantity(text) == quantity


@pytest.mark.parametrize(("name", "sold"), [("Menge", []), ("Количество", []), ("Qty", [["tea"]]), ("数量", [["tea"]])])
def test_the_language_of_a_quantity_says_what_its_comma_is(name, sold):
    assert items(from_file(f"order\titem\t{name}\n1\ttea\t1,250\n1\ttea\t-1.25\n")) == sold


GOODS = {
    "cp1250": ["Chleb żytni", "Masło", "Śmietana", "Ogórki"],
    "cp1251": ["чай", "хлеб", "молоко", "сыр"],
    "cp1252": ["crème brûlée", "£5 card", "Käse", "jamón"],
    "cp1254": ["Çay", "Şeker", "Yoğurt", "Zeytinyağı"],
    "gbk": ["苹果", "酸奶", "方便面", "矿泉水"],
    "cp932": ["おにぎり", "緑茶", "牛乳", "弁当"],
}


def sales_of(goods):
    return "order,item\n" + "".join(f"{order},{name}\n" for order in range(5) for name in goods)


@pytest.mark.parametrize("encoding", GOODS)
def test_names_in_a_code_page_come_out_as_written(encoding):
    assert items(from_file(sales_of(GOODS[encoding]).encode(encoding))) == [sorted(GOODS[encoding])] * 5


@pytest.mark.parametrize("goods", [["café"], GOODS["cp1251"], GOODS["gbk"]])
def test_a_damaged_byte_costs_only_its_line(goods):
    batch = from_file(sales_of(goods).encode() + b"9,ja\xffm\n")
    assert (items(batch), faults(batch)) == ([sorted(goods)] * 5, [(2 + 5 * len(goods), "bad_encoding")])


def test_json_is_utf_8_unless_another_encoding_is_named():
    data = '["café"]\n'.encode("cp1252")
    with pytest.raises(InputError, match=r"Line 1.*--encoding"):
        from_file(data)
    assert items(from_file(data, encoding="cp1252")) == [["café"]]
