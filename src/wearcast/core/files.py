"""Writing outputs all or not at all, and never over an input or over each other."""

import hashlib
import os
import secrets
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from wearcast.core.errors import InputError
from wearcast.core.source import Source


def write_whole(
    outputs: Mapping[Path, bytes] | Iterable[tuple[Path, bytes]],
    inputs: Iterable[Source | Path | None] = (),
) -> None:
    """Write every file, or else leave every file as it was.

    Each is first written to a temporary file. The old files are then moved aside, which is the step
    that Windows refuses while one is open in Excel, and they come back if anything fails.
    """
    files = list(outputs.items() if isinstance(outputs, Mapping) else outputs)
    sources = [item if isinstance(item, Source) else Source(path=item) for item in inputs]
    drafts = {path: _temporary_name(path, "part") for path, _ in files}
    backups: list[Path] = []
    try:
        for path, _ in files:
            _check_target(path, [other for other, _ in files], sources)
        with ExitStack() as undo:
            for path, content in files:
                path.parent.mkdir(parents=True, exist_ok=True)
                with drafts[path].open("xb") as file:
                    undo.callback(drafts[path].unlink, missing_ok=True)
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            for path in drafts:
                # A lone file needs no backup, since replacing it is one atomic step.
                if len(drafts) > 1 and os.path.lexists(path):
                    backups.append(path.replace(_temporary_name(path, "old")))
                    undo.callback(backups[-1].replace, path)
            for path, draft in drafts.items():
                draft.replace(path)
                undo.callback(path.unlink)
            undo.pop_all()
    except OSError as error:
        locked = isinstance(error, PermissionError) and os.path.lexists(path)
        remedy = " If it is open in Excel or another program, close it." if locked else ""
        message = f"Cannot write {path}: {error.strerror}.{remedy} No file was changed."
        raise InputError(message, "out") from error
    for backup in backups:
        with suppress(OSError):
            backup.unlink()


def _temporary_name(path: Path, suffix: str) -> Path:
    return path.parent / f".wearcast-{secrets.token_hex(6)}.{suffix}"


def _check_target(path: Path, outputs: list[Path], sources: list[Source]) -> None:
    """Refuse a path that is no ordinary file, is an input, or is another output's too."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the output another name.", "out")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Give the output another name.", "out")
    # Windows and macOS do not tell names apart by their case.
    target, *targets = (os.path.realpath(name).casefold() for name in (path, *outputs))
    if targets.count(target) > 1 or (path.exists() and _is_standard_output(path)):
        raise InputError(f"Two outputs would both be written to {path}. Rename one.", "out")
    if path.exists() and any(_is_input(path, source) for source in sources):
        raise InputError(f"{path} is an input and would be lost. Write elsewhere.", "out")


def _is_input(path: Path, source: Source) -> bool:
    """Whether the file is this input. One that came through a pipe is known by its bytes."""
    if source.path is not None and source.path.is_file():
        return path.samefile(source.path)
    if not source.digest:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == source.digest


def _is_standard_output(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    except (OSError, ValueError, AttributeError):  # Notebooks and windowed programs have no file.
        return False
