"""The methods that every fitted estimator offers on its result."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from balmer.checks import check_finite, check_table
from balmer.estimators.inputs import new_rows
from balmer.finish.result import Result, Verdict
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Formula
from balmer.io.models import Model, write_model

if TYPE_CHECKING:
    import sympy
    from matplotlib.figure import Figure

_BLOCK = 16_384


class FormulaRegressor(RegressorMixin, BaseEstimator):
    """A subclass's `fit` sets `result_`. An `index` picks a row of `equations_`."""

    result_: Result

    @property
    def _result(self) -> Result:
        if not hasattr(self, "result_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self.result_

    @property
    def equations_(self) -> pd.DataFrame:
        """The front of accuracy against size, simplest first."""
        return pd.DataFrame(self._result.front())

    @property
    def constants_(self) -> pd.DataFrame:
        """The chosen formula's fitted numbers from left to right, with their standard errors."""
        constants = self._result.constants()
        return pd.DataFrame.from_dict(constants, orient="index", columns=["value", "stderr"])

    @property
    def covariance_(self) -> pd.DataFrame:
        names = self._result.constant_names()
        return pd.DataFrame(self._result.covariance, index=names, columns=names)

    @property
    def verdict_(self) -> Verdict:
        return self._result.verdict

    @property
    def n_evals_(self) -> int:
        """The candidates fitted. As `max_evals`, with the same seed, it replays the run."""
        return self._result.evaluations

    def predict(self, X: Any, index: int | None = None, *, return_std: bool = False) -> Any:
        """The formula's values and, if asked, the deviation of a new measurement about each."""
        result = self._result
        X = new_rows(self, X, result.names)
        values, undefined = _predict(result.formula(index), X, result.names)
        if undefined:
            message = f"The formula is undefined on {undefined} of {len(X)} rows."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        if not return_std:
            return values
        if result.formula(index) is not result.formula():
            raise ValueError("return_std works for the chosen equation only.")
        return values, result.deviations(X)

    def get_best(self, index: int | None = None) -> pd.Series:
        self._result.formula(index)
        return self.equations_.iloc[self._result.chosen if index is None else index]

    def sympy(self, index: int | None = None) -> "sympy.Expr":
        from balmer.formula.symbolic import to_sympy

        return to_sympy(self._result.formula(index), self._result.names)

    def latex(self, index: int | None = None) -> str:
        return self.export("latex", index)

    def export(self, language: str, index: int | None = None) -> str:
        """As latex, latex-table, python, jax, torch, c, julia, r, matlab, javascript or excel."""
        from balmer.io.export import export

        return export(self._result, language, index)

    def plot(self, X: Any = None, y: Any = None, index: int | None = None) -> "Figure":
        """The front and, since a model keeps no rows, the fit to any that are given."""
        from balmer.report.figure import draw

        result = self._result
        if (X is None) != (y is None):
            raise ValueError("plot needs both X and y, or neither.")
        if X is not None:
            X, y = new_rows(self, X, result.names), np.asarray(y, dtype=float).ravel()
            check_table(X, y, result.names, result.target)
        return draw(result, index, None if X is None else (X, y))

    def save(self, path: str | Path) -> None:
        """Write a JSON file for `balmer.load`. If that fails, an earlier file stays as it was."""
        named = hasattr(self, "feature_names_in_")
        write_model(path, Model(self._result, type(self).__name__, self.get_params(), named))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "result_"):
            return super()._repr_mimebundle_(**options)
        from balmer.report.notebook import as_html

        return {"text/plain": str(self), "text/html": as_html(self.result_)}

    def __str__(self) -> str:
        from balmer.display import as_text

        return as_text(self.result_) if hasattr(self, "result_") else repr(self)


def _predict(formula: Formula, X: Floats, names: tuple[str, ...]) -> tuple[Floats, int]:
    """Values, and how many are undefined. A block is checked while it is in the cache anyway."""
    values, undefined = np.empty(len(X)), 0
    for start in range(0, len(X), _BLOCK):
        rows = slice(start, start + _BLOCK)
        if not np.isfinite(X[rows]).all():
            check_finite(X, names)
        values[rows] = block = evaluate(formula, X[rows])
        undefined += len(block) - int(np.count_nonzero(np.isfinite(block)))
    return values, undefined
