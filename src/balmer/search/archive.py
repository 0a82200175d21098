"""An island's population, the best candidate of each kind, and the front of the best by size."""

import math
from typing import Annotated

from balmer.evolution.chance import scramble
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.trees import Node, Tree, copy_tree, count_children, end
from balmer.search.form import MAX_NODES, MAX_SIZE, SUM
from balmer.search.prices import LOSS_FLOOR

CELLS = 1024


@struct
class Candidate(Struct):
    length: float  # of its description; infinite for an empty place
    loss: float
    size: int
    news: bool  # whether it has yet to be passed on
    tree: Annotated[Array[Node], MAX_NODES]


@struct
class Front(Struct):
    by_size: Annotated[Array[Candidate], MAX_SIZE + 1]


@struct
class Archive(Struct):
    count: int
    member_of: Annotated[Array[int], CELLS]  # by cell: the member's position plus 1, or 0
    scores: Annotated[Array[float], CELLS]
    sizes: Annotated[Array[int], CELLS]
    members: Annotated[Array[Candidate], CELLS]


def new_front() -> Front:
    front = Front()
    for candidate in front.by_size:
        candidate.length = candidate.loss = math.inf
    return front


def entries(front: Front) -> list[Candidate]:
    """From the smallest up, those that fit better than all smaller ones or describe the data best."""
    kept: list[Candidate] = []
    loss = length = math.inf
    for candidate in front.by_size:
        if candidate.length < length or max(candidate.loss, LOSS_FLOOR) < loss:
            kept.append(candidate)
            loss = min(loss, max(candidate.loss, LOSS_FLOOR))
            length = min(length, candidate.length)
    return kept


@kernel
def store(candidate: Candidate, tree: Tree, length: float, loss: float, size: int) -> None:
    copy_tree(candidate.tree, tree)
    candidate.length = length
    candidate.loss = loss
    candidate.size = size
    candidate.news = True


@kernel
def least_loss(front: Front, size: int) -> float:
    """Among the formulas of at most this size."""
    loss = math.inf
    for smaller in range(min(size, MAX_SIZE) + 1):
        loss = min(loss, front.by_size[smaller].loss)
    return loss


@kernel
def cell_of(tree: Tree, size: int, cells: int) -> int:
    """Hash what sets candidates apart: head, number of terms, kinds of function and size."""
    single = end(tree, 1) == tree[0].length
    terms = 0 if single else count_children(tree, 0)
    kinds = 0
    for i in range(1, tree[0].length):
        node = tree[i]
        if node.op >= 0:
            kinds |= 8 << node.op
        elif node.op == SUM:
            kinds |= 1 if node.value > 0 else 2
    return scramble((kinds * 64 + terms) * 256 + size) % cells
