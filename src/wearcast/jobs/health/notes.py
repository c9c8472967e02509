"""What the health job tells the user: flags on single units, and notes on the whole fleet."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray
from wearcast.core.notes import Note
from wearcast.jobs.health.model.index import WearIndex
from wearcast.jobs.health.model.sensors import SensorChoice
from wearcast.jobs.health.model.state import UnitStates
from wearcast.jobs.health.records import SensorLog
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.schema.accounts import unused_note

_AMPLE_FAILURES = 15
_MOST_SILENT = 1 / 3  # With more of the index inferred than this, the low end of a life is cut.


def unit_flags(
    log: SensorLog, choice: SensorChoice, index: WearIndex, states: UnitStates
) -> tuple[list[list[Note]], BoolArray]:
    """The notes on each running unit, and whether its life may be far shorter than predicted."""
    current = np.flatnonzero(log.current)
    names, rows = log.unit_names(current), log.rows[log.runs.last[current]].tolist()
    watched, wearing = np.array(choice.watched.names), np.array(choice.wearing.names)
    mostly_silent = states.silent @ index.shares > _MOST_SILENT
    flags = []
    for at, (name, row) in enumerate(zip(names, rows, strict=True)):
        messages = {}
        if states.health[at] <= 0:
            messages["worn_out"] = "It is as worn as the failed units were when they failed."
        if unfamiliar := listed(watched[states.unfamiliar[at]]):
            messages["unfamiliar"] = (
                f"It is far outside all that the failed units showed on {unfamiliar}. Check the "
                "sensor: if it is right, this may be a new kind of fault, so the low end of its "
                "life is cut."
            )
        if silent := listed(wearing[states.silent[at]]):
            outcome = "the others stand in"
            if mostly_silent[at]:
                outcome = "the low end of its life is cut"
            messages["silent_sensor"] = f"It has no recent reading of {silent}, so {outcome}."
        flags.append([Note(kind, message, name, row) for kind, message in messages.items()])
    return flags, (states.health <= 0) | states.unfamiliar.any(axis=1) | mostly_silent


def fleet_notes(log: SensorLog, choice: SensorChoice, sensors: pd.DataFrame) -> Iterator[Note]:
    def reasons(role: str) -> dict[str, str]:
        return dict(sensors.loc[sensors["role"] == role, ["column", "reason"]].to_numpy())

    yield from log.notes
    for name, reason in reasons("refused").items():
        yield Note("leak", f"Refused {quoted(name)}, which was not known before failure. {reason}")
    if not choice.wearing.names:
        yield Note("caution", "No sensor changes as failure nears, so the lives rest on age alone.")
    if (failures := log.runs.failed.sum()) < _AMPLE_FAILURES:
        message = (
            f"There are only {failures} failures to learn from, which is too few to trust: "
            "the intervals are widened, but a kind of failure not yet seen cannot be foreseen."
        )
        yield Note("caution", message)
    if log.conditions is None and (found := listed(reasons("condition"))):
        yield Note("assumed", f"Corrected the sensors for {found}, as operating conditions.")
    if choice.spikes.any():
        message = f"Left out spikes in {counted(choice.spikes.sum(), 'row')}."
        yield Note("set_aside", message, row=int(log.rows[choice.spikes].min()))
    unused = reasons("unused")
    phrases = {c: text.lower().rstrip(".") for c, text in unused.items() if c in choice.roles}
    yield from unused_note(log.table, log.table.kinds.keys() - unused, phrases)
