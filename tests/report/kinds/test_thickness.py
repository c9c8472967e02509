import re

import pandas as pd
import pytest

from wearcast import assess_thickness
from wearcast.report.page import page
from wearcast.report.parts import describe


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2027-01-02")


def document(*lasts, limit=9.53, **options):
    dates = pd.to_datetime(["2018-05-01", "2022-05-01", "2026-05-01"])
    parts = [
        pd.DataFrame(
            {"CML": f"L{n}", "Date": dates, "Thickness (mm)": [12.7, (12.7 + last) / 2, last]}
        )
        for n, last in enumerate(lasts)
    ]
    table = pd.concat(parts).round({"Thickness (mm)": 2}).assign(**{"t_min (mm)": limit})
    return describe(assess_thickness(table, method="drift", **options))


def column(table, label):
    return next(one.cells() for one in table.columns if one.label.startswith(label))


def test_a_wall_under_its_limit_leads_with_its_reading_as_typed():
    found = document(9.54, 9.46, 12.0)
    assert found.gravity == "alarm"
    assert "L1 read 9.46 mm on 2026-05-01, 8 months ago" in found.headline[0]
    assert column(found.main_table, "Last") == ["9.46", "9.54", "12.00"]
    assert set(column(found.main_table, "Required")) == {"9.53"}
    assert found.next_step[0] == pd.Timestamp("2031-05-01")


def test_the_look_follows_the_gravity():
    assert [document(last).gravity for last in (9.6, 12.0)] == ["warning", "good"]


@pytest.mark.parametrize("as_of", [None, "2026-05-02"])
def test_no_past_date_is_asked_for_and_the_words_are_plain(as_of):
    text = page(document(9.6, 10.0, 12.0, as_of=as_of, turnaround="2030-01-01"))
    asked = re.findall(r"[Ii]nspect[^.<]* by (\d{4}-\d\d-\d\d)", text)
    assert asked and min(asked) >= "2027-01-02"
    assert not re.search(r"Set by|>cap<|far apart|>Chance<|by then", text)


def test_the_working_can_be_checked_by_hand():
    [charts] = [part for part in document(11.1).parts if getattr(part, "per_asset", False)]
    working = "\n".join(charts.makers["L0"]().working)
    assert "(12.70 − 11.10) / 8.00 years = 0.2 mm a year" in working
    assert re.search(r"\(11.10 − 9.53\) / 0.2 = 7.[89] years", working)


def test_a_limit_that_was_worked_out_is_told_from_its_reading():
    pipe = {"size": 6, "design_pressure": "4 MPa", "allowable_stress": "138 MPa"}
    found = document(2.41, limit=None, structural_minimum=2, **pipe)
    assert float(column(found.main_table, "Required")[0]) > 2.41
