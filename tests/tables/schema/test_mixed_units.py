import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess_thickness
from wearcast.tables.schema.gathering import gather


def register(limits, value="Thickness (mm)", limit="t_min (mm)", readings=(12, 11)):
    """An asset for each limit, all with the same two readings."""
    rows = [
        {"CML": f"P-{number}", "Year": year, value: reading, limit: level}
        for number, level in enumerate(limits)
        for year, reading in zip((2010, 2020), readings, strict=True)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    "table",
    [
        register([6.4, 0.25, 6.4]),
        register([6.4, 0.25]),
        register([3.2, 0.25, 0.3, 0.2]),
        register([1.5, 0.45, 2.5, 4, 8]),
        register([250, 6.4, 250], "Wall (mils)", "t_min", (470, 440)),
        register([80, 0.8, 70], "Capacity (%)", "Lower limit", (98, 90)),
        register([0.02, 0.5, 0.02], "Wear (in)", "Upper limit", (0.002, 0.015)),
    ],
)
def test_a_limit_in_another_unit_than_the_rest_is_asked_about(table):
    with pytest.raises(InputError, match=r'row 4: "P-1" has a limit .* another unit') as caught:
        gather(table)
    assert caught.value.option in ("above", "below")


def test_the_thickness_job_asks_too():
    table = register([6.4, 0.25, 5], "Reading", "Required")
    with pytest.raises(InputError, match="another unit"):
        assess_thickness(table, unit="mm", below="Required")


def test_a_whole_column_of_tiny_limits_needs_its_unit():
    with pytest.raises(InputError, match="another unit"):
        gather(register([0.25, 0.3], limit="t_min"))
    assert gather(register([0.25, 0.3], limit="t_min (in)")).assets[0].below == 6.35
    assert gather(register([0.25, 0.3])).assets[0].below == 0.25


@pytest.mark.parametrize(("cell", "expected"), [("0.25 in", 6.35), ("0.25 mm", 0.25)])
def test_a_unit_in_every_cell_settles_it(write, cell, expected):
    table = register(["6.4 mm", cell, "6.4 mm"])
    later = table.assign(Year=table["Year"] + 1).iloc[:, :3]
    for source in (table, write(table.to_csv(index=False)), [table, later]):
        assert [asset.below for asset in gather(source).assets] == [6.4, expected, 6.4]


@pytest.mark.parametrize(
    "table",
    [
        register(np.geomspace(0.1, 6, 30).round(2)),
        register([6.4, 0, 6.4]),
        register([0.02, 2, 0.02], "Wear (in)", "Upper limit", (0.002, 0.015)),
        register([0.5, 12.5], "Wear (mm)", "Upper limit", (0.01, 0.02)),
    ],
)
def test_limits_that_merely_differ_pass(table):
    gather(table)


def walls(pairs, unit="mm"):
    """An asset for each pair of a wall and its limit."""
    names = f"Thickness ({unit})", f"t_min ({unit})"
    table = register([limit for _, limit in pairs], *names, readings=(1, 0.97))
    table[names[0]] *= np.repeat([wall for wall, _ in pairs], 2)
    return table


@pytest.mark.parametrize(
    "table",
    [
        walls([(3.9, 1.8), (7.1, 2.8), (12.7, 3.1), (65, 2.5), (120, 1.6)]),
        walls([(80, 72), (78, 70), (12, 6), (55, 2.5)]),
        walls([(0.154, 0.07), (0.28, 0.11), (2.3, 0.1)], "in"),
    ],
)
def test_a_thick_wall_may_have_a_structural_minimum(table):
    gather(table)
    assess_thickness(table)


@pytest.mark.parametrize("pairs", [[(80, 72), (80, 2.8)], [(3.9, 1.8), (7.1, 2.8), (30, 1)]])
def test_a_thick_wall_with_a_limit_in_inches_is_asked_about(pairs):
    with pytest.raises(InputError, match="another unit"):
        gather(walls(pairs))
