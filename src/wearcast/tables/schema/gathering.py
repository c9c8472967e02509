"""From a table of readings to a register of assets."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.tables.cells.text import as_text
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import listed, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema import attributes, bounds, safeguards
from wearcast.tables.schema.accounts import account
from wearcast.tables.schema.auxiliary.drivers import with_drivers
from wearcast.tables.schema.auxiliary.events import events_column, with_events
from wearcast.tables.schema.bounds import Limit
from wearcast.tables.schema.columns import is_keyword
from wearcast.tables.schema.options import TableOptions
from wearcast.tables.schema.readings import chronology
from wearcast.tables.schema.readings.arranging import find_layout
from wearcast.tables.schema.readings.identifiers import unit_column
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import without_namesakes
from wearcast.tables.schema.readings.points import split_into_points
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.schema.readings.signals import split_signals
from wearcast.tables.schema.roles import names_points
from wearcast.tables.table import Table
from wearcast.tables.unit_jumps import check_one_unit


def gather(
    source: Any, *, reserved: Mapping[str, str] | None = None, **options: Unpack[TableOptions]
) -> Register:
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
) -> tuple[Register, Layout]:
    """The register, and the layout in which its readings were found.

    A caller that works out the readings' unit for itself passes `units=False`.
    """
    if unknown := options.keys() - TableOptions.__annotations__.keys():
        raise TypeError(f"{listed(sorted(unknown))} is no option of a table.")
    options = dict.fromkeys(TableOptions.__annotations__) | dict(options)
    reading = {"encoding": options["encoding"], **table.reading_options}
    table = _without_reserved(table, options, reserved or {})
    by_row, table = unit_column(table), in_one_unit(table)
    reserved = {
        **(reserved or {}),
        **({by_row: "unit"} if by_row and by_row not in table.kinds else {}),
    }
    marks = events_column(table, options["events"])
    register, layout = _readings(table, options, marks, reserved)
    register = with_events(register, table, layout, marks, options["events"], **reading)
    if units:
        check_one_unit(table, layout.reading_columns[0].value, register.assets)
        limit_unit = table.units.get(register.columns.get("limit", ""), "")
        register = replace(
            register, unit=register.unit or limit_unit * ("target" not in register.columns)
        )
    if options["drivers"] is not None:
        register = with_drivers(register, options["drivers"], **reading)
    return replace(register, notes=tuple(cited(register.notes, register.sources))), layout


def _names(table: Table, given: Any) -> list[str]:
    """An option as a list of names. "Site, Grade" is two, unless a column is called that."""
    if given is None:
        return []
    if not isinstance(given, str) and np.ndim(given):
        return [name for one in given for name in _names(table, one)]
    text = as_text(given)  # A frame's columns may be numbered.
    parts = re.split(r"\s*[,+]\s*", text)
    return (
        parts
        if not table.matching(text) and all(map(table.matching, parts))
        else [text] * bool(text)
    )


def _matching(table: Table, *options: Any) -> list[str]:
    return [c for given in options for name in _names(table, given) for c in table.matching(name)]


def _without_reserved(
    table: Table, options: Mapping[str, Any], reserved: Mapping[str, str]
) -> Table:
    """The table less the caller's own columns, except those that an option names too."""
    if not reserved:
        return table
    texts = [given for given in options.values() if isinstance(given, str)]
    named = _matching(table, options["asset"], options["value"], options["covariates"], *texts)
    kinds = {c: kind for c, kind in table.kinds.items() if c in named or c not in reserved}
    return replace(table, kinds=kinds)


def _readings(
    table: Table, options: Mapping[str, Any], marks: str | None, reserved: Mapping[str, str]
) -> tuple[Register, Layout]:
    limits = bounds.given_limits(table, options["above"], options["below"])
    wanted = [table.column(name, "covariates") for name in _names(table, options["covariates"])]
    installed, moment = _given_installed(table, options["installed"])
    taken = [column for column in (marks, installed, *(one.column for one in limits)) if column]
    layout, group = _laid_out(table, options, taken, wanted)
    taken += [*layout.used, *wanted, group or ""]
    limits = limits or bounds.found_limits(table, layout, taken)
    limits = bounds.centred(table, layout, limits, taken)
    rising = limits[0].rising if len(limits) == 1 else None
    if options["installed"] is None:
        installed = attributes.found_installed(table, layout, taken)
    columns = layout.columns | _limit_roles(limits) | {"group": group, "installed": installed}
    roles = {role: column for role, column in columns.items() if column}
    used = {**reserved, **({marks: "events"} if marks else {})}
    used |= {column: role for role, column in reversed(roles.items())} | layout.used

    levels, limit_notes = bounds.levels(table, layout, limits)
    chronology.check_direction(table, layout, levels)
    layout = safeguards.with_strays_kept(table, layout, levels)
    groups, group_notes = attributes.groups(table, layout, group)
    starts, renewals, start_notes = attributes.starts(table, layout, installed, moment)
    # A velocity that tells runs apart is their covariate too.
    both = [column for column in layout.naming.roles.values() if not names_points(table, column)]
    found, reasons = attributes.found_covariates(table, layout, used.keys() - both)
    covariates, covariate_notes = attributes.given_covariates(table, layout, wanted)
    if options["covariates"] is None:
        covariates = found
    used = dict.fromkeys(covariates, "covariate") | used
    if options["value"] is None:
        settled = [*used.keys() - covariates, *wanted]
        safeguards.check_each_file_read(table, layout, settled)
        safeguards.check_nothing_worse(table, layout, levels, settled)
    kept, accounts, account_notes = account(table, layout, levels, used, reasons)

    naming, count = layout.naming, len(layout.naming.names)
    codes, rows = np.where(kept, naming.codes, -1), table.rows[layout.index]
    signals = split_signals(codes, count, layout.times, layout.values, rows, layout.unit)
    events = [renewals.get(code, ()) for code in range(count)]
    fields: list[Any] = [
        naming.names,
        signals,
        *map(_or_none, levels),
        groups,
        _or_none(starts),
        events,
    ]
    fields += [_by_asset(covariates, count), [{} for _ in range(count)]]
    if naming.location_codes is not None:
        fields += [
            [naming.locations[home] for home in naming.location_codes.tolist()],
            naming.points,
        ]
    notes = (
        *table.notes,
        *layout.notes,
        *_assumed(roles, options, limits, [] if wanted else list(covariates)),
        *naming.notes,
        *account_notes,
        *limit_notes,
        *group_notes,
        *start_notes,
        *covariate_notes,
    )
    assets = tuple(map(Asset, *fields))
    return Register(
        assets, layout.clock, rising, roles, layout.unit, notes, table.sources, accounts
    ), layout


def _laid_out(
    table: Table, options: Mapping[str, Any], taken: list[str], covariates: list[str]
) -> tuple[Layout, str | None]:
    """Every reading with its final asset and time, and the column of groups."""
    asset, time, value, given = (
        _names(table, one)
        for one in (options["asset"], options["time"], options["value"], options["group"])
    )
    if given:
        group = (
            None if is_keyword(table, given, "none") else table.column(options["group"], "group")
        )
    else:
        group = attributes.find_group_column(
            table, [*taken, *covariates, *_matching(table, asset, time, value)]
        )
    layout = find_layout(table, asset, time[0] if time else None, value, group, taken + covariates)
    if not layout.complete.any():
        raise InputError(
            f"{table.source.name} has no row with {listed(layout.used)} filled in. "
            "Add the readings, or name other columns with `asset`, `time` and `value`."
        )
    if group == layout.columns.get("asset") and not given:
        group = None
    split = not is_keyword(table, asset, "none")
    if split:
        layout = split_into_points(table, layout, taken)
    layout = replace(layout, naming=without_namesakes(layout.naming))
    safeguards.check_no_sections(table, layout)
    layout = chronology.past_midnight(table, layout)
    return chronology.without_restarts(table, layout, split), group


def _given_installed(table: Table, given: Any) -> tuple[str | None, Any]:
    """The column that `installed` names, or else the time that it is."""
    if not isinstance(given, str):
        return None, given
    if is_keyword(table, [given], "none"):
        return None, None
    if table.matching(given) or not any(map(str.isdigit, given)):
        return table.column(given, "installed"), None
    return None, given


def _limit_roles(limits: list[Limit]) -> dict[str, str | None]:
    columns = dict.fromkeys(limit.column for limit in limits if limit.column)
    roles: dict[str, str | None] = dict(zip(("limit", "lower limit"), columns, strict=False))
    return roles | {"target": next((limit.centre for limit in limits if limit.centre), None)}


def _or_none(values: FloatArray) -> list[float | None]:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


def _by_asset(covariates: dict[str, FloatArray], count: int) -> list[dict[str, float]]:
    known: list[dict[str, float]] = [{} for _ in range(count)]
    for name, values in covariates.items():
        for own, value in zip(known, _or_none(values), strict=True):
            if value is not None:
                own[name] = value
    return known


def _assumed(
    roles: dict[str, str], options: Mapping[str, Any], limits: list[Limit], covariates: list[str]
) -> list[Note]:
    """One note for all the columns that were found rather than named."""
    found = [
        f"{quoted(roles[role])} as the {'start of service' if role == 'installed' else role}"
        for role in ("asset", "time", "value", "group", "installed")
        if role in roles and options[role] is None
    ]
    for limit in limits:
        if limit.column and options[limit.option] is None:
            side = f"the {'upper' if limit.rising else 'lower'} limit"
            around = f" around {quoted(limit.centre) if limit.centre else 'zero'}"
            shared = len(limits) == 2 and limits[0].column == limits[1].column
            found.append(
                f"{quoted(limit.column)} as {f'a ± tolerance{around}' if shared else side}"
            )
    if covariates:
        found.append(f"{listed(covariates)} as constant for each asset")
    return [Note("assumed", f"Took {', '.join(dict.fromkeys(found))}.")] if found else []
