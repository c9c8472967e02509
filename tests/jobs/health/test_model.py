"""The parts of the health model, against slow and obvious routes."""

import numpy as np
import pytest
from scipy.stats import CensoredData, ecdf

from wearcast.jobs.health.model.conditions import without_conditions
from wearcast.jobs.health.model.lives import PROBABILITIES, _kaplan_meier
from wearcast.jobs.health.model.runs import Runs
from wearcast.jobs.health.model.sensors import choose_sensors
from wearcast.jobs.health.model.trends import local_lines


def runs_of(columns, count=20, rows=80):
    """Failed runs of unequal lives. `columns` makes the readings from the share of life used."""
    rng = np.random.default_rng(0)
    lives = rng.integers(rows // 2, 3 * rows // 2, count)
    run, age = np.arange(count).repeat(lives), np.concatenate([*map(np.arange, lives)]) * 1.0
    named = columns(age / lives[run], run, rng)
    values = np.column_stack([*named.values()]) + rng.normal(size=(len(run), len(named)))
    return Runs(run, age, values, tuple(named), lives - 1.0, np.ones(count, bool))


def test_the_filter_is_weighted_least_squares_on_earlier_readings():
    runs = runs_of(lambda used, run, rng: {"a": 9 * used**2}, 2)
    runs.values[::7] = np.nan
    row, memory = runs.first[1] + 30, 6.0
    level, rate = (each.item() for each in local_lines(runs, memory, np.array([row])))
    seen = (runs.run == 1) & (np.arange(len(runs.run)) <= row) & np.isfinite(runs.values[:, 0])
    time = (runs.age[seen] - runs.age[row]) / memory
    design, weight = np.column_stack([time**0, time]), np.exp(time)
    ridge = np.diag([0, 0.25 * memory * np.exp(-30 / memory) + 0.01 * weight.sum()])
    line = np.linalg.solve(
        design.T * weight @ design + ridge, design.T * weight @ runs.values[seen, 0]
    )
    np.testing.assert_allclose([level, rate * memory], line)


def test_a_load_beyond_those_seen_when_new_does_not_pass_for_wear():
    def columns(used, run, rng):
        load = rng.uniform(-1, 1, len(run)) + 1.2 * ((used > 0.8) & (run == 0))
        return {"load": 200 * load, "flow": 20 * load + 5 * load**2}

    corrected = without_conditions(runs_of(columns), [0]).values
    assert np.abs(corrected - corrected.mean()).max() < 5


def test_quantiles_are_kaplan_and_meiers():
    rng = np.random.default_rng(0)
    errors, failed = np.sort(rng.normal(size=2000)), rng.random(2000) < 0.7
    found = _kaplan_meier(errors, failed, np.ones(2000), np.ones(500))
    curve = ecdf(CensoredData.right_censored(errors, ~failed)).cdf
    assert curve.evaluate(found[:480]) == pytest.approx(PROBABILITIES[:480], abs=0.005)


def test_sensors_that_stray_either_way_or_grow_noisy_count_but_a_random_walk_does_not():
    def columns(used, run, rng):
        walk = rng.normal(0, 0.4, len(run)).cumsum()
        return {
            "rises": 6 * used,
            "either way": 9 * used**4 * (-1) ** run,
            "noisy": 6 * used**4 * rng.normal(size=len(run)),
            "rare fault": 15 * used**4 * (run % 7 == 0),
            "walk": walk - walk[run.searchsorted(run)],
            "noise": 0 * used,
        }

    assert choose_sensors(runs_of(columns)).wearing.names == (
        "rises",
        "either way",
        "noisy",
        "rare fault",
    )
