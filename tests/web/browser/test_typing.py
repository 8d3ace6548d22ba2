"""Finding products by what people type, and choosing them."""

# ruff: noqa: RUF001

import re

import pytest
from playwright.sync_api import expect

from streammine.model import Basket
from tests.web.browser.steps import card, enter
from tests.web.shop import NO_MILK, SUMMER, WINDOW, Shop, sales

KELLOGGS = "KELLOGG\N{RIGHT SINGLE QUOTATION MARK}S FLAKES"
PAIRS = [
    *[["TOILET TISSUE", "DONUTS"], ["CREAM CHEESE", "JUICE"]] * 2,
    ["OLIVE OIL", "NUTS"],
    ["MOTOR OIL", "SPONGES"],
    ["ICE CREAM", "CONES"],
    ["0042", "berries"],
    [KELLOGGS, "MILK"],
]


@pytest.fixture(scope="module")
def grocer():
    with Shop().sell([Basket(PAIRS[number % len(PAIRS)]) for number in range(WINDOW)]).serving() as client:
        yield client


@pytest.fixture(scope="module")
def chain():
    north = sales(SUMMER, WINDOW, "north")
    south = [Basket(["stuffing", "cranberries"], segment="south")] * (WINDOW // 2)
    with Shop(segment_field="store").sell(north + south).serving() as client:
        yield client


def held(page):
    return page.locator(".held .chip")


def test_enter_takes_the_product_that_is_meant_or_offers_a_choice(page, grocer):
    page.goto(f"{grocer.url}#view=basket")
    enter(page, "NUTS")
    expect(held(page)).to_have_text(["NUTS ×"])
    enter(page, "oil")
    expect(page.get_by_role("listbox")).to_contain_text("Which one?")
    expect(page.get_by_role("listbox").locator("bdi")).to_have_text([re.compile(" OIL$")] * 2 + ["TOILET TISSUE"])
    page.get_by_role("option", name="OLIVE OIL").click()
    expect(held(page)).to_have_text(["NUTS ×", "OLIVE OIL ×"])


def test_a_search_finds_whole_names_whatever_their_accents_and_quotes(page, grocer):
    page.goto(f"{grocer.url}#view=rules")
    for typed, name in [("ice cream", "ICE CREAM"), ("creme fraiche", "Crème fraîche"), ("kellogg's", KELLOGGS)]:
        page.get_by_label("Search the rules").fill(typed)
        expect(page.locator("tbody th")).to_have_text([re.compile(name)] * 2)


def test_a_rule_is_found_as_the_table_writes_it(page, client):
    page.goto(f"{client.url}#view=rules")
    search = page.get_by_label("Search the rules")
    search.fill("“milk” + tea → jam")
    rules = client.json("/api/rules", item=["milk", "tea", "jam"])["rules"]
    total = sum(rule["consequent"] == ["jam"] for rule in rules)
    assert 0 < total < len(rules)
    expect(page.locator("tbody th")).to_have_text([re.compile("milk.*tea.* → jam")] * total)


def test_a_search_ranks_by_sales_keeps_to_the_category_and_tells_namesakes_apart(page, tmp_path):
    nogs = [f"n{number},EGG NOG {number},Drinks" for number in range(12)]
    rows = ["sku,name,category", "e1,LARGE EGGS,Dairy", "e2,LARGE EGGS,Dairy", "b,BACON,Meat", *nogs]
    (catalog := tmp_path / "catalog.csv").write_text("\n".join(rows))
    baskets = [["e1", "e2"]] * 100 + [["e1"]] * 60 + [[f"n{number}"] for number in range(12)] * 20
    with Shop(catalog=catalog).sell([Basket(items) for items in baskets]).serving() as client:
        page.goto(f"{client.url}#view=rules")
        expect(page.get_by_role("button", name="LARGE EGGS (e2) → LARGE EGGS (e1)")).to_be_visible()
        offered = page.get_by_role("listbox")
        enter(page, "egg")
        expect(offered).to_contain_text(re.compile("More match.*LARGE EGGSe1.*LARGE EGGSe2.*EGG NOG"))
        page.get_by_label("Category").select_option("Dairy")
        enter(page, "egg")
        expect(offered.get_by_role("option")).to_have_count(2)
        page.locator("#picker input").fill("bacon")
        expect(offered).to_contain_text(re.compile("None in Dairy.*BACON"))


def test_a_product_with_a_signal_and_no_sales_is_found(page):
    with Shop().sell(sales(SUMMER, 2 * WINDOW) + sales(NO_MILK, WINDOW, seed=2)).serving() as client:
        page.goto(f"{client.url}#view=item")
        enter(page, "milk")
        expect(card(page, "milk")).to_contain_text("None sold")
        expect(card(page, "Signals")).to_contain_text("milk: none sold since")


def test_an_item_that_one_store_refused_is_tried_afresh_in_another(page, chain):
    page.goto(f"{chain.url}#view=basket&segment=north")
    enter(page, "stuffing")
    expect(page.get_by_role("listbox")).to_have_text("No product has that name or code.")
    page.get_by_label("store").select_option("south")
    expect(card(page, "In the basket")).to_contain_text("+ cranberries")
    page.locator("#picker input").press("Enter")
    expect(held(page)).to_have_text(["stuffing ×"])


def test_a_catalog_item_keeps_its_name_as_a_filter_and_in_a_store_that_never_sold_it(page, chain):
    page.goto(f"{chain.url}#view=rules&basket=0042")
    enter(page, "creme")
    expect(page.locator(".summary .chip")).to_have_text("with Crème fraîche ×")
    page.get_by_label("store").select_option("south")
    expect(page.locator("#view")).to_contain_text("No rule matches")
    expect(page.locator(".summary .chip")).to_have_text("with Crème fraîche ×")
    page.locator("nav [data-view=basket]").click()
    expect(held(page)).to_have_text(["Crème fraîche ×"])
    expect(card(page, "In the basket")).to_contain_text("Not sold in this window: Crème fraîche")


@pytest.mark.parametrize("delay", [0, 250])
def test_a_double_click_takes_out_one_item(page, grocer, delay):
    page.goto(f"{grocer.url}#view=basket&basket=NUTS&basket=MILK&basket=CONES")
    held(page).first.hover()
    for click_count in (1, 2):
        page.mouse.down(click_count=click_count)
        page.mouse.up(click_count=click_count)
        page.wait_for_timeout(delay)
    expect(held(page)).to_have_text(["MILK ×", "CONES ×"])
    expect(page).to_have_url(re.compile("basket=MILK&basket=CONES"))
