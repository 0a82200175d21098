"""Matching pursuit at any place in a candidate.

A product with coefficient zero is put where something may be missing. Its Jacobian row says how
the fit would respond to anything multiplied into it, so a few dot products predict the gain of a
whole refit. Hundreds of parts from a bank are tried that way for the price of one fit.
"""

import math

from balmer.evolution.chance import below, chance
from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import DEPENDENT, observe, residual
from balmer.numeric.lanes import rowwise
from balmer.numeric.rows import Row, add_scaled, dot, multiply, reshape, row
from balmer.numeric.structs import copy_items
from balmer.numeric.tape import column, values
from balmer.numeric.trees import Tree, end, insert, subtree
from balmer.search.candidates.form import MAX_NODES, append_variable
from balmer.search.candidates.heads import read_back
from balmer.search.candidates.snapping import linearise
from balmer.search.candidates.workspace import BANK_ENTRIES, Workspace, log_column
from balmer.search.proposals.bank import MONOMIALS, entry_product, entry_values

_RESIDUAL, _RESPONSE, _TRIED = range(3)
_MAX_COLUMNS = 64
_MONOMIAL_SCAN, _PRODUCT_SCAN, _POWER_SCAN = 12, 96, 192  # bank entries
# The gain is a quotient of differences, which lose their digits below this share.
_NEW_DIRECTION = 1e-11

_divide = rowwise(lambda a, b: a / b)


@kernel
def _prepare(work: Workspace, tree: Tree, head: int, probe: int) -> int:
    """Store the probe's response, and an orthonormal basis of what a refit could do without it.

    Returns the size of the basis, or -1 if the candidate is not defined on the rows.
    """
    if tree[0].length > MAX_NODES:
        return -1
    work.probe = probe
    loss, count = linearise(work, tree, head)
    work.probe = 0
    if loss == math.inf or not 0 <= work.places[probe] < count:
        return -1
    read_back(work, tree, head)
    reshape(work.vectors, work.sample.data.length)
    jacobian, rest = work.fitter.jacobian, row(work.vectors, _RESIDUAL)
    copy_items(rest, residual(work.fitter))
    copy_items(row(work.vectors, _RESPONSE), row(jacobian, work.places[probe]))
    size = 0
    for index in range(count):
        vector = row(jacobian, index)
        before = dot(vector, vector)
        if index == work.places[probe] or not 0 < before < math.inf:
            continue
        for known in range(size):
            add_scaled(vector, vector, -dot(vector, row(jacobian, known)), row(jacobian, known))
        left = dot(vector, vector)
        if left > DEPENDENT * before:
            unit = row(jacobian, size)
            multiply(unit, vector, 1 / math.sqrt(left))
            add_scaled(rest, rest, -dot(rest, unit), unit)
            size += 1
    return size


@kernel
def _gain(work: Workspace, size: int) -> tuple[float, float]:
    """The loss that a step along the tried direction would remove, and the step's length."""
    direction = row(work.vectors, _TRIED)
    observe(work.fitter, direction)
    whole = left = dot(direction, direction)
    for known in range(size):
        left -= dot(direction, row(work.fitter.jacobian, known)) ** 2
    if not left > _NEW_DIRECTION * whole:
        return 0.0, 0.0
    along = dot(direction, row(work.vectors, _RESIDUAL))
    return along * along / left, along / left


@kernel
def _times_choice(work: Workspace, out: Row, choice: int, as_power: bool) -> None:
    """Multiply the response by a bank entry, or by a column (`~2j`) or its inverse (`~(2j+1)`)."""
    response, tape = row(work.vectors, _RESPONSE), work.fitter.tape
    if choice >= 0:
        multiply(out, response, entry_values(work, choice, as_power))
    elif as_power:
        multiply(out, response, values(tape, log_column(work, ~choice // 2)))
    elif ~choice % 2 == 0:
        multiply(out, response, values(tape, column(~choice // 2)))
    else:
        _divide(out, response, values(tape, column(~choice // 2)))


@kernel
def _scan(work: Workspace, size: int, groups: int, as_power: bool) -> tuple[int, float, float]:
    """The best of the columns, some monomials and that many groups, with its gain and its step."""
    columns, tried = len(work.columns), row(work.vectors, _TRIED)
    first_column, first_entry = below(work.stream, columns), below(work.stream, BANK_ENTRIES)
    ways = 2 if work.grammar.quotients and not as_power else 1
    monomials = 0 if as_power or columns == 1 else _MONOMIAL_SCAN
    best, best_gain, best_step = 0, 0.0, 0.0
    for turn in range(-ways * min(columns, _MAX_COLUMNS), monomials + groups):
        if turn < 0:
            choice = ~(2 * work.columns[(first_column + ~turn // ways) % columns] + ~turn % ways)
        elif turn < monomials:
            choice = (first_entry + turn) % MONOMIALS
        else:
            choice = MONOMIALS + (first_entry + turn) % (BANK_ENTRIES - MONOMIALS)
        _times_choice(work, tried, choice, as_power)
        gain, step = _gain(work, size)
        if gain > best_gain:
            best, best_gain, best_step = choice, gain, step
    return best, best_gain, best_step


@kernel
def _multiply_in(work: Workspace, tree: Tree, product: int, choice: int, power: float) -> None:
    if choice < 0:
        append_variable(tree, product, ~choice // 2, -power if ~choice % 2 else power, False)
        return
    entry, factor = entry_product(work, choice), 1
    while factor < entry[0].length:
        tree[insert(tree, product, subtree(entry, factor))].value *= power
        factor = end(entry, factor)


@kernel
def pursue_product(work: Workspace, tree: Tree, head: int, probe: int, most_groups: int) -> bool:
    """Multiply factors into the probe while each raises the gain, and set its coefficient."""
    size = _prepare(work, tree, head, probe)
    if size < 0:
        return False
    response = row(work.vectors, _RESPONSE)
    copy_items(row(work.vectors, _TRIED), response)
    gain, step = _gain(work, size)
    if chance(work.stream, 0.5):
        gain = 0.0
    groups = 0
    for turn in range(6):
        entries = 0
        if groups < most_groups and turn < 3 and chance(work.stream, 0.25):
            entries = _PRODUCT_SCAN
        choice, better, better_step = _scan(work, size, entries, False)
        if not better > 1.05 * gain:
            break
        gain, step = better, better_step
        groups += choice >= MONOMIALS
        _times_choice(work, response, choice, False)
        _multiply_in(work, tree, probe, choice, 1.0)
    tree[probe].value = step
    return gain > 0


@kernel
def pursue_power(work: Workspace, tree: Tree, head: int, probe: int) -> tuple[int, float]:
    """For a probe inside an exponential: the part whose power would help most, and that power."""
    size = _prepare(work, tree, head, probe)
    if size < 0:
        return 0, 0.0
    choice, _, step = _scan(work, size, _POWER_SCAN, True)
    return choice, step


@kernel
def multiply_by_power(work: Workspace, tree: Tree, product: int, choice: int, power: float) -> None:
    """Multiply a product by the outcome of `pursue_power`, with its exponents free."""
    factor = end(tree, product)
    _multiply_in(work, tree, product, choice, power)
    while factor < end(tree, product):
        tree[factor].free = True
        factor = end(tree, factor)
