"""The web page in Firefox: the main path, Back, reload and printing.

Needs Firefox (Debian's firefox-esr), pdftotext and the marionette_driver package.
"""

import base64
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest
from marionette_driver import By, Wait, errors
from marionette_driver.marionette import Marionette

from wearcast.app.examples import EXAMPLES
from wearcast.catalogue import page_jobs

NAMES = [f"P-{number}" for number in range(101, 171)]


@pytest.fixture(scope="module")
def home():
    words = [sys.executable, "-m", "wearcast", "serve", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        yield re.search(r"http\S+", server.stdout.readline())[0]
        server.terminate()


@pytest.fixture(scope="module")
def firefox():
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    if not binary:
        pytest.fail("Install Firefox to run this test.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Firefox would otherwise fetch its settings and updates.
    offline = {"network.dns.disabled": True, "network.proxy.type": 0}
    browser = Marionette(
        port=port,
        bin=binary,
        headless=True,
        prefs=offline,
        gecko_log=os.devnull,
        startup_timeout=240,
    )
    browser.start_session()
    browser.timeout.implicit = 120
    yield browser
    browser.cleanup()


@pytest.fixture
def walls(tmp_path):
    lines = [
        f"{name},{year},{10 - (0.1 + place / 400) * year + 0.01 * (-1) ** year:.2f}"
        for place, name in enumerate(NAMES)
        for year in range(8)
    ]
    (tmp_path / "walls.csv").write_text("\n".join(["asset,time,value", *lines]))
    return str(tmp_path / "walls.csv")


@pytest.fixture
def settings(firefox, home, walls):
    """Firefox, on the settings of a file that it has just uploaded."""
    firefox.navigate(home)
    find(firefox, "input[type=file]").send_keys(walls)
    find(firefox, "#settings")
    return firefox


def find(browser, selector):
    """The element, once it is there. A page may be replaced while it is being searched."""
    wait = Wait(browser, 120, ignored_exceptions=errors.MarionetteException)
    return wait.until(lambda _: browser.find_element(By.CSS_SELECTOR, selector))


def run(browser, limit):
    find(browser, "#below").clear()
    find(browser, "#below").send_keys(limit)
    find(browser, ".actions .main").click()
    find(browser, "iframe")


def limit_of(report):
    with build_opener(ProxyHandler({})).open(f"{report}download/results.json") as answer:
        return json.load(answer)["assets"][0]["limit"]


def test_a_file_becomes_a_report(settings):
    assert "needs a limit" in find(settings, "[role=alert]").text
    run(settings, "5")
    assert limit_of(settings.get_url()) == 5
    settings.switch_to_frame(find(settings, "iframe"))
    assert "P-170" in find(settings, "table").text
    assert find(settings, "figure svg").rect["width"] > 100
    settings.switch_to_frame()


@pytest.mark.parametrize("job", page_jobs())
def test_every_job_runs_from_its_example(firefox, home, job):
    example = next(name for name, one in EXAMPLES.items() if one.command == job)
    firefox.navigate(home)
    find(firefox, f"button[value={example}]").click()
    find(firefox, ".actions .main").click()
    firefox.switch_to_frame(find(firefox, "iframe"))
    assert find(firefox, "figure svg").rect["width"] > 100
    firefox.switch_to_frame()


def test_back_finds_the_run_and_another_does_not_replace_it(settings):
    run(settings, "5")
    first = settings.get_url()
    settings.go_back()
    assert "Run 1" in find(settings, ".runs").text
    assert find(settings, "#below").get_property("value") == "5"
    run(settings, "4")
    assert (limit_of(first), limit_of(settings.get_url())) == (5, 4)


def test_the_same_file_can_be_chosen_again_after_back(settings, walls):
    first = settings.get_url()
    settings.go_back()
    assert find(settings, "#upload input").get_property("value") == ""
    find(settings, "#upload input").send_keys(walls)
    find(settings, "#settings")
    assert settings.get_url() != first


def test_reload_keeps_what_was_typed_and_the_report(settings):
    find(settings, "#below").send_keys("4.5")
    settings.refresh()
    find(settings, "#settings:not([aria-busy])")
    assert find(settings, "#below").get_property("value") == "4.5"
    find(settings, ".actions .main").click()
    find(settings, "iframe")
    settings.refresh()
    find(settings, "iframe")
    assert limit_of(settings.get_url()) == 4.5


def test_print_has_every_row_under_headings(settings, tmp_path):
    run(settings, "5")
    settings.navigate(find(settings, "#full").get_property("href"))
    printed = settings._send_message("WebDriver:Print", {}, key="value")
    (tmp_path / "report.pdf").write_bytes(base64.b64decode(printed))
    text = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    assert all(name in text for name in NAMES)
    tables = [page for page in text.split("\f") if len(re.findall(r"(?m)^ *P-\d+ .*\d$", page)) > 5]
    assert len(tables) > 1
    assert all(re.search(r"(?m)^ *Asset ", page) for page in tables)
