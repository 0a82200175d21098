"""Write a candidate as a formula, the way a person would: one numerator over one denominator."""

import math
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from balmer.formula.operators import OPERATORS
from balmer.formula.tree import PI, Call, Constant, Formula, Variable, call, integer
from balmer.numeric.trees import VARIABLE
from balmer.search.form import SUM
from balmer.search.prices import MAX_DENOMINATOR, PI_POWERS

_ODD = ("sin", "tan", "tanh", "asin", "atan", "atanh", "erf")
_EVEN = ("cos", "abs")


class _Part(NamedTuple):
    """A node of the normal form, with its children."""

    op: int
    column: int
    value: float
    free: bool
    children: list["_Part"]

    def negated(self) -> "_Part":
        return self._replace(value=-self.value)


def spell(tree: Any, operators: Collection[str]) -> Formula:
    """Use only these operators where the normal form leaves a choice."""
    return _Speller(operators).sum(_orient(_read(iter(tree))[0]).children)


def _read(nodes: Iterator[Any]) -> tuple[_Part, int]:
    node, children = next(nodes), []
    left = node.length - 1
    while left:
        child, length = _read(nodes)
        children.append(child)
        left -= length
    return _Part(node.op, node.column, node.value, node.free, children), node.length


def _orient(group: _Part) -> _Part:
    """Sort a group's contents, and turn its inner sums over where that saves minus signs."""
    products = [_orient_product(product) for product in group.children]
    if group.op == SUM or OPERATORS[group.op].arity == 1:
        products.sort(key=lambda product: (product.value < 0, *_rank(product)))
    return group._replace(children=products)


def _rank(product: _Part) -> tuple[Any, ...]:
    """Terms go by their first variable, falling powers first, and a constant last."""
    if not product.children:
        return (2,)
    first = product.children[0]
    return (0, first.column, -first.value) if first.op == VARIABLE else (1, first.op)


def _orient_product(product: _Part) -> _Part:
    factors, value = [], product.value
    for factor in product.children:
        if factor.op != VARIABLE:
            name = "sum" if factor.op == SUM else OPERATORS[factor.op].name
            whole = not factor.free and factor.value % 1 == 0
            flips = name not in _EVEN and factor.value % 2 == 1
            negative = [term.value < 0 for term in _orient(factor).children]
            mixed = any(negative) and not all(negative)
            turnable = name in _EVEN or (whole and (name == "sum" or name in _ODD))
            if turnable and (all(negative) or (mixed and flips and value < 0)):
                factor = factor._replace(children=[term.negated() for term in factor.children])
                value = -value if flips else value
            factor = _orient(factor)
        factors.append(factor)
    factors.sort(key=lambda factor: (factor.op != VARIABLE, factor.op, factor.column))
    return product._replace(value=value, children=factors)


def _as_fraction(value: float) -> tuple[Fraction, float] | None:
    """The simple fraction and the power of π whose product is this value."""
    for power in PI_POWERS:
        fraction = Fraction(value / math.pi**power).limit_denominator(MAX_DENOMINATOR)
        if math.isclose(fraction * math.pi**power, value, rel_tol=1e-14):
            return fraction, power
    return None


class _Speller:
    def __init__(self, operators: Collection[str]) -> None:
        self.operators = operators

    def sum(self, products: list[_Part]) -> Formula:
        total = self.product(products[0])
        for product in products[1:]:
            if "add" not in self.operators or (product.value < 0 and "sub" in self.operators):
                total = call("sub", total, self.product(product.negated()))
            else:
                total = call("add", total, self.product(product))
        return total

    def product(self, product: _Part) -> Formula:
        divides = "div" in self.operators
        above, below = self.coefficient(product)
        for factor in product.children:
            if factor.value < 0 and divides:
                below.append(self.power(self.base(factor), -factor.value, factor.free))
            else:
                above.append(self.power(self.base(factor), factor.value, factor.free))
        if len(above) > 1 and above[0] == integer(1):
            del above[0]
        elif len(above) > 1 and above[0] == integer(-1) and "sub" in self.operators:
            above[:2] = [call("neg", above[1])]
        numerator = self.times(above)
        return call("div", numerator, self.times(below)) if below else numerator

    def coefficient(self, product: _Part) -> tuple[list[Formula], list[Formula]]:
        """Its factors above and below the line."""
        exact = None if product.free else _as_fraction(product.value)
        if exact is None:
            return [Constant(product.value)], []
        fraction, power = exact
        divided = fraction.denominator > 1 or power < 0
        if (divided and "div" not in self.operators) or (
            power % 1 and "sqrt" not in self.operators
        ):
            return [Constant(product.value)], []
        above: list[Formula] = [integer(fraction.numerator)]
        below: list[Formula] = [integer(fraction.denominator)] * (fraction.denominator > 1)
        if power:
            (above if power > 0 else below).append(self.power(PI, abs(power), False))
        return above, below

    def times(self, factors: list[Formula]) -> Formula:
        return reduce(lambda left, right: call("mul", left, right), factors)

    def base(self, factor: _Part) -> Formula:
        if factor.op == VARIABLE:
            return Variable(factor.column)
        if factor.op == SUM:
            return self.sum(factor.children)
        operator = OPERATORS[factor.op]
        if operator.arity == 1:
            return Call(operator, (self.sum(factor.children),))
        return Call(operator, tuple(map(self.product, factor.children)))

    def power(self, base: Formula, exponent: float, free: bool) -> Formula:
        exact = None if free else _as_fraction(exponent)
        if exact is None or exact[1]:
            return call("pow", base, Constant(exponent))
        fraction = exact[0]
        if fraction == 1:
            return base
        if fraction.denominator == 2 and "sqrt" in self.operators:
            if fraction.numerator == 1 or "pow" not in self.operators:
                return self.power(call("sqrt", base), fraction.numerator, False)
        if "pow" not in self.operators:
            name = {2: "square", 3: "cube"}.get(fraction.numerator, "")
            return (
                call(name, base) if name in self.operators else self.times([base] * int(fraction))
            )
        if fraction.denominator == 1:
            return call("pow", base, integer(fraction.numerator))
        if "div" not in self.operators:
            return call("pow", base, Constant(exponent))
        return call("pow", base, call("div", *map(integer, fraction.as_integer_ratio())))
