"""The one table of units. A conversion that it does not know is refused, never guessed.

A label is a product of the symbols below with their powers, as in "mm/yr", "m2 K kW-1",
"hr ft² °F/Btu" or "10^-4 m²K/W". Everything after a slash divides, so "W/m2K" is W/(m²·K).
pint is not used because it reads "mil" as an angle and "W/m2K" not at all.

`tables/unit_labels.py` finds the labels in headers and cells.
"""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from wearcast.core.errors import InputError

DAYS_PER_YEAR = 365.25
_ATMOSPHERE = 101_325.0


class Unit(NamedTuple):
    """A reading x in this unit is `size * x + zero` in SI units.

    `powers` are those of the base units. `zero` is None where the label does not state one, as
    "bar" does not and "barg" does.
    """

    powers: tuple[int, ...]
    size: float = 1.0
    zero: float | None = None


_BASES = ("m", "kg", "s", "K", "A", "cycles")
# Each line gives a unit's spellings, then its size in units that are defined above it.
_DEFINITIONS = f"""
m metre metres meter meters 米 = m
mm millimetre millimetres millimeter millimeters 毫米 = 1e-3 m
dm = 0.1 m
cm centimetre centimetres centimeter centimeters 厘米 = 1e-2 m
μm um micron microns micrometre micrometres micrometer micrometers 微米 = 1e-6 m
nm nanometre nanometres nanometer nanometers = 1e-9 m
km kilometre kilometres kilometer kilometers = 1e3 m
in inch inches ins " ” ′′ 英寸 = 25.4 mm
mil mils thou = 1e-3 in
μin uin microinch microinches = 1e-6 in
ft foot feet = 12 in
yd yard yards = 3 ft
mi mile miles = 5280 ft
Å angstrom angstroms = 1e-10 m
seconds second s sec secs 秒 = s
milliseconds ms = 1e-3 s
minutes minute min mins 分钟 = 60 s
hours hour h hr hrs 小时 = 60 min
kh khr = 1e3 h
days day d 天 天数 = 24 h
weeks week wk wks 周 = 7 d
years year y yr yrs a 年 年份 = {DAYS_PER_YEAR} d
months month mo mth mths 个月 = {1 / 12} y
cycles cycle = cycles
kcycles = 1e3 cycles
mpy = mil/y
mmpy = mm/y
ipy = in/y
g = 1e-3 kg
mg = 1e-3 g
μg ug = 1e-6 g
t tonne tonnes = 1e3 kg
lb lbs lbm = 0.45359237 kg
klb = 1e3 lb
tph = t/h
l litre litres liter liters = 1e-3 m3
ml = 1e-3 l
gal = 3.785411784 l
bbl = 42 gal
gpm = gal/min
lpm = l/min
bpd = bbl/d
N = kg m/s2
kN = 1e3 N
kgf = 9.80665 N
lbf = 0.45359237 kgf
Pa = N/m2
hPa mbar = 1e2 Pa
kPa kPag kPaa = 1e3 Pa
MPa MPag MPaa = 1e6 Pa
GPa = 1e9 Pa
bar barg bara = 1e5 Pa
atm = {_ATMOSPHERE} Pa
psi psig psia psid = lbf/in2
ksi = 1e3 psi
mmHg torr = 133.322 Pa
K kelvin = K
C °C degC celsius = K
F °F degF fahrenheit = {5 / 9} K
J = N m
kJ = 1e3 J
kcal = 4186.8 J
Btu = 1055.05585262 J
W = J/s
mW = 1e-3 W
kW = 1e3 W
MW = 1e6 W
Wh = W h
kWh = kW h
mA = 1e-3 A
μA uA = 1e-6 A
Ah = A h
mAh = mA h
V volt volts = W/A
mV = 1e-3 V
μV uV = 1e-6 V
kV = 1e3 V
Ω ohm ohms = V/A
mΩ mohm = 1e-3 Ω
μΩ uohm = 1e-6 Ω
kΩ kohm = 1e3 Ω
MΩ Mohm = 1e6 Ω
Hz = s-1
kHz = 1e3 Hz
% pct percent = 1e-2 m/m
‰ = 1e-3 m/m
ppm = 1e-6 m/m
ppb = 1e-9 m/m
"""
# The zero of each scale of temperature or pressure, in SI units.
_ZEROS = dict.fromkeys(("K", "kelvin", "bara", "psia", "kPaa", "MPaa"), 0.0)
_ZEROS |= dict.fromkeys(("C", "°C", "degC", "celsius"), 273.15)
_ZEROS |= dict.fromkeys(("F", "°F", "degF", "fahrenheit"), 459.67 * 5 / 9)
_ZEROS |= dict.fromkeys(("barg", "psig", "kPag", "MPag"), _ATMOSPHERE)
# A pressure may also be a stress, and a speed a corrosion rate.
_QUANTITIES = {
    "length": "m",
    "time": "s",
    "cycles": "cycles",
    "temperature": "K",
    "pressure": "Pa",
    "speed": "m/s",
    "mass flow": "kg/s",
    "volume flow": "m3/s",
    "fouling resistance": "m2 K/W",
    "fraction": "%",
}
# Customary spellings that are not plain products of symbols, and the products that they mean.
_IDIOMS = {
    r"\bdeg(?:rees?)?[ .]*(?=[cfk]\b)|[°˚] ?(?=k)": "",
    r"(?<=\d)o(?=[cf]\b)|^o(?=[cf]$)|˚": "°",
    r" ?° ?": " °",
    r" per ": "/",
    r"\bsq\.? ?(ft|m|in)\b": r"\g<1>2",
    r"(?<![a-z])(hr?)(?=f\b|ft)": r"\1 ",
    r"^km(?=\^?2 ?/ ?k?w$)": "K m",
    r"^kg(?=/cm\^?2$)": "kgf",
    r"(?<=[ari]) ?\(([ag])\)?$": r"\1",
}
# A leading power of ten, as in 10^-4 m²K/W. "×10^4" is left out, because authors use it both for
# "times 10^4" and for "was multiplied by 10^4".
_POWER_OF_TEN = re.compile(
    r"(?:(?:[x×*] ?)?(?:10\^?|1?e)\(?(-\d\d?)\)?|(?:10\^|1e)(\d))[ *·]*", re.I
)
# A leading multiple, as in 1/32 in, 0.001 in and 1000 h.
_MULTIPLE = re.compile(r"(?:1/([1-9]\d*)|(0?\.0*1|10{3,})) ?(?=[^\d\s/.])")
# After any separators: a slash, or a symbol and perhaps its exponent, or the end of the label.
_TERM = re.compile(r"[\s.·⋅*_()-]*(?:(/)|([^\s\d/.·⋅*_()^-]+)(?:\^?(-?[1-3])(?!\d))?|$)")
_LONGEST_LABEL = 60  # characters


@lru_cache(maxsize=4096)
def unit_of(label: str) -> Unit | None:
    """The unit that a label spells, or None if the table does not know it."""
    text, scale = _normalised(label), 1.0
    if len(text) > _LONGEST_LABEL:
        return None
    if unit := _symbols().get(text):
        return unit
    if power := _POWER_OF_TEN.match(text):
        text, scale = text[power.end() :], 10.0 ** int(power[1] or power[2])
    elif multiple := _MULTIPLE.match(text):
        text = text[multiple.end() :]
        scale = 1 / int(multiple[1]) if multiple[1] else float(multiple[2])
    for idiom, meaning in _IDIOMS.items():
        text = re.sub(idiom, meaning, text, flags=re.I)
    unit = _parse_product(text.lower() if text.isupper() else text, _symbols())
    return unit and unit._replace(size=scale * unit.size)


@lru_cache(maxsize=4096)
def quantity_of(label: str) -> str | None:
    """What a unit measures, such as "length": a key of `_QUANTITIES`, or None."""
    return next((name for name, usual in _QUANTITIES.items() if _conversion(label, usual)), None)


def same_unit(unit: str, other: str) -> bool:
    """Whether two labels spell one unit, as "um" and "µm" do."""
    if conversion := _conversion(unit, other):
        return conversion == (1, 0)
    first, second = (_normalised(label).casefold().replace(" ", "") for label in (unit, other))
    return first == second


def factor(unit: str, wanted: str, what: str = "", option: str | None = None) -> float:
    """What turns a difference or a rate in `unit` into `wanted`. It is 1 if either is blank.

    An unknown conversion raises an InputError that names `what` is being converted.
    """
    if conversion := _conversion(unit, wanted):
        return conversion[0]
    if not unit or not wanted or same_unit(unit, wanted):
        return 1.0
    raise InputError(
        f'{what or "A value"} is in "{unit}", and no conversion to "{wanted}" is known. Which unit '
        f'is it in? Give it in "{wanted}", or correct its unit.',
        option,
    )


def convert(values: Any, unit: str, wanted: str, what: str = "", option: str | None = None) -> Any:
    """Readings in `unit` as readings in `wanted`. Unlike `factor`, it allows for the zeros of
    temperature scales, and of gauge and absolute pressures."""
    scale, shift = _conversion(unit, wanted) or (factor(unit, wanted, what, option), 0)
    if shift:
        return np.round(values * scale + shift, 9)
    return values * scale if scale == 1 else without_float_error(values * scale)


def without_float_error(values: Any) -> Any:
    """Values rounded to 12 significant digits, so that 0.3 in equals a typed 7.62 mm."""
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(np.abs(values)))
        # Zeros and extreme values stay as they are, since their power of ten would be inexact.
        power = 10.0 ** np.where(np.abs(exponent) <= 11, 11 - exponent, np.nan)
        return np.where(np.isnan(power), values, np.rint(values * power) / power)[()]


def _conversion(label: str, wanted_label: str) -> tuple[float, float] | None:
    """The scale and shift from one unit to another, if both are known and of one quantity."""
    unit, wanted = unit_of(label), unit_of(wanted_label)
    if not unit or not wanted or unit.powers != wanted.powers:
        return None
    scale = float(f"{unit.size / wanted.size:.14g}")  # So that inches to mils is exactly 1000.
    if unit.zero is None or wanted.zero is None:
        return scale, 0.0
    return scale, (unit.zero - wanted.zero) / wanted.size


def _normalised(label: str) -> str:
    return unicodedata.normalize("NFKC", label).replace("−", "-").replace("–", "-").strip("[] .")


def _parse_product(text: str, symbols: dict[str, Unit]) -> Unit | None:
    """The unit of a product of known symbols. Only a lone symbol keeps its scale's zero."""
    powers, size, zeros = np.zeros(len(_BASES), int), 1.0, []
    position, sign = 0, 1
    while position < len(text):
        if not (term := _TERM.match(text, position)):
            return None
        position = term.end()
        slash, symbol, exponent = term.groups()
        if slash:
            sign = -1
        elif symbol:
            if not (unit := symbols.get(symbol) or symbols.get(symbol.casefold())):
                return None
            power = sign * int(exponent or 1)
            powers += np.multiply(power, unit.powers)
            size *= unit.size**power
            zeros.append(unit.zero if power == 1 else None)
    return Unit(tuple(powers), size, zeros[0] if len(zeros) == 1 else None) if zeros else None


@cache
def _symbols() -> dict[str, Unit]:
    """Every spelling, also in lower case unless that would confuse two units, as mW and MW."""
    symbols = {base: Unit(tuple(int(base == other) for other in _BASES)) for base in _BASES}
    for line in _DEFINITIONS.strip().splitlines():
        spellings, meaning = line.split(" = ")
        scale, product = meaning.split(" ", 1) if meaning[0].isdigit() else ("1", meaning)
        unit = _parse_product(product, symbols)
        assert unit is not None
        for spelling in spellings.split():
            symbols[spelling] = Unit(unit.powers, float(scale) * unit.size, _ZEROS.get(spelling))
    counts = Counter(map(str.casefold, symbols))
    lower = {
        name.casefold(): unit for name, unit in symbols.items() if counts[name.casefold()] == 1
    }
    return lower | symbols
