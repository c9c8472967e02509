"""A column that gives each row's unit."""

from dataclasses import replace

import numpy as np

from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.readings.identifiers import unit_column
from wearcast.tables.schema.readings.spreads import point_columns, survey_columns
from wearcast.tables.schema.roles import LIMITS, quantities, value_columns
from wearcast.tables.table import Table

_IN_THEIR_UNIT = words.READING + words.WEAR + LIMITS + ("nominal", "nom", "tnom", "original")
_OTHERWISE = (*words.CONDITION, *words.DERIVED, "size", "diameter", "bore", "od", "nps", "stress")


def shares_readings_unit(column: str) -> bool:
    """Whether a column with no unit is in that of the readings, as a limit or a nominal wall is."""
    if words.holds(column, words.DERIVED + words.DATE + words.AGE):
        return False
    own = words.holds(column, words.OF_A_WALL)
    return own or (words.holds(column, _IN_THEIR_UNIT) and not words.holds(column, _OTHERWISE))


def in_one_unit(table: Table) -> Table:
    """The table with its column of units applied, if it has one: all in the commonest unit."""
    if (column := unit_column(table)) is None:
        return table
    codes, labels = table.labels(column)
    units, likely = [str(label) for label in labels], value_columns(table)
    read = point_columns(table, likely) + [one.value for one in survey_columns(table, ())]
    found = [c for c in quantities(table) if c in read or shares_readings_unit(c)]
    found = found if set(found) & set(likely) else found + likely * (len(likely) == 1)
    unit = units[np.bincount(codes[codes >= 0]).argmax()]
    headed = [table.units[c] for c in found if c in likely and c in table.units]
    if headed and quantity_of(headed[0]) != quantity_of(unit):
        return table  # The units are those of something else, such as a pressure.
    unit = headed[0] if headed else unit
    found = [c for c in found if c not in table.units or c in likely]
    frame, notes = table.frame, table.notes
    if mixed := not all(same_unit(other, unit) for other in units):
        if not set(found) & set(likely) or len(set(map(quantity_of, units))) > 1:
            message = (
                f"the readings are in {listed(units)}. Convert them to one, or split the table."
            )
            raise InputError(f"{table.place(column)}: {message}")
        cells = np.array([table.numbers(name) for name in found])
        unknown = (codes < 0) & np.isfinite(cells[[name in likely for name in found]]).any(axis=0)
        if unknown.any() and not headed:
            place = table.place(column, table.rows[unknown.argmax()])
            raise InputError(f"{place}: the reading's unit is blank. Fill it in.")
        for code, own in enumerate(units):
            cells[:, codes == code] = convert(
                cells[:, codes == code], own, unit, table.place(column)
            )
        frame = frame.assign(**dict(zip(found, cells, strict=True)))
        notes += (
            Note("assumed", f"Took {quoted(column)} as each row's unit; results are in {unit}."),
        )
    return replace(
        table,
        frame=frame,
        kinds={name: kind for name, kind in table.kinds.items() if name != column},
        units={**table.units, **dict.fromkeys(found, unit)},
        notes=notes,
        converted=table.converted.union(found if mixed else ()),
    )
