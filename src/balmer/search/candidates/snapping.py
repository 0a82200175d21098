"""Tighten a fitted candidate: drop spare parts and snap numbers to exact values.

The Jacobian predicts what fixing a number costs in misfit once the others have adapted. Fixes that
save more than they cost are made together, and kept if a refit confirms a shorter description.
"""

import math

from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import differentiate, observe, weights
from balmer.numeric.lanes import WIDTH
from balmer.numeric.rows import Row, add_scaled, dot, fill, multiply, row
from balmer.numeric.structs import window
from balmer.numeric.tape import EXP, MAX_SLOTS, values
from balmer.numeric.trees import VARIABLE, Tree, copy_tree, end, parent
from balmer.search.candidates.algebra import normalise
from balmer.search.candidates.form import MAX_NODES, PRODUCT, has_free_exponent
from balmer.search.candidates.heads import (
    DIRECT,
    LOGARITHMIC,
    UNPLACED,
    fit,
    load,
    placed_value,
    read_back,
)
from balmer.search.candidates.prices import (
    LOSS_FLOOR,
    description_length,
    exact_coefficient,
    exact_exponent,
    in_grammar,
    number_price,
    structure_price,
)
from balmer.search.candidates.workspace import Workspace

_RIDGE = 1e-13
_MAX_ROUNDS = 24
# Predictions from a Gram matrix hold to about this loss. Below it, the refit decides.
_TRUSTED_LOSS = 1e-13
# What a number that the operators cannot leave free pays for staying so.
_FORCED = 1e15


@kernel
def linearise(work: Workspace, tree: Tree, head: int) -> tuple[float, int]:
    """Fill a Jacobian row for every free number, slots first. Returns the loss and their count."""
    fitter = work.fitter
    loss = load(work, tree, head)
    if loss == math.inf:
        return loss, 0
    differentiate(fitter, work.places[work.probe])
    count = fitter.tape.slots
    for i in range(1, tree[0].length):
        place = work.places[i]
        if place == UNPLACED:
            continue
        index = place
        if place < 0:
            index = count
            count += 1
            term = values(fitter.tape, fitter.terms[~place].operand)
            multiply(row(fitter.jacobian, index), term, weights(fitter))
            observe(fitter, row(fitter.jacobian, index))
        work.owners[index] = i
        work.numbers[index] = placed_value(work, place)
    return loss, count


@kernel
def _line(work: Workspace, index: int, count: int) -> Row:
    """A row of the inverse Gram matrix, padded for SIMD."""
    width = (count + WIDTH - 1) // WIDTH * WIDTH
    return window(work.fitter.gram, index * width, width)


@kernel
def _invert_gram(work: Workspace, count: int) -> None:
    """Invert the Gram matrix of the unit Jacobian rows by Gauss-Jordan, and keep their `scales`."""
    jacobian, scales = work.fitter.jacobian, work.fitter.scales
    for i in range(count):
        fill(_line(work, i, count), 0.0)
        length = dot(row(jacobian, i), row(jacobian, i))
        scales[i] = 1 / math.sqrt(length) if 1e-300 < length < math.inf else 0.0
        _line(work, i, count)[i] = 1 + _RIDGE
        for j in range(i):
            if scales[i] > 0 and scales[j] > 0:
                cosine = dot(row(jacobian, i), row(jacobian, j)) * scales[i] * scales[j]
                _line(work, i, count)[j] = _line(work, j, count)[i] = cosine
    for k in range(count):
        pivot_line = _line(work, k, count)
        inverse = 1 / max(pivot_line[k], _RIDGE)
        multiply(pivot_line, pivot_line, inverse)
        for i in range(count):
            if i != k:
                line = _line(work, i, count)
                share = line[k]
                add_scaled(line, line, -share, pivot_line)
                line[k] = -share * inverse
        pivot_line[k] = inverse


@kernel
def _best_fix(work: Workspace, tree: Tree, index: int, variance: float) -> tuple[float, float]:
    """The best exact value for a free number with this variance, and the nats that it saves."""
    i, value = work.owners[index], work.numbers[index]
    node, price = tree[i], work.prices[index]
    exact, cost = 0.0, value * value / (2 * variance) if variance < math.inf else 0.0
    for below in range(i, end(tree, i)):
        cost -= structure_price(work, tree, below) + (below > i)
    above = parent(tree, i)
    if (
        above > 0
        and tree[above].op != EXP
        and node.op == PRODUCT
        and end(tree, above) == above + 1 + node.length
    ):
        # No straight line predicts what a function does as its whole operand goes to zero.
        cost = math.inf
    if node.op != PRODUCT:
        price += 0.0 if work.grammar.powers else _FORCED
        signed = node.op == VARIABLE and work.grammar.columns[node.column].signed
        other, other_cost = exact_exponent(work, value, variance, signed, min(price, cost))
    elif has_free_exponent(tree, i):
        other, other_cost = value, math.inf
    else:
        other, other_cost = exact_coefficient(value, variance, min(price, cost))
    if other_cost < cost:
        exact, cost = other, other_cost
    return exact, price - cost


@kernel
def _snap(work: Workspace, tree: Tree, head: int, most: int) -> tuple[int, int]:
    """Fix up to `most` numbers. Returns how many, and the node of the first."""
    loss, count = linearise(work, tree, head)
    fitter, rows = work.fitter, work.sample.rows
    for index in range(count):
        i = work.owners[index]
        work.prices[index] = number_price(work, tree, i, head, max(loss, LOSS_FLOOR) / rows)
        work.snapped[index] = math.nan
    _invert_gram(work, count)
    noise = max(loss, _TRUSTED_LOSS) / max(rows - count, 1)
    fixed = first = 0
    while fixed < most:
        chosen, chosen_value, best = -1, 0.0, 0.0
        for index in range(count):
            i = work.owners[index]
            intercept = head == LOGARITHMIC and i == 1
            if intercept or work.refused[i] or not math.isnan(work.snapped[index]):
                continue
            spread = max(_line(work, index, count)[index], 1.0) * fitter.scales[index] ** 2
            exact, saving = _best_fix(work, tree, index, noise * spread if spread > 0 else math.inf)
            if saving > best:
                chosen, chosen_value, best = index, exact, saving
        if chosen < 0:
            break
        _condition(work, count, chosen, chosen_value)
        first = first if fixed else work.owners[chosen]
        fixed += 1
    for index in range(count):
        place = work.places[work.owners[index]]
        if place >= 0:
            fitter.tape.constants[place] = work.numbers[index]
        else:
            fitter.terms[~place].coefficient = work.numbers[index]
    read_back(work, tree, head)
    for index in range(count):
        if not math.isnan(work.snapped[index]):
            tree[work.owners[index]].value = work.snapped[index]
            tree[work.owners[index]].free = False
    return fixed, first


@kernel
def _condition(work: Workspace, count: int, chosen: int, value: float) -> None:
    """Fix one number: move the others to make up for it, and narrow their covariance."""
    scales, line = work.fitter.scales, _line(work, chosen, count)
    work.snapped[chosen] = value
    if scales[chosen] > 0:
        change = (value - work.numbers[chosen]) / scales[chosen]
        for i in range(count):
            if math.isnan(work.snapped[i]):
                share = line[i] / max(line[chosen], 1.0)
                work.numbers[i] += share * change * scales[i]
                add_scaled(_line(work, i, count), _line(work, i, count), -share, line)
    work.numbers[chosen] = value


@kernel
def _forget_refusals(work: Workspace, tree: Tree) -> None:
    for i in range(tree[0].length):
        work.refused[i] = False


@kernel
def tighten(work: Workspace, tree: Tree, head: int, loss: float, patience: int) -> float:
    """Shorten the tree just fitted, until `patience` refits have failed.

    Returns its description length, and leaves its loss in the workspace. The tree may change form,
    so only `DIRECT` and `LOGARITHMIC` serve as heads.
    """
    best, trial = description_length(work, tree, head, loss), work.trial
    work.loss = loss
    most = MAX_SLOTS
    _forget_refusals(work, tree)
    for _ in range(_MAX_ROUNDS):
        copy_tree(trial, tree)
        fixed, first = _snap(work, trial, head, most)
        if fixed == 0:
            break
        normalise(work, trial)
        length = math.inf
        trial_head = head if end(trial, 1) == trial[0].length else DIRECT
        if trial[0].length <= MAX_NODES:
            loss = fit(work, trial, trial_head)
            length = description_length(work, trial, trial_head, loss)
        if length < best or (length < math.inf and not in_grammar(work, tree)):
            copy_tree(tree, trial)
            best, head, work.loss = length, trial_head, loss
            _forget_refusals(work, tree)
        else:
            patience -= 1
            if patience == 0:
                break
            most = (fixed + 1) // 2
            work.refused[first] = fixed == 1
    return best
