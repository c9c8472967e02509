import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

import wearcast
from wearcast.report import workbook
from wearcast.report.escaping import plain
from wearcast.report.exports import as_json, csv_bytes, download_name
from wearcast.report.parts import Document, ReportTable, describe, figures
from wearcast.report.writing import outputs, write_outputs


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def book_of(document):
    return openpyxl.load_workbook(io.BytesIO(workbook.workbook_bytes(document)))


def test_every_export_holds_the_whole_table(any_result):
    table, files = describe(any_result).table, outputs(any_result)
    frames = [
        pd.DataFrame(strict(files["results.json"])["assets"]),
        pd.read_csv(io.BytesIO(files["results.csv"])),
        pd.read_excel(io.BytesIO(files["results.xlsx"]), "Results", engine="openpyxl"),
    ]
    wanted = table.select_dtypes(float).replace(np.inf, np.nan)
    for frame in frames:
        assert list(frame) == list(table) and len(frame) == len(table)
        found = frame[list(wanted)].astype(float).replace(np.inf, np.nan)
        np.testing.assert_allclose(found, wanted, rtol=1e-12)


def test_json_has_nulls_iso_dates_and_notes(assessed, names):
    text = as_json(assessed)
    whole = strict(text)
    rows = {row["asset"]: row for row in whole["assets"]}
    assert text.isascii() and set(names) < set(rows)
    assert rows["flat"]["life_high"] is rows["flat"]["date_high"] is rows["blank"]["rate"] is None
    assert datetime.fromisoformat(rows["flat"]["last_time"]) == datetime(2021, 9, 30)
    assert ("set_aside", names[1], 13) in [
        (n["kind"], n["asset"], n["row"]) for n in whole["notes"]
    ]
    assert whole["track_record"]["held"] == assessed.track_record.held


def test_csv_text_cannot_run_as_a_formula():
    risky, harmless = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\tx"], ["-5", "a=b", "管"]
    table = pd.DataFrame({"=head": risky + harmless, "rate": -1.5})
    content = csv_bytes(table)
    head, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert head == ["'=head", "rate"] and content.startswith(b"\xef\xbb\xbf")
    assert rows == [[text, "-1.5"] for text in [f"'{text}" for text in risky] + harmless]
    assert table["=head"][0] == "=1+1"


def test_the_workbook_has_real_dates_and_numbers_and_no_formula(assessed, names):
    book = book_of(describe(assessed))
    sheet = book["Results"]
    head, *rows = sheet.values
    first = dict(zip(head, rows[0], strict=True))
    assert (
        book.sheetnames == ["Summary", "Results", "Notes", "About"] and sheet.freeze_panes == "B2"
    )
    assert first["last_time"] == datetime(2021, 9, 30) and first["readings"] == 8
    assert set(map(plain, names)) < {row[0] for row in rows}
    assert not any(cell.data_type == "f" for one in book for row in one.rows for cell in row)
    assert book["Notes"].max_row == len(assessed.notes) + 1


def test_the_workbook_opens_on_a_sheet_for_people(assessed):
    sheet = book_of(describe(assessed, site="=North")).active
    top = next(row[0].row for row in sheet.rows if row[0].value == "Asset")
    above = " ".join(str(row[0].value) for row in sheet[1 : top - 1])
    assert sheet.title == "Summary" and "Site: =North" in above and "Do first" in above
    cells = {head.value: cell for head, cell in zip(sheet[top], sheet[top + 2], strict=True)}
    row, rate = assessed.table.iloc[1], cells["Rate (per year)"]
    assert len(cells) <= 10 and not any("_" in head for head in cells)
    assert rate.value == pytest.approx(row["rate"] * 365.25) and rate.number_format == "0.000"
    assert abs(cells["Earliest at limit"].value - row["date_low"]).total_seconds() < 1


@pytest.mark.parametrize(
    "value, text, cell",
    [
        (0.256, "26 %", (0.256, "0 %")),
        (1234.56, "1,234.6", (1234.56, "#,##0.0")),
        (1.234e-7, "1.23e-7", (1.234e-7, "0.00E+00")),
        (-730.5, "2.0", (2.0, "0.0")),
        (np.inf, "beyond", ("beyond", "General")),
    ],
)
def test_the_sheet_for_people_shows_what_the_page_does(value, text, cell):
    table = ReportTable([figures("Figure", [value], lambda _: text)])
    found = book_of(Document("", [], [], pd.DataFrame({"a": [1]}), summary=table)).active["A4"]
    assert (found.value, found.number_format) == cell


def test_downloads_are_named_after_the_input():
    assert download_name("Unit 7/walls 2026.xlsx", "report.html") == "walls 2026-report.html"
    assert download_name('a"b\r\n:.csv', "results.csv") == "a b-results.csv"


def test_the_workbook_keeps_what_excel_cannot_count():
    table = pd.DataFrame(
        {
            "serial": [12345678901234567],
            "old": pd.to_datetime(["1850-06-01"]),
            "local": pd.to_datetime(["2024-07-01 14:30"]).tz_localize("Asia/Shanghai"),
            "life": np.inf,
        }
    )
    _, row = book_of(Document("", [], [], table))["Results"].values
    assert row == ("12345678901234567", "1850-06-01 00:00:00", datetime(2024, 7, 1, 14, 30), "inf")


def test_rows_past_the_end_of_a_sheet_go_on_the_next(monkeypatch):
    monkeypatch.setattr(workbook, "_SHEET_ROWS", 3)
    book = book_of(Document("", [], [], pd.DataFrame({"n": range(5)})))
    assert list(book["Results 2"].values) == [("n",), (3,), (4,)]


@pytest.mark.parametrize("name", ["results.csv", "report.html"])
def test_an_input_is_never_overwritten_and_nothing_else_is_left(tmp_path, walls, name):
    source = tmp_path / name
    walls(["A"]).to_csv(source, index=False)
    before, result = source.read_bytes(), wearcast.assess(source, below=2, method="drift")
    with pytest.raises(wearcast.InputError, match="is an input"):
        write_outputs(result, tmp_path)
    with pytest.raises(wearcast.InputError, match="is an input"):
        wearcast.write_report(result, source)
    assert list(tmp_path.iterdir()) == [source] and source.read_bytes() == before


def test_outputs_are_four_files(tmp_path, assessed):
    paths = write_outputs(assessed, tmp_path / "new")
    assert sorted(paths) == sorted((tmp_path / "new").iterdir())
    assert [p.name for p in paths] == ["report.html", "results.xlsx", "results.csv", "results.json"]


def test_reports_made_at_once_are_those_made_alone(result_of):
    results = [result_of("assess"), result_of("no limit")]
    with ThreadPoolExecutor(2) as pool:
        together = [files["report.html"] for files in pool.map(outputs, results)]
    assert together == [outputs(result)["report.html"] for result in results]
