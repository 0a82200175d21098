"""Formulas as SymPy expressions."""

import builtins
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy

from balmer.formula.arrays import NUMPY
from balmer.formula.operators import Operator
from balmer.formula.text import is_plain, print_with
from balmer.formula.tree import PI, Call, Constant, Formula, fold


class fmod0(sympy.Function):
    """The remainder with the sign of `a`, and 0 where `b` is 0.

    Its definition names `b` twice, so nesting it would double the expression at each level.
    `rewrite(Piecewise)` spells it out.
    """

    _imp_ = staticmethod(NUMPY.fmod0)

    @classmethod
    def eval(cls, a: Any, b: Any) -> Any:
        return cls._eval_rewrite_as_Piecewise(a, b) if a.is_Number and b.is_Number else None

    @staticmethod
    def _eval_rewrite_as_Piecewise(a: Any, b: Any, **_: Any) -> Any:
        if b.is_zero:
            return sympy.S.Zero
        rest = sympy.sign(a) * sympy.Mod(abs(a), abs(b))
        return sympy.Piecewise((0, sympy.Eq(b, 0)), (rest, True))


# SymPy's parser knows none of Cao's operators, so each is written as the function that it is.
_DEFINITIONS = {
    "aq": "Lambda((a, b), a/sqrt(1 + b**2))",
    "aq_inv": "Lambda(a, 1/sqrt(1 + a**2))",
    "fmod0": "Lambda((a, b), sign(a*b**2)*Mod(Abs(a), Abs(b) + 1 - sign(b**2)))",
}


class _SymPy:
    abs = sympy.Abs
    pow = sympy.Pow
    minimum = sympy.Min
    maximum = sympy.Max
    fmod0 = fmod0

    def __getattr__(self, name: str) -> Any:
        return getattr(sympy, name)

    @staticmethod
    def opaque(name: str, _: Any, *operands: Any) -> Any:
        return sympy.Function(name)(*operands)


SYMPY = _SymPy()


class tanh(sympy.Function):
    """Stands in for SymPy's tanh while an expression is built, and sorts as it does by its name.

    Every sum or power asks whether its operands are finite or real. SymPy's tanh answers by
    expanding its argument into real and imaginary parts, which can take minutes.
    """

    @classmethod
    def eval(cls, operand: sympy.Expr) -> sympy.Expr | None:
        if operand.is_number or isinstance(operand, sympy.atanh):
            return sympy.tanh(operand)
        return -cls(-operand) if operand.could_extract_minus_sign() else None


class _Building(_SymPy):
    tanh = tanh


def to_sympy(formula: Formula, names: Sequence[str]) -> sympy.Expr:
    """Build the expression node by node, so that a name such as `E` stays a plain symbol."""
    namespace = _Building()
    expression = fold(
        formula,
        lambda variable: sympy.Symbol(names[variable.column]),
        _number,
        lambda operator, operands: operator.value(namespace, *operands),
    )
    return _without_stand_in(expression)


def _without_stand_in(expression: sympy.Basic) -> sympy.Basic:
    """The expression is in SymPy's canonical form already, so nothing is evaluated again."""
    if not expression.has(tanh):
        return expression
    operands = [_without_stand_in(operand) for operand in expression.args]
    with sympy.evaluate(False):
        return (sympy.tanh if isinstance(expression, tanh) else expression.func)(*operands)


def sympy_text(formula: Formula, names: Sequence[str]) -> str:
    """Text that SymPy reads back. A name that it would misread is written as `Symbol('…')`."""

    def name_of(column: int) -> str:
        name = names[column]
        taken = name in sympy.__all__ or hasattr(builtins, name)
        return name if is_plain(name) and not taken else f"Symbol({name!r})"

    def defined(operator: Operator, operands: list[Any]) -> Any:
        name = _DEFINITIONS.get(operator.name, operator.name)
        return Call(replace(operator, name=name), tuple(operands))

    return print_with(fold(formula, lambda leaf: leaf, lambda leaf: leaf, defined), name_of)


def _number(constant: Constant) -> sympy.Expr:
    if constant == PI:
        return sympy.pi
    return (sympy.Integer if constant.is_integer else sympy.Float)(constant.value)
