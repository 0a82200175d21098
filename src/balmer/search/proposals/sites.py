"""Where in a candidate a move acts, and the steps that several moves share."""

from balmer.evolution.chance import below, chance
from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import is_windowed
from balmer.numeric.trees import (
    Tree,
    count_children,
    end,
)
from balmer.search.candidates.algebra import scale
from balmer.search.candidates.form import (
    PRODUCT,
    SUM,
    enclose,
    is_group,
    is_open_sum,
)
from balmer.search.candidates.heads import DIRECT, LOGARITHMIC
from balmer.search.candidates.workspace import Workspace
from balmer.search.proposals.parts import (
    some_value,
)

# In place of the position that a move returns. No product stands at the root.
FAILED = 0
PRODUCTS, FACTORS, GROUPS, SUMS = range(4)


@kernel
def pick(work: Workspace, tree: Tree, kind: int) -> int:
    """A random node of that kind below the root, or 0 if there is none."""
    chosen = seen = 0
    for i in range(1, tree[0].length):
        op = tree[i].op
        if kind == PRODUCTS:
            matches = op == PRODUCT
        elif kind == FACTORS:
            matches = op != PRODUCT
        else:
            matches = is_group(op) if kind == GROUPS else is_open_sum(op)
        if matches:
            seen += 1
            if below(work.stream, seen) == 0:
                chosen = i
    return chosen


@kernel
def pick_sum(work: Workspace, tree: Tree) -> int:
    return 0 if chance(work.stream, 0.35) else pick(work, tree, SUMS)


@kernel
def enclose_terms(tree: Tree, group: int) -> int:
    """Make a group's terms one product with one factor, their sum. Returns the product."""
    enclose(tree, group + 1, end(tree, group), SUM)
    enclose(tree, group + 1, end(tree, group), PRODUCT)
    tree[group + 1].free = True
    return group + 1


@kernel
def pick_product(work: Workspace, tree: Tree) -> int:
    """A product to multiply: often the whole candidate, made one product if it is a sum."""
    if chance(work.stream, 0.6):
        return pick(work, tree, PRODUCTS)
    group = 0 if chance(work.stream, 0.8) else pick(work, tree, SUMS)
    return group + 1 if count_children(tree, group) == 1 else enclose_terms(tree, group)


@kernel
def keep_size(work: Workspace, tree: Tree, product: int, before: float) -> None:
    """Rescale a changed product towards the size that its factors had before."""
    scale(tree, product, abs(before / some_value(work, tree, product)), True)


@kernel
def choose_head(work: Workspace, tree: Tree) -> int:
    single = end(tree, 1) == tree[0].length and not is_windowed(work.fitter)
    return LOGARITHMIC if single and chance(work.stream, work.habits.logarithmic) else DIRECT
