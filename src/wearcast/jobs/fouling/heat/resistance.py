"""Fouling resistance row by row: from an exchanger's tags, a rig's wall or a ready column.

In each function, `index` gives the equipment's rows of the table, in order of time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import same_unit
from wearcast.core.notes import Note
from wearcast.jobs.fouling.datasheet.equipment import RF_UNIT, Exchanger, Rig
from wearcast.jobs.fouling.heat.balance import NO_FAULT, ROW_TOLERANCE, MeterFault, reconcile
from wearcast.jobs.fouling.heat.streams import StreamReadings, Streams
from wearcast.tables.questions import counted, quoted
from wearcast.tables.table import Table

_IDLE = 0.2  # Below this share of its usual flow or heating, the equipment is shut down.
_OVERLOAD = 5.0  # No real flow is so many times the design flow.
_FROZEN_ROWS = 24  # A tag that seldom repeats itself does not do so this often by chance.
_TOO_CLEAN = 0.1  # No real Rf is below zero by this share of the clean resistance.
_USUAL_UNITS = (RF_UNIT, "m²K/kW", "h ft²F/Btu")

# Why a row gives no resistance. The first that holds is its state; any other row is "running".
STATES = {
    "shutdown": f"in shutdowns (flow or heating under {_IDLE:.0%} of the usual)",
    "blank": "with a reading missing",
    "impossible": "with temperatures or flows that cannot be",
    "frozen": "in which a tag that usually moves is stuck at one value",
    "unbalanced": f"over {ROW_TOLERANCE:.0%} out of heat balance",
}


@dataclass(frozen=True, eq=False)
class Resistance:
    """Each row's `state`, and its `rf`, which is NaN unless the row is running.

    `method` says in words where Rf came from. For an exchanger, `working` has the intermediate
    values of each row, and `streams` has the readings of the running rows.
    """

    rf: FloatArray
    state: np.ndarray
    method: str
    unit: str = RF_UNIT
    working: Mapping[str, FloatArray] = field(default_factory=dict)
    streams: Streams | None = None
    fault: MeterFault = NO_FAULT
    notes: tuple[Note, ...] = ()

    @property
    def running(self) -> BoolArray:
        return self.state == "running"


def from_tags(table: Table, index: IntArray, exchanger: Exchanger) -> Resistance:
    """Rf = 1/U - 1/U_clean, with U from the reconciled duty and U_clean at each row's flows."""
    hot, cold = (
        StreamReadings(side, side.inlet.read(table), side.outlet.read(table), side.flow.read(table))
        for side in (exchanger.hot, exchanger.cold)
    )
    streams = Streams(exchanger, hot, cold).select(index)
    state = _exchanger_states(table, streams)
    rows = np.flatnonzero(state == "running")
    measured = streams.select(rows)
    balance = reconcile(measured)
    state[rows[~balance.steady]] = "unbalanced"

    def in_all_rows(values: FloatArray) -> FloatArray:
        spread = np.full(len(state), np.nan)
        spread[rows] = values
        return spread

    rf = np.where(balance.steady, balance.streams.fouling_resistance(balance.duty), np.nan)
    if (usual := np.nanmedian(rf)) < -_TOO_CLEAN / exchanger.clean_coefficient:
        raise InputError(
            f"The tags make the exchanger far cleaner than new: Rf is about {usual:.2g} m²K/W. "
            "Check the area, the clean coefficient and the flow unit in the exchanger file.",
            "exchanger",
        )
    uncorrected = measured.total_resistance(balance.duty) - 1 / exchanger.clean_coefficient
    working = {
        "rf_uncorrected": in_all_rows(uncorrected),
        "duty_kw": in_all_rows(balance.duty / 1000),
    }
    if not exchanger.condensing:
        working["balance"] = in_all_rows(measured.hot.duty / measured.cold.duty)
    method = (
        f"the tags: {exchanger.arrangement.replace('_', ' ')}, {exchanger.area:g} m², clean "
        f"coefficient {exchanger.clean_coefficient:g} W/m²K at the design flows, corrected for flow"
    )
    running = balance.streams.select(balance.steady)
    return Resistance(in_all_rows(rf), state, method, RF_UNIT, working, running, balance.fault)


def from_wall(table: Table, index: IntArray, rig: Rig) -> Resistance:
    """Rf = (wall - bulk temperature) / heat flux, less the same when clean at this row's flow."""
    wall, inlet, outlet, flow = (
        instrument.read(table)[index] for instrument in (rig.wall, rig.inlet, rig.outlet, rig.flow)
    )
    if rig.heat_flux:
        flux = rig.heat_flux.read(table)[index]
    else:
        flux = rig.capacity_per_area * flow * (outlet - inlet)
    excess = wall - (inlet + outlet) / 2
    state = _states(
        table,
        shutdown=_is_idle(flow) | _is_idle(flux) | _is_idle(excess),
        blank=np.isnan(excess + flux + flow),
        impossible=(excess <= 0) | (flux <= 0) | (flow <= 0) | (np.fmin(inlet, outlet) <= 0),
    )
    running = state == "running"
    total = excess / np.where(running, flux, np.nan)
    film = np.where(running, flow, np.nan) ** -rig.flow_exponent
    # The first hundredth of the running rows, from 1 to 30 of them, is taken to be clean.
    first = np.flatnonzero(running)[: np.clip(running.sum() // 100, 1, 30)]
    clean = film * np.median(total[first] / film[first])
    message = (
        f"The rig was taken as clean in its first {counted(len(first), 'row')}, where its "
        f"coefficient was {1 / np.median(clean[first]):.4g} W/m²K."
    )
    method = f"wall temperatures {rig.wall}, less the same when clean"
    return Resistance(total - clean, state, method, notes=(Note("assumed", message),))


def from_column(table: Table, column: str, rf: FloatArray, unit: str) -> Resistance:
    """A resistance that is already worked out. A usual unit is given its usual spelling."""
    unit = next((usual for usual in _USUAL_UNITS if same_unit(unit, usual)), unit)
    state = _states(table, blank=~np.isfinite(rf))
    return Resistance(rf, state, f"the column {quoted(column)}", unit)


def _exchanger_states(table: Table, streams: Streams) -> np.ndarray:
    hot, cold = streams.hot, streams.cold
    least_load, most_load = np.fmin(hot.load, cold.load), np.fmax(hot.load, cold.load)
    no_flow = np.abs(least_load) < _IDLE
    possible = (cold.outlet > cold.inlet) & (cold.inlet > 0) & (streams.mean_difference > 0)
    if not streams.exchanger.condensing:
        possible &= hot.outlet < hot.inlet
        # While one side still carries heat, no flow on the other is a dead meter, not a shutdown.
        duty = np.fmax(hot.duty, cold.duty)
        no_flow &= ~((most_load >= _IDLE) & (duty > 0) & ~_is_idle(duty))
    tags = [tag for side in (hot, cold) for tag in (side.inlet, side.outlet, side.flow)]
    return _states(
        table,
        shutdown=no_flow | _is_idle(hot.inlet - cold.inlet),
        blank=np.isnan(sum(tags)),
        impossible=~possible | (least_load < _IDLE) | (most_load > _OVERLOAD),
        frozen=np.any([_is_frozen(tag) for tag in tags], axis=0),
    )


def _is_idle(values: FloatArray) -> BoolArray:
    """The rows that are far below the usual value, which is taken as the 90th percentile."""
    known = values[np.isfinite(values)]
    return np.abs(values) < _IDLE * (np.quantile(known, 0.9) if len(known) else 0)


def _is_frozen(values: FloatArray) -> BoolArray:
    """A historian repeats a failed tag's last value. A tag that moves in steps is not frozen."""
    moved = np.diff(values, prepend=np.nan) != 0
    runs = np.cumsum(moved)
    stuck = np.bincount(runs)[runs] >= _FROZEN_ROWS
    usually_moves = moved[~stuck].sum() > max(0.8 * (~stuck).sum(), len(values) / 4)
    return stuck & usually_moves


def _states(table: Table, **masks: BoolArray) -> np.ndarray:
    """The name of the first mask that holds in each row. Some row must be left running."""
    state = np.select(list(masks.values()), list(masks), "running").astype("U10")
    if not np.any(state == "running"):
        counts = {name: int(np.sum(state == name)) for name in masks}
        causes = "; ".join(f"{counted(n, 'row')} {STATES[name]}" for name, n in counts.items() if n)
        raise InputError(
            f"No row of {table.source.name} gives a fouling resistance: {causes}. Check the "
            "tags, the units, the design flows and the arrangement.",
            "exchanger",
        )
    return state
