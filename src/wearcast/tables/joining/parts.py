"""One file or sheet on its way to being joined, with as much of its meaning as is clear."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import numpy as np

from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.attributes import find_group_column, is_headed_installed
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.schema.readings.arranging import find_layout
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import name_rows
from wearcast.tables.schema.readings.wide import point_label, survey_columns
from wearcast.tables.schema.roles import is_headed_point, names_points, quantities, time_columns
from wearcast.tables.table import Table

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
    export, or because of a bad or doubtful cell, whose error is then `fault`.
    """

    table: Table
    roles: Mapping[str, str]
    layout: Layout | None = None
    fault: InputError | None = None

    @classmethod
    def of(cls, table: Table) -> "Part":
        group, layout, fault = find_group_column(table, ()), None, None
        try:
            layout = find_layout(table, group=group)
            roles, used = layout.columns, set(layout.used)
        except InputError as error:
            roles = _main_roles(table, group)
            used = set(roles.values())
            unclear = isinstance(error, Question) and error.option in ("asset", "time", "value")
            fault = None if unclear else error
        free = [column for column in table.kinds if column not in used]
        return cls(table, _other_roles(table, free, group) | roles, layout, fault)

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

    @cached_property
    def is_timed(self) -> bool:
        return bool(self.layout or time_columns(self.table) or survey_columns(self.table, ()))

    @property
    def is_asset_list(self) -> bool:
        """Whether it only describes assets, by their limits or design, and has no readings."""
        if self.is_timed or "asset" not in self.roles or "value" in self.roles:
            return False
        unknown = quantities(self.table, self.roles.values())
        unknown = [column for column in unknown if not words.holds(column, _DESCRIBING)]
        read = any(words.holds(c, words.READING + words.WEAR + words.SIDE) for c in unknown)
        return not unknown or (not read and any(role in self.roles for role in _LIMITS))

    @property
    def names(self) -> list[str]:
        """The columns that name its assets, groups and points, the assets' own first."""
        found = [role for role in self.roles if is_naming(role)]
        return [self.roles[role] for role in sorted(found)]

    @property
    def unit(self) -> str:
        """That of its readings, if it is known."""
        stated = self.table.units.get(self.roles.get("value", ""), "")
        return self.layout.unit if self.layout else stated


def is_naming(role: str) -> bool:
    return role.startswith(("asset", "within", "group", "point"))


def _main_roles(table: Table, group: str | None) -> dict[str, str]:
    """The time, asset and value columns, each as far as it is clear by itself."""
    times = time_columns(table)
    values = [c for c in table.kinds if words.is_only(point_label(c), words.READING + words.WALL)]
    roles = {role: own[0] for role, own in (("time", times), ("value", values)) if len(own) == 1}
    moments = np.zeros(len(table.rows))
    with suppress(InputError):
        moments = table.times(roles["time"])[0] if "time" in roles else moments
    with suppress(InputError):
        if naming := name_rows(table, (), group, moments, times):
            roles |= naming.roles
    return roles


def _other_roles(table: Table, free: list[str], group: str | None) -> dict[str, str]:
    """The roles that exactly one of the free columns is headed for."""
    found = {
        "point": [c for c in free if is_headed_point(c) or names_points(table, c)],
        "group": [column for column in free if column == group],
        "installed": list(filter(is_headed_installed, free)),
    }
    numbers = [c for c in quantities(table) if c in free and not words.holds(c, words.MEASURED)]
    for role, vocabulary in _LIMITS.items():
        found[role] = best_matches(numbers, vocabulary)
        numbers = [column for column in numbers if not words.holds(column, vocabulary)]
    return {role: own[0] for role, own in found.items() if len(own) == 1}
