"""From a table to a degradation test: each reading's unit, age, value and stress."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.jobs.lifetime import stress_columns
from wearcast.jobs.lifetime.model.paths import Exposure
from wearcast.jobs.lifetime.stresses import Stress, varied_stresses
from wearcast.screening.history import History, screen
from wearcast.tables import words
from wearcast.tables.future_dates import check_register_dates
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import Question, counted
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import skipped_note
from wearcast.tables.schema.columns import columns_of, matching_columns
from wearcast.tables.schema.gathering import gather
from wearcast.tables.table import Table

_FEWEST_UNITS, _FEWEST_SPECIMENS = 3, 6
_SPECIMEN = (*words.REPLICATE, "specimen", "sample", "coupon")
_GATHER_OPTIONS = ("asset", "time", "value", "above", "below", "installed")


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
        is_first = np.diff(self.unit, prepend=-1) > 0
        elapsed = np.where(is_first, self.age, np.diff(self.age, prepend=0))
        return Exposure(self.unit, self.value, elapsed, self.regressors(self.conditions))

    @cached_property
    def unit_conditions(self) -> FloatArray:
        """Each unit's stresses, averaged over its time on test. NaN for one that had none."""
        elapsed, firsts = self.exposure.elapsed[:, None], self.exposure.firsts
        with np.errstate(invalid="ignore"):
            sums = np.add.reduceat(elapsed * self.conditions, firsts)
            return sums / np.add.reduceat(elapsed, firsts)

    def regressors(self, conditions: FloatArray) -> FloatArray:
        """Conditions as the regressors of the log acceleration factor."""
        regressors = np.array(conditions, float)
        for at, stress in enumerate(self.stresses):
            regressors[..., at] = stress.transform(regressors[..., at])
        return regressors


def read_test(source: Any, options: Mapping[str, Any]) -> DegradationTest:
    table = load(source, **picked(ReadingOptions, options))
    stresses, ignored = stress_columns.named_stresses(table, options)
    register = _gather(table, options, [stress.column for stress in stresses], ignored)
    check_register_dates(register, remedy="give each reading's age in place of its date")
    assets, notes = [asset for asset in register.assets if len(asset.signal)], list(register.notes)
    destructive = _is_destructive(register, assets, options["asset"] is not None)
    readings = _readings(assets, register.clock, destructive)
    limit, rising = _limit(assets)
    names = [asset.name for asset in assets]
    if destructive:
        if "asset" not in register.columns or len(readings) > len(assets):
            names = [f"row {row}" for row in readings["row"]]
            notes.append(Note("assumed", "Took each reading as a specimen of its own."))
        readings["unit"] = np.arange(len(readings))
    unit, age, value, rows = (readings[name].to_numpy() for name in readings)
    if (age < 0).any():
        place = table.place(register.columns.get("time", "time"), rows[age < 0][0])
        message = "it is before the test began. Correct it, or `installed`."
        raise InputError(f"{place}: {message}", "time")

    # Beside a named stress, a column such as an oven's number would only repeat it.
    if not stresses:
        for column in columns_of(table, besides=[*register.columns.values(), *ignored]):
            if stress_columns.acts_like_stress(table, column, readings):
                raise stress_columns.stress_question(table, column)
    columns = [stress_columns.stress_values(table, each, readings, notes) for each in stresses]
    conditions = np.reshape(columns, (len(stresses), len(age))).T

    kept = np.isfinite(conditions).all(axis=1)
    notes += skipped_note(rows[~kept], "with a blank stress", "reading")
    if not destructive:
        histories = screen(assets, rising, register.clock)
        value = np.concatenate([_first_life(each, limit, rising, notes) for each in histories])
        kept &= np.isfinite(value)
    initial, when_new = options["initial"], value[kept & (age == 0)]
    # Readings that are all the same at age zero are a definition, and say nothing of the noise.
    if len(when_new) > 1 and not np.ptp(when_new) and initial in (None, when_new[0]):
        initial, kept = float(when_new[0]), kept & (age > 0)
    used, unit = np.unique(unit[kept], return_inverse=True)
    _check_size(table, len(used), age[kept], initial, destructive)
    varied = varied_stresses(stresses, conditions[kept & (age > 0)])
    return DegradationTest(
        register,
        [names[at] for at in used],
        unit,
        age[kept],
        value[kept],
        conditions[kept][:, varied],
        [stresses[at] for at in varied],
        limit,
        rising,
        initial,
        cited(notes, register.sources),
    )


def _gather(
    table: Table, options: Mapping[str, Any], stresses: list[str], ignored: list[str]
) -> Register:
    """The register. A column that is headed like a stress and was not named is asked about."""
    given = {option: options[option] for option in _GATHER_OPTIONS}
    named = matching_columns(table, *(each for each in given.values() if isinstance(each, str)))
    free = columns_of(table, "numbers", besides=[*named, *stresses, *ignored])
    suspects = [column for column in free if stress_columns.looks_like_stress(table, column)]
    # One with the few values of a setting is a stress. One with many may be the readings.
    settings = [c for c in suspects if table.frame[c].nunique() <= len(table.rows) / 4]
    reserved = dict.fromkeys(stresses + settings, "stress")
    register = gather(table, reserved=reserved, **given, group="none", covariates=[])
    for column in [*settings, *(c for c in suspects if c not in register.columns.values())]:
        if table.frame[column].nunique() > 1:
            raise stress_columns.stress_question(table, column)
    return register


def _is_destructive(register: Register, assets: Sequence[Asset], asset_given: bool) -> bool:
    """Whether each reading is of its own specimen. A column such as "Batch", with several readings
    at each age, does not name units unless the user says so."""
    column = register.columns.get("asset")
    if (column is None and len(assets) == 1) or not any(asset.signal.span for asset in assets):
        return True
    repeats_age = np.concatenate([np.diff(asset.signal.time) == 0 for asset in assets])
    if column is None:
        # In columns such as "Rep 1" and "Rep 2", an age comes again at each stress.
        return all(words.holds(str(a.name), _SPECIMEN) for a in assets) and bool(repeats_age.any())
    names_units = asset_given or words.holds(column, words.ASSET)
    return not names_units and bool(repeats_age.mean() > 1 / 3)


def _readings(assets: Sequence[Asset], clock: Clock, destructive: bool) -> pd.DataFrame:
    """A row per reading. Times are ages, unless they are dates or calendar years."""
    signals = [asset.signal for asset in assets]
    firsts = np.array([signal.time[0] for signal in signals])
    stated = np.array([asset.start for asset in assets], float)
    dated = clock.calendar or (clock.unit == "years" and firsts.min() > 1800)
    if dated and destructive and np.isnan(stated).any():
        raise Question(
            "The specimens have dates but no ages. Give `installed`: when each was put on test.",
            "installed",
        )
    starts = np.where(np.isnan(stated), firsts if dated else 0.0, stated)
    unit = np.repeat(np.arange(len(signals)), [len(signal) for signal in signals])
    age = np.concatenate([signal.time for signal in signals]) - starts[unit]
    value = np.concatenate([signal.value for signal in signals])
    row = np.concatenate([signal.rows for signal in signals])
    return pd.DataFrame({"unit": unit, "age": age, "value": value, "row": row})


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


def _first_life(history: History, limit: float, rising: bool, notes: list[Note]) -> FloatArray:
    """A unit's readings, with NaN for outliers and for those of later lives.

    An unrefuted code past the limit is a failure. It stands in at the limit, or at the unit's
    straight trend if that is further on, so that it cannot slow the fitted wear.
    """
    name, signal, code = history.asset.name, history.asset.signal, history.unrefuted_past_limit
    first, *later = history.kept or [np.arange(len(signal))]
    values, life, sign = np.full(len(signal), np.nan), signal.select(first), 1 if rising else -1
    values[first] = life.value
    notes += history.notes
    if later:
        message = "It was renewed here, so only its earlier readings are used."
        notes.append(Note("unused", message, name, int(signal.rows[later[0][0]])))
    elif code and sign * (code.value.item() - limit) >= 0:
        rate = (life.value[-1] - life.value[0]) / (life.span or np.inf)
        trend = life.value[-1] + rate * (code.time.item() - life.time[-1])
        level = sign * max(sign * limit, sign * trend)
        values[(signal.time == code.time) & (signal.value == code.value)] = level
        message = (
            f"No later reading refutes {code.value.item():g}, so the unit counts as failed, with "
            f"{level:.4g} in its place. Delete the row if it is no measurement."
        )
        notes.append(Note("unrefuted", message, name, code.rows.item()))
    return values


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
