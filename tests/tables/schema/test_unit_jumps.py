import io

import numpy as np
import pandas as pd
import pytest

from wearcast import InputError, assess_fouling
from wearcast.tables.schema.gathering import gather


def register(header, **assets):
    rows = [(name, at, x) for name, values in assets.items() for at, x in enumerate(values)]
    return pd.DataFrame(rows, columns=["Asset", "Year", header])


@pytest.mark.parametrize(
    ("header", "assets"),
    [
        ("Thickness", {"A": [0.28, 0.25, 0.22, 4.8, 4.0], "B": [0.28, 0.24, 0.2, 4.0]}),
        ("Thickness (mm)", {"A": [7.1, 6.9, 0.26, 0.255], "B": [7, 6.9, 6.8]}),
        ("Wall", {"A": [7.1, 6.9, 265], "B": [7.0, 6.9, 268]}),
        ("Capacity", {"A": [1, 0.98, 0.96, 94, 92, 90]}),
    ],
)
def test_readings_that_change_unit_are_asked_about(header, assets):
    with pytest.raises(InputError, match=r'row \d: "A" goes from .* Which unit'):
        gather(register(header, **assets))


@pytest.mark.parametrize(
    ("header", "assets"),
    [
        ("Thickness", {"A": [7.1, 6.9, 0.27], "B": [7, 6.9, 6.8]}),
        ("Thickness", {"A": [7.1, 7.0, 170, 6.8, 6.7]}),
        ("Thickness", {"A": [0.28, 0.27, 0.26], "B": [7, 6.9, 6.8]}),
        ("Fouling", {"A": [0.1, 0.3, 0.5, 0.02, 0.2, 0.4]}),
        ("Dose", {"A": [7, 8, 6, 7, 8, 0.28, 0.28, 0.28, 7.1, 6.9, 6.9, 8]}),
        ("Vibration", {"A": [0.2, 0.2, 0.2, 3.1, 3.2, 3.3]}),
    ],
)
def test_a_lone_reading_or_a_real_jump_is_no_change_of_unit(header, assets):
    assert len(gather(register(header, **assets)).assets) == len(assets)


def test_a_fouling_limit_is_converted_to_the_columns_unit_or_asked_about():
    def limit(unit):
        rf = np.linspace(0, 0.2, 30) + np.random.default_rng(0).normal(0, 0.002, 30)
        frame = pd.DataFrame({"Date": pd.date_range("2024-01-01", periods=30), f"Rf {unit}": rf})
        return assess_fouling(frame, {"limit": 5e-4}, method="drift").table["limit"][0]

    assert limit("(m2 K kW-1)") == pytest.approx(0.5)
    assert limit("(10^-4 m2K/W)") == pytest.approx(5)
    with pytest.raises(InputError, match="no conversion"):
        limit("(m2 K/hp)")


def test_micrometres_in_excels_western_csv_are_kept():
    text = "CML,Year,Thickness (µm),t_min (mm)\r\nA,2015,900,0.6\r\nA,2018,840,0.6\r\n"
    assert gather(io.BytesIO(text.encode("cp1252"))).assets[0].below == 600
