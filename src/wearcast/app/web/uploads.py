"""Where each upload is kept, apart from all others and only for a while."""

import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO

from wearcast.app.web.runs import Run
from wearcast.report.text import plain

IDLE_HOURS = 2
MOST_DESKS = 20


@dataclass(frozen=True)
class Upload:
    """`name` is the user's name for the file. It is only ever shown."""

    name: str
    path: Path


@dataclass(eq=False)
class Desk:
    """One file of readings with the files that go with it, what was entered, and the last run."""

    folder: Path
    uploads: dict[str, Upload] = field(default_factory=dict)
    job: str = "assess"
    entered: dict[str, str] = field(default_factory=dict)
    simulated: bool = False
    run: Run | None = None
    used: float = field(default_factory=time.monotonic)

    @property
    def token(self) -> str:
        return self.folder.name

    def keep(self, role: str, name: str, content: IO[bytes]) -> None:
        path = self.folder / f"{role} file"
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        self.uploads[role] = Upload(plain(PureWindowsPath(name).name[-120:]) or path.name, path)

    def drop(self, role: str) -> None:
        if upload := self.uploads.pop(role, None):
            upload.path.unlink(missing_ok=True)

    def forget_run(self) -> None:
        if self.run:
            self.run.stop()
        self.run = None


class Desks:
    """Desks under one folder, each found by a token that cannot be guessed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._open: dict[str, Desk] = {}

    def new(self) -> Desk:
        desk = Desk(self._folder / secrets.token_hex(16))
        desk.folder.mkdir(mode=0o700)
        with self._lock:
            if len(self._open) >= MOST_DESKS:
                self.close(min(self._open.values(), key=lambda other: other.used))
            self._open[desk.token] = desk
        return desk

    def find(self, token: str) -> Desk | None:
        if desk := self._open.get(token):
            desk.used = time.monotonic()
        return desk

    def close(self, desk: Desk) -> None:
        with self._lock:
            self._open.pop(desk.token, None)
        desk.forget_run()
        shutil.rmtree(desk.folder, ignore_errors=True)

    def close_idle(self) -> None:
        with self._lock:
            for desk in list(self._open.values()):
                if time.monotonic() - desk.used > IDLE_HOURS * 3600:
                    self.close(desk)
