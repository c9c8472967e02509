"""Where each user's files and runs are kept, apart from all others and only for a while."""

import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO

from wearcast.app.web.draft import Draft, Upload, clear_table_cache
from wearcast.app.web.runs import Run
from wearcast.report.escaping import plain

IDLE_HOURS = 12  # A report that was left open over a shift is still there.
MOST_WORKSPACES = 20


@dataclass(eq=False)
class Workspace:
    """The files of one upload, the settings as they stand, and every run so far."""

    folder: Path
    draft: Draft = field(default_factory=Draft)
    runs: list[Run] = field(default_factory=list)
    simulated: bool = False
    used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def token(self) -> str:
        return self.folder.name

    def keep(self, name: str, content: IO[bytes]) -> Upload:
        """Store a file. One that it replaces stays, since an earlier run may need it."""
        path = self.folder / secrets.token_hex(8)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        return Upload(plain(PureWindowsPath(name).name[-120:]) or "the file", path)

    def start_run(self) -> Run:
        """Run the draft, unless that very run is under way, as after a double click."""
        with self.lock:
            if not any(run.draft == self.draft for run in self.runs[-1:] if run.working):
                number = len(self.runs) + 1
                self.runs.append(Run(number, self.draft, self.folder / f"run {number}"))
                self.runs[-1].start()
            return self.runs[-1]


class Workspaces:
    """Workspaces under one folder, each found by a token that cannot be guessed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._open: dict[str, Workspace] = {}

    def new(self) -> Workspace:
        space = Workspace(self._folder / secrets.token_hex(16))
        space.folder.mkdir(mode=0o700)
        with self._lock:
            if len(self._open) >= MOST_WORKSPACES:
                self.close(min(self._open.values(), key=lambda one: (bool(one.runs), one.used)))
            self._open[space.token] = space
        return space

    def find(self, token: str) -> Workspace | None:
        if space := self._open.get(token):
            space.used = time.monotonic()
        return space

    def close(self, space: Workspace) -> None:
        with self._lock:
            self._open.pop(space.token, None)
        for run in space.runs:
            run.stop()
        clear_table_cache()
        shutil.rmtree(space.folder, ignore_errors=True)

    def close_idle(self) -> None:
        with self._lock:
            for space in list(self._open.values()):
                if time.monotonic() - space.used > IDLE_HOURS * 3600:
                    self.close(space)
