"""Each row's tolerance in the errors' unit, however the record states it."""

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import factor
from wearcast.jobs.calibration.columns import NOMINAL
from wearcast.jobs.calibration.errors import ErrorReader, typical_size
from wearcast.tables import words
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import Question
from wearcast.tables.schema.columns import best_matches, find_column, without_unit

_LOW = words.phrases("low, lower, lo, min, minimum, lsl, 下限")
_HIGH = words.phrases("high, upper, hi, max, maximum, usl, 上限")
_LIMIT = words.TOLERANCE + words.phrases("limit, spec, allowed, allowable, acceptable, acceptance")
_RANGE_LOW = words.phrases("lrv, range low, range min, lower range, low range, min range")
_RANGE_HIGH = words.phrases("urv, range high, range max, upper range, high range, max range")
_OF_READING = words.phrases("reading, rdg, rd, measured value, rate, 读数")
_LARGEST_ERROR = 5  # Values that are typically this many tolerances are readings, and not errors.


def errors_and_tolerances(reader: ErrorReader) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The as-found errors, the as-left errors, and the tolerance either side of zero."""
    found, left = reader.errors()
    if limits := _limit_columns(reader):
        centre, tolerance = _centre_and_half_width(reader, *limits)
        found, left = found - centre, left - centre
    else:
        tolerance = _stated_tolerance(reader)
    if np.nanmedian(np.abs(found) / tolerance) > _LARGEST_ERROR:
        raise Question(
            f"{reader.table.place(reader.points[0].found)}: most values are many times the "
            "tolerance. If they are readings and not errors, give `nominal`. Otherwise check "
            "the units of `tolerance`.",
            "nominal",
        )
    return found, left, tolerance


def _limit_columns(reader: ErrorReader) -> list[str]:
    """The columns of a lower and an upper limit, unless the tolerance is given in another way."""
    pair = []
    for end in (_LOW, _HIGH):
        headed = [c for c in reader.free("numbers") if words.holds(without_unit(c), end)]
        headed = [c for c in headed if words.is_only(without_unit(c), end + _LIMIT)]
        if len(headed) != 1:
            return []
        pair += headed
    if (given := reader.options["tolerance"]) is not None:
        return pair if set(reader.table.matching(given)) & set(pair) else []
    # A bare "Min" and "Max" may be the instrument's range, so one must be headed as a limit.
    are_limits = words.holding(pair, (*_LIMIT, "usl", "上限"))
    other = best_matches([c for c in reader.free() if c not in pair], words.TOLERANCE)
    return pair if are_limits and not other else []


def _centre_and_half_width(
    reader: ErrorReader, lower: str, upper: str
) -> tuple[FloatArray, FloatArray]:
    """The limits may be on the errors, as -1 and 1 are, or on the readings, as 49 and 51 are."""
    reader.used |= {"tolerance low": lower, "tolerance high": upper}
    low, high = reader.values(lower, "tolerance"), reader.values(upper, "tolerance")
    if np.nanmedian(low / high) == 1:  # Both are sizes, as in "minus 0.5, plus 0.5".
        low = -low
    centre, half = (low + high) / 2, _positive(high - low) / 2
    nominal = _any_nominal(reader) if reader.headed_as_errors else reader.nominal
    if nominal is not None and typical_size(centre - nominal) < typical_size(centre):
        centre = centre - nominal
    if nominal is None or typical_size(centre / half) > 1e-6:
        reader.assume("Measured errors from midway between the lower and the upper limit.")
    return centre, half


def _stated_tolerance(reader: ErrorReader) -> FloatArray:
    """Each row's tolerance may be absolute, in per cent of span, or in per cent of the reading."""
    if (given := reader.options["tolerance"]) is None:
        table, free = reader.table, reader.free("numbers", "text")
        free = [c for c in free if table.frame[c].astype("str").str.contains(r"\d").any()]
        found = best_matches(free, words.TOLERANCE, ("limit", "accuracy", "spec", "allowed"))
        if len(found) != 1:
            message = "How large an error is allowed? Give `tolerance`: a number or a column."
            raise Question(f"{table.source.name}: {message}", "tolerance", found)
        [given] = found
    values, unit = reader.setting(given, "tolerance")
    tolerance = values = _positive(values)
    if not np.isfinite(values).any():
        raise InputError("`tolerance` must be a number above zero.", "tolerance")

    text = pd.Series(str(given), range(len(values)))
    if (column := reader.used.get("tolerance")) and is_text(cells := reader.cells(column)):
        text = column + " " + reader.filled(cells).fillna("").astype("str")
    percent = text.str.contains("%").to_numpy() | (unit == "%")
    of_reading = percent & text.isin(words.holding(text.unique(), _OF_READING)).to_numpy()

    if not percent.any():
        _check_absolute(reader, values, unit)
    if not percent.all():
        tolerance = _in_unit_of_errors(reader, values, unit)
    if (percent & ~of_reading).any():
        tolerance = np.where(percent, _in_unit_of_errors(reader, values, "%"), tolerance)
    if of_reading.any() and (reader.unit != "%" or reader.nominal is not None):
        if (nominal := _any_nominal(reader)) is None:
            message = "The tolerance is a share of the reading. Add a column of nominal values."
            raise InputError(f"{reader.table.source.name}: {message}", "tolerance")
        tolerance = np.where(of_reading, values / 100 * _positive(nominal), tolerance)
    return tolerance


def _check_absolute(reader: ErrorReader, values: FloatArray, unit: str) -> None:
    """Ask about a tolerance that is likelier to be something else, and would hide failures."""
    nominal = reader.nominal
    if nominal is not None and typical_size(values - np.abs(nominal)) < typical_size(nominal) / 5:
        message = "is about as large as the readings. Give the error allowed, or both limits."
    elif not unit and typical_size(values) > reader.signal_span / 100:
        message = 'may be in mA or in per cent of span. Give its unit, as in "0.5 %".'
    else:
        return
    raise Question(f"{reader.table.source.name}: `tolerance` {message}", "tolerance")


def _in_unit_of_errors(reader: ErrorReader, values: FloatArray, unit: str) -> FloatArray:
    if not unit or (unit == "%") == (reader.unit == "%"):
        return values * factor(unit, reader.unit, "`tolerance`", "tolerance")
    if (spans := _spans(reader, reader.unit if unit == "%" else unit)) is not None:
        reader.assume("Converted the tolerance through the span.")
        return values * spans / 100 if unit == "%" else 100 * values / spans
    if reader.unit or reader.nominal is not None:
        message = "Only one of the errors and the tolerance is in per cent. Give `span`."
        raise Question(f"{reader.table.source.name}: {message}", "span")
    reader.assume("Took the errors to be in per cent, as the tolerance is.")
    return values


def _spans(reader: ErrorReader, wanted_unit: str) -> FloatArray | float | None:
    """The span of a 4-20 mA signal, or else that given by the option, the ends of the range, a
    column, or the test points."""
    if reader.signal_span > 0:
        return reader.signal_span
    table, given = reader.table, reader.options["span"]
    low, high = (find_column(table, reader.free("numbers"), e) for e in (_RANGE_LOW, _RANGE_HIGH))
    if given is None and not (low and high):
        free = reader.free("text", "numbers")
        given = find_column(table, free, ("span", "range", "量程"), option="span")
    if given is not None:
        spans, unit = reader.setting(given, "span")
    elif low and high:
        reader.used |= {"range low": low, "range high": high}
        spans, unit = table.numbers(high) - table.numbers(low), table.units.get(high, "")
    elif reader.nominal is not None:
        points = pd.DataFrame(reader.nominal.T).groupby(reader.asset)
        highest, lowest = points.transform("max").max(axis=1), points.transform("min").min(axis=1)
        spans, unit = (highest - lowest).to_numpy(), wanted_unit
        reader.assume("Took each span from the lowest to highest test point.")
    else:
        return None
    spans = _positive(spans) * factor(unit, wanted_unit, "`span`", "span")
    return spans if np.isfinite(spans).any() else None


def _any_nominal(reader: ErrorReader) -> FloatArray | None:
    """The nominal values that the errors came from, or else a column of them beside the errors."""
    found = best_matches(reader.free("numbers"), NOMINAL)
    if reader.nominal is not None or len(found) != 1:
        return reader.nominal
    reader.used["nominal"] = found[0]
    return reader.values(found[0], "nominal")


def _positive(values: FloatArray) -> FloatArray:
    """The absolute values, with zero taken as a blank."""
    return np.where(values != 0, np.abs(values), np.nan)
