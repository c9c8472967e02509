import numpy as np
import pytest

from wearcast import InputError
from wearcast.jobs.thickness.register.pipes import outside_diameter, schedule_wall

PIPE = {
    "NPS": 6,
    "Sch": 40,
    "Design pressure (MPa)": 4,
    "Allowable stress (MPa)": 138,
    "Structural minimum (mm)": 2.0,
}


def register(*dropped, **columns):
    readings = {
        "CML": ["A", "A", "B", "B"],
        "Date": ["2020-05-01", "2025-05-01"] * 2,
        "Thickness (mm)": [7.0, 6.0, 7.1, 6.9],
    }
    kept = {name: value for name, value in PIPE.items() if not name.startswith(dropped)}
    return readings | kept | columns


def limits(result):
    return result.table.set_index("asset")["limit"][["A", "B"]].tolist()


def test_the_worked_value_with_its_working(assessed):
    result = assessed(register())
    row = result.required.set_index("asset").loc["A"]
    assert row[["outside_diameter", "nominal"]].tolist() == [168.3, 7.11]
    assert row[["pressure_thickness", "limit"]].tolist() == pytest.approx([2.411] * 2, abs=5e-4)
    allowed = row["allowed_pressure"]
    assert allowed * 168.3 / (2 * (138 + 0.4 * allowed)) == pytest.approx(6.0)
    assert result.table["rule_life_years"].min() == pytest.approx((6 - 2.411) / 0.2, rel=1e-3)


@pytest.mark.parametrize(
    ("dropped", "columns"),
    [
        ("NPS", {"DN": 150}),
        ("NPS", {"O.D. (in)": 6.626}),
        ("NPS", {"od_mm": 168.3}),
        ("NPS", {"Pipe size": ['6"', '6"', "DN150", "DN150"]}),
        ("NPS", {"Size (mm)": 150}),
        ("Design", {"Design P (psig)": 580.15}),
        ("Design", {"design_pressure_bar": 40, "Operating pressure (bar)": 12}),
        ("Design", {"Design pressure (bara)": 41.013}),
        ("Design", {"Design pressure": ["40 barg", "40 barg", "4 MPa", "4 MPa"]}),
        ("Design", {"Design pressure": [40, 40, 4, 4], "Pressure unit": ["bar"] * 2 + ["MPa"] * 2}),
        ("Allowable", {"S (ksi)": 20.015}),
        ("Allowable", {"Allowable stress (N/mm2)": 276, "E": 0.5}),
        ("Allowable", {"Allowable stress (MPa)": [138, None, None, 138]}),
    ],
)
def test_any_usual_header_or_unit(assessed, dropped, columns):
    assert limits(assessed(register(dropped, **columns))) == pytest.approx([2.411] * 2, abs=1e-3)


def test_pipe_data_as_options(assessed):
    given = {"size": "DN150", "design_pressure": "40 barg", "allowable_stress": "138 MPa"}
    result = assessed(register(*PIPE), **given, structural_minimum="0.11 in", schedule="Sch 80")
    assert limits(result) == pytest.approx([2.794] * 2)
    assert result.table["nominal"].tolist() == [10.97] * 2


def test_what_is_missing_is_asked_for_and_no_stress_is_guessed(assessed):
    with pytest.raises(InputError, match=r"allowable stress.*structural minimum") as asked:
        assessed(register("Allowable", "Structural", Material="A106-B"))
    assert asked.value.option == "allowable_stress"
    with pytest.raises(InputError, match="design pressure"):
        assessed(register("Design", **{"Operating pressure (bar)": 12}))
    with pytest.raises(InputError, match="no unit"):
        assessed(register("Allowable"), allowable_stress=138)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("NPS", 7),
        ("NPS", "big"),
        ("Design pressure (MPa)", -4),
        ("Design pressure (MPa)", "4 mm"),
        ("Allowable stress (MPa)", 0),
        ("Allowable stress (MPa)", "see datasheet"),
        ("Structural minimum (mm)", -2),
    ],
)
def test_a_bad_cell_is_named(assessed, column, cell):
    with pytest.raises(InputError) as error:
        assessed(register(**{column: [PIPE[column]] * 3 + [cell]}))
    assert f'column "{column}", row 5' in str(error.value)


@pytest.mark.parametrize("cell", [None, 400])
def test_a_location_without_usable_data_is_named_and_spoils_no_other(assessed, cell):
    result = assessed(register(**{"Design pressure (MPa)": [4, 4, cell, cell]}))
    np.testing.assert_allclose(limits(result), [2.411, np.nan], atol=1e-3)
    [note] = [note for note in result.notes if note.kind == "no_limit"]
    assert note.asset == "B" and 'column "Design pressure (MPa)", row 4' in note.message


def test_half_the_data_is_enough_to_condemn_a_wall(assessed):
    table = register(NPS=[6, 6, None, None], **{"Thickness (mm)": [7, 6, 2.5, 1.9]})
    assert assessed(table).table.loc[0, ["asset", "status"]].tolist() == ["B", "past_limit"]


def test_rows_that_disagree_give_the_thickest_wall(assessed):
    result = assessed(register(**{"Design pressure (MPa)": [4, 1, 4, 4]}))
    assert limits(result) == pytest.approx([2.411] * 2, abs=1e-3)


def test_a_stated_limit_stands_and_pipe_data_fills_its_gaps(assessed):
    result = assessed(register(**{"t_min (mm)": [2.2, 2.2, None, None]}))
    assert limits(result) == pytest.approx([2.2, 2.411], abs=1e-3)
    assert [note.asset for note in result.notes if note.kind == "limit"] == ["A"]
    assert limits(assessed(register(NPS="big", **{"t_min (mm)": 1.5}))) == [2.0, 2.0]


def test_sizes_and_schedules_as_people_write_them():
    cells = ['1-1/2"', "1 1/2", "1½", "3/4", "6x4", "NPS 24", "DN 50", 150, "219.1 mm", "6 ft 2"]
    found = [outside_diameter(cell, "", "") for cell in cells]
    np.testing.assert_allclose(found, [48.3] * 3 + [26.7, 168.3, 610, 60.3, 168.3, 219.1, np.nan])
    walls = [schedule_wall(168.3, cell) for cell in (40.0, "Sch. 80", "XH", "10S", "std", 45)]
    np.testing.assert_allclose(walls, [7.11, 10.97, 10.97, 3.4, 7.11, np.nan])


def test_a_stress_may_have_a_thousands_comma_and_its_own_unit_in_each_cell(assessed):
    stresses = {"Allowable stress": ["20,015 psi"] * 2 + ["138 MPa"] * 2}
    result = assessed(register("Allowable", **stresses))
    assert limits(result) == pytest.approx([2.411] * 2, abs=5e-4)
