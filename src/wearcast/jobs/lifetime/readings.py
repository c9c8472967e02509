"""From a table to a degradation test: each reading's unit, age, value and stress."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.jobs.lifetime.model.paths import Exposure
from wearcast.jobs.lifetime.stresses import (
    Stress,
    acts_like_stress,
    check_levels,
    looks_like_stress,
    read_stresses,
)
from wearcast.screening.history import screen
from wearcast.tables import words
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import Question, counted, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.codes import block_heads
from wearcast.tables.schema.gathering import gather
from wearcast.tables.table import Table

_FEWEST_UNITS, _FEWEST_SPECIMENS = 3, 6
_SPECIMEN = ("specimen", "sample", "coupon")
_GATHERED = ("asset", "time", "value", "above", "below", "installed")


@dataclass(frozen=True, eq=False)
class DegradationTest:
    """The readings in use, sorted by unit and then by age. `unit` indexes `names`.

    `conditions` has a column for each stress, in the user's own unit. `initial` is the reading of
    a new unit, where that is known exactly.
    """

    register: Register
    names: list[Hashable]
    unit: IntArray
    age: FloatArray
    value: FloatArray
    rows: IntArray
    conditions: FloatArray
    stresses: list[Stress]
    limit: float
    rising: bool
    initial: float | None
    notes: Sequence[Note]

    @property
    def columns(self) -> Mapping[str, str]:
        return self.register.columns

    @property
    def clock(self) -> Clock:
        """What ages are counted in."""
        return Clock(False, self.register.clock.unit)

    @cached_property
    def exposure(self) -> Exposure:
        elapsed = _elapsed(self.unit, self.age)
        return Exposure(self.unit, elapsed, self.transformed(self.conditions))

    @cached_property
    def unit_conditions(self) -> FloatArray:
        """Each unit's stresses, averaged over its time on test. NaN for one that had none."""
        elapsed, firsts = self.exposure.elapsed[:, None], self.exposure.firsts
        with np.errstate(invalid="ignore"):
            means = np.add.reduceat(elapsed * self.conditions, firsts)
            return means / np.add.reduceat(elapsed, firsts)

    def transformed(self, conditions: FloatArray) -> FloatArray:
        """Conditions as the regressors of the log acceleration factor."""
        out = np.array(conditions, float)
        for at, stress in enumerate(self.stresses):
            out[..., at] = stress.transform(out[..., at])
        return out


def read_test(source: Any, options: Mapping[str, Any]) -> DegradationTest:
    table = load(source, **picked(ReadingOptions, options))
    given = (options.get(name) for name in ("stress", "use", "temperature_unit"))
    stresses, ignored = read_stresses(table, *given)
    reserved = dict.fromkeys([each.column for each in stresses], "stress")
    register = _gathered(table, options, reserved, ignored)
    assets = [asset for asset in register.assets if len(asset.signal)]
    destructive = _is_destructive(register, assets, options.get("asset") is not None)
    notes = list(register.notes)
    starts = _starts(register, assets, destructive)
    limit, rising = _limit(assets)

    counts = [len(asset.signal) for asset in assets]
    unit = np.repeat(np.arange(len(assets)), counts)
    age = np.concatenate([asset.signal.time for asset in assets]) - starts[unit]
    value = np.concatenate([asset.signal.value for asset in assets])
    rows = np.concatenate([asset.signal.rows for asset in assets])
    names = [asset.name for asset in assets]
    if destructive:
        if "asset" not in register.columns or max(counts) > 1:
            names = [f"row {row}" for row in rows]
            notes.append(Note("assumed", "Took each reading as a specimen of its own."))
        unit = np.arange(len(age))
    if (age < 0).any():
        place = table.place(register.columns.get("time", "time"), rows[age < 0][0])
        raise InputError(
            f"{place}: it is before the test began. Correct it, or `installed`.", "time"
        )

    # Beside a named stress, a column such as an oven's number would only repeat it.
    for column in () if stresses else table.kinds:
        if column not in (*register.columns.values(), *ignored) and acts_like_stress(
            table, column, rows, unit, age, value
        ):
            raise _unnamed_stress(table, column)
    conditions = _conditions(table, stresses, unit, age, rows, notes)
    kept = np.isfinite(conditions).all(axis=1)
    if not kept.all():
        message = f"Skipped {counted(int((~kept).sum()), 'reading')} with a blank stress."
        notes.append(Note("blank", message, row=int(rows[~kept].min())))
    if not destructive:
        kept &= _screened(assets, rising, register.clock, notes)
    initial, when_new = options.get("initial"), value[kept & (age == 0)]
    # Readings that are all the same at age zero are a definition, and say nothing of the noise.
    if len(when_new) > 1 and not np.ptp(when_new) and initial in (None, when_new[0]):
        initial, kept = float(when_new[0]), kept & (age > 0)
    used, unit = np.unique(unit[kept], return_inverse=True)
    _check_size(table, len(used), age[kept], initial, destructive)
    varied = check_levels(stresses, conditions[kept & (age > 0)])
    return DegradationTest(
        register,
        [names[at] for at in used],
        unit,
        age[kept],
        value[kept],
        rows[kept],
        conditions[kept][:, varied],
        [stresses[at] for at in varied],
        limit,
        rising,
        initial,
        cited(notes, register.sources),
    )


def _gathered(
    table: Table, options: Mapping[str, Any], reserved: dict[str, str], ignored: list[str]
) -> Register:
    """The register. Pooling units that were under different stresses would give a wrong life, so
    a column that looks like a stress must be named as one, or as none."""
    named = {
        c
        for role in _GATHERED
        if isinstance(options.get(role), str)
        for c in table.matching(options[role])
    }
    others = [c for c, kind in table.kinds.items() if kind == "numbers" and c not in named]
    others = [c for c in others if c not in (*reserved, *ignored) and looks_like_stress(table, c)]
    suspects = [c for c in others if _is_set(table.frame[c])]
    choices: dict[str, Any] = {role: options.get(role) for role in _GATHERED}
    hidden = reserved | dict.fromkeys(suspects, "stress")
    register = gather(table, reserved=hidden, **choices, group="none", covariates=[])
    for column in [*suspects, *(c for c in others if c not in register.columns.values())]:
        if table.frame[column].nunique() > 1:
            raise _unnamed_stress(table, column)
    return register


def _unnamed_stress(table: Table, column: str) -> Question:
    split = "Put each stress in a column of numbers. " if table.kinds[column] == "text" else ""
    return Question(
        f"{table.place(column)}: this looks like a stress that differs between readings. {split}"
        f"Give its value in normal use as `use={column}=VALUE`, or pool all the units "
        f"with `stress={column}=none`.",
        "use",
    )


def _is_set(cells: pd.Series) -> bool:
    """Whether a column has the few values of a setting, and not the many of a reading."""
    return cells.nunique() <= len(cells) / 4


def _is_destructive(register: Register, assets: Sequence[Asset], named: bool) -> bool:
    """Whether each reading is of its own specimen. A column such as "Batch", with several readings
    at each age, does not name units unless the user says so."""
    column = register.columns.get("asset")
    if (column is None and len(assets) == 1) or not any(asset.signal.span for asset in assets):
        return True
    if column is None and all(
        words.holds(str(a.name), words.REPLICATE + _SPECIMEN) for a in assets
    ):
        # Columns such as "Rep 1" and "Rep 2", in which an age comes again at each stress.
        return any((np.diff(asset.signal.time) == 0).any() for asset in assets)
    if column is None or named or words.holds(column, words.ASSET):
        return False
    return bool(np.mean(np.concatenate([np.diff(a.signal.time) == 0 for a in assets])) > 1 / 3)


def _starts(register: Register, assets: Sequence[Asset], destructive: bool) -> FloatArray:
    """When each unit was new. Times are ages, unless they are dates or calendar years."""
    clock, firsts = register.clock, np.array([asset.signal.time[0] for asset in assets])
    stated = np.array([asset.start for asset in assets], float)
    dated = clock.calendar or (clock.unit == "years" and firsts.min() > 1800)
    if dated and destructive and np.isnan(stated).any():
        message = (
            "The specimens have dates but no ages. Give `installed`: when each was put on test."
        )
        raise Question(message, "installed")
    return np.where(np.isnan(stated), firsts if dated else 0.0, stated)


def _limit(assets: Sequence[Asset]) -> tuple[float, bool]:
    """The limit, and whether readings rise to it. Of two, it is the one that they move towards."""
    above, below = ({getattr(a, side) for a in assets} - {None} for side in ("above", "below"))
    if not above and not below:
        raise Question("At what reading does a unit fail? Give `above` or `below`.", "above")
    rising = bool(above)
    if above and below:
        time = np.concatenate([asset.signal.time for asset in assets])
        rising = (time - time.mean()) @ np.concatenate([a.signal.value for a in assets]) > 0
    limits, option = (above, "above") if rising else (below, "below")
    if len(limits) > 1:
        raise InputError(
            f"The units' limits run from {min(limits):g} to {max(limits):g}, but a population has "
            f"one. Give `{option}` as a number.",
            option,
        )
    return float(limits.pop()), bool(rising)


def _screened(assets: list[Asset], rising: bool, clock: Clock, notes: list[Note]) -> BoolArray:
    """Which readings are of a unit's first life, and are not outliers."""
    kept = []
    for asset, history in zip(assets, screen(tuple(assets), rising, clock), strict=True):
        notes += history.notes
        if len(history.kept) > 1:
            row = int(asset.signal.rows[history.kept[1][0]])
            message = "It was renewed here, so only its earlier readings are used."
            notes.append(Note("unused", message, asset.name, row))
        kept.append(np.zeros(len(asset.signal), bool))
        kept[-1][history.kept[0] if history.kept else slice(None)] = True
    return np.concatenate(kept)


def _elapsed(unit: IntArray, age: FloatArray) -> FloatArray:
    return np.where(np.diff(unit, prepend=-1) > 0, age, np.diff(age, prepend=0))


def _conditions(
    table: Table,
    stresses: Sequence[Stress],
    unit: IntArray,
    age: FloatArray,
    rows: IntArray,
    notes: list[Note],
) -> FloatArray:
    """The stresses at each reading. A stress typed once holds for the rest of its unit."""
    places, columns = table.rows.searchsorted(rows), []
    for stress in stresses:
        cells = table.numbers(stress.column, "stress")
        values, heads = cells[places], block_heads(np.isfinite(cells), cells)
        typed = cells[np.isfinite(cells)]
        unstated = ~pd.Series(np.isfinite(values)).groupby(unit).any()
        if heads is not None and unstated.mean() >= 0.5 and np.diff(typed).all():  # Merged cells.
            values = cells[heads][places]
            message = f"Rows with no {quoted(stress.column)} were given the one above."
            notes.append(Note("assumed", message))
        if np.isnan(values).any():
            filled = pd.Series(values).groupby(unit).ffill()
            values = filled.groupby(unit).bfill().to_numpy()
        aged = values[(age > 0) & np.isfinite(values)]
        # No time has passed at age zero, so the stress there, blank or not, does not matter.
        values = np.where(age > 0, values, aged[0] if len(aged) else np.nan)
        if (bad := ~np.isnan(values) & ~np.isfinite(stress.transform(values)) & (age > 0)).any():
            place = table.place(stress.column, rows[bad][0])
            raise InputError(
                f"{place}: {quoted(values[bad][0])} must be {stress.domain}.", "stress"
            )
        at_once = (np.diff(unit) == 0) & (np.diff(age) == 0)
        apart = np.abs(np.diff(values)) > np.ptp(aged if len(aged) else 0) / 20
        if (twice := at_once & apart).any():
            raise Question(
                f"{table.place(stress.column, rows[1:][twice][0])}: one unit has two stresses at "
                "one age. If names repeat at each level, give `asset` both columns. If each row "
                'is its own specimen, give `asset="none"`.',
                "asset",
            )
        columns.append(values)
    return np.array(columns).reshape(len(stresses), len(age)).T


def _check_size(
    table: Table, units: int, age: FloatArray, initial: float | None, destructive: bool
) -> None:
    fewest, noun = (_FEWEST_SPECIMENS, "specimen") if destructive else (_FEWEST_UNITS, "unit")
    if units < fewest:
        raise InputError(
            f"{table.source.name} has {counted(units, noun)} with readings, and a population needs "
            f"at least {fewest}. For the life of single assets, use assess.",
            "asset",
        )
    if not age.max() or (initial is None and not np.ptp(age)):
        raise InputError(
            f"{table.source.name} has readings at one age only, which cannot show wear. Add "
            "readings at other ages.",
            "time",
        )
