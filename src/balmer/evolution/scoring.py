"""The error of a tree, a count of the work, and the best tree seen at each size."""

import math
from typing import Annotated

import numpy as np

from balmer.evolution.chance import scramble
from balmer.formula.arrays import Floats
from balmer.numeric.compiler import kernel
from balmer.numeric.evaluator import Evaluator, new_evaluator, squared_error
from balmer.numeric.structs import Array, Struct, struct, view, window
from balmer.numeric.trees import NUMBER, Node, Tree, copy_tree

# A population that has converged breeds the same few children again and again.
_REMEMBERED = 4096


@struct
class Scorer(Struct):
    evaluator: Evaluator
    evaluations: int
    nodes: int
    records: Array[float]  # by size: the least error so far
    champions: Array[Node]  # the trees that hold the records, end to end
    keys: Annotated[Array[int], _REMEMBERED]  # of recent trees
    errors: Annotated[Array[float], _REMEMBERED]


def new_scorer(X: Floats, y: Floats, max_size: int) -> tuple[Scorer, Floats, np.ndarray]:
    """A scorer, and NumPy's views of its records and champions."""
    records = np.full(max_size + 1, np.inf)
    champions = np.empty(champion_start(max_size + 1), np.dtype(Node))
    return Scorer(new_evaluator(X, y), 0, 0, view(records), view(champions)), records, champions


@kernel
def champion_start(size: int) -> int:
    return size * (size - 1) // 2


@kernel
def mean_squared_error(scorer: Scorer, tree: Tree) -> float:
    """Infinite if the tree is undefined on any row, so that it ranks last."""
    scorer.evaluations += 1
    scorer.nodes += tree[0].length
    total = squared_error(scorer.evaluator, tree)
    return total / scorer.evaluator.rows if total < math.inf else math.inf


@kernel
def _key(tree: Tree) -> int:
    """A hash of 53 bits, and never the 0 of an empty place."""
    key = tree[0].length
    for i in range(tree[0].length):
        node = tree[i]
        key = scramble(key + node.op + 256 * node.column)
        if node.op == NUMBER:
            key = scramble(key ^ int(np.float64(node.value).view(np.int64)))
    return 1 + key


@kernel
def score(scorer: Scorer, tree: Tree) -> float:
    """The root-mean-square error. A tree that sets a record for its size is kept."""
    key, size = _key(tree), tree[0].length
    place = key % _REMEMBERED
    if scorer.keys[place] != key:
        scorer.keys[place], scorer.errors[place] = key, math.sqrt(mean_squared_error(scorer, tree))
    if scorer.errors[place] < scorer.records[size]:
        scorer.records[size] = scorer.errors[place]
        copy_tree(window(scorer.champions, champion_start(size), size), tree)
    return scorer.errors[place]
