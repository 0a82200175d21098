"""Planes and simple polynomials."""

from collections.abc import Iterable, Sequence
from functools import reduce

from balmer.formula.operators import Operator
from balmer.formula.tree import Constant, Formula, Variable, call, fold, integer


def polynomial(variables: Sequence[int], degree: int) -> Formula:
    """With no mixed terms."""
    powers = [
        call("pow", Variable(column), integer(power)) if power > 1 else Variable(column)
        for column in variables
        for power in range(degree, 0, -1)
    ]
    terms: list[Formula] = [*(call("mul", Constant(1.0), each) for each in powers), Constant(1.0)]
    return reduce(lambda total, term: call("add", total, term), terms)


def monomial(coefficient: float, powers: Iterable[tuple[int, float]]) -> Formula:
    product: Formula = Constant(float(coefficient))
    for column, exponent in powers:
        product = call("mul", product, call("pow", Variable(column), integer(exponent)))
    return product


def is_plane(formula: Formula) -> bool:
    """Whether it is written as a linear function that is not constant."""

    def degree(operator: Operator, own: list[int]) -> int:
        if operator.name in ("add", "sub", "neg") or (operator.name == "div" and own[1] == 0):
            return max(own)
        return sum(own) if operator.name == "mul" else 2 * max(own)

    return fold(formula, lambda _: 1, lambda _: 0, degree) == 1
