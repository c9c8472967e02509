"""Each forecast scored against its outcome, and the scores gathered and summed up."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.evaluation.splitter import Split
from wearcast.pipeline.life import remaining_life

_KEY_COLUMNS = ["method", "asset", "origin"]
_READING_COLUMNS = ["time", "reading", "low", "median", "high", "crps", "scored"]
_LIFE_COLUMNS = ["end", "life_used", "true_life", "life_low", "life_median", "life_high", "within"]


@dataclass(frozen=True, eq=False)
class Scores:
    """One forecast: a row of numbers for each later reading, and one for its life if that ended."""

    asset: Hashable
    origin: float
    readings: FloatArray
    life: FloatArray


ScoresByMethod = Mapping[str, Sequence[Scores | None]]  # Each has the same splits, in one order.


def score(split: Split, *, horizon: float, band: FloatArray, alpha: float) -> Scores | None:
    """The scores of one split, or None if the forecaster gives no forecast."""
    if (forecast := split.forecast()) is None:
        return None
    model, later, lives = split.model, split.later, []
    ends = forecast.quantiles(split.ahead, band, model.draws)
    losses = crps(forecast.readings(split.ahead, model.draws), later.value)
    readings = np.column_stack([later.time, later.value, ends, losses, split.scored])
    true_life = split.end - model.now
    if true_life > 0 and (life := remaining_life(model, horizon)):
        current = model.history.current
        age = model.now - (current.signal.time[0] if current.start is None else current.start)
        within = np.mean(np.abs(life.times - true_life) <= alpha * true_life)
        lives = [split.end, age / (age + true_life), true_life, *life.quantiles(band), within]
    life_rows = np.array(lives).reshape(-1, len(_LIFE_COLUMNS))
    return Scores(model.history.asset.name, model.now, readings, life_rows)


def tabulate(
    scores: ScoresByMethod, register: Register
) -> tuple[pd.DataFrame, pd.DataFrame, list[Note]]:
    """The `forecasts` and `lives` of a `Backtest`, and notes on what could not be scored.

    Only the splits that every method answered are kept, so that all are scored on the same
    readings. A method that answered none is left out of the comparison.
    """
    answered = {label: splits for label, splits in scores.items() if any(splits)}
    shared = [split for split in zip(*answered.values(), strict=True) if all(split)]
    if not shared:
        raise InputError(
            f"{register.sources[0].name}: nothing can be tested. An asset needs readings at two "
            "times up to an origin, and one after it within any horizon. Some methods need more.",
            "origins",
        )
    kept = [(label, split[k]) for k, label in enumerate(answered) for split in shared]
    keys = pd.DataFrame([(label, s.asset, s.origin) for label, s in kept], columns=_KEY_COLUMNS)

    def table(blocks: list[FloatArray], columns: list[str]) -> pd.DataFrame:
        frame = keys.take(keys.index.repeat(list(map(len, blocks)))).reset_index(drop=True)
        frame[columns] = np.concatenate(blocks)
        for column in ("origin", columns[0]):
            frame[column] = register.clock.times(frame[column])
        return frame

    forecasts = table([s.readings for _, s in kept], _READING_COLUMNS).astype({"scored": bool})
    lives = table([s.life for _, s in kept], _LIFE_COLUMNS)
    unscored = int((~forecasts["scored"]).sum()) // len(answered)
    return forecasts, lives, list(_untested_notes(scores, unscored))


def _untested_notes(scores: ScoresByMethod, unscored: int) -> Iterator[Note]:
    for label, splits in scores.items():
        if not any(splits):
            yield Note("untested", f"{label} had too little to go on for any forecast.")
        elif missing := splits.count(None):
            message = f"{label} had too little to go on for {missing} of {len(splits)} forecasts."
            yield Note("untested", f"{message} No method is scored on those.")
    if unscored:
        message = "are not scored: the reading is set aside, or the asset was renewed before it."
        yield Note("untested", f"{unscored} forecasts of a reading {message}")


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
