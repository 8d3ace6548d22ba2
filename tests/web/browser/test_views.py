"""What each view shows."""

import random
import re
from pathlib import Path

from playwright.sync_api import expect

from streammine.model import Basket
from tests.web.browser.steps import card, chart_counts, enter, show
from tests.web.shop import AUTUMN, MARKUP, NO_MILK, SUMMER, WINDOW, Shop, chain_out_of_milk, sales

SLIDE = WINDOW // 4


def per_slide(baskets, *items):
    holding = [set(items) <= set(basket.items) for basket in baskets]
    return [sum(holding[start : start + SLIDE]) for start in range(0, len(holding), SLIDE)]


def test_it_opens_on_signals_and_bundles_with_true_counts_and_needs_no_flag(page):
    baskets = sales(SUMMER, 2 * WINDOW) + sales(NO_MILK, SLIDE, seed=2)
    with Shop(trend=False).sell(baskets).serving() as client:
        page.goto(client.url)
        signal = card(page, "Signals").get_by_role("listitem")
        expect(signal).to_have_text(re.compile(r"Stopped.*milk: none sold since basket \d+, \d+ expected"))
        assert chart_counts(signal) == per_slide(baskets[-WINDOW:], "milk")
        bundle = card(page, "Bundles").get_by_role("listitem").filter(has_text="tea")
        counts = per_slide(baskets[-WINDOW:], "tea", "jam")
        expect(bundle).to_contain_text(f"Together in {sum(counts)} baskets")
        assert chart_counts(bundle) == counts
        signal.get_by_role("button", name="milk").click()
        expect(card(page, "milk")).to_contain_text(f"In {sum(per_slide(baskets[-WINDOW:], 'milk'))} of 400 baskets")


def test_a_signal_that_has_left_the_window_has_no_chart(page):
    shop = Shop().sell(sales(SUMMER, 2 * WINDOW) + sales(NO_MILK, SLIDE, seed=2) + sales(SUMMER, 3 * WINDOW, seed=3))
    with shop.serving() as client:
        page.goto(client.url)
        told = r"0 standing.*Selling again · was stopped.*milk: selling again .*: none until basket .*, \d+ expected"
        expect(card(page, "Signals")).to_contain_text(re.compile(told))
        expect(card(page, "Signals").locator(".columns")).to_have_count(0)


def test_a_stop_marks_only_the_slides_without_sales(page):
    baskets = sales(SUMMER, 2 * WINDOW - 5) + sales(NO_MILK, SLIDE + 5, seed=2) + sales(SUMMER, SLIDE, seed=3)
    with Shop().sell(baskets).serving() as client:
        page.goto(client.url)
        expect(card(page, "Signals")).to_contain_text("selling again")
        marked = card(page, "Signals").locator(".marked")
        assert marked.evaluate_all("slides => slides.map(slide => slide.dataset.count)") == ["0"]


def test_a_signal_across_stores_has_the_counts_of_them_all(page):
    shop, days = chain_out_of_milk()
    with shop.serving() as client:
        page.goto(client.url)
        signal = card(page, "Signals").get_by_role("listitem")
        expect(signal).to_contain_text("milk, across 6 stores")
        assert chart_counts(signal) == [sum("milk" in basket.items for basket in day) for day in days[-12:]]


def test_a_rule_has_one_figure_for_its_change_and_true_counts_from_before_it_was_a_rule(page):
    rare = SUMMER | {("cranberries", "stuffing"): 0.01}
    baskets = sales(rare, 2 * WINDOW) + sales(AUTUMN, SLIDE, seed=1)
    counts = per_slide(baskets, "cranberries", "stuffing")
    with Shop(min_count=20).sell(baskets).serving() as client:
        page.goto(f"{client.url}#view=rules&item=stuffing&sort=count")
        change = f"{sum(counts[-8:-4])} → {sum(counts[-4:])}"
        expect(page.locator("tbody tr").first).to_contain_text(change)
        page.get_by_role("button", name="cranberries → stuffing", exact=True).click()
        dialog = page.get_by_role("dialog")
        expect(dialog.locator(".figures > div").first).to_contain_text(
            re.compile(f"{change}Baskets in the window before")
        )
        expect(dialog).not_to_contain_text("Growth")
        assert chart_counts(dialog) == counts[-4:]
        assert 0 < sum(counts[-4:-1]) < 20, "it sold before the last slide, and was no rule"
        expect(dialog.locator("figcaption")).to_contain_text("baskets in each 100")


def test_each_measure_is_defined_where_it_is_shown(page, client):
    page.goto(f"{client.url}#view=rules")
    expect(page.locator(".glossary dt")).to_have_count(7)
    expect(page.locator("thead button")).to_have_text(page.locator(".glossary dt").all_inner_texts())
    page.locator("tbody button").first.click()
    expect(page.locator("dialog .figures small")).to_have_text([re.compile(r"\w+ \w+ .*\.$")] * 7)
    expect(page.locator("dialog .figures > div", has_text="Adjusted lift").locator("strong")).to_contain_text(
        re.compile(r"\d")
    )


def test_the_table_searches_sorts_pages_and_downloads(page, client):
    by_count = [str(rule["count"]) for rule in client.json("/api/rules", sort="count")["rules"]]
    page.goto(f"{client.url}#view=rules")
    page.get_by_role("button", name="Baskets").click()
    expect(page.locator("tbody td:first-of-type")).to_have_text(by_count[:25])
    page.get_by_role("button", name="Next").click()
    expect(page.locator("tbody td:first-of-type")).to_have_text(by_count[25:50])
    page.go_back()
    expect(page.locator(".pager")).to_contain_text("Page 1 of")

    total = client.json("/api/rules", item=["0042", "milk"])["total"]
    page.get_by_label("Search the rules").press_sequentially("crème milk")
    expect(page.locator("tbody th")).to_have_text([re.compile("Crème fraîche")] * total)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(Path(download.value.path()).read_text(encoding="utf-8").splitlines()) == total + 1


def test_an_item_has_a_heading_for_each_side_and_all_of_its_rules_can_be_reached(page):
    baskets = [Basket(["bananas", f"fruit {number % 80}"]) for number in range(WINDOW)]
    with Shop(min_count=5).sell(baskets).serving() as client:
        page.goto(f"{client.url}#view=item&item=bananas")
        leading = card(page, "Products that lead to it")
        expect(leading.get_by_role("heading")).to_contain_text("80")
        expect(card(page, "Products that it leads to")).to_contain_text("None.")
        leading.get_by_role("button", name="Show all 80").click()
        expect(leading.get_by_role("listitem")).to_have_count(80)


def test_a_product_in_no_rule_has_companions_and_offers(page):
    baskets = sales(SUMMER, WINDOW - 3) + [Basket(["saffron", "rice"])] * 3
    with Shop().sell(baskets).serving() as client:
        assert client.json("/api/rules", item="saffron")["total"] == 0
        page.goto(f"{client.url}#view=item")
        enter(page, "saffron")
        expect(card(page, "Goes with it").get_by_role("listitem")).to_have_text(
            [re.compile("riceTogether in 3 baskets.*100%")]
        )
        show(page, "basket")
        enter(page, "saffron")
        expect(card(page, "Goes with it").get_by_role("listitem")).to_contain_text("In 3 of the 3 baskets with saffron")


def test_a_category_narrows_every_view(page, stocked):
    fruit = re.compile("berries|lemons")
    page.goto(stocked.url)
    expect(card(page, "Bundles")).to_contain_text("tea")
    page.get_by_label("Category").select_option("Fruit")
    expect(card(page, "Bundles").get_by_role("listitem")).to_have_text([fruit] * 2)
    expect(page.locator(".line").filter(has_not_text=fruit)).to_have_count(0)
    page.goto(f"{stocked.url}#view=item&item=milk&category=Fruit")
    expect(card(page, "Goes with it").locator(".line")).to_have_text([fruit] * 2)
    show(page, "basket")
    enter(page, "milk")
    expect(card(page, "Goes with it").locator("button.line")).to_have_text([fruit] * 2)
    total = stocked.json("/api/rules", category="Fruit")["total"]
    for view in ("rules", "plot"):
        show(page, view)
        expect(page.locator(".summary")).to_contain_text(f"{total} rules")


def test_signals_narrow_to_one_kind(page):
    later = NO_MILK | {("cranberries",): 0.5}
    with Shop().sell(sales(SUMMER | {("cranberries",): 0.05}, 2 * WINDOW) + sales(later, SLIDE)).serving() as client:
        page.goto(client.url)
        signals = card(page, "Signals").locator(".line")
        expect(signals).to_have_count(2)
        page.get_by_role("button", name="Stopped 1").click()
        expect(signals).to_have_text([re.compile("milk")])
        page.get_by_role("button", name="Rising 1").click()
        expect(signals).to_have_text([re.compile("cranberries")])
        page.get_by_role("button", name="All", exact=True).click()
        expect(signals).to_have_count(2)


def test_one_basket_or_a_chance_pairing_is_no_finding(page):
    with Shop().sell([*sales(SUMMER, WINDOW - 1), Basket(["saffron", "rice"])]).serving() as client:
        for place in ("view=item&item=saffron", "view=basket&basket=saffron"):
            page.goto(f"{client.url}#{place}")
            expect(page.locator(f"nav [data-{place.partition('&')[0]}]")).to_have_attribute("aria-current", "true")
            goes = card(page, "Goes with it")
            expect(goes).to_contain_text(
                re.compile("Nothing clearly sells with .* by more than chance.*too few to tell")
            )
            expect(goes).not_to_contain_text("100%")
        page.goto(f"{client.url}#view=item&item=tea")
        expect(goes.get_by_role("listitem")).to_have_text([re.compile("^jam")])
        goes.get_by_text("that may be chance", exact=False).click()
        expect(goes.get_by_role("listitem").filter(has_text="milk")).to_contain_text("chance.")
        expect(goes.locator(".share")).to_have_count(1)


def test_what_only_shares_large_baskets_is_no_offer(page):
    chance = random.Random(0)
    shelf = [f"tin {number}" for number in range(30)]
    baskets = [Basket(chance.sample(shelf, 1 if number % 5 else 20)) for number in range(WINDOW)]
    with Shop(min_count=WINDOW).sell(baskets).serving() as client:
        assert client.json("/api/recommend", item="tin 0")["items"][0]["lift"] > 3
        page.goto(f"{client.url}#view=basket&basket=tin 0")
        expect(card(page, "Goes with it")).to_contain_text("Nothing clearly sells with these")


def test_an_empty_offer_names_the_category(page, tmp_path):
    (catalog := tmp_path / "catalog.csv").write_text("sku,category\ntea,Drinks\nkite,Toys\n")
    with Shop(catalog=catalog).sell(sales(SUMMER, WINDOW)).serving() as client:
        page.goto(f"{client.url}#view=basket&basket=tea&category=Toys")
        expect(card(page, "Goes with it")).to_contain_text("Nothing else in Toys has sold with these")


def test_an_item_name_is_text_in_every_view(page, client):
    page.goto(client.url)
    expect(card(page, "Bundles")).to_be_visible()
    show(page, "item")
    page.locator("#picker input").fill("<img")
    expect(page.get_by_role("listbox")).to_contain_text(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(card(page, "Bundles")).to_contain_text(MARKUP)
    show(page, "basket")
    enter(page, "=1+1")
    expect(card(page, "Goes with it").locator("strong").first).to_have_text(MARKUP)
    show(page, "plot")
    enter(page, "<img")
    expect(page.locator(".summary")).to_contain_text(MARKUP)
    page.locator(".dot").first.hover(force=True)
    expect(page.get_by_role("tooltip")).to_contain_text(MARKUP)
    page.locator(".dot").first.click(force=True)
    expect(page.get_by_role("dialog").locator("table")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(1)
    expect(page).to_have_title("streammine")


def test_a_range_is_one_line_that_stays_open_and_a_stopped_item_is_marked(page):
    teas = ("green tea", "black tea")
    before = SUMMER | {(*teas, "scones"): 0.4}
    with (
        Shop(trend=False)
        .sell(sales(before, 2 * WINDOW) + sales(SUMMER | {("scones",): 0.4}, SLIDE, seed=2))
        .serving() as client
    ):
        page.goto(client.url)
        line = card(page, "Signals").locator(".line")
        expect(line).to_have_text(
            [re.compile(r"2 products of one range.* tea and .* tea: none sold since about basket")]
        )
        line.get_by_text("Each product").click()
        page.evaluate("""async () => {
            const {redraw} = await import("./dom.js");
            const details = document.querySelector(".line details");
            const closed = Object.assign(details.cloneNode(true), {open: false});
            redraw(details.parentNode, closed);
        }""")
        expect(line.get_by_text(re.compile(r"green tea: none sold since basket"))).to_be_visible()
        card(page, "Bundles").get_by_role("button", name="Show all").click()
        expect(card(page, "Bundles")).to_contain_text("Stopped: black tea and green tea")
