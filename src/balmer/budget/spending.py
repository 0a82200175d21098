"""The time, work and cores of one fit, which may be spent on several searches."""

import math
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from balmer.budget.checkpoint import Checkpoint
from balmer.budget.digest import digest
from balmer.budget.executors import open_workers
from balmer.budget.signals import stop_requests
from balmer.formula.tree import Formula
from balmer.problem.statement import Problem
from balmer.search.islands.workers import Workers
from balmer.search.run import Search
from balmer.search.stopping import is_done

# For finishing, once the user has asked to stop.
_GRACE_SECONDS = 0.25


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
        workers: Workers,
        checkpoint: Checkpoint | None,
        is_interrupted: Callable[[], bool],
        progress: Callable[[Search], None] | None,
    ) -> None:
        self.seed = seed
        self.evaluations = 0
        self.open_ended = resources.time_limit is None and resources.max_evals is None
        self.reserve = 0.0  # seconds that the caller needs after its last search
        self._limit = resources.time_limit or math.inf
        self._deadline = time.perf_counter() + self._limit
        self._most = resources.max_evals or math.inf
        self._workers, self._checkpoint = workers, checkpoint
        self._is_interrupted, self._progress = is_interrupted, progress
        self._searches = 0
        self._stopped = False

    def is_spent(self) -> bool:
        """Whether the limits are reached, or the user has asked to stop. It then stays so."""
        self._stopped = self._must_stop(0.0) or self.evaluations >= self._most
        return self._stopped

    def _must_stop(self, needed: float) -> bool:
        if self._checkpoint:
            if self._checkpoint.is_replaying:
                return self._stopped  # To stop here would lose what an earlier run found.
            needed += self._checkpoint.saving_seconds
        late = time.perf_counter() + needed + self.reserve > self._deadline
        return self._stopped or late or self._is_interrupted()

    def search(
        self,
        problem: Problem,
        most: float = math.inf,
        starts: Sequence[Formula] = (),
        finishing: Callable[[Search], float] = lambda search: 0.0,
    ) -> Search:
        """Search for up to `most` evaluations. With none left, it only refits the `starts`.

        `finishing` estimates the seconds that the search's result will take, beyond the reserve.
        That gets at most half of the time limit, and the search's `spare_seconds` say how much.
        """
        search = Search(problem, self.seed + (self._searches << 32), starts)
        self._searches += 1
        allowed, checkpoint = min(most, self._most - self.evaluations), self._checkpoint
        if allowed > 0 and not self._stopped:
            if checkpoint:
                checkpoint.begin(search, digest(problem, float(most), starts), allowed)
            if not (checkpoint and checkpoint.is_replaying):
                self._run(search, allowed, finishing)
        self.evaluations += search.evaluations
        spare = self._deadline - time.perf_counter()
        search.spare_seconds = min(spare, _GRACE_SECONDS) if self._is_interrupted() else spare
        return search

    def _run(self, search: Search, most: float, finishing: Callable[[Search], float]) -> None:
        merged, longest, last = search.evaluations, 0.0, time.perf_counter()
        if merged and is_done(search, self.open_ended):
            return
        for _ in search.steps(self._workers, most):
            if search.evaluations > merged:
                merged = search.evaluations
                if self._checkpoint:
                    self._checkpoint.update(search)
                if self._progress:
                    self._progress(search)
            now = time.perf_counter()
            longest, last = max(0.9 * longest, now - last), now
            self._stopped = self._must_stop(longest + min(finishing(search), self._limit / 2))
            if self._stopped or (merged and is_done(search, self.open_ended)):
                return


@contextmanager
def spend(
    resources: Resources, seed: int | None, progress: Callable[[Search], None] | None = None
) -> Iterator[Budget]:
    """Compile the search if need be, then start the clock.

    With no seed it takes the checkpoint's, or else a random one.
    """
    chosen, checkpoint = secrets.randbelow(2**32) if seed is None else int(seed), None
    if resources.checkpoint is not None:
        checkpoint = Checkpoint(resources.checkpoint, chosen, insist=seed is not None)
        chosen = checkpoint.seed
    with (
        open_workers(resources.executor, resources.n_jobs) as workers,
        stop_requests() as is_interrupted,
    ):
        try:
            yield Budget(resources, chosen, workers, checkpoint, is_interrupted, progress)
        finally:
            if checkpoint:
                checkpoint.save()
