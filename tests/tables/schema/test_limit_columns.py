import pytest

from wearcast import InputError
from wearcast.tables.schema.gathering import gather


def limits(write, header, cells, readings=(0.1, -0.3), **options):
    rows = "".join(f"PT-1,{time},{value},{cells}\n" for time, value in enumerate(readings))
    [asset] = gather(write(f"Tag,Year,Value,{header}\n{rows}"), **options).assets
    return asset.above, asset.below


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("Other", "x", {"above": 0.5, "below": -0.5}),
        ("Other", "x", {"above": "±0.5"}),
        ("Other", "x", {"below": "+/- 0.5"}),
        ("Tolerance", 0.5, {}),
        ("Tolerance", 0.5, {"above": "Tolerance"}),
        ("Tolerance", 0.5, {"above": "Tolerance", "below": "Tolerance"}),
        ("Tol", "±0.5", {}),
        ("Spec", "±0.5", {}),
        ("Limit (±)", 0.5, {}),
        ("Band", "±0.5", {"above": "Band"}),
        ("Max permissible error", 0.5, {}),
        ("Upper limit,Lower limit", "0.5,-0.5", {}),
        ("LSL,USL", "-0.5,0.5", {}),
        ("Upper tolerance,Lower tolerance", "0.5,-0.5", {}),
        ("Upper tolerance,Lower tolerance", "0.5,0.5", {}),
        ("Setpoint,Tolerance", "50,0.5", {}),
    ],
)
def test_both_limits(write, header, cells, options):
    assert limits(write, header, cells, **options) == (0.5, -0.5)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Nominal,Tolerance", "50,0.5"),
        ("Nominal,Upper tolerance,Lower tolerance", "50,0.5,-0.5"),
        ("Nominal,Upper tolerance,Lower tolerance", "50,50.5,49.5"),
        ("Nominal,Tolerance (%)", "50,1"),
    ],
)
def test_a_tolerance_lies_around_the_nominal_value(write, header, cells):
    assert limits(write, header, cells, (50.1, 50.3)) == (50.5, 49.5)


def test_a_given_side_beats_the_tolerance(write):
    assert limits(write, "Tolerance", 0.5, above="Tolerance", below=-1) == (0.5, -1)


def test_a_wall_has_only_its_minimum(write):
    header = "t_min,Mill tolerance,Maximum"
    assert limits(write, header, "3,12.5,12", (9, 8)) == (None, 3)


def test_a_tolerance_far_from_the_readings_is_asked_about(write):
    with pytest.raises(InputError, match="around which value"):
        limits(write, "Tolerance", 0.5, (50.1, 50.3))


def test_a_fraction_beside_percentages_is_asked_about():
    table = {"cycle": [1, 2], "Capacity (%)": [96, 94]}
    with pytest.raises(InputError, match=r'"80%" or "0\.8%"'):
        gather(table, below=0.8)
    assert [gather(table, below=given).assets[0].below for given in ("80%", "0.8%")] == [80, 0.8]
