"""Finding columns: those that an option names, or those whose headers hold certain words.

A job looks for a column in three steps: `columns_of` lists those that are free, `best_matches`
ranks them by their headers, and `one_or_ask` stops with a question unless exactly one is left.
"""

from collections.abc import Collection, Sequence
from typing import Any

from pandas.api.types import is_list_like

from wearcast.tables import words
from wearcast.tables.questions import Question, listed
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit


def given_columns(table: Table, given: Any, option: str) -> list[str]:
    """The columns that an option names, alone or in a list. An unknown name is an error."""
    return [table.column(name, option) for name in _as_list(given)]


def matching_columns(table: Table, *options: Any) -> list[str]:
    """Every column that these options may name. Values that name no column are passed over."""
    names = [name for given in options for name in _as_list(given) if isinstance(name, str)]
    return [column for name in names for column in table.matching(name)]


def is_keyword(table: Table, given: Any, keyword: str) -> bool:
    """Whether an option is a word such as "none" or "all", and no column has that name."""
    names = [name.lower() if isinstance(name, str) else None for name in _as_list(given)]
    return names == [keyword] and not table.matching(keyword)


def columns_of(table: Table, *kinds: str, besides: Collection[str | None] = ()) -> list[str]:
    """The columns of these kinds, or of any kind if none is given, that are not in `besides`."""
    free = [column for column in table.kinds if column not in besides]
    return [column for column in free if not kinds or table.kinds[column] in kinds]


def best_matches(columns: Sequence[str], *vocabularies: words.Words) -> list[str]:
    """The columns whose headers hold a word of the first vocabulary that any of them matches.

    A header that consists of such words alone beats the others. Units are ignored.
    """
    for vocabulary in vocabularies:
        if found := [c for c in columns if words.holds(without_unit(c), vocabulary)]:
            return [c for c in found if words.is_only(without_unit(c), vocabulary)] or found
    return []


def one_or_ask(table: Table, found: Sequence[str], option: str | None, remedy: str = "") -> str:
    """The only candidate for a role. With none or several, this asks the user for `option`."""
    if len(found) == 1:
        return found[0]
    role = f"the {option.replace('_', ' ')} column" if option else "the column wanted"
    ask = f"Name it with `{option}`{remedy}." if option else "Rename or remove the others."
    if found:
        problem = f"{listed(found, 'or')} could each be {role}"
    else:
        problem = f"{role} is not clear among {listed(table.kinds)}"
    raise Question(f"{table.source.name}: {problem}. {ask}", option, found or list(table.kinds))


def find_column(
    table: Table, columns: Sequence[str], *vocabularies: words.Words, option: str | None = None
) -> str | None:
    """The best match among `columns`, or None. If several match equally, this asks for `option`."""
    found = best_matches(columns, *vocabularies)
    return one_or_ask(table, found, option) if found else None


def without_unit(column: str) -> str:
    """A header without its unit: "Wall (mm)" gives "Wall"."""
    return split_unit(column)[0]


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if is_list_like(given) else [given]
