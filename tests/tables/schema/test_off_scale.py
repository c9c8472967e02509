"""A reading off its instrument's scale stops every job, unless a later reading refutes it."""

import io

import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.simulate.exchanger import simulate_historian
from wearcast.simulate.pumps import pumps
from wearcast.tables.schema.gathering import gather

LONG = "CML,Date,Wall,t_min | A,2015-03-14,9,5 | A,2018-03-14,8,5 | B,2024-03-14,8,5"
POINTS = "CML,Date,Top,Bottom | A,2015-03-14,9,9 | A,2018-03-14,8,8"


def csv(text):
    return io.StringIO(text.replace(" | ", "\n"))


@pytest.mark.parametrize("cell", ["Over Range", "under range", "OVERFLOW", "-1.#INF"])
@pytest.mark.parametrize(
    ("files", "row"),
    [
        ([LONG + " | A,2021-03-14,{},5"], 5),
        ([LONG + " | A,2018-03-14,{},5"], 5),
        ([LONG + " | A,,{},5"], 5),
        ([LONG + " | C,2015-03-14,{},5"], 5),
        ([POINTS + " | A,2021-03-14,7,{}"], 4),
        (["Date,F1,F2 | 2015-03-14,1,1 | 2018-03-14,2,{} | 2021-03-14,3,"], 3),
        (["Date,F1,F2,F3 | 2015-03-14,1,1,{0} | 2018-03-14,2,2,{0}"], 2),
        (["CML,2015,2018,2021 | A,9,8,7 | B,9,8,{}"], 3),
        (["CML,2015,2018,2021 | A,9,8,{0} | B,9,8,{0}"], 2),
        ([LONG, "CML,Date,UT | A,2025-03-14,{}"], 2),
        ([LONG, "CML,2025,2026 | A,7,{} | B,7,7"], 2),
    ],
)
def test_a_last_reading_off_the_scale_is_an_error_in_any_layout(files, row, cell):
    with pytest.raises(InputError, match=f"row {row}: the instrument was off its scale") as caught:
        gather([csv(text.format(cell)) for text in files])
    assert caught.value.option == "skip_text"
    assert gather([csv(text.format(cell)) for text in files], skip_text=True).assets


def test_a_later_reading_refutes_it_even_from_another_file():
    files = [csv(LONG + " | A,2021-03-14,Over Range,5"), csv("CML,Date,UT | A,2025-03-14,7")]
    assert gather(files).assets[0].signal.value.tolist() == [9, 8, 7]


def test_other_columns_may_end_off_the_scale():
    text = "Date,Wall,Temp | 2015-03-14,9,80 | 2018-03-14,8,81 | 2021-03-14,7,Over Range"
    assert len(gather(csv(text), value="Wall").assets[0].signal) == 3


def test_a_frame_that_was_read_remembers_it():
    frame = wearcast.read(csv(LONG + " | A,2021-03-14,Under Range,5"))
    with pytest.raises(InputError, match="off its scale"):
        wearcast.assess_thickness(frame)


def ending_off_scale(table, column):
    table = table.astype({column: object})
    table.loc[table.index[-1], column] = "Over Range"
    return table


def test_an_exchangers_tag():
    history = simulate_historian(days=30, cleanings=())
    readings = ending_off_scale(history.readings, history.readings.columns[1])
    with pytest.raises(InputError, match="off its scale"):
        wearcast.assess_fouling(readings, history.exchanger)


@pytest.mark.parametrize("row_per_sensor", [False, True])
def test_a_machines_sensor(row_per_sensor):
    table, failed, _ = pumps(failed=3, running=1)
    table = ending_off_scale(table, table.select_dtypes(float).columns[-1])
    if row_per_sensor:
        table = table.melt(["pump", "day"], var_name="sensor")
    with pytest.raises(InputError, match="off its scale"):
        wearcast.assess_health(table, asset="pump", time="day", failed=failed)


def test_a_later_calibration_does_not_refute_it():
    dates = pd.date_range("2020-01-15", periods=3, freq="365D")
    table = pd.DataFrame({"Tag": "PT-1", "Date": dates, "As found": [0.1, "Over Range", 0.2]})
    with pytest.raises(InputError, match="row 3: the instrument was off its scale"):
        wearcast.assess_calibration(table, tolerance=0.5)
