"""The time, work and cores of one fit, which may be spent on several searches."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from balmer.formula.tree import Formula
from balmer.search.epoch import run_epoch
from balmer.search.islands import ISLANDS
from balmer.search.problem import Problem
from balmer.search.run import Search
from balmer.search.stopping import is_done


@dataclass(frozen=True)
class Resources:
    time_limit: float | None = None
    max_evals: int | None = None
    n_jobs: int | None = None
    executor: Any = None
    checkpoint: str | Path | None = None


class Budget:
    """Whatever calls `search` must depend on the clock only through `is_spent`.

    A run that the clock ended is then replayed by `max_evals=budget.evaluations`.
    """

    def __init__(
        self,
        resources: Resources,
        seed: int,
        executor: Executor | None,
        progress: Callable[[Search], None] | None,
    ) -> None:
        self.seed = seed
        self.evaluations = 0
        self.open_ended = resources.time_limit is None and resources.max_evals is None
        self.reserve = 0.0  # seconds that the caller needs after its last search
        self._limit = resources.time_limit or math.inf
        self._deadline = time.perf_counter() + self._limit
        self._most = resources.max_evals or math.inf
        self._executor, self._progress = executor, progress
        self._searches = 0
        self._stopped = False

    @property
    def is_spent(self) -> bool:
        """Whether the limits are reached, or the user has asked to stop."""
        late = time.perf_counter() + self.reserve > self._deadline
        self._stopped = self._stopped or late or self.evaluations >= self._most
        return self._stopped

    def search(
        self,
        problem: Problem,
        most: float = math.inf,
        starts: Sequence[Formula] = (),
        finishing: Callable[[Search], float] = lambda search: 0.0,
    ) -> Search:
        """Search for up to `most` evaluations. With none left, it only refits the `starts`.

        `finishing` estimates the seconds that the search's result will take, beyond the reserve.
        """
        search = Search(problem, self.seed + (self._searches << 32), starts)
        self._searches += 1
        if self._stopped or most <= 0:
            return search
        try:
            longest, last = 0.0, time.perf_counter()
            for _ in search.steps(self._executor, min(most, self._most - self.evaluations)):
                if self._progress:
                    self._progress(search)
                now = time.perf_counter()
                longest, last = max(0.9 * longest, now - last), now
                needed = self.reserve + min(finishing(search), self._limit / 2)
                self._stopped = now + longest + needed > self._deadline
                if self._stopped or is_done(search, self.open_ended):
                    break
        except KeyboardInterrupt:
            self._stopped = True
        self.evaluations += search.evaluations
        search.spare_seconds = self._deadline - time.perf_counter()
        return search


@contextmanager
def spend(
    resources: Resources, seed: int, progress: Callable[[Search], None] | None = None
) -> Iterator[Budget]:
    """Compile the search if need be, then start the clock."""
    run_epoch.prepare()
    with _threads(resources.n_jobs) as executor:
        yield Budget(resources, seed, executor, progress)


@contextmanager
def _threads(n_jobs: int | None) -> Iterator[Executor | None]:
    if n_jobs is None or n_jobs < 0:
        from joblib import cpu_count  # It respects CPU affinity and a container's quota.

        n_jobs = cpu_count() + 1 + (n_jobs or -1)
    if n_jobs <= 1:
        yield None
        return
    executor = ThreadPoolExecutor(min(n_jobs, ISLANDS), thread_name_prefix="balmer")
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)
