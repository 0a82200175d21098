"""Make a child: copy a parent, apply a move, free some numbers and choose a head."""

from balmer.evolution.chance import below, chance
from balmer.numeric.compiler import kernel
from balmer.numeric.tape import EXP
from balmer.numeric.trees import VARIABLE, Tree, copy_tree, end, parent
from balmer.search import habits
from balmer.search.algebra import normalise
from balmer.search.form import MAX_NODES, PRODUCT, SUM, formula_size, is_whole
from balmer.search.heads import LOGARITHMIC
from balmer.search.proposals.additions import (
    add_factor,
    add_term,
    cross,
    pursue_correction,
    pursue_factor,
    pursue_term,
    rebuild,
    wrap,
)
from balmer.search.proposals.edits import (
    change,
    drop,
    factor_out,
    hoist,
    multiply_out,
    mutate_constant,
)
from balmer.search.proposals.parts import speculate
from balmer.search.proposals.sites import FAILED, PRODUCTS, choose_head, pick
from balmer.search.workspace import Workspace

UNFIT = -1

# Tightening may still bring a child this many nodes over the limit back under it.
_SIZE_GRACE = 4


@kernel
def _apply(work: Workspace, tree: Tree, mate: Tree, move: int) -> int:
    """Returns the position of the product that the move changed or made, or `FAILED`."""
    if move == habits.PURSUE_TERM:
        return pursue_term(work, tree)
    if move == habits.PURSUE_CORRECTION:
        return pursue_correction(work, tree)
    if move == habits.PURSUE_POWER:
        return pursue_factor(work, tree)
    if move == habits.ADD_TERM:
        return add_term(work, tree)
    if move == habits.ADD_FACTOR:
        return add_factor(work, tree)
    if move == habits.REBUILD:
        return rebuild(work, tree)
    if move == habits.CROSS:
        return cross(work, tree, mate)
    if move == habits.DROP:
        return drop(work, tree)
    if move == habits.CHANGE:
        return change(work, tree)
    if move == habits.WRAP:
        return wrap(work, tree)
    if move == habits.HOIST:
        return hoist(work, tree)
    if move == habits.MUTATE_CONSTANT:
        return mutate_constant(work, tree)
    if move == habits.FREE_MONOMIAL:
        return pick(work, tree, PRODUCTS)
    if move == habits.MULTIPLY_OUT:
        return multiply_out(work, tree)
    return factor_out(work, tree)


@kernel
def _loosen(work: Workspace, tree: Tree) -> None:
    """Free numbers that were snapped for the parent: the odd ones always, the rest by degrees."""
    level = below(work.stream, 4)
    for i in range(1, tree[0].length):
        node = tree[i]
        if node.op == PRODUCT:
            above = parent(tree, i)
            needed = 0 if above == 0 or abs(node.value) != 1 else 2 if tree[above].op == SUM else 1
            node.free = node.free or level >= needed
        elif node.op != EXP:
            doubt = 0.0 if is_whole(node.value) else 0.5 if abs(node.value) == 0.5 else 1.0
            node.free = node.free or chance(work.stream, max(doubt, 0.5 * (level == 3)))


@kernel
def _free_powers(work: Workspace, tree: Tree) -> None:
    """Under the logarithmic head the outer exponents are solved, so they may as well be free."""
    if chance(work.stream, 0.8):
        speculate(work, tree, 1)
    factor = 2
    while factor < end(tree, 1):
        node = tree[factor]
        if node.op != EXP and (node.op == VARIABLE or chance(work.stream, 0.7)):
            node.free = True
        factor = end(tree, factor)


@kernel
def make_child(work: Workspace, first: Tree, mate: Tree, move: int) -> int:
    """Leave a child of `first` in the workspace, and return its head or `UNFIT`.

    New parts may borrow from the mate, which can be the same tree.
    """
    stream, child = work.stream, work.child
    copy_tree(child, first)
    copy_tree(work.lender, mate)
    adds = move <= habits.ADD_FACTOR
    if (adds or move == habits.CROSS) and chance(stream, work.habits.replacement):
        drop(work, child)
        normalise(work, child)
    focus = _apply(work, child, mate, move) if child[0].length <= MAX_NODES else FAILED
    if focus == FAILED or child[0].length > 2 * MAX_NODES:
        return UNFIT
    if move == habits.FREE_MONOMIAL or (adds and chance(stream, work.habits.speculation)):
        speculate(work, child, focus)
    _loosen(work, child)
    normalise(work, child)
    head = choose_head(work, child)
    if head == LOGARITHMIC:
        _free_powers(work, child)
    small = formula_size(child, 0.5) <= work.grammar.max_size + _SIZE_GRACE
    return head if small and child[0].length <= MAX_NODES else UNFIT
