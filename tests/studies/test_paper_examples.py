"""The examples of Liu et al. and Lu et al."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from wearcast.simulate.coupons import coupons

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("liu_denoising", ["ARIMA R²", "forest RMSE", "raw", "filtered", "printed extended"]),
        ("lu_lagged_rvr", ["recursive MAPE", "vectors", "last value", "plain RVR", "improved"]),
    ],
)
def test_an_example_runs_on_a_users_file(name, words, tmp_path, capsys):
    path = tmp_path / "coupon.csv"
    coupons(1, 14).to_csv(path, index=False)
    main = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]
    main([str(path), "--time", "hours", "--value", "mass_gain"])
    printed = capsys.readouterr().out
    assert [word for word in words if word not in printed] == []


def test_the_printed_filters_have_the_faults_that_the_docs_describe():
    as_printed = runpy.run_path(str(EXAMPLES / "liu_denoising.py"))["as_printed"]
    time = 12.0 * np.arange(1, 31)
    value = time**0.7 + np.random.default_rng(0).normal(size=30)
    assert np.mean(as_printed(time, value, 0.1, 1, extended=False) - value) > 5
    grams = np.array(as_printed(time, value, 0.1, 1, extended=True))
    milligrams = np.array(as_printed(time, 1e3 * value, 1e5, 1e6, extended=True))
    assert np.abs(milligrams / 1e3 - grams).max() > 1
