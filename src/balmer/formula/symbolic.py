"""Formulas as SymPy expressions."""

from collections.abc import Sequence
from typing import Any

import sympy

from balmer.formula.tree import PI, Constant, Formula, fold


class _SymPy:
    abs = sympy.Abs
    pow = sympy.Pow
    minimum = sympy.Min
    maximum = sympy.Max

    def __getattr__(self, name: str) -> Any:
        return getattr(sympy, name)


def to_sympy(formula: Formula, names: Sequence[str]) -> sympy.Expr:
    """Build the expression node by node, so that a name such as `E` stays a plain symbol."""
    namespace = _SymPy()
    return fold(
        formula,
        lambda variable: sympy.Symbol(names[variable.column]),
        _number,
        lambda operator, operands: operator.value(namespace, *operands),
    )


def _number(constant: Constant) -> sympy.Expr:
    if constant == PI:
        return sympy.pi
    return sympy.Float(constant.value) if constant.free else sympy.Integer(int(constant.value))
