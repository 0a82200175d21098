"""Tighten a fitted candidate: drop spare parts and snap numbers to exact values.

The Jacobian predicts what fixing a number costs in misfit once the others have adapted. Fixes that
save more than they cost are made together, and kept if a refit confirms a shorter description.
"""

import math

from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import differentiate, weights
from balmer.numeric.rows import dot, factor_cholesky, multiply, row, solve_cholesky
from balmer.numeric.structs import window
from balmer.numeric.tape import EXP, MAX_SLOTS, values
from balmer.numeric.trees import VARIABLE, Tree, copy_tree, end, parent
from balmer.search.algebra import normalise
from balmer.search.form import MAX_NODES, PRODUCT, has_free_exponent
from balmer.search.heads import LOGARITHMIC, UNPLACED, fit, load, placed_value, read_back
from balmer.search.prices import (
    LOSS_FLOOR,
    description_length,
    exact_coefficient,
    exact_exponent,
    number_price,
    structure_price,
)
from balmer.search.workspace import Workspace

_RIDGE = 1e-13
# Predictions from a Gram matrix hold to about this loss. Below it, the refit decides.
_TRUSTED_LOSS = 1e-13
# What a number that the operators cannot leave free pays for staying so.
_FORCED = 1e30


@kernel
def linearise(work: Workspace, tree: Tree, head: int) -> tuple[float, int]:
    """Fill a Jacobian row for every free number, slots first. Returns the loss and their count."""
    fitter = work.fitter
    loss = load(work, tree, head)
    if loss == math.inf:
        return loss, 0
    differentiate(fitter)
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
        work.owners[index] = i
        work.numbers[index] = placed_value(work, place)
    return loss, count


@kernel
def _invert_gram(work: Workspace, count: int) -> None:
    """Leave the inverse Gram matrix of the unit Jacobian rows in `gram`, and their `scales`."""
    fitter = work.fitter
    gram, scales = fitter.gram, fitter.scales
    for i in range(count):
        length = dot(row(fitter.jacobian, i), row(fitter.jacobian, i))
        scales[i] = 1 / math.sqrt(length) if 1e-300 < length < math.inf else 0.0
        for j in range(i + 1):
            scale = scales[i] * scales[j]
            product = dot(row(fitter.jacobian, i), row(fitter.jacobian, j))
            gram[i * count + j] = product * scale if scale > 0 else 0.0
    factor_cholesky(gram, count, fitter.factor, _RIDGE)
    for i in range(count):
        unit = window(gram, i * count, count)
        for j in range(count):
            unit[j] = 1.0 if i == j else 0.0
        solve_cholesky(fitter.factor, count, unit)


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
        signed = node.op == VARIABLE and work.grammar.columns[node.column].signed
        other, other_cost = exact_exponent(work, value, variance, signed)
        price += _FORCED if not work.grammar.powers else 0.0
    elif has_free_exponent(tree, i):
        other, other_cost = value, math.inf
    else:
        other, other_cost = exact_coefficient(value, variance, price)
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
    inverse, scales = fitter.gram, fitter.scales
    fixed = first = 0
    while fixed < most:
        chosen, chosen_value, best = -1, 0.0, 0.0
        for index in range(count):
            i = work.owners[index]
            intercept = head == LOGARITHMIC and i == 1
            if intercept or work.refused[i] or not math.isnan(work.snapped[index]):
                continue
            spread = max(inverse[index * count + index], 1.0) * scales[index] ** 2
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
    inverse, scales, line = work.fitter.gram, work.fitter.scales, work.fitter.step
    work.snapped[chosen] = value
    if scales[chosen] > 0:
        pivot = max(inverse[chosen * count + chosen], 1.0)
        change = (value - work.numbers[chosen]) / scales[chosen]
        for i in range(count):
            line[i] = inverse[chosen * count + i]
        for i in range(count):
            share = line[i] / pivot
            if math.isnan(work.snapped[i]):
                work.numbers[i] += share * change * scales[i]
            for j in range(count):
                inverse[i * count + j] -= share * line[j]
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
    while patience > 0:
        copy_tree(trial, tree)
        fixed, first = _snap(work, trial, head, most)
        if fixed == 0:
            break
        normalise(work, trial)
        length = math.inf
        trial_head = head if end(trial, 1) == trial[0].length else 0
        if trial[0].length <= MAX_NODES:
            loss = fit(work, trial, trial_head)
            length = description_length(work, trial, trial_head, loss)
        if length < best or (not work.grammar.powers and length < math.inf):
            copy_tree(tree, trial)
            best, head, work.loss = length, trial_head, loss
            _forget_refusals(work, tree)
        else:
            patience -= 1
            most = (fixed + 1) // 2
            work.refused[first] = fixed == 1
    return best
