import numpy as np
import pandas as pd
import pytest

from wearcast import assess
from wearcast.core.measures.gauge import Rounding


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([7, 7, 6.5, 6.5, 5.5], 0.5),
        ([7.112, 7.112, 6.858, 6.604], 0.254),
        ([6.2, 6.2, 6.2], 0.1),
        ([1, 1, 5, 5, 12], 1),
        ([20, 20, 20, 75, 75], 1),
        ([10, 9, 8, 7], 0),
    ],
)
def test_the_step_shows_when_readings_repeat(values, step):
    assert Rounding.of(np.array(values, float)).step == pytest.approx(step)


def test_kalman_does_not_take_equal_rounded_readings_for_no_wear():
    rng, years = np.random.default_rng(1), np.arange(4.0)
    rates, margins = 0.015 * rng.lognormal(0, 0.4, 60), rng.uniform(0.06, 0.25, 60)
    walls = np.round(6 + margins[:, None] + rates[:, None] * (3 - years), 1)
    table = pd.DataFrame({"asset": np.repeat(range(60), 4), "year": np.tile(years, 60)})
    result = assess(table.assign(wall=walls.ravel()), below=6, method="kalman", horizon=200).table
    lives = result.set_index("asset").sort_index()
    assert np.mean(lives.life_low > margins / rates) < 0.1
    assert 0.05 < np.median(lives.life_low * rates / margins) < 0.8
    assert np.isfinite(lives.life_low).all()
