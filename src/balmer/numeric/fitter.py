"""Weighted least squares by variable projection and Levenberg-Marquardt.

The model is a sum of terms, each a coefficient times an output of the tape. Free coefficients are
solved exactly at every step; only the tape's slots are iterated.
"""

import math
from typing import Annotated

from balmer.numeric.compiler import kernel
from balmer.numeric.rows import (
    Matrix,
    Row,
    add_scaled,
    allocate,
    dot,
    factor_cholesky,
    fill,
    multiply,
    reshape,
    row,
    solve_cholesky,
)
from balmer.numeric.structs import Array, Struct, copy_items, struct, window
from balmer.numeric.tape import MAX_SLOTS, Tape, backward, begin, forward, new_tape, values, varies
from balmer.numeric.windows import Windows, apply_windows

MAX_TERMS = MAX_SLOTS

# A vector is taken to lie in a span once projection leaves this share of its squared length.
DEPENDENT = 1e-22
# A slot's length after projection says how many digits it needs. Without this floor, a slot made
# redundant by a spare term would need none, and the pair would cost less than the slot alone.
_LEAST_SHARE = 2e-3
_LEAST_DAMPING = 1e-15
_RESIDUAL, _TARGET, _WEIGHT, _SCRATCH = range(4)


@struct
class Term(Struct):
    operand: int
    coefficient: float
    free: bool
    length: float  # squared, of the weighted term
    inverse: float  # of what projection leaves of that, or 0


@struct
class Effort(Struct):
    """When a fit stops."""

    steps: int
    tolerance: float  # the share of the loss that a step must promise
    bar: float  # give up as soon as the loss cannot get under this
    floor: float  # a loss this low is as good as zero
    reach: float  # the longest step, over the length of the slots' own vector


@struct
class Fitter(Struct):
    tape: Tape
    effort: Effort
    windows: Windows  # if there are any, the target holds their outputs, already weighted
    basis: Matrix  # the free terms, weighted and orthogonalised
    jacobian: Matrix
    vectors: Matrix
    count: int
    free: int
    terms: Annotated[Array[Term], MAX_TERMS]
    order: Annotated[Array[int], MAX_TERMS]  # the free terms, those without slots first
    overlap: Annotated[Array[float], MAX_TERMS * MAX_TERMS]
    gram: Annotated[Array[float], MAX_SLOTS * MAX_SLOTS]
    factor: Annotated[Array[float], MAX_SLOTS * MAX_SLOTS]
    lengths: Annotated[Array[float], MAX_SLOTS]  # squared, of the Jacobian's rows as they stand
    scales: Annotated[Array[float], MAX_SLOTS]
    gradient: Annotated[Array[float], MAX_SLOTS]
    step: Annotated[Array[float], MAX_SLOTS]
    best: Annotated[Array[float], MAX_SLOTS]
    bounded: bool
    low: Annotated[Array[float], MAX_SLOTS]
    high: Annotated[Array[float], MAX_SLOTS]


def new_fitter(rows: int) -> Fitter:
    """A fitter with room for data of up to this many rows."""
    fitter = Fitter(new_tape(rows))
    fitter.basis = allocate(MAX_TERMS, rows)[0]
    fitter.jacobian = allocate(MAX_SLOTS, rows)[0]
    fitter.vectors = allocate(4, rows)[0]
    return fitter


@kernel
def begin_model(fitter: Fitter, data: Matrix) -> None:
    begin(fitter.tape, data)
    reshape(fitter.basis, data.length)
    reshape(fitter.jacobian, data.length)
    reshape(fitter.vectors, data.length)
    fitter.count = 0


@kernel
def add_term(fitter: Fitter, operand: int, coefficient: float, free: bool) -> int:
    term = fitter.terms[fitter.count]
    term.operand = operand
    term.coefficient = coefficient
    term.free = free
    fitter.count += 1
    return fitter.count - 1


@kernel
def residual(fitter: Fitter) -> Row:
    return row(fitter.vectors, _RESIDUAL)


@kernel
def weights(fitter: Fitter) -> Row:
    return row(fitter.vectors, _WEIGHT)


@kernel
def is_windowed(fitter: Fitter) -> bool:
    return len(fitter.windows.firsts) > 0


@kernel
def observe(fitter: Fitter, vector: Row) -> None:
    """Turn weighted values at the points into what the target measures."""
    if is_windowed(fitter):
        apply_windows(fitter.windows, vector, row(fitter.vectors, _SCRATCH))


@kernel
def start(fitter: Fitter, target: int, weight: int) -> float:
    """Run the tape, solve the coefficients and return the loss. Two operands give the data."""
    tape = fitter.tape
    forward(tape, True)
    copy_items(weights(fitter), values(tape, weight))
    copy_items(row(fitter.vectors, _TARGET), values(tape, target))
    fitter.free = 0
    for varying in range(2):
        for j in range(fitter.count):
            term = fitter.terms[j]
            if term.free and varies(tape, term.operand) == (varying == 1):
                fitter.order[fitter.free] = j
                fitter.free += 1
    return _project(fitter, True)


@kernel
def _project(fitter: Fitter, everything: bool) -> float:
    """Solve the free coefficients by modified Gram-Schmidt, and leave the residual."""
    tape, terms, order = fitter.tape, fitter.terms, fitter.order
    rest, target = residual(fitter), row(fitter.vectors, _TARGET)
    if is_windowed(fitter):
        fill(rest, 0.0)
    else:
        copy_items(rest, target)
    for j in range(fitter.count):
        if not terms[j].free:
            add_scaled(rest, rest, -terms[j].coefficient, values(tape, terms[j].operand))
    multiply(rest, rest, weights(fitter))
    if is_windowed(fitter):
        observe(fitter, rest)
        add_scaled(rest, rest, 1.0, target)
    for j in range(fitter.free):
        term = terms[order[j]]
        vector = row(fitter.basis, j)
        if everything or varies(tape, term.operand):
            multiply(vector, values(tape, term.operand), weights(fitter))
            observe(fitter, vector)
            term.length = dot(vector, vector)
            if not term.length < math.inf:
                return math.inf
            for i in range(j):
                fitter.overlap[j * MAX_TERMS + i] = _remove(fitter, vector, i)
            left = dot(vector, vector)
            term.inverse = 1 / left if left > DEPENDENT * term.length + 1e-300 else 0.0
        term.coefficient = _remove(fitter, rest, j)
    for j in range(fitter.free - 1, 0, -1):
        for i in range(j):
            share = fitter.overlap[j * MAX_TERMS + i]
            terms[order[i]].coefficient -= share * terms[order[j]].coefficient
    loss = dot(rest, rest)
    return loss if loss < math.inf else math.inf


@kernel
def _remove(fitter: Fitter, vector: Row, index: int) -> float:
    """Project one basis vector out of `vector`, and return how much of it was there."""
    direction = row(fitter.basis, index)
    share = dot(vector, direction) * fitter.terms[fitter.order[index]].inverse
    add_scaled(vector, vector, -share, direction)
    return share


@kernel
def differentiate(fitter: Fitter, pointwise: int) -> None:
    """Fill the weighted model's Jacobian by slot. The slot `pointwise` is left unobserved."""
    tape = fitter.tape
    for j in range(fitter.count):
        term = fitter.terms[j]
        if varies(tape, term.operand):
            multiply(row(tape.adjoints, term.operand), weights(fitter), term.coefficient)
    backward(tape, fitter.jacobian)
    for slot in range(tape.slots):
        if slot != pointwise:
            observe(fitter, row(fitter.jacobian, slot))
        fitter.lengths[slot] = dot(row(fitter.jacobian, slot), row(fitter.jacobian, slot))


@kernel
def _is_held(fitter: Fitter, slot: int) -> bool:
    """Whether a slot is on a bound, and is pulled past it."""
    if not fitter.bounded or fitter.low[slot] < fitter.best[slot] < fitter.high[slot]:
        return False
    pull = dot(row(fitter.jacobian, slot), residual(fitter))
    return pull < 0 if fitter.best[slot] <= fitter.low[slot] else pull > 0


@kernel
def _normal_equations(fitter: Fitter) -> None:
    """Kaufman's Jacobian, as a Gram matrix and a gradient in units of each slot's scale."""
    differentiate(fitter, -1)
    slots, scales = fitter.tape.slots, fitter.scales
    for j in range(fitter.free):
        for slot in range(slots):
            _remove(fitter, row(fitter.jacobian, slot), j)
    for i in range(slots):
        vector = row(fitter.jacobian, i)
        left = dot(vector, vector)
        if not left > DEPENDENT * fitter.lengths[i] + 1e-300 or _is_held(fitter, i):
            scales[i] = 0.0
        elif scales[i] == 0 or left * scales[i] * scales[i] > 1:
            # A scale that only ever shrinks keeps a constant from running off along a plateau.
            scales[i] = 1 / math.sqrt(left)
        fitter.lengths[i] = max(left, _LEAST_SHARE * fitter.lengths[i])
        fitter.gradient[i] = dot(vector, residual(fitter)) * scales[i] if scales[i] > 0 else 0.0
        for j in range(i + 1):
            scale = scales[i] * scales[j]
            product = dot(vector, row(fitter.jacobian, j)) * scale if scale > 0 else 0.0
            fitter.gram[i * slots + j] = product


@kernel
def _propose(fitter: Fitter, damping: float) -> float:
    """Move the slots by a damped step from the best values, and return the gain it promises."""
    slots = fitter.tape.slots
    factor_cholesky(fitter.gram, slots, fitter.factor, damping)
    copy_items(fitter.step, window(fitter.gradient, 0, slots))
    solve_cholesky(fitter.factor, slots, fitter.step)
    promised = 0.0
    for i in range(slots):
        value = fitter.best[i] + fitter.step[i] * fitter.scales[i]
        if fitter.bounded:
            value = min(max(value, fitter.low[i]), fitter.high[i])
        fitter.tape.constants[i] = value
        promised += fitter.step[i] * (fitter.gradient[i] + damping * fitter.step[i])
    return promised


@kernel
def _within_reach(fitter: Fitter) -> bool:
    """A step much longer than the slots themselves may jump a pole into another valley."""
    moved = extent = 0.0
    for i in range(fitter.tape.slots):
        if fitter.scales[i] > 0:
            moved += fitter.step[i] ** 2
            extent += (fitter.best[i] / fitter.scales[i]) ** 2
    return extent == 0 or moved <= fitter.effort.reach**2 * extent


@kernel
def minimise(fitter: Fitter, loss: float) -> float:
    """Go on from `start`'s loss. Slots, coefficients and residual end at the best point met."""
    tape, effort = fitter.tape, fitter.effort
    if tape.slots == 0 or loss == math.inf:
        return loss
    constants = window(tape.constants, 0, tape.slots)
    copy_items(fitter.best, constants)
    for i in range(tape.slots):
        fitter.scales[i] = 0.0
    damping, growth, at_best = 1e-3, 4.0, True
    for step in range(effort.steps):
        if at_best:
            _normal_equations(fitter)
        promised = _propose(fitter, damping)
        if not promised > effort.tolerance * loss or loss < effort.floor:
            break
        trial = math.inf
        if _within_reach(fitter):
            forward(tape, False)
            trial = _project(fitter, False)
        at_best = trial < loss
        if at_best:
            copy_items(fitter.best, constants)
            # Nielsen's rule, with a faster fall: exact laws end in a Gauss-Newton sprint.
            agreement = 2 * (loss - trial) / promised - 1
            damping = max(damping * max(0.1, 1 - agreement**3), _LEAST_DAMPING)
            reachable = trial * (trial / loss) ** (effort.steps - step)
            growth, loss = 4.0, trial
            if step > 0 and reachable > effort.bar:
                break
        else:
            damping = max(damping, 1e-9) * growth
            growth *= 4
            if growth > 100 and loss > effort.bar:
                break
    copy_items(constants, window(fitter.best, 0, tape.slots))
    if not at_best:
        forward(tape, False)
        _project(fitter, False)
    return loss
