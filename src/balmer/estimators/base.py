"""The methods that every fitted estimator offers on its results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from balmer.finish.result import Result, Verdict, weakest
from balmer.io.models import Model, write_model


class FormulaModel(BaseEstimator):
    """A subclass's `fit` sets `results_`, with one result for each target.

    An `index` picks a row of `equations_`. With several targets, what is asked of a formula comes
    as a list, and `index` may be one too.
    """

    results_: tuple[Result, ...]

    @property
    def _results(self) -> tuple[Result, ...]:
        if not hasattr(self, "results_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self.results_

    @property
    def _gives_lists(self) -> bool:
        return len(self._results) > 1

    def _picks(self, index: Any) -> list[tuple[Result, int | None]]:
        results = self._results
        indices = index if isinstance(index, list | tuple) else [index] * len(results)
        if len(indices) != len(results):
            raise ValueError(
                f"index must be one number, or one for each of {len(results)} targets."
            )
        return list(zip(results, indices, strict=True))

    def _each(self, answer: Callable[[Result, int | None], Any], index: Any = None) -> Any:
        answers = [answer(*pick) for pick in self._picks(index)]
        return answers if self._gives_lists else answers[0]

    @property
    def equations_(self) -> Any:
        """The front of accuracy against size, simplest first."""
        return self._each(lambda result, _: pd.DataFrame(result.front()))

    @property
    def constants_(self) -> Any:
        """The chosen formula's fitted numbers from left to right, with their standard errors."""

        def table(result: Result, _: Any) -> pd.DataFrame:
            columns = ["value", "stderr"] + ["unit"] * bool(result.units)
            return pd.DataFrame.from_dict(result.constants(), orient="index", columns=columns)

        return self._each(table)

    @property
    def covariance_(self) -> Any:
        def table(result: Result, _: Any) -> pd.DataFrame:
            names = result.constant_names()
            return pd.DataFrame(result.covariance, index=names, columns=names)

        return self._each(table)

    @property
    def verdicts_(self) -> list[Verdict]:
        return [result.verdict for result in self._results]

    @property
    def verdict_(self) -> Verdict:
        """The weakest of `verdicts_`."""
        return weakest(self.verdicts_)

    @property
    def n_evals_(self) -> int:
        """The candidates fitted. As `max_evals`, with the same seed, it replays the run."""
        return self._results[0].evaluations

    def get_best(self, index: Any = None) -> Any:
        def row(result: Result, index: int | None) -> pd.Series:
            result.formula(index)
            return pd.DataFrame(result.front()).iloc[result.chosen if index is None else index]

        return self._each(row, index)

    def sympy(self, index: Any = None) -> Any:
        from balmer.formula.symbolic import to_sympy

        return self._each(lambda result, index: to_sympy(*result.written_out(index)), index)

    def latex(self, index: Any = None) -> Any:
        from balmer.io.export import export

        return self._each(lambda result, index: export(result, "latex", index), index)

    def save(self, path: str | Path) -> None:
        """Write a JSON file for `balmer.load`. If that fails, an earlier file stays as it was."""
        write_model(path, self._as_model())

    def _as_model(self) -> Model:
        named = hasattr(self, "feature_names_in_")
        return Model(self._results, type(self).__name__, self.get_params(deep=False), named)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "results_"):
            return super()._repr_mimebundle_(**options)
        from balmer.report.notebook import as_html

        return {"text/plain": str(self), "text/html": "".join(map(as_html, self.results_))}

    def __str__(self) -> str:
        from balmer.display import as_text

        return "\n\n".join(map(as_text, self.results_)) if hasattr(self, "results_") else repr(self)
