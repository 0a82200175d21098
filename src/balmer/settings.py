"""The options of a fit."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from balmer.budget.spending import Resources
from balmer.finish.front import SELECTIONS
from balmer.finish.result import Result
from balmer.problem.statement import DEFAULT_MAX_SIZE
from balmer.search.candidates.form import MAX_SIZE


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
