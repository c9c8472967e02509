"""Liu et al., "Kalman filter based method for processing small noisy sample data": the experiment.

Do forecasts improve when they are trained on filtered readings? Unlike in the paper, each filter
sees the training readings alone. The paper's two filters as printed are here for comparison, and
nowhere else in wearcast.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.numerics.draws import Draws
from wearcast.core.options import Progress, Readings, silent, with_options
from wearcast.core.register import Register
from wearcast.forecasters.methods import Forecaster, forecaster_for
from wearcast.fusion.windows import average_repeats
from wearcast.studies.holdout import error_scores, training_count
from wearcast.studies.interface import FilterOptions
from wearcast.studies.smoothing.smooth import smooth

_TRAINING_SHARES = {"arima": 20 / 30, "forest": 25 / 30}  # These are the paper's.
_FEWEST_TIMES = 9


@dataclass(frozen=True, eq=False, repr=False)
class FilterComparison(Displayed):
    """Forecasts from raw and from filtered readings. Each table has `asset` and `filter`.

    Attributes
    ----------
    table
        By `forecaster`: the errors on the raw readings that follow its training readings.
    filtered
        By `time`: each filter's `value` when it is run over the whole record.
    forecasts
        By `forecaster` and `time`: the `measured` and `predicted` values.
    laws
        Each asset's fitted power law, in words.
    """

    table: pd.DataFrame
    filtered: pd.DataFrame
    forecasts: pd.DataFrame
    laws: dict[Hashable, str]
    register: Register
    notes: tuple[Note, ...]

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.3g}".format)


@with_options(FilterOptions)
def compare_filters(
    table: Readings, *, progress: Progress = silent, **options: Any
) -> FilterComparison:
    """Train ARIMA and a random forest on raw and on filtered readings, and score the rest."""
    whole = smooth(table, law="power", **options)
    notes, forecasters = list(whole.notes), {}
    for name in _TRAINING_SHARES:
        try:
            forecasters[name] = forecaster_for(name)
        except InputError as missing:
            notes.append(Note("skipped", str(missing)))
    scores, filtered, forecasts, laws = [], [], [], {}
    for done, (asset, series) in enumerate(whole.series.items()):
        progress("Comparing filters", done, len(whole.series))
        times, value = average_repeats(series.time, series.reading)
        if len(times) < _FEWEST_TIMES:
            notes.append(Note("skipped", f"It has fewer than {_FEWEST_TIMES} times.", asset))
            continue
        age = times - series.law.origin
        user_times, laws[asset] = whole.register.clock.times(times), str(series.law)
        for version, levels in _filtered_versions(age, value):
            curve = {"asset": asset, "filter": version, "time": user_times, "value": levels}
            filtered.append(pd.DataFrame(curve))
        for name, forecaster in forecasters.items():
            cut = min(training_count(len(age), _TRAINING_SHARES[name]), len(age) - 2)
            for version, levels in _filtered_versions(age[:cut], value[:cut]):
                head = {"asset": asset, "forecaster": name, "filter": version}
                predicted = _forecast(forecaster, age, levels)
                scores.append(head | error_scores(value[cut:], predicted))
                values = {"time": user_times[cut:], "measured": value[cut:], "predicted": predicted}
                forecasts.append(pd.DataFrame(head | values))
    if not scores:
        raise InputError(f"No asset has the {_FEWEST_TIMES} times that it takes to hold some out.")
    curves, held_out = (pd.concat(parts, ignore_index=True) for parts in (filtered, forecasts))
    return FilterComparison(
        pd.DataFrame(scores), curves, held_out, laws, whole.register, tuple(notes)
    )


def as_printed(
    time: FloatArray, value: FloatArray, q: float, r: float, extended: bool
) -> FloatArray:
    """The paper's equations 22-27, or 28-30 if `extended`.

    The first adds the law's first increment at every step, and so draws a straight line. The
    second takes the law's slope in time for the state's Jacobian, so it depends on the mass unit.
    """
    known = (time > 0) & (value > 0)
    n, log_f = np.polyfit(np.log(time[known]), np.log(value[known]), 1)
    f, levels, p = np.exp(log_f), [value[0]], r
    for before, step, reading in zip(time[:-1], np.diff(time), value[1:], strict=True):
        # As in the paper, g is the Jacobian, x the predicted level and p its variance.
        g = f * n * (before or step) ** (n - 1) if extended else 1.0
        x, p = levels[-1] + (g * step if extended else f * step**n), g * g * p + q
        gain = p / ((p + r) or 1.0)
        levels.append(x + gain * (reading - x))
        p *= 1 - gain
    return np.array(levels)


def _filtered_versions(time: FloatArray, value: FloatArray) -> Iterator[tuple[str, FloatArray]]:
    """The readings as each filter leaves them. All the filters share one Q and one R."""
    smoothed, guess = smooth(time, value, "power"), value[-1] / time[-1] ** 0.7
    q, r = smoothed.process_variance, smoothed.noise_variance
    yield "raw", value
    # The same law, given as a function, runs the extended filter.
    for name, law in {"filtered": "power", "extended": lambda t, f=guess, n=0.7: f * t**n}.items():
        forward = smooth(time, value, law, process_variance=q, noise_variance=r, forward=True)
        yield name, forward.table["estimate"].to_numpy()
    yield "smoothed", smoothed.table["estimate"].to_numpy()
    if np.count_nonzero((time > 0) & (value > 0)) > 2:
        for name, extended in {"printed linear": False, "printed extended": True}.items():
            yield name, as_printed(time, value, q * np.diff(time).mean(), r, extended)


def _forecast(forecaster: Forecaster, time: FloatArray, training: FloatArray) -> FloatArray:
    """The median forecast at the times that follow the training readings."""
    cut = len(training)
    asset = Asset("", Signal.of(time[:cut], training))
    forecast = forecaster.forecast(asset, time[cut - 1 :] - time[cut - 1], Draws())
    return np.median(forecast.paths[1:], axis=1) if forecast else np.full(len(time) - cut, np.nan)
