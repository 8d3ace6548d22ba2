"""The plot, by mouse, keyboard and finger."""

import json
import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.web.browser.steps import show
from tests.web.shop import AUTUMN, WINDOW, sales

CENTRES = """dots => dots.map(dot => {
    const box = dot.getBoundingClientRect();
    return {x: box.x + box.width / 2, y: box.y + box.height / 2, rule: dot.dataset.go, label: dot.ariaLabel};
})"""


def dots_of(page):
    page.locator(".dot").first.wait_for()
    return page.locator(".dot").evaluate_all(CENTRES)


def test_a_dot_is_named_where_it_is_and_leads_to_all_of_its_rules(page, client):
    page.goto(f"{client.url}#view=plot")
    dot = next(dot for dot in dots_of(page) if "more rules here" in dot["label"])
    more = int(re.search(r"(\d+) more rules", dot["label"])[1])
    page.mouse.move(dot["x"], dot["y"])
    tip = page.get_by_role("tooltip")
    expect(tip).to_have_text(dot["label"])
    expect(tip).to_be_in_viewport(ratio=1)
    assert abs(tip.bounding_box()["y"] - dot["y"]) < 80
    page.mouse.click(dot["x"], dot["y"])
    page.get_by_role("button", name=f"{more} more rules at this dot").click()
    expect(page.locator(".summary")).to_contain_text(f"{more + 1} rules")
    expect(page.locator("tbody tr")).to_have_count(min(25, more + 1))


def test_the_product_filter_of_the_table_carries_over_and_dots_are_stronger_in_the_dark(page, client):
    page.goto(f"{client.url}#view=rules&item=tea")
    show(page, "plot")
    expect(page.locator(".summary")).to_contain_text(f"{client.json('/api/rules', item='tea')['total']} ruleswith tea")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".dot.steady").first).to_have_css("fill-opacity", "0.75")


def test_on_a_phone_scrolled_to_the_end_every_tap_opens_its_dot(phone, client):
    phone.goto(f"{client.url}#view=plot")
    dots_of(phone)
    phone.evaluate("scrollTo(0, document.body.scrollHeight)")
    dots = dots_of(phone)
    assert len(dots) >= 20
    for dot in dots[:: len(dots) // 20][:20]:
        phone.touchscreen.tap(dot["x"], dot["y"])
        expect(phone.get_by_role("dialog")).to_be_visible()
        opened = parse_qs(urlsplit(phone.url).fragment)
        assert {side: opened[side] for side in ("antecedent", "consequent")} == json.loads(dot["rule"])
        phone.get_by_role("button", name="Close").tap()
        expect(phone.get_by_role("dialog")).to_be_hidden()


def test_the_keyboard_reaches_a_rules_two_by_two_table_and_comes_back(page, client):
    page.goto(f"{client.url}#view=plot&item=tea")
    dots_of(page)
    page.get_by_role("button", name="Stop showing only").focus()
    for key in ["Tab", "ArrowDown", "ArrowUp", "Enter"]:
        page.keyboard.press(key)
    both = sum("tea" in basket.items for basket in sales(AUTUMN, WINDOW, seed=1))
    cells = [both, 0, both, 0, WINDOW - both, WINDOW - both, both, WINDOW - both, WINDOW]
    expect(page.locator(".two-by-two tbody td")).to_have_text([str(cell) for cell in cells])
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("antecedent"))
    expect(page.locator(".dot").first).to_be_focused()
