"""One seed gives one result, wherever the epochs run and whatever happens to the workers."""

import multiprocessing
import os
import signal
import socket
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import joblib
import pytest

from balmer.budget import cluster
from balmer.budget.executors import thread_count
from balmer.search.islands import schedule
from balmer.search.islands.referee import Referee
from benchmarks.scale import endless, local_cluster, watched_fit


def front(progress=None, **options):
    return watched_fit(*endless(), progress, **{"max_evals": 9000, "n_jobs": 1, **options}).front()


@pytest.fixture(scope="module")
def expected():
    return front()


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as local, local.get_client() as client:
        yield client


@pytest.mark.filterwarnings("error:A worker failed", "error:The executor failed")
class TestDask:
    def test_an_address_gives_the_same_result_and_the_rows_go_once(
        self, client, expected, monkeypatch
    ):
        sent, send = [], cluster._Cluster._send
        monkeypatch.setattr(cluster._Cluster, "_send", lambda *both: sent.append(1) or send(*both))
        monkeypatch.setattr(Referee, "run", None)  # Only the workers can run an epoch now.
        assert front(executor=client.scheduler.address) == expected
        assert len(sent) == 1

    def test_a_killed_worker_changes_nothing(self, client, expected):
        victims = list(client.run(os.getpid).values())[:1]

        def kill(search):
            if victims and search.evaluations > 5000:
                os.kill(victims.pop(), signal.SIGKILL)

        assert front(kill, executor=client) == expected
        assert not victims


def test_a_broken_process_pool_changes_nothing(expected):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        victims = [pool.submit(os.getpid).result()]

        def kill(search):
            if victims and search.evaluations > 5000:
                os.kill(victims.pop(), signal.SIGKILL)

        with pytest.warns(UserWarning, match="failed.*(terminated|broken)"):
            assert front(kill, executor=pool) == expected


def test_two_fits_can_run_at_once(expected):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda jobs: front(n_jobs=jobs), (1, 2))) == [expected] * 2


def test_a_long_search_has_many_islands_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(schedule, "_SHORT_SEARCH", 0)
    monkeypatch.setattr(schedule, "_LONGEST_EPOCH", 10)
    islands = set()
    alone = front(lambda search: islands.add(len(search._schedule.turns)), max_evals=3000)
    assert max(islands) == 64
    assert front(max_evals=3000, n_jobs=16) == alone


def test_threads_are_not_multiplied_inside_joblib(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 12)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert [thread_count(jobs) for jobs in (None, -1, -3, -30, 20)] == [12, 12, 10, 1, 20]
    jobs = [joblib.delayed(thread_count)(None)] * 2
    assert joblib.Parallel(2, backend="threading")(jobs) == [1, 1]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    assert thread_count(None) == 3


def test_a_missing_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTION_SECONDS", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ValueError, match="No Dask scheduler answers"):
            front(executor=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ValueError, match=r"balmer\[cluster\]"):
            front(executor=address)
    with pytest.raises(ValueError, match="executor must be"):
        front(executor=4)
