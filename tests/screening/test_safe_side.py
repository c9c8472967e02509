"""Doubt goes to the safe side, and bad spells that are over are reported as such."""

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.measures.clock import Clock
from wearcast.screening.history import screen


def screened(value, time=None, **fields):
    time = np.arange(len(value)) if time is None else time
    return screen((Asset("A", Signal.of(time, value), **fields),), None, Clock())[0]


def kinds(history):
    return {note.kind for note in history.notes}


def untidy_asset(rng, name):
    """Any length, shape, noise and limits; with outliers, replicates, resets and events."""
    count, sign = int(rng.choice([1, 2, 3, 5, 8, 20, 70])), rng.choice([-1, 1])
    time = np.cumsum(rng.uniform(0.2, 2, count)).repeat(rng.choice([1, 1, 2, 4]))
    cycle = rng.choice([2, 0.6, 0.3]) * time[-1]
    value = 10 + sign * rng.uniform(0, 3) * (time % cycle / cycle) ** rng.uniform(0.3, 3)
    value += rng.choice([0, 0.01, 0.2]) * rng.standard_t(3, len(time))
    value *= rng.choice([1, 10, 0.1], len(time), p=[0.94, 0.03, 0.03])
    value[int(0.7 * len(time)) :] *= 17 if rng.random() < 0.1 else 1  # As if in another unit.
    limits = [{"above": 14.0} if sign > 0 else {"below": 6.0}, {"above": 14.0, "below": 6.0}]
    events = (Event("cleaning", time[-1] / 2),) * (rng.random() < 0.2)
    signal = Signal.of(time, value.round(rng.choice([1, 6])))
    return Asset(name, signal, events=events, group=rng.integers(40), **limits[rng.integers(2)])


def with_bad_last_reading(asset, rng):
    signal = asset.signal
    upper = asset.below is None or (asset.above is not None and rng.random() < 0.5)
    factor = rng.choice([1, 1.001, 1.5, 7.14, 10, 1e4])
    value = asset.above * factor if upper else asset.below / factor
    time = signal.time[-1] + rng.choice([0, 0.01, 1, 30])
    bad = Signal.of(np.r_[signal.time, time], np.r_[signal.value, value])
    return Asset(asset.name, bad, asset.above, asset.below, asset.group, events=asset.events)


def test_a_last_reading_at_or_past_the_limit_is_never_hidden():
    rng = np.random.default_rng(0)
    assets = [with_bad_last_reading(untidy_asset(rng, n), rng) for n in range(800)]
    for history in screen(assets, None, Clock()):
        signal = history.current.signal
        assert history.origin == history.asset.signal.time[-1]
        assert history.asset.margins(signal.value[signal.time == history.origin]).min() <= 0


def test_a_last_reading_at_or_past_the_limit_never_leaves_an_asset_looking_healthy():
    rng = np.random.default_rng(1)
    assets = [untidy_asset(rng, n) for n in range(120)]
    frames = [
        pd.DataFrame({"asset": f"A{a.name}", "time": a.signal.time, "value": a.signal.value})
        for a in (with_bad_last_reading(a, rng) for a in assets if a.above is None)
    ]
    result = wearcast.assess(pd.concat(frames), time="time", value="value", below=6, method="drift")
    table = result.table
    assert len(table) > 20 and table["status"].eq("past_limit").all()
    assert table["life_high"].eq(0).all() and table["last_reading"].le(6).all()
    assert result.probability_before(500).eq(1).all()


def test_every_reading_is_in_one_life_or_set_aside_with_a_note():
    rng = np.random.default_rng(2)
    for history in screen([untidy_asset(rng, n) for n in range(600)], None, Clock()):
        signal = history.asset.signal
        rows = [*(signal.rows[places] for places in history.kept), history.set_aside.rows]
        assert sorted(np.concatenate(rows)) == sorted(signal.rows)
        assert bool(len(history.set_aside)) == bool(kinds(history) & {"set_aside", "worst_point"})


def test_a_batch_gives_what_each_group_gives_alone():
    rng = np.random.default_rng(3)
    assets = [untidy_asset(rng, n) for n in range(200)]
    together = {history.asset.name: history for history in screen(assets, None, Clock())}
    for group in range(40):
        for alone in screen([asset for asset in assets if asset.group == group], None, Clock()):
            assert alone.notes == together[alone.asset.name].notes


@pytest.mark.parametrize("worst", [[5.0, 3.9, 2.8], [6.8, 5.5, 4.0], [6.9, 6.7, 0.66]])
def test_the_reading_nearest_the_limit_is_never_outvoted(worst):
    value = np.c_[[[6.9, 6.9, 6.8], [6.7, 6.8, 6.7], [6.6, 6.6, 6.5]], worst].ravel()
    history = screened(value, np.repeat([0, 4, 8], 4), below=3.0)
    assert history.current.signal.value == pytest.approx(value.reshape(3, 4).min(axis=1))
    assert "worst_point" in kinds(history)


def test_true_replicates_are_all_kept():
    time, rng = np.arange(12).repeat(3), np.random.default_rng(0)
    walls = [10 - 0.2 * time + rng.normal(0, 0.1, len(time)) for _ in range(100)]
    assert sum(len(screened(wall, time, below=3.0).set_aside) > 0 for wall in walls) <= 2


UPSETS = {
    "days": [28, 35, 40, 33, 25],
    "one": [12],
    "ramp up": [5, 10, 18, 30],
    "tail": [40, 22, 11, 6],
    "weeks": 20 + np.sin(np.arange(25)),
}


@pytest.mark.parametrize("upset", UPSETS.values(), ids=UPSETS)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_finished_excursion_is_reported_and_is_no_replacement(upset, sign):
    calm = np.random.default_rng(0).normal(2, 0.25, 35)
    limit = {"above": 5.0} if sign > 0 else {"below": -5.0}
    history = screened(sign * np.r_[calm[:30], upset, calm[30:]], **limit)
    [note] = [note for note in history.notes if note.kind == "excursion"]
    assert note.row == 32 and f"reached {sign * max(upset):.6g}" in note.message
    assert (history.past, history.origin) == ((), 34 + len(upset))


def test_one_good_reading_does_not_end_an_excursion():
    calm = np.random.default_rng(0).normal(2, 0.25, 30)
    history = screened(np.r_[calm, 28, 35, 30, 2], above=5.0)
    assert history.current.signal.value[-1] == 30
    assert kinds(history) == {"set_aside", "remeasure"}


def test_fast_loss_and_then_a_new_wall_is_a_replacement():
    wall = np.array([10, 9.8, 9.6, 9.4, 9.2, 9.0, 6.0, 5.8, 5.6, 10, 9.8, 9.6])
    history = screened(wall + np.random.default_rng(0).normal(0, 0.03, 12), below=5.9)
    assert kinds(history) == {"reset"} and "past its limit" in history.notes[0].message


@pytest.mark.parametrize(("per_day", "noise"), [(1, 0.5), (1, 1.5), (24, 1.5)])
def test_a_finished_burst_of_loss_is_reported(per_day, noise):
    day = np.arange(0, 215, 1 / per_day)
    steady = 0.14 * day + np.random.default_rng(0).normal(0, noise, len(day))
    history = screened(steady + 5.5 * np.clip(day - 190, 0, 7), day, above=250.0)
    [note] = history.notes
    assert note.kind == "burst" and day[note.row - 2] == pytest.approx(197, abs=3)
    assert len(history.current.signal) == len(day)
    for unfinished in (np.clip(day - 205, 0, None), np.clip(day, 0, 7), 0):
        assert "burst" not in kinds(screened(steady + 5.5 * unfinished, day, above=250.0))


@pytest.mark.parametrize("count", [10, 40, 300])
def test_seasons_and_noisy_flat_records_hold_no_resets(count):
    time, rng = np.arange(count), np.random.default_rng(count)
    noise = rng.normal(0, 0.1, (200, count))
    swings = np.sin(np.outer(rng.uniform(0.2, 1.6, 200), time) + rng.uniform(0, 6, (200, 1)))
    for values in (noise, 0.02 * time + swings + noise):
        assets = [Asset(n, Signal.of(time, value), above=50.0) for n, value in enumerate(values)]
        assert sum(bool(history.past) for history in screen(assets, True, Clock())) <= 2
