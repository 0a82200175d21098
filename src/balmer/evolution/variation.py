"""Changes to a plain tree, made in place."""

from balmer.evolution.chance import Stream, below, chance
from balmer.evolution.growth import Primitives, draw_leaf, draw_operator
from balmer.numeric.compiler import kernel
from balmer.numeric.tape import ARITY
from balmer.numeric.trees import Tree, copy_tree, replace, subtree

# Koza's weights for the root of a subtree: 0.9 for an operator and 0.1 for a leaf.
_LEAF_ODDS = 0.1 / 0.9
_POINT_RATE = 0.2


@kernel
def pick_root(stream: Stream, tree: Tree) -> int:
    i, length = 0, tree[0].length
    while length > 1:
        i = below(stream, length)
        if tree[i].op >= 0 or chance(stream, _LEAF_ODDS):
            break
    return i


@kernel
def pick_subtree(stream: Stream, tree: Tree) -> Tree:
    return subtree(tree, pick_root(stream, tree))


@kernel
def graft(stream: Stream, tree: Tree, donor: Tree) -> None:
    """Replace some subtree with `donor`, which lies outside the tree."""
    replace(tree, pick_root(stream, tree), donor)


@kernel
def enclose(stream: Stream, tree: Tree, outer: Tree) -> None:
    """Put `outer` above some node, in place of its own first operand. It is overwritten."""
    i = below(stream, tree[0].length)
    replace(outer, 1, subtree(tree, i))
    replace(tree, i, outer)


@kernel
def hoist(stream: Stream, tree: Tree, scratch: Tree) -> None:
    """Replace some subtree with one of its own subtrees."""
    i = pick_root(stream, tree)
    copy_tree(scratch, pick_subtree(stream, subtree(tree, i)))
    replace(tree, i, scratch)


@kernel
def mutate_points(primitives: Primitives, stream: Stream, tree: Tree) -> None:
    """Redraw a fifth of the nodes, each keeping its arity."""
    for i in range(tree[0].length):
        node = tree[i]
        if not chance(stream, _POINT_RATE):
            continue
        if node.op < 0:
            draw_leaf(primitives, stream, node)
        else:
            draw_operator(primitives, stream, node, ARITY[node.op])
