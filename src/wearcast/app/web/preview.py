"""How an upload was read, for the page of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from wearcast.app.web.calls import Call
from wearcast.app.web.forms import SHEET, Field, Job
from wearcast.core.errors import InputError
from wearcast.core.register import Register
from wearcast.jobs.thickness.locations import read_locations
from wearcast.report.text import counted
from wearcast.tables.questions import Question
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.inspection import inspect
from wearcast.tables.table import Table

_COLUMNS_SHOWN = 30
# What a column's menu offers besides the columns.
_OTHERWISE = {
    "asset": {"none": "None: it is all one asset"},
    "group": {"none": "None"},
    "value": {"all": "All: each column is an asset"},
}


@dataclass(frozen=True)
class Preview:
    """`found` maps a field to the column or sheet that it has, given or not. `problem` is what
    would stop a run."""

    summary: str = "No table has been read from it yet."
    sheets: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[tuple[int, Sequence[str]]] = ()
    found: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    problem: InputError | None = None

    @classmethod
    def of(cls, call: Call) -> "Preview":
        try:
            table = call.table()
        except InputError as error:
            return cls(sheets=error.choices if isinstance(error, Question) else (), problem=error)
        seen = inspect(table)
        shown = cls(
            f"{counted(seen.rows, 'row')} of {counted(len(seen.columns), 'column')}.",
            seen.form.sheets,
            [column.name for column in seen.columns],
            [(row, cells[:_COLUMNS_SHOWN]) for row, cells in seen.preview.items()],
            {"sheet": seen.form.sheet or ""},
            [str(note) for note in (*table.notes, *seen.problems) if note.kind != "blank"],
        )
        try:
            register = _register(call, table)
        except InputError as error:
            return replace(shown, problem=error)
        return shown._with(register) if register else shown

    def _with(self, register: Register) -> "Preview":
        readings = counted(sum(len(asset.signal) for asset in register.assets), "reading")
        assets = counted(len(register.assets), "asset")
        found = {**self.found, **register.columns}
        if "limit" in found:
            found["above" if register.rising else "below"] = found.pop("limit")
        return replace(
            self,
            summary=f"{self.summary} They hold {readings} of {assets}.",
            found=found,
            notes=list(dict.fromkeys([*map(str, register.notes), *self.notes])),
        )

    @property
    def shown(self) -> Sequence[str]:
        return self.columns[:_COLUMNS_SHOWN]

    def automatic(self, one: Field, entered: str) -> str:
        """What leaving a field empty comes to, where that is known."""
        found = not entered and self.found.get(one.name)
        return f"Automatic: {found}" if found else ""

    def choices(self, one: Field, entered: str) -> dict[str, str]:
        """A menu. What was entered stays in it, even if the file no longer has it."""
        names = self.sheets if one is SHEET else self.columns if one.kind == "column" else ()
        menu = {"": self.automatic(one, entered) or "Automatic", **{name: name for name in names}}
        return (
            {"": ""} | {entered: entered} | menu | _OTHERWISE.get(one.name, {}) | dict(one.choices)
        )

    def role(self, column: str, job: Job) -> str:
        """What a column is used as, in the form's words."""
        fields = (one for one in (*job.fields, *job.more) if self.found.get(one.name) == column)
        return next((one.label for one in fields), "")


def _register(call: Call, table: Table) -> Register | None:
    """The columns as this job will understand them. An exchanger file names its own."""
    columns = call.given("asset", "time", "value", "below", "group")
    if call.command == "assess":
        return gather(table, **columns, **call.given("above"))
    if call.command == "thickness":
        columns |= call.given("nominal", "installed", "service_class")
        return read_locations(table, columns, None, call.options.get("unit")).register
    return None
