"""Native menus and password prompts, which only a browser with a window has. xdotool is the mouse and the keyboard."""

import os
import subprocess
import time
from shutil import which
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.browser.steps import await_poll
from tests.web.shop import SUMMER, WINDOW, Shop, sales

RULE = "#view=rules&antecedent=tea&consequent=jam"


@pytest.fixture(scope="module")
def screen():
    """The environment of a program on a screen of its own."""
    if not all(map(which, ["chromium", "Xvfb", "xdotool"])):
        pytest.skip("needs chromium, Xvfb and xdotool on PATH")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1100x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


@pytest.fixture(scope="module")
def browser(screen):
    arguments = ["--disable-gpu", "--ozone-platform=x11", "--window-position=0,0", "--window-size=1100,800"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=which("chromium"), headless=False, args=arguments, env=screen)


@pytest.fixture
def xdotool(screen):
    return lambda *words: subprocess.run(["xdotool", *map(str, words)], env=screen, check=True)


def repeat_until(is_done, step):
    """The browser's own windows tell nobody when they are ready for input."""
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        step()


def test_ticks_go_on_after_a_menu_is_left_with_escape(open_page, xdotool):
    page = open_page(no_viewport=True)
    shop = Shop().sell(sales(SUMMER, WINDOW // 2))
    with shop.serving() as client:
        page.goto(f"{client.url}#view=rules")
        expect(page.locator("#period")).to_contain_text("200 baskets")
        menu = page.get_by_label("Trend")
        x, y = menu.evaluate("""menu => {
            const box = menu.getBoundingClientRect();
            return [screenX + box.x + 40, screenY + outerHeight - innerHeight + box.y + 15].map(Math.round);
        }""")

        def is_open():
            return menu.evaluate("menu => menu.matches(':open')")

        repeat_until(is_open, lambda: xdotool("mousemove", x, y, "mousedown", 1, "sleep", 0.6, "mouseup", 1))
        repeat_until(lambda: not is_open(), lambda: xdotool("key", "Escape", "sleep", 0.3))
        shop.sell(sales(SUMMER, 100))
        expect(page.locator("#period")).to_contain_text("300 baskets")


def test_a_link_to_a_rule_outlives_a_cancelled_prompt_and_a_change_of_token(open_page, xdotool, autumn):
    page = open_page(no_viewport=True)
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def answer_prompt(shown, *keys):
        def press():
            xdotool("mousemove", 550, 200, "sleep", 0.5, *keys)
            page.wait_for_timeout(500)

        repeat_until(shown, press)

    def sign_in(button, token):
        asked.clear()
        page.get_by_role("button", name=button).last.evaluate("button => setTimeout(() => button.click())")
        answer_prompt(lambda: any("main.js" in url for url in asked), "type", f"\t{token}\n")
        expect(page.get_by_role("dialog")).to_contain_text("tea → jam")
        expect(page.locator("#connection")).to_have_text("Live")

    with autumn.serving(web_token="sesame") as client:
        page.evaluate("url => setTimeout(() => location.assign(url))", client.url + RULE)
        answer_prompt(page.get_by_role("button", name="Try again").is_visible, "key", "Escape")
        sign_in("Try again", "sesame")
    with autumn.serving(web_token="barley", listen=urlsplit(client.url).port):
        expect(page.locator("#connection")).to_have_text("Signed out")
        await_poll(page)
        expect(page.get_by_role("dialog")).to_contain_text("password has changed")
        sign_in("Sign in", "barley")
