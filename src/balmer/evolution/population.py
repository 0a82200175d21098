"""A generation in memory. Each tree is stored once, at its own length, however many slots hold it.

Selection frees the trees that won no tournament, and children then fill the space behind the
winners. So two generations cost little more than one.
"""

import numpy as np

from balmer.evolution.chance import Stream, tournament
from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, struct, view, window
from balmer.numeric.trees import Node, Tree, copy_tree, pack, subtree, unpack

_NODE = np.dtype(Node)


@struct
class Forest(Struct):
    nodes: Array[Node]  # the trees, end to end
    trees: int
    starts: Array[int]  # by tree, and then where the free space begins
    errors: Array[float]  # by tree
    moved: Array[int]  # by tree; scratch
    members: Array[int]  # by slot: its tree
    fitness: Array[float]  # by slot
    parents: Array[int]  # tournament winners: each slot's parent, and then each slot's mate


class Population:
    """Owns a forest's memory, and reads it with NumPy."""

    def __init__(self, size: int) -> None:
        self.fitness: Floats = np.empty(size)
        self.members = np.empty(size, np.int64)
        self._starts = np.zeros(2 * size + 1, np.int64)
        self._errors = np.empty(2 * size)
        self._nodes = np.empty(1, _NODE)
        self.forest = Forest(
            starts=view(self._starts),
            errors=view(self._errors),
            moved=view(np.empty(2 * size, np.int64)),
            members=view(self.members),
            fitness=view(self.fitness),
            parents=view(np.empty(2 * size, np.int64)),
        )

    def reserve(self, nodes: int) -> None:
        """Make sure of this much free space."""
        needed = self._starts[self.forest.trees] + nodes
        if needed > len(self._nodes):
            # In place: a copy would double the peak of memory.
            self._nodes.resize(needed + nodes // 4, refcheck=False)
            self.forest.nodes = view(self._nodes)

    def flood(self, formula: Formula, error: float) -> None:
        """Give every slot this one tree."""
        nodes = np.frombuffer(pack(formula), _NODE)
        self._nodes[: len(nodes)], self._starts[1], self._errors[0] = nodes, len(nodes), error
        self.members[:], self.fitness[:], self.forest.trees = 0, error, 1

    def sizes(self) -> np.ndarray:
        return self._starts[self.members + 1] - self._starts[self.members]

    def best_error(self) -> float:
        """The error of the fittest tree."""
        return self._errors[self.members[self.fitness.argmin()]]

    def nodes(self, tree: int) -> np.ndarray:
        """A copy of the nodes of an entry of `members`."""
        return self._nodes[self._starts[tree] : self._starts[tree + 1]].copy()


def read_tree(nodes: np.ndarray) -> Formula:
    return unpack((Node * len(nodes)).from_buffer_copy(nodes.tobytes()))


@kernel
def tree_of(forest: Forest, tree: int) -> Tree:
    return subtree(forest.nodes, forest.starts[tree])


@kernel
def seedbed(forest: Forest) -> Tree:
    """The free space. A tree built there stays only if `adopt` is called."""
    start = forest.starts[forest.trees]
    return window(forest.nodes, start, len(forest.nodes) - start)


@kernel
def adopt(forest: Forest, error: float) -> int:
    tree = forest.trees
    forest.errors[tree] = error
    forest.starts[tree + 1] = forest.starts[tree] + seedbed(forest)[0].length
    forest.trees += 1
    return tree


@kernel
def select(forest: Forest, stream: Stream, tournament_size: int, elitist: bool) -> None:
    """Choose every slot's parent and mate. If `elitist`, the first parent is the best tree."""
    fitness = forest.fitness
    for i in range(len(forest.parents)):
        forest.parents[i] = forest.members[tournament(stream, fitness, tournament_size)]
    if elitist:
        best = 0
        for slot in range(len(fitness)):
            if fitness[slot] < fitness[best]:
                best = slot
        forest.parents[0] = forest.members[best]
    _keep_only_parents(forest)


@kernel
def _keep_only_parents(forest: Forest) -> None:
    count, moved, parents = forest.trees, forest.moved, forest.parents
    for tree in range(count):
        moved[tree] = -1
    for i in range(len(parents)):
        moved[parents[i]] = 0
    forest.trees = 0
    for tree in range(count):
        if moved[tree] == 0:
            copy_tree(seedbed(forest), tree_of(forest, tree))
            moved[tree] = adopt(forest, forest.errors[tree])
    for i in range(len(parents)):
        parents[i] = moved[parents[i]]
