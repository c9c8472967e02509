from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.evaluation.track_record import TrackRecord
from wearcast.forecasters.baselines import Drift
from wearcast.simulate.fleets import fleet


@dataclass(frozen=True)
class Spy(Drift):
    shown: list

    def learn(self, sisters):
        self.shown.append(sisters)
        return self


def assessed(table, **options):
    return wearcast.assess(table, asset="asset", time="time", value="value", **options)


def shown_in_testing(table, **options):
    spy = Spy([])
    result = assessed(table, method=spy, **options)
    spy.shown.clear()
    assert result.track_record.tested
    return spy.shown


@pytest.mark.parametrize("method", ["kalman", "auto"])
def test_it_is_what_assess_would_have_said_of_the_shortened_table(method):
    table = fleet("corrosion", assets=8, readings=10).drop(columns="truth")
    seen, later = table[table["time"] < 70], table[table["time"] > 70]
    low, median, high = assessed(seen, method=method).predict(later).T
    lines = {name: np.polyfit(g["time"], g["value"], 1) for name, g in seen.groupby("asset")}
    line = [np.polyval(lines[row.asset], row.time) for row in later.itertuples()]
    record = assessed(table, method=method).track_record
    assert (record.assets, record.readings) == (8, 24)
    assert record.held == later["value"].between(low, high).sum()
    assert record.error == pytest.approx((later["value"] - median).abs().mean())
    assert record.line_error == pytest.approx((later["value"] - line).abs().mean())


def test_the_words():
    assert str(TrackRecord(0.9, 9, 45, 38, 0.3, 0.5)).endswith(
        "the 90 % band held 38 of 45 later readings; error 0.6 × a straight line's."
    )
    record = assessed(fleet("steady", readings=2)).track_record
    assert not record.tested
    assert str(record).startswith("Nothing could be tested")


@pytest.mark.parametrize("clock", [lambda t: pd.to_datetime(t, unit="D"), lambda t: 2000 + t / 9])
def test_a_dated_fleet_is_cut_at_one_time(clock):
    table = fleet("steady", assets=6, readings=21)
    table["time"] = clock(table["time"].round() + 10 * (table.index // 21))
    (sisters,) = shown_in_testing(table)
    assert len({sister.signal.time[-1] for sister in sisters}) == 1


def test_nothing_after_as_of_is_used():
    table = fleet("steady", assets=4).drop(columns="truth")
    cut, early = assessed(table, as_of=60), assessed(table[table["time"] <= 60])
    assert cut.track_record == early.track_record


def test_a_large_fleet_is_sampled_in_whole_groups():
    table = fleet("steady", assets=600, readings=6)
    shown = shown_in_testing(table.assign(circuit=table.index // 180), group="circuit")
    assert [len(sisters) for sisters in shown] == [30] * 6
    assert [len(sisters) for sisters in shown_in_testing(table)] == [200]
