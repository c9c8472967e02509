"""From a table of readings to a register of assets."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.register import Register
from wearcast.tables import words
from wearcast.tables.cells.text import as_text
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.attributes import (
    covariates_of,
    found_group,
    found_limit,
    given_limit,
    groups,
    limits,
)
from wearcast.tables.schema.drivers import with_drivers
from wearcast.tables.schema.events import with_events, with_marked_events, without_cleanings
from wearcast.tables.schema.layouts import Layout, arrange
from wearcast.tables.schema.signals import split_signals
from wearcast.tables.table import Table


@dataclass(frozen=True)
class Choices:
    """What the user said about the columns. None leaves it to be found."""

    asset: str | None = None
    time: str | None = None
    value: str | None = None
    above: float | str | None = None
    below: float | str | None = None
    group: str | None = None
    covariates: Sequence[str] | None = None
    events: Any = None
    drivers: Any = None

    def __post_init__(self) -> None:
        for role in ("asset", "time", "value", "group"):  # A frame's columns may be numbered.
            if (name := getattr(self, role)) is not None:
                object.__setattr__(self, role, as_text(name) or None)


def gather(source: Any, **options: Any) -> Register:
    """The assets of a table, in any layout. Columns that are not named are found, with a note.

    `asset="none"` and `group="none"` say that there is no such column, and `value="all"` that each
    column is an asset. `covariates` are by default the columns that are constant for each asset.
    `events` is a table or one of the readings' columns, and `drivers` is a table.
    """
    reading = picked(ReadingOptions, options)
    choices = Choices(**{name: options[name] for name in options if name not in reading})
    return understand(load(source, **reading), choices, reading.get("encoding"))[0]


def understand(table: Table, choices: Choices, encoding: str | None) -> tuple[Register, Layout]:
    """The register, and the layout in which its readings were found."""
    marks = _events_column(table, choices.events)
    register, layout = _readings(table, choices, marks)
    if marks is not None:
        register = with_marked_events(register, table, layout, marks)
    elif choices.events is not None:
        register = with_events(register, choices.events, encoding=encoding, dayfirst=table.dayfirst)
    if register.rising is False and words.holds(register.columns.get("value", ""), words.WALL):
        register = without_cleanings(register)
    if choices.drivers is not None:
        register = with_drivers(
            register, choices.drivers, encoding=encoding, dayfirst=table.dayfirst
        )
    return register, layout


def _events_column(table: Table, events: Any) -> str | None:
    """Text that is neither a file nor like a file's name is a column's."""
    if not isinstance(events, str) or events == "-":
        return None
    if not table.matching(events) and (Path(events).suffix or Path(events).exists()):
        return None
    return None if Path(events).is_file() else table.column(events, "events")


def _readings(table: Table, choices: Choices, marks: str | None) -> tuple[Register, Layout]:
    limit = given_limit(table, choices.above, choices.below)
    wanted = [choices.covariates] if isinstance(choices.covariates, str) else choices.covariates
    taken = [column for column in (marks, limit and limit.column) if column]
    taken += [table.column(name, "covariates") for name in wanted or ()]
    group = _group_column(table, choices, taken)
    layout = arrange(table, choices.asset, choices.time, choices.value, group, taken)
    if group == layout.columns.get("asset") and choices.group is None:
        group = None
    taken += [*layout.columns.values(), *layout.spread, group or ""]
    limit = limit or found_limit(table, layout, taken)
    columns = layout.columns | {"limit": limit and limit.column, "group": group}
    roles = {role: column for role, column in columns.items() if column}

    naming, rows = layout.naming, table.rows[layout.index]
    count = len(naming.names)
    signals = split_signals(naming.codes, count, layout.times, layout.values, rows, layout.unit)
    if not any(map(len, signals)):
        raise InputError(
            f"{table.source.name} has no row with {listed(layout.columns.values())} filled in. "
            "Add the readings, or name other columns with --asset, --time and --value."
        )
    bounds, limit_notes = limits(table, layout, limit)
    families, group_notes = groups(table, layout, group)
    found, covariate_notes = covariates_of(table, layout, wanted, [*taken, *roles.values()])
    rising = limit.rising if limit else None
    assets = tuple(
        Asset(
            name,
            signal,
            bound if rising else None,
            None if rising else bound,
            family,
            covariates=own,
        )
        for name, signal, bound, family, own in zip(
            naming.names, signals, bounds, families, _by_asset(found, count), strict=True
        )
    )
    notes = (
        *table.notes,
        *layout.notes,
        *_assumed(roles, choices, rising, [] if wanted else list(found)),
        *naming.notes,
        *_skipped(layout, rows),
        *limit_notes,
        *group_notes,
        *covariate_notes,
    )
    return Register(
        assets, layout.clock, rising, roles, layout.unit, notes, (table.source,)
    ), layout


def _by_asset(covariates: dict[str, FloatArray], count: int) -> list[dict[str, float]]:
    known: list[dict[str, float]] = [{} for _ in range(count)]
    for name, values in covariates.items():
        for own, value in zip(known, values.tolist(), strict=True):
            if not isnan(value):
                own[name] = value
    return known


def _group_column(table: Table, choices: Choices, taken: list[str]) -> str | None:
    if choices.group is None:
        given = (choices.asset, choices.time, choices.value)
        return found_group(table, [*taken, *(c for n in given if n for c in table.matching(n))])
    if str(choices.group).lower() == "none" and not table.matching("none"):
        return None
    return table.column(choices.group, "group")


def _assumed(
    roles: dict[str, str], choices: Choices, rising: bool | None, covariates: list[str]
) -> list[Note]:
    """One note for all the columns that were found rather than named."""
    found = [
        f"{quoted(roles[role])} as the {role}"
        for role in ("asset", "time", "value", "group")
        if role in roles and getattr(choices, role) is None
    ]
    if "limit" in roles and choices.above is None and choices.below is None:
        found.append(f"{quoted(roles['limit'])} as the {'upper' if rising else 'lower'} limit")
    if covariates:
        found.append(f"{listed(covariates)} as constant for each asset")
    return [Note("assumed", f"Took {', '.join(found)}.")] if found else []


def _skipped(layout: Layout, rows: IntArray) -> list[Note]:
    """A count, for each asset and cause, of the readings that are left out."""
    codes, timed = layout.naming.codes, np.isfinite(layout.times)
    blank, named = np.isnan(layout.values), layout.naming.codes >= 0
    causes = {
        ("blank reading", ""): named & blank,
        ("infinite reading", ""): named & np.isinf(layout.values),
        ("reading", " with no time"): named & np.isfinite(layout.values) & ~timed,
        ("reading", " with no asset"): ~named & ~blank,
    }
    notes = []
    for (noun, why), skipped in causes.items():
        if skipped.any():
            assets, first, counts = np.unique(codes[skipped], return_index=True, return_counts=True)
            for code, row, count in zip(assets, rows[skipped][first].tolist(), counts, strict=True):
                name = layout.naming.names[code] if code >= 0 else None
                notes.append(Note("blank", f"Skipped {counted(count, noun)}{why}.", name, row))
    return notes
