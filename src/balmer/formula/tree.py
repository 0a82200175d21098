"""Formulas as immutable trees, and the one traversal that everything else is written with."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from balmer.formula.operators import Operator, operator_named

T = TypeVar("T")

UNBOUNDED = (-math.inf, math.inf)
HIDDEN = "#"


@dataclass(frozen=True)
class Variable:
    column: int


@dataclass(frozen=True)
class Constant:
    """A fitted number or, with `free` off, an exact one: an integer, π or a user's own.

    Fitted leaves with the same name are one constant. A name that starts with `HIDDEN` is balmer's.
    """

    value: float
    free: bool = True
    name: str = ""
    bounds: tuple[float, float] = UNBOUNDED

    @property
    def is_integer(self) -> bool:
        return not self.free and self.value % 1 == 0 and abs(self.value) < 1e15


@dataclass(frozen=True)
class PerGroup(Variable):
    """A constant with one value for each group. Its column holds each row's group, from 0."""

    name: str
    values: tuple[float, ...]
    bounds: tuple[float, float] = UNBOUNDED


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


def rewrite(formula: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """Put `change(node)` in place of every node, from the leaves up."""
    return fold(formula, change, change, lambda op, operands: change(Call(op, tuple(operands))))


def substitute(formula: Formula, values: Sequence[Formula]) -> Formula:
    """Put a formula in place of each column."""
    return rewrite(formula, lambda node: values[node.column] if type(node) is Variable else node)


def fitted(formula: Formula) -> list[Constant]:
    """The distinct fitted constants that all groups share, left to right."""
    leaves = [node for node in walk(formula) if isinstance(node, Constant) and node.free]
    return list({leaf.name or place: leaf for place, leaf in enumerate(leaves)}.values())


def per_group(formula: Formula) -> list[PerGroup]:
    """The distinct constants that differ between groups, left to right."""
    return list({node.name: node for node in walk(formula) if isinstance(node, PerGroup)}.values())


def free_constants(formula: Formula) -> list[float]:
    return [leaf.value for leaf in fitted(formula)]


def with_constants(formula: Formula, values: Iterable[float]) -> Formula:
    """The same formula with other values for its shared constants, each kept within its bounds."""
    remaining, named = iter(values), dict[str, Formula]()

    def change(node: Formula) -> Formula:
        if not (isinstance(node, Constant) and node.free):
            return node
        if not node.name or node.name not in named:
            value = min(max(float(next(remaining)), node.bounds[0]), node.bounds[1])
            named[node.name] = Constant(value, True, node.name, node.bounds)
        return named[node.name]

    return rewrite(formula, change)


def shape(formula: Formula) -> Formula:
    return with_constants(formula, itertools.repeat(1.0))


def name_constants(formula: Formula, prefix: str = "") -> Formula:
    """Give each fitted constant that has no name a hidden one, so that copies of it stay one."""
    names = (f"{HIDDEN}{prefix}{number}" for number in itertools.count())
    taken = {leaf.name for leaf in fitted(formula)} | {leaf.name for leaf in per_group(formula)}
    unused = (name for name in names if name not in taken)

    def change(node: Formula) -> Formula:
        if isinstance(node, Constant) and node.free and not node.name:
            return replace(node, name=next(unused))
        return node

    return rewrite(formula, change)


def with_group_values(formula: Formula, values: Iterable[Iterable[float]]) -> Formula:
    """The same for the constants that differ between groups."""
    new: dict[str, Formula] = {}
    for leaf, own in zip(per_group(formula), values, strict=True):
        low, high = leaf.bounds
        new[leaf.name] = replace(leaf, values=tuple(min(max(float(v), low), high) for v in own))
    return rewrite(formula, lambda node: new[node.name] if isinstance(node, PerGroup) else node)
