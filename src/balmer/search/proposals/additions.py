"""Moves that add to a candidate, by pursuit or at random. Each returns the product that it made."""

import math

from balmer.evolution.chance import below, chance, log_uniform, sign, uniform
from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import is_windowed
from balmer.numeric.rows import row
from balmer.numeric.tape import EXP
from balmer.numeric.trees import (
    VARIABLE,
    Tree,
    copy_tree,
    count_children,
    end,
    insert,
    parent,
    remove,
    subtree,
)
from balmer.search.candidates.form import (
    PRODUCT,
    SUM,
    append,
    enclose,
    is_binary,
    is_whole,
)
from balmer.search.candidates.heads import INVERSE
from balmer.search.candidates.workspace import Workspace, target_column
from balmer.search.proposals.parts import (
    add_group,
    add_monomial,
    add_variable,
    allowed_exponent,
    calibrate,
    random_exponent,
    random_function,
    some_value,
    speculate,
)
from balmer.search.proposals.pursuit import multiply_by_power, pursue_power, pursue_product
from balmer.search.proposals.sites import (
    FACTORS,
    FAILED,
    GROUPS,
    PRODUCTS,
    SUMS,
    choose_head,
    enclose_terms,
    keep_size,
    pick,
    pick_product,
    pick_sum,
)

_OUTER_EXPONENTS = (-1.0, -1.0, -1.0, 1.0, 0.5, -0.5)


@kernel
def _pursue(work: Workspace, tree: Tree, probe: int) -> int:
    tree[probe].value = 0.0
    tree[probe].free = True
    return probe if pursue_product(work, tree, choose_head(work, tree), probe, 2) else FAILED


@kernel
def _new_term(work: Workspace, tree: Tree, group: int) -> int:
    """Add a term to a group: a constant, or a copy of one of its terms, perhaps less a factor."""
    if chance(work.stream, 0.55):
        return append(tree, group, PRODUCT, 1.0, True)
    term = group + 1
    for _ in range(below(work.stream, count_children(tree, group))):
        term = end(tree, term)
    copy_tree(work.spare, subtree(tree, term))
    factor = pick(work, work.spare, FACTORS)
    if factor and parent(work.spare, factor) == 0 and chance(work.stream, 0.5):
        remove(work.spare, factor)
    return insert(tree, group, work.spare)


@kernel
def pursue_term(work: Workspace, tree: Tree) -> int:
    return _pursue(work, tree, _new_term(work, tree, pick_sum(work, tree)))


@kernel
def pursue_correction(work: Workspace, tree: Tree) -> int:
    """Multiply a product by (1 + …)**q or exp(…), or turn one of its factors into a sum."""
    stream = work.stream
    factor = pick(work, tree, FACTORS)
    if factor and chance(stream, 0.3):
        enclose(tree, factor, end(tree, factor), PRODUCT)
        enclose(tree, factor, end(tree, factor), SUM)
        inner, group = tree[factor + 2], factor
        if chance(stream, 0.7):
            tree[group].value = inner.value
            inner.value = 1.0
            inner.free = False
        elif inner.value < 0:
            tree[group].value = -1.0
            inner.value *= -1
    elif work.grammar.functions[EXP] > 0 and chance(stream, 0.25):
        group = append(tree, pick_product(work, tree), EXP, 1.0, False)
    else:
        group = append(tree, pick_product(work, tree), SUM, random_exponent(work, True), False)
        append(tree, group, PRODUCT, 1.0, False)
    return _pursue(work, tree, append(tree, group, PRODUCT, 0.0, True))


@kernel
def pursue_factor(work: Workspace, tree: Tree) -> int:
    product = pick_product(work, tree)
    group = append(tree, product, EXP, 1.0, False)
    probe = append(tree, group, PRODUCT, 0.0, True)
    choice, power = pursue_power(work, tree, choose_head(work, tree), probe)
    remove(tree, group)
    if power == 0 or not abs(power) < 10:
        return FAILED
    multiply_by_power(work, tree, product, choice, power)
    tree[product].free = True
    return product


@kernel
def _clear_for_head(work: Workspace, tree: Tree) -> int:
    """Keep some factors of the first term, and give it an empty group that can serve as a head."""
    stream = work.stream
    tree[0].length = end(tree, 1)
    op = random_function(work) if chance(stream, 0.3) else SUM
    op = op if op != SUM and op != EXP and INVERSE[op] >= 0 else SUM
    share = uniform(stream) * (1.3 if op == SUM else 0.5)
    for i in range(end(tree, 1) - 1, 1, -1):
        node = tree[i]
        if parent(tree, i) == 1:
            sure = node.op == VARIABLE and is_whole(node.value) and not node.free
            if not chance(stream, share if sure else 0.15):
                remove(tree, i)
    tree[1].value = 1.0
    exponent = _OUTER_EXPONENTS[below(stream, len(_OUTER_EXPONENTS))] if op == SUM else 1.0
    exponent = allowed_exponent(work, exponent)
    if exponent != 1 and exponent != -1:
        tree[1].value = math.copysign(1.0, row(work.sample.data, ~target_column(work))[0])
    return append(tree, 1, op, exponent, False)


@kernel
def rebuild(work: Workspace, tree: Tree) -> int:
    """Build a group afresh, term by term.

    The group is the head, so this is sparse regression on x/y, y**2, cos(y) and the like. Windows
    allow no transform of the target, so there it is the root.
    """
    stream, group = work.stream, 0
    if is_windowed(work.fitter):
        tree[0].length = 1
    else:
        group = _clear_for_head(work, tree)
    if chance(stream, 0.7):
        append(tree, group, PRODUCT, 1.0, True)
    most_groups = 2 * below(stream, 2)
    for _ in range(int(log_uniform(stream, 1.0, 10.0))):
        probe = append(tree, group, PRODUCT, 0.0, True)
        if not pursue_product(work, tree, group, probe, most_groups):
            remove(tree, probe)
            break
    return group + 1 if tree[group].length > 1 else FAILED


@kernel
def _match_siblings(work: Workspace, tree: Tree, term: int) -> None:
    """Give a new term a size near that of its sum's first term."""
    first = parent(tree, term) + 1
    size = tree[first].value * some_value(work, tree, first) if first != term else 1.0
    share = sign(work.stream) * log_uniform(work.stream, 0.05, 2.0)
    tree[term].value = share * size / some_value(work, tree, term)
    tree[term].free = True


@kernel
def add_term(work: Workspace, tree: Tree) -> int:
    focus = term = _new_term(work, tree, pick_sum(work, tree))
    if chance(work.stream, 0.6):
        add_monomial(work, tree, term)
    if chance(work.stream, 0.4):
        focus = add_group(work, tree, term)
    _match_siblings(work, tree, term)
    return focus


@kernel
def add_factor(work: Workspace, tree: Tree) -> int:
    focus = product = pick_product(work, tree)
    before = some_value(work, tree, product)
    if chance(work.stream, 0.15):
        add_variable(work, tree, product, random_exponent(work, False))
    else:
        focus = add_group(work, tree, product)
    keep_size(work, tree, product, before)
    return focus


@kernel
def _graft(work: Workspace, tree: Tree, group: Tree) -> int:
    product = pick_product(work, tree)
    before = some_value(work, tree, product)
    factor = insert(tree, product, group)
    if chance(work.stream, 0.3):
        tree[factor].value = random_exponent(work, True)
    keep_size(work, tree, product, before)
    return product


@kernel
def cross(work: Workspace, tree: Tree) -> int:
    """Take a term, a group or a group's operand from the lender, or from the child itself."""
    stream, donor = work.stream, work.spare
    source = tree if chance(stream, 0.3) else work.lender
    group = pick(work, source, GROUPS)
    if group and chance(stream, 0.6):
        copy_tree(donor, subtree(source, group))
        if chance(stream, 0.35):
            op = SUM if chance(stream, 0.3) else random_function(work)
            donor[0].op = donor[0].op if is_binary(op) else op
        if chance(stream, 0.7):
            return _graft(work, tree, donor)
        term = append(tree, pick_sum(work, tree), PRODUCT, 1.0, True)
        insert(tree, term, donor)
    else:
        copy_tree(donor, subtree(source, pick(work, source, PRODUCTS)))
        term = insert(tree, pick_sum(work, tree), donor)
    if chance(stream, 0.6):
        return _pursue(work, tree, term)
    _match_siblings(work, tree, term)
    return term


@kernel
def _wrap_factor(work: Workspace, tree: Tree, factor: int, op: int) -> int:
    """Put a function around a factor, or around it and its siblings."""
    product = parent(tree, factor)
    before = some_value(work, tree, product)
    whole = chance(work.stream, 0.4)
    group = product + 1 if whole else factor
    stop = end(tree, product if whole else factor)
    enclose(tree, group, stop, PRODUCT)
    enclose(tree, group, stop + 1, op)
    calibrate(work, tree, group + 1, op)
    keep_size(work, tree, product, before)
    return group + 1


@kernel
def _raise_sum(work: Workspace, tree: Tree, group: int) -> int:
    """Raise a sum to a power and each term to its inverse, then pursue what that leaves out."""
    exponent = tree[group].value = random_exponent(work, True)
    term = group + 1
    while term < end(tree, group):
        node, stop = tree[term], end(tree, term)
        node.value = math.copysign(abs(node.value) ** (1 / exponent), node.value)
        node.free = True
        factor = term + 1
        while factor < stop:
            tree[factor].value /= exponent
            factor = end(tree, factor)
        term = stop
    return _pursue(work, tree, append(tree, group, PRODUCT, 0.0, True))


@kernel
def wrap(work: Workspace, tree: Tree) -> int:
    """Put a function or a power around a sum, or a function around factors."""
    stream = work.stream
    op = SUM if chance(stream, 0.4) else random_function(work)
    if is_binary(op):
        return FAILED
    factor = pick(work, tree, FACTORS)
    if factor and op != SUM and chance(stream, 0.4):
        return _wrap_factor(work, tree, factor, op)
    product = enclose_terms(tree, 0 if chance(stream, 0.7) else pick(work, tree, SUMS))
    group = product + 1
    if op == SUM:
        return _raise_sum(work, tree, group)
    tree[group].op = op
    if chance(stream, 0.6):
        operand = enclose_terms(tree, group)
        calibrate(work, tree, operand, op)
        keep_size(work, tree, product, some_value(work, tree, operand))
    return group + 1


@kernel
def free_monomial(work: Workspace, tree: Tree) -> int:
    product = pick(work, tree, PRODUCTS)
    if product != FAILED:
        speculate(work, tree, product)
    return product
