"""Maps: each state's next value as a formula in the last few, found as for a table."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from balmer.budget.signals import stop_requests
from balmer.discovery import Table, discover
from balmer.dynamics.carryover import row_weights
from balmer.dynamics.series import Series, shifted, with_lags
from balmer.dynamics.system import System
from balmer.finish.result import Result
from balmer.formula.tree import Variable
from balmer.knowledge.units import bare_name, header_unit
from balmer.search.islands.epoch import run_epoch
from balmer.settings import Settings

_FEWEST_STEPS = 3
# Work is counted in candidates for each state.
_FEW_ROWS, _LEAST_WORK, _WORK_PER_ROW = 200, 20_000, 1000


def discover_map(
    series: Series, lags: int, settings: Settings, progress: Callable[[Any], None] | None = None
) -> System:
    table = step_table(series, lags)
    rows = len(table.X)
    if settings.time_limit is None and settings.max_evals is None and rows < _FEW_ROWS:
        # A few rows can only show a short formula, and a longer search finds only their noise.
        work = max(_LEAST_WORK, _WORK_PER_ROW * rows) * len(series.states)
        settings = replace(settings, max_evals=work)
    run_epoch.prepare()
    with stop_requests():
        if settings.loss is None:
            started = time.perf_counter()
            table = replace(table, sample_weight=row_weights(table, lags, settings))
            if limit := settings.time_limit:
                left = limit - (time.perf_counter() - started)
                settings = replace(settings, time_limit=max(left, limit / 2))
        results = discover(table, settings, progress)
    return System("map", lags, tuple(starmap(_unless_a_walk, enumerate(results))))


def _unless_a_walk(state: int, result: Result) -> Result:
    if result.formula() != Variable(state) or result.verdict == "exact":
        return result
    explanation = "No rule predicts the next value better than the last does, as in a random walk."
    return replace(result, verdict="nothing found", explanation=explanation)


def step_table(series: Series, lags: int) -> Table:
    """One row for each step of which nothing is missing."""
    series.check("map", lags)
    X = np.vstack([with_lags(each, lags) for each in series.trajectories])
    Y = np.vstack([shifted(each, 1) for each in series.trajectories])
    whole = ~(np.isnan(X).any(axis=1) | np.isnan(Y).any(axis=1))
    if whole.sum() < _FEWEST_STEPS:
        raise ValueError(
            f"Too few samples: a map needs {_FEWEST_STEPS} runs of {lags + 1} consecutive values, "
            f"and there are {whole.sum()}."
        )
    names = series.map_names(lags)
    targets = dict(
        zip((f"{bare_name(state)}_next" for state in series.states), Y[whole].T, strict=True)
    )
    units = list(map(header_unit, series.states))
    if not any(units):
        return Table(X[whole], targets, names)
    lagged = dict(zip(names, units * lags, strict=False))
    return Table(X[whole], targets, names, X_units=lagged, y_units=units)
