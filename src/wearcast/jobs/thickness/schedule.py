"""Each location's due date: the earlier of the rule's and the forecast's."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.notes import Note
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.thickness.remeasure import REASONS
from wearcast.jobs.thickness.rule import Working, interval

OUTLOOK = 5.0  # Years from the latest reading.


def schedule(
    assessment: Assessment,
    workings: Mapping[Hashable, Working],
    classes: Mapping[Hashable, str],
    caps: Mapping[str, float],
    today: float,
) -> pd.DataFrame:
    """The assessment's table with the rule's working and the due dates beside it.

    A location that has never been read is due today.
    """
    table, clock = assessment.table, assessment.register.clock
    names = table["asset"].tolist()
    worked, cases = [workings[name] for name in names], [assessment.cases[name] for name in names]
    year, kinds = worked[0].year, [classes[name] for name in names]
    lives = [working.life(limit) for working, limit in zip(worked, table["limit"], strict=True)]
    years, clauses = zip(*map(interval, lives, kinds, map(caps.__getitem__, kinds)), strict=True)
    last = np.array([working.last.time for working in worked])
    since = np.where(np.isnan(last), [case.history.origin for case in cases], last)
    by_rule = np.where(np.isnan(since), today, since + np.array(years) * year)
    by_forecast = np.array([case.now for case in cases]) + table["life_low"].to_numpy()
    due = np.fmin(by_rule, by_forecast)
    columns: dict[str, Any] = {"service_class": kinds, "cap_years": [caps[kind] for kind in kinds]}
    for which, prefix in (("first", "first"), ("previous", "previous"), ("last", "rule")):
        readings = [getattr(working, which) for working in worked]
        columns[f"{prefix}_time"] = clock.times([reading.time for reading in readings])
        columns[f"{prefix}_reading"] = [reading.thickness for reading in readings]
    return table.assign(
        **columns,
        long_term_rate=[working.long_term_rate for working in worked],
        short_term_rate=[working.short_term_rate for working in worked],
        rule_life_years=lives,
        **{f"life_{end}_years": table[f"life_{end}"] / year for end in ("low", "median", "high")},
        rule_date=clock.whole_days(by_rule),
        due_date=clock.whole_days(due),
        due_by=np.select([np.isnan(since), due < by_rule], ["no reading", "forecast"], clauses),
        overdue=due <= today,
    )


def ranked(table: pd.DataFrame, assessment: Assessment, year: float) -> pd.DataFrame:
    """Walls that read at their limit first, then by the chance of reaching it within `OUTLOOK`.

    The low end of life would put the least known first, and not the likeliest to fail.
    """
    now = np.array([assessment.cases[name].now for name in table["asset"]])
    by = assessment.register.clock.times(np.nanmax(now) + OUTLOOK * year)[0]
    chance = table["asset"].map(assessment.probability_before(by))
    order = np.lexsort((now + table["life_median"], -chance, table["rule_life_years"] != 0))
    return table.take(order).reset_index(drop=True).assign(rank=np.arange(len(table)) + 1)


def remeasure_list(notes: Sequence[Note], names: Sequence[Hashable]) -> pd.DataFrame:
    """A row for each reason to measure again, in the order of `names`."""
    place = {name: number for number, name in enumerate(names)}
    found = [note for note in notes if note.kind in REASONS and note.asset in place]
    found.sort(key=lambda note: place[note.asset])
    rows = [(note.asset, note.row, REASONS[note.kind], note.message) for note in found]
    return pd.DataFrame(rows, columns=["asset", "row", "reason", "message"]).astype(
        {"row": "Int64"}
    )
