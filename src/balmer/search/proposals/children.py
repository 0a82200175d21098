"""Make a child: copy a parent, apply a move, free some numbers and choose a head."""

from balmer.evolution.chance import below, chance
from balmer.numeric.compiler import kernel
from balmer.numeric.tape import EXP
from balmer.numeric.trees import VARIABLE, Tree, copy_tree, end, parent
from balmer.search.candidates.algebra import normalise
from balmer.search.candidates.form import MAX_NODES, PRODUCT, SUM, formula_size, is_whole
from balmer.search.candidates.heads import LOGARITHMIC
from balmer.search.candidates.workspace import Workspace
from balmer.search.proposals.edits import (
    drop,
)
from balmer.search.proposals.moves import ADDS, CROSS, apply_move
from balmer.search.proposals.parts import speculate
from balmer.search.proposals.sites import FAILED, choose_head

UNFIT = -1

# Tightening may still bring a child this many nodes over the limit back under it.
_SIZE_GRACE = 4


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
    if (ADDS[move] or move == CROSS) and chance(stream, work.habits.replacement):
        drop(work, child)
        normalise(work, child)
    focus = apply_move(work, child, move) if child[0].length <= MAX_NODES else FAILED
    if focus == FAILED or child[0].length > 2 * MAX_NODES:
        return UNFIT
    if ADDS[move] and chance(stream, work.habits.speculation):
        speculate(work, child, focus)
    _loosen(work, child)
    normalise(work, child)
    head = choose_head(work, child)
    if head == LOGARITHMIC:
        _free_powers(work, child)
    small = formula_size(child, 0.5) <= work.grammar.max_size + _SIZE_GRACE
    return head if small and child[0].length <= MAX_NODES else UNFIT
