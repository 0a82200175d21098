"""The methods that every fitted estimator offers on its result."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from balmer.estimators.inputs import new_rows
from balmer.finish.result import Result, Verdict
from balmer.formula.arrays import evaluate

if TYPE_CHECKING:
    import sympy


class FormulaRegressor(RegressorMixin, BaseEstimator):
    """A subclass's `fit` sets `result_`. An `index` picks a row of `equations_`."""

    result_: Result

    @property
    def _result(self) -> Result:
        check_is_fitted(self)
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
        values = evaluate(result.formula(index), X)
        if undefined := np.count_nonzero(~np.isfinite(values)):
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

    def __str__(self) -> str:
        from balmer.display import as_text

        return as_text(self.result_) if hasattr(self, "result_") else repr(self)
