import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.tables.schema.gathering import gather

WALLS = [[6.9, 6.7, 6.6], [5.0, 3.9, 2.8]]
DATES = ["2018-05-14", "2022-05-14", "2026-05-14"]


def series(register):
    return {asset.name: asset.signal.value.tolist() for asset in register.assets}


def long(header, labels):
    rows = [
        f"{name},{label},{date},{walls[at]},3\n"
        for at, date in enumerate(DATES)
        for name in "AB"
        for label, walls in zip(labels, WALLS, strict=True)
    ]
    return f"CML,{header},Date,Thickness (mm),t_min\n" + "".join(rows)


@pytest.mark.parametrize(
    ("header", "labels", "point"),
    [
        ("Position", [0, 180], 180),
        ("Orientation", ["0°", "180°"], "180°"),
        ("Clock", ["12:00", "6:00"], "6:00"),
        ("Where", ["12 o'clock", "6 o'clock"], "6 o'clock"),
        ("Location", ["Top", "Bottom"], "Bottom"),
        ("Point", [1, 2], 2),
        ("Reading no", [1, 2], 2),
        ("Material", ["316L", "A106"], "A106"),
        ("Run", [1, 2], 2),
        ("Foo", ["up", "down"], "down"),
        ("Distance (m)", [0.5, 1.5], "Distance 1.5"),
    ],
)
def test_a_column_that_tells_readings_apart_splits_the_asset(write, header, labels, point):
    register = gather(write(long(header, labels)))
    [worst] = [a for a in register.points_of("B") if a.signal.value.tolist() == WALLS[1]]
    assert (worst.name, worst.location, worst.point, worst.below) == (f"B / {point}", "B", point, 3)
    assert len(register.assets) == 4


@pytest.mark.parametrize(
    ("header", "labels"), [("Replicate", [1, 2]), ("Inspector", ["Ann", "Bo"]), ("Foo", [1, 1])]
)
def test_replicates_stay_together(write, header, labels):
    assert list(series(gather(write(long(header, labels))))) == ["A", "B"]


def test_neither_a_serial_number_nor_a_second_measurement_splits():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"asset": "A", "time": np.repeat(np.arange(10), 4), "value": rng.random(40)}
    )
    frame = frame.assign(test=range(40), temp=rng.integers(20, 26, 40), other=rng.random(40))
    assert list(series(gather(frame))) == ["A"]


def test_where_each_survey_found_its_minimum_is_no_point():
    frame = pd.DataFrame(
        {"CML": "A", "Position": ["Top", "N", "Top"], "Date": DATES, "mm": WALLS[1]}
    )
    assert series(gather(frame)) == {"A": WALLS[1]}


def test_points_stamped_minutes_apart_are_points():
    stamps = [f"{date} 10:0{minute}" for minute in (0, 5) for date in DATES[:2]]
    frame = {"CML": "A", "Position": [0, 0, 90, 90], "Date": stamps, "mm": [9, 8, 5, 4]}
    assert series(gather(frame)) == {"A / 0": [9, 8], "A / 90": [5, 4]}


def test_what_is_written_once_for_a_location_holds_for_its_points(write):
    text = (
        "CML,Date,t_min,Position,mm\nA,2018-05-14,3,Top,9\n,,,Bottom,5\n"
        "A,2022-05-14,3,Top,8\n,,,Bottom,2\n"
    )
    register = gather(write(text))
    assert series(register) == {"A / Bottom": [5, 2], "A / Top": [9, 8]}
    assert [asset.below for asset in register.assets] == [3, 3]


@pytest.mark.parametrize(
    ("headers", "point"),
    [
        ("Top,Bottom", "Bottom"),
        ("N (mm),S (mm)", "S"),
        ("0,180", 180),
        ("12:00,6:00", "6:00"),
        ("Thickness top,Thickness btm", "btm"),
        ("Reading 1,Reading 2", 2),
        ("P1,P2", "P2"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"value": "all"}, {"value": "all", "asset": "CML"}])
def test_columns_side_by_side_are_points(write, headers, point, options):
    rows = [f"{n},{d},{a},{b},3\n" for n in "AB" for d, a, b in zip(DATES, *WALLS, strict=True)]
    register = gather(write(f"CML,Date,{headers},t_min\n" + "".join(rows)), **options)
    assert series(register)[f"B / {point}"] == WALLS[1] and len(register.assets) == 4
    assert {(asset.location, asset.below) for asset in register.assets} == {("A", 3), ("B", 3)}


def test_each_point_may_have_a_previous_reading(write):
    text = "CML,Date,Top,Bottom,Previous date,Previous top,Prev. btm\n"
    text += "A,2022-05-14,9,5,2018-05-14,9.1,7\n"
    assert series(gather(write(text))) == {"A / Bottom": [7, 5], "A / Top": [9.1, 9]}


def test_a_point_that_is_far_thinner_is_still_a_point():
    frame = {"CML": "A", "Date": DATES[:2], "Reading 1": [9, 9], "Reading 2": [2, 1]}
    assert series(gather(frame)) == {"A / 1": [9, 9], "A / 2": [2, 1]}


def test_a_summary_beside_the_points_is_no_point_unless_it_is_lower():
    frame = pd.DataFrame({"CML": "A", "Date": DATES, "Top": WALLS[0], "Bottom": WALLS[1]})
    assert len(gather(frame.assign(**{"Min reading": WALLS[1]})).assets) == 2
    assert series(gather(frame.assign(**{"Min reading": [5, 3.9, 2]})))["A / Min"] == [5, 3.9, 2]


def test_coordinates_are_no_points():
    frame = {"CML": [*"AABB"], "Year": [1, 2] * 2, "North": [7, 7, 9, 9], "East": 8}
    assert series(gather(frame | {"Thickness": [9, 8, 7, 6]})) == {"A": [9, 8], "B": [7, 6]}


@pytest.mark.parametrize("asset", [["Site", "Grade"], "Site,Grade", "Site", None])
def test_several_columns_name_an_asset(write, asset):
    text = "Site,Grade,Months,Loss\nX,A,12,0.05\nX,A,24,0.1\nX,D,12,0.39\nX,D,24,1.02\n"
    assert series(gather(write(text), asset=asset)) == {"X / A": [0.05, 0.1], "X / D": [0.39, 1.02]}


def test_runs_are_told_apart_by_their_conditions():
    frame = {"Hours": [1, 2, 3, 1.5, 2.5, 3.5], "Velocity": [0.5] * 3 + [2.0] * 3}
    register = gather(frame | {"Rf": [0.1, 0.2, 0.3, 0.01, 0.02, 0.03]})
    assert [(a.name, len(a.signal), a.covariates) for a in register.assets] == [
        ("Velocity 0.5", 3, {"Velocity": 0.5}),
        ("Velocity 2", 3, {"Velocity": 2}),
    ]


def test_events_of_a_location_reach_its_points(write):
    events = [{"CML": "a", "Date": "2020-01-01", "Event": "Replaced"}]
    register = gather(write(long("Position", [0, 180])), events=events)
    assert [len(asset.events) for asset in register.assets] == [1, 1, 0, 0]


def test_the_corroding_point_is_past_its_limit_and_can_be_asked_for(write):
    result = wearcast.assess(write(long("Position", [0, 180])), method="drift")
    assert result.table.set_index("asset").loc["A / 180", "status"] == "past_limit"
    by_parts = result.predict({"CML": ["a"], "Position": [180], "Date": ["2027-01-01"]})
    by_name = result.predict({"asset": ["A / 180"], "time": ["2027-01-01"]})
    assert np.array_equal(by_parts, by_name) and np.median(by_name) < 2.8
