"""Formulas as SymPy expressions."""

import builtins
from collections.abc import Sequence
from typing import Any

import sympy

from balmer.formula.text import is_plain, print_with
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


def sympy_text(formula: Formula, names: Sequence[str]) -> str:
    """Text that SymPy reads back. A name that it would misread is written as `Symbol('…')`."""

    def name_of(column: int) -> str:
        name = names[column]
        taken = name in sympy.__all__ or hasattr(builtins, name)
        return name if is_plain(name) and not taken else f"Symbol({name!r})"

    return print_with(formula, name_of)


def _number(constant: Constant) -> sympy.Expr:
    if constant == PI:
        return sympy.pi
    return sympy.Float(constant.value) if constant.free else sympy.Integer(int(constant.value))
