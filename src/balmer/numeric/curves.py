"""Fit the constants of a given formula from many starts, with the fitter that the search uses."""

from collections import Counter
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.operators import Operator
from balmer.formula.tree import (
    UNBOUNDED,
    Call,
    Constant,
    Formula,
    call,
    fitted,
    fold,
    integer,
    name_constants,
    size,
    walk,
)
from balmer.numeric.compiler import entry
from balmer.numeric.fitter import MAX_TERMS, Effort, Fitter, Term, minimise, new_fitter, start
from balmer.numeric.routines import new_routines
from balmer.numeric.rows import Matrix
from balmer.numeric.structs import Array, Struct, struct, view
from balmer.numeric.tape import CONSTANT, FIXED, MAX_INSTRUCTIONS, MAX_SLOTS, Instruction, opcodes
from balmer.numeric.windows import Windows

_LINEAR_IN = {"add": (), "sub": (), "neg": (), "mul": (0, 1), "div": (0,)}  # which operands


@struct
class _Batch(Struct):
    places: Array[int]  # by constant: its slot, or `~term`
    values: Array[float]  # by start, then by constant
    losses: Array[float]


@entry
def fit_batch(fitter: Fitter, batch: _Batch) -> None:
    tape, count = fitter.tape, len(batch.places)
    weight = ~(len(tape.data.cells) // tape.data.stride - 1)
    for trial in range(len(batch.losses)):
        for k in range(count):
            if batch.places[k] >= 0:
                tape.constants[batch.places[k]] = batch.values[trial * count + k]
        batch.losses[trial] = minimise(fitter, start(fitter, weight + 1, weight))
        for k in range(count):
            at = batch.places[k]
            value = tape.constants[at] if at >= 0 else fitter.terms[~at].coefficient
            batch.values[trial * count + k] = value


class Curve:
    """A formula on a fitter's tape. Constants that enter linearly are solved, and need no start.

    Those ignore their bounds, unless `strict` has them iterated like the others.
    """

    def __init__(self, formula: Formula, rows: int, strict: bool = False) -> None:
        formula = name_constants(formula)
        leaves = [node for node in walk(formula) if isinstance(node, Constant) and node.free]
        uses = Counter(leaf.name for leaf in leaves)
        if size(formula) > MAX_INSTRUCTIONS or len(uses) > MAX_SLOTS:
            limits = f"{MAX_INSTRUCTIONS} nodes and {MAX_SLOTS} constants"
            raise ValueError(f"A formula to fit may have at most {limits}.")
        solvable = (leaf for leaf in leaves if not strict or leaf.bounds == UNBOUNDED)
        terms = _terms(formula, {leaf.name for leaf in solvable if uses[leaf.name] == 1})
        if len(terms) > MAX_TERMS or sum(size(term) for _, term in terms) > MAX_INSTRUCTIONS:
            terms = [("", formula)]
        operators = dict.fromkeys(n.operator for n in walk(formula) if isinstance(n, Call))
        self._fitter, self._codes = new_fitter(rows), opcodes(operators)
        self._fitter.tape.routines = new_routines(operators)
        self._slots: dict[str, int] = {}
        solved = {}
        for index, (name, term) in enumerate(terms):
            operand = fold(term, lambda leaf: ~leaf.column, self._constant, self._apply)
            self._fitter.terms[index], solved[name] = Term(operand, 1.0, bool(name)), ~index
        self._fitter.count, self._fitter.tape.slots = len(terms), len(self._slots)
        places = solved | self._slots
        self._places = np.array([places[leaf.name] for leaf in fitted(formula)], dtype=int)
        self.nonlinear = np.flatnonzero(self._places >= 0)

    def load(self, data: Matrix, windows: Windows) -> None:
        """The matrix starts with the inputs, and ends with the target and the weights."""
        fitter = self._fitter
        fitter.tape.data, fitter.windows = data, windows
        for scratch in (fitter.tape.registers, fitter.tape.adjoints):
            scratch.length = data.length
        for scratch in (fitter.basis, fitter.jacobian, fitter.vectors):
            scratch.length = data.length

    def fit(self, starts: Floats, effort: Effort) -> tuple[Floats, Floats]:
        """For each row of starting values: the fitted ones, and their loss."""
        values, losses = np.array(starts, dtype=float, order="C"), np.empty(len(starts))
        self._fitter.effort = effort
        fit_batch(self._fitter, _Batch(view(self._places), view(values), view(losses)))
        return values, losses

    def _constant(self, leaf: Constant) -> int:
        slot = self._slots.setdefault(leaf.name, len(self._slots)) if leaf.free else FIXED
        if leaf.free:
            self._fitter.low[slot], self._fitter.high[slot] = leaf.bounds
            self._fitter.bounded |= leaf.bounds != UNBOUNDED
        return self._emit(Instruction(leaf.value, ~0, ~0, slot, CONSTANT, leaf.free))

    def _apply(self, operator: Operator, operands: list[int]) -> int:
        varies = any(at >= 0 and self._fitter.tape.code[at].varies for at in operands)
        code = self._codes[operator]
        return self._emit(Instruction(0.0, operands[0], operands[-1], FIXED, code, varies))

    def _emit(self, instruction: Any) -> int:
        tape = self._fitter.tape
        tape.code[tape.length] = instruction
        tape.length += 1
        return tape.length - 1


def _terms(formula: Formula, single: set[str]) -> list[tuple[str, Formula]]:
    """Multiply out, into terms that each have the name of their coefficient or none."""
    if isinstance(formula, Constant) and formula.name in single:
        return [(formula.name, integer(1))]
    if not isinstance(formula, Call) or formula.operator.name not in _LINEAR_IN:
        return [("", formula)]
    name, operands = formula.operator.name, formula.operands
    if name in ("add", "sub", "neg"):
        last = _terms(operands[-1], single)
        last = last if name == "add" else [(own, call("neg", term)) for own, term in last]
        return last if name == "neg" else _terms(operands[0], single) + last
    sides = {side: _terms(operands[side], single) for side in _LINEAR_IN[name]}
    side = max(sides, key=lambda side: sum(bool(own) for own, _ in sides[side]))
    if not any(own for own, _ in sides[side]):
        return [("", formula)]
    return [
        (own, call(name, operands[0], term) if side else call(name, term, operands[1]))
        for own, term in sides[side]
    ]
