"""Replacements, cleanings, calibrations and shutdowns, from a table, a sheet or a column."""

from collections.abc import Callable
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Event
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock, end_of_today
from wearcast.core.measures.units import factor
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.tables import words
from wearcast.tables.questions import NoRows, counted, quoted
from wearcast.tables.schema.auxiliary import loading
from wearcast.tables.schema.auxiliary.event_kinds import (
    EventSubjects,
    UnclearEvent,
    event_kind,
    logged_kinds,
    marked_kinds,
)
from wearcast.tables.schema.columns import best_matches, columns_of, is_keyword
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.table import Table


def events_column(table: Table, events: Any) -> str | None:
    """The column of the readings that `events` names, or by default the one headed "Event"."""
    if events is None:
        texts = columns_of(table, "text", "empty")
        headed = [column for column in texts if words.is_only(column, ("event", "events", "事件"))]
        return next((c for c in headed if any(map(event_kind, table.labels(c)[1]))), None)
    if not isinstance(events, str) or events == "-" or is_keyword(table, events, "none"):
        return None
    path = Path(events)
    if not table.matching(events) and (path.suffix or path.exists() or _sheet_named(table, events)):
        return None
    return None if path.is_file() else table.column(events, "events")


def with_events(
    register: Register, table: Table, layout: Layout, marks: str | None, events: Any, **reading: Any
) -> Register:
    """The register with the events in the column `marks`, or else those that `events` gives.

    By default, the workbook's sheet called "Events" is used too. Events that cannot undo the kind
    of wear that is measured are left out.
    """
    if marks is not None:
        register = _with_marked_events(register, table, layout, marks)
        if events is None:
            register = _with_note(register, "assumed", f"Took {quoted(marks)} as the events.")
    if events is None or marks is None:
        if sheet := _sheet_named(table, "events" if events is None else events):
            name = f"the sheet {quoted(sheet)}"
            reading |= {"sheet": sheet, "name": name}
            try:
                register = _with_logged_events(register, table.source.path, layout, **reading)
                register = _with_note(register, "assumed", f"Took {name} as the events.")
            except InputError as error:
                if events is not None or isinstance(error, UnclearEvent):
                    raise
                message = f"The sheet {quoted(sheet)} is not used. {error}"
                register = _with_note(register, "unused", message)
        elif events is not None and not (isinstance(events, str) and events.lower() == "none"):
            register = _with_logged_events(register, events, layout, **reading)

    value = layout.value_column
    if register.rising is False and words.holds(value, words.WALL):
        why = "of cleaning or calibration, which restores no wall"
        return _without_events(register, lambda e: e.kind in ("cleaning", "calibration"), why)
    if words.holds(value, words.WEAR) and not words.holds(value, ("drift",)):
        why = "of calibration, which undoes no wear"
        return _without_events(register, lambda e: e.kind == "calibration", why)
    return register


def _sheet_named(table: Table, name: Any) -> str | None:
    """The workbook's other sheet of this name, if it has one."""
    if not isinstance(name, str) or table.source.path is None:
        return None
    others = (title for title in table.form.sheets if title != table.form.sheet)
    return next((title for title in others if words.plain(title) == words.plain(name)), None)


def _subjects(register: Register, layout: Layout) -> EventSubjects:
    is_wall = layout.measures_wall(register.columns.get("limit", ""))
    return EventSubjects(register, layout.value_column, is_wall)


def _with_note(register: Register, kind: str, message: str) -> Register:
    return replace(register, notes=(*register.notes, Note(kind, message)))


def _with_logged_events(
    register: Register, source: Any, layout: Layout, **reading: Any
) -> Register:
    """The register with the events of a table: asset (or all), time, kind and a shutdown's end."""
    try:
        table = loading.load_auxiliary(source, register, "events", **reading)
    except NoRows:
        return _with_note(register, "blank", "No events are listed.")
    owners = loading.find_owners(table, register, "events")
    timed = [c for c in columns_of(table, besides=owners.columns) if table.kinds[c] != "text"]
    # "Stop" is an event's end only beside another time. Alone, it is when a shutdown began.
    stops = ("stop", "stopped") if best_matches(timed, words.WHEN + words.START) else ()
    end_columns = best_matches(timed, words.END, stops, words.DURATION)[:1]
    time = loading.time_column(table, register, "events", [*owners.columns, *end_columns])
    starts = table.times_on(register.clock, time, "events")
    ends = _ends(table, register.clock, starts, end_columns[0]) if end_columns else starts * np.nan
    used = [*owners.columns, time, *end_columns]
    free = columns_of(table, besides=used)
    subjects = _subjects(register, layout)
    kinds, kind_column, notes = logged_kinds(table, free, time, bool(end_columns), subjects)
    notes += loading.table_notes(table, [*used, kind_column])

    logs: list[list[Event]] = [[] for _ in register.assets]
    for at in np.flatnonzero(list(map(bool, kinds))):
        kind, owner = kinds[at], owners.codes[at]
        start, end, row = float(starts[at]), float(ends[at]), int(table.rows[at])
        if not np.isfinite(start):
            notes.append(Note("blank", f"{table.source.name}, row {row}: the event has no time."))
            continue
        for asset in owners.assets[owner] if owner >= 0 else range(len(logs)):
            added = 0.0
            if (counter := layout.counters.get(register.assets[asset].name)) is not None:
                added = _counter_offset(counter, start, table.place(time, row))
            if kind != "shutdown" or not end > start:
                logs[asset].append(Event(kind, start + added, row=row))
            if end > start:  # Any work that lasts is a shutdown too.
                logs[asset].append(Event("shutdown", start + added, end + added, row))
    if owners.assets and (owners.codes < 0).any():
        notes.append(Note("assumed", f"{table.source.name}: events with no asset apply to all."))
    known = {file.digest for file in register.sources} - {""}
    sources = (*register.sources, *(file for file in table.sources if file.digest not in known))
    return _attach(replace(register, sources=sources), logs, [*owners.notes, *notes])


def _with_marked_events(register: Register, table: Table, layout: Layout, column: str) -> Register:
    """The register with the events marked in a column: words, ticks, or the dates themselves."""
    dated = table.kinds[column] == "dates"
    codes, labels = table.labels(column, "events")
    label_kinds, notes = marked_kinds(table, column, labels, _subjects(register, layout))
    times = table.times_on(layout.clock, column)[layout.index] if dated else layout.times
    order = np.lexsort((times, layout.naming.codes))
    order = order[np.isfinite(times[order]) & (layout.naming.codes[order] >= 0)]
    index, times, assets = layout.index[order], times[order], layout.naming.codes[order]
    kinds = np.array([*label_kinds, ""], object)[codes[index]]
    # Unless restarts are marked too, a shutdown lasts until the next unmarked reading.
    down = (kinds == "shutdown") & (not dated and "restart" not in label_kinds)
    restarts = np.zeros(len(down), bool)
    restarts[1:] = down[:-1] & ~down[1:] & (np.diff(assets) == 0)
    logs: list[list[Event]] = [[] for _ in register.assets]
    for at in np.flatnonzero((kinds != "") | restarts):
        marked: list[Any] = [kinds[at], "restart" if restarts[at] else ""]
        row = int(table.rows[index[at]])
        logs[assets[at]] += [Event(kind, float(times[at]), row=row) for kind in marked if kind]
    return _attach(register, logs, notes)


def _ends(table: Table, clock: Clock, starts: FloatArray, column: str) -> FloatArray:
    """When each event ends, from a column of ends or of durations."""
    if words.holds(column, words.DURATION):
        durations, their_clock = table.times(column, "events")
        unit = their_clock.unit
        convertible = unit in words.AGE or not (unit or clock.calendar)
        ends = starts + durations * (factor(unit, clock.unit) if convertible else np.nan)
    else:
        ends = table.times_on(clock, column, "events")
    if (early := ends < starts).any():
        place = table.place(column, table.rows[early.argmax()])
        raise InputError(f"{place}: the event ends before it starts. Correct the times.", "events")
    return ends


def _counter_offset(stretches: FloatArray, count: float, place: str) -> float:
    """What to add to an event's `count`, given its asset's `stretches` from `Layout.counters`."""
    last_counts, offsets = stretches.T
    possible = offsets[count <= last_counts]
    if len(possible) > 1:
        raise InputError(
            f"{place}: the asset's counter was reset, and read {count:g} more than once. Mark the "
            'event in a column "Event" of the readings, or give times that count on.',
            "events",
        )
    return float(possible[0]) if len(possible) else 0.0


def _attach(register: Register, logs: list[list[Event]], notes: list[Note]) -> Register:
    """The register with each asset's log added to its events.

    Work dated after both today and every reading is only planned, so it renews nothing.
    """
    assets = tuple(
        replace(asset, events=_in_order([*asset.events, *log])) if log else asset
        for asset, log in zip(register.assets, logs, strict=True)
    )
    register = replace(register, assets=assets, notes=(*register.notes, *notes))
    if not register.clock.calendar:
        return register
    now = max(end_of_today(), *(asset.signal.time[-1] for asset in assets if len(asset.signal)))
    return _without_events(register, lambda e: e.kind != "shutdown" and e.time > now, "yet to come")


def _without_events(register: Register, unwanted: Callable[[Event], bool], why: str) -> Register:
    """The register without some events, and a note for each asset that had any."""
    assets, notes = list(register.assets), list(register.notes)
    for at, asset in enumerate(assets):
        if asset.events and (count := sum(map(unwanted, asset.events))):
            assets[at] = replace(asset, events=tuple(filterfalse(unwanted, asset.events)))
            notes.append(Note("skipped", f"Left out {counted(count, 'event')} {why}.", asset.name))
    return replace(register, assets=tuple(assets), notes=tuple(notes))


def _in_order(log: list[Event]) -> tuple[Event, ...]:
    """Events by time and without repeats. A restart ends the first open shutdown before it, and
    takes the place of any others."""
    unique = {(e.time, e.kind, -np.inf if e.end is None else e.end): e for e in reversed(log)}
    events: list[Event] = []
    open_shutdowns: list[int] = []
    for _, event in sorted(unique.items()):
        if str(event.kind) != "restart":
            if event.kind == "shutdown" and event.end is None:
                open_shutdowns.append(len(events))
            events.append(event)
        elif open_shutdowns:
            first, *repeats = open_shutdowns
            events[first] = replace(events[first], end=event.time)
            for repeat in reversed(repeats):
                del events[repeat]
            open_shutdowns = []
    return tuple(events)
