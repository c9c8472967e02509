"""Registers that are not quite what the job expects."""

import pandas as pd
import pytest

from wearcast import InputError, assess_thickness


def test_metal_lost_is_not_taken_as_the_wall():
    table = pd.DataFrame({"Year": [2015, 2023], "Wall loss (mm)": [6.0, 7.0], "Tmin (mm)": 5.0})
    with pytest.raises(InputError, match="metal lost"):
        assess_thickness(table)


def test_the_point_with_the_history_governs_when_points_are_first_read():
    dates = ["2015-03-01", "2019-03-01"]
    before = pd.DataFrame(
        {"CML": [*"AABB"], "Date": dates * 2, "Thickness": [9, 7.1, 9.5, 9.4], "Tmin": 5}
    )
    later = pd.DataFrame(
        {"CML": [*"AB"], "Date": "2024-01-01", "Top": [6.5, 9.2], "Bottom": [5.5, 9.1]}
    )
    row = assess_thickness([before, later]).table.set_index("asset").loc["B"]
    assert (row["point"], row["last_reading"], row["first_reading"]) == ("Bottom", 9.1, 9.5)


def test_a_stress_in_psi_under_a_header_in_mpa_is_named():
    table = pd.DataFrame({"Year": [2015, 2023], "Wall (mm)": [7, 2], "Allowable stress (MPa)": 2e4})
    with pytest.raises(InputError, match=r"row 2: .* under 1000 MPa; got 20000"):
        assess_thickness(table, size="NPS 6", design_pressure="4 MPa", structural_minimum=1)
