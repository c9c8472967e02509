"""A plant's round through the command and the web page: assess, field sheet, changes."""

import io
import json
import re
from pathlib import Path

import openpyxl
import pytest

REGISTER = """CML,NPS,Design P (psig),Date,Top,Bottom,Unit
A,6,600,2016-05-01,0.276,0.272,in
A,6,600,2021-05-01,6.8,5.6,mm
B,6,600,2016-05-01,7.1,7.1,mm
B,6,600,2021-05-01,7.0,6.9,mm
"""
PIPE = {"allowable_stress": "20 ksi", "structural_minimum": "2.8 mm", "method": "drift"}


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2026-10-01")


def filled(content):
    book, file = openpyxl.load_workbook(io.BytesIO(content)), io.BytesIO()
    walls = {("A", "Top"): 6.6, ("A", "Bottom"): 2.7, ("B", "Top"): 6.9, ("B", "Bottom"): 6.7}
    for name, point, *_, date, wall, _, _ in book.active.iter_rows(min_row=2):
        date.value, wall.value = "2026-09-15", walls[name.value, point.value]
    book.save(file)
    return file.getvalue()


def check(results):
    worst = results["changes"][0]
    assert [worst[key] for key in ("asset", "change", "after")] == [
        "A",
        "newly past the limit",
        2.7,
    ]
    assert {row["asset"] for row in results["changes"]} == {"A"}


def test_through_the_command(command):
    Path("register.csv").write_text(REGISTER)
    asked = command("wearcast thickness register.csv")
    assert asked.code == 2 and "--allowable-stress" in asked.err
    pipe = " ".join(f"--{name.replace('_', '-')} '{value}'" for name, value in PIPE.items())
    assert command(f"wearcast thickness register.csv {pipe} --field-sheet q3.xlsx").code == 0
    Path("q3.xlsx").write_bytes(filled(Path("q3.xlsx").read_bytes()))
    line = f"wearcast thickness register.csv q3.xlsx {pipe} --since 2026-07-01"
    ran = command(f"{line} --json --fail-on-alarm")
    assert ran.code == 3
    check(json.loads(ran.out))
    assert command(f"{line} --field-sheet q3.xlsx").code == 2  # It would lose the readings.


def test_through_the_page(client, finished):
    def run(files, **form):
        tables = [(io.BytesIO(content), name) for name, content in files.items()]
        address = client.post("/uploads", data={"table": tables}).location
        return finished(address, {"job": "thickness", **PIPE, **form})

    files = {"register.csv": REGISTER.encode()}
    link = re.search(r'href="([^"]*field_sheet[^"]*)"', run(files).text)[1]
    page = run(files | {"q3.xlsx": filled(client.get(link).data)}, since="2026-07-01")
    check(json.loads(client.get(f"{page.request.path}download/results.json").data))
