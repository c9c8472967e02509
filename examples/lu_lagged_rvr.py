"""Lu et al.'s comparison: a plain RVR on lagged values against their improved one.

    python examples/lu_lagged_rvr.py                    # two simulated quarterly series
    python examples/lu_lagged_rvr.py FILE [--time COLUMN --value COLUMN --asset COLUMN]

As in the paper, 25 of 32 readings train. The paper does not say whether its forecasts are one step
ahead or recursive, so both are here, beside the last value and wearcast's default on changes.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

import wearcast
from wearcast.core.asset import Asset, Signal
from wearcast.core.draws import Draws
from wearcast.forecasters.lagged import Lagged, Search, embed
from wearcast.forecasters.stepping import Steps, windows
from wearcast.rvm.kernels import Radial
from wearcast.rvm.model import fit
from wearcast.simulate.coupons import quarterly_drift
from wearcast.tables.schema.gathering import gather

FEWEST = 14

# Given the readings so far, the next so many.
Predictor = Callable[[np.ndarray, int], np.ndarray]


def fed_back(predict: Callable[[np.ndarray], np.ndarray], lags: int) -> Predictor:
    def predictor(past: np.ndarray, count: int) -> np.ndarray:
        for _ in range(count):
            past = np.r_[past, predict(past[None, : -lags - 1 : -1])]
        return past[-count:]

    return predictor


def on_changes(past: np.ndarray, count: int) -> tuple[np.ndarray, dict]:
    asset = Asset("", Signal.of(np.arange(len(past)), past))
    forecast = Lagged().forecast(asset, np.arange(count + 1.0), Draws())
    return np.median(forecast.paths[1:], axis=1), dict(forecast.details)


def contenders(training: np.ndarray) -> dict[str, tuple[Predictor, dict]]:
    """The paper's two models are trained once; the default refits as each reading comes."""
    improved = embed(training, Search.thorough(len(training)))
    lags = improved.lags
    # Width 1, with the readings scaled to span 1.
    kernel = Radial(np.full(lags, 0.5 / (np.ptp(training) or 1) ** 2))
    plain = fit(kernel, *windows(training, lags))
    chosen = {"lags": lags, "width": improved.width, "vectors": len(improved.model.vectors)}
    return {
        "last value": (fed_back(lambda rows: rows[:, 0], 1), {}),
        "plain RVR": (
            fed_back(plain.predict, lags),
            chosen | {"width": 1, "vectors": len(plain.vectors)},
        ),
        "improved RVR": (fed_back(improved.model.predict, lags), chosen),
        'method="rvr"': (lambda *given: on_changes(*given)[0], on_changes(training, 1)[1]),
    }


def compare(value: np.ndarray) -> pd.DataFrame:
    cut = round(len(value) * 25 / 32)
    later, rows = value[cut:], {}
    for name, (predictor, choices) in contenders(value[:cut]).items():
        forecasts = {
            "one-step": np.concatenate([predictor(value[:i], 1) for i in range(cut, len(value))]),
            "recursive": predictor(value[:cut], len(later)),
        }
        rows[name] = {
            f"{mode} MAPE %": 100 * np.mean(np.abs(forecast / later - 1))
            for mode, forecast in forecasts.items()
        } | choices
    return pd.DataFrame(rows.values(), index=list(rows))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    for column in ("--time", "--value", "--asset"):
        parser.add_argument(column)
    options = vars(parser.parse_args(arguments))
    if (source := options.pop("file")) is None:
        print("Simulated equipment\n")
        source, options = quarterly_drift(), {"asset": "equipment", "time": "quarter"}
    try:
        assets = gather(source, **options).assets
    except wearcast.InputError as error:
        parser.exit(2, f"{error}\n")
    for asset in assets:
        if len(np.unique(asset.signal.time)) < FEWEST:
            print(f"{asset.name}: fewer than {FEWEST} times, too few to hold any out.\n")
            continue
        steps = Steps.of(asset.signal)
        table = compare(steps.origin + steps.scale * steps.value)
        print(asset.name, table.to_string(float_format="{:.3g}".format, na_rep=""), "", sep="\n")


if __name__ == "__main__":
    main()
