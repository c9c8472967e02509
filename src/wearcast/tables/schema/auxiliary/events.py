"""Replacements, cleanings, calibrations and shutdowns, from a table, a sheet or a column."""

from collections.abc import Callable, Hashable, Mapping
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
from wearcast.tables.schema.auxiliary.event_words import event_kind, logged_kinds, marked_kinds
from wearcast.tables.schema.auxiliary.loading import (
    find_owners,
    load_auxiliary,
    notes_on,
    time_column,
)
from wearcast.tables.schema.columns import best_matches, is_keyword
from wearcast.tables.schema.readings.chronology import on_counter
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.table import Table


def events_column(table: Table, events: Any) -> str | None:
    """The column of the readings that `events` names, or by default the one headed "Event"."""
    if events is None:
        headed = [c for c in table.kinds if words.is_only(c, ("event", "events", "事件"))]
        worded = [column for column in headed if table.kinds[column] in ("text", "empty")]
        return next((c for c in worded if any(map(event_kind, table.labels(c)[1]))), None)
    if not isinstance(events, str) or events == "-" or is_keyword(table, [events], "none"):
        return None
    if not table.matching(events) and (
        Path(events).suffix or Path(events).exists() or _sheet(table, events)
    ):
        return None
    return None if Path(events).is_file() else table.column(events, "events")


def with_events(
    register: Register, table: Table, layout: Layout, marks: str | None, events: Any, **reading: Any
) -> Register:
    """The register with the events in the column `marks`, or else those that `events` gives.

    By default, the workbook's sheet called "Events" is used too.
    """
    if marks is not None:
        register = _with_marked_events(register, table, layout, marks)
        if events is None:
            register = _noted(register, "assumed", f"Took {quoted(marks)} as the events.")
    sheet = _sheet(table, "events" if events is None else events)
    if sheet and (marks is None or events is None):
        try:
            register = _with_event_table(
                register,
                table.source.path,
                layout.counters,
                name=f"the sheet {quoted(sheet)}",
                **reading | {"sheet": sheet},
            )
            register = _noted(register, "assumed", f"Took the sheet {quoted(sheet)} as the events.")
        except InputError as error:
            if events is not None:
                raise
            register = _noted(register, "unused", f"The sheet {quoted(sheet)} is not used. {error}")
    elif (
        marks is None
        and events is not None
        and not (isinstance(events, str) and events.lower() == "none")
    ):
        register = _with_event_table(register, events, layout.counters, **reading)
    value = layout.reading_columns[0].value
    if register.rising is False and words.holds(value, words.WALL):
        return without_cleanings(register)
    if words.holds(value, words.WEAR) and not words.holds(value, ("drift",)):
        return _without(
            register, lambda e: e.kind == "calibration", "of calibration, which undoes no wear"
        )
    return register


def _sheet(table: Table, name: Any) -> str | None:
    """The workbook's other sheet of this name, if it has one."""
    if not isinstance(name, str) or table.source.path is None:
        return None
    others = (title for title in table.form.sheets if title != table.form.sheet)
    return next((title for title in others if words.plain(title) == words.plain(name)), None)


def _noted(register: Register, kind: str, message: str) -> Register:
    return replace(register, notes=(*register.notes, Note(kind, message)))


def _with_event_table(
    register: Register,
    events: Any,
    counters: Mapping[Hashable, FloatArray] | None = None,
    **reading: Any,
) -> Register:
    """The register with the events of a table: asset (or all), time, kind and a shutdown's end."""
    try:
        table = load_auxiliary(events, register, "events", **reading)
    except NoRows:
        return _noted(register, "blank", "No events are listed.")
    owned = find_owners(table, register, "events")
    free = [column for column in table.kinds if column not in owned.columns]
    timed = [column for column in free if table.kinds[column] != "text"]
    stops = (
        ("stop", "stopped") if best_matches(timed, words.DATE + words.TIME + words.START) else ()
    )
    ending = best_matches(timed, words.END, stops, words.DURATION)[:1]
    time = time_column(table, register, "events", [*owned.columns, *ending])
    times = table.times_on(register.clock, time, "events")
    ends = _ends(table, register.clock, times, ending[0]) if ending else times * np.nan
    kinds, worded, notes = logged_kinds(
        table, [c for c in free if c not in (time, *ending)], time, bool(ending)
    )
    notes += notes_on(table, [*owned.columns, time, *ending, worded])

    logs: list[list[Event]] = [[] for _ in register.assets]
    listing = zip(
        kinds, times.tolist(), ends.tolist(), table.rows.tolist(), owned.codes, strict=True
    )
    for kind, start, end, row, code in listing:
        if kind and not np.isfinite(start):
            notes.append(Note("blank", f"{table.source.name}, row {row}: the event has no time."))
        elif kind:
            for at in owned.assets[code] if code >= 0 else range(len(logs)):
                counter = (counters or {}).get(register.assets[at].name)
                added = 0 if counter is None else on_counter(counter, start, table.place(time, row))
                logs[at] += _spanning(kind, start + added, end + added, row)
    if owned.assets and (owned.codes < 0).any():
        notes.append(Note("assumed", f"{table.source.name}: events with no asset apply to all."))
    listed_already = {source.digest for source in register.sources} - {""}
    new = [source for source in table.sources if source.digest not in listed_already]
    register = replace(register, sources=(*register.sources, *new))
    return _attached(register, logs, [*owned.notes, *notes])


def _with_marked_events(register: Register, table: Table, layout: Layout, column: str) -> Register:
    """The register with the events marked in a column: words, ticks, or the dates themselves."""
    dated = table.kinds[column] == "dates"
    codes, labels = table.labels(column, "events")
    kinds, notes = marked_kinds(table, column, labels)
    times = table.times_on(layout.clock, column)[layout.index] if dated else layout.times
    order = np.lexsort((times, layout.naming.codes))
    order = order[np.isfinite(times[order]) & (layout.naming.codes[order] >= 0)]
    index, times, assets = layout.index[order], times[order], layout.naming.codes[order]
    held = np.array([*kinds, ""], object)[codes[index]]
    # Unless restarts are marked too, a shutdown lasts until the next unmarked reading.
    down = (held == "shutdown") & (not dated and "restart" not in kinds)
    restarts = np.append(False, down[:-1] & (np.diff(assets) == 0))[: len(down)] & ~down
    logs: list[list[Event]] = [[] for _ in register.assets]
    for at in np.flatnonzero((held != "") | restarts):
        marked: list[Any] = [held[at], "restart" if restarts[at] else ""]
        row = int(table.rows[index[at]])
        logs[assets[at]] += [Event(kind, float(times[at]), row=row) for kind in marked if kind]
    return _attached(register, logs, notes)


def _ends(table: Table, clock: Clock, starts: FloatArray, column: str) -> FloatArray:
    """When each event ends, from a column of ends or of durations."""
    if words.holds(column, words.DURATION):
        spans, own = table.times(column, "events")
        known = own.unit in words.AGE or not (own.unit or clock.calendar)
        ends = starts + spans * (factor(own.unit, clock.unit) if known else np.nan)
    else:
        ends = table.times_on(clock, column, "events")
    if (early := ends < starts).any():
        place = table.place(column, table.rows[early.argmax()])
        raise InputError(f"{place}: the event ends before it starts. Correct the times.", "events")
    return ends


def _spanning(kind: Any, start: float, end: float, row: int) -> list[Event]:
    """Work that lasts is a shutdown too."""
    events = [] if kind == "shutdown" and end > start else [Event(kind, start, row=row)]
    return [*events, Event("shutdown", start, end, row)] if end > start else events


def _attached(register: Register, logs: list[list[Event]], notes: list[Note]) -> Register:
    """Work dated after both today and every reading is only planned, so it renews nothing."""
    pairs = zip(register.assets, logs, strict=True)
    assets = tuple(
        replace(a, events=_in_order([*a.events, *log])) if log else a for a, log in pairs
    )
    register = replace(register, assets=assets, notes=(*register.notes, *notes))
    if not register.clock.calendar:
        return register
    now = max(end_of_today(), *(asset.signal.time[-1] for asset in assets if len(asset.signal)))
    return _without(register, lambda e: e.kind != "shutdown" and e.time > now, "yet to come")


def without_cleanings(register: Register) -> Register:
    """The register of a wall, which only a replacement renews."""
    why = "of cleaning or calibration, which restores no wall"
    return _without(register, lambda e: e.kind in ("cleaning", "calibration"), why)


def _without(register: Register, unwanted: Callable[[Event], bool], why: str) -> Register:
    assets, notes = list(register.assets), list(register.notes)
    for at, asset in enumerate(assets):
        if asset.events and (count := sum(map(unwanted, asset.events))):
            assets[at] = replace(asset, events=tuple(filterfalse(unwanted, asset.events)))
            notes.append(Note("skipped", f"Left out {counted(count, 'event')} {why}.", asset.name))
    return replace(register, assets=tuple(assets), notes=tuple(notes))


def _in_order(log: list[Event]) -> tuple[Event, ...]:
    """Events by time and without repeats, each restart closing the shutdown before it."""
    unique = {(e.time, e.kind, -np.inf if e.end is None else e.end): e for e in reversed(log)}
    events: list[Event] = []
    open_: list[int] = []
    for _, event in sorted(unique.items()):
        if str(event.kind) != "restart":
            if event.kind == "shutdown" and event.end is None:
                open_.append(len(events))
            events.append(event)
        elif open_:
            events[open_[0]] = replace(events[open_[0]], end=event.time)
            for repeat in reversed(open_[1:]):
                del events[repeat]
            open_ = []
    return tuple(events)
