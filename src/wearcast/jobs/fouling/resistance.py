"""Fouling resistance row by row: from an exchanger's tags, a rig's wall or a ready column."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import same_unit
from wearcast.core.notes import Note
from wearcast.jobs.fouling.balance import ROW_TOLERANCE, reconcile
from wearcast.jobs.fouling.datasheet import Exchanger, Rig
from wearcast.jobs.fouling.streams import Streams
from wearcast.tables.questions import counted
from wearcast.tables.table import Table

_IDLE = 0.2  # Below this share of its usual flow or heating, the equipment is shut down.
_STUCK = 24  # Rows. A tag that seldom repeats itself does not do so this often by chance.
_TOO_CLEAN = 0.1  # Of the clean resistance. No datasheet is this cautious on top of real fouling.
_OVERLOAD = 5.0  # No real flow is so many times the design flow.
_USUAL_UNITS = ("m²K/W", "m²K/kW", "h ft²F/Btu")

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
    """`rf` is NaN except in rows whose `state` is "running". `working` holds the steps between, a
    value per row, and `streams` the running rows of an exchanger. `method` says how, in words."""

    rf: FloatArray
    state: np.ndarray
    method: str
    unit: str = "m²K/W"
    working: Mapping[str, FloatArray] = field(default_factory=dict)
    streams: Streams | None = None
    biased_meter: str | None = None
    meter_fault: str = ""
    notes: tuple[Note, ...] = ()


def from_tags(table: Table, index: IntArray, exchanger: Exchanger) -> Resistance:
    """Rf = 1/U - 1/U_clean, with U from the reconciled duty and U_clean at each row's flows.

    `index` gives the exchanger's rows of the table, in order of time.
    """
    streams = Streams.read(table, exchanger).select(index)
    hot, cold = streams.hot, streams.cold
    least, most = np.fmin(hot.load, cold.load), np.fmax(hot.load, cold.load)
    cools = hot.outlet < hot.inlet if hot.stream else True
    possible = cools & (cold.outlet > cold.inlet) & (cold.inlet > 0) & (streams.mean_difference > 0)
    # Where one side still carries heat, a flow of nothing on the other is a dead meter.
    duty = np.fmax(hot.duty, cold.duty) if hot.stream else np.zeros(len(least))
    heating = (most >= _IDLE) & (duty > 0) & ~_idle(duty)
    state = _states(
        table,
        shutdown=((np.abs(least) < _IDLE) & ~heating) | _idle(hot.inlet - cold.inlet),
        blank=np.isnan(sum(side.inlet + side.outlet + side.flow for side in (hot, cold))),
        impossible=~possible | (least < _IDLE) | (most > _OVERLOAD),
        frozen=np.any(
            [_frozen(tag) for s in (hot, cold) for tag in (s.inlet, s.outlet, s.flow)], 0
        ),
    )
    rows = np.flatnonzero(state == "running")
    measured = streams.select(rows)
    balance = reconcile(measured)
    state[rows[~balance.steady]] = "unbalanced"
    columns = {
        "rf": np.where(balance.steady, balance.streams.fouling(balance.duty), np.nan),
        "rf_uncorrected": measured.resistance(balance.duty) - 1 / exchanger.clean_coefficient,
        "duty_kw": balance.duty / 1000,
    }
    if (usual := np.nanmedian(columns["rf"])) < -_TOO_CLEAN / exchanger.clean_coefficient:
        raise InputError(
            f"The tags make the exchanger far cleaner than new: Rf is about {usual:.2g} m²K/W. "
            "Check the area, the clean coefficient and the flow unit in the exchanger file.",
            "exchanger",
        )
    if hot.stream:
        columns["balance"] = measured.hot.duty / measured.cold.duty
    working = {name: np.full(len(state), np.nan) for name in columns}
    for name, values in columns.items():
        working[name][rows] = values
    method = (
        f"the tags: {exchanger.arrangement.replace('_', ' ')}, {exchanger.area:g} m², clean "
        f"coefficient {exchanger.clean_coefficient:g} W/m²K at the design flows, corrected for flow"
    )
    running, rf = balance.streams.select(balance.steady), working.pop("rf")
    return Resistance(
        rf,
        state,
        method,
        "m²K/W",
        working,
        running,
        balance.biased_meter,
        balance.fault,
        balance.notes,
    )


def from_wall(table: Table, index: IntArray, rig: Rig) -> Resistance:
    """Rf = (wall - bulk temperature) / heat flux, less the same when clean at this row's flow."""
    wall, inlet, outlet = (
        sensor.read(table)[index] for sensor in (rig.wall, rig.inlet, rig.outlet)
    )
    flow = rig.flow.read(table)[index] if rig.flow else np.ones(len(wall))
    flux = (
        rig.heat_flux.read(table)[index]
        if rig.heat_flux
        else rig.flux_per_duty * flow * (outlet - inlet)
    )
    excess = wall - (inlet + outlet) / 2
    state = _states(
        table,
        shutdown=_idle(flow) | _idle(flux) | _idle(excess),
        blank=np.isnan(excess + flux + flow),
        impossible=(excess <= 0) | (flux <= 0) | (flow <= 0) | (np.fmin(inlet, outlet) <= 0),
    )
    running = state == "running"
    total = excess / np.where(running, flux, np.nan)
    film = np.where(running, flow, np.nan) ** -rig.flow_exponent
    first = np.flatnonzero(running)[: np.clip(running.sum() // 100, 1, 30)]
    clean = film * np.median(total[first] / film[first])
    message = (
        f"The rig was taken as clean in its first {counted(len(first), 'row')}, where its "
        f"coefficient was {1 / np.median(clean[first]):.4g} W/m²K."
    )
    method = f"wall temperatures {rig.wall}, less the same when clean"
    return Resistance(total - clean, state, method, notes=(Note("assumed", message),))


def from_column(table: Table, rf: FloatArray, label: str, columns: str) -> Resistance:
    """A resistance that is already worked out, in the unit that `label` names."""
    unit = next((usual for usual in _USUAL_UNITS if same_unit(label, usual)), label)
    return Resistance(rf, _states(table, blank=~np.isfinite(rf)), columns, unit)


def _idle(values: FloatArray) -> BoolArray:
    known = values[np.isfinite(values)]
    return np.abs(values) < _IDLE * (np.quantile(known, 0.9) if len(known) else 0)


def _frozen(values: FloatArray) -> BoolArray:
    """A historian repeats a failed tag's last value. A tag that moves in steps is not frozen."""
    moved = np.diff(values, prepend=np.nan) != 0
    runs = np.cumsum(moved)
    stuck = np.bincount(runs)[runs] >= _STUCK
    return stuck & (moved[~stuck].sum() > max(0.8 * (~stuck).sum(), len(values) / 4))


def _states(table: Table, **masks: BoolArray) -> np.ndarray:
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
