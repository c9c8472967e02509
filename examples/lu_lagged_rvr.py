"""Lu et al.'s experiment: a plain RVR on lagged readings against their improved one.

    python examples/lu_lagged_rvr.py          # two simulated quarterly series
    python examples/lu_lagged_rvr.py FILE [--time COLUMN --value COLUMN --asset COLUMN]

As in the paper, 25 of 32 readings train.
"""

import argparse

import wearcast
from wearcast.simulate.coupons import quarterly_drift


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    for column in ("--time", "--value", "--asset"):
        parser.add_argument(column)
    options = vars(parser.parse_args(arguments))
    if (source := options.pop("file")) is None:
        print("Simulated equipment")
        source, options = quarterly_drift(), {"asset": "equipment", "time": "quarter"}
    try:
        result = wearcast.compare_lags(source, **options)
    except wearcast.InputError as error:
        parser.exit(2, f"{error}\n")
    print(result, *result.notes, sep="\n")
    print("\nCross-validated RMSE by kernel width")
    print(result.widths.pivot(index="width", columns="asset", values="rmse"))
    print("\nHannan-Quinn value by number of lags")
    print(result.criteria.pivot(index="lags", columns="asset", values="hannan_quinn"))


if __name__ == "__main__":
    main()
