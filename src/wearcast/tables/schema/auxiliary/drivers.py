"""Tables of operating conditions, each on its own clock."""

from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.asset import Signal
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.tables.questions import counted, listed
from wearcast.tables.schema.auxiliary.loading import (
    find_owners,
    load_auxiliary,
    notes_on,
    time_column,
)
from wearcast.tables.schema.readings.signals import split_signals
from wearcast.tables.schema.roles import quantities


def with_drivers(register: Register, drivers: Any, **reading: Any) -> Register:
    """The register with these drivers in place of any that it had.

    Every column of numbers but the time is a driver. Rows belong to an asset, to a group, or
    with neither to all; assets that share rows share the same `Signal` objects.
    """
    table = load_auxiliary(drivers, register, "drivers", **reading)
    owned = find_owners(table, register, "drivers")
    time = time_column(table, register, "drivers", owned.columns)
    times = table.times_on(register.clock, time, "drivers")
    columns = quantities(table, [time, *owned.columns])
    if not columns:
        message = f"{table.source.name} has no numbers beside its times. Add a column per driver."
        raise InputError(message, "drivers")

    shared = len(owned.assets)
    codes = np.where(owned.codes < 0, shared, owned.codes)
    sets: list[dict[str, Signal]] = [{} for _ in range(shared + 1)]
    for column in columns:
        values, unit = table.numbers(column, "drivers"), table.units.get(column, "")
        signals = split_signals(codes, shared + 1, times, values, table.rows, unit)
        for found, signal in zip(sets, signals, strict=True):
            if len(signal):
                found[column] = signal
    given = [sets[shared]] * len(register.assets)
    for places, found in zip(owned.assets, sets, strict=False):
        for at in places:
            given[at] = sets[shared] | found

    assets = tuple(replace(a, drivers=own) for a, own in zip(register.assets, given, strict=True))
    notes = [*owned.notes, Note("assumed", f"Took {listed(columns)} as drivers.")]
    notes += notes_on(table, [time, *owned.columns, *columns])
    if timeless := int((~np.isfinite(times)).sum()):
        notes.append(
            Note("blank", f"{table.source.name}: skipped {counted(timeless, 'row')} with no time.")
        )
    notes += [Note("blank", "It has no drivers.", a.name) for a in assets if not a.drivers]
    sources = (*register.sources, *table.sources)
    return replace(register, assets=assets, notes=(*register.notes, *notes), sources=sources)
