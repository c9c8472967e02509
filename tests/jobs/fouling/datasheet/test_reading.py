import tomllib

import pytest

from wearcast import InputError
from wearcast.jobs.fouling.datasheet.reading import read_datasheets
from wearcast.simulate.exchanger import EXCHANGER_FILE


def changed(path, value):
    sheet = section = tomllib.loads(EXCHANGER_FILE)
    *parts, key = path.split(".")
    for part in parts:
        section = section[part]
    section[key] = value
    return sheet


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("area", None, '"area" is missing.*m²'),
        ("area", -4, '"area" must be.*m².*-4'),
        ("area", "big", '"area" must be.*m²'),
        ("area", float("nan"), '"area" must be'),
        ("cold.heat_capacity", 4.18, r'"heat_capacity" under \[cold\].*J/kgK'),
        ("hot.design_flow", None, r'"design_flow" under \[hot\] is missing.*kg/s'),
        ("hot.outlet", None, r'"outlet" under \[hot\] is missing'),
        ("clean_coefficient", 900, "cannot exceed 634.6 W/m²K"),
        ("limit", 0.5, '"limit".*m²K/W'),
        ("shells", 1.5, "whole number"),
        ("arrangement", "plate", "counterflow"),
        ("flow_unit", "m³/h", '"density".*kg/m³'),
        ("hot.flow_exponnet", 0.6, 'Did you mean "flow_exponent"'),
        ("prices.energy", None, '"energy".*kWh'),
        ("cold", None, r"\[cold\]"),
    ],
)
def test_a_missing_or_impossible_entry_is_named_with_its_unit(path, value, words):
    with pytest.raises(InputError, match=words):
        read_datasheets(changed(path, value))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "e101.toml"
    text = EXCHANGER_FILE.replace("\n", "\r\n").replace("shell_and_tube", "Shell and tube")
    path.write_bytes(text.replace("area =", "Area =").encode("utf-8-sig"))
    assert (
        read_datasheets(path)[0].equipment
        == read_datasheets(tomllib.loads(EXCHANGER_FILE))[0].equipment
    )


def test_an_absent_or_broken_file_is_named(tmp_path):
    path = tmp_path / "e101.toml"
    with pytest.raises(InputError, match="Cannot read"):
        read_datasheets(path)
    path.touch()
    with pytest.raises(InputError, match="no entries"):
        read_datasheets(path)
    path.write_text("area = 180,5")
    with pytest.raises(InputError, match=r"e101\.toml is not TOML.*line 1"):
        read_datasheets(path)


def test_a_missing_film_coefficient_is_assumed_with_a_note():
    [sheet] = read_datasheets(changed("hot.film_coefficient", None))
    assert sheet.equipment.hot.film_resistance == pytest.approx(0.9 / 600 - 1 / 1500)
    assert "film_coefficient" in sheet.notes[0].message
