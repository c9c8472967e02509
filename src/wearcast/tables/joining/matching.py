"""Which columns of several tables mean the same, and which spellings name the same asset."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from wearcast.core.errors import InputError
from wearcast.core.register import name_key
from wearcast.tables import words
from wearcast.tables.joining.parts import Part
from wearcast.tables.questions import quoted
from wearcast.tables.schema.readings.naming import point_key
from wearcast.tables.schema.readings.spreads import point_label
from wearcast.tables.units import split_unit

_ANY_READING = (*words.READING, "ut", "result", "mm", "mils", "inches")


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
    return words.plain(split_unit(header)[0]).replace(" ", "") or header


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


def known_spellings(
    names: Iterable[Hashable], known: Collection[Hashable], key: Callable[[object], str]
) -> dict[Hashable, Hashable]:
    """The known name for each new one that has the same `key`, unless both are among `names`."""
    names, by_key = list(names), defaultdict(list)
    absent = set(known).difference(names)
    new = [name for name in names if name not in known]
    for name in absent if new else ():
        by_key[key(name)].append(name)
    return {name: same[0] for name in new if absent and len(same := by_key[key(name)]) == 1}


def near_names(
    names: Collection[Hashable], known: Collection[Hashable]
) -> dict[Hashable, Hashable]:
    """For each new name that is one slip of the keyboard from a known one, that one.

    CML-31 is as near to CML-30 as any new location is to the last. So where only digits differ,
    the known name counts only if it is missing from `names`, as it would be after a slip. Where
    most names are new, or are plain numbers, only another way of writing one counts.
    """
    new = [name for name in names if name not in known]
    mostly_new = len(new) > max(len(names) / 2, 3)
    index = defaultdict(list)
    for name in known if new else ():
        for variant in _shortened(name):
            index[variant].append(name)
    found = {}
    for name in new:
        strict = mostly_new or len(str(name)) < 3 or not _letters(name)
        ranked = []
        for other in {other for variant in _shortened(name) for other in index[variant]}:
            same, numbered_alike = _slip(other) == _slip(name), _digits(other) == _digits(name)
            if same or (not strict and (numbered_alike or other not in names)):
                ranked.append((not same, other in names, not numbered_alike, str(other), other))
        if ranked:
            found[name] = min(ranked)[-1]
    return found


def _shortened(name: Hashable) -> set[str]:
    """A name, whole and with each character left out. Names a slip apart share one of these."""
    text = _slip(name)
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}


def _slip(name: Hashable) -> str:
    """A name without what is most easily mistyped: separators, leading zeros, O for 0, l for 1."""
    text = re.sub(r"(?<=[\W\d])o|o(?=\d)", "0", name_key(name).replace(" ", "-"))
    text = re.sub(r"(?<=\d)-?[il]\b", "1", text)
    return re.sub(r"\W", "", re.sub(r"(?<!\d)(0-?)+(?=\d)", "", text))


def _letters(name: Hashable) -> str:
    return re.sub(r"[\W\d]", "", name_key(name))


def _digits(name: Hashable) -> str:
    return re.sub(r"\D", "", _slip(name))
