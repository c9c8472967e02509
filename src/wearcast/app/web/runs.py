"""Work that goes on in the background while the page shows where it stands."""

import threading
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from wearcast.app.outputs import document_of, extra_file
from wearcast.app.web.controls import with_labels
from wearcast.app.web.draft import Draft
from wearcast.app.web.preview import our_fault
from wearcast.core.errors import InputError
from wearcast.report.writing import outputs

# Runs take turns: side by side they would be no faster, and would need more memory.
_TURN = threading.Lock()


class _Stopped(BaseException):
    """Ends a run from within its progress call, past any fallback that catches errors."""


@dataclass(eq=False)
class Run:
    """One run of a draft. When it is done, the `files` that it made are in its `folder`."""

    number: int
    draft: Draft
    folder: Path
    state: Literal["working", "done", "failed", "stopped"] = "working"
    position: tuple[str, int, int] = ("Waiting for another run to finish", 0, 0)
    files: tuple[str, ...] = ()
    error: InputError | None = None
    began: datetime = field(default_factory=datetime.now)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def working(self) -> bool:
        return self.state == "working"

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        if self.working:
            self.state = "stopped"

    def _tell(self, stage: str, done: int, total: int) -> None:
        if self.state == "stopped":
            raise _Stopped
        self.position = stage, done, total

    def _run(self) -> None:
        with _TURN:
            try:
                self._keep(self._work())
                self.state = "done"
            except _Stopped:
                pass
            except InputError as error:
                self.error, self.state = error, "failed"
            except Exception:
                self.error, self.state = our_fault(), "failed"
            finally:
                self.ended.set()

    def _work(self) -> dict[str, bytes]:
        draft = self.draft
        self._tell("Reading the file", 0, 0)
        result = draft.job.run([draft.readings()], draft.options(), self._tell)
        self._tell("Writing the report", 0, 0)
        document = document_of(result, lambda text: with_labels(text, draft.offered))
        made = outputs(document, draft.command(), **draft.heading())
        for extra in draft.job.extra_files.values():
            if extra.name not in made and (extra.make or extra.name in document.attachments):
                made[extra.name] = extra_file(extra, result, document)
        self._tell("Writing the report", 0, 0)
        return made

    def _keep(self, made: dict[str, bytes]) -> None:
        try:
            self.folder.mkdir()
            for name, content in made.items():
                (self.folder / name).write_bytes(content)
        except OSError as error:
            raise InputError(f"The report cannot be stored: {error.strerror}.") from error
        self.files = tuple(made)
