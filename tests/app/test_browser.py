"""The page as its users meet it: one real browser, and a server on loopback."""

import io
import json
import logging
import os
import re
import shutil
import threading

import pandas as pd
import pytest
import xlsxwriter
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from wearcast.app.web.pages import create_app
from wearcast.app.web.uploads import Workspaces

LOG = "asset,time,event\nfast,3.5,replacement\n"


@pytest.fixture(scope="module")
def context():
    chromium = shutil.which("chromium")
    if chromium is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("There is no chromium on the PATH; install it to test the web page.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-gpu"]
        )
        context = browser.new_context(viewport={"width": 390, "height": 800})
        context.set_default_timeout(60_000)
        yield context
        browser.close()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = create_app(Workspaces(tmp_path_factory.mktemp("uploads")))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/"
    server.shutdown()


@pytest.fixture(scope="module")
def tab(context):
    return context.new_page()


@pytest.fixture
def page(tab, home):
    """The first screen. A test fails if a script does, or if anything outside is fetched."""
    faults = []

    def outside(request):
        if not request.url.startswith(home):
            faults.append(request.url)

    def failed(fault):
        faults.append(fault)

    tab.on("request", outside), tab.on("pageerror", failed)
    tab.goto(home)
    yield tab
    tab.remove_listener("request", outside), tab.remove_listener("pageerror", failed)
    assert not faults


def file(content, name="readings.csv"):
    data = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def workbook(name, **sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"strings_to_numbers": True}) as book:
        for title, text in sheets.items():
            sheet = book.add_worksheet(title)
            for place, line in enumerate(text.splitlines()):
                sheet.write_row(place, 0, line.split(","))
    return file(data.getvalue(), name)


def choose(page, *files):
    with page.expect_navigation():
        page.get_by_label("Drop your files").set_input_files(files)


def settled(page):
    """Wait until the server has what the form holds, and the page shows the answer."""
    page.locator("#settings:not([aria-busy])").wait_for()


def run(page, limit="5"):
    if limit:
        page.get_by_label("Lower limit").fill(limit)
    page.get_by_role("button", name="Run the assessment").click()
    page.locator("iframe").wait_for()


def results(page):
    link = page.get_by_role("link", name="JSON").evaluate("link => link.href")
    return json.loads(page.request.get(link).body())


def rows(page):
    return {row["asset"]: row for row in results(page)["assets"]}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_untidy_workbook_becomes_a_report_on_a_phone(page):
    lines = ["常减压装置测厚记录", "", "测点,检测日期,壁厚 (mm),复测壁厚 (mm)"]
    for name, rate in {"弯头-1": 0.3, "直管-2": 0.1}.items():
        for year in range(6):
            wall = 10 - rate * year + 0.01 * (-1) ** year
            lines.append(f"{name},{2018 + year}年3月5日,{wall:.2f},{wall - 0.5:.2f}")
        lines.append("")
    assert fits(page)
    choose(page, workbook("测厚记录.xlsx", 说明="模拟数据", 数据="\n".join(lines)))
    page.locator("#job-assess").check()
    settled(page)
    expect(page.get_by_role("alert")).to_contain_text("复测壁厚")
    page.locator("#value").select_option("复测壁厚 (mm)")
    settled(page)
    assert fits(page)
    run(page, "6")
    expect(page.frame_locator("iframe").get_by_text("弯头-1").first).to_be_visible()
    assert fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download workbook").click()
    assert download.value.suggested_filename == "测厚记录-results.xlsx"
    table = pd.read_excel(download.value.path(), "Results", engine="openpyxl")
    assert table["last_reading"].tolist() == pytest.approx([7.99, 8.99])


def test_text_among_numbers_is_answered_on_the_page(page, walls):
    choose(page, file(walls().replace("9.49", "ND")))
    question = page.locator(".field", has=page.get_by_role("alert"))
    expect(question).to_contain_text("ND")
    expect(question).not_to_contain_text(re.compile("`|--"))
    question.get_by_role("checkbox").check()
    settled(page)
    run(page)
    assert any("ND" in note["message"] for note in results(page)["notes"])


def test_a_corrected_file_keeps_the_settings(page, walls):
    choose(page, file(walls().replace("9.49", "ND")))
    page.get_by_label("Lower limit").fill("4.5")
    with page.expect_file_chooser() as dialog:
        page.get_by_label("Replace readings.csv").click()
    settled(page)  # The limit is sent while the dialog is open.
    dialog.value.set_files(file(walls(), "mended.csv"))
    expect(page.get_by_role("heading", level=1)).to_have_text("mended.csv")
    expect(page.get_by_role("alert")).to_have_count(0)
    run(page, None)
    assert rows(page)["fast"]["limit"] == 4.5


def test_the_same_file_can_be_chosen_again_after_back(page, walls):
    choose(page, file(walls()))
    page.go_back()
    assert page.get_by_label("Drop your files").input_value() == ""
    choose(page, file(walls()))
    expect(page.get_by_role("heading", level=1)).to_have_text("readings.csv")


def test_files_dropped_together_are_all_used(page, walls):
    header, *lines = walls().splitlines()
    files = {
        "old.csv": "\n".join([header, *lines[:8]]),
        "new.csv": "\n".join([header, *lines[8:]]),
        "log.csv": LOG,
    }
    dropped = page.evaluate_handle(
        """files => {
          const all = new DataTransfer();
          for (const [name, text] of Object.entries(files)) all.items.add(new File([text], name));
          return all;
        }""",
        files,
    )
    with page.expect_navigation():
        page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.get_by_label("What log.csv holds")).to_have_value("events")
    run(page)
    assert rows(page).keys() == {"fast", "slow"}
    assert {one["name"] for one in results(page)["inputs"]} == files.keys()


def test_each_run_keeps_its_own_address_and_files(page, context, walls):
    choose(page, file(walls()))
    settings = page.url
    run(page, "5")
    other = context.new_page()
    other.goto(settings)
    other.locator("#value").select_option("value")
    run(other, "4")
    assert rows(other)["fast"]["limit"] == 4
    other.close()
    assert rows(page)["fast"]["limit"] == 5
    page.reload()
    assert rows(page)["fast"]["limit"] == 5
    page.get_by_role("button", name="Change settings").click()
    expect(page.get_by_label("Lower limit")).to_have_value("5")


def test_a_run_outlives_back_and_the_next_change(page, walls, held):
    choose(page, file(walls()))
    page.get_by_label("Lower limit").fill("5")
    page.get_by_role("button", name="Run the assessment").click()
    page.locator("progress").wait_for()
    page.go_back()
    expect(page.locator(".runs")).to_contain_text("still working")
    page.locator("#value").select_option("value")
    settled(page)
    held.set()
    expect(page.locator(".runs")).to_contain_text("done")
    page.get_by_role("link", name="Run 1").click()
    assert rows(page)["fast"]["limit"] == 5


def test_a_typed_limit_survives_a_reload(page, walls):
    choose(page, file(walls()))
    page.get_by_label("Lower limit").press_sequentially("4.5")
    page.reload()
    settled(page)
    expect(page.get_by_label("Lower limit")).to_have_value("4.5")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_steps_are_links_and_deleting_asks_first(page, walls, home):
    choose(page, file(walls()))
    run(page)
    report, steps = page.url, page.get_by_role("navigation")
    for step in ("File", "Settings", "Report"):
        steps.get_by_role("link", name=step).click()
        expect(steps.locator("[aria-current]")).to_have_text(step)
    assert page.url == report
    page.get_by_role("link", name="Finish and delete").click()
    expect(page.get_by_role("heading")).to_contain_text("Delete your files and reports?")
    assert page.request.get(report).ok
    page.get_by_role("button", name="Delete them").click()
    page.wait_for_url(home)
    assert page.request.get(report).status == 404


def test_a_missing_limit_is_asked_for_in_plain_view(page, walls):
    choose(page, file(walls()))
    with page.expect_navigation():
        page.get_by_role("button", name="Run the assessment").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a limit")
    box, bar = (page.locator(part).bounding_box() for part in ("#below", ".actions"))
    assert 0 < box["y"] < bar["y"] - box["height"]
    page.get_by_label("There is no limit").check()
    run(page, None)
    assert rows(page)["fast"]["limit"] is None


def test_arrow_keys_in_a_menu_stay_on_the_page(page, walls):
    choose(page, file(walls()))
    menu = page.locator("#value").element_handle()
    menu.focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
        settled(page)
    assert menu.evaluate("menu => menu === document.activeElement && menu.value") == "value"


def test_events_in_a_column_and_a_file_are_asked_about(page, walls):
    choose(page, file(walls().replace("\n", ",\n").replace(",\n", ",work\n", 1)))
    page.get_by_text("More settings").click()
    page.locator("#events").select_option("work")
    page.get_by_label("Events: a file").set_input_files(file(LOG, "log.csv"))
    expect(page.get_by_role("alert")).to_contain_text('"log.csv" and "work"')
    page.locator("#events").select_option("")
    run(page)
    assert [one["name"] for one in results(page)["inputs"]] == ["readings.csv", "log.csv"]


def test_a_workbook_with_two_sheets_of_readings_supplies_its_events(page, walls):
    sheets = {"North": walls(), "South": walls(("c", "d")), "Events": LOG.replace("3.5", "7.5")}
    choose(page, workbook("site.xlsx", **sheets))
    page.get_by_label("Sheet", exact=True).select_option("North")
    page.get_by_text("More settings").click()
    page.get_by_label("Events: a sheet").select_option("Events")
    run(page)
    found = rows(page)
    assert found.keys() == {"fast", "slow"}
    assert found["fast"]["life_median"] > 6  # Had it not been replaced, it would have about 3 left.


@pytest.mark.parametrize("log", ["", "asset,time,event\n"])
def test_an_empty_log_is_no_events(page, walls, log):
    choose(page, file(walls()), file(log, "log.csv"))
    expect(page.get_by_label("What log.csv holds")).to_have_value("events")
    run(page)
    assert rows(page).keys() == {"fast", "slow"}


def test_a_mapping_grows_a_row_at_a_time(page):
    page.get_by_role("button", name="Lifetime").click()
    page.locator("#stress").select_option("Oven (°C)")
    expect(page.locator("select[name='stress.key']")).to_have_count(2)
    page.get_by_label("Conditions of use: value").first.fill("")
    page.locator("#below").focus()
    expect(page.get_by_role("alert")).to_contain_text(
        "“Conditions of use” needs a name and a value"
    )


def test_the_job_is_suggested_and_each_keeps_its_own_columns(page):
    lines = [f"A,{2015 + 2 * n}-03-01,{9 - 0.2 * n:.1f},3,{40 + n}" for n in range(5)]
    choose(page, file("\n".join(["CML,Date,Thickness (mm),t min (mm),Pressure", *lines])))
    expect(page.get_by_role("radio", name=re.compile("Wall thickness suggested"))).to_be_checked()
    page.locator("#job-assess").check()
    settled(page)
    page.locator("#value").select_option("Pressure")
    page.get_by_label("Wall thickness").check()
    expect(page.get_by_label("Measured thickness")).to_have_value("")
    run(page, None)
    assert rows(page)["A"]["last_reading"] == 8.2
