import pytest

from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor, quantity_of


@pytest.mark.parametrize(
    ("wanted", "size", "spellings"),
    [
        ("in", 12, "ft|FT|feet"),
        ("mm", 1e-3, "µm|μm|um|Microns|10^-3 mm"),
        ("mm", 0.0254, "mil|MILS|thou"),
        ("mm/yr", 0.0254, "mpy|mils per year|mil/a|mil y-1"),
        ("in", 1e-3, "0.001 in|1/1000 in"),
        ("days", 1 / 24, "h|Hours|hr|小时"),
        ("MPa", 6.894757, "ksi|KSI|10^3 psi"),
        ("bar", 10, "MPa|mpa|N/mm²|N/mm^2"),
        ("bar", 0.980665, "kg/cm2|kgf/cm²"),
        ("kg/s", 1 / 3.6, "t/h|T/HR|tph"),
        ("m²K/W", 1e-3, "m2K/kW|m2 K kW-1|m²·K·kW⁻¹|Km²/kW|m²°C/kW|(m2.K)/kW|M2K/KW"),
        ("m²K/W", 1e-4, "10^-4 m2K/W|×10⁻⁴ m²K/W|1e-4 m2K/W"),
        ("m²K/W", 0.1761102, "ft2 hr F/Btu|hr ft2 degF/Btu|ft²hF/Btu|hr-ft²-°F/BTU|h ft²F/Btu"),
        ("W/m2K", 5.678263, "Btu/(hr ft2 F)|Btu/h/ft2/deg F"),
        ("W", 1e6, "MW"),
        ("W", 1e-3, "mW"),
    ],
)
def test_spellings_convert_by_the_handbook_factor(wanted, size, spellings):
    for unit in spellings.split("|"):
        assert factor(unit, wanted) == pytest.approx(size, rel=1e-6), unit


def test_scales_with_a_zero_of_their_own():
    assert convert(212, "°F", "℃") == pytest.approx(100)
    assert convert(25, "deg C", "K") == pytest.approx(298.15)
    assert convert(0, "psig", "bar(a)") == pytest.approx(1.01325)
    assert convert(10, "barg", "MPa") == 1
    assert factor("°F", "K") == pytest.approx(5 / 9)


@pytest.mark.parametrize(
    ("unit", "wanted"),
    [("furlong", "mm"), ("%", "mm"), ("cycles", "days"), ("x10^4 m2K/W", "m²K/W"), ("mw", "W")],
)
def test_an_unknown_conversion_is_asked_about(unit, wanted):
    with pytest.raises(InputError, match=r"t_min is in .* Which unit"):
        factor(unit, wanted, "t_min")


def test_a_unit_that_is_blank_or_the_same_needs_no_conversion():
    assert factor("", "mm") == factor("mm", "") == factor("NTU", "ntu") == 1
    assert [quantity_of(u) for u in ("ft", "psi", "mpy", "dB", "")] == [
        *("length", "pressure", "speed", None, None)
    ]
