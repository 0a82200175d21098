"""Write a candidate as a formula, the way a person would: one numerator over one denominator."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from balmer.formula.operators import OPERATORS, Operator
from balmer.formula.tree import PI, Call, Constant, Formula, Variable, call, integer
from balmer.numeric.tape import ARITY, opcodes
from balmer.numeric.trees import VARIABLE
from balmer.search.candidates.form import PRODUCT, SUM
from balmer.search.candidates.nested import Part, read_tree
from balmer.search.candidates.prices import MAX_DENOMINATOR, UNITS

_ODD = (SUM, *(code for code, operator in enumerate(OPERATORS) if operator.parity == -1))
_EVEN = tuple(code for code, operator in enumerate(OPERATORS) if operator.parity == 1)


def spell(tree: Any, operators: Sequence[Operator], decimals: bool = False) -> Formula:
    """Use only these operators where there is a choice, and `decimals` for fractions if asked."""
    return spell_part(read_tree(tree), operators, decimals)


def spell_part(root: Part, operators: Sequence[Operator], decimals: bool = False) -> Formula:
    return _Speller(operators, decimals).sum(_orient(root).children)


def _orient(group: Part) -> Part:
    """Sort a group's contents, and turn its inner sums over where that saves minus signs."""
    products = [_orient_product(_saturation(product)) for product in group.children]
    if group.op == SUM or ARITY[group.op] == 1:
        products.sort(key=lambda product: (product.value < 0, *_rank(product)))
    return group._replace(children=products)


def _saturation(product: Part) -> Part:
    """V/(K/x + 1) becomes V·x/(x + K), which is no longer and is defined at 0."""
    for factor in product.children:
        if (factor.op, factor.value, factor.free, len(factor.children)) != (SUM, -1, False, 2):
            continue
        level, term = sorted(factor.children, key=lambda each: len(each.children))
        is_one = abs(level.value) == 1 and not level.free
        can_rescale = level.value and abs(term.value) == 1 and abs(product.value) != 1
        if level.children or len(term.children) != 1 or not (is_one or can_rescale):
            continue
        x, others = term.children[0], [each for each in product.children if each is not factor]
        repeated = any((each.op, each.column) == (VARIABLE, x.column) for each in others)
        if (x.op, x.value, x.free) == (VARIABLE, -1, False) and not repeated:
            x = x._replace(value=1.0)
            half = Part(PRODUCT, 0, term.value / level.value, term.free or not is_one, [])
            below = factor._replace(children=[Part(PRODUCT, 0, 1.0, False, [x]), half])
            value, free = product.value / level.value, product.free or not is_one
            return Part(PRODUCT, 0, value, free, [*others, x, below])
    return product


def _rank(product: Part) -> tuple[Any, ...]:
    """Terms go by their first variable, falling powers first, and a constant last."""
    if not product.children:
        return (2,)
    first = product.children[0]
    return (0, first.column, -first.value) if first.op == VARIABLE else (1, first.op)


def _orient_product(product: Part) -> Part:
    factors, value = [], product.value
    for factor in product.children:
        if factor.op != VARIABLE:
            whole = not factor.free and factor.value % 1 == 0
            flips = factor.op not in _EVEN and factor.value % 2 == 1
            negative = [term.value < 0 for term in _orient(factor).children]
            mixed = any(negative) and not all(negative)
            turnable = factor.op in _EVEN or (whole and factor.op in _ODD)
            if turnable and (all(negative) or (mixed and flips and value < 0)):
                factor = factor._replace(children=[term.negated() for term in factor.children])
                value = -value if flips else value
            factor = _orient(factor)
        factors.append(factor)
    factors.sort(key=lambda factor: (factor.op != VARIABLE, factor.op, factor.column))
    return product._replace(value=value, children=factors)


def _as_fraction(value: float) -> Fraction | None:
    fraction = Fraction(value).limit_denominator(MAX_DENOMINATOR)
    return fraction if math.isclose(fraction, value, rel_tol=1e-14) else None


class _Speller:
    def __init__(self, operators: Sequence[Operator], decimals: bool) -> None:
        self.operators = {operator.name for operator in operators}
        self.by_opcode = {code: operator for operator, code in opcodes(operators).items()}
        self.decimals = decimals

    def sum(self, products: list[Part]) -> Formula:
        total = self.product(products[0])
        for product in products[1:]:
            if "add" not in self.operators or (product.value < 0 and "sub" in self.operators):
                total = call("sub", total, self.product(product.negated()))
            else:
                total = call("add", total, self.product(product))
        return total

    def product(self, product: Part) -> Formula:
        divides = "div" in self.operators
        above, below = self.coefficient(product)
        for factor in self.under_one_root(product.children):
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

    def under_one_root(self, factors: list[Part]) -> list[Part]:
        """sqrt(a)·sqrt(b)/sqrt(c) becomes sqrt(a·b/c)."""
        roots = [factor for factor in factors if abs(factor.value) == 0.5 and not factor.free]
        if len(roots) < 2:
            return factors
        power = max(factor.value for factor in roots)
        inside = [factor._replace(value=factor.value / power) for factor in roots]
        root = Part(SUM, 0, power, False, [Part(PRODUCT, 0, 1.0, False, inside)])
        return [factor for factor in factors if factor not in roots] + [root]

    def coefficient(self, product: Part) -> tuple[list[Formula], list[Formula]]:
        """Its factors above and below the line."""
        for multiple, power, _ in () if product.free else UNITS:
            fraction = _as_fraction(product.value / (multiple * math.pi) ** power)
            if fraction is None:
                continue
            needs = {"div"} if fraction.denominator > 1 or power < 0 else set()
            needs |= {"mul"} if power else set()
            needs |= {"sqrt"} if power % 1 else set()
            needs |= {"sub"} if power and fraction < 0 else set()
            tenths = fraction.denominator in (5, 10) and not power  # 4.9 reads better than 49/10
            if tenths or (needs and self.decimals) or not needs.issubset(self.operators):
                break
            above: list[Formula] = [integer(fraction.numerator)]
            below: list[Formula] = [integer(fraction.denominator)] * (fraction.denominator > 1)
            if power:
                unit = PI if multiple == 1 else call("mul", integer(multiple), PI)
                (above if power > 0 else below).append(self.power(unit, abs(power), False))
            return above, below
        return [Constant(product.value)], []

    def times(self, factors: list[Formula]) -> Formula:
        if "mul" in self.operators:
            return reduce(lambda left, right: call("mul", left, right), factors)
        return reduce(
            lambda left, right: call("div", left, call("div", integer(1), right)), factors
        )

    def base(self, factor: Part) -> Formula:
        if factor.op == VARIABLE:
            return Variable(factor.column)
        if factor.op == SUM:
            return self.sum(factor.children)
        operator = self.by_opcode[factor.op]
        if operator.arity == 1:
            return Call(operator, (self.sum(factor.children),))
        return Call(operator, tuple(map(self.product, factor.children)))

    def power(self, base: Formula, exponent: float, free: bool) -> Formula:
        fraction = None if free else _as_fraction(exponent)
        if fraction is None:
            return call("pow", base, Constant(exponent))
        if fraction == 1:
            return base
        as_root = fraction == 0.5 or "pow" not in self.operators
        if fraction.denominator == 2 and as_root and "sqrt" in self.operators:
            return self.power(call("sqrt", base), fraction.numerator, False)
        if "pow" not in self.operators:
            name = {2: "square", 3: "cube"}.get(fraction.numerator, "")
            return (
                call(name, base) if name in self.operators else self.times([base] * int(fraction))
            )
        if fraction.denominator == 1:
            return call("pow", base, integer(fraction.numerator))
        if self.decimals or "div" not in self.operators:
            return call("pow", base, Constant(exponent))
        return call("pow", base, call("div", *map(integer, fraction.as_integer_ratio())))
