import numpy as np
import pandas as pd
import pytest

from wearcast import assess, assess_thickness


def register(shifts, locations=12, seed=0):
    """Walls that lose 0.2 mm between surveys, each survey with its own shift."""
    rng, surveys = np.random.default_rng(seed), np.arange(len(shifts))
    walls = 8.2 - 0.2 * surveys * rng.lognormal(0, 0.1, (locations, 1)) + shifts
    columns = {
        "CML": np.repeat([f"L{n}" for n in range(locations)], len(shifts)),
        "Date": np.tile(
            pd.date_range(end="2026-06-01", periods=len(shifts), freq="1461D"), locations
        ),
        "Thickness (mm)": rng.normal(walls, 0.05).round(2).ravel(),
    }
    return pd.DataFrame(columns).assign(t_min=6.2)


def seen(result):
    """The readings that the forecast was given, in the register's order."""
    cases = result.assessment.models
    return np.concatenate([cases[f"L{n}"].history.asset.signal.value for n in range(len(cases))])


@pytest.mark.parametrize(
    "shifts",
    [
        [0, 0, 0, 0, -1.2],
        [0, 0, -1.2],
        [0, 0, 0, -0.8],
        [0, 0, 0, -0.8, -0.8],
        [0, 0, 0, 0, 0, -0.6, -0.6],
    ],
)
def test_an_even_loss_that_nothing_refutes_is_not_taken_out(shifts):
    table = register(shifts)
    result = assess_thickness(table, method="drift")
    np.testing.assert_array_equal(seen(result), table["Thickness (mm)"])


def test_an_even_loss_to_the_limit_shows_everywhere():
    table = register([0, 0, 0, 0, -1.2])
    result = assess_thickness(table, turnaround="2030-01-01")
    rows = result.table.set_index("asset")
    last = table.groupby("CML")["Thickness (mm)"].last()[rows.index]
    spent = rows[last <= 6.2]
    assert rows["last_reading"].equals(last.rename("last_reading"))
    assert len(spent) and set(spent["status"]) == {"past_limit"}
    assert (spent["chance_before_turnaround"] == 1).all() and (spent["life_low"] == 0).all()
    assert rows["life_low_years"].max() < 3.5
    assert result.offsets[["locations", "corrected"]].to_numpy().tolist() == [[12, 0]]


def test_a_low_survey_is_taken_out_only_where_later_readings_refute_it():
    table = register([0, 0, 0, -0.6, 0]).drop(index=4)
    result = assess_thickness(table, method="drift")
    moved = seen(result) - table["Thickness (mm)"].to_numpy()
    assert result.offsets["corrected"].tolist() == [11]
    assert not moved[:4].any()
    assert moved[4:].reshape(11, 5) == pytest.approx(np.tile([0, 0, 0, 0.6, 0], (11, 1)), abs=0.07)


def test_a_high_last_survey_is_shown_as_typed_and_lengthens_no_life():
    table = register([0, 0, 0, 0, 0.5])
    result = assess_thickness(table, method="drift")
    rows, plain = (one.table.set_index("asset") for one in (result, assess(table, method="drift")))
    assert rows["last_reading"].max() == table["Thickness (mm)"][4::5].max()
    assert (rows["life_median"] < plain["life_median"][rows.index]).all()
