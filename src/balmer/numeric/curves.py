"""Fit the free constants of a given formula, with the fitter that the search uses."""

import math
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.operators import OPCODES, Operator
from balmer.formula.tree import (
    Call,
    Constant,
    Formula,
    call,
    fold,
    free_constants,
    integer,
    size,
    with_constants,
)
from balmer.numeric.compiler import entry
from balmer.numeric.fitter import MAX_TERMS, Effort, Fitter, Term, minimise, new_fitter, start
from balmer.numeric.rows import matrix_of
from balmer.numeric.tape import CONSTANT, FIXED, MAX_INSTRUCTIONS, MAX_SLOTS, Instruction

_REACH = 0.2


@entry
def _fit(fitter: Fitter, target: int, weight: int) -> float:
    return minimise(fitter, start(fitter, target, weight))


def fit_constants(
    formula: Formula, X: Floats, y: Floats, slots: list[int] | None = None, steps: int = 2000
) -> Formula:
    """Least squares from the formula's own values.

    `slots` numbers the free constants from left to right. Those with equal numbers stay equal.
    """
    values = free_constants(formula)
    slots = list(range(len(values))) if slots is None else slots
    if size(formula) > MAX_INSTRUCTIONS or len(values) > MAX_SLOTS:
        raise ValueError(f"A fit takes at most {MAX_INSTRUCTIONS} nodes and {MAX_SLOTS} constants.")
    if len(_summands(formula)) > MAX_TERMS:
        raise ValueError(f"A fit takes a sum of at most {MAX_TERMS} terms.")
    fitter = new_fitter(len(y))
    fitter.tape.data, cells = matrix_of([*X.T, y, np.ones(len(y))])
    cells[-1, len(y) :] = 0
    places = _Recorder(fitter, slots).record(formula)
    fitter.effort = Effort(steps, 1e-16, math.inf, 0.0, _REACH)
    if _fit(fitter, ~X.shape[1], ~(X.shape[1] + 1)) == math.inf:
        raise ValueError("The formula is undefined on some rows at its starting values.")
    terms, constants = fitter.terms, fitter.tape.constants
    return with_constants(
        formula, [constants[at] if at >= 0 else terms[~at].coefficient for at in places]
    )


def _summands(formula: Formula, sign: int = 1) -> list[tuple[int, Formula]]:
    if isinstance(formula, Call) and formula.operator.name in ("add", "sub"):
        left, right = formula.operands
        turn = -1 if formula.operator.name == "sub" else 1
        return _summands(left, sign) + _summands(right, sign * turn)
    return [(sign, formula)]


def _split_coefficient(formula: Formula) -> tuple[Constant, Formula] | None:
    """A free constant that leads a product, and the product without it."""
    if isinstance(formula, Constant) and formula.free:
        return formula, integer(1)
    if isinstance(formula, Call) and formula.operator.name in ("mul", "div"):
        left, right = formula.operands
        if split := _split_coefficient(left):
            return split[0], Call(formula.operator, (split[1], right))
    return None


class _Recorder:
    """Writes a formula on a fitter's tape, with leading coefficients as terms to be solved."""

    def __init__(self, fitter: Fitter, slots: list[int]) -> None:
        self.fitter = fitter
        self.slots = slots
        self.slot_of: dict[int, int] = {}
        self.places: list[int] = []

    def record(self, formula: Formula) -> list[int]:
        """Returns each free constant's place: its slot, or `~term`."""
        for index, (sign, summand) in enumerate(_summands(formula)):
            split = _split_coefficient(summand)
            solved = split is not None and self.slots.count(self.slots[len(self.places)]) == 1
            if split and solved:
                self.places.append(~index)
                summand = split[1]
            summand = summand if sign > 0 else call("neg", summand)
            operand = fold(summand, lambda leaf: ~leaf.column, self.constant, self.apply)
            self.fitter.terms[index] = Term(operand, 1.0, solved)
            self.fitter.count += 1
        return self.places

    def constant(self, leaf: Constant) -> int:
        tape, slot = self.fitter.tape, FIXED
        if leaf.free:
            slot = self.slot_of.setdefault(self.slots[len(self.places)], len(self.slot_of))
            tape.constants[slot] = leaf.value
            tape.slots = len(self.slot_of)
            self.places.append(slot)
        return self.emit(Instruction(leaf.value, ~0, ~0, slot, CONSTANT, leaf.free))

    def apply(self, operator: Operator, operands: list[int]) -> int:
        varies = any(at >= 0 and self.fitter.tape.code[at].varies for at in operands)
        code = OPCODES[operator.name]
        return self.emit(Instruction(0.0, operands[0], operands[-1], FIXED, code, varies))

    def emit(self, instruction: Any) -> int:
        tape = self.fitter.tape
        tape.code[tape.length] = instruction
        tape.length += 1
        return tape.length - 1
