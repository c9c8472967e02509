"""Writing outputs whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

from wearcast.core.errors import InputError


def write_whole(outputs: Mapping[Path, bytes], inputs: Iterable[Path | None] = ()) -> None:
    """Write every file beside its place first, and move them in only when all are complete."""
    kept = [path for path in inputs if path is not None and path.exists()]
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the output another name.", "out")
        if path.exists() and any(path.samefile(other) for other in kept):
            raise InputError(f"{path} is an input and would be lost. Write elsewhere.", "out")
    drafts: dict[Path, Path] = {}
    try:
        for path, content in outputs.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
            with draft.open("xb") as file:
                drafts[path] = draft
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "out") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
