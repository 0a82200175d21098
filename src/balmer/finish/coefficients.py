"""A coefficient of 1 ± 0.07 may be round by chance, and to fix it shrinks the others' errors."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from balmer.formula.arrays import Floats, constant_value
from balmer.formula.operators import Operator
from balmer.formula.tree import (
    Call,
    Constant,
    Formula,
    call,
    columns,
    fitted,
    integer,
    name_constants,
)

_VAGUE = 0.01  # as a relative error
_SWAY = 2.0  # as a ratio of another constant's variances

_product = partial(reduce, partial(call, "mul"))


def with_vague_freed(
    formula: Formula, covariance: Callable[[Formula], Floats | None], only_if_it_sways: bool
) -> Formula:
    """Its terms' exact coefficients become fitted ones, unless the data fix them closely.

    `covariance` gives None for a formula that may not be used.
    """

    def variances(formula: Formula) -> dict[str, float]:
        matrix, names = covariance(formula), [leaf.name for leaf in fitted(formula)]
        return {} if matrix is None else dict(zip(names, np.diag(matrix), strict=True))

    named = name_constants(formula)
    trials = list(map(name_constants, _with_one_freed(named)))
    if not trials or (only_if_it_sways and not fitted(named)):
        return formula
    before = variances(named)
    for trial in trials:
        after = variances(trial)
        if len(after) != len(before) + 1:
            continue
        new = next(leaf for leaf in fitted(trial) if leaf.name not in before)
        sways = any(after[name] > _SWAY * own for name, own in before.items())
        if after[new.name] > (_VAGUE * new.value) ** 2 and (sways or not only_if_it_sways):
            return with_vague_freed(trial, covariance, only_if_it_sways)
    return formula


def _with_one_freed(formula: Formula) -> Iterator[Formula]:
    match formula:
        case Call(Operator(name="add" | "sub") as operator, (left, right)):
            yield from (Call(operator, (each, right)) for each in _with_one_freed(left))
            yield from (Call(operator, (left, each)) for each in _with_one_freed(right))
            return
    factors = list(_factors(formula, 1))
    numbers = [(each, power) for each, power in factors if not columns(each)]
    if not any(fitted(each) for each, _ in numbers):
        value = math.prod(constant_value(each) ** power for each, power in numbers)
        above, below = ([f for f, p in factors if columns(f) and p == power] for power in (1, -1))
        term = _product([Constant(float(value)), *above])
        yield call("div", term, _product(below)) if below else term


def _factors(term: Formula, power: int) -> Iterator[tuple[Formula, int]]:
    match term:
        case Call(Operator(name="mul" | "div" as name), (left, right)):
            yield from _factors(left, power)
            yield from _factors(right, power if name == "mul" else -power)
        case Call(Operator(name="neg"), (operand,)):
            yield integer(-1), 1
            yield from _factors(operand, power)
        case _:
            yield term, power
