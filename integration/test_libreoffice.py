"""The workbook and the CSV, opened in LibreOffice as a reader would open them."""

import csv
import shutil
import subprocess

import pandas as pd
import pytest

import wearcast
from wearcast.report.writing import write_outputs

NAMES = ["=1+1", "塔顶-µ2", "007"]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Gives the cells that LibreOffice shows on the first sheet of an output."""
    if not shutil.which("soffice"):
        pytest.fail("Install LibreOffice Calc to run this test.")
    folder = tmp_path_factory.mktemp("outputs")
    rows = [
        (name, f"{2020 + year}-03-01", round(last + 0.3 * (4 - year), 2))
        for name, last in zip(NAMES, (5.9, 9.54, 9.46), strict=True)
        for year in range(5)
    ]
    table = pd.DataFrame(rows, columns=["Location", "Date", "Wall (mm)"])
    write_outputs(wearcast.assess(table, below=6.35), folder, site="North plant")

    def shown(name):
        options = [f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
        options += ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", "shown"]
        options += ["--infilter=CSV:44,34,76"] * name.endswith(".csv")
        subprocess.run(["soffice", *options, name], cwd=folder, check=True, timeout=180)
        with (folder / "shown" / "results.csv").open(encoding="utf-8-sig") as file:
            return list(csv.reader(file))

    return shown


def test_the_workbook_opens_on_the_answer_with_readings_as_typed(opened):
    rows = opened("results.xlsx")
    assert "North plant" in rows[0][0] and "is past its limit" in rows[1][0]
    cells = {row[0]: row[2:5] for row in rows}
    assert cells["Asset"] == ["Last reading (mm)", "Limit (mm)", "Read on"]
    for name, last in zip(NAMES, ("5.90", "9.54", "9.46"), strict=True):
        assert cells[name] == [last, "6.35", "2024-03-01"]


def test_the_csv_keeps_its_letters_and_runs_no_formula(opened):
    head, *rows = opened("results.csv")
    last = {row[0]: row[head.index("last_reading")] for row in rows}
    assert last["'=1+1"] == "5.9" and last["塔顶-µ2"] == "9.54"
