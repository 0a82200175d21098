"""Put a candidate on the tape as a head plus terms, so that its outer numbers are solved.

A head transforms the target until the candidate is a plain sum:

- `DIRECT`: y is the sum of the root's products, and their coefficients are solved;
- `LOGARITHMIC`, for a single product: log|y| is a sum, and the exponents are solved;
- the position of a group in a single product: everything around that group is undone, which gives
  1/y, y**2, cos(y), x/y and so on, and the group's coefficients are solved.

Weights take the transform's slope, so that losses compare across heads. While fitting, a power
that is not whole acts on its base's magnitude; `legalise` restores the true meaning.
"""

import math

from balmer.formula.operators import OPCODES, OPERATORS
from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import add_term, begin_model, minimise, start
from balmer.numeric.lanes import summed
from balmer.numeric.rows import Matrix, Row
from balmer.numeric.tape import (
    ADD_SCALED,
    ARITY,
    CONSTANT,
    CUBE,
    DIV,
    EXP,
    FIXED,
    LOG_ABS,
    MUL,
    SCALE,
    SHIFT,
    SQUARE,
    SUB,
    TIMES_SIGN,
    Tape,
    column,
    emit,
    emit_with,
    forward,
    new_slot,
    values,
)
from balmer.numeric.trees import VARIABLE, Tree, end, parent, subtree
from balmer.search.candidates.algebra import ABS, log_typical, scale
from balmer.search.candidates.form import PRODUCT, SUM, is_binary, is_group, is_whole, nearest_whole
from balmer.search.candidates.workspace import Workspace, log_column, target_column, weight_column

DIRECT, LOGARITHMIC = 0, 1
UNPLACED = 1 << 20

INVERSE = tuple(OPCODES.get(operator.inverse or "", -1) for operator in OPERATORS)
INVERSE += (-1,) * (len(ARITY) - len(INVERSE))

_NOTHING = 1 << 20  # in place of an operand: an empty sum or product
_ANY = ~0  # for an operand that is not read
_MAX_EXPONENT = 20.0
_NUDGE = 1e-6

count_negative = summed(lambda a: (a < 0).choose(1.0, 0.0))


@kernel
def _slot(work: Workspace, i: int, value: float, free: bool) -> int:
    if not free:
        return FIXED
    work.places[i] = new_slot(work.fitter.tape, value)
    return work.places[i]


@kernel
def _constant(tape: Tape, value: float) -> int:
    return emit_with(tape, CONSTANT, _ANY, _ANY, value, FIXED)


@kernel
def _add_scaled(tape: Tape, total: int, operand: int, k: float, slot: int) -> int:
    if operand == _NOTHING:
        if total == _NOTHING:
            return emit_with(tape, CONSTANT, _ANY, _ANY, k, slot)
        return emit_with(tape, SHIFT, total, total, k, slot)
    if total != _NOTHING:
        return emit_with(tape, ADD_SCALED, total, operand, k, slot)
    if k == 1 and slot == FIXED:
        return operand
    return emit_with(tape, SCALE, operand, operand, k, slot)


@kernel
def _times_power(tape: Tape, product: int, base: int, exponent: float) -> int:
    """Multiply by a whole power of at most the fourth."""
    magnitude = abs(exponent)
    if magnitude == 0:
        return product
    if magnitude > 1:
        base = emit(tape, CUBE if magnitude == 3 else SQUARE, base, base)
    if magnitude == 4:
        base = emit(tape, SQUARE, base, base)
    if exponent > 0:
        return base if product == _NOTHING else emit(tape, MUL, product, base)
    return emit(tape, DIV, _constant(tape, 1.0) if product == _NOTHING else product, base)


@kernel
def _log_base(work: Workspace, tree: Tree, factor: int) -> int:
    if tree[factor].op == VARIABLE:
        return log_column(work, tree[factor].column)
    return emit(work.fitter.tape, LOG_ABS, work.operands[factor], work.operands[factor])


@kernel
def _base(work: Workspace, tree: Tree, factor: int) -> int:
    node = tree[factor]
    return column(node.column) if node.op == VARIABLE else work.operands[factor]


@kernel
def base_values(work: Workspace, tree: Tree, factor: int) -> Row:
    return values(work.fitter.tape, _base(work, tree, factor))


@kernel
def _emit_factors(work: Workspace, tree: Tree, product: int, skipped: int, frozen: bool) -> int:
    """A product without its coefficient. All real powers share one exponential.

    Under a free coefficient, variables with free exponents are measured from their geometric mean.
    That keeps the coefficient from having to follow every change of an exponent.
    """
    tape = work.fitter.tape
    result = logarithm = _NOTHING
    factor = product + 1
    while factor < end(tree, product):
        node, here = tree[factor], factor
        factor = end(tree, factor)
        if here == skipped:
            continue
        free = node.free and not frozen
        if not free and is_whole(node.value) and abs(node.value) <= 4:
            result = _times_power(tape, result, _base(work, tree, here), node.value)
            continue
        log = _log_base(work, tree, here)
        signed = node.op != VARIABLE or work.grammar.columns[node.column].signed
        if free and node.op == VARIABLE and tree[product].free:
            mean = work.grammar.columns[node.column].log_mean
            log = emit_with(tape, SHIFT, log, log, -mean, FIXED)
        slot = _slot(work, here, node.value, free)
        logarithm = _add_scaled(tape, logarithm, log, node.value, slot)
        if signed and (node.free or is_whole(node.value)) and nearest_whole(node.value) % 2 == 1:
            result = _constant(tape, 1.0) if result == _NOTHING else result
            result = emit(tape, TIMES_SIGN, result, _base(work, tree, here))
    if logarithm == _NOTHING:
        return result
    return _times_power(tape, result, emit(tape, EXP, logarithm, logarithm), 1.0)


@kernel
def _centring(work: Workspace, tree: Tree, product: int) -> float:
    """The coefficient on the tape, over the coefficient in the tree."""
    shift = log_typical(work, tree, product, True) if tree[product].free else 0.0
    return math.exp(shift) if shift != 0 else 1.0


@kernel
def _add_product(work: Workspace, tree: Tree, product: int, total: int, frozen: bool) -> int:
    node = tree[product]
    factors = _emit_factors(work, tree, product, 0, frozen)
    coefficient = node.value if frozen else node.value * _centring(work, tree, product)
    slot = _slot(work, product, coefficient, node.free and not frozen)
    return _add_scaled(work.fitter.tape, total, factors, coefficient, slot)


@kernel
def _emit_groups(work: Workspace, tree: Tree, first: int, stop: int, frozen: bool) -> None:
    """Emit every group between two positions, inner ones first."""
    tape = work.fitter.tape
    for group in range(stop - 1, first - 1, -1):
        op = tree[group].op
        if not is_group(op):
            continue
        total = earlier = _NOTHING
        product = group + 1
        while product < end(tree, group):
            if is_binary(op):
                earlier, total = total, _NOTHING
            total = _add_product(work, tree, product, total, frozen)
            product = end(tree, product)
        total = _constant(tape, 0.0) if total == _NOTHING else total
        first_operand = total if earlier == _NOTHING else earlier
        work.operands[group] = total if op == SUM else emit(tape, op, first_operand, total)


@kernel
def _add_terms(work: Workspace, tree: Tree, group: int) -> None:
    """Make a group's products terms of the regression."""
    fitter = work.fitter
    _emit_groups(work, tree, group + 1, end(tree, group), False)
    product = group + 1
    while product < end(tree, group):
        node = tree[product]
        if product == work.probe:
            add_term(fitter, _add_product(work, tree, product, _NOTHING, False), 1.0, False)
        else:
            factors = _emit_factors(work, tree, product, 0, False)
            operand = _constant(fitter.tape, 1.0) if factors == _NOTHING else factors
            term = add_term(fitter, operand, node.value * _centring(work, tree, product), node.free)
            if node.free:
                work.places[product] = ~term
        product = end(tree, product)


@kernel
def _add_log_terms(work: Workspace, tree: Tree) -> None:
    fitter = work.fitter
    tree[1].free = True
    work.places[1] = ~add_term(fitter, _constant(fitter.tape, 1.0), 0.0, True)
    factor = 2
    while factor < end(tree, 1):
        node = tree[factor]
        if node.op == EXP and node.value == 1 and not node.free:
            _add_terms(work, tree, factor)
        else:
            _emit_groups(work, tree, factor, end(tree, factor), False)
            term = add_term(fitter, _log_base(work, tree, factor), node.value, node.free)
            if node.free:
                work.places[factor] = ~term
        factor = end(tree, factor)


@kernel
def _undo(tape: Tape, tree: Tree, group: int, operand: int) -> int:
    """The sum that would give a group, raised to its exponent, this value."""
    node = tree[group]
    if abs(node.value) == 1:
        operand = _times_power(tape, _NOTHING, operand, node.value)
    else:
        log = emit(tape, LOG_ABS, operand, operand)
        log = emit_with(tape, SCALE, log, log, 1 / node.value, FIXED)
        operand = emit(tape, EXP, log, log)
    return operand if node.op == SUM else emit(tape, INVERSE[node.op], operand, operand)


@kernel
def _begin(work: Workspace, tree: Tree) -> None:
    begin_model(work.fitter, work.sample.data)
    for i in range(tree[0].length):
        work.places[i] = UNPLACED


@kernel
def load(work: Workspace, tree: Tree, head: int) -> float:
    """Build the model, solve its outer numbers and return the loss."""
    _begin(work, tree)
    tape, target, weight = work.fitter.tape, target_column(work), weight_column(work)
    if head == DIRECT:
        _add_terms(work, tree, 0)
        return start(work.fitter, target, weight)
    weight = emit(tape, MUL, weight, target)
    if head == LOGARITHMIC:
        _add_log_terms(work, tree)
        return start(work.fitter, emit(tape, LOG_ABS, target, target), weight)
    _emit_groups(work, tree, 2, head, True)
    _emit_groups(work, tree, end(tree, head), tree[0].length, True)
    around = _add_scaled(
        tape, _NOTHING, _emit_factors(work, tree, 1, head, True), tree[1].value, -1
    )
    share = emit(tape, DIV, target, around)
    target = _undo(tape, tree, head, share)
    nudged = _undo(tape, tree, head, emit_with(tape, SCALE, share, share, 1 - _NUDGE, FIXED))
    weight = emit_with(tape, SCALE, weight, weight, _NUDGE, FIXED)
    weight = emit(tape, DIV, weight, emit(tape, SUB, target, nudged))
    _add_terms(work, tree, head)
    return start(work.fitter, target, weight)


@kernel
def placed_value(work: Workspace, place: int) -> float:
    fitter = work.fitter
    return fitter.tape.constants[place] if place >= 0 else fitter.terms[~place].coefficient


@kernel
def read_back(work: Workspace, tree: Tree, head: int) -> bool:
    """Copy the fitted numbers into the tree, and say whether all are usable."""
    usable = True
    for i in range(tree[0].length - 1, 0, -1):
        if work.places[i] == UNPLACED:
            continue
        node, value = tree[i], placed_value(work, work.places[i])
        if node.op != PRODUCT:
            node.value = value
        elif head == LOGARITHMIC and i == 1:
            node.value = math.copysign(math.exp(value), node.value)
        else:
            node.value = value / _centring(work, tree, i)
        usable = usable and abs(node.value) < (1e290 if node.op == PRODUCT else _MAX_EXPONENT)
    return usable


@kernel
def fit(work: Workspace, tree: Tree, head: int) -> float:
    """Fit the tree's free numbers, with the fitter's present effort, and return the loss."""
    loss = minimise(work.fitter, load(work, tree, head))
    return loss if loss < math.inf and read_back(work, tree, head) else math.inf


@kernel
def product_values(work: Workspace, tree: Tree, product: int) -> Row:
    """The rows of a product's factors, without its coefficient. They last until the next model."""
    begin_model(work.fitter, work.sample.data)
    tape, part = work.fitter.tape, subtree(tree, product)
    _emit_groups(work, part, 1, len(part), True)
    factors = _emit_factors(work, part, 0, 0, True)
    operand = _constant(tape, 1.0) if factors == _NOTHING else factors
    forward(tape, True)
    return values(tape, operand)


@kernel
def tree_values(work: Workspace, tree: Tree, data: Matrix) -> Row:
    """The same for a whole candidate, on any rows that the workspace has room for."""
    begin_model(work.fitter, data)
    _emit_groups(work, tree, 0, tree[0].length, True)
    forward(work.fitter.tape, True)
    return values(work.fitter.tape, work.operands[0])


@kernel
def legalise(work: Workspace, tree: Tree) -> bool:
    """Leave no real power of a negative base, and say whether the tree's values may have changed.

    A sum that is negative throughout is turned over. Any other such base gets a whole exponent.
    An `abs` that changes nothing is dropped.
    """
    suspect = False
    for i in range(1, tree[0].length):
        suspect = suspect or tree[i].op == ABS or _may_be_illegal(work, tree, i)
    if not suspect:
        return False
    tape, changed = work.fitter.tape, False
    begin_model(work.fitter, work.sample.data)
    _emit_groups(work, tree, 1, tree[0].length, True)
    forward(tape, True)
    for i in range(1, tree[0].length):
        if tree[i].op == ABS and count_negative(values(tape, tape.code[work.operands[i]].a)) == 0:
            tree[i].op = SUM
            changed = True
        if not _may_be_illegal(work, tree, i):
            continue
        node, base = tree[i], base_values(work, tree, i)
        negative = count_negative(base)
        if node.op == SUM and negative == len(base):
            term = i + 1
            while term < end(tree, i):
                tree[term].value *= -1
                term = end(tree, term)
            if node.free and nearest_whole(node.value) % 2 == 1:
                scale(tree, parent(tree, i), -1.0, False)
        elif negative > 0 or node.op == VARIABLE:
            node.value = nearest_whole(node.value)
            node.free = False
            tree[parent(tree, i)].free = changed = True
    return changed


@kernel
def _may_be_illegal(work: Workspace, tree: Tree, i: int) -> bool:
    node = tree[i]
    if node.op == PRODUCT or (is_whole(node.value) and not node.free):
        return False
    return node.op != VARIABLE or work.grammar.columns[node.column].signed
