"""What a user demands of formulas, and the exact check of one that is written out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from balmer.formula.arrays import Floats, evaluate
from balmer.formula.operators import ARITHMETIC
from balmer.formula.tree import Call, Constant, Formula, columns, fold, walk

# A fall of this share of the values is rounding.
FLAT = 1e-12
FORBIDDEN = 1e9  # nats, so that a formula against the constraints leads only while no other does
_PAIRS = 8192  # of probes, for the final check


@dataclass(frozen=True)
class Constraints:
    costs: tuple[tuple[str, float], ...] = ()  # the nodes that an operator counts as
    depth: int | None = None  # of functions inside one another
    nesting: tuple[tuple[str, str, int], ...] = ()  # the most of an inner operator in an outer one
    integer_exponents: bool = False
    required: tuple[int, ...] = ()
    positive: bool = False
    monotonic: tuple[tuple[int, int], ...] = ()  # a column, and 1 or -1

    @property
    def has_shape(self) -> bool:
        return self.positive or bool(self.monotonic)

    def weighted_size(self, formula: Formula) -> float:
        costs = dict(self.costs)
        return fold(
            formula, lambda _: 1.0, lambda _: 1.0, lambda op, own: costs.get(op.name, 1) + sum(own)
        )

    def allow_structure(self, formula: Formula) -> bool:
        """Of the parts that the search builds."""
        calls = [node for node in walk(formula) if isinstance(node, Call)]
        functions = {node.operator.name for node in calls}.difference(ARITHMETIC, ["pow"])
        if self.depth is not None and _depth(formula, functions) > self.depth:
            return False
        if self.integer_exponents and any(map(_is_real_power, calls)):
            return False
        return all(
            _depth(operand, {inner}) <= most
            for outer, inner, most in self.nesting
            for node in calls
            if node.operator.name == outer
            for operand in node.operands
        )

    def on_range(self, X: Floats) -> Callable[[Formula], bool]:
        """A test of finished formulas, for the variables and the shape."""
        pairs = self.shape_probes(X, _PAIRS) if self.has_shape else X[:0]

        def allows(formula: Formula) -> bool:
            if self.required and not set(self.required).issubset(columns(formula)):
                return False
            values = evaluate(formula, pairs)
            rises = values[1::2] >= values[::2] - FLAT * np.abs(values[::2])
            return bool(rises.all() and not (self.positive and values.min() <= 0))

        return allows

    def shape_probes(self, X: Floats, count: int) -> Floats:
        """Pairs of points in the box around the rows. No value may fall from a first to its second.

        Formulas go wrong at the box's edges first, and steps are both short and long.
        """
        rng = np.random.default_rng(0)
        low, high, shape = X.min(axis=0), X.max(axis=0), (count, X.shape[1])
        first = np.clip(rng.uniform(-0.25, 1.25, shape), 0, 1) * (high - low) + low
        first[::2] = X[rng.integers(len(X), size=len(first[::2]))]
        second = first.copy()
        for turn, (column, sign) in enumerate(self.monotonic):
            rows = np.arange(count) // 2 % len(self.monotonic) == turn
            here, steps = first[rows, column], 10 ** rng.uniform(-4, 0, rows.sum())
            there = here + steps * (rng.choice([low[column], high[column]], len(here)) - here)
            first[rows, column], second[rows, column] = np.sort([here, there], axis=0)[::sign]
        return np.stack([first, second], axis=1).reshape(2 * count, -1)


NO_CONSTRAINTS = Constraints()


def _depth(formula: Formula, names: set[str]) -> int:
    return fold(formula, lambda _: 0, lambda _: 0, lambda op, own: (op.name in names) + max(own))


def _is_real_power(node: Call) -> bool:
    power = node.operands[-1]
    whole = isinstance(power, Constant) and power.is_integer
    return node.operator.name == "sqrt" or (node.operator.name == "pow" and not whole)
