import base64
import gzip
import hashlib
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.evaluation.track_record import TrackRecord
from wearcast.report import page as pages
from wearcast.report.escaping import plain
from wearcast.report.page import page
from wearcast.report.parts import Column, Document, ReportTable, Section, describe, figures


def test_every_page_stands_alone_and_runs_only_its_own_script(any_result, parsed):
    html = page(describe(any_result))
    tree = parsed(html)
    assert tree.count("script") == 1
    assert not {key for _, attributes in tree.tags for key in attributes} & {"src", "href"}
    assert not re.search(r"url\(|@import|https?:", html)
    assert not re.search(r"\b(nan|NaT|None)\b", " ".join(tree.texts))
    assert not any("nan" in attributes.get("d", "") for _, attributes in tree.tags)


def test_a_notebook_gets_a_short_form_without_script(any_result, parsed):
    tree = parsed(any_result._repr_html_())
    assert tree.count("table") and not tree.count("script") and tree.count("figure") <= 6


def test_an_assessment_reads_in_order(assessed, parsed):
    assert parsed(page(describe(assessed))).headings == [
        "What to do and by when",
        "The fleet",
        "Each asset",
        "Track record",
        "Data problems and notes",
        "Assumptions and inputs",
    ]


def test_plain_answers_and_dates(assessed, parsed):
    text = "".join(parsed(page(describe(assessed))).texts)
    assert f"Inspect by {assessed.table['date_low'][1]:%Y-%m-%d}." in text
    for answer in ("Act now", "beyond the horizon", "Not enough data", str(assessed.track_record)):
        assert answer in text


def test_a_date_that_has_passed_means_now(walls, parsed):
    table = walls(["stale", "fresh"]).drop([3, 4, 5, 6, 7])
    document = describe(wearcast.assess(table, below=6.4, method="drift"))
    assert document.headline[0].startswith("stale may reach its limit")
    assert "Inspect now" in "".join(parsed(page(document)).texts)


@pytest.mark.parametrize("assets, held, warned", [(50, 60, True), (50, 88, False), (1, 60, False)])
def test_bands_that_did_not_hold_are_in_the_headline(assessed, monkeypatch, assets, held, warned):
    monkeypatch.setitem(vars(assessed), "track_record", TrackRecord(0.9, assets, 100, held, 1, 1))
    assert ("held only 60 %" in describe(assessed).headline[-1]) == warned


def test_names_stay_text_in_tables_and_charts(assessed, names, parsed):
    tree = parsed(page(describe(assessed)))
    labels = [attributes.get("aria-label") for _, attributes in tree.tags]
    for name in map(plain, names):
        assert tree.texts.count(name) >= 3 and name in labels


def test_the_run_can_be_repeated(tmp_path, walls, parsed):
    source, command = tmp_path / "walls.csv", "wearcast assess 'a<b>.csv' --below 2"
    walls(["A"]).to_csv(source, index=False)
    result = wearcast.assess(source, below=2, method="drift")
    path = wearcast.write_report(result, tmp_path / "report.html", command)
    text = "".join(parsed(path.read_text("utf-8")).texts)
    for fact in (command, hashlib.sha256(source.read_bytes()).hexdigest(), wearcast.__version__):
        assert fact in text


def listing(count):
    life = np.r_[np.inf, np.nan, np.arange(count - 2) * 7.0]
    columns = [Column("Asset", [f"W-{n}" for n in range(count)]), figures("Life", life)]
    sections = [Section("All", [ReportTable(columns)])]
    return page(Document("Fleet", [], sections, pd.DataFrame()))


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(pages, "_PAGE_ROWS", 30)
    monkeypatch.setattr(pages, "_PLAIN_BYTES", 3000)


def test_a_huge_table_is_packed_but_whole(small_pages):
    html = listing(2000)
    packed = re.search(r'data-packed="(.+?)"', html)[1]
    rows = html + gzip.decompress(base64.b64decode(packed)).decode()
    assert re.findall(r">W-(\d+)", rows.replace(packed, "")) == list(map(str, range(2000)))
    assert html.count("<tr>") < 150


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


def test_a_table_sorts_and_filters_its_packed_rows_too(browser, small_pages):
    from playwright.sync_api import expect

    tab = browser.new_page()
    tab.set_content(listing(400))
    names = tab.locator("tbody:not([hidden]) td:first-child")
    expect(names).to_have_count(30)
    tab.get_by_role("button", name="Life").click()
    expect(names.first).to_have_text("W-2")
    tab.get_by_role("button", name="Life").click()
    expect(names.first).to_have_text("W-0")
    expect(names.nth(1)).to_have_text("W-399")
    tab.get_by_role("button", name="Show more").click()
    expect(names).to_have_count(150)
    tab.get_by_role("searchbox").fill("w-398")
    expect(names).to_have_text(["W-398"])


CLASHES = """() => [...document.querySelectorAll("figure")].flatMap((figure) => {
  const boxes = [...figure.querySelectorAll("text")]
    .map((text) => [text.textContent, text.getBoundingClientRect()]).filter(([, box]) => box.width);
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return boxes.filter(([, a], place) => a.left < 0 || a.right > innerWidth
    || boxes.slice(place + 1).some(([, b]) => overlap(a, b))).map(([text]) => text);
})"""


@pytest.mark.parametrize("kind", ["assess", "thickness", "fouling", "backtest", "smooth", "fuse"])
def test_nothing_overflows_or_overlaps_on_a_phone_or_a_desk(browser, result_of, kind):
    tab = browser.new_page()
    tab.set_content(page(describe(result_of(kind))))
    for width in (360, 900):
        tab.set_viewport_size({"width": width, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert tab.evaluate(CLASHES) == []
    tab.close()
