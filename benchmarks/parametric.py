"""A SymPy formula as a function of its constants, sharing no code with the system under test."""

from fractions import Fraction

import numpy as np
import sympy
from scipy import special

# Each function's value and derivative.
FUNCTIONS = {
    sympy.exp: (np.exp, np.exp),
    sympy.log: (np.log, np.reciprocal),
    sympy.sin: (np.sin, np.cos),
    sympy.cos: (np.cos, lambda u: -np.sin(u)),
    sympy.tan: (np.tan, lambda u: np.cos(u) ** -2),
    sympy.cot: (lambda u: 1 / np.tan(u), lambda u: -(np.sin(u) ** -2)),
    sympy.asin: (np.arcsin, lambda u: (1 - u * u) ** -0.5),
    sympy.acos: (np.arccos, lambda u: -((1 - u * u) ** -0.5)),
    sympy.atan: (np.arctan, lambda u: 1 / (1 + u * u)),
    sympy.sinh: (np.sinh, np.cosh),
    sympy.cosh: (np.cosh, np.sinh),
    sympy.tanh: (np.tanh, lambda u: np.cosh(u) ** -2),
    sympy.asinh: (np.arcsinh, lambda u: (u * u + 1) ** -0.5),
    sympy.acosh: (np.arccosh, lambda u: (u * u - 1) ** -0.5),
    sympy.atanh: (np.arctanh, lambda u: 1 / (1 - u * u)),
    sympy.erf: (special.erf, lambda u: 2 / np.sqrt(np.pi) * np.exp(-u * u)),
    sympy.Abs: (np.abs, np.sign),
    sympy.sign: (np.sign, np.zeros_like),
}
OPERATORS = (sympy.Add, sympy.Mul, sympy.Pow, sympy.Min, sympy.Max)
SIMPLE_DENOMINATOR = 6


def size(formula):
    """The number of nodes in SymPy's tree."""
    return sum(1 for _ in sympy.preorder_traversal(formula))


def evaluate(formula, X):
    """The formula's values, where x0, x1, ... are the columns of X."""
    model = Parametric(formula)
    return model(model.constants, X)[0]


class Parametric:
    """A formula in x0, x1, ... with its numbers lifted out into `constants`.

    Integers, fractions and pi count like any float, and the numbers of one sum or product merge
    into one constant. The unwritten 1 or -1 before a term is listed too, so that the term can be
    switched off, but is not `free`. Exponents that are simple fractions are not listed.

    Raises ValueError for a formula with a complex number or an unknown function.
    """

    def __init__(self, formula):
        self._numbers = []
        self._tree = self._lift(sympy.sympify(formula))
        self.constants = np.array([value for value, _ in self._numbers], dtype=float)
        self.free = np.array([free for _, free in self._numbers], dtype=bool)

    def __call__(self, constants, X):
        """Values (rows,) and their derivatives by the constants (rows, constants)."""
        jacobian = np.zeros((len(X), len(constants)))
        with np.errstate(all="ignore"):
            values, slopes = _forward(self._tree, constants, X)
        for index, slope in slopes.items():
            jacobian[:, index] = slope
        return values + np.zeros(len(X)), jacobian

    def _constant(self, value, free=True):
        self._numbers.append((value, free))
        return ("constant", len(self._numbers) - 1)

    def _lift(self, node, is_term=False):
        if node.is_number:
            return self._constant(_real(node))
        if node.is_Add or node.is_Mul:
            numbers, others = sympy.sift(node.args, lambda arg: arg.is_number, binary=True)
            children = [self._lift(arg, is_term=node.is_Add) for arg in others]
            if numbers or (is_term and node.is_Mul):
                is_sign = node.is_Mul and numbers in ([], [sympy.S.NegativeOne])
                children.append(self._constant(_real(node.func(*numbers)), free=not is_sign))
            return (node.func, *children)
        if is_term:
            return (sympy.Mul, self._lift(node), self._constant(1.0, free=False))
        if node.is_Symbol:
            return ("column", int(node.name.removeprefix("x")))
        if node.is_Pow and node.exp.is_number and _is_simple(_real(node.exp)):
            return (sympy.Pow, self._lift(node.base), ("fixed", np.float64(node.exp)))
        if node.func in FUNCTIONS or node.func in OPERATORS:
            return (node.func, *map(self._lift, node.args))
        raise ValueError(f"unknown function {node.func}")


def _real(number):
    try:
        return float(number)
    except TypeError:
        raise ValueError(f"{number} is not real") from None


def _is_simple(exponent):
    if not np.isfinite(exponent):
        return False
    return abs(exponent - Fraction(exponent).limit_denominator(SIMPLE_DENOMINATOR)) < 1e-14


def _forward(tree, constants, X):
    """A subtree's values, and {index: derivative} for the constants inside it."""
    head, *children = tree
    if head == "column":
        return X[:, children[0]], {}
    if head == "constant":
        return constants[children[0]], {children[0]: 1.0}
    if head == "fixed":
        return children[0], {}
    u, du = _forward(children[0], constants, X)
    if head in FUNCTIONS:
        function, derivative = FUNCTIONS[head]
        return function(u), _chain(du, derivative(u))
    for child in children[1:]:
        v, dv = _forward(child, constants, X)
        if head is sympy.Add:
            u, du = u + v, du | dv
        elif head is sympy.Mul:
            u, du = u * v, _chain(du, v) | _chain(dv, u)
        elif head is sympy.Pow:
            power = u**v
            u, du = power, _chain(du, v * power / u) | (dv and _chain(dv, power * np.log(u)))
        else:
            extreme = np.minimum(u, v) if head is sympy.Min else np.maximum(u, v)
            u, du = extreme, _chain(du, extreme == u) | _chain(dv, extreme != u)
    return u, du


def _chain(slopes, factor):
    return {index: slope * factor for index, slope in slopes.items()}
