"""The call that a form asks for, and the command that would repeat it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wearcast.app.spelling import command_line
from wearcast.app.web.forms import JOBS, options_of
from wearcast.app.web.uploads import Desk, Upload
from wearcast.core.errors import InputError
from wearcast.core.progress import Progress
from wearcast.report.writing import outputs
from wearcast.tables.reader import load
from wearcast.tables.table import Table


@dataclass(frozen=True)
class Call:
    """What a desk held at one moment. `files` are the uploads that options name."""

    command: str
    readings: Upload
    files: Mapping[str, Upload]
    options: Mapping[str, Any]

    @classmethod
    def of(cls, desk: Desk) -> "Call":
        job = JOBS[desk.job]
        wanted = {one.name for one in (*job.fields, *job.more) if one.kind == "file"}
        files = {role: upload for role, upload in desk.uploads.items() if role in wanted}
        return cls(desk.job, desk.uploads["table"], files, options_of(job, desk.entered))

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.options.get(name) for name in names}

    def table(self) -> Table:
        reading = self.given("sheet", "encoding", "dayfirst")
        return load(self.readings.path, name=self.readings.name, **reading)

    def outputs(self, progress: Progress) -> dict[str, bytes]:
        """Run it, and give the report and the exports by name."""
        progress("Reading the file", 0, 0)
        job, table = JOBS[self.command], self.table()
        options = dict(self.options)
        if "events" in options:
            options["events"] = _only_a_column(table, options["events"])
        options |= {role: self._opened(role) for role in self.files}
        result = job.call.run([table], options, progress)
        progress("Writing the report", 0, 0)
        named = {**self.options, **{role: upload.name for role, upload in self.files.items()}}
        return outputs(result, command_line(self.command, [self.readings.name], named))

    def _opened(self, role: str) -> Table | Path:
        upload = self.files[role]
        if role == "exchanger":
            return upload.path
        try:
            return load(upload.path, name=upload.name, **self.given("encoding", "dayfirst"))
        except InputError as error:
            raise InputError(str(error), role) from error


def _only_a_column(table: Table, name: str) -> str:
    """`events` also takes a path, and a form must never reach this machine's own files."""
    column = table.column(name, "events")
    if column == "-" or Path(column).is_file():
        raise InputError(f'The column of events cannot be called "{column}". Rename it.', "events")
    return column
