import numpy as np
import pytest

import wearcast
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.measures.clock import Clock
from wearcast.screening.events import Downtime
from wearcast.screening.history import screen
from wearcast.simulate.fleets import REQUIRED, replaced_walls

TIME = np.arange(30.0)
NOISE = np.random.default_rng(0).normal(0, 0.02, 30)
FOULING = 0.2 * (TIME % 10) + NOISE


def screened(value, *events, rising=True, time=TIME, **fields):
    asset = Asset("A", Signal.of(time, value), events=events, **fields)
    return screen((asset,), rising, Clock())[0]


def test_each_renewal_starts_a_life_and_the_past_ones_become_sisters():
    drivers = {"heat": Signal.of(TIME, TIME)}
    events = Event("cleaning", 19.5), Event("replacement", 9.5)
    history = screened(FOULING, *events, group="g", covariates={"load": 2.0}, drivers=drivers)
    lives = (*history.past, history.current)
    assert [life.start for life in lives] == [None, 9.5, 19.5]
    assert [life.signal.time[0] for life in lives] == [0, 10, 20]
    assert len({life.name for life in lives}) == 3
    assert all((x.group, x.covariates, x.drivers) == ("g", {"load": 2.0}, drivers) for x in lives)
    assert history.notes == ()


@pytest.mark.parametrize("when", [19, 20])
@pytest.mark.parametrize("count", [21, 30])
def test_a_reading_on_the_day_of_a_renewal_joins_the_life_it_belongs_to(when, count):
    events = Event("cleaning", 10), Event("cleaning", when)
    history = screened(FOULING[:count], *events, time=TIME[:count])
    assert history.current.signal.time[0] == 20
    assert not len(history.set_aside)


def test_after_a_renewal_with_no_reading_the_old_life_is_over():
    history = screened(10 - 0.2 * TIME + NOISE, Event("replacement", 31), rising=False)
    assert not history.measured
    assert history.origin == history.current.start == 31
    assert history.current.signal.value == pytest.approx([10], abs=0.15)
    assert [note.kind for note in history.notes] == ["unmeasured"]


def test_cleanings_that_leave_more_behind_are_taken_to_go_on_doing_so():
    events = [Event("cleaning", time) for time in (9.5, 19.5, 29.5)]
    history = screened(FOULING + 0.3 * (TIME // 10), *events)
    assert history.current.signal.value == pytest.approx([0.9], abs=0.06)


def test_events_before_the_readings_or_without_any():
    history = screened(0.2 * TIME + NOISE, Event("replacement", -5), Event("replacement", -2))
    assert (history.current.start, history.past) == (-2, ())
    assert not len(screened([], Event("replacement", 1), time=[]).current.signal)


@pytest.mark.parametrize("left", [0.0, 0.5])
@pytest.mark.parametrize(("sign", "rising"), [(1, True), (-1, False), (1, None), (-1, None)])
def test_undeclared_resets_are_found(left, sign, rising):
    history = screened(sign * (FOULING + left * (TIME // 10)), rising=rising)
    assert [(event.time, event.detected) for event in history.events] == [(9.5, True), (19.5, True)]
    assert [(note.kind, note.row) for note in history.notes] == [("reset", 12), ("reset", 22)]
    assert (history.current.start, len(history.past)) == (19.5, 2)


@pytest.mark.parametrize("cycle", [4, 10, 13, 60])
@pytest.mark.parametrize("rising", [True, None])
def test_every_cleaning_of_a_long_log_is_found(cycle, rising):
    time = np.arange(720.0)
    value = time % cycle / cycle + np.random.default_rng(0).normal(0, 0.02, 720)
    found = [event.time for event in screened(value, rising=rising, time=time).events]
    assert found == (np.arange(cycle, 720, cycle) - 0.5).tolist()


def test_fouling_that_levels_off_between_cleanings():
    history = screened(-np.expm1(-(TIME % 10) / 2.5) + NOISE)
    assert (history.current.start, len(history.set_aside)) == (19.5, 0)


def test_a_passing_recovery_is_not_a_reset():
    time = np.arange(150.0)
    rested = 0.08 * np.exp(-(time % 40) / 4) * (time >= 40)
    value = 2 - 0.004 * time + rested + np.random.default_rng(0).normal(0, 0.002, 150)
    assert screened(value, rising=False, time=time).notes == ()


def test_with_no_direction_a_step_in_a_flat_record_is_not_a_reset():
    for step in (-1, 1):
        assert screened(NOISE + step * (TIME > 14), rising=None).past == ()


def test_lives_hold_after_undeclared_replacements():
    walls = replaced_walls(120, seed=3)
    result = wearcast.assess(
        walls.readings, asset="asset", time="time", value="value", below=REQUIRED
    )
    table = result.table.set_index("asset").join(walls.truth)
    replaced, found = table["replaced"].notna(), table["flags"].str.contains("reset")
    assert found[replaced].mean() > 0.8
    assert found[~replaced].mean() < 0.05
    assert table["life"].between(table["life_low"], table["life_high"])[replaced].mean() >= 0.85
    assert (table["life_high"] / table["life_low"])[replaced].median() < 4


def test_a_shutdown_stops_the_clock_for_readings_start_and_drivers():
    running = np.minimum(TIME, 10) + np.maximum(TIME - 20, 0)
    value = np.where((TIME >= 10) & (TIME < 20), -3, 0.2 * running + NOISE)
    drivers = {"heat": Signal.of([0, 25, 40], [1, 2, 3])}
    history = screened(value, Event("shutdown", 10, 20), start=-1.0, drivers=drivers)
    np.testing.assert_allclose(history.current.signal.time, np.arange(10, 30))
    np.testing.assert_allclose(history.current.drivers["heat"].time, [10, 25, 40])
    assert (history.origin, history.current.start, len(history.set_aside)) == (29, 9, 10)
    assert [note.kind for note in history.notes] == ["shutdown"]


def test_an_inspection_during_a_shutdown_is_kept():
    history = screened([10, 9, 8, 7.1], Event("shutdown", 2.9, 3.5), rising=False, time=TIME[:4])
    np.testing.assert_allclose(history.current.signal.time, [0.1, 1.1, 2.1, 3])
    np.testing.assert_allclose(history.running_time(np.array([3.0, 3.5, 4.0])), [0, 0, 0.5])
    np.testing.assert_allclose(history.elapsed(np.array([0.0, 0.5])), [0, 1])


def test_planned_shutdowns_put_the_future_off():
    planned = Event("shutdown", 31, 35), Event("shutdown", 33, 36), Event("shutdown", 40, 41)
    history = screened(0.2 * TIME + NOISE, *planned)
    elapsed, operating = np.array([0, 2, 8, 13, np.inf]), np.array([0, 2, 3, 7, np.inf])
    np.testing.assert_allclose(history.running_time(history.origin + elapsed), operating)
    np.testing.assert_allclose(history.elapsed(operating), elapsed)


def test_running_time_agrees_with_counting():
    rng = np.random.default_rng(0)
    stops = [(start, start + rng.integers(1, 9)) for start in rng.integers(0, 90, 12)]
    down = np.array([any(a <= day < b for a, b in stops) for day in range(100)])
    downtime = Downtime.of(Event("shutdown", *stop) for stop in stops)
    np.testing.assert_allclose(downtime.running(np.arange(1.0, 101)), np.cumsum(~down))


def test_a_shutdown_without_an_end_is_noted():
    history = screened(0.2 * TIME + NOISE, Event("shutdown", 10))
    assert history.downtime is None
    assert "no end" in history.notes[0].message


def test_the_reading_after_a_calibration_opens_the_next_life():
    time = np.repeat(365.0 * np.arange(4), 2) + np.tile([0, 1], 4)
    value = [0.41, 0.02, 0.46, 0.01, 0.43, 0.01, 0.48, 0.02]
    history = screened(
        value, *(Event("calibration", at) for at in time[1::2]), time=time, above=0.5
    )
    lives = [life.signal.value.tolist() for life in (*history.past, history.current)]
    assert lives == [[0.41], [0.02, 0.46], [0.01, 0.43], [0.01, 0.48], [0.02]]
