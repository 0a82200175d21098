"""Moves that shrink, alter or rearrange a candidate. Each returns the product that it changed."""

from balmer.evolution.chance import below, chance, log_uniform, normal
from balmer.numeric.compiler import kernel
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
from balmer.search.candidates.algebra import scale
from balmer.search.candidates.form import (
    MAX_NODES,
    PRODUCT,
    SUM,
    append,
    fingerprint,
    is_binary,
    move_child,
)
from balmer.search.candidates.workspace import Workspace
from balmer.search.proposals.parts import (
    random_column,
    random_exponent,
    random_function,
    some_value,
)
from balmer.search.proposals.sites import FACTORS, FAILED, GROUPS, PRODUCTS, SUMS, keep_size, pick


@kernel
def drop(work: Workspace, tree: Tree) -> int:
    i = 1 + below(work.stream, tree[0].length - 1)
    above = parent(tree, i)
    if tree[i].op == PRODUCT:
        if count_children(tree, above) == 1 or is_binary(tree[above].op):
            return FAILED
        remove(tree, i)
        return above + 1
    before = some_value(work, tree, above)
    remove(tree, i)
    keep_size(work, tree, above, before)
    return above


@kernel
def change(work: Workspace, tree: Tree) -> int:
    i = pick(work, tree, FACTORS)
    if i == 0:
        return FAILED
    node, product = tree[i], parent(tree, i)
    before = some_value(work, tree, product)
    if chance(work.stream, 0.4):
        node.value = random_exponent(work, node.op != VARIABLE)
    elif node.op == VARIABLE:
        node.column = random_column(work)
    else:
        op = SUM if chance(work.stream, 0.15) else random_function(work)
        if is_binary(op) and count_children(tree, i) != 2:
            return FAILED
        node.op = op
    keep_size(work, tree, product, before)
    return product


@kernel
def hoist(work: Workspace, tree: Tree) -> int:
    """Keep one group alone, or its operand."""
    group = pick(work, tree, GROUPS)
    if group == 0:
        return FAILED
    move_child(tree, group, work.spare)
    if chance(work.stream, 0.3):
        work.spare[0].op = SUM
    tree[0].length = 1
    insert(tree, append(tree, 0, PRODUCT, 1.0, True), work.spare)
    return 1


@kernel
def mutate_constant(work: Workspace, tree: Tree) -> int:
    """Gong's constant mutation, with a width relative to the constant, to leave a local minimum."""
    product = pick(work, tree, PRODUCTS)
    if parent(tree, product) == 0:
        return FAILED
    scale(tree, product, 1 + log_uniform(work.stream, 0.1, 3.0) * normal(work.stream), True)
    return product


@kernel
def multiply_out(work: Workspace, tree: Tree) -> int:
    """u·(a + b) becomes u·a + u·b."""
    group = pick(work, tree, SUMS)
    if group == 0 or tree[group].op != SUM or abs(tree[group].value - 1) > 0.3:
        return FAILED
    product = parent(tree, group)
    above, terms = parent(tree, product), count_children(tree, group)
    if is_binary(tree[above].op) or terms * tree[product].length > 2 * MAX_NODES:
        return FAILED
    inner = move_child(tree, group, work.trial)
    outer = move_child(tree, product, work.spare)
    term = 1
    while term < inner[0].length:
        product = insert(tree, above, outer)
        scale(tree, product, inner[term].value, inner[term].free)
        factor = term + 1
        while factor < end(inner, term):
            insert(tree, product, subtree(inner, factor))
            factor = end(inner, factor)
        term = end(inner, term)
    return product


@kernel
def factor_out(work: Workspace, tree: Tree) -> int:
    """u·a + u·b + c becomes u·(a + b) + c."""
    factor = pick(work, tree, FACTORS)
    if factor == 0:
        return FAILED
    above = parent(tree, parent(tree, factor))
    if is_binary(tree[above].op):
        return FAILED
    prints, common, gathered = work.prints, work.kept, work.trial
    fingerprint(tree, prints, True)
    copy_tree(common, subtree(tree, factor))
    tree[0].value = 1.0
    gathered[0] = tree[0]
    gathered[0].length = 1
    wanted = prints[factor]
    for i in range(end(tree, above) - 1, above, -1):
        if i >= tree[0].length or prints[i] != wanted or tree[i].op == PRODUCT:
            continue
        term = parent(tree, i)
        if parent(tree, term) == above and tree[i].value * common[0].value > 0:
            tree[i].value -= common[0].value
            tree[i].free = tree[i].free and tree[i].value != 0
            insert(gathered, 0, move_child(tree, term, work.spare))
            for gone in range(term, i):
                prints[gone] = 0
    product = append(tree, above, PRODUCT, 1.0, False)
    insert(tree, product, common)
    insert(tree, product, gathered)
    return product if count_children(gathered, 0) > 1 else FAILED
