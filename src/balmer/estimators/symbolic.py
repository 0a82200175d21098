"""The default search as a scikit-learn estimator."""

import numbers
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

from sklearn.utils import check_random_state

from balmer.discovery import Settings, discover
from balmer.display import live_front
from balmer.estimators.base import FormulaRegressor
from balmer.estimators.inputs import training_data
from balmer.search.problem import DEFAULT_MAX_SIZE


class SymbolicRegressor(FormulaRegressor):
    """Finds the formula behind a table. No option is needed for a good result.

    Parameters
    ----------
    time_limit : float, optional
        Seconds, with finishing and without compilation.
    max_evals : int, optional
        Candidates to fit. With neither limit the search stops by itself, and an exact law ends it
        early in any case.
    random_state : int, optional
        The same seed gives the same result on any number of cores.
    n_jobs : int, optional
        Threads; all cores by default.
    operators : list of str, optional
        Such as `["+", "*", "exp"]`. The default has arithmetic, powers, roots, exp, log,
        trigonometry and abs.
    max_size : int
        The most nodes in a formula, up to 100.
    model_selection : {"best", "accuracy", "score"}
        The shortest description, the lowest loss, or the largest fall in log loss per node.
    verbose : bool
        Show the front on standard error while searching.
    """

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        max_evals: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        operators: Sequence[str] | None = None,
        max_size: int = DEFAULT_MAX_SIZE,
        model_selection: str = "best",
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
        self.model_selection = model_selection
        self.checkpoint = checkpoint
        self.executor = executor
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, sigma: Any = None) -> Self:
        """Search. `sigma` is the standard error of y: one number, or one per row."""
        options = self.get_params()
        del options["verbose"]
        if not isinstance(self.random_state, numbers.Integral | None):
            options["random_state"] = int(check_random_state(self.random_state).randint(2**31))
        settings = Settings(**options)
        X, y, names, target = training_data(self, X, y)
        with live_front() if self.verbose else nullcontext() as progress:
            self.result_ = discover(
                X,
                y,
                names,
                target,
                settings,
                sample_weight=sample_weight,
                sigma=sigma,
                progress=progress,
            )
        return self
