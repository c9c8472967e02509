"""Liu et al.'s experiment: do forecasts improve when they are trained on filtered readings?

    python examples/liu_denoising.py          # three simulated coupons
    python examples/liu_denoising.py FILE [--time COLUMN --value COLUMN --asset COLUMN]

ARIMA needs the "arima" extra. Without it, the forest runs alone and a note says so.
"""

import argparse

import wearcast
from wearcast.simulate.coupons import coupons


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    for column in ("--time", "--value", "--asset"):
        parser.add_argument(column)
    parser.add_argument("--mean-rates", action="store_true", help="values are loss / time")
    options = vars(parser.parse_args(arguments))
    if (source := options.pop("file")) is None:
        print("Simulated coupons")
        source = coupons(noise=0.015)[["coupon", "hours", "mass_gain"]]
    try:
        result = wearcast.compare_filters(source, **options)
    except wearcast.InputError as error:
        parser.exit(2, f"{error}\n")
    print(result, *(f"{name}: {law}" for name, law in result.laws.items()), *result.notes, sep="\n")


if __name__ == "__main__":
    main()
