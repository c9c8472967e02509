"""The experiment of Lu et al., "Equipment degradation state prediction with an improved RVM"."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.core.register import Register
from wearcast.forecasters.lagged import LagSearch, embed
from wearcast.forecasters.stepping import EvenSteps, windows
from wearcast.rvm.kernels import Radial
from wearcast.rvm.model import Model, fit
from wearcast.rvm.tuning.cross_validation import LU_WIDTHS
from wearcast.studies.holdout import error_scores, training_count
from wearcast.studies.interface import LagOptions
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions

_FEWEST_TRAINING, _FEWEST_HELD_OUT = 10, 2


@dataclass(frozen=True, eq=False, repr=False)
class LagComparison(Displayed):
    """A plain RVR on lagged readings beside Lu et al.'s improved one. Each table has `asset`.

    Attributes
    ----------
    table
        By `model` and `mode` ("one_step" or "recursive"): the errors on the held-out readings,
        and the model's `lags`, `width` and `vectors`.
    widths
        By kernel `width`, at the chosen lags: the cross-validated `rmse` and the mean `vectors`.
    criteria
        By number of `lags`: the least cross-validated `rmse`, and the `hannan_quinn` value.
    forecasts
        By `model`, `mode` and `time`: the `measured` and `predicted` values.
    """

    table: pd.DataFrame
    widths: pd.DataFrame
    criteria: pd.DataFrame
    forecasts: pd.DataFrame
    register: Register
    notes: tuple[Note, ...]

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.3g}".format)


@with_options(LagOptions)
def compare_lags(table: Readings, *, progress: Progress = silent, **options: Any) -> LagComparison:
    """Choose the lags and the kernel's width on the first readings, and forecast the rest."""
    if (most := options["max_lags"]) is not None and not (most >= 1 and most % 1 == 0):
        raise InputError(f"`max_lags` must be a whole number from 1; got {most}.", "max_lags")
    register = gather(table, **picked(TableOptions, options))
    studies, notes = [], list(register.notes)
    for done, asset in enumerate(register.assets):
        progress("Choosing lags and widths", done, len(register.assets))
        steps = EvenSteps.of(asset.signal) if len(asset.signal) else None
        count = 0 if steps is None else len(steps.value)
        cut = training_count(count, options["train"])
        if steps is None or cut < _FEWEST_TRAINING or count - cut < _FEWEST_HELD_OUT:
            notes.append(Note("skipped", "It has too few readings to train and score.", asset.name))
            continue
        times = asset.signal.time[-1] - steps.lag - steps.step * np.arange(count)[::-1]
        if len(asset.signal) != count or np.abs(times - asset.signal.time).max() > steps.step / 10:
            message = f"Its readings were put on {count} even steps, which lags need."
            notes.append(Note("assumed", message, asset.name))
        search = LagSearch.thorough(cut)
        if most:
            search = LagSearch(range(1, min(int(most), cut // 3) + 1))
        series = steps.origin + steps.scale * steps.value
        studies.append(_tables(asset.name, register.clock.times(times), series, cut, search))
    if not studies:
        raise InputError(
            f"No asset has enough readings: at least {_FEWEST_TRAINING} must train, and "
            f"{_FEWEST_HELD_OUT} be left to score.",
            "train",
        )
    scores, widths, criteria, forecasts = (
        pd.concat(each, ignore_index=True) for each in zip(*studies, strict=True)
    )
    return LagComparison(scores, widths, criteria, forecasts, register, tuple(notes))


def _tables(
    name: Hashable, times: FloatArray, series: FloatArray, cut: int, search: LagSearch
) -> list[pd.DataFrame]:
    """One asset's part of each table."""
    origin, span = series[:cut].min(), np.ptp(series[:cut]) or 1.0
    scaled = (series - origin) / span
    found = embed(scaled[:cut], search)
    plain = fit(Radial(np.full(found.lags, 0.5)), *windows(scaled[:cut], found.lags))
    models = {
        "last value": (None, np.nan),
        "plain RVR": (plain, 1.0),
        "improved RVR": (found.model, found.width),
    }
    scores, forecasts = [], []
    for label, (model, width) in models.items():
        lags, vectors = (found.lags, len(model.vectors)) if model else (1, 0)
        for mode in ("one_step", "recursive"):
            predicted = origin + span * _forecast(model, lags, scaled, cut, mode == "recursive")
            head = {"asset": name, "model": label, "mode": mode}
            size = {"lags": lags, "width": width, "vectors": vectors}
            scores.append(head | error_scores(series[cut:], predicted) | size)
            values = {"time": times[cut:], "measured": series[cut:], "predicted": predicted}
            forecasts.append(pd.DataFrame(head | values))
    widths = {
        "width": LU_WIDTHS,
        "rmse": [span * score.error for score in found.width_scores],
        "vectors": [score.vectors for score in found.width_scores],
        "chosen": np.equal(LU_WIDTHS, found.width),
    }
    criteria = {
        "lags": search.lags,
        "rmse": span * np.sqrt(found.squares),
        "hannan_quinn": found.criterion - np.log(scaled[:cut].var() or 1.0),
        "chosen": np.equal(search.lags, found.lags),
    }
    curves = [pd.DataFrame({"asset": name} | each) for each in (widths, criteria)]
    return [pd.DataFrame(scores), *curves, pd.concat(forecasts)]


def _forecast(
    model: Model | None, lags: int, series: FloatArray, cut: int, recursive: bool
) -> FloatArray:
    """The entries from `cut` on. With no model, each is the one before it."""
    known, predicted = series.copy(), np.empty(len(series))
    for at in range(cut, len(series)):
        window = known[None, at - lags : at][:, ::-1]
        predicted[at] = model.predict(window)[0] if model else known[at - 1]
        if recursive:
            known[at] = predicted[at]
    return predicted[cut:]
