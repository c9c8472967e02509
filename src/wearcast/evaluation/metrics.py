"""How good forecasts were: of readings, and of remaining life."""

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray


def crps(samples: FloatArray, truth: FloatArray) -> FloatArray:
    """The continuous ranked probability score of each row of samples.

    CRPS = E|X - y| - E|X - X'| / 2, where sorting turns the second term into one weighted sum.
    """
    count, misses = samples.shape[-1], np.sort(samples) - truth[..., None]
    weights = (2 * np.arange(count) + 1 - count) / count
    return (np.abs(misses) - weights * misses).mean(axis=-1)


def reading_scores(forecasts: pd.DataFrame) -> dict[str, float]:
    """Scores over rows of `Backtest.forecasts`. MAPE is in per cent, and leaves out zeros."""
    reading, low, high = forecasts["reading"], forecasts["low"], forecasts["high"]
    miss = (forecasts["median"] - reading).abs()
    variance = reading.var(ddof=0)
    return {
        "forecasts": len(forecasts[["asset", "origin"]].drop_duplicates()),
        "readings": len(forecasts),
        "mae": miss.mean(),
        "rmse": (miss**2).mean() ** 0.5,
        "mape": 100 * (miss / reading.abs())[reading != 0].mean(),
        "r2": 1 - (miss**2).mean() / variance if variance > 0 else np.nan,
        "crps": forecasts["crps"].mean(),
        "coverage": reading.between(low, high).mean(),
        "width": (high - low).mean(),
    }


def life_scores(lives: pd.DataFrame) -> dict[str, float]:
    """Scores over rows of `Backtest.lives`, after Saxena and others, "Metrics for Offline
    Evaluation of Prognostic Performance".

    Relative accuracy, 1 - |true - forecast| / true, stops at 0 so that one "never" leaves a mean.
    """
    true, passed = lives["true_life"], lives["within"] >= 0.5
    return {
        "lives": len(lives),
        "relative_accuracy": (1 - (lives["life_median"] - true).abs() / true).clip(0).mean(),
        "alpha_lambda": passed.mean(),
        "prognostic_horizon": _prognostic_horizons(lives, passed).mean(),
        "life_coverage": true.between(lives["life_low"], lives["life_high"]).mean(),
        "too_late": (true < lives["life_low"]).mean(),
    }


def _prognostic_horizons(lives: pd.DataFrame, passed: pd.Series) -> pd.Series:
    """For each life, how long before its end the forecasts began to pass and went on passing."""
    true, life = lives["true_life"], [lives["asset"], lives["end"]]
    last_failure = true.where(~passed, np.inf).groupby(life, sort=False).transform("min")
    return true.where(true < last_failure, 0.0).groupby(life, sort=False).max()
