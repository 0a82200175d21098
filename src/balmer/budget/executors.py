"""The workers that `n_jobs` and `executor` ask for."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from balmer.budget.cluster import connect
from balmer.search.islands.schedule import MOST_ISLANDS
from balmer.search.islands.workers import Workers, prepare


@contextmanager
def open_workers(executor: Any, n_jobs: int | None) -> Iterator[Workers]:
    """Workers that have compiled the search."""
    if executor is None:
        prepare()
        count = min(thread_count(n_jobs), MOST_ISLANDS)
        threads = ThreadPoolExecutor(count, thread_name_prefix="balmer") if count > 1 else None
        try:
            yield Workers(threads)
        finally:
            if threads:
                threads.shutdown(wait=False, cancel_futures=True)
    elif isinstance(executor, Executor):
        prepare()
        executor.submit(prepare).result()
        yield Workers(executor)
    elif isinstance(executor, str) or hasattr(executor, "get_executor"):
        with connect(executor) as workers:
            yield workers
    else:
        raise ValueError(
            "executor must be a concurrent.futures executor, a Dask client or a scheduler's "
            f"address, not {executor!r}."
        )


def thread_count(n_jobs: int | None) -> int:
    """As in joblib, -1 means all cores that are this process's to use, and -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    from joblib import cpu_count  # It respects CPU affinity and a container's quota.
    from joblib.parallel import get_active_backend

    # joblib tells each of its worker processes its share by this variable, and its threads nothing.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    nested = get_active_backend()[0].nesting_level > 0
    cores = min(cpu_count(), int(share)) if share.isdigit() else 1 if nested else cpu_count()
    return max(cores + 1 + (n_jobs or -1), 1)
