"""Each exchanger's record of fouling resistance, and the register that is made of them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.measures.units import convert, factor, quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.fouling.datasheet.equipment import LARGEST_RF, RF_UNIT, Datasheet, Exchanger, Rig
from wearcast.jobs.fouling.heat.resistance import (
    STATES,
    Resistance,
    from_column,
    from_tags,
    from_wall,
)
from wearcast.jobs.fouling.historian.splitting import ExchangerRows, split_export
from wearcast.tables.questions import counted
from wearcast.tables.table import Table

_PERIODS = 730  # Ample for a trend, and each period's median is all but free of sensor noise.
_FAR_PAST_LIMIT = 20  # No exchanger is run for long at this many times its limit.
# A gap in the record is long if it is this share of the record, and this many usual steps.
_GAP_SHARE, _GAP_STEPS = 0.005, 20


@dataclass(frozen=True, eq=False)
class ExchangerRecord:
    """The `time` and the `resistance` in each of an exchanger's `rows` of the file."""

    sheet: Datasheet
    time: FloatArray
    rows: IntArray
    resistance: Resistance

    @property
    def known(self) -> IntArray:
        """The places of the rows that show whether it was running or shut down."""
        return np.flatnonzero(np.isin(self.resistance.state, ("running", "shutdown")))

    def shutdowns(self) -> list[Event]:
        """Each lasts from its first idle row until the next running one, or the last row."""
        time, known = self.time, self.known
        change = np.diff((~self.resistance.running[known]).astype(int), prepend=0, append=0)
        starts, ends = known[change[:-1] > 0], np.append(known, known[-1])[change < 0]
        return [
            Event("shutdown", time[start], time[end], int(self.rows[start]), detected=True)
            for start, end in zip(starts, ends, strict=True)
            if time[end] > time[start]
        ]

    def notes(self, clock: Clock) -> list[Note]:
        """What was assumed, which rows were left out, and any long gap while it was running."""
        sheet, resistance = self.sheet, self.resistance
        notes = [no_plan_note(sheet.error)] if sheet.error else []
        notes += [*sheet.notes, *resistance.notes]
        if resistance.fault.message:
            notes.append(Note("biased_meter", resistance.fault.message))
        for state, cause in STATES.items():
            if len(rows := self.rows[resistance.state == state]):
                message = f"Left out {counted(len(rows), 'row')} {cause}. This is the first."
                notes.append(Note(state, message, row=int(rows[0])))
        time, running = self.time[self.known], resistance.running[self.known]
        gaps = np.diff(time)
        long = max(_GAP_SHARE * np.ptp(time), _GAP_STEPS * np.median(gaps)) if len(gaps) else 0
        for gap in np.flatnonzero((gaps > long) & running[:-1]):
            start, end = clock.text(time[gap]), clock.text(time[gap + 1])
            message = (
                f"Nothing usable was recorded from {start} to {end}. Unless it is a declared "
                "shutdown, it counts as running."
            )
            notes.append(Note("assumed", message))
        return notes


def read_historian(
    table: Table, sheets: Sequence[Datasheet], options: Mapping[str, Any]
) -> tuple[Register, dict[Hashable, ExchangerRecord]]:
    """A register whose signals are fouling resistances, and the record behind each, by name.

    An exchanger whose rows give no Rf has no readings and no record. That is an error only if it
    holds for them all.
    """
    register, exchangers = split_export(table, sheets, options)
    clock, above = register.clock, options["above"]
    as_of = np.inf if options["as_of"] is None else clock.number(options["as_of"], "as_of")
    records, errors = {}, {}
    for asset, exchanger in zip(register.assets, exchangers, strict=True):
        try:
            record = _record(exchanger, register, as_of)
            if above is None:
                _check_unit(record)
            records[asset.name] = record
        except InputError as error:
            errors[asset.name] = error
    if not records:
        raise next(iter(errors.values()))
    unit, *other_units = (record.resistance.unit for record in records.values())
    if not all(same_unit(unit, other) for other in other_units):
        unit = RF_UNIT
        for name, record in records.items():
            rf = record.resistance.rf * factor(record.resistance.unit, unit, f"The Rf of {name}")
            records[name] = replace(record, resistance=replace(record.resistance, rf=rf, unit=unit))

    assets, notes = [], [Note("not_assessed", str(error), name) for name, error in errors.items()]
    for found, exchanger in zip(register.assets, exchangers, strict=True):
        name, limit = found.name, _limit(above, exchanger.sheet, unit)
        if above is None and found.above is not None:  # The table has a column of limits.
            limit = min(limit or np.inf, convert(found.above, register.unit, unit))
        signal, events = Signal.of([], [], unit), found.events
        if name in records:
            signal, events = _signal_and_events(records[name], events, clock)
            subject = name if len(exchangers) > 1 else None
            notes += [replace(note, asset=subject) for note in records[name].notes(clock)]
        # Each exchanger is a group of its own, so that it learns only from its own past cycles.
        assets.append(Asset(name, signal, above=limit, group=name, events=events))
    files = dict.fromkeys(sheet.source for sheet in sheets if sheet.source.path)
    register = replace(
        register,
        assets=tuple(assets),
        rising=True,
        columns={"value": "Fouling resistance", **register.columns},
        unit=unit,
        notes=(*register.notes, *notes),
        sources=(*register.sources, *files),
    )
    return register, records


def no_plan_note(error: InputError, name: Hashable | None = None) -> Note:
    """The note for an exchanger whose prices cannot be used, while the others go on."""
    return Note("not_assessed", f"{error} So it has no cleaning plan.", name)


def _record(exchanger: ExchangerRows, register: Register, as_of: float) -> ExchangerRecord:
    """Rows after `as_of` are left out first, so that they inform neither states nor the balance."""
    table, sheet, equipment = exchanger.table, exchanger.sheet, exchanger.sheet.equipment
    kept = exchanger.time <= as_of
    if not kept.any() and as_of < np.inf:
        message = f"{table.source.name} has no row up to {register.clock.text(as_of)}."
        raise InputError(message, "as_of")
    index = exchanger.index[kept]
    if exchanger.ready_rf is not None:
        resistance = from_column(table, str(equipment), exchanger.ready_rf[kept], register.unit)
    elif isinstance(equipment, str):
        column = table.column(equipment, "exchanger")
        rf = table.numbers(column, "exchanger")[index]
        resistance = from_column(table, column, rf, table.units.get(column, ""))
    elif isinstance(equipment, Exchanger):
        resistance = from_tags(table, index, equipment)
    elif isinstance(equipment, Rig):
        resistance = from_wall(table, index, equipment)
    else:
        message = "The exchanger file gives no tags for it. Add them."
        raise sheet.error or InputError(message, "exchanger")
    return ExchangerRecord(sheet, exchanger.time[kept], table.rows[index], resistance)


def _signal_and_events(
    record: ExchangerRecord, logged: Sequence[Event], clock: Clock
) -> tuple[Signal, tuple[Event, ...]]:
    """What the forecast is made from: Rf while running, and the cleanings and shutdowns."""
    # Whatever a log calls the work, the exchanger comes back cleaner.
    logged = [e if e.kind == "shutdown" else replace(e, kind="cleaning") for e in logged]
    events = tuple(sorted([*logged, *record.shutdowns()], key=lambda event: event.time))
    resistance, running = record.resistance, record.resistance.running
    rf = Signal(record.time[running], resistance.rf[running], record.rows[running], resistance.unit)
    day = 1 / clock.days_per_unit if clock.days_per_unit else np.inf
    rf = _period_medians(rf, events, longest=day)
    return rf.select(np.lexsort((rf.value, rf.time))), events


def _period_medians(signal: Signal, events: Sequence[Event], longest: float) -> Signal:
    """A long signal as medians over periods of at most `longest`, none of which spans an event.

    The events, which are in order of time, cut the signal into runs. Each run is cut evenly.
    """
    if len(signal) < 2 * _PERIODS or not signal.span:
        return signal
    time, width = signal.time, min(signal.span / _PERIODS, longest)
    run = np.searchsorted([event.time for event in events], time, "right")
    first, stop = run.searchsorted(run), run.searchsorted(run, "right")
    start, length = time[first], time[stop - 1] - time[first]
    # Even a short run gets a few periods, so that a cleaning just before it can be seen.
    count = np.maximum(np.round(length / width), np.clip((stop - first) // 4, 1, 3))
    period = np.minimum((time - start) * count // np.where(length > 0, length, 1), count - 1)
    readings = pd.DataFrame({"time": time, "value": signal.value, "row": signal.rows})
    summary = {"time": "median", "value": "median", "row": "first"}
    medians = readings.groupby([run, period]).agg(summary)
    time, value, rows = (medians[name].to_numpy(copy=True) for name in summary)
    return Signal(time, value, rows, signal.unit)


def _check_unit(record: ExchangerRecord) -> None:
    """Ask if a ready column is far too large to be compared with the file's limit in m²K/W.

    A column that names no unit is taken to be in m²K/W too.
    """
    resistance, limit = record.resistance, record.sheet.limit
    if limit is None or isinstance(record.sheet.equipment, Exchanger | Rig):
        return
    rf = resistance.rf[resistance.running]
    usual = np.median(rf) * factor(resistance.unit, RF_UNIT, "Rf", "above")
    if usual > min(LARGEST_RF, _FAR_PAST_LIMIT * limit):
        raise InputError(
            f"What unit is {resistance.method} in? It reaches {rf.max():.3g}, and the limit is "
            f'{limit:g} m²K/W. Put the unit in its header, as in "Rf (m2K/kW)" or '
            '"Rf (10^-4 m2K/W)", or give the limit in that unit as `above`.',
            "above",
        )


def _limit(above: float | None, sheet: Datasheet, unit: str) -> float | None:
    """The limit in `unit`. The option `above` is in that unit, and the file's limit in m²K/W."""
    if above is None:
        return None if sheet.limit is None else sheet.limit / factor(unit, RF_UNIT, "Rf", "above")
    known_unit = quantity_of(unit) == "fouling resistance"
    largest = LARGEST_RF / factor(unit, RF_UNIT) if known_unit else np.inf
    if not isinstance(above, Real) or not 0 < float(above) < largest:
        message = f"{above} cannot be a limit of fouling resistance in {unit or 'any unit'}."
        raise InputError(message, "above")
    return above
