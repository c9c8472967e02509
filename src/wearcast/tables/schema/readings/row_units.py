"""Applying a column that gives each row's unit."""

from dataclasses import replace

import numpy as np

from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.readings.wide import point_columns, survey_columns
from wearcast.tables.schema.roles import quantities, unit_column, value_columns
from wearcast.tables.table import Table

_SAME_UNIT = words.MEASURE + words.ANY_LIMIT + ("nominal", "nom", "tnom", "original")
_OTHER_UNIT = (*words.CONDITION, "size", "diameter", "bore", "od", "nps", "stress")


def shares_readings_unit(column: str) -> bool:
    """Whether a column with no unit is in that of the readings, as a limit or a nominal wall is."""
    if words.holds(column, words.DERIVED + words.DATE + words.AGE):
        return False
    if words.holds(column, words.OF_A_WALL):
        return True
    return words.holds(column, _SAME_UNIT) and not words.holds(column, _OTHER_UNIT)


def in_one_unit(table: Table) -> Table:
    """The table with its column of units applied, if it has one.

    Values are converted to the unit in the readings' header, or else to the commonest.
    """
    if (column := unit_column(table)) is None:
        return table
    codes, labels = table.labels(column)
    units, likely = [str(label) for label in labels], value_columns(table)
    spread = point_columns(table, likely) + [survey.value for survey in survey_columns(table, ())]
    affected = [c for c in quantities(table) if c in spread or shares_readings_unit(c)]
    if len(likely) == 1 and likely[0] not in affected:
        affected += likely
    readings = [c for c in affected if c in likely]
    affected = [c for c in affected if c in readings or c not in table.units]
    commonest = units[np.bincount(codes[codes >= 0]).argmax()]
    stated = next((table.units[c] for c in readings if c in table.units), None)
    unit = commonest if stated is None else stated
    if quantity_of(unit) != quantity_of(commonest):
        return table  # The units are those of something else, such as a pressure.

    applied = replace(
        table,
        kinds={name: kind for name, kind in table.kinds.items() if name != column},
        units={**table.units, **dict.fromkeys(affected, unit)},
    )
    if all(same_unit(other, unit) for other in units):
        return applied
    if not readings or len(set(map(quantity_of, units))) > 1:
        message = f"the readings are in {listed(units)}. Convert them to one, or split the table."
        raise InputError(f"{table.place(column)}: {message}")
    cells = np.array([table.numbers(name) for name in affected])
    unitless = (codes < 0) & np.isfinite(cells[np.isin(affected, readings)]).any(axis=0)
    if unitless.any() and stated is None:
        place = table.place(column, table.rows[unitless.argmax()])
        raise InputError(f"{place}: the reading's unit is blank. Fill it in.")
    for code, row_unit in enumerate(units):
        rows = codes == code
        cells[:, rows] = convert(cells[:, rows], row_unit, unit, table.place(column))
    note = Note("assumed", f"Took {quoted(column)} as each row's unit; results are in {unit}.")
    return replace(
        applied,
        frame=table.frame.assign(**dict(zip(affected, cells, strict=True))),
        notes=(*table.notes, note),
        converted=table.converted.union(affected),
    )
