"""What the descriptions of results on a register share."""

import math

from wearcast.core.register import Register
from wearcast.report.drawing.chart import Axis
from wearcast.report.text import TimeScale, titled


def value_label(register: Register) -> str:
    return titled(register.columns.get("value", "Value"), register.unit)


def time_axis(register: Register, ends: tuple[float, float] | None = None) -> Axis:
    clock = register.clock
    label = "" if clock.calendar else titled(register.columns.get("time", "Time"), clock.unit)
    return Axis(label, clock, ends)


def time_scale(register: Register) -> TimeScale:
    longest = max((asset.signal.span for asset in register.assets), default=0.0)
    return TimeScale.of(register.clock, longest or float("inf"))


def held_too_few(coverage: float, level: float, assets: int) -> bool:
    """Whether intervals held less often than chance can explain. One asset's readings miss
    together, so chance is judged by the number of assets."""
    chance = 2 * math.sqrt(level * (1 - level) / max(assets, 1))
    return coverage < level - max(chance, 0.1)


def register_facts(register: Register) -> dict[str, str]:
    """The columns that were used, and their units."""
    clock = register.clock
    time = "calendar dates" if clock.calendar else clock.unit or "the time column's own unit"
    zone = f" ({clock.zone})" if clock.zone else ""
    columns = ", ".join(f'{role} "{name}"' for role, name in register.columns.items())
    return {
        **({"Columns": columns} if columns else {}),
        "Units": f"Readings in {register.unit or 'their own unit'}; time in {time}{zone}.",
    }
