"""Work that goes on in the background while the page shows where it stands."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from wearcast.core.errors import InputError
from wearcast.core.progress import Progress

OUR_FAULT = (
    "wearcast failed on this file, through a fault of its own. "
    "The window that runs wearcast serve has the details."
)

# Runs take turns: side by side they would be no faster, and would need more memory.
_TURN = threading.Lock()


class _Stopped(BaseException):
    """Ends a run from within its progress call, past any fallback that catches errors."""


@dataclass(eq=False)
class Run:
    """`work` returns the files that it made, by name."""

    work: Callable[[Progress], dict[str, bytes]]
    state: Literal["working", "done", "failed", "stopped"] = "working"
    position: tuple[str, int, int] = ("Waiting for another run to finish", 0, 0)
    files: dict[str, bytes] = field(default_factory=dict)
    error: InputError | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        if self.state == "working":
            self.state = "stopped"

    def _tell(self, stage: str, done: int, total: int) -> None:
        if self.state == "stopped":
            raise _Stopped
        self.position = stage, done, total

    def _run(self) -> None:
        with _TURN:
            try:
                self.files = self.work(self._tell)
                self.state = "done"
            except _Stopped:
                pass
            except InputError as error:
                self.error, self.state = error, "failed"
            except Exception:
                logging.getLogger(__name__).exception("A run failed")
                self.error, self.state = InputError(OUR_FAULT), "failed"
