"""Formulas as immutable trees, and the one traversal that everything else is written with."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from balmer.formula.operators import Operator, operator_named

T = TypeVar("T")


@dataclass(frozen=True)
class Variable:
    column: int


@dataclass(frozen=True)
class Constant:
    """A fitted number or, with `free` off, an exact one: an integer or π."""

    value: float
    free: bool = True


@dataclass(frozen=True)
class Call:
    operator: Operator
    operands: tuple[Formula, ...]


Formula = Variable | Constant | Call

PI = Constant(math.pi, free=False)


def call(name: str, *operands: Formula) -> Call:
    return Call(operator_named(name), operands)


def integer(value: float) -> Constant:
    return Constant(float(value), free=False)


def fold(
    formula: Formula,
    variable: Callable[[Variable], T],
    constant: Callable[[Constant], T],
    apply: Callable[[Operator, list[T]], T],
) -> T:
    """Reduce a formula from its leaves up, left to right."""
    if isinstance(formula, Variable):
        return variable(formula)
    if isinstance(formula, Constant):
        return constant(formula)
    operands = [fold(operand, variable, constant, apply) for operand in formula.operands]
    return apply(formula.operator, operands)


def walk(formula: Formula) -> Iterator[Formula]:
    """Every node, in prefix order."""
    stack = [formula]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Call):
            stack.extend(reversed(node.operands))


def size(formula: Formula) -> int:
    return sum(1 for _ in walk(formula))


def columns(formula: Formula) -> list[int]:
    return sorted({node.column for node in walk(formula) if isinstance(node, Variable)})


def free_constants(formula: Formula) -> list[float]:
    """The fitted numbers, left to right."""
    return [node.value for node in walk(formula) if isinstance(node, Constant) and node.free]


def with_constants(formula: Formula, values: Iterable[float]) -> Formula:
    """The same formula with other values for its fitted numbers."""
    remaining = iter(values)

    def constant(node: Constant) -> Formula:
        return Constant(float(next(remaining))) if node.free else node

    return fold(formula, lambda node: node, constant, lambda op, args: Call(op, tuple(args)))
