"""Buckingham's theorem: a law is a scale times a function of dimensionless groups."""

from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import Constant, Formula, Variable, call, integer, substitute
from balmer.knowledge.units import Units

_DRAWS = 12


class Reduction(NamedTuple):
    """The target is `scale * f(groups) + offset`."""

    scale: Formula
    offset: float
    groups: list[Formula]
    # The columns in terms of the groups, in units that make each repeating column 1.
    inverse: list[Formula]

    def restored(self, reduced: Formula) -> Formula:
        return _shifted(call("mul", substitute(reduced, self.groups), self.scale), self.offset)

    def reduced(self, formula: Formula) -> Formula:
        shifted = substitute(_shifted(formula, -self.offset), self.inverse)
        return call("div", shifted, substitute(self.scale, self.inverse))


def draw_reduction(units: Units, X: Floats, rng: np.random.Generator) -> Reduction | None:
    """One of the simpler choices of groups. None if the inputs cannot make up the target's unit."""
    width, dimensions = len(units.units) - 1, units.dimensions
    values = X[:, :width] * units.scales[:-1] + units.offsets[:-1]
    positive, usable = values.min(axis=0) > 0, np.flatnonzero((values != 0).all(axis=0))
    choices = []
    for _ in range(_DRAWS):
        repeating: list[int] = []
        for column in sorted(rng.permutation(usable), key=lambda column: not positive[column]):
            trial = dimensions[[*repeating, column]]
            if trial.any() and np.linalg.matrix_rank(trial) > len(repeating):
                repeating.append(int(column))
        powers = (dimensions @ np.linalg.pinv(dimensions[repeating])).round(9)
        matched = np.abs(powers @ dimensions[repeating] - dimensions).sum(axis=1) < 1e-6
        matched &= ~(powers[:, ~positive[repeating]] % 1).any(axis=1)
        cost = np.abs(powers).sum() + 3 * np.count_nonzero(powers % 1) + 100 * (~matched).sum()
        if matched[-1]:
            choices.append((cost + 2 * rng.random(), repeating, powers, matched))
    if not choices or not units.target_known:
        return None
    _, repeating, powers, matched = min(choices, key=lambda choice: choice[0])
    base = [_in_base_units(units, column) for column in range(width)]
    others = [column for column in range(width) if matched[column] and column not in repeating]

    def monomial(first: Formula, exponents: Floats) -> Formula:
        return reduce(
            _times_power, zip((base[c] for c in repeating), exponents, strict=True), first
        )

    def from_group(column: int) -> Formula:
        value = Variable(others.index(column)) if column in others else integer(1)
        return call("div", _shifted(value, -units.offsets[column]), integer(units.scales[column]))

    return Reduction(
        monomial(integer(_short(1 / units.scales[-1])), powers[-1]),
        _short(-units.offsets[-1] / units.scales[-1]),
        [monomial(base[column], -powers[column]) for column in others],
        list(map(from_group, range(width))),
    )


def _short(value: float) -> float:
    """Without the last digits, which are a conversion's rounding."""
    return float(f"{value:.14g}")


def _in_base_units(units: Units, column: int) -> Formula:
    scale, value = _short(units.scales[column]), Variable(column)
    scaled = value if scale == 1 else call("mul", Constant(scale, free=False), value)
    return _shifted(scaled, units.offsets[column])


def _shifted(formula: Formula, offset: float) -> Formula:
    return call("add", formula, Constant(float(offset), free=False)) if offset else formula


def _times_power(product: Formula, factor: tuple[Formula, float]) -> Formula:
    base, exponent = factor[0], Fraction(abs(factor[1])).limit_denominator(1000)
    if exponent == 0:
        return product
    if exponent.denominator > 1:
        base = call("pow", base, call("div", *map(integer, exponent.as_integer_ratio())))
    elif exponent > 1:
        base = call("pow", base, integer(exponent.numerator))
    if factor[1] > 0 and product == integer(1):
        return base
    return call("mul" if factor[1] > 0 else "div", product, base)
