"""A historian's export understood: one asset whose signal is its fouling resistance."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.core.errors import InputError
from wearcast.core.register import Register
from wearcast.core.units import factor, quantity_of
from wearcast.jobs.fouling import operating
from wearcast.jobs.fouling.datasheet import LARGEST_RESISTANCE, Datasheet, Exchanger, Rig
from wearcast.jobs.fouling.resistance import Resistance, from_column, from_tags, from_wall
from wearcast.tables import words
from wearcast.tables.questions import listed
from wearcast.tables.schema.events import with_events
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.roles import named, quantities, the_one, time_columns
from wearcast.tables.table import Table

_RF = "Fouling resistance"
_RF_WORDS = ("rf", "fouling", "resistance", "热阻")


@dataclass(frozen=True, eq=False)
class Historian:
    """`time` and `resistance` have a value for each dated row, in order of time. `days` is the
    length of one unit of time, where that is known."""

    register: Register
    time: FloatArray
    resistance: Resistance
    days: float | None


def read_historian(
    table: Table,
    sheet: Datasheet,
    *,
    time: str | None,
    value: str | None,
    above: float | None,
    events: Any,
    as_of: Any,
) -> Historian:
    _refuse_several(table)
    time = time or sheet.time
    column = table.column(time, "time") if time else the_one(table, time_columns(table), "time")
    times, clock = table.times(column, "time")
    until = np.inf if as_of is None else clock.numbers(as_of)[0]
    order = np.argsort(times, kind="stable")
    order = order[times[order] <= until]
    if not len(order):
        raise InputError(f"{table.source.name} has no row up to {as_of}.", "as_of")
    times, whole = times[order], table
    table = replace(table, frame=table.frame.iloc[order], rows=table.rows[order])
    found = _resistance(table, sheet, value, column)
    limit = _limit(above, sheet, found.unit)
    register = _as_register(whole, column, sheet.name or "Exchanger", events, limit)
    [asset], running = register.assets, found.state == "running"
    # Whatever a log calls it, the exchanger comes back cleaner.
    logged = [e if e.kind == "shutdown" else replace(e, kind="cleaning") for e in asset.events]
    stops = operating.shutdowns(times, found.state, table.rows)
    every = tuple(sorted([*logged, *stops], key=lambda event: event.time))
    signal = Signal(times[running], found.rf[running], table.rows[running], found.unit)
    days = clock.days_per_unit
    signal = operating.period_medians(signal, every, 1 / days if days else np.inf)
    signal = signal.select(np.lexsort((signal.value, signal.time)))
    notes = [*found.notes, *operating.row_notes(times, found.state, table.rows, clock)]
    register = replace(
        register,
        assets=(replace(asset, signal=signal, events=every),),
        unit=found.unit,
        notes=(*register.notes, *sheet.notes, *notes),
        sources=(*register.sources, *([sheet.source] if sheet.source.path else [])),
    )
    return Historian(register, times, found, days)


def _resistance(table: Table, sheet: Datasheet, value: str | None, time: str) -> Resistance:
    if value is None and isinstance(sheet.equipment, Exchanger):
        return from_tags(table, sheet.equipment)
    if value is None and isinstance(sheet.equipment, Rig):
        return from_wall(table, sheet.equipment)
    if value is not None:
        return from_column(table, table.column(value, "value"))
    # A soft sensor's prediction goes on where the measured column beside it stops.
    columns = quantities(table, [time])
    found = [name for name in columns if name.endswith("_predicted")] or named(columns, _RF_WORDS)
    if not found and len(columns) != 1:
        raise InputError(
            f"{table.source.name} has no column of fouling resistance. Name it with --value, or "
            "map the tags with --exchanger; `wearcast example fouling` writes such a file.",
            "exchanger",
        )
    return from_column(table, the_one(table, found or columns, "value"))


def _refuse_several(table: Table) -> None:
    for column in table.kinds:
        if words.is_only(column, words.ASSET) and 1 < len(names := table.labels(column)[1]) < len(
            table.rows
        ):
            raise InputError(
                f"{table.place(column)}: it names {listed(names)}, but this job takes one "
                "exchanger. Keep one in the file, or forecast them all with `wearcast assess`."
            )


def _limit(above: float | None, sheet: Datasheet, unit: str) -> float | None:
    """`above` is in the resistance's own unit, and the file's limit in m²K/W."""
    if above is None:
        return None if sheet.limit is None else sheet.limit / factor(unit, "m²K/W", "Rf")
    known = quantity_of(unit) == "fouling resistance"
    largest = LARGEST_RESISTANCE / factor(unit, "m²K/W") if known else np.inf
    if not isinstance(above, Real) or not 0 < float(above) < largest:
        raise InputError(
            f"{above} cannot be a limit of fouling resistance in {unit or 'any unit'}.", "above"
        )
    return above


def _as_register(table: Table, time: str, name: str, events: Any, limit: float | None) -> Register:
    """A register of one asset with the table's clock, events and notes, and stand-in readings."""
    marks = table.matching(events) if isinstance(events, str) else []
    kinds = {column: table.kinds[column] for column in (time, *marks)}
    kinds[_RF] = "numbers"
    narrow = replace(table, frame=table.frame.assign(**{_RF: 0.0})[list(kinds)], kinds=kinds)
    column = events if marks else None
    register = gather(narrow, asset="none", time=time, value=_RF, above=limit, events=column)
    register = replace(register, assets=(replace(register.assets[0], name=name),), rising=True)
    if events is None or marks:
        return register
    return with_events(register, events, dayfirst=table.dayfirst)
