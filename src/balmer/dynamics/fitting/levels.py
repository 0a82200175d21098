"""How the size of a state's noise varies between its samples."""

from typing import Any

import numpy as np

from balmer.formula.arrays import Floats
from balmer.problem.noise import rms

_PRICE = 4.0  # in nats, of each number that describes the variation


def likeliest_levels(errors: Floats, known: Any, values: Floats, owners: Any) -> Floats:
    """It is even, or differs between the samples' trajectories, or grows with the value.

    Only the errors that are `known` count. The levels have a geometric mean of 1.
    """
    counts = np.bincount(owners, known)
    squares = np.bincount(owners, known * errors**2) + 0.01 * np.mean(errors[known] ** 2)
    options = [(np.ones(len(errors)), 0), (np.sqrt(squares / counts.clip(1))[owners], len(counts))]
    options += [(np.abs(values) + share * rms(values), 2) for share in (0.03, 0.3)]

    def length(option: tuple[Floats, int]) -> float:
        levels = option[0][known]
        return np.log(rms(errors[known] / levels) * levels).sum() + _PRICE * option[1]

    levels = min(options, key=length)[0]
    return levels / np.exp(np.log(levels).mean())
