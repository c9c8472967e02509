"""Running one function over many assets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from wearcast.core.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    n_jobs: int = 1
    scheduler: str | None = None
    progress: Progress = silent

    def map(
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """`work` on each item, in order. It and the items must be picklable."""
        results = []
        for item in items:
            results.append(work(item))
            self.progress(stage, len(results), len(items))
        return results
