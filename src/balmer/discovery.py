"""From a table to a result: the plain function that the estimators and the commands both call."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balmer.checks import check_table, check_weights
from balmer.finish.choice import SELECTIONS, finish, finishing_seconds
from balmer.finish.result import Equation, Noise, Result
from balmer.formula.arrays import Floats
from balmer.formula.operators import operators_named
from balmer.formula.tree import Constant
from balmer.search.budget import Resources, spend
from balmer.search.form import MAX_SIZE
from balmer.search.noise import MODELS
from balmer.search.problem import DEFAULT_MAX_SIZE, DEFAULT_OPERATORS, Problem
from balmer.search.rows import Rows
from balmer.search.run import Search


@dataclass(frozen=True)
class Settings(Resources):
    """The options of `SymbolicRegressor`, under the same names."""

    random_state: int | None = None
    operators: Sequence[Any] | None = None
    max_size: int = DEFAULT_MAX_SIZE
    loss: Any = None
    model_selection: str = "best"
    template: Any = None
    guesses: Any = None
    constraints: Mapping[str, Any] | None = None
    earlier: tuple[Result, ...] = ()  # what a warm start goes on from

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


@dataclass(frozen=True)
class Table:
    """The arguments of `SymbolicRegressor.fit`, with the numbers as arrays."""

    X: Floats
    targets: dict[str, Floats]
    names: tuple[str, ...]
    sample_weight: Any = None
    sigma: Any = None
    groups: Any = None
    X_units: Any = None
    y_units: Any = None


def discover(
    table: Table,
    settings: Settings,
    progress: Callable[[Search], None] | None = None,
    checked: Callable[[], None] = lambda: None,
) -> tuple[Result, ...]:
    """Search for each target as a formula in X. `checked` is called once the input is accepted."""
    for target, y in table.targets.items():
        check_table(table.X, y, table.names, target)
    operators_named(settings.operators or DEFAULT_OPERATORS)
    checked()
    options = {"sample_weight": table.sample_weight, "sigma": table.sigma, "progress": progress}
    return tuple(
        _discover(table.X, y, table.names, target, settings, **options)
        for target, y in table.targets.items()
    )


def _discover(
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
    if (y == y[0]).all():
        return replace(_constant(y, names, target), seed=settings.random_state or 0)

    # Given error bars already say how the errors vary between rows.
    models = tuple(model for model in MODELS if sigma is None or model.kind == "additive")
    problem = Problem(tuple(names), target, Rows(X, y, prior), models, operators, settings.max_size)
    with spend(settings, settings.random_state, progress) as budget:
        search = budget.search(problem, finishing=finishing_seconds)
        return finish(search, settings.model_selection, sigma)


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
