"""Unit labels: finding them in headers, and converting the few that must agree."""

import re
import unicodedata
from functools import lru_cache

from wearcast.core.clock import DAYS_PER_YEAR
from wearcast.tables import words

_MILLIMETRES = {"mm": 1.0, "毫米": 1.0, "cm": 10.0, "m": 1e3, "μm": 1e-3, "um": 1e-3}
_MILLIMETRES |= {"in": 25.4, "inch": 25.4, "inches": 25.4, "mil": 0.0254, "mils": 0.0254}
_MILLIMETRES |= {'"': 25.4, "thou": 0.0254, "micron": 1e-3, "microns": 1e-3, "微米": 1e-3}
_MILLIMETRES |= dict.fromkeys(("millimetre", "millimetres", "millimeter", "millimeters"), 1.0)
_DAYS = {"seconds": 1 / 86_400, "minutes": 1 / 1_440, "hours": 1 / 24, "days": 1.0, "weeks": 7.0}
_DAYS |= {"months": DAYS_PER_YEAR / 12, "years": DAYS_PER_YEAR}
_SHORT = {"seconds": "s sec", "minutes": "min", "hours": "h hr hrs 小时", "days": "d 天 天数"}
_SHORT |= {"years": "y yr yrs 年 年份"}
_TIME_UNITS = {
    spelling: unit
    for unit in (*_DAYS, "cycles")
    for spelling in (unit, unit[:-1], *_SHORT.get(unit, "").split())
}
_SYMBOL = re.compile(
    r"[kmμunc]?(m|g|l|s|v|w|j|a|n|pa|hz|ah|wh|mol|ohm|ω|bar[ag]?)|m?2?k|°[cfk]?|deg[cf]?|[cft%‰]"
    r"|psi[ag]?|pp[mb]w?|ntu|rpm|db|ft|lbs?|oz|btu|gpm|mpy|pct|rh|yy|yyyy|dd|hh|ss"
)
_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\]]*)\]|\((.*)\)|【(.*)】)")
_TRAILING = re.compile(r"(.+?)(?:\s+in\s+|\s*[,/]\s*|[\s_])([^\s_,]+)")


def _folded(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).casefold().strip("()[] .")


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    """Whether text such as "mm", "kg/(m*s)" or "hh:mm:ss" is made of unit symbols."""
    folded = _folded(text)
    if not folded or re.search(r"\d\d|[a-z] ?-?[014-9]$", folded.replace("^-1", "")):
        return False
    symbols = re.findall(r"[^\s\d/*·^():.-]+", folded)
    return bool(symbols) and all(
        symbol in _MILLIMETRES or symbol in _TIME_UNITS or _SYMBOL.fullmatch(symbol)
        for symbol in symbols
    )


def is_measure(text: str) -> bool:
    """Whether a cell is surely a unit, as "mm" and "kg/s" are, and not a tag such as "KA"."""
    compound = is_unit(text) and any(sign in text for sign in "/%°")
    return compound or (len(text) > 1 and _folded(text) in _MILLIMETRES)


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str]:
    """A header's name and unit: "Thickness (mm)" and "thickness_mm" both end in "mm"."""
    header = header.replace("（", "(").replace("）", ")")
    if match := _BRACKETED.fullmatch(header):
        name, unit = match[1], (match[2] or match[3] or match[4] or "").strip()
        minimum = _folded(unit) == "min" and not words.holds(name, words.TIME + words.AGE)
        if name and not minimum and (match[2] is not None or is_unit(unit)):
            return name, "" if unit == "-" else unit
    if (match := _TRAILING.fullmatch(header)) and _folded(match[2]) in _MILLIMETRES:
        sure = _folded(match[2]) not in ("in", "m")
        if sure or words.holds(match[1], words.WALL + words.LOWER_LIMIT + words.NOMINAL):
            return match[1], match[2]
    return header, header if _folded(header) in ("mm", "mils", "inches") else ""


def time_unit(header: str, unit: str) -> str:
    """What a numeric time column counts, from its unit or else its name: "hours" for "time_h"."""
    if unit:
        return _TIME_UNITS.get(_folded(unit), unit)
    found = [_TIME_UNITS[word] for word in words.plain(header).split() if word in _TIME_UNITS]
    return found[-1] if found and len(header) > 1 else ""


def factor(unit: str, wanted: str) -> float:
    """What turns one length or time into another. It is 1 unless both are known."""
    for sizes in (_MILLIMETRES, _DAYS):
        if _folded(unit) in sizes and _folded(wanted) in sizes:
            return sizes[_folded(unit)] / sizes[_folded(wanted)]
    return 1.0
