"""The page on a small screen."""

from playwright.sync_api import expect

from tests.web.browser.steps import VIEWS, fits_its_width, show


def test_findings_are_on_the_first_screen(phone, stocked):
    phone.goto(stocked.url)
    expect(phone.locator(".brief li").first).to_be_in_viewport(ratio=1)
    assert phone.locator("nav").bounding_box()["y"] < 0.2 * 720


def test_every_view_fits_320_pixels_with_labelled_figures_and_close_in_reach(phone, stocked):
    phone.set_viewport_size({"width": 320, "height": 480})
    phone.goto(f"{stocked.url}#basket=tea")
    for view in VIEWS:
        show(phone, view)
        assert fits_its_width(phone), view
        tab = phone.locator(f"nav [data-view={view}]").bounding_box()
        assert min(tab["width"], tab["height"]) >= 44, view
    show(phone, "rules")
    labels = (
        phone.locator("tbody tr")
        .first.locator("td")
        .evaluate_all("cells => cells.map(cell => getComputedStyle(cell, '::before').content)")
    )
    assert labels[:3] == ['"Baskets"', '"Confidence"', '"Adjusted lift"']
    phone.locator("tbody button").first.tap()
    phone.locator(".look-up").scroll_into_view_if_needed()
    assert fits_its_width(phone)
    expect(phone.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
