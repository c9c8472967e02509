"""Each way of keeping the records must give the plain table's answer."""

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.report.page import fragment
from wearcast.simulate.calibrations import instruments

PLAIN = instruments(8, 5, rate=0.3, spread=0.4, adjust_above=0.3).records.set_axis(
    ["Tag", "Date", "F", "L", "T"], axis=1
)
KEYS, FOUND, LEFT = PLAIN[["Tag", "Date"]], PLAIN["F"], PLAIN["L"]
ERRORS = KEYS.assign(**{"As found": FOUND, "As left": LEFT})
SHARES = {0: 0.2, 50: 0.6, 100: 1.0}  # Each test point's part of the error.
ROWS = pd.concat(
    KEYS.assign(**{"Test point": p, "As found": FOUND * s, "As left": LEFT * s})
    for p, s in SHARES.items()
).sort_values(["Tag", "Date"], kind="stable", ignore_index=True)


def intervals(table, **options):
    result = wearcast.assess_calibration(table, as_of="2026-12-01", **options)
    return result.table.set_index("asset")["interval_days"].sort_index().tolist()


def wide(found, left, value=lambda point, error: error):
    columns = {
        name.format(p): value(p, errors * s)
        for name, errors in ((found, FOUND), (left, LEFT))
        for p, s in SHARES.items()
    }
    return KEYS.assign(**columns)


@pytest.fixture(scope="module")
def one_point():
    return intervals(ERRORS, tolerance=0.5)


@pytest.fixture(scope="module")
def three_points():
    return intervals(ROWS, tolerance=0.5)


def in_bar(**columns):
    return KEYS.assign(**{"As found (bar)": FOUND / 5, "As left (bar)": LEFT / 5}, **columns)


ONE_POINT = {
    "shuffled": (ERRORS.sample(frac=1, random_state=0), {"tolerance": "±0.5"}),
    "as-left repeats the as-found": (
        ERRORS.assign(**{"As left": LEFT.fillna(FOUND)}),
        {"tolerance": 0.5},
    ),
    "mirrored and tiny": (KEYS.assign(AF=-1e-7 * FOUND, AL=-1e-7 * LEFT, Tol=5e-8), {}),
    "signed tolerance": (ERRORS.assign(Tolerance="±0.5"), {}),
    "tolerance typed once": (
        ERRORS.assign(Tolerance=np.where(KEYS["Tag"].duplicated(), np.nan, 0.5)),
        {},
    ),
    "readings": (KEYS.assign(Nominal=80, Before=80 + FOUND, After=80 + LEFT, MPE=0.5), {}),
    "limits on the readings": (
        KEYS.assign(Before=80 + FOUND, After=80 + LEFT, **{"Low limit": 79.5, "High limit": 80.5}),
        {},
    ),
    "limits about a nominal": (
        KEYS.assign(
            Nominal=80, Before=80 + FOUND, After=80 + LEFT, Min=79.5, **{"Max limit": 80.5}
        ),
        {},
    ),
    "limits on the errors": (ERRORS.assign(**{"Lower tol": -0.5, "Upper tol": 0.5}), {}),
    "share of the reading in the cells": (
        KEYS.assign(Range="0-900", Applied=50, AF=50 + FOUND, AL=50 + LEFT, Tol="1% of reading"),
        {},
    ),
    "share of the reading beside errors": (
        KEYS.assign(
            Span=900, Applied=50, **{"AF error": FOUND, "AL error": LEFT, "Tol (% rdg)": 1}
        ),
        {},
    ),
    "tolerances of two kinds": (
        ERRORS.assign(Span=200, Tolerance=np.where(KEYS["Tag"] < "PT-4", "±0.5 psi", "0.25 % FS")),
        {},
    ),
    "each instrument in its own unit": (
        ERRORS.assign(Tolerance=np.where(KEYS["Tag"] < "PT-4", "0.5 psi", "0.5 bar")),
        {},
    ),
    "words for no adjustment": (
        ERRORS.assign(**{"As left": LEFT.astype(object).fillna("not adjusted")}),
        {"tolerance": 0.5},
    ),
    "reference read again": (
        KEYS.assign(
            **{"Ref before": 80, "UUT before": 80 + FOUND, "Ref after": 81, "UUT after": 81 + LEFT}
        ),
        {"tolerance": 0.5},
    ),
    "nominal given": (
        KEYS.assign(a=80 + FOUND, b=80 + LEFT),
        {"found": "a", "left": "b", "nominal": 80, "tolerance": 0.5},
    ),
    "readings beside errors": (
        KEYS.assign(
            **{
                "As found": 9 + FOUND,
                "As found error": FOUND,
                "As left": 9 + LEFT,
                "As left error": LEFT,
            }
        ),
        {"tolerance": 0.5},
    ),
    "span": (in_bar(**{"Span (bar)": 20, "Tolerance (% of span)": 0.5}), {}),
    "range as text": (in_bar(Range="-5 to 15 bar", Tolerance="±0.5 % FS"), {}),
    "ends of the range": (in_bar(LRV=10, URV=30), {"tolerance": "0.5 % of span"}),
    "other unit": (in_bar(**{"Tolerance (kPa)": 10}), {}),
    "errors in per cent": (
        KEYS.assign(
            **{"As found (% span)": FOUND, "As left (% span)": LEFT, "Tolerance (bar)": 0.1}
        ),
        {"span": 20},
    ),
    "a row each": (
        ERRORS.melt(["Tag", "Date"], var_name="Condition", value_name="Error").dropna(),
        {"tolerance": 0.5},
    ),
    "entered twice": (pd.concat([ERRORS, ERRORS[:3]]), {"tolerance": 0.5}),
    "other columns": (
        ERRORS.assign(
            **{
                "Due date": KEYS["Date"] + pd.Timedelta(days=365),
                "Technician": "AB",
                "As found result": "Pass",
                "Remarks": "battery replaced",
            }
        ),
        {"tolerance": 0.5},
    ),
}
APPLIED = ROWS.rename(columns={"Test point": "Applied"})
READINGS = APPLIED.assign(**{c: APPLIED[c] + APPLIED["Applied"] for c in ("As found", "As left")})
THREE_POINTS = {
    "columns": (wide("As found {}%", "As left {}%"), 0.5),
    "short headers": (wide("AF_{}", "AL_{}"), 0.5),
    "point first": (wide("{} % As Found (mbar)", "{} % As Left (mbar)"), 0.5),
    "readings in columns": (wide("Found {}", "Left {}", lambda p, e: p + e), 0.5),
    "4-20 mA": (
        wide("As found {}% (mA)", "As left {}% (mA)", lambda p, e: 4 + 0.16 * (p + e)),
        "0.5 %",
    ),
    "readings in rows": (READINGS, "0.5 %"),
    "measured reference": (
        READINGS.assign(
            **{c: READINGS[c] + np.arange(120) / 1e3 for c in ("Applied", "As found", "As left")}
        ),
        0.5,
    ),
    "unnamed rows": (ROWS.drop(columns="Test point"), 0.5),
    "tag and date typed once": (
        ROWS.assign(**{c: ROWS[c].where(ROWS["Test point"] == 0) for c in KEYS}),
        0.5,
    ),
}


@pytest.mark.parametrize("name", ONE_POINT)
def test_one_test_point(name, one_point):
    table, options = ONE_POINT[name]
    assert intervals(table, **options) == pytest.approx(one_point, abs=1)


@pytest.mark.parametrize("name", THREE_POINTS)
def test_several_test_points(name, three_points):
    table, tolerance = THREE_POINTS[name]
    assert intervals(table, tolerance=tolerance) == pytest.approx(three_points, abs=1)


def test_the_worst_point_governs(one_point, three_points):
    assert three_points == pytest.approx(one_point, rel=0.12) and min(one_point) < 650


def test_a_saved_file_gives_the_same(one_point, tmp_path):
    ERRORS.assign(Tolerance="±0,5").to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    assert intervals(tmp_path / "a.csv") == one_point


@pytest.mark.parametrize(
    "marks",
    [
        {"Replaced": ["", "", "", "yes", "", ""]},
        {"Action": ["adjusted"] * 3 + ["Transmitter replaced", "adjusted", "adjusted"]},
        {"Serial no": [7, 7, 7, 7, 9, 9]},
    ],
)
def test_a_replaced_instrument_starts_afresh(marks):
    dates = pd.date_range("2020", periods=6, freq="YS")
    table = pd.DataFrame({"Tag": "A", "Date": dates, "Found": [0.9] * 4 + [0.1] * 2, "Left": 0.0})
    assert wearcast.assess_calibration(table, tolerance=0.5).table["repeat_offender"].item()
    result = wearcast.assess_calibration(table.assign(**marks), tolerance=0.5, as_of="2025-02-01")
    row = result.table.iloc[0]
    assert (row["status"], row["failures"], row["replacements"]) == ("ok", 0, 1)
    assert result.pooled["checks"].item() - result.pooled["in_tolerance"].item() == 3
    assert "replaced" in wearcast.plot(result, "A").figure.axes[0].get_legend_handles_labels()[1]


def test_every_row_and_column_is_used_or_named():
    table = ERRORS.assign(Technician="AB", Tolerance=np.where(KEYS["Tag"] == "PT-8", np.nan, 0.5))
    table.loc[3, ["Date", "As found"]] = pd.NaT, 0.7
    result = wearcast.assess_calibration(table)
    said = {(note.kind, note.row) for note in result.notes}
    assert {("blank", 5), ("remeasure", 5), ("unused", None), ("limit", 37)} <= said
    assert result.table.iloc[-1][["asset", "status"]].tolist() == ["PT-8", "no_data"]
    assert "PT-8" in fragment(result)


def test_a_mark_of_adjustment_stands_for_an_as_left_error_of_zero():
    marked = KEYS.assign(Error=FOUND, Adjusted=np.where(LEFT.notna(), "Y", "N"))
    zeroed = ERRORS.assign(**{"As left": 0 * LEFT})
    assert intervals(marked, tolerance=0.5) == intervals(zeroed, tolerance=0.5)


@pytest.mark.parametrize("left", [0.0, np.nan])
def test_a_calibration_marked_as_failed_counts_without_a_value(left):
    dates = pd.date_range("2020", periods=4, freq="YS")
    table = pd.DataFrame({"Tag": "A", "Date": dates, "Found": 0.1, "Left": 0.0, "Result": "Pass"})
    table.loc[3, ["Found", "Left", "Result"]] = np.nan, left, "Fail"
    result = wearcast.assess_calibration(table, tolerance=0.5, as_of="2023-01-02")
    assert result.table["status"].item() == "failing"
    assert result.table["interval_days"].item() <= 366 and "failing" in fragment(result)


@pytest.mark.parametrize("at", [0, 1])
def test_an_old_failure_without_values_does_not_spoil_the_later_record(at):
    dates, found = pd.date_range("2018", periods=8, freq="YS"), [0.3, 0.33, 0.36, 0.32] * 2
    table = pd.DataFrame({"Tag": "A", "Date": dates, "Found": found, "Left": 0.0, "Result": "Pass"})
    table.loc[at, ["Found", "Left", "Result"]] = np.nan, np.nan, "Fail"
    later = table[at + 1 :]
    assert intervals(table, tolerance=0.5) == intervals(later, tolerance=0.5)
    assert 365 < intervals(table, tolerance=0.5)[0] < 600


def test_without_as_left_errors_nothing_is_lengthened():
    rows = wearcast.assess_calibration(KEYS.assign(Error=FOUND), tolerance=0.5).table
    assert (rows["interval_days"] <= rows["present_interval_days"]).all()


@pytest.mark.parametrize(
    ("table", "options", "option"),
    [
        (ERRORS, {}, "tolerance"),
        (ERRORS, {"tolerance": 0}, "tolerance"),
        (KEYS.assign(Nominal=80, Before=80 + FOUND, Limit=80.5), {}, "tolerance"),
        (
            wide("AF {}%", "AL {}%", lambda p, e: 4 + 0.16 * (p + e)),
            {"tolerance": 0.5},
            "tolerance",
        ),
        (ERRORS, {"tolerance": 0.5, "reliability": 95}, "reliability"),
        (ERRORS, {"tolerance": 0.5, "step": 0.5}, "step"),
        (ERRORS, {"tolerance": 0.5, "as_of": "2001-01-01"}, "as_of"),
        (in_bar(), {"tolerance": "0.5 %"}, "span"),
        (KEYS.assign(Found=80 + FOUND, Left=80 + LEFT), {"tolerance": 0.5}, "nominal"),
        (KEYS.assign(a=FOUND, b=LEFT), {"tolerance": 0.5}, "found"),
        (ERRORS.drop_duplicates("Tag"), {"tolerance": 0.5}, None),
    ],
)
def test_what_is_missing_is_asked_for(table, options, option):
    with pytest.raises(InputError) as raised:
        wearcast.assess_calibration(table, **options)
    assert raised.value.option == option


def ending_in_a_bare_failure():
    dates, columns = pd.date_range("2020", periods=4, freq="YS"), {"Found": 50.1, "Left": 50.0}
    table = pd.DataFrame({"Tag": "A", "Date": dates, "Nominal": 50.0, **columns, "Result": "Pass"})
    table.loc[3, ["Nominal", "Found", "Left", "Result"]] = np.nan, np.nan, np.nan, "Fail"
    return table


def test_a_failure_counts_without_a_tolerance_and_is_named_without_a_date():
    table, options = (
        ending_in_a_bare_failure(),
        {"tolerance": "1 % of reading", "as_of": "2023-02-01"},
    )
    result = wearcast.assess_calibration(table, **options)
    assert result.table["status"].item() == "failing" and "failing" in fragment(result)
    alone = wearcast.assess_calibration(table.assign(Tag=list("AAAB")), **options)
    assert alone.table["status"][0] == "failing" and "failing" in fragment(alone)
    table.loc[3, "Date"] = pd.NaT
    notes = wearcast.assess_calibration(table, **options).notes
    assert [note.row for note in notes if note.kind == "remeasure"] == [5]


def test_a_replacement_needs_no_as_found_value():
    table = ending_in_a_bare_failure().assign(Replaced=["no", "no", "no", "yes"])
    assert wearcast.assess_calibration(table, tolerance=0.5).table["replacements"].item() == 1
