"""The report as a reader meets it, in one Chromium that these tests share."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import wearcast
from wearcast.report import page as pages
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart
from wearcast.report.escaping import plain
from wearcast.report.page import page
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, describe, figures

ROWS = ".main tbody:not([hidden]) td:first-child"
KINDS = [
    "assess",
    "thickness",
    "fouling",
    "calibration",
    "health",
    "lifetime",
    "backtest",
    "smooth",
    "fuse",
]
JARGON = r"Inspect by then|Set by|answers far apart|[\t\n]Chance[\t\n]|wearcast\.plot|seed \d|`"
TITLES = ".gallery figcaption b"


@pytest.fixture(scope="module")
def shared_tab():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments).new_page()


@pytest.fixture
def show(shared_tab, tmp_path):
    """Open a document from a file, as a downloaded report is opened."""
    faults = []

    def note(fault):
        faults.append(fault)

    def opened(document, width=1000):
        (tmp_path / "report.html").write_text(page(document), "utf-8")
        shared_tab.emulate_media(media="null")
        shared_tab.set_viewport_size({"width": width, "height": 700})
        shared_tab.goto((tmp_path / "report.html").as_uri())
        return shared_tab

    shared_tab.on("pageerror", note)
    yield opened
    shared_tab.remove_listener("pageerror", note)
    assert not faults


@pytest.fixture
def fleet(monkeypatch):
    """400 assets on a page so small that most of their rows and charts are packed."""
    monkeypatch.setattr(pages, "_PAGE_ROWS", 30)
    monkeypatch.setattr(pages, "_PLAIN_BYTES", 3000)
    rows = pd.DataFrame({"asset": [f"W-{n}" for n in range(400)]})
    life = np.r_[np.inf, np.nan, np.arange(398) * 7.0]
    tags = np.where(rows.index % 150 == 99, "overdue", "")
    table = ReportTable(
        [Column("Asset", rows["asset"]), figures("Life", life)], main=True, tags=tags
    )
    charts = Charts.by_row(rows, lambda row: Chart(row.asset, Axis(), Axis(), [draw.dots(1, 1)]))
    return Document("Fleet", [], [Section("All", [table, charts])], rows)


def test_page_one_says_who_when_and_what_to_do(show, assessed, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2022-01-03")
    tab = show(describe(assessed, site="North <b>plant", author="A. Okafor"))
    assert re.search(r"North <b>plant.*A\. Okafor.*2022-01-03", tab.inner_text("header"), re.S)
    answer = tab.inner_text(".headline")
    assert re.search(r"Act now.*on 2021-09-30, 3 months ago.*Do first.*Next date", answer, re.S)
    assert f"{assessed.table['date_low'][1]:%Y-%m-%d}: inspect" in answer


def test_bad_news_does_not_look_like_good_news(show, walls, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2021-10-01")
    colours = []
    for limit in (6, 1):
        tab = show(describe(wearcast.assess(walls(["A"]), below=limit, method="drift")))
        colour = tab.locator(".headline").evaluate("box => getComputedStyle(box).borderLeftColor")
        colours.append([int(part) for part in re.findall(r"\d+", colour)])
    assert np.argmax(colours, axis=1).tolist() == [0, 1]  # Red, then green.


def test_no_date_to_inspect_by_has_passed(show, assessed, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2027-01-01")
    tab = show(describe(assessed))
    dates = re.findall(r"Inspect by (\S{10})", tab.inner_text("main"))
    assert dates and min(dates) >= "2027-01-01"
    late = (assessed.table["date_low"][1:] < "2027-01-01").sum()
    tab.get_by_label("Filter rows").fill("overdue")
    expect(tab.locator(ROWS)).to_have_count(int(late))
    assert late == tab.inner_text("main").count("Inspect now") > 0


def test_readings_appear_as_typed_and_a_life_can_be_checked_by_hand(show):
    lasts = {"A": 9.54, "B": 9.46, "C": 9.5}
    rows = [(name, t, last + 3 * (3 - t)) for name, last in lasts.items() for t in range(4)]
    table = pd.DataFrame(rows, columns=["asset", "Time (years)", "Rate (mpy)"])
    tab = show(describe(wearcast.assess(table, below=3.175, method="drift")))
    cells = tab.locator(
        ".main tbody td:nth-child(3), .main tbody td:nth-child(4)"
    ).all_inner_texts()
    assert set(cells) == {"9.540", "9.460", "9.500", "3.175"}
    text = tab.inner_text("main")
    last, limit, rate, life = map(
        float, re.search(r"\((\S+) − (\S+)\) ÷ (\S+) = (\S+)", text).groups()
    )
    assert life == pytest.approx((last - limit) / rate, rel=0.01) and rate == pytest.approx(3, 0.02)
    assert "mpy per year" in text and not re.search(r"mpy/|seed \d|wearcast\.plot", text)


def test_fouling_leads_with_one_date_to_act_on(show, result_of):
    result = result_of("fouling")
    lead = show(describe(result)).locator(".headline p").first.inner_text()
    dates = re.findall(r"\d{4}-\d\d-\d\d", lead)
    assert lead.startswith("Clean") and len(dates) <= 1
    assert "now" in lead or dates == [f"{result.table['act_by'][0]:%Y-%m-%d}"]


def test_a_table_sorts_and_filters_its_packed_rows_too(show, fleet):
    tab = show(fleet)
    names = tab.locator(ROWS)
    expect(names).to_have_count(30)
    tab.get_by_role("button", name="Life").click()
    expect(names.first).to_have_text("W-2")
    tab.get_by_role("button", name="Life").press("Enter")
    expect(names.first).to_have_text("W-0")
    expect(names.nth(1)).to_have_text("W-399")
    tab.get_by_role("button", name="Show more").first.click()
    expect(names).to_have_count(150)
    tab.get_by_label("Filter rows").fill("w-398")
    expect(names).to_have_text(["W-398"])


def test_the_filter_narrows_the_charts_and_every_chart_is_one_click_away(show, fleet):
    tab = show(fleet)
    expect(tab.locator(TITLES)).to_have_count(24)
    tab.get_by_label("Filter charts").fill("Overdue")
    for found in (ROWS, TITLES):
        expect(tab.locator(found)).to_have_text(["W-99", "W-249", "W-399"])
    tab.get_by_role("button", name="W-399").click()
    expect(tab.get_by_role("dialog").get_by_role("img", name="W-399")).to_be_visible()
    tab.get_by_role("button", name="Previous").click()
    expect(tab.locator("dialog figcaption b")).to_have_text("W-249")
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("dialog")).to_be_hidden()


def test_names_stay_text_in_unpacked_charts(show, assessed, names):
    tab = show(describe(assessed))
    tab.locator(".main td a").first.click()
    expect(tab.locator("dialog figcaption b")).to_have_text(plain(names[0]))
    assert tab.locator("script").count() == 1


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed.")
def test_every_printed_page_of_a_table_has_its_headings(show, fleet):
    tab = show(fleet)
    tab.get_by_role("button", name="Show more").first.click()
    expect(tab.locator(ROWS)).to_have_count(150)
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=tab.pdf()).decode()
    sheets = [sheet for sheet in text.split("\f") if re.search(r"W-\d+ +\d", sheet)]
    assert len(sheets) > 2 and all(re.search("Asset +Life", sheet) for sheet in sheets)


def test_the_print_button_prints_readable_type(show, assessed):
    tab = show(describe(assessed), width=703)  # The text width of an A4 sheet.
    tab.evaluate("() => { window.print = () => { document.title = 'printed' } }")
    tab.get_by_role("button", name="Print").click()
    assert tab.title() == "printed"
    tab.emulate_media(media="print")
    sizes = tab.locator("td, th, p, text, li").evaluate_all(
        "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
    )
    assert min(sizes) * 0.75 >= 7.99  # In points.
    expect(tab.get_by_role("button", name="Print")).to_be_hidden()


def test_names_stay_in_view_as_a_table_scrolls_on_a_phone(show, assessed):
    tab = show(describe(assessed), width=360)
    assert (
        tab.locator(".main .scroll").evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 200
    )
    name = tab.locator(ROWS).first.bounding_box()
    assert 0 <= name["x"] < 20 and name["width"] < 180


CLASHES = """() => [...document.querySelectorAll("figure")].flatMap((figure) => {
  const boxes = [...figure.querySelectorAll("text")]
    .map((text) => [text.textContent, text.getBoundingClientRect()]).filter(([, box]) => box.width);
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return boxes.filter(([, a], place) => a.left < 0 || a.right > innerWidth
    || boxes.slice(place + 1).some(([, b]) => overlap(a, b))).map(([text]) => text);
})"""


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_in_plain_words_and_fits_a_phone_and_a_desk(show, result_of, kind):
    tab = show(describe(result_of(kind)))
    assert not re.search(JARGON, tab.inner_text("main"))
    for width in (360, 900):
        tab.set_viewport_size({"width": width, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert tab.evaluate(CLASHES) == []
