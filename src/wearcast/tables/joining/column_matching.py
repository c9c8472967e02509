"""Finding which columns of several tables mean the same."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from wearcast.core.errors import InputError
from wearcast.core.register import group_by
from wearcast.tables import words
from wearcast.tables.formats.header import label_key
from wearcast.tables.joining.part import Part, naming_columns
from wearcast.tables.questions import quoted
from wearcast.tables.schema.readings.naming import point_key
from wearcast.tables.schema.readings.wide import point_label

_ANY_READING = words.READING + words.phrases("ut, result, lowest, mm, mils, inches")


def match_columns(parts: Sequence[Part]) -> tuple[list[dict[str, str]], dict[str, str]]:
    """For each part, its own header for each joined column; and the joined column of each role.

    A joined column takes its name from the first part that has it.
    """
    headers: list[dict[str, str]] = []
    known: list[str] = []  # The joined columns so far.
    roles: dict[str, str] = {}
    known_names: dict[str, set[str]] = defaultdict(set)  # The names in each column of names.
    # Where all name their assets under the same headers, the names need not be compared.
    naming = [naming_columns(part.roles) for part in parts]
    alike = all(these[:1] == naming[0][:1] and {*these} <= {*naming[0]} for these in naming)
    for part, compared in zip(parts, naming, strict=True):
        names = {c: set(map(point_key, part.table.labels(c)[1])) for c in compared if not alike}
        matches = _match_part(part, names, known, roles, known_names)
        for column in part.table.kinds:
            if column not in matches.values():
                known.append(f"{column} in {part.title}" if column in known else column)
                matches[known[-1]] = column
        joined = {column: name for name, column in matches.items()}
        for role, column in part.roles.items():
            if joined[column] not in roles.values():
                roles.setdefault(role, joined[column])
        for column in names:
            known_names[joined[column]] |= names[column]
        headers.append(matches)
    return headers, roles


def _match_part(
    part: Part,
    names: Mapping[str, set[str]],
    known: list[str],
    roles: Mapping[str, str],
    known_names: Mapping[str, set[str]],
) -> dict[str, str]:
    """The part's column for each `known` one. The surest evidence is tried first."""
    matches: dict[str, str] = {}

    def match(joined: str, column: str) -> None:
        if joined not in matches and column not in matches.values():
            matches[joined] = column

    # The same header, with some of the same names under it.
    for column, cells in names.items():
        if cells & known_names.get(column, set()):
            match(column, column)
    # Mostly the same names. Small numbers recur by chance, so they need the same role too.
    for column, cells in names.items():
        role = next(role for role, player in part.roles.items() if player == column)
        shared = {
            joined: len(cells & known_cells)
            for joined, known_cells in known_names.items()
            if joined not in matches
            if roles.get(role) == joined or not all(map(str.isdigit, cells))
        }
        if 2 * max(shared.values(), default=0) > len(cells):
            match(max(shared, key=shared.__getitem__), column)
    # The same header, then a like one, then one for the same point of a location.
    for key in (str, _header_key, lambda header: point_key(point_label(header))):
        by_key = group_by(known, key)
        for column in part.table.kinds:
            free = [joined for joined in by_key.get(key(column), ()) if joined not in matches]
            if len(free) == 1:
                match(free[0], column)
    # The same role.
    same_assets = roles.get("asset") in matches
    for role, column in part.roles.items():
        if role not in roles or roles[role] in matches or column in matches.values():
            continue
        if role != "value" or _is_same_quantity(part, column, roles[role], same_assets):
            match(roles[role], column)
    return matches


def _header_key(header: str) -> str:
    """What "Line", "LINE No." and "Line ID" share."""
    parts = label_key(header).split()
    numbered = len(parts) > 1 and parts[-1] in (*words.NUMBERING, "id")
    if numbered and words.holds(header, words.ASSET + words.GROUP):
        parts.pop()
    return "".join(parts) or header


def _is_same_quantity(part: Part, column: str, known: str, same_assets: bool) -> bool:
    """Whether two headers can be of one quantity. "Thickness" and "Loss" cannot, and stop."""
    new, old = _quantity_words(column), _quantity_words(known)
    if new and old and new != old:
        raise InputError(
            f"{part.table.place(column)}: it does not seem to measure the same as {quoted(known)}. "
            "If it does, give both the same header."
        )
    readings = _ANY_READING + words.WEAR + words.CONDITION
    return same_assets or (words.holds(column, readings) and words.holds(known, readings))


def _quantity_words(header: str) -> set[str]:
    """The words in a header that say what is measured. All words for a wall count as one."""
    found = [word for word in words.WEAR + words.CONDITION if words.holds(header, (word,))]
    return {"wall" if word in words.WALL else word for word in found}
