"""A reading that is left out still counts against the asset until a later one refutes it."""

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.report.terminal import terminal_text

RISING = list(10 + 2 * np.arange(12) + np.random.default_rng(0).normal(0, 0.3, 12))
SHUTDOWN = pd.DataFrame({"time": [11.5], "event": ["shutdown"], "end": [14.5]})


def assess(values, **options):
    table = pd.DataFrame({"time": np.arange(len(values)), "value": values})
    return wearcast.assess(table, time="time", value="value", **options)


@pytest.mark.parametrize("method", ["auto", "drift"])
@pytest.mark.parametrize(
    ("tail", "options", "worst"),
    [
        ([9999], {}, 9999),
        ([9.9e37, 9.9e37], {}, 9.9e37),
        ([9999, -999], {}, 9999),
        ([-999], {"below": 0}, -999),
        ([33, 33, 120], {"events": SHUTDOWN}, 120),
        ([120, 0, 0], {"events": SHUTDOWN}, 120),
    ],
)
def test_one_past_the_limit_ends_the_life_and_spares_the_rate(tail, options, worst, method):
    result = assess(RISING + tail, above=100, method=method, **options)
    row, time = result.table.iloc[0], len(RISING) + tail.index(worst)
    assert (row.status, row.life_high) == ("past_limit", 0)
    assert (row.last_time, row.last_reading) == (time, worst)
    assert row.rate == pytest.approx(2, rel=0.1)
    assert [note.row for note in result.notes if note.kind == "unrefuted"] == [time + 2]
    assert [result.probability_before(when).item() for when in (10.5, time, 1e4)] == [0, 1, 1]


@pytest.mark.parametrize("values", [[9999], [9999, 9999], [1, 9999]])
def test_it_needs_no_other_readings(values):
    result = assess(values, above=100)
    assert result.table.loc[0, "status"] == "past_limit"
    assert "9999" in terminal_text(result)


def test_it_counts_after_a_renewal_but_not_before_one():
    def status(renewed):
        events = pd.DataFrame({"time": [renewed], "event": ["replacement"]})
        return assess([*RISING, 9999], above=100, events=events).table.loc[0, "status"]

    assert (status(11.5), status(12.5)) == ("past_limit", "too_few_readings")


@pytest.mark.parametrize(
    ("tail", "options"),
    [
        ([9999, 36], {}),
        ([-999], {}),
        ([120, 120, 120, 35, 37], {"events": SHUTDOWN}),
        ([0, 0, 0], {"events": SHUTDOWN}),
        ([RISING[-1] + 0.1] * 3, {"events": SHUTDOWN}),
    ],
)
def test_one_that_is_refuted_or_no_worse_does_not_count(tail, options):
    row = assess(RISING + tail, above=100, **options).table.iloc[0]
    assert row.status == "degrading" and row.life_low > 8 and "unrefuted" not in row["flags"]


def test_one_far_nearer_the_limit_shortens_the_low_end():
    row = assess([*RISING, 96, 96, 96], above=100, events=SHUTDOWN).table.iloc[0]
    assert row.status == "degrading" and "unrefuted" in row["flags"]
    assert row.life_low < 3 + 4 and row.life_median > 20  # The shutdown takes 3.


def test_it_changes_nothing_for_the_sisters():
    rows = [(name, time, k * v) for k, name in enumerate("ABC", 1) for time, v in enumerate(RISING)]
    clean, coded = (
        wearcast.assess(pd.DataFrame(table, columns=["asset", "time", "value"]), above=200)
        for table in (rows, [*rows, ("A", 12, 9999), ("B", 12, 9999)])
    )
    pd.testing.assert_series_equal(*(r.life_quantiles().loc["C"] for r in (clean, coded)))
