"""Tables of operating conditions, each on its own clock."""

from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.asset import Signal
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.tables.questions import counted, listed
from wearcast.tables.schema.auxiliary import loading
from wearcast.tables.schema.codes import split_signals
from wearcast.tables.schema.roles import quantities


def with_drivers(register: Register, drivers: Any, **reading: Any) -> Register:
    """The register with these drivers in place of any that it had.

    Every column of numbers but the time is a driver. Rows belong to an asset, to a group, or
    with neither to all; assets that share rows share the same `Signal` objects.
    """
    table = loading.load_auxiliary(drivers, register, "drivers", **reading)
    owners = loading.find_owners(table, register, "drivers")
    time = loading.time_column(table, register, "drivers", owners.columns)
    times = table.times_on(register.clock, time, "drivers")
    columns = quantities(table, [time, *owners.columns])
    if not columns:
        message = f"{table.source.name} has no numbers beside its times. Add a column per driver."
        raise InputError(message, "drivers")

    # The rows that are about all assets come first, and then those of each owner.
    by_owner: list[dict[str, Signal]] = [{} for _ in range(1 + len(owners.assets))]
    for column in columns:
        values, unit = table.numbers(column, "drivers"), table.units.get(column, "")
        signals = split_signals(1 + owners.codes, len(by_owner), times, values, table.rows, unit)
        for owned, signal in zip(by_owner, signals, strict=True):
            if len(signal):
                owned[column] = signal
    common, *by_owner = by_owner
    given = [common] * len(register.assets)
    for places, owned in zip(owners.assets, by_owner, strict=True):
        for at in places:
            given[at] = common | owned
    assets = tuple(replace(a, drivers=own) for a, own in zip(register.assets, given, strict=True))

    notes = [*register.notes, *owners.notes, Note("assumed", f"Took {listed(columns)} as drivers.")]
    notes += loading.table_notes(table, [time, *owners.columns, *columns])
    if undated := int((~np.isfinite(times)).sum()):
        message = f"{table.source.name}: skipped {counted(undated, 'row')} with no time."
        notes.append(Note("blank", message))
    notes += [Note("blank", "It has no drivers.", a.name) for a in assets if not a.drivers]
    sources = (*register.sources, *table.sources)
    return replace(register, assets=assets, notes=tuple(notes), sources=sources)
