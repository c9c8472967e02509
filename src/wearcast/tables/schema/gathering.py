"""From a table of readings to a register of assets."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.asset import Asset, Event
from wearcast.core.errors import InputError
from wearcast.core.options import options_of, picked, with_options
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.tables.cells.text import as_text
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import listed, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema import attributes, safeguards
from wearcast.tables.schema.accounts import account_for, assumed_note
from wearcast.tables.schema.auxiliary.drivers import with_drivers
from wearcast.tables.schema.auxiliary.events import events_column, with_events
from wearcast.tables.schema.codes import split_signals
from wearcast.tables.schema.columns import given_columns, is_keyword, matching_columns
from wearcast.tables.schema.limits import Limit, given_limits, limit_levels, settle_limits
from wearcast.tables.schema.mixed_units import check_limit_units, check_one_unit
from wearcast.tables.schema.options import TableOptions
from wearcast.tables.schema.readings import chronology
from wearcast.tables.schema.readings.arranging import find_layout
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import merge_equal_names
from wearcast.tables.schema.readings.points import split_into_points
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.schema.roles import names_points, unit_column
from wearcast.tables.table import Table


@with_options(TableOptions)
def gather(source: Any, *, reserved: Mapping[str, str] | None = None, **options: Any) -> Register:
    """The assets of a table, in any layout. Columns that are not named are found, with a note.

    `asset`, `group`, `installed` and `events` may be "none", to say that there is no such column.
    `value="all"` says that each column is an asset, or a point of the asset that its row names.
    `reserved` maps the columns that the caller reads for itself to their roles: they count as
    used, and are given no other role unless an option names them.
    """
    return understand(load(source, **picked(ReadingOptions, options)), options, reserved)[0]


def understand(
    table: Table,
    options: Mapping[str, Any],
    reserved: Mapping[str, str] | None = None,
    *,
    units: bool = True,
    wall: bool = False,
) -> tuple[Register, Layout]:
    """The register of a loaded table, and the layout in which its readings were found.

    A caller that works out the readings' unit for itself passes `units=False`. One that
    knows that they are of a wall, whatever their header, passes `wall=True`.
    """
    options = dict.fromkeys(options_of(TableOptions)) | dict(options)
    reading = {"encoding": options["encoding"], **table.reading_options}
    used = dict(reserved or {})
    table = _without_reserved(table, options, used)
    row_units, table = unit_column(table), in_one_unit(table)
    if row_units and row_units not in table.kinds:
        used[row_units] = "unit"
    if marks := events_column(table, options["events"]):
        used[marks] = "events"

    register, layout = _register_of(table, options, marks, used, wall)
    register = with_events(register, table, layout, marks, options["events"], **reading)
    if units:
        check_one_unit(table, layout.value_column, register.assets)
        if not register.unit and "target" not in register.columns:
            limit = register.columns.get("limit", "")
            register = replace(register, unit=table.units.get(limit, ""))
    if options["drivers"] is not None:
        register = with_drivers(register, options["drivers"], **reading)
    return replace(register, notes=tuple(cited(register.notes, register.sources))), layout


def _register_of(
    table: Table,
    options: Mapping[str, Any],
    marks: str | None,
    reserved: dict[str, str],
    wall: bool,
) -> tuple[Register, Layout]:
    """The register without its events and drivers. `marks` is the column of events, if any."""
    # The columns that the user named are taken first. The readings are found among the rest, and
    # the other roles among what they leave.
    limits = given_limits(table, options["above"], options["below"])
    named_covariates = given_columns(table, _names(table, options["covariates"]), "covariates")
    installed, installed_at = _given_installed(table, options["installed"])
    taken = [column for column in (marks, installed, *(limit.column for limit in limits)) if column]
    layout, group = _final_layout(table, options, taken, named_covariates)
    layout = replace(layout, is_wall=wall)
    taken += [*layout.used, *named_covariates, group or ""]
    limits = settle_limits(layout, limits, taken)
    if options["installed"] is None:
        installed = attributes.find_installed_column(layout, taken)
    roles = layout.columns | _limit_roles(limits) | {"group": group, "installed": installed}
    columns = {role: column for role, column in roles.items() if column}
    used = reserved | {column: role for role, column in reversed(columns.items())} | layout.used

    levels, limit_notes = limit_levels(layout, limits)
    for limit in limits:
        check_limit_units(layout, limit, levels[0 if limit.upper else 1])
    chronology.check_counts_up(layout, levels)
    headers = [column.value for column in layout.reading_columns]
    safeguards.check_on_scale(table, headers, layout.naming.codes, layout.times)
    layout = safeguards.keep_readings_past_limit(layout, levels)
    groups, group_notes = attributes.asset_groups(layout, group)
    starts, replacements, start_notes = attributes.service_starts(layout, installed, installed_at)
    # A column that helps to name the assets, such as a test's velocity, may also be a covariate.
    in_names = [c for c in layout.naming.roles.values() if not names_points(table, c)]
    found_covariates, reasons = attributes.find_covariates(layout, used.keys() - in_names)
    covariates, covariate_notes = attributes.given_covariates(layout, named_covariates)
    if options["covariates"] is None:
        covariates = found_covariates
    used = dict.fromkeys(covariates, "covariate") | used

    if options["value"] is None:
        settled = [*used.keys() - covariates, *named_covariates]
        safeguards.check_each_file_read(layout, settled)
        safeguards.check_no_worse_column(layout, levels, settled)
    kept, accounts, account_notes = account_for(layout, levels, used, reasons)

    guesses = dict.fromkeys(_guesses(options, columns, limits, covariates))
    notes = (*table.notes, *layout.notes, *assumed_note(guesses), *layout.naming.notes)
    notes += (*account_notes, *limit_notes, *group_notes, *start_notes, *covariate_notes)
    assets = _assets(layout, kept, levels, groups, starts, replacements, covariates)
    rising = limits[0].upper if len(limits) == 1 else None
    register = Register(
        assets, layout.clock, rising, columns, layout.unit, notes, table.sources, accounts
    )
    return register, layout


def _final_layout(
    table: Table, options: Mapping[str, Any], taken: list[str], covariates: list[str]
) -> tuple[Layout, str | None]:
    """Every reading with its final asset and time, and the column of groups."""
    asset, time, value, given_group = (
        _names(table, options[option]) for option in ("asset", "time", "value", "group")
    )
    if not given_group:
        named = matching_columns(table, asset, time, value)
        group = attributes.find_group_column(table, [*taken, *covariates, *named])
    elif is_keyword(table, given_group, "none"):
        group = None
    else:
        group = table.column(options["group"], "group")
    layout = find_layout(table, asset, time[0] if time else None, value, group, taken + covariates)
    if not layout.complete.any():
        raise InputError(
            f"{table.source.name} has no row with {listed(layout.used)} filled in. "
            "Add the readings, or name other columns with `asset`, `time` and `value`."
        )
    if not given_group and group == layout.columns.get("asset"):
        group = None
    may_split = not is_keyword(table, asset, "none")
    if may_split:
        layout = split_into_points(layout, taken)
    layout = replace(layout, naming=merge_equal_names(layout.naming))
    safeguards.check_no_sections(layout)
    return chronology.resolve_restarts(chronology.carry_past_midnight(layout), may_split), group


def _assets(
    layout: Layout,
    kept: BoolArray,
    levels: FloatArray,
    groups: list[Hashable],
    starts: FloatArray,
    replacements: Mapping[int, tuple[Event, ...]],
    covariates: Mapping[str, FloatArray],
) -> tuple[Asset, ...]:
    """The assets, from the `kept` readings and from the other facts, which are by asset."""
    naming, count = layout.naming, len(layout.naming.names)
    codes = np.where(kept, naming.codes, -1)
    signals = split_signals(codes, count, layout.times, layout.values, layout.rows, layout.unit)
    above, below, start = (_none_for_nan(values) for values in (*levels, starts))
    events = [replacements.get(asset, ()) for asset in range(count)]
    conditions: list[dict[str, float]] = [{} for _ in range(count)]
    for name, values in covariates.items():
        for known, value in zip(conditions, _none_for_nan(values), strict=True):
            if value is not None:
                known[name] = value
    # Each of the fields of `Asset`, in order, as a list by asset.
    fields: list[Any] = [naming.names, signals, above, below, groups, start, events]
    fields += [conditions, [{} for _ in range(count)]]
    if naming.location_codes is not None:
        fields += [[naming.locations[at] for at in naming.location_codes.tolist()], naming.points]
    return tuple(map(Asset, *fields))


def _names(table: Table, given: Any) -> list[str]:
    """An option as a list of names. "Site, Grade" is two, unless a column is called that."""
    if not isinstance(given, str) and np.ndim(given):
        return [name for part in given for name in _names(table, part)]
    if given is None or not (text := as_text(given)):  # A frame's columns may be numbered.
        return []
    parts = re.split(r"\s*[,+]\s*", text)
    return parts if not table.matching(text) and all(map(table.matching, parts)) else [text]


def _without_reserved(
    table: Table, options: Mapping[str, Any], reserved: Mapping[str, str]
) -> Table:
    """The table less the caller's own columns, except those that an option names too."""
    if not reserved:
        return table
    given = [options["asset"], options["value"], options["covariates"]]
    given += [value for value in options.values() if isinstance(value, str)]
    named = matching_columns(table, *(_names(table, value) for value in given))
    kinds = {c: kind for c, kind in table.kinds.items() if c in named or c not in reserved}
    return replace(table, kinds=kinds)


def _given_installed(table: Table, given: Any) -> tuple[str | None, Any]:
    """The column that `installed` names, or else the time that it is."""
    if not isinstance(given, str):
        return None, given
    if is_keyword(table, given, "none"):
        return None, None
    is_column = table.matching(given) or not any(map(str.isdigit, given))
    return (table.column(given, "installed"), None) if is_column else (None, given)


def _limit_roles(limits: list[Limit]) -> dict[str, str | None]:
    """The first column is the "limit", and a second the "lower limit"."""
    columns = dict.fromkeys(limit.column for limit in limits if limit.column)
    centre = next((limit.centre for limit in limits if limit.centre), None)
    return {**dict(zip(("limit", "lower limit"), columns, strict=False)), "target": centre}


def _none_for_nan(values: FloatArray) -> list[float | None]:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


def _guesses(
    options: Mapping[str, Any],
    columns: Mapping[str, str],
    limits: list[Limit],
    covariates: Mapping[str, FloatArray],
) -> Iterator[str]:
    """What each column was taken as, if it was found rather than named."""
    for role in ("asset", "time", "value", "group", "installed"):
        if role in columns and options[role] is None:
            called = "start of service" if role == "installed" else role
            yield f"{quoted(columns[role])} as the {called}"
    for limit in limits:
        if limit.column and options[limit.option] is None:
            called = f"the {'upper' if limit.upper else 'lower'} limit"
            if len(limits) == 2 and limits[0].column == limits[1].column:
                called = f"a ± tolerance around {quoted(limit.centre) if limit.centre else 'zero'}"
            yield f"{quoted(limit.column)} as {called}"
    if covariates and options["covariates"] is None:
        yield f"{listed(covariates)} as constant for each asset"
