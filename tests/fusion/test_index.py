from functools import partial
from itertools import product

import numpy as np
import pytest

from wearcast.fusion.index import Pairs, fit_index, objective, solve_by_beetle, solve_exactly
from wearcast.fusion.validation import cross_validate, held_out, p_value


def noise(seed, rows=14, drivers=6, targets=5):
    rng = np.random.default_rng(seed)
    return Pairs(rng.normal(size=(rows, drivers)), rng.normal(size=(rows, targets)), np.ones(rows))


@pytest.mark.parametrize("targets", [1, 2, 3, 8])
def test_exact_solution_matches_trying_every_sign(targets):
    cross = np.random.default_rng(targets).normal(size=(4, targets))
    best = max(np.linalg.norm(cross @ signs) for signs in product([-1, 1], repeat=targets))
    assert objective(cross, solve_exactly(cross)) == pytest.approx(best / targets)


def test_the_search_comes_close_but_never_wins():
    ratios = []
    for seed in range(12):
        cross = np.random.default_rng(seed).normal(size=(6, 14))
        ratios.append(
            objective(cross, solve_by_beetle(cross)) / objective(cross, solve_exactly(cross))
        )
    assert max(ratios) <= 1 + 1e-12 and np.median(ratios) > 0.98


def test_without_a_ridge_one_target_gives_least_squares():
    pairs = noise(0, targets=1)
    index = fit_index(pairs, solve_exactly, 0)
    design = np.column_stack([np.ones(14), pairs.drivers])
    fitted = design @ np.linalg.lstsq(design, pairs.targets)[0]
    assert index.predict(pairs.drivers) == pytest.approx(fitted)
    assert index.correlations[0] == pytest.approx(np.corrcoef(fitted.T, pairs.targets.T)[0, 1])


def test_reconstruction_is_the_mean_of_the_papers_lines():
    pairs = noise(1)
    index = fit_index(pairs, solve_exactly)
    values = index.at(pairs.drivers)
    lines = [np.polyval(np.polyfit(y, values, 1), y) for y in pairs.targets.T]
    assert index.reconstruct(pairs.targets) == pytest.approx(np.mean(lines, axis=0))


def test_a_window_twice_as_long_counts_as_two_rows():
    pairs, length = noise(2), np.arange(14) % 2 + 1
    twice = Pairs(pairs.drivers.repeat(length, 0), pairs.targets.repeat(length, 0), np.ones(21))
    weighted = Pairs(pairs.drivers, pairs.targets, length * 1.0)
    first, second = (fit_index(p, solve_exactly, 0.1).weights for p in (twice, weighted))
    assert first == pytest.approx(second)


def test_a_blocks_targets_never_touch_its_own_predictions():
    candidates, fit = [noise(3, 20), noise(4, 20)], partial(fit_index, solver=solve_exactly)
    before = held_out(cross_validate(candidates, fit))[1]
    for pairs in candidates:
        pairs.targets[8:12] = 50 * pairs.drivers[8:12, :1]
    after = held_out(cross_validate(candidates, fit))[1]
    assert after[8:12] == pytest.approx(before[8:12])
    assert after[:8] != pytest.approx(before[:8])


@pytest.mark.parametrize(
    "shape",
    [lambda x: x, lambda x: x.cumsum(axis=0), lambda x: x + np.linspace(0, 5, 30)[:, None]],
    ids=["white", "random walks", "trends"],
)
def test_unrelated_series_seldom_beat_chance(shape):
    pairs = (noise(seed, 30, 3, 2) for seed in range(100))
    chances = [p_value([Pairs(shape(p.drivers), shape(p.targets), p.length)], 0) for p in pairs]
    assert np.mean(np.array(chances) <= 0.05) <= 0.11
