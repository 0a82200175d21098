"""Formulas as flat arrays, for compiled code.

Nodes stand in prefix order and know their subtree's length. So a subtree is a tree, its first
child is the next node, and a node's next sibling starts where its subtree ends.
"""

import ctypes
from collections.abc import Iterator
from typing import Annotated, Any

from balmer.formula.operators import OPCODES, OPERATORS
from balmer.formula.tree import Call, Constant, Formula, Variable, fold
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, copy_items, struct, window

# A node's `op` is one of these, or a position in the operator table.
VARIABLE, NUMBER = -1, -2


@struct
class Node(Struct):
    value: float
    column: Annotated[int, ctypes.c_int32]
    length: Annotated[int, ctypes.c_int16]
    op: Annotated[int, ctypes.c_int8]
    free: bool


Tree = Array[Node]


def pack(formula: Formula) -> Any:
    """The nodes of a formula, as a ctypes array."""
    nodes = fold(
        formula,
        lambda leaf: [Node(0.0, leaf.column, 1, VARIABLE, False)],
        lambda leaf: [Node(leaf.value, 0, 1, NUMBER, leaf.free)],
        lambda operator, operands: [
            Node(0.0, 0, 1 + sum(map(len, operands)), OPCODES[operator.name], False),
            *(node for operand in operands for node in operand),
        ],
    )
    return (Node * len(nodes))(*nodes)


def unpack(tree: Any) -> Formula:
    def read(nodes: Iterator[Node]) -> Formula:
        node = next(nodes)
        if node.op == VARIABLE:
            return Variable(node.column)
        if node.op == NUMBER:
            return Constant(node.value, node.free)
        operator = OPERATORS[node.op]
        return Call(operator, tuple(read(nodes) for _ in range(operator.arity)))

    return read(iter(tree))


@kernel
def end(tree: Tree, i: int) -> int:
    """The position just past the subtree at `i`."""
    return i + tree[i].length


@kernel
def subtree(tree: Tree, i: int) -> Tree:
    return window(tree, i, tree[i].length)


@kernel
def copy_tree(target: Tree, source: Tree) -> None:
    copy_items(target, subtree(source, 0))


@kernel
def parent(tree: Tree, i: int) -> int:
    above = i - 1
    while end(tree, above) <= i:
        above -= 1
    return above


@kernel
def count_children(tree: Tree, i: int) -> int:
    count, child = 0, i + 1
    while child < end(tree, i):
        count += 1
        child = end(tree, child)
    return count


@kernel
def resize(tree: Tree, within: int, at: int, change: int) -> None:
    """Open room for `change` nodes at `at`, or close it if negative, below the node `within`."""
    moved = at - min(change, 0)
    tail = tree[0].length - moved
    copy_items(window(tree, moved + change, tail), window(tree, moved, tail))
    for above in range(within + 1):
        if end(tree, above) > within:
            tree[above].length += change


@kernel
def insert(tree: Tree, within: int, donor: Tree) -> int:
    """Copy `donor`, which lies outside the tree, in as the last child of `within`."""
    at = end(tree, within)
    resize(tree, within, at, donor[0].length)
    copy_tree(window(tree, at, donor[0].length), donor)
    return at


@kernel
def remove(tree: Tree, i: int) -> None:
    resize(tree, parent(tree, i), i, -tree[i].length)


@kernel
def replace(tree: Tree, i: int, donor: Tree) -> None:
    """Put a copy of `donor`, which lies outside the tree, in place of the subtree at `i`."""
    if i > 0:
        resize(tree, parent(tree, i), i, donor[0].length - tree[i].length)
    copy_tree(window(tree, i, donor[0].length), donor)
