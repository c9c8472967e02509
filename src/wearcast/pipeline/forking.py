"""A joblib back end whose workers are forks of this process.

They inherit the imports, the compiled code and the items, so they start at once and only results
are pickled. That is safe only on Linux, and only while no other thread runs.
"""

import gc
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

from joblib import Parallel, ParallelBackendBase, delayed

_inherited: dict[str, Any] = {}


class _Forks(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, pool: ProcessPoolExecutor) -> None:
        super().__init__()
        self.pool = pool

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        future = self.pool.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()


def forked(
    work: Callable[[Any], Any],
    items: Sequence[Any],
    processes: int,
    size: int,
    setup: Callable[[], None],
) -> Iterator[list[Any]]:
    """The results in order, in batches of `size`. Each process calls `setup` first."""
    context = multiprocessing.get_context("fork")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, context, _inherit, (work, items, setup))
    tasks = (delayed(_run)(start, start + size) for start in range(0, len(items), size))
    try:
        yield from Parallel(processes, _Forks(pool), return_as="generator", batch_size=1)(tasks)
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        raise
    finally:
        pool.shutdown()


def _inherit(work: Callable[[Any], Any], items: Sequence[Any], setup: Callable[[], None]) -> None:
    setup()
    gc.freeze()  # Sweeping what was inherited would copy every page of it.
    _inherited.update(work=work, items=items)


def _run(start: int, stop: int) -> list[Any]:
    return [_inherited["work"](item) for item in _inherited["items"][start:stop]]
