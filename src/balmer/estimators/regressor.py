"""What estimators for tables add: predictions for new rows, and plots against them."""

import math
import warnings
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from balmer.checks import check_finite, check_table
from balmer.estimators.base import FormulaModel
from balmer.estimators.inputs import new_rows, split_groups
from balmer.finish.result import Result
from balmer.formula.arrays import BLOCK, Floats, evaluate
from balmer.labels import places_of


class FormulaRegressor(RegressorMixin, FormulaModel):
    def predict(
        self, X: Any, index: Any = None, *, groups: Any = None, return_std: bool = False
    ) -> Any:
        """The formula's values and, if asked, the deviation of a new measurement about each."""
        X, picks = self._rows(X, groups), self._picks(index)
        values = list(starmap(partial(_predict, X), picks))
        if not return_std:
            return _side_by_side(values)
        if any(result.formula(index) is not result.formula() for result, index in picks):
            raise ValueError("return_std works for the chosen equation only.")
        return _side_by_side(values), _side_by_side([result.deviations(X) for result, _ in picks])

    def plot(self, X: Any = None, y: Any = None, index: Any = None, *, groups: Any = None) -> Any:
        """The front and, since a model keeps no rows, the fit to any that are given."""
        from balmer.report.figure import draw

        if (X is None) != (y is None):
            raise ValueError("plot needs both X and y, or neither.")
        if X is None:
            return self._each(lambda result, index: draw(result, index, None), index)
        X, targets = self._rows(X, groups), iter(np.reshape(y, (-1, len(self._results))).T)

        def figure(result: Result, index: int | None) -> Any:
            measured = next(targets).astype(float)
            check_table(X, measured, result.names, result.target)
            return draw(result, index, (X, measured))

        return self._each(figure, index)

    def export(self, language: str, index: Any = None) -> Any:
        """As latex, latex-table, python, jax, torch, c, julia, r, matlab, javascript or excel."""
        from balmer.io.export import export_each

        texts = export_each(self._picks(index), language)
        return texts if self._gives_lists else texts[0]

    def _rows(self, X: Any, groups: Any) -> Floats:
        result = self._results[0]
        if groups is None and result.groups and result.names[-1] in getattr(X, "columns", ()):
            groups = result.names[-1]
        X, groups = split_groups(X, groups)
        X = new_rows(self, X, result.inputs)
        if (groups is None) != (result.groups is None):
            state = "with groups, so give each row's" if result.groups else "without groups"
            raise ValueError(f"This model was fitted {state}.")
        if result.groups is None:
            return X
        return np.column_stack([X, places_of(groups, result.groups.labels, len(X))])


def _side_by_side(columns: list[Floats]) -> Floats:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _predict(X: Floats, result: Result, index: int | None) -> Floats:
    """A block is checked while it is in the cache anyway, and by its sum, which writes nothing."""
    formula, values, undefined = result.formula(index), np.empty(len(X)), 0
    for start in range(0, len(X), BLOCK):
        rows = slice(start, start + BLOCK)
        if not math.isfinite(np.einsum("ij->", X[rows])) and not np.isfinite(X[rows]).all():
            check_finite(X, result.names)
        values[rows] = block = evaluate(formula, X[rows])
        if not math.isfinite(np.einsum("i->", block)):
            undefined += len(block) - int(np.count_nonzero(np.isfinite(block)))
    if undefined:
        message = f"The formula is undefined on {undefined} of {len(X)} rows."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return values
