"""Work that goes on in the background while the page shows where it stands."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from wearcast.app.outputs import document_for_interface
from wearcast.app.web.controls import with_labels
from wearcast.app.web.draft import Draft
from wearcast.app.web.preview import our_fault
from wearcast.core.errors import InputError
from wearcast.report.parts import describe
from wearcast.report.writing import output_makers

REPORT = "report.html"

# Runs take turns: side by side they would be no faster, and would need more memory.
_ONE_RUN_AT_A_TIME = threading.Lock()


class _Stopped(BaseException):
    """Raised by the progress call to end a run. No `except Exception` on the way can catch it."""


@dataclass(eq=False)
class Run:
    """One run of a draft. `files` names what it makes, and `ended` is set when it stops working."""

    number: int
    draft: Draft
    folder: Path
    state: Literal["working", "done", "failed", "stopped"] = "working"
    position: tuple[str, int, int] = ("Waiting for another run to finish", 0, 0)
    files: tuple[str, ...] = ()
    error: InputError | None = None
    began: datetime = field(default_factory=datetime.now)
    ended: threading.Event = field(default_factory=threading.Event)
    _all_stored: threading.Event = field(default_factory=threading.Event)
    _stored: set[str] = field(default_factory=set)

    @property
    def working(self) -> bool:
        return self.state == "working"

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        if self.working:
            self.state = "stopped"

    def _report_progress(self, stage: str, done: int, total: int) -> None:
        if self.state == "stopped":
            raise _Stopped
        self.position = stage, done, total

    def output_path(self, name: str) -> Path | None:
        """Where one of its files is. This waits for one that is still being made."""
        if name in self.files and name != REPORT:
            self._all_stored.wait()
        return self.folder / name if name in self._stored else None

    def _run(self) -> None:
        """The report is shown as soon as it is made, and the downloads follow as it is read."""
        with _ONE_RUN_AT_A_TIME:
            try:
                makers = self._work()
                self.files = tuple(makers)
                self._store(REPORT, makers.pop(REPORT)())
                self._report_progress("Writing the report", 0, 0)
                self.state = "done"
                self.ended.set()
                for name, make in makers.items():
                    self._store(name, make())
            except _Stopped:
                pass
            except Exception as error:
                self.error = error if isinstance(error, InputError) else our_fault()
                self.state = "done" if self.ended.is_set() else "failed"
            finally:
                self.ended.set()
                self._all_stored.set()

    def _work(self) -> dict[str, Callable[[], bytes]]:
        draft = self.draft
        self._report_progress("Reading the file", 0, 0)
        result = draft.job.run([draft.readings()], draft.options(), self._report_progress)
        self._report_progress("Writing the report", 0, 0)
        document = document_for_interface(result, lambda text: with_labels(text, draft.offered))
        makers = output_makers(describe(document, **draft.heading()), draft.command())
        extras = draft.job.extra_files.values()
        return makers | {one.name: partial(one.make, result) for one in extras if one.make}

    def _store(self, name: str, content: bytes) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(content)
        except OSError as error:
            raise InputError(f"{name} cannot be stored: {error.strerror}.") from error
        self._stored.add(name)
