"""Each forecast scored against its outcome, and all the scores gathered into tables."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.evaluation.metrics import crps
from wearcast.evaluation.splitter import Split
from wearcast.pipeline.prognosis import make_prognosis

_READING_COLUMNS = ["time", "reading", "low", "median", "high", "crps", "scored"]
_LIFE_COLUMNS = ["end", "life_used", "true_life", "life_low", "life_median", "life_high", "within"]


@dataclass(frozen=True, eq=False)
class Scores:
    """One forecast: a row of numbers for each later reading, and one for its life if that ended."""

    asset: Hashable
    origin: float
    readings: FloatArray
    life: FloatArray


@dataclass(frozen=True, eq=False)
class ScoreTables:
    """The `forecasts` and `lives` of a `Backtest`, and what could not be scored."""

    forecasts: pd.DataFrame
    lives: pd.DataFrame
    notes: tuple[Note, ...]


def score(
    split: Split, *, rising: bool | None, horizon: float, band: FloatArray, alpha: float
) -> Scores | None:
    """The scores of one split, or None if the forecaster gives no forecast."""
    model, outcome, forecast = split.model, split.outcome, split.forecast()
    if forecast is None:
        return None
    later, lives = outcome.later, []
    ends = forecast.quantiles(split.ahead, band, model.draws)
    losses = crps(forecast.readings(split.ahead, model.draws), later.value)
    readings = np.column_stack([later.time, later.value, ends, losses, outcome.scored])
    true = outcome.end - model.now
    if true > 0 and (life := make_prognosis(model, rising=rising, horizon=horizon, band=band).life):
        current = model.history.current
        age = model.now - (current.signal.time[0] if current.start is None else current.start)
        within = np.mean(np.abs(life.times - true) <= alpha * true)
        lives = [outcome.end, age / (age + true), true, *life.quantiles(band), within]
    life_rows = np.array(lives).reshape(-1, len(_LIFE_COLUMNS))
    return Scores(model.history.asset.name, model.now, readings, life_rows)


def tabulate(scores: Mapping[str, Sequence[Scores | None]], register: Register) -> ScoreTables:
    """Keep the splits that every method answered, so that all are scored on the same readings.

    Each method's scores are of the same splits, in the same order. One that answered none of them
    is left out of the comparison.
    """
    answered = {label: own for label, own in scores.items() if any(own)}
    shared = [all(split) for split in zip(*answered.values(), strict=True)]
    kept = [
        (label, one)
        for label, own in answered.items()
        for one, everyone in zip(own, shared, strict=True)
        if one and everyone
    ]
    if not kept:
        raise InputError(
            f"{register.sources[0].name}: nothing can be tested. An asset needs readings at two "
            "times up to an origin, and one after it within any horizon. Some methods need more.",
            "origins",
        )
    forecasts = _frame(kept, [one.readings for _, one in kept], _READING_COLUMNS, register)
    forecasts["scored"] = forecasts["scored"].astype(bool)
    lives = _frame(kept, [one.life for _, one in kept], _LIFE_COLUMNS, register)
    unscored = int((~forecasts["scored"]).sum()) // len(answered)
    return ScoreTables(forecasts, lives, tuple(_notes(scores, unscored)))


def _frame(
    kept: Sequence[tuple[str, Scores]],
    blocks: Sequence[FloatArray],
    columns: Sequence[str],
    register: Register,
) -> pd.DataFrame:
    keys = [(label, one.asset, one.origin) for label, one in kept]
    frame = pd.DataFrame(keys, columns=["method", "asset", "origin"])
    frame = frame.take(np.arange(len(kept)).repeat(list(map(len, blocks)))).reset_index(drop=True)
    frame[columns] = np.concatenate(blocks)
    for column in ("origin", columns[0]):
        frame[column] = register.clock.times(frame[column])
    return frame


def _notes(scores: Mapping[str, Sequence[Scores | None]], unscored: int) -> Iterator[Note]:
    for label, own in scores.items():
        if not any(own):
            yield Note("untested", f"{label} had too little to go on for any forecast.")
        elif silent := own.count(None):
            message = f"{label} had too little to go on for {silent} of {len(own)} forecasts."
            yield Note("untested", f"{message} No method is scored on those.")
    if unscored:
        message = "are not scored: the reading is set aside, or the asset was renewed before it."
        yield Note("untested", f"{unscored} forecasts of a reading {message}")
