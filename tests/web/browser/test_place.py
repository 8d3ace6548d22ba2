"""The reader's place: through ticks, through a pause, and through Back."""

import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from streammine.model import Basket
from streammine.web.snapshot import SHOWN_SECONDS
from tests.web.browser.steps import await_poll, card, chart_counts, show
from tests.web.shop import AUTUMN, SUMMER, WINDOW, Shop, chain_out_of_milk, chain_sales, sales


@pytest.fixture
def summer():
    """A shop that the test may change, and its address."""
    shop = Shop().sell(sales(SUMMER, WINDOW))
    with shop.serving() as client:
        yield shop, client


def count_of(page, rule):
    return page.locator("tr", has=page.get_by_role("button", name=rule, exact=True)).locator("td").first


def test_a_pause_holds_the_figures_for_opening_sorting_and_downloading(page, summer):
    shop, client = summer
    paused = client.json("/api/rules", search="lemons", sort="count")["rules"]
    page.goto(f"{client.url}#view=rules&search=lemons")
    expect(page.locator("tbody tr")).to_have_count(len(paused))
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#connection")).to_have_text("Paused")
    await_poll(page)
    shop.latest.pinned._clock = lambda: time.monotonic() + 2 * SHOWN_SECONDS
    shop.sell(sales(AUTUMN, 2 * WINDOW))
    await_poll(page)

    page.get_by_role("button", name="Baskets").click()
    expect(page.locator("tbody td:first-of-type")).to_have_text([str(rule["count"]) for rule in paused])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(Path(download.value.path()).read_text(encoding="utf-8").splitlines()) == len(paused) + 1
    page.get_by_role("button", name="ice → lemons", exact=True).click()
    expect(page.locator(".two-by-two tbody td").first).to_have_text(str(paused[0]["count"]))
    expect(page.get_by_role("dialog")).not_to_contain_text("No longer")
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#view")).to_contain_text("No rule matches")


def test_a_pause_holds_the_chart_across_stores_and_the_other_stores(page):
    shop, _ = chain_out_of_milk()
    with shop.serving() as client:
        counts = [slide["count"] for slide in client.json("/api/counts", item="milk")["slides"]]
        page.goto(f"{client.url}#view=rules&segment=0")
        expect(page.locator("#period")).to_contain_text("to 28 Nov 2023")
        page.get_by_role("button", name="Pause").click()
        await_poll(page)
        shop.sell(chain_sales(14, sales(SUMMER, 120))).flush()

        show(page, "findings")
        assert chart_counts(card(page, "Signals")) == counts
        page.get_by_label("store").select_option("1")
        await_poll(page)
        expect(page.locator("#period")).to_contain_text("to 28 Nov 2023")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#period")).to_contain_text("to 29 Nov 2023")


def test_a_selection_holds_the_view_and_says_so(page, summer):
    shop, client = summer
    page.goto(f"{client.url}#view=rules&item=tea&sort=count")
    count = count_of(page, "tea → jam")
    before = count.inner_text()
    count.select_text()
    shop.sell(sales({("tea", "jam"): 1}, 100))
    await_poll(page)
    expect(page.locator("#connection")).to_have_text("Held for your selection")
    assert page.evaluate("String(getSelection())") == before == count.inner_text()
    page.evaluate("getSelection().removeAllRanges()")
    expect(count).not_to_have_text(before)
    expect(page.locator("#connection")).to_have_text("Live")


def test_a_tick_keeps_the_scroll_position_and_the_focus_even_if_the_view_gets_shorter(page, summer):
    shop, client = summer
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(f"{client.url}#view=rules&sort=count")
    count = count_of(page, "tea → jam")
    before = count.inner_text()
    page.get_by_role("button", name="tea → jam", exact=True).focus()
    page.evaluate("scrollTo(0, 600)")
    shop.sell(sales({("tea", "jam"): 1}, 100))
    expect(count).not_to_have_text(before)
    expect(page.get_by_role("button", name="tea → jam", exact=True)).to_be_focused()
    assert page.evaluate("scrollY") == 600
    shop.sell(sales({("tea", "jam"): 1}, WINDOW))
    expect(page.locator("tbody tr")).to_have_count(2)
    assert page.evaluate("scrollY") == 600


def test_a_product_opens_in_a_new_tab_or_takes_the_focus(page, client):
    page.goto(client.url)
    tea = card(page, "Bundles").get_by_role("button", name="tea").first
    with page.context.expect_page() as opened:
        tea.click(modifiers=["Control"])
    expect(opened.value).to_have_url(re.compile("item=tea"))
    opened.value.close()
    assert "item" not in page.url
    tea.press("Enter")
    expect(page.get_by_role("heading", name="tea")).to_be_focused()
    page.go_back()
    expect(card(page, "Signals")).to_be_visible()


def test_selecting_a_dialogs_title_leaves_it_open(page, client):
    page.goto(f"{client.url}#view=rules&antecedent=tea&consequent=jam")
    page.locator("#detail-title").hover()
    page.mouse.down()
    page.mouse.move(5, 5)
    page.mouse.up()
    await_poll(page)
    expect(page.get_by_role("dialog")).to_be_visible()
    page.mouse.click(5, 5)
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_wrong_address_is_put_right_and_says_so(page, stocked):
    for wrong in ("sort=best", "page=0", "page=x", "category=Toys", "segment=9", "trend=up", "antecedent=tea"):
        page.goto(f"{stocked.url}#view=rules&{wrong}")
        expect(page.locator("#notices")).to_contain_text("{} “{}”".format(*wrong.split("=")))
        expect(page.locator("tbody tr")).to_have_count(25)
        assert page.url.endswith("#view=rules")


def test_show_more_keeps_the_place(page):
    baskets = [Basket([f"cup {number % 30}", f"saucer {number % 30}"]) for number in range(WINDOW)]
    with Shop().sell(baskets).serving() as client:
        page.set_viewport_size({"width": 1280, "height": 400})
        page.goto(client.url)
        more = card(page, "Bundles").get_by_role("button", name="Show more")
        more.scroll_into_view_if_needed()
        lines = card(page, "Bundles").get_by_role("listitem")
        before = lines.nth(4).bounding_box()
        more.click()
        expect(lines).to_have_count(25)
        assert page.evaluate("scrollY") > 0
        assert lines.nth(4).bounding_box() == before


def test_next_shows_the_top_of_the_new_page(page, client):
    page.goto(f"{client.url}#view=rules")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("Page 2 of")
    expect(page.locator("tbody tr").first).to_be_in_viewport()


def test_back_after_closing_rules_leads_to_the_screen_before(page, client):
    page.goto(client.url)
    show(page, "rules")
    for row, close in enumerate(
        [page.get_by_role("button", name="Close").click, lambda: page.keyboard.press("Escape")]
    ):
        page.locator("tbody button").nth(row).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        close()
        expect(page.get_by_role("dialog")).to_be_hidden()
    page.go_back()
    expect(card(page, "Bundles")).to_be_visible()


def test_back_with_the_cursor_in_the_search_box_takes_the_box_along(page, client):
    page.goto(f"{client.url}#view=rules")
    search = page.get_by_label("Search the rules")
    search.click()
    search.press_sequentially("tea")
    expect(page.locator(".summary")).to_contain_text(f"{client.json('/api/rules', item='tea')['total']} rules")
    page.go_back()
    expect(page.locator(".summary")).to_contain_text(f"{client.json('/api/rules')['total']} rules")
    expect(search).to_be_focused()
    expect(search).to_have_value("")
