import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.tables.reader import load
from wearcast.tables.schema.columns import columns_of, find_column
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.inspection import inspect

REGISTER = """\
No.,Unit,Circuit,CML,Install date,Inspection date,Nominal,Reading (mm),Min thickness,Inspector
1,CDU,C-1,1,1998-06-01,2015-03-14,12.7,12.4,6.5,Ann
2,CDU,C-1,1,1998-06-01,2018-06-21,12.7,12.1,6.5,Bo
3,CDU,C-2,2,2001-06-01,2015-03-14,9.5,9.1,4,Ann
4,CDU,C-2,2,2001-06-01,2018-06-21,9.5,8.8,4,Bo
"""


def said(register):
    return "\n".join(map(str, register.notes))


def test_the_usual_register_needs_no_options(write):
    register = gather(write(REGISTER))
    assert register.columns == {
        "asset": "CML",
        "time": "Inspection date",
        "value": "Reading (mm)",
        "limit": "Min thickness",
        "group": "Circuit",
        "installed": "Install date",
    }
    assert (register.rising, register.unit, register.clock.calendar) == (False, "mm", True)
    assert [(a.name, a.limit, a.group, a.covariates) for a in register.assets] == [
        (1, 6.5, "C-1", {"Nominal": 12.7}),
        (2, 4.0, "C-2", {"Nominal": 9.5}),
    ]
    assert '"Min thickness" as the lower limit' in said(register)


def test_other_jobs_find_their_columns(write):
    table = load(write(REGISTER))
    assert find_column(table, columns_of(table, "numbers"), ("nominal",)) == "Nominal"
    assert find_column(table, columns_of(table, "dates"), ("install",)) == "Install date"
    assert find_column(table, columns_of(table), ("class",)) is None
    with pytest.raises(InputError, match="`installed`"):
        find_column(table, columns_of(table, "dates"), ("date",), option="installed")


@pytest.mark.parametrize("options", [{}, {"asset": "CML"}])
def test_circuits_that_each_number_from_one_are_not_merged(write, options):
    register = gather(write(REGISTER.replace("C-2,2", "C-2,1")), **options)
    assert [asset.name for asset in register.assets] == ["C-1 / 1", "C-2 / 1"]


def test_names_match_in_any_case_and_without_their_unit(survey, contents):
    options = {"asset": "LOCATION", "time": "date", "value": "thickness", "below": "T min"}
    assert contents(survey, **options) == contents(survey)
    with pytest.raises(
        InputError, match=r'clean.csv has no column "thikness".*mean "Thickness'
    ) as e:
        gather(survey, value="thikness")
    assert e.value.option == "value"


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("tag,date,first,second\nA,2020-01-01,1,2\nA,2021-01-01,2,3\n", "value"),
        ("date,Temperature,Pressure\n2020-01-01,1,2\n2021-01-01,2,3\n", "value"),
        ("date,value,value\n2020-01-01,1,2\n2021-01-01,2,3\n", "value"),
        ("in,out,mm\n2020-01-01,2020-02-01,2\n2021-01-01,2021-02-01,3\n", "time"),
        ("tag,time,Minimum thickness,Avg thickness\nA,0,8,9\nA,1,7,8\n", "value"),
        ("date,mm\n15-03-04,9\n18-06-21,8\n", "yearfirst"),
        ("a,b\n1,2\n2,3\n", "time"),
        ("time,Thickness (mm),Retest (mm)\n0,9,8\n1,8,7\n", "value"),
        ("CML,03/04/2020,05/06/2021\nA,5,4\nB,6,5\n", "dayfirst"),
    ],
)
def test_two_plausible_readings_are_a_question(write, text, option):
    with pytest.raises(InputError, match=f"(--|`){option}") as caught:
        gather(write(text))
    assert caught.value.option == option
    assert inspect(write(text)).option == option


def test_the_answers_none_and_all(write):
    rigs = write("rig,time,value\n1,0,5\n1,1,4\n2,0,5\n2,1,3\n")
    assert [len(asset.signal) for asset in gather(rigs, asset="none").assets] == [4]
    tags = write("time,Hot,Cold\n0,90,2\n1,80,3\n")
    assert [asset.name for asset in gather(tags, value="all").assets] == ["Cold", "Hot"]


@pytest.mark.parametrize(
    "wide",
    [
        "Date,101,102\n2015-01-01,9.5,8\n2018-01-01,9,\n2021-01-01,8.5,7\n",
        "Location,2015-01-01,2018-01-01,2021-01-01\n101,9.5,9,8.5\n102,8,-,7\n",
        "Location,2015,2018,2021\n101,9.5,9,8.5\n102,8,,7\n",
        "Location,42005,43101,44197\n101,9.5,9,8.5\n102,8,,7\n",
        "CML,Thickness 2015 (mm),Thickness 2018 (mm),t_2021\n101,9.5,9,8.5\n102,8,,7\n",
        "UT\nCML,Thickness (mm),,\n,1 Jan 2015,1 Jan 2018,1 Jan 2021\n101,9.5,9,8.5\n102,8,,7\n",
    ],
)
def test_wide_layouts_give_the_long_result(write, contents, wide):
    long = "CML,Date,mm\n101,2015,9.5\n101,2018,9\n101,2021,8.5\n102,2015,8\n102,2021,7\n"
    expected = contents(write(long, "long.csv"), below=5)
    assert contents(write(wide), below=5) == expected
    assert contents(wearcast.read(write(wide)).copy(), below=5) == expected


def test_a_column_per_survey_keeps_limits_and_counts_hours(write):
    register = gather(write("Specimen,limit,0 h,250 h,500 h\nA,10,0,1,2\nB,12,0,2,3\n"))
    assert (register.clock.unit, register.rising) == ("hours", True)
    assert [(a.limit, a.signal.time.tolist()) for a in register.assets] == [
        (10, [0, 250, 500]),
        (12, [0, 250, 500]),
    ]


@pytest.mark.parametrize("names", [["Pipe", "Tank"], ["Max", "Min"], ["KA", "KW"], ["#1", "#2"]])
def test_assets_named_like_headers_totals_or_units_are_assets(write, names):
    rows = "".join(f"{name},{time},5\n" for time in (0, 1) for name in names)
    assets = gather(write("unit,time (min),flux\n" + rows)).assets
    assert [(asset.name, len(asset.signal)) for asset in assets] == [(name, 2) for name in names]


def test_one_asset_needs_no_asset_column(write):
    register = gather(write("id,Hours,Rf,Operator\n1,0,0.1,Ann\n2,60,0.2,Bo\n3,90,0.3,Ann\n"))
    assert [(a.name, len(a.signal)) for a in register.assets] == [("Rf", 3)]
    assert register.clock.unit == "hours"


@pytest.mark.parametrize("names", [[1, 2], ["1", "2"], ["007", "7"], [1.5, 2.5]])
def test_names_in_a_frame_keep_their_type(names):
    frame = pd.DataFrame({"rig": names * 2, "time": [0, 0, 1, 1], "value": [1.0, 2, 3, 4]})
    found = [asset.name for asset in gather(frame, asset="rig").assets]
    assert found == names and list(map(type, found)) == list(map(type, names))


def test_names_that_look_like_numbers_stay_apart_under_any_header(write):
    path = write("rig,time,value\n1.1,0,5\n1.10,0,4\n1.1,1,5\n1.10,1,3\n")
    assert [asset.name for asset in gather(path, asset="rig").assets] == ["1.1", "1.10"]


def test_row_order_does_not_matter(survey, contents):
    frame = wearcast.read(survey)
    frame = pd.concat([frame, frame.assign(**{"Thickness (mm)": 7.0, "t_min": 5.0})])
    assert contents(frame.sample(frac=1, random_state=1)) == contents(frame)


def test_bad_assets_are_noted_and_stop_nothing(write):
    register = gather(
        write(
            "asset,time,value,t_min\nA,0,9,4\nA,1,,4\nA,2,n/a,5\nA,3,inf,4\nA,,7,4\n"
            "B,0,,4\nC,0,8,\n,1,6,4\nC,1,7,\n"
        )
    )
    assert [(a.name, len(a.signal), a.limit) for a in register.assets] == [
        ("A", 1, 5),
        ("B", 0, 4),
        ("C", 2, None),
    ]
    for note in (
        "A, row 3: Skipped 2 blank readings.",
        "A, row 5: Skipped 1 infinite reading.",
        "A, row 6: Skipped 1 reading with no time.",
        "row 9: Skipped 1 reading with no asset.",
        'A: "t_min" varies from 4 to 5; used 5.',
        'C: "t_min" is blank',
    ):
        assert note in said(register)


@pytest.mark.parametrize("limit", [6.35, np.float32(6.35), "6.35", "6,35", "0.25 in"])
def test_a_limit_as_a_number(survey, limit):
    register = gather(survey, above=limit)
    assert register.rising and register.assets[0].limit == pytest.approx(6.35)


@pytest.mark.parametrize(
    "options", [{"above": 1, "below": 2}, {"below": np.nan}, {"below": "1,250"}]
)
def test_a_limit_that_makes_no_sense(survey, options):
    with pytest.raises(InputError, match="`below`"):
        gather(survey, **options)


def test_units_that_disagree(write):
    inches = write("time,Thickness (mm),t_min (in)\n0,9,0.25\n1,8,0.25\n")
    assert gather(inches).assets[0].limit == pytest.approx(6.35)
    assert gather(write("time,value,Unit\n0,9,mm\n1,8,mm\n")).unit == "mm"
    [mixed] = gather(write("time,value,limit,Unit\n0,9,5,mm\n1,8,5,mm\n2,0.3,0.2,in\n")).assets
    assert (mixed.signal.value[-1], mixed.below) == pytest.approx((7.62, 5.08))
    with pytest.raises(InputError, match='"%" and "mm"'):
        gather(write("time,value,Unit\n0,9,mm\n1,80,%\n"))


def test_covariates():
    frame = pd.DataFrame({"asset": [*"AABB"], "time": [0, 1] * 2, "value": [1.0, 2, 3, 5]})
    frame = frame.assign(load=[1, 1, 2, 2], same=3, moving=[1, 2, 3, 4], batch_id=[7, 7, 8, 8])
    assert gather(frame).assets[1].covariates == {"load": 2}
    assert gather(frame, covariates=[]).assets[1].covariates == {}
    assert gather(frame, covariates=["Same"]).assets[1].covariates == {"same": 3}
    with pytest.raises(InputError, match="`drivers`"):
        gather(frame, covariates=["moving"])


def test_inspection_describes_a_file(write, survey_text):
    found = inspect(write("Survey\n" + survey_text.replace(",", ";").replace(".", ",")))
    assert (found.form.delimiter, found.form.decimal, found.form.header_row) == (";", ",", 2)
    assert (found.layout, found.assets, found.readings, found.question) == ("long", 2, 6, None)
    assert [column.role for column in found.columns] == ["asset", "group", "time", "value", "limit"]
    with pytest.raises(TypeError, match=r"inspect\(\) .* 'bellow'"):
        inspect("survey.csv", bellow=3)
    assert found.preview[3] == ("007", "Crude", "2015-03-14", "12.45", "6.5")


def test_inspection_lists_every_bad_cell(write, survey_text):
    found = inspect(write(survey_text.replace("9.25", "<9").replace("2021-11-05", "soon", 1)))
    assert [problem.row for problem in found.problems] == [4, 6]
    assert "row 4" in found.question


@pytest.mark.parametrize("slip", ["2108-06-21", "1900-01-01"])
def test_a_date_decades_from_the_others_is_named(write, survey_text, slip):
    with pytest.raises(InputError, match=f"row 3: {slip} is decades"):
        gather(write(survey_text.replace("2018-06-21", slip, 1)))


def test_the_positions_around_a_location_are_not_replicates():
    rows = [(c, p, year, 9) for c in "ABC" for p in ("top", "bottom") for year in (2010, 2020)]
    register = gather(pd.DataFrame(rows, columns=["CML", "Position", "Year", "mm"]))
    assert [len(asset.signal) for asset in register.assets] == [2] * 6


@pytest.mark.parametrize(
    "text",
    [
        "Month,mm\n202011,9\n202101,8\n",
        "time,mm\n20201101,9\n20210101,8\n",
        "Year,Month,mm\n2020,11,9\n2021,1,8\n",
    ],
)
def test_dates_spelt_in_digits_keep_their_spacing(write, text):
    assert gather(write(text)).assets[0].signal.span == 61


@pytest.mark.parametrize(
    ("header", "limit"),
    [("Depth (microns),Limit (mm)", 200), ('Wall (millimetres),"t_min ("")"', 5.08)],
)
def test_units_written_out_are_converted(write, header, limit):
    register = gather(write(f"year,{header}\n1,9,0.2\n2,8,0.2\n"))
    assert register.assets[0].limit == pytest.approx(limit)


def test_two_required_thicknesses_are_a_question(write):
    with pytest.raises(InputError, match="could each be"):
        gather(write("year,mm,Pressure tmin,Structural tmin\n1,9,4,3\n2,8,4,3\n"))


@pytest.mark.parametrize(
    "header",
    [
        "Previous Date,Previous (mm),Date,Thickness (mm)",
        "Prev. insp. date,Prev. thk,Inspection date,Thickness",
        "Previous date,Previous thickness,Current date,Current thickness",
        "Previous date,Previous reading,Last date,Last reading",
        "Last inspection,Last UT,Date,Thickness",
        "Last inspection,Previous thickness,Date,Thickness",
        "Date 1,Thickness 1,Date 2,Thickness 2",
        "Date,Thickness,Date,Thickness",
    ],
)
def test_a_previous_thickness_and_its_date_are_a_reading(write, header):
    rows = "A,2019-03-14,12,2024-03-14,7,6\nB,2019-03-14,10,2024-03-14,9.8,6\n"
    register = gather(write(f"CML,{header},t_min\n{rows}"))
    assert [(a.signal.value.tolist(), a.signal.span, a.covariates) for a in register.assets] == [
        ([12, 7], 1827, {}),
        ([10, 9.8], 1827, {}),
    ]


def test_a_previous_reading_that_has_its_own_row_counts_once(write):
    text = (
        "CML,Year,Wall,Previous year,Previous wall\nA,2015,9,,\nA,2018,8,2015,9\nA,2021,7,2018,8\n"
    )
    assert gather(write(text), value="Wall").assets[0].signal.value.tolist() == [9, 8, 7]


def test_a_previous_reading_without_a_date_is_named(write):
    register = gather(
        write("CML,Date,Previous thickness,Thickness\nA,2024-03-14,12,7\nB,2024-03-14,10,9\n")
    )
    assert "needs a column with its date" in said(register) and not register.assets[0].covariates


@pytest.mark.parametrize("names", [["Filter", "Pump", "Tank"], ["coupon", "probe"], ["1.1", "1.2"]])
@pytest.mark.parametrize("value", ["all", None])
def test_columns_named_like_headers_are_assets(names, value):
    walls = {name: 12 - (0.1 + 0.13 * at) * np.arange(12) for at, name in enumerate(names)}
    register = gather({"time": [0, *range(11)], **walls}, value=value)
    assert [asset.name for asset in register.assets] == names


@pytest.mark.parametrize("header", ["CML", "Coupon", "rig"])
def test_numbers_such_as_1_1_name_assets(header):
    frame = {header: [1.1, 1.1, 1.2, 1.2], "time": [0, 1] * 2, "foo": [3.0, 2, 2.5, 1]}
    assert [asset.signal.value.tolist() for asset in gather(frame).assets] == [[3, 2], [2.5, 1]]


@pytest.mark.parametrize(
    ("header", "taken"),
    [("temp_c", True), ("Foo (psi)", True), ("Thk 1998 (mm)", False), ("Budget", False)],
)
def test_a_covariate_needs_its_header_to_say_so(header, taken):
    frame = {
        "asset": [*"AABB"],
        "time": [0, 1] * 2,
        "value (mm)": [1, 2, 3, 5],
        header: [7, 7, 8, 8],
    }
    register = gather(frame, value="value")
    assert bool(register.assets[0].covariates) == taken == (header not in register.accounts.unused)


def test_when_assets_were_installed(write):
    def starts(text=REGISTER, **options):
        register = gather(write(text), **options)
        return [a.start and register.clock.text(a.start) for a in register.assets]

    assert starts() == ["1998-06-01", "2001-06-01"]
    assert (
        starts(REGISTER.replace("Install date", "New"), installed="New", time="Inspection date")
        == starts()
    )
    assert starts(installed="2000-01-31") == ["2000-01-31"] * 2
    assert starts(installed="none") == [None, None]
    assert starts(REGISTER.replace("Install date", "Insulation installed")) == [None, None]
    assert starts("Year,mm,Built\n2015,9,1998-01-01\n2018,8,1998-01-01\n") == ["1998"]


def test_an_installation_among_the_readings_is_a_replacement(write):
    register = gather(write(REGISTER.replace("1998-06-01,2018", "2017-01-01,2018")))
    assert [register.clock.text(event.time) for event in register.assets[0].events] == [
        "2017-01-01"
    ]


def test_every_spelling_finds_a_merged_name():
    register = gather({"tag": ["P-101", "p-101", "P-101", "007"], "time": range(4), "value": 1})
    assert [register.lookup(name) for name in ("p-101", " P 101", 7, "P-102")] == [
        "P-101",
        "P-101",
        "007",
        None,
    ]
