"""The units that a formula's constants must have, for it to hold."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from balmer.formula.arrays import Floats, constant_value
from balmer.formula.tree import (
    PI,
    Call,
    Constant,
    Formula,
    Variable,
    call,
    columns,
    fitted,
    name_constants,
    per_group,
    size,
    walk,
)
from balmer.knowledge.units import Units, registry

_SAME = ("add", "sub", "min", "max", "fmod0", "neg", "abs")
_ZERO = 1e-9


class Balance:
    """The units that make a formula hold, with as few as possible on its constants.

    A node's unit is a vector of exponents of the columns', the target's and the constants' units.
    Sums and functions give linear equations in the constants' own exponents.
    """

    def __init__(self, formula: Formula, units: Units) -> None:
        self.formula, self.units = name_constants(formula), units
        named = [leaf.name for leaf in fitted(self.formula)]
        named += [leaf.name for leaf in per_group(self.formula)]
        given = [node for node in walk(formula) if _is_given(node)]
        self._known = len(units.units) + 1  # the last is that of a value fixed without a unit
        self._places = {
            key: self._known + i for i, key in enumerate([*named, *dict.fromkeys(given)])
        }
        self._basis = np.eye(self._known + len(self._places))
        self._equations: list[tuple[int, Floats]] = []  # the node to blame, and what must vanish
        if units.target_known:
            self._require(self.formula, 0, self._basis[len(units.units) - 1])
        else:
            self._unit(self.formula, 0)
        solution = self._solve()
        self.exponents = solution[self._known : self._known + len(named)]
        # By a node's place in prefix order: its unit over the one that it should have.
        self._excess = [(at, equation @ solution) for at, equation in self._equations]
        self.gaps = {at for at, excess in self._excess if self._has_dimension(excess)}

    @property
    def dimensional(self) -> int:
        """How many constants need a dimension, written or not."""
        return len(self.gaps) + sum(map(self._has_dimension, self.exponents))

    def texts(self) -> tuple[str, ...]:
        """The unit of each fitted constant, shared ones first."""
        texts = []
        for *exponents, unknown in self.exponents.round(9) + 0.0:
            unit = registry().dimensionless
            for own, exponent in zip(self.units.units, exponents, strict=True):
                unit *= own**exponent if exponent else registry().dimensionless
            plain = not self._has_dimension(np.append(exponents, 0))
            plain = plain and abs(exponents @ np.log(self.units.scales)) < _ZERO
            texts.append("?" if unknown else "" if plain else f"{unit:~C}")
        return tuple(texts)

    def closed(self) -> Formula:
        """The same values, with a coefficient in every gap. The new constants have no names."""
        return _rebuilt(self.formula, 0, dict.fromkeys(self.gaps, _with_coefficient))

    def converted(self) -> Formula:
        """With a factor wherever km must become m, unless a large integer may be doing that."""
        if self.gaps.intersection(_terms(self.formula, 0)):
            raise ValueError("The template's units do not balance: multiply a term by a constant.")
        numbers = [node for node in walk(self.formula) if isinstance(node, Constant)]
        if any(number.is_integer and abs(number.value) >= 10 for number in numbers):
            return self.formula
        factors = {
            at: float(f"{np.exp(excess[:-1] @ np.log(self.units.scales)):.14g}")
            for at, excess in self._excess
            if at not in self.gaps and abs(excess[-1]) < _ZERO
        }
        changes = {
            at: functools.partial(call, "mul", Constant(factor, free=False))
            for at, factor in factors.items()
            if abs(factor - 1) > _ZERO
        }
        return _rebuilt(self.formula, 0, changes)

    def _has_dimension(self, exponents: Floats) -> bool:
        return bool((np.abs(exponents[:-1] @ self.units.dimensions) > _ZERO).any())

    def _require(self, node: Formula, at: int, unit: Floats) -> None:
        """Each term of a sum answers for itself."""
        if isinstance(node, Call) and node.operator.name in _SAME:
            for operand, place in zip(node.operands, _places(node, at), strict=False):
                self._require(operand, place, unit)
        else:
            self._equations.append((at, self._unit(node, at) - unit))

    def _unit(self, node: Formula, at: int) -> Floats:
        if type(node) is Variable:
            return self._basis[node.column]
        if not isinstance(node, Call):
            place = self._places.get(node if _is_given(node) else getattr(node, "name", ""))
            return 0 * self._basis[0] if place is None else self._basis[place]
        name, (first, second), none = node.operator.name, _places(node, at), 0 * self._basis[0]
        left, right = node.operands[0], node.operands[-1]
        if name in ("mul", "div"):
            return self._unit(left, first) + self._unit(right, second) * (
                1 if name == "mul" else -1
            )
        if name in _SAME:
            unit = self._unit(left, first)
            if len(node.operands) == 2:
                self._require(right, second, unit)
            return unit
        if node.operator.power:
            return node.operator.power * self._unit(left, first)
        if name == "pow" and not columns(right):
            self._require(right, second, none)
            return constant_value(right) * self._unit(left, first)
        for operand, place in zip(node.operands, (first, second), strict=False):
            self._require(operand, place, none)
        return none

    def _solve(self) -> Floats:
        """Each basis vector in the known units. Given a choice, late constants get none."""
        known, kept = self._known, np.zeros((0, len(self._basis)))
        choices = [
            self._basis[place] - self._basis[known - 1] * bool(getattr(key, "name", ""))
            for key, place in reversed(self._places.items())
        ]
        for equation in [*(equation for _, equation in self._equations), *choices]:
            for row in kept:
                equation = equation - row * (equation[known:] @ row[known:])
            if (length := np.linalg.norm(equation[known:])) > _ZERO:
                kept = np.vstack([kept, equation / length])
        return np.vstack([np.eye(known), -kept[:, known:].T @ kept[:, :known]])


def _places(node: Call, at: int) -> tuple[int, int]:
    """Of its operands, in prefix order."""
    return at + 1, at + 1 + size(node.operands[0])


def _terms(node: Formula, at: int) -> list[int]:
    """The places of the outermost sum's terms, without bare numbers."""
    if isinstance(node, Call) and node.operator.name in _SAME:
        parts = zip(node.operands, _places(node, at), strict=False)
        return [place for part in parts for place in _terms(*part)]
    return [at] * bool(columns(node))


def _rebuilt(
    node: Formula, at: int, changes: Mapping[int, Callable[[Formula], Formula]]
) -> Formula:
    if isinstance(node, Call):
        operands = zip(node.operands, _places(node, at), strict=False)
        node = replace(node, operands=tuple(_rebuilt(*each, changes) for each in operands))
    return changes[at](node) if at in changes else node


def _is_given(node: Formula) -> bool:
    """A decimal that the user typed may be a quantity, such as 9.81, and so may a named value."""
    if not isinstance(node, Constant) or node.free:
        return False
    return bool(node.name) or not (node.is_integer or node == PI)


def _with_coefficient(node: Formula) -> Formula:
    if isinstance(node, Constant) and not node.free:
        return Constant(node.value)
    if isinstance(node, Call) and node.operator.name in ("mul", "div"):
        return replace(node, operands=(_with_coefficient(node.operands[0]), node.operands[1]))
    return call("mul", Constant(1.0), node)
