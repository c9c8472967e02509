"""Replacements, cleanings and shutdowns, from a table of their own or a column of the readings."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.asset import Event
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.tables import words
from wearcast.tables.asking import NoRows, listed, quoted
from wearcast.tables.companions import load_companion, owners, time_column
from wearcast.tables.layouts import Layout
from wearcast.tables.roles import named
from wearcast.tables.table import Table

# What a cell's words mean, tried in this order. "restart" ends a shutdown, and "" is no event.
_MEANINGS = {
    "": r"^(no?|false|0|none|ok|good|normal|running|否|无|正常)$|\b(not|no|never|to be|next)\b"
    r"|recommend|\bneed|should|consider|\bdue\b(?! to)|^(replace|clean) (in|by|at|soon)\b"
    r"|建议|未|待",
    "replacement": r"replac|renew|^new\b(?! gauge)|swap|retub|rebuil|overhaul|chang(e|ed) ?out"
    r"|^changed?$|更换|换新|tausch|remplac|reempla",
    "cleaning": r"clean|wash|flush|\bcip\b|descal|\bpig|blast|\bjet|regenerat"
    r"|清洗|清理|reinig|nettoy|limpi",
    "restart": r"start ?up|restart|back in|^start|^online|开车|开机",
    "shutdown": r"shut|outage|\bstop|off ?line|^off$|idle|^down|standby|turnaround|\btrip"
    r"|停|stillstand|arret",
    "nothing": r"inspect|survey|measur|calibrat|reading|检测|检查",
}
_YES = re.compile(r"y|yes|1|true|x|是|ja|oui|si")


def meaning(text: object) -> Any:
    """The kind of event that words describe: also "restart", "" for none and None for unknown."""
    said = words.plain(str(text))
    found = next((kind for kind, pattern in _MEANINGS.items() if re.search(pattern, said)), None)
    return "" if found == "nothing" else found


def with_events(
    register: Register, events: Any, *, encoding: str | None = None, dayfirst: bool | None = None
) -> Register:
    """The register with the events of a table: asset (or all), time, kind and a shutdown's end."""
    try:
        table = load_companion(events, register, "events", encoding, dayfirst)
    except NoRows:
        return replace(register, notes=(*register.notes, Note("blank", "No events are listed.")))
    owned = owners(table, register, "events")
    free = [column for column in table.kinds if column not in owned.columns]
    ending = named([c for c in free if table.kinds[c] != "text"], words.END)[:1]
    time = time_column(table, register, "events", [*owned.columns, *ending])
    times = table.times_on(register.clock, time, "events")
    ends = table.times_on(register.clock, ending[0], "events") if ending else times * np.nan
    if (early := ends < times).any():
        place = table.place(ending[0], table.rows[early.argmax()])
        raise InputError(f"{place}: the event ends before it starts. Correct the times.", "events")
    kinds, notes = _kinds(table, [c for c in free if c not in (time, *ending)], time, bool(ending))
    notes += [Note(n.kind, f"{table.source.name}: {n}") for n in table.notes]

    logs: list[list[Event]] = [[] for _ in register.assets]
    listing = zip(
        kinds, times.tolist(), ends.tolist(), table.rows.tolist(), owned.codes, strict=True
    )
    for kind, start, end, row, code in listing:
        if kind and not np.isfinite(start):
            notes.append(Note("blank", f"{table.source.name}, row {row}: the event has no time."))
        elif kind:
            for event in _spanning(kind, start, end, row):
                for at in owned.assets[code] if code >= 0 else range(len(logs)):
                    logs[at].append(event)
    if owned.assets and (owned.codes < 0).any():
        notes.append(Note("assumed", f"{table.source.name}: events with no asset apply to all."))
    register = replace(register, sources=(*register.sources, table.source))
    return _attached(register, logs, [*owned.notes, *notes])


def with_marked_events(register: Register, table: Table, layout: Layout, column: str) -> Register:
    """The register with the events marked in a column: words, ticks, or the dates themselves."""
    dated = table.kinds[column] == "dates"
    codes, labels = table.labels(column, "events")
    kinds, notes = _marks(table, column, labels)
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


def _marks(table: Table, column: str, labels: list[Hashable]) -> tuple[list[Any], list[Note]]:
    """The kind of event that each label in a column of the readings stands for."""
    headed, dated = meaning(column), table.kinds[column] == "dates"
    ticks = [dated or bool(_YES.fullmatch(str(label).casefold())) for label in labels]
    if any(ticks) and not headed:
        raise InputError(
            f"{table.place(column)}: its marks do not say what happened. "
            'Head it "replaced", "cleaned" or "shutdown", or write those words in its cells.',
            "events",
        )
    kinds = [headed if tick else meaning(label) for label, tick in zip(labels, ticks, strict=True)]
    unknown = [label for label, kind in zip(labels, kinds, strict=True) if kind is None]
    graded = headed if headed and table.kinds[column] == "text" else ""
    outcome = f"a {graded}" if graded else "no event"
    note = Note("assumed", f"Column {quoted(column)}: took {listed(unknown)} as {outcome}.")
    return [graded if kind is None else kind for kind in kinds], [note] if unknown else []


def _kinds(table: Table, free: list[str], time: str, ended: bool) -> tuple[list[Any], list[Note]]:
    """Each row's kind, from the column that says so, or else from a header or the file's name."""
    hint = meaning(time) or meaning(table.form.sheet or "") or meaning(table.source.name)
    hint = None if hint == "restart" else hint
    texts = [column for column in free if table.kinds[column] == "text"]
    telling = [c for c in texts if any(meaning(label) for label in table.labels(c)[1][:200])]
    column = next(iter(named(telling, words.KIND) or telling or named(texts, words.KIND)), None)
    if column is None:
        kind = hint or ("shutdown" if ended else "replacement")
        message = f"{table.source.name} does not name its events, so each was taken as a {kind}."
        note = Note("assumed", f'{message} Add a "kind" column to change that.')
        return [kind] * len(table.rows), [note]
    codes, labels = table.labels(column)
    labels = [*labels, "(blank)"] if (codes < 0).any() else labels
    kinds, usual = [meaning(label) for label in labels], meaning(column) or hint or "cleaning"
    notes = []
    for found, outcome in ((None, f"a {usual}"), ("", "no event")):
        if said := [label for label, kind in zip(labels, kinds, strict=True) if kind == found]:
            remedy = "The known kinds are replacement, cleaning and shutdown."
            message = f"{table.place(column)}: took {listed(said)} as {outcome}. {remedy}"
            notes.append(Note("assumed", message))
    return [usual if kinds[code] is None else kinds[code] for code in codes], notes


def _spanning(kind: Any, start: float, end: float, row: int) -> list[Event]:
    """Work that lasts is a shutdown too."""
    events = [] if kind == "shutdown" and end > start else [Event(kind, start, row=row)]
    return [*events, Event("shutdown", start, end, row)] if end > start else events


def _attached(register: Register, logs: list[list[Event]], notes: list[Note]) -> Register:
    assets = list(register.assets)
    for at, log in enumerate(logs):
        if log:
            events = _in_order(log)
            assets[at] = replace(assets[at], events=events)
            for event in events:
                if event.kind == "shutdown" and event.end is None:
                    message = f"The shutdown at {register.clock.text(event.time)} has no end."
                    notes.append(Note("blank", message, assets[at].name))
    return replace(register, assets=tuple(assets), notes=(*register.notes, *notes))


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
