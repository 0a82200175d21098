"""The normal form as nested tuples, between the kernels' flat trees and formulas."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from balmer.formula.arrays import constant_value
from balmer.formula.operators import Operator
from balmer.formula.tree import Call, Formula, Variable, columns, free_constants
from balmer.numeric.tape import EXP, opcodes
from balmer.numeric.trees import VARIABLE, Node
from balmer.search.candidates.form import PRODUCT, SUM


class Part(NamedTuple):
    """A node of the normal form, with its children."""

    op: int
    column: int
    value: float
    free: bool
    children: list["Part"]

    def negated(self) -> "Part":
        return self._replace(value=-self.value)


def read_tree(tree: Any) -> Part:
    return _read(iter(tree))[0]


def _read(nodes: Iterator[Any]) -> tuple[Part, int]:
    node, children = next(nodes), []
    left = node.length - 1
    while left:
        child, length = _read(nodes)
        children.append(child)
        left -= length
    return Part(node.op, node.column, node.value, node.free, children), node.length


def normal_form(formula: Formula, operators: Sequence[Operator]) -> Part:
    """Not yet tidied, and with every coefficient free."""
    with np.errstate(all="ignore"):
        return _group(SUM, _Normaliser(operators).terms(formula))


def flatten(part: Part) -> list[Node]:
    below = [node for child in part.children for node in flatten(child)]
    return [Node(part.value, part.column, 1 + len(below), part.op, part.free), *below]


def _group(op: int, products: list[Part]) -> Part:
    return Part(op, 0, 1.0, False, products)


def _times(coefficient: float, *factors: Part) -> Part:
    return Part(PRODUCT, 0, float(coefficient), True, list(factors))


class _Normaliser:
    def __init__(self, operators: Sequence[Operator]) -> None:
        self.codes = {operator.name: code for operator, code in opcodes(operators).items()}

    def terms(self, formula: Formula) -> list[Part]:
        if not columns(formula):
            return [_times(constant_value(formula))]
        if isinstance(formula, Variable):
            return [_times(1, Part(VARIABLE, formula.column, 1.0, False, []))]
        assert isinstance(formula, Call)
        name, first, last = formula.operator.name, formula.operands[0], formula.operands[-1]
        if name in ("add", "sub", "neg"):
            terms = [term if name == "add" else term.negated() for term in self.terms(last)]
            return terms if name == "neg" else self.terms(first) + terms
        if name in ("mul", "div"):
            left, right = self.product(first), self.raised(last, 1.0 if name == "mul" else -1.0)
            return [_times(left.value * right.value, *left.children, *right.children)]
        if formula.operator.power:
            return [self.raised(first, formula.operator.power)]
        if name == "pow" and not columns(last):
            return [self.raised(first, constant_value(last), free=bool(free_constants(last)))]
        if name == "pow" and not columns(first) and constant_value(first) > 0:
            rate = math.log(constant_value(first))
            terms = [term._replace(value=rate * term.value) for term in self.terms(last)]
            return [_times(1, _group(EXP, terms))]
        binary = len(formula.operands) == 2
        operands = [self.product(first), self.product(last)] if binary else self.terms(first)
        return [_times(1, _group(self.codes[name], operands))]

    def product(self, formula: Formula) -> Part:
        terms = self.terms(formula)
        return terms[0] if len(terms) == 1 else _times(1, _group(SUM, terms))

    def raised(self, base: Formula, exponent: float, free: bool = False) -> Part:
        product = self.product(base)
        if product.value < 0 and exponent % 1:
            product = _times(1, _group(SUM, [product]))
        factors = [
            factor._replace(value=factor.value * exponent, free=factor.free or free)
            for factor in product.children
        ]
        return _times(np.power(float(product.value), exponent), *factors)
