"""Differences of a series, and the banded covariance that white noise gives them."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from balmer.formula.arrays import Floats

# A share of the diagonal that keeps the factorisation within the reach of floats.
_JITTER = 1e-13


def differences(t: Floats, order: int) -> Any:
    """The sparse map from samples to averages of their derivative of this order."""
    count = max(len(t) - order, 0)
    places = np.arange(count)[:, None] + np.arange(order + 1)
    gaps = t[places][:, :, None] - t[places][:, None, :] + np.eye(order + 1)
    weights = math.factorial(order) / gaps.prod(axis=2)
    starts = (order + 1) * np.arange(count + 1)
    return sparse.csr_array((weights.ravel(), places.ravel(), starts), shape=(count, len(t)))


def gram_bands(matrix: Any, width: int) -> Floats:
    """The diagonal of matrix @ matrix.T, and `width` bands below it."""
    gram, count = matrix @ matrix.T, matrix.shape[0]
    bands = np.zeros((width + 1, count))
    for k in range(min(width + 1, count)):
        bands[k, : count - k] = gram.diagonal(-k)
    return bands


class Whitener:
    """Makes errors independent and of size 1, given their covariance's bands and more variance.

    Raises FloatingPointError if that is no covariance.
    """

    def __init__(self, bands: Floats, variances: Floats | float = 0.0) -> None:
        bands = np.array(bands, order="F")
        bands[0] = (bands[0] + variances) * (1 + _JITTER)
        self._factor, failed = lapack.dpbtrf(bands, lower=1, overwrite_ab=1)
        self.scales = self._factor[0]  # of each error, given those before it
        if failed or not np.isfinite(self.scales).all():
            raise FloatingPointError("The errors have no covariance.")

    def __call__(self, errors: Floats) -> Floats:
        return self._solve(errors, "N")

    def pulls(self, whitened: Floats) -> Floats:
        """The inverse of the covariance times the errors."""
        return self._solve(whitened, "T")

    def _solve(self, values: Floats, transpose: str) -> Floats:
        if values.size == 0:
            return values
        columns = values.reshape(len(values), -1)
        solved = lapack.dtbtrs(self._factor, columns, uplo="L", trans=transpose)[0]
        return solved.reshape(values.shape)
