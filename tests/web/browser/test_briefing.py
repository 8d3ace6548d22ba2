"""The briefing, on the page and in the report, and how the report's reader narrows it."""

import csv
import json
import random
import re
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from streammine.cli.app import app
from tests.web.browser.steps import card, enter, fits_its_width
from tests.web.shop import NO_MILK, SUMMER, WINDOW, Shop, chain_out_of_milk, sales

FIRST_DAY, LAST_DAY = date(2023, 11, 1), date(2024, 3, 29)
OUT = {
    "wine": (date(2023, 12, 1), date(2024, 2, 20)),  # It is back only after the detector has let it go.
    "salt": (date(2023, 12, 10), date.max),
    "yeast": (date(2024, 1, 31), date(2024, 2, 10)),  # It is noticed only in February.
    "cheese": (date(2024, 3, 15), date.max),
    "matches": (date(2024, 3, 5), date.max),
}
PRICES = {"wine": 9, "cheese": 6, "lobster": 30}
PAIRS = [(f"left{number}", f"right{number}") for number in range(11)] + [("lobster", "lemon")]
CATEGORIES = {"cheese": "Deli", "lobster": "Deli", "lemon": "Deli"}
LOCAL = [f"local{number}" for number in range(22)]


class Sale(NamedTuple):
    day: date
    store: str
    items: list


@cache
def year_end():
    chance, made = random.Random(1), []
    for day in (FIRST_DAY + timedelta(number) for number in range((LAST_DAY - FIRST_DAY).days + 1)):
        for number in range(50):
            store = "port" if number % 5 == 0 else f"town {number % 7}"
            odds = {(item,): 0.25 * (not since <= day < until) for item, (since, until) in OUT.items()}
            odds |= dict.fromkeys(PAIRS, 0.05) | {(item,): 0.1 if store == "port" else 0.005 for item in LOCAL}
            items = [item for items, share in odds.items() if chance.random() < share for item in items]
            made.append(Sale(day, store, [*items, f"bread{chance.randrange(5)}"]))
    return made


def report_of(path, *flags):
    output = path.with_name(f"report{len(flags)}.html")
    with pytest.raises(SystemExit) as ending:
        app(["report", str(path), "--output", str(output), *flags])
    assert ending.value.code == 0
    return output.as_uri()


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("briefing") / "sales.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Receipt No", "Timestamp", "Store", "Item", "Category", "Quantity", "Net Sales"])
        for number, (day, store, items) in enumerate(year_end()):
            time = f"{day}T08:{number % 50:02}:00+10:00"
            rows = ([item, CATEGORIES.get(item, "Grocery"), 1, f"{PRICES.get(item, 1):.2f}"] for item in items)
            writer.writerows([number, time, store, *row] for row in rows)
    return path


@pytest.fixture(scope="module")
def address(export):
    return report_of(export)


def brief(page, heading):
    return page.locator(".brief", has=page.get_by_role("heading", name=heading))


def subjects(page, heading):
    return brief(page, heading).locator("li > p")


def takings(is_wanted):
    return f"{sum(PRICES.get(item, 1) for sale in year_end() for item in sale.items if is_wanted(sale, item)):,.2f}"


@pytest.mark.parametrize("scripts", [True, False])
def test_the_report_opens_on_its_period_and_on_money_with_or_without_scripts(open_page, address, scripts):
    page = open_page(java_script_enabled=scripts, viewport={"width": 320, "height": 640})
    page.goto(address)
    expect(page.locator("#plain")).to_have_count(0 if scripts else 1)
    figures = page.locator(".briefing .figures")
    expect(figures).to_be_in_viewport()
    expect(figures).to_contain_text(f"1 November 2023 to 29 March 2024in UTC+10:00Sales{takings(lambda *_: True)}")
    expect(subjects(page, "Largest changes").first).to_have_text("wine")
    expect(subjects(page, "Not selling")).to_have_text(["cheese", "matches"])  # Matches lost more baskets.
    expect(subjects(page, "Best together").first).to_have_text("lemon + lobster")
    expect(brief(page, "Best together")).to_contain_text("The top 3 of")
    loss = re.search(r"(\d+) expected", brief(page, "Not selling").inner_text())[1]
    figure = brief(page, "Not selling").locator("li > b").first.inner_text()
    assert int(re.sub(r"\D", "", figure)) == pytest.approx(int(loss) * PRICES["cheese"], abs=PRICES["cheese"])
    for ending in [
        r"wine: none sold from [^;]*2023[^;]*; sold again from 20 February 2024",
        r"salt: none sold from [^;]*2023[^;]*; none to the end",
        r"cheese: none sold since [^;]*March 2024[^;]*; none to the end",
    ]:
        expect(page.get_by_role("main")).to_contain_text(re.compile(ending))
    expect(page.get_by_role("main")).not_to_contain_text(re.compile("no longer followed", re.IGNORECASE))
    assert not scripts or fits_its_width(page)


def test_a_month_has_a_stock_out_that_was_noticed_after_it_and_only_its_own_sales(page, export):
    page.goto(report_of(export, "--from", "2024-01", "--to", "2024-01", "--top", "1"))
    expect(page.locator("#signals .line .product")).to_have_text(["wine", "salt", "yeast"])
    expect(subjects(page, "Not selling")).to_have_text(["salt", "yeast"])
    expect(page.locator(".briefing")).to_contain_text(f"Sales{takings(lambda sale, _: sale.day.month == 1)}")
    expect(page.locator("#bundles .line")).to_have_count(1)
    for category, item in [("Deli", "lobster"), ("Grocery", "left")]:
        page.get_by_label("Category").select_option(category)
        expect(page.locator("#bundles .line")).to_have_text([re.compile(item)])


def test_a_kind_a_month_and_a_store_can_be_chosen(page, address):
    page.goto(f"{address}#category=gone&month=1999-01")
    listed = page.locator("#signals .line .product")
    expect(listed).to_contain_text(["wine"])
    page.get_by_label("Month").select_option("2024-03")
    page.get_by_label("Kind of change").select_option("Stopped")
    expect(listed).to_have_text(["cheese", "matches"])
    page.get_by_label("Kind of change").select_option("Falling")
    expect(page.locator("#signals")).to_contain_text("No change fits this choice")
    page.go_back()
    expect(page.get_by_label("Kind of change")).to_have_value("stopped")
    expect(page.locator("#stores .line").first).to_contain_text(f"and {len(LOCAL) - 3} more")
    page.get_by_label("Find a store").select_option("port")
    expect(page.locator("#stores .line", has_text="local")).to_have_count(len(LOCAL))


def test_a_category_narrows_everything_and_a_cut_list_says_so_in_print(page, address):
    page.goto(address)
    page.emulate_media(media="print")
    expect(page.locator("#bundles").get_by_text(re.compile(r"The first 10 of \d\d\."))).to_be_visible()
    expect(page.locator("#stores").get_by_text("The first 6 of 8.")).to_be_visible()
    page.emulate_media(media="screen")
    page.get_by_label("Category").select_option("Deli")
    holding = sum(not CATEGORIES.keys().isdisjoint(sale.items) for sale in year_end())
    sold = takings(lambda _, item: item in CATEGORIES)
    expect(page.locator(".briefing .figures")).to_contain_text(re.compile(f"DeliSales{sold}.*Baskets{holding:,}Pro"))
    expect(subjects(page, "Not selling")).to_have_text(["cheese"])
    expect(page.locator("#stores")).not_to_contain_text("local")
    enter(page, "le")
    expect(card(page, "Goes with it").locator(".product").first).to_have_text("lobster")


def test_too_few_baskets_and_the_terminals_warnings_reach_the_reader(page, tmp_path):
    times = (f"2024-03-{1 + number // 6:02}T10:0{number % 6}:00Z" for number in range(90))
    baskets = ({"ts": time, "items": ["NONE", "milk"][: 1 + (time < "2024-03-12")]} for time in times)
    (tmp_path / "few.jsonl").write_text("".join(json.dumps(basket) + "\n" for basket in baskets))
    page.goto(report_of(tmp_path / "few.jsonl"))
    for part in brief(page, "Largest changes"), brief(page, "Not selling"), page.locator("#signals"):
        expect(part).to_contain_text("too few baskets to tell")
    expect(page.get_by_text("'NONE' counts as an item")).to_be_in_viewport()


def test_the_page_opens_on_the_briefing_in_baskets_where_there_is_no_money(page):
    baskets = sales(SUMMER, 2 * WINDOW) + sales(NO_MILK, WINDOW // 4, seed=2)
    with Shop().sell(baskets).serving() as client:
        page.goto(client.url)
        expect(page.locator("#view > :first-child .figures")).to_contain_text(f"Baskets{WINDOW}")
        expect(brief(page, "Not selling now")).to_contain_text(re.compile(r"baskets short.*milk.(\d+)None .*, \1 exp"))
        expect(page.locator(".briefing img")).to_have_count(0)
        subjects(page, "Not selling").get_by_text("milk").click()
        expect(card(page, "milk")).to_be_visible()


def test_the_pages_briefing_has_a_stores_own_sales_and_says_where_a_stop_holds(page):
    shop, _ = chain_out_of_milk()
    with shop.serving() as client:
        page.goto(client.url)
        expect(subjects(page, "Not selling")).to_have_text(["milk, across 6 stores"])
        in_window = re.match(r"[\d,]+", page.locator("#period strong").inner_text())[0]
        expect(page.locator(".briefing .figures")).to_contain_text(f"Baskets{in_window}Products")


def test_an_old_stop_is_not_denied_and_a_change_in_money_alone_is_named(page, tmp_path):
    rows = ["Receipt No,Timestamp,Store,Item,Net Sales"]
    for number, (day, store, items) in enumerate(year_end()):
        prices = {item: 1 for item in items if item not in ("cheese", "matches")}
        if "local0" in prices and store != "port":
            prices["local0"] = 100
        rows += [f"{number},{day}T08:{number % 50:02}:00,{store},{item},{price}.00" for item, price in prices.items()]
    (tmp_path / "sales.csv").write_text("\n".join(rows))
    page.goto(f"{report_of(tmp_path / 'sales.csv')}#shop=port")
    expect(brief(page, "Largest changes")).to_contain_text(re.compile("salt.*none to the end"))
    expect(brief(page, "Not selling")).to_contain_text("has stopped lately")
    figures = page.locator("#stores .line", has_text=re.compile(r"local[01]\D")).locator("b")
    expect(figures).to_have_text([re.compile(r"^-\d+% in money$"), re.compile(r"^\+[\d,]+%$")])
