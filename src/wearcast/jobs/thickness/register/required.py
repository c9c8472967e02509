"""Each point's required thickness from pipe data, and its nominal wall from the schedule."""

import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import factor
from wearcast.core.notes import Note
from wearcast.jobs.thickness.readings import location_of
from wearcast.jobs.thickness.register import pipes
from wearcast.jobs.thickness.register.columns import RowOwners, at_rows
from wearcast.jobs.thickness.register.pipe_data import CALLED, PipeData
from wearcast.tables.questions import Question, counted, quoted

NEEDED = ("size", "design_pressure", "allowable_stress", "structural_minimum")
# Seamless steel pipe below the creep range.
USUAL = {"joint_efficiency": 1.0, "weld_factor": 1.0, "y_coefficient": 0.4}


@dataclass(frozen=True, eq=False)
class PipeWorking:
    """`table` has a row per point, by name, with its lengths in the unit of the readings."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    pressure_unit: str = ""
    stress_unit: str = ""

    @property
    def stress_factor(self) -> float:
        """What turns a stress into the unit of the pressure."""
        return factor(self.stress_unit, self.pressure_unit)

    def allowed_pressure(self, thickness: pd.Series) -> FloatArray:
        """The pressure that each point's wall can hold, with nothing left for more corrosion."""
        rows = self.table.reindex(thickness.index)
        strength = _strength(rows) * self.stress_factor
        diameter, y = rows["outside_diameter"], rows["y_coefficient"]
        wall = thickness.clip(0, pipes.THICKEST * diameter)
        return pipes.allowed_pressure(wall, diameter, strength, y).to_numpy()


def required_walls(
    data: PipeData, owners: RowOwners, stated: FloatArray
) -> tuple[FloatArray, PipeWorking, list[Note]]:
    """Each point's required thickness, the working behind it, and notes.

    `stated` is the required thickness that the register gives, or NaN. Pipe data fills its gaps.
    If the user gave any of that data as an option, the greater of the two is used.
    """
    lacking = np.isnan(stated)
    asked = any(option in data.values for option in (*NEEDED, *USUAL))
    if "structural_minimum" in data:
        least = data.lengths("structural_minimum")
        stated = np.where(lacking, np.nan, np.fmax(stated, at_rows(least, owners.greatest(least))))
    missing = [option for option in NEEDED[: 4 if lacking.any() else 3] if option not in data]
    if missing:
        if lacking.all() or any(option in data.values for option in NEEDED[1:3]):
            raise _question(data, missing)
        return stated, PipeWorking(), []
    try:
        working, notes = _working(data, owners, lacking)
    except InputError as error:
        if asked or lacking.any():
            raise
        return stated, PipeWorking(), [Note("unused", f"The pipe data was not used. {error}")]
    table = working.table
    worked = np.maximum(table["pressure_thickness"], table["structural_minimum"]).to_numpy()
    if lacking.all() and np.isnan(worked).all():
        raise InputError(next(note.message for note in notes if note.kind == "no_limit"))
    for_pressure = table["pressure_thickness"].to_numpy()
    required = np.where(lacking, worked, np.fmax(stated, for_pressure) if asked else stated)
    for at in np.flatnonzero(for_pressure > 1.01 * stated).tolist():
        message = (
            f"The register requires {stated[at]:.4g} {data.unit}, but the design pressure needs "
            f"{for_pressure[at]:.4g}. Used {required[at]:.4g}; check which is right."
        )
        notes.append(Note("limit", message, location_of(owners.assets[at])))
    # Half the working is enough to condemn a wall.
    part = np.fmax(for_pressure, table["structural_minimum"].to_numpy())
    for at in np.flatnonzero(np.isnan(required)).tolist():
        signal = owners.assets[at].signal
        if len(signal) and signal.value[signal.time.searchsorted(signal.time[-1])] <= part[at]:
            required[at] = part[at]
    return required, working, list(dict.fromkeys(notes))


def schedule_walls(data: PipeData, owners: RowOwners) -> tuple[FloatArray, list[Note]]:
    """Each point's nominal wall from its latest size and schedule, in the readings' unit."""
    if "schedule" in data.columns:
        codes, labels = data.table.labels(data.columns["schedule"][0])
    else:
        codes, labels = np.zeros(len(data.table.rows), int), [data.values["schedule"]]
    diameters, rows = data.diameters(), owners.latest(codes >= 0)
    sizes = at_rows(diameters, owners.latest(np.isfinite(diameters)))
    wall = cache(pipes.schedule_wall)
    walls, notes = np.full(len(rows), np.nan), []
    for at in np.flatnonzero((rows >= 0) & np.isfinite(sizes)).tolist():
        schedule = labels[codes[rows[at]]]
        walls[at] = wall(sizes.item(at), schedule)
        if np.isnan(walls[at]):
            message = (
                f"{data.place('schedule', rows[at])}: no steel pipe of {sizes[at]:g} mm has "
                f"schedule {quoted(schedule)}, so its nominal wall is not known."
            )
            notes.append(Note("bad_cell", message, location_of(owners.assets[at])))
    return walls * _per_millimetre(data), list(dict.fromkeys(notes))


def _working(
    data: PipeData, owners: RowOwners, lacking: np.ndarray
) -> tuple[PipeWorking, list[Note]]:
    pressures, pressure_unit = data.pressures("design_pressure")
    stresses, stress_unit = data.pressures("allowable_stress")
    blank = np.full(len(pressures), np.nan)
    # Where a point's rows disagree, the greatest or the least of them needs the thickest wall.
    by_row = {
        "size": (data.diameters() * _per_millimetre(data), 1),
        "design_pressure": (pressures, 1),
        "allowable_stress": (stresses, -1),
        **{option: (data.fractions(option) if option in data else blank, -1) for option in USUAL},
        "structural_minimum": (data.lengths(NEEDED[3]) if NEEDED[3] in data else blank, 1),
    }
    names = [location_of(asset) for asset in owners.assets]
    first, columns, notes = owners.greatest(np.zeros(len(blank))), {}, []
    for option, (values, sign) in by_row.items():
        rows, name = owners.greatest(sign * values), CALLED[option][0]
        used, other = at_rows(values, rows), at_rows(values, owners.greatest(-sign * values))
        for at in np.flatnonzero(np.abs(used - other) > 0.005 * used):
            message = (
                f"{data.place(option, rows[at])}: its rows give more than one {name}. This one "
                "was used, since it needs the thickest wall."
            )
            notes.append(Note("limit", message, names[at]))
        if option in USUAL:
            # A blank among stated factors is given the most cautious of them.
            used = np.nan_to_num(used, nan=np.fmin.reduce(values, initial=USUAL[option]))
        for at in np.flatnonzero(np.isnan(used) & lacking):
            message = (
                f"{data.place(option, first[at])}: the {name} is blank, so the required thickness "
                "cannot be worked out. Fill in the cell."
            )
            notes.append(Note("no_limit", message, names[at]))
        columns["outside_diameter" if option == "size" else option] = used
    table = pd.DataFrame(columns, pd.Index([asset.name for asset in owners.assets], dtype=object))
    strength, diameter = _strength(table) * factor(stress_unit, pressure_unit), table.iloc[:, 0]
    wall = pipes.pressure_thickness(
        table["design_pressure"], diameter, strength, table["y_coefficient"]
    )
    thick = wall >= pipes.THICKEST * diameter
    for at in np.flatnonzero(thick):
        message = (
            f"{data.place('design_pressure', owners.greatest(pressures)[at])}: this pressure needs "
            "a wall of over a sixth of the diameter, where the formula does not hold. Check the "
            "units of the pressure and the stress, or give the required thickness with `below`."
        )
        notes.append(Note("no_limit", message, names[at]))
    table.insert(len(columns) - 1, "pressure_thickness", wall.mask(thick))
    return PipeWorking(table, pressure_unit, stress_unit), notes


def _strength(table: pd.DataFrame) -> pd.Series:
    return table["allowable_stress"] * table["joint_efficiency"] * table["weld_factor"]


def _per_millimetre(data: PipeData) -> float:
    if not data.unit:
        message = (
            "Pipe sizes need the unit of the readings. Give it in their header or with `unit`."
        )
        raise Question(f"{data.table.source.name}: {message}", "unit", ("mm", "in", "mil"))
    return factor("mm", data.unit)


def _question(data: PipeData, missing: list[str]) -> Question:
    name = data.table.source.name
    # No number is suggested, since it might be copied.
    forms = {option: re.sub(r"[\d.]+", "...", CALLED[option][1]) for option in missing}
    wanted = [f'the {CALLED[option][0]} (`{option}="{form}"`)' for option, form in forms.items()]
    listing = " and ".join(filter(None, [", ".join(wanted[:-1]), wanted[-1]]))
    if len(missing) == len(NEEDED):
        message = (
            f"{name} has no clear required thickness. Give that column, or a number, with `below`. "
            f"To work it out from pipe data, give {listing}."
        )
        return Question(message, "below", list(data.table.kinds))
    message = (
        f"{name}: to work out the required thickness, {counted(len(missing), 'more item')} of pipe "
        f"data must be given, each as a column or one value: {listing}. Or "
        "give the required thickness with `below`."
    )
    return Question(message, missing[0])
