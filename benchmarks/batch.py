"""Score many trees in one compiled call. Numba cannot cache a struct that `__main__` defines."""

from balmer.numeric.compiler import entry
from balmer.numeric.evaluator import Evaluator, squared_error
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.trees import Node, end, subtree


@struct
class Batch(Struct):
    nodes: Array[Node]  # one tree after another
    errors: Array[float]


@entry
def score(machine: Evaluator, batch: Batch, repeats: int) -> None:
    for _ in range(repeats):
        at = 0
        for i in range(len(batch.errors)):
            batch.errors[i] = squared_error(machine, subtree(batch.nodes, at)) / machine.rows
            at = end(batch.nodes, at)
