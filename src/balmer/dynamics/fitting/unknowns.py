"""The constants of a system as one vector. A name that several templates use is one constant."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from balmer.formula.arrays import Floats
from balmer.formula.tree import HIDDEN, Constant, Formula, fitted, with_constants

# The data leave a direction open under this singular value. Its variance is then held to the other.
_FAINT, _SETTLED = 1e-10, 1e-5


class Solution(NamedTuple):
    step: Floats
    root: Floats  # of its covariance
    open: Any  # by constant: whether the data leave it undetermined


class Unknowns:
    def __init__(self, formulas: Sequence[Formula]) -> None:
        self._formulas = formulas
        copies: dict[Any, list[Constant]] = {}
        self.places: list[list[int]] = [[] for _ in formulas]  # by formula, of its own constants
        for k, formula in enumerate(formulas):
            for leaf in fitted(formula):
                key = leaf.name if leaf.name[:1] not in ("", HIDDEN) else len(copies)
                copies.setdefault(key, []).append(leaf)
                self.places[k].append(list(copies).index(key))
        groups = copies.values()
        self._low = np.array([max(leaf.bounds[0] for leaf in each) for each in groups])
        self._high = np.array([min(leaf.bounds[1] for leaf in each) for each in groups])
        if (clash := self._low > self._high).any():
            name = list(copies)[clash.argmax()]
            raise ValueError(f"The templates give {name} bounds that no value meets.")
        means = [sum(leaf.value for leaf in each) / len(each) for each in groups]
        self.values = np.clip(means, self._low, self._high)
        self.are_shared = any(len(each) > 1 for each in groups)

    def formulas(self, values: Floats) -> tuple[Formula, ...]:
        values = np.clip(values, self._low, self._high)
        pairs = zip(self._formulas, self.places, strict=True)
        return tuple(with_constants(formula, values[own]) for formula, own in pairs)

    def solve(self, slopes: Floats, residuals: Floats) -> Solution:
        """The step within the bounds that best explains residuals of size 1."""
        lengths = np.linalg.norm(slopes, axis=0)
        lengths[lengths == 0] = 1
        left, singular, right = np.linalg.svd(slopes / lengths, full_matrices=False)
        faint, explained = singular < _FAINT, left.T @ residuals
        root = right.T / np.where(faint, _SETTLED, singular) / lengths[:, None]
        step, room = root @ (explained * ~faint), [self._low, self._high] - self.values
        if ((step < room[0]) | (step > room[1])).any():
            bounds = room[0] * lengths, np.nextafter(room[1] * lengths, np.inf)
            step = lsq_linear(singular[:, None] * right, explained, bounds, "bvls").x / lengths
        return Solution(step, root, (np.abs(right[faint]) > 1e-3).any(axis=0))
