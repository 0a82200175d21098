"""The normal form of candidates: sums of products of powers.

    group   = f(product + product + …)      f is a function, or nothing for a plain `SUM`
    product = coefficient · factor · factor · …
    factor  = variable ** exponent  or  group ** exponent

The root is a `SUM`. Every other node holds one number, its coefficient or its exponent, which is
either free or fixed. A monomial is a product of variables, and a constant is a product of nothing.
A function of two operands is a group of exactly two products.
"""

import numpy as np

from balmer.evolution.chance import scramble
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, copy_items, window
from balmer.numeric.tape import ARITY
from balmer.numeric.trees import NUMBER, VARIABLE, Tree, count_children, end, parent, resize

PRODUCT, SUM = NUMBER, -3

MAX_NODES = 64
# A draft may hold a parent, copies of its parts and a donor, before it is tidied and measured.
DRAFT_NODES = 4 * MAX_NODES
MAX_SIZE = 100


@kernel
def is_group(op: int) -> bool:
    return op >= 0 or op == SUM


@kernel
def is_binary(op: int) -> bool:
    return op >= 0 and ARITY[op] == 2


@kernel
def is_open_sum(op: int) -> bool:
    """Whether a node may take any number of terms."""
    return is_group(op) and not is_binary(op)


@kernel
def is_whole(value: float) -> bool:
    return value == np.floor(value)


@kernel
def nearest_whole(value: float) -> float:
    return np.floor(value + 0.5)


@kernel
def set_node(tree: Tree, i: int, op: int, value: float, free: bool, length: int) -> None:
    node = tree[i]
    node.op = op
    node.value = value
    node.free = free
    node.length = length
    node.column = 0


@kernel
def append(tree: Tree, within: int, op: int, value: float, free: bool) -> int:
    """Give `within` a new last child, and return its position."""
    at = end(tree, within)
    resize(tree, within, at, 1)
    set_node(tree, at, op, value, free, 1)
    return at


@kernel
def append_variable(tree: Tree, product: int, column: int, exponent: float, free: bool) -> None:
    tree[append(tree, product, VARIABLE, exponent, free)].column = column


@kernel
def enclose(tree: Tree, first: int, stop: int, op: int) -> None:
    """Put the siblings from `first` to `stop` below a new node, with the fixed value 1."""
    resize(tree, parent(tree, first), first, 1)
    set_node(tree, first, op, 1.0, False, stop - first + 1)


@kernel
def dissolve(tree: Tree, i: int) -> None:
    """Remove a node and hand its children to its parent."""
    resize(tree, parent(tree, i), i, -1)


@kernel
def find_variable(tree: Tree, product: int, column: int) -> int:
    """The position of that column among the product's factors, or 0."""
    factor = product + 1
    while factor < end(tree, product):
        if tree[factor].op == VARIABLE and tree[factor].column == column:
            return factor
        factor = end(tree, factor)
    return 0


@kernel
def has_free_exponent(tree: Tree, product: int) -> bool:
    factor = product + 1
    while factor < end(tree, product):
        if tree[factor].free:
            return True
        factor = end(tree, factor)
    return False


@kernel
def _digits(value: float) -> int:
    """A word that is equal for values that agree to about seven digits."""
    return ((int(np.float64(value).view(np.int64)) >> 28) + 1) >> 1


@kernel
def fingerprint(tree: Tree, prints: Array[int], with_free_values: bool) -> None:
    """Hash each node's contents, whatever their order, but not its own number."""
    for i in range(tree[0].length - 1, -1, -1):
        total = 64 * tree[i].column + tree[i].op + 8
        child = i + 1
        while child < end(tree, i):
            node = tree[child]
            number = 1 if node.free and not with_free_values else _digits(node.value)
            place = child - i if is_binary(tree[i].op) else 0
            total += scramble(prints[child] + 977 * number + place)
            child = end(tree, child)
        prints[i] = scramble(total)


@kernel
def formula_size(tree: Tree, slack: float) -> int:
    """The number of nodes in the formula as it is printed.

    A free exponent within `slack` of 0 or ±1 counts as if it had been snapped there.
    """
    size = count_children(tree, 0) - 1
    for i in range(1, tree[0].length):
        node = tree[i]
        magnitude, near = abs(node.value), slack if node.free else 0.0
        if node.op == PRODUCT:
            plain = magnitude == 1 and not node.free and _has_numerator(tree, i)
            size += -1 if plain else 1
        elif magnitude > near:
            size += 2 if node.op == VARIABLE else count_children(tree, i) + (node.op != SUM)
            size -= is_binary(node.op)
            if abs(magnitude - 1) > near:
                size += 1 if magnitude == 0.5 else 2
    return max(size, 1)


@kernel
def bulk(tree: Tree) -> int:
    """A size in which variables count little, since the fit finds a product's variables itself."""
    thirds = 0
    for i in range(1, tree[0].length):
        thirds += 2 if tree[i].op == VARIABLE else 6
    return thirds // 3 + 2


@kernel
def _has_numerator(tree: Tree, product: int) -> bool:
    factor = product + 1
    while factor < end(tree, product):
        if tree[factor].value > 0:
            return True
        factor = end(tree, factor)
    return False


@kernel
def move_child(tree: Tree, child: int, spare: Tree) -> Tree:
    """Cut a subtree out, into `spare`."""
    length = tree[child].length
    copy_items(spare, window(tree, child, length))
    resize(tree, parent(tree, child), child, -length)
    return spare
