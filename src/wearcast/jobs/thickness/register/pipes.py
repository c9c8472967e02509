"""The sizes and schedules of steel pipe, as people write them. Lengths are in millimetres."""

import math
import re
from functools import cache
from typing import Any

from wearcast.core.measures.units import factor, quantity_of
from wearcast.tables import words
from wearcast.tables.cells.text import as_text, folded

_SCHEDULES = "5 10 20 30 40 60 80 100 120 140 160 STD XS XXS 5S 10S 40S 80S"
_SCHEDULE_WORDS = {"STANDARD": "STD", "XH": "XS", "XXH": "XXS", "EXTRASTRONG": "XS"}
# A number, or a fraction with any whole part: 168.3, 3/4 or 1-1/2.
_SIZE = re.compile(r"(?:(\d+)[ -]+)?(\d+)[/⁄](\d+)|\d*[.,]?\d+")


def size_system(label: str, unit: str = "") -> str:
    """What a header or a cell says that its size is: "nps", "dn", "od", or "" if it does not."""
    parts = words.plain(label).replace("o d", "od").split()
    if {"od", "outside", "outer", "external", "外径"} & set(parts):
        return "od"
    if "nps" in parts or "dn" in parts:
        return "nps" if "nps" in parts else "dn"
    return "dn" if "公称直径" in parts and not unit else ""


def outside_diameter(cell: Any, system: str, unit: str) -> float:
    """The diameter for a size such as 6, 1-1/2", "DN150" or "168.3 mm", or NaN if it is none.

    `system` and `unit` are the header's, for a cell that does not give its own. Where neither
    says, a size in inches is an NPS and one in millimetres a DN, if there is such a size.
    A reducer, such as 6x4, takes its larger end.
    """
    text = folded(re.sub(r"(?<=\d)(?=[¼½¾])", " ", as_text(cell)))
    sizes = [_number(match) for match in _SIZE.finditer(text)]
    if not sizes or len(sizes) > 1 + len(re.findall("[x×]", text)) or text.startswith("-"):
        return math.nan
    if other_words := re.sub(r"nps|dn|nb|od|[x×ø]", " ", _SIZE.sub(" ", text)).split():
        unit, system = other_words[0], "od" if system == "od" else ""
        if quantity_of(unit) != "length":
            return math.nan
    size, system = max(sizes), size_system(text) or system
    millimetres = factor(unit, "mm") if unit else math.nan
    by_nps, by_dn = _outside_diameters()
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

    letters = re.sub(r"\W", "", as_text(schedule).upper())
    name = re.sub(r"^(SCHEDULE|SCHED|SCH|S(?=\d))", "", letters)
    name = _SCHEDULE_WORDS.get(name, name)
    if name not in _SCHEDULES.split():
        return math.nan
    made = zip(*schedule_lookup[name][2:], strict=True)  # Outside diameters, and their walls.
    return next((wall for od, wall in made if abs(od - diameter) < 0.005 * od), math.nan)


def _number(match: re.Match[str]) -> float:
    whole, numerator, denominator = (int(digits or 0) for digits in match.groups())
    if match[2] is None:
        return float(match[0].replace(",", "."))
    return whole + numerator / denominator if denominator else math.nan


@cache
def _outside_diameters() -> tuple[dict[float, float], dict[float, float]]:
    """Outside diameters by NPS and by DN. From NPS 14 the size is the diameter in inches."""
    from fluids.piping import NPSS40, SS40DN, schedule_lookup

    sizes, _, diameters, _ = schedule_lookup["STD"]
    by_nps: dict[float, float] = {nps: round(25.4 * nps, 1) for nps in range(14, 82, 2)}
    by_nps |= dict(zip(sizes, diameters, strict=True))
    dn_of = dict(zip(NPSS40, SS40DN, strict=True))
    return by_nps, {dn_of.get(nps, 25 * nps): diameter for nps, diameter in by_nps.items()}
