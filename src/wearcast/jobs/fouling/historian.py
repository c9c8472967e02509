"""A historian's export understood: an asset for each exchanger, whose signal is its Rf."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor, quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.fouling import operating
from wearcast.jobs.fouling.datasheet import LARGEST_RESISTANCE, Datasheet, Exchanger, Rig
from wearcast.jobs.fouling.members import Export, Member, read_export
from wearcast.jobs.fouling.resistance import Resistance, from_column, from_tags, from_wall
from wearcast.tables.questions import quoted
from wearcast.tables.table import Table

_SI = "m²K/W"
_FAR_PAST = 20  # No exchanger is run for long at this many times its limit.


@dataclass(frozen=True, eq=False)
class ExchangerRecord:
    """One exchanger's `time` and `resistance`, with a value for each of its rows in order."""

    sheet: Datasheet
    time: FloatArray
    resistance: Resistance


@dataclass(frozen=True, eq=False)
class Historian:
    """An exchanger whose rows give no Rf is in the `register` with no readings, and no record."""

    register: Register
    records: Mapping[Hashable, ExchangerRecord]
    as_of: float | None


def read_historian(
    table: Table, sheets: Sequence[Datasheet], options: Mapping[str, Any]
) -> Historian:
    export = read_export(table, sheets, options)
    register, as_of = export.register, options["as_of"]
    until = None if as_of is None else register.clock.number(as_of, "as_of")
    records, errors = {}, {}
    for asset, member in zip(register.assets, export.members, strict=True):
        try:
            found = _record(export, member, until)
            _check_unit(found, options["above"])
            records[asset.name] = found
        except InputError as error:
            errors[asset.name] = error
    if not records:
        raise next(iter(errors.values()))
    unit = _common_unit(records)
    notes = [Note("not_assessed", str(error), name) for name, error in errors.items()]
    assets = []
    for asset, member in zip(register.assets, export.members, strict=True):
        # Each exchanger is a group of its own, so that it learns only from its own past cycles.
        limit = _limit(options["above"], member.sheet, unit)
        if options["above"] is None and asset.above is not None:  # The table has a column of them.
            limit = min(limit or np.inf, convert(asset.above, register.unit, unit))
        asset = Asset(
            asset.name, Signal.of([], [], unit), limit, None, asset.name, None, asset.events
        )
        if record := records.get(asset.name):
            rows = table.rows[member.index[: len(record.time)]]
            asset = _with_resistance(asset, record, rows, register.clock.days_per_unit)
            own = _notes(record, rows, register)
            notes += [replace(n, asset=asset.name) for n in own] if len(export.members) > 1 else own
        assets.append(asset)
    files = dict.fromkeys(sheet.source for sheet in sheets if sheet.source.path)
    register = replace(
        register,
        assets=tuple(assets),
        rising=True,
        columns={"value": "Fouling resistance", **register.columns},
        unit=unit,
        notes=(*register.notes, *notes),
        sources=(*register.sources, *files),
    )
    return Historian(register, records, until)


def _record(export: Export, member: Member, until: float | None) -> ExchangerRecord:
    """Rows after `until` are left out first, so that they inform neither states nor the balance."""
    count = len(member.time) if until is None else int(member.time.searchsorted(until, "right"))
    table, index, unit = export.table, member.index[:count], member.sheet.equipment
    if not count and until is not None:
        when = export.register.clock.text(until)
        raise InputError(f"{table.source.name} has no row up to {when}.", "as_of")
    if member.values is not None:
        found = from_column(table, member.values[:count], export.register.unit, member.columns)
    elif isinstance(unit, str):
        column = table.column(unit, "exchanger")
        rf, label = table.numbers(column, "exchanger")[index], table.units.get(column, "")
        found = from_column(table, rf, label, f"the column {quoted(column)}")
    elif isinstance(unit, Exchanger):
        found = from_tags(table, index, unit)
    elif isinstance(unit, Rig):
        found = from_wall(table, index, unit)
    else:
        untagged = InputError("The exchanger file gives no tags for it. Add them.", "exchanger")
        raise member.sheet.fault or untagged
    return ExchangerRecord(member.sheet, member.time[:count], found)


def _common_unit(records: dict[Hashable, ExchangerRecord]) -> str:
    """The resistances' unit. Where they differ, they are all converted to m²K/W."""
    first, *others = (record.resistance.unit for record in records.values())
    if all(same_unit(first, other) or first == other for other in others):
        return first
    for name, record in records.items():
        found = record.resistance
        rf = found.rf * factor(found.unit, _SI, f"The Rf of {name}")
        records[name] = replace(record, resistance=replace(found, rf=rf, unit=_SI))
    return _SI


def _with_resistance(
    asset: Asset, record: ExchangerRecord, rows: IntArray, days: float | None
) -> Asset:
    time, found = record.time, record.resistance
    running = found.state == "running"
    # Whatever a log calls it, the exchanger comes back cleaner.
    logged = [e if e.kind == "shutdown" else replace(e, kind="cleaning") for e in asset.events]
    stops = operating.shutdowns(time, found.state, rows)
    events = tuple(sorted([*logged, *stops], key=lambda event: event.time))
    signal = Signal(time[running], found.rf[running], rows[running], found.unit)
    signal = operating.period_medians(signal, events, 1 / days if days else np.inf)
    return replace(
        asset, signal=signal.select(np.lexsort((signal.value, signal.time))), events=events
    )


def unplanned(error: InputError, name: Hashable | None = None) -> Note:
    """The note for an exchanger whose prices cannot be used, while the others go on."""
    return Note("not_assessed", f"{error} So it has no cleaning plan.", name)


def _notes(record: ExchangerRecord, rows: IntArray, register: Register) -> Iterator[Note]:
    if record.sheet.fault:
        yield unplanned(record.sheet.fault)
    yield from record.sheet.notes
    yield from record.resistance.notes
    yield from operating.row_notes(record.time, record.resistance.state, rows, register.clock)


def _check_unit(record: ExchangerRecord, above: float | None) -> None:
    """Ask if a ready column is far too large to be in the unit that it has to be taken in.

    One with no unit meets the file's limit as m²K/W.
    """
    found, limit = record.resistance, record.sheet.limit
    value = found.rf[found.state == "running"]
    if above is not None or limit is None or isinstance(record.sheet.equipment, Exchanger | Rig):
        return
    usual = np.median(value) * factor(found.unit, _SI, "Rf", "above")
    if usual > min(LARGEST_RESISTANCE, _FAR_PAST * limit):
        raise InputError(
            f"What unit is {found.method} in? It reaches {value.max():.3g}, and the limit is "
            f'{limit:g} m²K/W. Put the unit in its header, as in "Rf (m2K/kW)" or '
            '"Rf (10^-4 m2K/W)", or give the limit in that unit as `above`.',
            "above",
        )


def _limit(above: float | None, sheet: Datasheet, unit: str) -> float | None:
    """`above` is in the resistance's own unit, and the file's limit in m²K/W."""
    if above is None:
        return None if sheet.limit is None else sheet.limit / factor(unit, _SI, "Rf", "above")
    known = quantity_of(unit) == "fouling resistance"
    largest = LARGEST_RESISTANCE / factor(unit, _SI) if known else np.inf
    if not isinstance(above, Real) or not 0 < float(above) < largest:
        raise InputError(
            f"{above} cannot be a limit of fouling resistance in {unit or 'any unit'}.", "above"
        )
    return above
