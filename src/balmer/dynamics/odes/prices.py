"""What a right-hand side pays, in nats, beyond the price that the search gave it."""

from balmer.dynamics.tracing.course import Course
from balmer.finish.choice import EXPLOSION
from balmer.finish.finalists import Finalist
from balmer.finish.probes import between_rows, explodes
from balmer.formula.operators import ARITHMETIC
from balmer.formula.tree import Call, Constant, Formula, columns, walk

# Time can imitate any state of one trajectory.
_TIME = 10.0
# Rates are mostly ratios of polynomials, and on one curve a function easily imitates those.
_FUNCTION = 3.0
# A fitted exponent pays for each unit beyond this, or T**17 would stand in for exp(-E/T).
_STEEP = 4


class Surcharges:
    def __init__(self, course: Course) -> None:
        self._slopes, self._probes = course.slopes, between_rows(course.points)

    def add(self, finalists: list[Finalist], state: int, is_explicit: bool) -> list[Finalist]:
        charges = [self._charge(each.formula, state, is_explicit) for each in finalists]
        return [
            Finalist(formula, length + nats, price + nats)
            for (formula, length, price), nats in zip(finalists, charges, strict=True)
        ]

    def _charge(self, formula: Formula, state: int, is_explicit: bool) -> float:
        nats = sum(map(_node_price, walk(formula)))
        nats += _TIME * (self._probes.shape[1] - 1 in columns(formula))
        wild = is_explicit and explodes(formula, self._probes, self._slopes[:, :, state])
        return nats + EXPLOSION * wild


def _node_price(node: Formula) -> float:
    if not isinstance(node, Call) or node.operator.name in ARITHMETIC:
        return 0.0
    exponent = node.operands[-1]
    if node.operator.name != "pow" or not isinstance(exponent, Constant):
        return _FUNCTION
    return 0.0 if exponent.is_integer else _FUNCTION + max(abs(exponent.value) - _STEEP, 0)
