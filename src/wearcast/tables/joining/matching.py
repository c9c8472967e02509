"""Which columns of several tables mean the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.joining.parts import Part
from wearcast.tables.questions import quoted
from wearcast.tables.schema.readings.naming import point_key
from wearcast.tables.schema.readings.wide import point_label
from wearcast.tables.unit_labels import split_unit

_ANY_READING = (*words.READING, "ut", "result", "lowest", "mm", "mils", "inches")


@dataclass
class KnownColumns:
    """The joined table's columns so far: the role of each, and the names in those of names."""

    columns: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    names: dict[str, set[str]] = field(default_factory=dict)


def matched_columns(parts: Sequence[Part]) -> tuple[list[dict[str, str]], dict[str, str]]:
    """For each part, its own column under each joined column; and the joined column of each role.

    A joined column is named as the first part to have it names it.
    """
    known, headers = KnownColumns(), []
    # Where all name their assets under the same headers, the names need not be compared.
    alike = all(
        part.names[:1] == parts[0].names[:1] and {*part.names} <= {*parts[0].names}
        for part in parts
    )
    for part in parts:
        compared = [] if alike else part.names
        names = {c: set(map(point_key, part.table.labels(c)[1])) for c in compared}
        own = _matches(part, names, known)
        for column in part.table.kinds:
            if column not in own.values():
                name = f"{column} in {part.title}" if column in known.columns else column
                own[name] = column
                known.columns.append(name)
        joined = {column: name for name, column in own.items()}
        for role, column in part.roles.items():
            if joined[column] not in known.roles.values():
                known.roles.setdefault(role, joined[column])
        for column, found in names.items():
            known.names.setdefault(joined[column], set()).update(found)
        headers.append(own)
    return headers, known.roles


def _matches(part: Part, names: dict[str, set[str]], known: KnownColumns) -> dict[str, str]:
    """The part's columns that are known already: by their names, their headers, or their roles."""
    found: dict[str, str] = {}

    def pair(name: str | None, column: str) -> None:
        if name is not None and name not in found and column not in found.values():
            found[name] = column

    for column, own in names.items():
        if own & known.names.get(column, set()):
            pair(column, column)
    for column, own in names.items():
        # Small numbers recur by chance, so they count only between columns of the same role.
        role = next(role for role, one in part.roles.items() if one == column)
        free = [
            c
            for c in known.names
            if c not in found and (known.roles.get(role) == c or not all(map(str.isdigit, own)))
        ]
        best = max(free, key=lambda c: len(own & known.names[c]), default=None)
        if best is not None and 2 * len(own & known.names[best]) > len(own):
            pair(best, column)
    for key in (str, _header_key, lambda header: point_key(point_label(header))):
        by_key = defaultdict(list)
        for name in known.columns:
            by_key[key(name)].append(name)
        for column in part.table.kinds:
            if len(alike := [name for name in by_key[key(column)] if name not in found]) == 1:
                pair(alike[0], column)
    shared = known.roles.get("asset") in found
    for role, column in part.roles.items():
        same = known.roles.get(role)
        if same is None or same in found or column in found.values():
            continue
        if role != "value" or _is_same_reading(part, column, same, shared):
            pair(same, column)
    return found


def _header_key(header: str) -> str:
    """What "Line", "LINE No." and "Line ID" share."""
    parts = words.plain(split_unit(header)[0]).split()
    numbered = len(parts) > 1 and parts[-1] in (*words.NUMBERING, "id")
    return (
        "".join(
            parts[:-1] if numbered and words.holds(header, words.ASSET + words.GROUP) else parts
        )
        or header
    )


def _is_same_reading(part: Part, column: str, known: str, same_assets: bool) -> bool:
    """Whether two headers can be of one quantity. "Thickness" and "Loss" cannot."""
    kinds = [
        {
            "wall" if word in words.WALL else word
            for word in words.WEAR + words.CONDITION
            if words.holds(header, (word,))
        }
        for header in (column, known)
    ]
    if all(kinds) and kinds[0] != kinds[1]:
        raise InputError(
            f"{part.table.place(column)}: it does not seem to measure the same as {quoted(known)}. "
            "If it does, give both the same header."
        )
    return same_assets or all(
        own or words.holds(header, _ANY_READING)
        for own, header in zip(kinds, (column, known), strict=True)
    )
