"""Time the reader against `pandas.read_csv` with dates parsed, and the gathering of assets.

python benchmarks/reading.py [--rows 1000000] [--no-pyarrow]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

if "--no-pyarrow" in sys.argv:
    sys.modules["pyarrow"] = None  # pandas decides on import how it will hold text.

import numpy as np
import pandas as pd

import wearcast
from wearcast.tables.schema.gathering import gather


def best_seconds(*calls: Callable[[], object], repeats: int = 5) -> list[float]:
    """The least processor time of each call, taking turns so that all meet the same load."""
    times = np.zeros((repeats, len(calls)))
    for repeat, which in np.ndindex(times.shape):
        start = time.process_time()
        calls[which]()
        times[repeat, which] = time.process_time() - start
    return times.min(axis=0).tolist()


def register(assets: int, readings: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "location": np.repeat([f"P-{number}" for number in range(assets)], readings),
            "date": np.tile(pd.date_range("2000-01-13", periods=readings, freq="7D"), assets),
            "mm": rng.normal(10, 1, assets * readings).round(3),
            "t_min": 4.5,
        }
    )


def historian(rows: int) -> pd.DataFrame:
    tags = np.random.default_rng(0).normal(80, 5, (rows, 4)).round(2)
    frame = pd.DataFrame(tags, columns=["TI101", "TI102", "TI103", "FI101"])
    frame.insert(0, "date", pd.date_range("2020-01-13", periods=rows, freq="min"))
    return frame


def time_reading(rows: int) -> None:
    european = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}
    cases = {
        "register": (register(rows // 100, 100), {}),
        "historian": (historian(rows), {}),
        "historian, a quarter of the rows": (historian(rows // 4), {}),
        "historian, 13.01.2020 and 12,4": (historian(rows), european),
    }
    print(f"{f'CSV of {rows:,} rows':<36}{'wearcast s':>12}{'pandas s':>12}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for label, (frame, dialect) in cases.items():
            frame.to_csv(path, index=False, **dialect)
            peer = partial(pd.read_csv, path, parse_dates=["date"], **dialect)
            ours, theirs = best_seconds(partial(wearcast.read, path), peer)
            print(f"{label:<36}{ours:>12.3f}{theirs:>12.3f}{ours / theirs:>8.2f}")


def time_gathering() -> None:
    named = {"asset": "location", "time": "date", "value": "mm", "below": "t_min"}
    large = register(100_000, 30)
    cases = {
        "20 rows": (register(2, 10), 200),
        "100,000 assets x 30": (large, 2),
        "100,000 assets x 30, shuffled": (large.sample(frac=1, random_state=0), 2),
    }
    print(f"\n{'Frame to assets':<36}{'seconds':>12}")
    for label, (frame, repeats) in cases.items():
        (seconds,) = best_seconds(partial(gather, frame, **named), repeats=repeats)
        print(f"{label:<36}{seconds:>12.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-pyarrow", action="store_true", help="run as if it were absent")
    time_reading(parser.parse_args().rows)
    time_gathering()


if __name__ == "__main__":
    main()
