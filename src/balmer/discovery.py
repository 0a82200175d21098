"""From a table to a result: the plain function that the estimators and the commands both call."""

import math
import numbers
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balmer.checks import check_table, check_weights
from balmer.finish.choice import CHECKED_ROWS, SELECTIONS, finish
from balmer.finish.result import Equation, Noise, Result
from balmer.formula.arrays import Floats
from balmer.formula.operators import operators_named
from balmer.formula.tree import Constant
from balmer.search.epoch import run_epoch
from balmer.search.form import MAX_SIZE
from balmer.search.islands import ISLANDS
from balmer.search.noise import MODELS, Rows
from balmer.search.problem import DEFAULT_MAX_SIZE, DEFAULT_OPERATORS, Problem
from balmer.search.run import Search
from balmer.search.stopping import is_done


@dataclass(frozen=True)
class Settings:
    """The options of `SymbolicRegressor`, under the same names."""

    time_limit: float | None = None
    max_evals: int | None = None
    random_state: int | None = None
    n_jobs: int | None = None
    operators: Sequence[str] | None = None
    max_size: int = DEFAULT_MAX_SIZE
    model_selection: str = "best"

    def __post_init__(self) -> None:
        _check_option("time_limit", self.time_limit, numbers.Real, "a positive number of seconds")
        _check_option("max_evals", self.max_evals, numbers.Integral, "a positive whole number")
        if not isinstance(self.max_size, numbers.Integral) or not 1 <= self.max_size <= MAX_SIZE:
            raise ValueError(f"max_size must be from 1 to {MAX_SIZE}, not {self.max_size!r}.")
        if self.random_state is not None and self.random_state < 0:
            raise ValueError(f"The seed must not be negative, as {self.random_state} is.")
        if not isinstance(self.n_jobs, numbers.Integral | None) or self.n_jobs == 0:
            raise ValueError(
                f"n_jobs must be a count of cores, or -1 for all, not {self.n_jobs!r}."
            )
        if self.model_selection not in SELECTIONS:
            choices = ", ".join(map(repr, SELECTIONS))
            raise ValueError(f"model_selection must be {choices}, not {self.model_selection!r}.")


def _check_option(name: str, value: Any, kind: type, meaning: str) -> None:
    if value is not None and not (isinstance(value, kind) and value > 0):  # type: ignore[operator]
        raise ValueError(f"{name} must be {meaning}, not {value!r}.")


def discover(
    X: Floats,
    y: Floats,
    names: Sequence[str],
    target: str,
    settings: Settings,
    *,
    sample_weight: Floats | None = None,
    sigma: Floats | None = None,
    progress: Callable[[Search], None] | None = None,
) -> Result:
    """Search for y as a formula in X. Ctrl-C ends the search but keeps its result."""
    operators = operators_named(
        DEFAULT_OPERATORS if settings.operators is None else settings.operators
    )
    check_table(X, y, names, target)
    prior, sigma = check_weights(len(y), sample_weight, sigma)
    if not prior.all():
        used = prior > 0
        X, y, prior, sigma = X[used], y[used], prior[used], None if sigma is None else sigma[used]
    seed = secrets.randbelow(2**32) if settings.random_state is None else settings.random_state
    if (y == y[0]).all():
        return replace(_constant(y, names, target), seed=seed)

    run_epoch.prepare()
    deadline = time.perf_counter() + (settings.time_limit or math.inf)
    # Given error bars already say how the errors vary between rows.
    models = tuple(model for model in MODELS if sigma is None or model.kind == "additive")
    problem = Problem(tuple(names), target, Rows(X, y, prior), models, operators, settings.max_size)
    search = Search(problem, seed)
    open_ended = settings.time_limit is None and settings.max_evals is None
    with _threads(settings.n_jobs) as executor, suppress(KeyboardInterrupt):
        longest, last = 0.0, time.perf_counter()
        for _ in search.steps(executor, settings.max_evals or math.inf):
            if progress:
                progress(search)
            now = time.perf_counter()
            longest, last = max(0.9 * longest, now - last), now
            if is_done(search, open_ended) or now + longest + _finishing_seconds(search) > deadline:
                break
    return finish(search, settings.model_selection, sigma)


def _finishing_seconds(search: Search) -> float:
    """A generous estimate."""
    rows, searched = len(search.problem.rows.y), len(search.rows.y)
    per_formula = 0.001 + 3e-7 * min(rows, CHECKED_ROWS) + 7e-8 * rows
    if search.noise.heavy:
        per_formula += 0.002 + 8e-7 * searched
    return 0.005 + len(search.entries) * per_formula + 4e-7 * rows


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


def _constant(y: Floats, names: Sequence[str], target: str) -> Result:
    several = len(y) > 1
    return Result(
        tuple(names),
        target,
        (Equation(Constant(float(y[0])), loss=0.0, bits=0.0),),
        chosen=0,
        covariance=np.zeros((1, 1)),
        noise=Noise("additive", 0.0, 0.0),
        verdict="exact" if several else "nothing found",
        explanation="The target is the same in every row." if several else "One row shows no law.",
    )
