"""Rows, laid out for the kernels."""

import numpy as np

from balmer.formula.arrays import Floats
from balmer.numeric.rows import Matrix, matrix_of
from balmer.numeric.structs import Struct, struct
from balmer.numeric.tape import LOG_ZERO
from balmer.numeric.windows import Windows, new_windows
from balmer.problem.rows import Rows


@struct
class Sample(Struct):
    """Rows of the table. The matrix holds the inputs, their log magnitudes, target and weights.

    The weights give the target a length of 1, so a loss is a share of its sum of squares.
    """

    data: Matrix
    rows: int  # of the target
    points: int  # of the inputs
    windows: Windows


def log_magnitudes(X: Floats) -> Floats:
    return np.log(np.abs(X.T), out=np.full(X.T.shape, LOG_ZERO), where=X.T != 0)


def new_sample(rows: Rows, weights: Floats) -> Sample:
    X, y, windows = rows.X, rows.y, Windows()
    weights = weights / (np.abs(weights * y).max() or 1.0)
    weights = weights / (np.linalg.norm(weights * y) or 1.0)
    if rows.windows is not None:
        # The outputs take the place of the points, so there must be room for them.
        windows, room = new_windows(rows.windows * weights[:, None]), max(len(X), len(y))
        X, y = X[np.arange(room) % len(X)], np.pad(weights * y, (0, room - len(y)))
        weights = np.ones(room)
    data, cells = matrix_of([*X.T, *log_magnitudes(X), y, weights])
    cells[-1 if rows.windows is None else -2, len(y) :] = 0
    return Sample(data, len(rows.y), len(rows.X), windows)
