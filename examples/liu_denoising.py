"""Liu et al.'s comparison: do forecasts improve when trained on filtered readings?

    python examples/liu_denoising.py                    # three simulated coupons
    python examples/liu_denoising.py FILE [--time COLUMN --value COLUMN --asset COLUMN]

As in the paper, ARIMA trains on 20 of 30 readings and the forest on 25, and both are scored on the
raw readings that follow. Unlike it, every correction sees the training readings alone. The two
filters as the paper prints them are here for comparison, and nowhere else in wearcast.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

import wearcast
from wearcast.core.asset import Asset, Signal
from wearcast.core.draws import Draws
from wearcast.forecasters.arima import Arima
from wearcast.forecasters.forest import Forest
from wearcast.simulate.coupons import coupons

FORECASTERS = {"ARIMA": (Arima(), 20 / 30), "forest": (Forest(), 25 / 30)}
FEWEST = 9


def as_printed(time: np.ndarray, value: np.ndarray, q: float, r: float, extended: bool) -> list:
    """The paper's equations 22-27, or 28-30 if `extended`.

    The first adds the law's first increment at every step, and so draws a straight line. The
    second takes the law's slope in time for the state's Jacobian, so it depends on the mass unit.
    """
    known = (time > 0) & (value > 0)
    n, log_f = np.polyfit(np.log(time[known]), np.log(value[known]), 1)
    f, levels, p = np.exp(log_f), [value[0]], r
    for before, step, reading in zip(time[:-1], np.diff(time), value[1:], strict=True):
        g = f * n * (before or step) ** (n - 1) if extended else 1.0
        x, p = levels[-1] + (g * step if extended else f * step**n), g * g * p + q
        gain = p / (p + r)
        levels.append(x + gain * (reading - x))
        p *= 1 - gain
    return levels


def corrections(time: np.ndarray, value: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each version of the training readings. All the filters share one Q and one R."""
    smoothed = wearcast.smooth(time, value, "power")
    q, r = smoothed.process_variance, smoothed.noise_variance
    shared = {"process_variance": q, "noise_variance": r, "forward": True}
    guess = value[-1] / time[-1] ** 0.7
    own = wearcast.smooth(time, value, lambda t, f=guess, n=0.7: f * t**n, **shared)
    yield "raw", value
    yield "filtered", wearcast.smooth(time, value, "power", **shared).table.estimate
    yield "extended", own.table.estimate
    yield "smoothed", smoothed.table.estimate
    if np.count_nonzero((time > 0) & (value > 0)) > 2:
        step = np.diff(time).mean()
        yield "printed linear", as_printed(time, value, q * step, r, extended=False)
        yield "printed extended", as_printed(time, value, q * step, r, extended=True)


def compare(time: np.ndarray, value: np.ndarray) -> pd.DataFrame:
    scores: dict[str, dict[str, float]] = {}
    for name, (forecaster, share) in FORECASTERS.items():
        cut = round(share * len(time))
        ahead, later = time[cut - 1 :] - time[cut - 1], value[cut:]
        for version, training in corrections(time[:cut], value[:cut]):
            asset = Asset(version, Signal.of(time[:cut], training))
            middle = np.median(forecaster.forecast(asset, ahead, Draws()).paths[1:], axis=1)
            square = np.mean((middle - later) ** 2)
            row = {f"{name} RMSE": square**0.5, f"{name} R²": 1 - square / (later.var() or np.nan)}
            scores.setdefault(version, {}).update(row)
    return pd.DataFrame.from_dict(scores, orient="index")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    for column in ("--time", "--value", "--asset"):
        parser.add_argument(column)
    parser.add_argument("--mean-rates", action="store_true", help="values are loss / time")
    options = vars(parser.parse_args(arguments))
    if (source := options.pop("file")) is None:
        print("Simulated coupons\n")
        source = coupons(noise=0.015)
        options.update(asset="coupon", time="hours", value="mass_gain")
    try:
        for name, one in wearcast.smooth(source, law="power", **options).series.items():
            time, place = np.unique(one.time - one.law.origin, return_inverse=True)
            print(f"{name}: {one.law}")
            if len(time) < FEWEST:
                print(f"Fewer than {FEWEST} times: too few to hold any out.\n")
                continue
            table = compare(time, np.bincount(place, one.reading) / np.bincount(place))
            print(table.to_string(float_format="{:.3g}".format), end="\n\n")
    except wearcast.InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
