"""Each point's required thickness from pipe data, and its nominal wall.

The formula is for straight pipe, in the style of ASME B31.3, and comes from secondary sources.
"""

import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import factor
from wearcast.core.notes import Note
from wearcast.jobs.thickness.readings import location_of
from wearcast.jobs.thickness.register.design_data import WORDING, DesignData
from wearcast.jobs.thickness.register.pipes import schedule_wall
from wearcast.jobs.thickness.register.walls import WALL_UNITS
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.schema.codes import by_code

FORMULA = "t = P D / (2 (S E W + P Y))"
_THICKEST = 1 / 6  # The share of the diameter up to which the formula holds.
# E, W and Y for seamless steel pipe below the creep range.
USUAL_FACTORS = {"joint_efficiency": 1.0, "weld_factor": 1.0, "y_coefficient": 0.4}
_NEEDED = ("size", "design_pressure", "allowable_stress", "structural_minimum")


@dataclass(frozen=True, eq=False)
class PipeWorking:
    """The terms of the formula. `table` has a row per point, by name, with its lengths in the unit
    of the readings. It is empty if no pipe data was used."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    pressure_unit: str = ""
    stress_unit: str = ""

    @property
    def stress_factor(self) -> float:
        """What turns a stress into the unit of the pressure."""
        return factor(self.stress_unit, self.pressure_unit)

    def pressure_thickness(self) -> pd.Series:
        """The wall that each point's design pressure needs."""
        pressure, diameter = self.table["design_pressure"], self.table["outside_diameter"]
        return pressure * diameter / (2 * (self._strength + pressure * self.table["y_coefficient"]))

    def allowed_pressure(self, thickness: pd.Series) -> FloatArray:
        """The inverse: the pressure that each of these walls, by point, can hold."""
        diameter, y = self.table["outside_diameter"], self.table["y_coefficient"]
        wall = thickness.reindex(self.table.index).clip(0, _THICKEST * diameter)
        pressure = 2 * self._strength * wall / (diameter - 2 * y * wall)
        return pressure.reindex(thickness.index).to_numpy()

    @property
    def _strength(self) -> pd.Series:
        """S E W, in the unit of the pressure."""
        s, e, w = (self.table[n] for n in ("allowable_stress", "joint_efficiency", "weld_factor"))
        return s * e * w * self.stress_factor


def required_walls(data: DesignData) -> tuple[FloatArray, PipeWorking, list[Note]]:
    """Each point's required thickness, the working behind it, and notes.

    Pipe data fills the gaps in the required thickness that the register states. If the user gave
    any of that data as an option, the greater of the two is used.
    """
    assets = data.register.assets
    stated = np.array([asset.below for asset in assets], float)
    minimums = data.lengths("structural_minimum")
    unstated, minimum = np.isnan(stated), by_code(minimums, data.greatest_rows(minimums))
    stated = np.where(minimum > stated, minimum, stated)
    needed = _NEEDED if unstated.any() else _NEEDED[:-1]
    if missing := [option for option in needed if option not in data]:
        if unstated.all() or "design_pressure" in data.values or "allowable_stress" in data.values:
            raise _ask_for(data, missing)
        return stated, PipeWorking(), []
    given_as_option = any(option in data.values for option in (*_NEEDED, *USUAL_FACTORS))
    try:
        working, notes = _working(data, unstated)
    except InputError as error:
        if given_as_option or unstated.any():
            raise
        return stated, PipeWorking(), [Note("unused", f"The pipe data was not used. {error}")]

    for_pressure = working.table["pressure_thickness"].to_numpy()
    stated_or_more = np.fmax(stated, for_pressure) if given_as_option else stated
    required = np.where(unstated, np.maximum(for_pressure, minimum), stated_or_more)
    if np.isnan(required).all():
        raise InputError(next(note.message for note in notes if note.kind == "no_limit"))
    for point in np.flatnonzero(for_pressure > 1.01 * stated):
        message = (
            f"The register requires {stated[point]:.4g} {data.register.unit}, but the design "
            f"pressure needs {for_pressure[point]:.4g}. Used {required[point]:.4g}; check which "
            "is right."
        )
        notes.append(Note("limit", message, location_of(assets[point])))
    # Where only one of the two terms is known, it is enough to condemn a wall that is under it.
    known_term = np.fmax(for_pressure, minimum)
    for point in np.flatnonzero(np.isnan(required)):
        signal = assets[point].signal
        if len(signal) and signal.value[signal.time == signal.time[-1]].min() <= known_term[point]:
            required[point] = known_term[point]
    return required, working, list(dict.fromkeys(notes))


def nominal_walls(data: DesignData) -> tuple[FloatArray, list[Note]]:
    """Each point's nominal wall, or NaN: as given, or else from its size and schedule."""
    given = data.lengths("nominal")
    if "nominal" in data.values and "installed" not in data:
        raise InputError("A first reading needs both `nominal` and `installed`.", "installed")
    walls = by_code(given, data.latest_rows(given > 0))
    if not ("schedule" in data and "size" in data and np.isnan(walls).any()):
        return walls, []
    try:
        diameters, per_millimetre = data.diameters(), _per_millimetre(data)
    except InputError as error:
        return walls, [Note("unused", f"The schedule was not used. {error}")]
    codes, schedules = data.labels("schedule")
    rows = data.latest_rows(codes >= 0)
    diameters = by_code(diameters, data.latest_rows(np.isfinite(diameters)))
    wall_of, scheduled, notes = cache(schedule_wall), np.full(len(rows), np.nan), []
    for point in np.flatnonzero((rows >= 0) & np.isfinite(diameters)).tolist():
        diameter, schedule = diameters.item(point), schedules[codes[rows[point]]]
        scheduled[point] = wall_of(diameter, schedule)
        if np.isnan(scheduled[point]):
            problem = (
                f"no steel pipe of {diameter:g} mm has schedule {quoted(schedule)}, so its nominal "
                "wall is not known."
            )
            notes.append(data.note("bad_cell", "schedule", rows[point], point, problem))
    return np.where(np.isnan(walls), scheduled * per_millimetre, walls), list(dict.fromkeys(notes))


def _working(data: DesignData, unstated: BoolArray) -> tuple[PipeWorking, list[Note]]:
    """Where a point's rows disagree, it takes the value that needs the thickest wall."""
    (pressures, pressure_unit), (stresses, stress_unit) = data.pressures(), data.stresses()
    by_row = {
        "size": data.diameters() * _per_millimetre(data),
        "design_pressure": pressures,
        "allowable_stress": stresses,
        **{option: data.fractions(option) for option in USUAL_FACTORS},
        "structural_minimum": data.lengths("structural_minimum"),
    }
    first_rows, by_point, notes = data.greatest_rows(np.zeros(len(pressures))), {}, []
    for option, values in by_row.items():
        name = WORDING[option][0]
        severity = -values if option in ("allowable_stress", *USUAL_FACTORS) else values
        rows = data.greatest_rows(severity)
        used, mildest = by_code(values, rows), by_code(values, data.greatest_rows(-severity))
        for point in np.flatnonzero(np.abs(used - mildest) > 0.005 * used).tolist():
            problem = (
                f"its rows give more than one {name}. This one was used, since it needs the "
                "thickest wall."
            )
            notes.append(data.note("limit", option, rows[point], point, problem))
        if option in USUAL_FACTORS:  # A blank factor is given the most cautious one in the table.
            used = np.nan_to_num(used, nan=np.fmin.reduce(values, initial=USUAL_FACTORS[option]))
        for point in np.flatnonzero(np.isnan(used) & unstated).tolist():
            problem = (
                f"the {name} is blank, so the required thickness cannot be worked out. Fill in the "
                "cell."
            )
            notes.append(data.note("no_limit", option, first_rows[point], point, problem))
        by_point["outside_diameter" if option == "size" else option] = used

    table = pd.DataFrame(by_point, pd.Index([a.name for a in data.register.assets], dtype=object))
    working = PipeWorking(table, pressure_unit, stress_unit)
    wall, rows = working.pressure_thickness(), data.greatest_rows(pressures)
    too_thick = wall >= _THICKEST * table["outside_diameter"]
    problem = (
        "this pressure needs a wall of over a sixth of the diameter, where the formula does not "
        "hold. Check the units of the pressure and the stress, or give the required thickness with "
        "`below`."
    )
    for point in np.flatnonzero(too_thick).tolist():
        notes.append(data.note("no_limit", "design_pressure", rows[point], point, problem))
    table.insert(len(by_point) - 1, "pressure_thickness", wall.mask(too_thick))
    return working, notes


def _per_millimetre(data: DesignData) -> float:
    """What turns millimetres into the unit of the readings."""
    if not data.register.unit:
        raise Question(
            f"{data.table.source.name}: Pipe sizes need the unit of the readings. Give it in their "
            "header or with `unit`.",
            "unit",
            WALL_UNITS,
        )
    return factor("mm", data.register.unit)


def _ask_for(data: DesignData, missing: list[str]) -> Question:
    forms = []
    for option in missing:
        name, example = WORDING[option]
        form = re.sub(r"[\d.]+", "...", example)  # No number is shown, since it might be copied.
        forms.append(f'the {name} (`{option}="{form}"`)')
    source, wanted = data.table.source.name, listed(forms, show=str)
    if len(missing) == len(_NEEDED):
        message = (
            f"{source} has no clear required thickness. Give that column, or a number, with "
            f"`below`. To work it out from pipe data, give {wanted}."
        )
        return Question(message, "below", list(data.table.kinds))
    message = (
        f"{source}: to work out the required thickness, {counted(len(missing), 'more item')} of "
        f"pipe data must be given, each as a column or one value: {wanted}. Or give the required "
        "thickness with `below`."
    )
    return Question(message, missing[0])
