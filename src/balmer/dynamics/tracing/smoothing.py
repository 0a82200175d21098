"""Smooth one state, as much as its own noise asks for, and less where it turns sharply."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.ndimage import convolve1d

from balmer.dynamics.tracing.banded import Whitener, differences, gram_bands
from balmer.formula.arrays import Floats
from balmer.problem.noise import rms

# The signal's share of a difference, over the noise's.
_RATIOS = 10.0 ** np.arange(-6, 5.1, 1 / 3)
_NEIGHBOURS = 11
_FEWEST_DIFFERENCES = 6
# A series that seems this noisy may just be coarse. It is left alone, with a guess at its noise.
_ALL_NOISE, _GUESSED_NOISE = 0.7, 0.03
_PASSES = 3


def smooth(
    times: Sequence[Floats], values: Sequence[Floats], order: int
) -> tuple[Sequence[Floats], float]:
    """Each trajectory's values without their noise, and the size of that noise.

    The derivative of this order is taken to be random, with a variance that changes slowly. That
    variance and the noise are the likeliest ones.
    """
    step, joined = np.median(np.concatenate([np.diff(t) for t in times])), np.concatenate(values)
    matrix = sparse.block_diag([differences(t / step, order) for t in times], format="csr")
    signal = rough = matrix @ joined
    if len(rough) < _FEWEST_DIFFERENCES or not rough.any():
        return values, _GUESSED_NOISE * joined.std()
    bands = gram_bands(matrix, order)
    for _ in range(_PASSES):
        shape = convolve1d(signal**2, np.ones(_NEIGHBOURS))
        shape = shape / (np.median(shape) or shape.mean()) + 0.01
        variances = _likeliest_variances(bands, rough, shape * np.median(bands[0]))
        whiten = Whitener(bands, variances)
        whitened = whiten(rough)
        pulls = whiten.pulls(whitened)
        signal = variances * pulls
    if rms(whitened) > _ALL_NOISE * joined.std():
        return values, _GUESSED_NOISE * joined.std()
    joins = np.cumsum([len(t) for t in times])[:-1]
    return np.split(joined - matrix.T @ pulls, joins), rms(whitened)


def _likeliest_variances(bands: Floats, rough: Floats, shape: Floats) -> Floats:
    def misfit(ratio: float) -> float:
        whiten = Whitener(bands, ratio**2 * shape)
        return np.log(rms(whiten(rough)) * whiten.scales).sum()

    return min(_RATIOS, key=misfit) ** 2 * shape
