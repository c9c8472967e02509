"""Straight steel pipe: its sizes and schedules, and the wall that a pressure needs.

The formula is in the style of ASME B31.3, from secondary sources. Sizes are in millimetres.
"""

import math
import re
from functools import cache
from typing import Any

from wearcast.core.measures.units import factor, quantity_of
from wearcast.tables import words
from wearcast.tables.cells.text import as_text, folded

FORMULA = "t = P D / (2 (S E W + P Y))"
THICKEST = 1 / 6  # The share of the diameter up to which the formula holds.
_SCHEDULES = "5 10 20 30 40 60 80 100 120 140 160 STD XS XXS 5S 10S 40S 80S"
_SCHEDULE_WORDS = {"STANDARD": "STD", "XH": "XS", "XXH": "XXS", "EXTRASTRONG": "XS"}
_SIZE = re.compile(r"(?:(\d+)[ -]+)?(\d+)[/⁄](\d+)|\d*[.,]?\d+")


def pressure_thickness(pressure: Any, diameter: Any, strength: Any, y: Any) -> Any:
    """`strength` is S E W, in the unit of the pressure."""
    return pressure * diameter / (2 * (strength + pressure * y))


def allowed_pressure(thickness: Any, diameter: Any, strength: Any, y: Any) -> Any:
    """The inverse of `pressure_thickness`."""
    return 2 * strength * thickness / (diameter - 2 * y * thickness)


def size_system(label: str, unit: str = "") -> str:
    """What a header or a cell says that its size is: "nps", "dn", "od", or "" if it does not."""
    said = words.plain(label).replace("o d", "od").split()
    if {"od", "outside", "outer", "external", "外径"} & set(said):
        return "od"
    if "nps" in said or "dn" in said:
        return "nps" if "nps" in said else "dn"
    return "dn" if "公称直径" in said and not unit else ""


def outside_diameter(cell: Any, system: str, unit: str) -> float:
    """The diameter for a size such as 6, 1-1/2", "DN150" or "168.3 mm", or NaN if it is none.

    `system` and `unit` are the header's, for a cell that does not give its own. Where neither
    says, a size in inches is an NPS and one in millimetres a DN, if there is such a size.
    A reducer, such as 6x4, takes its larger end.
    """
    text = folded(re.sub(r"(?<=\d)(?=[¼½¾])", " ", as_text(cell)))
    rest = re.sub(r"nps|dn|nb|od|[x×ø]", " ", _SIZE.sub(" ", text)).split()
    sizes = [_number(match) for match in _SIZE.finditer(text)]
    if not sizes or len(sizes) > 1 + len(re.findall("[x×]", text)) or text.startswith("-"):
        return math.nan
    if rest and quantity_of(rest[0]) != "length":
        return math.nan
    system = size_system(text) or ("" if rest and system != "od" else system)
    size, unit = max(sizes), rest[0] if rest else unit
    millimetres = factor(unit, "mm") if unit else math.nan
    by_nps, by_dn = _diameters()
    if system == "nps" or (not system and millimetres == 25.4 and size in by_nps):
        return by_nps.get(size, math.nan)
    if system == "dn" or (not system and millimetres == 1 and size in by_dn):
        return by_dn.get(size, math.nan)
    if not system and not unit:  # 20 may be either, and as an NPS it needs the thicker wall.
        return by_nps.get(size, by_dn.get(size, math.nan))
    return size * millimetres or math.nan


def schedule_wall(diameter: float, schedule: Any) -> float:
    """The nominal wall for a schedule such as 40, "Sch 80" or "XS", or NaN if none is made."""
    from fluids.piping import schedule_lookup

    name = re.sub(
        r"^(SCHEDULE|SCHED|SCH|S(?=\d))", "", re.sub(r"\W", "", as_text(schedule).upper())
    )
    name = _SCHEDULE_WORDS.get(name, name)
    if name not in _SCHEDULES.split():
        return math.nan
    walls = zip(*schedule_lookup[name][2:], strict=True)
    return next((wall for own, wall in walls if abs(own - diameter) < 0.005 * own), math.nan)


def _number(match: re.Match[str]) -> float:
    if match[2]:
        return int(match[1] or 0) + int(match[2]) / int(match[3]) if int(match[3]) else math.nan
    return float(match[0].replace(",", "."))


@cache
def _diameters() -> tuple[dict[float, float], dict[float, float]]:
    """Outside diameters by NPS and by DN. From NPS 14 the size is the diameter in inches."""
    from fluids.piping import NPSS40, SS40DN, schedule_lookup

    sizes, _, diameters, _ = schedule_lookup["STD"]
    by_nps: dict[float, float] = {size: round(25.4 * size, 1) for size in range(14, 82, 2)}
    by_nps |= dict(zip(sizes, diameters, strict=True))
    small = dict(zip(NPSS40, SS40DN, strict=True))
    return by_nps, {small.get(size, 25 * size): own for size, own in by_nps.items()}
