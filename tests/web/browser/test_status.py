"""What the page says of the daemon, and to whom."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from streammine.model import Basket
from streammine.output.rejects import RejectTotal
from streammine.web.status import DaemonState, ShardCoverage
from tests.runtime.conftest import compiled, start  # noqa: F401
from tests.web.browser.steps import await_poll, card
from tests.web.shop import SUMMER, WINDOW, Shop, chain_out_of_milk, sales


def test_it_is_honest_from_start_to_stop_and_back(page):
    shop = Shop()
    shop.daemon_state = DaemonState(ready=False)
    with shop.serving() as client:
        page.goto(client.url)
        expect(page.locator("#view")).to_contain_text("Starting")
        shop.daemon_state = DaemonState(ready=True, lag=1234)
        expect(page.locator("#view")).to_contain_text("Waiting for baskets")
        shop.sell(sales(SUMMER, 100))
        expect(page.locator("#period")).to_have_text("The latest 100 basketswindow 25% full1,234 messages behind")
        shop.daemon_state = DaemonState(ready=True, lag=0, rejected=[RejectTotal("bad_json", 7, "stdin line 9")])
        page.locator("#period").click()
        expect(page.locator("#facts")).to_contain_text("Kafka lagnone")
        expect(page.locator("#facts")).to_contain_text("7 recordsmostly as bad_json")
        expect(page.locator("#period")).to_have_text("The latest 100 basketswindow 25% full7 rejected")
    expect(page.locator("#connection")).to_have_text("Disconnected")
    shop.daemon_state = DaemonState(healthy=False, ready=True)
    with shop.serving(listen=urlsplit(client.url).port):
        expect(page.locator("#connection")).to_have_text("Stalled")


def test_cut_off_it_shows_no_store_under_anothers_name_and_a_restart_says_that_it_ended_the_pause(page):
    shop, _ = chain_out_of_milk()
    dialog = page.get_by_role("dialog")
    with shop.serving() as client:
        page.goto(f"{client.url}#view=rules&segment=99")
        page.get_by_role("button", name=re.compile(r"Show store \d")).click()
        page.get_by_label("store").select_option("2")
        expect(page.get_by_role("link", name="Download")).to_have_attribute("download", "rules-store-2-28-Nov-2023.csv")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename == "rules-store-2-28-Nov-2023.csv"
        page.get_by_role("button", name="Pause").click()
        await_poll(page)
        page.locator("tbody button").first.click()
        expect(dialog).to_contain_text("in the 12 days to 28 Nov 2023 · store 2")
    expect(dialog).to_contain_text("streammine is not answering")
    page.get_by_role("button", name="Close").click()
    page.get_by_label("store").select_option("3")
    expect(page.get_by_text("This will appear once")).to_be_visible()
    expect(page.locator("#view")).to_be_hidden()
    expect(page.locator("#period")).to_be_hidden()
    page.get_by_label("store").select_option("2")
    expect(page.locator("tbody tr").first).to_be_visible()
    with chain_out_of_milk()[0].serving(listen=urlsplit(client.url).port):
        expect(page.locator("#notices")).to_contain_text("The pause has ended")
        expect(page.locator("#connection")).to_have_text("Live")


def test_a_daily_slide_is_every_day(page):
    with Shop(window="7d", slide="1d").serving() as client:
        page.goto(client.url)
        expect(page.locator("#view")).to_contain_text("The window moves every day.")


def test_an_instance_says_how_many_of_the_shards_it_shows(page):
    shop = Shop()
    shop.daemon_state = DaemonState(ready=True, shards=ShardCoverage(0, 6))
    with shop.serving() as client:
        page.goto(client.url)
        expect(page.locator("#view")).to_contain_text("Standing by")
        shop.daemon_state = DaemonState(ready=True, shards=ShardCoverage(2, 6))
        shop.sell(sales(SUMMER, 100))
        expect(page.locator("#notices")).to_contain_text("This instance has 2 of 6 shards")
        shop.daemon_state = DaemonState(ready=True, shards=ShardCoverage(6, 6))
        expect(page.locator("#notices")).to_be_empty()


def test_a_window_without_rules_gives_todays_cause(page):
    shop = Shop(min_count=150, min_confidence=0.9).sell([Basket(["tea"])] * 100)
    with shop.serving() as client:
        page.goto(f"{client.url}#view=rules")
        expect(page.locator("#view .empty")).to_contain_text("No rules in this window")
        shop.sell([Basket(["tea"])] * 300)
        expect(page.locator("#view .empty")).to_contain_text("150 of the 400 baskets, as --min-count asks")
        shop.sell([Basket(items) for items in [["tea", "jam"], ["tea", "jam"], ["tea"], ["jam"]] * 100])
        expect(page.locator("#view .empty")).to_contain_text("none reaches --min-confidence 0.9")


def test_a_feed_whose_every_record_is_rejected_gives_the_reason(page, start):  # noqa: F811
    program = start("run", "--window", "7d", "--time-field", "ts", "--listen", "127.0.0.1:0")
    program.send('{"ts": "soon", "items": ["tea"]}\n' * 3)
    page.goto(program.wait_for_log(r"http://127\.0\.0\.1:\d+")[0])
    expect(page.locator("#view")).to_contain_text("Every record so far was rejected")
    expect(page.locator("#view")).to_contain_text(re.compile("3 records rejected as bad_time.*line 3.*soon"))


def test_a_browser_is_asked_for_the_token_and_gets_a_page_without_it(open_page, autumn):
    with autumn.serving(web_token="open sesame") as client:
        refused = open_page(http_credentials={"username": "", "password": "barley"})
        response = refused.goto(client.url)
        assert (response.status, response.headers["www-authenticate"].split()[0]) == (401, "Basic")
        expect(refused.get_by_role("heading")).to_have_text("This page needs a password")
        expect(refused.get_by_role("main")).to_have_css("text-align", "center")
        page = open_page(http_credentials={"username": "", "password": "open sesame"})
        page.goto(client.url)
        expect(card(page, "Bundles")).to_contain_text("stuffing")


def test_a_mistyped_address_gets_a_page_that_leads_home(page, client):
    page.goto(f"{client.url}api/rulez")
    expect(page.get_by_role("heading")).to_have_text("There is no such page")
    page.get_by_role("link").click()
    expect(card(page, "Bundles")).to_be_visible()


def test_segments_are_chosen_from_a_menu_that_opens_on_the_busiest(page):
    shop = Shop(segment_field="store").sell(sales(SUMMER, WINDOW, "9"))
    with shop.sell([Basket(["tea", "jam"], segment=store) for store in ["10", "1"] * 100]).serving() as client:
        page.goto(f"{client.url}#view=rules&search=lemons")
        expect(page.locator("tbody th").first).to_contain_text("lemons")
        expect(page.locator("#segment option")).to_have_text(["1", "9", "10"])
        page.get_by_label("store").select_option("10")
        expect(page.locator("#view")).to_contain_text("No rule matches")
