"""The normal form as nested tuples, between the kernels' flat trees and formulas."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from balmer.formula.arrays import evaluate
from balmer.formula.operators import OPCODES
from balmer.formula.tree import Call, Formula, Variable, columns, free_constants
from balmer.numeric.tape import EXP
from balmer.numeric.trees import VARIABLE, Node
from balmer.search.form import PRODUCT, SUM

_POWERS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5}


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


def nodes_of(formula: Formula) -> list[Node]:
    """A formula in the normal form, not yet tidied, with every coefficient free."""
    with np.errstate(all="ignore"):
        return _flatten(_group(SUM, _terms(formula)))


def _flatten(part: Part) -> list[Node]:
    below = [node for child in part.children for node in _flatten(child)]
    return [Node(part.value, part.column, 1 + len(below), part.op, part.free), *below]


def _group(op: int, products: list[Part]) -> Part:
    return Part(op, 0, 1.0, False, products)


def _times(coefficient: float, *factors: Part) -> Part:
    return Part(PRODUCT, 0, coefficient, True, list(factors))


def _value(formula: Formula) -> float:
    return evaluate(formula, np.zeros((1, 0)))[0]


def _terms(formula: Formula) -> list[Part]:
    if not columns(formula):
        return [_times(_value(formula))]
    if isinstance(formula, Variable):
        return [_times(np.float64(1), Part(VARIABLE, formula.column, 1.0, False, []))]
    assert isinstance(formula, Call)
    name, first, last = formula.operator.name, formula.operands[0], formula.operands[-1]
    if name in ("add", "sub", "neg"):
        terms = _terms(last) if name == "add" else [term.negated() for term in _terms(last)]
        return terms if name == "neg" else _terms(first) + terms
    if name in ("mul", "div"):
        left, right = _product(first), _raised(last, 1.0 if name == "mul" else -1.0, False)
        return [_times(left.value * right.value, *left.children, *right.children)]
    if name in _POWERS:
        return [_raised(first, _POWERS[name], False)]
    if name == "pow" and not columns(last):
        return [_raised(first, _value(last), bool(free_constants(last)))]
    if name == "pow" and not columns(first) and _value(first) > 0:
        rate = math.log(_value(first))
        terms = [term._replace(value=rate * term.value) for term in _terms(last)]
        return [_times(np.float64(1), _group(EXP, terms))]
    operands = _terms(first) if len(formula.operands) == 1 else [_product(first), _product(last)]
    return [_times(np.float64(1), _group(OPCODES[name], operands))]


def _product(formula: Formula) -> Part:
    terms = _terms(formula)
    return terms[0] if len(terms) == 1 else _times(np.float64(1), _group(SUM, terms))


def _raised(base: Formula, exponent: float, free: bool) -> Part:
    product = _product(base)
    if product.value < 0 and exponent % 1:
        product = _times(np.float64(1), _group(SUM, [product]))
    factors = [
        factor._replace(value=factor.value * exponent, free=factor.free or free)
        for factor in product.children
    ]
    return _times(product.value**exponent, *factors)
