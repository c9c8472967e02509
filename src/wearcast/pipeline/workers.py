"""Running one function over many assets: here, on other cores, or on a Dask cluster."""

import math
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from time import perf_counter
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from wearcast.core.errors import InputError
from wearcast.core.options import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_TRIAL_SECONDS = 0.05  # How long work runs here before its speed is judged.
_WORTH_SECONDS = 3.0  # Work that would end sooner does not repay starting processes.
_BATCHES_PER_WORKER = 12  # Few enough to send what they share cheaply; enough to end together.
_CONNECT_SECONDS = 5
_thread_pools = cache(ThreadpoolController)  # Finding them is slow.


@dataclass(frozen=True)
class Workers:
    """`n_jobs` counts threads or processes, and -1 means one for each core. `scheduler` is the
    address of a Dask cluster. Without either, an enclosing `joblib.parallel_config` decides."""

    n_jobs: int = 1
    scheduler: str | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise InputError(
                "The number of jobs must be a whole number from 1, or -1 for every core; "
                f"got {self.n_jobs!r}.",
                "n_jobs",
            )

    def map(
        self,
        stage: str,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        *,
        threads: bool = False,
    ) -> list[Result]:
        """`work` on each item, in order. It and the items must be picklable.

        With `threads`, the work is mostly NumPy's, which lets threads run side by side. Otherwise
        it needs processes. A batch is pickled as a whole, so what its items share is sent once.
        """
        results: list[Result] = []
        with (
            self._cluster(),
            _one_thread(),
            closing(self._batches(work, items, threads)) as batches,
        ):
            for batch in batches:
                results += batch
                self.progress(stage, len(results), len(items))
        return results

    def _batches(
        self, work: Callable[[Item], Result], items: Sequence[Item], threads: bool
    ) -> Generator[list[Result], None, None]:
        if _joblib_is_configured():
            n_jobs = None if self.n_jobs == 1 or self.scheduler else _worker_count(self.n_jobs)
            yield from _spread(work, items, n_jobs)
            return
        if threads and self.n_jobs != 1 and len(items) > 1:
            yield from _spread(work, items, _worker_count(self.n_jobs), prefer="threads")
            return
        # Work starts here, and moves to processes once it proves slow enough to repay them. The
        # first item may spend its time on compiling, so the speed is taken from the next ones.
        done, began = 0, perf_counter()
        while done < len(items):
            spent = perf_counter() - began
            left = spent * (len(items) - done) / (done - 1) if done > 1 else 0.0
            if self.n_jobs != 1 and spent > _TRIAL_SECONDS and left > _WORTH_SECONDS:
                processes = _worker_count(self.n_jobs)
                yield from _spread(work, items[done:], processes, initializer=_ignore_interrupts)
                return
            size = max(min(done, len(items) // 200), 1)  # Progress is reported about 200 times.
            yield [work(item) for item in items[done : done + size]]
            began = began if done else perf_counter()
            done += size

    @contextmanager
    def _cluster(self) -> Iterator[None]:
        """Point joblib at the scheduler, if there is one."""
        if self.scheduler is None:
            yield
            return
        from joblib import parallel_config

        with _connect(self.scheduler) as client, parallel_config(backend="dask", client=client):
            try:
                yield
            except CancelledError as error:
                message = f'The Dask scheduler at "{self.scheduler}" went away. Start it again.'
                raise InputError(message, "scheduler") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        message = 'A scheduler needs Dask. Install it with: pip install "wearcast[dask]"'
        raise InputError(message, "scheduler") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{address}". Check that one is running there, and give '
            "the address that it printed, which looks like tcp://127.0.0.1:8786.",
            "scheduler",
        ) from error
    try:
        client.wait_for_workers(1, timeout=2 * _CONNECT_SECONDS)
    except TimeoutError as error:
        client.close()
        message = f'The Dask scheduler at "{address}" has no workers. Start some with: dask worker'
        raise InputError(f"{message} {address}", "scheduler") from error
    return client


def _joblib_is_configured() -> bool:
    """Whether an enclosing `parallel_config` asks for workers. Without joblib loaded, none can."""
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    backend, n_jobs = get_active_backend()
    return (n_jobs or backend.default_n_jobs) != 1


def _worker_count(n_jobs: int) -> int:
    from joblib import cpu_count, effective_n_jobs

    return effective_n_jobs(min(int(n_jobs), cpu_count()))


def _spread(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, **options: Any
) -> Iterator[list[Result]]:
    from joblib import Parallel, delayed, effective_n_jobs

    size = math.ceil(len(items) / effective_n_jobs(n_jobs) / _BATCHES_PER_WORKER) or 1
    # Dask would park a large argument on one worker, and lose it with that worker, but not a tuple.
    tasks = (
        delayed(_run_batch)((work, items[at : at + size])) for at in range(0, len(items), size)
    )
    parallel = Parallel(n_jobs, return_as="generator", batch_size=1, max_nbytes=None, **options)
    yield from parallel(tasks)


def _run_batch(batch: tuple[Callable[[Item], Result], Sequence[Item]]) -> list[Result]:
    from joblib import parallel_config

    work, items = batch
    with parallel_config(n_jobs=1), _one_thread():
        return [work(item) for item in items]


def _one_thread() -> Any:
    """Linear algebra rounds differently on more threads, which would tie results to the split."""
    return _thread_pools().limit(limits=1)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches every process, but only the first one should answer it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
