"""What the page asks for each assessment. A field has the name of the argument that it sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from wearcast.app.catalogue import page_jobs
from wearcast.app.values import apart, value_of
from wearcast.core import options as spec
from wearcast.core.options import Kind, Option


@dataclass(frozen=True)
class Field:
    """The kind "column" picks a column; "either" takes a value or a column's name. A field left
    empty is not passed on. `choices` maps values to what the page calls them."""

    name: str
    label: str
    kind: Literal["column", "either", "number", "text", "choice", "file"]
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """`call` is the public function. `more` holds the fields that most users can leave alone."""

    title: str
    about: str
    call: spec.Job
    fields: tuple[Field, ...]
    more: tuple[Field, ...]


def _fields(name: str, option: Option) -> Iterator[Field]:
    kind, label, hint = option.kind, option.label, option.help
    if kind & (Kind.TABLE | Kind.FILE):
        yield Field(name, label, "file", hint)
    typed = kind & (Kind.TEXT | Kind.NUMBER | Kind.INTEGER | Kind.TIME | Kind.PAIRS | Kind.LIST)
    if kind & (Kind.YES_NO | Kind.SWITCH):
        yield Field(name, label, "choice", hint, option.menu() or {"yes": "Yes", "no": "No"})
    elif Kind.COLUMN in kind:
        yield Field(name, label, "either" if typed else "column", hint, option.menu())
    elif typed:
        yield Field(name, label, "choice" if option.choices else "text", hint, option.menu())


def _job(job: spec.Job) -> Job:
    offered = {name: one for name, one in job.options.items() if one.on_page and name != "sheet"}
    main, more = job.main, [name for name in offered if name not in job.main]
    fields = (
        tuple(f for name in names for f in _fields(name, offered[name])) for names in (main, more)
    )
    return Job(job.title, job.about, job, *fields)


SHEET = Field("sheet", "Sheet", "choice")
JOBS = {name: _job(job) for name, job in page_jobs().items()}
_FIELDS = [SHEET, *(one for job in JOBS.values() for one in (*job.fields, *job.more))]
FILES = {one.name for one in _FIELDS if one.kind == "file"}
TYPED = {one.name for one in _FIELDS if one.kind != "file"}


def options_of(job: Job, entered: Mapping[str, str]) -> dict[str, Any]:
    """What was entered in this job's fields, as keyword arguments."""
    return {
        name: value_of(name, one, apart(one, [entered[name]]))
        for name, one in job.call.options.items()
        if one.on_page and entered.get(name, "").strip()
    }
