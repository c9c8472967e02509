"""Getting each file or sheet ready to be joined: its date, its layout and its columns' roles."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.kinds import Kind
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.attributes import found_group
from wearcast.tables.schema.layouts import Layout, arrange, header_times
from wearcast.tables.schema.naming import labels_by_block, name_rows
from wearcast.tables.schema.roles import (
    named,
    names_points,
    quantities,
    time_columns,
)
from wearcast.tables.schema.row_units import in_one_unit
from wearcast.tables.schema.spreads import point_label, survey_columns
from wearcast.tables.table import Table

# The other roles that columns are matched by, with the words of their headers.
_HEADED = {
    "lower limit": words.LOWER_LIMIT,
    "upper limit": words.UPPER_LIMIT,
    "tolerance": words.TOLERANCE,
    "limit": words.LIMIT,
}


@dataclass(frozen=True, eq=False)
class Part:
    """One file or sheet. `layout` is None if its readings cannot be found without the user's help,
    as in a historian's export. `roles` has the columns whose meaning is clear all the same."""

    table: Table
    layout: Layout | None
    roles: Mapping[str, str]
    fault: InputError | None = None  # A bad or doubtful cell that kept the layout from being found.

    @classmethod
    def of(cls, table: Table) -> "Part":
        group, layout, fault = found_group(table, ()), None, None
        try:
            layout = arrange(table, group=group)
            roles = layout.columns
        except InputError as error:
            roles = _plain_roles(table, group)
            unclear = isinstance(error, Question) and error.option in ("asset", "time", "value")
            fault = None if unclear else error
        free = [column for column in table.kinds if column not in roles.values()]
        free = [column for column in free if layout is None or column not in layout.used]
        found: dict[str, list[Any]] = {
            "point": [
                c
                for c in free
                if names_points(table, c)
                or (words.is_only(c, ("point", "id")) and words.holds(c, ("point",)))
            ],
            "group": [group] * (group in free),
        }
        found["installed"] = [
            c
            for c in free
            if words.is_only(c, words.INSTALLED + words.DATE) and words.holds(c, words.INSTALLED)
        ]
        numbers = [c for c in quantities(table) if c in free and not words.holds(c, words.MEASURED)]
        for role, vocabulary in _HEADED.items():
            found[role] = named(numbers, vocabulary)
            numbers = [column for column in numbers if not words.holds(column, vocabulary)]
        return cls(
            table,
            layout,
            {r: str(own[0]) for r, own in found.items() if len(own) == 1} | roles,
            fault,
        )

    @property
    def title(self) -> str:
        """The sheet's name if this is one of a workbook's sheets, or else the file's."""
        sheet, name = self.table.form.sheet, self.table.source.name
        return (
            sheet
            if sheet and name.endswith(quoted(sheet))
            else PurePath(name).stem
            if self.table.form.format != "frame"
            else name
        )

    @property
    def is_timed(self) -> bool:
        return self.layout is not None or bool(
            time_columns(self.table) or survey_columns(self.table, ())
        )

    @property
    def names(self) -> list[str]:
        """The columns that name assets and points, from the inside out."""
        return [c for role, c in self.roles.items() if role.startswith(("asset", "within"))] + [
            self.roles[role] for role in ("group", "point") if role in self.roles
        ]

    @property
    def unit(self) -> str:
        """That of its readings, if it is known."""
        return (
            self.layout.unit
            if self.layout
            else self.table.units.get(self.roles.get("value", ""), "")
        )


def prepared(tables: Sequence[Table]) -> list[Part]:
    """The parts, each with a column of times if its name gives one, and in layouts that stack."""
    parts = _with_dates([Part.of(in_one_unit(table)) for table in tables])
    headers = {frozenset(part.table.kinds) for part in parts}
    for part in parts:  # Without its layout, a register cannot be matched to another.
        if part.fault and len(headers) > 1 and any("asset" in other.roles for other in parts):
            raise part.fault
    layouts = [part.layout for part in parts if part.layout]
    kinds = {layout.kind for layout in layouts}
    wide = {
        point_label(one.value).casefold()
        for layout in layouts
        if layout.kind != "long"
        for one in layout.read
    }
    lone = {
        point_label(layout.read[0].value).casefold() for layout in layouts if layout.kind == "long"
    }
    if "column per survey" in kinds or len(kinds - {"long"}) > 1 or (wide and lone - wide):
        return [_lengthened(part) for part in parts]
    return parts


def with_column(table: Table, name: str, cells: Any, kind: Kind) -> Table:
    frame = table.frame.assign(**{name: cells})
    return replace(table, frame=frame, kinds={**table.kinds, name: kind})


def are_separate_assets(parts: Sequence[Part]) -> bool:
    """Whether parts that name no assets are an asset each, and not stretches of one record.

    They are if they cover the same times with different readings.
    """
    if any("asset" in part.roles or "time" not in part.roles for part in parts):
        return False
    if any(part.layout and part.layout.kind != "long" for part in parts):
        return False
    if len({frozenset(map(point_label, quantities(part.table))) for part in parts}) == len(
        parts
    ) and not all(
        words.holds(part.roles.get("value", ""), words.READING + words.WEAR) for part in parts
    ):
        return False  # Each has its own columns, which name the assets.
    if all(words.holds(part.title, words.ASSET) for part in parts) and all(
        part.table.form.sheet == part.title for part in parts
    ):
        return True
    try:
        clock = parts[0].table.times(parts[0].roles["time"])[1]
        times = [part.table.times_on(clock, part.roles["time"]) for part in parts]
    except InputError:
        return False
    order = np.argsort([np.fmin.reduce(own) for own in times]).tolist()
    return any(_disagree(parts[a], times[a], parts[b], times[b]) for a, b in pairwise(order))


def _disagree(first: Part, before: np.ndarray, second: Part, after: np.ndarray) -> bool:
    """Whether most of the shorter part lies within the other's span, without repeating its rows."""
    start, end = np.fmin.reduce(after), min(np.fmax.reduce(before), np.fmax.reduce(after))
    inside = [(own >= start) & (own <= end) for own in (before, after)]
    if min(map(np.sum, inside)) < 2 or max(map(np.mean, inside)) <= 0.5:
        return False
    rows = [
        pd.util.hash_pandas_object(
            part.table.frame[quantities(part.table)].select_dtypes("number").astype(float),
            index=False,
        )
        for part in (first, second)
    ]
    return bool(rows[1][inside[1]].isin(rows[0]).mean() <= 0.5)


def _plain_roles(table: Table, group: str | None) -> dict[str, str]:
    """The time, asset and value columns, each as far as it is clear by itself."""
    times = time_columns(table)
    roles = {"time": times[0]} if len(times) == 1 else {}
    moments = np.zeros(len(table.rows))
    with suppress(InputError):
        moments = table.times(times[0])[0] if len(times) == 1 else moments
    with suppress(InputError):
        if naming := name_rows(table, (), group, moments, times):
            roles |= naming.roles
    values = [c for c in table.kinds if words.is_only(point_label(c), words.READING + words.WALL)]
    return roles | ({"value": values[0]} if len(values) == 1 else {})


def _with_dates(parts: list[Part]) -> list[Part]:
    """A part with no times of its own is dated by its name, as "Survey 2019-06" is."""
    undated = {at: time_in_title(part.title) for at, part in enumerate(parts) if not part.is_timed}
    undated = {at: when for at, when in undated.items() if when and not is_asset_list(parts[at])}
    if not undated:
        return parts
    first = parts[next(iter(undated))].table
    times, clock = header_times(first, [str(when) for when in undated.values()], "in its name")
    name = "Date" if clock.calendar else f"Time ({clock.unit})" if clock.unit else "Time"
    parts = list(parts)
    for at, time in zip(undated, times.tolist(), strict=True):
        table = parts[at].table
        cells = clock.times(np.full(len(table.rows), time))
        table = with_column(table, name, cells, "dates" if clock.calendar else "numbers")
        note = Note("assumed", f"Dated its readings {clock.text(time)}, by its name.")
        units = {**table.units, **({} if clock.calendar else {name: clock.unit})}
        parts[at] = Part.of(replace(table, notes=(*table.notes, note), units=units))
    return parts


def is_asset_list(part: Part) -> bool:
    """Whether a part only describes assets: it has names and such as limits, but no readings."""
    if part.is_timed or "asset" not in part.roles or "value" in part.roles:
        return False
    described = words.NOMINAL + words.COVARIATE + words.INSTALLED + ("class", "schedule", "sch")
    numbers = [c for c in quantities(part.table) if c not in part.roles.values()]
    return all(words.holds(column, described) for column in numbers) or (
        not any(
            words.holds(c, words.READING + words.WEAR + words.SIDE)
            and not words.holds(c, described)
            for c in numbers
        )
        and any(role in part.roles for role in _HEADED)
    )


def _lengthened(part: Part) -> Part:
    """A part whose readings are spread over columns, with a row for each reading."""
    table, layout = part.table, part.layout
    if layout is None or layout.kind == "long":
        return part
    # A row with no reading at all stays, so that its asset is still known and accounted for.
    read = ~np.isnan(layout.values)
    read[: len(table.rows)] |= ~read.reshape(len(layout.read), -1).any(axis=0)
    order = np.flatnonzero(read)[np.argsort(layout.index[read], kind="stable")]
    index, naming = layout.index[order], layout.naming
    kinds = {
        c: kind for c, kind in table.kinds.items() if c not in {one.value for one in layout.read}
    }
    frame = table.frame[list(kinds)].copy()
    for column in set(part.names) & kinds.keys():  # Names as typed, on every row of their block.
        codes, names = labels_by_block(table, column)
        frame[column] = np.array([*names, None], object)[codes]
    long = replace(
        table,
        frame=frame.iloc[index].reset_index(drop=True),
        rows=table.rows[index],
        kinds=kinds,
        typed={},
    )
    long = replace(
        long, notes=(*table.notes, *layout.notes), form=replace(table.form, format="frame")
    )
    roles, clock = dict(part.roles), layout.clock
    roles.setdefault(
        "time",
        _unused(
            "Date" if clock.calendar else f"Time ({clock.unit})" if clock.unit else "Time", kinds
        ),
    )
    long = with_column(
        long,
        roles["time"],
        clock.times(layout.times[order]),
        "dates" if clock.calendar else "numbers",
    )
    if layout.kind == "column per asset":
        roles["asset"] = _unused("Asset", kinds)
        long = with_column(
            long, roles["asset"], np.array(naming.names, object)[naming.codes[order]], "text"
        )
    elif naming.points:
        roles["point"] = _unused("Position", kinds)
        cells = np.array([*naming.points, None], object)[naming.codes[order]]
        long = with_column(long, roles["point"], cells, "text")
    walls = any(words.holds(column, (*words.WALL, "t min", "tmin")) for column in table.kinds)
    value = ("Thickness" if walls else "Reading") + (f" ({layout.unit})" if layout.unit else "")
    roles["value"] = _unused(value, kinds)
    long = with_column(long, roles["value"], layout.values[order], "numbers")
    units = {roles["value"]: layout.unit, roles["time"]: "" if clock.calendar else clock.unit}
    long = replace(long, units={**table.units, **{c: unit for c, unit in units.items() if unit}})
    return Part(long, None, roles)


def _unused(name: str, columns: Mapping[str, Kind]) -> str:
    return name if name not in columns else _unused(f"{name} 2", columns)
