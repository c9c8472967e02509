import os
import signal
import socket
import sys
import time

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import wearcast
from wearcast.pipeline import workers
from wearcast.pipeline.workers import Workers
from wearcast.simulate.fleets import fleet

needs_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")


def assessed(**options):
    table = fleet("steady", assets=12)
    return wearcast.assess(table, asset="asset", time="time", value="value", above=2, **options)


def slow_echo():
    """Made here, so that it is pickled whole and workers need not import this file."""
    return lambda item: (time.sleep(0.02), item, os.getpid())[1:]


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(workers, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(workers, "_WORTH_SECONDS", 0)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as running:
        yield running


def test_small_work_stays_here_and_reports_in_batches():
    calls = []
    here = Workers(2, progress=lambda *call: calls.append(call))
    assert here.map("Adding", lambda n: (n + 1, os.getpid()), range(5000)) == [
        (n + 1, os.getpid()) for n in range(5000)
    ]
    assert len(calls) < 300
    assert calls[-1] == ("Adding", 5000, 5000)
    assert here.map("Nothing", abs, []) == []


@pytest.mark.parametrize("n_jobs", [0, 1.5, "two", None])
def test_the_number_of_jobs_is_checked(n_jobs):
    with pytest.raises(wearcast.InputError, match="whole number"):
        Workers(n_jobs)


@needs_cores
def test_processes_give_identical_results(eager):
    items, processes = zip(*Workers(-1).map("", slow_echo(), range(12)), strict=True)
    assert items == tuple(range(12))
    assert set(processes) - {os.getpid()}
    tables = [assessed(method="kalman", n_jobs=n_jobs).table for n_jobs in (1, 2)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@needs_cores
def test_threads_give_identical_results():
    table = fleet("steady", assets=600, readings=6)
    tables = [wearcast.assess(table, value="value", above=2, n_jobs=n).table for n in (1, 2)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@needs_cores
@pytest.mark.filterwarnings("ignore:.*tasks")
def test_an_interrupt_does_not_wait_for_the_rest(eager, tmp_path):
    def interrupt(stage, done, total):
        if done > 2:
            raise KeyboardInterrupt

    def work(item):
        time.sleep(0.005)
        (tmp_path / str(item)).touch()

    with pytest.raises(KeyboardInterrupt):
        Workers(2, progress=interrupt).map("", work, range(480))
    begun = len(list(tmp_path.iterdir()))
    time.sleep(0.3)
    assert len(list(tmp_path.iterdir())) == begun < 240


@needs_cores
def test_an_error_in_a_process_comes_back_as_it_was(eager):
    def work(item):
        if item == 9:
            raise wearcast.InputError("Nine is wrong.", "item")

    with pytest.raises(wearcast.InputError, match="Nine is wrong"):
        Workers(2).map("", work, range(12))


def test_a_cluster_gives_identical_results(cluster):
    spread, here = assessed(scheduler=cluster.scheduler_address), assessed()
    pd.testing.assert_frame_equal(spread.table, here.table, check_exact=True)
    assert spread.track_record == here.track_record


def test_joblibs_own_dask_back_end_is_honoured(cluster):
    with Client(cluster), joblib.parallel_config(backend="dask"):
        results = Workers().map("", slow_echo(), range(12))
    assert os.getpid() not in {process for _, process in results}


def test_a_worker_that_stops_mid_run_loses_nothing(cluster):
    with Client(cluster, set_as_default=False) as client:
        doomed = [min(client.run(os.getpid).values())]

    def stop_one(stage, done, total):
        if doomed:
            os.kill(doomed.pop(), signal.SIGTERM)

    results = Workers(1, cluster.scheduler_address, stop_one).map("", slow_echo(), range(72))
    assert [item for item, _ in results] == list(range(72))


def test_an_address_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed, pytest.raises(wearcast.InputError, match="No Dask scheduler"):
        closed.bind(("127.0.0.1", 0))
        assessed(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(wearcast.InputError, match=r"wearcast\[dask\]"):
        assessed(scheduler="unused")
