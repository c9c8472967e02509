"""One file or sheet on its way to being joined, with as much of its meaning as is clear."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.kinds import Kind
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.attributes import find_group_column, is_headed_installed
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.schema.readings.arranging import find_layout
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import name_rows
from wearcast.tables.schema.readings.wide import point_label, survey_columns
from wearcast.tables.schema.roles import is_headed_point, names_points, quantities, time_columns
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
        """A table with the roles and the layout that it shows by itself."""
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
