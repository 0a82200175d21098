"""A formula's values and derivatives in NumPy, which need no compilation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from balmer.formula.operators import Operator
from balmer.formula.tree import Constant, Formula, PerGroup, Variable, fold

Floats = NDArray[np.float64]

# Blocks this long keep a formula's intermediate arrays in the processor's cache.
BLOCK = 16_384


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    @staticmethod
    def erf(a: Floats) -> Floats:
        from scipy.special import erf

        return erf(a)

    @staticmethod
    def opaque(_: str, function: Any, *operands: Floats) -> Floats:
        return function(*operands)

    @staticmethod
    def fmod0(a: Floats, b: Floats) -> Floats:
        return np.where(b == 0, 0.0, np.fmod(a, b))


NUMPY = _NumPy()


def evaluate(formula: Formula, X: Floats) -> Floats:
    """One value per row of `X`; NaN or infinite where the formula is undefined."""
    values = np.empty(len(X))
    with np.errstate(all="ignore"):
        for start in range(0, len(X), BLOCK):
            values[start : start + BLOCK] = _evaluate_block(formula, X[start : start + BLOCK])
    return values


def constant_value(formula: Formula) -> float:
    """Of a formula that uses no column."""
    return float(evaluate(formula, np.zeros((1, 0)))[0])


def _evaluate_block(formula: Formula, X: Floats) -> Any:
    return fold(
        formula,
        lambda variable: _read(variable, X),
        lambda constant: np.float64(constant.value),
        lambda operator, operands: operator.value(NUMPY, *operands),
    )


def _read(leaf: Variable, X: Floats) -> Floats:
    values = X[:, leaf.column]
    if not isinstance(leaf, PerGroup):
        return values
    # Probes between and beyond the rows move this column too.
    return np.take(leaf.values, np.rint(values).astype(int), mode="clip")


def constant_slopes(formula: Formula, X: Floats) -> Floats:
    """The Jacobian: rows by the shared constants, then by those of each row's own group."""
    shared: dict[str | int, Floats] = {}
    own: dict[str | int, Floats] = {}
    for place, (leaf, slope) in enumerate(_leaf_slopes(formula, X)):
        if isinstance(leaf, Constant | PerGroup):
            slopes, key = shared if isinstance(leaf, Constant) else own, leaf.name or place
            slopes[key] = slopes[key] + slope if key in slopes else slope
    return np.array([*shared.values(), *own.values()]).reshape(len(shared) + len(own), len(X)).T


def input_slopes(formula: Formula, X: Floats) -> Floats:
    """The gradient with respect to the inputs, in the shape of `X`."""
    slopes = np.zeros(X.shape)
    for start in range(0, len(X), BLOCK):
        for leaf, slope in _leaf_slopes(formula, X[start : start + BLOCK]):
            if type(leaf) is Variable:
                slopes[start : start + BLOCK, leaf.column] += slope
    return slopes


def _leaf_slopes(formula: Formula, X: Floats) -> list[tuple[Formula, Floats]]:
    """The derivative with respect to each variable leaf and free constant, left to right."""
    Dual = tuple[Any, list[tuple[Formula, Any]]]
    ones = np.ones(len(X))

    def variable(leaf: Variable) -> Dual:
        return _read(leaf, X), [(leaf, ones)]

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
