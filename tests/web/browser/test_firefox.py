"""The main views in Debian's Firefox. Playwright drives only its own build, so Mozilla's Marionette drives this one."""

import subprocess
from shutil import which

import pytest
from marionette_driver import By, Keys, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette

PATIENCE = 90


@pytest.fixture
def firefox(tmp_path):
    program = which("firefox-esr") or which("firefox")
    if not program:
        pytest.skip("needs firefox-esr on PATH")
    (tmp_path / "user.js").write_text('user_pref("marionette.port", 0);\n')
    port_file = tmp_path / "MarionetteActivePort"
    # Offline, it still reaches loopback.
    command = [program, "--headless", "--offline", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = Wait(None, PATIENCE).until(lambda _: port_file.exists() and port_file.read_text())
            driver = Marionette(port=int(port))
            driver.start_session()
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def test_the_main_views_and_a_rule(firefox, stocked):
    def showing(selector, text=""):
        def found(_):
            elements = firefox.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in elements if each.is_displayed() and text in each.text), None)

        wait = Wait(firefox, PATIENCE, ignored_exceptions=(NoSuchElementException, StaleElementException))
        return wait.until(found, message=f"no {selector} with {text!r}")

    firefox.navigate(stocked.url)
    showing(".bundle .product", "stuffing").click()
    showing(".companion", "cranberries")
    showing("nav button", "Basket").click()
    showing(".card", "In the basket")
    showing("#picker input").send_keys("tea", Keys.ENTER)
    showing("button.line", "jam")
    showing("nav button", "Compare").click()
    showing(".card", "The last seven days")
    showing("nav button", "Plot").click()
    showing(".plot .dot")
    showing("nav button", "Rules").click()
    showing("#search").send_keys("tea → jam")
    showing(".summary", f"{stocked.json('/api/rules', search='tea → jam')['total']} rules")
    showing("tbody button", "jam").click()
    showing("dialog .two-by-two", "With jam")
    showing("#close-detail").click()
    showing("#connection", "Live")
