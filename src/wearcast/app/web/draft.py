"""What a user has given the page so far, and the job's arguments that follow from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from wearcast.app.outputs import HEADING
from wearcast.app.spelling import command_line
from wearcast.app.values import parse_value, split_items
from wearcast.catalogue import job_called
from wearcast.core.errors import InputError
from wearcast.core.options import Job, Kind, Option, options_of, picked
from wearcast.core.source import Source
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import NoRows, listed
from wearcast.tables.reader import load
from wearcast.tables.table import Table

READINGS = "table"
FILES = Kind.TABLE | Kind.FILE
Words = tuple[str, ...]

# These are about the file or the user, so they carry over from job to job.
_FOR_ALL_JOBS = {*options_of(ReadingOptions), *HEADING}


@dataclass(frozen=True)
class Upload:
    """A file, as a path. `name` is the user's name for it, which is only ever shown. `role` is
    `READINGS`, or the option that it is for."""

    name: str
    path: Path
    role: str = READINGS

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        return self.path.name


@dataclass(frozen=True)
class Draft:
    """The files and settings so far. It is frozen, so a run keeps the one that it began with.

    `entered` holds what is in each control, by the job that it was entered for and its name.
    `asked` lists the options that this job has asked about, which stay at the head of the form.
    """

    uploads: tuple[Upload, ...] = ()
    job_name: str = "assess"
    suggested: str | None = None
    entered: Mapping[tuple[str, str], Words] = field(default_factory=dict)
    asked: Words = field(default=(), compare=False)

    @property
    def job(self) -> Job:
        return job_called(self.job_name)

    @property
    def offered(self) -> dict[str, Option]:
        """The options that have a control on the page."""
        return {name: one for name, one in self.job.options.items() if one.on_page} | HEADING

    @property
    def title(self) -> str:
        names = [upload.name for upload in self.files(READINGS)] or ["No file of readings"]
        return names[0] + (f" and {len(names) - 1} more" if names[1:] else "")

    @property
    def summary(self) -> str:
        """The files and what was entered, in a line, to tell one run from another."""
        parts = list(map(str, self.uploads))
        for name, option in self.offered.items():
            pairs = [" ".join(pair).strip() for pair in self.pairs(name)]
            if words := pairs or [word for word in self.words(name) if word]:
                parts.append(f"{option.label}: {', '.join(words)}")
        return "; ".join(parts)

    def files(self, role: str) -> list[Upload]:
        return [upload for upload in self.uploads if upload.role == role]

    def words(self, control: str) -> Words:
        return self.entered.get(self._entry_key(control), ())

    def with_words(self, entered: Mapping[str, Words]) -> "Draft":
        """The draft with these controls filled in. One that holds nothing is forgotten."""
        both = {**self.entered, **{self._entry_key(name): words for name, words in entered.items()}}
        return replace(self, entered={key: words for key, words in both.items() if any(words)})

    def pairs(self, name: str) -> list[tuple[str, str]]:
        """The rows of a mapping's control that are not empty."""
        keys, values = self.words(f"{name}.key"), self.words(name)
        rows = zip(keys, (*values, *[""] * len(keys)), strict=False)
        return [(key, value) for key, value in rows if key.strip()]

    def table(self) -> Table:
        """The readings. They are read once, however often the settings change."""
        if not self.files(READINGS):
            raise InputError("Add a file of readings.")
        return _load_cached(tuple(self.files(READINGS)), **self._reading_options())

    def readings(self) -> Any:
        return _one_or_all(self.files(READINGS))

    def options(self) -> dict[str, Any]:
        """The job's keyword arguments, as far as they were given."""
        given = {name: self._value(name) for name in self.offered if name not in HEADING}
        return {name: value for name, value in given.items() if value is not None}

    def heading(self) -> dict[str, str]:
        return {name: self.words(name)[0] for name in HEADING if self.words(name)}

    def command(self) -> str:
        """The command that repeats the run."""
        options = {
            name: value.source.name if isinstance(value, Table) else value
            for name, value in (self.options() | self.heading()).items()
        }
        return command_line(self.job_name, map(str, self.files(READINGS)), options)

    def _entry_key(self, control: str) -> tuple[str, str]:
        return "" if control in _FOR_ALL_JOBS else self.job_name, control

    def _reading_options(self) -> dict[str, Any]:
        given = {name: self._parsed(name, one) for name, one in options_of(ReadingOptions).items()}
        return {name: value for name, value in given.items() if value is not None}

    def _value(self, name: str) -> Any:
        option = self.offered[name]
        typed = self._parsed(name, option)
        if not option.kind & FILES:
            return typed
        files, sheet = self.files(name), self.words(f"{name}.sheet")
        several = option.kind & (Kind.LIST | Kind.SEVERAL) and not option.kind & Kind.COLUMN
        sources = [*map(str, files[:1] if several else files), *sheet, *self.words(name)[:1]]
        if len(sources) > 1:
            message = f"`{name}` can come from one place only, but has {listed(sources)}."
            raise InputError(f"{message} Keep one, or join them in one file.", name)
        if sheet:
            return self._other_sheet(name, sheet[0])
        return _one_or_all(files) if files else self._refuse_paths(name, option, typed)

    def _parsed(self, name: str, option: Option) -> Any:
        if Kind.PAIRS in option.kind:
            words = [f"{key}={value}" if value else key for key, value in self.pairs(name)]
        else:
            words = [word for word in self.words(name) if word.strip()]
        if is_text_box(option) and Kind.PAIRS not in option.kind:
            words = split_items(option, [word.strip() for word in words])
        return parse_value(name, option, words) if words else None

    def _refuse_paths(self, name: str, option: Option, typed: Any) -> Any:
        """Refuse text that the job would open as a path: a form must not reach local files."""
        if typed is None or typed in list(option.menu()):
            return typed
        if isinstance(typed, str) and (
            Kind.TEXT not in option.kind or self.table().matching(typed)
        ):
            typed = self.table().column(typed, name)
        for word in [typed] if isinstance(typed, str) else typed:
            path = os.path.expanduser(word)  # noqa: PTH111
            if word == "-" or (os.path.exists(path) and not os.path.isdir(path)):  # noqa: PTH110, PTH112
                raise InputError(f'`{name}` cannot be "{word}". To give a file, choose it.', name)
        return typed

    def _other_sheet(self, name: str, sheet: str) -> Table | None:
        """Another sheet of the readings' workbook. An empty one gives nothing."""
        book = self.files(READINGS)[0]
        try:
            table = _load_cached(
                (book,), **picked(ReadingOptions, self._reading_options(), sheet=sheet)
            )
        except NoRows:
            return None
        except InputError as error:
            raise InputError(
                str(error), name if error.option in (None, "sheet") else error.option
            ) from error
        return replace(table, source=Source(book.name))


def is_text_box(option: Option) -> bool:
    """Whether its value is typed into a box, and not picked from a menu."""
    if option.choices and option.kind & ~(Kind.LIST | Kind.SEVERAL) == Kind.TEXT:
        return False
    return bool(option.kind & (Kind.TEXT | Kind.NUMBER | Kind.INTEGER | Kind.TIME))


def _one_or_all(uploads: list[Upload]) -> Any:
    return uploads[0] if len(uploads) == 1 else uploads


@lru_cache(maxsize=3)
def _load_cached(uploads: tuple[Upload, ...], **reading: Any) -> Table:
    return load(_one_or_all(list(uploads)), **reading)


clear_table_cache = _load_cached.cache_clear
