"""The report, opened from disk."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.report.export import DAYS, GONE, HOSTILE, NAMES, baskets, write_export
from tests.runtime.program import until
from tests.web.browser.steps import card, chart_counts, enter, fits_its_width
from tests.web.test_item_index import ITEMS, SEARCH
from tests.web.test_item_index import NAMES as MATCHED_NAMES


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    export = write_export(folder / "<b>sales.csv")
    subprocess.run([sys.executable, "-m", "streammine", "report", export, "--output", folder / "r.html"], check=True)
    return (folder / "r.html").as_uri()


def per_day(*items):
    return [sum(set(items) <= basket.items for basket in baskets() if basket.day == day) for day in range(DAYS)]


def test_it_loads_nothing_and_names_stay_text(page, address):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    expect(card(page, "Bundles").first).to_contain_text(HOSTILE)
    expect(page.locator("#signals")).to_contain_text(f"{NAMES[GONE]}: none sold")
    expect(page.locator("#stores")).to_contain_text("<i>harbour")
    enter(page, "<img")
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    expect(page).to_have_title("<b>sales.csv")
    expect(page.locator("img, i, h1 b")).to_have_count(1)
    assert [url for url in requests if not url.startswith("data:")] == [address]


@pytest.mark.parametrize(("since", "is_earlier"), [("2024-02-26T00:00:00Z", True), ("2024-03-01T00:00:00Z", False)])
def test_the_timeline_says_when_its_first_bar_has_changes_from_before_the_period(page, address, since, is_earlier):
    page.goto(address)
    slides = [{"start": "2024-03-01T00:00:00Z", "end": "2024-03-02T00:00:00Z"}]
    report = {"slides": slides, "calendar": {"slide": "1d", "timezone": "UTC"}}
    draw = "async (given) => (await import('timeline.js')).timeline(...given).textContent"
    caption = page.evaluate(draw, [[{"kind": "rising", "slide": 0, "since": since}], report])
    assert ("earlier ones in the first bar" in caption) == is_earlier


def test_the_timeline_a_product_and_back(page, address):
    page.goto(address)
    signals = page.locator("#signals .line")
    expect(signals).to_have_count(2)
    page.get_by_role("button", name=re.compile(": 1 stopped")).click()
    expect(signals).to_have_count(1)
    assert chart_counts(signals) == per_day(GONE)[-len(chart_counts(signals)) :]
    signals.scroll_into_view_if_needed()
    left_at = page.evaluate("scrollY")
    signals.get_by_role("button").click()
    expect(page.get_by_role("heading", name=NAMES[GONE])).to_be_in_viewport()
    assert chart_counts(card(page, NAMES[GONE])) == per_day(GONE)
    page.go_back()
    until(lambda: page.evaluate("scrollY") == left_at)


def test_a_look_up_gives_companions_and_a_category_narrows(page, address):
    page.goto(address)
    enter(page, "creme fraiche")
    both = sum(per_day("C1", "B1"))
    expect(card(page, "Goes with it").get_by_role("listitem").first).to_contain_text(
        f"BerriesTogether in {both:,} baskets"
    )
    page.get_by_label("Category").select_option("Dairy")
    expect(card(page, "Goes with it")).to_contain_text("No product in Dairy")
    expect(page.locator("#bundles .line")).to_have_text([re.compile("Crème fraîche")])
    expect(page.locator("#signals")).to_contain_text("Nothing in Dairy changed")
    expect(page.locator("#briefing")).to_contain_text("Narrowed toDairy")


def test_its_search_grades_as_the_apis_does(page, address):
    page.goto(address)
    products = [{"item": item, "name": MATCHED_NAMES.get(item, item)} for item in ITEMS]
    search = """async ([products, typed]) => {
        const {Report} = await import("data.js");
        return Object.fromEntries(new Report({products}).search(typed).map(({item, match}) => [item, match]));
    }"""
    for typed in ["oil", "ice cream", "creme  FRAICHE", "kellogg's", "boeuf semi-dry", "42", "茶", "(oil", "\\"]:
        assert page.evaluate(search, [products, typed]) == SEARCH.matches(typed), typed


def test_it_fits_a_phone_and_prints_without_its_controls(phone, address):
    phone.set_viewport_size({"width": 320, "height": 640})
    phone.goto(address)
    phone.locator(".line").first.wait_for()
    assert fits_its_width(phone)
    phone.emulate_media(media="print", color_scheme="dark")
    expect(phone.locator("#picker")).to_be_hidden()
    expect(phone.locator(".line").first).to_be_visible()
    expect(phone.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_preview_that_runs_no_script_shows_the_findings_as_text(open_page, address):
    page = open_page(java_script_enabled=False)
    page.goto(address)
    expect(page.get_by_role("main")).to_contain_text(f"{NAMES[GONE]}: none sold")
    expect(page.get_by_role("main")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(1)
