"""The one operator table. Evaluation, derivatives, parsing, printing and SymPy all read it.

A rule is written once against a namespace `m` of elementary functions, and runs on NumPy arrays,
on SymPy expressions and on the compiler's SIMD lanes. Outside its domain a rule gives NaN.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from balmer.options import suggestion

Rule = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Operator:
    """`value` takes `(m, *operands)`. `slopes` takes `(m, value, *operands)`, one per operand."""

    name: str
    value: Rule
    slopes: tuple[Rule, ...]
    symbol: str | None = None
    inverse: str | None = None
    power: float | None = None  # if it only raises its operand to this
    parity: int = 0  # 1 if f(-a) = f(a), and -1 if f(-a) = -f(a)
    commonness: float = 0.4  # its prior weight among the functions
    bounded: bool = False  # whether its operand must lie within ±1

    @property
    def arity(self) -> int:
        return len(self.slopes)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return operator_named, (self.name,)


OPERATORS = (
    Operator("add", lambda m, a, b: a + b, (lambda m, v, a, b: 1.0, lambda m, v, a, b: 1.0), "+"),
    Operator("sub", lambda m, a, b: a - b, (lambda m, v, a, b: 1.0, lambda m, v, a, b: -1.0), "-"),
    Operator("mul", lambda m, a, b: a * b, (lambda m, v, a, b: b, lambda m, v, a, b: a), "*"),
    Operator(
        "div", lambda m, a, b: a / b, (lambda m, v, a, b: 1 / b, lambda m, v, a, b: -v / b), "/"
    ),
    Operator(
        "pow",
        lambda m, a, b: m.pow(a, b),
        (
            lambda m, v, a, b: b * m.pow(a, b - 1),
            lambda m, v, a, b: m.where(m.abs(a) > 0, v * m.log(m.abs(a)), 0.0),
        ),
        "**",
    ),
    Operator("neg", lambda m, a: -a, (lambda m, v, a: -1.0,), parity=-1),
    Operator("square", lambda m, a: a * a, (lambda m, v, a: 2 * a,), power=2.0),
    Operator("cube", lambda m, a: a * a * a, (lambda m, v, a: 3 * a * a,), power=3.0),
    Operator(
        "sqrt", lambda m, a: m.sqrt(a), (lambda m, v, a: m.where(a > 0, 0.5 / v, 0.0),), power=0.5
    ),
    Operator("exp", lambda m, a: m.exp(a), (lambda m, v, a: v,), inverse="log", commonness=6.0),
    Operator("log", lambda m, a: m.log(a), (lambda m, v, a: 1 / a,), inverse="exp", commonness=2.5),
    Operator("sin", lambda m, a: m.sin(a), (lambda m, v, a: m.cos(a),), parity=-1, commonness=3.0),
    Operator("cos", lambda m, a: m.cos(a), (lambda m, v, a: -m.sin(a),), parity=1, commonness=3.0),
    Operator("tan", lambda m, a: m.tan(a), (lambda m, v, a: 1 + v * v,), parity=-1),
    Operator(
        "tanh",
        lambda m, a: m.tanh(a),
        (lambda m, v, a: 1 - v * v,),
        inverse="atanh",
        parity=-1,
        commonness=0.6,
    ),
    Operator(
        "asin",
        lambda m, a: m.asin(a),
        (lambda m, v, a: 1 / m.sqrt(1 - a * a),),
        inverse="sin",
        parity=-1,
        bounded=True,
    ),
    Operator(
        "acos",
        lambda m, a: m.acos(a),
        (lambda m, v, a: -1 / m.sqrt(1 - a * a),),
        inverse="cos",
        bounded=True,
    ),
    Operator(
        "atan", lambda m, a: m.atan(a), (lambda m, v, a: 1 / (1 + a * a),), inverse="tan", parity=-1
    ),
    Operator(
        "atanh",
        lambda m, a: m.atanh(a),
        (lambda m, v, a: 1 / (1 - a * a),),
        inverse="tanh",
        parity=-1,
        bounded=True,
    ),
    Operator("abs", lambda m, a: m.abs(a), (lambda m, v, a: m.copysign(1.0, a),), parity=1),
    Operator(
        "min",
        lambda m, a, b: m.minimum(a, b),
        (lambda m, v, a, b: m.where(a > b, 0.0, 1.0), lambda m, v, a, b: m.where(a > b, 1.0, 0.0)),
    ),
    Operator(
        "max",
        lambda m, a, b: m.maximum(a, b),
        (lambda m, v, a, b: m.where(a < b, 0.0, 1.0), lambda m, v, a, b: m.where(a < b, 1.0, 0.0)),
    ),
    Operator(
        "erf",
        lambda m, a: m.erf(a),
        (lambda m, v, a: 2 / math.sqrt(math.pi) * m.exp(-a * a),),
        parity=-1,
    ),
    # Cao et al.'s protected division, reciprocal and remainder. Each is a function of its own,
    # defined everywhere, and never printed as the operator that it stands in for.
    Operator(
        "aq",
        lambda m, a, b: a / m.sqrt(1 + b * b),
        (lambda m, v, a, b: 1 / m.sqrt(1 + b * b), lambda m, v, a, b: -v * b / (1 + b * b)),
    ),
    Operator("aq_inv", lambda m, a: 1 / m.sqrt(1 + a * a), (lambda m, v, a: -a * v * v * v,)),
    Operator(
        "fmod0",
        lambda m, a, b: m.fmod0(a, b),
        (
            lambda m, v, a, b: m.where(m.abs(b) > 0, 1.0, 0.0),
            lambda m, v, a, b: m.where(m.abs(b) > 0, (v - a) / b, 0.0),
        ),
    ),
)

OPCODES = {operator.name: code for code, operator in enumerate(OPERATORS)}
ARITHMETIC = ("add", "sub", "mul", "div", "neg", "square", "cube", "sqrt")

_SPELLINGS = {
    spelling: operator
    for operator in OPERATORS
    for spelling in (operator.name, operator.symbol)
    if spelling
}
_SPELLINGS["^"] = _SPELLINGS["pow"]


def operator_named(name: str) -> Operator:
    """Look an operator up by its name or its sign, in any letter case."""
    spelling = str(name).strip().lower()
    if spelling in _SPELLINGS:
        return _SPELLINGS[spelling]
    raise ValueError(f"Unknown operator {name!r}. {suggestion(spelling, OPCODES, len(OPCODES))}")


def operators_named(names: Iterable[str]) -> tuple[Operator, ...]:
    """The distinct operators of a user's list, in the table's order."""
    if isinstance(names, str):
        raise ValueError(f"operators must be a list such as ['+', '*', 'exp'], not {names!r}.")
    chosen = {operator_named(name) for name in names}
    if not chosen:
        raise ValueError("operators is empty: name at least one, or leave it out.")
    return tuple(operator for operator in OPERATORS if operator in chosen)
