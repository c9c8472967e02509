"""Each file or sheet as a `Part` that can be stacked on the others: dated, named and laid out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.kinds import Kind
from wearcast.tables.cells.text import labels_by_row
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.attributes import find_group_column, is_headed_installed
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.schema.readings.arranging import find_layout, header_times
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import labels_by_block, name_rows, point_key
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.schema.readings.wide import point_label, survey_columns
from wearcast.tables.schema.roles import (
    is_headed_point,
    is_wall_register,
    names_points,
    quantities,
    time_columns,
)
from wearcast.tables.table import Table

# The roles of columns of names begin with one of these.
NAMING_ROLES = ("asset", "within", "group", "point")
_LIMITS = {
    "lower limit": words.LOWER_LIMIT,
    "upper limit": words.UPPER_LIMIT,
    "tolerance": words.TOLERANCE,
    "limit": words.LIMIT,
}
_DESCRIBING = (*words.NOMINAL, *words.COVARIATE, *words.INSTALLED, "class", "schedule", "sch")


@dataclass(frozen=True, eq=False)
class Part:
    """`roles` maps each role to the column that clearly plays it.

    `layout` is None if the readings cannot be found without the user's help, as in a historian's
    export, or because of a bad or ambiguous cell, which then gives the `error`.
    """

    table: Table
    roles: Mapping[str, str]
    layout: Layout | None = None
    error: InputError | None = None

    @classmethod
    def of(cls, table: Table) -> "Part":
        group, layout, bad_cell = find_group_column(table, ()), None, None
        try:
            layout = find_layout(table, group=group)
            roles, used = layout.columns, set(layout.used)
        except InputError as error:
            roles = _main_roles(table, group)
            used = set(roles.values())
            unclear = isinstance(error, Question) and error.option in ("asset", "time", "value")
            bad_cell = None if unclear else error
        free = [column for column in table.kinds if column not in used]
        return cls(table, _other_roles(table, free, group) | roles, layout, bad_cell)

    @property
    def is_sheet(self) -> bool:
        """Whether it is one of several sheets of a workbook."""
        return self.table.source.name.endswith(quoted(self.table.form.sheet))

    @property
    def title(self) -> str:
        """The name of its sheet, or else that of its file or frame."""
        if self.is_sheet:
            return str(self.table.form.sheet)
        source = self.table.source
        return PurePath(source.name).stem if source.digest else source.name

    @property
    def is_wide(self) -> bool:
        """Whether its readings are spread over several columns."""
        return self.layout is not None and self.layout.kind != "long"

    @cached_property
    def has_times(self) -> bool:
        return bool(self.layout or time_columns(self.table) or survey_columns(self.table, ()))

    @property
    def is_asset_list(self) -> bool:
        """Whether it only describes assets, by their limits or design, and has no readings."""
        if self.has_times or "asset" not in self.roles or "value" in self.roles:
            return False
        others = words.lacking(quantities(self.table, self.roles.values()), _DESCRIBING)
        readings = words.holding(others, words.READING + words.WEAR + words.SIDE)
        return not others or (not readings and any(role in self.roles for role in _LIMITS))

    @property
    def unit(self) -> str:
        """The unit of its readings, or "" if that is not known."""
        stated = self.table.units.get(self.roles.get("value", ""), "")
        return self.layout.unit if self.layout else stated

    def noting(self, assumption: str) -> "Part":
        """The part with a note of what was assumed about it."""
        notes = (*self.table.notes, Note("assumed", assumption))
        return replace(self, table=replace(self.table, notes=notes))

    def with_column(
        self, role: str, name: str, cells: Any, kind: Kind = "text", unit: str = ""
    ) -> "Part":
        """The part with a new column, under a name that it does not have yet."""
        table = self.table
        while name in table.kinds:
            name += "*"
        table = replace(
            table,
            frame=table.frame.assign(**{name: cells}),
            kinds={**table.kinds, name: kind},
            units={**table.units, name: unit} if unit else table.units,
        )
        return replace(self, table=table, roles={**self.roles, role: name})


def naming_columns(roles: Mapping[str, str]) -> list[str]:
    """The columns that name assets, groups and points. That of the assets sorts first."""
    return [roles[role] for role in sorted(roles) if role.startswith(NAMING_ROLES)]


def _main_roles(table: Table, group: str | None) -> dict[str, str]:
    """The time, asset and value columns, each as far as it is clear by itself."""
    times = time_columns(table)
    values = [c for c in table.kinds if words.is_only(point_label(c), words.READING + words.WALL)]
    roles = _unique({"time": times, "value": values})
    moments = np.zeros(len(table.rows))
    with suppress(InputError):
        moments = table.times(roles["time"])[0] if "time" in roles else moments
    with suppress(InputError):
        if naming := name_rows(table, (), group, moments, times):
            roles |= naming.roles
    return roles


def _other_roles(table: Table, free: list[str], group: str | None) -> dict[str, str]:
    """The roles that exactly one of the free columns is headed for."""
    candidates = {
        "point": [c for c in free if is_headed_point(c) or names_points(table, c)],
        "group": [column for column in free if column == group],
        "installed": list(filter(is_headed_installed, free)),
    }
    numbers = [c for c in quantities(table) if c in free and not words.holds(c, words.MEASURED)]
    for role, vocabulary in _LIMITS.items():
        candidates[role] = best_matches(numbers, vocabulary)
        numbers = words.lacking(numbers, vocabulary)
    return _unique(candidates)


def _unique(candidates: dict[str, list[str]]) -> dict[str, str]:
    """The roles that have exactly one candidate."""
    return {role: columns[0] for role, columns in candidates.items() if len(columns) == 1}


def reshape(tables: Sequence[Table]) -> list[Part]:
    """The tables as parts that each have their own times and names, in layouts that stack."""
    parts = _dated_by_title([Part.of(in_one_unit(table)) for table in tables])
    if len({frozenset(part.table.kinds) for part in parts}) > 1:
        _check_complete(parts)
    if _are_separate_assets(parts):
        message = "Took it as an asset of its own, named after it."
        return [part.noting(message).with_column("asset", "Asset", part.title) for part in parts]
    return parts if _have_one_layout(parts) else list(map(_to_long, parts))


def _with_times(part: Part, times: FloatArray, clock: Clock, name: str | None = None) -> Part:
    if clock.calendar:
        return part.with_column("time", name or "Date", clock.times(times), "dates")
    name = name or (f"Time ({clock.unit})" if clock.unit else "Time")
    return part.with_column("time", name, times, "numbers", clock.unit)


def _dated_by_title(parts: list[Part]) -> list[Part]:
    """A part with no times of its own is dated by its name, as "Survey 2019-06" is."""
    undated = [part for part in parts if not part.has_times and not part.is_asset_list]
    titled = {part: when for part in undated if (when := time_in_title(part.title))}
    if not titled:
        return parts
    times, clock = header_times(next(iter(titled)).table, list(titled.values()), "in its name")
    dated = {}
    for part, time in zip(titled, times.tolist(), strict=True):
        noted = part.noting(f"Dated its readings {clock.text(time)}, by its name.")
        dated[part] = Part.of(_with_times(noted, np.full(len(part.table.rows), time), clock).table)
    return [dated.get(part, part) for part in parts]


def _check_complete(parts: Sequence[Part]) -> None:
    """Refuse a part whose readings would be skipped, or could not be matched to the others'."""
    any_times = any(part.has_times for part in parts)
    asset = next((part.roles["asset"] for part in parts if "asset" in part.roles), None)
    for part in parts:
        name = part.table.source.name
        if part.error and asset:
            raise part.error
        if any_times and not part.has_times and not part.is_asset_list:
            raise InputError(
                f"{name} has no dates. Add a column of them, or put the date in its name, as in "
                '"2026-10-01".'
            )
        unnamed = part.layout and not part.is_wide and "asset" not in part.roles
        if asset and unnamed and not part.table.matching(asset):
            raise InputError(f"{name} does not name its assets. Add the column {quoted(asset)}.")


def _are_separate_assets(parts: Sequence[Part]) -> bool:
    """Whether parts that name no assets are an asset each, and not stretches of one record.

    They are if they are sheets called "Tank 1" and the like, or give other readings for one period.
    """
    if any(part.is_wide or "asset" in part.roles or "time" not in part.roles for part in parts):
        return False
    tags = [set(map(point_label, quantities(p.table, [p.roles["time"]]))) for p in parts]
    headed = all(words.holds(p.roles.get("value", ""), words.READING + words.WEAR) for p in parts)
    if not headed and not all(2 * len(these & tags[0]) > len(these) for these in tags):
        return False  # Each has columns of its own, which keep them apart.
    if all(part.is_sheet and words.holds(part.title, words.ASSET) for part in parts):
        return True
    try:
        clock = parts[0].table.times(parts[0].roles["time"])[1]
        timed = [(part.table, part.table.times_on(clock, part.roles["time"])) for part in parts]
    except InputError:
        return False  # It is raised again when the times are used.
    timed.sort(key=lambda pair: np.fmin.reduce(pair[1]))
    return any(_disagree(*earlier, *later) for earlier, later in pairwise(timed))


def _disagree(first: Table, first_times: FloatArray, second: Table, times: FloatArray) -> bool:
    """Whether most of one table lies within the other's span, without repeating its rows."""
    start, end = np.fmin.reduce(times), min(np.fmax.reduce(first_times), np.fmax.reduce(times))
    inside = [(each >= start) & (each <= end) for each in (first_times, times)]
    if min(map(np.sum, inside)) < 2 or max(map(np.mean, inside)) <= 0.5:
        return False
    return bool(_row_hashes(second)[inside[1]].isin(_row_hashes(first)).mean() <= 0.5)


def _row_hashes(table: Table) -> pd.Series:
    """A hash of each row's numbers. The constant is there because pandas needs some column."""
    numbers = table.frame[sorted(quantities(table))].select_dtypes("number").astype(float)
    return pd.util.hash_pandas_object(numbers.assign(constant=0), index=False)


def _have_one_layout(parts: Sequence[Part]) -> bool:
    """Whether the parts are all long, or all wide in one way, so that they stack as they are.

    A file with just one of the others' columns of readings looks long, but is wide too.
    """
    kinds: set[str] = set()
    wide: set[str] = set()
    long: set[str] = set()
    for layout in filter(None, (part.layout for part in parts)):
        points = [point_key(point_label(column.value)) for column in layout.reading_columns]
        if layout.kind == "long":
            long.add(points[0])
        else:
            kinds.add(layout.kind)
            wide.update(points)
    return not kinds or (len(kinds) == 1 and "column per survey" not in kinds and long <= wide)


def _to_long(part: Part) -> Part:
    """A part whose readings are spread over columns, with a row for each reading."""
    table, layout = part.table, part.layout
    if layout is None or layout.kind == "long":
        return part
    off_scale = np.concatenate([table.is_off_scale(c.value) for c in layout.reading_columns])
    kept = ~np.isnan(layout.values) | off_scale
    # A row with no reading at all stays once, so that its asset is still known and accounted for.
    kept[: len(table.rows)] |= ~kept.reshape(-1, len(table.rows)).any(axis=0)
    readings = np.flatnonzero(kept)[np.argsort(layout.index[kept], kind="stable")]
    rows, naming = layout.index[readings], layout.naming
    spread = [column for column, role in layout.used.items() if role in ("time", "value")]
    kinds = {column: kind for column, kind in table.kinds.items() if column not in spread}
    frame = table.frame[list(kinds)].copy()
    for column in naming_columns(part.roles):  # Names as typed, on every row of their block.
        frame[column] = labels_by_row(*labels_by_block(table, column))
    repeated = replace(
        table,
        frame=frame.iloc[rows].reset_index(drop=True),
        rows=table.rows[rows],
        kinds=kinds,
        notes=(*table.notes, *layout.notes),
        form=replace(table.form, format="frame"),
        original_cells={},
    )
    long, codes = Part(repeated, part.roles), naming.codes[readings]
    if layout.kind == "column per asset":
        long = long.with_column("asset", "Asset", labels_by_row(codes, naming.names))
    elif naming.points:
        long = long.with_column("point", "Position", labels_by_row(codes, naming.points))
    long = _with_times(long, layout.times[readings], layout.clock, part.roles.get("time"))
    name = "Thickness" if is_wall_register(table) else "Reading"
    name += f" ({layout.unit})" if layout.unit else ""
    long = long.with_column("value", name, layout.values[readings], "numbers", layout.unit)
    off_scale_rows = {long.roles["value"]: layout.rows[off_scale].tolist()}
    return replace(long, table=replace(long.table, off_scale=off_scale_rows))
