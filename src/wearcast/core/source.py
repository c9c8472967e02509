"""Where a result's input came from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """`name` is what messages call the input; `digest` is the SHA-256 of a file's bytes."""

    name: str = "the table"
    path: Path | None = None
    digest: str = ""
