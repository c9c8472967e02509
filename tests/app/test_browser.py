"""The whole way through, in a real browser against a real server on loopback."""

import os
import shutil

import pandas as pd
import pytest
import xlsxwriter
from playwright.sync_api import expect, sync_playwright

RATES = {"弯头-1": 0.3, "直管-2": 0.1}


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    if chromium is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("There is no chromium on the PATH; install it to test the web page.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


@pytest.fixture
def workbook(tmp_path):
    """A cover sheet, a title, dates as Chinese text, an empty row, and two columns of thickness."""
    path = tmp_path / "测厚记录.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("说明").write(0, 0, "模拟数据")
        sheet = book.add_worksheet("数据")
        sheet.write(0, 0, "常减压装置测厚记录")
        sheet.write_row(2, 0, ["测点", "检测日期", "壁厚 (mm)", "复测壁厚 (mm)"])
        for place, (name, rate) in enumerate(RATES.items()):
            for year in range(6):
                wall = round(10 - rate * year + 0.01 * (-1) ** year, 2)
                cells = [name, f"{2018 + year}年3月5日", wall, wall - 0.5]
                sheet.write_row(3 + 7 * place + year, 0, cells)
    return path


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_untidy_workbook_becomes_a_report(page, server, workbook):
    process, address, scratch = server
    asked, faults = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda fault: faults.append(fault))

    page.goto(address)
    assert fits(page)
    with page.expect_navigation():
        page.get_by_label("Drop a file").set_input_files(workbook)
    expect(page.get_by_role("alert")).to_contain_text("复测壁厚")
    with page.expect_navigation():
        page.locator("#value").select_option("复测壁厚 (mm)")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert fits(page)
    page.get_by_label("Lower limit").fill("6")
    page.get_by_role("button", name="Run the assessment").click()

    report = page.frame_locator("iframe")
    report.locator("figure svg").first.wait_for()
    expect(report.locator("figure", has_text="弯头-1").first).to_be_visible()
    assert fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download workbook").click()
    table = pd.read_excel(download.value.path(), "Results", engine="calamine")
    assert table["asset"].tolist() == list(RATES)
    assert table["last_reading"].tolist() == pytest.approx([7.99, 8.99])

    assert not faults
    assert address.startswith("http://127.0.0.1:")
    assert all(url.startswith(address) for url in asked)
    assert list(scratch.rglob("*"))
    process.terminate()
    assert process.wait(20) == 0
    assert not list(scratch.rglob("*"))
