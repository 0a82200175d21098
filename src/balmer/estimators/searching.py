"""The options of the default search, which tables and time series share."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from sklearn.base import clone
from sklearn.utils import check_random_state

from balmer.display import live_front
from balmer.estimators.base import FormulaModel
from balmer.problem.statement import DEFAULT_MAX_SIZE
from balmer.settings import Settings


class Searcher(FormulaModel):
    def __init__(
        self,
        *,
        time_limit: float | None = None,
        max_evals: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        operators: Sequence[Any] | None = None,
        max_size: int = DEFAULT_MAX_SIZE,
        loss: Any = None,
        model_selection: str = "best",
        template: Any = None,
        guesses: Any = None,
        constraints: Mapping[str, Any] | None = None,
        warm_start: bool = False,
        checkpoint: str | Path | None = None,
        executor: Any = None,
        verbose: bool = False,
    ) -> None:
        self.time_limit = time_limit
        self.max_evals = max_evals
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.operators = operators
        self.max_size = max_size
        self.loss = loss
        self.model_selection = model_selection
        self.template = template
        self.guesses = guesses
        self.constraints = constraints
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.executor = executor
        self.verbose = verbose

    def __getstate__(self) -> dict[str, Any]:
        """An executor's threads and connections cannot be copied."""
        address = self.executor if isinstance(self.executor, str) else None
        return super().__getstate__() | {"executor": address}

    def __sklearn_clone__(self) -> Self:
        options = clone(self.get_params(deep=False) | {"executor": None}, safe=False)
        return type(self)(**options | {"executor": self.executor})

    def _settings(self) -> Settings:
        options = {field.name: getattr(self, field.name, None) for field in fields(Settings)}
        if not isinstance(self.random_state, numbers.Integral | None):
            options["random_state"] = int(check_random_state(self.random_state).randint(2**31))
        options["earlier"] = getattr(self, "results_", ()) if self.warm_start else ()
        return Settings(**options)  # type: ignore[arg-type]

    @contextmanager
    def _progress(self) -> Iterator[Any]:
        with live_front() if self.verbose else nullcontext() as progress:
            yield progress
