"""The default search as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.utils import Tags

from balmer.discovery import Table, discover
from balmer.estimators.inputs import split_groups, training_data
from balmer.estimators.regressor import FormulaRegressor
from balmer.estimators.searching import Searcher


class SymbolicRegressor(FormulaRegressor, Searcher):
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
    operators : list, optional
        Such as `["+", "*", "exp", "gauss(u) = exp(-u**2)"]`, or with Python functions. The default
        has arithmetic, powers, roots, exp, log, trigonometry and abs.
    max_size : int
        The most nodes in a formula, up to 100.
    loss : str or function, optional
        "squared", "absolute", "huber", "quantile(0.9)", "relative", "poisson", "logistic", or a
        function of (y, prediction). By default the residuals decide.
    model_selection : {"best", "accuracy", "score"}
        The shortest description, the lowest loss, or the largest fall in log loss per node.
    template : str, optional
        Known structure, such as `"a[group]*f(t) + b; b > 0"`, or a list with one for each target.
    guesses : list of str, optional
        Formulas to start from.
    constraints : dict, optional
        With any of the keys `costs`, `nesting`, `integer_exponents`, `required`, `positive`,
        `increasing` and `decreasing`.
    warm_start : bool
        Go on from the last fit.
    checkpoint : path, optional
        A file to save the search in as it runs, and to resume from.
    executor : optional
        A `concurrent.futures` executor, a Dask client or a Dask scheduler's address.
    verbose : bool
        Show the front on standard error while searching.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sigma: Any = None,
        groups: Any = None,
        X_units: Any = None,
        y_units: Any = None,
    ) -> Self:
        """Search for a formula for each column of y.

        `sigma` is the standard error of y: one number, or one per row. `groups` labels each row's
        experiment. Units are Pint's, in a list or by column name.
        """
        settings = self._settings()
        X, groups = split_groups(X, groups)
        if isinstance(groups, str):
            raise ValueError(
                f"groups must be a label for each row or a column of X, not {groups!r}."
            )
        X, targets, names = training_data(self, X, y)
        table = Table(X, targets, tuple(names), sample_weight, sigma, groups, X_units, y_units)
        with self._progress() as progress:
            self.results_ = discover(table, settings, progress)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
