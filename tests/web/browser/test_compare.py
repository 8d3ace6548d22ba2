"""The Compare view, and a product's substitutes."""

from playwright.sync_api import expect

from tests.shoppers.test_live import last_four_weeks, served_shop
from tests.web.browser.steps import card


def test_the_week_and_the_store_and_what_is_bought_instead(page, client):
    with served_shop(segment_field="store").serving() as chain:
        page.goto(f"{chain.url}#view=compare&segment=south")
        expect(card(page, "The last seven days").get_by_role("listitem").first).to_contain_text("coffee")
        bait = card(page, "store south").get_by_role("listitem").filter(has_text="bait")
        expect(bait).to_contain_text("only here")
        sales = last_four_weeks()
        south, north = (sales[sales.store == store] for store in ("south", "north"))
        here, there = (side.net_sales.sum() / side.receipt.nunique() for side in (south, north))
        expect(card(page, "store south")).to_contain_text(f"Sales a basket{here:.2f}{there:.2f} in the others")
        page.goto(f"{chain.url}#view=item&item=plain&segment=south")
        plain = south[south.sku == "plain"]
        figures = [f"{plain.net_sales.sum():,.2f}", str(plain.customer_id.nunique())]
        expect(card(page, "plain").locator(".figures strong")).to_have_text(figures)
        expect(card(page, "Bought instead")).to_contain_text("greek")
    page.goto(f"{client.url}#view=compare")
    expect(card(page, "The last seven days")).to_contain_text("need the time of each basket")
