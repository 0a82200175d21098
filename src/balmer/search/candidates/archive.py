"""An island's population, the best candidate of each kind, and the front of the best by size."""

import math
from collections.abc import Sequence
from typing import Annotated

from balmer.evolution.chance import Stream, below, scramble
from balmer.formula.operators import Operator
from balmer.formula.tree import Constant, Formula, size
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.trees import Node, Tree, copy_tree, count_children
from balmer.search.candidates.form import MAX_NODES, MAX_SIZE, SUM, bulk, formula_size
from balmer.search.candidates.nested import flatten, normal_form
from balmer.search.candidates.prices import LOSS_FLOOR

# A description must be this much shorter to count as another, in nats.
NOTICEABLE = 0.01

_KINDS = 20
_CELLS = _KINDS * (MAX_SIZE + 1)
_TOURNAMENT = 4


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
    member_of: Annotated[Array[int], _CELLS]  # by cell: the member's position plus 1, or 0
    bulks: Annotated[Array[int], _CELLS]
    members: Annotated[Array[Candidate], _CELLS]


def new_front() -> Front:
    front = Front()
    for candidate in front.by_size:
        candidate.length = candidate.loss = math.inf
    return front


def starting_front(formulas: Sequence[Formula], operators: Sequence[Operator]) -> Front:
    """A constant and as many of these formulas as the form can hold, all yet to be fitted."""
    front = new_front()
    for formula in (Constant(1.0), *formulas):
        nodes, place = flatten(normal_form(formula, operators)), min(size(formula), MAX_SIZE)
        while place <= MAX_SIZE and front.by_size[place].news:
            place += 1
        if len(nodes) <= MAX_NODES and place <= MAX_SIZE:
            candidate = front.by_size[place]
            candidate.tree[: len(nodes)] = nodes  # type: ignore[index, assignment]
            candidate.length, candidate.loss, candidate.news = 0.0, 1.0, True
    return front


def entries(front: Front) -> list[Candidate]:
    """From the smallest up, those that beat all smaller ones in loss or in description length."""
    kept: list[Candidate] = []
    loss = length = math.inf
    for candidate in front.by_size:
        if candidate.length < length or max(candidate.loss, LOSS_FLOOR) < loss:
            kept.append(candidate)
            loss = min(loss, max(candidate.loss, LOSS_FLOOR))
            length = min(length, candidate.length)
    return kept


@kernel
def _store(candidate: Candidate, tree: Tree, length: float, loss: float, size: int) -> None:
    copy_tree(candidate.tree, tree)
    candidate.length = length
    candidate.loss = loss
    candidate.size = size
    candidate.news = True


@kernel
def enter(front: Front, tree: Tree, length: float, loss: float) -> None:
    size = formula_size(tree, 0.0)
    if length < math.inf and length < front.by_size[size].length - NOTICEABLE:
        _store(front.by_size[size], tree, length, loss, size)


@kernel
def least_loss(front: Front, size: int) -> float:
    """Among the formulas of at most this size."""
    loss = math.inf
    for smaller in range(min(size, MAX_SIZE) + 1):
        loss = min(loss, front.by_size[smaller].loss)
    return loss


@kernel
def _cell(tree: Tree, size: int) -> int:
    """What sets candidates apart: size, number of terms, and kinds of function."""
    kinds = 0
    for i in range(1, tree[0].length):
        node = tree[i]
        if node.op >= 0:
            kinds |= 4 << node.op
        elif node.op == SUM:
            kinds |= 1 if node.value > 0 else 2
    return min(size, MAX_SIZE) * _KINDS + scramble(kinds * 64 + count_children(tree, 0)) % _KINDS


@kernel
def rival_loss(archive: Archive, tree: Tree, size: int) -> float:
    """The loss of the member that a tree of this size would have to displace."""
    place = archive.member_of[_cell(tree, size)]
    return archive.members[place - 1].loss if place else math.inf


@kernel
def admit(archive: Archive, tree: Tree, length: float, loss: float) -> None:
    if length == math.inf:
        return
    size = formula_size(tree, 0.0)
    cell = _cell(tree, size)
    if archive.member_of[cell] == 0:
        archive.count += 1
        archive.member_of[cell] = archive.count
    elif not length < archive.members[archive.member_of[cell] - 1].length - NOTICEABLE:
        return
    place = archive.member_of[cell] - 1
    archive.bulks[place] = bulk(tree)
    _store(archive.members[place], tree, length, loss, size)


@kernel
def select(archive: Archive, stream: Stream, cap: float) -> Tree:
    """The shortest description in a tournament among the members whose bulk is within a cap.

    On clean data long imitations gain digits with every node, and would win any open tournament.
    """
    winner, rounds = 0, 0
    for _ in range(15 * _TOURNAMENT):
        rival = below(stream, archive.count)
        if archive.bulks[rival] <= cap:
            if rounds == 0 or archive.members[rival].length < archive.members[winner].length:
                winner = rival
            rounds += 1
            if rounds == _TOURNAMENT:
                break
    return archive.members[winner].tree
