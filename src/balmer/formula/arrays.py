"""A formula's values and derivatives in NumPy, which need no compilation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from balmer.formula.operators import Operator
from balmer.formula.tree import Constant, Formula, Variable, fold

Floats = NDArray[np.float64]

# Blocks this long keep a formula's intermediate arrays in the processor's cache.
_BLOCK = 16_384


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    @staticmethod
    def erf(a: Floats) -> Floats:
        from scipy.special import erf

        return erf(a)

    @staticmethod
    def fmod0(a: Floats, b: Floats) -> Floats:
        return np.where(b == 0, 0.0, np.fmod(a, b))


NUMPY = _NumPy()


def evaluate(formula: Formula, X: Floats) -> Floats:
    """One value per row of `X`; NaN or infinite where the formula is undefined."""
    values = np.empty(len(X))
    with np.errstate(all="ignore"):
        for start in range(0, len(X), _BLOCK):
            values[start : start + _BLOCK] = _evaluate_block(formula, X[start : start + _BLOCK])
    return values


def _evaluate_block(formula: Formula, X: Floats) -> Any:
    return fold(
        formula,
        lambda variable: X[:, variable.column],
        lambda constant: np.float64(constant.value),
        lambda operator, operands: operator.value(NUMPY, *operands),
    )


def constant_slopes(formula: Formula, X: Floats) -> Floats:
    """The Jacobian with respect to the fitted numbers: rows by constants."""
    slopes = [slope for leaf, slope in _leaf_slopes(formula, X) if isinstance(leaf, Constant)]
    return np.array(slopes).reshape(len(slopes), len(X)).T


def input_slopes(formula: Formula, X: Floats) -> Floats:
    """The gradient with respect to the inputs, in the shape of `X`."""
    slopes = np.zeros(X.shape)
    for start in range(0, len(X), _BLOCK):
        for leaf, slope in _leaf_slopes(formula, X[start : start + _BLOCK]):
            if isinstance(leaf, Variable):
                slopes[start : start + _BLOCK, leaf.column] += slope
    return slopes


def _leaf_slopes(formula: Formula, X: Floats) -> list[tuple[Formula, Floats]]:
    """The derivative with respect to each variable leaf and free constant, left to right."""
    Dual = tuple[Any, list[tuple[Formula, Any]]]
    ones = np.ones(len(X))

    def variable(leaf: Variable) -> Dual:
        return X[:, leaf.column], [(leaf, ones)]

    def constant(leaf: Constant) -> Dual:
        return np.float64(leaf.value), [(leaf, ones)] if leaf.free else []

    def apply(operator: Operator, duals: list[Dual]) -> Dual:
        operands = [operand for operand, _ in duals]
        value = operator.value(NUMPY, *operands)
        chained = []
        for rule, (_, leaves) in zip(operator.slopes, duals, strict=True):
            if leaves:
                outer = rule(NUMPY, value, *operands)
                chained += [(leaf, outer * inner) for leaf, inner in leaves]
        return value, chained

    with np.errstate(all="ignore"):
        return fold(formula, variable, constant, apply)[1]
