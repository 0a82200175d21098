"""Arrays and data frames to float64, by scikit-learn's rules, with errors that name the place."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.validation import validate_data

from balmer.formula.arrays import Floats


def training_data(estimator: Any, X: Any, y: Any) -> tuple[Floats, dict[str, Floats], list[str]]:
    """X, each target by its name, and the names of the inputs."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    X, several = _inputs(estimator, X, reset=True), get_tags(estimator).target_tags.multi_output
    given = getattr(y, "columns", [getattr(y, "name", None)])
    try:
        y = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    except ValueError:
        cells = np.asarray(y, dtype=object)
        cells = cells if cells.ndim == 2 else cells.reshape(-1, 1)
        _refuse_text(cells, _target_names(given, cells.shape[1]))
        raise
    if y.ndim == 1 or not several:
        y = column_or_1d(y, warn=True)[:, None]
    names = getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])])
    return X, dict(zip(_target_names(given, y.shape[1]), y.T, strict=True)), list(names)


def _target_names(given: Any, count: int) -> list[str]:
    if len({name for name in given if isinstance(name, str) and name}) == count:
        return list(given)
    return [f"y{i}" for i in range(count)] if count > 1 else ["y"]


def split_groups(X: Any, groups: Any) -> tuple[Any, Any]:
    """`groups` may name a column of a frame, which is then no input."""
    if isinstance(groups, str) and groups in getattr(X, "columns", ()):
        return X[[name for name in X.columns if name != groups]], X[groups]
    return X, groups


def new_rows(estimator: Any, X: Any, names: tuple[str, ...]) -> Floats:
    """Rows to predict, which may yet hold NaN. A frame's columns are taken by name."""
    named, plain = hasattr(estimator, "feature_names_in_"), None
    if named and hasattr(X, "columns"):
        if (given := tuple(X.columns)) != names:
            if missing := [name for name in names if name not in given]:
                raise ValueError(f"X lacks the column {', '.join(map(repr, missing))}.")
            X = X[list(names)]
        plain = X.to_numpy()
    elif not named and type(X) in (np.ndarray, list):
        with suppress(ValueError):
            plain = np.asarray(X)
    # scikit-learn's validation takes longer than a row's prediction, and has nothing to add here.
    fits = plain is not None and plain.shape[1:] == (len(names),) and len(plain)
    if plain is not None and fits and plain.dtype.kind in "fiu":
        return plain.astype(np.float64, copy=False)
    return _inputs(estimator, X, reset=False)


def _inputs(estimator: Any, X: Any, reset: bool) -> Floats:
    if getattr(X, "ndim", 2) == 1 or (isinstance(X, list) and X and np.isscalar(X[0])):
        raise ValueError("X is flat. Reshape your data to one column with X.reshape(-1, 1).")
    try:
        return validate_data(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
    except (ValueError, TypeError):
        cells = np.asarray(X, dtype=object)
        if cells.ndim == 2:
            _refuse_text(cells, getattr(X, "columns", [f"x{i}" for i in range(cells.shape[1])]))
        raise


def _refuse_text(cells: Any, names: Any) -> None:
    for (row, column), cell in np.ndenumerate(cells):
        # scikit-learn's own messages serve for containers and complex numbers.
        if isinstance(cell, dict | list | complex):
            continue
        try:
            float(cell)
        except (ValueError, TypeError):
            place = f"Column {names[column]!r} holds {cell!r} in row {row}"
            raise ValueError(f"{place}, which is not a number.") from None
