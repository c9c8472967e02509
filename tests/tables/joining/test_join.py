import io

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.tables.reader import load
from wearcast.tables.schema.gathering import gather

MASTER = """Circuit,CML,Date,Thickness (mm),t_min,Temperature,Replaced
C1,CML-01,2018-05-14,12.0,6,80,
C1,CML-01,2022-05-14,11.0,6,80,
C2,CML-02,2018-05-14,9.0,4,120,
C2,CML-02,2022-05-14,8.5,4,120,
"""
SURVEYS = {"2018-05-14": [12.0, 9.0], "2022-05-14": [11.0, 8.5], "2026-05-14": [10.16, 7.62]}
EXPECTED = {"CML-01": [12.0, 11.0, 10.16], "CML-02": [9.0, 8.5, 7.62]}


def values(register):
    return {a.name: a.signal.value.round(6).tolist() for a in register.assets}


def said(result):
    return "\n".join(map(str, result.notes))


def workbook(path, sheets):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        for title, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=title, index=False)
    return path


@pytest.fixture
def both(write):
    return lambda text, master=MASTER: [write(master, "master.csv"), write(text, "q3.csv")]


@pytest.mark.parametrize(
    "text",
    [
        "CML,Date,Thickness (mm)\nCML-01,2026-05-14,10.16\nCML-02,2026-05-14,7.62\n",
        "Location;Inspected;UT (in)\nCML-01;14.05.2026;0,4\nCML-02;14.05.2026;0,3\n",
        "Reading,Unit,Tag,When\n0.4,in,cml 01,5/14/2026\n7.62,mm,CML02,5/14/2026\n",
        "CML,Date,Wall (mils),t_min\nCML-01,2026-05-14,400,200\nCML-02,2026-05-14,300,100\n",
        "CML,2022-05-14,2026-05-14\nCML-01,11,10.16\nCML-02,8.5,7.62\n",
        "Date,CML-01,CML-02\n2022-05-14,11,8.5\n2026-05-14,10.16,7.62\n",
        "CML,Previous date,Previous,Date,Thickness\n"
        "CML-01,2022-05-14,11,2026-05-14,10.16\nCML-02,2022-05-14,8.5,2026-05-14,7.62\n",
        MASTER + "C1,CML-01,2026-05-14,10.16,6,80,\nC2,CML-02,2026-05-14,7.62,4,120,\n",
    ],
)
def test_a_quarter_joins_its_register_however_it_is_written(both, text):
    register = gather(both(text))
    assert values(register) == EXPECTED and register.unit == "mm"
    assert [(a.below, a.group, a.covariates) for a in register.assets] == [
        (6, "C1", {"Temperature": 80}),
        (4, "C2", {"Temperature": 120}),
    ]
    assert [source.name for source in register.sources] == ["master.csv", "q3.csv"]
    assert not [note for note in register.notes if note.kind in ("conflict", "new_name")]


def test_results_keep_the_first_unit_and_either_header_names_a_column(both):
    files = both("Location,Date,UT (in)\nCML-01,2026-05-14,0.4\n")[::-1]
    first = gather(files, asset="CML", value="thickness").assets[0]
    assert first.signal.unit == "in" and first.below == pytest.approx(6 / 25.4)
    assert first.signal.value * 25.4 == pytest.approx(EXPECTED["CML-01"])


def test_constants_carry_over_but_what_happened_does_not(both):
    master = MASTER.replace("11.0,6,80,", "11.0,6,80,yes")
    new = wearcast.read(both("CML,Date,Thickness\nCML-01,2026-05-14,10\n", master)).iloc[-1]
    assert new[["Circuit", "t_min", "Temperature"]].tolist() == ["C1", 6, 80]
    assert pd.isna(new["Replaced"])


@pytest.mark.parametrize(("again", "kept"), [(10.5, 10.5), (11.5, 11.0)])
def test_of_two_values_the_one_nearer_the_limit_governs(both, again, kept):
    register = gather(both(f"CML,Date,Thickness\nCML-01,2022-05-14,{again}\n"))
    assert values(register)["CML-01"] == [12, kept]
    [note] = [note for note in register.notes if note.kind == "conflict"]
    assert "11 (master.csv, row 3)" in note.message and f"{again} (q3.csv, row 2)" in note.message


def test_a_reading_rounded_in_another_unit_is_the_same_reading(both):
    register = gather(both("CML,Date,Thickness (in)\nCML-01,2022-05-14,0.433\n"))
    assert len(register.assets[0].signal) == 2 and "Two values" not in said(register)


@pytest.mark.parametrize("name", ["CML-O2", "CML-2", "CLM-02", "CML-022"])
def test_a_new_name_close_to_a_known_one_is_queried(both, name):
    text = f"CML,Date,Thickness\nCML-01,2026-05-14,10\n{name},2026-05-14,8\n"
    [note] = [note for note in gather(both(text)).notes if note.kind == "new_name"]
    assert (note.asset, note.row) == (name, 3)
    assert "q3.csv" in note.message and '"CML-02"' in note.message


def test_the_next_number_is_no_slip(both):
    rows = "".join(f"CML-0{n},2026-05-14,8\n" for n in (1, 2, 3))
    assert "close to" not in said(gather(both("CML,Date,Thickness\n" + rows)))


@pytest.mark.parametrize("prefix", ["", "U-"])
def test_a_file_of_other_assets_is_not_queried(prefix):
    files = [
        pd.DataFrame({"unit": [f"{prefix}{n}" for n in numbers], "time": 1, "value": 1})
        for numbers in (range(1, 21), range(101, 121))
    ]
    assert "close to" not in said(gather(files))


def test_a_limit_does_not_carry_over_to_a_namesake_in_another_circuit(both):
    master = "Circuit,CML,Date,Thickness,t_min\nC1,1,2018-05-14,9,3\n"
    register = gather(both("Circuit,CML,Date,Thickness\nC9,1,2026-05-14,7\n", master))
    assert [(a.name, a.below) for a in register.assets] == [("C1 / 1", 3), ("C9 / 1", None)]


def test_zeros_that_a_spreadsheet_dropped_do_not_make_a_new_asset(survey, write):
    register = gather([survey, write("Location,Date,Thickness\n7,2024-05-14,11\n")])
    assert [(a.name, len(a.signal)) for a in register.assets] == [("007", 4), ("P-2", 3)]


def test_notes_and_errors_name_the_file_and_its_own_row(both):
    text = "Round 3\n\nCML,Date,Thickness\nCML-01,2026-05-14,10\nCML-02,2026-05-14,{}\n"
    assert "CML-02, row 5: In q3.csv: Skipped 1 blank" in said(gather(both(text.format(""))))
    with pytest.raises(InputError, match=r'q3.csv, column "Thickness", row 5: "8.9\*"'):
        gather(both(text.format("8.9*")))
    table = load(both(MASTER + "C1,CML-01,2026-05-14,10,,,\nC2,CML-02,2026-05-14,8.9*,,,\n"))
    assert len(gather(table, skip_text=True).assets[0].signal) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CML,Thickness\nCML-01,10\n", "q3.csv has no dates"),
        ("Date,Thickness\n2026-05-14,10\n", "q3.csv does not name its assets"),
        ("CML,Date,Loss (mm)\nCML-01,2026-05-14,2\n", "does not seem to measure the same"),
        ("CML,Date,Thickness\nCML-01,2026-05-14,400\n", "Which unit is each in"),
        ("CML,Date,Top,Bottom\nCML-01,2026-05-14,9,8\nCML-02,2026-05-14,ND,8\n", '"Top", row 3'),
        ("CML,Date,Thickness (%)\nCML-01,2026-05-14,80\n", "no conversion"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(both, text, message):
    with pytest.raises(InputError, match=message):
        gather(both(text))


def test_a_name_that_two_circuits_share_needs_its_circuit(both):
    master = MASTER.replace("CML-02", "CML-01")
    with pytest.raises(InputError, match=r'q3.csv.*row 2.*more than one "Circuit"'):
        gather(both("CML,Date,Thickness\nCML-01,2026-05-14,7\n", master))
    register = gather(both("Circuit,CML,Date,Thickness\nC2,CML-01,2026-05-14,7\n", master))
    assert values(register) == {"C1 / CML-01": [12, 11], "C2 / CML-01": [9, 8.5, 7]}


@pytest.mark.parametrize("points", [("Top", "Bottom"), ("0°", "180°"), ("12:00", "6:00"), (0, 90)])
def test_points_side_by_side_join_points_row_by_row(both, points):
    one, other = points
    master = f"CML,Date,{one},{other},t_min\nA,2018-05-14,9,8,3\nA,2022-05-14,8.9,7,3\n"
    text = f"CML,Point,Date,Reading\nA,{other},2026-05-14,6\nA,{one},2026-05-14,8.8\n"
    register = gather(both(text, master))
    assert values(register) == {f"A / {one}": [9, 8.9, 8.8], f"A / {other}": [8, 7, 6]}
    assert {(asset.location, asset.below) for asset in register.assets} == {("A", 3)}


@pytest.mark.parametrize(
    "titles",
    [
        list(SURVEYS),
        ["UT 14 May 2018", "Survey_2022_05_14", "14.05.2026 (final)"],
        ["20180514", "20220514", "20260514"],
    ],
)
def test_a_sheet_per_survey_is_dated_by_its_name(tmp_path, titles):
    sheets = {"Notes": {"About": ["UT"]}, "Locations": {"CML": [*EXPECTED], "t_min": [6, 4]}}
    for title, walls in zip(titles, SURVEYS.values(), strict=True):
        sheets[title] = {"CML": [*EXPECTED], "Thickness (mm)": walls}
    register = gather(workbook(tmp_path / "ut.xlsx", sheets))
    assert values(register) == EXPECTED and [a.below for a in register.assets] == [6, 4]
    assert list(map(register.clock.text, register.assets[0].signal.time)) == list(SURVEYS)
    assert register.sources[-1].name == f'ut.xlsx, sheet "{titles[-1]}"'
    assert "blank" not in said(register)


def test_a_point_is_the_same_under_either_header(both):
    master = "Tag,Position,Date,Wall\nA,0,2018-05-14,9\nA,90,2018-05-14,8\nB,0,2018-05-14,9\n"
    files = both(
        "Tag,Point,Date,Wall\nA,0,2022-05-14,7\nA,90,2022-05-14,2\nB,0,2022-05-14,8\n", master
    )
    expected = {"A / 0": [9, 7], "A / 90": [8, 2], "B / 0": [9, 8]}
    assert values(gather(files)) == values(gather(pd.concat(map(pd.read_csv, files)))) == expected


def test_points_match_in_short_or_in_full(both):
    master = "CML,Date,Top (mm),Bottom (mm)\nA,2018-05-14,9,8\n"
    expected = {"A / Bottom": [8, 5.08], "A / Top": [9, 7.62]}
    for text in (
        "CML,Date,TOP (in),BTM (in)\nA,2022-05-14,0.3,0.2\n",
        "CML,Date,Side,UT\nA,2022-05-14,top,7.62\nA,2022-05-14,btm,5.08\n",
    ):
        assert values(gather(both(text, master))) == expected


def test_frames_in_a_list_or_by_name():
    frames = {day: pd.DataFrame({"CML": [*EXPECTED], "mm": own}) for day, own in SURVEYS.items()}
    assert values(gather(frames)) == EXPECTED
    assert values(gather([frame.assign(Date=day) for day, frame in frames.items()])) == EXPECTED


def test_sheets_that_name_no_assets_are_assets_or_stretches_of_one(tmp_path):
    def sheet(hours, rate):
        return {"Hours": hours, "Rf": rate * np.array(hours)}

    rigs = {"North": sheet([1, 2, 3], 1), "South": sheet([1, 2, 3], 2)}
    assert values(gather(workbook(tmp_path / "a.xlsx", rigs))) == {
        "North": [1, 2, 3],
        "South": [2, 4, 6],
    }
    exports = {"First": sheet([1, 2, 3], 1), "Second": sheet([2, 3, 4], 1)}
    assert values(gather(workbook(tmp_path / "b.xlsx", exports))) == {"Rf": [1, 2, 3, 4]}


def test_sheets_with_two_histories_for_one_name_are_a_question(tmp_path):
    north = pd.read_csv(io.StringIO(MASTER))
    south = north.assign(**{"Thickness (mm)": [7, 6, 8, 7]})
    path = workbook(tmp_path / "a.xlsx", {"North": north, "South": south})
    with pytest.raises(InputError, match=r'"North" and "South".*`sheet`'):
        load(path)
    assert values(gather(path, sheet="South"))["CML-01"] == [7, 6]


def test_files_of_different_tags_are_no_assets():
    files = [pd.DataFrame({"Hours": [1, 2, 3], f"TI-{n}": n, f"Flow {n}": 50}) for n in (1, 2)]
    assert list(load(files).kinds) == ["Hours", "TI-1", "Flow 1", "TI-2", "Flow 2"]


def test_exports_that_overlap_give_each_row_once(both):
    first = "Time,TI-1,Flow (kg/s)\n2026-01-01,80,5\n2026-01-02,81,5\n"
    second = "Time,Flow (t/h),TI-1\n2026-01-02,18,81\n2026-01-03,36,82\n"
    frame = wearcast.read(both(second, first))
    assert frame["TI-1"].tolist() == [80, 81, 82]
    assert frame["Flow (kg/s)"].tolist() == pytest.approx([5, 5, 10])


@pytest.mark.parametrize("seed", range(5))
def test_a_register_cut_into_overlapping_files_is_the_same_register(contents, seed):
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product(
        [["A", "B", "C"], ["Top", "Bottom"], pd.date_range("2010", periods=5, freq="3YS")],
        names=["CML", "Position", "Date"],
    )
    whole = pd.DataFrame({"Thickness": rng.uniform(8, 9, 30), "t_min": 5.0}, index).reset_index()
    file = rng.integers(0, 3, len(whole))
    parts = [whole[(file == n) | (rng.random(len(whole)) < 0.3)] for n in range(3)]
    assert contents(parts) == contents(whole)


def test_smoothing_takes_several_files(both):
    result = wearcast.smooth(
        both("CML,Date,Thickness\nCML-01,2026-05-14,10\nCML-02,2026-05-14,8\n")
    )
    assert [len(asset.signal) for asset in result.register.assets] == [3, 3]
