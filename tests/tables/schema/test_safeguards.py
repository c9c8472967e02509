"""Tables as plants keep them, in which a reading past its limit could be lost."""

import io

import pandas as pd
import pytest

from wearcast.core.errors import InputError
from wearcast.tables.schema.gathering import gather

HEADER = "CML,Date,Thickness,Tmin"
REGISTER = (
    f"{HEADER} | CML-01,2015-03-01,9.0,5 | CML-01,2023-03-01,7.8,5"
    " | CML-02,2015-03-01,9.1,6 | CML-02,2023-03-01,8.7,6"
)
DAYS = "Tag,Day,{} | a,1,{} | a,2,{} | a,3,{}"


def csv(text):
    return io.StringIO(text.replace(" | ", "\n"))


def past_limit(source, **options):
    """The names of the assets with a reading past a limit at their last time."""
    found = []
    for asset in gather(source, **options).assets:
        last = asset.signal.value[asset.signal.time == asset.signal.time[-1]]
        if (asset.below and last.min() <= asset.below) or (
            asset.above and last.max() >= asset.above
        ):
            found.append(asset.name)
    return found


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"{REGISTER} | CML-01,,4.2,5", "CML-01"),
        (f"{REGISTER} | cml 01,2025-03-01,4.2,", "CML-01"),
        (f"{REGISTER} | CML-O1,2025-03-01,4.2,", "CML-O1"),
        (f"{REGISTER} | 〃,2025-03-01,5.9,", "CML-02"),
        (
            "CML,Date,Top,Bottom,Heel,Tmin | E,2015-03-01,9,9,9.1,5 | E,2023-03-01,8.8,8.5,4.7,5",
            "E / Heel",
        ),
        (
            "CML,Point,Date,Thickness,Tmin | A,1,2015-03-01,9,5 | ,2,,9,"
            " | A,1,2023-03-01,8,5 | ,2,,4,",
            "A / 2",
        ),
        ("CML,Date,Thickness,Loss,Tmin | A,2015-03-01,9,1,5 | A,2023-03-01,4,6,5", "A"),
        ("CML,Tmin,Q1 2024,2025 Q3 | A,5,9,4 | B,5,9,8", "A"),
        (
            "Punto;Fecha;Espesor medido;Espesor mínimo | A;14/03/2015;9,0;5 | A;14/03/2023;4,9;5",
            "A",
        ),
        (
            "Repère;Date;Épaisseur mesurée;Épaisseur mini | A;14/03/2015;9;5 | A;14/03/2023;4,9;5",
            "A",
        ),
        ("CML,Date,Thickness,Limit | A,2015-03-01,4.8,5 | A,2023-03-01,4.1,5", "A"),
        (DAYS.format("pH,Low,High", "7,6.5,8.5", "6.8,6.5,8.5", "6.4,6.5,8.5"), "a"),
        ("CML,Date,Thickness (in),Tmin (mm) | A,2015-03-01,.4,7.62 | A,2023-03-01,.3,7.62", "A"),
        (DAYS.format("Reading,Nominal,Tolerance", ".1,.1,.2", ".2,.1,.2", ".3,.1,.2"), "a"),
        ("CML,Date,Remaining wall,Wall loss,Tmin | A,2015-03-01,9,1,5 | A,2023-03-01,4,6,5", "A"),
        (DAYS.format("Trip time (ms),Max limit", "20,30", "25,30", "31,30"), "a"),
        (DAYS.format("Vibration,Alarm", "2,7.1", "4,7.1", "7.5,7.1"), "a"),
    ],
)
def test_a_reading_past_the_limit_is_seen(text, name):
    assert past_limit(csv(text)) == [name]


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (f"{REGISTER} | ,2025-03-01,4.2,5", {}, "row 6: the name is blank"),
        (
            f"{HEADER},Min reading | A,2015-03-01,9,5,8.5 | A,2023-03-01,8.8,5,6.1",
            {},
            '"Min reading", row 3',
        ),
        (f"{HEADER},Retest | A,2015-03-01,9,5, | A,2023-03-01,7,5,4.5", {}, '"Retest", row 3'),
        ("CML,Tmin,2015,2023,Latest | A,5,9,7,4.5 | B,5,9,8.8,8.7", {}, '"Latest", row 2'),
        (
            f"{HEADER} | Line 1,,, | 1,2015-01-01,9,5 | 1,2020-01-01,4,5"
            " | Line 2,,, | 1,2015-02-01,12,5 | 1,2020-02-01,11,5",
            {},
            "row 5: this row seems to head another block",
        ),
        (DAYS.format("Reading,Limit", "11,10", "12,10", "14,10"), {}, "past it from the start"),
        (DAYS.format("Loss", 0.01, 0.12, 0.21), {"above": "20%"}, "write it as 0.2"),
        (DAYS.format("SoH", 100, 90, 79), {"below": 0.8}, '"80%"'),
        ("Hours,Error | 300,0 | 200,.2 | 100,.4 | 0,.6", {"above": "±0.5"}, "count down"),
    ],
)
def test_doubt_that_could_hide_one_is_a_question(text, options, said):
    with pytest.raises(InputError, match=said):
        gather(csv(text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "CML,Tmin,CA,Flag thickness,Thk at next TA,2015,2023"
        " | A,3.2,3,4.5,3.1,7,6 | B,3.2,3,4.5,6.2,7,6.6",
        f"{REGISTER} | CML-01,,0,5",
        DAYS.format("Wear,Ra,Max limit", ".1,.12,.3", ".15,.2,.3", ".22,.31,.3"),
        DAYS.format(
            "Capacity (Ah),Charge (Ah),Lower limit", "2,2.02,1", "1.9,1.91,1", "1.8,1.82,1"
        ),
        DAYS.format("dP,Limit", "2.8,3", "1.0,3", "1.4,3"),
        f"{HEADER},Excess,Velocity,Risk"
        " | A,2015-01-01,9.1,2,7.1,5.92,1 | A,2023-01-01,8.2,2,6.2,5.9,2",
    ],
)
def test_an_ordinary_table_is_no_question(text):
    assert past_limit(csv(text)) == []


def test_a_date_after_today_is_noted():
    notes = gather(csv(f"{REGISTER} | CML-01,{pd.Timestamp.now().year + 3}-09-01,7.2,5")).notes
    assert [note.row for note in notes if "after today" in note.message] == [6]


def test_a_near_name_in_another_file_has_the_known_ones_limit():
    later = csv("CML,Date,UT | CLM-01,2025-09-01,4.2 | CML-02,2025-09-01,8.5")
    assert past_limit([csv(REGISTER), later]) == ["CLM-01"]


def test_a_file_whose_readings_match_no_column_is_asked_about():
    later = csv("CML,Date,Found,Probe (MHz) | CML-01,2025-09-01,7.5,5 | CML-02,2025-09-01,8.5,5")
    with pytest.raises(InputError, match='"Found", row 2: no column'):
        gather([csv(REGISTER), later])


def test_lines_that_share_only_some_names_are_kept_apart():
    rows = [("L1", n, f"{year}-01-01", 9.0, 5) for n in (1, 2, 3) for year in (2015, 2020)]
    rows += [("L2", 1, "2014-06-01", 7.0, 5), ("L2", 1, "2019-06-01", 4.0, 5)]
    register = pd.DataFrame(rows, columns=["Line", *HEADER.split(",")])
    later = csv("Line No,CML No,Date,UT | L1,1,2025-01-01,8.5")
    assert past_limit(register) == past_limit([register, later]) == ["L2 / 1"]


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for title, text in sheets.items():
            pd.read_csv(csv(text)).to_excel(writer, sheet_name=title.replace("_", " "), index=False)
    return path


def test_no_sheet_of_readings_is_left_out(tmp_path):
    path = tmp_path / "register.xlsx"
    points = "CML,Top,Bottom | CML-01,7.5,4.5"
    assert past_limit(workbook(path, Data=REGISTER, TA_2024=points)) == ["CML-01 / Bottom"]
    dated = "CML,Read on,UT | CML-01,2024-05-01,4.5"
    assert past_limit(workbook(path, Data=REGISTER, New=dated)) == ["CML-01"]
    with pytest.raises(InputError, match='"Latest" has no dates'):
        gather(workbook(path, Data=REGISTER, Latest="CML,Thickness | CML-01,4.5"))
    with pytest.raises(InputError, match="other limits"):
        gather(workbook(path, Crude=REGISTER, Vacuum=f"{HEADER} | CML-01,2024-05-01,12,8"))


@pytest.mark.parametrize(
    ("said", "renewed"),
    [
        *(
            (said, False)
            for said in (
                "Replacement required",
                "Replacement planned",
                "Awaiting replacement",
                "Replace ASAP",
                "Clamp replaced",
                "New inspector",
                "Austausch geplant",
            )
        ),
        *((said, True) for said in ("Planned replacement", "Replaced as required", "New spool")),
    ],
)
def test_only_work_that_was_done_renews(said, renewed):
    log = pd.DataFrame({"CML": ["CML-01"], "Date": ["2024-01-01"], "Event": [said]})
    assert bool(gather(csv(REGISTER), events=log).assets[0].events) == renewed


def test_an_unknown_word_under_replaced_renews_nothing():
    text = f"{HEADER},Replaced | A,2015-01-01,9,5, | A,2023-01-01,4,5,2028 TA"
    assert not gather(csv(text), events="Replaced").assets[0].events


def test_events_follow_a_counter_that_was_reset():
    hours = [100, 200, 300, 400, 100, 200, 300, 400, 500]
    tool = pd.DataFrame({"Hours": hours, "Wear": [0.1 * (n + 1) for n in range(9)]})
    log = pd.DataFrame({"Hours": [450], "Event": ["replaced"]})
    assert [event.time for event in gather(tool, events=log).assets[0].events] == [850]
    with pytest.raises(InputError, match="read 350 more than once"):
        gather(tool, events=log.assign(Hours=350))


def test_a_name_near_two_known_ones_has_the_stricter_limit():
    assert past_limit([csv(REGISTER), csv("CML,Date,UT | CML-012,2025-09-01,5.5")]) == ["CML-012"]
