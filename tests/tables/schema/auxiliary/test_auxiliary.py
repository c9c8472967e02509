import pandas as pd
import pytest

from wearcast import InputError, assess_thickness
from wearcast.tables.schema.auxiliary.drivers import with_drivers
from wearcast.tables.schema.gathering import gather

READINGS = pd.DataFrame(
    {
        "unit": [*"AAABBBCCC"],
        "group": [*"xxxxxxyyy"],
        "hours": [0, 10, 20] * 3,
        "value": range(9),
    }
)


def events(register):
    return {a.name: [(e.kind, e.time, e.end) for e in a.events] for a in register.assets}


def test_events_in_everyday_words(write):
    log = (
        "Tag,Start,End,Work\na,5,,Spool renewed\nB,7,,CIP wash\nB,12,15,Planned outage\n"
        "C,3,,Inspection\nC,4,,not replaced\nZ,1,,cleaned\nall,18,19,Cleaning\n"
    )
    register = gather(READINGS, events=write(log))
    everyone = [("cleaning", 18, None), ("shutdown", 18, 19)]
    assert events(register) == {
        "A": [("replacement", 5, None), *everyone],
        "B": [("cleaning", 7, None), ("shutdown", 12, 15), *everyone],
        "C": everyone,
    }
    assert any('"Z"' in note.message for note in register.notes)
    assert [source.name for source in register.sources] == ["the table", "survey.csv"]


@pytest.mark.parametrize(
    ("name", "log", "expected"),
    [
        ("log.csv", "hours\n5\n", ("replacement", 5, None)),
        ("cleanings.csv", "hours\n5\n", ("cleaning", 5, None)),
        ("log.csv", "from,to\n5,8\n", ("shutdown", 5, 8)),
        ("log.csv", "time,event,date\n5,medium,2024-05-18\n", ("cleaning", 5, None)),
        ("log.csv", "time,kind\n5,Shutdown\n", ("shutdown", 5, None)),
        ("log.csv", "time,stop,kind\n5,8,Shutdown\n", ("shutdown", 5, 8)),
        ("log.csv", "time,kind,duration (days)\n5,trip,0.5\n", ("shutdown", 5, 17)),
        ("log.csv", "time,kind\n5,Replaced: no leaks\n6,Repair\n7,\n", ("replacement", 5, None)),
        ("log.csv", "days,kind\n0.5,更换\n", ("replacement", 12, None)),
        ("log.csv", "time,kind\n5,trip\n6,stopped\n8,restart\n", ("shutdown", 5, 8)),
    ],
)
def test_events_for_every_asset(write, name, log, expected):
    assert events(gather(READINGS, events=write(log, name))) == {n: [expected] for n in "ABC"}


@pytest.mark.parametrize("said", ["Painted", "Insulation replaced", "Cleaning deferred"])
def test_other_work_renews_nothing(said):
    assert events(gather(READINGS, events=[{"hours": 25, "event": said}]))["A"] == []


@pytest.mark.parametrize(
    ("date", "said", "why"),
    [("2150-01-01", "replaced", "yet to come"), ("2022-01-01", "pigged", "restores no wall")],
)
def test_planned_work_and_cleaning_do_not_renew_a_wall(survey, date, said, why):
    register = gather(survey, events=[{"Location": "P-2", "Date": date, "Event": said}])
    assert events(register)["P-2"] == [] and why in register.notes[-1].message


def test_an_empty_log_means_no_events(write):
    assert events(gather(READINGS, events=write("unit,hours,kind\n"))) == {n: [] for n in "ABC"}


def test_events_meet_names_and_dates_however_they_are_typed(survey):
    log = pd.DataFrame({"Location": [7], "Replaced": [2017]})
    assert events(gather(survey, events=log))["007"] == [("replacement", 17167, None)]


def test_events_follow_names_made_of_two_columns():
    readings = READINGS.assign(unit=[*"AAABBBAAA"])
    log = pd.DataFrame({"group": ["y"], "unit": ["A"], "hours": [5]})
    assert [name for name, own in events(gather(readings, events=log)).items() if own] == ["y / A"]


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("replaced", ["no", "Yes", ""], [("replacement", 10, None)]),
        ("Cleaned", [0, 1, 0], [("cleaning", 10, None)]),
        ("replaced", [False, True, False], [("replacement", 10, None)]),
        ("Comment", ["rusty", "Replaced", "needs cleaning"], [("replacement", 10, None)]),
        ("status", ["offline", "offline", "ok"], [("shutdown", 0, 20)]),
    ],
)
def test_events_in_a_column_of_the_readings(column, cells, expected):
    assert events(gather(READINGS.assign(**{column: cells * 3}), events=column))["B"] == expected


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("unit,hours\nQ,5\n", "no such asset"),
        ("unit,date\nA,2024-01-01\n", "it holds dates"),
        ("from,to\n8,5\n", "row 2: the event ends before it starts"),
        ("unit,kind\nA,cleaned\n", "no column looks like the time"),
    ],
)
def test_events_that_cannot_be_used(write, log, message):
    with pytest.raises(InputError, match=message) as caught:
        gather(READINGS, events=write(log))
    assert caught.value.option == "events"


def test_events_that_are_neither_a_column_nor_a_log(survey):
    with pytest.raises(InputError, match='Did you mean "replaced"'):
        gather(READINGS.assign(replaced=1), events="replacd")
    with pytest.raises(InputError, match="do not say what happened"):
        gather(READINGS.assign(mark=1), events="mark")
    with pytest.raises(InputError, match="holds the readings"):
        gather(survey, events=survey)


def test_drivers_for_all_are_shared(write):
    path = write("hours;Temp (°C);Note\n1,5;20,5;a\n0;Bad;b\n30;22;c\n")
    first, _, last = gather(READINGS, drivers=path).assets
    signal = first.drivers["Temp (°C)"]
    assert (signal.time.tolist(), signal.value.tolist(), signal.unit) == (
        [1.5, 30],
        [20.5, 22],
        "°C",
    )
    assert list(first.drivers) == ["Temp (°C)"] and last.drivers["Temp (°C)"] is signal


def test_drivers_by_group_then_by_asset():
    by_group = pd.DataFrame({"group": [*"xy"], "hours": 0, "temp": [20, 30]})
    register = gather(READINGS, drivers=by_group)
    assert [asset.drivers["temp"].value[0] for asset in register.assets] == [20, 20, 30]
    register = with_drivers(register, pd.DataFrame({"unit": [*"AC"], "hours": 0, "rh": [50, 60]}))
    assert [list(asset.drivers) for asset in register.assets] == [["rh"], [], ["rh"]]
    assert str(register.notes[-1]) == "B: It has no drivers."


def test_drivers_without_a_zone_are_in_that_of_the_readings():
    dates = pd.date_range("2024-07-01", periods=3)
    readings = pd.DataFrame({"date": dates.tz_localize("Europe/Paris"), "value": [1, 2, 3]})
    (asset,) = gather(readings, drivers=pd.DataFrame({"temp": [5, 6, 7]}, dates)).assets
    assert asset.drivers["temp"].time.tolist() == asset.signal.time.tolist()


@pytest.mark.parametrize("empty", [[], pd.DataFrame(), pd.DataFrame(columns=["hours"]), "", "\n"])
def test_any_empty_log_means_no_events(write, empty):
    log = write(empty) if isinstance(empty, str) else empty
    assert events(gather(READINGS, events=log)) == {n: [] for n in "ABC"}


@pytest.mark.parametrize("said", ["Calibrated", "Re-calibration", "Adjusted", "zeroed"])
def test_a_calibration_resets_drift_but_no_wear(said):
    readings = READINGS.assign(Event=["", said, ""] * 3)
    assert events(gather(readings))["A"] == [("calibration", 10, None)]
    assert events(gather(readings, events="none"))["A"] == []
    assert events(gather(readings.rename(columns={"value": "wear"})))["A"] == []


@pytest.mark.parametrize("said", ["Repair", "Calibration check"])
def test_words_that_are_no_event_are_named(said):
    marked = gather(READINGS.assign(Event=["", said, ""] * 3), events="Event")
    logged = gather(READINGS, events=[{"hours": 5, "event": said}])
    for register in (marked, logged):
        assert events(register)["A"] == []
        assert any(f'"{said}" as no event' in note.message for note in register.notes)


def test_a_workbook_has_its_events_on_a_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        READINGS.to_excel(book, sheet_name="First", index=False)
        READINGS.assign(hours=READINGS["hours"] + 30).to_excel(book, sheet_name="More", index=False)
        log = pd.DataFrame({"unit": ["B"], "hours": [5], "kind": ["cleaned"]})
        log.to_excel(book, sheet_name="Events", index=False)
    for options in ({}, {"events": "events"}, {"events": path}, {"events": path, "sheet": "More"}):
        assert events(gather(path, **options))["B"] == [("cleaning", 5, None)]
    assert events(gather(path, events="none"))["B"] == []


def renewals(header, events=None, marks=None):
    """The kinds of event on an asset whose readings have this header."""
    table = pd.DataFrame({"CML": "P-1", "hours": [0, 1, 2], header: [3, 2.9, 2.8], **(marks or {})})
    return [event.kind for event in gather(table, below=1, events=events).assets[0].events]


@pytest.mark.parametrize("header", ["Thickness", "Rf"])
@pytest.mark.parametrize(
    "said",
    [
        "Probe replaced",
        "Gauge changed out",
        "New UT meter",
        "Replacement of probes",
        "Gauge failed, replaced",
        "Probe cleaned",
        "Insulation removed and replaced",
        "Pipe support replaced",
        "Removed and replaced gasket",
        "更换探头",
    ],
)
def test_work_on_an_instrument_or_a_fitting_renews_no_wear(header, said):
    assert renewals(header, [{"hours": 1, "event": said}]) == []
    assert renewals(header, marks={"Event": ["", said, ""]}) == []


def test_a_plant_wide_log_stops_nothing():
    said = ["Bearing replaced", "Cartridge replaced", "Filter changed", "Spool replaced"]
    log = [
        {"hours": at / 2, "event": text, "Remarks": "New gaskets"} for at, text in enumerate(said)
    ]
    assert renewals("Thickness", log) == ["replacement"]


def test_a_log_of_probes_renews_no_wall(write):
    with pytest.raises(InputError, match="may be work on an instrument"):
        renewals("Thickness", write("hours\n1\n", "probe replacements.csv"))
    with pytest.raises(InputError, match="may be work on an instrument"):
        renewals("Thickness", "Probe replaced", {"Probe replaced": ["", "x", ""]})
    log = write("hours,kind\n1,Gauge changed\n2,Spool\n", "replacements.csv")
    assert renewals("Thickness", log) == ["replacement"]


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("Thickness", "Spool and gaskets replaced"),
        ("Thickness", "Cut out and replaced due to leak"),
        ("Thickness", "UT survey, elbow under insulation renewed"),
        ("Thickness", "P-1 replaced (WO 123)"),
        ("Thickness", "Elbow replaced - MOC 1234"),
        ("Thickness", "Replaced spool downstream of pump"),
        ("Thickness", "Spool replaced and insulation reinstated"),
        ("Bearing thickness", "Bearing replaced"),
        ("Liner thickness", "Liners replaced"),
        ("Drift", "Sensor replaced"),
        ("dP", "Cartridge replaced"),
    ],
)
def test_work_on_the_asset_renews_it(header, said):
    assert renewals(header, [{"hours": 1, "event": said}]) == ["replacement"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Thickness", {"event": "Line valve replaced"}),
        ("Thickness", {"event": "Replaced with new probe"}),
        ("Thickness", {"event": "Replaced", "Part": "UT probe"}),
        ("Thickness", {"event": "Component replaced", "Part": "UT probe"}),
        ("Thickness", {"event": "Spool replaced (UT)"}),
        ("Thickness", {"event": "Support plate renewed"}),
        ("Thickness", {"Note": "Gauge changed"}),
        ("dP", {"event": "Transmitter replaced"}),
        ("Metal loss", {"event": "Probe replaced"}),
    ],
)
def test_work_that_may_be_on_something_else_is_asked_about(header, row):
    with pytest.raises(InputError, match="may be work on an instrument") as caught:
        renewals(header, [{"hours": 1, **row}])
    assert caught.value.option == "events"


def test_an_unclear_event_on_a_sheet_is_asked_about(tmp_path):
    """The thickness job knows that it has walls, whatever their header."""
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        readings = pd.DataFrame({"CML": "A", "Year": [2010, 2015, 2020], "Reading": [9, 8, 7]})
        readings.to_excel(book, sheet_name="Readings", index=False)
        log = pd.DataFrame({"CML": ["A"], "Year": [2017], "Event": ["Valve replaced"]})
        log.to_excel(book, sheet_name="Events", index=False)
    with pytest.raises(InputError, match="Valve replaced"):
        assess_thickness(path, below=5, unit="mm")
