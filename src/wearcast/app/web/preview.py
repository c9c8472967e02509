"""How an upload was read, and what would stop its run, for the page of settings."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from wearcast.app.web.draft import Draft
from wearcast.core.errors import InputError
from wearcast.core.options import Kind, options_of, picked
from wearcast.core.register import Register
from wearcast.core.source import cited, locate
from wearcast.tables.cells.text import as_text
from wearcast.tables.questions import Question, counted
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions
from wearcast.tables.table import Table

NO_LIMIT = "no_limit"
_ROWS_SHOWN, _COLUMNS_SHOWN = 8, 30

OUR_FAULT = (
    "wearcast failed on this file, through a fault of its own. "
    "The window that runs wearcast serve has the details."
)


def our_fault() -> InputError:
    """Log the exception that is being handled, and give what to tell the user."""
    logging.getLogger(__name__).exception("The page failed on a file")
    return InputError(OUR_FAULT)


class LimitWanted(InputError):
    """Asks for a limit. The page runs without one only if the user confirms it."""


@dataclass(frozen=True)
class Preview:
    """`found` maps an option to the column or sheet that it has, given or not. `problem` is what
    would stop a run."""

    summary: str = "No table has been read yet."
    sheets: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[tuple[int, Sequence[str]]] = ()
    found: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    problem: InputError | None = None

    @classmethod
    def of(cls, draft: Draft) -> "Preview":
        """A bug in wearcast becomes the `problem`, so that the user can try other settings."""
        try:
            return cls._read(draft)
        except Exception:
            return cls(problem=our_fault())

    @classmethod
    def _read(cls, draft: Draft) -> "Preview":
        try:
            table = draft.table()
        except InputError as error:
            asks_sheet = isinstance(error, Question) and error.option == "sheet"
            return cls(sheets=getattr(error, "choices", ()) if asks_sheet else (), problem=error)
        first = table.frame.iloc[:_ROWS_SHOWN, :_COLUMNS_SHOWN].itertuples(index=False)
        shown = cls(
            f"{counted(len(table.rows), 'row')} of {counted(len(table.kinds), 'column')}.",
            table.form.sheets,
            list(table.kinds),
            [
                (locate(row, table.sources)[1], list(map(as_text, cells)))
                for row, cells in zip(table.rows, first, strict=False)
            ],
            {"sheet": table.form.sheet or ""},
            list(map(str, cited(table.notes, table.sources))),
        )
        try:
            findings = _first_step(draft, table)
        except InputError as error:
            bad = [note for column in table.kinds for note in table.problems(column)]
            faults = map(str, cited(bad, table.sources))
            return replace(shown, problem=error, notes=[*faults, *shown.notes])
        return shown if findings is None else shown._with_findings(findings, draft)

    @property
    def shown(self) -> Sequence[str]:
        return self.columns[:_COLUMNS_SHOWN]

    def role(self, column: str, draft: Draft) -> str:
        """What a column is used as, in the form's words."""
        for name, option in draft.offered.items():
            named = (self.found.get(name), *draft.words(name), *draft.words(f"{name}.key"))
            if Kind.COLUMN in option.kind and column in named:
                return option.label
        return ""

    def _with_findings(self, findings: Any, draft: Draft) -> "Preview":
        summary, found, problem = self.summary, {**self.found, **findings.columns}, None
        if isinstance(findings, Register):
            readings = counted(sum(len(asset.signal) for asset in findings.assets), "reading")
            summary += f" They hold {readings} of {counted(len(findings.assets), 'asset')}."
            if "limit" in found and findings.rising is not None:
                found["above" if findings.rising else "below"] = found.pop("limit")
            problem = _limit_wanted(findings, draft)
        notes = list(dict.fromkeys([*map(str, findings.notes), *self.notes]))
        return replace(self, summary=summary, found=found, notes=notes, problem=problem)


def _first_step(draft: Draft, table: Table) -> Any:
    """The table as this job will understand it, if the job can say before it runs."""
    job = draft.job
    options = {name: option.default for name, option in job.options.items()} | draft.options()
    for name, option in draft.offered.items():
        if option.required and options[name] is None:
            raise InputError(f"`{name}` is needed.", name)
    if job.preview:
        return resolve_name(job.preview)(table, options)
    if options.keys() >= options_of(TableOptions).keys():
        return gather(table, **picked(TableOptions, options))
    return None


def _limit_wanted(register: Register, draft: Draft) -> LimitWanted | None:
    limited = any(asset.above is not None or asset.below is not None for asset in register.assets)
    if not draft.job.asks_for_limit or limited or draft.words(NO_LIMIT):
        return None
    records = [asset.signal.value for asset in register.assets if len(asset.signal)]
    rising = np.median([record[-1] - record[0] for record in records] or [0]) > 0
    side, way = ("above", "rise") if rising else ("below", "fall")
    return LimitWanted(
        f"A remaining life needs a limit. These readings {way}: give `{side}`.", side
    )
