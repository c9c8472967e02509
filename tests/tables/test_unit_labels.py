import pytest

from wearcast.tables.unit_labels import split_unit, time_unit


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Thickness (mm)", "mm"),
        ("壁厚（mm）", "mm"),
        ("Rf [m²K/W]", "m²K/W"),
        ("thickness_in", "in"),
        ("Thickness in mils", "mils"),
        ("t_min (ft)", "ft"),
        ("t_min (1/32 in)", "1/32 in"),
        ("t_min (cubits)", "cubits"),
        ("t_min (structural)", ""),
        ("Rf (m2 K kW-1)", "m2 K kW-1"),
        ("Temp (S/N: 1, S/N: 2)", ""),
        ("temp_in", ""),
        ("t_min", ""),
        ("Thickness (min)", ""),
        ("Thickness (nominal)", ""),
    ],
)
def test_units_in_headers(header, unit):
    assert split_unit(header)[1] == unit


def test_a_time_column_names_its_unit():
    assert [time_unit(name, "") for name in ("time_h", "Year", "time")] == ["hours", "years", ""]
