import numpy as np
import openpyxl
import pandas as pd
import pytest

from wearcast import InputError, assess_thickness, write_field_sheet
from wearcast.simulate.plant import simulate_plant

WALL, CALL = "Thickness (mm)", "Call engineer below (mm)"


def filled(path, plant, date, change=lambda rows: None):
    """Type the inspector's readings into the sheet's own boxes, and return what was typed."""
    rows = pd.read_excel(path, engine="openpyxl", dtype={"Replaced?": object})
    rows["Date"] = pd.Timestamp(date)
    rows[WALL] = plant.read(rows["CML"], rows["Position"], date)
    rows.loc[rows["CML"].duplicated(), "Date"] = pd.NaT  # One date for each location.
    change(rows)
    book = openpyxl.load_workbook(path)
    for name in ("CML", "Position", "Date", WALL, "Replaced?"):
        for row, value in enumerate(rows[name].tolist(), 2):
            cell = book.active.cell(row, rows.columns.get_loc(name) + 1)
            cell.value = None if pd.isna(value) else value
    book.save(path)
    return rows


def listed(result):
    return set(zip(result.changes["asset"], result.changes["change"], strict=True))


@pytest.fixture
def plant():
    return simulate_plant(36, noise=0.03)


@pytest.fixture
def register(plant, tmp_path):
    plant.register.to_excel(path := tmp_path / "register.xlsx", index=False)
    return path


def test_two_rounds_with_no_editing_between_them(plant, register, tmp_path, monkeypatch):
    start = assess_thickness(register, since="2026-07-01")
    assert start.changes.empty
    first = write_field_sheet(start, tmp_path / "first.xlsx", due_by="2031-06-30")
    monkeypatch.setenv("WEARCAST_TODAY", "2028-06-01")
    read = filled(first, plant, "2028-06-01")
    assert set(read["CML"]) == set(start.table["asset"][start.table["due_date"] <= "2031-06-30"])
    assert (read[WALL] >= read[CALL]).all()
    calm = assess_thickness([register, first], since="2026-10-01", due_by="2033-06-30")
    assert calm.changes.empty and calm.unit == "mm"
    assert (calm.points["last_time"] == "2028-06-01").sum() == len(read)

    second = write_field_sheet(calm, tmp_path / "second.xlsx")
    monkeypatch.setenv("WEARCAST_TODAY", "2030-06-01")
    due = calm.table.sort_values("due_date")["asset"].tolist()
    skipped, holed, renewed = due[:3]
    faster = calm.table[calm.table["due_date"].between("2032-06-01", "2033-06-30")]["asset"].iloc[0]

    def plant_changes(rows):
        at = {name: rows.index[rows["CML"] == name] for name in (skipped, holed, renewed, faster)}
        rows.loc[at[skipped], ["Date", WALL]] = [pd.NaT, np.nan]
        rows.loc[at[holed][-1], WALL] = 2.5
        rows.loc[at[renewed], WALL], rows.loc[at[renewed][0], "Replaced?"] = 8.5, "yes"
        rows.loc[at[faster][0], WALL] -= 0.5
        rows.loc[len(rows), ["CML", "Position", "Date", WALL]] = [
            "X-9",
            "Top",
            rows["Date"].max(),
            7.0,
        ]

    filled(second, plant, "2030-06-01", plant_changes)
    result = assess_thickness([register, first, second], since="2028-06-01")
    assert listed(result) == {
        (holed, "newly past the limit"),
        (skipped, "newly overdue"),
        (holed, "rate jump"),
        (faster, "rate jump"),
        (faster, "due earlier"),
        ("X-9", "new location"),
        (skipped, "due but not read"),
    }
    assert result.changes.iloc[0][["asset", "after"]].tolist() == [holed, 2.5]
    assert (result.points[result.points["location"] == renewed]["readings"] == 1).all()


def test_a_reading_without_a_date_is_not_dropped(plant, register, tmp_path):
    result = assess_thickness(register, method="drift")
    sheet = write_field_sheet(result, tmp_path / "sheet.xlsx", "2030-01-01")
    filled(sheet, plant, "2028-06-01", lambda rows: rows.__setitem__("Date", pd.NaT))
    with pytest.raises(InputError, match=r'sheet\.xlsx, column "Date", row 2'):
        assess_thickness([register, sheet], method="drift")
    with pytest.raises(InputError, match="input"):
        write_field_sheet(result, register)


@pytest.mark.parametrize(
    "names",
    [
        {"CML": ["=1+1", "007"]},
        {"CML": [1, 2]},
        {"CML": ["1.1", "1.10"]},
        {"Line": ["L1", "L2"], "CML": ["A", "A"]},
        {"Tag": ["A", "A"], "Position": [0, 90]},
        {"Tag": ["A", "A"], "Point": [1, 2]},
        {"Tag": ["A", "A"], "Clock position": ["12:00", "6:00"]},
    ],
)
def test_names_come_back_as_they_went(names, tmp_path):
    register, sheet = tmp_path / "register.csv", tmp_path / "sheet.xlsx"
    surveys = {"2016-05-01": 0.300, "2021-05-01": 0.280}
    rows = [pd.DataFrame({**names, "Inspected": d, "Wall (in)": w}) for d, w in surveys.items()]
    pd.concat(rows).assign(**{"t_min (mm)": 3}).to_csv(register, index=False)
    before = assess_thickness(register, method="drift")
    book = openpyxl.load_workbook(write_field_sheet(before, sheet))
    header, *rows = book.active.iter_rows()
    date = [cell.value for cell in header].index("Date")
    for row in rows:
        assert all(cell.data_type != "f" for cell in row)
        row[date].value, row[date + 1].value = pd.Timestamp("2026-09-01"), 0.262
    book.save(sheet)
    after = assess_thickness([register, sheet], method="drift").points
    assert sorted(after["asset"]) == sorted(before.points["asset"])
    assert after[["readings", "last_reading"]].to_numpy().tolist() == [[3, 0.262]] * 2
