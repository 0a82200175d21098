"""Refuse bad input with one message that names the column or row. Rows count from 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats

MAX_ROWS, MAX_COLUMNS = 1_000_000_000, 10_000
# Of the target. Beyond this, or its inverse, weighted squares would leave the range of a float.
MAX_MAGNITUDE = 1e100


def check_table(X: Floats, y: Floats, names: Sequence[str], target: str) -> None:
    if len(X) != len(y):
        hint = " X seems transposed: pass X.T." if X.shape[1] == len(y) else ""
        raise ValueError(f"X has {len(X)} rows but y has {len(y)}.{hint}")
    if X.size == 0:
        raise ValueError("The table is empty: it needs a row, and an input beside the target.")
    if X.shape[1] > MAX_COLUMNS:
        raise ValueError(f"The table has {X.shape[1]:,} inputs, and the limit is {MAX_COLUMNS:,}.")
    if len(X) > MAX_ROWS:
        raise ValueError(f"The table has {len(X):,} rows, and the limit is {MAX_ROWS:,}.")
    check_finite(X, names)
    check_finite(y[:, None], [target])
    largest = max(y.max(), -y.min())
    if largest and not 1 / MAX_MAGNITUDE < largest < MAX_MAGNITUDE:
        raise ValueError(f"{target!r} reaches {largest:.3g}: rescale it to within 1e±100.")


def check_finite(X: Floats, names: Sequence[str]) -> None:
    with np.errstate(all="ignore"):
        if np.isfinite(X.sum()):  # This takes no memory, however big the table.
            return
    finite = np.isfinite(X)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        value = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise ValueError(f"Column {names[column]!r} holds {value} in row {row}.")


def check_weights(rows: int, sample_weight: Any, sigma: Any) -> tuple[Floats, Floats | None]:
    """Returns one over each row's error scale as far as the user knows it, and sigma by row."""
    prior = np.ones(rows)
    if sample_weight is not None:
        weights = _per_row("sample_weight", sample_weight, rows)
        _refuse("sample_weight", weights, weights < 0, "must not be negative")
        if not weights.any():
            raise ValueError("Every sample_weight is zero.")
        prior = np.sqrt(weights)
    if sigma is not None:
        sigma = _per_row("sigma", sigma, rows)
        _refuse("sigma", sigma, sigma <= 0, "must be positive")
        prior = prior * (sigma.min() / sigma)
    prior /= prior.max()
    return prior, sigma


def _per_row(name: str, values: Any, rows: int) -> Floats:
    array = np.asarray(values, dtype=float)
    if array.shape not in ((), (rows,)):
        raise ValueError(f"{name} has the shape {array.shape}, but there are {rows} rows.")
    array = np.broadcast_to(array, rows)
    check_finite(array[:, None], [name])
    return array


def _refuse(name: str, values: Floats, wrong: Any, rule: str) -> None:
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(f"{name} {rule}, but is {values[row]:g} in row {row}.")
