"""Random parts for a candidate, with starting values on the scale of the data."""

import math

from balmer.evolution.chance import below, chance, log_uniform, sign
from balmer.evolution.mapping import spin
from balmer.formula.operators import OPERATORS
from balmer.numeric.compiler import kernel
from balmer.numeric.tape import EXP, LOG, POW
from balmer.numeric.trees import VARIABLE, Tree, end, insert, parent, subtree
from balmer.search.candidates.algebra import COS, SIN
from balmer.search.candidates.form import (
    PRODUCT,
    SUM,
    append,
    append_variable,
    find_variable,
    is_binary,
    is_whole,
    nearest_whole,
    set_node,
)
from balmer.search.candidates.heads import product_values
from balmer.search.candidates.workspace import Workspace

# Values are repeated to weigh them.
_EXPONENTS = (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, 2.0, 2.0, 2.0, -2.0, 3.0, 0.5, 4.0)
_SUM_EXPONENTS = (
    1.0,
    1.0,
    1.0,
    1.0,
    -1.0,
    -1.0,
    -1.0,
    -1.0,
    2.0,
    2.0,
    2.0,
    -2.0,
    0.5,
    0.5,
    -0.5,
    -0.5,
)
_NATURAL = (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 0.5, 0.5, math.pi, math.tau)

_BOUNDED = tuple(code for code, operator in enumerate(OPERATORS) if operator.bounded)
_MAX_SPECULATION = 10
_MAX_BORROWED = 10


@kernel
def random_column(work: Workspace) -> int:
    """Any column or, in a wide table more often, one that the lender already uses."""
    count, lender = len(work.columns), work.lender
    if count > 4 and chance(work.stream, 1 - 4 / count):
        for _ in range(3):
            node = lender[below(work.stream, lender[0].length)]
            if node.op == VARIABLE:
                return node.column
    return work.columns[below(work.stream, count)]


@kernel
def allowed_exponent(work: Workspace, exponent: float) -> float:
    if not work.grammar.quotients:
        exponent = abs(exponent)
    return exponent if work.grammar.roots or is_whole(exponent) else 1.0


@kernel
def random_exponent(work: Workspace, of_sum: bool) -> float:
    if of_sum:
        return allowed_exponent(work, _SUM_EXPONENTS[below(work.stream, len(_SUM_EXPONENTS))])
    return allowed_exponent(work, _EXPONENTS[below(work.stream, len(_EXPONENTS))])


@kernel
def random_function(work: Workspace) -> int:
    """An opcode, or `SUM` if the user allows no function."""
    op = spin(work.functions, work.stream)
    if work.grammar.functions[op] == 0:
        return SUM
    work.function = op
    return op


@kernel
def add_variable(work: Workspace, tree: Tree, product: int, exponent: float) -> None:
    column = random_column(work)
    kind = work.grammar.columns[column]
    if (kind.signed and not is_whole(exponent)) or (kind.has_zero and exponent < 0):
        exponent = 1.0
    append_variable(tree, product, column, exponent, False)


@kernel
def _borrow(work: Workspace, tree: Tree, product: int) -> bool:
    """Multiply by what one of the lender's functions or sums acts on, if it has any."""
    lender, stream = work.lender, work.stream
    source = seen = 0
    for i in range(1, lender[0].length):
        if lender[i].op == PRODUCT and 1 < lender[i].length <= _MAX_BORROWED:
            inner = parent(lender, i) > 0
            if inner or chance(stream, 0.2):
                seen += 1
                source = i if below(stream, seen) == 0 else source
    if source == 0:
        return False
    group = parent(lender, source)
    power = 1.0 if chance(stream, 0.7) else random_exponent(work, False)
    several = lender[group].length > lender[source].length + 1 and group > 0
    if several and lender[group].length <= _MAX_BORROWED and chance(stream, 0.4):
        set_node(
            tree,
            insert(tree, product, subtree(lender, group)),
            SUM,
            power,
            False,
            lender[group].length,
        )
        return True
    rounded = chance(stream, 0.7)
    factor = source + 1
    while factor < end(lender, source):
        node = tree[insert(tree, product, subtree(lender, factor))]
        node.value *= power
        if rounded and node.free:
            node.value = nearest_whole(node.value)
            node.free = False
        factor = end(lender, factor)
    return True


@kernel
def add_monomial(work: Workspace, tree: Tree, product: int) -> None:
    if chance(work.stream, work.habits.borrowing) and _borrow(work, tree, product):
        return
    for _ in range(min(len(work.grammar.columns), 5)):
        add_variable(work, tree, product, random_exponent(work, False))
        if chance(work.stream, 0.5):
            break


@kernel
def some_value(work: Workspace, tree: Tree, product: int) -> float:
    """The value of a product's factors at a random row, or 1 if that is no use as a scale."""
    value = product_values(work, tree, product)[below(work.stream, work.sample.points)]
    return value if 1e-290 < abs(value) < 1e290 else 1.0


@kernel
def _add_peak(work: Workspace, tree: Tree, product: int) -> float:
    """Multiply by (x - x₀)**2, and return a coefficient that makes it 1 not far from x₀."""
    group = append(tree, product, SUM, 2.0, False)
    first = append(tree, group, PRODUCT, 1.0, False)
    add_variable(work, tree, first, 1.0)
    centre = some_value(work, tree, first)
    append(tree, group, PRODUCT, -centre, True)
    return log_uniform(work.stream, 1.0, 300.0) / abs(some_value(work, tree, product))


@kernel
def add_sum(work: Workspace, tree: Tree, product: int, exponent: float) -> int:
    """Multiply by a power of x ± y, x - x₀, 1 ± monomial or 1 + peak. Returns the last term."""
    stream = work.stream
    group = append(tree, product, SUM, exponent, False)
    first = append(tree, group, PRODUCT, 1.0, False)
    kind = below(stream, 3) if len(work.grammar.columns) > 1 else 1 + below(stream, 2)
    power = 2.0 if exponent != 2 and chance(stream, 0.25) else 1.0
    if kind < 2:
        add_variable(work, tree, first, power)
    second = append(tree, group, PRODUCT, 1.0, True)
    if kind == 0:
        add_variable(work, tree, second, power)
    elif kind == 2 and chance(stream, 0.12):
        tree[second].value = _add_peak(work, tree, second)
        return second
    elif kind == 2:
        add_monomial(work, tree, second)
    ratio = some_value(work, tree, first) / some_value(work, tree, second)
    if 0.03 < abs(ratio) < 30 and chance(stream, 0.8 if kind == 0 else 0.4):
        tree[second].value = -1.0 if chance(stream, 0.65 if kind == 0 else 0.5) else 1.0
    elif kind == 1 and chance(stream, 0.5):
        tree[second].value = -ratio
    else:
        tree[second].value = sign(stream) * ratio * log_uniform(stream, 0.05, 5.0)
    return second


@kernel
def calibrate(work: Workspace, tree: Tree, product: int, op: int) -> None:
    """Scale a function's operand to where the function bends, or keep the user's own units."""
    stream = work.stream
    value = abs(some_value(work, tree, product))
    if op in _BOUNDED:
        low, high = 0.05, 1.0
    elif op in (SIN, COS):
        low, high = 0.3, 40.0
    else:
        low, high = 0.1, 5.0
    if op in (LOG, POW):
        coefficient = 1.0
    elif low / 3 < value < high * 3 and chance(stream, 0.5):
        coefficient = _NATURAL[below(stream, len(_NATURAL))]
    else:
        coefficient = log_uniform(stream, low, high) / value
    tree[product].value = -coefficient if op == EXP and chance(stream, 0.75) else coefficient
    tree[product].free = True


@kernel
def add_function(work: Workspace, tree: Tree, product: int) -> int:
    """Multiply by a function of a monomial, a sum or both. Returns the operand's product."""
    stream, op = work.stream, random_function(work)
    squared = op != EXP and chance(stream, 0.15)
    group = append(tree, product, op, 2.0 if squared else 1.0, False)
    operand = append(tree, group, PRODUCT, 1.0, True)
    kind = below(stream, 10)
    if op == EXP and chance(stream, 0.12):
        tree[operand].value = -_add_peak(work, tree, operand)
        return operand
    if kind < 2:
        add_variable(work, tree, operand, 1.0)
    elif kind < 7 or kind == 9:
        add_monomial(work, tree, operand)
    if kind >= 7:
        add_sum(work, tree, operand, 2.0 if op == EXP and chance(stream, 0.5) else 1.0)
    calibrate(work, tree, operand, op)
    if is_binary(op):
        second = append(tree, group, PRODUCT, 1.0, True)
        if op == POW or chance(stream, 0.5):
            add_variable(work, tree, second, 1.0)
        calibrate(work, tree, second, op)
    elif op in (SIN, COS) and chance(stream, 0.25):
        append(tree, group, PRODUCT, 1.5 * sign(stream) * log_uniform(stream, 0.1, 1.0), True)
    return operand


@kernel
def add_saturation(work: Workspace, tree: Tree, product: int) -> int:
    """Multiply by a power of 1 ± c·f(…). Returns the function's operand."""
    group = append(tree, product, SUM, random_exponent(work, True), False)
    append(tree, group, PRODUCT, 1.0, False)
    term = append(tree, group, PRODUCT, 1.0, True)
    operand = add_function(work, tree, term)
    size = 1.0 if chance(work.stream, 0.6) else 1 / some_value(work, tree, term)
    tree[term].value = sign(work.stream) * size
    return operand


@kernel
def add_group(work: Workspace, tree: Tree, product: int) -> int:
    """Multiply by a random group, and return the product in it that matters most."""
    kind = below(work.stream, 10)
    if kind < 4:
        return add_sum(work, tree, product, random_exponent(work, True))
    return add_function(work, tree, product) if kind < 8 else add_saturation(work, tree, product)


@kernel
def speculate(work: Workspace, tree: Tree, product: int) -> None:
    """Free a product's exponents and offer it further variables, so that the fit can pick them."""
    columns = work.grammar.columns
    tree[product].free = True
    factor = product + 1
    while factor < end(tree, product):
        tree[factor].free = tree[factor].free or tree[factor].op == VARIABLE
        factor = end(tree, factor)
    offers = min(_MAX_SPECULATION, work.sample.rows // 3)
    for offer in range(min(len(work.columns), offers)):
        column = work.columns[offer] if len(work.columns) <= offers else random_column(work)
        if not columns[column].has_zero and not find_variable(tree, product, column):
            append_variable(tree, product, column, 0.0, True)
