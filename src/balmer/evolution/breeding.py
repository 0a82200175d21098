"""The compiled work of a generation: fill each slot with a random tree, or with a child."""

import math
from typing import Annotated

from balmer.evolution.chance import Stream, below
from balmer.evolution.constants import Steps, propose
from balmer.evolution.growth import Primitives, credit, draw_constant, grow
from balmer.evolution.mapping import Mapping, learn, record, spin
from balmer.evolution.population import Forest, adopt, seedbed, select, tree_of
from balmer.evolution.scoring import Scorer, score
from balmer.evolution.variation import enclose, graft, hoist, mutate_points, pick_subtree
from balmer.formula.text import MAX_DEPTH
from balmer.numeric.compiler import entry, kernel
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.trees import Node, Tree, copy_tree

MOVES = (
    *("crossover", "subtree", "hoist", "point"),
    *("cmo", "reproduction", "crossover_subtree", "insertion"),
)
_CROSSOVER, _SUBTREE, _HOIST, _POINT, _CMO, _REPRODUCTION, _BOTH, _INSERTION = range(len(MOVES))

SELECTIONS = ("plus", "plain", "elitist")
_PLUS, _, _ELITIST = range(len(SELECTIONS))

# Even a chain of this many nodes can be printed and read back.
MAX_SIZE = MAX_DEPTH
# A child's size is checked only after its last graft.
MAX_CHILD_SIZE = 3 * MAX_SIZE

# The share of what online learning has seen that it carries into the next generation.
_MEMORY = 0.98


@struct
class Breeder(Struct):
    primitives: Primitives
    scorer: Scorer
    stream: Stream
    moves: Mapping
    steps: Steps
    selection: int
    tournament_size: int
    least_depth: int
    most_depth: int
    max_size: int
    size_penalty: float
    online: bool
    shape: Array[Node]  # if not empty, every initial tree is this one with new constants
    scratch: Annotated[Array[Node], MAX_CHILD_SIZE]


@kernel
def _fresh_depth(breeder: Breeder) -> int:
    return breeder.least_depth + below(breeder.stream, breeder.most_depth - breeder.least_depth + 1)


@kernel
def _fitness(breeder: Breeder, tree: Tree, error: float) -> float:
    return error + breeder.size_penalty * tree[0].length


@kernel
def _sow(breeder: Breeder, forest: Forest) -> int:
    tree = seedbed(forest)
    if len(breeder.shape) == 0:
        grow(breeder.primitives, breeder.stream, tree, _fresh_depth(breeder))
    else:
        copy_tree(tree, breeder.shape)
        for i in range(tree[0].length):
            if tree[i].free:
                tree[i].value = draw_constant(breeder.primitives, breeder.stream)
    return adopt(forest, score(breeder.scorer, tree))


@kernel
def _vary(breeder: Breeder, forest: Forest, move: int, slot: int) -> bool:
    """Build a child in the seedbed. Returns whether there is one to score."""
    primitives, stream, scratch = breeder.primitives, breeder.stream, breeder.scratch
    child, parent = seedbed(forest), forest.parents[slot]
    copy_tree(child, tree_of(forest, parent))
    if move == _CMO:
        return propose(breeder.steps, forest, stream, child, parent)
    if move in (_CROSSOVER, _BOTH):
        mate = forest.parents[len(forest.members) + slot]
        graft(stream, child, pick_subtree(stream, tree_of(forest, mate)))
    if move in (_SUBTREE, _BOTH):
        grow(primitives, stream, scratch, _fresh_depth(breeder))
        graft(stream, child, scratch if move == _BOTH else pick_subtree(stream, scratch))
    elif move == _INSERTION:
        grow(primitives, stream, scratch, 1 + below(stream, breeder.most_depth))
        enclose(stream, child, scratch)
    elif move == _HOIST:
        hoist(stream, child, scratch)
    elif move == _POINT:
        mutate_points(primitives, stream, child)
    return child[0].length <= breeder.max_size


@kernel
def _breed(breeder: Breeder, forest: Forest, slot: int) -> int:
    """The tree that advances: the parent, or its child."""
    move, parent = spin(breeder.moves, breeder.stream), forest.parents[slot]
    if move == _REPRODUCTION:
        return parent
    viable, child = _vary(breeder, forest, move, slot), seedbed(forest)
    error = score(breeder.scorer, child) if viable else math.inf
    to_beat = _fitness(breeder, tree_of(forest, parent), forest.errors[parent])
    improved = _fitness(breeder, child, error) < to_beat
    if breeder.online:
        record(breeder.moves, move, improved)
        credit(breeder.primitives, improved)
    if improved or (viable and breeder.selection != _PLUS and move != _CMO):
        return adopt(forest, error)
    return parent


@entry
def fill_slots(breeder: Breeder, forest: Forest, start: int, stop: int, afresh: bool) -> None:
    """Form these slots of the next generation. A generation is filled in order, from slot 0."""
    elitist = breeder.selection == _ELITIST
    if start == 0 and afresh:
        forest.trees = 0
    elif start == 0:
        select(forest, breeder.stream, breeder.tournament_size, elitist)
        learn(breeder.moves, _MEMORY)
        learn(breeder.primitives.mapping, _MEMORY)
    for slot in range(start, stop):
        if afresh:
            tree = _sow(breeder, forest)
        elif slot == 0 and elitist:
            tree = forest.parents[0]
        else:
            tree = _breed(breeder, forest, slot)
        forest.members[slot] = tree
        forest.fitness[slot] = _fitness(breeder, tree_of(forest, tree), forest.errors[tree])
