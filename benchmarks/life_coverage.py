"""How often the 90 % life interval holds the truth, in simulation.

    python benchmarks/life_coverage.py [METHOD] [ASSETS]

Assets are assessed alone, with no sisters to learn from, and then in groups of 25.
"""

import sys

import pandas as pd

import wearcast
from wearcast.simulate.fleets import LAWS, REQUIRED, fleet_of_law, replaced_walls


def row(law, readings, method, assets, together=False, **options):
    data = fleet_of_law(law, readings, assets, **options)
    table = data.readings.assign(own=data.readings["asset"] // (25 if together else 1))
    result = wearcast.assess(
        table, asset="asset", time="time", value="value", above="limit", group="own", method=method
    )
    ratios = result.life_quantiles([0.05, 0.5, 0.95]).div(data.life, axis=0)
    return {
        "law": law,
        "readings": readings,
        "held": ((ratios[0.05] <= 1) & (ratios[0.95] >= 1)).mean(),
        "too_late": (ratios[0.05] > 1).mean(),
        "low/truth": ratios[0.05].median(),
        "median/truth": ratios[0.5].median(),
        "high/truth": ratios[0.95].median(),
        "degrading": result.table["status"].ne("no_trend").mean(),
    }


def replaced_row(method, assets):
    walls = replaced_walls(assets)
    result = wearcast.assess(walls.readings, value="value", below=REQUIRED, method=method)
    life = walls.truth["life"][walls.truth["replaced"].notna()]
    low, high = result.life_quantiles([0.05, 0.95]).loc[life.index].to_numpy().T
    return f"Walls with an undeclared replacement: held {life.between(low, high).mean():.2f}"


def main(method="auto", assets=200):
    for together in (False, True):
        cases = [(law, count) for law in LAWS for count in (3, 5, 10, 30)]
        table = pd.DataFrame(row(*case, method, int(assets), together) for case in cases)
        print("In groups" if together else "Alone")
        print(table.to_string(index=False, float_format="{:.2f}".format))
    print(replaced_row(method, int(assets)))


if __name__ == "__main__":
    main(*sys.argv[1:])
