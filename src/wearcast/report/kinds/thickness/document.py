"""A thickness register: when each location is due, by the rule and by the forecast."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.jobs.thickness.register.required import FORMULA
from wearcast.jobs.thickness.result import ThicknessResult
from wearcast.report.kinds.assessment.view import poor_coverage, with_forecast_basis
from wearcast.report.kinds.changes import opened_with_changes
from wearcast.report.kinds.common import first_row, gravity_of, latest_reading
from wearcast.report.kinds.thickness import charts
from wearcast.report.kinds.thickness.field_sheet import field_sheet_bytes
from wearcast.report.kinds.thickness.view import (
    AT_LIMIT,
    DUE_SOON,
    PROBABLY_AT_LIMIT,
    ThicknessView,
    location_name,
    years_text,
)
from wearcast.report.notes import data_cautions
from wearcast.report.parts import Charts, Column, Document, Gravity, ReportTable, Section, figures
from wearcast.report.text import (
    asset_list,
    asset_name,
    column_format,
    on_date,
    percent,
    time_text,
    with_unit,
)
from wearcast.tables.questions import counted

_HEADLINE_FACTS = ("Turnaround", "To measure again")
# The reasons to measure again that the headline names.
_CONCERNS = {
    "was under the limit": "Read at the required thickness before, and above it since",
    "speed-up": "Corroding faster than before",
}


def describe(result: ThicknessResult) -> Document:
    view = ThicknessView(result)
    rows, facts = view.rows, result.facts
    each = Charts.by_row(rows, partial(charts.location_chart, view), "location")
    sections = [
        _what_to_do(view),
        _every_location(view),
        *_required_thickness(view),
        *_to_measure_again(result.remeasure),
        Section("Each location", [each]),
    ]
    answers = [f"{name}: {facts[name]}." for name in _HEADLINE_FACTS if name in facts]
    rules = {
        "Longest intervals" if name == "Caps" else name: fact
        for name, fact in facts.items()
        if name not in _HEADLINE_FACTS
    }
    cautions = [*data_cautions(result.notes), *poor_coverage(result.assessment)]
    document = Document(
        "Wall thickness and inspection dates",
        [*_headline(view), *answers, *cautions],
        sections,
        result.table,
        result.notes,
        facts=rules,
        gravity=_gravity(rows, cautions),
        first_action=_first_action(rows),
        next_step=_next_step(view),
        highlights=_highlights(rows),
        printed_facts=list(rules),
        sheets=result.tables,
        summary=_summary(view),
        attachments={"field_sheet.xlsx": partial(field_sheet_bytes, result)},
    )
    document = with_forecast_basis(document, view.forecast)
    if result.since is None:
        return document
    return opened_with_changes(document, result.changes, view.clock.text(result.since), "location")


def _what_to_do(view: ThicknessView) -> Section:
    rows = _by_date(view.rows).head(12)
    columns = [
        Column("What to do", [view.advice(row) for row in rows.itertuples()]),
        *_thicknesses(view, rows),
        *_due(rows),
        *_chance(view, rows),
    ]
    key = "Each date is the earlier of the rule's and the forecast's."
    if (total := len(view.rows)) > len(rows):
        key += f" These are the first {len(rows)} of {total:,}; the next table has them all."
    return Section("What to do and by when", [_location_table(rows, columns), key])


def _every_location(view: ThicknessView) -> Section:
    rows, unit = view.rows, f"{view.unit}/y" if view.unit else "per year"
    rate = column_format(rows[["long_term_rate", "short_term_rate"]])
    columns = [
        Column("Circuit", rows.get("group"), spare=True),
        Column("Status", rows["standing"]),
        *_thicknesses(view, rows),
        figures(f"Long-term rate ({unit})", rows["long_term_rate"], rate, spare=True),
        figures(f"Short-term rate ({unit})", rows["short_term_rate"], rate, spare=True),
        figures("Life by the rule (years)", rows["rule_life_years"], years_text),
        figures("Earliest life (years)", rows["life_low_years"], years_text),
        figures("Median life (years)", rows["life_median_years"], years_text, spare=True),
        *_due(rows),
        *_chance(view, rows),
    ]
    as_of, chance = view.forecast.as_of, percent(view.result.assessment.settings.band[0])
    start = "there too" if as_of is None else view.clock.text(as_of)
    key = (
        "Life by the rule is (last − required) / the larger rate, from the last reading. The "
        f"forecast's lives count from {start}; there is a {chance} chance of a life shorter than "
        'the earliest. "No end" means no loss, or none in sight.'
    )
    makers = {
        "overview": partial(charts.timeline, view),
        "rule": partial(charts.rule_against_forecast, rows),
    }
    table = _location_table(rows, columns, main=True)
    return Section("Every location, by risk", [Charts(makers), table, key], brief=True)


def _summary(view: ThicknessView) -> ReportTable:
    """The table that the workbook opens on."""
    rows = _by_date(view.rows)
    rate = np.maximum(rows["long_term_rate"], rows["short_term_rate"])
    columns = [
        Column("Circuit", rows.get("group")),
        Column("Status", rows["standing"]),
        *_due(rows),
        *_thicknesses(view, rows),
        figures(with_unit("Loss per year", view.unit), rate),
        figures("Life by the rule (years)", rows["rule_life_years"], years_text),
        *_chance(view, rows),
        Column("Measure again", rows["remeasure"]),
    ]
    return _location_table(rows, columns)


def _location_table(rows: pd.DataFrame, columns: list[Column], main: bool = False) -> ReportTable:
    """These columns after each location's name. Those at their limit or overdue stand out."""
    return ReportTable(
        [*_names(rows), *columns],
        "location",
        alarms=rows["status"] == "past_limit",
        warnings=rows["overdue"],
        tags=np.where(rows["overdue"], "overdue ", "") + rows["remeasure"].to_numpy(object),
        main=main,
    )


def _by_date(rows: pd.DataFrame) -> pd.DataFrame:
    """Those at their limit, in order of risk, and then the rest by due date."""
    at_limit = rows["status"] == "past_limit"
    return pd.concat([rows[at_limit], rows[~at_limit].sort_values("due_date", kind="stable")])


def _names(rows: pd.DataFrame) -> list[Column]:
    return [Column("Location", rows["asset"]), Column("Point", rows.get("point"))]


def _thicknesses(view: ThicknessView, rows: pd.DataFrame) -> list[Column]:
    return [
        figures(with_unit("Last", view.unit), rows["last_reading"], view.thickness),
        figures(with_unit("Required", view.unit), rows["limit"], view.thickness),
    ]


def _due(rows: pd.DataFrame) -> list[Column]:
    return [
        figures("Due", rows["due_date"], time_text),
        Column("Reason for date", rows["reason"], spare=True),
    ]


def _chance(view: ThicknessView, rows: pd.DataFrame) -> list[Column]:
    if view.result.turnaround is None:
        return []
    chance = rows["chance_before_turnaround"].clip(1e-3)  # It is never shown as impossible.
    return [figures("Chance of limit by turnaround", chance, percent)]


def _required_thickness(view: ThicknessView) -> list[Section]:
    rows, pipes, unit = view.result.required, view.result.schedule.locations.pipes, view.unit
    if not len(rows):
        return []
    diameter, for_pressure = rows["outside_diameter"], rows["pressure_thickness"]
    columns = [
        Column("Location", rows["asset"]),
        figures(f"Outside diameter D ({unit})", diameter, column_format(diameter, 4)),
        Column.readings(f"Nominal wall ({unit})", rows.get("nominal"), spare=True),
        Column.readings(f"Design pressure P ({pipes.pressure_unit})", rows["design_pressure"]),
        Column.readings(f"Allowable stress S ({pipes.stress_unit})", rows["allowable_stress"]),
        Column.readings("E", rows["joint_efficiency"], spare=True),
        Column.readings("W", rows["weld_factor"], spare=True),
        Column.readings("Y", rows["y_coefficient"], spare=True),
        figures(f"For pressure, t ({unit})", for_pressure, column_format(for_pressure, 4)),
        Column.readings(f"Structural minimum ({unit})", rows["structural_minimum"], spare=True),
        figures(f"Required ({unit})", rows["limit"], view.thickness),
        figures(f"Thinnest ({unit})", rows["last_reading"], view.thickness, spare=True),
        figures(f"Pressure it allows ({pipes.pressure_unit})", rows["allowed_pressure"]),
    ]
    key = (
        f"{FORMULA}, with P and S in one unit. The pressure that the thinnest last reading allows "
        "leaves nothing for further corrosion."
    )
    table = ReportTable(columns, "location", rows["allowed_pressure"] < rows["design_pressure"])
    return [Section("Required thickness from pipe data", [table, key], brief=True)]


def _to_measure_again(rows: pd.DataFrame) -> list[Section]:
    columns = [*_names(rows), Column("Reason", rows["reason"]), Column("Why", rows["message"])]
    return [Section("To measure again", [ReportTable(columns, "reason")])] if len(rows) else []


def _headline(view: ThicknessView) -> list[str]:
    """Which locations are at their required thickness or overdue, and then any concerns."""
    rows, names, sentences = view.rows, view.rows["asset"], []
    if len(at_limit := rows[rows["standing"] == AT_LIMIT]):
        sentences.append(_at_limit(view, at_limit))
    if len(probably := names[rows["standing"] == PROBABLY_AT_LIMIT]):
        sentences.append(
            f"By the forecast, {asset_list(probably)} probably reached the required "
            "thickness, although the last reading is above it."
        )
    if not sentences and (overdue := int(rows["overdue"].sum())):
        verb = "is" if overdue == 1 else "are"
        sentences.append(f"{counted(overdue, 'location')} {verb} overdue for inspection.")
    if unknown := asset_list(names[rows["limit"].isna()]):
        sentences.append(f"No required thickness is known for {unknown}, so no life is given.")
    if not sentences:
        sentences.append("No location has reached its required thickness, and none is overdue.")
    for reason, concern in _CONCERNS.items():
        if found := asset_list(names[rows["remeasure"].str.contains(reason)]):
            sentences.append(f"{concern}: {found}.")
    for survey, _, offset, corrected in view.result.offsets.itertuples(index=False):
        if offset < 0 and not corrected:
            sentences.append(
                f"The survey of {time_text(survey)} reads {-offset:.2g} {view.unit} low as a "
                "whole. That is treated as real loss until the gauge has been checked."
            )
    return sentences


def _at_limit(view: ThicknessView, rows: pd.DataFrame) -> str:
    """The locations at their required thickness, and the reading that is furthest under it."""
    worst = first_row(rows.take([(rows["last_reading"] - rows["limit"]).argmin()]))
    when = f"at {time_text(worst.last_time)}"
    if view.clock.calendar:
        when = on_date(worst.last_time, view.forecast.as_of_date)
    verb, names = ("has", "") if len(rows) == 1 else ("have", f": {asset_list(rows['asset'])}")
    return (
        f"{counted(len(rows), 'location')} {verb} reached the required thickness{names}. "
        f"{location_name(worst)} read {view.quantity(worst.last_reading)} {when}, against a "
        f"required {view.quantity(worst.limit)}."
    )


def _gravity(rows: pd.DataFrame, cautions: list[str]) -> Gravity:
    due = rows["overdue"] | (rows["standing"] == DUE_SOON)
    open_matters = due | rows["limit"].isna() | rows["remeasure"].ne("")
    return gravity_of(rows["status"].eq("past_limit").any(), open_matters.any() or cautions)


def _first_action(rows: pd.DataFrame) -> str:
    names, by_date = rows["asset"], rows.sort_values("due_date", kind="stable")
    if at_limit := asset_list(names[rows["status"] == "past_limit"]):
        return f"Measure {at_limit} again now. Repair, replace or re-rate what is confirmed."
    if overdue := asset_list(names[rows["overdue"]]):
        return f"Inspect {overdue} now."
    if unknown := asset_list(names[rows["limit"].isna()]):
        return f"Give {unknown} a required thickness."
    if suspect := asset_list(by_date["asset"][by_date["remeasure"] != ""]):
        return f"Measure {suspect} again, to confirm the dates."
    return f"Nothing is overdue. Plan the inspection of {asset_name(by_date['asset'].iloc[0])}."


def _next_step(view: ThicknessView) -> tuple[Any, str]:
    ahead = view.rows[~view.rows["overdue"] & (view.rows["status"] != "past_limit")]
    if ahead.empty:
        return None, ""
    due = ahead["due_date"].min()
    action = f"inspect {asset_list(ahead['asset'][ahead['due_date'] == due])}."
    return due if view.clock.calendar else f"at {time_text(due)}", action


def _highlights(rows: pd.DataFrame) -> dict[str, str]:
    at_limit = rows["status"] == "past_limit"
    counts = {
        "Locations": len(rows),
        "At required thickness": at_limit.sum(),
        "Others overdue" if at_limit.any() else "Overdue": (rows["overdue"] & ~at_limit).sum(),
        "Due within a year": (rows["standing"] == DUE_SOON).sum(),
    }
    latest = latest_reading(rows, time_text)
    return {label: f"{count:,}" for label, count in counts.items()} | latest
